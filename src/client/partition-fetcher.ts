// Fetches one partition, across failures and leader changes. A gap in its offsets is reported as an event or an error.

import { hasErrorCode, isTransient } from '../cluster/errors.js'
import { NO_BYTES } from '../codec/bytes.js'
import { KafkaWireError } from '../codec/errors.js'
import { LAST_VERSION_BY_NAME } from '../codec/protocol.js'
import type { KafkaRecord } from '../codec/records/types.js'
import { ZERO_UUID } from '../codec/uuid.js'
import { backoffMs, retry } from '../common/retry.js'
import { Scope } from '../common/scope.js'
import { pause } from '../common/timers.js'
import { fetch } from '../req/fetch.js'
import { errorAt, newLeaderOf, partitionError, partitionPlace, type Broker } from '../rsp/common.js'
import { Fetch, type FetchResponse, type FetchResponsePartitionData } from '../schemas/codecs/Fetch.js'
import { ErrorCode } from '../schemas/errors.js'
import type { ClientCluster, Route } from './cluster.js'
import { FetchedParts, type PartSource } from './fetched-parts.js'
import type { GroupOffset } from './group-offset.js'
import type { Partition } from './offsets.js'
import type { Lane } from '../cluster/pool.js'
import type { Position } from './position.js'
import { PositionKeeper } from './position-keeper.js'
import { ReadShare } from './read-budget.js'
import { StallWatch } from './stall-watch.js'
import type { SubscribeSettings } from './subscribe-options.js'

export interface Chunk {
  /** Empty if only markers or aborted records were passed, or the position was reset. */
  records: KafkaRecord[]
  /** After the records, whose batches all have its leader epoch. */
  end: Position
  /** The position is the result of a reset, or of the reset policy at the start. */
  isReset?: boolean
}

interface Unread {
  parts: FetchedParts
  /** The end of the log, for the subscription's isolation level. */
  visibleEnd: bigint
}

type Answer = Unread | 'reset'

const FIRST_WITH_WHOLE_FIRST_BATCH = 3
const FIRST_WITH_LEADER_EPOCH = 9
const FIRST_WITH_LAST_FETCHED_EPOCH = 12
/** No topic can be deleted, recreated and written to in less time than this. */
const MIN_RECREATION_MS = 20
/** Each aborted transaction that a response lists takes at least this many bytes of log. */
const MIN_TRANSACTION_BYTES = 128
const MIN_RESPONSE_ELEMENTS = 100_000

let subscriptions = 0

/** Java's consumer retries UNKNOWN_SERVER_ERROR too. */
function isRetriableFetchError(error: unknown): boolean {
  return isTransient(error) || hasErrorCode(error, ErrorCode.UNKNOWN_SERVER_ERROR)
}

export class PartitionFetcher {
  readonly stallWatch: StallWatch
  readonly #cluster: ClientCluster
  readonly #place: Partition
  readonly #settings: SubscribeSettings
  readonly #ended: AbortSignal
  readonly #lane: Lane = `subscription ${++subscriptions}`
  readonly #keeper: PositionKeeper
  readonly #source: PartSource
  #attempt: Scope | undefined
  #replica: { broker: Broker; until: number } | undefined
  #ahead: Promise<Answer> | undefined
  #unread: Unread | undefined
  /** Until this time, the topic id need not be checked again with Metadata. */
  #topicIdCheckAt = -Infinity

  constructor(cluster: ClientCluster, place: Partition, settings: SubscribeSettings, ended: AbortSignal) {
    this.#cluster = cluster
    this.#place = place
    this.#settings = settings
    this.#ended = ended
    this.#keeper = new PositionKeeper(cluster, place, settings)
    this.#source = {
      place: partitionPlace('Fetch', place.topic, place.partition),
      decode: settings.decode,
      share: new ReadShare(cluster.readBudget),
      ended,
      timeoutMs: cluster.settings.operationTimeoutMs,
    }
    this.stallWatch = new StallWatch(cluster.settings, {
      ...place,
      position: () => this.#keeper.position.offset,
      recover: () => this.#attempt?.abort(undefined),
    })
  }

  async start(offset: bigint | undefined, groupOffset: GroupOffset | undefined): Promise<Chunk> {
    let isReset = false
    if (offset !== undefined && offset >= 0n) this.#keeper.startAt(offset)
    else {
      isReset = await this.#withRetries(async (signal) =>
        this.#keeper.findStart(await this.#route(signal), offset === undefined ? groupOffset : 'latest', signal),
      )
    }
    return { records: [], end: this.#keeper.position, isReset }
  }

  /** Sends the next Fetch, whose response waits undecoded for `next`. False if the last one is still being read. */
  prefetch(): boolean {
    if (this.#unread !== undefined) return false
    this.#ahead = this.#fetch()
    this.#ahead.catch(() => {})
    return true
  }

  /** Resolves once the position has changed. The caller must have finished the chunk before. */
  async next(): Promise<Chunk> {
    for (;;) {
      this.#source.share.release(this.#unread?.parts.isInBatch ?? false)
      if (this.#unread === undefined) {
        const answer = await (this.#ahead ?? this.#fetch())
        this.#ahead = undefined
        if (answer === 'reset') return { records: [], end: this.#keeper.position, isReset: true }
        this.#unread = answer
      }
      const { parts, visibleEnd } = this.#unread
      const part = await parts.next()
      if (!parts.hasMore) this.#unread = undefined
      if (part === undefined) continue
      // With a larger minBytes, the next Fetch may wait even though there is more data.
      this.stallWatch.noteAnswer(true, part.offset < visibleEnd && this.#settings.fetch.minBytes <= 1)
      return { records: part.records, end: this.#keeper.advanceTo(part) }
    }
  }

  close(): void {
    this.stallWatch.setWanted(false)
    this.#source.share.close()
    this.#unread = this.#ahead = undefined
    this.#cluster.pool.closeLane(this.#lane)
  }

  async #fetch(): Promise<Answer> {
    for (;;) {
      const answer = await this.#withRetries((signal) => this.#fetchOnce(signal))
      if (answer === undefined) continue
      this.stallWatch.noteAnswer(true, false)
      return answer
    }
  }

  #withRetries<Result>(work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
    const { leaderFailureMaxAttempts, leaderFailureTimeoutMs } = this.#settings
    const backoff = { ...this.#cluster.settings.retryBackoff, maxMs: leaderFailureTimeoutMs }
    const isRecovery = (): boolean => this.#attempt!.signal.aborted
    let failures = 0
    const isWorthRetrying = (error: unknown): boolean => {
      // An open transaction holds a newer offset of the group. That is no failure, and ends at its timeout at the latest.
      const isWaiting = hasErrorCode(error, ErrorCode.UNSTABLE_OFFSET_COMMIT)
      if (!(isRecovery() || isWaiting || (isRetriableFetchError(error) && failures++ < leaderFailureMaxAttempts)))
        return false
      this.#replica = undefined
      this.#cluster.leaders.expire(this.#place.topic)
      this.#cluster.pool.closeLane(this.#lane)
      return true
    }
    const adjustDelay = (delayMs: number): number => (isRecovery() ? 0 : delayMs)
    return retry({ backoff, signal: this.#ended, isWorthRetrying, adjustDelay }, () =>
      (this.#attempt = new Scope({ parent: this.#ended })).run(work),
    )
  }

  #route(signal: AbortSignal): Promise<Route> {
    const { topic, partition } = this.#place
    if (performance.now() > this.#topicIdCheckAt) this.#cluster.leaders.expire(topic)
    this.#topicIdCheckAt = Infinity
    return this.#cluster.route(topic, partition, signal, this.#settings)
  }

  #pause(signal: AbortSignal): Promise<undefined> {
    return pause(backoffMs(this.#cluster.settings.retryBackoff, 0), signal).then(() => undefined)
  }

  async #fetchOnce(signal: AbortSignal): Promise<Answer | undefined> {
    const { topic, partition } = this.#place
    this.stallWatch.noteFetch(this.#settings.fetch.maxWaitMs)
    const route = await this.#route(signal)
    if (await this.#keeper.validate(route, signal)) return 'reset'

    const { body, version } = await this.#send(route, signal)
    const answer = body.responses
      .flatMap(({ partitions }) => partitions)
      .find(({ partitionIndex }) => partitionIndex === partition)
    const error = partitionError('Fetch', topic, partition, body.errorCode || (answer?.errorCode ?? ErrorCode.NONE))
    if (answer !== undefined)
      this.#cluster.applyLeaderHint(
        { topic },
        partition,
        newLeaderOf(answer.currentLeader, body.nodeEndpoints).newLeader,
      )
    if (hasErrorCode(error, ErrorCode.OFFSET_OUT_OF_RANGE)) {
      // A replica may lag, so this is confirmed with the leader.
      if (this.#replica !== undefined) return this.#pause(signal).then(() => (this.#replica = undefined))
      this.#cluster.leaders.expire(topic)
      await this.#keeper.resetOutOfRange(await this.#route(signal), error!, signal)
      return 'reset'
    }
    if (error) throw error
    if (answer === undefined) {
      // A throttled response lists no partitions. The connection waits for the throttle time.
      if (body.throttleTimeMs <= 0) return this.#pause(signal)
      return void this.stallWatch.noteAnswer(false, false)
    }
    const { epoch, endOffset } = answer.divergingEpoch
    if (endOffset < 0n) return this.#take(answer, version, route, signal)
    return this.#keeper.diverge(epoch, endOffset) ? 'reset' : this.#pause(signal)
  }

  #send(route: Route, signal: AbortSignal): Promise<{ body: FetchResponse; version: number }> {
    const { pool, settings } = this.#cluster
    const { fetch: options, partitionMaxBytes: maxBytes } = this.#settings
    // A broker would wait out `maxWaitMs` for more bytes than it may send.
    const shareBytes = Math.max(this.#source.share.bytes, options.minBytes)
    if (this.#replica !== undefined && performance.now() > this.#replica.until) this.#replica = undefined
    const maxElements =
      settings.driver.maxElements ??
      Math.max(MIN_RESPONSE_ELEMENTS, Math.ceil((options.maxBytes ?? 0) / MIN_TRANSACTION_BYTES))
    return pool.use(
      this.#replica?.broker ?? route.leader,
      this.#lane,
      signal,
      async (driver) => {
        const version = driver.versions.pick(Fetch)
        const mayDiverge = version >= FIRST_WITH_LAST_FETCHED_EPOCH && this.#replica === undefined
        const request = fetch(driver.versions, route.topic, this.#place.partition, this.#keeper.position.offset, {
          ...options,
          partitionMaxBytes: version >= FIRST_WITH_WHOLE_FIRST_BATCH ? Math.min(maxBytes, shareBytes) : maxBytes,
          leaderEpoch: version >= FIRST_WITH_LEADER_EPOCH ? route.leaderEpoch : -1,
          lastFetchedEpoch: mayDiverge ? this.#keeper.lastFetchedEpoch : -1,
        })
        const body = await driver.request(request, { signal })
        // A Fetch by name would read a new topic of that name with no error.
        if (request.version <= LAST_VERSION_BY_NAME.Fetch && route.topic.id !== ZERO_UUID)
          this.#topicIdCheckAt = performance.now() + MIN_RECREATION_MS
        return { body, version: request.version }
      },
      { maxElements },
    )
  }

  async #take(
    answer: FetchResponsePartitionData,
    version: number,
    route: Route,
    signal: AbortSignal,
  ): Promise<Answer | undefined> {
    const { readsCommitted } = this.#settings
    const { records, abortedTransactions, lastStableOffset, highWatermark, preferredReadReplica } = answer
    const { offset } = this.#keeper.confirm(route)
    const aborted = (readsCommitted && abortedTransactions) || []
    const parts = new FetchedParts(records ?? NO_BYTES, offset, aborted, this.#source)
    const visibleEnd = readsCommitted && lastStableOffset >= 0n ? lastStableOffset : highWatermark
    const isRedirected = preferredReadReplica >= 0 && this.#follow(preferredReadReplica)
    if (parts.hasMore) return { parts, visibleEnd }
    this.stallWatch.noteAnswer(false, offset < visibleEnd)
    if (parts.isCutOff) {
      const batch = `${this.#source.place}: the batch at offset ${offset}`
      if (version < FIRST_WITH_WHOLE_FIRST_BATCH)
        throw new KafkaWireError('LIMIT_EXCEEDED', `${batch} is larger than maxBytes`)
      throw errorAt(`${batch} is cut off, though a broker sends the first batch whole`, ErrorCode.CORRUPT_MESSAGE, {})
    }
    return offset < visibleEnd && !isRedirected ? this.#pause(signal) : undefined
  }

  #follow(nodeId: number): boolean {
    const broker = this.#cluster.brokers.get(nodeId)
    if (broker === undefined) this.#cluster.leaders.expire(this.#place.topic)
    // One Fetch must reach the replica even if metadata is never cached, or the leader would redirect forever.
    else this.#replica = { broker, until: performance.now() + Math.max(this.#cluster.settings.metadataMaxAgeMs, 1000) }
    return broker !== undefined
  }
}
