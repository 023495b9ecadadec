import { int16At } from '../codec/bytes.js'
import { SIZE_BYTES, openFrame } from './frame-size.js'
import { lacksClientId } from './headers.js'

export interface PeekedRequest {
  apiKey: number
  version: number
  correlationId: number
  clientId: string | null
}

/** Reads the start of a request's header, which is the same for every key and version, known or not. */
export function peekRequest(frame: Uint8Array): PeekedRequest {
  const reader = openFrame(frame)
  const apiKey = reader.int16('apiKey')
  const version = reader.int16('version')
  const correlationId = reader.int32('correlationId')
  const length = lacksClientId(apiKey, version) ? -1 : reader.int16('clientId')
  const clientId = length < 0 ? null : reader.lenientText('clientId', length)
  return { apiKey, version, correlationId, clientId }
}

/** The API key of a request, or -1 if the frame is too short to have one. */
export function apiKeyOf(frame: Uint8Array): number {
  return frame.length < SIZE_BYTES + 2 ? -1 : int16At(frame, SIZE_BYTES)
}

export function versionOf(frame: Uint8Array): number {
  return int16At(frame, SIZE_BYTES + 2)
}

export function peekResponse(frame: Uint8Array): { correlationId: number } {
  return { correlationId: openFrame(frame).int32('correlationId') }
}
