import { kindOf } from '../codec/describe.js'
import { invalidValue } from '../codec/errors.js'
import type { FieldSchema, VersionRange } from '../codec/field-schema.js'
import type { MessageCodec } from '../codec/message.js'
import { fieldsOf } from '../schemas/fields/index.js'

export type Struct = Record<string, unknown>

export function has(range: VersionRange | undefined, version: number): boolean {
  return range !== undefined && version >= range[0] && version <= range[1]
}

export function fieldsIn(fields: readonly FieldSchema[], version: number): FieldSchema[] {
  return fields.filter(({ versions }) => has(versions, version))
}

export function knownFields(message: MessageCodec<object, never>): readonly FieldSchema[] {
  const fields = typeof message?.decode === 'function' ? fieldsOf(message) : undefined
  if (fields !== undefined) return fields
  throw invalidValue('message', `${kindOf(message)} is not one of Kafka's messages, such as Fetch.request`)
}

const everyFieldByMessage = new WeakMap<object, readonly FieldSchema[]>()

/** A struct that stands in two places has in each only the fields of that place's versions, and a decoded value has them all. */
export function decodedFields(message: MessageCodec<object, never>): readonly FieldSchema[] {
  const root = knownFields(message)
  if (everyFieldByMessage.has(message)) return everyFieldByMessage.get(message)!
  const structsIn = (fields: readonly FieldSchema[]): FieldSchema[] =>
    fields.flatMap((field) => (field.fields ? [field, ...structsIn(field.fields)] : []))
  const structs = structsIn(root)
  const widened = (field: FieldSchema): FieldSchema => {
    const all = structs.filter(({ structName }) => structName === field.structName).flatMap(({ fields }) => fields!)
    return field.fields
      ? { ...field, fields: [...new Map(all.map((inner) => [inner.name, inner])).values()].map(widened) }
      : field
  }
  return everyFieldByMessage.set(message, root.map(widened)).get(message)!
}
