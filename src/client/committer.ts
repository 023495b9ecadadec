import { isDeepStrictEqual } from 'node:util'
import { hasErrorCode, isTransient } from '../cluster/errors.js'
import type { KafkaWireError } from '../codec/errors.js'
import { untilAborted, type Scope } from '../common/scope.js'
import { startTimer, type Timer } from '../common/timers.js'
import { ErrorCode } from '../schemas/errors.js'
import type { ClientCluster } from './cluster.js'
import { LogChangedError } from './errors.js'
import type { GroupOffset } from './group-offset.js'
import type { Partition } from './offsets.js'
import type { Position } from './position.js'

/** So that `break` returns, and the process can exit, within a second. */
const LAST_COMMIT_MS = 700

/** A changed log is left to the fetcher, which resets the position or ends the subscription. */
function mayPassLater(error: unknown): boolean {
  return isTransient(error) || error instanceof LogChangedError || hasErrorCode(error, ErrorCode.UNKNOWN_SERVER_ERROR)
}

/** Commits a subscription's offsets, one at a time, so that an older one never lands last. */
export class Committer {
  readonly #cluster: ClientCluster
  readonly #place: Partition
  readonly #groupOffset: GroupOffset
  readonly #onRefusal: (error: KafkaWireError) => void
  readonly #finished = new AbortController()
  #previous: Promise<unknown> = Promise.resolve()
  #committed: Position | undefined
  #timer: Timer

  /** `onRefusal` is called when an automatic commit fails in a way that no retry can mend. */
  constructor(
    cluster: ClientCluster,
    place: Partition,
    groupOffset: GroupOffset,
    onRefusal: (error: KafkaWireError) => void,
  ) {
    this.#cluster = cluster
    this.#place = place
    this.#groupOffset = groupOffset
    this.#onRefusal = onRefusal
  }

  commit(position: Position, scope: Scope): Promise<void> {
    const previous = this.#previous
    const done = scope.retry(this.#cluster.settings.retryBackoff, isTransient, async (signal) => {
      await untilAborted(previous, signal)
      await this.#groupOffset.write(position, signal)
      this.#committed = position
    })
    this.#previous = Promise.allSettled([previous, done]).then(() => {})
    return done
  }

  /** An automatic commit. Nobody awaits its result, so a failure is an event. */
  async commitOrReport(position: Position, scope = this.#cluster.scope(this.#finished.signal)): Promise<void> {
    try {
      await this.commit(position, scope)
    } catch (thrown) {
      const error = thrown as KafkaWireError
      const isSuperseded = error.code === 'ABORTED'
      if (isSuperseded) return
      this.#cluster.settings.emit({ type: 'commitFailed', ...this.#place, offset: position.offset, error })
      if (!scope.signal.aborted && !mayPassLater(error)) this.#onRefusal(error)
    }
  }

  /** An unchanged offset is committed again, or it would expire. */
  startPeriodic(intervalMs: number, positionOf: () => Position): void {
    this.#timer = startTimer(intervalMs, async () => {
      await this.commitOrReport(positionOf())
      this.#timer?.refresh()
    })?.unref()
  }

  /** Stops the automatic commits, after a last one of `position`. */
  async finish(position: Position | undefined): Promise<void> {
    clearTimeout(this.#timer)
    this.#timer = undefined
    this.#finished.abort()
    if (position === undefined || isDeepStrictEqual(position, this.#committed)) return
    await this.commitOrReport(position, this.#cluster.scope(undefined, LAST_COMMIT_MS))
  }
}
