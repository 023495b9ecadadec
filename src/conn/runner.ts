import { startTimer, waitAtMost, type Timer } from '../common/timers.js'
import { Pump } from './pump.js'
import { closeQuietly, type Transport } from './transport.js'

/** The methods that `Connection` and `ServerConnection` share. */
interface StateMachine<Event> {
  handleBytes(bytes: Uint8Array, now: number): void
  handleTimeout(now: number): void
  handleCredentials(answer: unknown, now: number): void
  handleCredentialsError(error: unknown): void
  pollEvent(): Event | undefined
}

/** The events that a runner deals with by itself. */
type OwnEvent<Failure> = { type: 'credentials'; ask(): unknown } | { type: 'closed'; error: Failure | undefined }

export const CLOSE_TIMEOUT_MS = 1000

/** Runs a client's or a server's state machine over one transport, with a real clock. */
export abstract class Runner<Event extends { type: string }, Failure> extends Pump {
  /** Resolves once the transport is closed and no timer is left, with the error that closed it, if any. */
  readonly closed: Promise<Failure | undefined>
  isOpen = true
  protected timer: Timer

  readonly #machine: StateMachine<Event | OwnEvent<Failure>>
  #markClosed!: (ending: Promise<Failure | undefined>) => void
  #timerAt = Infinity

  constructor(
    machine: StateMachine<Event | OwnEvent<Failure>>,
    transport: Transport,
    defer?: (run: () => void) => void,
  ) {
    super(transport, defer)
    this.#machine = machine
    this.closed = new Promise((resolve) => (this.#markClosed = resolve))
  }

  /** Passes the state machine's frames to `writeFrom`. */
  protected abstract transmit(): void
  protected abstract onEvent(event: Event): void
  /** The state machine has thrown, or the transport did not start. */
  protected abstract onFault(error: unknown): void
  /** Gives the transport time to send what was written, before it is closed. */
  protected abstract beforeClose(error: Failure | undefined): Promise<void>

  /** `onEnd` hears that the peer will send no more. */
  protected startTransport(onEnd: () => void): void {
    this.#guarded(() =>
      this.transport.start({
        onBytes: (bytes) => this.#guarded(() => this.#machine.handleBytes(bytes, performance.now())),
        onEnd: () => this.#guarded(onEnd),
        onClose: this.lose,
      }),
    )
  }

  protected override drain(): void {
    // A handler that answers at once has its response in this write.
    this.#takeEvents()
    this.transmit()
    this.#takeEvents()
  }

  /** An early timeout is harmless, so a timer is moved only to an earlier time, and a busy connection seldom sets one. */
  protected setTimer(at = Infinity): void {
    if (at >= this.#timerAt) return
    this.clearTimer()
    this.#timerAt = at
    this.timer = startTimer(Math.max(0, at - performance.now()), () => {
      this.#timerAt = Infinity
      this.#guarded(() => this.#machine.handleTimeout(performance.now()))
    })
  }

  protected clearTimer(): void {
    clearTimeout(this.timer)
    this.#timerAt = Infinity
  }

  #guarded(step: () => void): void {
    try {
      step()
    } catch (error) {
      this.onFault(error)
    }
    this.pump()
  }

  #takeEvents(): void {
    for (let polled; (polled = this.#machine.pollEvent()) !== undefined;) {
      const event = polled as OwnEvent<Failure>
      if (event.type === 'credentials') void this.#askForCredentials(event.ask)
      else if (event.type === 'closed') this.#markClosed(this.#release(event.error))
      else this.onEvent(polled as Event)
    }
  }

  async #askForCredentials(ask: () => unknown): Promise<void> {
    try {
      this.#machine.handleCredentials(await ask(), performance.now())
    } catch (error) {
      this.#machine.handleCredentialsError(error)
    }
    this.pump()
  }

  async #release(error: Failure | undefined): Promise<Failure | undefined> {
    this.isOpen = false
    this.clearTimer()
    await this.beforeClose(error)
    await waitAtMost(CLOSE_TIMEOUT_MS, undefined, closeQuietly(this.transport))
    return error
  }
}
