import { KafkaWireError } from '../codec/errors.js'
import { Fifo } from '../common/fifo.js'
import { Scope, untilAborted } from '../common/scope.js'
import { waitAtMost } from '../common/timers.js'
import { apiKeyOf } from '../frame/peek.js'
import type { Address } from '../common/address.js'
import { factsOf } from '../facts/apis.js'
import { API_KEYS } from '../schemas/api-keys.js'
import { asError } from '../server/call.js'
import {
  BrokerSocket,
  brokerClosed,
  dialAny,
  type BrokerSocketListener,
  type SendFrame,
  type Outgoing,
} from './broker-socket.js'
import type { UpstreamSettings } from './options.js'
import { OwnRequests } from './own-requests.js'

const MAX_UNSENT_BYTES = 256 << 10
const FLUSH_TIMEOUT_MS = 1000
/** How long a broker may take over what a client left behind, counted from its last sign of life. */
export const LINGER_MS = 30_000
/** A broker may hold these for long, and would read what is behind them only after the session has ended. */
const LONG_POLL_KEYS = new Set(
  Object.entries(API_KEYS).flatMap(([name, key]) => (factsOf({ name }).waits ? [key as number] : [])),
)

/** Kafka closes a connection that re-authenticates more often. */
const MIN_RENEWAL_INTERVAL_MS = 1000

/** A broker checks the session as it reads each request, so a deep pipeline needs time to drain before the end. */
function renewalDelayMs(lifetimeMs: number): number {
  // The jitter keeps connections from all renewing at once.
  const aboutHalf = lifetimeMs * (0.4 + Math.random() * 0.1)
  return Math.max(aboutHalf, Math.min(MIN_RENEWAL_INTERVAL_MS, lifetimeMs * 0.85))
}

/** One client's connection to a broker. It dials at the first request, and with `upstream.sasl` keeps a session alive. */
export class Upstream {
  readonly #brokers: readonly Address[]
  readonly #settings: UpstreamSettings
  readonly #listener: BrokerSocketListener
  readonly #closing = new AbortController()
  /** What waits for the dial or a login. */
  readonly #held = new Fifo<Outgoing>()
  #heldBytes = 0
  #socket: BrokerSocket | undefined
  #brokerHost: string | undefined
  #own: OwnRequests | undefined
  #isPreparing = false
  #renewAt = -Infinity
  #isBehindLongPoll = false
  #isEnding = false
  #hasProgressed = false

  constructor(brokers: readonly Address[], settings: UpstreamSettings, listener: BrokerSocketListener) {
    this.#brokers = brokers
    this.#settings = settings
    this.#listener = listener
  }

  get isFull(): boolean {
    return this.#unsentBytes >= MAX_UNSENT_BYTES
  }

  get #unsentBytes(): number {
    return this.#heldBytes + (this.#socket?.unsentBytes ?? 0)
  }

  send(outgoing: Outgoing): void {
    const { aborted, reason } = this.#closing.signal
    if (aborted) return outgoing.reject(reason)
    this.#held.push(outgoing)
    this.#heldBytes += outgoing.frame.length
    this.#advance()
  }

  /** Dials and logs in, and lets `ask` make requests of the proxy's own. */
  async prepare<Result>(ask?: (own: OwnRequests) => Promise<Result>): Promise<Result | undefined> {
    const { signal } = this.#closing
    const { sasl, maxFrameBytes, operationTimeoutMs } = this.#settings.connection
    if (this.#socket === undefined) {
      const { broker, transport } = await dialAny(this.#brokers, this.#settings, signal)
      this.#brokerHost = broker.host
      this.#socket = new BrokerSocket(transport, maxFrameBytes, {
        onProgress: this.#onProgress,
        onClose: this.#onClose,
      })
      if (signal.aborted) await this.#socket.close(0)
    }
    if (sasl === undefined) this.#renewAt = Infinity
    if (sasl === undefined && ask === undefined) return undefined
    const exchange: SendFrame = (frame, awaits) =>
      new Promise((resolve, reject) => this.#socket!.send({ frame, awaits, resolve, reject }))
    const own = (this.#own ??= new OwnRequests(exchange, {
      ...this.#settings.connection,
      brokerHost: this.#brokerHost,
    }))
    const work = async (): Promise<Result | undefined> => {
      const lifetimeMs = (sasl && (await own.authenticate())) || Infinity
      this.#renewAt = performance.now() + renewalDelayMs(lifetimeMs)
      return ask?.(own)
    }
    return new Scope({ timeoutMs: operationTimeoutMs }).run((timeout) => untilAborted(work(), timeout))
  }

  setPaused(isPaused: boolean): void {
    // A login must be able to read its responses.
    this.#socket?.setPaused(isPaused && !this.#isPreparing)
  }

  /** Delivers what is left, and waits for the broker to close: a reset would make it drop requests that it has not read. */
  async end(): Promise<void> {
    const { signal } = this.#closing
    this.#isEnding = true
    this.#advance()
    while (!signal.aborted && (this.#socket !== undefined || this.#isPreparing)) {
      this.#hasProgressed = false
      await waitAtMost(LINGER_MS, signal)
      if (!this.#hasProgressed) this.#onClose(this.#unsentBytes > 0 ? brokerStuck() : undefined)
    }
    await this.close()
  }

  async close(): Promise<void> {
    this.#stop(new KafkaWireError('CONNECTION_CLOSED', 'the proxy closed its connection to the broker'))
    await this.#socket?.close(FLUSH_TIMEOUT_MS)
  }

  #advance(): void {
    const socket = this.#socket
    while (this.#held.length > 0 && !this.#isPreparing) {
      const expires = this.#renewAt !== Infinity
      const isDue = expires && performance.now() >= this.#renewAt
      if (expires && (isDue || this.#isBehindLongPoll) && socket?.awaitsResponses) return
      if (isDue) return void this.#prepareAndSend()
      this.#sendFirst()
    }
    if (this.#isEnding && !this.#isPreparing && this.#unsentBytes === 0) void socket?.end()
  }

  #sendFirst(): void {
    const outgoing = this.#held.shift()!
    this.#heldBytes -= outgoing.frame.length
    this.#isBehindLongPoll = LONG_POLL_KEYS.has(apiKeyOf(outgoing.frame))
    this.#socket!.send(outgoing)
  }

  async #prepareAndSend(): Promise<void> {
    this.#isPreparing = true
    this.setPaused(false)
    try {
      await this.prepare()
      this.#isPreparing = false
      if (this.#socket!.isClosed) return this.#onClose(undefined)
      // One request goes in any case, or a very short session would be renewed for ever.
      if (this.#held.length > 0) this.#sendFirst()
      this.#onProgress()
    } catch (error) {
      this.#isPreparing = false
      this.#onClose(asError(error))
    }
  }

  readonly #onProgress = (): void => {
    this.#hasProgressed = true
    this.#advance()
    this.#listener.onProgress()
  }

  readonly #onClose = (error: Error | undefined): void => {
    // A login that fails says why better than the close that follows it.
    if (this.#closing.signal.aborted || (this.#isPreparing && !this.#isEnding)) return
    const isHeard = this.#held.length > 0 && !this.#isEnding
    this.#stop(error ?? brokerClosed('before a request was sent'))
    this.#listener.onClose(isHeard ? undefined : error)
  }

  #stop(reason: Error): void {
    if (!this.#closing.signal.aborted) this.#closing.abort(reason)
    this.#heldBytes = 0
    for (const { reject } of this.#held.takeAll()) reject(reason)
  }
}

function brokerStuck(): KafkaWireError {
  return new KafkaWireError(
    'TIMEOUT',
    `a client left, and the broker did not take its last requests in ${LINGER_MS} ms`,
  )
}
