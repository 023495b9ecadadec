import { invalidValue } from '../codec/errors.js'
import { checkInt64, checkKeys, type Int64 } from '../codec/values.js'
import { OFFSET_POSITIONS } from '../facts/enums.js'
import { make, type KafkaRequest } from '../frame/request.js'
import { ListOffsets } from '../schemas/codecs/ListOffsets.js'
import { required, wireNumber } from './arguments.js'
import { insistsOnCommitted, isolationLevelOf, type IsolationLevel } from './isolation.js'
import { currentLeaderEpochOf } from './results.js'
import { groupByTopic, oneTopic, somePartition, type Topic, type TopicGroup, type TopicPartition } from './topics.js'
import { choose, type VersionChoice } from './version-choice.js'

/** An older broker would take the position for a time, and give the first offset. */
const FIRST_VERSIONS = { max_timestamp: 7, earliest_local: 8, latest_tiered: 9, earliest_pending_upload: 11 } as const

/** A position in the log, or a time as a `Date` or in milliseconds since 1970. -1 throws, since readers give it for no time. */
export type OffsetTime = keyof typeof OFFSET_POSITIONS | Int64 | Date

export interface ListOffsetsManyOptions {
  /**
   * The default is `'read_committed'`, under which the log ends at the first open transaction: `'latest'` gives the last
   * stable offset. For the high watermark, as in a group's lag, pass `'read_uncommitted'`.
   */
  isolationLevel?: IsolationLevel
  /** How long the broker may wait for remote storage. The default is 30,000. Dropped below v10. */
  timeoutMs?: number
}

export interface ListOffsetsOptions extends ListOffsetsManyOptions {
  /** The broker refuses the request if its own epoch differs. The default is -1, for no check. */
  leaderEpoch?: number
}

export interface ListOffsetsEntry extends TopicPartition {
  time: OffsetTime
  /** The leader's own, as in the option. That of `rsp.committed` or `rsp.epochEnds` is a past one, and is not sent. */
  leaderEpoch?: number
  /** Is sent in its place, whatever the entry came from. */
  currentLeaderEpoch?: number
}

interface Partition {
  partitionIndex: number
  timestamp: bigint
  currentLeaderEpoch: number
}

function timestampOf(time: OffsetTime): bigint {
  if (typeof time === 'string') return BigInt(wireNumber('time', OFFSET_POSITIONS, time))
  const timestamp = checkInt64('time', time instanceof Date ? time.getTime() : time)
  // A date just before 1970 must not turn into a position.
  if (timestamp < (time instanceof Date ? 0 : OFFSET_POSITIONS.earliest_pending_upload)) {
    throw invalidValue('time', `${timestamp} is before 1970`)
  }
  if (timestamp === -1n)
    throw invalidValue('time', "-1 means that there is no timestamp; pass 'latest' for the end of the log")
  return timestamp
}

function partitionOf(partition: number, time: OffsetTime, currentLeaderEpoch = -1): Partition {
  return { partitionIndex: required('partition', partition), timestamp: timestampOf(time), currentLeaderEpoch }
}

function build(
  versions: VersionChoice,
  topics: TopicGroup<Partition>[],
  { isolationLevel: level, timeoutMs = 30_000 }: ListOffsetsManyOptions,
): KafkaRequest<typeof ListOffsets> {
  const hasEpoch = somePartition(topics, ({ currentLeaderEpoch }) => currentLeaderEpoch !== -1)
  const chooser = choose(ListOffsets, versions).from(4, 'leaderEpoch', hasEpoch)
  for (const [word, first] of Object.entries(FIRST_VERSIONS)) {
    const position = BigInt(OFFSET_POSITIONS[word as keyof typeof FIRST_VERSIONS])
    const isAsked = somePartition(topics, ({ timestamp }) => timestamp === position)
    chooser.from(first, 'time', isAsked, word)
  }
  const version = chooser.from(2, 'isolationLevel', insistsOnCommitted(level), 'read_committed').pick()
  const isolationLevel = isolationLevelOf(level, version >= 2)
  return make(ListOffsets, version, {
    // The schema's default, 0, would claim to be a broker.
    replicaId: -1,
    isolationLevel,
    topics: topics.map(({ name, partitions }) => ({ name, partitions })),
    timeoutMs,
  })
}

/**
 * Asks for the offset of a position, or of the first record at or after a time. Goes to the partition's leader.
 *
 * The offset is -1, with no error, if no record is as new as the time. Under `'read_committed'`, the default, it is also
 * -1 if that record is at or after the start of an open transaction, so -1 does not show that there is no such record.
 * At v0 a time finds only the start of a log segment.
 */
export function listOffsets(
  versions: VersionChoice,
  topic: Topic,
  partition: number,
  time: OffsetTime,
  options: ListOffsetsOptions = {},
): KafkaRequest<typeof ListOffsets> {
  const { leaderEpoch } = checkKeys('options', options, ['isolationLevel', 'timeoutMs', 'leaderEpoch'])
  return build(versions, oneTopic(topic, partitionOf(partition, time, leaderEpoch)), options)
}

/** `listOffsets` for many partitions. Goes to the broker that leads them all. */
export function listOffsetsMany(
  versions: VersionChoice,
  partitions: readonly ListOffsetsEntry[],
  options: ListOffsetsManyOptions = {},
): KafkaRequest<typeof ListOffsets> {
  const topics = groupByTopic('partitions', partitions, ['leaderEpoch', 'currentLeaderEpoch'], (entry) =>
    partitionOf(entry.partition, entry.time, currentLeaderEpochOf(entry)),
  )
  return build(versions, topics, checkKeys('options', options, ['isolationLevel', 'timeoutMs']))
}
