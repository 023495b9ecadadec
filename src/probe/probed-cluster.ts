// The cluster under test, and the topics and groups that the probe has made there.

import { randomBytes } from 'node:crypto'
import { connectCluster, type Cluster } from '../cluster/cluster.js'
import type { Backoff } from '../common/retry.js'
import type { Driver } from '../conn/driver.js'
import type { Versions } from '../frame/versions.js'
import type { Address } from '../common/address.js'
import { connect, type ConnectOptions } from '../node/connect.js'
import type { Broker } from '../rsp/common.js'

export interface OwnPartition {
  topic: { name: string; id: string }
  partition: number
  leader: Broker
  leaderEpoch: number
}

export interface OwnTopic {
  name: string
  id: string
  partitions: OwnPartition[]
}

export interface OwnGroup {
  groupId: string
  coordinator: Broker
}

export interface OwnMember {
  groupId: string
  memberId: string
  protocol: 'classic' | 'consumer' | 'share'
}

/** A uuid as Kafka writes it, for a member or for a topic that does not exist. Java's ids never start with a dash. */
export function newId(): string {
  return `k${randomBytes(16).toString('base64url').slice(1)}`
}

/** Most changes show within a few milliseconds, and a run waits for hundreds of them. */
export const BACKOFF: Backoff = { initialMs: 5, maxMs: 200, random: Math.random }
/** However soon a change must show, finding a broker and dialing it take their time. */
const MIN_ROUTING_MS = 3000

export class ProbedCluster {
  readonly seed: Address
  readonly versions: Versions
  /** How long a change may take to become visible. */
  readonly settleMs: number
  readonly clientId: string
  readonly topics: string[] = []
  readonly groups: string[] = []
  readonly members: OwnMember[] = []
  /** A group's settings outlive the group. */
  readonly groupConfigs: { groupId: string; keys: string[] }[] = []
  /** Empty partitions that no check has taken. */
  readonly freePartitions: OwnPartition[] = []
  /** Fixtures that checks share, by name. */
  readonly shared = new Map<string, Promise<unknown>>()
  readonly #options: ConnectOptions
  readonly #prefix = `kafka-wire-probe-${crypto.randomUUID().slice(0, 8)}`
  #names = 0
  #router: Promise<Cluster> | undefined

  constructor(seed: Address, versions: Versions, settleMs: number, options: ConnectOptions) {
    this.seed = seed
    this.versions = versions
    this.settleMs = settleMs
    this.clientId = options.clientId === undefined ? 'kafka-wire' : (options.clientId ?? '')
    this.#options = options
  }

  connect({ host, port }: Address): Promise<Driver> {
    return connect({ host, port }, this.#options)
  }

  /** It connects at its first use, so that a broker whose Metadata is wrong still gets a report. */
  router(): Promise<Cluster> {
    const { onEvent: _onEvent, unrefWhenIdle: _unrefWhenIdle, ...options } = this.#options
    return (this.#router ??= connectCluster({
      operationTimeoutMs: Math.max(this.settleMs, MIN_ROUTING_MS),
      ...options,
      bootstrapServers: [this.seed],
      retryBackoffMs: BACKOFF.initialMs,
      retryBackoffMaxMs: BACKOFF.maxMs,
    }))
  }

  async close(): Promise<void> {
    await (await this.#router?.catch(() => undefined))?.close()
  }

  /** With `list`, the name is recorded for clean-up before anything is created under it. */
  newName(list?: string[]): string {
    const name = `${this.#prefix}-${++this.#names}`
    list?.push(name)
    return name
  }
}
