// Finds brokers: any that answers, a partition's leader, or a node by its id.

import type { Driver } from '../conn/driver.js'
import { ConnectionError } from '../conn/errors.js'
import { BrokerError } from '../frame/broker-error.js'
import { addressText, type Address } from '../node/address.js'
import { metadata } from '../req/metadata.js'
import { partitionPlace, type Broker } from '../rsp/common.js'
import { leaders, type PartitionLeader } from '../rsp/leaders.js'
import { ErrorCode } from '../schemas/errors.js'
import { BootstrapResolutionError, NoBrokerAvailable, hasErrorCode, isTransient } from './errors.js'
import type { Settings } from './options.js'
import { Pool, type Lane } from './pool.js'
import { resolveSeeds, resolveSeedsUntil } from './seeds.js'
import { Scope, SharedWork } from './waiting.js'

export interface Route {
  topic: { name: string; id: string }
  leader: Broker
  leaderEpoch: number
}

export interface Lookup {
  /** Without it the brokers that the cluster has advertised are tried too. */
  seedsOnly?: boolean
  allowAutoTopicCreation?: boolean
}

/** Metadata says that the partition does not exist, which no retry will change. */
export class NoSuchPartition extends BrokerError {
  constructor(topic: string, partition: number) {
    super(ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, { place: partitionPlace('Metadata', topic, partition) })
  }
}

export function isWorthRetrying(error: unknown): boolean {
  return isTransient(error) && !(error instanceof NoSuchPartition)
}

export class Cluster {
  readonly settings: Settings
  readonly pool: Pool
  /** Aborts when the client has closed. */
  readonly closed: AbortSignal

  #brokers = new Map<number, Broker>()
  readonly #topics = new Map<string, { at: number; partitions: Map<number, PartitionLeader> }>()
  readonly #lookups = new SharedWork<Map<number, PartitionLeader>>()
  readonly #resolving = new SharedWork<Address[]>()
  readonly #resolveBy: number
  #unresolved: BootstrapResolutionError | undefined
  /** The address to ask first. */
  #preferred: string | undefined

  constructor(settings: Settings, closed: AbortSignal) {
    this.settings = settings
    this.closed = closed
    this.pool = new Pool(settings)
    // After acks 0, closing is the only way in which a broker says that it no longer leads.
    this.pool.onLoss = () => this.#topics.clear()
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

  /** The bounds of one call. */
  scope(signal: AbortSignal | undefined, timeoutMs = this.settings.operationTimeoutMs, since?: number): Scope {
    return new Scope({ parent: this.closed, signal, timeoutMs, since })
  }

  /** One pass: `work` goes to each broker in turn, until one answers. */
  async askAny<Result>(
    lane: Lane,
    { seedsOnly = false }: Lookup,
    parent: AbortSignal,
    work: (driver: Driver, signal: AbortSignal, broker: Address) => Promise<Result>,
  ): Promise<Result> {
    const candidates = await this.#candidates(seedsOnly, parent)
    const deadline = performance.now() + this.settings.operationTimeoutMs
    const failures = new Map<string, Error>()
    for (const [index, broker] of candidates.entries()) {
      // A silent broker must leave time for the others.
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

  metadata(topics: readonly string[] | 'all', lookup: Lookup, parent: AbortSignal): Promise<PartitionLeader[]> {
    return this.askAny('lookups', lookup, parent, async (driver, signal) => {
      const request = metadata(driver.versions, topics, {
        allowAutoTopicCreation: lookup.allowAutoTopicCreation ?? false,
      })
      const body = await driver.request(request, { signal })
      const hidesInternal = topics === 'all' && this.settings.excludeInternalTopics
      const result = leaders(request, {
        ...body,
        topics: body.topics.filter(({ isInternal }) => !(isInternal && hidesInternal)),
      })
      this.#brokers = new Map(body.brokers.map(({ nodeId, host, port }) => [nodeId, { nodeId, host, port }]))
      return result
    })
  }

  /** From memory if it can. After any failure on the route, call `forget`. */
  async route(topic: string, partition: number, signal: AbortSignal, allowAutoTopicCreation = false): Promise<Route> {
    const known = this.#topics.get(topic)
    let entry =
      known && performance.now() - known.at < this.settings.metadataMaxAgeMs
        ? known.partitions.get(partition)
        : undefined
    if (!entry?.leader) {
      const key = `${allowAutoTopicCreation} ${topic}`
      const partitions = await this.#lookups.join(key, signal, (shared) =>
        this.#lookUp(topic, allowAutoTopicCreation, shared),
      )
      entry = partitions.get(partition) ?? partitions.get(-1)
    }
    if (entry === undefined || hasErrorCode(entry.error, ErrorCode.UNKNOWN_TOPIC_OR_PARTITION))
      throw new NoSuchPartition(topic, partition)
    const { leader, error, topicId, leaderEpoch } = entry
    if (leader === null)
      throw (
        error ??
        new BrokerError(ErrorCode.LEADER_NOT_AVAILABLE, { place: partitionPlace('Metadata', topic, partition) })
      )
    return { topic: { name: topic, id: topicId }, leader, leaderEpoch }
  }

  forget(topic: string): void {
    this.#topics.delete(topic)
  }

  /** One try on a partition's leader. */
  async askLeader<Result>(
    { topic, partition }: { topic: string; partition: number },
    lane: Lane,
    signal: AbortSignal,
    work: (driver: Driver, route: Route) => Promise<Result>,
  ): Promise<Result> {
    const route = await this.route(topic, partition, signal)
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

  async #lookUp(
    topic: string,
    allowAutoTopicCreation: boolean,
    signal: AbortSignal,
  ): Promise<Map<number, PartitionLeader>> {
    const entries = await this.metadata([topic], { allowAutoTopicCreation }, signal)
    const partitions = new Map(entries.map((entry) => [entry.partition, entry]))
    if (partitions.has(-1)) this.forget(topic)
    else this.#topics.set(topic, { at: performance.now(), partitions })
    return partitions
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
