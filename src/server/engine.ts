// The server's state machine. `ServerConnection`, the mock and the proxy extend it, and say what a request means.
//
// Bytes wait in the inbox. A frame becomes a call once nothing blocks it, and calls settle in any order. Their responses
// move to the outbox in the order of the requests. Nothing but ApiVersions and SASL is dispatched without a valid session.

import { viewOf } from '../codec/bytes.js'
import { KafkaWireError, invalidValue } from '../codec/errors.js'
import { checkBytes } from '../codec/values.js'
import { Fifo } from '../common/fifo.js'
import { TimerTable } from '../common/timer-table.js'
import type { DecodedRequest } from '../frame/decode-request.js'
import { SIZE_BYTES, framed } from '../frame/frame-size.js'
import { apiKeyOf, versionOf } from '../frame/peek.js'
import type { Api } from '../codec/api.js'
import { API_KEYS } from '../schemas/api-keys.js'
import type { SaslAuthenticateRequest, SaslAuthenticateResponseInit } from '../schemas/codecs/SaslAuthenticate.js'
import type { SaslHandshakeRequest } from '../schemas/codecs/SaslHandshake.js'
import { Call, asError, type RequestSummary } from './call.js'
import { DEFAULT_IDLE_TIMEOUT_MS, type ChannelSettings } from './channel-options.js'
import type { ServerConnectionEvent } from './events.js'
import { Inbox } from './inbox.js'
import type { SaslVerdict } from './sasl/acceptor.js'
import { SaslSession, isSaslKey, type SaslAnswer } from './sasl/session.js'

/**
 * What the client has done. After `ended` it sends no more but may still read, and after `lost` it does neither. Once it
 * is `ignored`, what it sends is discarded.
 */
type ClientState = 'unstarted' | 'open' | 'ignored' | 'ended' | 'lost'

/**
 * It only moves forward. `draining` follows a call that says that it is the last, and waits for the calls before it.
 * `closing` waits for the outbox to be polled, and `closed` follows the event of that name.
 */
type ServerState = 'serving' | 'draining' | 'closing' | 'closed'

/** No request begins while `mute` runs. */
type TimerName = 'authentication' | 'idle' | 'mute'

/** Kafka's `sasl.server.max.receive.size`. */
export const MAX_ANONYMOUS_FRAME_BYTES = 512 << 10
/** Reading a little ahead is how a reset is noticed while a handler waits. */
const READ_AHEAD_BYTES = 64 << 10
const MAX_UNSENT_BYTES = 256 << 10

/** One client's connection, with no I/O: the order of its frames, backpressure, half-close, timeouts and SASL. */
export abstract class ServerEngine {
  /** @internal Hears that there may be something new to poll, after a call has settled. */
  onOutput: (() => void) | undefined
  /** @internal How long a re-authentication waits after the responses before it. */
  reauthenticationDelayMs = 0
  /** @internal With a list here, each request that is done is added to it. */
  doneRequests: RequestSummary[] | undefined
  /** @internal */
  readonly traffic = { requestBytes: 0, responseBytes: 0 }
  /** @internal Of responses that are ready, whether or not it is their turn. */
  protected unsentBytes = 0

  // These are #private so that printing a connection shows no credential and no frame.
  readonly #settings: ChannelSettings
  readonly #timers = new TimerTable<TimerName>()
  readonly #session: SaslSession
  readonly #calls = new Fifo<Call>()
  readonly #outbox = new Fifo<Uint8Array>()
  readonly #events = new Fifo<ServerConnectionEvent>()
  #inbox = new Inbox()

  #client: ClientState = 'unstarted'
  #state: ServerState = 'serving'
  #error: Error | undefined
  #barrier: Call | undefined
  /** Why the state is `draining`. */
  #lastCall: Call | undefined
  #awaitedVerdict: { call: Call; answer(body: SaslAuthenticateResponseInit): void } | undefined
  #isAdvancing = false
  #lastBytesAt = -Infinity
  #hasDelayedNextFrame = false
  /** Cleared on progress, and set again when the time is next told. */
  #idleSince: number | undefined

  /** @internal */
  protected constructor(settings: ChannelSettings) {
    this.#settings = settings
    this.#session = new SaslSession(settings.sasl, settings.sessionLifetimeMs)
  }

  /** @internal Whether another request may begin beside those whose responses are still due. */
  protected abstract hasRoom(pending: number): boolean
  /** @internal What it throws fails the call. */
  protected abstract dispatch(frame: Uint8Array, call: Call): void
  /** @internal For a proxy, while the broker may still want a login. A frame that is too large for that then waits. */
  protected awaitsLogin?(): boolean
  /** @internal Hears of such a frame, perhaps many times. */
  protected onLargeFrame?(bytes: number): void

  /** The acceptor's string, or else the option `principal`. */
  get principal(): string | undefined {
    return this.#settings.sasl === undefined ? this.#settings.principal : this.#session.principal
  }

  /** @internal */
  get remoteAddress(): string | undefined {
    return this.#settings.remoteAddress
  }

  /** Backpressure: while this is false, stop reading from the transport. */
  get wantsBytes(): boolean {
    // A closing connection reads on and discards: unread bytes would turn its close into a reset, which loses responses.
    return this.#state !== 'serving' || this.#inbox.bufferedBytes < READ_AHEAD_BYTES
  }

  /** @internal The client does not read as fast as it is answered. */
  protected get isBackedUp(): boolean {
    return this.#outbox.length > 0 && this.unsentBytes >= MAX_UNSENT_BYTES
  }

  get #isClosing(): boolean {
    return this.#state === 'closing' || this.#state === 'closed'
  }

  /** The client has connected, and the timeouts count from now. */
  start(now: number): void {
    if (this.#client !== 'unstarted') throw invalidValue('', 'the connection was started before')
    this.setTime(now)
    this.#client = 'open'
    if (this.#session.isAnonymous)
      this.#timers.set('authentication', this.#timers.now + this.#settings.authenticationTimeoutMs)
  }

  /** @internal */
  setTime(now: number): void {
    this.#timers.advanceTo(now)
    this.#idleSince ??= this.#timers.now
  }

  /** Bytes from the transport, split in any way. Requests may hold views of them. */
  handleBytes(bytes: Uint8Array, now: number): void {
    if (this.#client === 'unstarted') this.start(now)
    if (checkBytes('bytes', bytes).length === 0 || this.#client !== 'open' || this.#state !== 'serving') return
    this.#idleSince = undefined
    this.setTime(now)
    this.#lastBytesAt = this.#timers.now
    this.traffic.requestBytes += bytes.length
    const { maxBufferedBytes } = this.#settings
    const most = this.#session.isAnonymous
      ? Math.min(maxBufferedBytes, 2 * MAX_ANONYMOUS_FRAME_BYTES)
      : maxBufferedBytes
    const isUnwanted = !this.wantsBytes
    this.#inbox.push(bytes)
    if (isUnwanted && this.#inbox.bufferedBytes > most) {
      const message = `more than ${most} bytes wait to be served: give the transport pause and resume, or raise maxBufferedBytes`
      return this.closeWith(new KafkaWireError('LIMIT_EXCEEDED', message))
    }
    this.#advance()
  }

  /** The client will send no more. What it sent is answered, and then the connection closes. */
  handleEnd(now?: number): void {
    if (now !== undefined) this.setTime(now)
    if (this.#client !== 'unstarted' && this.#client !== 'open') return
    this.#client = 'ended'
    this.#idleSince = undefined
    this.#advance()
  }

  /** The transport is gone. Requests that had arrived whole are still served, since they may have acks 0. */
  handleClose(now?: number): void {
    if (now !== undefined) this.setTime(now)
    if (this.#client === 'lost') return
    this.#client = 'lost'
    this.#idleSince = undefined
    for (const frame of this.#outbox.takeAll()) this.unsentBytes -= frame.length
    // Every request has begun, and nobody is left to read the responses.
    if (this.#state === 'draining') this.closeWith(this.#lastCall!.failure)
    this.#advance()
  }

  /** Acts on each time that has come. An early call does nothing. */
  handleTimeout(now: number): void {
    this.setTime(now)
    if (this.pollTimeout() === undefined) return
    if (this.#timers.isDue('authentication')) {
      const message = `a client did not authenticate in ${this.#settings.authenticationTimeoutMs} ms`
      return this.closeWith(new KafkaWireError('TIMEOUT', message))
    }
    if (this.#timers.isDue('idle')) {
      const isStuck = this.#calls.length + this.#outbox.length > 0
      const reason =
        this.#outbox.length > 0 ? 'the client read nothing' : 'the client had left, and a request was not served'
      const waitedMs = Math.round(this.#timers.now - this.#idleSince!)
      return this.closeWith(isStuck ? new KafkaWireError('TIMEOUT', `${reason} in ${waitedMs} ms`) : undefined)
    }
    if (this.#timers.isDue('mute')) this.#timers.stop('mute')
    this.#advance()
  }

  /** @internal Answers a SaslHandshake or SaslAuthenticate. If it fails, the connection closes after `call`. */
  protected answerSasl(
    request: DecodedRequest<Api>,
    call: Call,
    answer = (body: object) => call.answer(request, body),
  ): void {
    const { api, version, body } = request
    if (api.key === API_KEYS.SaslAuthenticate)
      return this.#authenticate((body as SaslAuthenticateRequest).authBytes, call, answer)
    const outcome = this.#session.handshake((body as SaslHandshakeRequest).mechanism, version)
    if (this.#session.nextStep) this.#timers.start('authentication', this.#settings.authenticationTimeoutMs)
    answer(bodyOf(outcome, call))
  }

  /** Answers a `credentials` event with what its `ask` gave. */
  handleCredentials(verdict: SaslVerdict, now: number): void {
    this.setTime(now)
    if (this.#isClosing) return
    if (this.#awaitedVerdict === undefined) throw invalidValue('', 'no credentials were asked for')
    const { call, answer } = this.#awaitedVerdict
    const outcome = this.#session.conclude(verdict, this.#timers.now)
    this.#awaitedVerdict = undefined
    const { principal, mechanism, nextStep } = this.#session
    if (outcome.failure === undefined && nextStep === undefined) {
      this.#timers.stop('authentication')
      this.emit({ type: 'authenticated', principal: principal!, mechanism: mechanism! })
    }
    answer(bodyOf(outcome, call))
  }

  /** Answers a `credentials` event with what its `ask` threw. */
  handleCredentialsError(error: unknown): void {
    // Another's message may quote a password.
    const reason = error instanceof KafkaWireError ? error.message : 'see the cause'
    this.closeWith(new KafkaWireError('CREDENTIALS_FAILED', `the SASL acceptor failed: ${reason}`, { cause: error }))
  }

  /** @internal Closes once the requests that have begun are answered. */
  protected closeAfterPending(error?: Error): void {
    if (this.#state !== 'serving') return
    const call = this.#addCall()
    call.closeAfter(error)
    call.respond(undefined)
  }

  /** Serves the requests that have arrived whole, discards all later bytes, and then closes. */
  closeWhenAnswered(): void {
    if (this.#client !== 'unstarted' && this.#client !== 'open') return
    this.#client = 'ignored'
    this.#idleSince = undefined
    this.#advance()
  }

  /** Drops what is pending. */
  close(): void {
    this.closeWith(undefined)
  }

  /** @internal */
  closeWith(error: Error | undefined): void {
    this.#outbox.takeAll()
    this.#beginClosing(error)
    this.onOutput?.()
  }

  /** @internal */
  protected emit(event: ServerConnectionEvent): void {
    this.#events.push(event)
    this.onOutput?.()
  }

  /** The next frame to write. Leave frames here while the transport is full, and pass `now` when it has room again. */
  pollTransmit(now?: number): Uint8Array | undefined {
    if (now !== undefined) this.setTime(now)
    const frame = this.#outbox.shift()
    if (frame === undefined) return undefined
    const wasFull = this.unsentBytes >= MAX_UNSENT_BYTES
    this.unsentBytes -= frame.length
    this.traffic.responseBytes += frame.length
    this.#idleSince = undefined
    if (wasFull) this.#advance()
    return frame
  }

  pollEvent(): ServerConnectionEvent | undefined {
    if (this.#events.length > 0 || this.#state !== 'closing' || this.#outbox.length > 0) return this.#events.shift()
    this.#state = 'closed'
    return { type: 'closed', error: this.#error }
  }

  /** When `handleTimeout` is next due, if ever. */
  pollTimeout(): number | undefined {
    if (this.#client === 'unstarted' || (this.#isClosing && this.#outbox.length === 0)) return undefined
    // A caller that tells no time after some progress has the timers count from the last one.
    if (this.#timers.now > -Infinity) this.setTime(this.#timers.now)
    this.#timers.set('idle', this.#idleAt())
    return this.#timers.earliest()
  }

  /** @internal `hasRoom` may be true again. */
  protected handleRoom(): void {
    const wantedBytes = this.wantsBytes
    this.#advance()
    if (this.wantsBytes !== wantedBytes) this.onOutput?.()
  }

  /** Begins the requests that may begin. */
  #advance(): void {
    if (this.#isAdvancing) return
    this.#isAdvancing = true
    try {
      while (this.#beginNext());
    } catch (error) {
      this.closeAfterPending(asError(error))
    }
    this.#isAdvancing = false
  }

  #beginNext(): boolean {
    if (this.#state !== 'serving') return false
    const { isAnonymous } = this.#session
    const { maxFrameBytes } = this.#settings
    const isBlocked =
      this.#barrier !== undefined ||
      this.#timers.isRunning('mute') ||
      this.unsentBytes >= MAX_UNSENT_BYTES ||
      !this.hasRoom(this.#calls.length)
    // While a verdict is awaited, it is not known how large the next frame may be.
    if (isBlocked && (this.#client !== 'lost' || (isAnonymous && this.#inbox.bufferedBytes > 0))) return false
    const pauseAbove = this.awaitsLogin?.() ? MAX_ANONYMOUS_FRAME_BYTES : Infinity
    const frame = this.#inbox.peek(
      isAnonymous ? Math.min(maxFrameBytes, MAX_ANONYMOUS_FRAME_BYTES) : maxFrameBytes,
      isAnonymous,
      pauseAbove,
    )
    if (frame === undefined && this.#inbox.nextFrameBytes > pauseAbove) {
      this.onLargeFrame!(this.#inbox.nextFrameBytes)
      return false
    }
    if (frame === undefined) {
      if (this.#client === 'lost') this.close()
      if (this.#client === 'ended') this.#inbox.end()
      if (this.#client === 'ended' || this.#client === 'ignored') this.closeAfterPending()
      return false
    }
    const apiKey = apiKeyOf(frame)
    // What a frame means, and who sent it, depends on how the SASL before it went.
    const isBarrier = isAnonymous || this.#session.takesBareTokens || isSaslKey(apiKey)
    if (isBlocked || (isBarrier && this.#calls.length > 0)) return false
    if (apiKey === API_KEYS.SaslHandshake && this.#delayReauthentication()) return false
    this.#hasDelayedNextFrame = false
    this.#inbox.shift()
    const call = this.#addCall()
    if (isBarrier) this.#barrier = call
    try {
      this.#begin(frame, apiKey, call)
    } catch (error) {
      call.fail(error)
    }
    return true
  }

  #delayReauthentication(): boolean {
    if (this.#session.principal === undefined || this.reauthenticationDelayMs === 0 || this.#hasDelayedNextFrame)
      return false
    this.#hasDelayedNextFrame = true
    this.#timers.start('mute', this.reauthenticationDelayMs)
    this.onOutput?.()
    return true
  }

  #begin(frame: Uint8Array, apiKey: number, call: Call): void {
    if (this.#session.takesBareTokens) {
      // A bare token has no way to carry an error.
      const token = viewOf(frame, SIZE_BYTES, frame.length)
      return this.#authenticate(token, call, ({ authBytes }) => call.respond(authBytes && framed(authBytes)))
    }
    if (this.doneRequests !== undefined && frame.length >= SIZE_BYTES + 4) {
      const version = versionOf(frame)
      call.summary = {
        apiKey,
        version,
        requestBytes: frame.length,
        responseBytes: 0,
        readAt: this.#lastBytesAt,
        unanswered: true,
      }
    }
    // A request that came in time is not refused for having waited behind a handler.
    const refusal = this.#session.refusalOf(apiKey, this.#lastBytesAt)
    if (refusal === undefined) this.dispatch(frame, call)
    else call.fail(refusal)
  }

  #authenticate(message: Uint8Array, call: Call, answer: (body: SaslAuthenticateResponseInit) => void): void {
    const step = this.#session.nextStep
    if (step === undefined) return answer(bodyOf(this.#session.outOfTurn(), call))
    // The limit on frames has risen by the time of a re-authentication, and an acceptor's parser must not meet 100 MiB.
    if (message.length > MAX_ANONYMOUS_FRAME_BYTES)
      return call.fail(
        new KafkaWireError('LIMIT_EXCEEDED', `a SASL message has more than ${MAX_ANONYMOUS_FRAME_BYTES} bytes`),
      )
    this.#awaitedVerdict = { call, answer }
    this.emit({ type: 'credentials', ask: () => step(message) })
  }

  #addCall(): Call {
    const call = new Call(this, this.#onSettled)
    this.#calls.push(call)
    return call
  }

  readonly #onSettled = (settled: Call): void => {
    if (this.#isClosing) return
    this.#idleSince = undefined
    if (settled.isLast) {
      this.#state = 'draining'
      if (this.#lastCall?.failure === undefined) this.#lastCall = settled
    }
    if (settled === this.#barrier) this.#barrier = undefined
    if (settled.muteMs > 0) this.#timers.start('mute', settled.muteMs)
    this.unsentBytes += settled.response?.length ?? 0
    while (this.#calls.first?.isSettled) {
      const { response, isLast, failure, summary } = this.#calls.shift()!
      if (summary !== undefined) {
        summary.unanswered = this.#client === 'lost' || (isLast && response === undefined)
        if (!summary.unanswered) summary.responseBytes = response?.length ?? 0
        this.doneRequests!.push(summary)
      }
      if (this.#client === 'lost') this.unsentBytes -= response?.length ?? 0
      else if (response !== undefined) this.#outbox.push(response)
      if (isLast) this.#beginClosing(failure)
    }
    this.#advance()
    this.onOutput?.()
  }

  #beginClosing(error: Error | undefined): void {
    if (!this.#isClosing) this.#state = 'closing'
    this.#error ??= error
    this.#timers.stop('mute')
    for (const { summary } of this.#calls.takeAll()) if (summary !== undefined) this.doneRequests!.push(summary)
    this.#inbox = new Inbox()
  }

  /** A handler may take any time while its client waits. A client that has left or does not read is not waited for. */
  #idleAt(): number {
    const { idleTimeoutMs } = this.#settings
    if (this.#client !== 'open') return this.#idleSince! + Math.min(idleTimeoutMs, DEFAULT_IDLE_TIMEOUT_MS)
    return this.#calls.length > 0 && this.#outbox.length === 0 ? Infinity : this.#idleSince! + idleTimeoutMs
  }
}

function bodyOf<Body>({ body, failure }: SaslAnswer<Body>, call: Call): Body {
  if (failure !== undefined) call.closeAfter(failure)
  return body
}
