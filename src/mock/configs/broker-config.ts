import { CONFIG_SOURCES } from '../../facts/enums.js'
import { BROKER_CONFIG_DEF } from './config-defs.js'
import { keyOf, parseValue, type ConfigDef, type ConfigKey } from './config-key.js'

export type ConfigValues = ReadonlyMap<string, string>

export interface Synonym {
  name: string
  value: string | null
  source: number
}

/** Values as they were given, by their source. */
export type BrokerLayers = Record<'broker' | 'cluster' | 'static', ConfigValues>

export abstract class Settings {
  /** Null for a setting with no value. */
  abstract find(name: string): string | null

  get(name: string): string {
    return this.find(name) ?? ''
  }

  number(name: string): number {
    return Number(this.find(name))
  }
}

/** A broker's settings, each from the strongest source that has it. */
export class BrokerConfig extends Settings {
  /** Those of the release that the mock stands for. */
  readonly definitions: ConfigDef
  #layers: BrokerLayers
  readonly #values = new Map<string, string | null>()
  readonly #inherited = new Map<ConfigKey, string | null>()

  constructor(definitions: ConfigDef, layers: BrokerLayers) {
    super()
    this.definitions = definitions
    this.#layers = layers
  }

  get layers(): BrokerLayers {
    return this.#layers
  }

  set layers(layers: BrokerLayers) {
    this.#layers = layers
    this.#values.clear()
    this.#inherited.clear()
  }

  find(name: string): string | null {
    if (!this.#values.has(name)) {
      const key = this.#keyOf(name)
      const given = this.#layers.broker.get(name) ?? this.#layers.cluster.get(name) ?? this.#layers.static.get(name)
      this.#values.set(name, given === undefined ? (key.default ?? null) : parseValue(name, key, given))
    }
    return this.#values.get(name)!
  }

  /** The value of a topic's or a group's setting where it is not set. */
  inherited(key: ConfigKey): string | null {
    let value = this.#inherited.get(key)
    if (value === undefined) this.#inherited.set(key, (value = this.#inherit(key)))
    return value
  }

  /** Each place where the setting has a value, the strongest first. */
  synonymsOf(name: string): Synonym[] {
    const names = keyOf(this.definitions, name)?.synonyms ?? [name]
    const synonyms = (source: keyof typeof CONFIG_SOURCES, valueOf: (name: string) => string | undefined): Synonym[] =>
      names.flatMap((each) => {
        const value = valueOf(each)
        return value === undefined ? [] : { name: each, value, source: CONFIG_SOURCES[source] }
      })
    const all = [
      ...(['broker', 'cluster', 'static'] as const).flatMap((source) =>
        synonyms(source, (each) => this.#layers[source].get(each)),
      ),
      ...synonyms('default', (each) => keyOf(this.definitions, each)?.default),
    ]
    // Kafka's list starts where the name itself has a value.
    const start = all.findIndex((synonym) => synonym.name === name)
    return start === -1 ? [] : all.slice(start)
  }

  isSet(name: string): boolean {
    return Object.values(this.#layers).some((values: ConfigValues) => values.has(name))
  }

  /** The mock also reads settings that an older release lacks. */
  #keyOf(name: string): ConfigKey {
    const key = keyOf(this.definitions, name) ?? keyOf(BROKER_CONFIG_DEF, name)
    if (key === undefined) throw new Error(`Kafka has no broker setting ${name}`)
    return key
  }

  #inherit(key: ConfigKey): string | null {
    const first = key.synonyms?.[0]
    if (first === undefined) return key.default ?? null
    const name = (this.#keyOf(first).synonyms ?? [first]).find((each) => this.find(each) !== null)!
    const { type, unitMs } = this.#keyOf(name)
    const value = this.get(name)
    if (first === 'log.retention.ms' && Number(value) < 0) return '-1'
    if (unitMs !== undefined) return String(Number(value) * unitMs)
    // A group has one assignor, which is the first of the broker's.
    return type === 'list' && key.type !== 'list' ? value.split(',')[0] : value
  }
}
