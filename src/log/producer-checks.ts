// Follows producers and transactions through a log, and compares the transaction indexes and snapshots with them.

import type { BatchHeader } from '../codec/records/types.js'
import type { ProducerState, TransactionEntry } from './binary-files.js'

/** Past this, the earlier ones are forgotten, and a snapshot's entries for them are taken on trust. */
const MAX_PRODUCERS = 100_000
const SEQUENCES = 2 ** 31

/** A transaction that has no marker at the end of a log, and so holds back read_committed consumers. */
export interface OpenTransaction {
  producerId: bigint
  producerEpoch: number
  firstOffset: bigint
  /** Of its last batch. */
  timestamp: bigint
  /** How many of its records the log has. */
  records: number
}

type LastBatch = Pick<ProducerState, 'lastOffset' | 'lastSequence'>

export class Producers {
  /** By producer id, in the order of their first offsets. */
  readonly #open = new Map<bigint, OpenTransaction>()
  /** Those of the latest snapshot whose first records are gone. The cleaner may have removed their markers too. */
  readonly #inherited = new Map<bigint, OpenTransaction>()
  readonly #lastBatches = new Map<bigint, LastBatch>()
  readonly #logStartOffset: bigint
  /** Every batch from here on was seen. What is said of an earlier offset may be true of a batch that is gone. */
  #completeFrom = 0n
  #rememberedFrom = 0n
  /** A batch that could not be read may have ended any transaction that began before here. */
  #readableFrom = 0n

  /** A broker that rebuilds its state ignores the batches before `logStartOffset`. */
  constructor(logStartOffset: bigint) {
    this.#logStartOffset = logStartOffset
  }

  get openTransactions(): OpenTransaction[] {
    const all = new Map([...this.#inherited, ...this.#open])
    return [...all.values()].map((open) => ({
      ...open,
      firstOffset: (this.#inherited.get(open.producerId) ?? open).firstOffset,
    }))
  }

  /** The offsets just before this one are not in the log. */
  skipTo(offset: bigint, isByDamage: boolean): void {
    this.#completeFrom = offset
    if (isByDamage) this.#readableFrom = offset
  }

  take(batch: BatchHeader): void {
    const { producerId, producerEpoch, baseOffset, firstSequence } = batch
    if (producerId < 0n) return
    if (batch.control) {
      this.#open.delete(producerId)
      this.#inherited.delete(producerId)
      // A follower that copies a marker which the cleaner has emptied keeps the transaction open.
      if (batch.recordCount === 0) this.skipTo(batch.nextOffset, false)
      return
    }
    if (this.#lastBatches.size >= MAX_PRODUCERS) {
      this.#lastBatches.clear()
      this.#rememberedFrom = baseOffset
    }
    const lastSequence = firstSequence < 0 ? -1 : (firstSequence + batch.lastOffsetDelta) % SEQUENCES
    this.#lastBatches.set(producerId, { lastOffset: batch.nextOffset - 1n, lastSequence })
    if (!batch.transactional) return
    const open = this.#open.get(producerId)
    if (open === undefined) {
      const { maxTimestamp: timestamp, recordCount: records } = batch
      this.#open.set(producerId, { producerId, producerEpoch, firstOffset: baseOffset, timestamp, records })
    } else Object.assign(open, { timestamp: batch.maxTimestamp, records: open.records + batch.recordCount })
  }

  /** The producer's open transaction, if the broker must know of it too. */
  certainTransaction(producerId: bigint): OpenTransaction | undefined {
    const open = this.#open.get(producerId)
    return open !== undefined && this.#isCertain(open) ? open : undefined
  }

  /** What is wrong with the entry for an abort marker that is about to be taken. */
  faultOfAborted({ producerId, firstOffset, lastOffset, lastStableOffset }: TransactionEntry): string | undefined {
    if (firstOffset < 0n || firstOffset >= lastOffset) return 'which is no range of offsets'
    const fault = this.#faultOfStart(producerId, firstOffset)
    if (fault !== undefined) return fault
    let other: OpenTransaction | undefined
    for (const open of this.#open.values()) {
      if (open.producerId === producerId) continue
      other = open
      break
    }
    if (other !== undefined && !this.#isCertain(other)) return undefined
    // A follower takes several batches at once, so with no other transaction open it may name a later one.
    const isLate = other !== undefined && lastStableOffset > other.firstOffset
    const expected = other?.firstOffset ?? lastOffset + 1n
    const isEarly = lastStableOffset < expected && (lastStableOffset < 0n || this.#isSeen(lastStableOffset))
    return isLate || isEarly
      ? `with last stable offset ${lastStableOffset}, where the log gives ${expected}`
      : undefined
  }

  /** Yields what is wrong with a snapshot, when all batches before its offset were taken. */
  *takeSnapshot(states: Iterable<ProducerState>): Generator<string> {
    this.#inherited.clear()
    for (const state of states) {
      const { producerId, producerEpoch, timestamp, currentTxnFirstOffset: firstOffset } = state
      const fault = this.#faultOfState(state)
      if (fault !== undefined) yield `it says that producer ${producerId} ${fault}`
      else if (firstOffset >= 0n && !this.#isSeen(firstOffset))
        this.#inherited.set(producerId, { producerId, producerEpoch, firstOffset, timestamp, records: 0 })
    }
  }

  #faultOfState({
    producerId,
    lastOffset,
    lastSequence,
    currentTxnFirstOffset: firstOffset,
  }: ProducerState): string | undefined {
    const last = this.#lastBatches.get(producerId)
    if (this.#isSeen(lastOffset) && lastOffset >= this.#rememberedFrom) {
      if (last?.lastOffset !== lastOffset)
        return `last wrote offset ${lastOffset}, but the log has ${last?.lastOffset ?? 'no batch of it'}`
      if (last.lastSequence >= 0 && last.lastSequence !== lastSequence)
        return `last wrote sequence ${lastSequence}, but the log has ${last.lastSequence}`
    }
    const fault = this.#faultOfStart(producerId, firstOffset)
    const claim = firstOffset < 0n ? 'no open transaction' : `a transaction open from offset ${firstOffset}`
    return fault && `has ${claim}, ${fault}`
  }

  #isSeen(offset: bigint): boolean {
    return offset >= this.#completeFrom && offset >= this.#logStartOffset
  }

  #isCertain({ firstOffset, records }: OpenTransaction): boolean {
    return records > 0 && firstOffset >= this.#logStartOffset && firstOffset >= this.#readableFrom
  }

  /** `firstOffset` is -1 for the claim that no transaction is open. */
  #faultOfStart(producerId: bigint, firstOffset: bigint): string | undefined {
    const open = this.#open.get(producerId)
    if (open?.firstOffset === firstOffset) return undefined
    if (open === undefined) return this.#isSeen(firstOffset) ? 'but the log has no such transaction' : undefined
    const isLate = firstOffset < 0n || firstOffset > open.firstOffset
    const isWrong = isLate ? this.#isCertain(open) : this.#isSeen(firstOffset)
    return isWrong ? `but in the log that transaction begins at offset ${open.firstOffset}` : undefined
  }
}
