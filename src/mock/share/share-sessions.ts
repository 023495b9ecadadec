import type { Partition } from '../logs/partition.js'
import { Refusal, refuseIf } from '../refusal.js'
import type { ShareSurroundings } from './share-group.js'
import { SharePartition } from './share-partition.js'

export const OPENING = 0
export const CLOSING = -1
const LAST_EPOCH = 0x7fffffff

interface Caller {
  nodeId: number
  /** Of its connection. */
  signal: AbortSignal
}

export interface Place {
  topicId: string
  partitionIndex: number
}

export interface SessionPartition extends Place {
  /** It is in the next response even with no records: it is new, or its last answer was an error. */
  mustAnswer: boolean
  /** Whether its topic existed when it joined the session. */
  hadTopic: boolean
}

export const keyOf = ({ topicId, partitionIndex }: Place): string => `${topicId} ${partitionIndex}`

/** One member's session with one broker. */
export interface ShareSession {
  memberId: string
  group: GroupAtBroker
  /** That of the next request. */
  epoch: number
  /** By `keyOf`. Those that had records most recently come last. */
  partitions: Map<string, SessionPartition>
  connection: AbortSignal
}

/** What one broker has of one group: its sessions, and the share partitions that they have loaded. */
export class GroupAtBroker {
  readonly groupId: string
  readonly nodeId: number
  readonly sessions = new Map<string, ShareSession>()
  readonly #state: ShareSurroundings
  readonly #loaded = new Map<Partition, SharePartition>()

  constructor(state: ShareSurroundings, groupId: string, nodeId: number) {
    this.#state = state
    this.groupId = groupId
    this.nodeId = nodeId
  }

  get isIdle(): boolean {
    return this.sessions.size === 0 && this.#loaded.size === 0
  }

  loaded(partition: Partition): SharePartition | undefined {
    const known = this.#loaded.get(partition)
    if (known?.isCurrent !== false) return known
    known.unload()
    this.#loaded.delete(partition)
    return undefined
  }

  load(partition: Partition): SharePartition {
    const share =
      this.loaded(partition.checkLeader(this.nodeId)) ?? new SharePartition(this.#state, this.groupId, partition)
    this.#loaded.set(partition, share)
    return share
  }

  unloadAll(): void {
    for (const share of this.#loaded.values()) share.unload()
    this.#loaded.clear()
  }
}

/** The share sessions of all the brokers. */
export class ShareSessions {
  readonly #state: ShareSurroundings
  readonly #groups = new Map<string, GroupAtBroker>()
  readonly #usedBy = new WeakMap<AbortSignal, Set<GroupAtBroker>>()

  constructor(state: ShareSurroundings) {
    this.#state = state
  }

  /** It takes the place of the member's earlier session, and inherits its locks. */
  open(groupId: string, memberId: string, { nodeId, signal }: Caller): ShareSession {
    const key = `${nodeId} ${groupId}`
    const group = this.#groups.get(key) ?? new GroupAtBroker(this.#state, groupId, nodeId)
    let count = 0
    for (const each of this.#groups.values()) if (each.nodeId === nodeId) count += each.sessions.size
    const isFull = count >= this.#state.configs.broker.number('group.share.max.share.sessions')
    refuseIf(isFull && !group.sessions.has(memberId), 'SHARE_SESSION_LIMIT_REACHED')
    const session = { memberId, group, epoch: OPENING + 1, partitions: new Map(), connection: signal }
    group.sessions.set(memberId, session)
    this.#groups.set(key, group)
    this.#groupsOf(signal).add(group)
    return session
  }

  /** Finds the session of a request that does not open one, and counts the request. */
  resume(groupId: string, memberId: string, epoch: number, { nodeId }: Caller): ShareSession {
    const session = this.#groups.get(`${nodeId} ${groupId}`)?.sessions.get(memberId)
    if (!session) throw new Refusal('SHARE_SESSION_NOT_FOUND')
    if (epoch === CLOSING) return session
    refuseIf(epoch !== session.epoch, 'INVALID_SHARE_SESSION_EPOCH', `the next epoch is ${session.epoch}`)
    session.epoch = epoch === LAST_EPOCH ? 1 : epoch + 1
    return session
  }

  /** Releases what the member holds in the session's partitions. */
  close({ memberId, group, partitions, connection }: ShareSession): void {
    group.sessions.delete(memberId)
    for (const place of partitions.values()) {
      const partition = this.#state.topics.find(place)?.partitions[place.partitionIndex]
      if (partition) group.loaded(partition)?.releaseAllOf(memberId)
    }
    if (!group.isIdle) return
    this.#groups.delete(`${group.nodeId} ${group.groupId}`)
    this.#usedBy.get(connection)?.delete(group)
  }

  #groupsOf(connection: AbortSignal): Set<GroupAtBroker> {
    const known = this.#usedBy.get(connection)
    if (known) return known
    const groups = new Set<GroupAtBroker>()
    this.#usedBy.set(connection, groups)
    connection.addEventListener('abort', () => groups.forEach((group) => this.#disconnect(group, connection)))
    return groups
  }

  /** Only now does a broker forget a group's partitions, so that it sees offsets that are altered afterwards. */
  #disconnect(group: GroupAtBroker, connection: AbortSignal): void {
    for (const session of group.sessions.values()) if (session.connection === connection) this.close(session)
    const key = `${group.nodeId} ${group.groupId}`
    if (group.sessions.size > 0 || this.#groups.get(key) !== group) return
    group.unloadAll()
    this.#groups.delete(key)
  }
}
