// Java's consumers fetch by a topic's id and commit by its name. In mid-stream, often nothing else joins the two.

import { LAST_VERSION_BY_NAME, MAX_TOPIC_NAME_LENGTH } from '../codec/protocol.js'
import type { CapturedConnection, CapturedExchange } from './events.js'
import { hostOf, offsetsOf } from './progress.js'

/** The lowest and highest offset of a partition in a consumer's Fetches, among which its position must be. */
type Range = { from: number; to: number }

interface Consumer {
  /** By the id of a topic whose name is not known, and by partition. */
  fetched: Map<string, Map<number, Range>>
  /** The names that it committed. */
  committed: Set<string>
}

const MAX_ENTRIES = 50_000
const MAX_TOPICS = 32

/**
 * Names an id if a client commits offsets that lie within what it fetched under that id. It must have fetched as many
 * unnamed ids as it committed names with no id, and the id and the name must each fit no other.
 */
export class TopicMatcher {
  readonly #names: Map<string, string>
  readonly #consumers = new Map<string, Consumer>()
  #known = { size: 0, names: new Set<string>() }
  #entries = 0

  constructor(topicNames: Map<string, string>) {
    this.#names = topicNames
  }

  add(exchange: CapturedExchange, connection: CapturedConnection): void {
    const { api, version, clientId } = exchange.request
    const isFetch = api?.name === 'Fetch' && version > LAST_VERSION_BY_NAME.Fetch
    const isCommit =
      api?.name === 'OffsetCommit' && version <= LAST_VERSION_BY_NAME.OffsetCommit && this.#consumers.size > 0
    if (!(isFetch || isCommit) || !clientId || clientId.length > MAX_TOPIC_NAME_LENGTH) return
    const key = `${hostOf(connection)} ${clientId}`
    if (isFetch) this.#addFetch(key, exchange)
    else if (this.#consumers.has(key)) this.#addCommit(this.#consumers.get(key)!, exchange)
  }

  #addFetch(key: string, exchange: CapturedExchange): void {
    for (const { topic, partition, offset } of offsetsOf(exchange)) {
      if (this.#names.has(topic)) continue
      const range = this.#consumers.get(key)?.fetched.get(topic)?.get(partition)
      if (range) [range.from, range.to] = [Math.min(range.from, offset), Math.max(range.to, offset)]
      else if (this.#entries++ < MAX_ENTRIES) {
        const consumer = this.#consumers.get(key) ?? { fetched: new Map(), committed: new Set<string>() }
        const partitions = consumer.fetched.get(topic) ?? new Map<number, Range>()
        consumer.fetched.set(topic, partitions.set(partition, { from: offset, to: offset }))
        this.#consumers.set(key, consumer)
      }
    }
  }

  #addCommit({ fetched, committed }: Consumer, exchange: CapturedExchange): void {
    for (const id of fetched.keys()) if (this.#names.has(id)) fetched.delete(id)
    if (fetched.size === 0 || fetched.size > MAX_TOPICS || this.#entries > MAX_ENTRIES) return
    if (this.#known.size !== this.#names.size)
      this.#known = { size: this.#names.size, names: new Set(this.#names.values()) }
    const lacksId = (name: string): boolean => !this.#known.names.has(name) && name.length <= MAX_TOPIC_NAME_LENGTH
    const commits = offsetsOf(exchange).filter(({ topic }) => lacksId(topic))
    for (const { topic } of commits) if (!committed.has(topic) && this.#entries++ < MAX_ENTRIES) committed.add(topic)
    const names = [...committed].filter(lacksId)
    if (names.length !== fetched.size) return
    const pairs = [...fetched].flatMap(([id, ranges]) =>
      names.flatMap((name) => {
        const shared = commits.filter(({ topic, partition }) => topic === name && ranges.has(partition))
        const isWithin = ({ partition, offset }: (typeof shared)[number]): boolean =>
          offset > 0 && offset >= ranges.get(partition)!.from
        const isBeyond = ({ partition, offset }: (typeof shared)[number]): boolean => offset > ranges.get(partition)!.to
        return shared.some(isWithin) && !shared.some(isBeyond) ? [{ id, name }] : []
      }),
    )
    for (const pair of pairs)
      if (!pairs.some((other) => other !== pair && (other.id === pair.id || other.name === pair.name)))
        this.#names.set(pair.id, pair.name)
  }
}
