// Finds brokers: any that answers, a partition's leader, a coordinator, the controller, or a node by its id.

import { ZERO_UUID } from '../codec/uuid.js'
import { addressText, type Address } from '../common/address.js'
import { retry } from '../common/retry.js'
import { Scope, untilAborted } from '../common/scope.js'
import { waitAtMost } from '../common/timers.js'
import type { Driver } from '../conn/driver.js'
import { ConnectionError } from '../conn/errors.js'
import { BrokerError, RetriableBrokerError } from '../frame/broker-error.js'
import {
  FIRST_WITH_MANY_COORDINATORS,
  findCoordinator,
  findCoordinatorMany,
  type CoordinatorType,
} from '../req/coordinator.js'
import { metadata } from '../req/metadata.js'
import type { Broker, NewLeader } from '../rsp/common.js'
import { leaders, type PartitionLeader } from '../rsp/leaders.js'
import { Metadata, type MetadataResponse } from '../schemas/codecs/Metadata.js'
import { ErrorCode } from '../schemas/errors.js'
import type { Destination } from './destinations.js'
import { BootstrapResolutionError, NoBrokerAvailable, clientClosed, hasErrorCode, isTransient } from './errors.js'
import { LeaderCache, type TopicLeaders } from './leader-cache.js'
import type { ClusterSettings } from './options.js'
import { Pool, type Lane } from './pool.js'
import { SharedWork } from './shared-work.js'

export interface MetadataLookup {
  /** Without it the brokers that the cluster has advertised are tried too. */
  seedsOnly?: boolean
  allowAutoTopicCreation?: boolean
  excludesInternalTopics?: boolean
}

export interface MetadataAnswer {
  body: MetadataResponse
  partitions: PartitionLeader[]
}

/** A destination's broker, or the error code that a lookup gave in its place. */
export type Target = Broker | 'any' | number

/** The controller answers CreateTopics before the brokers have heard of the topic. */
const METADATA_LAG_MS = 1000
/** A broker that has not answered in this time may be silent, so the next is asked too. */
const NEXT_BROKER_MS = 1000
const MAX_CACHED_COORDINATORS = 100_000
const FIRST_METADATA_THAT_CREATES_NOTHING = 4
const FIRST_METADATA_BY_ID = 12

/** Asks for all topics where the version cannot ask for just these, or might create them. */
export async function askMetadata(
  driver: Driver,
  topics: readonly (string | { id: string })[] | 'all',
  { allowAutoTopicCreation = false, excludesInternalTopics = false }: MetadataLookup,
  signal: AbortSignal | undefined,
): Promise<MetadataAnswer> {
  const version = driver.versions.pick(Metadata)
  const firstVersion = allowAutoTopicCreation ? 0 : FIRST_METADATA_THAT_CREATES_NOTHING
  const canAsk =
    version >= (topics.length === 0 ? 1 : typeof topics[0] === 'string' ? firstVersion : FIRST_METADATA_BY_ID)
  const request = metadata(version, canAsk ? topics : 'all', allowAutoTopicCreation ? { allowAutoTopicCreation } : {})
  const body = await driver.request(request, { signal })
  const wanted =
    canAsk || topics === 'all' ? undefined : new Set(topics.map((it) => (typeof it === 'string' ? it : it.id)))
  const listed = body.topics.filter(({ name, topicId, isInternal }) =>
    wanted ? wanted.has(name!) || wanted.has(topicId) : !(isInternal && excludesInternalTopics),
  )
  return { body, partitions: leaders(request, { ...body, topics: listed }) }
}

export class Directory<Settings extends ClusterSettings = ClusterSettings> {
  readonly settings: Settings
  readonly pool: Pool
  readonly leaders: LeaderCache
  /** As of the last Metadata response, by node id. */
  brokers: ReadonlyMap<number, Broker> = new Map()
  clusterId: string | null = null
  /** When a request of this client last created a topic or partitions. */
  createdAt = -Infinity

  readonly #life = new AbortController()
  /** One object for each node id and address, so that a request's entries can be grouped by it. */
  readonly #canonical = new Map<string, Broker>()
  readonly #coordinators = new Map<string, Broker>()
  readonly #lookups = new SharedWork<Map<string, TopicLeaders>>()
  readonly #resolving = new SharedWork<Address[]>()
  readonly #resolveBy: number
  #controllerId = -1
  #areBrokersStale = true
  #unresolved: BootstrapResolutionError | undefined
  /** The address to ask first. */
  #preferred: string | undefined

  constructor(settings: Settings) {
    this.settings = settings
    this.pool = new Pool(settings)
    this.leaders = new LeaderCache(settings.metadataMaxAgeMs)
    // With acks 0, a broker can report a lost leadership only by closing the connection.
    this.pool.onLoss = () => this.leaders.expireAll()
    this.#resolveBy = performance.now() + settings.bootstrapResolveTimeoutMs
  }

  /** Aborts at `close`. */
  get closed(): AbortSignal {
    return this.#life.signal
  }

  /** Resolves once a seed has answered. If none does, it closes. */
  async start(callers: AbortSignal | undefined): Promise<void> {
    try {
      this.pool.seeds = await this.scope(callers).run((signal) => this.#resolveSeeds(signal))
      await this.scope(callers, Infinity).run((signal) => this.metadata([], { seedsOnly: true }, signal))
    } catch (error) {
      if (error instanceof BootstrapResolutionError && this.settings.bootstrapResolveTimeoutMs > 0) return
      await this.close()
      throw error
    }
  }

  close(): Promise<void> {
    this.#life.abort(clientClosed())
    return this.pool.close()
  }

  /** The timeout and abort signal of one call. */
  scope(signal: AbortSignal | undefined, timeoutMs = this.settings.operationTimeoutMs, since?: number): Scope {
    return new Scope({ parent: this.closed, signal, timeoutMs, since })
  }

  /** How long after its creation a broker may not know a topic. */
  get metadataLagMs(): number {
    return Math.min(METADATA_LAG_MS, this.settings.operationTimeoutMs / 2)
  }

  /** Tries `work` once on each broker in turn, until one answers. It must be safe to run on several at once. */
  async askAny<Result>(
    lane: Lane,
    { seedsOnly = false }: MetadataLookup,
    parent: AbortSignal,
    work: (driver: Driver, signal: AbortSignal, broker: Address) => Promise<Result>,
  ): Promise<Result> {
    const candidates = await this.#candidates(seedsOnly, parent)
    const { operationTimeoutMs: timeoutMs } = this.settings
    const [race, since, failures] = [new Scope({ parent }), performance.now(), new Map<string, Error>()]
    let winner: { result: Result } | undefined
    const ask = async (broker: Address, next: Address): Promise<void> => {
      try {
        const result = await new Scope({ parent: race.signal, timeoutMs, since }).run((signal) =>
          this.pool.use(broker, lane, signal, (driver) => work(driver, signal, broker)),
        )
        winner ??= { result }
        this.#preferred = addressText(broker)
        race.abort('another broker answered')
      } catch (error) {
        if (race.signal.aborted || !(error instanceof ConnectionError) || !isTransient(error)) return race.abort(error)
        failures.set(addressText(broker), error)
        this.#preferred = addressText(next)
      }
    }
    const attempts: Promise<void>[] = []
    for (let index = 0; index < candidates.length && !race.signal.aborted; index++) {
      attempts.push(ask(candidates[index], candidates[(index + 1) % candidates.length]))
      await waitAtMost(Math.min(NEXT_BROKER_MS, timeoutMs / 3), race.signal, attempts[index])
    }
    await Promise.all(attempts)
    race.release()
    if (winner !== undefined) return winner.result
    throw race.signal.aborted ? race.signal.reason : new NoBrokerAvailable(failures)
  }

  async metadata(
    topics: readonly (string | { id: string })[] | 'all',
    lookup: MetadataLookup,
    parent: AbortSignal,
    mayRebootstrap = true,
  ): Promise<MetadataAnswer> {
    try {
      const answer = await this.askAny('lookups', lookup, parent, (driver, signal) =>
        askMetadata(driver, topics, lookup, signal),
      )
      this.#noteCluster(answer.body)
      return answer
    } catch (error) {
      if (!hasErrorCode(error, ErrorCode.REBOOTSTRAP_REQUIRED)) throw error
      this.rebootstrap()
      if (mayRebootstrap) return this.metadata(topics, lookup, parent, false)
      throw new RetriableBrokerError(ErrorCode.REBOOTSTRAP_REQUIRED, { place: 'Metadata' })
    }
  }

  /** A broker or a gateway says that the addresses it gave are no longer good (KIP-1102). */
  rebootstrap(): void {
    this.brokers = new Map()
    this.#preferred = undefined
    this.#coordinators.clear()
    this.leaders.expireAll()
    this.pool.closeLane('lookups')
    this.#areBrokersStale = true
  }

  /** Fresh leaders, under each topic's name and id. `topics` are all names or all ids. */
  lookUpLeaders(
    topics: readonly (string | { id: string })[],
    allowAutoTopicCreation: boolean,
    signal: AbortSignal,
  ): Promise<Map<string, TopicLeaders>> {
    return this.#lookups.join(JSON.stringify([allowAutoTopicCreation, topics]), signal, async (shared) => {
      const byTopic = new Map<string, PartitionLeader[]>()
      for (const entry of (await this.metadata(topics, { allowAutoTopicCreation }, shared)).partitions) {
        entry.leader &&= this.#canonicalOf(entry.leader)
        if (!byTopic.has(entry.topic)) byTopic.set(entry.topic, [])
        byTopic.get(entry.topic)!.push(entry)
      }
      const found = new Map<string, TopicLeaders>()
      for (const [topic, entries] of byTopic) found.set(topic, this.leaders.update(topic, entries))
      for (const [topic, [{ topicId }]] of byTopic) if (topicId !== ZERO_UUID) found.set(topicId, found.get(topic)!)
      return found
    })
  }

  /** Undefined if the destination must be looked up. */
  cached(destination: Destination): Target | undefined {
    switch (destination.type) {
      case 'leader': {
        const entry = this.leaders.get(this.#nameOf(destination) ?? '', destination.partition)
        return (entry && isOfSameTopic(entry, destination) && entry.leader) || undefined
      }
      case 'coordinator':
        return this.#coordinators.get(`${destination.keyType} ${destination.key}`)
      case 'broker':
        return this.#areBrokersStale ? undefined : this.brokers.get(destination.nodeId)
      case 'controller':
        // A KRaft broker names any broker as the controller, since each forwards to the real one.
        return this.#areBrokersStale ? undefined : (this.brokers.get(this.#controllerId) ?? 'any')
      default:
        return 'any'
    }
  }

  /** The target of each of one request's destinations, after as few lookups as they need. */
  async locate(destinations: readonly Destination[], signal: AbortSignal): Promise<Target[]> {
    const known = destinations.map((destination) => this.cached(destination))
    const missing = destinations.filter((_, index) => known[index] === undefined)
    if (missing.length === 0) return known as Target[]
    const { type } = missing[0]
    const targetOf = await (type === 'leader'
      ? this.#findLeaders(missing as LeaderDestination[], signal)
      : type === 'coordinator'
        ? this.#findCoordinators(missing as CoordinatorDestination[], signal)
        : this.#findBrokers(signal))
    return destinations.map((destination, index) => known[index] ?? targetOf(destination as never))
  }

  /** Call it after a failure, so that the destination is looked up again. */
  forget(destination: Destination): void {
    if (destination.type === 'leader') this.leaders.expire(this.#nameOf(destination) ?? '')
    else if (destination.type === 'coordinator') this.#coordinators.delete(`${destination.keyType} ${destination.key}`)
    else if (destination.type !== 'any') this.#areBrokersStale = true
  }

  /** An error response may name the new leader before Metadata does. */
  applyLeaderHint(place: { topic?: string; topicId?: string }, partition: number, hint: NewLeader | undefined): void {
    if (hint === undefined) return
    const { nodeId, host, port, leaderEpoch } = hint
    const leader = host === undefined || port === undefined ? this.brokers.get(nodeId) : { nodeId, host, port }
    if (leader) this.leaders.moveLeader(this.#nameOf(place) ?? '', partition, this.#canonicalOf(leader), leaderEpoch)
  }

  #nameOf({ topic, topicId }: { topic?: string; topicId?: string }): string | undefined {
    return topic ?? this.leaders.nameOf(topicId)
  }

  #canonicalOf({ nodeId, host, port }: Broker): Broker {
    const key = `${nodeId} ${host} ${port}`
    if (!this.#canonical.has(key)) this.#canonical.set(key, { nodeId, host, port })
    return this.#canonical.get(key)!
  }

  async #findLeaders(wanted: LeaderDestination[], signal: AbortSignal): Promise<(one: LeaderDestination) => Target> {
    const names = [...new Set(wanted.flatMap(({ topic, topicId }) => topic ?? (topicId ? [] : '')))]
    const ids = [...new Set(wanted.flatMap(({ topic, topicId }) => (topic ? [] : (topicId ?? []))))]
    const [byName, byId] = await Promise.all(
      [names, ids.map((id) => ({ id }))].map((topics) =>
        topics.length === 0 ? undefined : this.lookUpLeaders(topics, false, signal),
      ),
    )
    return (destination) => {
      const { topic, topicId, partition } = destination
      const found = topic || !topicId ? byName!.get(topic ?? '') : byId!.get(topicId)
      const entry = found?.get(partition) ?? found?.get(-1)
      if (entry === undefined) return topic || found ? ErrorCode.UNKNOWN_TOPIC_OR_PARTITION : ErrorCode.UNKNOWN_TOPIC_ID
      if (!isOfSameTopic(entry, destination)) return ErrorCode.UNKNOWN_TOPIC_ID
      return entry.leader ?? entry.error?.errorCode ?? ErrorCode.LEADER_NOT_AVAILABLE
    }
  }

  async #findCoordinators(
    wanted: CoordinatorDestination[],
    parent: AbortSignal,
  ): Promise<(one: CoordinatorDestination) => Target> {
    const [{ keyType }] = wanted
    const keys = [...new Set(wanted.map(({ key }) => key))]
    const answers = await this.askAny('lookups', {}, parent, (driver, signal) =>
      askCoordinators(driver, keyType, keys, signal),
    )
    if (this.#coordinators.size > MAX_CACHED_COORDINATORS) this.#coordinators.clear()
    const found = new Map<string, Target>()
    for (const answer of answers) {
      const target = answer.errorCode || this.#canonicalOf(answer)
      found.set(answer.key, target)
      if (typeof target === 'object') this.#coordinators.set(`${keyType} ${answer.key}`, target)
    }
    return ({ key }) => found.get(key) ?? ErrorCode.COORDINATOR_NOT_AVAILABLE
  }

  async #findBrokers(signal: AbortSignal): Promise<(one: Destination) => Target> {
    await this.metadata([], {}, signal)
    return (destination) => {
      if (destination.type !== 'broker') return this.brokers.get(this.#controllerId) ?? 'any'
      const broker = this.brokers.get(destination.nodeId)
      if (broker !== undefined) return broker
      const place = `Metadata lists no broker ${destination.nodeId}, only ${this.brokerIds}`
      throw new BrokerError(ErrorCode.BROKER_ID_NOT_REGISTERED, { place })
    }
  }

  /** For messages. */
  get brokerIds(): string {
    return [...this.brokers.keys()].sort((a, b) => a - b).join(', ')
  }

  #noteCluster({ brokers, controllerId, clusterId: newClusterId }: MetadataResponse): void {
    this.brokers = new Map(brokers.map((broker) => [broker.nodeId, this.#canonicalOf(broker)]))
    this.#controllerId = controllerId
    this.#areBrokersStale = false
    const { clusterId } = this
    if (!newClusterId || newClusterId === clusterId) return
    this.clusterId = newClusterId
    if (clusterId === null) return
    this.leaders.clear()
    this.#coordinators.clear()
    this.settings.emit({ type: 'clusterChanged', clusterId, newClusterId })
  }

  async #candidates(seedsOnly: boolean, signal: AbortSignal): Promise<Address[]> {
    if (this.pool.seeds.length === 0) await this.#awaitSeeds(signal)
    const advertised = seedsOnly ? [] : [...this.brokers.values()].filter((broker) => this.pool.mayDial(broker))
    const all = new Map([...this.pool.seeds, ...advertised].map((broker) => [addressText(broker), broker]))
    const [brokers, first] = [[...all.values()], Math.max(0, [...all.keys()].indexOf(this.#preferred!))]
    return [...brokers.slice(first), ...brokers.slice(0, first)]
  }

  /** One DNS lookup for each seed. Seeds that do not resolve yet are kept, and sorted last. */
  async #resolveSeeds(signal: AbortSignal): Promise<Address[]> {
    const { seeds, resolveSeed } = this.settings
    if (resolveSeed === undefined) return seeds
    const results = await untilAborted(Promise.allSettled(seeds.map((seed) => resolveSeed(seed))), signal)
    const resolved = results.flatMap((result) => (result.status === 'fulfilled' ? result.value : []))
    if (resolved.length > 0) return [...resolved, ...seeds.filter((_, index) => results[index].status === 'rejected')]
    const hosts = seeds.map(({ host }) => host)
    throw new BootstrapResolutionError(hosts, (results[0] as PromiseRejectedResult).reason)
  }

  async #awaitSeeds(signal: AbortSignal): Promise<void> {
    if (this.#unresolved) throw this.#unresolved
    const leftMs = (): number => this.#resolveBy - performance.now()
    const policy = {
      backoff: this.settings.retryBackoff,
      isWorthRetrying: () => leftMs() > 0,
      adjustDelay: (delayMs: number) => Math.min(delayMs, leftMs()),
    }
    try {
      this.pool.seeds = await this.#resolving.join('', signal, (shared) =>
        retry({ ...policy, signal: shared }, () => this.#resolveSeeds(shared)),
      )
    } catch (error) {
      if (error instanceof BootstrapResolutionError) this.#unresolved = error
      throw error
    }
  }
}

type LeaderDestination = Extract<Destination, { type: 'leader' }>
type CoordinatorDestination = Extract<Destination, { type: 'coordinator' }>

/** False if the topic was deleted and created again since the request's id was looked up. */
function isOfSameTopic(entry: PartitionLeader, { topicId }: LeaderDestination): boolean {
  return topicId === undefined || entry.topicId === topicId || entry.topicId === ZERO_UUID
}

async function askCoordinators(
  driver: Driver,
  keyType: CoordinatorType,
  keys: string[],
  signal: AbortSignal,
): Promise<(Broker & { key: string; errorCode: number })[]> {
  const { version } = findCoordinator(driver.versions, keyType, keys[0])
  if (version >= FIRST_WITH_MANY_COORDINATORS)
    return (await driver.request(findCoordinatorMany(version, keyType, keys), { signal })).coordinators
  return Promise.all(
    keys.map(async (key) => ({ key, ...(await driver.request(findCoordinator(version, keyType, key), { signal })) })),
  )
}
