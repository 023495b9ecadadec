// What a test can do to a mock and to a proxy alike.

import type { Api, ResponseInitOf, ResponseOf } from '../codec/api.js'
import { isBytes } from '../codec/bytes.js'
import { kindOf } from '../codec/describe.js'
import { invalidValue } from '../codec/errors.js'
import { stepsOf } from '../codec/message.js'
import { mayHoldSecrets } from '../codec/secret-messages.js'
import { checkText, optionalFunction } from '../codec/values.js'
import { notify } from '../common/options.js'
import type { DecodedRequest, Narrowable } from '../frame/decode-request.js'
import { checkApi } from '../frame/request.js'
import { errorResponse } from '../inspect/error-response.js'
import { maskBody, maskFields } from '../inspect/masking.js'
import type { Tap } from '../node/listeners.js'
import type { WithTopicNames } from '../proxy/named-api.js'
import { ErrorCode } from '../schemas/errors.js'
import type { Call } from '../server/call.js'
import { runCallback, type Middleware } from '../server/middleware.js'
import type { EventSubject, ServerErrorEvent } from '../server/reports.js'
import { Recording, type RecordingOptions } from './recording.js'
import { injector, type Injection, type Step } from './inject.js'
import { RequestLog, type ReceivedRequest, type RecordedRequest, type SentRecord } from './request-log.js'

/**
 * `next` serves the request, or a changed one, and gives the response's body. Give a body to answer with, or nothing to
 * leave the answer to `next`. To refuse some partitions and serve the rest, return `refusePartitions(request, next, codeOf)`.
 * Under acks 0 the body is not sent, and a proxy has none. An error in it closes the connection, as in Kafka.
 *
 * If the client sent only a topic's id, the request has the topic's name too, and changing the name changes the topic, as
 * in a proxy's filter. On the mock, an unknown id comes with an empty name. `requests` shows only what was on the wire.
 *
 * Bytes in place of a body are sent as they are, as the whole frame with its size. Interceptors that were added earlier
 * then see the body that `next` gave, or else an error, and cannot change those bytes.
 */
export type Interceptor<A extends Api> = (
  request: NamedRequest<A>,
  next: (request?: ReceivedRequest<A>) => Promise<ResponseOf<WithTopicNames<A>> & ResponseOf<A>>,
) => InterceptorAnswer<A> | Promise<InterceptorAnswer<A>>

// Where `A` is a type parameter, TypeScript cannot see that the first of each pair is also the second.
type NamedRequest<A extends Api> = ReceivedRequest<WithTopicNames<A>> & ReceivedRequest<A>
type InterceptorAnswer<A extends Api> = ResponseInitOf<WithTopicNames<A>> | ResponseInitOf<A> | Uint8Array | void

/** A proxy's errors have these, as in the events of `startProxy`. */
type ErrorDetails = Partial<EventSubject & Pick<ServerErrorEvent, 'isOutage'>>

export type TargetEvent =
  /** The frames are the client's, and the one that it gets, if any. `request` is missing for a key or version that is unknown. */
  | {
      type: 'exchange'
      request?: ReceivedRequest
      requestFrame: Uint8Array
      responseFrame?: Uint8Array
      elapsedMs: number
    }
  /** A proxy's outage, or why a connection was closed: a malformed frame, or what an interceptor threw. */
  | (ErrorDetails & { type: 'error'; error: Error })
  /** The file of `record` could not be written, and gets nothing more. */
  | { type: 'recordingFailed'; error: Error }

/** The mock and the test proxy never close an idle connection, and do not limit the number of connections. */
export interface TargetOptions extends RecordingOptions {
  /** The default is 127.0.0.1. */
  host?: string
  /** What clients are told to dial. The default is `host`. */
  advertisedHost?: string
  /** The default is any free one. */
  port?: number
  /** The default is 100 MiB. */
  maxFrameBytes?: number
  /** As for `decodeRequest`. */
  maxElements?: number
  /** Gets each exchange with its frames, and each error. */
  onEvent?: (event: TargetEvent) => void
}

export const TARGET_OPTIONS = [
  'host',
  'advertisedHost',
  'port',
  'maxFrameBytes',
  'maxElements',
  'record',
  'recordSecrets',
  'onEvent',
] as const

interface AddedStep {
  api: Api
  step: Step
  /** Missing for an interceptor. */
  injection?: Injection
}

const KEPT_ERRORS = 100

export abstract class Target {
  readonly #log = new RequestLog()
  /**
   * The newest requests with their responses, oldest first: up to 10,000, and about 64 MiB of memory. A test may empty it.
   * A request that violates the protocol has `deviations`. SASL that passes through a proxy is here too, and its passwords
   * are hidden when you print it.
   */
  readonly requests: RecordedRequest[] = this.#log.requests
  /** Why connections were closed, and which of the mock's limits refused a request, up to the last 100. */
  readonly errors: Error[] = []

  readonly #onEvent: TargetOptions['onEvent']
  readonly #recording: Recording | undefined
  readonly #steps = new Set<AddedStep>()
  #hasHadSteps = false

  /** @internal */
  protected constructor(options: TargetOptions) {
    this.#onEvent = optionalFunction('onEvent', options.onEvent)
    if (options.record !== undefined)
      this.#recording = new Recording(options, (error) => notify(this.#onEvent, { type: 'recordingFailed', error }))
  }

  /** `host:port`, with commas between. */
  abstract get bootstrapServers(): string

  /** Looks at, changes, answers or delays each request of an API. The one that was added first is outermost. */
  intercept<A extends Api>(
    api: A,
    interceptor: (
      request: NamedRequest<A> & Narrowable<A>,
      next: Parameters<Interceptor<A>>[1],
    ) => ReturnType<Interceptor<A>>,
  ): { remove(): void } {
    if (typeof interceptor !== 'function') throw invalidValue('interceptor', `${kindOf(interceptor)} is not a function`)
    return this.#add(checkApi('api', api), async (request, next, call: Call | undefined) => {
      let served: Promise<object | undefined> | undefined
      const serve: typeof next = async (changed) => {
        const body = await (served = next(changed))
        return body && stepsOf(api.response).fill(body, changed.version)
      }
      const answer = await runCallback(interceptor as never, request, serve, next)
      if (!isBytes(answer)) return answer
      // The bytes are meant for a client, and a proxy's own request needs a body.
      if (call === undefined) return served ?? next(request)
      call.rewriteResponse(() => answer)
      return served ?? (request.expectsResponse ? errorResponse(request, ErrorCode.UNKNOWN_SERVER_ERROR) : undefined)
    })
  }

  /** Makes the next requests of an API fail, be throttled, get a damaged response or lose their connection. `hits` counts them. */
  inject(injection: Injection): { readonly hits: number; remove(): void } {
    const counter = { hits: 0 }
    const step = injector(injection, counter)
    return Object.assign(counter, this.#add(injection.api, step, injection))
  }

  /**
   * The records of each Produce in `requests`, in the order in which they came, with retries and those that were refused.
   * It throws if `requests` has had to drop a Produce since it was last empty.
   */
  sentRecords(topic?: string): SentRecord[] {
    return this.#log.sentRecords(topic === undefined ? topic : checkText('topic', topic), (id) => this.topicNameOf(id))
  }

  /** @internal */
  protected abstract topicNameOf(topicId: string): string | undefined

  /** Closes every listener and connection. */
  abstract close(): Promise<void>

  [Symbol.asyncDispose](): Promise<void> {
    return this.close()
  }

  /** @internal Opens the recording, and then the ports. */
  protected async startWith(listen: () => Promise<void>): Promise<this> {
    try {
      this.#recording?.open()
      await listen()
      return this
    } catch (error) {
      this.#recording?.discard()
      await this.close()
      throw error
    }
  }

  /** @internal */
  protected readonly tap: Tap = (transport, ...ends) => this.#recording?.tap(transport, ...ends) ?? transport

  /** @internal Once the connections are closed. It throws if the recording ended early. */
  protected endRecording(): void {
    this.#recording?.close()
  }

  /** @internal Drops the interceptors, and all that it has recorded. */
  protected forget(): void {
    this.#steps.clear()
    this.requests.length = this.errors.length = 0
  }

  /** @internal */
  protected get hasHadSteps(): boolean {
    return this.#hasHadSteps
  }

  /** @internal */
  protected get hasSteps(): boolean {
    return this.#steps.size > 0
  }

  /** @internal */
  protected report(error: Error, details?: ErrorDetails): void {
    if (this.errors.push(error) > KEPT_ERRORS) this.errors.shift()
    notify(this.#onEvent, { ...details, type: 'error', error })
  }

  /** @internal Remembers a request, and tells of the exchange once the call has its response. */
  protected record(requestFrame: Uint8Array, decoded: ReceivedRequest<Api> | undefined, call: Call): void {
    const request = decoded as ReceivedRequest | undefined
    const isSecret = request === undefined || mayHoldSecrets(request.api.name)
    if (isSecret) maskBody(request?.body)
    const recorded = request && this.#log.add(request, requestFrame.length, call.connection)
    const startedAt = performance.now()
    call.onResponse = (responseFrame) => {
      const elapsedMs = performance.now() - startedAt
      if (recorded) this.#log.noteResponse(recorded, responseFrame, elapsedMs)
      if (this.#onEvent === undefined) return
      const event = { type: 'exchange', ...(request && { request }), requestFrame, responseFrame, elapsedMs } as const
      if (isSecret) maskFields(event, ['requestFrame', 'responseFrame'])
      notify(this.#onEvent, event)
    }
  }

  /** @internal */
  protected isIntercepted(api: Api): boolean {
    return this.#stepsOf(api).length > 0
  }

  /** @internal */
  protected needsTopicNames(api: Api): boolean {
    return this.#stepsOf(api).some(({ injection }) => injection === undefined || injection.topic !== undefined)
  }

  /** @internal An API's interceptors and injections. A proxy's own request has no `call`, and meets no injection. */
  protected middlewareOf<Request extends DecodedRequest<Api>>(api: Api, call?: Call): Middleware<Request>[] {
    const steps = this.#stepsOf(api).filter(({ injection }) => call !== undefined || injection === undefined)
    return steps.map(
      ({ step }) =>
        (request, next) =>
          step(request, next, call!),
    )
  }

  #stepsOf(api: Api): AddedStep[] {
    return this.hasSteps ? [...this.#steps].filter((added) => added.api === api) : []
  }

  #add(api: Api, step: Step, injection?: Injection): { remove(): void } {
    const added = { api, step, injection }
    this.#hasHadSteps = true
    this.#steps.add(added)
    return { remove: () => void this.#steps.delete(added) }
  }
}
