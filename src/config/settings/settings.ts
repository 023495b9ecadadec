// The checked values of one configuration under Java's keys, how each was written, and which have been read.

import { kindOf, nearest, printable } from '../../codec/describe.js'
import { invalidValue } from '../../codec/errors.js'
import { checkObject } from '../../codec/values.js'
import { MAX_DELAY_MS } from '../../common/timers.js'
import { parseValue, printableValue, convert } from './definition.js'
import type { ConfigValue, Definition, Value, ValueOfType } from './definition.js'
import { ConfigError, InvalidConfigurationError, badSetting, disagreement, missingSetting } from './errors.js'
import { HIDDEN, printableName } from './key-names.js'
import { DEFINITIONS, isKey, javaKeyOf, type Key } from './keys.js'
import { isLibrdkafkaKey, translateValue, translateSynonyms } from './librdkafka.js'
import { References } from './references.js'

export type ConfigProperties = Readonly<Record<string, ConfigValue>> | ReadonlyMap<string, ConfigValue>

type Keys = typeof DEFINITIONS
type ValueOf<K extends Key> =
  ValueOfType[Keys[K]['type']] | (Keys[K] extends { default: NonNullable<unknown> } ? never : null)

const REFUSED_BY_GROUP_PROTOCOL: Record<string, Key[]> = {
  classic: ['group.remote.assignor'],
  consumer: ['partition.assignment.strategy', 'heartbeat.interval.ms', 'session.timeout.ms'],
}

let derivedClientIds = 0

export class Settings {
  /** Whether any key is one that only librdkafka has. */
  readonly isLibrdkafka: boolean
  /** The result of `nest`, whose unused keys get a warning too. */
  nested: Settings | undefined
  /** The last warning, so that it is given once. */
  warning: string | undefined
  /** By Java's key, with references resolved. */
  readonly #given = new Map<string, unknown>()
  /** By the key as it was written: the value as it was written, or undefined for a secret. */
  readonly #written = new Map<string, string | undefined>()
  /** For each of Java's keys, the written keys that its value came from. */
  readonly #sources = new Map<string, string[]>()
  readonly #derived = new Map<Key, Value>()
  readonly #used = new Set<string>()
  readonly #ignored = new Set<string>()

  constructor(properties: ConfigProperties) {
    const entries = properties instanceof Map ? properties : Object.entries(checkObject('properties', properties))
    const all = new Map(entries as Iterable<[string, unknown]>)
    for (const name of all.keys())
      if (typeof name !== 'string') throw invalidValue('properties', `a key is ${kindOf(name)}, not a string`)
    this.isLibrdkafka = [...all.keys()].some(isLibrdkafkaKey)
    const references = new References(all, (key) => this.markUsed(key))
    for (const [name, given] of all) if (given != null) this.#add(name, given, references)
    this.#refuseContradictions()
    const groupId = this.peek('group.id')
    if (groupId === null) this.#derived.set('enable.auto.commit', false)
    if (this.isLibrdkafka && !this.has('partition.assignment.strategy'))
      this.#derived.set('partition.assignment.strategy', ['range', 'roundrobin'])
    if (this.peek('client.id') === '')
      this.#derived.set('client.id', `consumer-${groupId}-${this.peek('group.instance.id') ?? ++derivedClientIds}`)
  }

  read<K extends Key>(key: K): ValueOf<K> {
    this.#used.add(key)
    const value = this.peek(key)
    return (Array.isArray(value) ? [...value] : value) as ValueOf<K>
  }

  /** A time, clamped to what a timer can hold. */
  readMs(key: Key & `${string}.ms`, least = 0): number {
    return Math.max(least, Math.min(Number(this.read(key)), MAX_DELAY_MS))
  }

  /** Whether the key was given, and is not empty. That does not count as reading it. */
  has(key: Key): boolean {
    return this.#given.has(key) && String(this.#given.get(key)) !== ''
  }

  /** The value, which does not count as read. */
  peek<K extends Key>(key: K): ValueOf<K> {
    const { type, default: fallback }: Definition = DEFINITIONS[key]
    return (this.#derived.get(key) ?? this.#given.get(key) ?? convert(type, fallback) ?? null) as ValueOf<K>
  }

  /** The key as it was written. */
  nameOf(key: Key): string {
    return this.#sources.get(key)?.[0] ?? key
  }

  /** Records that other keys add to the value of `key`, so that its errors name them too. */
  addSources(key: Key, from: Key[]): void {
    this.#sources.set(key, [...new Set([...(this.#sources.get(key) ?? []), ...from])])
  }

  /** Makes settings of the `ssl.*` options inside `sasl.jaas.config`. That is a secret, so no value is ever printed. */
  nest(entries: readonly [string, string][]): Settings {
    const identity = (['bootstrap.servers', 'client.id'] as const).map((key) => [key, this.peek(key)] as const)
    const nested = new Settings(new Map<string, ConfigValue>([...identity, ...entries]))
    for (const name of nested.#written.keys()) nested.#written.set(name, undefined)
    return (this.nested = nested)
  }

  /** Makes the error for a key that breaks `rule`. It spells the keys and the value as the user wrote them. */
  invalid(key: Key, rule: string): ConfigError {
    const names = this.#sources.get(key) ?? []
    const worded = rule.replace(/\b[a-z]+(\.[a-z]+)+\b/g, (word) => (isKey(word) ? this.nameOf(word) : word))
    if (names.length === 0) return missingSetting(key, worded)
    if (names.length === 1) return badSetting(names[0], this.#written.get(names[0]), worded)
    return new ConfigError(`Invalid value for ${names.join(' or ')}: ${worded}`, names[0])
  }

  markUsed(key: string): void {
    this.#used.add(javaKeyOf(key))
  }

  unused(): string[] {
    return [...this.#written.keys()].filter((name) => !this.#used.has(javaKeyOf(name)))
  }

  ignore(key: string): void {
    this.markUsed(key)
    this.#ignored.add(javaKeyOf(key))
  }

  /** The values that were not passed to `ignore`, by the key as it was written. */
  notIgnored(): Map<string, unknown> {
    const names = [...this.#written.keys()].filter((name) => !this.#ignored.has(javaKeyOf(name)))
    return new Map(names.map((name) => [name, this.#given.get(javaKeyOf(name))]))
  }

  equals(other: Settings): boolean {
    const sameAt = (key: string): boolean =>
      other.#given.has(key) && String(this.#given.get(key)) === String(other.#given.get(key))
    return this.#given.size === other.#given.size && [...this.#given.keys()].every(sameAt)
  }

  /** What was given, safe to print. */
  printableEntries(): [string, string][] {
    return [...this.#written].map(([name, text]) => [printableName(name), printable(text ?? HIDDEN)])
  }

  #add(name: string, given: unknown, references: References): void {
    const key = javaKeyOf(name)
    if (!isKey(key)) {
      this.#given.set(name, given)
      this.#written.set(name, undefined)
      return
    }
    const { type } = DEFINITIONS[key]
    const resolved = typeof given === 'string' ? references.resolve(name, given) : given
    const spelled = translateSynonyms(key, this.isLibrdkafka ? translateValue(name, type, resolved) : resolved)
    const value = parseValue(name, DEFINITIONS[key], spelled, printableValue(type, given))
    const earlier = this.#sources.get(key) ?? []
    const comparable = (one: unknown): string => (key === 'sasl.mechanism' ? String(one).toUpperCase() : String(one))
    if (earlier.length > 0 && comparable(this.#given.get(key)) !== comparable(value))
      throw disagreement(earlier[0], name)
    this.#given.set(key, value)
    this.#sources.set(key, [...earlier, name])
    // A resolved reference may be a secret under any key, so the reference itself is printed.
    this.#written.set(name, printableValue(type, spelled === given ? value : (convert('string', given) ?? given)))
  }

  #refuseContradictions(): void {
    if (!this.#given.has('bootstrap.servers')) {
      const typo = [...this.#given.keys()].find((key) => nearest(key, ['bootstrap.servers', 'metadata.broker.list']))
      const hint = typo === undefined ? '' : `; is ${printable(typo)} meant as that?`
      throw new ConfigError(`Missing required configuration 'bootstrap.servers'${hint}`, 'bootstrap.servers')
    }
    const protocol = this.peek('group.protocol').toLowerCase()
    for (const key of REFUSED_BY_GROUP_PROTOCOL[protocol]) {
      if (this.has(key)) throw this.invalid(key, `it cannot be set when group.protocol is ${protocol}`)
    }
    // librdkafka accepts this, and commits nothing.
    if (this.#given.get('enable.auto.commit') === true && !this.#given.has('group.id') && !this.isLibrdkafka) {
      const { message } = this.invalid('enable.auto.commit', 'there is no group.id to commit for')
      throw new InvalidConfigurationError(message, 'enable.auto.commit')
    }
  }
}
