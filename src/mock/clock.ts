import { startTimer, type Timer } from '../common/timers.js'

export interface MockTimer {
  cancel(): void
  /** Counts its time anew from now, also after it has fired. */
  restart(): void
}

interface Entry {
  at: number
  fire(): void
  real: Timer
}

/** The time of groups, locks, transactions and retention. A test may move it forward, or stop it. */
export class MockClock {
  /** How far `advance` has moved it in all. */
  advancedMs = 0
  readonly #isManual: boolean
  readonly #entries = new Set<Entry>()
  /** The earliest time of the timers that were set during one round of `advance`. */
  #earliestNew = Infinity

  constructor(isManual: boolean) {
    this.#isManual = isManual
  }

  /** Milliseconds from some start, for durations only. */
  now(): number {
    return this.advancedMs + (this.#isManual ? 0 : performance.now())
  }

  /** It keeps no process alive. */
  after(ms: number, fire: () => void): MockTimer {
    const entry: Entry = { at: 0, fire, real: undefined }
    const restart = (): void => {
      entry.at = this.now() + ms
      this.#earliestNew = Math.min(this.#earliestNew, entry.at)
      this.#entries.add(entry)
      this.#setRealTimer(entry)
    }
    restart()
    return { cancel: () => this.#remove(entry), restart }
  }

  /** Fires the timers in their order, each at its own time, with those that they set on the way. */
  advance(ms: number): void {
    const target = this.advancedMs + ms
    for (;;) {
      const end = this.now() + target - this.advancedMs
      const due = [...this.#entries].filter(({ at }) => at <= end).sort((a, b) => a.at - b.at)
      if (due.length === 0) break
      this.#earliestNew = Infinity
      for (const [entry, at] of due.map((each) => [each, each.at] as const)) {
        if (at > this.#earliestNew) break
        if (entry.at !== at || !this.#entries.has(entry)) continue
        this.advancedMs = Math.min(target, this.advancedMs + Math.max(0, at - this.now()))
        this.#fire(entry)
      }
    }
    this.advancedMs = target
    for (const entry of this.#entries) this.#setRealTimer(entry)
  }

  dispose(): void {
    for (const entry of this.#entries) this.#remove(entry)
  }

  #setRealTimer(entry: Entry): void {
    if (this.#isManual) return
    clearTimeout(entry.real)
    entry.real = startTimer(Math.max(0, entry.at - this.now()), () => this.#fire(entry))?.unref()
  }

  #fire(entry: Entry): void {
    this.#remove(entry)
    entry.fire()
  }

  #remove(entry: Entry): void {
    clearTimeout(entry.real)
    this.#entries.delete(entry)
  }
}
