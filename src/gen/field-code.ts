// What filling, writing and reading a field have in common.

import type { FieldType } from '../codec/field-schema.js'
import { canBeNull } from './code.js'
import type { Field, MessageSchema, Struct, VersionSet } from './model.js'
import { versionTest, without } from './version-set.js'

interface NumberType {
  bytes: number
  /** Of a `Writer`. */
  method: string
  /** Of a `DataView`. */
  setter: string
  /** Whether a value is one, in its decoded form. The operators throw for a `bigint`, which is an error there too. */
  test: (value: string) => string
}

/** The types of a fixed size, but for the uuid, which is text in code. */
export const NUMBER_TYPES: Partial<Record<FieldType, NumberType>> = {
  bool: { bytes: 1, method: 'bool', setter: 'setInt8', test: (value) => `typeof ${value} === 'boolean'` },
  int8: { bytes: 1, method: 'int8', setter: 'setInt8', test: (value) => `(${value} << 24) >> 24 === ${value}` },
  int16: { bytes: 2, method: 'int16', setter: 'setInt16', test: (value) => `(${value} << 16) >> 16 === ${value}` },
  uint16: { bytes: 2, method: 'int16', setter: 'setUint16', test: (value) => `(${value} & 0xffff) === ${value}` },
  int32: { bytes: 4, method: 'int32', setter: 'setInt32', test: (value) => `(${value} | 0) === ${value}` },
  uint32: { bytes: 4, method: 'int32', setter: 'setUint32', test: (value) => `${value} >>> 0 === ${value}` },
  int64: { bytes: 8, method: 'int64', setter: 'setBigInt64', test: (value) => `codec.isInt64(${value})` },
  float64: { bytes: 8, method: 'float64', setter: 'setFloat64', test: (value) => `typeof ${value} === 'number'` },
}

export function isStruct({ struct, array }: Field): boolean {
  return struct !== undefined && !array
}

/** Whether the default is valid in every version. Records are null by default even where they may not be. */
export function hasSureDefault(field: Field): boolean {
  if (field.default === null) return false
  return !isStruct(field) || field.struct!.fields.every((inner) => hasSureDefault(inner) || !forbidsNull(inner))
}

function forbidsNull(field: Field): boolean {
  return field.default !== null || forbiddenNullVersions(field).length > 0
}

/** For a field that can be null in code. */
export function forbiddenNullVersions(field: Field): VersionSet {
  return canBeNull(field) ? without(field.versions, field.nullable) : []
}

export function untaggedVersions(field: Field): VersionSet {
  return without(field.versions, field.tagged)
}

export function taggedFields(struct: Struct): Field[] {
  return struct.fields.filter((field) => field.tagged.length > 0)
}

export function flexibleVersions(struct: Struct, message: MessageSchema): VersionSet {
  return struct.versions.filter((version) => version >= message.firstFlexibleVersion)
}

/** In any of its versions. */
export function isFlexible(struct: Struct, message: MessageSchema): boolean {
  return flexibleVersions(struct, message).length > 0
}

/** Only for a field whose length does not follow the message, as the client id's does not. */
export function compactArgument({ firstCompactVersion, versions }: Field): string {
  if (firstCompactVersion === undefined) return ''
  const compact = versions.filter((version) => version >= firstCompactVersion)
  return `, ${versionTest(compact, versions)}`
}
