// A classic group and its rebalances.

import { NO_BYTES } from '../../codec/bytes.js'
import type { HeartbeatRequest } from '../../schemas/codecs/Heartbeat.js'
import type { JoinGroupResponseInit } from '../../schemas/codecs/JoinGroup.js'
import type { SyncGroupRequest, SyncGroupResponseInit } from '../../schemas/codecs/SyncGroup.js'
import { ErrorCode, type ErrorName } from '../../schemas/errors.js'
import type { MockTimer } from '../clock.js'
import { BoundedMap } from '../collections.js'
import { attempt, found, refuseIf, type Outcome } from '../refusal.js'
import { areSameProtocols, ClassicMembers, metadataOf, type ClassicMember, type Joiner } from './classic-members.js'
import { assignmentIn, CONSUMER, subscriptionIn } from './embedded.js'
import type { GroupSurroundings } from './group-registry.js'
import { MAX_MEMBERS, type Committer, type CommittingGroup, type Group, type Identity } from './group.js'

export interface Join extends Joiner {
  protocolType: string
  version: number
}

type JoinAnswer = JoinGroupResponseInit | Promise<JoinGroupResponseInit>

/** How long a new member may wait for its first rebalance. Kafka has no setting for it. */
const NEW_MEMBER_TIMEOUT_MS = 300_000

export const refusedJoin = (error: ErrorName, memberId = ''): JoinGroupResponseInit => ({
  errorCode: ErrorCode[error],
  memberId,
  protocolName: null,
})

/** From v4 on, a new dynamic member is first told its id. */
export const needsMemberId = ({ version, memberId, groupInstanceId }: Join): boolean =>
  version >= 4 && memberId === '' && groupInstanceId === null

export class ClassicGroup implements CommittingGroup {
  readonly type = 'classic'
  state: 'Empty' | 'PreparingRebalance' | 'CompletingRebalance' | 'Stable' = 'Empty'
  generationId = 0
  protocolType = ''
  protocolName = ''
  readonly members = new ClassicMembers()

  readonly #cluster: GroupSurroundings
  /** Ids that were handed out, and have not joined yet. A rebalance waits for them too. */
  readonly #pending = new BoundedMap<string, MockTimer>((timer) => timer.cancel())
  /** The end of the phase of joins, or of syncs. */
  #deadline: MockTimer | undefined
  /** Set during the delay of a first rebalance. */
  #delay: { hasNewMember: boolean } | undefined
  /** The subscribed topics, as of the last rebalance. Undefined if a subscription cannot be decoded. */
  #topics: Set<string> | undefined
  #emptySince = 0

  constructor(cluster: GroupSurroundings) {
    this.#cluster = cluster
  }

  get isEmpty(): boolean {
    return this.state === 'Empty'
  }

  get retainsFrom(): CommittingGroup['retainsFrom'] {
    if (this.isEmpty) return this.protocolType === '' ? 'commit' : this.#emptySince
    return this.state === 'Stable' && this.#topics ? 'commit' : undefined
  }

  view(): ReturnType<Group['view']> {
    const members = [...this.members].map(({ memberId, groupInstanceId, clientId, assignment }) => {
      const topics = (this.protocolType === CONSUMER && assignmentIn(assignment)?.assignedPartitions) || []
      const held = topics.flatMap(({ topic, partitions }) => partitions.map((partition) => ({ topic, partition })))
      return { memberId, groupInstanceId, clientId, assignment: held }
    })
    return { epoch: this.generationId, assignor: this.protocolName, members }
  }

  isSubscribedTo(topic: string): boolean {
    return this.#topics?.has(topic) ?? this.protocolType === CONSUMER
  }

  /** Takes over the members of a consumer group, as a stable generation. */
  adopt(
    generationId: number,
    joiners: readonly Joiner[],
    assignmentOf: (joiner: Joiner, protocolName: string) => Uint8Array,
  ): void {
    for (const joiner of joiners) this.#restartSession(this.members.add({ ...joiner, assignment: NO_BYTES }))
    this.protocolType = CONSUMER
    this.#startGeneration(generationId)
    this.state = 'Stable'
    for (const member of this.members) member.assignment = assignmentOf(member, this.protocolName)
  }

  join(join: Join): JoinAnswer {
    const { members } = this
    const known = members.find(join.memberId)
    if (!this.#hasRoomFor(known)) {
      if (known) this.#drop(known)
      this.#forgetPending(join.memberId)
      return refusedJoin('GROUP_MAX_SIZE_REACHED')
    }
    const fits = this.isEmpty ? join.protocolType !== '' : join.protocolType === this.protocolType
    if (!fits || members.firstShared(join.protocols) === undefined)
      return refusedJoin('INCONSISTENT_GROUP_PROTOCOL', join.memberId)
    if (join.memberId === '') return this.#joinWithoutId(join)
    if (this.#pending.has(join.memberId))
      return join.groupInstanceId === null ? this.#add(join) : refusedJoin('UNKNOWN_SERVER_ERROR')

    const { errorCode, member } = attempt(() => ({ member: members.get(join) }))
    if (member === undefined) return { errorCode, memberId: join.memberId, protocolName: null }
    // A member that lost its answer changes nothing. A stable group's leader joins to ask for a new assignment.
    const isSettled = this.state === 'Stable' ? member !== members.leader : this.state === 'CompletingRebalance'
    if (isSettled && areSameProtocols(member.protocols, join.protocols)) return this.#answerTo(member)
    members.update(member, join)
    return this.#awaitRebalance(member)
  }

  async sync(sync: SyncGroupRequest): Promise<SyncGroupResponseInit> {
    const { protocolType, protocolName, members } = this
    const member = this.#memberAt(sync, sync.generationId)
    refuseIf(
      (sync.protocolType ?? protocolType) !== protocolType ||
        (this.generationId > 0 && (sync.protocolName ?? protocolName) !== protocolName),
      'INCONSISTENT_GROUP_PROTOCOL',
    )
    refuseIf(this.state === 'PreparingRebalance', 'REBALANCE_IN_PROGRESS')
    members.unsynced.delete(member)
    if (members.unsynced.size === 0) this.#deadline?.cancel()
    if (this.state === 'CompletingRebalance') {
      member.synced?.('REBALANCE_IN_PROGRESS')
      const synced = new Promise<ErrorName>((resolve) => (member.synced = resolve))
      if (member === members.leader) {
        const assignments = new Map(sync.assignments.map(({ memberId, assignment }) => [memberId, assignment]))
        for (const each of members) each.assignment = assignments.get(each.memberId) ?? NO_BYTES
        this.state = 'Stable'
        for (const each of members) this.#endSync(each, 'NONE')
      }
      const outcome = await synced
      refuseIf(outcome !== 'NONE', outcome)
    }
    return { protocolType, protocolName, assignment: member.assignment }
  }

  heartbeat(beat: HeartbeatRequest): void {
    this.#restartSession(this.#memberAt(beat, beat.generationId))
    refuseIf(this.state === 'PreparingRebalance', 'REBALANCE_IN_PROGRESS')
  }

  leave(identities: readonly Identity[]): Outcome[] {
    const outcomes = identities.map((identity) =>
      attempt(() => {
        if (identity.memberId === '')
          this.#drop(found(this.members.holderOf(identity.groupInstanceId), 'UNKNOWN_MEMBER_ID'))
        else if (!this.#forgetPending(identity.memberId)) this.#drop(this.members.get(identity))
      }),
    )
    if (!this.isEmpty && outcomes.some(({ errorCode }) => errorCode === ErrorCode.NONE)) this.rebalance()
    return outcomes
  }

  checkCommit(committer: Committer, { isTransactional }: { isTransactional: boolean }): undefined {
    const { memberId, groupInstanceId, generationIdOrMemberEpoch: generationId } = committer
    const isAnonymous = generationId < 0 && memberId === '' && groupInstanceId === null
    if ((generationId < 0 && this.isEmpty) || (isAnonymous && isTransactional)) return
    const member = this.#memberAt(committer, generationId)
    if (isTransactional) return
    refuseIf(this.state === 'CompletingRebalance', 'REBALANCE_IN_PROGRESS')
    this.#restartSession(member)
  }

  expireMember(memberId: string): boolean {
    const member = this.members.find(memberId)
    if (member === undefined) return false
    this.#drop(member)
    this.rebalance()
    return true
  }

  /** Starts a rebalance, or completes the one in progress if every member has joined. */
  rebalance(): void {
    const { members, state } = this
    if (state === 'PreparingRebalance') return this.#completeIfAllJoined()
    this.state = 'PreparingRebalance'
    if (state === 'Empty') {
      const delayMs = this.#cluster.configs.broker.number('group.initial.rebalance.delay.ms')
      if (delayMs <= 0) return this.#completeJoin()
      return this.#delayFirstRebalance(delayMs, members.longestRebalanceTimeoutMs() - delayMs)
    }
    for (const member of state === 'CompletingRebalance' ? members : []) {
      member.assignment = NO_BYTES
      this.#endSync(member, 'REBALANCE_IN_PROGRESS')
    }
    // With no members there is no rebalance timeout, so pending ids are not waited for.
    if (members.size === 0) return this.#completeJoin()
    this.#setDeadline(members.longestRebalanceTimeoutMs(), () => this.#completeJoin())
    this.#completeIfAllJoined()
  }

  /** Answers every JoinGroup and SyncGroup that waits. The members stay. */
  interrupt(error: ErrorName): void {
    for (const member of this.members) {
      this.#endJoin(member, refusedJoin(error, member.memberId))
      this.#endSync(member, error)
    }
  }

  loseCoordinator(): void {
    this.interrupt('NOT_COORDINATOR')
  }

  dispose(): void {
    this.loseCoordinator()
    for (const timer of [this.#deadline, ...this.#pending.values()]) timer?.cancel()
    for (const { session } of this.members) session?.cancel()
  }

  #memberAt(identity: Identity, generationId: number): ClassicMember {
    const member = this.members.get(identity)
    refuseIf(generationId !== this.generationId, 'ILLEGAL_GENERATION')
    return member
  }

  /** During a rebalance, the places go to those that join first. */
  #hasRoomFor(known: ClassicMember | undefined): boolean {
    const { joining, size } = this.members
    const most = this.#cluster.configs.broker.number('group.max.size')
    if (known === undefined && size >= MAX_MEMBERS) return false
    if (this.state !== 'PreparingRebalance') return known !== undefined || size < most
    return (known !== undefined && joining.has(known)) || joining.size < most
  }

  #joinWithoutId(join: Join): JoinAnswer {
    const memberId = `${(join.groupInstanceId ?? join.clientId).slice(0, 1000)}-${crypto.randomUUID()}`
    const holder = this.members.holderOf(join.groupInstanceId)
    if (holder) return this.#replace(holder, { ...join, memberId })
    if (!needsMemberId(join)) return this.#add({ ...join, memberId })
    const timer = this.#cluster.clock.after(join.sessionTimeoutMs, () => {
      this.#forgetPending(memberId)
      this.#completeIfAllJoined()
    })
    this.#pending.set(memberId, timer)
    return refusedJoin('MEMBER_ID_REQUIRED', memberId)
  }

  #forgetPending(memberId: string): boolean {
    this.#pending.get(memberId)?.cancel()
    return this.#pending.delete(memberId)
  }

  #add(join: Join): JoinAnswer {
    this.#forgetPending(join.memberId)
    this.protocolType = join.protocolType
    if (this.#delay) this.#delay.hasNewMember = true
    const member = this.members.add({ ...join, assignment: NO_BYTES })
    member.session = this.#cluster.clock.after(NEW_MEMBER_TIMEOUT_MS, () => this.expireMember(member.memberId))
    return this.#awaitRebalance(member)
  }

  /** A static member that restarts keeps its assignment, unless the group would now choose another protocol. */
  #replace(member: ClassicMember, join: Join): JoinAnswer {
    const { members } = this
    const [leader, vote] = [members.leader!.memberId, member.protocols.map(({ name }) => name).join('\0')]
    this.#endJoin(member, refusedJoin('FENCED_INSTANCE_ID', member.memberId))
    this.#endSync(member, 'FENCED_INSTANCE_ID')
    members.unsynced.delete(member)
    members.rename(member, join.memberId)
    members.update(member, join)
    this.#restartSession(member)
    const isSameVote = vote === join.protocols.map(({ name }) => name).join('\0')
    if (this.state !== 'Stable' || (!isSameVote && members.electProtocol() !== this.protocolName))
      return this.#awaitRebalance(member)
    // Before v9 a leader cannot be told to skip the assignment, so it is not told that it leads.
    if (join.version < 9) return { ...this.#answerTo(member), leader, members: [] }
    return { ...this.#answerTo(member), skipAssignment: member === members.leader }
  }

  #awaitRebalance(member: ClassicMember): JoinAnswer {
    this.#endJoin(member, refusedJoin('REBALANCE_IN_PROGRESS', member.memberId))
    return new Promise((resolve) => {
      this.members.joining.set(member, resolve)
      this.rebalance()
    })
  }

  #drop(member: ClassicMember): void {
    this.#endJoin(member, refusedJoin('UNKNOWN_MEMBER_ID'))
    this.#endSync(member, 'UNKNOWN_MEMBER_ID')
    member.session?.cancel()
    this.members.delete(member)
  }

  #endJoin(member: ClassicMember, answer: JoinGroupResponseInit): void {
    this.members.joining.get(member)?.(answer)
    if (this.members.joining.delete(member)) this.#restartSession(member)
  }

  #endSync(member: ClassicMember, outcome: ErrorName): void {
    if (member.synced === undefined) return
    member.synced(outcome)
    member.synced = undefined
    this.#restartSession(member)
  }

  /** A member that waits for an answer cannot send heartbeats, so its session starts again with that answer. */
  #restartSession(member: ClassicMember): void {
    member.session?.cancel()
    member.session = this.#cluster.clock.after(member.sessionTimeoutMs, () => {
      if (!this.members.joining.has(member) && !member.synced) this.expireMember(member.memberId)
    })
  }

  #setDeadline(ms: number, fire: () => void): void {
    this.#deadline?.cancel()
    this.#deadline = this.#cluster.clock.after(ms, fire)
  }

  /** The delay repeats for as long as members keep coming, up to the rebalance timeout. */
  #delayFirstRebalance(delayMs: number, leftMs: number): void {
    const delay = (this.#delay = { hasNewMember: false })
    this.#setDeadline(delayMs, () => {
      if (delay.hasNewMember && leftMs > 0) this.#delayFirstRebalance(Math.min(delayMs, leftMs), leftMs - delayMs)
      else this.#completeJoin()
    })
  }

  #completeIfAllJoined(): void {
    const haveAllJoined = this.members.joining.size === this.members.size && this.#pending.size === 0
    if (this.state === 'PreparingRebalance' && !this.#delay && haveAllJoined) this.#completeJoin()
  }

  #completeJoin(): void {
    const { members } = this
    this.#deadline?.cancel()
    this.#delay = undefined
    // A static member that is late keeps its place until its session ends.
    for (const member of members)
      if (!members.joining.has(member) && member.groupInstanceId === null) this.#drop(member)
    const timeoutMs = members.longestRebalanceTimeoutMs()
    if (members.size > 0 && members.joining.size === 0)
      return this.#setDeadline(Math.max(timeoutMs, 1000), () => this.#completeJoin())

    this.#startGeneration(this.generationId + 1)
    this.state = members.size === 0 ? 'Empty' : 'CompletingRebalance'
    this.#emptySince = this.#cluster.clock.now()
    if (members.leader === undefined) return
    if (!members.joining.has(members.leader)) [members.leader] = members.joining.keys()
    for (const member of members) {
      if (members.joining.has(member)) this.#endJoin(member, this.#answerTo(member))
      else this.#restartSession(member)
      members.unsynced.add(member)
    }
    this.#setDeadline(timeoutMs, () => {
      if (members.unsynced.size === 0) return
      for (const member of members.unsynced) this.#drop(member)
      this.rebalance()
    })
  }

  #startGeneration(generationId: number): void {
    this.generationId = generationId
    this.protocolName = this.members.electProtocol()
    this.#topics = undefined
    if (this.protocolType !== CONSUMER) return
    const subscriptions = [...this.members].map((member) => subscriptionIn(metadataOf(member, this.protocolName)))
    if (!subscriptions.includes(undefined)) this.#topics = new Set(subscriptions.flatMap((each) => each!.topics))
  }

  #answerTo(member: ClassicMember): JoinGroupResponseInit {
    const { generationId, protocolType, protocolName, members } = this
    return {
      generationId,
      protocolType,
      protocolName: protocolName || null,
      leader: members.leader!.memberId,
      memberId: member.memberId,
      members: (member === members.leader ? [...members] : []).map((each) => ({
        memberId: each.memberId,
        groupInstanceId: each.groupInstanceId,
        metadata: metadataOf(each, protocolName),
      })),
    }
  }
}
