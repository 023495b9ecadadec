import { isIP } from 'node:net'
import { quote } from '../codec/describe.js'
import { KafkaWireError, invalidValue } from '../codec/errors.js'
import { MAX_PORT } from '../codec/protocol.js'
import { checkInteger } from '../codec/values.js'
import { addressText, parseAddress, type Address } from '../common/address.js'
import type { Timer } from '../common/timers.js'
import { asError } from '../server/call.js'
import type { Broker } from '../server/reports.js'
import type { ProxySettings } from './options.js'

/** Where a client's connection goes. */
export interface BrokerChoice {
  /** The broker that the client dialed, or -1 if any will do. */
  readonly nodeId: number
  /** In the order in which to try them. */
  candidates(): readonly Broker[]
  onReached?(broker: Broker): void
  /** The client asked by SNI for this name, which no known broker has. */
  readonly unknownName?: string
}

export interface DirectoryHost {
  /** Gives the port on which the proxy takes a broker's clients. */
  listen(port: number, choice: BrokerChoice): Promise<number>
  stopListening(port: number): void
  onFailure(error: Error, broker: Broker): void
}

interface Entry {
  broker: Broker
  choice: BrokerChoice
  port?: number
  /** Undefined while the proxy cannot serve the broker. */
  advertised?: Address
  opening?: Promise<void>
  retryAt: number
  lastFailure?: string
}

const ANY_NODE_ID = -1
const MAX_BROKERS = 1000
const RETRY_AFTER_MS = 1000
/** Brokers do not all learn of a new one at the same time, so one list without it does not show that it has left. */
const RETIRE_AFTER_MS = 5000
const MAX_RETIRING = 32
/** Nothing listens here. A broker's own port may be another program's, which must not get clients or their passwords. */
const REFUSING_PORT = 1

/** The brokers that a proxy knows: where each one is, and where its clients are sent. A port follows its node id. */
export class BrokerDirectory {
  readonly bootstrap: BrokerChoice
  readonly #settings: ProxySettings
  readonly #host: DirectoryHost
  readonly #entries = new Map<number, Entry>()
  readonly #retiring = new Map<Entry, Timer>()

  constructor(seeds: readonly Address[], settings: ProxySettings, host: DirectoryHost) {
    this.#settings = settings
    this.#host = host
    let lastReached = ''
    this.bootstrap = {
      nodeId: ANY_NODE_ID,
      onReached: (broker) => (lastReached = addressText(broker)),
      candidates: () => {
        const known = [...this.#entries.values()].map(({ broker }) => broker)
        const all = [...seeds.map((seed) => ({ nodeId: ANY_NODE_ID, ...seed })), ...known]
        const byAddress = new Map(all.map((broker) => [addressText(broker), broker]))
        const first = byAddress.get(lastReached)
        return [...new Set([...(first ? [first] : []), ...byAddress.values()])]
      },
    }
  }

  /** For a broker that `learn` has had. */
  advertisedAddressOf(nodeId: number): Address {
    return this.#entries.get(nodeId)?.advertised ?? { host: this.#settings.advertisedHost, port: REFUSING_PORT }
  }

  /** For a client of the shared port, by the name that it gave in SNI. */
  choiceOf(serverName: string | undefined): BrokerChoice {
    if (serverName === undefined || isSameHost(serverName, this.#settings.advertisedHost)) return this.bootstrap
    for (const { advertised, choice } of this.#entries.values())
      if (advertised && isSameHost(serverName, advertised.host)) return choice
    return { ...this.bootstrap, unknownName: serverName }
  }

  /** Notes the addresses and opens the ports. One broker's failure goes to `onFailure`, and does not stop the others. */
  async learn(brokers: readonly Broker[], isWholeCluster: boolean): Promise<void> {
    if (isWholeCluster && brokers.length > 0) this.#retireAllBut(new Set(brokers.map(({ nodeId }) => nodeId)))
    const entries = brokers.map((broker) => this.#note(broker))
    if (entries.includes(undefined)) {
      const error = new KafkaWireError('LIMIT_EXCEEDED', `the cluster has more than ${MAX_BROKERS} brokers`)
      this.#host.onFailure(error, brokers[entries.indexOf(undefined)])
    }
    for (const entry of entries)
      if (entry && !entry.advertised && performance.now() >= entry.retryAt)
        await (entry.opening ??= this.#open(entry).finally(() => (entry.opening = undefined)))
  }

  close(): void {
    for (const entry of this.#retiring.keys()) this.#forget(entry)
  }

  #note({ nodeId, host, port }: Broker): Entry | undefined {
    if (!this.#entries.has(nodeId) && this.#entries.size >= MAX_BROKERS) return undefined
    const broker = { nodeId, host, port }
    const entry: Entry = this.#entries.get(nodeId) ?? {
      broker,
      choice: { nodeId, candidates: () => [entry.broker] },
      retryAt: 0,
    }
    entry.broker = broker
    this.#entries.set(nodeId, entry)
    this.#stopRetiring(entry)
    return entry
  }

  async #open(entry: Entry): Promise<void> {
    const { brokerPort, advertisedAddress, advertisedHost, routeBySni } = this.#settings
    const { nodeId } = entry.choice
    try {
      const wanted = brokerPort ? checkInteger(`brokerPort(${nodeId})`, brokerPort(nodeId), 0, MAX_PORT, 'a port') : 0
      const port = (entry.port ??= await this.#host.listen(wanted, entry.choice))
      if (this.#entries.get(nodeId) !== entry) return this.#host.stopListening(port)
      const path = `advertisedAddress(${nodeId})`
      const address = parseAddress(
        path,
        advertisedAddress ? advertisedAddress(nodeId, port) : { host: advertisedHost, port },
      )
      if (routeBySni) this.#checkServerName(path, address.host)
      entry.advertised = address
    } catch (thrown) {
      const error = asError(thrown)
      entry.retryAt = performance.now() + RETRY_AFTER_MS
      if (error.message !== entry.lastFailure) this.#host.onFailure(error, entry.broker)
      entry.lastFailure = error.message
    }
  }

  /** With any of these names, a broker's clients would reach another broker, and nothing would say so. */
  #checkServerName(path: string, name: string): void {
    if (isIP(name) !== 0 || !name.includes('.'))
      throw invalidValue(path, `${quote(name)} is not a host name with a dot, and Java's client sends no other in SNI`)
    if (this.choiceOf(name).unknownName === undefined)
      throw invalidValue(
        path,
        `${quote(name)} is also advertisedHost or another broker's name, so SNI cannot tell them apart`,
      )
  }

  #retireAllBut(listed: ReadonlySet<number>): void {
    for (const [nodeId, entry] of this.#entries) {
      if (listed.has(nodeId)) this.#stopRetiring(entry)
      else if (!this.#retiring.has(entry))
        this.#retiring.set(entry, setTimeout(() => this.#forget(entry), RETIRE_AFTER_MS).unref())
    }
    for (const entry of [...this.#retiring.keys()].slice(0, -MAX_RETIRING)) this.#forget(entry)
  }

  #stopRetiring(entry: Entry): void {
    clearTimeout(this.#retiring.get(entry))
    this.#retiring.delete(entry)
  }

  /** Its connections stay, for as long as the broker keeps them. */
  #forget(entry: Entry): void {
    this.#stopRetiring(entry)
    this.#entries.delete(entry.choice.nodeId)
    if (entry.port !== undefined) this.#host.stopListening(entry.port)
  }
}

function isSameHost(left: string, right: string): boolean {
  const normalized = (name: string): string => name.toLowerCase().replace(/\.$/, '')
  return normalized(left) === normalized(right)
}
