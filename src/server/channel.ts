import { viewOf } from '../codec/bytes.js'
import { KafkaWireError, invalidValue } from '../codec/errors.js'
import { checkBytes } from '../codec/values.js'
import { Fifo } from '../common/fifo.js'
import { checkTime } from '../common/options.js'
import type { KafkaRequest } from '../frame/request.js'
import { SIZE_BYTES, framed } from '../frame/frame-size.js'
import { apiKeyOf } from '../frame/peek.js'
import type { Api } from '../codec/api.js'
import { API_KEYS } from '../schemas/api-keys.js'
import type { SaslAuthenticateRequest, SaslAuthenticateResponseInit } from '../schemas/codecs/SaslAuthenticate.js'
import type { SaslHandshakeRequest } from '../schemas/codecs/SaslHandshake.js'
import { Call, asError } from './call.js'
import { DEFAULT_IDLE_TIMEOUT_MS, type ChannelSettings } from './channel-options.js'
import type { ServerConnectionEvent } from './events.js'
import { Inbox } from './inbox.js'
import type { SaslVerdict } from './sasl/acceptor.js'
import { SaslSession, isSaslKey, type SaslAnswer } from './sasl/session.js'

/** What gives the frames their meaning: the handlers, the mock or the proxy. */
export interface Dispatcher {
  /** Whether another request may begin beside those whose responses are still due. */
  hasRoom(pending: number): boolean
  /** What it throws fails the call. */
  dispatch(frame: Uint8Array, call: Call): void
  /** For a proxy, while the broker may still want a login. The rest of a frame that is too large for that then waits. */
  readonly awaitsLogin?: boolean
  /** Hears of such a frame, perhaps many times. */
  onLargeFrame?(bytes: number): void
}

/** Kafka's `sasl.server.max.receive.size`. */
export const MAX_ANONYMOUS_FRAME_BYTES = 512 << 10
/** Reading a little ahead is how a reset is noticed while a handler waits. */
const READ_AHEAD_BYTES = 64 << 10
const MAX_UNSENT_BYTES = 256 << 10

/**
 * One client's connection, in frames and with no I/O: their order, backpressure, half-close, deadlines, and the rule that
 * nothing but ApiVersions and SASL is dispatched without a valid session.
 */
export class Channel {
  /** Of responses that are ready, whether or not it is their turn. */
  unsentBytes = 0
  /** Hears that there may be something new to poll, after a call has settled. */
  onOutput: (() => void) | undefined
  /** How long a re-authentication waits after the responses before it. */
  reauthenticationDelayMs = 0

  readonly #settings: ChannelSettings
  readonly #dispatcher: Dispatcher
  readonly #session: SaslSession
  readonly #calls = new Fifo<Call>()
  readonly #outbox = new Fifo<Uint8Array>()
  readonly #events = new Fifo<ServerConnectionEvent>()
  #inbox = new Inbox()

  #input: 'unstarted' | 'open' | 'ended' | 'lost' = 'unstarted'
  /** False once a call has said that it is the last. */
  #takesRequests = true
  #closing: { error: Error | undefined; isAnnounced: boolean } | undefined
  #barrier: Call | undefined
  #awaitedVerdict: { call: Call; answer(body: SaslAuthenticateResponseInit): void } | undefined
  #isAdvancing = false
  #now = -Infinity
  #lastBytesAt = -Infinity
  #hasDelayedNextFrame = false
  /** Undefined from some progress until the time is next told. */
  #idleSince: number | undefined
  /** Undefined from a SaslHandshake until the time is next told, since the handshake may have waited behind a handler. */
  #authenticateBy: number | undefined = Infinity
  #muteMs = 0
  #mutedUntil = Infinity

  constructor(settings: ChannelSettings, dispatcher: Dispatcher) {
    this.#settings = settings
    this.#dispatcher = dispatcher
    this.#session = new SaslSession(settings.sasl, settings.sessionLifetimeMs)
  }

  get principal(): string | undefined {
    return this.#settings.sasl === undefined ? this.#settings.principal : this.#session.principal
  }

  /** A closing connection reads on and discards: unread bytes would turn its close into a reset, which loses responses. */
  get wantsBytes(): boolean {
    return !this.#takesRequests || this.#inbox.bufferedBytes < READ_AHEAD_BYTES
  }

  /** The client does not read as fast as it is answered. */
  get isBackedUp(): boolean {
    return this.#outbox.length > 0 && this.unsentBytes >= MAX_UNSENT_BYTES
  }

  start(now: number): void {
    if (this.#input !== 'unstarted') throw invalidValue('', 'the connection was started before')
    this.setTime(now)
    this.#input = 'open'
    if (this.#session.isAnonymous) this.#authenticateBy = this.#now + this.#settings.authenticationTimeoutMs
  }

  setTime(now: number): void {
    this.#now = Math.max(this.#now, checkTime(now))
    this.#startDeadlines()
  }

  handleBytes(bytes: Uint8Array, now: number): void {
    if (this.#input === 'unstarted') this.start(now)
    if (checkBytes('bytes', bytes).length === 0 || this.#input !== 'open' || !this.#takesRequests) return
    this.#idleSince = undefined
    this.setTime(now)
    this.#lastBytesAt = this.#now
    const { maxBufferedBytes } = this.#settings
    const most = this.#session.isAnonymous
      ? Math.min(maxBufferedBytes, 2 * MAX_ANONYMOUS_FRAME_BYTES)
      : maxBufferedBytes
    const isUnwanted = !this.wantsBytes
    this.#inbox.push(bytes)
    if (isUnwanted && this.#inbox.bufferedBytes > most) {
      const message = `more than ${most} bytes wait to be served: give the transport pause and resume, or raise maxBufferedBytes`
      return this.close(new KafkaWireError('LIMIT_EXCEEDED', message))
    }
    this.advance()
  }

  handleEnd(): void {
    if (this.#input === 'ended' || this.#input === 'lost') return
    this.#input = 'ended'
    this.#idleSince = undefined
    this.advance()
  }

  /** What the client sent is still served, since it may have sent it with acks 0. */
  handleClose(): void {
    if (this.#input === 'lost') return
    this.#input = 'lost'
    this.#idleSince = undefined
    for (const frame of this.#outbox.takeAll()) this.unsentBytes -= frame.length
    this.advance()
  }

  handleTimeout(now: number): void {
    this.setTime(now)
    if (this.pollTimeout() === undefined) return
    if (this.#now >= this.#authenticateBy!) {
      const message = `a client did not authenticate in ${this.#settings.authenticationTimeoutMs} ms`
      return this.close(new KafkaWireError('TIMEOUT', message))
    }
    if (this.#now >= this.#idleAt()) {
      const isStuck = this.#calls.length + this.#outbox.length > 0
      const reason =
        this.#outbox.length > 0 ? 'the client read nothing' : 'the client had left, and a request was not served'
      const waitedMs = Math.round(this.#now - this.#idleSince!)
      return this.close(isStuck ? new KafkaWireError('TIMEOUT', `${reason} in ${waitedMs} ms`) : undefined)
    }
    if (this.#now >= this.#mutedUntil) [this.#muteMs, this.#mutedUntil] = [0, Infinity]
    this.advance()
  }

  /** Answers a SaslHandshake or SaslAuthenticate. If it fails, the connection closes after `call`. */
  answerSasl({ api, version, body }: KafkaRequest<Api>, call: Call, answer: (body: object) => void): void {
    if (api.key === API_KEYS.SaslAuthenticate)
      return this.#authenticate((body as SaslAuthenticateRequest).authBytes, call, answer)
    const outcome = this.#session.handshake((body as SaslHandshakeRequest).mechanism, version)
    if (this.#session.nextStep && this.#authenticateBy === Infinity) this.#authenticateBy = undefined
    answer(bodyOf(outcome, call))
  }

  handleCredentials(verdict: SaslVerdict, now: number): void {
    this.setTime(now)
    if (this.#closing !== undefined) return
    if (this.#awaitedVerdict === undefined) throw invalidValue('', 'no credentials were asked for')
    const { call, answer } = this.#awaitedVerdict
    const outcome = this.#session.conclude(verdict, this.#now)
    this.#awaitedVerdict = undefined
    const { principal, mechanism, nextStep } = this.#session
    if (outcome.failure === undefined && nextStep === undefined) {
      this.#authenticateBy = Infinity
      this.emit({ type: 'authenticated', principal: principal!, mechanism: mechanism! })
    }
    answer(bodyOf(outcome, call))
  }

  handleCredentialsError(cause: unknown): void {
    // Another's message may quote a password.
    const reason = cause instanceof KafkaWireError ? cause.message : 'see the cause'
    this.close(new KafkaWireError('CREDENTIALS_FAILED', `the SASL acceptor failed: ${reason}`, { cause }))
  }

  /** Closes once the requests that have begun are answered. */
  closeAfterPending(error?: Error): void {
    if (!this.#takesRequests) return
    const call = this.#addCall()
    call.closeAfter(error)
    call.respond(undefined)
  }

  /** Drops all that is pending. */
  close(error?: Error): void {
    this.#outbox.takeAll()
    this.#beginClosing(error)
    this.onOutput?.()
  }

  emit(event: ServerConnectionEvent): void {
    this.#events.push(event)
    this.onOutput?.()
  }

  pollTransmit(): Uint8Array | undefined {
    const frame = this.#outbox.shift()
    if (frame === undefined) return undefined
    const wasFull = this.unsentBytes >= MAX_UNSENT_BYTES
    this.unsentBytes -= frame.length
    this.#idleSince = undefined
    if (wasFull) this.advance()
    return frame
  }

  pollEvent(): ServerConnectionEvent | undefined {
    const closing = this.#closing
    if (this.#events.length > 0 || closing?.isAnnounced !== false || this.#outbox.length > 0)
      return this.#events.shift()
    closing.isAnnounced = true
    return { type: 'closed', error: closing.error }
  }

  pollTimeout(): number | undefined {
    if (this.#input === 'unstarted' || (this.#closing !== undefined && this.#outbox.length === 0)) return undefined
    this.#startDeadlines()
    const at = Math.min(this.#authenticateBy!, this.#idleAt(), this.#mutedUntil)
    return at === Infinity ? undefined : at
  }

  /** The dispatcher may have room again. */
  handleRoom(): void {
    const wantedBytes = this.wantsBytes
    this.advance()
    if (this.wantsBytes !== wantedBytes) this.onOutput?.()
  }

  /** Begins the requests that may begin. */
  advance(): void {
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
    if (!this.#takesRequests) return false
    const { isAnonymous } = this.#session
    const { maxFrameBytes } = this.#settings
    const isBlocked =
      this.#barrier !== undefined ||
      this.#muteMs > 0 ||
      this.unsentBytes >= MAX_UNSENT_BYTES ||
      !this.#dispatcher.hasRoom(this.#calls.length)
    // While a verdict is awaited, it is not known how large the next frame may be.
    if (isBlocked && (this.#input !== 'lost' || (isAnonymous && this.#inbox.bufferedBytes > 0))) return false
    const pauseAbove = this.#dispatcher.awaitsLogin ? MAX_ANONYMOUS_FRAME_BYTES : Infinity
    const frame = this.#inbox.peek(
      isAnonymous ? Math.min(maxFrameBytes, MAX_ANONYMOUS_FRAME_BYTES) : maxFrameBytes,
      isAnonymous,
      pauseAbove,
    )
    if (frame === undefined && this.#inbox.nextFrameBytes > pauseAbove) {
      this.#dispatcher.onLargeFrame!(this.#inbox.nextFrameBytes)
      return false
    }
    if (frame === undefined) {
      if (this.#input === 'lost') this.close()
      if (this.#input !== 'ended') return false
      this.#inbox.end()
      this.closeAfterPending()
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
    this.#muteMs = this.reauthenticationDelayMs
    this.onOutput?.()
    return true
  }

  #begin(frame: Uint8Array, apiKey: number, call: Call): void {
    if (this.#session.takesBareTokens) {
      // A bare token has no way to carry an error.
      const token = viewOf(frame, SIZE_BYTES, frame.length)
      return this.#authenticate(token, call, ({ authBytes }) => call.respond(authBytes && framed(authBytes)))
    }
    // A request that came in time is not refused for having waited behind a handler.
    const refusal = this.#session.refusalOf(apiKey, this.#lastBytesAt)
    if (refusal === undefined) this.#dispatcher.dispatch(frame, call)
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
    const call = new Call(this.#onSettled)
    this.#calls.push(call)
    return call
  }

  readonly #onSettled = (settled: Call): void => {
    if (this.#closing !== undefined) return
    this.#idleSince = undefined
    if (settled.isLast) this.#takesRequests = false
    if (settled === this.#barrier) this.#barrier = undefined
    this.#muteMs ||= settled.muteMs
    this.unsentBytes += settled.response?.length ?? 0
    while (this.#calls.first?.isSettled) {
      const { response, isLast, failure } = this.#calls.shift()!
      if (this.#input === 'lost') this.unsentBytes -= response?.length ?? 0
      else if (response !== undefined) this.#outbox.push(response)
      if (isLast) this.#beginClosing(failure)
    }
    this.advance()
    this.onOutput?.()
  }

  #beginClosing(error: Error | undefined): void {
    this.#closing ??= { error, isAnnounced: false }
    this.#closing.error ??= error
    this.#takesRequests = false
    this.#muteMs = 0
    this.#mutedUntil = Infinity
    this.#calls.takeAll()
    this.#inbox = new Inbox()
  }

  #startDeadlines(): void {
    this.#idleSince ??= this.#now
    this.#authenticateBy ??= this.#now + this.#settings.authenticationTimeoutMs
    if (this.#muteMs > 0 && this.#mutedUntil === Infinity) this.#mutedUntil = this.#now + this.#muteMs
  }

  /** A handler may take any time while its client waits. A client that has left or does not read is not waited for. */
  #idleAt(): number {
    const { idleTimeoutMs } = this.#settings
    if (this.#input !== 'open') return this.#idleSince! + Math.min(idleTimeoutMs, DEFAULT_IDLE_TIMEOUT_MS)
    return this.#calls.length > 0 && this.#outbox.length === 0 ? Infinity : this.#idleSince! + idleTimeoutMs
  }
}

function bodyOf<Body>({ body, failure }: SaslAnswer<Body>, call: Call): Body {
  if (failure !== undefined) call.closeAfter(failure)
  return body
}
