// Structs and arrays, as `encode-values.ts` has the rest. While a pass writes, no array is copied.

import { join, totalLength } from './bytes.js'
import { bytes, int32, unset } from './encode-values.js'
import { EncodeError, invalidValue, within } from './errors.js'
import { checkSize, makeRoom, writeLength, writePayload, writeTags, writtenBytes } from './output.js'
import { SCRATCH_VIEW, beginPass, endPass, pass } from './pass.js'
import { checkUnknownTags, type KnownTags, type UnknownTag } from './tags.js'
import { checkArray, checkBytes, checkObject, checkText, unknownField } from './values.js'

export type EncodeStruct<Init, Value> = (init: Init, version: number) => Value

interface Tagged {
  unknownTags?: readonly UnknownTag[]
}

const NOTHING_SET = {}
const SHORT_ARRAY = 100

export function struct<Init, Value>(
  name: string,
  given: Init | null | undefined,
  encode: EncodeStruct<Init, Value>,
  isWritten?: boolean,
): Value {
  const init = given === undefined ? unset(NOTHING_SET as Init) : given!
  const { writes, unset: outerUnset, at } = pass
  if (isWritten === false) pass.writes = false
  try {
    const value = fieldsOf(init, encode)
    if (pass.writes !== true) pass.at = at
    pass.writes = writes
    pass.unset = outerUnset
    return value
  } catch (error) {
    throw within(error, name)
  }
}

export function structs<Init, Value>(
  name: string,
  inits: readonly Init[] | undefined,
  encode: EncodeStruct<Init, Value>,
  isWritten?: boolean,
): Value[] {
  return itemsOf(name, inits, encode, isWritten, true)
}

/** An array of anything but structs. */
export function array<Value>(
  name: string,
  items: readonly unknown[] | undefined,
  encode: EncodeStruct<unknown, Value>,
  isWritten?: boolean,
): Value[] {
  return itemsOf(name, items, encode, isWritten, false)
}

const encodeInt32 = (item: unknown): number => int32('', item)

/** The commonest array by far, written without a call for each item. */
export function int32Array(name: string, items: readonly unknown[] | undefined, isWritten?: boolean): number[] {
  const start = pass.at
  if (
    isWritten !== false &&
    pass.writes === true &&
    Array.isArray(items) &&
    items.length <= SHORT_ARRAY &&
    start < pass.limit
  ) {
    const { length } = items
    writeLength(length, pass.flexible)
    const end = (pass.at += length * 4)
    let index = 0
    for (let at = end - length * 4; index < length; index++, at += 4) {
      const item: unknown = items[index]
      if (typeof item !== 'number' || (item | 0) !== item) break
      SCRATCH_VIEW.setInt32(at, item)
    }
    if (index === length) return items as number[]
    pass.at = start
  }
  return itemsOf(name, items, encodeInt32, isWritten, false)
}

export function records(name: string, given: unknown, isWritten?: boolean): Uint8Array {
  if (!Array.isArray(given)) return bytes(name, given, isWritten)
  const parts = array(name, given, (part) => checkBytes('', part), false)
  if (isWritten !== false && pass.writes) {
    writeLength(checkSize(totalLength(parts)), pass.flexible)
    for (const part of parts) writePayload(part)
  }
  return pass.keepsParts ? (parts as unknown as Uint8Array) : join(parts)
}

function itemsOf<Item, Value>(
  name: string,
  items: readonly Item[] | undefined,
  encode: EncodeStruct<Item, Value>,
  isWritten: boolean | undefined,
  areStructs: boolean,
): Value[] {
  const length = items === undefined ? unset(0) : checkArray(name, items).length
  if (isWritten !== false) writeLength(length, pass.flexible)
  if (length === 0) return []
  const { writes, unset: outerUnset, at } = pass
  const values = writes === true && isWritten !== false ? undefined : new Array<Value>(length)
  pass.writes = values === undefined
  let index = 0
  try {
    for (; index < length; index++) {
      const item = items![index]
      if (item === undefined && !areStructs) throw invalidValue('', 'an item cannot be undefined')
      const value = areStructs ? fieldsOf(item, encode) : encode(item, pass.version)
      if (values === undefined) makeRoom()
      else {
        values[index] = value
        pass.at = at
      }
    }
  } catch (error) {
    throw within(error, `${name}[${index}]`)
  }
  pass.writes = writes
  pass.unset = outerUnset
  return values ?? (items as unknown as Value[])
}

function fieldsOf<Init, Value>(init: Init, encode: EncodeStruct<Init, Value>): Value {
  // The kind of object matters only if its keys are wrong, and is slow to check.
  if (typeof init !== 'object' || init === null) checkObject('', init)
  pass.unset = 0
  const value = encode(init, pass.version)
  return pass.absentNull === undefined ? value : fieldsWithoutNull(init, encode)
}

/** Only the generated code knows the field's default, so the struct is checked again with the field left out. */
function fieldsWithoutNull<Init, Value>(init: Init, encode: EncodeStruct<Init, Value>): Value {
  const { name, versions } = pass.absentNull!
  pass.absentNull = undefined
  pass.isSpoiled ||= pass.writes
  if (init[name as keyof Init] === undefined) throw nullNotInVersion(name, versions)
  return fieldsOf({ ...init, [name]: undefined }, encode)
}

/** What `encode` writes for `value`, apart from the message. */
export function tagData<Value>(value: Value, encode: EncodeStruct<Value, unknown>): Uint8Array {
  const outer = beginPass(pass.version, true, true, true, pass.omits)
  try {
    encode(value, pass.version)
    return writtenBytes(false)
  } finally {
    endPass(outer)
  }
}

/** For a tagged field that differs from its default. `value` is its decoded form. */
export function tag<Value>(tag: number, value: Value, encode: EncodeStruct<Value, unknown>): void {
  if (!pass.writes) return
  const data = tagData(value, encode)
  ;(pass.tags ??= []).push({ tag, data })
}

/**
 * Ends a struct of `fieldCount` fields: takes its unknown tags, and refuses any other key. `knownTags` maps the tags that
 * the schema has at this version to their fields.
 */
export function finish<Value extends Tagged>(
  init: object,
  value: Value,
  fieldCount: number,
  allowsTags: boolean,
  knownTags?: KnownTags,
): Value {
  let keyCount = 0
  for (const _ in init) keyCount++
  if (keyCount === 0 || keyCount !== fieldCount - pass.unset) otherKeys(init, value, allowsTags, knownTags)
  if (pass.flexible === true) writeTags(pass.tags)
  return value
}

function otherKeys(init: Tagged, value: Tagged, allowsTags: boolean, knownTags: KnownTags | undefined): void {
  // The struct is about to be checked again.
  if (pass.absentNull !== undefined) return
  const { unknownTags } = checkObject('', init)
  if (unknownTags !== undefined) {
    const tags = (value.unknownTags = checkUnknownTags(unknownTags, allowsTags || pass.omits, knownTags))
    if (pass.writes && pass.flexible) pass.tags = tags.concat(pass.tags ?? [])
  }
  for (const key in init) {
    const given = init[key as keyof Tagged]
    if (given === undefined || Object.hasOwn(value, key)) continue
    // Where a schema has only a topic's id, its name may stand beside it, as in the versions that drop a name.
    if (key !== 'topicName' || !('topicId' in value) || 'name' in value || 'topic' in value)
      throw unknownField(key, Object.keys(value), init)
    Object.assign(value, { topicName: checkText(key, given) })
  }
}

/** For a field that is set, may not be dropped, and exists only in `versions`. */
export function refuseAbsent(name: string, versions: string): void {
  if (pass.omits) return
  throw new EncodeError('NOT_IN_VERSION', `this version lacks the field; it exists in ${versions}`, { path: name })
}

/** For an ignorable field that is set, and that a request needs. `twin` is where this version has the same data. */
export function refuseDropped(name: string, versions: string, twin?: string): void {
  if (!pass.dropsIgnorable) refuseAbsent(name, twin ? `${versions}. Fill ${twin} for this version` : versions)
}

/** For a field that is null, and may be so only in `versions`. */
export function refuseNull(name: string, versions?: string): void {
  if (versions === undefined) throw invalidValue(name, 'must be set, and cannot be null')
  if (!pass.omits) throw nullNotInVersion(name, versions)
  pass.absentNull = { name, versions }
}

function nullNotInVersion(name: string, versions: string): EncodeError {
  return new EncodeError('NOT_IN_VERSION', `can be null only in ${versions}`, { path: name })
}
