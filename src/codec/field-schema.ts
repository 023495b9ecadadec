/** Both ends are included. */
export type VersionRange = readonly [min: number, max: number]

export type FieldType =
  | 'bool'
  | 'int8'
  | 'int16'
  | 'uint16'
  | 'int32'
  | 'uint32'
  | 'int64'
  | 'float64'
  | 'uuid'
  | 'string'
  | 'bytes'
  | 'records'
  | 'struct'

/** A field as data, for code that walks any message. Ranges are cut to those of the field's parent. */
export interface FieldSchema {
  /** As in code: `throttleTimeMs`. */
  readonly name: string
  /** For an array, the type of its items. */
  readonly type: FieldType
  readonly array?: true
  readonly versions: VersionRange
  readonly nullableVersions?: VersionRange
  readonly tag?: number
  readonly taggedVersions?: VersionRange
  /** Present where the field's length does not follow the message: the first version in which it is compact. */
  readonly firstCompactVersion?: number
  /** Present where the default is not zero, false, empty, the zero uuid or a struct of defaults. */
  readonly default?: null | boolean | number | bigint | string
  /** Java drops the field from a version that lacks it, whatever it holds. */
  readonly ignorable?: true
  /** What the value names, such as `topicName` or `groupId`. */
  readonly entityType?: string
  /** For a struct, the name of its type and its fields. */
  readonly structName?: string
  readonly fields?: readonly FieldSchema[]
}
