import type { Api } from '../codec/api.js'
import { kindOf } from '../codec/describe.js'
import { EncodeError, invalidValue } from '../codec/errors.js'
import type { FieldSchema, VersionRange } from '../codec/field-schema.js'
import { FOR_ANY_VERSION } from '../codec/filler.js'
import { Message, stepsOf, type MessageCodec } from '../codec/message.js'
import { fieldsOf } from '../schemas/fields/index.js'

export type Struct = Record<string, unknown>

export function has(range: VersionRange | undefined, version: number): boolean {
  return range !== undefined && version >= range[0] && version <= range[1]
}

export function fieldsIn(fields: readonly FieldSchema[], version: number): FieldSchema[] {
  return fields.filter(({ versions }) => has(versions, version))
}

/** A copy without the fields and nulls that the version lacks, so that one body can serve all versions. */
export function fitToVersion(fields: readonly FieldSchema[], version: number, struct: Struct): Struct {
  const result: Struct = {}
  for (const { name, versions, nullableVersions, array, fields: inner } of fields) {
    const value = struct[name]
    if (value === undefined || !has(versions, version) || (value === null && !has(nullableVersions, version))) continue
    if (value === null || inner === undefined) result[name] = value
    else if (array) result[name] = (value as Struct[]).map((item) => fitToVersion(inner, version, item))
    else result[name] = fitToVersion(inner, version, value as Struct)
  }
  return result
}

/** By identity, since a user's message may have the name of one of Kafka's. */
const fieldsByMessage = new WeakMap<object, readonly FieldSchema[]>()
const widenedByRoot = new WeakMap<object, readonly FieldSchema[]>()

/** A struct that stands in two places has in each only the fields of that place's versions, and a decoded value has them all. */
function widen(root: readonly FieldSchema[]): readonly FieldSchema[] {
  if (widenedByRoot.has(root)) return widenedByRoot.get(root)!
  const structsIn = (fields: readonly FieldSchema[]): FieldSchema[] =>
    fields.flatMap((field) => (field.fields ? [field, ...structsIn(field.fields)] : []))
  const structs = structsIn(root)
  const widened = (field: FieldSchema): FieldSchema => {
    const all = structs.filter(({ structName }) => structName === field.structName).flatMap(({ fields }) => fields!)
    return field.fields
      ? { ...field, fields: [...new Map(all.map((inner) => [inner.name, inner])).values()].map(widened) }
      : field
  }
  return widenedByRoot.set(root, root.map(widened)).get(root)!
}

/** Whether `fields` has every field of the struct that `fill` gives in its decoded form, at any depth. */
function covers(fields: readonly FieldSchema[], fill: (init: Struct) => Struct): boolean {
  // Records that cannot be null have no default.
  const required = Object.fromEntries(fields.filter(({ type }) => type === 'records').map(({ name }) => [name, []]))
  return Object.keys(fill(required)).every((name) => {
    const field = fields.find((candidate) => candidate.name === name)
    if (field?.fields === undefined) return field !== undefined
    return covers(field.fields, (inner) => {
      const value = fill({ ...required, [name]: field.array ? [inner] : inner })[name]
      return field.array ? (value as Struct[])[0] : (value as Struct)
    })
  })
}

/** Kafka's table goes by name. It serves a user's copy of a schema too, but not one that has more fields or versions. */
function kafkaFieldsOf(message: MessageCodec<object, never>): readonly FieldSchema[] | undefined {
  const fields = fieldsOf(message)
  if (fields === undefined || (fields.length > 0 && fieldsIn(fields, message.maxVersion).length === 0)) return undefined
  const fill = (init: Struct): Struct =>
    stepsOf(message).fill(init as never, message.maxVersion, FOR_ANY_VERSION) as Struct
  try {
    return covers(widen(fields), fill) ? fields : undefined
  } catch (error) {
    if (error instanceof EncodeError) return undefined
    throw error
  }
}

export function knownFields(message: MessageCodec<object, never>): readonly FieldSchema[] {
  const known = fieldsByMessage.get(message)
  if (known !== undefined) return known
  if (typeof message?.decode !== 'function')
    throw invalidValue('message', `${kindOf(message)} is not one of Kafka's messages, such as Fetch.request`)
  const fields = kafkaFieldsOf(message)
  if (fields !== undefined) return fieldsByMessage.set(message, fields).get(message)!
  const remedy = "pass the exports of its generated index.ts to `registerSchemas` of 'kafka-wire/inspect'"
  throw invalidValue('message', `this ${message.name} is not one of Kafka's messages; ${remedy}`)
}

/** The fields that a decoded value has, which may be more than those of `knownFields`. */
export function decodedFields(message: MessageCodec<object, never>): readonly FieldSchema[] {
  return widen(knownFields(message))
}

/**
 * Makes the fields of your own generated messages known to all that walks a message, such as `toJson`, `errorResponse`
 * and `sample`. It takes the exports of the generated `index.ts`, or `fieldsOf` with some of its APIs and messages.
 *
 * It changes nothing for Kafka's own messages, even those of the same name. If you do not register a message, those
 * functions throw for it, unless it has the name of one of Kafka's and no further field or version.
 */
export function registerSchemas<
  Generated extends { fieldsOf(message: { name: string }): readonly FieldSchema[] | undefined },
>(generated: Generated): void {
  if (typeof generated?.fieldsOf !== 'function')
    throw invalidValue('generated.fieldsOf', 'must be the function that the generated index.ts exports')
  const tables = Object.entries<unknown>(generated).flatMap(([name, value]) => {
    const { request, response } = (value ?? {}) as Partial<Api>
    return [value, request, response]
      .filter((candidate) => candidate instanceof Message)
      .map((message) => {
        const fields = generated.fieldsOf(message)
        if (fields !== undefined) return { message, fields }
        throw invalidValue(`generated.${name}`, `fieldsOf does not know ${message.name}; both must be from one folder`)
      })
  })
  if (tables.length === 0) throw invalidValue('generated', 'has no API or message; pass all that index.ts exports')
  for (const { message, fields } of tables) fieldsByMessage.set(message, fields)
}
