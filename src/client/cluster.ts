// The cluster as the client's subscriptions and publishes see it: one partition at a time, with the identity of its log.

import { Directory } from '../cluster/directory.js'
import { hasErrorCode, isTransient } from '../cluster/errors.js'
import type { TopicLeaders } from '../cluster/leader-cache.js'
import type { Lane } from '../cluster/pool.js'
import { ZERO_UUID } from '../codec/uuid.js'
import { pause } from '../common/timers.js'
import type { Driver } from '../conn/driver.js'
import { BrokerError } from '../frame/broker-error.js'
import { partitionPlace, type Broker } from '../rsp/common.js'
import { ErrorCode } from '../schemas/errors.js'
import type { ClientSettings } from './options.js'
import type { LogId } from './position.js'
import { ReadBudget } from './read-budget.js'

export interface Route {
  log: LogId
  topic: { name: string; id: string }
  leader: Broker
  leaderEpoch: number
}

export interface RouteOptions {
  allowAutoTopicCreation?: boolean
  /** When the partition may have been created. Shortly after that, Metadata is retried if it lacks the partition. */
  newSince?: number
}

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

export class ClientCluster extends Directory<ClientSettings> {
  readonly readBudget = new ReadBudget()

  /** The cached route, if there is one. After any failure on the route, expire the topic's leaders. */
  async route(topic: string, partition: number, signal: AbortSignal, options: RouteOptions = {}): Promise<Route> {
    const { allowAutoTopicCreation = false, newSince = -Infinity } = options
    const patientUntil = newSince + this.metadataLagMs
    let entry = this.leaders.get(topic, partition)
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
    return { log: { clusterId: this.clusterId, topicId }, topic: { name: topic, id: topicId }, leader, leaderEpoch }
  }

  /** The cluster id and topic id, from fresh metadata. The topic needs no leader. */
  async logOf(topic: string, signal: AbortSignal): Promise<LogId> {
    const [entry] = (await this.#lookUp(topic, false, signal)).values()
    return { clusterId: this.clusterId, topicId: entry?.topicId ?? ZERO_UUID }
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
      this.leaders.expire(topic)
      throw error
    }
  }

  async #lookUp(topic: string, allowAutoTopicCreation: boolean, signal: AbortSignal): Promise<TopicLeaders> {
    return (await this.lookUpLeaders([topic], allowAutoTopicCreation, signal)).get(topic) ?? new Map()
  }
}
