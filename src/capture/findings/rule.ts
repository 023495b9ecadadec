// What the rules of the findings have in common.

import { groupBy } from '../../codec/group-by.js'
import type { CapturedConnection, CapturedExchange } from '../events.js'
import { MAX_LABEL_LENGTH } from '../tally.js'
import type { Finding, FindingEvidence } from './finding.js'

/** Start-ups, elections and ordinary transactions are over sooner, so what lasts this long is a finding. */
export const LASTING_MS = 5000
/** Fewer may be chance. */
export const MIN_REPEATS = 3

/** A client id on one host. There is one object for each, so it serves as a key. */
export interface Client {
  readonly clientId: string | null
  readonly groupIds: Set<string>
  /** Of its latest Fetch. */
  fetchedAt: number
  isReadCommitted: boolean | undefined
  /** When it last sent a heartbeat, and when its partitions may last have changed. */
  heardAt: number
  movedAt: number
}

export type Place = [topic: string | null, partition?: number]

/** A finding before it is folded with those like it. */
export type Draft = {
  [Kind in keyof FindingEvidence]: Pick<Finding, 'severity' | 'sentence' | 'clientIds' | 'groupIds' | 'topics'> & {
    kind: Kind
    evidence: FindingEvidence[Kind]
    start: number
    end: number
    /** Drafts of one kind and severity are folded if this is the same. */
    cause: string
    /** Who it is about, for the sentence that it is folded into. */
    subject: string
    /** Among those of its kind, the heaviest comes first. */
    weight: number
  }
}[keyof FindingEvidence]

export interface Rule {
  add(exchange: CapturedExchange, client: Client, connection: CapturedConnection): void
  /** It changes no state, so it may be called at any time. */
  drafts(): Draft[]
}

/** Topics' names, and a limit on what a rule remembers. Each rule has its own, so that none can starve another. */
export class Context {
  /** How often something new was passed over at the limit. */
  overflows = 0
  readonly #topicNames: ReadonlyMap<string, string>
  readonly #maxEntries: number
  #entries = 0

  constructor(topicNames: ReadonlyMap<string, string>, maxEntries: number) {
    this.#maxEntries = maxEntries
    this.#topicNames = topicNames
  }

  /** Gets or adds the entry of `key`. Undefined at the limit. */
  entry<Key, Value>(map: Map<Key, Value>, key: Key, create: () => Value): Value | undefined {
    let value = map.get(key)
    if (value !== undefined) return value
    if (this.#entries >= this.#maxEntries) return void this.overflows++
    this.#entries++
    map.set(key, (value = create()))
    return value
  }

  remove<Key>(map: Map<Key, unknown>, key: Key): void {
    if (map.delete(key)) this.#entries--
  }

  /**
   * For keys that come and go, such as members and connections. It removes a quarter, so that the next key need not do it
   * again. Of equal times, the first that was added goes.
   */
  removeOldest<Key, Value>(map: Map<Key, Value>, maxSize: number, timeOf: (value: Value) => number = () => 0): void {
    if (map.size <= maxSize) return
    const entries = [...map].sort(([, a], [, b]) => timeOf(a) - timeOf(b))
    for (const [key] of entries.slice(0, maxSize / 4)) this.remove(map, key)
  }

  /** A map's first key is taken at the limit too, so that no finding lacks its cause. */
  count<Key>(map: Map<Key, { count: number }>, key: Key): void {
    if (map.size === 0) map.set(key, { count: 0 })
    const entry = this.entry(map, key, () => ({ count: 0 }))
    if (entry) entry.count++
  }

  nameOf(topic: string): string {
    return this.#topicNames.get(topic) ?? topic
  }

  /** A topic's name may be learned late, so its id and its name are joined only here. */
  topicsOf(places: Iterable<Place>): Finding['topics'] {
    const topics = new Map<string, Set<number>>()
    for (const [topic, partition] of places) {
      if (topic === null) continue
      const partitions = topics.get(this.nameOf(topic)) ?? new Set()
      topics.set(this.nameOf(topic), partition === undefined ? partitions : partitions.add(partition))
    }
    return [...topics].map(([topic, partitions]) => ({ topic, partitions: [...partitions].sort((a, b) => a - b) }))
  }
}

const newMap = <Key, Value>(): Map<Key, Value> => new Map()

/** A state for each partition. It follows a topic from its id to its name, once that is known. */
export class PartitionTable<State> {
  readonly #topics = new Map<string, Map<number, State>>()
  readonly #context: Context
  readonly #create: () => State

  constructor(context: Context, create: () => State) {
    this.#context = context
    this.#create = create
  }

  of(topic: string, partition: number): State | undefined {
    const name = short(this.#context.nameOf(topic))
    const partitions = this.#context.entry(this.#topics, name, newMap<number, State>)
    if (partitions === undefined) return undefined
    const byId = name === topic ? undefined : this.#topics.get(topic)
    if (byId !== undefined) {
      for (const [index, state] of byId) partitions.set(index, state)
      this.#context.remove(this.#topics, topic)
    }
    return this.#context.entry(partitions, partition, this.#create)
  }

  *[Symbol.iterator](): Generator<{ topic: string; partition: number; state: State }> {
    for (const [topic, partitions] of this.#topics)
      for (const [partition, state] of partitions) yield { topic: this.#context.nameOf(topic), partition, state }
  }
}

/** A peer's text may be long, and a mere slice of it would keep it all in memory. */
export const short = (text: string): string =>
  text.length > MAX_LABEL_LENGTH ? [...text.slice(0, MAX_LABEL_LENGTH)].join('') : text

export const groupsOf = <Item>(items: Iterable<Item>, keyOf: (item: Item) => unknown): Item[][] => [
  ...groupBy(items, keyOf).values(),
]
export const unique = <Item>(items: Item[]): Item[] => [...new Set(items)]
export const sumOf = <Item>(items: Item[], valueOf: (item: Item) => number): number =>
  items.reduce((sum, item) => sum + valueOf(item), 0)
export const maxOf = <Item>(items: Item[], valueOf: (item: Item) => number): number =>
  items.reduce((max, item) => Math.max(max, valueOf(item)), -Infinity)

export function periodOf(items: { start: number; end: number }[]): { start: number; end: number } {
  return { start: -maxOf(items, ({ start }) => -start), end: maxOf(items, ({ end }) => end) }
}

export function extend(period: { start: number; end: number }, start: number, end = start): void {
  period.start = Math.min(period.start, start)
  period.end = Math.max(period.end, end)
}

/** The most frequent first. */
export function countsOf(maps: Map<string, { count: number }>[]): [string, number][] {
  return groupsOf(
    maps.flatMap((map) => [...map]),
    ([key]) => key,
  )
    .map((entries): [string, number] => [entries[0][0], sumOf(entries, ([, { count }]) => count)])
    .sort((a, b) => b[1] - a[1])
}
