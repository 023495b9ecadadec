import type { ConnectionOptions as TlsOptions } from 'node:tls'
import { CLUSTER_OPTIONS, clusterSettingsOf, isSecond } from '../cluster/options.js'
import type * as cluster from '../cluster/options.js'
import { codecToWrite, type Compression } from '../codec/compression/built-in.js'
import { atPath, invalidValue } from '../codec/errors.js'
import { checkBoolean, checkLimit, orDefault } from '../codec/values.js'
import { count, timer } from '../common/options.js'
import type { ClientEvent } from './events.js'
import { subscribeSettingsOf, type SubscribeOptions } from './subscribe-options.js'

export type DialContext = cluster.DialContext<TlsOptions>
export type Dialer = cluster.Dialer<TlsOptions>

/** A cluster's options, and the client's own. Null turns a timer off. */
export interface ClientOptions extends Omit<cluster.ClusterOptions<TlsOptions>, 'onEvent'> {
  /** `leaders` leaves out Kafka's own topics. The default is true. */
  excludeInternalTopics?: boolean
  /** For a publish that names no `compression`. The default is none. */
  defaultCompression?: Compression
  /** The level of `defaultCompression`, if that is gzip or zstd. */
  defaultCompressionLevel?: number
  /** A larger encoded batch is refused without being sent. The default is 5 MiB. */
  maxMessageBytes?: number
  /** Limits the total size of publishes that are not yet acknowledged. The default is 0, for no limit. */
  memoryLimitBytes?: number
  /**
   * What a publish does at that limit. With `'block'`, publishes wait in order. The default is `'fail'`. A batch that is
   * larger than the whole limit always fails.
   */
  memoryLimitPolicy?: 'fail' | 'block'
  /**
   * Reports a `stalled` event when a subscriber has waited this long although the partition has more records, or
   * although its Fetch should have been answered. It is off by default.
   */
  stallTimeoutMs?: number | null
  /**
   * How many times a stalled subscription reconnects with fresh metadata, at the same offset. It tries once in each
   * `stallTimeoutMs`, and progress resets the count. The default is 0.
   */
  stallRecoveryAttempts?: number | null
  /** The defaults of each subscription. */
  subscribe?: SubscribeOptions
  /** Gets the events of the cluster, and those of publishes and subscriptions. */
  onEvent?: (event: ClientEvent) => void
}

export interface ClientSettings extends cluster.ClusterSettings {
  excludeInternalTopics: boolean
  defaultCompression: Compression | undefined
  defaultCompressionLevel: number | undefined
  maxMessageBytes: number
  memoryLimitBytes: number
  blocksForMemory: boolean
  stallTimeoutMs: number
  stallRecoveryAttempts: number
  subscribe: SubscribeOptions
  hasListener: boolean
  emit(event: ClientEvent): void
}

const OWN_OPTIONS: readonly (keyof ClientOptions)[] = [
  'excludeInternalTopics',
  'defaultCompression',
  'defaultCompressionLevel',
  'maxMessageBytes',
  'memoryLimitBytes',
  'memoryLimitPolicy',
  'stallTimeoutMs',
  'stallRecoveryAttempts',
  'subscribe',
]

function checked<Value>(path: string, value: Value, check: (value: Value) => unknown): Value {
  atPath(path, () => check(value))
  return value
}

export function settingsOf(options: ClientOptions): ClientSettings {
  const common = clusterSettingsOf(options as cluster.ClusterOptions, [...CLUSTER_OPTIONS, ...OWN_OPTIONS])
  const stallTimeoutMs = timer('stallTimeoutMs', options.stallTimeoutMs, Infinity)
  const stallRecoveryAttempts = count('stallRecoveryAttempts', options.stallRecoveryAttempts ?? 0, 0)
  if (stallRecoveryAttempts > 0 && stallTimeoutMs === Infinity)
    throw invalidValue('stallRecoveryAttempts', 'needs stallTimeoutMs')
  return {
    ...common,
    excludeInternalTopics: checkBoolean('excludeInternalTopics', orDefault(options.excludeInternalTopics, true)),
    defaultCompression: checked('defaultCompression', options.defaultCompression, codecToWrite),
    defaultCompressionLevel: checked('defaultCompressionLevel', options.defaultCompressionLevel, (level) =>
      codecToWrite(options.defaultCompression, level),
    ),
    maxMessageBytes: checkLimit('maxMessageBytes', orDefault(options.maxMessageBytes, 5 << 20)),
    memoryLimitBytes: checkLimit('memoryLimitBytes', orDefault(options.memoryLimitBytes, 0)) || Infinity,
    blocksForMemory: isSecond('memoryLimitPolicy', options.memoryLimitPolicy, 'fail', 'block'),
    stallTimeoutMs,
    stallRecoveryAttempts,
    subscribe: {
      lenient: options.lenient,
      ...checked('subscribe', orDefault(options.subscribe, {}), subscribeSettingsOf),
    },
    hasListener: options.onEvent !== undefined,
  }
}
