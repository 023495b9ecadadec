import { checkTime } from './options.js'

/** The timers of a state machine, which has no clock: its caller tells it the time. A stopped timer is at `Infinity`. */
export class TimerTable<Name extends string> {
  /** The latest time that was told. */
  now = -Infinity
  readonly #dueAt = new Map<Name, number>()
  #unstarted: [name: Name, ms: number][] = []

  advanceTo(now: number): void {
    this.now = Math.max(this.now, checkTime(now))
    if (this.#unstarted.length > 0) for (const [name, ms] of this.#unstarted.splice(0)) this.set(name, this.now + ms)
  }

  get(name: Name): number {
    return this.#dueAt.get(name) ?? Infinity
  }

  set(name: Name, at: number): void {
    this.#dueAt.set(name, at)
  }

  /** It counts from the next `advanceTo`, since `now` may be stale. A timer that is running keeps its time. */
  start(name: Name, ms: number): void {
    if (!this.isRunning(name)) this.#unstarted.push([name, ms])
  }

  stop(name: Name): void {
    this.set(name, Infinity)
    this.#unstarted = this.#unstarted.filter(([other]) => other !== name)
  }

  isRunning(name: Name): boolean {
    for (const [other] of this.#unstarted) if (other === name) return true
    return this.get(name) < Infinity
  }

  isDue(name: Name): boolean {
    return this.now >= this.get(name)
  }

  earliest(): number | undefined {
    let earliest = Infinity
    for (const at of this.#dueAt.values()) earliest = Math.min(earliest, at)
    return earliest === Infinity ? undefined : earliest
  }
}
