// The APIs of consumer groups.

import { MEMBER_TYPES } from '../../facts/enums.js'
import { ConsumerGroupDescribe } from '../../schemas/codecs/ConsumerGroupDescribe.js'
import {
  ConsumerGroupHeartbeat,
  type ConsumerGroupHeartbeatRequest as Beat,
  type ConsumerGroupHeartbeatResponseInit as Answer,
} from '../../schemas/codecs/ConsumerGroupHeartbeat.js'
import { serves, type MockCall } from '../handler.js'
import { attempt, Refusal, refuseIf, checkRequest } from '../refusal.js'
import { ClassicGroup } from './classic-group.js'
import { ConsumerGroup, offeredAssignors } from './consumer-group.js'
import { AWAY, newMemberId, type ConsumerMember } from './consumer-member.js'
import type { Group, Identity } from './group.js'
import { findGroup } from './groups.js'
import { newConsumerGroup, upgrade } from './migration.js'
import { byTopic, hasOnly } from './topic-partitions.js'

const JOIN = 0
const LEAVE = -1

function checkHeartbeat(beat: Beat, { state, version }: MockCall): void {
  const { memberEpoch, serverAssignor } = beat
  const needsId = version >= 1 || memberEpoch > JOIN || memberEpoch === LEAVE
  for (const name of [...(needsId ? (['memberId'] as const) : []), 'groupId', 'instanceId', 'rackId'] as const)
    checkRequest(beat[name]?.trim() !== '', `${name} is blank`)
  checkRequest(memberEpoch >= AWAY, 'no member has that epoch')
  checkRequest(memberEpoch !== AWAY || beat.instanceId !== null, 'only a static member can leave for a while')
  if (memberEpoch === JOIN) {
    checkRequest(beat.rebalanceTimeoutMs !== -1, 'a join needs a rebalance timeout')
    checkRequest(beat.topicPartitions?.length === 0, 'a join needs an empty list of partitions')
    checkRequest((beat.subscribedTopicNames ?? beat.subscribedTopicRegex) !== null, 'a join needs a subscription')
  }
  if (serverAssignor === null) return
  const offered = offeredAssignors(state)
  refuseIf(!offered.includes(serverAssignor), 'UNSUPPORTED_ASSIGNOR', `the assignors are ${offered.join(', ')}`)
}

function asConsumerGroup(group: Group | undefined): ConsumerGroup {
  if (group instanceof ConsumerGroup) return group
  throw new Refusal('GROUP_ID_NOT_FOUND', group ? `it is a ${group.type} group` : 'there is no such group')
}

function leave(group: ConsumerGroup, { memberId, instanceId, memberEpoch }: Beat): Answer {
  const member = group.member({ memberId, groupInstanceId: instanceId })
  if (memberEpoch === LEAVE) group.remove([member])
  else {
    member.stopTimer('revoke')
    member.goAway(group.held)
  }
  return { memberId, memberEpoch }
}

/** Undefined for one that joins. */
function checkSender(group: ConsumerGroup, identity: Identity, beat: Beat): ConsumerMember | undefined {
  const { memberEpoch, topicPartitions: owned } = beat
  group.checkRoomFor(identity)
  if (memberEpoch === JOIN) {
    const holder = group.holderOf(identity.groupInstanceId)
    refuseIf(holder && !holder.classic && holder.epoch !== AWAY, 'UNRELEASED_INSTANCE_ID', 'its holder has not left')
    return undefined
  }
  const member = group.member(identity)
  // A member that missed the answer with its new epoch may go on, if it claims nothing that it has lost.
  const missedAnswer =
    memberEpoch < member.epoch &&
    memberEpoch === member.previousEpoch &&
    owned !== null &&
    hasOnly(owned, member.assigned.keys())
  refuseIf(memberEpoch !== member.epoch && !missedAnswer, 'FENCED_MEMBER_EPOCH', `its epoch is ${member.epoch}`)
  return member
}

function stay(group: ConsumerGroup, beat: Beat, { clientId, clientHost, isDenied }: MockCall): Answer {
  const { rebalanceTimeoutMs, subscribedTopicNames: names, subscribedTopicRegex: regex, topicPartitions: owned } = beat
  const identity = { memberId: beat.memberId || newMemberId(), groupInstanceId: beat.instanceId }
  const known = checkSender(group, identity, beat)
  const pattern = regex === null ? undefined : group.subscriptions.compile(regex, isDenied)
  const member = known ?? group.admit(identity)
  // What a heartbeat leaves out has not changed.
  const changes = {
    groupInstanceId: beat.instanceId ?? member.groupInstanceId,
    rackId: beat.rackId ?? member.rackId,
    rebalanceTimeoutMs: rebalanceTimeoutMs === -1 ? member.rebalanceTimeoutMs : rebalanceTimeoutMs,
    topicNames: names ? new Set(names) : member.topicNames,
    regex: regex ?? member.regex,
    assignor: beat.serverAssignor ?? member.assignor,
    classic: undefined,
    clientId,
    clientHost,
  }
  const hasSubscriptionChanged = group.update(member, changes, pattern)
  group.assign()
  const hasChanged = group.reconcile(member, owned, hasSubscriptionChanged)
  group.resolvePatterns()

  member.stopTimer('join')
  member.stopTimer('sync')
  group.expireAfter(member, 'session', group.setting('session.timeout.ms'))
  const isFull = rebalanceTimeoutMs !== -1 && (names ?? regex) !== null && owned !== null
  return {
    memberId: member.memberId,
    memberEpoch: member.epoch,
    heartbeatIntervalMs: group.setting('heartbeat.interval.ms'),
    assignment: isFull || hasChanged ? { topicPartitions: byTopic(member.assigned.keys()) } : null,
  }
}

function groupToJoin(groupId: string, known: Group | undefined, { state }: MockCall): ConsumerGroup {
  if (known instanceof ClassicGroup && !known.isEmpty) return upgrade(groupId, known, state)
  return known === undefined || known instanceof ClassicGroup
    ? newConsumerGroup(groupId, state)
    : asConsumerGroup(known)
}

export const consumerGroupHeartbeat = serves(ConsumerGroupHeartbeat, [0, 1], (beat, call) =>
  attempt(() => {
    const { groupId, memberEpoch } = beat
    checkHeartbeat(beat, call)
    const known = findGroup(groupId, call)
    if (memberEpoch < JOIN) return leave(asConsumerGroup(known), beat)
    const group = memberEpoch === JOIN ? groupToJoin(groupId, known, call) : asConsumerGroup(known)
    try {
      const answer = stay(group, beat, call)
      call.state.groups.set(groupId, group)
      return answer
    } catch (error) {
      // A join that is refused makes no group, and changes the type of none.
      if (group !== known) group.dispose()
      throw error
    }
  }),
)

function describe(group: ConsumerGroup): object {
  return {
    groupState: group.state,
    groupEpoch: group.epoch,
    assignmentEpoch: group.assignmentEpoch,
    assignorName: group.assignor,
    members: [...group.members.values()].map((member) => ({
      memberId: member.memberId,
      instanceId: member.groupInstanceId,
      rackId: member.rackId,
      memberEpoch: member.epoch,
      clientId: member.clientId,
      clientHost: member.clientHost,
      subscribedTopicNames: [...member.topicNames],
      subscribedTopicRegex: member.regex,
      assignment: { topicPartitions: byTopic(group.existing(member.holdings)) },
      targetAssignment: { topicPartitions: byTopic(group.existing(member.target)) },
      memberType: member.classic ? MEMBER_TYPES.classic : MEMBER_TYPES.consumer,
    })),
  }
}

export const consumerGroupDescribe = serves(ConsumerGroupDescribe, [0, 1], ({ groupIds }, call) => ({
  groups: groupIds.map((groupId) => ({
    groupId,
    ...call.budget.attempt(() => {
      refuseIf(groupId === '', 'INVALID_GROUP_ID')
      return describe(asConsumerGroup(findGroup(groupId, call)))
    }),
  })),
}))
