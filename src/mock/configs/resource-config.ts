import { refuseIf } from '../refusal.js'
import { Settings, type BrokerConfig, type ConfigValues } from './broker-config.js'
import { TOPIC_CONFIG_DEF } from './config-defs.js'
import { keyOf, parseValue, type ConfigDef } from './config-key.js'

export interface ResourceKind {
  name: 'topic' | 'group'
  definitions: ConfigDef
  /** Refuses values that are valid one by one, but not together or not on these brokers. */
  check(proposed: ResourceConfig, given: ReadonlyMap<string, string | null>): void
}

interface Store {
  values: ConfigValues
  given?: ConfigValues
}

const MAX_VALUE_LENGTH = 32_767

/** The settings of one topic or group. What it does not set comes from the brokers. */
export class ResourceConfig extends Settings {
  readonly kind: ResourceKind
  readonly broker: BrokerConfig
  readonly #store: Store

  constructor(kind: ResourceKind, broker: BrokerConfig, store: Store = { values: new Map() }) {
    super()
    this.kind = kind
    this.broker = broker
    this.#store = store
  }

  get changed(): ConfigValues {
    return this.#store.values
  }

  /** A topic's overrides as they were written, with the spaces and repeats that an append or a subtraction sees. */
  get given(): ConfigValues {
    return this.#store.given ?? this.changed
  }

  find(name: string): string | null {
    // The mock also reads settings that an older release lacks.
    const key = this.kind.definitions[name] ?? TOPIC_CONFIG_DEF[name]
    if (key === undefined) throw new Error(`Kafka has no ${this.kind.name} setting ${name}`)
    return this.#store.values.get(name) ?? this.broker.inherited(key)
  }

  /** Replaces all overrides. If one entry is invalid, it throws and changes nothing. */
  replace(entries: Iterable<readonly [name: string, value: string | null]>, validateOnly = false): void {
    const values = new Map<string, string>()
    const given = new Map(entries)
    for (const [name, value] of given) {
      const key = keyOf(this.kind.definitions, name)
      refuseIf(key === undefined, 'INVALID_CONFIG', `a ${this.kind.name} has no setting ${name}`)
      refuseIf(value === null, 'INVALID_CONFIG', `${name} cannot be null`)
      refuseIf(value!.length > MAX_VALUE_LENGTH, 'INVALID_CONFIG', `the value of ${name} is too long`)
      const parsed = parseValue(name, key!, value!)
      // Kafka describes an internal setting as it was given.
      values.set(name, key!.isInternal ? value! : parsed)
    }
    this.kind.check(new ResourceConfig(this.kind, this.broker, { values }), given)
    if (!validateOnly) Object.assign(this.#store, { values, given })
  }
}
