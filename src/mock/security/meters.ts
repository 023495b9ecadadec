// Kafka's two ways to measure the use of a quota. Both run on real time.

export interface Windows {
  count: number
  ms: number
}

interface Sample {
  startMs: number
  lastMs: number
  total: number
}

const MAX_THROTTLE_MS = 0x7fffffff

/** Bytes, over a few sliding windows. */
export class Rate {
  perSecond = Infinity
  readonly #windows: Windows
  #samples: Sample[] = []

  constructor(windows: Windows) {
    this.#windows = windows
  }

  /** The most that one response can hold without being throttled. */
  get burst(): number {
    return (this.perSecond * (this.#windows.count - 1) * this.#windows.ms) / 1000
  }

  /** Gives the time after which the rate is within the quota again. A negative amount takes an earlier one back. */
  record(amount: number): number {
    const [{ count, ms }, now] = [this.#windows, performance.now()]
    const samples = (this.#samples = this.#samples.filter(({ lastMs }) => now - lastMs < count * ms).slice(-count - 1))
    if (samples.length === 0 || now - samples.at(-1)!.startMs >= ms)
      samples.push({ startMs: now, lastMs: now, total: 0 })
    samples.at(-1)!.total += amount
    samples.at(-1)!.lastMs = now
    // Windows that have not passed yet count as empty, so that a first request is not taken for a huge rate.
    const elapsedMs = now - samples[0].startMs
    const spanMs = Math.max(1, elapsedMs + Math.max(0, count - 1 - Math.floor(elapsedMs / ms)) * ms)
    const total = samples.reduce((sum, sample) => sum + sample.total, 0)
    return Math.min(MAX_THROTTLE_MS, Math.max(0, Math.round((1000 * total) / this.perSecond - spanMs)))
  }
}

/** Partitions created or deleted. It starts full, and may go into debt. */
export class TokenBucket {
  perSecond = Infinity
  readonly #burstSeconds: number
  #tokens = Infinity
  #lastMs = performance.now()

  constructor({ count, ms }: Windows) {
    this.#burstSeconds = (count * ms) / 1000
  }

  /** Gives the time after which it is out of debt. */
  take(amount: number): number {
    const now = performance.now()
    const refilled = this.#tokens + (this.perSecond * (now - this.#lastMs)) / 1000
    this.#tokens = Math.min(this.perSecond * this.#burstSeconds, refilled) - amount
    this.#lastMs = now
    return Math.min(MAX_THROTTLE_MS, Math.max(0, Math.round((-1000 * this.#tokens) / this.perSecond)))
  }
}
