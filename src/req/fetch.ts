import { LAST_VERSION_BY_NAME } from '../codec/protocol.js'
import { checkInt32, checkKeys, orDefault, type Int64 } from '../codec/values.js'
import { makeOwn, type KafkaRequest } from '../frame/request.js'
import { Fetch } from '../schemas/codecs/Fetch.js'
import { required } from './arguments.js'
import { insistsOnCommitted, isolationLevelOf, type IsolationLevel } from './isolation.js'
import { currentLeaderEpochOf } from './results.js'
import { groupByTopic, nameAndId, stopWithoutIds } from './topics.js'
import type { Topic, TopicGroup, TopicPartition } from './topics.js'
import { choose, type VersionChoice } from './version-choice.js'

export interface FetchManyOptions {
  /** The default is 1000. */
  maxWaitMs?: number
  /** The default is 0, with which the broker answers at once, whatever `maxWaitMs` is. A loop that should wait sets 1. */
  minBytes?: number
  /** For the whole response. The default is 1 MiB. From v3 the first batch comes even if it is larger. */
  maxBytes?: number
  /** The default is `maxBytes`. At v0 to v2 a larger first batch gives no records and no error. */
  partitionMaxBytes?: number
  /** The default is `'read_committed'`, from v4. */
  isolationLevel?: IsolationLevel
  /** The default is 0, for no session. */
  sessionId?: number
  /** The default is -1, for no session. */
  sessionEpoch?: number
  /** Lets the leader name a nearer replica. Dropped below v11. */
  rackId?: string
}

export interface FetchOptions extends FetchManyOptions {
  /** The broker refuses the request if its own epoch differs. The default is -1, for no check. */
  leaderEpoch?: number
  /**
   * The epoch of the last batch that was read, as `lastBatchEpoch` gives it. If the leader's log lacks that batch, the
   * answer has a `divergingEpoch` and no records. The default is -1, for no check.
   */
  lastFetchedEpoch?: number
}

export interface FetchEntry extends TopicPartition {
  offset: Int64
  /** The leader's own, as in the option. That of `rsp.committed` or `rsp.epochEnds` is a past one, and is not sent. */
  leaderEpoch?: number
  /** Is sent in its place, whatever the entry came from. */
  currentLeaderEpoch?: number
  lastFetchedEpoch?: number
  /** The default is the option `partitionMaxBytes`. */
  maxBytes?: number
}

interface Partition {
  partition: number
  currentLeaderEpoch: number
  fetchOffset: Int64
  lastFetchedEpoch: number
  partitionMaxBytes: number
}

interface FetchTopic {
  topic: string
  topicId: string
  partitions: Partition[]
}

const MANY_OPTIONS = [
  'maxWaitMs',
  'minBytes',
  'maxBytes',
  'partitionMaxBytes',
  'isolationLevel',
  'sessionId',
  'sessionEpoch',
  'rackId',
] as const
const OPTIONS = /* @__PURE__ */ Array.of<keyof FetchOptions>(...MANY_OPTIONS, 'leaderEpoch', 'lastFetchedEpoch')
const DEFAULT_MAX_BYTES = 1 << 20

function partitionCap({ maxBytes = DEFAULT_MAX_BYTES, partitionMaxBytes }: FetchManyOptions): number {
  return partitionMaxBytes === undefined ? checkInt32('maxBytes', maxBytes) : partitionMaxBytes
}

function partitionOf(
  partition: number,
  offset: Int64,
  leaderEpoch: number | undefined,
  lastFetchedEpoch: number | undefined,
  maxBytes: number,
): Partition {
  return {
    partition: required('partition', partition),
    currentLeaderEpoch: orDefault(leaderEpoch, -1),
    fetchOffset: required('offset', offset),
    lastFetchedEpoch: orDefault(lastFetchedEpoch, -1),
    partitionMaxBytes: maxBytes,
  }
}

function topicOf({ name, id, partitions }: TopicGroup<Partition>): FetchTopic {
  return { topic: name, topicId: id, partitions }
}

function sumOfCaps(topics: FetchTopic[]): number {
  let sum = 0
  for (const { partitions } of topics) for (const { partitionMaxBytes } of partitions) sum += Number(partitionMaxBytes)
  return sum
}

function build(versions: VersionChoice, topics: FetchTopic[], options: FetchManyOptions): KafkaRequest<typeof Fetch> {
  const { maxWaitMs = 1000, minBytes = 0, maxBytes, sessionId = 0, sessionEpoch = -1, rackId = '' } = options
  const { isolationLevel } = options
  let hasLeaderEpoch = false
  let hasLastFetchedEpoch = false
  // For one partition, iterators would cost more than the tests.
  for (let topic = 0; topic < topics.length; topic++) {
    const { partitions } = topics[topic]
    for (let index = 0; index < partitions.length; index++) {
      hasLeaderEpoch ||= partitions[index].currentLeaderEpoch !== -1
      hasLastFetchedEpoch ||= partitions[index].lastFetchedEpoch !== -1
    }
  }
  const chooser = choose(Fetch, versions)
    .from(
      3,
      'maxBytes',
      maxBytes !== undefined && maxBytes < sumOfCaps(topics),
      "a cap below the sum of the partitions'",
    )
    .from(4, 'isolationLevel', insistsOnCommitted(isolationLevel), 'read_committed')
    .from(7, 'sessionId', sessionId !== 0)
    // Epoch 0 only asks for a session, which any broker may decline.
    .from(7, 'sessionEpoch', sessionEpoch !== -1 && sessionEpoch !== 0)
    .from(9, 'leaderEpoch', hasLeaderEpoch)
    .from(12, 'lastFetchedEpoch', hasLastFetchedEpoch)
  const version = stopWithoutIds(chooser, LAST_VERSION_BY_NAME.Fetch, topics).pick()
  return makeOwn(Fetch, version, {
    maxWaitMs,
    minBytes,
    maxBytes: orDefault(maxBytes, DEFAULT_MAX_BYTES),
    isolationLevel: isolationLevelOf(isolationLevel, version >= 4),
    sessionId,
    sessionEpoch,
    topics,
    rackId,
  })
}

/** Asks for a partition's records from an offset on. Goes to its leader, or to the replica that the leader prefers. */
export function fetch(
  versions: VersionChoice,
  topic: Topic,
  partition: number,
  offset: Int64,
  options: FetchOptions = {},
): KafkaRequest<typeof Fetch> {
  const { leaderEpoch, lastFetchedEpoch } = checkKeys('options', options, OPTIONS)
  const { name, id } = nameAndId('topic', topic)
  const partitions = [partitionOf(partition, offset, leaderEpoch, lastFetchedEpoch, partitionCap(options))]
  return build(versions, [{ topic: name, topicId: id, partitions }], options)
}

/**
 * `fetch` for many partitions. Goes to the broker that leads them all.
 *
 * The broker fills the response topic by topic until `maxBytes` is reached, so a loop should vary which comes first.
 */
export function fetchMany(
  versions: VersionChoice,
  partitions: readonly FetchEntry[],
  options: FetchManyOptions = {},
): KafkaRequest<typeof Fetch> {
  const cap = partitionCap(checkKeys('options', options, MANY_OPTIONS))
  const topics = groupByTopic(
    'partitions',
    partitions,
    ['leaderEpoch', 'currentLeaderEpoch', 'lastFetchedEpoch', 'maxBytes'],
    (entry) =>
      partitionOf(
        entry.partition,
        entry.offset,
        currentLeaderEpochOf(entry),
        entry.lastFetchedEpoch,
        orDefault(entry.maxBytes, cap),
      ),
  )
  return build(versions, topics.map(topicOf), options)
}
