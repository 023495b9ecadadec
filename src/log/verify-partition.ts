// Reads a partition's log once, and checks every file beside it on the way.

import { statSync } from 'node:fs'
import type { BatchHeader } from '../codec/records/types.js'
import { CONTROL_RECORD_TYPES } from '../facts/enums.js'
import { EPOCHS_FILE, EpochCheck } from './epoch-check.js'
import { reading } from './file.js'
import { Findings } from './findings.js'
import { OffsetIndexCheck, TimeIndexCheck, type IndexCheck, type SegmentState } from './index-checks.js'
import { endsInZeros, offsetEntries, readProducers } from './binary-files.js'
import {
  INDEXES,
  METADATA_TOPIC,
  OFFSET_CHECKPOINTS,
  isReplaced,
  parsePartitionName,
  segmentsOf,
  type Folder,
  type IndexKind,
  type ListedFile,
  type OffsetCheckpoint,
  type Segment,
} from './layout.js'
import { Producers, type OpenTransaction } from './producer-checks.js'
import { controlTypeIn } from './records.js'
import type { SegmentBatch, SegmentItem, Segments } from './segment.js'
import { TxnIndexCheck } from './txn-index-check.js'
import { verifyAlone } from './verify-file.js'

/** What the data folder says of a partition. */
export interface Checkpointed {
  offsets: Partial<Record<OffsetCheckpoint, bigint>>
  /** Undefined where the data folder is not at hand, or does not speak for this log. */
  wasShutDown: boolean | undefined
}

export interface PartitionCounts {
  segments: number
  records: number
  /** That of the first segment's name. The log start offset may be later. */
  firstOffset: bigint
  logEndOffset: bigint
}

type PartitionReport = PartitionCounts & { findings: Findings; openTransactions: OpenTransaction[] }

const greatest = (...offsets: (bigint | undefined)[]): bigint =>
  offsets.reduce<bigint>((most, offset = 0n) => (offset > most ? offset : most), 0n)

export class PartitionVerifier {
  readonly #findings = new Findings()
  readonly #folder: Folder
  readonly #files: Map<string, ListedFile>
  readonly #segments: Segment[]
  readonly #offsets: Checkpointed['offsets']
  readonly #reader: Segments
  readonly #isMetadata: boolean
  readonly #isAlwaysCompacted: boolean
  /** The broker closed this log, so none of its files lags behind another. */
  readonly #isClosed: boolean
  readonly #epochs: EpochCheck
  readonly #producers: Producers
  /** The producer snapshots that the log has not yet reached, last first. */
  #snapshots: Segment[]
  #nextOffset = 0n
  #records = 0
  /** The last batch was lost to damage, so the offset of the next one is unknown. */
  #isLost = false
  #hasTornEnd = false
  /** The cleaner drops records without a key, so it has not passed here. */
  #hasKeylessRecord = false
  #hasWarnedOfGap = false

  constructor(folder: Folder, { offsets, wasShutDown }: Checkpointed, reader: Segments) {
    const findings = this.#findings
    this.#folder = folder
    this.#files = new Map(folder.files.map((file) => [file.name, file]))
    this.#segments = segmentsOf(folder)
    this.#offsets = offsets
    this.#reader = reader
    const topic = parsePartitionName(folder.path)?.topic ?? ''
    this.#isMetadata = topic === METADATA_TOPIC
    this.#isAlwaysCompacted = ['__consumer_offsets', '__transaction_state'].includes(topic)
    this.#isClosed = wasShutDown ?? this.#hasTrimmedIndex()
    this.#epochs = new EpochCheck(findings, this.#files.get(EPOCHS_FILE)?.path, this.#isClosed)
    const logStartOffset = offsets['log-start-offset-checkpoint']
    this.#producers = new Producers(greatest(logStartOffset, this.#epochs.startOffset))
    this.#snapshots = folder.files
      .filter((file): file is Segment => file.kind === 'snapshot' && file.offset !== undefined && file.suffix === '')
      .reverse()
    // With tiered storage the log starts before its first local segment, and then the checkpoint says so.
    if (wasShutDown && this.#segments.length > 0) this.#epochs.checkStart(logStartOffset ?? this.#segments[0].offset)
  }

  /** With `only`, just that segment and its indexes are read. */
  verify(only: bigint | undefined): PartitionReport {
    const segments = this.#segments.filter(({ offset }) => only === undefined || offset === only)
    const firstOffset = (this.#nextOffset = segments[0]?.offset ?? 0n)
    const reachesEnd = segments.at(-1) === this.#segments.at(-1)
    this.#producers.skipTo(firstOffset, false)
    if (only === undefined) this.#checkOtherFiles()
    else this.#snapshots = this.#snapshots.filter(({ offset }) => offset === only)
    let previous: Segment | undefined
    for (const [index, segment] of this.#segments.entries()) {
      if ((only ?? segment.offset) !== segment.offset || isReplaced(segment, previous, this.#nextOffset)) continue
      this.#checkSegment(segment, this.#segments[index + 1])
      previous = segment
    }
    if (reachesEnd && segments.length > 0) this.#checkEnd()
    return {
      findings: this.#findings,
      segments: segments.length,
      records: this.#records,
      firstOffset,
      logEndOffset: this.#nextOffset,
      openTransactions: reachesEnd ? this.#producers.openTransactions : [],
    }
  }

  #indexOf({ name }: Segment, kind: IndexKind): [string, ListedFile | undefined] {
    const indexName = name.replace('.log', `.${kind}`)
    return [indexName, this.#files.get(indexName)]
  }

  /** A broker preallocates the active segment's index, and trims it as it closes the log. */
  #hasTrimmedIndex(): boolean {
    const last = this.#segments.at(-1)
    const index = last && this.#indexOf(last, 'index')[1]
    if (index === undefined) return false
    // A fault in the index is reported when its segment is read.
    return !new Findings().attempt('', () => endsInZeros(reading(index.path, (read) => offsetEntries(read, 0n))))
  }

  #checkOtherFiles(): void {
    const [findings, { files }] = [this.#findings, this.#folder]
    // A running broker renames a segment's files one by one, so then any suffix will do.
    const logFiles = this.#isClosed ? this.#segments : files.filter(({ kind }) => kind === 'log')
    const logs = new Set(logFiles.map(({ offset }) => offset))
    for (const file of files) {
      const { kind, name, offset, suffix } = file
      if (suffix !== '') continue
      if (kind === 'checkpoint' || kind === 'partition.metadata' || kind === 'quorum-state')
        verifyAlone(findings, file, this.#reader)
      else if (INDEXES.includes(kind as IndexKind) && offset !== undefined && !logs.has(offset))
        findings.damage(name, 'its .log file is missing')
    }
    // A broker writes it before the first batch, if the topic has an id.
    if (!this.#files.has('partition.metadata') && this.#segments.some(({ stats }) => stats.size > 0))
      findings.warn('partition.metadata', "it is missing, so nothing tells the topic's id")
    const [first] = this.#segments
    if (first === undefined) findings.add(this.#isClosed ? 'damage' : 'warning', '', 'it has no segment')
    else if (this.#isMetadata && first.offset > 0n) {
      const covers = ({ kind, offset = -1n, suffix }: ListedFile): boolean =>
        kind === 'checkpoint' && suffix === '' && offset >= first.offset
      if (!files.some(covers)) findings.damage('', `no snapshot has the metadata before offset ${first.offset}`)
    }
  }

  #checkSegment(segment: Segment, next: Segment | undefined): void {
    const [findings, { name, offset }] = [this.#findings, segment]
    const recoveryPoint = this.#offsets['recovery-point-offset-checkpoint'] ?? -1n
    const state: SegmentState = {
      baseOffset: offset,
      isActive: next === undefined && !this.#isClosed,
      isFlushed: this.#isClosed || (next !== undefined && next.offset <= recoveryPoint),
    }
    this.#moveTo(offset, name, `its name says offset ${offset}`)

    const checks: IndexCheck[] = []
    for (const [kind, Check] of [
      ['index', OffsetIndexCheck],
      ['timeindex', TimeIndexCheck],
    ] as const) {
      const [indexName, file] = this.#indexOf(segment, kind)
      if (file !== undefined) checks.push(new Check(findings, state, file))
      else if (segment.stats.size > 0 && segment.suffix === '')
        findings.warn(indexName, 'it is missing, and a broker makes a new one as it starts')
    }
    const aborted = new TxnIndexCheck(findings, state, ...this.#indexOf(segment, 'txnindex'))

    // Once the log itself is wrong, its indexes would only say so again.
    let isSound = true
    const take = (item: SegmentBatch): void => {
      const { batch, position } = item
      const isInOrder = this.#moveTo(
        batch.baseOffset,
        name,
        `the batch at byte ${position} starts at offset ${batch.baseOffset}`,
      )
      isSound &&= isInOrder
      if (isSound) {
        for (const check of checks) check.take(batch, position)
        if (batch.control && controlTypeIn(item.records) === CONTROL_RECORD_TYPES.abort)
          aborted.takeAbort(batch, this.#producers, position >= segment.stats.size)
        aborted.take(batch)
        this.#epochs.take(batch, name)
      }
      this.#takeBatch(batch, item.records)
    }
    try {
      const wasRead = findings.attempt(name, () => {
        for (const item of this.#reader.itemsOf(segment.path)) {
          if ('batch' in item) take(item)
          else if (!this.#isHarmless(item, segment, state)) [isSound, this.#isLost] = [false, true]
        }
        return true
      })
      if (!wasRead) this.#isLost = true
      else if (isSound) {
        for (const check of checks) check.end()
        aborted.end(this.#nextOffset)
      }
    } finally {
      for (const { cursor } of [...checks, aborted]) cursor?.close()
    }
  }

  #takeBatch(batch: BatchHeader, records: SegmentBatch['records']): void {
    this.#producers.take(batch)
    this.#nextOffset = batch.nextOffset
    this.#records += batch.recordCount
    if (batch.control || this.#hasKeylessRecord) return
    const [first] = records
    this.#hasKeylessRecord = first?.key === null
  }

  /** Reports bytes that are no batch, and says whether the log is whole without them. */
  #isHarmless(item: Exclude<SegmentItem, SegmentBatch>, segment: Segment, state: SegmentState): boolean {
    const [findings, { name, path, stats }, { position, size }] = [this.#findings, segment, item]
    if ('zeros' in item) {
      if (state.isFlushed) findings.damage(name, `the last ${size} bytes are zeros, though the segment was closed`)
      return !state.isFlushed
    }
    const message = `at byte ${position}, ${item.problem}`
    if (item.cause === 'limit') {
      findings.warn(name, `${message}, so the rest of this segment is not compared with its indexes`)
      return false
    }
    const isBeingWritten = (): boolean => statSync(path, { throwIfNoEntry: false })?.mtimeMs !== stats.mtimeMs
    if (state.isActive && item.isLast && (item.cause === 'cut' || isBeingWritten())) {
      findings.warn(name, `${message}. That write was not finished, and a broker drops it as it starts`)
      return (this.#hasTornEnd = true)
    }
    findings.damage(name, `${message}; ${size} bytes cannot be read`)
    return false
  }

  /** The log goes on at `offset`. Says whether it may. */
  #moveTo(offset: bigint, file: string, subject: string): boolean {
    const [expected, wasLost] = [this.#nextOffset, this.#isLost]
    let isInOrder = true
    if (offset < expected) {
      this.#findings.damage(file, `${subject}, but the log has already reached ${expected}`)
      isInOrder = false
    } else if (offset > expected && !wasLost) isInOrder = this.#allowsGap(file, expected, offset)
    if (!wasLost) this.#checkSnapshots(expected)
    if (offset !== expected || wasLost) this.#producers.skipTo(greatest(offset, expected), wasLost || !isInOrder)
    ;[this.#nextOffset, this.#isLost] = [offset, false]
    this.#checkSnapshots(offset)
    return isInOrder
  }

  #allowsGap(file: string, from: bigint, to: bigint): boolean {
    if (this.#isAlwaysCompacted) return true
    const message = `offsets ${from}-${to - 1n} are missing`
    if (to <= greatest(this.#offsets['cleaner-offset-checkpoint'], this.#offsets['log-start-offset-checkpoint']))
      return true
    if (this.#isMetadata || this.#hasKeylessRecord) {
      const proof = this.#isMetadata
        ? 'the metadata log is never compacted'
        : 'a record without a key shows that the log is not compacted'
      this.#findings.damage(file, `${message}, and ${proof}`)
      return false
    }
    // A follower copies the gaps that its leader's cleaner made.
    if (!this.#hasWarnedOfGap)
      this.#findings.warn(file, `${message}, which is right only if the topic is or was compacted`)
    return (this.#hasWarnedOfGap = true)
  }

  #checkSnapshots(offset: bigint): void {
    const snapshots = this.#snapshots
    while (snapshots.length > 0 && snapshots.at(-1)!.offset <= offset) {
      const snapshot = snapshots.pop()!
      this.#readSnapshot(snapshot, snapshot.offset === offset)
    }
  }

  #readSnapshot({ name, path, stats }: ListedFile, isCompared: boolean): void {
    const findings = this.#findings
    if (stats.size === 0 && !this.#isClosed)
      return findings.warn(name, 'it is empty, as when a broker stops while it writes one')
    findings.attempt(name, () => {
      const states = readProducers(path)
      // The first step checks the whole file's length and checksum.
      if (!isCompared) states.next()
      else for (const fault of this.#producers.takeSnapshot(states)) findings.damage(name, fault)
    })
  }

  #checkEnd(): void {
    const [findings, end] = [this.#findings, this.#nextOffset]
    if (!this.#isLost) this.#checkSnapshots(end)
    for (const snapshot of this.#snapshots.reverse()) {
      this.#readSnapshot(snapshot, false)
      if (!this.#isLost)
        findings.add(this.#isClosed ? 'damage' : 'warning', snapshot.name, `it is past the log end offset ${end}`)
    }
    if (this.#isLost) return
    this.#epochs.end(end)
    for (const [file, offset] of Object.entries(this.#offsets) as [OffsetCheckpoint, bigint][]) {
      if (offset <= end) continue
      const message = `the log ends at offset ${end}, and its ${OFFSET_CHECKPOINTS[file]} in ${file} is ${offset}`
      // Only the recovery point is written at once when a log is truncated.
      const isCurrent = file === 'recovery-point-offset-checkpoint' || this.#isClosed || this.#hasTornEnd
      if (isCurrent && file !== 'cleaner-offset-checkpoint') findings.damage('', `${message}, so records are lost`)
      else findings.warn('', `${message}. Records are lost, unless the log was truncated since`)
    }
  }
}
