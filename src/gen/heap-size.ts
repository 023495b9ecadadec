// What a decoded struct takes on V8's heap with 64-bit pointers, apart from its text and the items of its arrays.

import type { FieldType } from '../codec/field-schema.js'
import type { Field, Struct } from './model.js'

const OBJECT_BYTES = 24
const SLOT_BYTES = 8
const ARRAY_BYTES = 48
const VALUE_BYTES: Partial<Record<FieldType, number>> = {
  int64: 24,
  float64: 16,
  string: 24,
  uuid: 40,
  bytes: 104,
  records: 104,
}

function heapOfField({ array, struct, type }: Field): number {
  return array ? ARRAY_BYTES : struct ? heapOf(struct) : (VALUE_BYTES[type] ?? 0)
}

/** With the slot that refers to it. */
export function heapOf({ fields }: Struct): number {
  return fields.reduce((sum, field) => sum + SLOT_BYTES + heapOfField(field), SLOT_BYTES + OBJECT_BYTES)
}

/** A list of brokers is only numbers. A partition's number becomes an object in an answer or a reader's result. */
export function heapOfNumber({ entityType }: Field): number | undefined {
  return entityType === 'brokerId' ? SLOT_BYTES : undefined
}
