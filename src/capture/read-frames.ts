// Decodes as much of a captured frame as there is.

import { allocateAlone } from '#platform'
import type { Api } from '../codec/api.js'
import { int16At } from '../codec/bytes.js'
import type { DecodeOptions, ReadSettings } from '../codec/decode-options.js'
import { DecodeError } from '../codec/errors.js'
import { mayHoldSecrets } from '../codec/secret-messages.js'
import { lenientUtf8At } from '../codec/utf8.js'
import { readRequest } from '../frame/decode-request.js'
import { decodeResponse } from '../frame/decode-response.js'
import { lacksClientId } from '../frame/headers.js'
import type { Struct } from '../inspect/fields.js'
import { maskBody, maskFields } from '../inspect/masking.js'
import { apiByKey } from '../schemas/codecs/api-table.js'
import type { RawFrame } from './direction.js'
import type { CapturedRequest, CapturedResponse } from './events.js'
import { partialBodyOf } from './partial-body.js'
import { CLIENT_ID_AT, KEY_AT, REQUEST_HEAD_BYTES, VERSION_AT } from './recognize.js'

/** The same frame, fit to be kept. */
export function owned(raw: RawFrame): RawFrame {
  if (!raw.isView) return raw
  const frame = allocateAlone(raw.frame.length)
  frame.set(raw.frame)
  return { frame, size: raw.size, time: raw.time, isView: false, wasSearched: raw.wasSearched }
}

/** The fields of a frame, or those that lie before its cut. */
export function bodyOf(part: CapturedRequest | CapturedResponse | undefined): Struct | undefined {
  return (part?.decoded?.body as Struct | undefined) ?? part?.partialBody
}

function cutError({ frame, size }: RawFrame, maxFrameBytes: number): DecodeError {
  return size > maxFrameBytes
    ? new DecodeError('LIMIT_EXCEEDED', `a frame of ${size} bytes, where at most ${maxFrameBytes} are kept`, 0)
    : new DecodeError('TRUNCATED', `only the first ${frame.length} of ${size} bytes were captured`, frame.length)
}

function decodeErrorOf(error: unknown): DecodeError {
  if (error instanceof DecodeError) return error
  throw error
}

function clientIdOf({ frame, apiKey, version }: CapturedRequest): string | null | undefined {
  if (lacksClientId(apiKey, version)) return null
  if (frame.length < REQUEST_HEAD_BYTES) return undefined
  const end = REQUEST_HEAD_BYTES + int16At(frame, CLIENT_ID_AT)
  if (end < REQUEST_HEAD_BYTES) return null
  return end > frame.length ? undefined : lenientUtf8At(frame, REQUEST_HEAD_BYTES, end)
}

function masked<Part extends CapturedRequest | CapturedResponse>(api: Api | undefined, part: Part): Part {
  if (api !== undefined && !mayHoldSecrets(api.name)) return part
  maskBody(bodyOf(part))
  maskFields(part, ['frame'])
  return part
}

export function capturedRequest(raw: RawFrame, settings: ReadSettings, maxFrameBytes: number): CapturedRequest {
  const { frame, size, time } = raw
  const apiKey = int16At(frame, KEY_AT)
  const version = int16At(frame, VERSION_AT)
  const api = apiByKey(apiKey)
  const request: CapturedRequest = { time, size, frame, apiKey, api, version, clientId: undefined }
  if (frame.length < size) {
    request.error = cutError(raw, maxFrameBytes)
    const partialBody = api && partialBodyOf('request', { api, version }, frame, size)
    if (partialBody) request.partialBody = partialBody
  } else {
    try {
      request.decoded = readRequest(frame, settings)
    } catch (error) {
      request.error = decodeErrorOf(error)
    }
  }
  request.clientId = request.decoded ? request.decoded.clientId : clientIdOf(request)
  return masked(api, request)
}

export function capturedResponse(
  { api, apiKey, version }: CapturedRequest,
  raw: RawFrame,
  options: DecodeOptions,
  maxFrameBytes: number,
): CapturedResponse {
  const { frame, size, time } = raw
  const response: CapturedResponse = { time, size, frame }
  if (api === undefined) response.error = new DecodeError('UNKNOWN_API', `no API has the key ${apiKey}`, 0)
  else if (frame.length < size) {
    response.error = cutError(raw, maxFrameBytes)
    const partialBody = partialBodyOf('response', { api, version }, frame, size)
    if (partialBody) response.partialBody = partialBody
  } else {
    try {
      response.decoded = decodeResponse({ api, version }, frame, options)
    } catch (error) {
      response.error = decodeErrorOf(error)
    }
  }
  return masked(api, response)
}
