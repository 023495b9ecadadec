// A consumer group of KIP-848: its members, its epochs and its target assignment.

import { areSame } from '../collections.js'
import { refuseIf } from '../refusal.js'
import { AssignedGroup } from './assigned-group.js'
import { ASSIGNORS } from './assignors.js'
import { namesOf } from './classic-members.js'
import { ConsumerMember } from './consumer-member.js'
import { CONSUMER } from './embedded.js'
import type { GroupSurroundings } from './group-registry.js'
import {
  MAX_MEMBERS,
  identify,
  type Committer,
  type CommittingGroup,
  type Group,
  type Identity,
  type PartitionCheck,
} from './group.js'
import type { Pattern } from './subscriptions.js'
import { Tally } from './tally.js'
import { partitionsOf, type TopicPartition, type TopicPartitions } from './topic-partitions.js'

/** Turns the group into a classic one if it is time to, and gives whether it did. */
export type Downgrade = (group: ConsumerGroup) => boolean

/** The assignors that the brokers offer. The first is the default. */
export function offeredAssignors({ configs }: GroupSurroundings): string[] {
  return configs.broker
    .get('group.consumer.assignors')
    .split(',')
    .map((name) => name.trim().replace(/^.*\.(\w+)Assignor$/, (_, short: string) => short.toLowerCase()))
    .filter((name) => ASSIGNORS.has(name))
}

export class ConsumerGroup extends AssignedGroup<ConsumerMember> implements CommittingGroup {
  readonly type = 'consumer'
  readonly protocolType = CONSUMER
  readonly retainsFrom = 'commit'
  /** The partitions that members have, or have yet to give up. */
  readonly held = new Set<TopicPartition>()
  /** Of the members that speak the classic protocol. */
  readonly classicProtocols = new Tally()
  classicCount = 0

  readonly #downgrade: Downgrade
  readonly #byInstanceId = new Map<string | null, ConsumerMember>()
  readonly #assignorVotes = new Tally()

  constructor(groupId: string, cluster: GroupSurroundings, downgrade: Downgrade) {
    super(groupId, cluster)
    this.#downgrade = downgrade
  }

  get state(): 'Empty' | 'Assigning' | 'Reconciling' | 'Stable' {
    if (this.isEmpty) return 'Empty'
    if (this.epoch > this.assignmentEpoch) return 'Assigning'
    return [...this.members.values()].every((member) => member.isReconciledTo(this.epoch)) ? 'Stable' : 'Reconciling'
  }

  /** The one that most members ask for. In a tie Kafka runs `range`. */
  get assignor(): string {
    const votes = this.#assignorVotes
    if (votes.size === 0) return offeredAssignors(this.cluster)[0] ?? 'uniform'
    return votes.count('range') >= votes.count('uniform') ? 'range' : 'uniform'
  }

  view(): ReturnType<Group['view']> {
    const members = [...this.members.values()].map(({ memberId, groupInstanceId, clientId, holdings }) => ({
      memberId,
      groupInstanceId,
      clientId,
      assignment: this.existing(holdings)
        .sort((a, b) => a.topicName.localeCompare(b.topicName) || a.index - b.index)
        .map(({ topicName, index }) => ({ topic: topicName, partition: index })),
    }))
    return { epoch: this.epoch, assignor: this.assignor, members }
  }

  isSubscribedTo(topic: string): boolean {
    return this.subscriptions.has(topic)
  }

  holderOf(groupInstanceId: string | null): ConsumerMember | undefined {
    return this.#byInstanceId.get(groupInstanceId)
  }

  member(identity: Identity): ConsumerMember {
    return identify(identity, this.members, this.#byInstanceId)
  }

  checkRoomFor({ memberId, groupInstanceId }: Identity): void {
    const most = Math.min(this.cluster.configs.broker.number('group.consumer.max.size'), MAX_MEMBERS)
    const isKnown = this.members.has(memberId) || this.holderOf(groupInstanceId)
    refuseIf(!isKnown && this.members.size >= most, 'GROUP_MAX_SIZE_REACHED', `a group has at most ${most} members`)
  }

  /** The member that a join is about. A static one takes the place and the partitions of its earlier self. */
  admit({ memberId, groupInstanceId }: Identity): ConsumerMember {
    const [known, holder] = [this.members.get(memberId), this.holderOf(groupInstanceId)]
    if (holder) {
      if (known && known !== holder) this.#drop(known)
      holder.stopTimers()
      this.members.delete(holder.memberId)
      Object.assign(holder, { memberId, epoch: 0, previousEpoch: 0 })
    }
    const member = holder ?? known ?? new ConsumerMember(memberId)
    if (!holder && !known) this.subscriptions.add(member)
    this.members.set(memberId, member)
    return member
  }

  /** Applies what a member sent, and raises the epoch if a new assignment is due. Returns whether its subscription changed. */
  update(member: ConsumerMember, changes: Partial<ConsumerMember>, pattern?: Pattern): boolean {
    const before = { topicNames: member.topicNames, regex: member.regex }
    const assignor = this.assignor
    this.#count(member, -1)
    this.#count(Object.assign(member, changes), 1)
    const [hasNewNames, hasNewRegex] = [!areSame(before.topicNames, member.topicNames), before.regex !== member.regex]
    if (hasNewNames || hasNewRegex) this.subscriptions.replace(before, member, pattern)
    const isDue =
      hasNewNames || (hasNewRegex && this.subscriptions.isResolved(member.regex)) || assignor !== this.assignor
    this.refreshEpoch(isDue)
    return hasNewNames || hasNewRegex
  }

  /** As in Kafka, this follows a heartbeat, and so what it finds is assigned at the next one. */
  resolvePatterns(): void {
    if (this.subscriptions.resolve()) this.refreshEpoch(true)
  }

  protected makeTargets(members: ConsumerMember[]): void {
    ASSIGNORS.get(this.assignor)!(members, this.subscriptions)
  }

  /** Gives whether the member's assignment has changed. */
  reconcile(
    member: ConsumerMember,
    owned: readonly TopicPartitions[] | null,
    hasSubscriptionChanged: boolean,
  ): boolean {
    const { assignmentEpoch, held, subscriptions, cluster } = this
    const isSubscribed = ({ topicId, topicName }: TopicPartition): boolean =>
      subscriptions.includes(member, topicName) && cluster.topics.byName.get(topicName)?.id === topicId
    const hasChanged = member.reconcile({ assignmentEpoch, held, owned, hasSubscriptionChanged, isSubscribed })
    if (member.state !== 'revoking' || member.classic) member.stopTimer('revoke')
    else if (hasChanged) this.expireAfter(member, 'revoke', member.rebalanceTimeoutMs)
    return hasChanged
  }

  /** Sets one of the member's timeouts anew. */
  expireAfter(member: ConsumerMember, timer: keyof ConsumerMember['timers'], ms: number): void {
    member.stopTimer(timer)
    member.timers[timer] = this.cluster.clock.after(ms, () => this.remove([member]))
  }

  remove(members: Iterable<ConsumerMember>): void {
    for (const member of members) this.#drop(member)
    if (!this.#downgrade(this)) this.afterLeave()
  }

  checkCommit(
    { memberId, groupInstanceId, generationIdOrMemberEpoch: epoch }: Committer,
    { isTransactional, version }: { isTransactional: boolean; version: number },
  ): PartitionCheck | undefined {
    if (epoch < 0 && this.isEmpty) return undefined
    if (isTransactional && epoch === -1 && memberId === '' && groupInstanceId === null) return undefined
    const member = this.member({ memberId, groupInstanceId: null })
    refuseIf(!isTransactional && !member.classic && version < 9, 'UNSUPPORTED_VERSION')
    const stale = member.classic || (isTransactional && version < 6) ? 'ILLEGAL_GENERATION' : 'STALE_MEMBER_EPOCH'
    refuseIf(epoch > member.epoch, stale)
    if (epoch === member.epoch) return undefined
    // An older epoch will do for a partition that the member has had ever since.
    return (topic, index) => {
      const partition = partitionsOf(topic)[index]
      refuseIf(epoch < (member.assigned.get(partition) ?? member.revoking.get(partition) ?? Infinity), stale)
    }
  }

  checkFetch(memberId: string | null, epoch: number): void {
    // Kafka has no better answer for an epoch without a member.
    if (memberId === null) return refuseIf(epoch >= 0, 'UNKNOWN_SERVER_ERROR')
    const member = this.member({ memberId, groupInstanceId: null })
    refuseIf(epoch !== member.epoch, member.classic ? 'ILLEGAL_GENERATION' : 'STALE_MEMBER_EPOCH')
  }

  expireMember(memberId: string): boolean {
    const member = this.members.get(memberId)
    if (member) this.remove([member])
    return member !== undefined
  }

  /** No request waits, but the new coordinator starts each session anew. */
  loseCoordinator(): void {
    for (const { timers } of this.members.values()) timers.session?.restart()
  }

  dispose(): void {
    for (const member of this.members.values()) member.stopTimers()
  }

  #count(member: ConsumerMember, step: 1 | -1): void {
    const { groupInstanceId, assignor, classic } = member
    if (step === -1) this.#byInstanceId.delete(groupInstanceId)
    else if (groupInstanceId !== null) this.#byInstanceId.set(groupInstanceId, member)
    if (assignor !== null) this.#assignorVotes.add([assignor], step)
    if (classic === undefined) return
    this.classicCount += step
    this.classicProtocols.add(namesOf(classic.protocols), step)
  }

  #drop(member: ConsumerMember): void {
    member.stopTimers()
    this.#count(member, -1)
    this.subscriptions.remove(member)
    this.members.delete(member.memberId)
    for (const partition of member.holdings) this.held.delete(partition)
  }
}
