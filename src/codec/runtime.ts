// All that generated code uses. Code that users generate imports it from `kafka-wire/codec`, so it is public.

export type { Api, RequestInitOf, RequestOf, ResponseInitOf, ResponseOf } from './api.js'
export { NO_BYTES } from './bytes.js'
export type { Checker } from './checker.js'
export type { FieldSchema, FieldType, VersionRange } from './field-schema.js'
export { defineMessage, type MessageCodec } from './message.js'
export type { Reader } from './reader.js'
export type { UnknownTag } from './tags.js'
export { ZERO_UUID } from './uuid.js'
export type { Int64 } from './values.js'
export type { Writer } from './writer.js'
