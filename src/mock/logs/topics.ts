import { randomBytes } from 'node:crypto'
import { ZERO_UUID, uuidAt } from '../../codec/uuid.js'
import type { MockClock } from '../clock.js'
import type { ClusterConfigs } from '../configs/cluster-configs.js'
import type { ResourceConfig } from '../configs/resource-config.js'
import type { Nodes } from '../nodes.js'
import { found, refuseIf, type CheckCap } from '../refusal.js'
import { FetchSessions } from './fetch-sessions.js'
import { LogBudget } from './log-budget.js'
import { Partition, type PartitionContext } from './partition.js'
import { METADATA_TOPIC, checkTopicName, collisionKeyOf } from './topic-names.js'

export interface Topic {
  name: string
  id: string
  partitions: Partition[]
  settings: ResourceConfig
}

/** As a request has it: by id where the version has no names. */
export interface TopicKey {
  name?: string | null
  topic?: string
  topicName?: string
  topicId?: string
}

const MAX_PARTITIONS = 100_000
export const MAX_NEW_PARTITIONS = 10_000
export const TOO_MANY_PARTITIONS = `at most ${MAX_NEW_PARTITIONS} partitions are made at a time`

export interface TopicSurroundings {
  clock: MockClock
  nodes: Nodes
  configs: ClusterConfigs
  checkCap: CheckCap
}

export class Topics {
  /** Goes up whenever a topic is created, grown or deleted. */
  version = 0
  readonly byName = new Map<string, Topic>()
  readonly budget: LogBudget
  readonly fetchSessions: FetchSessions
  readonly #byId = new Map<string, Topic>()
  /** One request may create several topics that collide. */
  readonly #namesByCollisionKey = new Map<string, string[]>()
  readonly #cluster: TopicSurroundings
  readonly #context: PartitionContext
  #partitionCount = 0

  constructor(
    cluster: TopicSurroundings,
    options: { maxLogBytes: number; fetchSessions: boolean; cleanLogs: () => void },
  ) {
    this.#cluster = cluster
    this.budget = new LogBudget(options.maxLogBytes, cluster.checkCap, options.cleanLogs)
    this.fetchSessions = new FetchSessions(options.fetchSessions)
    this.#context = { clock: cluster.clock, nodes: cluster.nodes, budget: this.budget, checkCap: cluster.checkCap }
  }

  find({ name, topic, topicName, topicId = ZERO_UUID }: TopicKey): Topic | undefined {
    return topicId === ZERO_UUID ? this.byName.get(name ?? topic ?? topicName ?? '') : this.#byId.get(topicId)
  }

  get(key: TopicKey): Topic {
    const hasId = (key.topicId ?? ZERO_UUID) !== ZERO_UUID
    return found(this.find(key), hasId ? 'UNKNOWN_TOPIC_ID' : 'UNKNOWN_TOPIC_OR_PARTITION')
  }

  partition(key: TopicKey, index: number): Partition {
    return found(this.get(key).partitions[index], 'UNKNOWN_TOPIC_OR_PARTITION')
  }

  everyPartition(): { name: string; partitions: number[] }[] {
    return [...this.byName.values()].map(({ name, partitions }) => ({ name, partitions: [...partitions.keys()] }))
  }

  /**
   * Replicas for the partitions from `first` on: partition 0 is led by the first broker, and so on in turn. Stopped
   * brokers are taken only if there are too few others.
   */
  spread(first: number, count: number, replicationFactor: number): number[][] {
    const { nodes } = this.#cluster
    const live = nodes.live.map(({ nodeId }) => nodeId)
    const stopped = nodes.all.map(({ nodeId }) => nodeId).filter((nodeId) => !nodes.isUp(nodeId))
    refuseIf(count > MAX_NEW_PARTITIONS, 'POLICY_VIOLATION', TOO_MANY_PARTITIONS)
    refuseIf(
      replicationFactor < 1 || replicationFactor > nodes.all.length || live.length === 0,
      'INVALID_REPLICATION_FACTOR',
      `there are ${nodes.all.length} brokers, of which ${live.length} are up`,
    )
    return Array.from({ length: count }, (_, index) =>
      Array.from({ length: replicationFactor }, (_, rank) =>
        rank < live.length ? live[(first + index + rank) % live.length] : stopped[rank - live.length],
      ),
    )
  }

  checkReplicas(replicas: readonly number[]): void {
    const known = new Set(replicas.filter((nodeId) => this.#cluster.nodes.find(nodeId)))
    const isInvalid = known.size === 0 || known.size !== replicas.length
    refuseIf(isInvalid, 'INVALID_REPLICA_ASSIGNMENT', 'replicas must be one or more different brokers')
  }

  /** For new partitions. */
  checkAssignments(assignments: readonly number[][], replicationFactor: number): void {
    const isFull = this.#partitionCount + assignments.length > MAX_PARTITIONS
    this.#cluster.checkCap(isFull, `${MAX_PARTITIONS} partitions`)
    for (const replicas of assignments) {
      this.checkReplicas(replicas)
      refuseIf(
        replicas.length !== replicationFactor || !replicas.some((nodeId) => this.#cluster.nodes.isUp(nodeId)),
        'INVALID_REPLICA_ASSIGNMENT',
        `each partition needs ${replicationFactor} replicas, and one of them must be up`,
      )
    }
  }

  #checkNewName(name: string): void {
    refuseIf(name === METADATA_TOPIC, 'INVALID_REQUEST', 'that name is reserved')
    checkTopicName(name)
    refuseIf(this.byName.has(name), 'TOPIC_ALREADY_EXISTS', `the topic ${name} exists`)
    const [other] = this.#namesByCollisionKey.get(collisionKeyOf(name)) ?? []
    refuseIf(other, 'INVALID_TOPIC_EXCEPTION', `${name} collides with the topic ${other}`)
  }

  /** Validates a new topic, and does not create it. `assign` runs last, as that is the order of Kafka's errors. */
  plan(name: string, assign: () => readonly number[][], entries: [string, string | null][] = []): Topic {
    this.#checkNewName(name)
    const settings = this.#cluster.configs.forNewTopic()
    const hasNull = entries.some(([, value]) => value === null)
    refuseIf(hasNull, 'INVALID_CONFIG', 'a setting cannot be null')
    settings.replace(entries)
    const assignments = assign()
    refuseIf(assignments.length === 0, 'INVALID_PARTITIONS', 'a topic needs a partition')
    this.checkAssignments(assignments, assignments[0].length)
    const id = uuidAt(randomBytes(16), 0).replace(/^-/, 'k')
    const partitions = assignments.map((replicas) => new Partition(replicas, settings, this.#context))
    return { name, id, partitions, settings }
  }

  add(topic: Topic): Topic {
    this.version++
    this.byName.set(topic.name, topic)
    this.#byId.set(topic.id, topic)
    const key = collisionKeyOf(topic.name)
    this.#namesByCollisionKey.set(key, [...(this.#namesByCollisionKey.get(key) ?? []), topic.name])
    this.#partitionCount += topic.partitions.length
    return topic
  }

  grow({ partitions, settings }: Topic, assignments: readonly number[][]): void {
    this.version++
    for (const replicas of assignments) partitions.push(new Partition(replicas, settings, this.#context))
    this.#partitionCount += assignments.length
  }

  delete(topic: Topic): void {
    this.version++
    this.byName.delete(topic.name)
    this.#byId.delete(topic.id)
    const key = collisionKeyOf(topic.name)
    const others = this.#namesByCollisionKey.get(key)!.filter((name) => name !== topic.name)
    if (others.length > 0) this.#namesByCollisionKey.set(key, others)
    else this.#namesByCollisionKey.delete(key)
    this.#partitionCount -= topic.partitions.length
    for (const { log } of topic.partitions) {
      this.budget.forget(log)
      log.notify()
    }
  }

  /** Moves leaders after a broker has stopped or started. */
  followNodes(): void {
    this.fetchSessions.keepOnly((nodeId) => this.#cluster.nodes.isUp(nodeId))
    for (const { partitions } of this.byName.values()) for (const partition of partitions) partition.follow()
  }

  /** Hands the replicas of a stopped broker to brokers that are up. Where all have one already, there is one fewer. */
  evacuate(nodeId: number): void {
    const { live } = this.#cluster.nodes
    for (const partition of [...this.byName.values()].flatMap(({ partitions }) => partitions))
      partition.handOver(nodeId, live.find((broker) => !partition.replicas.includes(broker.nodeId))?.nodeId)
  }

  dispose(): void {
    for (const topic of this.byName.values()) this.delete(topic)
  }
}
