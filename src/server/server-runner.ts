import { KafkaWireError } from '../codec/errors.js'
import { CLOSE_TIMEOUT_MS, Runner } from '../conn/runner.js'
import type { Transport } from '../conn/transport.js'
import type { ServerEngine } from './engine.js'
import type { AuthenticatedEvent, RequestEvent, ServerEvent } from './events.js'

export interface RunnerListener {
  /** An error comes before the client can see the close, which `closed` does not. */
  onEvent(event: ServerEvent): void
  onRequest?(event: RequestEvent): void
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

/** Runs one client's connection to `serve`, the mock or a proxy. */
export class ServerRunner extends Runner<RequestEvent | AuthenticatedEvent, Error> {
  readonly #engine: ServerEngine
  readonly #listener: RunnerListener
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

  start(): this {
    const engine = this.#engine
    engine.onOutput = this.queuePump
    engine.reauthenticationDelayMs = REAUTHENTICATION_DELAY_MS
    engine.start(performance.now())
    this.startTransport(() => engine.handleEnd())
    return this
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
    if (event.type === 'request') this.#listener.onRequest!(event)
    else this.#listener.onEvent({ ...event, remoteAddress: this.#engine.remoteAddress })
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
    engine.setTime(performance.now())
    this.setTimer(engine.pollTimeout())
    if (!this.#forced.signal.aborted) this.setPaused(!engine.wantsBytes)
  }

  protected async beforeClose(error: Error | undefined): Promise<void> {
    const { signal } = this.#forced
    if (error !== undefined) this.#listener.onEvent({ type: 'error', error, remoteAddress: this.#engine.remoteAddress })
    this.#abort()
    if (signal.aborted) return
    this.setPaused(false)
    await this.flush(error === undefined ? FLUSH_TIMEOUT_MS : CLOSE_TIMEOUT_MS, signal)
  }

  #abort(): void {
    if (!this.signal.aborted) this.#gone.abort(new KafkaWireError('CONNECTION_CLOSED', 'the connection has closed'))
  }
}
