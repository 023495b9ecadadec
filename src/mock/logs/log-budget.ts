import type { BatchStore } from './batch-store.js'

interface Trimmable {
  readonly batches: BatchStore
  deleteBefore(offset: bigint): void
}

/** Keeps all logs together within about `maxLogBytes`. The batches that were appended first go first. */
export class LogBudget {
  readonly maxBytes: number
  /** What all logs were ever given. */
  appendedBytes = 0
  /** Those that may hold a batch. */
  readonly #logs = new Set<Trimmable>()
  #appendedAtLastTrim = 0

  constructor(maxBytes: number) {
    this.maxBytes = maxBytes
  }

  get usedBytes(): number {
    let sum = 0
    for (const { batches } of this.#logs) sum += batches.sizeBytes
    return sum
  }

  noteAppended(log: Trimmable, bytes: number): void {
    const newestOrder = this.appendedBytes
    this.appendedBytes += bytes
    this.#logs.add(log)
    // Adding up takes a pass over the logs, so it is done only now and then.
    if (this.appendedBytes - this.#appendedAtLastTrim < this.maxBytes / 16) return
    this.#appendedAtLastTrim = this.appendedBytes
    this.#trim(newestOrder)
  }

  forget(log: Trimmable): void {
    this.#logs.delete(log)
  }

  /** The newest batch stays whatever its size, since it is about to be acknowledged. */
  #trim(newestOrder: number): void {
    for (let excess; (excess = this.usedBytes - this.maxBytes) > 0;) {
      let oldestOrder = Infinity
      for (const { batches } of this.#logs) oldestOrder = Math.min(oldestOrder, batches.oldestOrder)
      if (oldestOrder >= newestOrder) return
      // An order counts bytes, so this takes no more than it must. It takes less if some are gone already.
      const firstKept = Math.min(oldestOrder + excess, newestOrder)
      for (const log of this.#logs) {
        const { batches } = log
        if (batches.oldestOrder < firstKept)
          log.deleteBefore(batches.batchAt(batches.positionOfOrder(firstKept) - 1)!.header.nextOffset)
        if (batches.sizeBytes === 0) this.forget(log)
      }
    }
  }
}
