// What a proxy must know of a frame that it does not decode.

import type { ReadSettings } from '../codec/decode-options.js'
import { stepsOf } from '../codec/message.js'
import { SIZE_BYTES, openFrame } from '../frame/frame-size.js'
import { requestHeaderVersion } from '../frame/headers.js'
import { versionOf } from '../frame/peek.js'
import { PRODUCE_KEY, expectsResponse } from '../frame/request.js'
import { Produce } from '../schemas/codecs/Produce.js'
import { RequestHeader } from '../schemas/codecs/RequestHeader.js'

/** The size, key, version and correlation id. */
export const LEAST_REQUEST_BYTES = SIZE_BYTES + 8
const FIRST_TRANSACTIONAL_PRODUCE = 3
/** Above every version of any API, and below what text gives in that place. */
const MOST_PLAUSIBLE_VERSION = 31

/** Every version of Produce so far has its acks in the same place, so this serves for newer ones too. */
export function isAnswered(frame: Uint8Array, apiKey: number, read: ReadSettings): boolean {
  if (apiKey !== PRODUCE_KEY) return true
  const [reader, version] = [openFrame(frame, read), versionOf(frame)]
  stepsOf(RequestHeader).read(reader, requestHeaderVersion(Produce, version), false)
  if (version >= FIRST_TRANSACTIONAL_PRODUCE && !reader.takeNullString('transactionalId'))
    reader.string('transactionalId')
  return expectsResponse(apiKey, reader.int16('acks'))
}

/**
 * After SaslHandshake v0, only the mechanism knows when its bare tokens end. So whatever a broker could take for a
 * request is treated as one, and no request can pass for a token.
 */
export function couldBeRequest(frame: Uint8Array): boolean {
  return frame.length >= LEAST_REQUEST_BYTES && versionOf(frame) >= 0 && versionOf(frame) <= MOST_PLAUSIBLE_VERSION
}

/** The addresses in a Produce response are its last field. One that ends in a throttle of 0 and no tag has none. */
export function isPlainProduceResponse(apiKey: number, frame: Uint8Array): boolean {
  if (apiKey !== PRODUCE_KEY) return false
  for (let at = frame.length - 5; at < frame.length; at++) if (frame[at] !== 0) return false
  return true
}
