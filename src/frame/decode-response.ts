import type { Api, ResponseOf } from '../codec/api.js'
import { readSettingsOf, type DecodeOptions } from '../codec/decode-options.js'
import { STRICT, type Deviation } from '../codec/deviations.js'
import { stepsOf } from '../codec/message.js'
import { Reader } from '../codec/reader.js'
import type { UnknownTag } from '../codec/tags.js'
import { checkInt16, checkObject } from '../codec/values.js'
import { ResponseHeader } from '../schemas/codecs/ResponseHeader.js'
import { openFrame } from './frame-size.js'
import { refusesApiVersions, responseHeaderVersion } from './headers.js'
import { checkApi } from './request.js'

export interface DecodedResponse<A extends Api> {
  correlationId: number
  body: ResponseOf<A>
  /** The tagged fields of the response's header. Kafka defines none yet. */
  headerTags?: UnknownTag[]
  /** Where the frame breaks the protocol. Missing if it does not. */
  deviations?: Deviation[]
}

/** The version in which the body that begins at `start` is written. */
export function responseBodyVersion(api: Api, version: number, frame: Uint8Array, start: number): number {
  if (!refusesApiVersions(api, (frame[start] << 8) | frame[start + 1])) return version
  const message = stepsOf(api.response)
  try {
    message.read(new Reader(frame, start).fork(STRICT), 0, true)
    return 0
  } catch {
    // Some other brokers refuse in the version that was asked.
    return message.has(version) ? version : 0
  }
}

/**
 * Reads the response to `request`. A broker's error code is data here, and never throws. A broker refuses a too-new
 * ApiVersions with `UNSUPPORTED_VERSION` in a version 0 body, which this reads whatever version was asked for.
 */
export function decodeResponse<Request extends { api: Api; version: number }>(
  request: Request,
  frame: Uint8Array,
  options?: DecodeOptions,
): DecodedResponse<Request['api']> {
  const api = checkApi('request.api', checkObject('request', request).api)
  const version = checkInt16('request.version', request.version)
  const reader = openFrame(frame, readSettingsOf(options))
  const { correlationId, unknownTags } = stepsOf(ResponseHeader).read(
    reader,
    responseHeaderVersion(api, version),
    false,
  )
  const body = stepsOf(api.response).read(
    reader,
    responseBodyVersion(api, version, frame, reader.offset),
    true,
  ) as ResponseOf<Request['api']>
  const response: DecodedResponse<Request['api']> = { correlationId, body }
  if (unknownTags !== undefined) response.headerTags = unknownTags
  if (reader.deviations !== undefined) response.deviations = reader.deviations
  return response
}
