// What the members of a consumer group subscribe to, by name and by regular expression.

import re2 from '#re2'
import type { Topic, Topics } from '../logs/topics.js'
import { Refusal, refuseIf } from '../refusal.js'
import { Tally } from './tally.js'

export interface Subscriber {
  readonly topicNames: ReadonlySet<string>
  /** Empty for none. */
  readonly regex: string
}

export interface Pattern {
  matches(name: string): boolean
  /** Undefined until it is first resolved. */
  names?: Set<string>
  /** The `version` of the topics for which `names` holds. */
  version?: number
}

// RE2 never backtracks, but its time grows with the pattern, in which it writes out each counted repeat.
const MAX_REGEX_LENGTH = 2048
const MAX_EXPANDED_LENGTH = 200_000
const MAX_INSTRUCTIONS = 3000
const MAX_REPEAT = 1000

export function compile(regex: string, isDenied?: (name: string) => boolean): Pattern {
  const counts = [...regex.matchAll(/(\d{1,9}),?\}/g)].map(([, count]) => Math.max(1, Number(count)))
  const product = counts.reduce((all, count) => all * count, 1)
  const repeats = Math.min(MAX_REPEAT, product)
  const refuseLarge = (isLarge: boolean): void =>
    refuseIf(isLarge, 'INVALID_REGULAR_EXPRESSION', 'the regular expression is too large for the mock')
  refuseLarge(regex.length > MAX_REGEX_LENGTH || regex.length * repeats > MAX_EXPANDED_LENGTH)
  const { RE2JS, RE2JSSyntaxException } = re2()
  try {
    const compiled = RE2JS.compile(regex)
    refuseLarge(compiled.programSize() > MAX_INSTRUCTIONS)
    return { matches: (name) => compiled.matches(name) && !isDenied?.(name) }
  } catch (error) {
    throw error instanceof RE2JSSyntaxException ? new Refusal('INVALID_REGULAR_EXPRESSION', error.message) : error
  }
}

export class Subscriptions {
  readonly #topics: Topics
  readonly #names = new Tally()
  readonly #regexes = new Tally()
  readonly #patterns = new Map<string, Pattern>()

  constructor(topics: Topics) {
    this.#topics = topics
  }

  /** Whether all members have the same names, or the same regular expression and no names. */
  get areAlike(): boolean {
    const withoutRegex = this.#regexes.count('')
    return this.#regexes.size === 1 && [...this.#names.values()].every((count) => count === withoutRegex)
  }

  /** Throws a `Refusal` unless it is in RE2's syntax. */
  compile(regex: string, isDenied?: (name: string) => boolean): Pattern | undefined {
    return regex === '' ? undefined : (this.#patterns.get(regex) ?? compile(regex, isDenied))
  }

  add({ topicNames, regex }: Subscriber, pattern?: Pattern): void {
    this.#names.add(topicNames)
    this.#regexes.add([regex])
    if (pattern) this.#patterns.set(regex, pattern)
  }

  remove({ topicNames, regex }: Subscriber): void {
    this.#names.add(topicNames, -1)
    if (!this.#regexes.add([regex], -1).has(regex)) this.#patterns.delete(regex)
  }

  replace(before: Subscriber, after: Subscriber, pattern?: Pattern): void {
    this.add(after, pattern)
    this.remove(before)
  }

  has(name: string): boolean {
    return this.#names.has(name) || [...this.#patterns.values()].some(({ names }) => names?.has(name))
  }

  isResolved(regex: string): boolean {
    return regex === '' || this.#patterns.get(regex)?.names !== undefined
  }

  includes({ topicNames, regex }: Subscriber, name: string): boolean {
    return topicNames.has(name) || (this.#patterns.get(regex)?.names?.has(name) ?? false)
  }

  /** The topics that exist, each with those of the members that subscribe to it, in their order. */
  subscribersAmong<Member extends Subscriber>(members: readonly Member[]): Map<Topic, Member[]> {
    const subscribers = new Map<Topic, Member[]>()
    for (const member of members) {
      for (const name of this.#namesOf(member)) {
        const topic = this.#topics.byName.get(name)
        if (topic && !subscribers.get(topic)?.push(member)) subscribers.set(topic, [member])
      }
    }
    return subscribers
  }

  #namesOf({ topicNames, regex }: Subscriber): ReadonlySet<string> {
    const matched = this.#patterns.get(regex)?.names
    if (matched === undefined) return topicNames
    return topicNames.size === 0 ? matched : new Set([...topicNames, ...matched])
  }

  /** Matches the patterns with the topics of now. Gives whether any has gained a topic. */
  resolve(): boolean {
    const { version, byName } = this.#topics
    let hasGained = false
    for (const pattern of this.#patterns.values()) {
      if (pattern.version === version) continue
      const names = [...byName.keys()].filter((name) => pattern.names?.has(name) || pattern.matches(name))
      const gains = names.some((name) => !pattern.names?.has(name))
      // The loss of a topic shows in the fingerprint, so it needs no epoch of its own.
      if (gains || pattern.names === undefined) pattern.names = new Set(names)
      pattern.version = version
      hasGained ||= gains
    }
    return hasGained
  }

  /** It changes when a topic of the group appears, grows or goes. */
  fingerprint(): string {
    const matched = [...this.#patterns.values()].flatMap(({ names = [] }) => [...names])
    return [...new Set([...this.#names.keys(), ...matched])]
      .flatMap((name): Topic | [] => this.#topics.byName.get(name) ?? [])
      .map(({ id, partitions }) => id + partitions.length)
      .sort()
      .join()
  }
}
