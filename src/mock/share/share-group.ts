import type { ShareGroupHeartbeatRequest } from '../../schemas/codecs/ShareGroupHeartbeat.js'
import type { MockTimer } from '../clock.js'
import type { GroupRegistry, GroupSurroundings } from '../groups/group-registry.js'
import type { Group, MockGroup } from '../groups/group.js'
import type { Partition } from '../logs/partition.js'
import type { Topic } from '../logs/topics.js'
import { Refusal, found, refuseIf } from '../refusal.js'
import { assign, type Subscriber } from './assignor.js'
import type { SavedState } from './saved-state.js'
import { ShareOffsets } from './share-offsets.js'

export interface ShareSurroundings extends GroupSurroundings {
  groups: GroupRegistry
}

export interface ShareMember extends Subscriber {
  memberId: string
  rackId: string | null
  clientId: string
  clientHost: string
  epoch: number
  /** A member that has missed an answer still has this one. */
  previousEpoch: number
  assigned: ReadonlySet<Partition>
  session?: MockTimer
}

export interface TopicAssignment {
  topicId: string
  topicName: string
  partitions: number[]
}

export const ASSIGNOR = 'simple'

const isSame = <Item>(a: ReadonlySet<Item>, b: ReadonlySet<Item>): boolean =>
  a === b || (a.size === b.size && [...a].every((item) => b.has(item)))

/** Members may hold the same partition, so a new assignment takes effect at once, with nothing to revoke first. */
export class ShareGroup implements Group {
  readonly type = 'share'
  readonly protocolType = 'share'
  readonly members = new Map<string, ShareMember>()
  readonly offsets: ShareOffsets
  epoch = 1
  assignmentEpoch = 1

  readonly #state: ShareSurroundings
  readonly #groupId: string
  /** The subscribed topics that exist, with the count of partitions that each had. */
  #topics = new Map<Topic, number>()
  #topicsVersion = -1
  #hasUninitialized = false
  #hasUnassigned = false
  #assignedAt = -Infinity

  constructor(state: ShareSurroundings, groupId: string) {
    this.#state = state
    this.#groupId = groupId
    this.offsets = new ShareOffsets(state.topics)
  }

  get isEmpty(): boolean {
    return this.members.size === 0
  }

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
    const isResubscribed = !isSame(topicNames, member.topicNames)
    const { clientId, clientHost } = client
    Object.assign(member, { topicNames, clientId, clientHost, rackId: request.rackId ?? member.rackId })

    const mayBeStale = isResubscribed || this.#topicsVersion !== this.#state.topics.version
    const hasOtherTopics = mayBeStale && this.#refreshTopics()
    if (isResubscribed || hasOtherTopics || (this.#hasUnassigned && this.assignmentEpoch === this.epoch)) this.epoch++
    if (this.assignmentEpoch < this.epoch) this.#assign()
    // Kafka does this after it has answered, so new partitions come with the next heartbeat.
    if (this.#hasUninitialized) this.#initialize()

    const { assigned, epoch } = member
    if (epoch !== this.assignmentEpoch) Object.assign(member, { previousEpoch: epoch, epoch: this.assignmentEpoch })
    member.assigned = this.assignmentEpoch === this.epoch ? member.target : this.#stillSubscribed(member)
    this.#startSession(member)
    return { member, isChanged: !isSame(assigned, member.assigned) }
  }

  assignmentOf({ assigned }: ShareMember): TopicAssignment[] {
    const byTopic = new Map<Topic, number[]>()
    for (const partition of assigned) {
      const place = this.offsets.placeOf(partition)
      if (place) (byTopic.get(place.topic) ?? byTopic.set(place.topic, []).get(place.topic)!).push(place.index)
    }
    return [...byTopic].map(([{ id, name }, indexes]) => ({
      topicId: id,
      topicName: name,
      partitions: indexes.sort((a, b) => a - b),
    }))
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
    this.members.get(memberId)?.session?.cancel()
    if (!this.members.delete(memberId)) return false
    this.#refreshTopics()
    this.epoch++
    if (this.isEmpty) [this.assignmentEpoch, this.#assignedAt] = [this.epoch, -Infinity]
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
    const maxSize = this.#state.configs.broker.number('group.share.max.size')
    refuseIf(!known && this.members.size >= maxSize, 'GROUP_MAX_SIZE_REACHED', `the group has ${maxSize} members`)
    if (memberEpoch !== 0) {
      const { epoch, previousEpoch } = found(known, 'UNKNOWN_MEMBER_ID')
      refuseIf(memberEpoch !== epoch && memberEpoch !== previousEpoch, 'FENCED_MEMBER_EPOCH', `the epoch is ${epoch}`)
    }
    const member: ShareMember = known ?? {
      memberId,
      rackId: null,
      clientId: '',
      clientHost: '',
      epoch: 0,
      previousEpoch: 0,
      topicNames: new Set(),
      target: new Set(),
      assigned: new Set(),
    }
    this.members.set(memberId, member)
    return member
  }

  #startSession(member: ShareMember): void {
    const timeoutMs = this.#state.configs.ofGroup(this.#groupId).number('share.session.timeout.ms')
    member.session?.cancel()
    member.session = this.#state.clock.after(timeoutMs, () => this.expireMember(member.memberId))
  }

  /** Says whether they have changed. */
  #refreshTopics(): boolean {
    const [before, { byName, version }] = [this.#topics, this.#state.topics]
    const topics = [...this.members.values()].flatMap(({ topicNames }) =>
      [...topicNames].flatMap((name) => byName.get(name) ?? []),
    )
    this.#topics = new Map(topics.map((topic) => [topic, topic.partitions.length]))
    this.#topicsVersion = version
    this.#hasUninitialized = true
    return before.size !== this.#topics.size || topics.some((topic) => before.get(topic) !== topic.partitions.length)
  }

  #initialize(): void {
    for (const topic of this.#topics.keys()) if (this.offsets.initialize(topic, this.epoch)) this.#hasUnassigned = true
    this.#hasUninitialized = false
  }

  /** While a new assignment is held back, a member's target may be older than its subscription. */
  #stillSubscribed({ target, topicNames }: ShareMember): Set<Partition> {
    return new Set([...target].filter((each) => topicNames.has(this.offsets.placeOf(each)?.topic.name ?? '')))
  }

  /** Makes the targets for the group's epoch, unless the last ones are too recent. */
  #assign(): void {
    const { clock, configs } = this.#state
    if (clock.now() < this.#assignedAt + configs.ofGroup(this.#groupId).number('share.assignment.interval.ms')) return
    this.#assignedAt = clock.now()
    const assignable = new Map(
      [...this.#topics.keys()].map((topic) => [topic.name, topic.partitions.filter((each) => this.offsets.get(each))]),
    )
    for (const [member, target] of assign([...this.members.values()], assignable)) member.target = target
    this.assignmentEpoch = this.epoch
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
