// The entries of any file that has no batches.

import { basename } from 'node:path'
import { quote } from '../codec/describe.js'
import { invalidValue } from '../codec/errors.js'
import { checkInt64, checkKeys, checkText, type Int64 } from '../codec/values.js'
import { abortedTransactions, offsetEntries, readProducers, timeEntries, type Entries } from './binary-files.js'
import type { OffsetEntry, ProducerState, TimeEntry, TransactionEntry } from './binary-files.js'
import { DamageError, reading } from './file.js'
import { reporter, type LogFinding } from './findings.js'
import { isTextKind, parseFileName, type OffsetCheckpoint, type TextKind } from './layout.js'
import { entriesOfText, readText, type EpochEntry, type PartitionOffset } from './text-files.js'

/** The type of an entry, by the extension or the name of its file. A file of settings is one entry. */
export type EntryTypes = {
  index: OffsetEntry
  timeindex: TimeEntry
  txnindex: TransactionEntry
  snapshot: ProducerState
  'leader-epoch-checkpoint': EpochEntry
} & Record<OffsetCheckpoint, PartitionOffset> &
  Record<Exclude<TextKind, `${string}-checkpoint`>, Record<string, unknown>>

export type EntryKind = keyof EntryTypes

/** Both ends are included. Times are in milliseconds since 1970. */
export interface RangeOptions {
  fromOffset?: Int64
  toOffset?: Int64
  fromTime?: Int64
  toTime?: Int64
}

export interface ReadEntriesOptions<Kind extends EntryKind = EntryKind> extends RangeOptions {
  /** It gives the entries their type. The default is the kind that the file's name tells. */
  kind?: Kind
  /** Takes warnings and damage. Without it, damage throws, and so does an index with no base offset in its name. */
  onFinding?: (finding: LogFinding) => void
}

export const RANGE_OPTIONS = ['fromOffset', 'toOffset', 'fromTime', 'toTime'] as const

export class Range {
  readonly isAll: boolean
  readonly #bounds: Partial<Record<keyof RangeOptions, bigint>> = {}

  constructor(options: RangeOptions) {
    for (const name of RANGE_OPTIONS)
      if (options[name] !== undefined) this.#bounds[name] = checkInt64(name, options[name])
    this.isAll = Object.keys(this.#bounds).length === 0
  }

  hasOffsets(first: bigint, last = first): boolean {
    const { fromOffset = last, toOffset = first } = this.#bounds
    return last >= fromOffset && first <= toOffset
  }

  hasTime(time: bigint): boolean {
    const { fromTime = time, toTime = time } = this.#bounds
    return time >= fromTime && time <= toTime
  }

  /** An aborted transaction counts with all its offsets, and a producer with its last one. */
  hasEntry(entry: Partial<TimeEntry & TransactionEntry>): boolean {
    const { offset = 0n, lastOffset = offset, firstOffset = lastOffset, timestamp = 0n } = entry
    return this.hasOffsets(firstOffset, lastOffset) && this.hasTime(timestamp)
  }
}

/** What a file's name says that it holds. Undefined for a segment, a KRaft snapshot, or a name that is not Kafka's. */
export function entryKindOf(path: string): EntryKind | undefined {
  const { kind } = parseFileName(basename(checkText('path', path)))
  return kind === 'log' || kind === 'checkpoint' ? undefined : kind
}

export function* entriesOfFile(path: string, kind: EntryKind, baseOffset = 0n): Entries<object> {
  if (kind === 'index') return yield* reading(path, (read) => offsetEntries(read, baseOffset))
  if (kind === 'timeindex') return yield* reading(path, (read) => timeEntries(read, baseOffset))
  if (kind === 'txnindex') return yield* reading(path, abortedTransactions)
  yield* kind === 'snapshot' ? readProducers(path) : entriesOfText(kind, readText(path))
  return false
}

/** Yields the entries of an index, a producer snapshot, a checkpoint or a file of settings. It reads synchronously. */
export function* readEntries<Kind extends EntryKind>(
  path: string,
  options: ReadEntriesOptions<Kind> = {},
): Generator<EntryTypes[Kind]> {
  checkText('path', path)
  checkKeys('options', options, [...RANGE_OPTIONS, 'kind', 'onFinding'])
  const { kind = entryKindOf(path), onFinding, fromTime, toTime } = options
  if (kind === undefined) throw invalidValue('path', `${quote(path, 200)} is not named like an index or a checkpoint`)
  if (entryKindOf(kind) !== kind && entryKindOf(`.${kind}`) !== kind)
    throw invalidValue('kind', `${quote(kind)} is not a kind of file that has entries`)
  const [range, report] = [new Range(options), reporter(path, onFinding)]
  if ((fromTime ?? toTime) !== undefined && kind !== 'timeindex' && kind !== 'snapshot')
    throw invalidValue('options', 'that file has no times to filter by')
  if (isTextKind(kind) && !range.isAll)
    throw invalidValue('options', 'filters are for records, indexes and producer snapshots')
  const baseOffset = parseFileName(basename(path)).offset
  if (baseOffset === undefined && (kind === 'index' || kind === 'timeindex'))
    report({ type: 'warning', file: '', message: "the file's name has no base offset, so offsets count from 0" }, true)
  const entries = entriesOfFile(path, kind, baseOffset)
  try {
    let step = entries.next()
    for (; !step.done; step = entries.next()) if (range.hasEntry(step.value)) yield step.value as EntryTypes[Kind]
    if (step.value)
      report({ type: 'warning', file: '', message: 'the rest is zeros, as in an index that was preallocated' })
  } catch (error) {
    if (!(error instanceof DamageError)) throw error
    report({ type: 'damage', file: '', message: error.message })
  } finally {
    entries.return(false)
  }
}
