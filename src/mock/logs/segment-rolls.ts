import type { ResourceConfig } from '../configs/resource-config.js'
import type { StoredBatch } from './segment.js'

interface Log {
  startOffset: bigint
  endOffset: bigint
  read(from: bigint, end: bigint): Iterable<StoredBatch>
}

/** Where Kafka would have begun each new segment file of a log. It is worked out when asked, so appends pay nothing. */
export class SegmentRolls {
  #offsets: bigint[] = []
  #seenUpTo = 0n
  #active: { timeMs: number; bytes: number } | undefined

  /** The start of the segment that holds `offset`. */
  floor(log: Log, settings: ResourceConfig, offset: bigint): bigint {
    this.#catchUp(log, settings)
    return this.#offsets.findLast((start) => start <= offset) ?? log.startOffset
  }

  #catchUp(log: Log, settings: ResourceConfig): void {
    const isCompacted = settings.get('cleanup.policy').includes('compact')
    const maxMs = Math.min(
      settings.number('segment.ms'),
      isCompacted ? settings.number('max.compaction.lag.ms') : Infinity,
    )
    const maxBytes = settings.number('segment.bytes')
    // A log that was emptied starts a new segment.
    if (log.startOffset >= this.#seenUpTo) this.#active = undefined
    for (const { header, bytes, advancedMs } of log.read(this.#seenUpTo, log.endOffset)) {
      const timeMs = Number(header.maxTimestamp) + advancedMs
      if (!this.#active || this.#active.bytes + bytes.length > maxBytes || timeMs - this.#active.timeMs > maxMs) {
        this.#active = { timeMs, bytes: 0 }
        this.#offsets.push(header.baseOffset)
      }
      this.#active.bytes += bytes.length
    }
    this.#seenUpTo = log.endOffset
    this.#offsets = this.#offsets.filter((start) => start > log.startOffset)
  }
}
