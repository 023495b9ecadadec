// Compares a segment's offset and time indexes with its batches, as both are read.

import type { BatchHeader } from '../codec/records/types.js'
import { reading, type Read } from './file.js'
import type { Findings } from './findings.js'
import {
  endsInZeros,
  offsetEntries,
  timeEntries,
  type Entries,
  type OffsetEntry,
  type TimeEntry,
} from './binary-files.js'
import type { ListedFile } from './layout.js'

export interface SegmentState {
  baseOffset: bigint
  /** It is the last segment of a log that was not closed. */
  isActive: boolean
  /** Its files are known to have been trimmed and flushed. */
  isFlushed: boolean
}

/** An index's entries, with a look at the next one. After a fault it has no more, since one fault would cause many. */
export class IndexCursor<Entry> {
  entry: Entry | undefined
  /** Of `entry`, from 1. */
  number = 0
  /** Undefined until the end was reached. */
  endsInZeros: boolean | undefined
  readonly name: string
  readonly #findings: Findings
  #entries: Entries<Entry> | undefined

  constructor(findings: Findings, { name, path }: ListedFile, entriesOf: (read: Read) => Entries<Entry>) {
    this.name = name
    this.#findings = findings
    this.#entries = reading(path, entriesOf)
    this.advance()
  }

  advance(): void {
    const step = this.#findings.attempt(this.name, () => this.#entries?.next())
    this.number++
    this.entry = step?.done === false ? step.value : undefined
    if (step?.done) this.endsInZeros = step.value
    if (this.entry === undefined) this.#entries = undefined
  }

  /** Passes the entries that are left, and says whether zeros follow them. */
  abandon(): boolean {
    const entries = this.#entries
    this.entry = this.#entries = undefined
    return (entries && this.#findings.attempt(this.name, () => endsInZeros(entries))) ?? false
  }

  close(): void {
    this.#entries?.return(false)
  }
}

export abstract class IndexCheck<Entry = unknown> {
  readonly cursor: IndexCursor<Entry>
  protected readonly findings: Findings
  protected readonly segment: SegmentState

  constructor(findings: Findings, segment: SegmentState, cursor: IndexCursor<Entry>) {
    this.findings = findings
    this.segment = segment
    this.cursor = cursor
  }

  abstract take(batch: BatchHeader, position: number): void

  end(): void {
    const { cursor } = this
    if (cursor.entry !== undefined) this.mismatch('which is past the last batch')
    else if (cursor.endsInZeros && this.segment.isFlushed)
      this.findings.damage(cursor.name, 'it ends in zeros, though its segment was closed')
  }

  protected abstract describe(entry: Entry): string

  protected mismatch(reason: string): void {
    const { cursor, findings, segment } = this
    const message = `entry ${cursor.number} says ${this.describe(cursor.entry!)}, ${reason}`
    // Truncation only moves the end of an index in memory. The old entries stay in the file until it is trimmed.
    if ((cursor.abandon() && !segment.isFlushed) || segment.isActive)
      findings.warn(
        cursor.name,
        `${message}. Truncation leaves such entries, and a broker rebuilds this index as it starts`,
      )
    else findings.damage(cursor.name, message)
  }
}

/** An entry has the position of a write, which may hold several batches, and that write's last offset. */
export class OffsetIndexCheck extends IndexCheck<OffsetEntry> {
  #hasFoundPosition = false

  constructor(findings: Findings, segment: SegmentState, file: ListedFile) {
    super(findings, segment, new IndexCursor(findings, file, (read) => offsetEntries(read, segment.baseOffset)))
  }

  take({ baseOffset, nextOffset }: BatchHeader, position: number): void {
    const { entry } = this.cursor
    if (entry === undefined || entry.position > position) return
    if (entry.position < position && !this.#hasFoundPosition)
      return this.mismatch('where no batch starts after that of the entry before')
    this.#hasFoundPosition = true
    if (entry.offset >= nextOffset) return
    // Old brokers wrote the first offset.
    if (entry.offset !== nextOffset - 1n && !(entry.offset === baseOffset && entry.position === position))
      return this.mismatch(`but the batch at byte ${position} has offsets ${baseOffset}-${nextOffset - 1n}`)
    this.#hasFoundPosition = false
    this.cursor.advance()
  }

  protected describe({ offset, position }: OffsetEntry): string {
    return `offset ${offset} at byte ${position}`
  }
}

/** An entry has the segment's latest timestamp so far, and an offset in the batch that has it. */
export class TimeIndexCheck extends IndexCheck<TimeEntry> {
  #latest = -1n
  #indexed = -1n

  constructor(findings: Findings, segment: SegmentState, file: ListedFile) {
    super(findings, segment, new IndexCursor(findings, file, (read) => timeEntries(read, segment.baseOffset)))
  }

  take({ baseOffset, nextOffset, maxTimestamp }: BatchHeader): void {
    const { entry } = this.cursor
    if (maxTimestamp > this.#latest) this.#latest = maxTimestamp
    if (entry === undefined || entry.offset >= nextOffset) return
    if (entry.offset < baseOffset) return this.mismatch('which is in no batch after that of the entry before')
    if (entry.timestamp !== maxTimestamp) return this.mismatch(`but that batch's latest is ${maxTimestamp}`)
    if (entry.timestamp < this.#latest) return this.mismatch(`but an earlier batch has ${this.#latest}`)
    this.#indexed = entry.timestamp
    this.cursor.advance()
  }

  override end(): void {
    super.end()
    const { name, endsInZeros, number } = this.cursor
    if (endsInZeros !== false || this.segment.isActive || this.#indexed >= this.#latest) return
    // A broker makes an empty one in place of one that is missing.
    if (number === 1) this.findings.warn(name, 'it is empty, so a search by time passes over its segment')
    else
      this.findings.damage(name, `it ends at timestamp ${this.#indexed}, and its segment's latest is ${this.#latest}`)
  }

  protected describe({ timestamp, offset }: TimeEntry): string {
    return `timestamp ${timestamp} at offset ${offset}`
  }
}
