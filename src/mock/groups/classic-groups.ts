// The APIs of the classic protocol.

import { DescribeGroups } from '../../schemas/codecs/DescribeGroups.js'
import { Heartbeat } from '../../schemas/codecs/Heartbeat.js'
import { JoinGroup } from '../../schemas/codecs/JoinGroup.js'
import { LeaveGroup } from '../../schemas/codecs/LeaveGroup.js'
import { SyncGroup, type SyncGroupRequest } from '../../schemas/codecs/SyncGroup.js'
import { ErrorCode } from '../../schemas/errors.js'
import { serves, type MockCall } from '../handler.js'
import { attempt, found, Refusal, refuseIf } from '../refusal.js'
import { ClassicGroup, refusedJoin, type Join } from './classic-group.js'
import { ClassicGuests } from './classic-guests.js'
import { metadataOf } from './classic-members.js'
import { ConsumerGroup } from './consumer-group.js'
import { findGroup } from './groups.js'

/** What serves the classic protocol for that group. */
function findHost(groupId: string, call: MockCall): ClassicGroup | ClassicGuests | undefined {
  refuseIf(groupId === '', 'INVALID_GROUP_ID')
  const group = findGroup(groupId, call)
  if (group instanceof ConsumerGroup) return new ClassicGuests(group, call.state)
  return group instanceof ClassicGroup ? group : undefined
}

function admit(groupId: string, join: Join, call: MockCall): ReturnType<ClassicGroup['join']> {
  const { state } = call
  const group = findGroup(groupId, call)
  if (group instanceof ClassicGroup) return group.join(join)
  if (group instanceof ConsumerGroup && !group.isEmpty) return new ClassicGuests(group, state).join(join)
  refuseIf(group?.type === 'share', 'INCONSISTENT_GROUP_PROTOCOL')
  if (join.memberId !== '') return refusedJoin('UNKNOWN_MEMBER_ID', join.memberId)
  return state.groups.set(groupId, new ClassicGroup(state)).join(join)
}

export const joinGroup = serves(JoinGroup, [0, 9], (body, call) => {
  const { version, clientId, clientHost } = call
  const { groupId, memberId, groupInstanceId, sessionTimeoutMs, protocolType } = body
  const settings = call.state.configs.broker
  if (groupId === '') return refusedJoin('INVALID_GROUP_ID', memberId)
  if (
    sessionTimeoutMs < settings.number('group.min.session.timeout.ms') ||
    sessionTimeoutMs > settings.number('group.max.session.timeout.ms')
  )
    return refusedJoin('INVALID_SESSION_TIMEOUT', memberId)
  const rebalanceTimeoutMs = version === 0 ? sessionTimeoutMs : body.rebalanceTimeoutMs
  const sender = { memberId, groupInstanceId, clientId, clientHost, version }
  const join = { ...sender, sessionTimeoutMs, rebalanceTimeoutMs, protocolType, protocols: body.protocols }
  try {
    return admit(groupId, join, call)
  } catch (error) {
    if (error instanceof Refusal) return { errorCode: error.errorCode, protocolName: null }
    throw error
  }
})

export const lacksProtocol = ({ protocolType, protocolName }: SyncGroupRequest, { version }: MockCall): boolean =>
  version >= 5 && (protocolType === null || protocolName === null)

export const syncGroup = serves(SyncGroup, [0, 5], (sync, call) => {
  refuseIf(lacksProtocol(sync, call), 'INCONSISTENT_GROUP_PROTOCOL')
  return found(findHost(sync.groupId, call), 'UNKNOWN_MEMBER_ID').sync(sync)
})

export const heartbeat = serves(Heartbeat, [0, 4], (beat, call) => {
  found(findHost(beat.groupId, call), 'UNKNOWN_MEMBER_ID').heartbeat(beat)
  return {}
})

export const leaveGroup = serves(LeaveGroup, [0, 5], ({ groupId, memberId, members }, call) =>
  attempt(() => {
    const leaving = call.version < 3 ? [{ memberId, groupInstanceId: null }] : members
    const outcomes = findHost(groupId, call)?.leave(leaving)
    const answers = leaving.map((member, index) => ({
      ...member,
      errorCode: outcomes?.[index].errorCode ?? ErrorCode.UNKNOWN_MEMBER_ID,
    }))
    return call.version < 3 ? answers[0] : { members: answers }
  }),
)

function describe({ state, protocolType, protocolName, members }: ClassicGroup): object {
  return {
    groupState: state,
    protocolType,
    protocolData: state === 'Stable' ? protocolName : '',
    members: [...members].map((member) => ({
      memberId: member.memberId,
      groupInstanceId: member.groupInstanceId,
      clientId: member.clientId,
      clientHost: member.clientHost,
      memberAssignment: member.assignment,
      ...(state === 'Stable' && { memberMetadata: metadataOf(member, protocolName) }),
    })),
  }
}

export const describeGroups = serves(DescribeGroups, [0, 6], ({ groups }, call) => ({
  groups: groups.map((groupId) => ({
    groupId,
    ...call.budget.attempt(() => {
      const group = findGroup(groupId, call)
      if (group instanceof ClassicGroup) return describe(group)
      if (call.version < 6) return { groupState: 'Dead' }
      const errorMessage = group ? `it is a ${group.type} group` : 'there is no such group'
      return { groupState: 'Dead', errorCode: ErrorCode.GROUP_ID_NOT_FOUND, errorMessage }
    }),
  })),
}))
