import { invalidValue } from '../codec/errors.js'
import { checkKeys, checkObject } from '../codec/values.js'
import { make, type KafkaRequest } from '../frame/request.js'
import { Heartbeat } from '../schemas/codecs/Heartbeat.js'
import { JoinGroup } from '../schemas/codecs/JoinGroup.js'
import { LeaveGroup } from '../schemas/codecs/LeaveGroup.js'
import { SyncGroup } from '../schemas/codecs/SyncGroup.js'
import { distinct, mapEntries, mapList, named, required } from './arguments.js'
import { refuseTypos } from './topics.js'
import { choose, type VersionChoice } from './version-choice.js'

export interface GroupProtocol {
  /** For consumers an assignor, such as `'range'`. */
  name: string
  /** For consumers, from `encodeSubscription`. */
  metadata: Uint8Array
}

export interface JoinGroupOptions {
  /**
   * Empty at first. From v4 the coordinator then answers `MEMBER_ID_REQUIRED` with an id, and the member joins again
   * with it.
   */
  memberId?: string
  /** Makes the member static, so that it can restart without a rebalance. */
  groupInstanceId?: string | null
  /** The default is `'consumer'`. */
  protocolType?: string
  /** The default is 45,000. */
  sessionTimeoutMs?: number
  /** The default is 300,000. At v0 it is the session timeout. */
  rebalanceTimeoutMs?: number
  /** For the broker's log. Dropped below v8. */
  reason?: string | null
}

/** The body of a JoinGroup response is one. A static member adds its `groupInstanceId`. */
export interface GroupMember {
  generationId: number
  memberId: string
  groupInstanceId?: string | null
  /** SyncGroup v5 needs it. */
  protocolName?: string | null
  /** The default is `'consumer'`. */
  protocolType?: string | null
}

export interface MemberAssignment {
  memberId: string
  /** For consumers, from `encodeAssignment`. */
  assignment: Uint8Array
}

/** Known by either id, or by both. */
export interface LeavingMember {
  memberId?: string
  groupInstanceId?: string | null
  /** For the broker's log. Dropped below v5. */
  reason?: string | null
}

const CONSUMER = 'consumer'

/** Joins a classic group with the protocols that the member has, best first. Goes to the group's coordinator, which answers once all have joined. */
export function joinGroup(
  versions: VersionChoice,
  groupId: string,
  protocols: readonly GroupProtocol[],
  options: JoinGroupOptions = {},
): KafkaRequest<typeof JoinGroup> {
  checkKeys('options', options, [
    'memberId',
    'groupInstanceId',
    'protocolType',
    'sessionTimeoutMs',
    'rebalanceTimeoutMs',
    'reason',
  ])
  const { protocolType = CONSUMER, sessionTimeoutMs = 45_000, rebalanceTimeoutMs = 300_000 } = options
  const offered = mapEntries('protocols', protocols, ['name', 'metadata'], ({ name, metadata }) => ({
    name: required('name', name),
    metadata: required('metadata', metadata),
  }))
  const version = choose(JoinGroup, versions)
    .from(1, 'rebalanceTimeoutMs', (options.rebalanceTimeoutMs ?? sessionTimeoutMs) !== sessionTimeoutMs)
    .from(5, 'groupInstanceId', options.groupInstanceId != null)
    .pick()
  return make(JoinGroup, version, {
    ...options,
    groupId: required('groupId', groupId),
    protocolType,
    sessionTimeoutMs,
    rebalanceTimeoutMs: version === 0 ? undefined : rebalanceTimeoutMs,
    protocols: distinct('protocols', offered, ({ name }) => named(name)),
  })
}

function memberOf(
  groupId: string,
  member: GroupMember,
): { groupId: string; generationId: number; memberId: string; groupInstanceId: string | null } {
  refuseTypos(checkObject('member', member), ['groupInstanceId', 'protocolName', 'protocolType'])
  return {
    groupId: required('groupId', groupId),
    generationId: required('member.generationId', member.generationId),
    memberId: required('member.memberId', member.memberId),
    groupInstanceId: member.groupInstanceId ?? null,
  }
}

/** Gets the member's assignment. Only the group's leader gives `assignments`. Goes to the group's coordinator. */
export function syncGroup(
  versions: VersionChoice,
  groupId: string,
  member: GroupMember,
  assignments: readonly MemberAssignment[] = [],
): KafkaRequest<typeof SyncGroup> {
  const identity = memberOf(groupId, member)
  const assigned = mapEntries('assignments', assignments, ['memberId', 'assignment'], ({ memberId, assignment }) => ({
    memberId: required('memberId', memberId),
    assignment: required('assignment', assignment),
  }))
  const version = choose(SyncGroup, versions)
    .from(3, 'member.groupInstanceId', identity.groupInstanceId !== null)
    .upTo(4, 'member.protocolName', member.protocolName == null, 'a member with no protocol name')
    .pick()
  return make(SyncGroup, version, {
    ...identity,
    protocolType: member.protocolType ?? CONSUMER,
    protocolName: member.protocolName,
    assignments: distinct('assignments', assigned, ({ memberId }) => named(memberId)),
  })
}

/**
 * Keeps a member in its classic group. Goes to the group's coordinator, which answers `REBALANCE_IN_PROGRESS` when it
 * is time to join again.
 */
export function heartbeat(
  versions: VersionChoice,
  groupId: string,
  member: GroupMember,
): KafkaRequest<typeof Heartbeat> {
  const identity = memberOf(groupId, member)
  const version = choose(Heartbeat, versions)
    .from(3, 'member.groupInstanceId', identity.groupInstanceId !== null)
    .pick()
  return make(Heartbeat, version, identity)
}

function leaverOf(member: LeavingMember): Required<LeavingMember> {
  refuseTypos(checkObject('', member), ['memberId', 'groupInstanceId', 'reason'])
  const { memberId = '', groupInstanceId = null, reason = null } = member
  if (memberId === '' && groupInstanceId === null)
    throw invalidValue('', 'a member needs a memberId or a groupInstanceId')
  return { memberId, groupInstanceId, reason }
}

/** Takes members out of a classic group at once. Goes to the group's coordinator. */
export function leaveGroup(
  versions: VersionChoice,
  groupId: string,
  members: readonly LeavingMember[],
): KafkaRequest<typeof LeaveGroup> {
  const leaving = mapList('members', members, leaverOf)
  const hasStaticMember = leaving.some(({ groupInstanceId }) => groupInstanceId !== null)
  const version = choose(LeaveGroup, versions)
    .from(3, 'members', leaving.length !== 1, 'any number of members but one')
    .from(3, 'groupInstanceId', hasStaticMember)
    .pick()
  required('groupId', groupId)
  if (version < 3) return make(LeaveGroup, version, { groupId, memberId: leaving[0].memberId })
  return make(LeaveGroup, version, { groupId, members: leaving })
}
