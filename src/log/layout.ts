// What Kafka's names of files and folders mean.

import { readdirSync, statSync, type Stats } from 'node:fs'
import { basename, join, resolve } from 'node:path'
import { nearest, quote } from '../codec/describe.js'
import { KafkaWireError } from '../codec/errors.js'
import { UnreadableError, guarded } from './file.js'
import type { Report } from './findings.js'

export const METADATA_TOPIC = '__cluster_metadata'
export const CLEAN_SHUTDOWN = '.kafka_cleanshutdown'

export const OFFSET_CHECKPOINTS = {
  'recovery-point-offset-checkpoint': 'recovery point',
  'replication-offset-checkpoint': 'high watermark',
  'log-start-offset-checkpoint': 'log start offset',
  'cleaner-offset-checkpoint': 'cleaner offset',
} as const
export type OffsetCheckpoint = keyof typeof OFFSET_CHECKPOINTS

export const INDEXES = ['index', 'timeindex', 'txnindex'] as const
export type IndexKind = (typeof INDEXES)[number]

const TEXT_FILES = [
  ...(Object.keys(OFFSET_CHECKPOINTS) as OffsetCheckpoint[]),
  'leader-epoch-checkpoint',
  'partition.metadata',
  'meta.properties',
  'quorum-state',
  CLEAN_SHUTDOWN,
] as const
export type TextKind = (typeof TEXT_FILES)[number]

export interface FileName {
  /** `snapshot` holds producers, and `checkpoint` is a snapshot of the metadata log. */
  kind: 'log' | IndexKind | 'snapshot' | 'checkpoint' | TextKind | undefined
  offset: bigint | undefined
  /** What a broker adds to the name of a file that it is making or removing, such as `.deleted`. */
  suffix: string
}

export function parseFileName(name: string): FileName {
  const [, stem, suffix = ''] = /^(.*?)(\.(?:deleted|cleaned|swap|part|tmp))?$/s.exec(name)!
  const extension = /\.(log|index|timeindex|txnindex|snapshot|checkpoint)$/.exec(stem)?.[1] as FileName['kind']
  const digits = /^(\d{1,20})(?:-\d+)?\.\w+$/.exec(stem)?.[1]
  return {
    kind: extension ?? TEXT_FILES.find((known) => known === stem),
    offset: digits === undefined ? undefined : BigInt(digits),
    suffix,
  }
}

export const isTextKind = (kind: FileName['kind']): kind is TextKind => TEXT_FILES.includes(kind as TextKind)

export interface PartitionName {
  topic: string
  partition: number
  /** Set for a folder that is not the partition's current log. */
  state?: 'delete' | 'future' | 'stray'
}

/** It takes the names that a broker takes, which are more than a broker makes. */
export function parsePartitionName(folder: string): PartitionName | undefined {
  const name = basename(resolve(folder))
  const [, topic, digits, state] =
    /^(\S+)-(\+?\d+)\.[^\s.]+-(delete|future|stray)$/.exec(name) ?? /^(.+)-(\+?\d+)$/s.exec(name) ?? []
  const partition = Number(digits)
  return partition < 2 ** 31 ? { topic: topic!, partition, state: state as PartitionName['state'] } : undefined
}

export interface ListedFile extends FileName {
  name: string
  path: string
  stats: Pick<Stats, 'ino' | 'size' | 'mtimeMs'>
}

export interface Folder {
  path: string
  /** In the order of their offsets. */
  files: ListedFile[]
  /** Names, in the order of topic and partition. */
  folders: string[]
}

const compare = <Value>(left: Value, right: Value): number => (left < right ? -1 : left > right ? 1 : 0)

export function listFolder(path: string): Folder {
  const [files, folders]: [ListedFile[], string[]] = [[], []]
  for (const name of guarded(path, () => readdirSync(path)).sort()) {
    const inner = join(path, name)
    // A running broker may have removed it since.
    const stats = guarded(inner, () => statSync(inner, { throwIfNoEntry: false }))
    if (stats?.isDirectory()) folders.push(name)
    else if (stats?.isFile()) {
      const { ino, size, mtimeMs } = stats
      files.push({ ...parseFileName(name), name, path: inner, stats: { ino, size, mtimeMs } })
    }
  }
  return {
    path,
    files: files.sort((left, right) => compare(left.offset ?? -1n, right.offset ?? -1n)),
    folders: folders
      .map((name) => ({ name, topic: name, partition: 0, ...parsePartitionName(name) }))
      .sort((left, right) => compare(left.topic, right.topic) || left.partition - right.partition)
      .map(({ name }) => name),
  }
}

const isPartitionFolder = ({ files }: Folder): boolean =>
  files.some(
    ({ kind, offset }) =>
      (kind !== undefined && offset !== undefined) ||
      kind === 'partition.metadata' ||
      kind === 'leader-epoch-checkpoint',
  )

/** The names of the partitions' folders in a data folder, or only '' for a partition's own. */
export function partitionsIn(folder: Folder, topic: string | undefined, report: Report): string[] {
  if (isPartitionFolder(folder)) return ['']
  const all = folder.folders.flatMap((name) => {
    const partition = parsePartitionName(name)
    return partition ? [{ name, ...partition }] : []
  })
  if (all.length === 0 && !folder.files.some(({ kind }) => kind === 'meta.properties'))
    throw new UnreadableError(folder.path, new Error('it is a folder with no segments and no partitions'))
  const wanted = all.filter((partition) => (topic ?? partition.topic) === partition.topic)
  if (topic !== undefined && wanted.length === 0) {
    const meant = nearest(topic, [...new Set(all.map((partition) => partition.topic))])
    const hint = meant ? `; did you mean ${meant}?` : ''
    throw new KafkaWireError('INVALID_VALUE', `the folder has no partition of ${quote(topic, 250)}${hint}`)
  }
  // A broker removes their files in any order.
  for (const { name, state } of wanted)
    if (state === 'delete') report({ type: 'warning', file: name, message: 'it is skipped, since it was deleted' })
  return wanted.filter(({ state }) => state !== 'delete').map(({ name }) => name)
}

export type Segment = ListedFile & { offset: bigint }

/**
 * The segments that a broker would load. The cleaner renames its output to `.swap` and then removes what it replaces,
 * from the first segment on. So a `.swap` file counts once the segment of its name is gone.
 */
export function segmentsOf({ files }: Folder): Segment[] {
  const logs = files.filter((file): file is Segment => file.kind === 'log' && file.offset !== undefined)
  const current = new Set(logs.filter(({ suffix }) => suffix === '').map(({ offset }) => offset))
  return logs.filter(({ suffix, offset }) => suffix === '' || (suffix === '.swap' && !current.has(offset)))
}

/** Whether the cleaner's output, which ends before `nextOffset`, has taken this later segment's place. */
export const isReplaced = (segment: Segment, previous: Segment | undefined, nextOffset: bigint): boolean =>
  previous?.suffix === '.swap' && segment.offset < nextOffset

/** For `onProgress`. A folder is listed again in its turn, and that is when a fault is reported. */
export function totalBytes(names: string[], segmentsIn: (name: string) => Segment[]): number {
  let total = 0
  for (const name of names) {
    try {
      for (const { stats } of segmentsIn(name)) total += stats.size
    } catch (error) {
      if (!(error instanceof UnreadableError)) throw error
    }
  }
  return total
}
