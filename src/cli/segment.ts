// Reads a log segment batch by batch, in little memory, and finds its way again after damage.

import { dataViewOf, int32At } from '../codec/bytes.js'
import { DecodeError } from '../codec/errors.js'
import { verifyCrc } from '../codec/records/batch-crc.js'
import { decodeBatches } from '../codec/records/decode.js'
import * as layout from '../codec/records/layout.js'
import type { RecordBatch } from '../codec/records/types.js'

export type SegmentItem = { position: number; size: number } & (
  { batch: RecordBatch } | { problem: string } | { zeros: true }
)

/** Fills `bytes` from `at` on, and gives how much it read: 0 at the end. */
export type Read = (bytes: Uint8Array, at: number) => number

const CHUNK_BYTES = 1 << 20
const MOST_BATCH_BYTES = 100 << 20

/** The bytes from the reader's position on. A view of them lasts until the next `peek`. */
class Window {
  position = 0
  readonly #read: Read
  #bytes = new Uint8Array(CHUNK_BYTES)
  #start = 0
  #end = 0
  #isAtEnd = false

  constructor(read: Read) {
    this.#read = read
  }

  /** Fewer only at the end. */
  peek(length: number): Uint8Array {
    while (this.#end - this.#start < length && !this.#isAtEnd) {
      if (this.#end === this.#bytes.length) this.#makeRoom()
      const count = this.#read(this.#bytes, this.#end)
      this.#end += count
      this.#isAtEnd = count === 0
    }
    return this.#bytes.subarray(this.#start, Math.min(this.#end, this.#start + length))
  }

  skip(length: number): void {
    this.#start += length
    this.position += length
  }

  #makeRoom(): void {
    const held = this.#bytes.subarray(this.#start, this.#end)
    if (held.length > this.#bytes.length / 2) this.#bytes = new Uint8Array(this.#bytes.length * 2)
    this.#bytes.set(held)
    ;[this.#start, this.#end] = [0, held.length]
  }
}

/** The size that the header at `at` claims, if it could be that of a batch. It is strict, since each one costs a checksum. */
function plausibleSize(bytes: Uint8Array, at: number, magics: readonly number[]): number | undefined {
  const magic = bytes[at + layout.MAGIC_AT]
  if (!magics.includes(magic) || bytes[at] !== 0) return undefined
  const size = layout.LENGTH_END + int32At(bytes, at + layout.LENGTH_AT)
  if (size < (magic === 2 ? layout.RECORDS_AT : layout.leastLegacyBytes(magic)) || size > MOST_BATCH_BYTES)
    return undefined
  if (magic < 2) return bytes[at + layout.LEGACY_ATTRIBUTES_AT] < 0x10 ? size : undefined
  const [count, delta] = [int32At(bytes, at + layout.RECORD_COUNT_AT), int32At(bytes, at + layout.LAST_OFFSET_DELTA_AT)]
  return bytes[at + layout.ATTRIBUTES_AT] === 0 && delta >= 0 && count >= 0 && count <= delta + 1 ? size : undefined
}

function isIntact(window: Window, size: number): boolean {
  const batch = window.peek(size)
  try {
    return batch.length === size && (verifyCrc(batch, 0, size), true)
  } catch {
    return false
  }
}

/** Moves to the next batch whose checksum holds, or to the end. Says whether all that it passed was zeros. */
function resynchronize(window: Window, magics: readonly number[]): boolean {
  let isZeros = true
  for (;;) {
    let from = 1
    const bytes = window.peek(CHUNK_BYTES / 4)
    const isLast = bytes.length < CHUNK_BYTES / 4
    const end = isLast ? bytes.length : bytes.length - layout.RECORDS_AT
    let size: number | undefined
    while (from < end && (size = plausibleSize(bytes, from, magics)) === undefined) from++
    isZeros &&= bytes.subarray(0, from).every((byte) => byte === 0)
    window.skip(Math.min(from, bytes.length))
    size ??= plausibleSize(window.peek(layout.RECORDS_AT), 0, magics)
    if (size === undefined ? isLast : isIntact(window, size)) return isZeros
  }
}

function readBatch(window: Window): { batch: RecordBatch; size: number } | { problem: string } {
  const start = window.peek(layout.LENGTH_END)
  if (start.length < layout.LENGTH_END) return { problem: 'the file is cut off in the header of a batch' }
  const size = layout.LENGTH_END + dataViewOf(start).getInt32(layout.LENGTH_AT)
  if (size < layout.leastLegacyBytes(0) || size > MOST_BATCH_BYTES)
    return { problem: `no batch has a length of ${size - layout.LENGTH_END}` }
  const bytes = window.peek(size)
  if (bytes.length < size)
    return { problem: `the batch is cut off: it says ${size} bytes, and the file has ${bytes.length} more` }
  try {
    return { batch: decodeBatches(bytes).batches[0], size }
  } catch (error) {
    if (!(error instanceof DecodeError)) throw error
    return {
      problem: `the batch is corrupt: ${[error.path.replace(/^batches\[0\]\.?/, ''), error.reason].filter(Boolean).join(': ')}`,
    }
  }
}

/** A batch's records last until the next item is taken. */
export function* itemsOf(read: Read): Generator<SegmentItem> {
  const window = new Window(read)
  // An older format never follows a newer one, and its header says too little to search for cheaply.
  let magics = window.peek(layout.MAGIC_AT + 1)[layout.MAGIC_AT] < 2 ? [0, 1, 2] : [2]
  while (window.peek(1).length > 0) {
    const { position } = window
    const item = readBatch(window)
    if ('batch' in item) {
      if (item.batch.magic === 2) magics = [2]
      yield { position, ...item }
      window.skip(item.size)
    } else {
      const isZeros = resynchronize(window, magics)
      yield {
        position,
        size: window.position - position,
        ...(isZeros && window.peek(1).length === 0 ? { zeros: true } : item),
      }
    }
  }
}
