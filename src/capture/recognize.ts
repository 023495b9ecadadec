// How requests, responses and TLS records are known by their content.

import type { Api } from '../codec/api.js'
import { int16At, int32At } from '../codec/bytes.js'
import type { DecodeOptions } from '../codec/decode-options.js'
import { DecodeError } from '../codec/errors.js'
import { ZERO_UUID } from '../codec/uuid.js'
import { decodeRequest } from '../frame/decode-request.js'
import { decodeResponse } from '../frame/decode-response.js'
import { SIZE_BYTES } from '../frame/frame-size.js'
import { lacksClientId } from '../frame/headers.js'
import { PRODUCE_KEY } from '../frame/request.js'
import { apiByKey } from '../schemas/codecs/api-table.js'
import type { ProduceRequestInit } from '../schemas/codecs/Produce.js'
import { partialBodyOf } from './partial-body.js'

export const KEY_AT = 4
export const VERSION_AT = 6
export const REQUEST_ID_AT = 8
export const CLIENT_ID_AT = 12
export const REQUEST_HEAD_BYTES = 14
export const RESPONSE_HEAD_BYTES = 8
/** Brokers refuse requests above 100 MiB by default, and text read as a size is above 500 MiB. */
export const MAX_LIKELY_SIZE = 128 << 20

const HIGHEST_LIKELY_VERSION = 255
const API_VERSIONS_KEY = 18
/** How much of a long first request must read well, if its header does not settle it. */
const ENOUGH_BYTES = 16 * 1024
/** Java's clients number the requests of all their connections with one counter. */
const MAX_ID_STEP = 1000
const CLIENT_ID_SAMPLE = 32

/** Whether a request of any API and version, known or not, may start at `at`. It looks no further than `end`. */
export function fitsRequest(bytes: Uint8Array, at: number, end: number): boolean {
  const size = SIZE_BYTES + int32At(bytes, at)
  if (size < CLIENT_ID_AT) return false
  if (end - at < REQUEST_ID_AT) return size <= MAX_LIKELY_SIZE
  const key = int16At(bytes, at + KEY_AT)
  const version = int16At(bytes, at + VERSION_AT)
  if (key < 0 || version < 0 || version > HIGHEST_LIKELY_VERSION) return false
  if (lacksClientId(key, version)) return true
  if (size < REQUEST_HEAD_BYTES) return false
  const length = end - at < REQUEST_HEAD_BYTES ? 0 : int16At(bytes, at + CLIENT_ID_AT)
  return length >= -1 && REQUEST_HEAD_BYTES + length <= size
}

/** Needs `REQUEST_HEAD_BYTES`. */
export function startsKnownRequest(bytes: Uint8Array, at: number): boolean {
  if (bytes[at + KEY_AT] !== 0 || bytes[at + VERSION_AT] !== 0) return false
  if (!fitsRequest(bytes, at, at + REQUEST_HEAD_BYTES)) return false
  const api = apiByKey(bytes[at + KEY_AT + 1])
  return api !== undefined && bytes[at + VERSION_AT + 1] <= api.maxVersion
}

/** Whether the client id is text, as far as it is there. */
function hasClientId(start: Uint8Array): boolean {
  const id = start.subarray(REQUEST_HEAD_BYTES, REQUEST_HEAD_BYTES + Math.max(0, int16At(start, CLIENT_ID_AT)))
  return id.length > 0 && id.every((byte) => byte >= 0x20)
}

/** Any other error is thrown. */
export function orDecodeError<Result>(decode: () => Result): Result | DecodeError {
  try {
    return decode()
  } catch (error) {
    if (error instanceof DecodeError) return error
    throw error
  }
}

function bodyOf(decode: () => { body: object }): object | undefined {
  const decoded = orDecodeError(decode)
  return decoded instanceof DecodeError ? undefined : decoded.body
}

function requestBodyOf(start: Uint8Array, size: number, options: DecodeOptions): object | undefined {
  if (start.length === size) return bodyOf(() => decodeRequest(start, options))
  const asked = { api: apiByKey(int16At(start, KEY_AT))!, version: int16At(start, VERSION_AT) }
  return partialBodyOf('request', asked, start, size)
}

/** Zeros read as the start of a Produce, and so do a batch and a response with a low correlation id. */
function isLikelyProduce({ acks = 0, topicData }: ProduceRequestInit, needsPartition: boolean): boolean {
  if (Math.abs(acks) > 1) return false
  const topic = topicData?.[0]
  const hasName = Boolean(topic?.name) || (topic?.topicId ?? ZERO_UUID) !== ZERO_UUID
  return !needsPartition || (hasName && topic?.partitionData?.[0] !== undefined)
}

function readsLeniently(start: Uint8Array, size: number, maxElements: number | undefined): boolean {
  const body = start.length === size ? requestBodyOf(start, size, { lenient: true, maxElements }) : undefined
  return body !== undefined && (int16At(start, KEY_AT) !== PRODUCE_KEY || isLikelyProduce(body, true))
}

/**
 * A request with no client id, or one that violates the protocol, is easier to mistake. So such a one counts only where
 * a packet starts.
 */
export function readsAsRequest(
  start: Uint8Array,
  size: number,
  startsChunk: boolean,
  maxElements: number | undefined,
): boolean {
  const isAnonymous = int16At(start, CLIENT_ID_AT) <= 0 || (start.length > REQUEST_HEAD_BYTES && !hasClientId(start))
  if (isAnonymous && !startsChunk) return false
  const isProduce = int16At(start, KEY_AT) === PRODUCE_KEY
  if (startsChunk && start.length === size && !isAnonymous && !isProduce) return true
  const body = requestBodyOf(start, size, { maxElements })
  if (body === undefined) return startsChunk && readsLeniently(start, size, maxElements)
  return !isProduce || isLikelyProduce(body, isAnonymous)
}

export function readsAsResponse(
  asked: { api: Api; version: number },
  start: Uint8Array,
  size: number,
  options: DecodeOptions,
): boolean {
  if (start.length === size) return bodyOf(() => decodeResponse(asked, start, options)) !== undefined
  return partialBodyOf('response', asked, start, size) !== undefined
}

/** Whether a connection's first bytes are a request. Undefined while that takes more, or where they are cut too short. */
export function opensWithRequest(
  start: Uint8Array,
  isAll: boolean,
  maxElements: number | undefined,
): boolean | undefined {
  if (start.length < SIZE_BYTES) return undefined
  const size = SIZE_BYTES + int32At(start, 0)
  if (size > MAX_LIKELY_SIZE || !fitsRequest(start, 0, start.length)) return false
  if (start.length < REQUEST_HEAD_BYTES) return undefined
  if (!isAll && start.length < REQUEST_HEAD_BYTES + int16At(start, CLIENT_ID_AT)) return undefined
  const key = int16At(start, KEY_AT)
  if (key === API_VERSIONS_KEY || (key !== PRODUCE_KEY && hasClientId(start))) return true
  if (!startsKnownRequest(start, 0)) return false
  if (start.length < Math.min(size, ENOUGH_BYTES)) return undefined
  const body = requestBodyOf(start.subarray(0, size), size, { maxElements })
  if (body === undefined) return readsLeniently(start.subarray(0, size), size, maxElements)
  return key !== PRODUCE_KEY || isLikelyProduce(body, start.length < size || !hasClientId(start))
}

/** Enough of a request to know the same client's next one by. */
export function sampleOf(start: Uint8Array): Uint8Array {
  const length = Math.min(Math.max(0, int16At(start, CLIENT_ID_AT)), CLIENT_ID_SAMPLE)
  return new Uint8Array(start.subarray(0, REQUEST_HEAD_BYTES + length))
}

export function hasSameClientId(sample: Uint8Array, start: Uint8Array): boolean {
  return sample.every((byte, at) => at < CLIENT_ID_AT || at >= start.length || byte === start[at])
}

export function hasNextId(sample: Uint8Array, start: Uint8Array): boolean {
  const step = int32At(start, REQUEST_ID_AT) - int32At(sample, REQUEST_ID_AT)
  return step > 0 && step <= MAX_ID_STEP
}

const TLS_HEAD_BYTES = 5
const MAX_TLS_RECORD = 2 ** 14 + 2048

/** The length of the TLS record that starts the bytes, with its header, or 0. */
export function tlsRecordLength(bytes: Uint8Array): number {
  if (bytes.length < TLS_HEAD_BYTES || bytes[0] < 20 || bytes[0] > 23 || bytes[1] !== 3 || bytes[2] > 4) return 0
  const length = (bytes[3] << 8) | bytes[4]
  return length <= MAX_TLS_RECORD ? TLS_HEAD_BYTES + length : 0
}
