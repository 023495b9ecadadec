import type { CheckCap } from '../refusal.js'
import type { BatchStore } from './batch-store.js'

interface Counted {
  readonly batches: BatchStore
}

/** Keeps all logs together within `maxLogBytes`. No record goes to make room, unless its topic's policy says so. */
export class LogBudget {
  readonly maxBytes: number
  readonly #checkCap: CheckCap
  readonly #cleanLogs: () => void
  /** Those that may hold a batch. */
  readonly #logs = new Set<Counted>()
  /** Deletions are left out until the logs are next added up, which takes a pass over them. */
  #mostUsedBytes = 0
  #appendedSinceCleaning = 0

  constructor(maxBytes: number, checkCap: CheckCap, cleanLogs: () => void) {
    this.maxBytes = maxBytes
    this.#checkCap = checkCap
    this.#cleanLogs = cleanLogs
  }

  get usedBytes(): number {
    let sum = 0
    for (const { batches } of this.#logs) sum += batches.sizeBytes
    return sum
  }

  checkRoomFor(bytes: number): void {
    if (this.#mostUsedBytes + bytes <= this.maxBytes) return
    // Compaction reads whole logs, so a mock that stays nearly full must not do it for every write.
    if (this.usedBytes + bytes > this.maxBytes && this.#appendedSinceCleaning >= this.maxBytes / 16) {
      this.#appendedSinceCleaning = 0
      this.#cleanLogs()
    }
    this.#mostUsedBytes = this.usedBytes
    const most = `${this.maxBytes} bytes of records: raise maxLogBytes, or set retention.bytes`
    this.#checkCap(this.#mostUsedBytes + bytes > this.maxBytes, most)
  }

  noteAppended(log: Counted, bytes: number): void {
    this.#logs.add(log)
    this.#mostUsedBytes += bytes
    this.#appendedSinceCleaning += bytes
  }

  forget(log: Counted): void {
    this.#logs.delete(log)
  }
}
