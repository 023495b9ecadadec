import type { KafkaWireError } from '../codec/errors.js'
import { startTimer, type Timer } from '../conn/timers.js'
import type { Cluster } from './cluster.js'
import { isTransient } from './errors.js'
import type { GroupOffset } from './group-offset.js'
import type { Partition } from './offsets.js'
import { untilAborted, type Scope } from './waiting.js'

/** So that `break` returns, and the process can exit, within a second. */
const LAST_COMMIT_MS = 700

/** Commits a subscription's offsets, one at a time, so that an older one never lands last. */
export class Committer {
  readonly #cluster: Cluster
  readonly #place: Partition
  readonly #groupOffset: GroupOffset
  #previous: Promise<unknown> = Promise.resolve()
  #committed = -1n
  #timer: Timer
  #periodic: Scope | undefined

  constructor(cluster: Cluster, place: Partition, groupOffset: GroupOffset) {
    this.#cluster = cluster
    this.#place = place
    this.#groupOffset = groupOffset
  }

  commit(offset: bigint, scope: Scope): Promise<void> {
    const previous = this.#previous
    const done = scope.retry(this.#cluster.settings.retryBackoff, isTransient, async (signal) => {
      await untilAborted(previous, signal)
      await this.#groupOffset.write(offset, signal)
      this.#committed = offset
    })
    this.#previous = Promise.allSettled([previous, done]).then(() => {})
    return done
  }

  /** `offsetOf` gives undefined while there is nothing to commit. */
  startPeriodic(intervalMs: number, offsetOf: () => bigint | undefined): void {
    this.#timer = startTimer(intervalMs, async () => {
      await this.#commitIfMoved(offsetOf(), (this.#periodic = this.#cluster.scope(undefined)))
      this.#timer?.refresh()
    })?.unref()
  }

  async finish(offset: bigint | undefined): Promise<void> {
    clearTimeout(this.#timer)
    this.#timer = undefined
    this.#periodic?.abort(undefined)
    await this.#commitIfMoved(offset, this.#cluster.scope(undefined, LAST_COMMIT_MS))
  }

  async #commitIfMoved(offset: bigint | undefined, scope: Scope): Promise<void> {
    if (offset === undefined || offset === this.#committed) return scope.release()
    try {
      await this.commit(offset, scope)
    } catch (error) {
      const isSuperseded = scope === this.#periodic && this.#timer === undefined
      if (!isSuperseded)
        this.#cluster.settings.emit({ type: 'commitFailed', ...this.#place, offset, error: error as KafkaWireError })
    }
  }
}
