import { untilAborted } from '../common/scope.js'

/** Deduplicates concurrent calls with the same key. The work is aborted once all its callers have aborted. */
export class SharedWork<Result> {
  readonly #running = new Map<string, { result: Promise<Result>; controller: AbortController; callers: number }>()

  async join(key: string, signal: AbortSignal, start: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
    signal.throwIfAborted()
    if (!this.#running.has(key)) {
      const controller = new AbortController()
      this.#running.set(key, { result: start(controller.signal), controller, callers: 0 })
    }
    const run = this.#running.get(key)!
    run.callers++
    try {
      return await untilAborted(run.result, signal)
    } finally {
      const isAbandoned = --run.callers === 0 && signal.aborted
      if ((isAbandoned || !signal.aborted) && this.#running.get(key) === run) this.#running.delete(key)
      if (isAbandoned) run.controller.abort(signal.reason)
    }
  }
}
