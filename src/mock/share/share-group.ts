import type { ShareGroupHeartbeatRequest } from '../../schemas/codecs/ShareGroupHeartbeat.js'
import type { MockTimer } from '../clock.js'
import { areSame } from '../collections.js'
import { AssignedGroup } from '../groups/assigned-group.js'
import type { GroupRegistry, GroupSurroundings } from '../groups/group-registry.js'
import type { Group, MockGroup } from '../groups/group.js'
import type { Subscriber } from '../groups/subscriptions.js'
import { partitionsOf, byTopic, type TopicPartition } from '../groups/topic-partitions.js'
import type { Partition } from '../logs/partition.js'
import { Refusal, found, refuseIf } from '../refusal.js'
import { assignSimple, type Assignee } from './assignor.js'
import { ShareOffsets, type SavedState } from './share-offsets.js'

export interface ShareSurroundings extends GroupSurroundings {
  groups: GroupRegistry
}

export interface ShareMember extends Subscriber, Assignee {
  memberId: string
  rackId: string | null
  clientId: string
  clientHost: string
  epoch: number
  /** A member that has missed an answer still has this one. */
  previousEpoch: number
  assigned: ReadonlySet<TopicPartition>
  session?: MockTimer
}

export const ASSIGNOR = 'simple'

/** Members may hold the same partition, so a new assignment takes effect at once, with nothing to revoke first. */
export class ShareGroup extends AssignedGroup<ShareMember> implements Group {
  readonly type = 'share'
  readonly protocolType = 'share'
  readonly offsets = new ShareOffsets(this.cluster.topics)

  /** The last epoch in which the subscribed partitions were checked for one without a saved state. */
  #initializedEpoch = 0
  #hasUnassigned = false

  get state(): string {
    return this.isEmpty ? 'Empty' : 'Stable'
  }

  /** Also says whether the member's assignment has changed. */
  heartbeat(
    request: ShareGroupHeartbeatRequest,
    client: Pick<ShareMember, 'clientId' | 'clientHost'>,
  ): { member: ShareMember; isChanged: boolean } {
    const member = this.#memberOf(request)
    const topicNames = request.subscribedTopicNames ? new Set(request.subscribedTopicNames) : member.topicNames
    const isResubscribed = !areSame(topicNames, member.topicNames)
    const { clientId, clientHost } = client
    if (isResubscribed) this.subscriptions.replace(member, { ...member, topicNames })
    Object.assign(member, { topicNames, clientId, clientHost, rackId: request.rackId ?? member.rackId })

    this.refreshEpoch(isResubscribed || (this.#hasUnassigned && this.assignmentEpoch === this.epoch))
    this.assign()
    // Kafka does this after it has answered, so new partitions come with the next heartbeat.
    if (this.#initializedEpoch !== this.epoch) this.#initialize()

    const { assigned, epoch } = member
    if (epoch !== this.assignmentEpoch) Object.assign(member, { previousEpoch: epoch, epoch: this.assignmentEpoch })
    member.assigned = this.assignmentEpoch === this.epoch ? member.target : this.#stillSubscribed(member)
    this.#startSession(member)
    return { member, isChanged: !areSame(assigned, member.assigned) }
  }

  assignmentOf({ assigned }: ShareMember): ReturnType<typeof byTopic> {
    return byTopic(this.existing(assigned))
  }

  view(): Pick<MockGroup, 'epoch' | 'assignor' | 'members'> {
    const members = [...this.members.values()].map((member) => ({
      memberId: member.memberId,
      groupInstanceId: null,
      clientId: member.clientId,
      assignment: this.assignmentOf(member).flatMap(({ topicName: topic, partitions }) =>
        partitions.map((partition) => ({ topic, partition })),
      ),
    }))
    return { epoch: this.epoch, assignor: ASSIGNOR, members }
  }

  /** Its locks stay: they belong to its share sessions. */
  expireMember(memberId: string): boolean {
    const member = this.members.get(memberId)
    if (member === undefined) return false
    member.session?.cancel()
    this.members.delete(memberId)
    this.subscriptions.remove(member)
    this.afterLeave()
    return true
  }

  loseCoordinator(): void {
    for (const member of this.members.values()) this.#startSession(member)
  }

  dispose(): void {
    for (const { session } of this.members.values()) session?.cancel()
  }

  #memberOf({ memberId, memberEpoch }: ShareGroupHeartbeatRequest): ShareMember {
    const known = this.members.get(memberId)
    const maxSize = this.cluster.configs.broker.number('group.share.max.size')
    refuseIf(!known && this.members.size >= maxSize, 'GROUP_MAX_SIZE_REACHED', `the group has ${maxSize} members`)
    if (memberEpoch !== 0) {
      const { epoch, previousEpoch } = found(known, 'UNKNOWN_MEMBER_ID')
      refuseIf(memberEpoch !== epoch && memberEpoch !== previousEpoch, 'FENCED_MEMBER_EPOCH', `the epoch is ${epoch}`)
    }
    if (known) return known
    const member: ShareMember = {
      memberId,
      rackId: null,
      clientId: '',
      clientHost: '',
      epoch: 0,
      previousEpoch: 0,
      topicNames: new Set(),
      regex: '',
      target: new Set(),
      assigned: new Set(),
    }
    this.members.set(memberId, member)
    this.subscriptions.add(member)
    return member
  }

  #startSession(member: ShareMember): void {
    member.session?.cancel()
    member.session = this.cluster.clock.after(this.setting('session.timeout.ms'), () =>
      this.expireMember(member.memberId),
    )
  }

  #initialize(): void {
    for (const topic of this.subscriptions.subscribersAmong([...this.members.values()]).keys())
      if (this.offsets.initialize(topic, this.epoch)) this.#hasUnassigned = true
    this.#initializedEpoch = this.epoch
  }

  /** While a new assignment is held back, a member's target may be older than its subscription. */
  #stillSubscribed({ target, topicNames }: ShareMember): Set<TopicPartition> {
    return new Set(this.existing(target).filter(({ topicName }) => topicNames.has(topicName)))
  }

  protected makeTargets(members: ShareMember[]): void {
    const pools = [...this.subscriptions.subscribersAmong(members)].map(([topic, subscribers]) => ({
      partitions: partitionsOf(topic).filter(({ index }) => this.offsets.get(topic.partitions[index])),
      subscribers,
    }))
    assignSimple(members, pools)
    this.#hasUnassigned = false
  }
}

export function findShareGroup({ groups }: ShareSurroundings, groupId: string): ShareGroup | undefined {
  const group = groups.get(groupId)
  return group instanceof ShareGroup ? group : undefined
}

/** A partition has a state once a member of the group has subscribed to it, or its offset has been set. */
export function savedStateOf(state: ShareSurroundings, groupId: string, partition: Partition): SavedState {
  const saved = findShareGroup(state, groupId)?.offsets.get(partition)
  if (!saved) throw new Refusal('UNKNOWN_SERVER_ERROR', 'no member of the group has subscribed to the partition')
  return saved
}
