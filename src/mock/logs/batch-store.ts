import { dataViewOf } from '../../codec/bytes.js'
import { MAX_TIMESTAMP_AT } from '../../codec/records/layout.js'
import { firstPassing } from '../collections.js'
import { Segment, type Arrival, type StoredBatch } from './segment.js'

type BatchTest = (segment: Segment, index: number) => boolean

/** A log's batches. A position counts bytes as in a file, and stays the same when earlier batches are dropped. */
export class BatchStore {
  #segments: Segment[] = []
  endPosition = 0

  get startPosition(): number {
    return this.#segments[0]?.position ?? this.endPosition
  }

  get sizeBytes(): number {
    return this.endPosition - this.startPosition
  }

  /** No batch is newer, though the one that had this time may be gone. */
  get newestTimestamp(): bigint {
    return this.#segments.at(-1)?.newestTimestamp ?? -1n
  }

  /** Gives a view of its copy. */
  push(batch: Uint8Array, arrival: Arrival): Uint8Array {
    let last = this.#segments.at(-1)
    if (!last?.hasRoomFor(batch.length)) {
      last?.seal()
      this.#segments.push((last = new Segment(this.endPosition, this.newestTimestamp)))
    }
    const timestamp = dataViewOf(batch).getBigInt64(MAX_TIMESTAMP_AT)
    if (timestamp > last.newestTimestamp) last.newestTimestamp = timestamp
    this.endPosition += batch.length
    return last.push(batch, arrival)
  }

  /** Of the batch that holds the offset, or else of the next one. */
  positionOf(offset: bigint): number {
    const wanted = Number(offset)
    return this.#positionOfFirst((segment, index) => segment.nextOffsetOf(index) > wanted)
  }

  /** Every batch before this position is older than `time`. */
  positionOfTime(time: bigint): number {
    return this.#positionOfFirst((segment) => segment.newestTimestamp >= time)
  }

  /** The start of the batch that holds a position. */
  floor(position: number): number {
    return this.#positionOfFirst(endsAfter(position))
  }

  /** The batch that holds a position. */
  batchAt(position: number): StoredBatch | undefined {
    const [segmentIndex, index] = this.#find(endsAfter(position))
    return this.#segments[segmentIndex]?.batchAt(index)
  }

  *batchesFrom(position: number): Generator<StoredBatch> {
    const segments = this.#segments
    for (let [at, index] = this.#find(endsAfter(position)); at < segments.length; at++, index = 0)
      for (; index < segments[at].count; index++) yield segments[at].batchAt(index)
  }

  viewsBetween(start: number, end: number): Uint8Array[] {
    const views: Uint8Array[] = []
    for (let [at] = this.#find(endsAfter(start)); start < end; at++) {
      const segment = this.#segments[at]
      const stop = Math.min(end, segment.position + segment.size)
      views.push(segment.view(start - segment.position, stop - segment.position))
      start = stop
    }
    return views
  }

  dropBefore(position: number): void {
    const [at, index] = this.#find(endsAfter(position))
    const segments = this.#segments
    segments.splice(0, at)
    if (index > 0) segments[0] = segments[0].slice(index, segments[0].count)
  }

  dropFrom(position: number): void {
    const [at, index] = this.#find(endsAfter(position))
    const [cut] = this.#segments.splice(at)
    if (index > 0) this.#segments.push(cut.slice(0, index))
    if (cut !== undefined) this.endPosition = cut.position + cut.startOf(index)
  }

  #positionOfFirst(passes: BatchTest): number {
    const [at, index] = this.#find(passes)
    const segment = this.#segments[at]
    return segment === undefined ? this.endPosition : segment.position + segment.startOf(index)
  }

  #find(passes: BatchTest): [segmentIndex: number, batchIndex: number] {
    const segments = this.#segments
    const at = firstPassing(segments.length, (each) => passes(segments[each], segments[each].count - 1))
    return [at, firstPassing(segments[at]?.count ?? 0, (index) => passes(segments[at], index))]
  }
}

function endsAfter(position: number): BatchTest {
  return (segment, index) => segment.position + segment.startOf(index + 1) > position
}
