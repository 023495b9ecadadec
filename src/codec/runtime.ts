/**
 * All that generated code calls. It is no API for people: it changes with the generator.
 *
 * @module kafka-wire/runtime
 */

export type { Api } from './api.js'
export type { FieldSchema } from './field-schema.js'
export { hasKeys, type Filler } from './filler.js'
export { defineCodec, type MessageCodec, type MessageFunctions } from './message.js'
export { quirksOf } from './quirks.js'
export type { Reader } from './reader.js'
export type { UnknownTag } from './tags.js'
export { ZERO_UUID, checkUuid, isUuid } from './uuid.js'
export { MINUS_ONE, checkInt64, checkString, isInt64, isShortString, putInt64, type Int64 } from './values.js'
export type { Writer } from './writer.js'
