/** @module kafka-wire */

export type { Api, RequestInitOf, RequestOf, ResponseInitOf, ResponseOf } from './codec/api.js'
export type { DecodeOptions } from './codec/decode-options.js'
export type { Deviation, DeviationCode } from './codec/deviations.js'
export { DecodeError, EncodeError, KafkaWireError, type KafkaWireErrorCode } from './codec/errors.js'
export { toLong } from './codec/long.js'
export * from './codec/records/index.js'
export { NoRoomError } from './codec/room.js'
export type { UnknownTag } from './codec/tags.js'
export type { Int64 } from './codec/values.js'
export * from './facts/enums.js'
export { operationsOf, wordOf, type EnumTable, type WordOrNumber } from './facts/words.js'
export * from './frame/index.js'
export * as req from './req/index.js'
export { FetchSession } from './rsp/fetch-session.js'
export * as rsp from './rsp/index.js'
export { ProducerSession } from './rsp/producer-session.js'
export type {
  ProducerBatch,
  ProducerEvent,
  ProducerRequest,
  ProducerSessionOptions,
  TransactionOffsets,
} from './rsp/producer-types.js'
export { ErrorCode, type ErrorName } from './schemas/errors.js'
