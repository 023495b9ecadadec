// Incremental fetches (KIP-227): a broker remembers what a consumer asked for, and tells only what has changed.

import { randomInt } from 'node:crypto'
import type { FetchRequest, FetchRequestFetchPartition } from '../../schemas/codecs/Fetch.js'
import { ErrorCode, type ErrorName } from '../../schemas/errors.js'

/** One partition of a Fetch. */
export interface FetchedPartition {
  /** One of these is set, by the version. */
  topic: string
  topicId: string
  wanted: FetchRequestFetchPartition
  /** The name that the id stood for, once that was known. */
  resolvedName?: string
  /** What a session has last told of it. */
  highWatermark: bigint
  logStartOffset: bigint
}

export interface PartitionState {
  errorCode: number
  highWatermark: bigint
  logStartOffset: bigint
  recordBytes: number
  divergingEpoch?: object
}

const NO_SESSION = 0
const INITIAL_EPOCH = 0
const FINAL_EPOCH = -1
const MAX_INT32 = 0x7fffffff
const MAX_SESSIONS = 1000
const MAX_CACHED_PARTITIONS = 200_000

const keyOf = (key: { topic: string; topicId: string }, index: number): string => `${key.topic}${key.topicId}${index}`

/** What a Fetch is about. Without a session, it lasts for one request. */
export class FetchContext {
  sessionId = NO_SESSION
  /** That of the next request. */
  epoch = 1
  isIncremental = false
  readonly nodeId: number
  readonly usesTopicIds: boolean
  readonly partitions = new Map<string, FetchedPartition>()

  constructor(request: FetchRequest, nodeId: number, usesTopicIds: boolean) {
    this.nodeId = nodeId
    this.usesTopicIds = usesTopicIds
    this.update(request)
  }

  /** Of a partition that comes twice, the last entry counts. */
  update({ topics, forgottenTopicsData }: FetchRequest): void {
    for (const key of topics) {
      for (const wanted of key.partitions) {
        const { topic, topicId } = key
        const place = keyOf(key, wanted.partition)
        const known = this.partitions.get(place)
        if (known) known.wanted = wanted
        else this.partitions.set(place, { topic, topicId, wanted, highWatermark: -1n, logStartOffset: -1n })
      }
    }
    if (!this.isIncremental) return
    for (const key of forgottenTopicsData) for (const index of key.partitions) this.partitions.delete(keyOf(key, index))
  }

  /** Notes a partition's answer, and says whether the response must have it. */
  tell(partition: FetchedPartition, state: PartitionState): boolean {
    const { errorCode, highWatermark, logStartOffset, recordBytes, divergingEpoch } = state
    const hasMoved = highWatermark !== partition.highWatermark || logStartOffset !== partition.logStartOffset
    partition.highWatermark = highWatermark
    partition.logStartOffset = logStartOffset
    if (this.sessionId === NO_SESSION) return true
    // A session starts in the order of its first response. Then what gave records goes to the back, so that a limit on
    // bytes starves no other.
    const key = keyOf(partition, partition.wanted.partition)
    if ((!this.isIncremental || recordBytes > 0) && this.partitions.delete(key)) this.partitions.set(key, partition)
    if (!this.isIncremental) return true
    return hasMoved || recordBytes > 0 || errorCode !== ErrorCode.NONE || divergingEpoch !== undefined
  }
}

/** The sessions of all brokers, the least recently used first. */
export class FetchSessions {
  readonly #isEnabled: boolean
  readonly #byId = new Map<number, FetchContext>()
  #cachedPartitions = 0

  /** Any broker may decline a session, and without `isEnabled` these always do. */
  constructor(isEnabled: boolean) {
    this.#isEnabled = isEnabled
  }

  /** Gives an error's name if the request does not fit its session. */
  contextOf(request: FetchRequest, nodeId: number, usesTopicIds: boolean): FetchContext | ErrorName {
    const { sessionId, sessionEpoch } = request
    const any = this.#byId.get(sessionId)
    const known = any?.nodeId === nodeId ? any : undefined
    if (sessionEpoch === INITIAL_EPOCH || sessionEpoch === FINAL_EPOCH) {
      if (known) this.#remove(known)
      const context = new FetchContext(request, nodeId, usesTopicIds)
      if (this.#isEnabled && sessionEpoch === INITIAL_EPOCH) this.#add(context, this.#newId())
      return context
    }
    if (known === undefined) return 'FETCH_SESSION_ID_NOT_FOUND'
    if (known.epoch !== sessionEpoch) return 'INVALID_FETCH_SESSION_EPOCH'
    if (known.usesTopicIds !== usesTopicIds) return 'FETCH_SESSION_TOPIC_ID_ERROR'
    this.#remove(known)
    known.isIncremental = true
    known.epoch = (known.epoch % MAX_INT32) + 1
    known.update(request)
    if (known.partitions.size === 0) return new FetchContext(request, nodeId, usesTopicIds)
    this.#add(known, sessionId)
    return known
  }

  keepOnly(isUp: (nodeId: number) => boolean): void {
    for (const session of this.#byId.values()) if (!isUp(session.nodeId)) this.#remove(session)
  }

  #newId(): number {
    const id = randomInt(1, MAX_INT32)
    return this.#byId.has(id) ? this.#newId() : id
  }

  #add(session: FetchContext, id: number): void {
    session.sessionId = id
    this.#byId.set(id, session)
    this.#cachedPartitions += session.partitions.size
    for (const oldest of this.#byId.values()) {
      if (this.#byId.size <= MAX_SESSIONS && this.#cachedPartitions <= MAX_CACHED_PARTITIONS) return
      this.#remove(oldest)
    }
  }

  #remove(session: FetchContext): void {
    this.#byId.delete(session.sessionId)
    this.#cachedPartitions -= session.partitions.size
    session.sessionId = NO_SESSION
  }
}
