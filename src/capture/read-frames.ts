// Decodes as much of a captured frame as there is.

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
import { CLIENT_ID_AT, KEY_AT, REQUEST_HEAD_BYTES, VERSION_AT, orDecodeError } from './recognize.js'

/** The fields of a frame, or those that lie before its cut. */
export function bodyOf(part: CapturedRequest | CapturedResponse | undefined): Struct | undefined {
  return (part?.decoded?.body as Struct | undefined) ?? part?.partialBody
}

function clientIdOf({ frame, apiKey, version }: CapturedRequest): string | null | undefined {
  if (lacksClientId(apiKey, version)) return null
  if (frame.length < REQUEST_HEAD_BYTES) return undefined
  const end = REQUEST_HEAD_BYTES + int16At(frame, CLIENT_ID_AT)
  if (end < REQUEST_HEAD_BYTES) return null
  return end > frame.length ? undefined : lenientUtf8At(frame, REQUEST_HEAD_BYTES, end)
}

/** Gives `part` its decoded form, or else the reason that it has none and the fields before a cut. */
function decodeInto<Part extends CapturedRequest | CapturedResponse>(
  part: Part,
  kind: 'request' | 'response',
  { api, version }: CapturedRequest,
  maxFrameBytes: number,
  decode: () => Part['decoded'],
): Part {
  const { frame, size } = part
  if (frame.length < size) {
    part.error ??=
      size > maxFrameBytes
        ? new DecodeError('LIMIT_EXCEEDED', `a frame of ${size} bytes, where at most ${maxFrameBytes} are kept`, 0)
        : new DecodeError('TRUNCATED', `only the first ${frame.length} of ${size} bytes were captured`, frame.length)
    const partialBody = api && partialBodyOf(kind, { api, version }, frame, size)
    if (partialBody) part.partialBody = partialBody
  } else if (part.error === undefined) {
    const decoded = orDecodeError(decode)
    if (decoded instanceof DecodeError) part.error = decoded
    else part.decoded = decoded
  }
  if (api !== undefined && !mayHoldSecrets(api.name)) return part
  maskBody(bodyOf(part))
  maskFields(part, ['frame'])
  return part
}

export function capturedRequest(raw: RawFrame, settings: ReadSettings, maxFrameBytes: number): CapturedRequest {
  const { frame, size, time } = raw
  const apiKey = int16At(frame, KEY_AT)
  const version = int16At(frame, VERSION_AT)
  const request: CapturedRequest = { time, size, frame, apiKey, api: apiByKey(apiKey), version, clientId: undefined }
  decodeInto(request, 'request', request, maxFrameBytes, () => readRequest(frame, settings))
  request.clientId = request.decoded ? request.decoded.clientId : clientIdOf(request)
  return request
}

export function capturedResponse(
  request: CapturedRequest,
  { frame, size, time }: Omit<RawFrame, 'wasSearched'>,
  options: DecodeOptions,
  maxFrameBytes: number,
): CapturedResponse {
  const { api, apiKey, version } = request
  const response: CapturedResponse = { time, size, frame }
  if (api === undefined) response.error = new DecodeError('UNKNOWN_API', `no API has the key ${apiKey}`, 0)
  const decode = (): CapturedResponse['decoded'] => decodeResponse({ api: api!, version }, frame, options)
  return decodeInto(response, 'response', request, maxFrameBytes, decode)
}
