import type { FieldSchema, FieldType } from '../codec/field-schema.js'

/** Version numbers, ascending. */
export type VersionSet = readonly number[]

export interface Field {
  /** As in code: `throttleTimeMs`. */
  name: string
  type: FieldType
  array: boolean
  struct?: Struct
  versions: VersionSet
  nullable: VersionSet
  tagged: VersionSet
  tag?: number
  firstCompactVersion?: number
  /** Undefined where the default is the type's own. */
  default: FieldSchema['default']
  ignorable: boolean
  entityType?: string
  about?: string
}

export interface Struct {
  /** As in the schema: `FetchPartition`. */
  name: string
  /** As in code: `FetchRequestFetchPartition`. */
  typeName: string
  versions: VersionSet
  fields: Field[]
}

export interface MessageSchema {
  file: string
  name: string
  /** `request`, `response`, or whatever else the schema says. */
  kind: string
  apiKey?: number
  versions: VersionSet
  firstFlexibleVersion: number
  latestVersionUnstable: boolean
  /** The message itself comes first. */
  structs: Struct[]
}

export interface ApiSchema {
  key: number
  name: string
  request: MessageSchema
  response: MessageSchema
}

/** A schema file's JSON, before it is checked. */
export interface RawSchema {
  file: string
  json: RawObject
}

export type RawObject = Record<string, unknown>
