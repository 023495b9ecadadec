import { dataViewOf } from '../../codec/bytes.js'
import { isAbortMarker } from '../../codec/records/control.js'
import { ATTRIBUTES_AT, CONTROL, LEADER_EPOCH_AT, OFFSET_AT, PRODUCER_ID_AT } from '../../codec/records/layout.js'
import { headerAt } from '../../codec/records/scan.js'
import type { BatchHeader } from '../../codec/records/types.js'
import type { MockClock } from '../clock.js'
import type { CheckCap } from '../refusal.js'
import { BatchStore } from './batch-store.js'
import { LeaderEpochs } from './leader-epochs.js'
import type { LogBudget } from './log-budget.js'
import { Producers } from './producers.js'
import { recordsIn, withRecords } from './rewrite.js'
import { SegmentRolls } from './segment-rolls.js'
import type { StoredBatch } from './segment.js'
import { TransactionIndex } from './transaction-index.js'

export interface LogContext {
  clock: MockClock
  budget: LogBudget
  checkCap: CheckCap
}

const MAX_PRODUCERS = 10_000
const MOST_PRODUCERS = `${MAX_PRODUCERS} producers in a partition`

/** One partition's records. */
export class Log {
  readonly producers = new Producers()
  readonly epochs = new LeaderEpochs()
  /** Callbacks that run at every change. */
  readonly watchers = new Set<() => void>()
  transactions = new TransactionIndex()
  batches = new BatchStore()
  rolls = new SegmentRolls()
  startOffset = 0n
  endOffset = 0n
  /** Compaction has nothing to do until it can get past `offset`, or until the time `dueMs`. */
  compacted = { offset: 0n, dueMs: Infinity }

  readonly #context: LogContext
  readonly #isUnderMinIsr: () => boolean
  #highWatermark = 0n

  constructor(context: LogContext, isUnderMinIsr: () => boolean) {
    this.#context = context
    this.#isUnderMinIsr = isUnderMinIsr
  }

  /** Consumers read up to here. It stands still while too few replicas are in sync. */
  get highWatermark(): bigint {
    this.#advanceHighWatermark()
    return this.#highWatermark
  }

  get lastStableOffset(): bigint {
    const { highWatermark, startOffset } = this
    const firstOpen = this.transactions.firstOpenOffset ?? highWatermark
    if (firstOpen >= startOffset) return firstOpen > highWatermark ? highWatermark : firstOpen
    // Where an open transaction began before the log's start, Kafka gives the beginning of the batch that holds the start.
    const [first] = this.read(startOffset, startOffset)
    return first?.header.baseOffset ?? startOffset
  }

  isInTransaction(producerId: bigint): boolean {
    return this.transactions.open.has(producerId)
  }

  /** Stores a copy, since the request keeps its own bytes and may view a much larger chunk. */
  append(batch: Uint8Array, leaderEpoch: number): BatchHeader {
    const { budget, clock } = this.#context
    const { advancedMs } = clock
    this.#checkRoomFor(batch)
    const bytes = this.batches.push(batch, { advancedMs })
    // The CRC covers neither of these.
    const view = dataViewOf(bytes)
    view.setBigInt64(OFFSET_AT, this.endOffset)
    view.setInt32(LEADER_EPOCH_AT, leaderEpoch)
    const header = headerAt(view, 0, bytes.length)
    this.#note(header, bytes, advancedMs)
    this.endOffset = header.nextOffset
    this.#advanceHighWatermark()
    budget.noteAppended(this, bytes.length)
    this.notify()
    return header
  }

  /** Whole batches from the one that holds `from`, that start below `end`. */
  *read(from: bigint, end: bigint): Generator<StoredBatch> {
    for (const batch of this.batches.batchesFrom(this.batches.positionOf(from))) {
      if (batch.header.baseOffset >= end) return
      yield batch
    }
  }

  deleteBefore(offset: bigint): void {
    if (offset <= this.startOffset) return
    this.startOffset = offset
    if (offset > this.#highWatermark) this.#highWatermark = offset
    this.batches.dropBefore(this.batches.positionOf(offset))
    this.transactions.deleteBefore(offset)
    this.epochs.deleteBefore(offset)
    this.notify()
  }

  /** Removes the records from `offset` on. A new leader epoch must follow. */
  truncateTo(offset: bigint): void {
    const { batches } = this
    const position = batches.positionOf(offset)
    const cut = batches.batchAt(position)
    batches.dropFrom(position)
    const kept =
      cut === undefined || cut.header.baseOffset >= offset
        ? []
        : recordsIn(cut.bytes).filter((record) => record.offset < offset)
    if (cut !== undefined && kept.length > 0 && offset > this.startOffset) {
      const lastOffsetDelta = Number(offset - cut.header.baseOffset) - 1
      batches.push(withRecords(cut.bytes, { ...cut.header, lastOffsetDelta }, kept), cut)
    }
    this.endOffset = offset
    if (offset < this.#highWatermark) this.#highWatermark = offset
    this.compacted = { offset: 0n, dueMs: Infinity }
    this.rolls = new SegmentRolls()
    this.producers.byId.clear()
    this.transactions = new TransactionIndex()
    for (const { header, bytes, advancedMs } of this.read(this.startOffset, offset))
      this.#note(header, bytes, advancedMs)
  }

  notify(): void {
    for (const watcher of this.watchers) watcher()
  }

  #checkRoomFor(batch: Uint8Array): void {
    const { budget, checkCap } = this.#context
    const view = dataViewOf(batch)
    const producerId = view.getBigInt64(PRODUCER_ID_AT)
    // An open transaction must always be able to end, or it would hold readers back for ever.
    if (view.getInt16(ATTRIBUTES_AT) & CONTROL && this.isInTransaction(producerId)) return
    budget.checkRoomFor(batch.length)
    const { byId } = this.producers
    checkCap(byId.size >= MAX_PRODUCERS && producerId >= 0n && !byId.has(producerId), MOST_PRODUCERS)
  }

  #advanceHighWatermark(): void {
    if (this.#highWatermark !== this.endOffset && !this.#isUnderMinIsr()) this.#highWatermark = this.endOffset
  }

  #note(header: BatchHeader, bytes: Uint8Array, advancedMs: number): void {
    const [marker] = header.control ? recordsIn(bytes) : []
    this.producers.note(header, advancedMs, marker?.value ? dataViewOf(marker.value).getInt32(2) : undefined)
    this.transactions.note(header, isAbortMarker(marker?.key))
  }
}
