// A cluster's connections: one for each broker and lane, dialed when needed and closed when idle.

import { printable } from '../codec/describe.js'
import { KafkaWireError } from '../codec/errors.js'
import { backoffMs } from '../common/retry.js'
import type { DriverOptions } from '../conn/driver-options.js'
import { openAt, type Driver } from '../conn/driver.js'
import { pause, startTimer, type Timer } from '../common/timers.js'
import { addressText, type Address } from '../common/address.js'
import type { Versions } from '../frame/versions.js'
import type { ClusterSettings } from './options.js'
import { SharedWork } from './shared-work.js'
import { TrafficMeter } from './traffic-meter.js'

/** A broker answers a connection's requests in order. To avoid head-of-line blocking, each lane has its own socket. */
export type Lane = 'lookups' | 'publishes' | 'groups' | 'requests' | `${string} ${number}`

export class PooledConnection {
  readonly driver: Driver
  /** Takes it out of the pool, and closes it. */
  readonly close: () => void
  /** Each user counts itself in, and calls `release`. */
  users = 0
  #usedAt = performance.now()
  #idleTimer: Timer

  constructor(driver: Driver, idleTimeoutMs: number, onClose: () => void, onIdle: () => void) {
    this.driver = driver
    this.close = () => {
      onClose()
      clearTimeout(this.#idleTimer)
      void driver.close()
    }
    const closeIfIdle = (
      leftMs = this.users > 0 ? idleTimeoutMs : this.#usedAt + idleTimeoutMs - performance.now(),
    ): void => {
      if (leftMs <= 0) return (this.close(), onIdle())
      this.#idleTimer = startTimer(leftMs, () => closeIfIdle())
      // Outside Node a timer is a number.
      this.#idleTimer?.unref?.()
    }
    closeIfIdle(idleTimeoutMs)
  }

  release(): void {
    if (--this.users === 0) this.#usedAt = performance.now()
  }
}

export class Pool {
  /** These are dialed whatever `allowedBrokers` says. */
  seeds: readonly Address[] = []
  /** Called when a connection ends with an error or an idle timeout, since another broker may answer there next. */
  onLoss = (): void => {}

  /** What each address spoke at its last handshake. */
  readonly versionsAt = new Map<string, Versions>()
  latestVersions: Versions | undefined

  readonly #settings: ClusterSettings
  /** Every request looks for its connection, and a new string would have to be hashed each time. */
  readonly #addresses = new WeakMap<Address, string>()
  readonly #reserved = new Set<string>()
  readonly #meter: TrafficMeter
  readonly #slots = new Map<Lane, Map<string, PooledConnection>>()
  readonly #dialing = new SharedWork<PooledConnection>()
  readonly #failures = new Map<string, { count: number; nextDialAt: number }>()
  readonly #unfinished = new Set<Promise<unknown>>()

  constructor(settings: ClusterSettings) {
    this.#settings = settings
    this.#meter = new TrafficMeter(settings)
  }

  mayDial(broker: Address): boolean {
    return (
      this.#settings.isAllowed(broker) ||
      this.seeds.some(({ host, port }) => host === broker.host && port === broker.port)
    )
  }

  find(broker: Address, lane: Lane): PooledConnection | undefined {
    let address = this.#addresses.get(broker)
    if (address === undefined) this.#addresses.set(broker, (address = addressText(broker)))
    return this.#slots.get(lane)?.get(address)
  }

  /** `options` count only if the lane has no connection to the broker yet. */
  async open(broker: Address, lane: Lane, signal: AbortSignal, options?: DriverOptions): Promise<PooledConnection> {
    const dial = (shared: AbortSignal): Promise<PooledConnection> =>
      this.#track(this.#dial(broker, lane, shared, options))
    return this.find(broker, lane) ?? this.#dialing.join(`${lane} ${addressText(broker)}`, signal, dial)
  }

  async use<Result>(
    broker: Address,
    lane: Lane,
    signal: AbortSignal,
    work: (driver: Driver) => Promise<Result>,
    options?: DriverOptions,
  ): Promise<Result> {
    const connection = this.find(broker, lane) ?? (await this.open(broker, lane, signal, options))
    connection.users++
    try {
      return await work(connection.driver)
    } finally {
      connection.release()
    }
  }

  /** The first lane of a kind that nobody else has to this broker, until `unreserve`. */
  reserve(broker: Address, kind: string): Lane {
    let index = 0
    while (this.#reserved.has(`${kind} ${index} ${addressText(broker)}`)) index++
    this.#reserved.add(`${kind} ${index} ${addressText(broker)}`)
    return `${kind} ${index}`
  }

  unreserve(broker: Address, lane: Lane): void {
    this.#reserved.delete(`${lane} ${addressText(broker)}`)
  }

  closeLane(lane: Lane): void {
    for (const connection of this.#slots.get(lane)?.values() ?? []) connection.close()
  }

  /** Callers that wait for a dial must be aborted first. */
  async close(): Promise<void> {
    this.#meter.stop()
    while (this.#unfinished.size > 0) {
      for (const lane of this.#slots.keys()) this.closeLane(lane)
      await Promise.all(this.#unfinished)
    }
  }

  #track<Result>(work: Promise<Result>): Promise<Result> {
    const forget = (): boolean => this.#unfinished.delete(settled)
    const settled: Promise<unknown> = work.then(forget, forget)
    this.#unfinished.add(settled)
    return work
  }

  async #dial(
    { host, port }: Address,
    lane: Lane,
    signal: AbortSignal,
    options: DriverOptions | undefined,
  ): Promise<PooledConnection> {
    const broker = { host, port }
    const { emit, idleTimeoutMs } = this.#settings
    if (!this.mayDial(broker)) {
      emit({ type: 'brokerRefused', broker })
      throw new KafkaWireError(
        'BROKER_NOT_ALLOWED',
        `the cluster advertises ${printable(addressText(broker))}, which is not in allowedBrokers`,
      )
    }
    const driver = await this.#dialAfterBackoff(broker, signal, options)
    const address = addressText(broker)
    const remove = (): void => {
      const inLane = this.#slots.get(lane)
      if (inLane?.get(address) === connection) inLane.delete(address)
      if (inLane?.size === 0) this.#slots.delete(lane)
    }
    const connection = new PooledConnection(driver, idleTimeoutMs, remove, () => this.onLoss())
    this.#slots.set(lane, (this.#slots.get(lane) ?? new Map<string, PooledConnection>()).set(address, connection))
    this.versionsAt.set(address, (this.latestVersions = driver.versions))
    this.#meter.watch(address, driver)
    void this.#track(driver.closed).then((error) => {
      connection.close()
      if (error === undefined) return
      this.onLoss()
      emit({ type: 'connectionLost', broker, error })
    })
    return connection
  }

  async #dialAfterBackoff(broker: Address, signal: AbortSignal, options: DriverOptions | undefined): Promise<Driver> {
    const { connectTimeout, reconnectBackoff } = this.#settings
    const address = addressText(broker)
    const { count = 0, nextDialAt = 0 } = this.#failures.get(address) ?? {}
    if (nextDialAt > performance.now()) await pause(nextDialAt - performance.now(), signal)
    try {
      const driver = await this.#connect(broker, {
        ...options,
        signal,
        connectTimeoutMs: Math.max(1, backoffMs(connectTimeout, count)),
      })
      this.#failures.delete(address)
      return driver
    } catch (error) {
      if (!signal.aborted)
        this.#failures.set(address, {
          count: count + 1,
          nextDialAt: performance.now() + backoffMs(reconnectBackoff, count),
        })
      throw error
    }
  }

  #connect(broker: Address, own: DriverOptions): Promise<Driver> {
    const { driver, dial, emit } = this.#settings
    return openAt(addressText(broker), (signal) => dial(broker, signal), {
      ...driver,
      ...own,
      brokerHost: broker.host,
      onEvent: (event) => (event.type === 'throttled' || event.type === 'deviation') && emit({ ...event, broker }),
    })
  }
}
