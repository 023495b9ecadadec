import { quote } from '../codec/describe.js'
import { KafkaWireError } from '../codec/errors.js'
import type { ConnectOptions } from '../node/connect.js'
import type { FetchManyOptions } from '../req/fetch.js'
import { connectOptionsOf, type ConnectSettings } from './connect-options.js'
import * as constants from './settings/constants.js'
import { ConfigError } from './settings/errors.js'
import { refuseIgnoredByClient } from './settings/ignored-settings.js'
import { describeNames } from './settings/key-names.js'
import { DEFINITIONS, JAVA_KEYS, isKey } from './settings/keys.js'
import { withOverrides } from './settings/librdkafka.js'
import { parseOffsetReset, type OffsetReset } from './settings/offset-reset.js'
import { parseSettings } from './settings/properties.js'
import { Settings, type ConfigProperties } from './settings/settings.js'

export type FetchSettings = Required<
  Pick<FetchManyOptions, 'minBytes' | 'maxBytes' | 'partitionMaxBytes' | 'maxWaitMs' | 'isolationLevel' | 'rackId'>
>

export interface ClassicGroup {
  protocol: 'classic'
  groupId: string
  /** The names for the protocols of `req.joinGroup`, such as `'range'`. A class that is not Kafka's keeps its name. */
  assignors: string[]
  heartbeatIntervalMs: number
  /** For `req.joinGroup`. */
  options: { groupInstanceId: string | null; sessionTimeoutMs: number; rebalanceTimeoutMs: number }
}

export interface ConsumerGroup {
  protocol: 'consumer'
  groupId: string
  /** For `req.consumerGroupHeartbeat`. */
  options: { groupInstanceId: string | null; rebalanceTimeoutMs: number; serverAssignor?: string; rackId?: string }
}

/** Options of `KafkaClient.connect`. */
export interface ClientSettings extends ConnectSettings {
  bootstrapServers: string[]
  dnsLookup: 'use_all_dns_ips' | 'resolve_canonical_bootstrap_servers_only'
  bootstrapResolveTimeoutMs: number
  connectTimeoutMaxMs: number
  reconnectBackoffMs: number
  reconnectBackoffMaxMs: number
  retryBackoffMs: number
  retryBackoffMaxMs: number
  idleTimeoutMs: number | null
  metadataMaxAgeMs: number
  excludeInternalTopics: boolean
  statsSamples: number
  statsPerBroker: boolean
  subscribe: FetchSettings & {
    checkCrc: boolean
    maxRecords: number
    allowAutoTopicCreation: boolean
    offsetReset?: OffsetReset
    groupId?: string
    autoCommit: boolean
    autoCommitIntervalMs?: number | null
  }
}

const ASSIGNOR_NAMES = new Map(
  Object.entries({
    Range: 'range',
    RoundRobin: 'roundrobin',
    Sticky: 'sticky',
    CooperativeSticky: 'cooperative-sticky',
  }).map(([type, name]) => [`org.apache.kafka.clients.consumer.${type}Assignor`, name]),
)

function commitOptionsOf(settings: Settings): { autoCommit: boolean; autoCommitIntervalMs?: number | null } {
  const switches = ['enable.auto.commit', 'enable.auto.offset.store', 'auto.commit.enable'] as const
  if (switches.map((key) => settings.read(key)).includes(false)) return { autoCommit: false }
  // In Java 0 commits at each poll.
  const isOff = settings.isLibrdkafka && settings.read('auto.commit.interval.ms') === 0
  return { autoCommit: true, autoCommitIntervalMs: isOff ? null : settings.readMs('auto.commit.interval.ms', 1) }
}

/** Java has the constants as static members. */
const WithConstants: (new () => object) & typeof constants = /* @__PURE__ */ Object.assign(class {}, constants)

/**
 * Checks the settings of Java's consumer or of librdkafka, and turns them into options for the builders, a connection
 * and the client. Each method marks the keys that it reads as used. Its constants have Java's names, such as
 * `GROUP_ID_CONFIG`. A getter returns null for a key with no value, and throws if the key has another type.
 *
 * librdkafka's words, such as `smallest`, always work. If there is a key that only librdkafka knows, kcat's rules apply too:
 *
 * - `t`, `f`, `1` and `0` are booleans, and a broker's port defaults to 9092.
 * - 0 turns off `auto.commit.interval.ms` and `connections.max.idle.ms`.
 * - The default assignors are `range` and `roundrobin`. All other defaults stay the same.
 * - A backslash in a file is literal, except before `:` and `=`, in inline PEM and in a list of brokers. If the file also
 *   has Java's keys for JAAS, stores or providers, this applies only to the lines with librdkafka's keys.
 */
export class ConsumerConfig extends WithConstants {
  readonly #settings: Settings

  constructor(properties: ConfigProperties) {
    super()
    this.#settings = new Settings(properties)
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
    const settings = this.#settings
    return {
      minBytes: settings.read('fetch.min.bytes'),
      maxBytes: settings.read('fetch.max.bytes'),
      partitionMaxBytes: settings.read('max.partition.fetch.bytes'),
      maxWaitMs: settings.read('fetch.max.wait.ms'),
      isolationLevel: settings.read('isolation.level') as FetchSettings['isolationLevel'],
      rackId: settings.read('client.rack'),
    }
  }

  /** For `rsp.fetched`. */
  decodeOptions(): { checkCrc: boolean } {
    return { checkCrc: this.#settings.read('check.crcs') }
  }

  /** For `req.listOffsets` and `req.listOffsetsMany`. */
  listOffsetsOptions(): { isolationLevel: 'read_committed' | 'read_uncommitted'; timeoutMs: number } {
    const isolationLevel = this.#settings.read('isolation.level') as 'read_committed' | 'read_uncommitted'
    return { isolationLevel, timeoutMs: this.#settings.read('request.timeout.ms') }
  }

  /** For `req.metadata`. */
  metadataOptions(): { allowAutoTopicCreation: boolean } {
    return { allowAutoTopicCreation: this.#settings.read('allow.auto.create.topics') }
  }

  /** What a member of the group needs, by its protocol. */
  group(): ClassicGroup | ConsumerGroup {
    const settings = this.#settings
    const groupId = settings.read('group.id')
    if (groupId === null)
      throw new ConfigError("Missing configuration 'group.id', which a group's requests need", 'group.id')
    const member = {
      groupInstanceId: settings.read('group.instance.id'),
      rebalanceTimeoutMs: settings.read('max.poll.interval.ms'),
    }
    if (settings.read('group.protocol').toLowerCase() === 'consumer') {
      const serverAssignor = settings.read('group.remote.assignor') || undefined
      return {
        protocol: 'consumer',
        groupId,
        options: { ...member, serverAssignor, rackId: settings.read('client.rack') || undefined },
      }
    }
    const [sessionTimeoutMs, heartbeatIntervalMs] = [
      settings.read('session.timeout.ms'),
      settings.read('heartbeat.interval.ms'),
    ]
    if (heartbeatIntervalMs >= sessionTimeoutMs) {
      throw settings.has('heartbeat.interval.ms')
        ? settings.invalid(
            'heartbeat.interval.ms',
            `it must be below the session timeout, which is ${sessionTimeoutMs}`,
          )
        : settings.invalid(
            'session.timeout.ms',
            `it must be above the heartbeat interval, which is ${heartbeatIntervalMs}`,
          )
    }
    const assignors = settings.read('partition.assignment.strategy').map((type) => ASSIGNOR_NAMES.get(type) ?? type)
    return { protocol: 'classic', groupId, assignors, heartbeatIntervalMs, options: { ...member, sessionTimeoutMs } }
  }

  /**
   * For `connect` of `kafka-wire/node`. It reads the files that the `ssl.*` keys name. It throws for a misspelt security
   * key, and for security settings with no `security.protocol`. Any other that has no effect gets a process warning.
   * The stores become Node's options `ca`, `cert` and `key`.
   *
   * An OAuth token is refreshed at the first login after the time that the `sasl.login.refresh.*` keys give, or after a
   * broker has refused it. While a refresh fails, the old token is used until it expires. Token requests are retried as in
   * Java, follow no redirect, and use the proxy of `NODE_USE_ENV_PROXY`.
   */
  connectOptions(): ConnectOptions {
    return connectOptionsOf(this.#settings)
  }

  /**
   * For `KafkaClient.connect`, which also takes the config itself. It also throws for a key that decides what is
   * committed, read or created, if that is misspelt or unsupported. Unsupported are interceptors, plugins,
   * `topic.blacklist`, `default.topic.config`, offsets in a file, and another `group.protocol.type` than `consumer`.
   */
  clientOptions(): ClientSettings {
    const settings = this.#settings
    refuseIgnoredByClient(settings)
    const idleTimeoutMs = settings.readMs('connections.max.idle.ms', -1)
    return {
      ...connectOptionsOf(settings),
      bootstrapServers: settings.read('bootstrap.servers')!,
      dnsLookup: settings.read('client.dns.lookup') as ClientSettings['dnsLookup'],
      bootstrapResolveTimeoutMs: settings.readMs('bootstrap.resolve.timeout.ms'),
      connectTimeoutMaxMs: settings.readMs('socket.connection.setup.timeout.max.ms', 1),
      reconnectBackoffMs: settings.readMs('reconnect.backoff.ms'),
      reconnectBackoffMaxMs: settings.readMs('reconnect.backoff.max.ms'),
      retryBackoffMs: settings.readMs('retry.backoff.ms'),
      retryBackoffMaxMs: settings.readMs('retry.backoff.max.ms'),
      idleTimeoutMs: idleTimeoutMs < 0 ? null : Math.max(1, idleTimeoutMs),
      metadataMaxAgeMs: settings.readMs('metadata.max.age.ms'),
      excludeInternalTopics: settings.read('exclude.internal.topics'),
      statsSamples: settings.read('metrics.num.samples'),
      statsPerBroker: settings.read('metrics.recording.level') !== 'INFO',
      subscribe: {
        ...this.fetchOptions(),
        ...this.decodeOptions(),
        ...this.metadataOptions(),
        maxRecords: settings.read('max.poll.records'),
        // After an offset out of range, the default `latest` would skip all remaining records.
        offsetReset: settings.has('auto.offset.reset')
          ? parseOffsetReset(settings.read('auto.offset.reset'))
          : undefined,
        groupId: settings.read('group.id') ?? undefined,
        ...commitOptionsOf(settings),
      },
    }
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

  /** What was given. Secrets, and the values of references and unknown keys, are hidden here and wherever the config is printed. */
  toJSON(): Record<string, string> {
    return Object.fromEntries(this.#settings.printableEntries())
  }

  override toString(): string {
    return ['ConsumerConfig:', ...this.#settings.printableEntries().map(([key, value]) => `  ${key} = ${value}`)].join(
      '\n',
    )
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
