// What every type of group has in common.

import type { Topic } from '../logs/topics.js'
import { refuseIf, found } from '../refusal.js'

export interface MockMember {
  memberId: string
  groupInstanceId: string | null
  clientId: string
  /** What it holds now. Empty in a classic group whose protocol is not that of consumers. */
  assignment: { topic: string; partition: number }[]
}

export interface MockGroup {
  groupId: string
  type: 'classic' | 'consumer' | 'share'
  /** As ListGroups says it, such as `'Stable'` or `'Empty'`. */
  state: string
  /** The group's epoch, or the generation of a classic group. */
  epoch: number
  /** Such as `'range'`. Empty while there is none. */
  assignor: string
  members: MockMember[]
}

export interface MockCommit {
  topic: string
  partition: number
  offset: bigint
  leaderEpoch: number
  metadata: string
}

export interface Group {
  readonly type: MockGroup['type']
  /** As ListGroups says it. */
  readonly state: string
  readonly protocolType: string
  /** Only an empty group can be deleted. */
  readonly isEmpty: boolean
  view(): Pick<MockGroup, 'epoch' | 'assignor' | 'members'>
  /** Does what the end of the member's session does. False if there is no such member. */
  expireMember(memberId: string): boolean
  /** Another broker coordinates it from now on. */
  loseCoordinator(): void
  /** Stops its timers, and ends the requests that wait. It is called when the group leaves the registry. */
  dispose(): void
}

/** Of one group, whatever the brokers' settings allow. */
export const MAX_MEMBERS = 10_000

export interface Identity {
  memberId: string
  groupInstanceId: string | null
}

/** Finds a request's sender. A static member is found by its instance id, and fenced if another now has that. */
export function identify<Member extends Identity>(
  { memberId, groupInstanceId }: Identity,
  byId: ReadonlyMap<string, Member>,
  byInstanceId: ReadonlyMap<string | null, Member>,
): Member {
  const known = groupInstanceId === null ? byId.get(memberId) : byInstanceId.get(groupInstanceId)
  const member = found(known, 'UNKNOWN_MEMBER_ID')
  refuseIf(member.memberId !== memberId, 'FENCED_INSTANCE_ID')
  return member
}

export interface Committer extends Identity {
  generationIdOrMemberEpoch: number
}

/** Throws a `Refusal` if the member may not commit that partition. */
export type PartitionCheck = (topic: Topic, index: number) => void

/** A group that commits offsets: a classic or a consumer group. */
export interface CommittingGroup extends Group {
  checkCommit(committer: Committer, kind: { isTransactional: boolean; version: number }): PartitionCheck | undefined
  /** The offsets of such a topic can be neither deleted nor expired. */
  isSubscribedTo(topic: string): boolean
  /** When the retention of an offset starts to count. Undefined while none may expire. */
  readonly retainsFrom: 'commit' | number | undefined
}

export const commitsOffsets = (group: Group | undefined): group is CommittingGroup =>
  group?.type === 'classic' || group?.type === 'consumer'
