// Chooses the exchanges that a page keeps, in one pass and in bounded memory.
//
// Exchanges fall into kinds, such as "this client's slow Fetch with that error". Each kind keeps about the same number,
// times its weight, evenly over time. So a rare kind is kept whole while a frequent one is thinned out.

export interface Kind {
  count: number
  weight: number
  /** From 0 to 1: the draw of its first exchange. With 0, that one is the last of the kind to be dropped. */
  firstDraw: number
}

/** While it holds, its item is kept before all others. */
export interface Pin {
  holds: boolean
}

interface Entry<Item> {
  item: Item
  kind: Kind
  /** From 0 to 1. Those of a kind with the lowest are kept. */
  draw: number
  bytes: number
  pin: Pin | undefined
  /** As of the last thinning. */
  rank: number
}

/** Its multiples fill the range from 0 to 1 evenly, so any share of them is evenly spaced in time. */
const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2
const SHARE_KEPT_AT_THINNING = 0.85

/** The lowest ranks are kept. */
const rankOf = ({ count, weight }: Kind, draw: number): number => (draw * count || 0.5) / weight

export class Sample<Item> {
  #entries: Entry<Item>[] = []
  #bytes = 0
  #highestRank = Infinity
  readonly #maxBytes: number
  readonly #beforeThinning: () => void

  /** `beforeThinning` may change the kinds' weights. */
  constructor(maxBytes: number, beforeThinning: () => void) {
    this.#maxBytes = maxBytes
    this.#beforeThinning = beforeThinning
  }

  get items(): Item[] {
    return this.#entries.map(({ item }) => item)
  }

  get bytes(): number {
    return this.#bytes
  }

  /** `make` is costly, and is called only for an item that is kept for now. */
  offer(kind: Kind, pin: Pin | undefined, make: () => { item: Item; bytes: number }): void {
    const draw = (kind.firstDraw + kind.count++ * GOLDEN_RATIO) % 1
    if (!pin && rankOf(kind, draw) >= this.#highestRank) return
    const { item, bytes } = make()
    this.#entries.push({ item, bytes, kind, draw, pin, rank: 0 })
    if ((this.#bytes += bytes) > this.#maxBytes) this.thinTo(this.#maxBytes * SHARE_KEPT_AT_THINNING)
  }

  thinTo(maxBytes: number): void {
    this.#beforeThinning()
    for (const entry of this.#entries) entry.rank = entry.pin?.holds ? 0 : rankOf(entry.kind, entry.draw)
    this.#entries.sort((a, b) => a.rank - b.rank)
    while (this.#bytes > maxBytes) {
      const dropped = this.#entries.pop()!
      this.#bytes -= dropped.bytes
      this.#highestRank = Math.min(this.#highestRank, dropped.rank || Infinity)
    }
  }
}
