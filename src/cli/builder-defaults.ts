// What `send` gives the fields that were left out: the builders' defaults, since many of the schemas' are of no use.

import type { Api } from '../codec/api.js'
import { joinPath } from '../codec/errors.js'
import type { FieldSchema } from '../codec/field-schema.js'
import { LAST_VERSION_BY_NAME } from '../codec/protocol.js'
import {
  ACKNOWLEDGE_TYPES,
  ACKS,
  ACL_OPERATIONS,
  ACL_PATTERN_TYPES,
  ACL_PERMISSION_TYPES,
  ACL_RESOURCE_TYPES,
  CONFIG_OPERATIONS,
  ISOLATION_LEVELS,
  QUOTA_MATCH_TYPES,
} from '../facts/enums.js'
import { fieldsIn, has, knownFields, type Struct } from '../inspect/fields.js'
import { timeoutOf } from '../req/admin-options.js'
import { describeQuorum } from '../req/cluster.js'
import { apiVersions } from '../req/handshake.js'
import type { AnyApi } from '../schemas/codecs/api-table.js'
import { valuesAt } from './body.js'

/** A function gets the struct that has the field, and the whole body. Undefined leaves the schema's default. */
type Default = null | boolean | number | string | ((struct: Struct, body: Struct) => unknown)

const FETCH_BYTES = 1 << 20
const REBALANCE_TIMEOUT_MS = 300_000
const CONSUMER_REPLICA_ID = -1

const renews = (body: Struct): boolean =>
  valuesAt(body, 'topics.partitions.acknowledgementBatches.acknowledgeTypes').includes(ACKNOWLEDGE_TYPES.renew)
/** A broker refuses a renewal that would also fetch. */
const unlessRenewing = (value: number) => (body: Struct) => (body.isRenewAck || renews(body) ? undefined : value)
const onJoining = (value: unknown) => (body: Struct) => (body.memberEpoch ? undefined : value)

const ACKNOWLEDGING: Record<string, Default> = {
  isRenewAck: (body) => renews(body) || undefined,
  'topics.partitions.acknowledgementBatches.lastOffset': ({ firstOffset }) => firstOffset,
}

/** A list that is null asks for all. Only an API that reads may have that default. */
const DEFAULTS: Partial<Record<AnyApi['name'], Record<string, Default>>> = {
  Produce: { acks: ACKS.all, timeoutMs: 10_000 },
  Fetch: {
    maxWaitMs: 1000,
    maxBytes: FETCH_BYTES,
    isolationLevel: ISOLATION_LEVELS.read_committed,
    'topics.partitions.partitionMaxBytes': (_, { maxBytes }) => maxBytes ?? FETCH_BYTES,
  },
  ListOffsets: { replicaId: CONSUMER_REPLICA_ID, isolationLevel: ISOLATION_LEVELS.read_committed },
  Metadata: {
    topics: null,
    allowAutoTopicCreation: false,
    'topics.name': ({ topicId }) => (topicId ? null : undefined),
  },
  OffsetFetch: { topics: null, 'groups.topics': null, requireStable: true },
  JoinGroup: { sessionTimeoutMs: 45_000, rebalanceTimeoutMs: REBALANCE_TIMEOUT_MS, protocolType: 'consumer' },
  SyncGroup: { protocolType: 'consumer' },
  ApiVersions: {
    clientSoftwareName: () => apiVersions(3).body.clientSoftwareName,
    clientSoftwareVersion: () => apiVersions(3).body.clientSoftwareVersion,
  },
  CreateTopics: { 'topics.numPartitions': -1, 'topics.replicationFactor': -1 },
  CreatePartitions: { 'topics.assignments': null },
  InitProducerId: { transactionalId: null, transactionTimeoutMs: 60_000 },
  OffsetForLeaderEpoch: { replicaId: CONSUMER_REPLICA_ID },
  DescribeAcls: {
    resourceTypeFilter: ACL_RESOURCE_TYPES.any,
    resourceNameFilter: null,
    patternTypeFilter: ACL_PATTERN_TYPES.any,
    principalFilter: null,
    hostFilter: null,
    operation: ACL_OPERATIONS.any,
    permissionType: ACL_PERMISSION_TYPES.any,
  },
  CreateAcls: { 'creations.host': '*', 'creations.permissionType': ACL_PERMISSION_TYPES.allow },
  DescribeConfigs: { 'resources.configurationKeys': null },
  DescribeLogDirs: { topics: null },
  CreateDelegationToken: { maxLifetimeMs: -1 },
  RenewDelegationToken: { renewPeriodMs: -1 },
  ExpireDelegationToken: { expiryTimePeriodMs: -1 },
  DescribeDelegationToken: { owners: null },
  AddRaftVoter: { clusterId: null },
  RemoveRaftVoter: { clusterId: null },
  DescribeUserScramCredentials: { users: null },
  DescribeShareGroupOffsets: { 'groups.topics': null },
  IncrementalAlterConfigs: {
    'resources.configs.value': ({ configOperation }) =>
      configOperation === CONFIG_OPERATIONS.delete ? null : undefined,
  },
  DescribeClientQuotas: {
    'components.match': ({ matchType = QUOTA_MATCH_TYPES.exact }) =>
      matchType === QUOTA_MATCH_TYPES.exact ? undefined : null,
  },
  DescribeQuorum: { topics: () => describeQuorum(0).body.topics },
  ConsumerGroupHeartbeat: { rebalanceTimeoutMs: onJoining(REBALANCE_TIMEOUT_MS), topicPartitions: onJoining([]) },
  ShareFetch: {
    ...ACKNOWLEDGING,
    maxWaitMs: unlessRenewing(1000),
    maxBytes: unlessRenewing(FETCH_BYTES),
    maxRecords: unlessRenewing(500),
    batchSize: ({ maxRecords }) => maxRecords,
  },
  ShareAcknowledge: ACKNOWLEDGING,
}

export interface Omission {
  struct: Struct
  name: string
  path: string
  /** Undefined where no builder has a default. */
  value: unknown
}

/** Each field of the version that the body leaves out. A default may depend on those before it, once they are set. */
export function* omissionsIn(api: Api, version: number, body: object): Generator<Omission> {
  const defaults: Record<string, Default> = { timeoutMs: timeoutOf({}), ...DEFAULTS[api.name as AnyApi['name']] }
  function* visit(fields: readonly FieldSchema[], struct: Struct, parent: string): Generator<Omission> {
    for (const { name, fields: inner, nullableVersions } of fieldsIn(fields, version)) {
      const path = joinPath(parent, name)
      if (struct[name] !== undefined) {
        if (inner) for (const item of valuesAt(struct, name)) yield* visit(inner, item as Struct, path)
        continue
      }
      const rule = defaults[path]
      const value: unknown = typeof rule === 'function' ? rule(struct, body as Struct) : rule
      yield { struct, name, path, value: value === null && !has(nullableVersions, version) ? undefined : value }
    }
  }
  yield* visit(knownFields(api.request), body as Struct, '')
}

/** Fills `body` in place, and gives the values by their paths. */
export function fillDefaults(api: Api, version: number, body: object): Map<string, Set<unknown>> {
  const filled = new Map<string, Set<unknown>>()
  for (const { struct, name, path, value } of omissionsIn(api, version, body)) {
    if (value === undefined) continue
    struct[name] = value
    filled.set(path, (filled.get(path) ?? new Set()).add(value))
  }
  return filled
}

/** Where a later version needs a field that has no default, or answers with topic ids that the user did not give. */
export function lastUsableVersion(api: Api, body: Struct): number {
  if (api.name === 'SyncGroup' && body.protocolName === undefined && body.protocolType === undefined) return 4
  if (api.name === 'ConsumerGroupHeartbeat' && !body.memberId && !body.subscribedTopicRegex) return 0
  if (api.name === 'OffsetFetch' && valuesAt(body, 'groups').some((group) => !(group as Struct).topics))
    return LAST_VERSION_BY_NAME.OffsetFetch
  return api.maxVersion
}
