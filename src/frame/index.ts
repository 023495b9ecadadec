/** @module kafka-wire/frame */

export { BrokerError, type BrokerErrorDetails } from './broker-error.js'
export { decodeRequest, type DecodedRequest } from './decode-request.js'
export { decodeResponse, type DecodedResponse } from './decode-response.js'
export {
  encode,
  encodeChunks,
  encodeInto,
  encodeResponse,
  encodeResponseChunks,
  encodeResponseInto,
  type AnsweredRequest,
  type EncodableRequest,
  type EncodeResponseOptions,
} from './encode.js'
export { FrameError, FrameReader, type FrameReaderOptions } from './frame-reader.js'
export { peekRequest, peekResponse, type PeekedRequest } from './peek.js'
export { make, type KafkaRequest } from './request.js'
export { Versions } from './versions.js'
