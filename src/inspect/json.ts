import { join } from '../codec/bytes.js'
import { kindOf, show } from '../codec/describe.js'
import { atPath, invalidValue, within } from '../codec/errors.js'
import type { FieldSchema } from '../codec/field-schema.js'
import type { MessageCodec } from '../codec/message.js'
import { checkUuid } from '../codec/uuid.js'
import * as check from '../codec/values.js'
import { fromBase64, toBase64 } from '../codec/base64.js'
import { fromWords } from './field-words.js'
import { decodedFields, type Struct } from './fields.js'
import { HIDDEN, isSecret } from './secrets.js'

export type Json = null | boolean | number | string | Json[] | { [name: string]: Json }

export interface ToJsonOptions {
  /**
   * Shows what is otherwise `[hidden]`:
   *
   * - SASL bytes, SCRAM salts and passwords, token HMACs and an Envelope's content.
   * - A setting that is flagged as sensitive, or is named like a password, passphrase, secret, key, token or JAAS value.
   *   That covers every setting that Kafka types as a password.
   * - Bytes that hold a secret record of `__cluster_metadata`, and a FetchSnapshot's `unalignedRecords`. `toJson` hides
   *   that whole field.
   * - In `explain`, trailing bytes in an API that can carry a secret, and a frame that does not start like a request of a
   *   known API, since it may be a SASL token with no header.
   *
   * `console.log` hides the same secrets in what the mock, the test proxy and `Conversation` record. The fields themselves
   * keep their values.
   */
  secrets?: boolean
}

type Convert = (field: FieldSchema, value: unknown, isSecretHere: boolean) => unknown

const ALWAYS = [0, Infinity] as const
const UNKNOWN_TAGS: FieldSchema = {
  name: 'unknownTags',
  type: 'struct',
  array: true,
  versions: ALWAYS,
  fields: [
    { name: 'tag', type: 'int32', versions: ALWAYS },
    { name: 'data', type: 'bytes', versions: ALWAYS },
  ],
}
const RANGES = {
  int8: [-0x80, 0x7f],
  int16: [-0x8000, 0x7fff],
  uint16: [0, 0xffff],
  int32: [-0x80000000, 0x7fffffff],
  uint32: [0, 0xffffffff],
}
/** The numbers that JSON lacks. */
const FLOAT_WORDS = ['NaN', 'Infinity', '-Infinity', '-0']

function convertStruct(
  own: readonly FieldSchema[],
  struct: Struct,
  convert: Convert,
  isUnderSensitive: boolean,
): Struct {
  const fields = [...own, UNKNOWN_TAGS]
  check.checkKeys(
    '',
    struct,
    fields.map(({ name }) => name),
  )
  const result: Struct = {}
  for (const field of fields) {
    const value = struct[field.name]
    const one = (item: unknown): unknown =>
      field.fields === undefined
        ? convert(field, item, isSecret(field.name, struct, isUnderSensitive))
        : convertStruct(field.fields, item as Struct, convert, struct.isSensitive === true)
    const all = (): unknown[] =>
      check.checkArray('', value as unknown[]).map((item, index) => atPath(`[${index}]`, () => one(item)))
    if (value !== undefined)
      result[field.name] = value === null ? null : atPath(field.name, () => (field.array ? all() : one(value)))
  }
  return result
}

/** For the types that are the same in JSON and in code. */
function checkPlain({ type }: FieldSchema, value: unknown): unknown {
  if (type === 'bool') return check.checkBoolean('', value)
  if (type === 'string') return check.checkText('', value)
  if (type === 'uuid') return checkUuid('', value)
  if (type === 'float64' && typeof value === 'number') return value
  const [min, max] = RANGES[type as keyof typeof RANGES] ?? [1, 0]
  return check.checkInteger('', value, min, max, `${type[0] === 'i' ? 'an' : 'a'} ${type}`)
}

export function floatToJson(value: number): number | string {
  return Object.is(value, -0) ? '-0' : Number.isFinite(value) ? value : String(value)
}

function valueToJson(field: FieldSchema, value: unknown): unknown {
  if (field.type === 'int64') return String(check.checkInt64('', value))
  if (field.type === 'bytes' || field.type === 'records')
    return toBase64(join([value].flat().map((part) => check.checkBytes('', part))))
  return field.type === 'float64' ? floatToJson(checkPlain(field, value) as number) : checkPlain(field, value)
}

function valueFromJson(field: FieldSchema, json: unknown, isSecretHere: boolean): unknown {
  if (isSecretHere && json === HIDDEN) throw invalidValue('', 'this secret was hidden when the JSON was made')
  if (field.type === 'int64') {
    if (Number.isSafeInteger(json) || check.isDecimalInt64(json)) return check.checkInt64('', BigInt(json as string))
    throw invalidValue('', `${show(json)} is not an int64: give a decimal string, or a whole number below 2^53`)
  }
  if (field.type === 'bytes' || field.type === 'records') {
    const bytes = typeof json === 'string' ? fromBase64(json) : undefined
    if (bytes !== undefined) return bytes
    throw invalidValue('', `${kindOf(json)} is given, and it is not base64 with its padding`)
  }
  return field.type === 'float64' && FLOAT_WORDS.includes(json as string) ? Number(json) : checkPlain(field, json)
}

function convertMessage(message: MessageCodec<object, never>, value: unknown, convert: Convert): Struct {
  const fields = decodedFields(message)
  try {
    return convertStruct(fields, value as Struct, convert, false)
  } catch (error) {
    throw within(error, '', message.name)
  }
}

/** A body as a value for `JSON.stringify`: an int64 is a decimal string, bytes are base64, and enumerations stay numbers. */
export function toJson<Init>(
  message: MessageCodec<object, Init>,
  body: NoInfer<Init>,
  options: ToJsonOptions = {},
): { [name: string]: Json } {
  const { secrets = false } = check.checkKeys('options', options, ['secrets'])
  const hides = !check.checkBoolean('secrets', secrets)
  const json = convertMessage(message, body, (field, value, isSecretHere) =>
    hides && isSecretHere ? HIDDEN : valueToJson(field, value),
  )
  return json as { [name: string]: Json }
}

/**
 * The reverse of `toJson`, from what `JSON.parse` gave. Fields may be left out, and an int64 may be a safe integer. A word
 * may stand for its number, and a list of words for a bit field.
 */
export function fromJson<Init>(message: MessageCodec<object, Init>, json: unknown): Init {
  return convertMessage(message, json, (field, value, isSecretHere) =>
    valueFromJson(field, fromWords(message.name, field, value), isSecretHere),
  ) as Init
}
