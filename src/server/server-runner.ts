import { KafkaWireError } from '../codec/errors.js'
import { CLOSE_TIMEOUT_MS, Runner } from '../conn/runner.js'
import type { Transport } from '../conn/transport.js'
import { apiByKey } from '../schemas/codecs/api-table.js'
import type { ServerEngine } from './engine.js'
import type { AuthenticatedEvent, RequestEvent } from './events.js'
import { errorEvent, type EventSubject, type Reporter } from './reports.js'

/** An error is reported before the client can see the close, which `closed` is not. */
export interface RunnerListener extends Reporter {
  answer?(event: RequestEvent): void
  /** What a proxy knows better than its engine. */
  describe?(): Pick<EventSubject, 'principal' | 'broker'>
  /** Responses have gone to the transport, or never will. */
  onWritten?(): void
}

/** A client that ended cleanly may read its last responses slowly. */
const FLUSH_TIMEOUT_MS = 30_000
/**
 * Over TLS, Java's client stalls until its request timeout if one read brings both an earlier response and the
 * SaslHandshake response: while it re-authenticates, it waits on the socket though it has bytes buffered.
 */
const REAUTHENTICATION_DELAY_MS = 50

let lastConnectionId = 0

/** Runs one client's connection to `serve`, the mock or a proxy. */
export class ServerRunner extends Runner<RequestEvent | AuthenticatedEvent, Error> {
  readonly #engine: ServerEngine
  readonly #listener: RunnerListener
  readonly #connectionId = ++lastConnectionId
  readonly #startedAt = performance.now()
  readonly #gone = new AbortController()
  /** Aborts when what was written is no longer worth waiting for. */
  readonly #forced = new AbortController()

  constructor(engine: ServerEngine, transport: Transport, listener: RunnerListener) {
    super(engine, transport)
    this.#engine = engine
    this.#listener = listener
  }

  /** Aborts when no response can reach the client any more. */
  get signal(): AbortSignal {
    return this.#gone.signal
  }

  get subject(): EventSubject {
    const { remoteAddress, principal } = this.#engine
    return { connectionId: this.#connectionId, remoteAddress, principal, ...this.#listener.describe?.() }
  }

  start(): this {
    const engine = this.#engine
    engine.onOutput = this.queuePump
    engine.reauthenticationDelayMs = REAUTHENTICATION_DELAY_MS
    engine.doneRequests = this.#listener.onRequests && []
    engine.start(this.#startedAt)
    this.#listener.onEvent({ type: 'connected', ...this.subject })
    this.startTransport(() => engine.handleEnd())
    return this
  }

  closeWhenAnswered(): void {
    this.#engine.closeWhenAnswered()
    this.pump()
  }

  async close(): Promise<void> {
    this.#forced.abort()
    this.#engine.close()
    this.pump()
    await this.closed
  }

  /** `afterPump` tells the time, once for all frames. */
  protected transmit(): void {
    this.writeFrom(() => this.#engine.pollTransmit())
  }

  protected onEvent(event: RequestEvent | AuthenticatedEvent): void {
    if (event.type === 'request') this.#listener.answer!(event)
    else this.#listener.onEvent({ ...this.subject, ...event })
  }

  protected onFault(error: unknown): void {
    this.#engine.closeWith(error as Error)
  }

  /** A reset is how clients often leave, so it is no error. */
  protected onLost(): void {
    this.#abort()
    this.#forced.abort()
    this.#engine.handleClose()
  }

  protected afterPump(): void {
    const engine = this.#engine
    this.#listener.onWritten?.()
    const now = performance.now()
    this.#reportRequests(now)
    engine.setTime(now)
    this.setTimer(engine.pollTimeout())
    if (!this.#forced.signal.aborted) this.setPaused(!engine.wantsBytes)
  }

  protected async beforeClose(error: Error | undefined): Promise<void> {
    const { signal } = this.#forced
    const [now, subject] = [performance.now(), this.subject]
    this.#reportRequests(now)
    if (error !== undefined) this.#listener.onEvent(errorEvent(error, subject))
    this.#listener.onEvent({
      type: 'disconnected',
      ...subject,
      durationMs: now - this.#startedAt,
      ...this.#engine.traffic,
    })
    this.#abort()
    if (signal.aborted) return
    this.setPaused(false)
    await this.flush(error === undefined ? FLUSH_TIMEOUT_MS : CLOSE_TIMEOUT_MS, signal)
  }

  #reportRequests(now: number): void {
    const done = this.#engine.doneRequests
    if (done === undefined || done.length === 0) return
    this.#engine.doneRequests = []
    // Spelled out, since a spread for each request would cost more than all the rest.
    const { remoteAddress, principal } = this.#engine
    const described = this.#listener.describe?.()
    this.#listener.onRequests!(
      done.map(({ apiKey, version, requestBytes, responseBytes, readAt, unanswered }) => ({
        type: 'request',
        connectionId: this.#connectionId,
        remoteAddress,
        principal: described ? described.principal : principal,
        broker: described?.broker,
        apiKey,
        apiName: apiByKey(apiKey)?.name,
        version,
        requestBytes,
        responseBytes,
        latencyMs: now - readAt,
        unanswered,
      })),
    )
  }

  #abort(): void {
    if (!this.signal.aborted) this.#gone.abort(new KafkaWireError('CONNECTION_CLOSED', 'the connection has closed'))
  }
}
