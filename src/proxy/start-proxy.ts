import type { ConnectionOptions as TlsOptions } from 'node:tls'
import { show } from '../codec/describe.js'
import { invalidValue } from '../codec/errors.js'
import { checkKeys } from '../codec/values.js'
import { parseServers, type Address } from '../common/address.js'
import type { Certificates } from '../node/tls-options.js'
import { processWarnings } from '../node/warnings.js'
import { drainMsOf, type CloseOptions } from '../server/closing.js'
import { REPORT_OPTIONS, reporterOf, type ReportOptions } from '../server/reports.js'
import { FilterRouter } from './filter-router.js'
import type { Filter } from './filter.js'
import { NETWORK_OPTIONS, proxySettingsOf, type ProxyNetworkOptions } from './options.js'
import { ProxyServer } from './proxy-server.js'

export interface StartProxyOptions extends ProxyNetworkOptions, ReportOptions {
  /** The first is outermost: it sees a request first, and its response last. */
  filters?: readonly Filter[]
  /** For the APIs that have no filter of their own, other than ApiVersions and SASL. The default is `'pass'`. */
  unfiltered?: 'pass' | 'refuse'
}

export interface KafkaProxy {
  /** The port to bootstrap from. */
  readonly port: number
  /** That port, as `host:port`. */
  readonly bootstrapServers: string
  /** Replaces those of `listener.tls` for new connections. If Node refuses them, it throws, and the old ones stay in use. */
  setCertificates(certificates: Certificates): void
  /** Replaces the whole of `upstream.tls` for new connections to brokers. If it throws, the old options stay in use. */
  setUpstreamTls(tls: true | TlsOptions): void
  /**
   * Closes every port, and each connection once its requests are answered. After `drainMs` it closes the rest. A second
   * call with a shorter time cuts the wait.
   */
  close(options?: CloseOptions): Promise<void>
}

/**
 * Stands before a whole cluster: each broker gets a port here, and clients are told only of those. It rejects if no seed
 * answers, its login is refused or a port is taken. It hides the versions whose addresses it could not read.
 *
 * All that a client sent before it left is delivered, unless the broker is silent for 30 seconds, and after a half-close
 * it is answered. The proxy stops reading when 16 MiB of frames and decoded bodies wait in or behind a filter.
 */
export async function startProxy(
  bootstrapServers: string | readonly (string | Address)[],
  options: StartProxyOptions = {},
): Promise<KafkaProxy> {
  const seeds = parseServers('bootstrapServers', bootstrapServers)
  const { filters = [], unfiltered = 'pass' } = checkKeys('options', options, [
    ...NETWORK_OPTIONS,
    'filters',
    'unfiltered',
    ...REPORT_OPTIONS,
  ])
  if (unfiltered !== 'pass' && unfiltered !== 'refuse')
    throw invalidValue('unfiltered', `${show(unfiltered)} is not 'pass' or 'refuse'`)
  const settings = proxySettingsOf(options)
  const router = new FilterRouter(filters, { ...settings, refusesUnfiltered: unfiltered === 'refuse' })
  const server = new ProxyServer(seeds, settings, router, reporterOf(options, processWarnings()))
  await server.start()
  return {
    port: server.port,
    bootstrapServers: server.bootstrapServers,
    setCertificates: (certificates) => server.setCertificates(certificates),
    setUpstreamTls(tls) {
      if (!tls) throw invalidValue('tls', `${show(tls)} would turn TLS off`)
      // All the options are checked again, since a certificate gives the proxy an identity.
      settings.upstream.tls = proxySettingsOf({ ...options, upstream: { ...options.upstream, tls } }).upstream.tls
    },
    close: async (closeOptions) => server.close(drainMsOf(closeOptions)),
  }
}
