import { KafkaWireError } from '../codec/errors.js'
import { MAX_PORT } from '../codec/protocol.js'
import { checkInteger } from '../codec/values.js'
import { addressText, type Address } from '../common/address.js'
import type { ProxySettings } from './options.js'

export interface Broker extends Address {
  nodeId: number
}

/** Opens a port whose clients go to `broker`, at the address that it has when they connect. */
export type OpenPort = (port: number, broker: Broker) => Promise<number>

const MAX_BROKERS = 1000

/** The proxy's port for each broker. */
export class BrokerPorts {
  readonly #fixedPortOf: ProxySettings['brokerPort']
  readonly #openPort: OpenPort
  readonly #entries = new Map<string, { broker: Broker; opened: Promise<unknown>; port?: number }>()

  constructor(fixedPortOf: ProxySettings['brokerPort'], openPort: OpenPort) {
    this.#fixedPortOf = fixedPortOf
    this.#openPort = openPort
  }

  /** Undefined until it is open. A fixed port follows its broker to a new address. */
  portOf({ nodeId, host, port }: Broker): number | undefined {
    const entry = this.#entries.get(this.#keyOf({ nodeId, host, port }))
    if (entry !== undefined) Object.assign(entry.broker, { host, port })
    return entry?.port
  }

  async open({ nodeId, host, port }: Broker): Promise<void> {
    const broker = { nodeId, host, port }
    const key = this.#keyOf(broker)
    if (!this.#entries.has(key)) {
      if (this.#entries.size >= MAX_BROKERS)
        throw new KafkaWireError('LIMIT_EXCEEDED', `the cluster has advertised more than ${MAX_BROKERS} addresses`)
      const wanted = this.#fixedPortOf
        ? checkInteger(`brokerPort(${nodeId})`, this.#fixedPortOf(nodeId), 0, MAX_PORT, 'a port')
        : 0
      const opened = this.#openPort(wanted, broker).then(
        (ownPort) => (this.#entries.get(key)!.port = ownPort),
        (error: unknown) => {
          // The port may be free at the next response.
          this.#entries.delete(key)
          throw error
        },
      )
      this.#entries.set(key, { broker, opened })
    }
    await this.#entries.get(key)!.opened
  }

  #keyOf(broker: Broker): string {
    return this.#fixedPortOf ? String(broker.nodeId) : `${broker.nodeId} ${addressText(broker)}`
  }
}
