// Validates a subscription's position against its log, and resets it. No method retries.

import { BrokerError } from '../frame/broker-error.js'
import { partitionPlace } from '../rsp/common.js'
import { ErrorCode } from '../schemas/errors.js'
import type { ClientCluster, Route } from './cluster.js'
import { LogChangedError, type LogChange } from './errors.js'
import type { GroupOffset } from './group-offset.js'
import { epochEndAt, offsetAt, type Partition } from './offsets.js'
import { ANY_LOG, EpochHistory, changeOfLog, filledIn, type OffsetAndEpoch, type Position } from './position.js'
import { TAIL, offsetByPolicy, offsetWithoutCommit, type OffsetAt } from './start-offset.js'
import type { SubscribeSettings } from './subscribe-options.js'

/** How many times Metadata may return a lower leader epoch than the position's before it is accepted. */
const MAX_LAGGING_ANSWERS = 5

export class PositionKeeper {
  position: Position = { offset: TAIL, leaderEpoch: -1, log: ANY_LOG }

  readonly #cluster: ClientCluster
  readonly #place: Partition
  readonly #settings: SubscribeSettings
  readonly #history = new EpochHistory()
  #callersOffset: bigint | undefined
  /** The leader epoch at which the position was last validated. */
  #validatedEpoch = -1
  #laggingAnswers = 0

  constructor(cluster: ClientCluster, place: Partition, settings: SubscribeSettings) {
    this.#cluster = cluster
    this.#place = place
    this.#settings = settings
  }

  get lastFetchedEpoch(): number {
    return this.#history.last
  }

  startAt(offset: bigint): void {
    this.position = { ...this.position, offset }
    this.#callersOffset = offset
  }

  /** True if there was no offset to start from, and the reset policy chose one. */
  async findStart(route: Route, source: GroupOffset | 'latest' | undefined, signal: AbortSignal): Promise<boolean> {
    const offsetAt = this.#offsetAt(signal)
    const given = source === 'latest' ? await offsetAt(source) : await source?.read(signal)
    const isReset = given === undefined || (given.offset < 0n && source !== 'latest')
    const start = isReset ? await offsetWithoutCommit(this.#place, this.#settings.offsetReset, offsetAt) : given
    this.position = { ...start, log: route.log }
    return isReset
  }

  /** A Fetch on this route has succeeded. */
  confirm(route: Route): Position {
    return (this.position = { ...this.position, log: filledIn(route.log, this.position.log) })
  }

  advanceTo({ offset, leaderEpoch }: OffsetAndEpoch): Position {
    this.#history.note(leaderEpoch, this.position.offset)
    return (this.position = { offset, leaderEpoch, log: this.position.log })
  }

  /**
   * Checks that the route leads to the same log, and that a new leader has not truncated it (KIP-320). True after a
   * reset.
   */
  async validate(route: Route, signal: AbortSignal): Promise<boolean> {
    const change = changeOfLog(this.position.log, route.log)
    if (change !== undefined) return this.#resetByPolicy(change, route, signal)
    // Offset 0 is valid in any log, so there stale metadata about a deleted topic does no harm.
    const { offset, leaderEpoch } = this.position.offset === 0n ? this.position : this.confirm(route)
    if (offset === 0n || leaderEpoch === route.leaderEpoch) this.#validatedEpoch = route.leaderEpoch
    if (route.leaderEpoch < 0 || route.leaderEpoch === this.#validatedEpoch) return false
    if (
      leaderEpoch > route.leaderEpoch &&
      this.#laggingAnswers++ < Math.min(MAX_LAGGING_ANSWERS, this.#settings.leaderFailureMaxAttempts)
    ) {
      const place = partitionPlace('Metadata', this.#place.topic, this.#place.partition)
      throw new BrokerError(ErrorCode.UNKNOWN_LEADER_EPOCH, { place })
    }

    const end = await epochEndAt(
      this.#cluster,
      this.#place,
      route,
      leaderEpoch < 0 ? route.leaderEpoch : leaderEpoch,
      signal,
    )
    let isReset = false
    if (end === undefined || end.endOffset < 0n) {
      if (end !== undefined && leaderEpoch > route.leaderEpoch)
        return this.#resetByPolicy('LOG_TRUNCATED', route, signal)
    } else if (leaderEpoch >= 0) isReset = this.diverge(end.leaderEpoch, end.endOffset)
    // A position with no epoch takes the leader's.
    else if (end.endOffset >= offset) this.position = { ...this.position, leaderEpoch: end.leaderEpoch }
    this.#laggingAnswers = 0
    // The leader may lack the epoch before the lost one too.
    if (!isReset) this.#validatedEpoch = route.leaderEpoch
    return isReset
  }

  /**
   * Applies the end offset of an epoch, as the leader reported it. True if that is before the position, which is then
   * reset.
   */
  diverge(leaderEpoch: number, endOffset: bigint): boolean {
    const { offset, log } = this.position
    const newOffset = this.#history.divergingOffset(leaderEpoch, endOffset)
    if (newOffset >= offset) {
      this.position = { offset, leaderEpoch, log }
      return false
    }
    if (this.#policy === undefined) throw new LogChangedError('LOG_TRUNCATED', this.#place, offset, newOffset)
    this.#history.truncateTo(newOffset)
    this.#jumpTo(
      { offset: newOffset, leaderEpoch: this.#history.last < 0 ? leaderEpoch : this.#history.last, log },
      'LOG_TRUNCATED',
    )
    return true
  }

  /** `route` must be fresh, since the log may have been replaced. Throws `error` if no reset applies. */
  async resetOutOfRange(route: Route, error: BrokerError, signal: AbortSignal): Promise<void> {
    if (await this.validate(route, signal)) return
    const start = await this.#offsetAfterOutOfRange(this.#offsetAt(signal))
    if (start === undefined) throw error
    this.#history.clear()
    this.#jumpTo({ ...start, log: filledIn(route.log, this.position.log) }, 'OFFSET_OUT_OF_RANGE')
  }

  get #policy(): Exclude<SubscribeSettings['offsetReset'], 'none'> {
    return this.#settings.offsetReset === 'none' ? undefined : this.#settings.offsetReset
  }

  #offsetAt(signal: AbortSignal): OffsetAt {
    return (time) => offsetAt(this.#cluster, this.#place, time, this.#settings.fetch.isolationLevel, signal)
  }

  /** Undefined if no reset applies. An offset that the caller gave means "from here on", so it may move up to the head. */
  async #offsetAfterOutOfRange(offsetAt: OffsetAt): Promise<OffsetAndEpoch | undefined> {
    const [{ offset }, policy] = [this.position, this.#settings.offsetReset]
    if (policy === 'none') return undefined
    const head = await offsetAt('earliest')
    if (offset < head.offset && offset === this.#callersOffset) return head
    if (policy !== undefined) return offsetByPolicy(policy, offsetAt)
    if (offset < head.offset) throw new LogChangedError('OFFSET_OUT_OF_RANGE', this.#place, offset)
    return undefined
  }

  async #resetByPolicy(change: LogChange, route: Route, signal: AbortSignal): Promise<true> {
    if (this.#policy === undefined) throw new LogChangedError(change, this.#place, this.position.offset)
    const start = await offsetByPolicy(this.#policy, this.#offsetAt(signal))
    this.#history.clear()
    this.#jumpTo({ ...start, log: route.log }, change)
    return true
  }

  #jumpTo(position: Position, reason: LogChange): void {
    const { offset } = this.position
    this.#cluster.settings.emit({ type: 'offsetReset', ...this.#place, offset, newOffset: position.offset, reason })
    this.position = position
    this.#callersOffset = undefined
    this.#validatedEpoch = -1
    this.#laggingAnswers = 0
  }
}
