import { ShareGroupDescribe } from '../../schemas/codecs/ShareGroupDescribe.js'
import { ShareGroupHeartbeat } from '../../schemas/codecs/ShareGroupHeartbeat.js'
import { serves, type MockCall } from '../handler.js'
import { ensureInternalTopic } from '../logs/internal-topics.js'
import { Refusal, attempt, refuseIf } from '../refusal.js'
import { ASSIGNOR, ShareGroup, findShareGroup } from './share-group.js'

const JOINING = 0
const LEAVING = -1
const MAX_MEMBER_ID_CHARS = 36

export const isMemberId = (memberId: string | null): boolean => !!memberId && memberId.length <= MAX_MEMBER_ID_CHARS

export function checkMemberId(memberId: string | null): string {
  refuseIf(!isMemberId(memberId), 'INVALID_REQUEST', 'a member id has 1 to 36 characters')
  return memberId!
}

/** For a request to the group's coordinator. With `mayBeNew`, an unknown id gives a group that is not yet registered. */
export function shareGroupOf(groupId: string, { state, nodeId }: MockCall, mayBeNew = false): ShareGroup {
  state.nodes.checkCoordinator('group', groupId, nodeId)
  if (mayBeNew && !state.groups.get(groupId)) return new ShareGroup(groupId, state)
  const group = findShareGroup(state, groupId)
  if (!group) throw new Refusal('GROUP_ID_NOT_FOUND', `there is no share group ${groupId}`)
  return group
}

export const shareGroupHeartbeat = serves(ShareGroupHeartbeat, [1, 1], (request, call) =>
  attempt(() => {
    const { groupId, memberId, memberEpoch, rackId, subscribedTopicNames } = request
    checkMemberId(memberId)
    refuseIf(groupId.trim() === '' || rackId?.trim() === '', 'INVALID_REQUEST', 'a group id or a rack id is empty')
    refuseIf(memberEpoch < LEAVING, 'INVALID_REQUEST', 'a member epoch is -1 or more')
    refuseIf(memberEpoch === JOINING && !subscribedTopicNames?.length, 'INVALID_REQUEST', 'a new member needs topics')
    const group = shareGroupOf(groupId, call, memberEpoch === JOINING)
    if (memberEpoch === LEAVING) {
      refuseIf(!group.expireMember(memberId), 'UNKNOWN_MEMBER_ID')
      return { memberId, memberEpoch }
    }
    if (subscribedTopicNames?.some((name) => call.state.topics.byName.has(name)))
      ensureInternalTopic(call.state, 'share')
    const { member, isChanged } = call.state.groups.set(groupId, group).heartbeat(request, call)
    return {
      memberId,
      memberEpoch: member.epoch,
      heartbeatIntervalMs: group.setting('heartbeat.interval.ms'),
      assignment: isChanged || subscribedTopicNames ? { topicPartitions: group.assignmentOf(member) } : null,
    }
  }),
)

function describe(groupId: string, call: MockCall): object {
  refuseIf(groupId === '', 'INVALID_GROUP_ID')
  const group = shareGroupOf(groupId, call)
  return {
    groupState: group.state,
    groupEpoch: group.epoch,
    assignmentEpoch: group.assignmentEpoch,
    assignorName: ASSIGNOR,
    members: [...group.members.values()].map((member) => ({
      ...member,
      memberEpoch: member.epoch,
      subscribedTopicNames: [...member.topicNames],
      assignment: { topicPartitions: group.assignmentOf(member) },
    })),
  }
}

export const shareGroupDescribe = serves(ShareGroupDescribe, [1, 1], ({ groupIds }, call) => ({
  groups: groupIds.map((groupId) => ({ groupId, ...call.budget.attempt(() => describe(groupId, call)) })),
}))
