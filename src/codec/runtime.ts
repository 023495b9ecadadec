// All that generated code uses. Code that users generate imports it from `kafka-wire/codec`, so it is public.

export type { Api, RequestInitOf, RequestOf, ResponseInitOf, ResponseOf } from './api.js'
export * as encoder from './encoder.js'
export type { FieldSchema, FieldType, VersionRange } from './field-schema.js'
export { defineCodec, defineMessage, type MessageCodec } from './message.js'
export { quirksOf } from './quirks.js'
export type { Reader } from './reader.js'
export type { UnknownTag } from './tags.js'
export { ZERO_UUID } from './uuid.js'
export { MINUS_ONE, type Int64 } from './values.js'
