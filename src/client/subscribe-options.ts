import { invalidValue } from '../codec/errors.js'
import { LAST_VERSION_BY_NAME } from '../codec/protocol.js'
import { DECODE_BATCHES_OPTIONS, DecodeSettings, type DecodeBatchesOptions } from '../codec/records/decode-options.js'
import { checkBoolean, checkInteger, checkKeys, checkString, orDefault } from '../codec/values.js'
import type { OffsetReset } from '../config/settings/offset-reset.js'
import { count, timer } from '../common/options.js'
import { ISOLATION_LEVELS } from '../facts/enums.js'
import { fetch, type FetchManyOptions } from '../req/fetch.js'
import type { IsolationLevel } from '../req/isolation.js'

/** `maxDecompressedBytes` applies to each batch, and `maxElements` to each record with its headers. */
export interface SubscribeOptions extends DecodeBatchesOptions {
  /** Keeps one Fetch ahead of the reader. The default is true. */
  prefetch?: boolean
  /** The default is 1. */
  minBytes?: number
  /** The default is 1 MiB. A larger batch still comes. */
  maxBytes?: number
  /** The default is `maxBytes`. */
  partitionMaxBytes?: number
  /** The default is 60,000. */
  maxWaitMs?: number
  /** The default is `'read_committed'`. */
  isolationLevel?: IsolationLevel
  /** Lets the leader name a nearer replica, which is then followed. */
  rackId?: string
  /** The most records that `subscribeBatches` gives at a time. By default, as many of one Fetch as the budget allows. */
  maxRecords?: number
  /**
   * The maximum backoff after a failure. It starts at the client's `retryBackoffMs` and doubles. The default is 3000.
   */
  leaderFailureTimeoutMs?: number
  /** How many times to retry after successive failures. The default is 20, and 0 makes the first one fatal. */
  leaderFailureMaxAttempts?: number
  /** The default is false. */
  allowAutoTopicCreation?: boolean
  /**
   * By default, no offset means the tail, and an offset that the caller gives below the head means the head. Any other
   * offset out of range is an error, and so are a truncated log, a re-created topic and another cluster.
   */
  offsetReset?: OffsetReset
  /** The group whose offset is the start when none is given, and for which `commit()` commits. */
  groupId?: string
  /** Whether a subscription that was given no offset commits by itself. The default is true with a group. */
  autoCommit?: boolean
  /** The default is 5000. With null there is no periodic commit, only the one at the end. */
  autoCommitIntervalMs?: number | null
}

export interface SubscribeSettings {
  fetch: FetchManyOptions & { minBytes: number; maxWaitMs: number }
  partitionMaxBytes: number
  decode: DecodeBatchesOptions
  readsCommitted: boolean
  prefetch: boolean
  maxRecords: number
  leaderFailureTimeoutMs: number
  leaderFailureMaxAttempts: number
  allowAutoTopicCreation: boolean
  offsetReset: OffsetReset | undefined
  groupId: string | undefined
  autoCommit: boolean
  autoCommitIntervalMs: number
}

const OPTIONS = [
  ...DECODE_BATCHES_OPTIONS,
  'prefetch',
  'minBytes',
  'maxBytes',
  'partitionMaxBytes',
  'maxWaitMs',
  'isolationLevel',
  'rackId',
  'maxRecords',
  'leaderFailureTimeoutMs',
  'leaderFailureMaxAttempts',
  'allowAutoTopicCreation',
  'offsetReset',
  'groupId',
  'autoCommit',
  'autoCommitIntervalMs',
] as const

function checkOffsetReset(reset: OffsetReset | undefined): OffsetReset | undefined {
  if (reset === undefined || reset === 'earliest' || reset === 'latest' || reset === 'none') return reset
  if (reset?.byDurationMs !== undefined)
    return { byDurationMs: count('offsetReset.byDurationMs', reset.byDurationMs, 0) }
  throw invalidValue('offsetReset', "is not 'earliest', 'latest', 'none' or { byDurationMs }")
}

export function subscribeSettingsOf(defaults: SubscribeOptions, own: SubscribeOptions = {}): SubscribeSettings {
  const given = [defaults, own].flatMap((options) => Object.entries(checkKeys('options', options, OPTIONS)))
  const options: SubscribeOptions = Object.fromEntries(given.filter(([, value]) => value !== undefined))
  const { minBytes = 1, maxWaitMs = 60_000, maxBytes, partitionMaxBytes, isolationLevel, rackId, groupId } = options
  const { maxRecords, autoCommit = groupId !== undefined } = options
  const fetchOptions = { minBytes, maxWaitMs, maxBytes, partitionMaxBytes, isolationLevel, rackId }
  const decode = Object.fromEntries(DECODE_BATCHES_OPTIONS.map((name) => [name, options[name]]))
  // These two refuse a bad value now, and not at the first Fetch.
  const trial = fetch(LAST_VERSION_BY_NAME.Fetch, 'trial', 0, 0n, fetchOptions)
  new DecodeSettings(decode)
  if (checkBoolean('autoCommit', autoCommit) && groupId === undefined)
    throw invalidValue('autoCommit', 'needs a groupId')
  return {
    fetch: fetchOptions,
    partitionMaxBytes: trial.body.topics[0].partitions[0].partitionMaxBytes,
    decode,
    readsCommitted: trial.body.isolationLevel === ISOLATION_LEVELS.read_committed,
    prefetch: checkBoolean('prefetch', orDefault(options.prefetch, true)),
    maxRecords:
      maxRecords === undefined ? Infinity : checkInteger('maxRecords', maxRecords, 1, 0x7fffffff, 'a count above 0'),
    leaderFailureTimeoutMs: count('leaderFailureTimeoutMs', options.leaderFailureTimeoutMs, 3000),
    leaderFailureMaxAttempts: count('leaderFailureMaxAttempts', options.leaderFailureMaxAttempts, 20),
    allowAutoTopicCreation: checkBoolean('allowAutoTopicCreation', orDefault(options.allowAutoTopicCreation, false)),
    offsetReset: checkOffsetReset(options.offsetReset),
    groupId: groupId === undefined ? undefined : checkString('groupId', groupId),
    autoCommit,
    autoCommitIntervalMs: timer('autoCommitIntervalMs', options.autoCommitIntervalMs, 5000),
  }
}
