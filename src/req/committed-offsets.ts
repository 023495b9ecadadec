// What OffsetCommit and TxnOffsetCommit have in common.

import { checkKeys, checkObject, type Int64 } from '../codec/values.js'
import { isGroupMember, offsetToApply } from './results.js'
import { groupByTopic, somePartition, type TopicGroup, type TopicPartition } from './topics.js'

export interface OffsetToCommit extends TopicPartition {
  /** The next offset to read. A negative one throws, since a reader gives -1 for no offset. */
  offset: Int64
  metadata?: string | null
  /** The epoch of the last batch that was read. The default is -1, for none. */
  leaderEpoch?: number
}

/** Who commits: a JoinGroup body is one, and so is what `rsp.assigned` gives. With these left out, an offset commit needs the group to have no members. */
export interface CommitOptions {
  /** In a group of the consumer protocol, the member's epoch. */
  generationId?: number
  /** Another name for it, as groups of the consumer protocol have. */
  memberEpoch?: number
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
  if (!isGroupMember(checkObject('options', options)))
    checkKeys('options', options, ['generationId', 'memberEpoch', 'memberId', 'groupInstanceId'])
  const { memberEpoch = -1, generationId = memberEpoch, memberId = '', groupInstanceId = null } = options
  return { generationIdOrMemberEpoch: generationId, memberId, groupInstanceId }
}

export function offsetsByTopic(offsets: readonly OffsetToCommit[]): TopicGroup<CommittedPartition>[] {
  return groupByTopic('offsets', offsets, ['metadata', 'leaderEpoch'], (entry) => {
    const { partition, metadata = '', leaderEpoch = -1 } = entry
    return {
      partitionIndex: partition,
      committedOffset: offsetToApply(entry, 'remove the offset with offsetDelete'),
      committedMetadata: metadata,
      committedLeaderEpoch: leaderEpoch,
    }
  })
}

export function hasLeaderEpochs(topics: readonly TopicGroup<CommittedPartition>[]): boolean {
  return somePartition(topics, ({ committedLeaderEpoch }) => committedLeaderEpoch !== -1)
}
