import { checkKeys, type Int64 } from '../codec/values.js'
import { make, type KafkaRequest } from '../frame/request.js'
import { DeleteRecords } from '../schemas/codecs/DeleteRecords.js'
import { DescribeTopicPartitions } from '../schemas/codecs/DescribeTopicPartitions.js'
import { OffsetForLeaderEpoch } from '../schemas/codecs/OffsetForLeaderEpoch.js'
import { timeoutOf, type TimeoutOptions } from './admin-options.js'
import { required, someOrAll } from './arguments.js'
import { offsetToApply } from './results.js'
import { groupByTopic, nameAndId, somePartition, type Topic, type TopicPartition } from './topics.js'
import { choose, type VersionChoice } from './version-choice.js'

export interface EpochToFind extends TopicPartition {
  /** The epoch whose end is wanted. */
  leaderEpoch: number
  /** The broker refuses the request if its own epoch differs. The default is -1, for no check. */
  currentLeaderEpoch?: number
}

export interface RecordsToDelete extends TopicPartition {
  /** The first offset to keep. `'latest'` keeps none. A negative one throws, since a reader gives -1 for no offset. */
  offset: Int64 | 'latest'
}

export interface DescribeTopicPartitionsOptions {
  /** The default is 2000. */
  responsePartitionLimit?: number
  /** The `nextCursor` of the page before. */
  cursor?: { topicName: string; partitionIndex: number } | null
}

/** Asks where leader epochs ended, by which a consumer sees that a log was truncated. Goes to the partitions' leader. `rsp.epochEnds` reads the answer. */
export function offsetForLeaderEpoch(
  versions: VersionChoice,
  partitions: readonly EpochToFind[],
): KafkaRequest<typeof OffsetForLeaderEpoch> {
  const topics = groupByTopic(
    'partitions',
    partitions,
    ['currentLeaderEpoch'],
    ({ partition, leaderEpoch, currentLeaderEpoch = -1 }) => ({
      partition,
      leaderEpoch: required('leaderEpoch', leaderEpoch),
      currentLeaderEpoch,
    }),
  )
  const isFenced = somePartition(topics, ({ currentLeaderEpoch }) => currentLeaderEpoch !== -1)
  const version = choose(OffsetForLeaderEpoch, versions).from(2, 'currentLeaderEpoch', isFenced).pick()
  return make(OffsetForLeaderEpoch, version, {
    // The schema's default, -2, stands for a debugging tool, which a follower would answer too.
    replicaId: -1,
    topics: topics.map(({ name, partitions }) => ({ topic: name, partitions })),
  })
}

/** Deletes the records before an offset. Goes to the partitions' leader. */
export function deleteRecords(
  versions: VersionChoice,
  partitions: readonly RecordsToDelete[],
  options: TimeoutOptions = {},
): KafkaRequest<typeof DeleteRecords> {
  const topics = groupByTopic('partitions', partitions, [], (entry) => ({
    partitionIndex: entry.partition,
    offset:
      entry.offset === 'latest'
        ? -1n
        : offsetToApply(entry as { offset: Int64 }, "pass 'latest' to delete every record"),
  }))
  return make(DeleteRecords, choose(DeleteRecords, versions).pick(), {
    topics: topics.map(({ name, partitions }) => ({ name, partitions })),
    timeoutMs: timeoutOf(options),
  })
}

/** Like Metadata's topics, in pages, and it never creates a topic. Goes to any broker. */
export function describeTopicPartitions(
  versions: VersionChoice,
  topics: readonly Topic[] | 'all',
  options: DescribeTopicPartitionsOptions = {},
): KafkaRequest<typeof DescribeTopicPartitions> {
  return make(DescribeTopicPartitions, choose(DescribeTopicPartitions, versions).pick(), {
    ...checkKeys('options', options, ['responsePartitionLimit', 'cursor']),
    topics: someOrAll('topics', topics, (topic) => ({ name: nameAndId('', topic).name })),
  })
}
