import { afterPromises } from '#platform'
import type { Versions } from '../frame/versions.js'
import type { Connection } from './connection.js'
import type { ConnectionError } from './errors.js'
import type {
  ConnectionEvent,
  DeviationEvent,
  ReauthenticatedEvent,
  StatsEvent,
  ThrottledEvent,
  Traffic,
} from './events.js'
import { onAbort } from '../common/timers.js'
import { CLOSE_TIMEOUT_MS, Runner } from './runner.js'
import type { Transport } from './transport.js'

export type Notice = DeviationEvent | ReauthenticatedEvent | StatsEvent | ThrottledEvent

/** Puts one request on a connection, and gives its id. */
export type Submit = (connection: Connection, now: number) => number

interface Pending {
  resolve(body: object | undefined): void
  reject(error: ConnectionError): void
  stopListening: (() => void) | undefined
}

type RunnerEvent = Exclude<ConnectionEvent, { type: 'credentials' | 'closed' }>

/** Runs one `Connection`, with a promise for each request. */
export class ConnectionRunner extends Runner<RunnerEvent, ConnectionError> {
  /** Gives the versions, or undefined if the connection ended first. */
  readonly ready: Promise<Versions | undefined>

  readonly #connection: Connection
  readonly #onNotice: (notice: Notice) => void
  readonly #unrefWhenIdle: boolean
  readonly #pending = new Map<number, Pending>()
  #markReady!: (versions: Versions | undefined) => void
  #isReady = false

  constructor(
    connection: Connection,
    transport: Transport,
    unrefWhenIdle: boolean,
    dialedAt: number,
    onNotice: (notice: Notice) => void,
  ) {
    super(connection, transport, afterPromises)
    this.#connection = connection
    this.#unrefWhenIdle = unrefWhenIdle
    this.#onNotice = onNotice
    this.ready = new Promise((resolve) => (this.#markReady = resolve))
    connection.start(performance.now(), dialedAt)
    this.startTransport(() => connection.handleClose())
  }

  get traffic(): Traffic {
    return this.#connection.traffic
  }

  request(submit: Submit, signal: AbortSignal | undefined): Promise<object | undefined> {
    return new Promise((resolve, reject) => {
      const id = submit(this.#connection, performance.now())
      const cancel = (reason: unknown): void => {
        this.#connection.cancel(id, reason)
        this.queuePump()
      }
      this.#pending.set(id, { resolve, reject, stopListening: signal && onAbort(signal, cancel) })
      this.queuePump()
    })
  }

  close(): Promise<unknown> {
    // A Produce with acks 0 that was not awaited still goes out.
    this.pump()
    this.#connection.close()
    this.pump()
    return this.closed
  }

  protected transmit(): void {
    const now = performance.now()
    this.writeFrom(() => this.#connection.pollTransmit(now))
  }

  protected onFault(error: unknown): void {
    this.#connection.handleClose(error)
  }

  protected onLost(error: unknown): void {
    this.#connection.handleClose(error)
  }

  protected afterPump(): void {
    const at = this.#connection.pollTimeout()
    // A timer that is left would keep the process alive.
    if (at === undefined) this.clearTimer()
    else this.setTimer(at)
    if (!this.#unrefWhenIdle || !this.isOpen) return
    const method = this.#pending.size > 0 || !this.#isReady ? 'ref' : 'unref'
    this.transport[method]?.()
    // Outside Node a timer is a number.
    this.timer?.[method]?.()
  }

  protected onEvent(event: RunnerEvent): void {
    if (event.type === 'response' || event.type === 'failed') {
      const pending = this.#pending.get(event.id)!
      this.#pending.delete(event.id)
      pending.stopListening?.()
      if (event.type === 'response') pending.resolve(event.body)
      else pending.reject(event.error)
    } else if (event.type === 'ready') {
      this.#isReady = true
      this.#markReady(event.versions)
    } else this.#onNotice(event)
  }

  protected async beforeClose(error: ConnectionError | undefined): Promise<void> {
    this.#markReady(undefined)
    if (error === undefined) await this.flush(CLOSE_TIMEOUT_MS)
  }
}
