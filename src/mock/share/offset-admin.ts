import { AlterShareGroupOffsets } from '../../schemas/codecs/AlterShareGroupOffsets.js'
import { DeleteShareGroupOffsets } from '../../schemas/codecs/DeleteShareGroupOffsets.js'
import { DescribeShareGroupOffsets } from '../../schemas/codecs/DescribeShareGroupOffsets.js'
import { serves, type MockCall } from '../handler.js'
import { joined } from '../logs/by-topic.js'
import type { Partition } from '../logs/partition.js'
import { attempt, found, refuseIf } from '../refusal.js'
import type { MockState } from '../state.js'
import { shareGroupOf } from './membership.js'
import { findShareGroup, type ShareGroup } from './share-group.js'
import { NO_START_OFFSET, SavedState } from './share-offsets.js'

interface Wanted {
  topicName: string
  partitions: number[]
}

function progressOf(group: ShareGroup | undefined, partition: Partition | undefined): object {
  const saved = partition && group?.offsets.get(partition)
  if (!saved) return { startOffset: NO_START_OFFSET }
  const { startOffset, leaderEpoch, doneCount } = saved
  if (startOffset === NO_START_OFFSET) return { startOffset, leaderEpoch }
  const lag = BigInt.asIntN(64, partition.log.highWatermark - startOffset - BigInt(doneCount))
  return { startOffset, leaderEpoch, lag }
}

/** Kafka answers once for a partition that comes twice, if its topic exists. */
function merged(wanted: readonly Wanted[], { topics }: MockState): Wanted[] {
  const isKnown = ({ topicName }: Wanted): boolean => topics.byName.has(topicName)
  const indexes = new Map(wanted.filter(isKnown).map(({ topicName }) => [topicName, new Set<number>()]))
  for (const { topicName, partitions } of wanted) for (const index of partitions) indexes.get(topicName)?.add(index)
  const known = [...indexes].map(([topicName, partitions]) => ({ topicName, partitions: [...partitions] }))
  return [...known, ...wanted.filter((each) => !isKnown(each))]
}

function describe(groupId: string, wanted: readonly Wanted[] | null, { state, nodeId }: MockCall): object {
  // Any broker can ask the share coordinator, but only the group's coordinator knows its partitions.
  if (wanted === null) state.nodes.checkCoordinator('group', groupId, nodeId)
  const group = findShareGroup(state, groupId)
  const all = (): Wanted[] =>
    (group?.offsets.topics() ?? []).map(({ name, partitions }) => ({
      topicName: name,
      partitions: [...partitions.keys()].filter((index) => group!.offsets.get(partitions[index])),
    }))
  return {
    topics: merged(wanted ?? all(), state).map(({ topicName, partitions }) => {
      const topic = state.topics.byName.get(topicName)
      const isMalformed = topic && (groupId === '' || partitions.length === 0 || partitions.some((index) => index < 0))
      refuseIf(isMalformed, 'UNKNOWN_SERVER_ERROR', 'a group id and partitions from 0 on are needed')
      return {
        topicName,
        topicId: topic?.id,
        partitions: partitions.map((partitionIndex) => ({
          partitionIndex,
          ...progressOf(group, topic?.partitions[partitionIndex]),
        })),
      }
    }),
  }
}

export const describeShareGroupOffsets = serves(DescribeShareGroupOffsets, [0, 1], ({ groups }, call) => ({
  groups: groups.map(({ groupId, topics }) => ({
    groupId,
    ...call.budget.attempt(() => describe(groupId, topics, call)),
  })),
}))

function emptyGroupOf(groupId: string, call: MockCall, mayBeNew: boolean): ShareGroup {
  refuseIf(groupId === '', 'INVALID_GROUP_ID')
  const group = shareGroupOf(groupId, call, mayBeNew)
  refuseIf(!group.isEmpty, 'NON_EMPTY_GROUP', 'the group has members')
  return group
}

export const alterShareGroupOffsets = serves(AlterShareGroupOffsets, [0, 0], ({ groupId, topics }, call) =>
  attempt(() => {
    const group = emptyGroupOf(groupId, call, true)
    const known = topics.filter(({ topicName }) => call.state.topics.byName.has(topicName))
    if (known.length > 0) call.state.groups.set(groupId, group).offsets.isUnused = false
    const hasNegative = known.some(({ partitions }) => partitions.some(({ partitionIndex }) => partitionIndex < 0))
    refuseIf(hasNegative, 'UNKNOWN_SERVER_ERROR', 'a partition is negative')
    const responses = topics.map(({ topicName, partitions }) => {
      const topic = call.state.topics.byName.get(topicName)
      if (topic) group.offsets.name(topic)
      const alter = (index: number, startOffset: bigint): void => {
        found(topic?.partitions[index], 'UNKNOWN_TOPIC_OR_PARTITION')
        group.offsets.set(topic!, index, new SavedState(group.epoch, startOffset))
      }
      return {
        topicName,
        topicId: topic?.id,
        partitions: partitions.map(({ partitionIndex, startOffset }) => ({
          partitionIndex,
          ...attempt(() => alter(partitionIndex, startOffset)),
        })),
      }
    })
    return {
      responses: joined(responses, 'by topic').filter(({ topicId, partitions }) => topicId || partitions.length > 0),
    }
  }),
)

export const deleteShareGroupOffsets = serves(DeleteShareGroupOffsets, [0, 0], ({ groupId, topics }, call) =>
  attempt(() => {
    const { offsets } = emptyGroupOf(groupId, call, false)
    if (offsets.isUnused) return { responses: [] }
    const remove = (name: string): { topicId: string } => {
      const topic = call.state.topics.get({ name })
      refuseIf(!offsets.delete(topic), 'UNKNOWN_TOPIC_OR_PARTITION', 'the group has no offsets in the topic')
      return { topicId: topic.id }
    }
    const removed = new Set<string>()
    const responses = topics.flatMap(({ topicName }) => {
      if (removed.has(topicName)) return []
      const outcome = attempt(() => remove(topicName))
      if (outcome.topicId) removed.add(topicName)
      return { topicName, ...outcome }
    })
    return { responses }
  }),
)
