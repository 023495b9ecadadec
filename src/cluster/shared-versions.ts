import { addressText, type Address } from '../common/address.js'
import { onAbort } from '../common/timers.js'
import type { Versions } from '../frame/versions.js'
import type { Directory } from './directory.js'

/** A broker that is slower than this counts once it has a connection. */
const HANDSHAKE_MS = 2000

/** The versions that every broker speaks. They differ from one broker's while a cluster is being upgraded. */
export class SharedVersions {
  readonly #directory: Directory
  /** The addresses that were dialed to learn their versions, whether or not they answered. */
  readonly #asked = new Set<string>()
  #shared: { versions: Versions; latest: Versions; brokers: Directory['brokers'] } | undefined
  /** Set while brokers are being asked. */
  #waiting: (() => void)[] | undefined

  constructor(directory: Directory) {
    this.#directory = directory
  }

  get isAsking(): boolean {
    return this.#waiting !== undefined
  }

  /** Undefined if `learn` must come first. */
  get current(): Versions | undefined {
    const { brokers, pool } = this.#directory
    if (this.#waiting !== undefined || pool.latestVersions === undefined) return undefined
    if (this.#shared?.brokers === brokers && this.#shared.latest === pool.latestVersions) return this.#shared.versions
    if (this.#unasked().length > 0) return undefined
    this.#shared = { versions: this.known(), latest: pool.latestVersions, brokers }
    return this.#shared.versions
  }

  /** What the brokers share that have had a connection. Features are the whole cluster's, so the latest are used. */
  known(): Versions {
    const { brokers, pool } = this.#directory
    const all = [...brokers.values()].flatMap((broker) => pool.versionsAt.get(addressText(broker)) ?? [])
    return pool.latestVersions!.capped((key) => Math.min(...all.map((one) => one.rangeOfKey(key)?.[1] ?? -1)))
  }

  /** Connects to the brokers that have had no connection. Callers go on in the order in which they came. */
  learn(signal: AbortSignal): Promise<void> {
    if (this.#waiting === undefined) void this.#askAll((this.#waiting = []))
    return new Promise((resolve, reject) => {
      const stopListening = onAbort(signal, reject)
      this.#waiting!.push(() => (stopListening(), resolve()))
    })
  }

  #unasked(): Address[] {
    const { brokers, pool } = this.#directory
    const isNew = (address: string): boolean => !this.#asked.has(address) && !pool.versionsAt.has(address)
    return [...brokers.values()].filter((broker) => isNew(addressText(broker)) && pool.mayDial(broker))
  }

  async #askAll(waiting: (() => void)[]): Promise<void> {
    const directory = this.#directory
    const unasked = this.#unasked()
    for (const broker of unasked) this.#asked.add(addressText(broker))
    const scope = directory.scope(undefined, HANDSHAKE_MS)
    await Promise.allSettled(unasked.map((broker) => directory.pool.open(broker, 'requests', scope.signal)))
    scope.release()
    // Those who were woken run in the next microtasks. A call that comes before them joins the end of the line.
    while (waiting.length > 0) await Promise.resolve(waiting.splice(0).forEach((resume) => resume()))
    this.#waiting = undefined
  }
}
