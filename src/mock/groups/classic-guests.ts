// The classic protocol, as a consumer group serves it to the members that have not been upgraded.

import type { HeartbeatRequest } from '../../schemas/codecs/Heartbeat.js'
import type { JoinGroupResponseInit } from '../../schemas/codecs/JoinGroup.js'
import type { SyncGroupRequest, SyncGroupResponseInit } from '../../schemas/codecs/SyncGroup.js'
import { attempt, found, Refusal, refuseIf, type Outcome } from '../refusal.js'
import type { MockState } from '../state.js'
import { needsMemberId, refusedJoin, type Join } from './classic-group.js'
import type { ConsumerGroup } from './consumer-group.js'
import { newMemberId, type ConsumerMember } from './consumer-member.js'
import { CONSUMER, subscriptionIn } from './embedded.js'
import type { Identity } from './group.js'
import { downgrade, encodedFor, isDowngradable, migrationPolicy } from './migration.js'

export class ClassicGuests {
  readonly #group: ConsumerGroup
  readonly #state: MockState

  constructor(group: ConsumerGroup, state: MockState) {
    this.#group = group
    this.#state = state
  }

  /** It never waits: the coordinator assigns, and a member's generation is its epoch. */
  join(join: Join): JoinGroupResponseInit {
    const [group, state] = [this.#group, this.#state]
    const { groupInstanceId, clientId, clientHost, sessionTimeoutMs, rebalanceTimeoutMs, protocols } = join
    const identity = { memberId: join.memberId || newMemberId(), groupInstanceId }
    refuseIf(migrationPolicy(state) === 'disabled', 'INCONSISTENT_GROUP_PROTOCOL')
    group.checkRoomFor(identity)
    const fits = protocols.some(({ name }) => group.classicProtocols.count(name) === group.classicCount)
    refuseIf(join.protocolType !== CONSUMER || !fits, 'INCONSISTENT_GROUP_PROTOCOL')
    if (needsMemberId(join)) return refusedJoin('MEMBER_ID_REQUIRED', identity.memberId)
    const known = groupInstanceId !== null && join.memberId !== '' ? group.member(identity) : undefined
    const subscription = found(subscriptionIn(protocols[0].metadata), 'INCONSISTENT_GROUP_PROTOCOL')

    const holder = group.holderOf(groupInstanceId)
    const epochBefore = group.epoch
    const replacesConsumer = holder !== undefined && !holder.classic
    const member = known ?? group.admit(identity)
    const hasSubscriptionChanged = group.update(member, {
      groupInstanceId: groupInstanceId ?? member.groupInstanceId,
      rackId: subscription.rackId || member.rackId,
      rebalanceTimeoutMs: rebalanceTimeoutMs === -1 ? member.rebalanceTimeoutMs : rebalanceTimeoutMs,
      topicNames: new Set(subscription.topics),
      regex: '',
      classic: { sessionTimeoutMs, protocols },
      clientId,
      clientHost,
    })
    const owned = subscription.ownedPartitions.flatMap(({ topic, partitions }) => {
      const topicId = state.topics.byName.get(topic)?.id
      return topicId === undefined ? [] : { topicId, partitions }
    })
    const isLast = replacesConsumer && isDowngradable(group, state)
    if (!isLast) group.assign()
    const isStale = isLast && group.assignmentEpoch < group.epoch
    if (!isStale) group.reconcile(member, owned, hasSubscriptionChanged)
    member.stopTimer('join')
    group.expireAfter(member, 'session', sessionTimeoutMs)
    group.expireAfter(member, 'sync', rebalanceTimeoutMs)
    if (!isLast) group.resolvePatterns()
    else if (isStale) downgrade(group, state, epochBefore).rebalance()
    else downgrade(group, state)
    const { memberId, epoch: generationId } = member
    return { memberId, generationId, protocolType: CONSUMER, protocolName: protocols[0].name || null }
  }

  sync(sync: SyncGroupRequest): SyncGroupResponseInit {
    const group = this.#group
    const { protocolType, protocolName } = sync
    const member = this.#memberAt(sync)
    const { sessionTimeoutMs, protocols } = member.classic!
    const [{ name, metadata }] = protocols
    refuseIf((protocolType ?? CONSUMER) !== CONSUMER || (protocolName ?? name) !== name, 'INCONSISTENT_GROUP_PROTOCOL')
    if (member.epoch < group.assignmentEpoch && member.state !== 'revoking') this.#askToRejoin(member)
    member.stopTimer('sync')
    group.expireAfter(member, 'session', sessionTimeoutMs)
    return { protocolType, protocolName, assignment: encodedFor(group, member.assigned.keys(), metadata) }
  }

  heartbeat(beat: HeartbeatRequest): void {
    const group = this.#group
    const member = this.#memberAt(beat)
    const { epoch, state, target, assigned } = member
    group.expireAfter(member, 'session', member.classic!.sessionTimeoutMs)
    const canTakeMore = state === 'waiting' && target.every((each) => assigned.has(each) || !group.held.has(each))
    if (epoch < group.assignmentEpoch || state === 'revoking' || canTakeMore) this.#askToRejoin(member)
  }

  /** It removes members of either protocol, which is how an admin client does it. */
  leave(identities: readonly Identity[]): Outcome[] {
    const group = this.#group
    const leaving = new Set<ConsumerMember>()
    const outcomes = identities.map(({ memberId, groupInstanceId }) =>
      attempt(() => {
        const named = memberId || (group.holderOf(groupInstanceId)?.memberId ?? '')
        leaving.add(group.member({ memberId: named, groupInstanceId }))
      }),
    )
    if (leaving.size > 0) group.remove(leaving)
    return outcomes
  }

  #memberAt(request: Identity & { generationId: number }): ConsumerMember {
    const member = this.#group.member(request)
    refuseIf(!member.classic, 'UNKNOWN_MEMBER_ID')
    refuseIf(request.generationId !== member.epoch, 'ILLEGAL_GENERATION')
    return member
  }

  #askToRejoin(member: ConsumerMember): never {
    if (!member.timers.join) this.#group.expireAfter(member, 'join', member.rebalanceTimeoutMs)
    throw new Refusal('REBALANCE_IN_PROGRESS')
  }
}
