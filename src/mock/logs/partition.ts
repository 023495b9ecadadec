import type { ResourceConfig } from '../configs/resource-config.js'
import type { Nodes } from '../nodes.js'
import { refuseIf } from '../refusal.js'
import { Log, type LogContext } from './log.js'

export const NO_LEADER = -1

export interface PartitionContext extends LogContext {
  nodes: Nodes
}

export const without = (nodeIds: readonly number[], others: readonly number[]): number[] =>
  nodeIds.filter((nodeId) => !others.includes(nodeId))

/** A log, and its replicas. They share the log: one that is up catches up with the leader at once. */
export class Partition {
  readonly log: Log
  replicas: number[]
  isr: number[]
  /** Replicas that left the ISR after the high watermark had stopped, and so may lead without loss (KIP-966). */
  eligible: number[] = []
  /** The last leader, while there is none. */
  lastLeaderId = NO_LEADER
  /** Of a reassignment that is under way. Both are among `replicas`. */
  adding: number[] = []
  removing: number[] = []
  leaderId: number
  leaderEpoch = 0
  /** By node id, for replicas that were moved out of their broker's first log directory. */
  logDirs: Map<number, string> | undefined
  readonly settings: ResourceConfig

  readonly #nodes: Nodes
  /** By node id, how far the replicas outside the ISR have got. */
  #endOffsets: Map<number, bigint> | undefined

  /** One of the replicas must be up. */
  constructor(replicas: readonly number[], settings: ResourceConfig, context: PartitionContext) {
    this.#nodes = context.nodes
    this.settings = settings
    this.replicas = [...replicas]
    this.isr = replicas.filter((nodeId) => context.nodes.isUp(nodeId))
    this.leaderId = this.isr[0]
    this.log = new Log(context, () => this.isUnderMinIsr)
  }

  /** As in Kafka 4, no more replicas are asked for than the partition has. */
  get isUnderMinIsr(): boolean {
    const { length } = this.isr
    return length < this.replicas.length && length < this.settings.number('min.insync.replicas')
  }

  get isReassigning(): boolean {
    return this.adding.length + this.removing.length > 0
  }

  /** The end of a replica's own copy of the log. */
  endOffsetOn(nodeId: number): bigint {
    const { startOffset, endOffset } = this.log
    // The last leader has all, with what a test or a coordinator has written since.
    const hasAll = this.isr.includes(nodeId) || nodeId === this.lastLeaderId
    const reached = hasAll ? endOffset : (this.#endOffsets?.get(nodeId) ?? 0n)
    return reached > endOffset ? endOffset : reached < startOffset ? startOffset : reached
  }

  /** For a test. It makes any broker a replica that is in sync, so no record is lost. */
  moveTo(nodeId: number): void {
    if (nodeId === this.leaderId) return
    if (!this.replicas.includes(nodeId)) this.replicas.push(nodeId)
    if (!this.isr.includes(nodeId)) this.isr.push(nodeId)
    this.#lead(nodeId)
    this.follow()
  }

  /** As when a replica that lacks the later records becomes the leader. */
  truncateTo(offset: bigint): void {
    this.log.truncateTo(offset)
    for (const [nodeId, reached] of this.#endOffsets ?? []) if (reached > offset) this.#endOffsets!.set(nodeId, offset)
    this.#lead(this.leaderId)
  }

  /** Brings the ISR, the leader and a reassignment in line with the brokers that are up. */
  follow(): void {
    const live = this.replicas.filter((nodeId) => this.#nodes.isUp(nodeId))
    const stopped = without(this.isr, live)
    for (const nodeId of stopped) (this.#endOffsets ??= new Map()).set(nodeId, this.log.endOffset)
    this.isr = without(this.isr, stopped)
    this.eligible.push(...stopped)
    if (!this.isr.includes(this.leaderId)) {
      const clean = live.find((id) => this.isr.includes(id)) ?? live.find((id) => this.eligible.includes(id))
      const mayLose = this.settings.get('unclean.leader.election.enable').toLowerCase() === 'true'
      if (clean !== undefined || (mayLose && live.length > 0)) this.#elect(clean ?? live[0])
      else if (this.leaderId !== NO_LEADER) this.#lead(NO_LEADER)
    }
    if (this.leaderId !== NO_LEADER) this.isr.push(...without(live, this.isr))
    this.#finishReassignment()
    this.eligible = this.isUnderMinIsr ? without(this.eligible, this.isr) : []
    this.log.notify()
  }

  electPreferred(): void {
    const [preferred] = this.replicas
    refuseIf(preferred === this.leaderId, 'ELECTION_NOT_NEEDED')
    refuseIf(!this.isr.includes(preferred), 'PREFERRED_LEADER_NOT_AVAILABLE')
    this.#lead(preferred)
  }

  electUnclean(): void {
    refuseIf(this.leaderId !== NO_LEADER, 'ELECTION_NOT_NEEDED')
    const live = this.replicas.filter((nodeId) => this.#nodes.isUp(nodeId))
    refuseIf(live.length === 0, 'ELIGIBLE_LEADERS_NOT_AVAILABLE')
    this.#elect(live[0])
    this.follow()
  }

  /** It ends at once, unless it has to wait for a broker that is stopped. */
  reassign(target: readonly number[]): void {
    this.adding = without(target, without(this.replicas, this.adding)).sort((a, b) => a - b)
    this.removing = without(this.replicas, target).sort((a, b) => a - b)
    this.replicas = [...target, ...this.removing]
    this.follow()
  }

  cancelReassignment(): void {
    refuseIf(!this.isReassigning, 'NO_REASSIGNMENT_IN_PROGRESS')
    const isLastInSync = this.isr.length > 0 && without(this.isr, this.adding).length === 0
    refuseIf(isLastInSync, 'INVALID_REPLICA_ASSIGNMENT', 'only the new replicas are in sync')
    this.#drop(this.adding)
    this.follow()
  }

  /** Gives a stopped broker's replica to `heir`, or to nobody, with no loss of records. */
  handOver(nodeId: number, heir: number | undefined): void {
    const replaced = (nodeIds: number[]): number[] => nodeIds.flatMap((id) => (id === nodeId ? (heir ?? []) : id))
    const wasComplete = this.isr.includes(nodeId) || this.eligible.includes(nodeId)
    this.replicas = replaced(this.replicas)
    this.adding = replaced(this.adding)
    this.removing = replaced(this.removing)
    this.eligible = without(this.eligible, [nodeId])
    this.isr = without(this.isr, [nodeId])
    if (wasComplete) this.isr.push(...without(this.replicas, this.isr).filter((id) => this.#nodes.isUp(id)))
  }

  checkLeader(nodeId: number, currentLeaderEpoch = -1): this {
    this.checkReplica(nodeId, currentLeaderEpoch)
    refuseIf(nodeId !== this.leaderId, 'NOT_LEADER_OR_FOLLOWER')
    return this
  }

  checkReplica(nodeId: number, currentLeaderEpoch = -1): this {
    refuseIf(!this.replicas.includes(nodeId), 'NOT_LEADER_OR_FOLLOWER')
    if (currentLeaderEpoch === -1) return this
    refuseIf(currentLeaderEpoch < this.leaderEpoch, 'FENCED_LEADER_EPOCH')
    refuseIf(currentLeaderEpoch > this.leaderEpoch, 'UNKNOWN_LEADER_EPOCH')
    return this
  }

  /** A replica from outside the ISR brings only the records that it had. */
  #elect(nodeId: number): void {
    const reached = this.endOffsetOn(nodeId)
    if (!this.isr.includes(nodeId)) {
      if (!this.eligible.includes(nodeId)) this.eligible = []
      this.isr = [nodeId]
    }
    if (reached === this.log.endOffset) return this.#lead(nodeId)
    this.leaderId = nodeId
    this.truncateTo(reached)
  }

  #lead(nodeId: number): void {
    if (nodeId !== NO_LEADER) this.lastLeaderId = NO_LEADER
    else if (this.leaderId !== NO_LEADER) this.lastLeaderId = this.leaderId
    this.leaderId = nodeId
    this.log.epochs.begin(++this.leaderEpoch, this.log.endOffset)
    this.log.notify()
  }

  #finishReassignment(): void {
    if (!this.isReassigning || without(this.adding, this.isr).length > 0) return
    const [isr, replicas] = [this.isr, this.replicas].map((nodeIds) => without(nodeIds, this.removing))
    const wouldShrinkIsr = this.adding.length < this.removing.length && isr.length < replicas.length
    if (isr.length > 0 && !wouldShrinkIsr) this.#drop(this.removing)
  }

  /** Ends a reassignment. The epoch goes up when replicas go, also if the leader stays. */
  #drop(nodeIds: readonly number[]): void {
    this.replicas = without(this.replicas, nodeIds)
    this.isr = without(this.isr, nodeIds)
    this.eligible = without(this.eligible, nodeIds)
    this.adding = []
    this.removing = []
    for (const nodeId of nodeIds) {
      this.#endOffsets?.delete(nodeId)
      this.logDirs?.delete(nodeId)
    }
    if (nodeIds.length === 0) return
    const successor = this.replicas.find((nodeId) => this.isr.includes(nodeId)) ?? NO_LEADER
    this.#lead(nodeIds.includes(this.leaderId) ? successor : this.leaderId)
  }
}
