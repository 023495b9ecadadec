import { partitionFor } from '../codec/records/partitioner.js'
import { utf8Bytes } from '../codec/utf8.js'
import type { MockNode } from './listeners.js'
import { refuseIf } from './refusal.js'

export type CoordinatorKind = 'group' | 'transaction'

/** The brokers, and which of them coordinates what. */
export class Nodes {
  /** With those that are stopped. */
  all: readonly MockNode[]
  /** Those that are up. */
  live: readonly MockNode[]
  /** The leaders of the coordinators' partitions. As in Kafka, one that has moved does not move back. */
  #slots: number[]
  readonly #moved = { group: new Map<string, number>(), transaction: new Map<string, number>() }

  constructor(brokers: readonly MockNode[]) {
    this.all = this.live = brokers
    this.#slots = brokers.map(({ nodeId }) => nodeId)
  }

  find(nodeId: number): MockNode | undefined {
    return this.all.find((broker) => broker.nodeId === nodeId)
  }

  isUp(nodeId: number): boolean {
    return this.live.some((broker) => broker.nodeId === nodeId)
  }

  /** It starts as stopped. */
  add(broker: MockNode): void {
    this.all = [...this.all, broker]
  }

  /** It must be stopped. */
  remove(nodeId: number): void {
    this.all = this.all.filter((broker) => broker.nodeId !== nodeId)
  }

  setUp(nodeId: number, isUp: boolean): void {
    const live = (this.live = this.all.filter((broker) => (broker.nodeId === nodeId ? isUp : this.isUp(broker.nodeId))))
    if (live.length === 0) return
    const successorOf = (id: number): number => (live.find((broker) => broker.nodeId >= id) ?? live[0]).nodeId
    this.#slots = this.#slots.map(successorOf)
    for (const moved of Object.values(this.#moved)) for (const [key, id] of moved) moved.set(key, successorOf(id))
  }

  coordinatorIdOf(kind: CoordinatorKind, key: string): number {
    const slots = this.#slots
    return this.#moved[kind].get(key) ?? slots[slots.length === 1 ? 0 : partitionFor(utf8Bytes(key), slots.length)]
  }

  coordinatorOf(kind: CoordinatorKind, key: string): MockNode {
    const id = this.coordinatorIdOf(kind, key)
    refuseIf(!this.isUp(id), 'COORDINATOR_NOT_AVAILABLE')
    return this.find(id)!
  }

  checkCoordinator(kind: CoordinatorKind, key: string, nodeId: number): void {
    refuseIf(this.coordinatorIdOf(kind, key) !== nodeId, 'NOT_COORDINATOR')
  }

  moveCoordinator(kind: CoordinatorKind, key: string, nodeId: number): void {
    this.#moved[kind].set(key, nodeId)
  }
}
