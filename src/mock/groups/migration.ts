// A group that has members changes its protocol: it is a consumer group for as long as one of them speaks that.

import { encodeAssignment } from '../../payloads/consumer-protocol.js'
import type { MockState } from '../state.js'
import { refuseIf } from '../refusal.js'
import { ClassicGroup } from './classic-group.js'
import { metadataOf } from './classic-members.js'
import { ConsumerGroup } from './consumer-group.js'
import { assignmentIn, CONSUMER, subscriptionIn } from './embedded.js'
import type { GroupSurroundings } from './group-registry.js'
import { byTopic, partitionsOf, type TopicPartition } from './topic-partitions.js'

export function migrationPolicy({ configs }: GroupSurroundings): string {
  return configs.broker.get('group.consumer.migration.policy').toLowerCase()
}

const allows = (state: MockState, direction: 'upgrade' | 'downgrade'): boolean =>
  [direction, 'bidirectional'].includes(migrationPolicy(state))

/** For a classic member, in the version of its subscription. */
export function encodedFor(
  group: ConsumerGroup,
  partitions: Iterable<TopicPartition>,
  metadata: Uint8Array,
): Uint8Array {
  const topics = byTopic(group.existing(partitions))
  return encodeAssignment({
    version: subscriptionIn(metadata)?.version ?? 0,
    assignedPartitions: topics.map(({ topicName, partitions }) => ({ topic: topicName, partitions })),
  })
}

/** It is not in the registry yet. */
export function newConsumerGroup(groupId: string, state: MockState): ConsumerGroup {
  return new ConsumerGroup(groupId, state, (group) => {
    if (!isDowngradable(group, state)) return false
    downgrade(group, state).rebalance()
    return true
  })
}

export function isDowngradable({ members, classicCount }: ConsumerGroup, state: MockState): boolean {
  return (
    classicCount > 0 &&
    classicCount === members.size &&
    allows(state, 'downgrade') &&
    members.size <= state.configs.broker.number('group.max.size')
  )
}

export function downgrade(group: ConsumerGroup, state: MockState, generationId = group.epoch): ClassicGroup {
  const classic = new ClassicGroup(state)
  const joiners = [...group.members.values()].map(
    ({ memberId, groupInstanceId, clientId, clientHost, rebalanceTimeoutMs, classic }) => ({
      ...{ memberId, groupInstanceId, clientId, clientHost, rebalanceTimeoutMs },
      ...classic!,
    }),
  )
  classic.adopt(generationId, joiners, (joiner, protocolName) =>
    encodedFor(group, group.members.get(joiner.memberId)!.target, metadataOf(joiner, protocolName)),
  )
  return state.groups.set(group.groupId, classic)
}

/** Gives a consumer group with the same members and assignments, which is not in the registry yet. */
export function upgrade(groupId: string, classic: ClassicGroup, state: MockState): ConsumerGroup {
  const refuseUnless = (isFine: unknown, reason: string): void =>
    refuseIf(!isFine, 'GROUP_ID_NOT_FOUND', `the classic group cannot become a consumer group: ${reason}`)
  refuseUnless(allows(state, 'upgrade'), 'group.consumer.migration.policy forbids it')
  refuseUnless(classic.protocolType === CONSUMER, 'its members are not consumers')
  refuseUnless(classic.members.size <= state.configs.broker.number('group.consumer.max.size'), 'it is too large')
  classic.interrupt('REBALANCE_IN_PROGRESS')
  const members = [...classic.members].map((member) => {
    const assignment = assignmentIn(member.assignment)
    const subscription = subscriptionIn(metadataOf(member, classic.protocolName || member.protocols[0].name))
    refuseUnless(assignment && subscription, 'a subscription or an assignment is malformed')
    refuseUnless(!assignment!.userData?.length, 'the user data of its assignor would be lost')
    return { ...member, ...subscription!, ...assignment! }
  })

  const group = newConsumerGroup(groupId, state)
  const epoch = classic.generationId
  for (const each of members) {
    const { groupInstanceId, clientId, clientHost, rebalanceTimeoutMs, sessionTimeoutMs, protocols } = each
    const member = group.admit(each)
    group.update(member, {
      ...{ groupInstanceId, clientId, clientHost, rebalanceTimeoutMs },
      rackId: each.rackId || null,
      topicNames: new Set(each.topics),
      classic: { sessionTimeoutMs, protocols },
    })
    for (const { topic: name, partitions } of each.assignedPartitions) {
      const topic = state.topics.byName.get(name)
      for (const partition of topic ? partitions.map((index) => partitionsOf(topic)[index]) : []) {
        // A leader may have named a partition that does not exist, or given one out twice.
        if (partition === undefined || group.held.has(partition)) continue
        group.held.add(partition)
        member.assigned.set(partition, epoch)
        member.target.push(partition)
      }
    }
    member.epoch = member.previousEpoch = epoch
    group.expireAfter(member, 'session', sessionTimeoutMs)
  }
  group.epoch = group.assignmentEpoch = epoch
  return group
}
