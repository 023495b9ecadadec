import type { Topic, Topics } from '../logs/topics.js'

export interface Committed {
  committedOffset: bigint
  committedLeaderEpoch: number
  metadata: string
  /** On the mock's clock. */
  committedAt: number
  /** For a commit that has a retention time of its own. */
  expiresAt?: number
}

interface Entry {
  topicId: string
  index: number
  offset: Committed
  /** Its place among the group's writes. */
  sequence: number
}

const keyOf = ({ id }: Topic, index: number): string => id + index

/** The offsets of one group id. They are kept by topic id, so those of a deleted topic are never found again. */
export class GroupOffsets {
  readonly #topics: Topics
  readonly #committed = new Map<string, Entry>()
  /** By the id of the producer whose transaction they wait for. */
  readonly #staged = new Map<bigint, Map<string, Entry>>()
  #writes = 0

  constructor(topics: Topics) {
    this.#topics = topics
  }

  get isEmpty(): boolean {
    return this.#committed.size === 0 && this.#staged.size === 0
  }

  get(topic: Topic, index: number): Committed | undefined {
    return this.#committed.get(keyOf(topic, index))?.offset
  }

  /** It forgets those of deleted topics on the way. */
  *all(): Generator<{ topic: Topic; index: number; offset: Committed }> {
    for (const [key, { topicId, index, offset }] of this.#committed) {
      const topic = this.#topics.find({ topicId })
      if (topic) yield { topic, index, offset }
      else this.#committed.delete(key)
    }
  }

  /** With a producer's id, the offset is only staged. */
  write(topic: Topic, index: number, offset: Committed, producerId?: bigint): void {
    if (producerId !== undefined && !this.#staged.has(producerId)) this.#staged.set(producerId, new Map())
    const entries = producerId === undefined ? this.#committed : this.#staged.get(producerId)!
    entries.set(keyOf(topic, index), { topicId: topic.id, index, offset, sequence: ++this.#writes })
  }

  delete(topic: Topic, index: number): void {
    for (const entries of [this.#committed, ...this.#staged.values()]) entries.delete(keyOf(topic, index))
  }

  isStaged(topic: Topic, index: number): boolean {
    return [...this.#staged.values()].some((entries) => entries.has(keyOf(topic, index)))
  }

  /** The offset that was sent last wins, whenever its transaction ends. */
  endTransaction(producerId: bigint, isCommitted: boolean): void {
    for (const [key, entry] of this.#staged.get(producerId) ?? [])
      if (isCommitted && entry.sequence > (this.#committed.get(key)?.sequence ?? 0)) this.#committed.set(key, entry)
    this.#staged.delete(producerId)
  }
}
