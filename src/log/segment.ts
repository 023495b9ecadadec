// Reads a log segment batch by batch, in little memory, and resynchronizes after corruption.

import { dataViewOf, int32At } from '../codec/bytes.js'
import type { Deviation } from '../codec/deviations.js'
import { DecodeError } from '../codec/errors.js'
import { BatchWalker } from '../codec/records/batch-walker.js'
import { DecodeSettings } from '../codec/records/decode-options.js'
import * as layout from '../codec/records/layout.js'
import type { BatchHeader } from '../codec/records/types.js'
import { checkLimit, optionalFunction } from '../codec/values.js'
import { checkRecords, pathInBatch } from '../inspect/explain-batches.js'
import { Window, reading, type FileSource, type Read } from './file.js'
import { CRC32, CRC32C, RangeCrc } from './range-crc.js'
import { recordsOf, type LazyRecord } from './records.js'

type Place = { position: number; size: number }
export type SegmentBatch = Place & { batch: BatchHeader; records: Iterable<LazyRecord> }
/** `cause` is set where the bytes need not be wrong: the input ends too soon, or the batch is past our limit. */
type Problem = { problem: string; cause?: 'cut' | 'limit' }
export type SegmentItem = SegmentBatch | (Place & ((Problem & { isLast?: boolean }) | { zeros: true }))

/** `position` is the batch's, and the deviation's offset counts from there. */
type OnDeviation = (position: number, deviation: Deviation) => void

export interface SegmentOptions {
  /** How far one batch may inflate. The default is 64 MiB. */
  maxDecompressedBytes?: number
  /** Called before each read of a segment. The total is 0 for a pipe. */
  onProgress?: (doneBytes: number, totalBytes: number) => void
}

export const SEGMENT_OPTIONS = ['maxDecompressedBytes', 'onProgress'] as const

const SEARCH_BYTES = 16 << 10
const MAX_BATCH_BYTES = 100 << 20

/** The size that the header at `at` claims, if it could be that of a batch. */
function plausibleSize(bytes: Uint8Array, at: number, magics: readonly number[]): number | undefined {
  const magic = bytes[at + layout.MAGIC_AT]
  if (!magics.includes(magic) || bytes[at] !== 0) return undefined
  const size = layout.LENGTH_END + int32At(bytes, at + layout.LENGTH_AT)
  if (size < (magic === 2 ? layout.RECORDS_AT : layout.leastLegacyBytes(magic)) || size > MAX_BATCH_BYTES)
    return undefined
  if (magic < 2) return bytes[at + layout.LEGACY_ATTRIBUTES_AT] < 0x10 ? size : undefined
  const [count, delta] = [int32At(bytes, at + layout.RECORD_COUNT_AT), int32At(bytes, at + layout.LAST_OFFSET_DELTA_AT)]
  return bytes[at + layout.ATTRIBUTES_AT] === 0 && delta >= 0 && count >= 0 && count <= delta + 1 ? size : undefined
}

/** Tests the batch at a window's position, in a time that does not depend on the size that it claims. */
class Checksums {
  #current: RangeCrc | undefined
  #legacy: RangeCrc | undefined

  holds(window: Window, size: number): boolean {
    // One byte more shows whether the file ends here, and then the checksums need little room.
    const batch = window.peek(size + 1).subarray(0, size)
    const magic = batch[layout.MAGIC_AT]
    if (batch.length < size || magic > 2) return false
    const longest = window.bytesLeft ?? MAX_BATCH_BYTES
    const [crc, statedAt, from] =
      magic === 2
        ? [(this.#current ??= new RangeCrc(CRC32C, longest)), layout.CRC_AT, layout.ATTRIBUTES_AT]
        : [(this.#legacy ??= new RangeCrc(CRC32, longest)), layout.LEGACY_CRC_AT, layout.MAGIC_AT]
    return crc.of(batch.subarray(from), window.position + from) === int32At(batch, statedAt) >>> 0
  }
}

export class SegmentReader {
  readonly #window: Window
  readonly #maxDecompressedBytes: number | undefined
  readonly #onDeviation: OnDeviation | undefined
  readonly #checksums = new Checksums()
  /** An older format never follows a newer one, so what looks like it then is some record's value. */
  #magics = [0, 1, 2]
  /** How far the batches that failed have reached. Up to there, reading each one whole could take quadratic time. */
  #failedUpTo = 0

  constructor(input: Read | Uint8Array, maxDecompressedBytes?: number, onDeviation?: OnDeviation) {
    this.#window = new Window(input)
    this.#maxDecompressedBytes = maxDecompressedBytes
    this.#onDeviation = onDeviation
  }

  *items(): Generator<SegmentItem> {
    const window = this.#window
    if (window.peek(layout.MAGIC_AT + 1)[layout.MAGIC_AT] === 2) this.#magics = [2]
    while (window.peek(1).length > 0) {
      const { position } = window
      const item = this.#readBatch()
      if ('size' in item) {
        yield { position, ...item }
        window.skip(item.size)
      } else {
        const isZeros = this.#resynchronize()
        const isLast = window.peek(1).length === 0
        yield {
          position,
          size: window.position - position,
          ...(isZeros && isLast ? { zeros: true } : { ...item, isLast }),
        }
      }
    }
  }

  /** A problem has a size if the checksum holds, since the length can then be trusted. */
  #readBatch(): Omit<SegmentBatch, 'position'> | (Problem & { size: number }) | Problem {
    const window = this.#window
    const start = window.peek(layout.LENGTH_END)
    if (start.length < layout.LENGTH_END)
      return { problem: 'the file is cut off in the header of a batch', cause: 'cut' }
    const size = layout.LENGTH_END + dataViewOf(start).getInt32(layout.LENGTH_AT)
    if (size < layout.leastLegacyBytes(0) || size > MAX_BATCH_BYTES)
      return { problem: `no batch has a length of ${size - layout.LENGTH_END}` }
    const bytes = window.peek(size)
    if (bytes.length < size)
      return {
        problem: `the batch is cut off: it says ${size} bytes, and the file has ${bytes.length} more`,
        cause: 'cut',
      }
    if (window.position < this.#failedUpTo && !this.#checksums.holds(window, size))
      return { problem: 'the batch is corrupt: crc: it does not match the bytes' }
    try {
      return { size, ...this.#open(bytes) }
    } catch (error) {
      if (!(error instanceof DecodeError)) throw error
      this.#failedUpTo = Math.max(this.#failedUpTo, window.position + size)
      return { ...problemOf(error), ...(this.#checksums.holds(window, size) && { size }) }
    }
  }

  #open(bytes: Uint8Array): Pick<SegmentBatch, 'batch' | 'records'> {
    let isChecked = false
    const onDeviation = (deviation: Deviation): void => {
      if (!isChecked) this.#onDeviation?.(this.#window.position, { ...deviation, path: pathInBatch(deviation) })
    }
    // Records are made one at a time, so any number of them fits.
    const options = {
      maxElements: Infinity,
      maxDecompressedBytes: this.#maxDecompressedBytes,
      lenient: true,
      onDeviation,
    }
    const walker = new BatchWalker(bytes, new DecodeSettings(options))
    const batch = walker.nextBatch()!
    checkRecords(walker)
    isChecked = true
    if (batch.magic === 2) this.#magics = [2]
    return { batch, records: recordsOf(walker) }
  }

  /** Moves to the next batch whose checksum holds, or to the end. Says whether all that it passed was zeros. */
  #resynchronize(): boolean {
    const window = this.#window
    let isZeros = true
    for (;;) {
      const bytes = window.peek(SEARCH_BYTES)
      const isLast = bytes.length < SEARCH_BYTES
      const end = isLast ? bytes.length : bytes.length - layout.RECORDS_AT
      let size: number | undefined
      let at = 0
      do {
        isZeros &&= bytes[at] === 0
        size = plausibleSize(bytes, ++at, this.#magics)
      } while (size === undefined && at < end)
      window.skip(at)
      if (size === undefined ? isLast : this.#checksums.holds(window, size)) return isZeros
    }
  }
}

function problemOf(error: DecodeError): Problem {
  if (error.code === 'LIMIT_EXCEEDED') return { problem: `the batch is too large: ${error.reason}`, cause: 'limit' }
  return { problem: `the batch is corrupt: ${[pathInBatch(error), error.reason].filter(Boolean).join(': ')}` }
}

/** Reads the segments of one call, and tells how far that is. */
export class Segments {
  doneBytes = 0
  totalBytes = 0
  readonly #options: SegmentOptions

  constructor(options: SegmentOptions) {
    checkLimit('maxDecompressedBytes', options.maxDecompressedBytes ?? 0)
    optionalFunction('onProgress', options.onProgress)
    this.#options = options
  }

  itemsOf(source: FileSource | Uint8Array, onDeviation?: OnDeviation): Generator<SegmentItem> {
    const { maxDecompressedBytes, onProgress } = this.#options
    const itemsOf = (input: Read | Uint8Array): Generator<SegmentItem> =>
      new SegmentReader(input, maxDecompressedBytes, onDeviation).items()
    if (typeof source === 'object') return itemsOf(source)
    return reading(source, (read) =>
      itemsOf((bytes, at) => {
        onProgress?.(Math.min(this.doneBytes, this.totalBytes || Infinity), this.totalBytes)
        const count = read(bytes, at)
        this.doneBytes += count
        return count
      }),
    )
  }
}
