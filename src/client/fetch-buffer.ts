// Buffers a fetcher's records for one reader, prefetches one Fetch, and tracks how far the reader has finished.

import { setImmediate as nextTurn } from 'node:timers/promises'
import { KafkaWireError, invalidValue } from '../codec/errors.js'
import type { KafkaRecord } from '../codec/records/types.js'
import { callerAborted } from '../common/scope.js'
import { onAbort } from '../common/timers.js'
import type { ClientCluster } from './cluster.js'
import { Committer } from './committer.js'
import { GroupOffset } from './group-offset.js'
import type { Partition } from './offsets.js'
import { PartitionFetcher, type Chunk } from './partition-fetcher.js'
import type { Position } from './position.js'
import type { SubscribeSettings } from './subscribe-options.js'

export class FetchBuffer {
  readonly ready: Promise<bigint>
  /** Called once the subscription has ended, and has nothing left to report. */
  onEnd = (): void => {}
  /** Why an automatic commit was refused for good. */
  refusal: KafkaWireError | undefined

  readonly #cluster: ClientCluster
  readonly #settings: SubscribeSettings
  readonly #fetcher: PartitionFetcher
  readonly #committer: Committer | undefined
  readonly #autoCommitter: Committer | undefined
  readonly #life = new AbortController()
  #stopListening = (): void => {}
  #ending: Promise<void> | undefined
  #failure: unknown
  #isRefusalReported = false
  #chunk: Chunk | undefined
  #handedOut = 0
  /** Whether the reader may still be at work on a record. */
  #isInHand = false
  /** The reader has finished all before this offset. It is apart from its position so that a record allocates nothing. */
  #finishedOffset = 0n
  #finishedIn: Position | undefined

  constructor(
    cluster: ClientCluster,
    place: Partition,
    offset: bigint | undefined,
    settings: SubscribeSettings,
    signal: AbortSignal | undefined,
  ) {
    const groupOffset = settings.groupId === undefined ? undefined : new GroupOffset(cluster, settings.groupId, place)
    this.#cluster = cluster
    this.#settings = settings
    this.#fetcher = new PartitionFetcher(cluster, place, settings, this.#life.signal)
    this.#committer = groupOffset && new Committer(cluster, place, groupOffset, (error) => this.#refuse(error))
    this.#autoCommitter = settings.autoCommit && offset === undefined ? this.#committer : undefined
    this.#stopListening = onAbort(signal, (reason) => void this.end(callerAborted(reason)))
    this.ready = this.#start(offset, groupOffset)
    // The reader awaits it only later.
    this.ready.catch(() => {})
  }

  get hasRecords(): boolean {
    return this.#chunk !== undefined && this.#handedOut < this.#chunk.records.length && this.#ending === undefined
  }

  takeOne(): KafkaRecord {
    this.#isInHand = true
    const record = this.#chunk!.records[this.#handedOut++]
    if (!this.hasRecords) this.#dropRecords()
    return record
  }

  takeMany(): KafkaRecord[] {
    const records = this.#chunk!.records.slice(this.#handedOut, this.#handedOut + this.#settings.maxRecords)
    this.#handedOut += records.length
    this.#isInHand = true
    if (!this.hasRecords) this.#dropRecords()
    return records
  }

  /** The reader has finished all that it was given so far. Automatic commits cover nothing else. */
  confirm(): void {
    if (this.#chunk === undefined) return
    this.#finishedOffset = this.#nextOffset(this.#chunk)
    this.#finishedIn = this.#chunk.end
    this.#isInHand = false
  }

  /** Waits until there are records, or gives false at the end. A failure is thrown once. */
  async refill(): Promise<boolean> {
    try {
      while (!this.hasRecords && this.#ending === undefined) await this.#receive()
    } catch (error) {
      void this.end(error)
    }
    if (this.#ending === undefined) return true
    await this.#ending
    const failure = this.#failure
    this.#failure = undefined
    if (failure !== undefined) throw failure
    this.throwIfRefused()
    return false
  }

  async commit(last: bigint | undefined, signal: AbortSignal | undefined): Promise<bigint> {
    if (this.#committer === undefined) throw invalidValue('groupId', 'commit() needs one')
    // The position is taken before any await, in which the reader could be given another record.
    if (last === undefined) this.confirm()
    const given = last === undefined ? this.#finished() : this.#positionAfter(last)
    await this.ready
    const position = given ?? this.#finished()!
    await this.#committer.commit(position, this.#cluster.scope(signal))
    return position.offset
  }

  end(failure?: unknown): Promise<void> {
    if (this.#ending !== undefined) return this.#ending
    this.#failure = failure
    const lastCommit = this.#autoCommitter?.finish(this.refusal ? undefined : this.#finished())
    this.#ending = Promise.resolve(lastCommit).then(() => void (this.refusal ?? this.onEnd()))
    this.#life.abort(failure ?? this.refusal ?? new KafkaWireError('ABORTED', 'the subscription has ended'))
    this.#stopListening()
    this.#fetcher.close()
    this.#dropRecords()
    return this.#ending
  }

  /** Throws the refusal once. If the reader never asks for it, closing the client does. */
  throwIfRefused(): void {
    if (this.refusal === undefined || this.#isRefusalReported) return
    this.#isRefusalReported = true
    this.onEnd()
    throw this.refusal
  }

  #refuse(error: KafkaWireError): void {
    this.refusal ??= error
    void this.end()
  }

  #dropRecords(): void {
    this.#chunk &&= { records: [], end: { ...this.#chunk.end, offset: this.#nextOffset(this.#chunk) } }
  }

  #nextOffset({ records, end }: Chunk): bigint {
    return this.#handedOut < records.length ? records[this.#handedOut].offset : end.offset
  }

  #positionAfter(offset: bigint): Position {
    if (this.#chunk === undefined || offset < 0n || offset >= this.#nextOffset(this.#chunk))
      throw invalidValue('after.offset', `the subscription has not delivered offset ${offset}`)
    return { ...this.#chunk.end, offset: offset + 1n }
  }

  #finished(): Position | undefined {
    return this.#finishedIn && { ...this.#finishedIn, offset: this.#finishedOffset }
  }

  async #start(offset: bigint | undefined, groupOffset: GroupOffset | undefined): Promise<bigint> {
    const start = await this.#fetcher.start(offset, groupOffset)
    this.#life.signal.throwIfAborted()
    this.#autoCommitter?.startPeriodic(this.#settings.autoCommitIntervalMs, () => this.#finished()!)
    await this.#accept(start)
    this.#life.signal.throwIfAborted()
    if (this.#settings.prefetch) this.#fetcher.prefetch()
    return start.end.offset
  }

  async #receive(): Promise<void> {
    await this.ready
    this.#fetcher.stallWatch.setWanted(this.#ending === undefined)
    const chunk = await this.#fetcher.next()
    this.#fetcher.stallWatch.setWanted(false)
    // The turn lets the next Fetch be written before the reader blocks the event loop.
    if (this.#settings.prefetch && this.#fetcher.prefetch()) await nextTurn()
    await this.#accept(chunk)
  }

  async #accept(chunk: Chunk): Promise<void> {
    this.#chunk = chunk
    this.#handedOut = 0
    if (this.#isInHand) return
    this.confirm()
    // A restart before the first periodic commit would apply the policy again, and skip what came in between.
    const { offsetReset, autoCommitIntervalMs } = this.#settings
    if (chunk.isReset && offsetReset !== 'earliest' && autoCommitIntervalMs < Infinity)
      await this.#autoCommitter?.commitOrReport(chunk.end)
  }
}
