import { ZERO_UUID } from '../codec/uuid.js'
import type { Broker } from '../rsp/common.js'
import type { PartitionLeader } from '../rsp/leaders.js'

/** By partition. A topic that failed as a whole has only -1. */
export type TopicLeaders = Map<number, PartitionLeader>

interface CachedTopic {
  leaders: TopicLeaders
  topicId: string
  /** The id of the deleted topic of this name, which a broker that lags may still give. */
  formerId: string | undefined
  answeredAt: number
  /** Since when Metadata has been returning an older leader than the cached one. */
  outdatedSince: number | undefined
}

/** A broker's metadata lags by seconds. An older answer that persists is accepted, as after a restore from a backup. */
const MAX_LAG_MS = 10_000

/**
 * The newest known leader of each partition. Brokers learn of a change at different times, so an answer may be stale.
 */
export class LeaderCache {
  readonly #topics = new Map<string, CachedTopic>()
  readonly #namesById = new Map<string | undefined, string>()
  readonly #maxAgeMs: number
  #expiredAt = -Infinity

  constructor(maxAgeMs: number) {
    this.#maxAgeMs = maxAgeMs
  }

  /** Undefined if Metadata should be asked. */
  get(topic: string, partition: number): PartitionLeader | undefined {
    const { answeredAt = -Infinity, leaders } = this.#topics.get(topic) ?? {}
    const isFresh = answeredAt > this.#expiredAt && performance.now() - answeredAt < this.#maxAgeMs
    return isFresh ? leaders!.get(partition) : undefined
  }

  nameOf(topicId: string | undefined): string | undefined {
    return this.#namesById.get(topicId)
  }

  /** Caches a Metadata answer, and returns it with stale entries replaced by the cached ones. */
  update(topic: string, entries: readonly PartitionLeader[]): TopicLeaders {
    const leaders: TopicLeaders = new Map(entries.map((entry) => [entry.partition, entry]))
    const known = this.#topics.get(topic)
    if (entries.length === 0 || leaders.has(-1)) {
      // With no id, nothing else would tell the epochs of a new topic from outdated ones.
      if (known?.topicId === ZERO_UUID) this.#topics.delete(topic)
      else this.expire(topic)
      return leaders
    }
    const [now, { topicId }] = [performance.now(), entries[0]]
    const outdatedSince = known?.outdatedSince ?? now
    const newer = known && now - outdatedSince < MAX_LAG_MS ? newerIn(known, topicId, leaders) : []
    if (newer.length > 0 && topicId !== known!.topicId) leaders.clear()
    for (const entry of newer) leaders.set(entry.partition, entry)
    const keptId = newer[0]?.topicId ?? topicId
    if (known !== undefined) this.#namesById.delete(known.topicId)
    this.#namesById.set(keptId, topic)
    this.#topics.set(topic, {
      leaders,
      topicId: keptId,
      formerId: keptId === known?.topicId ? known.formerId : known?.topicId,
      answeredAt: now,
      outdatedSince: newer.length > 0 ? outdatedSince : undefined,
    })
    return leaders
  }

  /** Applies the new-leader hint of a broker that has lost the partition (KIP-951). */
  moveLeader(topic: string, partition: number, leader: Broker, leaderEpoch: number): void {
    const known = this.#topics.get(topic)
    const entry = known?.leaders.get(partition)
    if (entry === undefined || leaderEpoch <= entry.leaderEpoch) return
    known!.leaders.set(partition, { ...entry, leader, leaderEpoch, error: null })
    known!.outdatedSince = undefined
  }

  /** Forces a new Metadata request. The epochs are kept, to detect a stale answer. */
  expire(topic: string): void {
    const known = this.#topics.get(topic)
    if (known !== undefined) known.answeredAt = -Infinity
  }

  expireAll(): void {
    this.#expiredAt = performance.now()
  }

  clear(): void {
    this.#topics.clear()
    this.#namesById.clear()
  }
}

function newerIn(known: CachedTopic, topicId: string, answer: TopicLeaders): PartitionLeader[] {
  const entries = [...known.leaders.values()]
  if (topicId !== known.topicId)
    return topicId === known.formerId && topicId !== ZERO_UUID && known.topicId !== ZERO_UUID ? entries : []
  return entries.filter(({ partition, leaderEpoch }) => {
    const answered = answer.get(partition)?.leaderEpoch ?? -1
    return answered >= 0 && answered < leaderEpoch
  })
}
