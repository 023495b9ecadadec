// Values over time, in memory that does not grow with a capture's length.

/** Folds the row at `from` into the earlier row at `into`. A row starts with its time. */
type Merge = (rows: number[], into: number, from: number) => void

export interface Series {
  /** One after the other, in a flat list. */
  rows: number[]
  /** Rows are merged if their times are in the same step of this length. */
  stepMs: number
}

const MIN_ROWS = 4
const MAX_FAVOURED = 100
const FAVOURED_ROWS = 400

/** Series that share a budget of rows. Past it, the longest lose resolution first. */
export class SeriesPool {
  readonly #all: Series[] = []
  readonly #favoured = new Set<Series>()
  readonly #width: number
  readonly #budget: number
  readonly #merge: Merge
  #maxRows: number
  #rows = 0

  constructor({ width, maxRows, budget }: Record<'width' | 'maxRows' | 'budget', number>, merge: Merge) {
    this.#width = width
    this.#maxRows = maxRows
    this.#budget = budget
    this.#merge = merge
  }

  create(): Series {
    return this.#all[this.#all.push({ rows: [], stepMs: 1 }) - 1]
  }

  /** From now on it keeps its resolution, however many others there are. */
  favour(series: Series): void {
    if (this.#favoured.size < MAX_FAVOURED) this.#favoured.add(series)
  }

  add(series: Series, row: number[]): void {
    const { rows } = series
    const before = rows.length
    this.#append(rows, row, series.stepMs)
    if (rows.length === before) return
    this.#rows++
    if (rows.length > this.#maxLengthOf(series)) this.#compact(series)
    if (this.#rows <= this.#budget || this.#maxRows <= MIN_ROWS) return
    this.#maxRows = Math.floor(this.#maxRows * 0.75)
    for (const each of this.#all) if (each.rows.length > this.#maxLengthOf(each) * 0.75) this.#compact(each)
  }

  /** Puts the rows of each series in the order of time. */
  finish(): void {
    for (const series of this.#all) this.#compact(series)
  }

  #maxLengthOf(series: Series): number {
    return Math.max(this.#maxRows, this.#favoured.has(series) ? FAVOURED_ROWS : 0) * this.#width
  }

  #append(rows: number[], row: number[], stepMs: number): void {
    const last = rows.length - this.#width
    for (const value of row) rows.push(value)
    if (Math.floor(rows[last] / stepMs) !== Math.floor(row[0] / stepMs)) return
    this.#merge(rows, last, last + this.#width)
    for (let left = this.#width; left > 0; left--) rows.pop()
  }

  #compact(series: Series): void {
    const [width, old] = [this.#width, series.rows]
    const starts = Array.from({ length: old.length / width }, (_, index) => index * width)
    starts.sort((a, b) => old[a] - old[b])
    for (; ; series.stepMs *= 2) {
      series.rows = []
      for (const at of starts) this.#append(series.rows, old.slice(at, at + width), series.stepMs)
      if (series.rows.length <= this.#maxLengthOf(series) * 0.75) break
    }
    this.#rows += (series.rows.length - old.length) / width
  }
}
