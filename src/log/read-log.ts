// The batches of a segment, a partition or a data folder.

import { basename, dirname, join, resolve } from 'node:path'
import { checkMaxElements } from '../codec/budget.js'
import { isBytes } from '../codec/bytes.js'
import type { Deviation } from '../codec/deviations.js'
import { invalidValue } from '../codec/errors.js'
import type { BatchHeader } from '../codec/records/types.js'
import { checkArray, checkBoolean, checkBytes, checkKeys, checkText, optionalFunction } from '../codec/values.js'
import { CONTROL_RECORD_TYPES } from '../facts/enums.js'
import { RANGE_OPTIONS, Range, entryKindOf, type RangeOptions } from './entries.js'
import { UnreadableError, checkSource, nameOf, statsOf, type FileSource } from './file.js'
import { reporter, type LogFinding, type Report } from './findings.js'
import * as layout from './layout.js'
import { withMeaning, type LogRecord, type RecordContext } from './record-meaning.js'
import { controlTypeIn, iterable, type LazyRecord } from './records.js'
import { SEGMENT_OPTIONS, Segments, type SegmentOptions } from './segment.js'

export interface ReadLogOptions extends RangeOptions, SegmentOptions {
  /** In a data folder, only this topic. Elsewhere, whose records they are if the folder's name does not tell. */
  topic?: string
  /** Only records with one of these keys. A string stands for its UTF-8. */
  keys?: readonly (string | Uint8Array)[]
  /**
   * Gives the secrets of the metadata log as they are: SCRAM salts and keys, the ids of delegation tokens, the values of
   * brokers' configs and of configs named like a secret, and all of a record that may hold one and cannot be decoded.
   * By default such a record has `isHidden`, and its `value` is the text `[hidden]`. That also holds in any other file,
   * where such a record is known by its content.
   */
  secrets?: boolean
  /** As in `DecodeOptions`, for each record that is decoded. */
  maxElements?: number
  /** Takes warnings, damage and files that cannot be read, and the rest is then still read. Without it, a loss throws. */
  onFinding?: (finding: LogFinding) => void
  /** Takes what was read leniently. `subject` names the batch or record, from whose start the offset counts. */
  onDeviation?: (deviation: Deviation, subject: string) => void
}

export interface LogBatch extends BatchHeader {
  /** The segment's path from the folder that was given, or '' if none was. */
  file: string
  /** Undefined where neither the folder's name nor the options tell. */
  topic: string | undefined
  partition: number | undefined
  /** In bytes, within the segment. */
  position: number
  size: number
  /** Those that the filters keep. They are made as you iterate, which you may do again and at any time. */
  records: Iterable<LogRecord>
}

const OPTIONS = ['topic', 'keys', 'secrets', 'maxElements', 'onFinding', 'onDeviation'] as const

class LogReader {
  readonly #options: ReadLogOptions
  readonly #report: Report
  readonly #segments: Segments
  readonly #range: Range
  readonly #keys: Buffer[] | undefined
  // These are of the partition that is being read.
  #place: Pick<LogBatch, 'topic' | 'partition'> = { topic: undefined, partition: undefined }
  #isMetadata = false
  #nextOffset = 0n

  constructor(source: unknown, options: ReadLogOptions) {
    const { topic = '', keys, secrets = false, maxElements, onFinding, onDeviation } = options
    checkText('topic', topic)
    checkBoolean('secrets', secrets)
    checkMaxElements(maxElements)
    optionalFunction('onDeviation', onDeviation)
    this.#options = options
    this.#report = reporter(source, onFinding)
    this.#segments = new Segments(options)
    this.#range = new Range(options)
    if (keys !== undefined)
      this.#keys = checkArray('keys', keys).map((key) =>
        Buffer.from(typeof key === 'string' ? key : checkBytes('keys[]', key)),
      )
  }

  *batches(source: FileSource | Uint8Array): Generator<LogBatch> {
    const stats = isBytes(source) ? undefined : statsOf(source)
    if (typeof source === 'string' && stats!.isDirectory()) return yield* this.#batchesOfFolder(source)
    if (typeof source === 'string' && entryKindOf(source) !== undefined)
      throw invalidValue('source', `${nameOf(source)} has no batches, and readEntries reads it`)
    this.#segments.totalBytes = stats?.size ?? 0
    this.#enterFolderOf(typeof source === 'string' ? source : undefined)
    yield* this.#batchesOfSegment(source, '')
  }

  *#batchesOfFolder(root: string): Generator<LogBatch> {
    const names = layout.partitionsIn(layout.listFolder(root), this.#options.topic, this.#report)
    // A segment's name and that of the next one tell its offsets, so most need not be opened.
    const segmentsIn = (name: string): layout.Segment[] =>
      layout.segmentsOf(layout.listFolder(join(root, name))).filter(({ offset, suffix }, index, all) => {
        const end = suffix === '' ? all[index + 1]?.offset : undefined
        return this.#range.hasOffsets(offset, (end ?? 2n ** 64n) - 1n)
      })
    this.#segments.totalBytes = layout.totalBytes(names, segmentsIn)
    for (const name of names) {
      let previous: layout.Segment | undefined
      for (const segment of this.#unlessUnreadable(name, () => segmentsIn(name))) {
        if (layout.isReplaced(segment, previous, this.#nextOffset)) continue
        if (previous === undefined) this.#enterFolderOf(segment.path)
        previous = segment
        const file = join(name, segment.name)
        yield* this.#unlessUnreadable(file, () => this.#batchesOfSegment(segment.path, file))
      }
    }
  }

  /** One file that cannot be read does not cost the others. */
  *#unlessUnreadable<Item>(file: string, itemsOf: () => Iterable<Item>): Generator<Item> {
    try {
      yield* itemsOf()
    } catch (error) {
      if (!(error instanceof UnreadableError)) throw error
      const message = error.message + (error.isGone ? '; a broker may have removed it' : '')
      this.#report({ type: error.isGone ? 'warning' : 'unreadable', file, message }, true)
    }
  }

  #enterFolderOf(path: string | undefined): void {
    const folder = path === undefined ? '' : dirname(resolve(path))
    const named = path === undefined ? undefined : layout.parsePartitionName(folder)
    // A copy of an internal topic's segment may be in a folder that has just the topic's name.
    const folderTopic = named?.topic ?? /^__.+/.exec(basename(folder))?.[0]
    this.#place = { topic: this.#options.topic ?? folderTopic, partition: named?.partition }
    this.#isMetadata =
      [this.#options.topic, folderTopic].includes(layout.METADATA_TOPIC) || /\.checkpoint(\.\w+)?$/.test(path ?? '')
  }

  *#batchesOfSegment(source: FileSource | Uint8Array, file: string): Generator<LogBatch> {
    const { secrets = false, maxElements, onDeviation = () => {} } = this.#options
    const onTooLarge = (message: string): void => this.#report({ type: 'unreadable', file, message })
    this.#nextOffset = 0n
    for (const item of this.#segments.itemsOf(source, (position, deviation) =>
      onDeviation(deviation, `${file && `${file}: `}the batch at byte ${position}`),
    )) {
      const { position, size } = item
      if ('zeros' in item) {
        const message = `the last ${size} bytes are zeros, as in a segment that was preallocated`
        this.#report({ type: 'warning', file, message })
      } else if ('problem' in item) {
        const skipped = { position, size, isCutOff: item.cause === 'cut' }
        this.#report({ type: item.cause === 'limit' ? 'unreadable' : 'damage', file, message: item.problem, skipped })
      } else {
        const { batch } = item
        this.#nextOffset = batch.nextOffset
        // Unknown records are hidden from the first KRaft control record on, even if a filter drops that one.
        const type = (batch.control && controlTypeIn(item.records)) || 0
        this.#isMetadata ||= type > CONTROL_RECORD_TYPES.commit && type <= CONTROL_RECORD_TYPES.kraft_voters
        if (!this.#hasWanted(batch, item.records)) continue
        const { topic, partition } = this.#place
        const context = { topic, isMetadata: this.#isMetadata, secrets, maxElements, onDeviation, onTooLarge }
        const records = iterable(() => this.#wanted(context, batch.control, item.records))
        yield Object.assign({ position, size, file, topic, partition }, batch, { records })
      }
    }
  }

  #isWanted({ offset, timestamp, key }: LazyRecord): boolean {
    const hasKey = this.#keys?.some((wanted) => key !== null && wanted.equals(key)) ?? true
    return hasKey && this.#range.hasOffsets(offset) && this.#range.hasTime(timestamp)
  }

  #hasWanted({ baseOffset, nextOffset }: BatchHeader, records: Iterable<LazyRecord>): boolean {
    if (this.#range.isAll && this.#keys === undefined) return true
    if (this.#range.hasOffsets(baseOffset, nextOffset - 1n))
      for (const record of records) if (this.#isWanted(record)) return true
    return false
  }

  *#wanted(context: RecordContext, isControl: boolean, records: Iterable<LazyRecord>): Generator<LogRecord> {
    for (const record of records) if (this.#isWanted(record)) yield withMeaning(context, isControl, record)
  }
}

/**
 * Yields the batches that are on disk, also those of aborted transactions, by topic, partition and offset. `source` is
 * a data folder, a partition's folder, a segment or KRaft snapshot, its file descriptor, or its bytes. It reads
 * synchronously, and holds one batch at a time. You may keep any batch. Without `onFinding`, damage throws
 * `MALFORMED`, and a file that cannot be read throws `FILE_UNREADABLE`.
 */
export function readLog(source: string | number | Uint8Array, options: ReadLogOptions = {}): Generator<LogBatch> {
  if (!isBytes(source)) checkSource(source)
  return new LogReader(
    source,
    checkKeys('options', options, [...OPTIONS, ...RANGE_OPTIONS, ...SEGMENT_OPTIONS]),
  ).batches(source)
}
