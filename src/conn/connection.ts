import { viewOf } from '../codec/bytes.js'
import { DecodeError, KafkaWireError, invalidValue } from '../codec/errors.js'
import { checkBoolean, checkBytes, checkKeys } from '../codec/values.js'
import { decodeResponse } from '../frame/decode-response.js'
import type { EncodableRequest } from '../frame/encode.js'
import { FrameError, FrameReader } from '../frame/frame-reader.js'
import { SIZE_BYTES, framed } from '../frame/frame-size.js'
import type { Versions } from '../frame/versions.js'
import { apiVersions } from '../req/handshake.js'
import { API_KEYS } from '../schemas/api-keys.js'
import { closedByPeer, mismatchOf, silence, type History, type Situation } from './diagnosis.js'
import {
  CLOSED_BY_CALLER,
  ConnectionError,
  aborted,
  requestFailure,
  type ConnectionPhase,
  type Fault,
} from './errors.js'
import type { ConnectionEvent, Traffic } from './events.js'
import { exchangeOf, labelOf, rawExchangeOf, type Exchange } from './exchange.js'
import { Fifo } from '../common/fifo.js'
import { TimerTable } from '../common/timer-table.js'
import { authenticate, negotiate, type Need, type Script } from './handshake.js'
import { decodeInHandshake } from './handshake-response.js'
import { RequestQueue } from './request-queue.js'
import { settingsOf, type ConnectionOptions, type ConnectionSettings } from './options.js'
import type { SaslStep } from './sasl/mechanism.js'
import { UnansweredIds } from './unanswered.js'
import { Stats, countRecords } from './stats.js'

const MAX_CORRELATION_ID = 0x7fffffff

/** `operation` bounds the handshake or a re-authentication, and `unmute` ends a broker's throttle. */
type TimerName = 'operation' | 'response' | 'keepalive' | 'reauthentication' | 'unmute' | 'stats'

/**
 * One connection to a broker, as a state machine with no socket, clock, timer or promise inside. After each call, take
 * all that `pollTransmit` and `pollEvent` have, and see that `handleTimeout` is called by the time of `pollTimeout`.
 * `now` is in milliseconds, on any clock that does not go back. Every request settles exactly once.
 */
export class Connection {
  /** @internal The newest ApiVersions to ask with. */
  apiVersionsCap = Infinity
  /** @internal The version of the first ApiVersions, if the peer closed without a byte in answer. */
  droppedApiVersions: number | undefined

  // These are #private so that printing a connection shows no credential and no frame.
  readonly #settings: ConnectionSettings
  readonly #frames: FrameReader
  readonly #stats: Stats
  readonly #timers = new TimerTable<TimerName>()
  readonly #queue = new RequestQueue()
  readonly #unanswered = new UnansweredIds()
  readonly #history: History = { last: undefined, isUnheard: true, hasServed: false, hasUnconfirmedProduce: false }
  readonly #events = new Fifo<ConnectionEvent>()

  #phase: ConnectionPhase = 'connecting'
  #closedBy: Fault | undefined
  #versions: Versions | undefined
  #script: Script<void> | undefined
  #awaitsCredentials = false
  #lastId = 0
  #correlationId: number
  #rebalanceWaitMs = 0
  /** The request whose response is due next. */
  #head: Exchange | undefined
  #headSince = 0
  #quietSince = 0
  #mutedUntil = -Infinity

  constructor(options: ConnectionOptions = {}) {
    this.#settings = settingsOf(options)
    this.#frames = new FrameReader({ maxFrameBytes: this.#settings.maxFrameBytes })
    this.#stats = new Stats(this.#settings.statsIntervalMs)
    this.#correlationId = this.#settings.firstCorrelationId
  }

  /** The totals so far. Records are counted only while `statsIntervalMs` is on. */
  get traffic(): Traffic {
    return { ...this.#stats.traffic }
  }

  /** Begins the handshake, once the transport is open. `operationTimeoutMs` counts from `dialedAt`. */
  start(now: number, dialedAt = now): void {
    if (this.#phase !== 'connecting') throw invalidValue('', 'the connection was started before')
    if (!this.#advanceTo(now)) return
    this.#phase = 'handshake'
    this.#quietSince = this.#timers.now
    this.#startOperation(dialedAt)
    this.#stats.start(now)
    this.#script = this.#handshake()
    this.#resume(undefined)
  }

  /** Encodes a request and puts it in line, even before `ready`. Gives the id of its event. A bad request throws. */
  send(request: EncodableRequest, now: number): number {
    this.#advanceTo(now)
    const exchange = this.#exchangeOf('caller', this.#lastId + 1, request)
    const { key } = request.api
    if (key === API_KEYS.Produce && this.#stats.isOn) exchange.recordCount = countRecords(request.body)
    // A follower's SyncGroup waits for the leader, for as long as its JoinGroup allowed.
    if (key === API_KEYS.JoinGroup) this.#rebalanceWaitMs = exchange.longestWaitMs
    if (key === API_KEYS.SyncGroup) exchange.longestWaitMs = exchange.usualWaitMs = this.#rebalanceWaitMs
    return this.#enqueue(exchange)
  }

  /** Puts any bytes in line, as they are. If they hold a correlation id, the response must have the same. */
  sendRaw(frame: Uint8Array, now: number, options: { expectsResponse?: boolean } = {}): number {
    const { expectsResponse = true } = checkKeys('options', options, ['expectsResponse'])
    this.#advanceTo(now)
    return this.#enqueue(
      rawExchangeOf('caller', this.#lastId + 1, frame, checkBoolean('expectsResponse', expectsResponse)),
    )
  }

  /** Fails a request that has not settled. If it was sent it keeps its place in line, and its response is discarded. */
  cancel(id: number, reason?: unknown): void {
    const exchange = this.#queue.unsettled(id)
    if (exchange !== undefined) this.#fail(exchange, aborted(reason))
    this.#noteHead()
  }

  /** Fails what is pending. */
  close(): void {
    this.#closeWith(CLOSED_BY_CALLER)
  }

  /** Bytes from the transport, split in any way. Bodies may be views of them. */
  handleBytes(bytes: Uint8Array, now: number): void {
    checkBytes('bytes', bytes)
    if (!this.#advanceTo(now) || bytes.length === 0) return
    this.#quietSince = this.#timers.now
    this.#stats.traffic.bytesReceived += bytes.length
    let frames: Uint8Array[]
    let fault: FrameError | undefined
    try {
      frames = this.#frames.push(bytes)
    } catch (error) {
      if (!(error instanceof FrameError)) throw error
      frames = (fault = error).frames
    }
    for (const frame of frames) if (this.#closedBy === undefined) this.#handleFrame(frame)
    if (fault !== undefined) this.#closeWith({ code: fault.code, message: fault.message, cause: fault })
    this.#noteHead()
  }

  /** Acts on each time that has come. An early call does nothing. */
  handleTimeout(now: number): void {
    if (!this.#advanceTo(now)) return
    const { operationTimeoutMs } = this.#settings
    this.#updateTimers()
    if (this.#timers.isDue('operation')) {
      const what = this.#phase === 'reauthenticating' ? 're-authentication' : 'the handshake'
      const unanswered = {
        code: 'TIMEOUT',
        message: `the SASL mechanism gave no credentials in ${operationTimeoutMs} ms`,
      } as const
      return this.#closeWith(
        this.#awaitsCredentials ? unanswered : silence(`${what} did not finish`, operationTimeoutMs, this.#situation()),
      )
    }
    if (this.#timers.isDue('response')) {
      const head = this.#head!
      const what =
        head.frame !== undefined
          ? `the transport did not take ${labelOf(head)}`
          : `no response came to ${head.owner === 'keepalive' ? 'a keepalive' : labelOf(head)}`
      return this.#closeWith(silence(what, this.#allowanceOf(head), this.#situation()))
    }
    if (this.#timers.isDue('keepalive')) {
      const version = Math.min(3, this.#versions!.rangeOfKey(API_KEYS.ApiVersions)?.[1] ?? 0)
      this.#queue.own = this.#exchangeOf(
        'keepalive',
        0,
        apiVersions(version, { clientSoftware: this.#settings.clientSoftware }),
      )
    }
    const stats = this.#timers.isDue('stats') ? this.#stats.sweep(this.#timers.now) : undefined
    if (stats !== undefined) this.#events.push(stats)
    this.#noteHead()
  }

  /** The transport has ended, with its error if it had one. */
  handleClose(error?: unknown): void {
    const fault = closedByPeer(this.#situation(), error)
    const isDropped = this.#phase === 'handshake' && this.#stats.traffic.bytesReceived === 0
    if (isDropped && fault.code === 'CONNECTION_CLOSED')
      this.droppedApiVersions ??= this.#queue.firstAwaited?.request?.version
    this.#closeWith(fault)
  }

  /** Answers a `credentials` event with what its `ask` gave. */
  handleCredentials(step: SaslStep | undefined, now: number): void {
    if (!this.#advanceTo(now)) return
    if (!this.#awaitsCredentials) throw invalidValue('', 'no credentials were asked for')
    this.#awaitsCredentials = false
    this.#resume(step)
  }

  /** Answers a `credentials` event with what its `ask` threw. */
  handleCredentialsError(error: unknown): void {
    if (error instanceof KafkaWireError) {
      const code = error.code === 'AUTHENTICATION_FAILED' ? error.code : 'CREDENTIALS_FAILED'
      return this.#closeWith({ code, message: error.message, cause: error })
    }
    // Another's message may quote a token.
    this.#closeWith({
      code: 'CREDENTIALS_FAILED',
      message: 'the SASL mechanism could not get credentials; see the cause',
      cause: error,
    })
  }

  /**
   * The next frame to write, which then counts as sent. Leave frames here while the transport is full, and pass `now`
   * when it has room again.
   */
  pollTransmit(now?: number): Uint8Array | undefined {
    if (now !== undefined) this.#advanceTo(now)
    const exchange = this.#nextToSend()
    if (exchange === undefined || this.#timers.now < this.#mutedUntil) return undefined
    const frame = this.#queue.takeToSend(exchange)
    const { traffic } = this.#stats
    this.#history.last = exchange
    this.#quietSince = this.#timers.now
    traffic.bytesSent += frame.length
    traffic.recordsSent += exchange.recordCount
    if (exchange.owner === 'caller') traffic.requests++
    if (!exchange.expectsResponse) {
      this.#history.hasUnconfirmedProduce ||= exchange.request !== undefined
      if (exchange.correlationId !== undefined) this.#unanswered.add(exchange.correlationId)
      this.#respond(exchange, undefined)
    }
    this.#noteHead()
    return frame
  }

  pollEvent(): ConnectionEvent | undefined {
    return this.#events.shift()
  }

  /** When `handleTimeout` is next due, if ever. */
  pollTimeout(): number | undefined {
    if (this.#closedBy !== undefined) return undefined
    this.#updateTimers()
    return this.#timers.earliest()
  }

  /** Sets the timers that follow from the state. */
  #updateTimers(): void {
    const [timers, head, mutedUntil] = [this.#timers, this.#head, this.#mutedUntil]
    const since = head?.owner === 'keepalive' ? Math.max(this.#headSince, this.#quietSince) : this.#headSince
    timers.set('response', head ? Math.max(since, mutedUntil) + this.#allowanceOf(head) : Infinity)
    const keepaliveAt = Math.max(this.#quietSince, mutedUntil) + this.#settings.keepaliveIntervalMs
    timers.set('keepalive', this.#phase === 'ready' && !head ? keepaliveAt : Infinity)
    timers.set('unmute', timers.now < mutedUntil ? mutedUntil : Infinity)
    timers.set('stats', this.#stats.dueAt)
  }

  #allowanceOf({ owner, longestWaitMs }: Exchange): number {
    const { keepaliveIntervalMs, responseTimeoutMs } = this.#settings
    return owner === 'keepalive' ? keepaliveIntervalMs : responseTimeoutMs + longestWaitMs
  }

  /** An operation that is already under way keeps its deadline. */
  #startOperation(since = this.#timers.now): void {
    const at = Math.max(since, this.#mutedUntil) + this.#settings.operationTimeoutMs
    this.#timers.set('operation', Math.min(this.#timers.get('operation'), at))
  }

  /** The broker reads nothing while it throttles, so that time counts against no timeout. */
  #mute(throttleTimeMs: number): void {
    const timers = this.#timers
    const from = Math.max(this.#mutedUntil, timers.now)
    this.#mutedUntil = Math.max(from, timers.now + throttleTimeMs)
    timers.set('operation', timers.get('operation') + this.#mutedUntil - from)
  }

  /** False once the connection is closed. */
  #advanceTo(now: number): boolean {
    this.#timers.advanceTo(now)
    if (this.#closedBy !== undefined) return false
    // Checked at every call and not only on a timeout, so that no request goes out on a session that has lapsed.
    if (this.#timers.isDue('reauthentication')) {
      this.#phase = 'reauthenticating'
      this.#timers.stop('reauthentication')
      this.#script = this.#reauthenticate()
      this.#resume(undefined)
    }
    return this.#closedBy === undefined
  }

  *#handshake(): Script<void> {
    const versions = (this.#versions = yield* negotiate(this.#settings, this.apiVersionsCap))
    if (this.#settings.sasl !== undefined) {
      this.#phase = 'authenticating'
      yield* this.#authenticate()
    }
    this.#events.push({ type: 'ready', versions })
  }

  *#reauthenticate(): Script<void> {
    yield* this.#authenticate()
    this.#events.push({ type: 'reauthenticated' })
  }

  *#authenticate(): Script<void> {
    const lifetimeMs = yield* authenticate(this.#settings, this.#versions!, this.#phase === 'reauthenticating')
    if (lifetimeMs > 0)
      this.#timers.set('reauthentication', this.#timers.now + lifetimeMs * (0.85 + 0.1 * this.#settings.random()))
  }

  #resume(answer: unknown): void {
    let next: IteratorResult<Need, void>
    try {
      next = this.#script!.next(answer)
    } catch (error) {
      if (!(error instanceof KafkaWireError)) throw error
      return this.#closeWith({ code: error.code, message: error.message, cause: error.cause ?? error })
    }
    if (next.done) {
      this.#phase = 'ready'
      this.#script = undefined
      this.#timers.stop('operation')
    } else if ('request' in next.value) {
      // This replaces a keepalive that has not gone out, which must not enter a SASL exchange.
      this.#queue.own = this.#exchangeOf('handshake', 0, next.value.request)
    } else if ('token' in next.value) {
      this.#queue.own = rawExchangeOf('token', 0, framed(next.value.token), true)
    } else {
      // A re-authentication may first wait behind a long poll, so its time starts here.
      this.#startOperation()
      this.#awaitsCredentials = true
      this.#events.push({ type: 'credentials', ask: next.value.ask })
    }
    this.#noteHead()
  }

  #exchangeOf(owner: Exchange['owner'], id: number, request: EncodableRequest): Exchange {
    const exchange = exchangeOf(owner, id, this.#settings.clientId, this.#correlationId, request)
    this.#correlationId = this.#correlationId === MAX_CORRELATION_ID ? 0 : this.#correlationId + 1
    return exchange
  }

  #enqueue(exchange: Exchange): number {
    const { maxPendingLookups } = this.#settings
    this.#queue.add(exchange)
    if (this.#closedBy !== undefined) this.#fail(exchange, this.#closedBy)
    else if (exchange.isLookup && this.#queue.lookups > maxPendingLookups) {
      this.#fail(exchange, {
        code: 'LIMIT_EXCEEDED',
        message: `maxPendingLookups is ${maxPendingLookups}, and that many are pending`,
      })
    }
    this.#noteHead()
    return (this.#lastId = exchange.id)
  }

  #nextToSend(): Exchange | undefined {
    const queue = this.#queue
    if (queue.own !== undefined || this.#phase !== 'ready') return queue.own
    // Behind a long poll, the broker might come to this request only after the session has lapsed.
    return this.#timers.now + queue.usualWaitMs >= this.#timers.get('reauthentication') ? undefined : queue.firstUnsent
  }

  /** An unsent request heads the line too, or a transport that takes no bytes would hold it for good. */
  #noteHead(): void {
    const head = this.#queue.firstAwaited ?? this.#nextToSend()
    if (head !== this.#head) this.#headSince = this.#timers.now
    this.#head = head
  }

  #handleFrame(frame: Uint8Array): void {
    const exchange = this.#queue.firstAwaited
    const mismatch = mismatchOf(exchange, frame)
    if (exchange === undefined || mismatch !== undefined) {
      if (
        this.#settings.decodeOptions.lenient === false ||
        !this.#unanswered.isAnsweredBy(frame, exchange?.correlationId)
      )
        return this.#closeWith({ code: 'UNEXPECTED_RESPONSE', message: mismatch! })
      return this.#events.push({
        type: 'deviation',
        request: 'Produce',
        code: 'RESPONSE_TO_ACKS_0',
        path: 'correlationId',
        offset: SIZE_BYTES,
      })
    }
    let body: object
    try {
      body = this.#decode(exchange, frame)
    } catch (error) {
      if (!(error instanceof DecodeError)) throw error
      const fault = { code: error.code, message: error.message, cause: error }
      if (exchange.owner !== 'caller') return this.#closeWith(fault)
      // The frame was whole, so the next response is still in step.
      this.#queue.takeAnswered()
      return this.#fail(exchange, fault)
    }
    this.#queue.takeAnswered()
    this.#history.isUnheard = false
    if (exchange === this.#history.last) this.#history.hasUnconfirmedProduce = false
    if (exchange.owner === 'handshake' || exchange.owner === 'token') return this.#resume(body)
    this.#history.hasServed = true
    if (exchange.owner === 'caller') this.#respond(exchange, body)
  }

  #decode({ owner, request }: Exchange, frame: Uint8Array): object {
    if (owner === 'token') return viewOf(frame, SIZE_BYTES, frame.length)
    if (request === undefined) return frame
    const read = owner === 'handshake' ? decodeInHandshake : decodeResponse
    const { body, deviations } = read(request, frame, this.#settings.decodeOptions)
    for (const deviation of deviations ?? [])
      this.#events.push({ type: 'deviation', request: labelOf({ owner, request }), ...deviation })
    const { key } = request.api
    if (this.#stats.isOn && (key === API_KEYS.Fetch || key === API_KEYS.ShareFetch))
      this.#stats.traffic.recordsReceived += countRecords(body)
    const { throttleTimeMs = 0 } = body as { throttleTimeMs?: number }
    if (throttleTimeMs > 0) {
      this.#mute(throttleTimeMs)
      this.#events.push({ type: 'throttled', throttleTimeMs })
    }
    return body
  }

  #respond(exchange: Exchange, body: object | undefined): void {
    if (exchange.isSettled) return
    this.#queue.settle(exchange)
    this.#events.push({ type: 'response', id: exchange.id, body })
  }

  #fail(exchange: Exchange, fault: Fault): void {
    if (exchange.isSettled) return
    this.#queue.settle(exchange)
    const error = requestFailure(
      labelOf(exchange),
      exchange.frame === undefined,
      fault,
      this.#phase,
      this.#lastRequest(),
    )
    this.#events.push({ type: 'failed', id: exchange.id, error })
  }

  #closeWith(fault: Fault): void {
    if (this.#closedBy !== undefined) return
    this.#closedBy = fault
    for (const exchange of this.#queue.allUnsettled()) this.#fail(exchange, fault)
    const details = { phase: this.#phase, lastRequest: this.#lastRequest(), cause: fault.cause }
    this.#events.push({
      type: 'closed',
      error: fault === CLOSED_BY_CALLER ? undefined : new ConnectionError(fault.code, fault.message, details),
    })
    this.#queue.clear()
    this.#script = undefined
  }

  #lastRequest(): string | undefined {
    const exchange = this.#queue.firstAwaited ?? this.#history.last
    return exchange && labelOf(exchange)
  }

  #situation(): Situation {
    return {
      phase: this.#phase,
      awaited: this.#queue.firstAwaited,
      versions: this.#versions,
      usesSasl: this.#settings.sasl !== undefined,
      ...this.#history,
    }
  }
}
