// Compares a segment's index of aborted transactions with its markers.

import type { BatchHeader } from '../codec/records/types.js'
import type { Findings } from './findings.js'
import { IndexCursor, type SegmentState } from './index-checks.js'
import { abortedTransactions, type TransactionEntry } from './binary-files.js'
import type { ListedFile } from './layout.js'
import type { Producers } from './producer-checks.js'

const MAX_AHEAD = 1000

export class TxnIndexCheck {
  readonly cursor: IndexCursor<TransactionEntry> | undefined
  readonly #findings: Findings
  readonly #segment: SegmentState
  readonly #name: string
  #hasFailed = false
  /** Entries whose last stable offset is still ahead, by that offset. A transaction should begin there. */
  readonly #ahead = new Map<bigint, number>()
  #nextOffset: bigint | undefined
  #wasCompacted = false

  /** A segment has no such file until a transaction is aborted in it. */
  constructor(findings: Findings, segment: SegmentState, name: string, file: ListedFile | undefined) {
    this.#findings = findings
    this.#segment = segment
    this.#name = name
    this.cursor = file && new IndexCursor(findings, file, abortedTransactions)
  }

  /** `producers` has not yet taken the marker. `isNew` says that it was written after the folder was listed. */
  takeAbort({ baseOffset, producerId }: BatchHeader, producers: Producers, isNew: boolean): void {
    const { cursor } = this
    const entry = cursor?.entry
    if (this.#hasFailed || (cursor !== undefined && entry === undefined && cursor.endsInZeros === undefined)) return
    if (entry !== undefined && entry.lastOffset <= baseOffset) {
      const isOfMarker = entry.lastOffset === baseOffset && entry.producerId === producerId
      const fault = isOfMarker ? producers.faultOfAborted(entry) : 'but the log has no such abort marker'
      if (fault !== undefined) return this.#mismatch(entry, fault, false)
      if (entry.lastStableOffset > baseOffset + 1n && this.#ahead.size < MAX_AHEAD)
        this.#ahead.set(entry.lastStableOffset, cursor!.number)
      return cursor!.advance()
    }
    // A marker that ends no records needs no entry.
    const open = producers.certainTransaction(producerId)
    if (open === undefined || (isNew && entry === undefined)) return
    const range = `offsets ${open.firstOffset}-${baseOffset}`
    this.#fail(
      `no entry says that producer ${producerId} aborted ${range}, so read_committed consumers would get them`,
      entry === undefined,
    )
  }

  take({ baseOffset, nextOffset, transactional, control }: BatchHeader): void {
    if (transactional && !control) this.#ahead.delete(baseOffset)
    // The cleaner may have removed that transaction.
    if (baseOffset !== (this.#nextOffset ?? this.#segment.baseOffset)) this.#wasCompacted = true
    this.#nextOffset = nextOffset
  }

  end(nextOffset: bigint): void {
    // A truncation may have removed it too, so this proves nothing.
    for (const [offset, number] of this.#wasCompacted ? [] : this.#ahead)
      this.#findings.warn(this.#name, `entry ${number} has last stable offset ${offset}, where no transaction begins`)
    const entry = this.cursor?.entry
    if (entry !== undefined && !this.#hasFailed)
      this.#mismatch(entry, 'but the segment has no such abort marker', entry.lastOffset >= nextOffset)
  }

  #mismatch({ producerId, firstOffset, lastOffset }: TransactionEntry, fault: string, isAtEnd: boolean): void {
    const claim = `producer ${producerId} aborted offsets ${firstOffset}-${lastOffset}`
    this.#fail(`entry ${this.cursor!.number} says that ${claim}, ${fault}`, isAtEnd)
  }

  /** The log and its index are not written at once, so at the end of an active segment either may be ahead. */
  #fail(message: string, isAtEnd: boolean): void {
    this.#hasFailed = true
    if (isAtEnd && this.#segment.isActive)
      this.#findings.warn(this.#name, `${message}. A broker rebuilds this index as it starts`)
    else this.#findings.damage(this.#name, message)
  }
}
