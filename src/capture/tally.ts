// Counts whose memory does not grow with a capture's length.

/** What a row is about. Null stands for what is unknown or does not apply. */
type Labels<Key> = Record<keyof Key, string | number | null>

const MAX_ROWS = 1000
export const OTHERS = '(others)'
export const MAX_LABEL_LENGTH = 255

/** A table of counts with a bounded number of rows. What does not fit is counted in one last row. */
export class Tally<Key extends Labels<Key>, Counts extends object> {
  readonly #rows = new Map<string, Counts>()
  readonly #start: Counts
  readonly #others: string

  constructor(others: Key, start: Counts) {
    this.#others = JSON.stringify(others)
    this.#start = start
  }

  of(labels: Key): Counts {
    let key = JSON.stringify(labels)
    if (key.length > MAX_LABEL_LENGTH)
      key = JSON.stringify(labels, (_, value: unknown) =>
        typeof value === 'string' ? value.slice(0, MAX_LABEL_LENGTH) : value,
      )
    if (this.#rows.size >= MAX_ROWS && !this.#rows.has(key)) key = this.#others
    let counts = this.#rows.get(key)
    if (counts === undefined) this.#rows.set(key, (counts = structuredClone(this.#start)))
    return counts
  }

  /** The heaviest first. */
  rows(weightOf: (counts: Counts) => number): (Key & Counts)[] {
    return [...this.#rows]
      .sort(([, a], [, b]) => weightOf(b) - weightOf(a))
      .map(([key, counts]) => ({ ...(JSON.parse(key) as Key), ...counts }))
  }
}

/** Each bucket is this much wider than the one before, which bounds a percentile's error. */
const GROWTH = 1.01
const SMALLEST_MS = 0.001

/** Percentiles to within 1%. Only Node has `createHistogram`. */
export class Latencies {
  readonly #buckets = [] as ({ count: number; max: number } | undefined)[]
  #count = 0

  add(ms: number): void {
    const index = ms > SMALLEST_MS ? Math.ceil(Math.log(ms / SMALLEST_MS) / Math.log(GROWTH)) : 0
    const bucket = this.#buckets[index]
    this.#count++
    if (bucket === undefined) return void (this.#buckets[index] = { count: 1, max: ms })
    bucket.count++
    bucket.max = Math.max(bucket.max, ms)
  }

  /** Each is a latency that occurred, rounded to a microsecond. Null if there were none. */
  percentiles(): { p50: number; p90: number; p99: number; max: number } | null {
    if (this.#count === 0) return null
    const sorted = this.#buckets.filter((bucket) => bucket !== undefined)
    const at = (percent: number): number => {
      let left = Math.ceil((this.#count * percent) / 100)
      return Number(sorted.find(({ count }) => (left -= count) <= 0)!.max.toFixed(3))
    }
    return { p50: at(50), p90: at(90), p99: at(99), max: at(100) }
  }
}
