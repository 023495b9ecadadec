import { show } from '../codec/describe.js'
import { invalidValue } from '../codec/errors.js'
import { checkKeys, optionalFunction } from '../codec/values.js'
import { notify } from '../common/options.js'
import { parseServers, type Address } from '../common/address.js'
import { warnOfOwnFault } from '../node/listeners.js'
import type { ServerEvent } from '../server/events.js'
import { FilterRouter } from './filter-router.js'
import type { Filter } from './filter.js'
import { NETWORK_OPTIONS, proxySettingsOf, type ProxyNetworkOptions } from './options.js'
import { ProxyServer } from './proxy-server.js'

export interface StartProxyOptions extends ProxyNetworkOptions {
  /** The first is outermost: it sees a request first, and its response last. */
  filters?: readonly Filter[]
  /** For the APIs that have no filter of their own, other than ApiVersions and SASL. The default is `'pass'`. */
  unfiltered?: 'pass' | 'refuse'
  /** Without it, what a filter throws becomes a process warning. */
  onEvent?: (event: ServerEvent) => void
}

export interface KafkaProxy {
  /** The port to bootstrap from. */
  readonly port: number
  /** That port, as `host:port`. */
  readonly bootstrapServers: string
  /** Closes every port and connection. */
  close(): Promise<void>
}

/** Stands before a whole cluster: each broker gets a port here, and clients are told only of those. */
export async function startProxy(
  bootstrapServers: string | readonly (string | Address)[],
  options: StartProxyOptions = {},
): Promise<KafkaProxy> {
  const seeds = parseServers('bootstrapServers', bootstrapServers)
  const { filters = [], unfiltered = 'pass' } = checkKeys('options', options, [
    ...NETWORK_OPTIONS,
    'filters',
    'unfiltered',
    'onEvent',
  ])
  if (unfiltered !== 'pass' && unfiltered !== 'refuse')
    throw invalidValue('unfiltered', `${show(unfiltered)} is not 'pass' or 'refuse'`)
  const settings = proxySettingsOf(options)
  const router = new FilterRouter(filters, { ...settings, refusesUnfiltered: unfiltered === 'refuse' })
  const onEvent = optionalFunction('onEvent', options.onEvent) ?? warnOfOwnFault
  const server = new ProxyServer(settings, router, (event) => notify<ServerEvent>(onEvent, event))
  await server.start(seeds)
  return { port: server.port, bootstrapServers: server.bootstrapServers, close: () => server.close() }
}
