// From settings to the options of the layers that honour them.

import type { ConnectOptions } from '../node/connect.js'
import type { FetchManyOptions } from '../req/fetch.js'
import type { ConfigValues } from './settings/config-values.js'
import { ConfigError } from './settings/errors.js'
import {
  refuseIgnoredByClient,
  refuseMisspeltSecurity,
  refuseUnnamedProtocol,
  unusedSecurityWarning,
} from './settings/ignored-settings.js'
import { translateLogin } from './logins/librdkafka.js'
import { parseOffsetReset, type OffsetReset } from './settings/offset-reset.js'
import { outsidePool } from './settings/outside-pool.js'
import { saslOf } from './logins/sasl.js'
import { tlsOf } from './tls/options.js'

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
export interface ClientSettings extends Omit<ConnectOptions, 'onEvent' | 'supervisor' | 'unrefWhenIdle'> {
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

export function isolationLevelOf(settings: ConfigValues): 'read_committed' | 'read_uncommitted' {
  return settings.read('isolation.level') as 'read_committed' | 'read_uncommitted'
}

export function fetchOptionsOf(settings: ConfigValues): FetchSettings {
  return {
    minBytes: settings.read('fetch.min.bytes'),
    maxBytes: settings.read('fetch.max.bytes'),
    partitionMaxBytes: settings.read('max.partition.fetch.bytes'),
    maxWaitMs: settings.read('fetch.max.wait.ms'),
    isolationLevel: isolationLevelOf(settings),
    rackId: settings.read('client.rack'),
  }
}

export function groupOf(settings: ConfigValues): ClassicGroup | ConsumerGroup {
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
      ? settings.refuse('heartbeat.interval.ms', `it must be below the session timeout, which is ${sessionTimeoutMs}`)
      : settings.refuse(
          'session.timeout.ms',
          `it must be above the heartbeat interval, which is ${heartbeatIntervalMs}`,
        )
  }
  const assignors = settings.read('partition.assignment.strategy').map((type) => ASSIGNOR_NAMES.get(type) ?? type)
  return { protocol: 'classic', groupId, assignors, heartbeatIntervalMs, options: { ...member, sessionTimeoutMs } }
}

export function connectOptionsOf(
  settings: ConfigValues,
  warn = (message: string): void => process.emitWarning(message, { code: 'KAFKA_WIRE_CONFIG' }),
): Omit<ConnectOptions, 'onEvent' | 'supervisor' | 'unrefWhenIdle'> {
  refuseMisspeltSecurity(settings)
  refuseUnnamedProtocol(settings)
  const protocol = settings.read('security.protocol').toUpperCase()
  if (protocol.startsWith('SASL')) translateLogin(settings)
  const options = {
    clientId: settings.read('client.id'),
    responseTimeoutMs: settings.readMs('request.timeout.ms', 1),
    operationTimeoutMs: settings.readMs('default.api.timeout.ms', 1),
    connectTimeoutMs: settings.readMs('socket.connection.setup.timeout.ms', 1),
    statsIntervalMs: settings.readMs('metrics.sample.window.ms', 1),
    tls: protocol.endsWith('SSL') && outsidePool(() => tlsOf(settings)),
    sasl: protocol.startsWith('SASL') ? outsidePool(() => saslOf(settings)) : undefined,
  }
  const warning = unusedSecurityWarning(settings)
  if (warning !== undefined && warning !== settings.warning) warn((settings.warning = warning))
  return options
}

function commitOptionsOf(settings: ConfigValues): { autoCommit: boolean; autoCommitIntervalMs?: number | null } {
  const switches = ['enable.auto.commit', 'enable.auto.offset.store', 'auto.commit.enable'] as const
  if (switches.map((key) => settings.read(key)).includes(false)) return { autoCommit: false }
  // In Java 0 commits at each poll.
  const isOff = settings.isLibrdkafka && settings.read('auto.commit.interval.ms') === 0
  return { autoCommit: true, autoCommitIntervalMs: isOff ? null : settings.readMs('auto.commit.interval.ms', 1) }
}

export function clientOptionsOf(settings: ConfigValues): ClientSettings {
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
      ...fetchOptionsOf(settings),
      checkCrc: settings.read('check.crcs'),
      maxRecords: settings.read('max.poll.records'),
      allowAutoTopicCreation: settings.read('allow.auto.create.topics'),
      // As a policy, the default `latest` would skip all that is left after an offset out of range.
      offsetReset: settings.has('auto.offset.reset') ? parseOffsetReset(settings.read('auto.offset.reset')) : undefined,
      groupId: settings.read('group.id') ?? undefined,
      ...commitOptionsOf(settings),
    },
  }
}
