// What OffsetCommit and TxnOffsetCommit have in common.

import { checkKeys, type Int64 } from '../codec/values.js'
import { required } from './arguments.js'
import { groupByTopic, somePartition, type TopicGroup, type TopicPartition } from './topics.js'

export interface OffsetToCommit extends TopicPartition {
  /** The next offset to read. */
  offset: Int64
  metadata?: string | null
  /** The epoch of the last batch that was read. The default is -1, for none. */
  leaderEpoch?: number
}

/** Who commits. With these left out, an offset commit needs the group to have no members. */
export interface CommitOptions {
  /** In a group of the consumer protocol, the member's epoch. */
  generationId?: number
  memberId?: string
  groupInstanceId?: string | null
}

interface CommittedPartition {
  partitionIndex: number
  committedOffset: Int64
  committedMetadata: string | null
  committedLeaderEpoch: number
}

export function committerOf(options: CommitOptions): {
  generationIdOrMemberEpoch: number
  memberId: string
  groupInstanceId: string | null
} {
  checkKeys('options', options, ['generationId', 'memberId', 'groupInstanceId'])
  const { generationId = -1, memberId = '', groupInstanceId = null } = options
  return { generationIdOrMemberEpoch: generationId, memberId, groupInstanceId }
}

export function offsetsByTopic(offsets: readonly OffsetToCommit[]): TopicGroup<CommittedPartition>[] {
  return groupByTopic('offsets', offsets, ['metadata', 'leaderEpoch'], (entry) => {
    const { partition, offset, metadata = '', leaderEpoch = -1 } = entry
    return {
      partitionIndex: partition,
      committedOffset: required('offset', offset),
      committedMetadata: metadata,
      committedLeaderEpoch: leaderEpoch,
    }
  })
}

export function hasLeaderEpochs(topics: readonly TopicGroup<CommittedPartition>[]): boolean {
  return somePartition(topics, ({ committedLeaderEpoch }) => committedLeaderEpoch !== -1)
}
