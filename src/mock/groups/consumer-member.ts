// A member of a consumer group, and how it is brought to its target: it gives partitions up before anyone else gets them.

import { randomBytes } from 'node:crypto'
import type { MockTimer } from '../clock.js'
import type { Assignee } from './assignors.js'
import type { Protocols } from './classic-members.js'
import { hasAnyOf, type TopicPartition, type TopicPartitions } from './topic-partitions.js'

/** Each partition, with the epoch in which the member got it. */
type Holdings = Map<TopicPartition, number>

export interface Reconciliation {
  assignmentEpoch: number
  /** What the member says that it has. Null if it does not say. */
  owned: readonly TopicPartitions[] | null
  hasSubscriptionChanged: boolean
  isSubscribed(partition: TopicPartition): boolean
  /** The partitions that the group's members have, or have yet to give up. */
  held: Set<TopicPartition>
}

/** The epoch of a static member that has left, and means to come back. */
export const AWAY = -2

export const newMemberId = (): string => randomBytes(16).toString('base64url')

export class ConsumerMember implements Assignee {
  memberId: string
  groupInstanceId: string | null = null
  rackId: string | null = null
  clientId = ''
  clientHost = ''
  rebalanceTimeoutMs = -1
  topicNames: ReadonlySet<string> = new Set()
  regex = ''
  assignor: string | null = null
  /** For a member that speaks the classic protocol. */
  classic: { sessionTimeoutMs: number; protocols: Protocols } | undefined

  epoch = 0
  previousEpoch = -1
  /** Whether it has partitions to give up, or waits for others to give up theirs. */
  state: 'stable' | 'revoking' | 'waiting' = 'stable'
  target: TopicPartition[] = []
  assigned: Holdings = new Map()
  revoking: Holdings = new Map()
  readonly timers: Partial<Record<'session' | 'revoke' | 'join' | 'sync', MockTimer>> = {}

  constructor(memberId: string) {
    this.memberId = memberId
  }

  get holdings(): TopicPartition[] {
    return [...this.assigned.keys(), ...this.revoking.keys()]
  }

  isReconciledTo(assignmentEpoch: number): boolean {
    return this.state === 'stable' && this.epoch === assignmentEpoch
  }

  /** Takes the next step, if it can. Gives whether `assigned` has changed. */
  reconcile(step: Reconciliation): boolean {
    const isStuck = this.state === 'revoking' && this.#stillOwns(this.revoking.keys(), step)
    if (!isStuck && !this.isReconciledTo(step.assignmentEpoch)) return this.#approachTarget(step)
    const unwanted = step.hasSubscriptionChanged ? [...this.assigned.keys()].filter((it) => !step.isSubscribed(it)) : []
    if (unwanted.length === 0) return false
    if (isStuck || this.#stillOwns(unwanted, step)) this.#revoke(unwanted)
    else this.#release(unwanted, step.held)
    this.previousEpoch = this.epoch
    return true
  }

  /** It keeps its partitions for its return, when any epoch may commit them. */
  goAway(held: Set<TopicPartition>): void {
    this.epoch = AWAY
    this.#release([...this.revoking.keys()], held)
    for (const partition of this.assigned.keys()) this.assigned.set(partition, 0)
  }

  stopTimer(name: keyof ConsumerMember['timers']): void {
    this.timers[name]?.cancel()
    this.timers[name] = undefined
  }

  stopTimers(): void {
    for (const name of ['session', 'revoke', 'join', 'sync'] as const) this.stopTimer(name)
  }

  #stillOwns(partitions: Iterable<TopicPartition>, { owned }: Reconciliation): boolean {
    return owned === null || hasAnyOf(owned, partitions)
  }

  #approachTarget(step: Reconciliation): boolean {
    const { assignmentEpoch, held } = step
    const wanted = new Set(this.target.filter((partition) => step.isSubscribed(partition)))
    const unwanted = [...this.assigned.keys()].filter((partition) => !wanted.has(partition))
    this.#release([...this.revoking.keys()], held)
    this.previousEpoch = this.epoch
    if (unwanted.length > 0 && this.#stillOwns(unwanted, step)) {
      this.#revoke(unwanted)
      return true
    }
    this.#release(unwanted, held)
    const free = [...wanted].filter((partition) => !held.has(partition))
    for (const partition of free) {
      held.add(partition)
      this.assigned.set(partition, assignmentEpoch)
    }
    this.epoch = assignmentEpoch
    this.state = this.assigned.size < wanted.size ? 'waiting' : 'stable'
    return unwanted.length + free.length > 0
  }

  #revoke(partitions: readonly TopicPartition[]): void {
    this.state = 'revoking'
    for (const partition of partitions) {
      this.revoking.set(partition, this.assigned.get(partition)!)
      this.assigned.delete(partition)
    }
  }

  #release(partitions: readonly TopicPartition[], held: Set<TopicPartition>): void {
    for (const partition of partitions) for (const set of [this.assigned, this.revoking, held]) set.delete(partition)
  }
}
