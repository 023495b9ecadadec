import { sockets } from '#sockets'
import { show } from '../codec/describe.js'
import { invalidValue, type KafkaWireError } from '../codec/errors.js'
import {
  checkArray,
  checkBoolean,
  checkInteger,
  checkKeys,
  checkObject,
  checkText,
  optionalFunction,
  orDefault,
} from '../codec/values.js'
import { parseAddress, parseServers, type Address } from '../common/address.js'
import { count, notify, timer } from '../common/options.js'
import type { Backoff } from '../common/retry.js'
import { driverSettingsOf, type DriverOptions } from '../conn/driver-options.js'
import type { DeviationEvent, Traffic } from '../conn/events.js'
import { CONNECTION_OPTIONS } from '../conn/options.js'
import type { Transport } from '../conn/transport.js'

export interface DialContext<Tls = object> {
  signal: AbortSignal
  /** Present if the connection must use TLS, which is then the dialer's job. */
  tls: Tls | undefined
  sendBufferBytes: number | undefined
  receiveBufferBytes: number | undefined
}

export type Dialer<Tls = object> = (broker: Address, context: DialContext<Tls>) => Transport | Promise<Transport>

type AddressMapper = (broker: Address) => Address | string | Promise<Address | string>

/** A runtime's own TCP, TLS and DNS. */
export interface Sockets {
  tlsOptionsOf(tls: boolean | object): object | undefined
  dialBroker(
    broker: Address,
    tls: object | undefined,
    map: AddressMapper | undefined,
    signal: AbortSignal,
  ): Promise<Transport>
  resolveSeed(seed: Address, usesCanonicalNames: boolean): Promise<Address[]>
}

export interface ClusterStats {
  type: 'stats'
  elapsedMs: number
  perSecond: Traffic
  /** By `host:port`, with the option `statsPerBroker`. */
  perBroker?: Map<string, Traffic>
}

/** New types may be added. */
export type ClusterEvent =
  | ClusterStats
  /** What was sent on it with acks 0 may be lost. */
  | { type: 'connectionLost'; broker: Address; error: KafkaWireError }
  | { type: 'brokerRefused'; broker: Address }
  | { type: 'throttled'; broker: Address; throttleTimeMs: number }
  | (DeviationEvent & { broker: Address })
  /** Another cluster answers at the addresses of the first. Requests go to it from now on. */
  | { type: 'clusterChanged'; clusterId: string; newClusterId: string }

/**
 * A connection's options, and those for a whole cluster. Null turns a timer off. `connectMaxRetries` defaults to 0
 * here, because the cluster retries by itself. Each backoff has 20% of jitter.
 */
export interface ClusterOptions<Tls extends object = object> extends Omit<
  DriverOptions,
  'brokerHost' | 'onEvent' | 'supervisor' | 'unrefWhenIdle'
> {
  /** `host:port`, with commas between or as a list. */
  bootstrapServers: string | readonly (string | Address)[]
  /** Opens a transport to a broker, and resolves its host name. Outside Node it is required. */
  dial?: Dialer<Tls>
  /** True, or Node's TLS options, as for `connect` of `kafka-wire/node`. */
  tls?: boolean | Tls
  /** Where Node's sockets dial for a broker's address, such as a tunnel. TLS still checks the broker's name. */
  mapAddress?: AddressMapper
  /** Only handed to `dial`. */
  sendBufferBytes?: number
  receiveBufferBytes?: number
  /** As Java's `client.dns.lookup`. The default is `'use_all_dns_ips'`. */
  dnsLookup?: 'use_all_dns_ips' | 'resolve_canonical_bootstrap_servers_only'
  /** With 0, the default, connecting fails if no seed resolves. With more it returns, and calls wait this long for DNS. */
  bootstrapResolveTimeoutMs?: number
  /** `connectTimeoutMs` doubles with each failure, up to this. The default is 30,000. */
  connectTimeoutMaxMs?: number
  /** The backoff before redialing a broker that failed. The defaults are 50, doubling to 1000. */
  reconnectBackoffMs?: number
  reconnectBackoffMaxMs?: number
  /** The backoff before retrying a request. The defaults are 100, doubling to 1000. */
  retryBackoffMs?: number
  retryBackoffMaxMs?: number
  /** An unused connection is closed after this long. The default is 540,000. */
  idleTimeoutMs?: number | null
  /** How long a leader is cached. The default is 300,000. */
  metadataMaxAgeMs?: number
  /** Hosts or `host:port` pairs. No other address that a broker advertises is looked up or dialed. Seeds are exempt. */
  allowedBrokers?: readonly string[]
  /** How many `statsIntervalMs` a rate covers. The default is 1. */
  statsSamples?: number
  /** Adds each broker's own rates to `stats` events. The default is false. */
  statsPerBroker?: boolean
  onEvent?: (event: ClusterEvent) => void
}

export interface ClusterSettings {
  seeds: Address[]
  driver: DriverOptions
  dial(broker: Address, signal: AbortSignal): Transport | Promise<Transport>
  /** Undefined where host names are the caller's to resolve. */
  resolveSeed: ((seed: Address) => Promise<Address[]>) | undefined
  bootstrapResolveTimeoutMs: number
  operationTimeoutMs: number
  connectTimeout: Backoff
  reconnectBackoff: Backoff
  retryBackoff: Backoff
  idleTimeoutMs: number
  metadataMaxAgeMs: number
  isAllowed(broker: Address): boolean
  stats: { intervalMs: number; samples: number; perBroker: boolean }
  emit(event: ClusterEvent): void
}

const DRIVER_OPTIONS = [...CONNECTION_OPTIONS, 'connectMaxRetries'] as const

export const CLUSTER_OPTIONS = [
  ...DRIVER_OPTIONS,
  'bootstrapServers',
  'dial',
  'sendBufferBytes',
  'receiveBufferBytes',
  'dnsLookup',
  'bootstrapResolveTimeoutMs',
  'tls',
  'mapAddress',
  'connectTimeoutMs',
  'connectTimeoutMaxMs',
  'reconnectBackoffMs',
  'reconnectBackoffMaxMs',
  'retryBackoffMs',
  'retryBackoffMaxMs',
  'idleTimeoutMs',
  'metadataMaxAgeMs',
  'allowedBrokers',
  'statsSamples',
  'statsPerBroker',
  'onEvent',
  'signal',
] as const

/** Whether the value is the second of two words, the first being the default. */
export function isSecond(path: string, value: string | undefined, first: string, second: string): boolean {
  if (value === undefined || value === first || value === second) return value === second
  throw invalidValue(path, `${show(value)} is not '${first}' or '${second}'`)
}

/** So that `Broker.Example.` is `broker.example`, and `0:0:0:0:0:0:0:1` is `::1`. */
function normalHost(host: string): string {
  const url = `http://[${host}]`
  return host.includes(':') && URL.canParse(url) ? new URL(url).hostname : host.toLowerCase().replace(/\.$/, '')
}

function allowListOf(entries: readonly string[] | undefined): (broker: Address) => boolean {
  if (entries === undefined) return () => true
  const allowed = checkArray('allowedBrokers', entries).map((entry, index) => {
    const path = `allowedBrokers[${index}]`
    const isBareIpv6 = URL.canParse(`http://[${checkText(path, entry).split('%')[0]}]`)
    const text = isBareIpv6 ? `[${entry}]` : entry.trim()
    const hasPort = /:\d+$/.test(text)
    const { host, port } = parseAddress(path, hasPort ? text : `${text}:1`)
    return { host: normalHost(host), port: hasPort ? port : undefined }
  })
  return (broker) =>
    allowed.some(({ host, port }) => host === normalHost(broker.host) && (port ?? broker.port) === broker.port)
}

function dialingOf(options: ClusterOptions): Pick<ClusterSettings, 'dial' | 'resolveSeed'> {
  const { tls: given = false, dnsLookup, sendBufferBytes, receiveBufferBytes } = options
  const [dial, map] = [optionalFunction('dial', options.dial), optionalFunction('mapAddress', options.mapAddress)]
  const isCanonical = isSecond('dnsLookup', dnsLookup, 'use_all_dns_ips', 'resolve_canonical_bootstrap_servers_only')
  const tls =
    given === false ? undefined : (sockets?.tlsOptionsOf(given) ?? (given === true ? {} : checkObject('tls', given)))
  if (dial !== undefined) {
    if (map !== undefined) throw invalidValue('mapAddress', 'has no effect with `dial`')
    return {
      dial: (broker, signal) => dial({ ...broker }, { signal, tls, sendBufferBytes, receiveBufferBytes }),
      resolveSeed: undefined,
    }
  }
  if (sockets === undefined)
    throw invalidValue('dial', 'is required outside Node; give a function that opens a transport to a broker')
  const { dialBroker, resolveSeed } = sockets
  return {
    dial: (broker, signal) => dialBroker(broker, tls, map, signal),
    resolveSeed: map === undefined ? (seed) => resolveSeed(seed, isCanonical) : undefined,
  }
}

/** `allowed` are the names of all the options that the caller takes. */
export function clusterSettingsOf(options: ClusterOptions, allowed: readonly string[]): ClusterSettings {
  checkKeys('options', options, allowed as (keyof ClusterOptions)[])
  const driver: DriverOptions = Object.fromEntries(DRIVER_OPTIONS.map((name) => [name, options[name]]))
  const { operationTimeoutMs, random } = driverSettingsOf({ ...driver, signal: options.signal })
  const backoff = (initialMs: number, maxPath: `${string}MaxMs` & keyof ClusterOptions, maxMs: number): Backoff => ({
    initialMs,
    maxMs: options[maxPath] === undefined ? Math.max(initialMs, maxMs) : count(maxPath, options[maxPath], 0),
    random,
  })
  const listener = optionalFunction('onEvent', options.onEvent)
  return {
    seeds: parseServers('bootstrapServers', options.bootstrapServers),
    driver: { ...driver, connectMaxRetries: driver.connectMaxRetries ?? 0, unrefWhenIdle: true },
    ...dialingOf(options),
    bootstrapResolveTimeoutMs: count('bootstrapResolveTimeoutMs', options.bootstrapResolveTimeoutMs, 0),
    operationTimeoutMs,
    connectTimeout: backoff(timer('connectTimeoutMs', options.connectTimeoutMs, 10_000), 'connectTimeoutMaxMs', 30_000),
    reconnectBackoff: backoff(
      count('reconnectBackoffMs', options.reconnectBackoffMs, 50),
      'reconnectBackoffMaxMs',
      1000,
    ),
    retryBackoff: backoff(count('retryBackoffMs', options.retryBackoffMs, 100), 'retryBackoffMaxMs', 1000),
    idleTimeoutMs: timer('idleTimeoutMs', options.idleTimeoutMs, 540_000),
    metadataMaxAgeMs: count('metadataMaxAgeMs', options.metadataMaxAgeMs, 300_000),
    isAllowed: allowListOf(options.allowedBrokers),
    stats: {
      intervalMs: listener === undefined ? Infinity : timer('statsIntervalMs', options.statsIntervalMs, 60_000),
      samples: checkInteger('statsSamples', orDefault(options.statsSamples, 1), 1, 0x7fffffff, 'a count above 0'),
      perBroker: checkBoolean('statsPerBroker', orDefault(options.statsPerBroker, false)),
    },
    emit: (event) => notify(listener, event),
  }
}
