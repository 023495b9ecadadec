import { NO_BYTES, dataViewOf, int32At, viewOf } from '../../codec/bytes.js'
import { LAST_OFFSET_DELTA_AT, OFFSET_AT } from '../../codec/records/layout.js'
import { headerAt } from '../../codec/records/scan.js'
import type { BatchHeader } from '../../codec/records/types.js'

/** When a batch was appended. */
export interface Arrival {
  /** How far a test had moved the clock. */
  advancedMs: number
}

export interface StoredBatch extends Arrival {
  header: BatchHeader
  bytes: Uint8Array
}

const MAX_SHARED_BYTES = 16 << 10

/**
 * Neighbouring batches in one buffer, since objects for each would take many times the room of a small batch. Bytes that
 * were written never change, so views of them stay valid.
 */
export class Segment {
  /** Of its first byte in the log. */
  readonly position: number
  size = 0
  /** No batch here or in an earlier segment is newer. It stays when the newest batch is dropped. */
  newestTimestamp: bigint
  #bytes = NO_BYTES
  /** Two numbers for each batch: its start, and its `Arrival`. */
  readonly #index: number[] = []

  constructor(position: number, newestTimestamp: bigint) {
    this.position = position
    this.newestTimestamp = newestTimestamp
  }

  get count(): number {
    return this.#index.length / 2
  }

  hasRoomFor(size: number): boolean {
    return this.size + size <= MAX_SHARED_BYTES
  }

  /** Gives a view of its copy. */
  push(batch: Uint8Array, { advancedMs }: Arrival): Uint8Array {
    const [start, end] = [this.size, this.size + batch.length]
    if (end > this.#bytes.length) this.#resize(Math.max(end, Math.min(MAX_SHARED_BYTES, start + (start >> 1))))
    this.#bytes.set(batch, start)
    this.#index.push(start, advancedMs)
    this.size = end
    return this.view(start, end)
  }

  /** Frees its spare room. */
  seal(): void {
    if (this.#bytes.length - this.size > this.size >> 3) this.#resize(this.size)
  }

  /** With `count` as the index, this is its size. */
  startOf(index: number): number {
    return this.#index[index * 2] ?? this.size
  }

  nextOffsetOf(index: number): number {
    const [bytes, at] = [this.#bytes, this.startOf(index)]
    const baseOffset = int32At(bytes, at + OFFSET_AT) * 2 ** 32 + (int32At(bytes, at + OFFSET_AT + 4) >>> 0)
    return baseOffset + int32At(bytes, at + LAST_OFFSET_DELTA_AT) + 1
  }

  batchAt(index: number): StoredBatch {
    const bytes = this.view(this.startOf(index), this.startOf(index + 1))
    const header = headerAt(dataViewOf(bytes), 0, bytes.length)
    return { header, bytes, advancedMs: this.#index[index * 2 + 1] }
  }

  view(start: number, end: number): Uint8Array {
    return viewOf(this.#bytes, start, end)
  }

  /** A copy with the batches from `first` up to `end`, at their old positions. */
  slice(first: number, end: number): Segment {
    const copy = new Segment(this.position + this.startOf(first), this.newestTimestamp)
    copy.#resize(this.startOf(end) - this.startOf(first))
    for (let index = first; index < end; index++) {
      const arrival = { advancedMs: this.#index[index * 2 + 1] }
      copy.push(this.view(this.startOf(index), this.startOf(index + 1)), arrival)
    }
    return copy
  }

  #resize(capacity: number): void {
    // Not from Node's pool, of which a small slice would keep the whole alive.
    const bytes = new Uint8Array(Buffer.allocUnsafeSlow(capacity).buffer)
    if (this.size > 0) bytes.set(this.view(0, this.size))
    this.#bytes = bytes
  }
}
