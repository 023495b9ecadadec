// The members of each kind of group. Each is one literal: built with a spread, the most that a response may have would
// fill a heap of 256 MB.

import { MAX_RESPONSE_ELEMENTS } from '../codec/budget.js'
import type { DecodeOptions } from '../codec/decode-options.js'
import { DecodeError } from '../codec/errors.js'
import { MEMBER_TYPES } from '../facts/enums.js'
import { decodeAssignment, decodeSubscription } from '../payloads/consumer-protocol.js'
import type {
  ConsumerGroupDescribeResponseAssignment,
  ConsumerGroupDescribeResponseMember,
} from '../schemas/codecs/ConsumerGroupDescribe.js'
import type { DescribeGroupsResponseDescribedGroupMember } from '../schemas/codecs/DescribeGroups.js'
import type { ShareGroupDescribeResponseMember } from '../schemas/codecs/ShareGroupDescribe.js'
import type {
  StreamsGroupDescribeResponseAssignment,
  StreamsGroupDescribeResponseMember,
} from '../schemas/codecs/StreamsGroupDescribe.js'
import type { AssignedPartition } from './assigned.js'

/** What the members of every kind of group have. `leaveGroup` takes one. */
export interface DescribedMember {
  memberId: string
  /** Null for a member that is not static, and below v4 of DescribeGroups. */
  groupInstanceId: string | null
  clientId: string
  clientHost: string
  rackId: string | null
}

export interface ClassicMember extends DescribedMember {
  /** Null if `metadata` is no consumer's subscription. During a rebalance a broker may withhold it. */
  topics: string[] | null
  /** Null if `assignment` is no consumer's, as in Kafka Connect. Empty during a rebalance. */
  partitions: { topic: string; partition: number }[] | null
  /** The bytes of JoinGroup and SyncGroup, for other protocols and for an assignor's user data. */
  metadata: Uint8Array
  assignment: Uint8Array
}

export interface ShareMember extends DescribedMember {
  memberEpoch: number
  topics: string[]
  partitions: AssignedPartition[]
}

export interface ConsumerMember extends ShareMember {
  topicRegex: string | null
  /** What `partitions` will be once the group is stable. */
  targetPartitions: AssignedPartition[]
  /** It still uses the classic protocol. Null at v0. */
  isClassic: boolean | null
}

export interface StreamsTask {
  subtopologyId: string
  /** The task reads this partition of its subtopology's source topics. */
  partition: number
  role: 'active' | 'standby' | 'warmup'
}

export interface StreamsMember
  extends
    DescribedMember,
    Pick<
      StreamsGroupDescribeResponseMember,
      'memberEpoch' | 'topologyEpoch' | 'processId' | 'userEndpoint' | 'taskOffsets' | 'taskEndOffsets' | 'isClassic'
    > {
  clientTags: Map<string, string>
  tasks: StreamsTask[]
  /** What `tasks` will be once the group is stable. */
  targetTasks: StreamsTask[]
}

/** Gives a reader for the members of one response. Their bytes share one budget, as the rest of a response does. */
export function classicMemberReader(): (
  member: DescribeGroupsResponseDescribedGroupMember,
  protocolType: string,
) => ClassicMember {
  let maxElements = MAX_RESPONSE_ELEMENTS
  /** A broker passes on whatever a member sent, so one member's bytes must not fail the others. */
  function decoded<Value>(
    decode: (bytes: Uint8Array, options: DecodeOptions) => Value,
    bytes: Uint8Array,
  ): Value | null {
    try {
      return decode(bytes, { lenient: true, maxElements })
    } catch (error) {
      if (error instanceof DecodeError) return null
      throw error
    }
  }
  function spend<Item>(items: Item[] | undefined): Item[] | null {
    if (items === undefined || items.length > maxElements) return null
    maxElements -= items.length
    return items
  }
  return (member, protocolType) => {
    const {
      memberId,
      groupInstanceId,
      clientId,
      clientHost,
      memberMetadata: metadata,
      memberAssignment: assignment,
    } = member
    const isConsumer = protocolType === 'consumer'
    const subscription = isConsumer ? decoded(decodeSubscription, metadata) : null
    const byTopic = isConsumer ? decoded(decodeAssignment, assignment)?.assignedPartitions : undefined
    return {
      memberId,
      groupInstanceId,
      clientId,
      clientHost,
      rackId: subscription?.rackId ?? null,
      topics: spend(subscription?.topics),
      partitions: spend(
        byTopic?.flatMap(({ topic, partitions }) => partitions.map((partition) => ({ topic, partition }))),
      ),
      metadata,
      assignment,
    }
  }
}

function partitionsIn({ topicPartitions }: ConsumerGroupDescribeResponseAssignment): AssignedPartition[] {
  return topicPartitions.flatMap(({ topicName: topic, topicId, partitions }) =>
    partitions.map((partition) => ({ topic, topicId, partition })),
  )
}

export function shareMemberOf(member: ShareGroupDescribeResponseMember): ShareMember {
  return {
    memberId: member.memberId,
    groupInstanceId: null,
    clientId: member.clientId,
    clientHost: member.clientHost,
    rackId: member.rackId,
    memberEpoch: member.memberEpoch,
    topics: member.subscribedTopicNames,
    partitions: partitionsIn(member.assignment),
  }
}

export function consumerMemberOf(member: ConsumerGroupDescribeResponseMember): ConsumerMember {
  return {
    memberId: member.memberId,
    groupInstanceId: member.instanceId,
    clientId: member.clientId,
    clientHost: member.clientHost,
    rackId: member.rackId,
    memberEpoch: member.memberEpoch,
    topics: member.subscribedTopicNames,
    partitions: partitionsIn(member.assignment),
    // Kafka sends an empty pattern for none.
    topicRegex: member.subscribedTopicRegex || null,
    targetPartitions: partitionsIn(member.targetAssignment),
    isClassic: member.memberType === MEMBER_TYPES.unknown ? null : member.memberType === MEMBER_TYPES.classic,
  }
}

function tasksIn(assignment: StreamsGroupDescribeResponseAssignment): StreamsTask[] {
  return (['active', 'standby', 'warmup'] as const).flatMap((role) =>
    assignment[`${role}Tasks`].flatMap(({ subtopologyId, partitions }) =>
      partitions.map((partition) => ({ subtopologyId, partition, role })),
    ),
  )
}

export function streamsMemberOf(member: StreamsGroupDescribeResponseMember): StreamsMember {
  const { topologyEpoch, processId, userEndpoint, taskOffsets, taskEndOffsets, isClassic } = member
  return {
    memberId: member.memberId,
    groupInstanceId: member.instanceId,
    clientId: member.clientId,
    clientHost: member.clientHost,
    rackId: member.rackId,
    memberEpoch: member.memberEpoch,
    topologyEpoch,
    processId,
    userEndpoint,
    clientTags: new Map(member.clientTags.map(({ key, value }) => [key, value])),
    tasks: tasksIn(member.assignment),
    targetTasks: tasksIn(member.targetAssignment),
    taskOffsets,
    taskEndOffsets,
    isClassic,
  }
}
