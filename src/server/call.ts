import type { Api } from '../codec/api.js'
import { invalidValue } from '../codec/errors.js'
import { messageOf } from '../common/message-of.js'
import type { DecodedRequest } from '../frame/decode-request.js'
import { encodeResponse } from '../frame/encode.js'
import { errorUnderAcks0 } from './refusal.js'

export interface RequestSummary {
  apiKey: number
  version: number
  requestBytes: number
  responseBytes: number
  readAt: number
  unanswered: boolean
}

/** One request's place in the order of responses. It settles once, and later calls do nothing. */
export class Call {
  isSettled = false
  /** The connection closes after this call. A `failure` says why, unless the close is meant. */
  isLast = false
  failure: Error | undefined
  /** For an injected fault: the connection closes in place of the response, with no error. */
  isDropped = false
  /** For an injected fault: gives the bytes that are sent in place of the response. */
  #rewrite: ((frame: Uint8Array) => Uint8Array) | undefined
  /** No further request is begun for this long after it. */
  muteMs = 0
  response: Uint8Array | undefined
  /** Hears what the client gets, if it did not fail before it had an answer. */
  onResponse: ((frame: Uint8Array | undefined) => void) | undefined
  /** For the request's event. Undefined if nobody listens, or the frame is not a request. */
  summary: RequestSummary | undefined
  /** The same object for all calls of one connection. */
  readonly connection: object
  readonly #onSettled: (call: Call) => void

  constructor(connection: object, onSettled: (call: Call) => void) {
    this.connection = connection
    this.#onSettled = onSettled
  }

  /** A body that cannot be encoded throws, and leaves the call unsettled. */
  answer(request: DecodedRequest<Api>, body: object | void, omitAbsentFields = true): void {
    if (request.expectsResponse) {
      if (body === undefined) throw invalidValue('body', `the handler of ${request.apiName} gave none`)
      return this.respond(encodeResponse(request, body as never, { omitAbsentFields }))
    }
    const error = errorUnderAcks0(body)
    if (error === undefined) this.respond(undefined)
    else this.fail(error)
  }

  /** A later `rewrite` gets the bytes that an earlier one gave. */
  rewriteResponse(rewrite: (frame: Uint8Array) => Uint8Array): void {
    const earlier = this.#rewrite
    this.#rewrite = earlier === undefined ? rewrite : (frame) => rewrite(earlier(frame))
  }

  /** Undefined where no response is due. */
  respond(frame: Uint8Array | undefined): void {
    if (this.isSettled) return
    if (frame !== undefined && this.#rewrite !== undefined) frame = this.#rewrite(frame)
    if (this.isDropped) this.closeAfter(undefined)
    this.onResponse?.(frame)
    this.response = frame
    this.#settle()
  }

  /** The connection closes in place of a response, after the responses to earlier requests. */
  fail(error: unknown): void {
    if (this.isSettled) return
    this.closeAfter(asError(error))
    this.#settle()
  }

  closeAfter(failure: Error | undefined): void {
    this.isLast = true
    this.failure = failure
  }

  #settle(): void {
    this.isSettled = true
    this.#onSettled(this)
  }
}

export function asError(thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new Error(messageOf(thrown), { cause: thrown })
}
