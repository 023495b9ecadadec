import { ConnectionError } from '../common/connection-error.js'
import { addressText, type Address } from '../common/address.js'
import { Listeners, type Tap } from '../node/listeners.js'
import { atPath } from '../codec/errors.js'
import type { ServerEvent } from '../server/events.js'
import { BrokerPorts, type Broker } from './broker-ports.js'
import type { ProxySettings } from './options.js'
import type { OwnRequests } from './own-requests.js'
import { Relay, type RelayParts } from './relay.js'
import { ResponseRewriter } from './response-rewriter.js'
import type { Router } from './router.js'
import { TopicCache } from './topic-directory.js'
import { Upstream } from './upstream.js'

const BOOTSTRAP_NODE_ID = -1

/** A proxy's ports: one to bootstrap from, and one for each broker. */
export class ProxyServer {
  port = 0
  readonly #listeners: Listeners
  readonly #ports: BrokerPorts
  readonly #parts: RelayParts
  readonly #tap: Tap | undefined

  constructor(settings: ProxySettings, router: Router, onEvent: (event: ServerEvent) => void, tap?: Tap) {
    this.#tap = tap
    const { host, sockets, channel, brokerPort } = settings
    this.#listeners = atPath('listener', () => new Listeners(host, sockets, channel.authenticationTimeoutMs, onEvent))
    this.#ports = new BrokerPorts(brokerPort, (port, broker) => this.#listen(port, broker.nodeId, [broker]))
    const rewriter = new ResponseRewriter(settings, router, this.#ports)
    this.#parts = { settings, router, onEvent, rewriter, topics: new TopicCache(), brokersWantLogin: false }
  }

  get bootstrapServers(): string {
    return addressText({ host: this.#parts.settings.advertisedHost, port: this.port })
  }

  /** Fails if no seed accepts a connection, the login is refused, or a port is taken. */
  async start(seeds: readonly Address[]): Promise<void> {
    const { port, upstream: settings, brokerPort } = this.#parts.settings
    const upstream = new Upstream(seeds, settings, { onProgress() {}, onClose() {} })
    try {
      const brokers = await upstream.prepare(brokerPort && ((own) => this.#brokersOf(own)))
      for (const broker of brokers ?? []) await this.#ports.open(broker)
      this.port = await this.#listen(port, BOOTSTRAP_NODE_ID, seeds)
    } catch (error) {
      await this.close()
      throw error
    } finally {
      await upstream.close()
    }
  }

  close(): Promise<void> {
    return this.#listeners.close()
  }

  async #brokersOf(own: OwnRequests): Promise<Broker[]> {
    await own.versions()
    try {
      return await own.brokers()
    } catch (error) {
      // The cluster wants a login that only the clients have. Each port then opens when a response first names its broker.
      const isRefused = error instanceof ConnectionError && error.code === 'CONNECTION_CLOSED'
      if (isRefused && !this.#parts.settings.answersSasl) return []
      throw error
    }
  }

  #listen(port: number, nodeId: number, brokers: readonly Address[]): Promise<number> {
    return this.#listeners.listen(
      port,
      (transport, client) =>
        new Relay(this.#tap?.(transport, client, nodeId) ?? transport, client, nodeId, brokers, this.#parts).connection,
    )
  }
}
