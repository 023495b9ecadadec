// Compares a response with what a check expects of it, field by field of its schema.

import { isDeepStrictEqual } from 'node:util'
import type { Api } from '../codec/api.js'
import { isBytes } from '../codec/bytes.js'
import { joinPath } from '../codec/errors.js'
import type { FieldSchema, FieldType } from '../codec/field-schema.js'
import { ZERO_UUID } from '../codec/uuid.js'
import { isErrorCode } from '../facts/places.js'
import { toWords } from '../inspect/field-words.js'
import { fieldsIn, knownFields, type Struct } from '../inspect/fields.js'
import { HIDDEN, isSecret } from '../inspect/secrets.js'
import { ANYTHING, Matcher, oneOf, satisfying } from './expected.js'
import { difference, shown } from './verdicts.js'

export interface Mismatch {
  text: string
  /** Set where an error code came that was not expected. */
  errorCode?: number
}

/** A value, where it stands, and the struct that holds it. */
interface Found {
  path: string
  value: unknown
  holder: Struct
}

const ZERO_OF: Partial<Record<FieldType, unknown>> = { bool: false, int64: 0n, string: '', uuid: ZERO_UUID }
const EMPTY = satisfying<{ length: number } | null>('none', (value) => !value?.length)
/** Kafka fills some messages with the name of the code NONE. */
const NO_MESSAGE = oneOf(null, '', 'NONE')

function defaultOf(field: FieldSchema): unknown {
  if (/^errorMessage$|ErrorMessage$/.test(field.name)) return NO_MESSAGE
  // `Question` judges it, since it depends on quotas.
  if (field.name === 'throttleTimeMs') return ANYTHING
  if (field.array || field.type === 'bytes' || field.type === 'records') return EMPTY
  if (field.default !== undefined) return field.default
  if (field.type === 'string' && field.nullableVersions) return EMPTY
  return field.fields ? {} : (ZERO_OF[field.type] ?? 0)
}

interface MessageAt {
  name: string
  version: number
}

/** An expectation may hold other spellings of a field, so only those of the schema are shown. */
function fieldText(field: FieldSchema, value: unknown, holder: Struct, message: MessageAt): string {
  if (value instanceof Matcher) {
    const { rule } = value
    if (rule.kind === 'test') return rule.description
    if (rule.kind === 'view') return shown(rule.expected)
    return fieldText(field, rule.kind === 'partly' ? rule.fields : rule.items, holder, message)
  }
  if (value !== null && isSecret(field.name, holder)) return HIDDEN
  if (Array.isArray(value)) return `[${value.map((item) => fieldText(field, item, holder, message)).join(', ')}]`
  if (isBytes(value)) return field.type === 'records' ? `${value.length} bytes` : shown([...value])
  const word = toWords(message.name, field.name, value)
  if (typeof word === 'string' && word !== value) return word
  if (field.fields === undefined || value === null) return shown(value)
  const struct = value as Struct
  const given = fieldsIn(field.fields, message.version).filter(({ name }) => struct[name] !== undefined)
  return `{ ${given.map((inner) => `${inner.name}: ${fieldText(inner, struct[inner.name], struct, message)}`).join(', ')} }`
}

class Comparison {
  readonly #message: MessageAt

  constructor(message: MessageAt) {
    this.#message = message
  }

  struct(
    fields: readonly FieldSchema[],
    path: string,
    actual: Struct,
    expected: Struct,
    isPartial = false,
  ): Mismatch[] {
    const present = fieldsIn(fields, this.#message.version)
    const expectsError = present.some((field) => isErrorCode(field.name) && expected[field.name])
    return present.flatMap((field) => {
      const wanted = expected[field.name]
      if (wanted === undefined && (expectsError || isPartial) && !isErrorCode(field.name)) return []
      const found = { path: joinPath(path, field.name), value: actual[field.name], holder: actual }
      return this.#value(field, found, wanted === undefined ? defaultOf(field) : wanted)
    })
  }

  #value(field: FieldSchema, found: Found, expected: unknown): Mismatch[] {
    const { path, value } = found
    const rule = expected instanceof Matcher ? expected.rule : undefined
    if (rule?.kind === 'test') return rule.test(value as never) ? [] : [this.#mismatch(field, found, expected)]
    if (rule?.kind === 'view') {
      const seen = rule.view(value as never)
      if (isDeepStrictEqual(seen, rule.expected)) return []
      return [{ text: difference(path, shown(seen), shown(rule.expected)) }]
    }
    if (value === null || expected === null) return value === expected ? [] : [this.#mismatch(field, found, expected)]
    if (rule?.kind === 'including') return this.#items(field, found, rule.items, true)
    if (Array.isArray(value)) return this.#items(field, found, expected as unknown[], false)
    if (field.fields)
      return this.struct(field.fields, path, value as Struct, (rule?.fields ?? expected) as Struct, !!rule)
    const isSame = isBytes(value) ? Buffer.compare(value, expected as Uint8Array) === 0 : value === expected
    return isSame ? [] : [this.#mismatch(field, found, expected)]
  }

  /** Pairs each expected item with the one that differs least, exact matches first. */
  #items(field: FieldSchema, found: Found, expected: readonly unknown[], allowsMore: boolean): Mismatch[] {
    const items = found.value as unknown[]
    if (allowsMore ? items.length < expected.length : items.length !== expected.length)
      return [this.#mismatch(field, found, expected)]
    const free = new Map(items.entries())
    const takeClosest = (wanted: unknown, onlyExact: boolean): Mismatch[] => {
      const [index, mismatches] = [...free]
        .map(
          ([at, value]) => [at, this.#value(field, { ...found, path: `${found.path}[${at}]`, value }, wanted)] as const,
        )
        .reduce((best, next) => (next[1].length < best[1].length ? next : best))
      if (!onlyExact || mismatches.length === 0) free.delete(index)
      return mismatches
    }
    return expected
      .filter((wanted) => takeClosest(wanted, true).length > 0)
      .flatMap((wanted) => takeClosest(wanted, false))
  }

  #mismatch(field: FieldSchema, { path, value, holder }: Found, expected: unknown): Mismatch {
    const [got, wanted] = [value, expected].map((side) => clipped(fieldText(field, side, holder, this.#message), 400))
    return { text: difference(path, got, wanted), ...(isErrorCode(field.name) && { errorCode: value as number }) }
  }
}

export function clipped(text: string, maxLength: number): string {
  return text.length > maxLength ? `${text.slice(0, maxLength)}...` : text
}

/** Wrong error codes come first, since they explain the rest. */
export function compare(api: Api, version: number, body: object, expected: unknown): Mismatch[] {
  const rule = expected instanceof Matcher ? expected.rule : undefined
  const fields = (rule?.kind === 'partly' ? rule.fields : expected) as Struct
  return new Comparison({ name: api.response.name, version })
    .struct(knownFields(api.response), '', body as Struct, fields, rule !== undefined)
    .sort((a, b) => Number(a.errorCode === undefined) - Number(b.errorCode === undefined))
}
