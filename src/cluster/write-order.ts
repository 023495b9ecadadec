// Keeps writes to one partition in the order of their calls.

/** One call's place behind the earlier calls that write to the same partitions. */
export class Turn {
  /**
   * Undefined if no earlier call is in the way. It gives the time of their last success, from which a timeout counts, so
   * that a long queue that makes progress never times out.
   */
  readonly ready: Promise<number> | undefined
  readonly #last: Map<string, Turn>
  readonly #keys: readonly string[]
  #ended: Promise<number> | undefined
  #markEnded: ((progressAt: number) => void) | undefined
  #isReady = true
  #progressAt = -Infinity

  /** `last` has the latest turn for each key, and is shared by all calls. */
  constructor(last: Map<string, Turn>, keys: readonly string[]) {
    this.#last = last
    this.#keys = keys
    let earlier: Set<Turn> | undefined
    for (const key of keys) {
      const turn = last.get(key)
      if (turn !== undefined && turn !== this) (earlier ??= new Set()).add(turn)
      last.set(key, this)
    }
    if (earlier === undefined) return
    this.#isReady = false
    const ends = [...earlier].map((turn) => (turn.#ended ??= new Promise((resolve) => (turn.#markEnded = resolve))))
    this.ready = Promise.all(ends).then((times) => {
      this.#isReady = true
      return (this.#progressAt = times.reduce((a, b) => Math.max(a, b)))
    })
  }

  /** Lets the next calls go. A call that gave up while it waited still holds them behind the calls before it. */
  end(hasSucceeded: boolean): void {
    if (!this.#isReady) return void this.ready!.then(() => this.end(false))
    for (const key of this.#keys) if (this.#last.get(key) === this) this.#last.delete(key)
    this.#markEnded?.(hasSucceeded ? performance.now() : this.#progressAt)
  }
}
