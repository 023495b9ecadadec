import type { ConnectionOptions as TlsOptions } from 'node:tls'
import { codecToWrite, type Compression } from '../codec/compression/built-in.js'
import { show } from '../codec/describe.js'
import { atPath, invalidValue } from '../codec/errors.js'
import { checkBoolean, checkInteger, checkKeys, checkLimit, orDefault, optionalFunction } from '../codec/values.js'
import type { Backoff } from '../common/backoff.js'
import { driverSettingsOf, type DriverOptions } from '../conn/driver-options.js'
import { count, notify, timer } from '../common/options.js'
import { CONNECTION_OPTIONS } from '../conn/options.js'
import type { Transport } from '../conn/transport.js'
import { parseServers, type Address } from '../node/address.js'
import type { ConnectOptions } from '../node/connect.js'
import { tlsOptionsOf } from '../node/tls-options.js'
import { allowListOf } from './allowed-brokers.js'
import type { ClientEvent } from './events.js'
import { subscribeSettingsOf, type SubscribeOptions } from './subscribe-options.js'

export interface DialContext {
  signal: AbortSignal
  /** Present if the connection must use TLS, which is then the dialer's job. */
  tls: TlsOptions | undefined
  sendBufferBytes: number | undefined
  receiveBufferBytes: number | undefined
}

export type Dialer = (broker: Address, context: DialContext) => Transport | Promise<Transport>

/** A connection's options, and the client's own. Null turns a timer off. */
export interface ClientOptions extends Omit<ConnectOptions, 'onEvent' | 'supervisor' | 'unrefWhenIdle'> {
  /** `host:port`, with commas between or as a list. */
  bootstrapServers: string | readonly (string | Address)[]
  /** Replaces Node's sockets. It must then resolve host names too. */
  dial?: Dialer
  /** Only handed to `dial`. */
  sendBufferBytes?: number
  receiveBufferBytes?: number
  dnsLookup?: 'use_all_dns_ips' | 'resolve_canonical_bootstrap_servers_only'
  /** With 0, the default, `connect` fails if no seed resolves. With more it returns, and calls wait this long for DNS. */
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
  /** `leaders` leaves out Kafka's own topics. The default is true. */
  excludeInternalTopics?: boolean
  defaultCompression?: Compression
  /** The level of `defaultCompression`, if that is gzip or zstd. */
  defaultCompressionLevel?: number
  /** A larger encoded batch is refused without being sent. The default is 5 MiB. */
  maxMessageBytes?: number
  /** For all publishes that are not yet acknowledged. The default is 0, for no cap. */
  memoryLimitBytes?: number
  /** What a publish does when that limit is reached. The default is `'fail'`. */
  memoryLimitPolicy?: 'fail' | 'block'
  /** Hosts or `host:port` pairs. No other address that a broker advertises is looked up or dialed. Seeds are exempt. */
  allowedBrokers?: readonly string[]
  /** How long a subscriber may wait for data that is there, or for an overdue Fetch, before a `stalled` event. */
  stallTimeoutMs?: number | null
  /** How often a stalled subscription gets a new socket and fresh metadata, without making progress. The default is 0. */
  stallRecoveryAttempts?: number | null
  /** How many `statsIntervalMs` a rate covers. The default is 1. */
  statsSamples?: number
  statsPerBroker?: boolean
  /** The defaults of each subscription. */
  subscribe?: SubscribeOptions
  onEvent?: (event: ClientEvent) => void
}

export interface ClientSettings {
  seeds: Address[]
  driver: DriverOptions
  tls: TlsOptions | undefined
  mapAddress: ConnectOptions['mapAddress']
  dial: Dialer | undefined
  bufferSizes: Pick<DialContext, 'sendBufferBytes' | 'receiveBufferBytes'>
  usesCanonicalNames: boolean
  bootstrapResolveTimeoutMs: number
  operationTimeoutMs: number
  connectTimeout: Backoff
  reconnectBackoff: Backoff
  retryBackoff: Backoff
  idleTimeoutMs: number
  metadataMaxAgeMs: number
  excludeInternalTopics: boolean
  defaultCompression: Compression | undefined
  defaultCompressionLevel: number | undefined
  maxMessageBytes: number
  memoryLimitBytes: number
  blocksForMemory: boolean
  isAllowed(broker: Address): boolean
  stallTimeoutMs: number
  stallRecoveryAttempts: number
  stats: { intervalMs: number; samples: number; perBroker: boolean }
  subscribe: SubscribeOptions
  hasListener: boolean
  emit(event: ClientEvent): void
}

const DRIVER_OPTIONS = [...CONNECTION_OPTIONS, 'connectMaxRetries'] as const
const OWN_OPTIONS = [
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
  'excludeInternalTopics',
  'defaultCompression',
  'defaultCompressionLevel',
  'maxMessageBytes',
  'memoryLimitBytes',
  'memoryLimitPolicy',
  'allowedBrokers',
  'stallTimeoutMs',
  'stallRecoveryAttempts',
  'statsSamples',
  'statsPerBroker',
  'subscribe',
  'onEvent',
  'signal',
] as const

/** Whether the value is the second of two words, the first being the default. */
export function isSecond(path: string, value: string | undefined, first: string, second: string): boolean {
  if (value === undefined || value === first || value === second) return value === second
  throw invalidValue(path, `${show(value)} is not '${first}' or '${second}'`)
}

function checked<Value>(path: string, value: Value, check: (value: Value) => unknown): Value {
  atPath(path, () => check(value))
  return value
}

export function settingsOf(options: ClientOptions): ClientSettings {
  checkKeys('options', options, [...DRIVER_OPTIONS, ...OWN_OPTIONS])
  const driver: DriverOptions = Object.fromEntries(DRIVER_OPTIONS.map((name) => [name, options[name]]))
  const { operationTimeoutMs, random } = driverSettingsOf({ ...driver, signal: options.signal })
  const backoff = (initialMs: number, maxPath: `${string}MaxMs` & keyof ClientOptions, maxMs: number): Backoff => ({
    initialMs,
    maxMs: options[maxPath] === undefined ? Math.max(initialMs, maxMs) : count(maxPath, options[maxPath], 0),
    random,
  })
  const listener = optionalFunction('onEvent', options.onEvent)
  const stallTimeoutMs = timer('stallTimeoutMs', options.stallTimeoutMs, Infinity)
  const stallRecoveryAttempts = count('stallRecoveryAttempts', options.stallRecoveryAttempts ?? 0, 0)
  if (stallRecoveryAttempts > 0 && stallTimeoutMs === Infinity)
    throw invalidValue('stallRecoveryAttempts', 'needs stallTimeoutMs')
  if (options.dial !== undefined && options.mapAddress !== undefined)
    throw invalidValue('mapAddress', 'has no effect with `dial`')
  return {
    seeds: parseServers('bootstrapServers', options.bootstrapServers),
    driver: { ...driver, connectMaxRetries: driver.connectMaxRetries ?? 0, unrefWhenIdle: true },
    tls: tlsOptionsOf(orDefault(options.tls, false)),
    mapAddress: optionalFunction('mapAddress', options.mapAddress),
    dial: optionalFunction('dial', options.dial),
    bufferSizes: { sendBufferBytes: options.sendBufferBytes, receiveBufferBytes: options.receiveBufferBytes },
    usesCanonicalNames: isSecond(
      'dnsLookup',
      options.dnsLookup,
      'use_all_dns_ips',
      'resolve_canonical_bootstrap_servers_only',
    ),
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
    excludeInternalTopics: checkBoolean('excludeInternalTopics', orDefault(options.excludeInternalTopics, true)),
    defaultCompression: checked('defaultCompression', options.defaultCompression, codecToWrite),
    defaultCompressionLevel: checked('defaultCompressionLevel', options.defaultCompressionLevel, (level) =>
      codecToWrite(options.defaultCompression, level),
    ),
    maxMessageBytes: checkLimit('maxMessageBytes', orDefault(options.maxMessageBytes, 5 << 20)),
    memoryLimitBytes: checkLimit('memoryLimitBytes', orDefault(options.memoryLimitBytes, 0)) || Infinity,
    blocksForMemory: isSecond('memoryLimitPolicy', options.memoryLimitPolicy, 'fail', 'block'),
    isAllowed: allowListOf(options.allowedBrokers),
    stallTimeoutMs,
    stallRecoveryAttempts,
    stats: {
      intervalMs: listener === undefined ? Infinity : timer('statsIntervalMs', options.statsIntervalMs, 60_000),
      samples: checkInteger('statsSamples', orDefault(options.statsSamples, 1), 1, 0x7fffffff, 'a count above 0'),
      perBroker: checkBoolean('statsPerBroker', orDefault(options.statsPerBroker, false)),
    },
    subscribe: {
      lenient: options.lenient,
      ...checked('subscribe', orDefault(options.subscribe, {}), subscribeSettingsOf),
    },
    hasListener: listener !== undefined,
    emit: (event) => notify(listener, event),
  }
}
