// Files, opened only for reading.

import { closeSync, fstatSync, openSync, readSync, statSync, type Stats } from 'node:fs'
import { kindOf, quote } from '../codec/describe.js'
import { KafkaWireError, invalidValue } from '../codec/errors.js'

/** A path, or the descriptor of an open file or pipe. */
export type FileSource = string | number

/** Fills `bytes` from `at` on, and gives how much it read: 0 at the end. */
export type Read = (bytes: Uint8Array, at: number) => number

const REASONS: Record<string, string> = {
  ENOENT: 'no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission denied',
}

/** The file's bytes are not those that Kafka writes. */
export class DamageError extends KafkaWireError {
  constructor(message: string) {
    super('MALFORMED', message)
  }
}

/** The file could not be read, which says nothing of its bytes. */
export class UnreadableError extends KafkaWireError {
  readonly isGone: boolean

  constructor(source: FileSource, cause: unknown) {
    const { code = '', message } = cause as NodeJS.ErrnoException
    super('FILE_UNREADABLE', `cannot read ${nameOf(source)}: ${REASONS[code] ?? (code || message)}`, { cause })
    this.isGone = code === 'ENOENT'
  }
}

export const nameOf = (source: unknown): string => (typeof source === 'string' ? quote(source, 200) : 'the input')

export function checkSource(source: FileSource): void {
  if (typeof source !== 'string' && !Number.isInteger(source))
    throw invalidValue('source', `${kindOf(source)} is not a path or a file descriptor`)
}

export function guarded<Result>(source: FileSource, step: () => Result): Result {
  try {
    return step()
  } catch (error) {
    throw new UnreadableError(source, error)
  }
}

export const statsOf = (source: FileSource): Stats =>
  guarded(source, () => (typeof source === 'number' ? fstatSync(source) : statSync(source)))

/** The file is open from the first item until the iteration ends. */
export function* reading<Item, Result>(
  source: FileSource,
  itemsOf: (read: Read) => Generator<Item, Result>,
): Generator<Item, Result> {
  const descriptor = typeof source === 'number' ? source : guarded(source, () => openSync(source, 'r'))
  try {
    return yield* itemsOf((bytes, at) =>
      guarded(source, () => readSync(descriptor, bytes, at, bytes.length - at, null)),
    )
  } finally {
    if (descriptor !== source) closeSync(descriptor)
  }
}

/** Gives less than all of `bytes` only at the end of the input. */
export function fill(read: Read, bytes: Uint8Array): Uint8Array {
  let end = 0
  for (let count = 1; count > 0 && end < bytes.length; end += count) count = read(bytes, end)
  return bytes.subarray(0, end)
}

export function readWhole(path: string, maxMebibytes: number): Uint8Array {
  const [{ size }, maxBytes] = [statsOf(path), maxMebibytes * 2 ** 20]
  const [bytes] = reading(path, function* (read) {
    // One byte more shows a pipe that is too long.
    if (size <= maxBytes) yield fill(read, new Uint8Array(size || maxBytes + 1))
  })
  if (bytes?.length <= maxBytes) return bytes
  throw new UnreadableError(path, new Error(`it is over the limit of ${maxMebibytes} MiB for such a file`))
}
