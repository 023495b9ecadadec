// What a recording keeps of a connection when it must hold no secret. No I/O.

import type { Api } from '../codec/api.js'
import { NO_BYTES, int32At, isBytes, totalLength } from '../codec/bytes.js'
import type { DecodeOptions } from '../codec/decode-options.js'
import type { Deviation } from '../codec/deviations.js'
import { KafkaWireError } from '../codec/errors.js'
import { mayHoldSecrets } from '../codec/secret-messages.js'
import { utf8Bytes } from '../codec/utf8.js'
import { decodeRequest } from '../frame/decode-request.js'
import { decodeResponse } from '../frame/decode-response.js'
import { encode, encodeResponse } from '../frame/encode.js'
import { FrameError, FrameReader } from '../frame/frame-reader.js'
import { SIZE_BYTES } from '../frame/frame-size.js'
import { apiKeyOf, versionOf } from '../frame/peek.js'
import type { Struct } from '../inspect/fields.js'
import { HIDDEN, isSecret } from '../inspect/secrets.js'
import { API_KEYS } from '../schemas/api-keys.js'
import type { Sender } from './pcapng-writer.js'

/** A stretch of `length` bytes, of which only the start may be kept. */
export interface Kept {
  bytes: Uint8Array
  length: number
}

interface Awaited {
  correlationId: number
  isLogin?: boolean
  /** Missing if it did not decode. */
  request?: { api: Api; version: number; hadSecret: boolean }
}

/** The size, the API key, the version and the correlation id. */
const REQUEST_START_BYTES = 12
const RESPONSE_START_BYTES = 8
/** A token is text or DER, and so never has a lower number in the place of a version. */
const FIRST_IMPLAUSIBLE_VERSION = 0x20
/** Some requests are never answered. The response to one that was forgotten is cut. */
const MAX_AWAITED = 4096

const whole = (bytes: Uint8Array): Kept => ({ bytes, length: bytes.length })
const cut = (frame: Uint8Array, keptBytes: number): Kept => ({
  bytes: frame.subarray(0, keptBytes),
  length: frame.length,
})

/** Changes a decoded body in place, and says whether it had a secret. */
function hideSecrets(value: unknown, hidesMessages: boolean, isUnderSensitive = false): boolean {
  if (typeof value !== 'object' || value === null || isBytes(value)) return false
  const struct = value as Struct
  let hadSecret = false
  for (const [name, inner] of Object.entries(struct)) {
    if (inner && (isSecret(name, struct, isUnderSensitive) || (hidesMessages && name === 'errorMessage'))) {
      struct[name] = name === 'records' ? NO_BYTES : isBytes(inner) ? utf8Bytes(HIDDEN) : HIDDEN
      hadSecret = true
    } else {
      const isSensitive = Array.isArray(value) ? isUnderSensitive : struct.isSensitive === true
      hadSecret = hideSecrets(inner, hidesMessages, isSensitive) || hadSecret
    }
  }
  return hadSecret
}

/** A size that is too large makes the next frame, which may be a login, the trailing bytes of this one. */
function withoutTrailingBytes(frame: Uint8Array, deviations: readonly Deviation[] = []): Uint8Array {
  const trailing = deviations.find(({ code }) => code === 'TRAILING_BYTES')
  return trailing === undefined ? frame : Uint8Array.from(frame).fill(0, trailing.offset)
}

function orUndefined<Result>(codecStep: () => Result): Result | undefined {
  try {
    return codecStep()
  } catch (error) {
    if (error instanceof KafkaWireError) return undefined
    throw error
  }
}

/**
 * Logins are left out, and other secrets become `[hidden]`. Nothing tells what is secret in a frame that does not
 * decode, so it is cut after its header.
 */
export class Redactor {
  readonly #options: DecodeOptions
  readonly #readers: Record<Sender, FrameReader>
  /** Of a frame that is not complete, or of a stream that is out of step. */
  readonly #unframedBytes = { client: 0, server: 0 }
  readonly #awaited: Awaited[] = []
  /** After SaslHandshake v0, tokens pass with no header. */
  #takesBareTokens = false

  constructor({ maxFrameBytes, maxElements }: { maxFrameBytes?: number; maxElements?: number }) {
    this.#options = { lenient: true, maxElements }
    this.#readers = {
      client: new FrameReader({ maxFrameBytes }),
      server: new FrameReader({ maxFrameBytes: 0x7fffffff }),
    }
  }

  push(from: Sender, chunk: Uint8Array): Kept[] {
    let frames: Uint8Array[]
    try {
      frames = this.#readers[from].push(chunk)
    } catch (error) {
      if (!(error instanceof FrameError)) throw error
      frames = error.frames
    }
    this.#unframedBytes[from] += chunk.length - totalLength(frames)
    return frames.flatMap((frame) => (from === 'client' ? this.#request(frame) : this.#response(frame)) ?? [])
  }

  /** What never became a frame. */
  end(from: Sender): Kept {
    return { bytes: NO_BYTES, length: this.#unframedBytes[from] }
  }

  #request(frame: Uint8Array): Kept | undefined {
    const hasHeader = frame.length >= REQUEST_START_BYTES && versionOf(frame) >>> 0 < FIRST_IMPLAUSIBLE_VERSION
    const [apiKey, correlationId] = [apiKeyOf(frame), int32At(frame, REQUEST_START_BYTES - 4)]
    if (hasHeader && (apiKey === API_KEYS.SaslHandshake || apiKey === API_KEYS.SaslAuthenticate)) {
      this.#takesBareTokens = apiKey === API_KEYS.SaslHandshake && versionOf(frame) === 0
      return void this.#await({ correlationId, isLogin: true })
    }
    const request = orUndefined(() => decodeRequest(frame, this.#options))
    if (request === undefined) {
      if (this.#takesBareTokens) return undefined
      if (hasHeader) this.#await({ correlationId })
      return cut(frame, hasHeader ? REQUEST_START_BYTES : SIZE_BYTES)
    }
    this.#takesBareTokens = false
    const { api, version, body, clientId, deviations } = request
    const hadSecret = mayHoldSecrets(api.name) && hideSecrets(body, false)
    if (request.expectsResponse) this.#await({ correlationId, request: { api, version, hadSecret } })
    // A tag that comes twice, for one, has bytes that the body does not show.
    if (!hadSecret && !(deviations && mayHoldSecrets(api.name))) return whole(withoutTrailingBytes(frame, deviations))
    const hidden = orUndefined(() => encode(clientId, correlationId, request))
    return hidden ? whole(hidden) : cut(frame, REQUEST_START_BYTES)
  }

  #response(frame: Uint8Array): Kept | undefined {
    const correlationId = frame.length < RESPONSE_START_BYTES ? undefined : int32At(frame, SIZE_BYTES)
    const index = this.#awaited.findIndex((awaited) => awaited.correlationId === correlationId)
    if (index < 0) return this.#takesBareTokens ? undefined : cut(frame, SIZE_BYTES)
    const [{ isLogin, request }] = this.#awaited.splice(index, 1)
    if (isLogin) return undefined
    const response = request && orUndefined(() => decodeResponse(request, frame, this.#options))
    if (request === undefined || response === undefined) return cut(frame, RESPONSE_START_BYTES)
    const { body, deviations } = response
    const maySecret = mayHoldSecrets(request.api.name)
    // A broker's error message may quote the value that it refuses. A Fetch may read the metadata log.
    const hadSecret = (maySecret || request.api.key === API_KEYS.Fetch) && hideSecrets(body, request.hadSecret)
    if (!hadSecret && !(deviations && maySecret)) return whole(withoutTrailingBytes(frame, deviations))
    const hidden = orUndefined(() => encodeResponse({ ...request, correlationId: response.correlationId }, body))
    return hidden ? whole(hidden) : cut(frame, RESPONSE_START_BYTES)
  }

  #await(awaited: Awaited): void {
    if (this.#awaited.push(awaited) > MAX_AWAITED) this.#awaited.shift()
  }
}
