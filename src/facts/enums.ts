// The protocol's enumerations, each from word to number. `enum-fields.ts` ties them to their fields.
// They are plain literals, so that a bundler drops those that a program does not use.

/** The `acks` of a Produce request. */
export const ACKS = { all: -1, leader: 1, none: 0 } as const

export const ISOLATION_LEVELS = { read_uncommitted: 0, read_committed: 1 } as const

/** The values of a ListOffsets request's `timestamp` that name a position in the log. The field holds them as `bigint`s. */
export const OFFSET_POSITIONS = {
  latest: -1,
  earliest: -2,
  max_timestamp: -3,
  earliest_local: -4,
  latest_tiered: -5,
  earliest_pending_upload: -6,
} as const

/** The codec of a client's telemetry, and of a record batch. */
export const COMPRESSION_TYPES = { none: 0, gzip: 1, snappy: 2, lz4: 3, zstd: 4 } as const

/** The type in the key of a control record. */
export const CONTROL_RECORD_TYPES = {
  abort: 0,
  commit: 1,
  leader_change: 2,
  snapshot_header: 3,
  snapshot_footer: 4,
  kraft_version: 5,
  kraft_voters: 6,
} as const

/** The `keyType` of FindCoordinator. */
export const COORDINATOR_TYPES = { group: 0, transaction: 1, share: 2 } as const

/** `any` is only for filters. */
export const ACL_RESOURCE_TYPES = {
  any: 1,
  topic: 2,
  group: 3,
  cluster: 4,
  transactional_id: 5,
  delegation_token: 6,
  user: 7,
} as const

/** `any` and `match` are only for filters. */
export const ACL_PATTERN_TYPES = { any: 1, match: 2, literal: 3, prefixed: 4 } as const

/** `any` is only for filters. */
export const ACL_PERMISSION_TYPES = { any: 1, deny: 2, allow: 3 } as const

/** `any` is only for filters. In authorized operations, each number is the position of a bit: see `operationsOf`. */
export const ACL_OPERATIONS = {
  any: 1,
  all: 2,
  read: 3,
  write: 4,
  create: 5,
  delete: 6,
  alter: 7,
  describe: 8,
  cluster_action: 9,
  describe_configs: 10,
  alter_configs: 11,
  idempotent_write: 12,
  create_tokens: 13,
  describe_tokens: 14,
  two_phase_commit: 15,
} as const

export const CONFIG_RESOURCE_TYPES = { topic: 2, broker: 4, broker_logger: 8, client_metrics: 16, group: 32 } as const

/** Where a config's value was set. `broker` and `cluster` are set at run time, and `static` in the broker's file. */
export const CONFIG_SOURCES = {
  unknown: 0,
  topic: 1,
  broker: 2,
  cluster: 3,
  static: 4,
  default: 5,
  broker_logger: 6,
  client_metrics: 7,
  group: 8,
} as const

export const CONFIG_TYPES = {
  unknown: 0,
  boolean: 1,
  string: 2,
  int: 3,
  short: 4,
  long: 5,
  double: 6,
  list: 7,
  class: 8,
  password: 9,
} as const

export const CONFIG_OPERATIONS = { set: 0, delete: 1, append: 2, subtract: 3 } as const

export const ELECTION_TYPES = { preferred: 0, unclean: 1 } as const

export const SCRAM_MECHANISMS = { 'SCRAM-SHA-256': 1, 'SCRAM-SHA-512': 2 } as const

/** How a filter of DescribeClientQuotas matches an entity's name. */
export const QUOTA_MATCH_TYPES = { exact: 0, default: 1, any: 2 } as const

export const FEATURE_UPGRADE_TYPES = { upgrade: 1, safe_downgrade: 2, unsafe_downgrade: 3 } as const

/** The kind of node that DescribeCluster lists. */
export const ENDPOINT_TYPES = { broker: 1, controller: 2 } as const

/** The protocol of a listener, as in `security.protocol`. */
export const SECURITY_PROTOCOLS = { PLAINTEXT: 0, SSL: 1, SASL_PLAINTEXT: 2, SASL_SSL: 3 } as const

/** The protocol that a member of a consumer group speaks. */
export const MEMBER_TYPES = { unknown: -1, classic: 0, consumer: 1 } as const

/** How far a member of a consumer group or a share group is from its target assignment. */
export const MEMBER_STATES = { stable: 0, unrevoked_partitions: 1, unreleased_partitions: 2, unknown: 127 } as const

/** What a share group's member says of a record. */
export const ACKNOWLEDGE_TYPES = { gap: 0, accept: 1, release: 2, reject: 3, renew: 4 } as const

export const SHARE_ACQUIRE_MODES = { batch_optimized: 0, record_limit: 1 } as const

/** The state of a record in a share group. */
export const DELIVERY_STATES = { available: 0, acquired: 1, acknowledged: 2, archiving: 3, archived: 4 } as const

/** The statuses in a StreamsGroupHeartbeat response. */
export const STREAMS_STATUS_CODES = {
  stale_topology: 0,
  missing_source_topics: 1,
  incorrectly_partitioned_topics: 2,
  missing_internal_topics: 3,
  shutdown_application: 4,
  assignment_delayed: 5,
  missing_client_tags: 6,
} as const

export const STREAMS_MEMBER_STATES = { stable: 1, unrevoked_tasks: 2, unreleased_tasks: 3, unknown: 127 } as const

export const TOPOLOGY_NODE_TYPES = { source: 1, processor: 2, sink: 3 } as const

export const TOPOLOGY_DESCRIPTION_STATUSES = { not_requested: 0, not_stored: 1, error: 2, available: 3 } as const

/** The state in a record of `__transaction_state`. The APIs give a state as text, such as `'PrepareCommit'`. */
export const TRANSACTION_STATES = {
  empty: 0,
  ongoing: 1,
  prepare_commit: 2,
  prepare_abort: 3,
  complete_commit: 4,
  complete_abort: 5,
  dead: 6,
  prepare_epoch_fence: 7,
} as const

/** A leader is `recovering` after an unclean election. `no_change` is only for a PartitionChangeRecord. */
export const LEADER_RECOVERY_STATES = { no_change: -1, recovered: 0, recovering: 1 } as const

/** The `fenced` of a BrokerRegistrationChangeRecord. */
export const FENCING_CHANGES = { unfence: -1, none: 0, fence: 1 } as const

/** The `inControlledShutdown` of a BrokerRegistrationChangeRecord. */
export const CONTROLLED_SHUTDOWN_CHANGES = { none: 0, in_controlled_shutdown: 1 } as const

/** Whether a LeaderAndIsr or UpdateMetadata request lists all partitions. */
export const CONTROL_REQUEST_TYPES = { unknown: 0, incremental: 1, full: 2 } as const

export const ZK_MIGRATION_STATES = { none: 0, migration: 1, pre_migration: 2, post_migration: 3, zk: 4 } as const
