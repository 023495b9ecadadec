/** @module kafka-wire */

export type { Api, RequestInitOf, RequestOf, ResponseInitOf, ResponseOf } from './codec/api.js'
export type { DecodeOptions } from './codec/elements.js'
export { DecodeError, EncodeError, KafkaWireError, type KafkaWireErrorCode } from './codec/errors.js'
export { toLong } from './codec/long.js'
export * from './codec/records/index.js'
export type { UnknownTag } from './codec/tags.js'
export type { Int64 } from './codec/values.js'
export * from './frame/index.js'
export * as req from './req/index.js'
export { FetchSession } from './rsp/fetch-session.js'
export * as rsp from './rsp/index.js'
export { ErrorCode, type ErrorName } from './schemas/errors.js'
