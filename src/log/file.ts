// Files, opened only for reading.

import { closeSync, fstatSync, openSync, readFileSync, readSync, statSync, type Stats } from 'node:fs'
import { kindOf, quote } from '../codec/describe.js'
import { KafkaWireError, invalidValue } from '../codec/errors.js'

/** A path, or the descriptor of an open file or pipe. */
export type FileSource = string | number

/** Fills `bytes` from `at` on, and gives how much it read: 0 at the end. */
export type Read = (bytes: Uint8Array, at: number) => number

const CHUNK_BYTES = 64 << 10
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

/** The bytes from the reader's position on. None is ever overwritten, so that a batch can be kept. */
export class Window {
  position = 0
  /** Undefined once the input has ended. */
  #read: Read | undefined
  #bytes: Uint8Array
  #start = 0
  #end: number

  constructor(input: Read | Uint8Array) {
    ;[this.#read, this.#bytes] = typeof input === 'function' ? [input, new Uint8Array(0)] : [undefined, input]
    this.#end = this.#bytes.length
  }

  /** Undefined until the end of the input has been read. */
  get bytesLeft(): number | undefined {
    return this.#read ? undefined : this.#end - this.#start
  }

  /** Gives fewer bytes only at the end of the input. */
  peek(length: number): Uint8Array {
    while (this.#end - this.#start < length && this.#read) {
      if (this.#end === this.#bytes.length) this.#makeRoom()
      const count = this.#read(this.#bytes, this.#end)
      this.#end += count
      if (count === 0) this.#read = undefined
    }
    return this.#bytes.subarray(this.#start, Math.min(this.#end, this.#start + length))
  }

  skip(length: number): void {
    this.#start += length
    this.position += length
  }

  #makeRoom(): void {
    const held = this.#bytes.subarray(this.#start, this.#end)
    this.#bytes = new Uint8Array(Math.max(CHUNK_BYTES, held.length * 2))
    this.#bytes.set(held)
    ;[this.#start, this.#end] = [0, held.length]
  }
}

export function readWhole(path: string, maxMebibytes: number): Uint8Array {
  const [stats, maxBytes] = [statsOf(path), maxMebibytes * 2 ** 20]
  if (stats.isFile() && stats.size <= maxBytes) return guarded(path, () => readFileSync(path))
  // A pipe has no size, and one byte more shows that it is too long.
  const [bytes] = reading(path, function* (read) {
    if (stats.size <= maxBytes) yield new Window(read).peek(maxBytes + 1)
  })
  if (bytes?.length <= maxBytes) return bytes
  throw new UnreadableError(path, new Error(`it is over the limit of ${maxMebibytes} MiB for such a file`))
}
