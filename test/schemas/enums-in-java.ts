// Where Kafka's jars have each table. Our word is Java's name in lower case, unless `rename` says otherwise.

import * as tables from '../../src/facts/enums.js'
import { NEWEST, OLDER } from '../../scripts/kafka/jars.js'

/** Java has these for a number that it does not know, and never sends them. */
const BUT_UNKNOWN = { UNKNOWN: null }

const CLASSES = {
  ISOLATION_LEVELS: ['common.IsolationLevel'],
  OFFSET_POSITIONS: [
    'common.requests.ListOffsetsRequest',
    { pattern: /^(.*)_TIMESTAMP$/, rename: { MAX: 'max_timestamp' } },
  ],
  COMPRESSION_TYPES: ['common.record.internal.CompressionType'],
  CONTROL_RECORD_TYPES: ['common.record.internal.ControlRecordType', { rename: BUT_UNKNOWN }],
  COORDINATOR_TYPES: ['common.requests.FindCoordinatorRequest$CoordinatorType'],
  ACL_RESOURCE_TYPES: ['common.resource.ResourceType', { rename: BUT_UNKNOWN }],
  ACL_PATTERN_TYPES: ['common.resource.PatternType', { rename: BUT_UNKNOWN }],
  ACL_PERMISSION_TYPES: ['common.acl.AclPermissionType', { rename: BUT_UNKNOWN }],
  ACL_OPERATIONS: ['common.acl.AclOperation', { rename: BUT_UNKNOWN }],
  CONFIG_RESOURCE_TYPES: ['common.config.ConfigResource$Type', { rename: BUT_UNKNOWN }],
  CONFIG_SOURCES: [
    'common.requests.DescribeConfigsResponse$ConfigSource',
    { pattern: /^(?:DYNAMIC_)?(.*?)(?:_CONFIG)?$/, rename: { DEFAULT_BROKER: 'cluster', STATIC_BROKER: 'static' } },
  ],
  CONFIG_TYPES: ['common.requests.DescribeConfigsResponse$ConfigType'],
  CONFIG_OPERATIONS: ['clients.admin.AlterConfigOp$OpType'],
  ELECTION_TYPES: ['common.ElectionType'],
  SCRAM_MECHANISMS: [
    'clients.admin.ScramMechanism',
    { rename: { ...BUT_UNKNOWN, SCRAM_SHA_256: 'SCRAM-SHA-256', SCRAM_SHA_512: 'SCRAM-SHA-512' } },
  ],
  QUOTA_MATCH_TYPES: [
    'common.requests.DescribeClientQuotasRequest',
    { pattern: /^MATCH_TYPE_(.*)$/, rename: { SPECIFIED: 'any' } },
  ],
  FEATURE_UPGRADE_TYPES: ['clients.admin.FeatureUpdate$UpgradeType', { rename: BUT_UNKNOWN }],
  ENDPOINT_TYPES: ['clients.admin.EndpointType', { rename: BUT_UNKNOWN }],
  SECURITY_PROTOCOLS: ['common.security.auth.SecurityProtocol', { keepsCase: true }],
  MEMBER_STATES: ['coordinator.group.modern.MemberState'],
  SHARE_ACQUIRE_MODES: ['clients.consumer.internals.ShareAcquireMode'],
  DELIVERY_STATES: ['server.share.fetch.RecordState'],
  STREAMS_STATUS_CODES: ['common.requests.StreamsGroupHeartbeatResponse$Status'],
  STREAMS_MEMBER_STATES: ['coordinator.group.streams.MemberState'],
  TOPOLOGY_DESCRIPTION_STATUSES: ['clients.admin.StreamsGroupTopologyDescriptionStatus'],
  TRANSACTION_STATES: ['coordinator.transaction.TransactionState'],
  FENCING_CHANGES: ['metadata.BrokerRegistrationFencingChange'],
  CONTROLLED_SHUTDOWN_CHANGES: ['metadata.BrokerRegistrationInControlledShutdownChange'],
  CONTROL_REQUEST_TYPES: ['common.requests.AbstractControlRequest$Type', { release: OLDER }],
  ZK_MIGRATION_STATES: ['metadata.migration.ZkMigrationState', { release: OLDER }],
}

/** Where Java has no enum, or one that lacks a number, the field's `about` text has them all. */
const ABOUT_TEXTS = {
  ACKS: ['Acks', /(?<none>-?\d+) for no ack.* (?<leader>-?\d+) for only the leader and (?<all>-?\d+) for the full ISR/],
  MEMBER_TYPES: [
    'MemberType',
    /(?<unknown>\S+) for unknown. (?<classic>\S+) for classic.*\. (?<consumer>\S+) for consumer/,
  ],
  ACKNOWLEDGE_TYPES: [
    'AcknowledgeTypes',
    /(?<gap>\d):Gap,(?<accept>\d):Accept,(?<release>\d):Release,(?<reject>\d):Reject,(?<renew>\d):Renew\.$/,
  ],
  TOPOLOGY_NODE_TYPES: ['NodeType', /(?<source>\d)=SOURCE, (?<processor>\d)=PROCESSOR, (?<sink>\d)=SINK\.$/],
  LEADER_RECOVERY_STATES: [
    'LeaderRecoveryState',
    /(?<no_change>\S+) if it didn't change; (?<recovered>\d) if .* recovered .*; (?<recovering>\d) if .* recovering/,
  ],
}

const fieldsIn = ({ fields = [], commonStructs = [] }) =>
  [...fields, ...commonStructs].flatMap((field) => [field, ...fieldsIn(field)])

/** `oracles` are by release, and `schemas` are Apache's. */
export async function checkEnums(t, oracles, schemas) {
  const found = {}
  for (const [name, [className, options = {}]] of Object.entries(CLASSES)) {
    const { pattern = /^(.*)$/, rename = {}, keepsCase, release = NEWEST } = options
    const constants = await oracles[release].ask('constants', { className: `org.apache.kafka.${className}` })
    const entries = Object.entries(constants).flatMap(([constant, number]) => {
      const stem = pattern.exec(constant)?.[1]
      if (stem === undefined || rename[stem] === null) return []
      return [[rename[stem] ?? (keepsCase ? stem : stem.toLowerCase()), number]]
    })
    found[name] = Object.fromEntries(entries)
  }
  const fields = schemas.flatMap(fieldsIn)
  for (const [name, [fieldName, pattern]] of Object.entries(ABOUT_TEXTS)) {
    const { about } = fields.find((field) => field.name === fieldName && pattern.test(field.about))
    const entries = Object.entries(pattern.exec(about).groups)
    found[name] = Object.fromEntries(entries.map(([word, number]) => [word, Number(number)]))
  }
  for (const [name, table] of Object.entries(tables)) t.strictSame(table, found[name], name)
}
