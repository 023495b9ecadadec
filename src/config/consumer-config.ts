import { quote } from '../codec/describe.js'
import { KafkaWireError } from '../codec/errors.js'
import type { ConnectOptions } from '../node/connect.js'
import * as constants from './settings/constants.js'
import { ConfigValues, type ConfigProperties } from './settings/config-values.js'
import { ConfigError } from './settings/errors.js'
import { describeNames } from './settings/key-names.js'
import { DEFINITIONS, JAVA_KEYS, isKey } from './settings/known-keys.js'
import { withOverrides } from './settings/librdkafka.js'
import { clientOptionsOf, connectOptionsOf, fetchOptionsOf, groupOf, isolationLevelOf } from './options.js'
import type { ClassicGroup, ClientSettings, ConsumerGroup, FetchSettings } from './options.js'
import { parseSettings } from './settings/properties.js'

/** Java has the constants as static members. */
const WithConstants: (new () => object) & typeof constants = /* @__PURE__ */ Object.assign(class {}, constants)

/**
 * The settings of Java's consumer or of librdkafka, checked, as options for the builders, a connection and the client. Whatever reads a
 * key marks it as used.
 */
export class ConsumerConfig extends WithConstants {
  readonly #settings: ConfigValues

  constructor(properties: ConfigProperties) {
    super()
    this.#settings = new ConfigValues(properties)
  }

  /** From the text or bytes of a `.properties` file or of kcat's. `overrides` go on top, as a tool's flags do. */
  static parse(source: string | Uint8Array, overrides: ConfigProperties = {}): ConsumerConfig {
    const entries = overrides instanceof Map ? overrides : Object.entries(overrides)
    return new ConsumerConfig(withOverrides(parseSettings(source), entries))
  }

  /** Java's keys. */
  static configNames(): Set<string> {
    return new Set(Object.keys(JAVA_KEYS))
  }

  getShort(key: string): number | null {
    return this.#get(key, 'short')
  }

  getInt(key: string): number | null {
    return this.#get(key, 'int')
  }

  getLong(key: string): bigint | null {
    return this.#get(key, 'long')
  }

  getDouble(key: string): number | null {
    return this.#get(key, 'double')
  }

  getList(key: string): string[] | null {
    return this.#get(key, 'list')
  }

  getBoolean(key: string): boolean | null {
    return this.#get(key, 'boolean')
  }

  getString(key: string): string | null {
    return this.#get(key, 'string')
  }

  /** For `req.fetch` and `req.fetchMany`. */
  fetchOptions(): FetchSettings {
    return fetchOptionsOf(this.#settings)
  }

  /** For `rsp.fetched`. */
  decodeOptions(): { checkCrc: boolean } {
    return { checkCrc: this.#settings.read('check.crcs') }
  }

  /** For `req.listOffsets` and `req.listOffsetsMany`. */
  listOffsetsOptions(): { isolationLevel: 'read_committed' | 'read_uncommitted'; timeoutMs: number } {
    return { isolationLevel: isolationLevelOf(this.#settings), timeoutMs: this.#settings.read('request.timeout.ms') }
  }

  /** For `req.metadata`. */
  metadataOptions(): { allowAutoTopicCreation: boolean } {
    return { allowAutoTopicCreation: this.#settings.read('allow.auto.create.topics') }
  }

  /** What a member of the group needs, by its protocol. */
  group(): ClassicGroup | ConsumerGroup {
    return groupOf(this.#settings)
  }

  /**
   * For `connect` of `kafka-wire/node`. It reads the files that the `ssl.*` keys name. It throws for a misspelt security
   * key, and for security settings with no `security.protocol`. Any other that has no effect gets a process warning.
   */
  connectOptions(): ConnectOptions {
    return connectOptionsOf(this.#settings)
  }

  /**
   * For `KafkaClient.connect`, which also takes the config itself. It also throws for a key that decides what is
   * committed, read or created, if that is misspelt or cannot have its effect.
   */
  clientOptions(): ClientSettings {
    return clientOptionsOf(this.#settings)
  }

  /** For a dialer that can set them. -1 leaves a size to the system. */
  socketOptions(): { sendBufferBytes: number; receiveBufferBytes: number } {
    return {
      sendBufferBytes: this.#settings.read('send.buffer.bytes'),
      receiveBufferBytes: this.#settings.read('receive.buffer.bytes'),
    }
  }

  /** The keys that were given, and that nothing has read or ignored. */
  unused(): Set<string> {
    return new Set(this.#settings.unused())
  }

  /** Says that a key may have no effect, so that it gets no warning and no error for that. */
  ignore(key: string): void {
    this.#settings.ignore(key)
  }

  /** Logs one line if any key is unused, with no values. */
  logUnused(log: (line: string) => void = console.warn): void {
    const keys = this.#settings.unused()
    if (keys.length > 0) log(`These settings were given and are not used: ${describeNames(keys, Infinity)}`)
  }

  /** Whether both were given the same keys with the same values. */
  equals(other: unknown): boolean {
    return other instanceof ConsumerConfig && this.#settings.equals(other.#settings)
  }

  /** What was given. Secrets and the values of unknown keys are hidden, here and wherever the config is printed. */
  toJSON(): Record<string, string> {
    return Object.fromEntries(this.#settings.shownEntries())
  }

  override toString(): string {
    return ['ConsumerConfig:', ...this.#settings.shownEntries().map(([key, value]) => `  ${key} = ${value}`)].join('\n')
  }

  /** @internal */
  [Symbol.for('nodejs.util.inspect.custom')](): string {
    return this.toString()
  }

  #get<Value>(key: string, type: string): Value | null {
    if (!isKey(key)) throw new ConfigError(`Unknown configuration ${quote(String(key))}`, key)
    const actual = DEFINITIONS[key].type
    if (actual !== type)
      throw new KafkaWireError('ILLEGAL_ARGUMENT', `Configuration '${key}' has the type ${actual}, not ${type}`)
    return this.#settings.read(key) as Value | null
  }
}
