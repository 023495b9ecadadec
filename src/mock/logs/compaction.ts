import { concat, dataViewOf } from '../../codec/bytes.js'
import { ATTRIBUTES_AT, DELETE_HORIZON } from '../../codec/records/layout.js'
import { emptiedBatch } from '../../codec/records/rewrite-batch.js'
import type { BatchHeader, KafkaRecord } from '../../codec/records/types.js'
import { BatchStore } from './batch-store.js'
import type { Log } from './log.js'
import { recordsIn, withRecords } from './rewrite.js'
import type { StoredBatch } from './segment.js'

const keyText = (key: Uint8Array): string => Buffer.from(key.buffer, key.byteOffset, key.length).toString('latin1')

/** The batches that start below `end`, without the records of aborted transactions. */
function* committedBatches(log: Log, end: bigint): Generator<[StoredBatch, KafkaRecord[]]> {
  const aborted = log.transactions
    .abortedBetween(log.startOffset, end)
    .sort((a, b) => Number(b.firstOffset - a.firstOffset))
  const aborting = new Set<bigint>()
  for (const batch of log.read(log.startOffset, end)) {
    const { baseOffset, producerId, control, transactional } = batch.header
    while (aborted.length > 0 && aborted.at(-1)!.firstOffset <= baseOffset) aborting.add(aborted.pop()!.producerId)
    if (control) aborting.delete(producerId)
    yield [batch, transactional && aborting.has(producerId) ? [] : recordsIn(batch.bytes)]
  }
}

/**
 * One pass of the log cleaner. As in Kafka, a tombstone, and a marker whose records are gone, take two: the first gives
 * their batch a delete horizon, and one after that time removes them.
 */
class Compaction {
  /** The earliest horizon that is still to come. */
  dueMs = Infinity
  readonly #log: Log
  readonly #end: bigint
  readonly #nowMs: number
  readonly #newHorizon: bigint
  readonly #latestOffsets = new Map<string, bigint>()
  /** The producers that still have records in the transaction that the pass is in. */
  readonly #withRecords = new Set<bigint>()

  constructor(log: Log, end: bigint, nowMs: number, deleteRetentionMs: number) {
    this.#log = log
    this.#end = end
    this.#nowMs = nowMs
    this.#newHorizon = BigInt(Math.min(Math.floor(nowMs + deleteRetentionMs), Number.MAX_SAFE_INTEGER))
    for (const [{ header }, records] of committedBatches(log, end))
      for (const { key, offset } of header.control ? [] : records)
        if (key) this.#latestOffsets.set(keyText(key), offset)
  }

  /** What is left of a batch, given its records that were not aborted. */
  clean({ header, bytes }: StoredBatch, records: KafkaRecord[]): Uint8Array | undefined {
    const { control, producerId, hasDeleteHorizon } = header
    const isObsoleteMarker = control && !this.#withRecords.delete(producerId)
    const isDoomed = ({ value }: KafkaRecord): boolean => (control ? isObsoleteMarker : value === null)
    const isPastHorizon = hasDeleteHorizon && header.baseTimestamp <= this.#nowMs
    const kept = records.filter((record) => (control || this.#isLatest(record)) && !(isPastHorizon && isDoomed(record)))
    if (kept.length === 0) return this.#isNeededEmpty(header) ? emptiedBatch(bytes) : undefined
    if (header.transactional && !control) this.#withRecords.add(producerId)
    const horizon = kept.some(isDoomed) ? (hasDeleteHorizon ? header.baseTimestamp : this.#newHorizon) : undefined
    this.dueMs = Math.min(this.dueMs, Number(horizon ?? Infinity))
    if (horizon === undefined || hasDeleteHorizon) {
      const baseTimestamp = hasDeleteHorizon ? header.baseTimestamp : kept[0].timestamp
      return kept.length === header.recordCount ? bytes : withRecords(bytes, { ...header, baseTimestamp }, kept)
    }
    const flagged = concat([bytes])
    dataViewOf(flagged).setInt16(ATTRIBUTES_AT, dataViewOf(bytes).getInt16(ATTRIBUTES_AT) | DELETE_HORIZON)
    return withRecords(flagged, { ...header, baseTimestamp: horizon }, kept)
  }

  #isLatest({ key, offset }: KafkaRecord): boolean {
    return key !== null && this.#latestOffsets.get(keyText(key)) === offset
  }

  /** The last batch takes a consumer to the log's end, and a producer's last batch holds its sequence. */
  #isNeededEmpty({ nextOffset, producerId, baseOffset, control, transactional }: BatchHeader): boolean {
    const isLastOfProducer = this.#log.producers.byId.get(producerId)?.recent.at(-1)?.baseOffset === baseOffset
    if (isLastOfProducer && transactional && !control) this.#withRecords.add(producerId)
    return isLastOfProducer || nextOffset >= this.#end
  }
}

/** Keeps only the last record of each key below `end`. Offsets stay as they are. */
export function compact(log: Log, end: bigint, nowMs: number, deleteRetentionMs: number): void {
  if (end <= log.compacted.offset && nowMs < log.compacted.dueMs) return
  const compaction = new Compaction(log, end, nowMs, deleteRetentionMs)
  const cleaned = new BatchStore()
  let copiedUpTo = log.startOffset
  for (const [batch, records] of committedBatches(log, end)) {
    const bytes = compaction.clean(batch, records)
    if (bytes !== undefined) cleaned.push(bytes, batch)
    copiedUpTo = batch.header.nextOffset
  }
  for (const batch of log.read(copiedUpTo, log.endOffset)) cleaned.push(batch.bytes, batch)
  log.batches = cleaned
  // Their records are gone, and so may their markers be, without which a consumer would drop the producer's later ones.
  log.transactions.deleteBefore(end)
  log.compacted = { offset: end, dueMs: compaction.dueMs }
}
