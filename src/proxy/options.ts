import type { ConnectionOptions as TlsOptions } from 'node:tls'
import type { ReadSettings } from '../codec/decode-options.js'
import { LENIENT } from '../codec/deviations.js'
import { atPath, invalidValue } from '../codec/errors.js'
import { checkBoolean, checkKeys, checkText, optionalFunction } from '../codec/values.js'
import type { Address } from '../common/address.js'
import { timer } from '../common/options.js'
import { settingsOf, type ConnectionSettings } from '../conn/options.js'
import type { ConnectOptions } from '../node/connect.js'
import { SOCKET_OPTIONS, checkListenHost, checkListenPort, type SocketOptions } from '../node/listeners.js'
import { tlsOptionsOf } from '../node/tls-options.js'
import {
  CHANNEL_OPTIONS,
  channelSettingsOf,
  type ChannelOptions,
  type ChannelSettings,
} from '../server/channel-options.js'
import { refuseOpenAccess } from './open-access.js'

/**
 * How clients reach the proxy, and the limits on their requests. With no `sasl` here or upstream, a client's own SASL
 * passes through, and GSSAPI does so only after SaslHandshake v1. Until the broker has served such a connection, no filter's
 * own answer is sent, and no frame above 512 KiB is read. To find that out, the proxy may send an ApiVersions and a Metadata of
 * its own. Once any client has used SASL, only the filters of ApiVersions and SASL run before a login.
 */
export interface ListenerOptions extends ChannelOptions, SocketOptions {}

/**
 * How the proxy reaches the brokers, and the limits on their responses. With `sasl` or a client certificate, every client
 * acts as that user. A `secureContext` counts as a certificate, since Node does not show what it holds. With `sasl`, the
 * proxy logs in on each connection, and again before a request that comes after about half the session.
 */
export type UpstreamOptions = Pick<ConnectOptions, 'tls' | 'sasl' | 'mapAddress' | 'maxFrameBytes' | 'maxElements'>

/** What `startProxy` and the `Proxy` for tests both take. */
export interface ProxyNetworkOptions {
  /** The default is 127.0.0.1. */
  host?: string
  /** What clients are told to dial. The default is `host`. */
  advertisedHost?: string
  /** The port to bootstrap from. The default is any free one. */
  port?: number
  /**
   * Each broker's port. The default is any free one. If a new broker's port is taken, that is reported as an outage, and
   * the broker is advertised at port 1, where nothing listens, until its own is free.
   */
  brokerPort?: (nodeId: number) => number
  /** What clients are told to dial for a broker, whose clients the proxy takes on `port`. The default is `advertisedHost` and that port. */
  advertisedAddress?: (nodeId: number, port: number) => Address | string
  /**
   * All brokers share `port`, and are told apart by the host of `advertisedAddress`, which clients send in TLS. A client
   * that sends `advertisedHost` or no name reaches any broker. Other names are refused.
   */
  routeBySni?: boolean
  /**
   * With `brokerPort` or `routeBySni`, how often the proxy asks the cluster for its brokers. It cannot ask a cluster that
   * wants a login which only the clients have. The default is 10,000, and null turns it off.
   */
  brokerRefreshMs?: number | null
  listener?: ListenerOptions
  upstream?: UpstreamOptions
  /** Lets anyone who reaches `host` act as the user of `upstream.sasl`, or of the certificate in `upstream.tls`. */
  allowUnauthenticatedRemoteClients?: boolean
}

export const NETWORK_OPTIONS = [
  'host',
  'advertisedHost',
  'port',
  'brokerPort',
  'advertisedAddress',
  'routeBySni',
  'brokerRefreshMs',
  'listener',
  'upstream',
  'allowUnauthenticatedRemoteClients',
] as const

export interface UpstreamSettings {
  tls: TlsOptions | undefined
  mapAddress: ConnectOptions['mapAddress']
  /** For the proxy's own requests, and for reading any response. */
  connection: ConnectionSettings
}

export interface ProxySettings {
  host: string
  advertisedHost: string
  port: number
  brokerPort: ProxyNetworkOptions['brokerPort']
  advertisedAddress: ProxyNetworkOptions['advertisedAddress']
  routeBySni: boolean
  brokerRefreshMs: number
  sockets: SocketOptions
  channel: ChannelSettings
  upstream: UpstreamSettings
  /** For requests. */
  read: ReadSettings
  /** False where a client's SASL passes through. */
  answersSasl: boolean
}

function upstreamSettingsOf({ tls = false, sasl, mapAddress, ...limits }: UpstreamOptions): UpstreamSettings {
  return {
    tls: tlsOptionsOf(tls),
    mapAddress: optionalFunction('mapAddress', mapAddress),
    connection: settingsOf({ clientId: 'kafka-wire-proxy', sasl, ...limits, lenient: true }),
  }
}

function checkRouteBySni({
  routeBySni = false,
  listener,
  advertisedAddress,
  brokerPort,
}: ProxyNetworkOptions): boolean {
  if (!checkBoolean('routeBySni', routeBySni)) return false
  if (!listener?.tls) throw invalidValue('routeBySni', 'needs listener.tls, since SNI is a part of TLS')
  if (!advertisedAddress) throw invalidValue('routeBySni', 'needs advertisedAddress, to give each broker a name')
  if (brokerPort) throw invalidValue('brokerPort', 'has no use with routeBySni, under which all brokers share one port')
  return true
}

export function proxySettingsOf(options: ProxyNetworkOptions): ProxySettings {
  const { listener = {}, upstream = {}, allowUnauthenticatedRemoteClients = false } = options
  checkKeys('listener', listener, [...CHANNEL_OPTIONS, ...SOCKET_OPTIONS])
  checkKeys('upstream', upstream, ['tls', 'sasl', 'mapAddress', 'maxFrameBytes', 'maxElements'])
  const host = checkListenHost(options.host)
  if (!checkBoolean('allowUnauthenticatedRemoteClients', allowUnauthenticatedRemoteClients))
    refuseOpenAccess(host, listener, upstream)
  const channel = atPath('listener', () => channelSettingsOf(listener))
  return {
    host,
    advertisedHost: checkText('advertisedHost', options.advertisedHost ?? host),
    port: checkListenPort('port', options.port),
    brokerPort: optionalFunction('brokerPort', options.brokerPort),
    advertisedAddress: optionalFunction('advertisedAddress', options.advertisedAddress),
    routeBySni: checkRouteBySni(options),
    brokerRefreshMs: timer('brokerRefreshMs', options.brokerRefreshMs, 10_000),
    sockets: listener,
    channel,
    upstream: atPath('upstream', () => upstreamSettingsOf(upstream)),
    read: { ...channel.read, tolerance: LENIENT },
    answersSasl: (listener.sasl ?? upstream.sasl) !== undefined,
  }
}
