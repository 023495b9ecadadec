import { NO_BYTES, join } from './bytes.js'
import { show } from './describe.js'
import { EncodeError, invalidValue, within } from './errors.js'
import type { UnknownTag } from './tags.js'
import { utf8Length } from './utf8.js'
import { ZERO_UUID, checkUuid } from './uuid.js'
import {
  checkArray,
  checkBoolean,
  checkBytes,
  checkInt16,
  checkInt32,
  checkInt64,
  checkInteger,
  checkObject,
  checkText,
  unknownField,
} from './values.js'

export type CheckStruct<Init, Value> = (checker: Checker, init: Init, version: number) => Value

const MAX_STRING_BYTES = 0x7fff
const NOTHING_SET = {}

/**
 * Turns what a caller gave into the decoded form, which is all that a `Writer` needs to know about. Generated code
 * calls it. A method takes the field's name, the value given, and the default where that is not the type's own.
 */
export class Checker {
  private readonly version: number
  private readonly keepsRecordParts: boolean
  /** How many fields of the current struct were set. Any more keys than that, and one of them is unknown. */
  private fieldsSet = 0

  /** With `keepsRecordParts`, records given as several arrays stay so. Only a `Writer` may then see the result. */
  constructor(version: number, keepsRecordParts: boolean) {
    this.version = version
    this.keepsRecordParts = keepsRecordParts
  }

  bool(name: string, value: unknown, fallback = false): boolean {
    return this.isSet(value) ? checkBoolean(name, value) : fallback
  }

  int8(name: string, value: unknown, fallback = 0): number {
    return this.isSet(value) ? checkInteger(name, value, -0x80, 0x7f, 'an int8') : fallback
  }

  int16(name: string, value: unknown, fallback = 0): number {
    return this.isSet(value) ? checkInt16(name, value) : fallback
  }

  uint16(name: string, value: unknown, fallback = 0): number {
    return this.isSet(value) ? checkInteger(name, value, 0, 0xffff, 'a uint16') : fallback
  }

  int32(name: string, value: unknown, fallback = 0): number {
    return this.isSet(value) ? checkInt32(name, value) : fallback
  }

  uint32(name: string, value: unknown, fallback = 0): number {
    return this.isSet(value) ? checkInteger(name, value, 0, 0xffffffff, 'a uint32') : fallback
  }

  int64(name: string, value: unknown, fallback = 0n): bigint {
    return this.isSet(value) ? checkInt64(name, value) : fallback
  }

  float64(name: string, value: unknown, fallback = 0): number {
    if (!this.isSet(value)) return fallback
    if (typeof value === 'number') return value
    throw invalidValue(name, `${show(value)} is not a float64`)
  }

  uuid(name: string, value: unknown, fallback = ZERO_UUID): string {
    return this.isSet(value) ? checkUuid(name, value) : fallback
  }

  string(name: string, value: unknown, fallback = ''): string {
    if (!this.isSet(value)) return fallback
    const text = checkText(name, value)
    if (text.length * 3 > MAX_STRING_BYTES && utf8Length(text) > MAX_STRING_BYTES) {
      throw invalidValue(name, `the string has ${utf8Length(text)} bytes, and at most ${MAX_STRING_BYTES} fit`)
    }
    return text
  }

  bytes(name: string, value: unknown): Uint8Array {
    return this.isSet(value) ? checkBytes(name, value) : NO_BYTES
  }

  records(name: string, value: unknown): Uint8Array {
    if (!Array.isArray(value)) return this.bytes(name, value)
    const parts = this.array(name, value, (checker, part) => checker.bytes('', part))
    return this.keepsRecordParts ? (parts as unknown as Uint8Array) : join(parts)
  }

  /** For a nullable field with a default other than null. */
  isNull(value: unknown): value is null {
    return value === null && this.isSet(value)
  }

  /** For a nullable field whose default is null. */
  isNullOrUnset(value: unknown): value is null | undefined {
    return value === undefined || this.isNull(value)
  }

  struct<Init, Value>(name: string, init: Init | undefined, check: CheckStruct<Init, Value>): Value {
    try {
      return this.fieldsOf(this.isSet(init) ? init : (NOTHING_SET as Init), check)
    } catch (error) {
      throw within(error, name)
    }
  }

  structs<Init, Value>(name: string, inits: readonly Init[] | undefined, check: CheckStruct<Init, Value>): Value[] {
    if (!this.isSet(inits)) return []
    const values = new Array<Value>(checkArray(name, inits).length)
    let index = 0
    try {
      for (; index < values.length; index++) values[index] = this.fieldsOf(inits[index], check)
    } catch (error) {
      throw within(error, `${name}[${index}]`)
    }
    return values
  }

  /** An array of anything but structs. */
  array<Value>(name: string, items: readonly unknown[] | undefined, check: CheckStruct<unknown, Value>): Value[] {
    if (!this.isSet(items)) return []
    const values = new Array<Value>(checkArray(name, items).length)
    const { fieldsSet } = this
    let index = 0
    try {
      for (; index < values.length; index++) {
        if (items[index] === undefined) throw invalidValue('', 'an item cannot be undefined')
        values[index] = check(this, items[index], this.version)
      }
    } catch (error) {
      throw within(error, `${name}[${index}]`)
    }
    this.fieldsSet = fieldsSet
    return values
  }

  /** `known` maps the tags that the schema has at this version to their fields. */
  unknownTags(
    inits: readonly UnknownTag[],
    allowed: boolean,
    known: Readonly<Record<number, string | false>> = {},
  ): UnknownTag[] {
    const seen = new Set<number>()
    const tags = this.structs('unknownTags', inits, (checker, { tag, data }) => {
      checker.fieldsSet += 2
      checkInteger('tag', tag, 0, 0x7fffffff, 'a tag number')
      if (known[tag]) throw new EncodeError('DUPLICATE', `tag ${tag} is the field ${known[tag]}`, { path: 'tag' })
      if (seen.has(tag)) throw new EncodeError('DUPLICATE', `tag ${tag} is listed twice`, { path: 'tag' })
      seen.add(tag)
      return { tag, data: checkBytes('data', data) }
    })
    if (tags.length > 0 && !allowed) {
      throw new EncodeError('NOT_IN_VERSION', 'this version has no tagged fields', { path: 'unknownTags' })
    }
    return tags
  }

  /** For a field that is set, may not be dropped, and exists only in `versions`. */
  refuseAbsent(name: string, versions: string): never {
    throw new EncodeError('NOT_IN_VERSION', `this version lacks the field; it exists in ${versions}`, { path: name })
  }

  /** For a field that is null, and may be so only in `versions`. */
  refuseNull(name: string, versions?: string): never {
    if (versions === undefined) throw invalidValue(name, 'must be set, and cannot be null')
    throw new EncodeError('NOT_IN_VERSION', `can be null only in ${versions}`, { path: name })
  }

  private isSet<Value>(value: Value | undefined): value is Value {
    if (value === undefined) return false
    this.fieldsSet++
    return true
  }

  private fieldsOf<Init, Value>(init: Init, check: CheckStruct<Init, Value>): Value {
    const outerFieldsSet = this.fieldsSet
    this.fieldsSet = 0
    const value = check(this, checkObject('', init), this.version)
    const keys = Object.keys(init as object)
    if (keys.length !== this.fieldsSet) refuseUnknown(init as Record<string, unknown>, keys, value as object)
    this.fieldsSet = outerFieldsSet
    return value
  }
}

function refuseUnknown(init: Record<string, unknown>, keys: string[], value: object): void {
  for (const key of keys) {
    if (init[key] !== undefined && !Object.hasOwn(value, key)) throw unknownField(key, Object.keys(value))
  }
}
