import { KafkaWireError } from '../codec/errors.js'
import { Fifo } from '../common/fifo.js'
import { Scope, untilAborted } from '../common/scope.js'
import { waitAtMost } from '../common/timers.js'
import type { Transport } from '../conn/transport.js'
import { apiKeyOf } from '../frame/peek.js'
import { API_KEYS } from '../schemas/api-keys.js'
import { asError } from '../server/call.js'
import { asOutage, type Broker } from '../server/reports.js'
import type { BrokerChoice } from './broker-directory.js'
import { BrokerSocket, brokerClosed, isLongPoll, type BrokerSocketListener, type Outgoing } from './broker-socket.js'
import type { UpstreamSettings } from './options.js'
import { OwnRequests } from './own-requests.js'
import { reachAny } from './reach-broker.js'

const MAX_UNSENT_BYTES = 256 << 10
const FLUSH_TIMEOUT_MS = 1000
/** How long a broker may take over what a client left behind, counted from its last sign of life. */
export const LINGER_MS = 30_000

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
  readonly #choice: BrokerChoice
  readonly #settings: UpstreamSettings
  readonly #listener: BrokerSocketListener
  readonly #closing = new AbortController()
  /** What waits for the dial or a login. */
  readonly #held = new Fifo<Outgoing>()
  #heldBytes = 0
  #socket: BrokerSocket | undefined
  #reached: Broker | undefined
  #own: OwnRequests | undefined
  #isPreparing = false
  #renewAt = -Infinity
  #isBehindLongPoll = false
  #isEnding = false
  #hasProgressed = false

  constructor(choice: BrokerChoice, settings: UpstreamSettings, listener: BrokerSocketListener) {
    this.#choice = choice
    this.#settings = settings
    this.#listener = listener
  }

  /** Undefined while any broker would do, and none has been reached. */
  get broker(): Broker | undefined {
    return this.#reached ?? (this.#choice.nodeId < 0 ? undefined : this.#choice.candidates()[0])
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
    const { sasl, operationTimeoutMs } = this.#settings.connection
    if (this.#socket === undefined) await this.#connect(sasl !== undefined || ask !== undefined)
    if (sasl === undefined) this.#renewAt = Infinity
    if (sasl === undefined && ask === undefined) return undefined
    const own = this.#own!
    const work = async (): Promise<Result | undefined> => {
      const lifetimeMs = (sasl && (await own.authenticate())) || Infinity
      this.#renewAt = performance.now() + renewalDelayMs(lifetimeMs)
      return ask?.(own)
    }
    return new Scope({ timeoutMs: operationTimeoutMs }).run((timeout) => untilAborted(work(), timeout))
  }

  /**
   * A broker counts as reached once it has answered an ApiVersions. Where the client begins with one, that serves, since
   * Kafka takes only one before a login. Otherwise the proxy sends its own, if it needs it or has a choice of brokers.
   */
  async #connect(needsOwnRequests: boolean): Promise<void> {
    const [{ signal }, first, brokers] = [this.#closing, this.#held.first, this.#choice.candidates()]
    const clientGreets =
      !needsOwnRequests && first?.awaits === 'response' && apiKeyOf(first.frame) === API_KEYS.ApiVersions
    const reached = await reachAny(brokers, this.#settings, signal, async (transport, broker) => {
      const socket = this.#socketOver(transport)
      // A copy, since a large frame's buffer is used again once it has been written.
      if (clientGreets)
        return { broker, socket, response: await socket.exchange(new Uint8Array(first.frame), 'response') }
      if (!needsOwnRequests && brokers.length === 1) return { broker, socket }
      const own = new OwnRequests(socket.exchange, { ...this.#settings.connection, brokerHost: broker.host })
      await own.versions()
      return { broker, socket, own }
    })
    this.#reached = reached.broker
    this.#socket = reached.socket
    this.#own = reached.own
    this.#choice.onReached?.(reached.broker)
    if (signal.aborted) await reached.socket.close(0)
    else if (clientGreets) this.#takeFirst().resolve(reached.response)
  }

  /** Nothing is heard of a socket until it is the chosen one. */
  #socketOver(transport: Transport): BrokerSocket {
    const socket: BrokerSocket = new BrokerSocket(transport, this.#settings.connection.maxFrameBytes, {
      onProgress: () => socket === this.#socket && this.#onProgress(),
      onClose: (error) => socket === this.#socket && this.#onClose(error),
    })
    return socket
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
    if (!this.#isEnding || this.#isPreparing || this.#unsentBytes > 0 || this.#closing.signal.aborted) return
    // A broker would notice the end only after the poll, whose answer nobody will read.
    void socket?.end().then(() => (socket.awaitsOnlyLongPolls ? this.close() : undefined))
  }

  #takeFirst(): Outgoing {
    const outgoing = this.#held.shift()!
    this.#heldBytes -= outgoing.frame.length
    return outgoing
  }

  #sendFirst(): void {
    const outgoing = this.#takeFirst()
    // The broker would read what is behind a long poll only after the session has ended.
    this.#isBehindLongPoll = isLongPoll(outgoing.frame)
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
      this.#onClose(asOutage(asError(error)))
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
