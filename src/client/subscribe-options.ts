import { invalidValue } from '../codec/errors.js'
import { LAST_VERSION_BY_NAME } from '../codec/protocol.js'
import { DECODE_BATCHES_OPTIONS, DecodeSettings, type DecodeBatchesOptions } from '../codec/records/decode-options.js'
import { checkBoolean, checkInteger, checkKeys, checkString, orDefault } from '../codec/values.js'
import type { OffsetReset } from '../config/settings/offset-reset.js'
import { count, timer } from '../common/options.js'
import { ISOLATION_LEVELS } from '../facts/enums.js'
import { fetch, type FetchManyOptions } from '../req/fetch.js'
import type { IsolationLevel } from '../req/isolation.js'

/**
 * The options of `decodeBatches` work here too, but `maxDecompressedBytes` applies to each batch, and `maxElements` to
 * each record with its headers. `lenient` defaults to the client's.
 *
 * A client's subscriptions divide 64 MiB, and 50,000 records and headers, equally. Each fetches and decodes no more than
 * its share at a time, and decodes only when its reader asks. What is larger than a share waits for room in a common pool:
 *
 * - A decompressed batch has a pool of 128 MiB. If idle readers hold it, the batch is read one share at a time, and is
 *   decompressed again for each.
 * - A record with very many headers has a pool of 250,000 elements. If idle readers hold it for `operationTimeoutMs`, the
 *   subscription ends with `LIMIT_EXCEEDED`.
 */
export interface SubscribeOptions extends DecodeBatchesOptions {
  /** Keeps one Fetch ahead of the reader, and never more. The default is true. */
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
   * Where to start if there is no offset, and where to go on if the offset is no longer valid.
   *
   * By default, a subscription with no offset starts at the tail, and one that you give an offset below the head starts
   * at the head. An offset past the tail ends it with the broker's `OFFSET_OUT_OF_RANGE`, and a changed log with a
   * `LogChangedError`. With `'none'`, a missing offset is an error too, and any offset out of range gets the broker's error.
   */
  offsetReset?: OffsetReset
  /**
   * The group to commit for, and whose offset is the start if you give none. If an open transaction holds a newer offset
   * for the group, the subscription waits for its outcome. A commit carries the leader epoch, and never goes to a
   * re-created topic of the same name.
   */
  groupId?: string
  /** The default is true with a group. A subscription that was given an offset commits only through `commit()`. */
  autoCommit?: boolean
  /**
   * The default is 5000. An unchanged offset is committed again, so that it does not expire. With null, the only automatic
   * commit is the one at the end.
   */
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
