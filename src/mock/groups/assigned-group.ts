import type { GroupSurroundings } from './group-registry.js'
import { Subscriptions, type Subscriber } from './subscriptions.js'
import type { TopicPartition } from './topic-partitions.js'

/** A consumer or a share group: its coordinator makes the assignment, and counts the changes in epochs. */
export abstract class AssignedGroup<Member extends Subscriber> {
  abstract readonly type: 'consumer' | 'share'
  readonly groupId: string
  readonly cluster: GroupSurroundings
  readonly members = new Map<string, Member>()
  readonly subscriptions: Subscriptions
  epoch = 1
  /** The epoch for which the members' targets were made. */
  assignmentEpoch = 1

  #assignedAt = -Infinity
  #topicsVersion = -1
  #fingerprint = ''

  constructor(groupId: string, cluster: GroupSurroundings) {
    this.groupId = groupId
    this.cluster = cluster
    this.subscriptions = new Subscriptions(cluster.topics)
  }

  get isEmpty(): boolean {
    return this.members.size === 0
  }

  /** The group's own setting for its type, such as `share.session.timeout.ms`. */
  setting(name: 'assignment.interval.ms' | 'heartbeat.interval.ms' | 'session.timeout.ms'): number {
    return this.cluster.configs.ofGroup(this.groupId).number(`${this.type}.${name}`)
  }

  /** Leaves out the partitions of deleted topics. */
  existing(partitions: Iterable<TopicPartition>): TopicPartition[] {
    return [...partitions].filter(({ topicId }) => this.cluster.topics.find({ topicId }))
  }

  /** Makes the targets for the group's epoch, unless the last ones are too recent. */
  assign(): void {
    if (this.assignmentEpoch >= this.epoch) return
    const { clock } = this.cluster
    if (clock.now() < this.#assignedAt + this.setting('assignment.interval.ms')) return
    this.makeTargets([...this.members.values()])
    this.assignmentEpoch = this.epoch
    this.#assignedAt = clock.now()
  }

  protected abstract makeTargets(members: Member[]): void

  /** Raises the epoch if it is due, or if the group's topics have changed. */
  protected refreshEpoch(isDue: boolean): void {
    if (!isDue && this.#topicsVersion === this.cluster.topics.version) return
    const fingerprint = this.subscriptions.fingerprint()
    if (isDue || fingerprint !== this.#fingerprint) this.epoch++
    this.#fingerprint = fingerprint
    this.#topicsVersion = this.cluster.topics.version
  }

  /** An empty group has nothing to assign, and its next member need not wait for the interval. */
  protected afterLeave(): void {
    this.refreshEpoch(true)
    if (!this.isEmpty) return
    this.assignmentEpoch = this.epoch
    this.#assignedAt = -Infinity
  }
}
