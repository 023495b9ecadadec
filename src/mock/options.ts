import { checkObject } from '../codec/values.js'
import type { VersionsByApi } from '../conn/options.js'
import { TARGET_OPTIONS, type TargetOptions } from '../target/target.js'
import type { BrokerProperties } from './properties/broker-file.js'
import { SECURITY_OPTIONS, type MockSecurityOptions } from './security/security.js'

export interface MockTopicOptions {
  /** The default is 1. */
  partitions?: number
  /** The default is 3, or as many as there are brokers. */
  replicationFactor?: number
  configs?: Readonly<Record<string, string | number | boolean>>
}

/** With a `port`, the brokers take it and those after it. */
export interface MockClusterOptions extends TargetOptions, MockSecurityOptions {
  /**
   * A broker's `server.properties`, or one for each broker. It gives the listeners, their security, the authorizer and
   * the settings. Listeners stay on loopback unless `host` is given, and `port: 0` moves them to free ports. If `brokers`
   * asks for more brokers than there are files, the others take free ports.
   *
   * Besides the settings that `configs` takes, these keys apply:
   *
   * - `node.id`, `broker.id` and `broker.rack`.
   * - `listeners`, `advertised.listeners`, `listener.security.protocol.map`, `connections.max.idle.ms` and
   *   `socket.request.max.bytes`.
   * - Keystores and truststores in JKS, PKCS12 or PEM, `ssl.client.auth`, `ssl.principal.mapping.rules`, and the enabled
   *   protocols and cipher suites.
   * - `sasl.enabled.mechanisms`, `connections.max.reauth.ms`, and the `user_NAME` options of
   *   `listener.name.NAME.plain.sasl.jaas.config`.
   * - `authorizer.class.name` with Kafka's `StandardAuthorizer`, `super.users` and `allow.everyone.if.no.acl.found`.
   */
  properties?: BrokerProperties | readonly BrokerProperties[]
  /** The default is 1, or one for each file of `properties`. */
  brokers?: number
  /** The default is 1. */
  firstNodeId?: number
  /** Topics to create, each with its number of partitions or its options. The brokers lead the partitions in turn. */
  topics?: Readonly<Record<string, number | MockTopicOptions>>
  /** The highest versions to serve, such as `{ Fetch: 11 }`, or a release whose range of versions to serve, such as `'3.6'`. */
  versions?: VersionsByApi | string
  /**
   * Under `'manual'`, the timers of groups, locks, transactions and retention move only with `advanceTime`. Long polls,
   * throttles and injected delays always use real time. The default is `'real'`.
   */
  clock?: 'real' | 'manual'
  /** Whether it grants fetch sessions. The default is true. */
  fetchSessions?: boolean
  /** Settings of the brokers, such as `{ 'group.min.session.timeout.ms': 100 }`. */
  configs?: Readonly<Record<string, string | number | boolean>>
  /** The logs hold this much in all, and a write past that is refused. The default is 256 MiB. */
  maxLogBytes?: number
  /** For all partitions of a Produce together. Those past the limit get `MESSAGE_TOO_LARGE`. The default is 64 MiB. */
  maxDecompressedBytes?: number
}

/** A test may give a setting as a number or a boolean. */
export function configEntriesIn(path: string, configs: MockTopicOptions['configs'] = {}): [string, string][] {
  return Object.entries(checkObject(path, configs)).map(([name, value]) => [name, String(value)])
}

export function isBeforeKafka4({ versions }: MockClusterOptions): boolean {
  return typeof versions === 'string' && parseInt(versions) < 4
}

export const MOCK_OPTIONS = [
  ...TARGET_OPTIONS,
  ...SECURITY_OPTIONS,
  'properties',
  'brokers',
  'firstNodeId',
  'topics',
  'versions',
  'clock',
  'fetchSessions',
  'configs',
  'maxLogBytes',
  'maxDecompressedBytes',
] as const
