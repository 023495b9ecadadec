// Finds brokers: any that answers, a partition's leader, or a node by its id.

import { ZERO_UUID } from '../codec/uuid.js'
import { Scope } from '../common/scope.js'
import { pause } from '../common/timers.js'
import type { Driver } from '../conn/driver.js'
import { ConnectionError } from '../conn/errors.js'
import { BrokerError, RetriableBrokerError } from '../frame/broker-error.js'
import { addressText, type Address } from '../node/address.js'
import { metadata } from '../req/metadata.js'
import { partitionPlace, type Broker, type NewLeader } from '../rsp/common.js'
import { leaders, type PartitionLeader } from '../rsp/leaders.js'
import { ErrorCode } from '../schemas/errors.js'
import { BootstrapResolutionError, NoBrokerAvailable, hasErrorCode, isTransient } from './errors.js'
import { LeaderCache, type TopicLeaders } from './leader-cache.js'
import type { ClientSettings } from './options.js'
import { Pool, type Lane } from './pool.js'
import type { LogId } from './position.js'
import { ReadBudget } from './read-budget.js'
import { resolveSeeds, resolveSeedsUntil } from './seeds.js'
import { SharedWork } from './shared-work.js'

export interface Route {
  log: LogId
  topic: { name: string; id: string }
  leader: Broker
  leaderEpoch: number
}

export interface MetadataLookup {
  /** Without it the brokers that the cluster has advertised are tried too. */
  seedsOnly?: boolean
  allowAutoTopicCreation?: boolean
}

export interface RouteOptions {
  allowAutoTopicCreation?: boolean
  /** When the partition may have been created. Shortly after that, Metadata is retried if it lacks the partition. */
  newSince?: number
}

/** The controller answers CreateTopics before the brokers have heard of the topic. */
const METADATA_LAG_MS = 1000
const METADATA_POLL_MS = 100

/** Metadata says that the partition does not exist. */
export class NoSuchPartition extends BrokerError {
  constructor(topic: string, partition: number) {
    super(ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, { place: partitionPlace('Metadata', topic, partition) })
  }
}

export function isWorthRetrying(error: unknown): boolean {
  return isTransient(error) && !(error instanceof NoSuchPartition)
}

export class Cluster {
  readonly settings: ClientSettings
  readonly pool: Pool
  readonly readBudget = new ReadBudget()
  /** Aborts when the client has closed. */
  readonly closed: AbortSignal
  /** When a request of this client last created a topic or partitions. */
  createdAt = -Infinity

  #brokers = new Map<number, Broker>()
  #clusterId: string | null = null
  readonly #leaders: LeaderCache
  readonly #lookups = new SharedWork<TopicLeaders>()
  readonly #resolving = new SharedWork<Address[]>()
  readonly #resolveBy: number
  #unresolved: BootstrapResolutionError | undefined
  /** The address to ask first. */
  #preferred: string | undefined

  constructor(settings: ClientSettings, closed: AbortSignal) {
    this.settings = settings
    this.closed = closed
    this.pool = new Pool(settings)
    this.#leaders = new LeaderCache(settings.metadataMaxAgeMs)
    // With acks 0, a broker can report a lost leadership only by closing the connection.
    this.pool.onLoss = () => this.#leaders.expireAll()
    this.#resolveBy = performance.now() + settings.bootstrapResolveTimeoutMs
  }

  async start(signal: AbortSignal): Promise<void> {
    try {
      const scope = new Scope({ parent: signal, timeoutMs: this.settings.operationTimeoutMs })
      this.pool.seeds = await scope.run((bounded) => resolveSeeds(this.settings, bounded))
    } catch (error) {
      if (error instanceof BootstrapResolutionError && this.settings.bootstrapResolveTimeoutMs > 0) return
      throw error
    }
    await this.metadata([], { seedsOnly: true }, signal)
  }

  /** The timeout and abort signal of one call. */
  scope(signal: AbortSignal | undefined, timeoutMs = this.settings.operationTimeoutMs, since?: number): Scope {
    return new Scope({ parent: this.closed, signal, timeoutMs, since })
  }

  /** Tries `work` on each broker in turn, once, until one answers. */
  async askAny<Result>(
    lane: Lane,
    { seedsOnly = false }: MetadataLookup,
    parent: AbortSignal,
    work: (driver: Driver, signal: AbortSignal, broker: Address) => Promise<Result>,
  ): Promise<Result> {
    const candidates = await this.#candidates(seedsOnly, parent)
    const deadline = performance.now() + this.settings.operationTimeoutMs
    const failures = new Map<string, Error>()
    for (const [index, broker] of candidates.entries()) {
      // An unresponsive broker must leave time for the others.
      const timeoutMs = (deadline - performance.now()) / Math.min(candidates.length - index, 3)
      try {
        const result = await new Scope({ parent, timeoutMs }).run((signal) =>
          this.pool.use(broker, lane, signal, (driver) => work(driver, signal, broker)),
        )
        this.#preferred = addressText(broker)
        return result
      } catch (error) {
        if (parent.aborted || !(error instanceof ConnectionError) || !isTransient(error)) throw error
        failures.set(addressText(broker), error)
        this.#preferred = addressText(candidates[(index + 1) % candidates.length])
      }
    }
    throw new NoBrokerAvailable(failures)
  }

  async metadata(
    topics: readonly string[] | 'all',
    lookup: MetadataLookup,
    parent: AbortSignal,
  ): Promise<PartitionLeader[]> {
    try {
      return await this.#askMetadata(topics, lookup, parent)
    } catch (error) {
      if (!hasErrorCode(error, ErrorCode.REBOOTSTRAP_REQUIRED)) throw error
      return this.#askMetadata(topics, lookup, parent)
    }
  }

  #askMetadata(
    topics: readonly string[] | 'all',
    lookup: MetadataLookup,
    parent: AbortSignal,
  ): Promise<PartitionLeader[]> {
    return this.askAny('lookups', lookup, parent, async (driver, signal) => {
      const request = metadata(driver.versions, topics, {
        allowAutoTopicCreation: lookup.allowAutoTopicCreation ?? false,
      })
      const body = await driver.request(request, { signal })
      if (body.errorCode === ErrorCode.REBOOTSTRAP_REQUIRED) throw this.#rebootstrap()
      const hidesInternal = topics === 'all' && this.settings.excludeInternalTopics
      const result = leaders(request, {
        ...body,
        topics: body.topics.filter(({ isInternal }) => !(isInternal && hidesInternal)),
      })
      this.#brokers = new Map(body.brokers.map(({ nodeId, host, port }) => [nodeId, { nodeId, host, port }]))
      this.#noteClusterId(body.clusterId)
      return result
    })
  }

  /** The cached route, if there is one. After any failure on the route, call `forget`. */
  async route(topic: string, partition: number, signal: AbortSignal, options: RouteOptions = {}): Promise<Route> {
    const { allowAutoTopicCreation = false, newSince = -Infinity } = options
    const patientUntil = newSince + Math.min(METADATA_LAG_MS, this.settings.operationTimeoutMs / 2)
    let entry = this.#leaders.get(topic, partition)
    while (!entry?.leader) {
      const leaders = await this.#lookUp(topic, allowAutoTopicCreation, signal)
      entry = leaders.get(partition) ?? leaders.get(-1)
      if (entry === undefined || hasErrorCode(entry.error, ErrorCode.UNKNOWN_TOPIC_OR_PARTITION)) {
        if (performance.now() + METADATA_POLL_MS > patientUntil) throw new NoSuchPartition(topic, partition)
        entry = void (await pause(METADATA_POLL_MS, signal))
      } else if (entry.leader === null) {
        const place = partitionPlace('Metadata', topic, partition)
        throw entry.error ?? new BrokerError(ErrorCode.LEADER_NOT_AVAILABLE, { place })
      }
    }
    const { leader, topicId, leaderEpoch } = entry
    return { log: { clusterId: this.#clusterId, topicId }, topic: { name: topic, id: topicId }, leader, leaderEpoch }
  }

  /** The cluster id and topic id, from fresh metadata. The topic needs no leader. */
  async logOf(topic: string, signal: AbortSignal): Promise<LogId> {
    const [entry] = (await this.#lookUp(topic, false, signal)).values()
    return { clusterId: this.#clusterId, topicId: entry?.topicId ?? ZERO_UUID }
  }

  forget(topic: string): void {
    this.#leaders.expire(topic)
  }

  /** An error response may name the new leader before Metadata does. */
  applyLeaderHint(topic: string, partition: number, hint: NewLeader | undefined): void {
    if (hint === undefined) return
    const { nodeId, host, port, leaderEpoch } = hint
    const leader = host === undefined || port === undefined ? this.knownBroker(nodeId) : { nodeId, host, port }
    if (leader !== undefined) this.#leaders.moveLeader(topic, partition, leader, leaderEpoch)
  }

  /** One attempt on a partition's leader. */
  async askLeader<Result>(
    { topic, partition }: { topic: string; partition: number },
    lane: Lane,
    signal: AbortSignal,
    work: (driver: Driver, route: Route) => Promise<Result>,
    options?: RouteOptions,
  ): Promise<Result> {
    const route = await this.route(topic, partition, signal, options)
    try {
      return await this.pool.use(route.leader, lane, signal, (driver) => work(driver, route))
    } catch (error) {
      this.forget(topic)
      throw error
    }
  }

  knownBroker(nodeId: number): Broker | undefined {
    return this.#brokers.get(nodeId)
  }

  #lookUp(topic: string, allowAutoTopicCreation: boolean, signal: AbortSignal): Promise<TopicLeaders> {
    return this.#lookups.join(`${allowAutoTopicCreation} ${topic}`, signal, async (shared) =>
      this.#leaders.update(topic, await this.metadata([topic], { allowAutoTopicCreation }, shared)),
    )
  }

  /** A broker or a gateway says that the addresses it gave are no longer good (KIP-1102). */
  #rebootstrap(): BrokerError {
    this.#brokers.clear()
    this.#preferred = undefined
    this.#leaders.expireAll()
    this.pool.closeLane('lookups')
    return new RetriableBrokerError(ErrorCode.REBOOTSTRAP_REQUIRED, { place: 'Metadata' })
  }

  #noteClusterId(newClusterId: string | null): void {
    const clusterId = this.#clusterId
    if (!newClusterId || newClusterId === clusterId) return
    this.#clusterId = newClusterId
    if (clusterId === null) return
    this.#leaders.clear()
    this.settings.emit({ type: 'clusterChanged', clusterId, newClusterId })
  }

  async #candidates(seedsOnly: boolean, signal: AbortSignal): Promise<Address[]> {
    if (this.pool.seeds.length === 0) await this.#awaitSeeds(signal)
    const advertised = seedsOnly ? [] : [...this.#brokers.values()].filter((broker) => this.pool.mayDial(broker))
    const all = [
      ...new Map([...this.pool.seeds, ...advertised].map((broker) => [addressText(broker), broker])).values(),
    ]
    const first = Math.max(
      0,
      all.findIndex((broker) => addressText(broker) === this.#preferred),
    )
    return [...all.slice(first), ...all.slice(0, first)]
  }

  async #awaitSeeds(signal: AbortSignal): Promise<void> {
    if (this.#unresolved) throw this.#unresolved
    try {
      this.pool.seeds = await this.#resolving.join('', signal, (shared) =>
        resolveSeedsUntil(this.#resolveBy, this.settings, shared),
      )
    } catch (error) {
      if (error instanceof BootstrapResolutionError) this.#unresolved = error
      throw error
    }
  }
}
