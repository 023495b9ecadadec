import { join } from './bytes.js'
import { EncodeError, invalidValue, within } from './errors.js'
import type { FieldType } from './field-schema.js'
import { checkUnknownTags, type KnownTags, type UnknownTag } from './tags.js'
import { ZERO_UUID, checkUuid } from './uuid.js'
import {
  checkArray,
  checkBoolean,
  checkBytes,
  checkInt16,
  checkInt32,
  checkInt64,
  checkInt8,
  checkInteger,
  checkObject,
  checkString,
  checkText,
  isInt64,
  refuse,
  unknownField,
} from './values.js'

/** Checks an `Init`, and gives its decoded form. */
export type Fill<Init, Value> = (filler: Filler, init: Init, version: number) => Value

export interface FillRules {
  /**
   * Which fields may be set though the version lacks them: those without which a request does the same, all that Java
   * drops, or any. With `'any'`, a null that the version does not allow becomes the field's default too.
   */
  readonly drops: 'harmless' | 'ignorable' | 'any'
  /** Records that are given as several arrays stay so. The result is then only for writing. */
  readonly keepsRecordParts: boolean
}

export const TO_MAKE: FillRules = { drops: 'harmless', keepsRecordParts: false }
/** The same, for a builder's own objects. */
export const TO_BUILD: FillRules = { drops: 'harmless', keepsRecordParts: false }
export const TO_SEND: FillRules = { drops: 'harmless', keepsRecordParts: true }
export const AS_JAVA_WRITES: FillRules = { drops: 'ignorable', keepsRecordParts: true }
export const FOR_ANY_VERSION: FillRules = { drops: 'any', keepsRecordParts: true }

interface Tagged {
  unknownTags?: readonly UnknownTag[]
}

function withinItem(error: unknown, name: string, index: number): unknown {
  return within(error, index < 0 ? name : `${name}[${index}]`)
}

function countKeys(struct: object): number {
  let count = 0
  // Without `| 0`, V8 tests each step for an overflow.
  for (const _ in struct) count = (count + 1) | 0
  return count
}

/** An object with no keys may be a `Map` or the like, which only a `Filler` tells. */
export function hasKeys(struct: unknown, count: number): boolean {
  return count > 0 && typeof struct === 'object' && countKeys(struct!) === count
}

/**
 * Checks the values of one body, for generated code. Every error about a body comes from here. A method takes the field's
 * name, the value given, and the default where that is not the type's own. It gives the decoded form.
 */
export class Filler {
  /** A builder wrote every key itself, and the compiler has checked them. */
  readonly trustsKeys: boolean
  private readonly rules: FillRules
  private readonly version: number
  /** How many fields of the current struct were left out. If it has more keys than the rest, one of them is unknown. */
  private unsetCount = 0

  /** @internal */
  constructor(rules: FillRules, version: number) {
    this.trustsKeys = rules === TO_BUILD
    this.rules = rules
    this.version = version
  }

  /** For a field that was left out. */
  unset<Value>(fallback: Value): Value {
    this.unsetCount++
    return fallback
  }

  /** For a nullable field whose default is null. */
  isNullOrUnset(given: unknown): given is null | undefined {
    return given === null || (given === undefined && this.unset(true))
  }

  bool(name: string, given: unknown, fallback?: boolean): boolean {
    return given === undefined ? this.unset(fallback ?? false) : checkBoolean(name, given)
  }

  int8(name: string, given: unknown, fallback?: number): number {
    return given === undefined ? this.unset(fallback ?? 0) : checkInt8(name, given)
  }

  int16(name: string, given: unknown, fallback?: number): number {
    return given === undefined ? this.unset(fallback ?? 0) : checkInt16(name, given)
  }

  uint16(name: string, given: unknown, fallback?: number): number {
    return given === undefined ? this.unset(fallback ?? 0) : checkInteger(name, given, 0, 0xffff, 'a uint16')
  }

  int32(name: string, given: unknown, fallback?: number): number {
    return typeof given === 'number' && (given | 0) === given ? given | 0 : this.otherInt32(name, given, fallback)
  }

  uint32(name: string, given: unknown, fallback?: number): number {
    return given === undefined ? this.unset(fallback ?? 0) : checkInteger(name, given, 0, 0xffffffff, 'a uint32')
  }

  int64(name: string, given: unknown, fallback?: bigint): bigint {
    return isInt64(given) ? given : this.otherInt64(name, given, fallback)
  }

  float64(name: string, given: unknown, fallback?: number): number {
    if (given === undefined) return this.unset(fallback ?? 0)
    return typeof given === 'number' ? given : refuse(name, given, 'a float64')
  }

  uuid(name: string, given: unknown, fallback?: string): string {
    return given === undefined ? this.unset(fallback ?? ZERO_UUID) : checkUuid(name, given)
  }

  string(name: string, given: unknown, fallback?: string): string {
    return given === undefined ? this.unset(fallback ?? '') : checkString(name, given)
  }

  nullableString(name: string, given: unknown, fallback: string | null = ''): string | null {
    return given === undefined ? this.unset(fallback) : given === null ? null : checkString(name, given)
  }

  bytes(name: string, given: unknown): Uint8Array {
    // A shared array could be transferred away from under every other body.
    return given === undefined ? this.unset(new Uint8Array(0)) : checkBytes(name, given)
  }

  records(name: string, given: unknown): Uint8Array {
    if (!Array.isArray(given)) return this.bytes(name, given)
    const parts = this.array(name, given, 'bytes')
    return this.rules.keepsRecordParts ? (parts as unknown as Uint8Array) : join(parts)
  }

  struct<Init, Value>(name: string, given: Init | null | undefined, fill: Fill<Init, Value>): Value {
    return this.inner(name, -1, given === undefined ? this.unset({} as Init) : given!, fill)
  }

  structs<Init, Value>(name: string, inits: readonly Init[] | undefined, fill: Fill<Init, Value>): Value[] {
    // A literal is made far more quickly than an array of a given length.
    if (Array.isArray(inits) && inits.length === 1) return [this.inner(name, 0, inits[0] as Init, fill)]
    return this.otherStructs(name, inits, fill)
  }

  /** `structs` for a `copy` function, which has seen that this is an array, and names no field. */
  copies<Value>(values: readonly Value[], copy: Fill<Value, Value>): Value[] {
    if (values.length !== 1) return values.length === 0 ? [] : this.otherStructs('', values, copy)
    const only = copy(this, values[0], this.version)
    return [only]
  }

  /** An array of anything but structs. */
  array<Type extends ItemType>(
    name: string,
    items: readonly unknown[] | undefined,
    type: Type,
  ): ReturnType<Filler[Type]>[] {
    if (items === undefined) return this.unset([])
    const values = new Array<unknown>(checkArray(name, items).length)
    let index = 0
    try {
      for (; index < values.length; index++) {
        const item = items[index]
        if (item === undefined) throw invalidValue('', 'an item cannot be undefined')
        values[index] = type === 'int32' ? checkInt32('', item) : this[type]('', item)
      }
    } catch (error) {
      throw withinItem(error, name, index)
    }
    return values as ReturnType<Filler[Type]>[]
  }

  /** For a field that is set, may not be dropped, and exists only in `versions`. */
  refuseAbsent(name: string, versions: string): void {
    if (this.rules.drops === 'any') return
    throw new EncodeError('NOT_IN_VERSION', `this version lacks the field; it exists in ${versions}`, { path: name })
  }

  /** For an ignorable field that is set, and that a request needs. `twin` is where this version has the same data. */
  refuseDropped(name: string, versions: string, twin?: string): void {
    if (this.rules.drops === 'harmless')
      this.refuseAbsent(name, twin ? `${versions}. Fill ${twin} for this version` : versions)
  }

  /** For a field that is null, and may be so only in `versions`. Gives its default, if it has one that can stand in. */
  refuseNull<Value = never>(name: string, versions?: string, fallback?: Value): Value {
    if (versions === undefined) throw invalidValue(name, 'must be set, and cannot be null')
    if (this.rules.drops === 'any' && fallback !== undefined) return fallback
    throw new EncodeError('NOT_IN_VERSION', `can be null only in ${versions}`, { path: name })
  }

  /**
   * Ends a struct of `fieldCount` fields: takes its unknown tags, and refuses any other key. `knownTags` maps the tags that
   * the schema has at this version to their fields.
   */
  finish<Value extends Tagged>(
    init: object,
    value: Value,
    fieldCount: number,
    allowsTags: boolean,
    knownTags?: KnownTags,
  ): Value {
    if (this.trustsKeys === false && !hasKeys(init, fieldCount - this.unsetCount))
      this.otherKeys(init, value, allowsTags, knownTags)
    return value
  }

  fieldsOf<Init, Value>(init: Init, fill: Fill<Init, Value>): Value {
    // The kind of object matters only if its keys are wrong, and is slow to check.
    if (typeof init !== 'object' || init === null) checkObject('', init)
    this.unsetCount = 0
    return fill(this, init, this.version)
  }

  /** `index` is -1 for a struct that is in no array. */
  private inner<Init, Value>(name: string, index: number, init: Init, fill: Fill<Init, Value>): Value {
    const { unsetCount } = this
    try {
      const value = this.fieldsOf(init, fill)
      this.unsetCount = unsetCount
      return value
    } catch (error) {
      throw withinItem(error, name, index)
    }
  }

  // The commonest types keep their rare cases apart, so that they are small enough to be inlined.
  private otherStructs<Init, Value>(
    name: string,
    inits: readonly Init[] | undefined,
    fill: Fill<Init, Value>,
  ): Value[] {
    if (inits === undefined) return this.unset([])
    const { length } = checkArray(name, inits)
    const values = length === 0 ? [] : new Array<Value>(length)
    for (let index = 0; index < length; index++) values[index] = this.inner(name, index, inits[index], fill)
    return values
  }

  private otherInt32(name: string, given: unknown, fallback = 0): number {
    return given === undefined ? this.unset(fallback) : checkInt32(name, given)
  }

  private otherInt64(name: string, given: unknown, fallback = 0n): bigint {
    return given === undefined ? this.unset(fallback) : checkInt64(name, given)
  }

  private otherKeys(init: Tagged, value: Tagged, allowsTags: boolean, knownTags: KnownTags | undefined): void {
    const { unknownTags } = checkObject('', init)
    if (unknownTags !== undefined)
      value.unknownTags = checkUnknownTags(unknownTags, allowsTags || this.rules.drops === 'any', knownTags)
    for (const key in init) {
      const given = init[key as keyof Tagged]
      if (given === undefined || Object.hasOwn(value, key)) continue
      // Where a schema has only a topic's id, its name may stand beside it, as in the versions that drop a name.
      if (key !== 'topicName' || !('topicId' in value) || 'name' in value || 'topic' in value)
        throw unknownField(key, Object.keys(value), init)
      Object.assign(value, { topicName: checkText(key, given) })
    }
  }
}

type ItemType = Exclude<FieldType, 'records' | 'struct'>
