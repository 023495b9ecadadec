// Checks a file, a partition's folder or a data folder for damage.

import { existsSync, readdirSync, statSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import { checkKeys, checkText, optionalFunction } from '../codec/values.js'
import { checkSource, guarded, statsOf, type FileSource } from './file.js'
import { Findings, type LogFinding } from './findings.js'
import { checkFolderNames } from './folder-names.js'
import {
  CLEAN_SHUTDOWN,
  INDEXES,
  METADATA_TOPIC,
  OFFSET_CHECKPOINTS,
  listFolder,
  parseFileName,
  parsePartitionName,
  partitionsIn,
  segmentsOf,
  totalBytes,
  type Folder,
  type IndexKind,
  type OffsetCheckpoint,
} from './layout.js'
import type { OpenTransaction } from './producer-checks.js'
import { SEGMENT_OPTIONS, Segments, type SegmentOptions } from './segment.js'
import { parseOffsets, readText } from './text-files.js'
import { verifyAlone } from './verify-file.js'
import { PartitionVerifier, type Checkpointed, type PartitionCounts } from './verify-partition.js'

const MAX_ATTEMPTS = 3

/** A partition comes before its findings and its open transactions. `folder` is the name of its folder. */
export type VerifyResult =
  | LogFinding
  | ({ type: 'openTransaction'; folder: string } & OpenTransaction)
  | ({ type: 'partition'; folder: string; ok: boolean } & PartitionCounts)

export interface LogReport {
  /** Nothing is damaged, and all could be read. There may be warnings. */
  ok: boolean
  partitions: Extract<VerifyResult, { type: 'partition' }>[]
  /** Up to ten of each type for a file. */
  findings: LogFinding[]
  openTransactions: Extract<VerifyResult, { type: 'openTransaction' }>[]
}

export interface VerifyLogOptions extends SegmentOptions {
  /** In a data folder, only this topic. */
  topic?: string
  /** Takes each item of the report as soon as it is known. */
  onResult?: (result: VerifyResult) => void
}

/** The files in which a broker keeps an offset for each partition. */
class Checkpoints {
  readonly findings = new Findings()
  readonly wasShutDown: boolean | undefined
  /** By the name of the partition's folder. */
  readonly offsets = new Map<string, Checkpointed['offsets']>()
  /** Partitions with a `-delete`, `-future` or `-stray` folder, which a checkpoint may be about. */
  readonly withOtherLog = new Set<string>()
  readonly root: string
  readonly #version: string

  constructor(root: string) {
    this.root = root
    this.#version = this.#currentVersion()
    const has = (name: string): boolean => existsSync(join(root, name))
    this.wasShutDown = has(CLEAN_SHUTDOWN) || (has('meta.properties') ? false : undefined)
    for (const file of (Object.keys(OFFSET_CHECKPOINTS) as OffsetCheckpoint[]).filter(has)) {
      const entries = this.findings.attempt(file, () => parseOffsets(readText(join(root, file))))
      for (const { topic, partition, offset } of entries ?? []) {
        const name = `${topic}-${partition}`
        this.offsets.set(name, { ...this.offsets.get(name), [file]: offset })
      }
    }
    if (this.offsets.size === 0) return
    for (const folder of this.findings.attempt('', () => guarded(root, () => readdirSync(root))) ?? []) {
      const name = parsePartitionName(folder)
      if (name?.state !== undefined) this.withOtherLog.add(`${name.topic}-${name.partition}`)
    }
  }

  get hasChanged(): boolean {
    return this.#version !== this.#currentVersion()
  }

  of(folder: string): Checkpointed {
    const name = parsePartitionName(folder)
    // The metadata log is closed apart from the others, and no checkpoint has it.
    if (name === undefined || name.topic === METADATA_TOPIC) return { offsets: {}, wasShutDown: undefined }
    if (name.state !== undefined) return { offsets: {}, wasShutDown: false }
    const key = basename(resolve(folder))
    const offsets = { ...this.offsets.get(key) }
    // Until the next checkpoint, it may be that of the log which had this name before.
    if (!this.wasShutDown && this.withOtherLog.has(key)) delete offsets['recovery-point-offset-checkpoint']
    return { offsets, wasShutDown: this.wasShutDown }
  }

  /** The high watermarks are left out, since a broker writes them every few seconds. */
  #currentVersion(): string {
    const modified = (name: string): number => {
      const path = join(this.root, name)
      return existsSync(path) ? (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0) : 0
    }
    return [CLEAN_SHUTDOWN, 'recovery-point-offset-checkpoint'].map(modified).join()
  }
}

/** Whether a broker has removed, replaced or truncated a file. What it appends does not disturb a check. */
function hasChanged({ files }: Folder): boolean {
  return files.some(({ path, kind, stats }) => {
    const now = guarded(path, () => statSync(path, { throwIfNoEntry: false }))
    return (
      now?.ino !== stats.ino ||
      (kind === 'log' ? now.size < stats.size : kind === 'snapshot' && now.size !== stats.size)
    )
  })
}

class Verification {
  readonly report: LogReport = { ok: true, partitions: [], findings: [], openTransactions: [] }
  readonly #options: VerifyLogOptions
  readonly #segments: Segments
  /** Those of the data folder, or of the folder that would be that. */
  #checkpoints!: Checkpoints

  constructor(options: VerifyLogOptions) {
    this.#options = options
    this.#segments = new Segments(options)
  }

  checkFolder(path: string): void {
    const folder = listFolder(path)
    const names = partitionsIn(folder, this.#options.topic, (finding) => this.#add(finding))
    const isDataFolder = names[0] !== ''
    this.#segments.totalBytes = totalBytes(names, (name) => segmentsOf(listFolder(join(path, name))))
    this.#checkpoints = new Checkpoints(isDataFolder ? path : dirname(resolve(path)))
    if (isDataFolder) this.#checkDataFolder(folder)
    for (const name of names) this.#checkPartition(join(path, name))
  }

  /** A segment and its indexes are checked together, whichever of them is named. */
  checkFile(source: FileSource, size: number): void {
    const path = typeof source === 'string' ? source : '-'
    const name = basename(path)
    const { kind, offset, suffix } = parseFileName(name)
    const isIndex = INDEXES.includes(kind as IndexKind)
    const isOfSegment = suffix === '' && offset !== undefined && (kind === 'log' || isIndex)
    const segment = isOfSegment ? segmentsOf(listFolder(dirname(path))).find((one) => one.offset === offset) : undefined
    this.#segments.totalBytes = segment?.stats.size ?? size
    // With no index beside it, nothing shows that a broker was still writing to the segment.
    if (segment !== undefined && (isIndex || existsSync(path.replace(/log$/, 'index')))) {
      this.#checkpoints = new Checkpoints(dirname(dirname(resolve(path))))
      return this.#checkPartition(dirname(path), offset)
    }
    const findings = new Findings()
    if (isIndex) findings.warn(name, 'it has no segment, so only its order is checked')
    verifyAlone(findings, { name, path: source, kind }, this.#segments)
    this.#addAll(findings)
  }

  #add(result: VerifyResult): void {
    const { report } = this
    if (result.type === 'partition') report.partitions.push(result)
    else if (result.type === 'openTransaction') report.openTransactions.push(result)
    else report.findings.push(result)
    report.ok &&= result.type !== 'damage' && result.type !== 'unreadable'
    this.#options.onResult?.(result)
  }

  #addAll({ list }: Findings, folder = ''): void {
    for (const finding of list) this.#add({ ...finding, file: join(folder, finding.file) })
  }

  #checkDataFolder(folder: Folder): void {
    const { files, folders } = folder
    const { findings, offsets, wasShutDown, withOtherLog } = this.#checkpoints
    for (const file of files)
      if (['meta.properties', 'bootstrap.checkpoint'].includes(file.name)) verifyAlone(findings, file, this.#segments)
    checkFolderNames(folder, wasShutDown, findings)
    const present = new Set([...folders, ...withOtherLog])
    for (const [name, { 'recovery-point-offset-checkpoint': recoveryPoint }] of offsets)
      if (wasShutDown && recoveryPoint !== undefined && !present.has(name))
        findings.damage(
          name,
          `the folder is missing, and had reached offset ${recoveryPoint} when the broker shut down`,
        )
    this.#addAll(findings)
  }

  #checkPartition(path: string, only?: bigint): void {
    const [name, doneBefore] = [basename(resolve(path)), this.#segments.doneBytes]
    const faults = new Findings()
    const report = faults.attempt('', () => {
      for (let attempt = 1; ; attempt++) {
        const folder = listFolder(path)
        const report = new PartitionVerifier(folder, this.#checkpoints.of(path), this.#segments).verify(only)
        if (!report.findings.hasFailed || !(hasChanged(folder) || this.#checkpoints.hasChanged)) return report
        if (attempt === MAX_ATTEMPTS) {
          report.findings.warn('', 'a broker changed it each time that it was read, so check a copy to be sure')
          return report
        }
        ;[this.#checkpoints, this.#segments.doneBytes] = [new Checkpoints(this.#checkpoints.root), doneBefore]
      }
    })
    if (report === undefined) {
      if (existsSync(path)) return this.#addAll(faults, name)
      return this.#add({ type: 'warning', file: name, message: 'it was removed while it was read' })
    }
    const { findings, openTransactions, ...counts } = report
    this.#add({ type: 'partition', folder: name, ok: !findings.hasFailed, ...counts })
    this.#addAll(findings, name)
    for (const open of openTransactions) this.#add({ type: 'openTransaction', folder: name, ...open })
  }
}

/**
 * Reads each log once, and compares the indexes, snapshots and checkpoints with it. `source` is a data folder, a
 * partition's folder, any file in them, or a segment's file descriptor. It reads synchronously and never writes, so
 * the broker may be running. Damage is in the report, and it throws only if `source` itself cannot be read.
 *
 * Given a segment or an index, it checks that segment. Given any other file, it checks only the format. A partition that
 * a broker rewrites during the check is read again, three times at most.
 *
 * | In | Damage | Only a warning |
 * | - | - | - |
 * | Segments | A bad checksum, offsets that go back, a gap that compaction cannot explain | A torn last write in a log that was not closed, a gap in doubt |
 * | Indexes | An entry that the log contradicts, a missing abort, an index with no segment | Stale entries in an active index, a missing offset or time index |
 * | Producer snapshots | A bad checksum, or an offset, sequence or transaction that the log contradicts | One that was still being written |
 * | Checkpoints | A file that Kafka cannot parse, a wrong leader epoch, a recovery point past the end | A high watermark past the end of a log that was not closed |
 * | KRaft snapshots | A bad batch, no header or footer, none for the start of the log | |
 * | Folders | A name that is no partition's, or a partition's second folder | The same beside the metadata log alone, or in a copy with no `meta.properties` |
 */
export function verifyLog(source: string | number, options: VerifyLogOptions = {}): LogReport {
  checkSource(source)
  const { topic = '', onResult } = checkKeys('options', options, ['topic', 'onResult', ...SEGMENT_OPTIONS])
  checkText('topic', topic)
  optionalFunction('onResult', onResult)
  const [verification, stats] = [new Verification(options), statsOf(source)]
  if (typeof source === 'string' && stats.isDirectory()) verification.checkFolder(source)
  else verification.checkFile(source, stats.size)
  return verification.report
}
