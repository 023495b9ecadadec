// Finds the name of a topic id, and the id of a name.

import { ZERO_UUID } from '../codec/uuid.js'
import type { MetadataRequestTopicInit, MetadataResponseInit } from '../schemas/codecs/Metadata.js'
import { ErrorCode } from '../schemas/errors.js'

/** For each key that was asked for, its name or id, or else the error code that says why there is none. */
export type Found = Map<string, string | number>

export interface TopicDirectory {
  namesOf(ids: readonly string[]): Found | Promise<Found>
  idsOf(names: readonly string[]): Found | Promise<Found>
}

export type MetadataTopics = NonNullable<MetadataResponseInit['topics']>

export interface MetadataSource {
  /** Resolves once the requests before this one have gone to the broker. */
  awaitTurn(): Promise<void>
  ask(topics: MetadataRequestTopicInit[]): Promise<MetadataTopics>
}

interface Entry {
  value: string
  expiresAt: number
}

const ENTRIES_PER_GENERATION = 25_000
/** An id keeps its name for ever, but a name gets a new id when its topic is created again. */
const ID_LIFETIME_MS = 1000

/** One for a whole proxy, so that its size does not grow with the connections. Each of those has a scope of its own. */
export class TopicCache {
  #recent = new Map<string, Entry>()
  #older = new Map<string, Entry>()
  #scopes = 0

  newScope(): TopicScope {
    return new TopicScope(this, this.#scopes++)
  }

  get(key: string): string | undefined {
    const recent = this.#recent.get(key)
    const entry = recent ?? this.#older.get(key)
    if (entry === undefined || (entry.expiresAt !== Infinity && entry.expiresAt < performance.now())) return undefined
    if (recent === undefined) this.set(key, entry)
    return entry.value
  }

  set(key: string, entry: Entry): void {
    if (this.#recent.size >= ENTRIES_PER_GENERATION) [this.#older, this.#recent] = [this.#recent, new Map()]
    this.#recent.set(key, entry)
  }
}

/** A topic with no leader still has its name and id. */
function isFound({ name, topicId = ZERO_UUID, errorCode = ErrorCode.NONE }: MetadataTopics[number]): boolean {
  return Boolean(name) && topicId !== ZERO_UUID && (!errorCode || errorCode === ErrorCode.LEADER_NOT_AVAILABLE)
}

/** What one connection has been told. */
export class TopicScope {
  readonly #cache: TopicCache
  readonly #number: number

  constructor(cache: TopicCache, number: number) {
    this.#cache = cache
    this.#number = number
  }

  learn(topics: MetadataTopics = []): void {
    // The cache would drop the others before the loop ends.
    for (const { topicId, name } of topics.filter(isFound).slice(-2 * ENTRIES_PER_GENERATION))
      this.#cache.set(`${this.#number} topicId ${topicId}`, { value: name!, expiresAt: Infinity })
  }

  /** A directory that asks `source` for what this scope lacks. */
  directory(source: MetadataSource): TopicDirectory {
    return {
      namesOf: (ids) => this.#find('topicId', ids, source),
      idsOf: (names) => this.#find('name', names, source),
    }
  }

  async #find(by: 'topicId' | 'name', keys: readonly string[], source: MetadataSource): Promise<Found> {
    const isById = by === 'topicId'
    const unknown = isById ? ErrorCode.UNKNOWN_TOPIC_ID : ErrorCode.UNKNOWN_TOPIC_OR_PARTITION
    const found: Found = new Map()
    const notCached = (wanted: Iterable<string>): string[] =>
      [...wanted].filter((key) => {
        const value = this.#cache.get(`${this.#number} ${by} ${key}`)
        found.set(key, value ?? unknown)
        return value === undefined && key !== ZERO_UUID
      })
    let missing = notCached(new Set(keys))
    if (missing.length === 0) return found
    // An earlier request may be asking for the same topics.
    await source.awaitTurn()
    if ((missing = notCached(missing)).length === 0) return found

    const topics = await source.ask(missing.map((key) => (isById ? { topicId: key, name: null } : { name: key })))
    this.learn(topics)
    for (const topic of topics) {
      const [key, value] = (isById ? [topic.topicId, topic.name] : [topic.name, topic.topicId]) as [string, string]
      if (typeof found.get(key) !== 'number') continue
      found.set(key, isFound(topic) ? value : topic.errorCode || unknown)
      if (!isById && isFound(topic))
        this.#cache.set(`${this.#number} name ${key}`, { value, expiresAt: performance.now() + ID_LIFETIME_MS })
    }
    return found
  }
}
