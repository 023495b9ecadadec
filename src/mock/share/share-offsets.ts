import type { Partition } from '../logs/partition.js'
import type { Topic, Topics } from '../logs/topics.js'

/** Kafka's states Acknowledged and Archived differ in nothing that a client sees, so both are `'done'`. */
export interface SavedRecord {
  offset: bigint
  state: 'available' | 'done'
  deliveryCount: number
}

/** What a share partition's leader writes. */
export interface StateUpdate {
  startOffset: bigint
  doneCount: number
  records: readonly SavedRecord[]
}

/** Until then, `share.auto.offset.reset` decides where the group starts. */
export const NO_START_OFFSET = -1n

/**
 * What the share coordinator holds of one group in one partition. Locks are never saved, so a new leader counts a
 * delivery only if it ended in a release or a timeout.
 */
export class SavedState {
  /** The group's epoch when this state was made. It fences a leader that still has an older one. */
  readonly stateEpoch: number
  startOffset: bigint
  /** Of the records from `startOffset` on. */
  doneCount = 0
  /** Of the last leader that loaded it. */
  leaderEpoch = 0
  readonly #records = new Map<bigint, SavedRecord>()

  constructor(stateEpoch: number, startOffset: bigint) {
    this.stateEpoch = stateEpoch
    this.startOffset = startOffset
  }

  /** In the order of their offsets. */
  get records(): SavedRecord[] {
    return [...this.#records.values()].sort((a, b) => Number(a.offset - b.offset))
  }

  write({ startOffset, doneCount, records }: StateUpdate): void {
    if (startOffset === this.startOffset) this.doneCount = Math.max(this.doneCount, doneCount)
    if (startOffset > this.startOffset) {
      this.startOffset = startOffset
      this.doneCount = doneCount
      for (const offset of this.#records.keys()) if (offset < startOffset) this.#records.delete(offset)
    }
    for (const record of records) if (record.offset >= this.startOffset) this.#records.set(record.offset, record)
  }
}

/** One group's saved states. Those of a deleted topic go with it. */
export class ShareOffsets {
  /** Until it has had a state, or someone has tried to alter its offsets in a topic that exists. */
  isUnused = true
  readonly #topics: Topics
  readonly #topicIds = new Set<string>()
  /** Topics whose offsets someone has tried to alter. */
  readonly #named = new WeakSet<Topic>()
  readonly #entries = new WeakMap<Partition, SavedState>()

  constructor(topics: Topics) {
    this.#topics = topics
  }

  /** Those in which it has a state. */
  topics(): Topic[] {
    for (const topicId of this.#topicIds) if (!this.#topics.find({ topicId })) this.#topicIds.delete(topicId)
    return [...this.#topicIds].map((topicId) => this.#topics.get({ topicId }))
  }

  get(partition: Partition): SavedState | undefined {
    return this.#entries.get(partition)
  }

  set(topic: Topic, index: number, saved: SavedState): void {
    this.isUnused = false
    this.#topicIds.add(topic.id)
    this.#named.delete(topic)
    this.#entries.set(topic.partitions[index], saved)
  }

  /** Even with no state in it, the topic is then no longer new to the group. */
  name(topic: Topic): void {
    this.#named.add(topic)
  }

  /** Gives a state to each partition that has none, and says whether there was one. */
  initialize(topic: Topic, groupEpoch: number): boolean {
    // The group must not miss the records of a partition that was added after it began to read the topic.
    const startOffset = this.#topicIds.has(topic.id) || this.#named.has(topic) ? 0n : NO_START_OFFSET
    const missing = [...topic.partitions.keys()].filter((index) => !this.#entries.has(topic.partitions[index]))
    for (const index of missing) this.set(topic, index, new SavedState(groupEpoch, startOffset))
    return missing.length > 0
  }

  /** False if it has no state in the topic. */
  delete(topic: Topic): boolean {
    for (const partition of topic.partitions) this.#entries.delete(partition)
    return this.#topicIds.delete(topic.id)
  }
}
