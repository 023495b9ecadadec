import type { Partition } from '../logs/partition.js'
import type { Topic, Topics } from '../logs/topics.js'
import { NO_START_OFFSET, SavedState } from './saved-state.js'

interface Place {
  topic: Topic
  index: number
}

/** One group's saved states. Those of a deleted topic go with it. */
export class ShareOffsets {
  /** Until it has had a state, or someone has tried to alter its offsets in a topic that exists. */
  isUnused = true
  readonly #topics: Topics
  readonly #topicIds = new Set<string>()
  /** Topics whose offsets someone has tried to alter. */
  readonly #named = new WeakSet<Topic>()
  readonly #entries = new WeakMap<Partition, Place & { saved: SavedState }>()

  constructor(topics: Topics) {
    this.#topics = topics
  }

  /** Those in which it has a state. */
  topics(): Topic[] {
    for (const topicId of this.#topicIds) if (!this.#topics.find({ topicId })) this.#topicIds.delete(topicId)
    return [...this.#topicIds].map((topicId) => this.#topics.get({ topicId }))
  }

  get(partition: Partition): SavedState | undefined {
    return this.#entries.get(partition)?.saved
  }

  placeOf(partition: Partition): Place | undefined {
    const entry = this.#entries.get(partition)
    return entry && this.#topics.byName.get(entry.topic.name) === entry.topic ? entry : undefined
  }

  set(topic: Topic, index: number, saved: SavedState): void {
    this.isUnused = false
    this.#topicIds.add(topic.id)
    this.#named.delete(topic)
    this.#entries.set(topic.partitions[index], { topic, index, saved })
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
