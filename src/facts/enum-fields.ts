// Which fields hold an enumeration or a bit field. Kafka's schemas say so only in prose.

import { API_KEYS } from '../schemas/api-keys.js'
import { ErrorCode } from '../schemas/errors.js'
import * as tables from './enums.js'
import { isErrorCode } from './places.js'
import type { EnumTable } from './words.js'

/** By table. Each entry is a message and the name of a field in it, at any depth. */
export const ENUM_FIELDS: Record<keyof typeof tables, readonly string[]> = {
  ACKS: ['ProduceRequest.acks'],
  ISOLATION_LEVELS: ['FetchRequest.isolationLevel', 'ListOffsetsRequest.isolationLevel'],
  OFFSET_POSITIONS: ['ListOffsetsRequest.timestamp'],
  COMPRESSION_TYPES: [
    'GetTelemetrySubscriptionsResponse.acceptedCompressionTypes',
    'PushTelemetryRequest.compressionType',
  ],
  // The key of a control record is read by hand, and has no fields.
  CONTROL_RECORD_TYPES: [],
  COORDINATOR_TYPES: ['FindCoordinatorRequest.keyType'],
  ACL_RESOURCE_TYPES: [
    'DescribeAclsRequest.resourceTypeFilter',
    'DescribeAclsResponse.resourceType',
    'CreateAclsRequest.resourceType',
    'DeleteAclsRequest.resourceTypeFilter',
    'DeleteAclsResponse.resourceType',
    'AccessControlEntryRecord.resourceType',
  ],
  ACL_PATTERN_TYPES: [
    'DescribeAclsRequest.patternTypeFilter',
    'DescribeAclsResponse.patternType',
    'CreateAclsRequest.resourcePatternType',
    'DeleteAclsRequest.patternTypeFilter',
    'DeleteAclsResponse.patternType',
    'AccessControlEntryRecord.patternType',
  ],
  ACL_PERMISSION_TYPES: [
    'DescribeAclsRequest.permissionType',
    'DescribeAclsResponse.permissionType',
    'CreateAclsRequest.permissionType',
    'DeleteAclsRequest.permissionType',
    'DeleteAclsResponse.permissionType',
    'AccessControlEntryRecord.permissionType',
  ],
  ACL_OPERATIONS: [
    'DescribeAclsRequest.operation',
    'DescribeAclsResponse.operation',
    'CreateAclsRequest.operation',
    'DeleteAclsRequest.operation',
    'DeleteAclsResponse.operation',
    'AccessControlEntryRecord.operation',
  ],
  CONFIG_RESOURCE_TYPES: [
    'DescribeConfigsRequest.resourceType',
    'DescribeConfigsResponse.resourceType',
    'AlterConfigsRequest.resourceType',
    'AlterConfigsResponse.resourceType',
    'IncrementalAlterConfigsRequest.resourceType',
    'IncrementalAlterConfigsResponse.resourceType',
    'ListConfigResourcesRequest.resourceTypes',
    'ListConfigResourcesResponse.resourceType',
    'ConfigRecord.resourceType',
  ],
  CONFIG_SOURCES: [
    'CreateTopicsResponse.configSource',
    'DescribeConfigsResponse.configSource',
    'DescribeConfigsResponse.source',
  ],
  CONFIG_TYPES: ['DescribeConfigsResponse.configType'],
  CONFIG_OPERATIONS: ['IncrementalAlterConfigsRequest.configOperation'],
  ELECTION_TYPES: ['ElectLeadersRequest.electionType'],
  SCRAM_MECHANISMS: [
    'DescribeUserScramCredentialsResponse.mechanism',
    'AlterUserScramCredentialsRequest.mechanism',
    'UserScramCredentialRecord.mechanism',
    'RemoveUserScramCredentialRecord.mechanism',
  ],
  QUOTA_MATCH_TYPES: ['DescribeClientQuotasRequest.matchType'],
  FEATURE_UPGRADE_TYPES: ['UpdateFeaturesRequest.upgradeType'],
  ENDPOINT_TYPES: ['DescribeClusterRequest.endpointType', 'DescribeClusterResponse.endpointType'],
  SECURITY_PROTOCOLS: [
    'UpdateMetadataRequest.securityProtocol',
    'BrokerRegistrationRequest.securityProtocol',
    'ControllerRegistrationRequest.securityProtocol',
    'RegisterBrokerRecord.securityProtocol',
    'RegisterControllerRecord.securityProtocol',
  ],
  MEMBER_TYPES: ['ConsumerGroupDescribeResponse.memberType'],
  MEMBER_STATES: ['ConsumerGroupCurrentMemberAssignmentValue.state', 'ShareGroupCurrentMemberAssignmentValue.state'],
  ACKNOWLEDGE_TYPES: ['ShareFetchRequest.acknowledgeTypes', 'ShareAcknowledgeRequest.acknowledgeTypes'],
  SHARE_ACQUIRE_MODES: ['ShareFetchRequest.shareAcquireMode'],
  DELIVERY_STATES: [
    'ReadShareGroupStateResponse.deliveryState',
    'WriteShareGroupStateRequest.deliveryState',
    'ShareSnapshotValue.deliveryState',
    'ShareUpdateValue.deliveryState',
  ],
  STREAMS_STATUS_CODES: ['StreamsGroupHeartbeatResponse.statusCode'],
  STREAMS_MEMBER_STATES: ['StreamsGroupCurrentMemberAssignmentValue.state'],
  TOPOLOGY_NODE_TYPES: [
    'StreamsGroupDescribeResponse.nodeType',
    'StreamsGroupTopologyDescriptionUpdateRequest.nodeType',
  ],
  TOPOLOGY_DESCRIPTION_STATUSES: ['StreamsGroupDescribeResponse.topologyDescriptionStatus'],
  TRANSACTION_STATES: ['TransactionLogValue.transactionStatus'],
  LEADER_RECOVERY_STATES: [
    'LeaderAndIsrRequest.leaderRecoveryState',
    'AlterPartitionRequest.leaderRecoveryState',
    'AlterPartitionResponse.leaderRecoveryState',
    'PartitionRecord.leaderRecoveryState',
    'PartitionChangeRecord.leaderRecoveryState',
  ],
  FENCING_CHANGES: ['BrokerRegistrationChangeRecord.fenced'],
  CONTROLLED_SHUTDOWN_CHANGES: ['BrokerRegistrationChangeRecord.inControlledShutdown'],
  CONTROL_REQUEST_TYPES: ['LeaderAndIsrRequest.type', 'UpdateMetadataRequest.type'],
  ZK_MIGRATION_STATES: ['ZkMigrationStateRecord.zkMigrationState'],
}

/** Each has a bit for each of `ACL_OPERATIONS`. */
export const BIT_FIELDS: readonly string[] = [
  'MetadataResponse.topicAuthorizedOperations',
  'MetadataResponse.clusterAuthorizedOperations',
  'DescribeClusterResponse.clusterAuthorizedOperations',
  'DescribeTopicPartitionsResponse.topicAuthorizedOperations',
  'DescribeGroupsResponse.authorizedOperations',
  'ConsumerGroupDescribeResponse.authorizedOperations',
  'ShareGroupDescribeResponse.authorizedOperations',
  'StreamsGroupDescribeResponse.authorizedOperations',
]

export const API_KEY_FIELDS: readonly string[] = ['RequestHeader.requestApiKey', 'ApiVersionsResponse.apiKey']

export interface FieldEnum {
  /** The export that has the words. */
  readonly name: string
  readonly table: EnumTable
  readonly isBitField?: true
}

const ERROR_CODES: FieldEnum = { name: 'ErrorCode', table: ErrorCode }
let byMessage: Map<string, Map<string, FieldEnum>> | undefined

function indexByMessage(): Map<string, Map<string, FieldEnum>> {
  const index = new Map<string, Map<string, FieldEnum>>()
  const tie = (fields: readonly string[], fieldEnum: FieldEnum): void => {
    for (const [message, field] of fields.map((entry) => entry.split('.')))
      index.set(message, (index.get(message) ?? new Map<string, FieldEnum>()).set(field, fieldEnum))
  }
  for (const [name, table] of Object.entries(tables)) tie(ENUM_FIELDS[name as keyof typeof tables], { name, table })
  tie(BIT_FIELDS, { name: 'ACL_OPERATIONS', table: tables.ACL_OPERATIONS, isBitField: true })
  tie(API_KEY_FIELDS, { name: 'apiByKey', table: API_KEYS })
  return index
}

/** What names the numbers of a field, such as `enumOf('ProduceRequest', 'acks')`. */
export function enumOf(messageName: string, fieldName: string): FieldEnum | undefined {
  if (isErrorCode(fieldName)) return ERROR_CODES
  return (byMessage ??= indexByMessage()).get(messageName)?.get(fieldName)
}
