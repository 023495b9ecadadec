// How Kafka's schemas say which topic and partition a part of a message is about.

import type { FieldSchema } from '../codec/field-schema.js'
import { ZERO_UUID } from '../codec/uuid.js'
import { PARTITION_KEYS } from '../rsp/errors.js'
import type { Struct } from './fields.js'

/** Each is missing where the part is about no such thing, or its version lacks it. */
export interface Place {
  topic?: string
  topicId?: string
  partition?: number
}

export function isTopicName({ entityType, name, type }: FieldSchema): boolean {
  return type === 'string' && (entityType === 'topicName' || name === 'topicName')
}

export function isPartition({ name, type, array }: FieldSchema): boolean {
  return (
    type === 'int32' && (array ? name === 'partitions' || name === 'partitionIndexes' : PARTITION_KEYS.includes(name))
  )
}

/** The place of one item of the array `field`, inside `outer`. */
export function placeOf(field: FieldSchema, item: unknown, outer: Place): Place {
  const place = { ...outer }
  const values = field.fields?.map((inner) => [inner, inner.array ? undefined : (item as Struct)[inner.name]] as const)
  for (const [own, value] of values ?? [[field, item] as const]) {
    if (isTopicName(own) && value) place.topic = value as string
    else if (own.name === 'topicId' && value && value !== ZERO_UUID) place.topicId = value as string
    else if (isPartition(own) && value !== undefined) place.partition = value as number
  }
  return place
}
