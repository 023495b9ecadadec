import { checkText, type Int64 } from '../codec/values.js'
import { make, type KafkaRequest } from '../frame/request.js'
import { AlterShareGroupOffsets } from '../schemas/codecs/AlterShareGroupOffsets.js'
import { DeleteShareGroupOffsets } from '../schemas/codecs/DeleteShareGroupOffsets.js'
import { DescribeShareGroupOffsets } from '../schemas/codecs/DescribeShareGroupOffsets.js'
import { distinct, mapList, named } from './arguments.js'
import { offsetToApply } from './results.js'
import { groupByTopic, nameAndId, partitionsOrAll, type Topic, type TopicPartition } from './topics.js'
import { choose, type VersionChoice } from './version-choice.js'

export interface ShareStartOffset extends TopicPartition {
  /** The first offset to deliver. A negative one throws, since a reader gives -1 for no offset. */
  offset: Int64
}

/** Asks where a share group's undelivered records start, and from v1 for its lag. Goes to the group's coordinator. */
export function describeShareGroupOffsets(
  versions: VersionChoice,
  groupId: string,
  partitions: readonly TopicPartition[] | 'all',
): KafkaRequest<typeof DescribeShareGroupOffsets> {
  const topics = partitionsOrAll(partitions, ({ name, partitions }) => ({ topicName: name, partitions }))
  return make(DescribeShareGroupOffsets, choose(DescribeShareGroupOffsets, versions).pick(), {
    groups: [{ groupId: checkText('groupId', groupId), topics }],
  })
}

/** Sets where a share group with no members starts, and forgets what it has acknowledged. Goes to the group's coordinator. */
export function alterShareGroupOffsets(
  versions: VersionChoice,
  groupId: string,
  offsets: readonly ShareStartOffset[],
): KafkaRequest<typeof AlterShareGroupOffsets> {
  const topics = groupByTopic('offsets', offsets, [], (entry) => ({
    partitionIndex: entry.partition,
    startOffset: offsetToApply(entry, "remove the topic's offsets with deleteShareGroupOffsets"),
  }))
  return make(AlterShareGroupOffsets, choose(AlterShareGroupOffsets, versions).pick(), {
    groupId: checkText('groupId', groupId),
    topics: topics.map(({ name, partitions }) => ({ topicName: name, partitions })),
  })
}

/** Removes the offsets of whole topics from a share group with no members. Goes to the group's coordinator. */
export function deleteShareGroupOffsets(
  versions: VersionChoice,
  groupId: string,
  topics: readonly Topic[],
): KafkaRequest<typeof DeleteShareGroupOffsets> {
  const listed = mapList('topics', topics, (topic) => ({ topicName: nameAndId('', topic).name }))
  return make(DeleteShareGroupOffsets, choose(DeleteShareGroupOffsets, versions).pick(), {
    groupId: checkText('groupId', groupId),
    topics: distinct('topics', listed, ({ topicName }) => named(topicName)),
  })
}
