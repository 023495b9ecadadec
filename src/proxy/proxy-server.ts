import { KafkaWireError, atPath } from '../codec/errors.js'
import { addressText, type Address } from '../common/address.js'
import { ConnectionError } from '../common/connection-error.js'
import { MAX_DELAY_MS, type Timer } from '../common/timers.js'
import { Listeners, type Tap } from '../node/listeners.js'
import type { Certificates } from '../node/tls-options.js'
import { asError } from '../server/call.js'
import { asOutage, errorEvent, type Broker, type Reporter } from '../server/reports.js'
import { BrokerDirectory, type BrokerChoice } from './broker-directory.js'
import type { ProxySettings } from './options.js'
import type { OwnRequests } from './own-requests.js'
import { Relay, type RelayParts } from './relay.js'
import { ResponseRewriter } from './response-rewriter.js'
import type { Router } from './router.js'
import { TopicCache } from './topic-directory.js'
import { Upstream } from './upstream.js'

/** A proxy's ports: one to bootstrap from, and one for each broker unless they all share the first. */
export class ProxyServer {
  port = 0
  readonly #listeners: Listeners
  readonly #parts: RelayParts
  readonly #tap: Tap | undefined
  /** Until the proxy has started, a broker that it cannot serve fails the start. */
  #startFailures: Error[] | undefined = []
  #ownConnection: Upstream | undefined
  #refreshTimer: Timer
  #isClosing = false

  constructor(seeds: readonly Address[], settings: ProxySettings, router: Router, reporter: Reporter, tap?: Tap) {
    this.#tap = tap
    const { host, sockets, channel, routeBySni } = settings
    this.#listeners = atPath(
      'listener',
      () => new Listeners(host, sockets, channel.authenticationTimeoutMs, reporter.onEvent),
    )
    const directory = new BrokerDirectory(seeds, settings, {
      listen: async (port, choice) => (routeBySni ? this.port : this.#listen(port, () => choice)),
      stopListening: (port) => void (routeBySni || this.#listeners.stopListening(port)),
      onFailure: (error, broker) => this.#reportUnserved(error, broker),
    })
    const rewriter = new ResponseRewriter(settings, router, directory)
    this.#parts = { settings, router, reporter, directory, rewriter, topics: new TopicCache(), brokersWantLogin: false }
  }

  get bootstrapServers(): string {
    return addressText({ host: this.#parts.settings.advertisedHost, port: this.port })
  }

  /** Fails if no seed answers, the login is refused, or a port is taken. */
  async start(): Promise<void> {
    const { settings, directory } = this.#parts
    const { port, brokerPort, routeBySni } = settings
    // Clients may have fixed addresses from another process, so this one cannot wait for a response that names them.
    const hasFixedAddresses = routeBySni || brokerPort !== undefined
    try {
      const brokers = await this.#askCluster(hasFixedAddresses ? (own) => this.#brokersIfAllowed(own) : undefined)
      this.port = await this.#listen(port, (name) => (routeBySni ? directory.choiceOf(name) : directory.bootstrap))
      await directory.learn(brokers ?? [], true)
      for (const failure of this.#startFailures!) throw failure
      this.#startFailures = undefined
      if (brokers !== undefined) this.#refreshLater()
    } catch (error) {
      await this.close(0)
      throw error
    }
  }

  setCertificates(certificates: Certificates): void {
    this.#listeners.setCertificates(certificates)
  }

  async close(drainMs: number): Promise<void> {
    this.#isClosing = true
    clearTimeout(this.#refreshTimer)
    await Promise.all([this.#listeners.close(drainMs), this.#ownConnection?.close()])
    this.#parts.directory.close()
  }

  async #askCluster<Result>(ask?: (own: OwnRequests) => Promise<Result>): Promise<Result | undefined> {
    const { directory, settings } = this.#parts
    const upstream = new Upstream(directory.bootstrap, settings.upstream, { onProgress() {}, onClose() {} })
    this.#ownConnection = upstream
    return upstream.prepare(ask).finally(() => upstream.close())
  }

  /** Undefined if the cluster wants a login that only the clients have. The proxy then learns of brokers from responses. */
  async #brokersIfAllowed(own: OwnRequests): Promise<Broker[] | undefined> {
    try {
      return await own.brokers()
    } catch (error) {
      const isRefused = error instanceof ConnectionError && error.code === 'CONNECTION_CLOSED'
      if (isRefused && !this.#parts.settings.answersSasl) return undefined
      throw error
    }
  }

  #refreshLater(): void {
    const { settings, directory, reporter } = this.#parts
    if (this.#isClosing || settings.brokerRefreshMs === Infinity) return
    const refresh = async (): Promise<void> => {
      try {
        await directory.learn((await this.#askCluster((own) => own.brokers()))!, true)
      } catch (error) {
        if (!this.#isClosing) reporter.onEvent(errorEvent(asOutage(asError(error))))
      }
      this.#refreshLater()
    }
    this.#refreshTimer = setTimeout(refresh, Math.min(settings.brokerRefreshMs, MAX_DELAY_MS))
  }

  #reportUnserved(cause: Error, broker: Broker): void {
    if (this.#startFailures) return void this.#startFailures.push(cause)
    const message = `clients cannot reach broker ${broker.nodeId} through the proxy: ${cause.message}`
    const error = asOutage(new KafkaWireError('CONNECT_FAILED', message, { cause }))
    this.#parts.reporter.onEvent(errorEvent(error, { remoteAddress: undefined, broker }))
  }

  #listen(port: number, choiceOf: (serverName: string | undefined) => BrokerChoice): Promise<number> {
    return this.#listeners.listen(port, (transport, client) => {
      const choice = choiceOf(client.serverName)
      const tapped = this.#tap?.(transport, client, choice.nodeId) ?? transport
      return new Relay(tapped, client, choice, this.#parts).connection
    })
  }
}
