// The fields that `send` never makes up. A schema's default is mostly 0 or empty, which would name broker 0, abort a
// transaction, or ask about nothing and get an answer that passes for "there are none".

import type { Api } from '../codec/api.js'
import { factsOf } from '../facts/apis.js'
import { TOPIC_NAME_FIELDS } from '../facts/places.js'
import type { Struct } from '../inspect/fields.js'
import type { AnyApi } from '../schemas/codecs/api-table.js'
import { lacking } from './body.js'
import { omissionsIn } from './builder-defaults.js'

const PRODUCER = 'transactionalId producerId producerEpoch'
const COMMITS = 'groupId topics name topicId partitions partitionIndex committedOffset'
const MEMBER = 'groupId memberId memberEpoch'
const SHARE_SESSION =
  'groupId memberId shareSessionEpoch topicId partitions partitionIndex firstOffset acknowledgeTypes'
const SHARE_STATE = 'groupId topics topicId partitions partition'
const LISTENERS = 'listeners name host port'
const QUORUM = 'topics topicName partitions partitionIndex'
const CONTROL = 'controllerId controllerEpoch topicStates topicName partitionStates partitionIndex'

/** Field names, each needed in every struct that has it in the request's version. */
export const REQUIRED_FIELDS: Record<AnyApi['name'], string> = {
  Produce: 'topicData name topicId partitionData index records',
  Fetch: 'topics topic topicId partitions',
  ListOffsets: 'topics name partitions timestamp',
  Metadata: '',
  LeaderAndIsr: `${CONTROL} ungroupedPartitionStates topicId leader leaderEpoch isr replicas`,
  StopReplica: `${CONTROL} ungroupedPartitions topics name partitionIndexes deletePartitions deletePartition`,
  UpdateMetadata: `${CONTROL} ungroupedPartitionStates leader leaderEpoch isr replicas liveBrokers id`,
  ControlledShutdown: 'brokerId',
  OffsetCommit: COMMITS,
  OffsetFetch: 'groupId groups topics name topicId partitionIndexes',
  FindCoordinator: 'key coordinatorKeys',
  JoinGroup: 'groupId protocols name',
  Heartbeat: 'groupId generationId memberId',
  LeaveGroup: 'groupId members memberId',
  SyncGroup: 'groupId generationId memberId assignment',
  DescribeGroups: 'groups',
  ListGroups: '',
  SaslHandshake: 'mechanism',
  ApiVersions: '',
  CreateTopics: 'topics name partitionIndex brokerIds value',
  DeleteTopics: 'topics topicNames name',
  DeleteRecords: 'topics name partitions partitionIndex offset',
  InitProducerId: '',
  OffsetForLeaderEpoch: 'topics topic partitions leaderEpoch',
  AddPartitionsToTxn: `transactions ${PRODUCER} topics name partitions
    v3AndBelowTransactionalId v3AndBelowProducerId v3AndBelowProducerEpoch v3AndBelowTopics`,
  AddOffsetsToTxn: `${PRODUCER} groupId`,
  EndTxn: `${PRODUCER} committed`,
  WriteTxnMarkers: 'markers producerId producerEpoch transactionResult topics name partitionIndexes',
  TxnOffsetCommit: `${PRODUCER} ${COMMITS}`,
  DescribeAcls: '',
  CreateAcls: 'creations resourceType resourceName principal operation',
  DeleteAcls: `filters resourceTypeFilter resourceNameFilter patternTypeFilter principalFilter hostFilter
    operation permissionType`,
  DescribeConfigs: 'resources resourceType resourceName',
  AlterConfigs: 'resources resourceType resourceName configs name value',
  AlterReplicaLogDirs: 'dirs path topics name partitions',
  DescribeLogDirs: 'topic partitions',
  SaslAuthenticate: 'authBytes',
  CreatePartitions: 'topics name count brokerIds',
  CreateDelegationToken: 'principalType principalName',
  RenewDelegationToken: 'hmac',
  ExpireDelegationToken: 'hmac',
  DescribeDelegationToken: 'principalType principalName',
  DeleteGroups: 'groupsNames',
  ElectLeaders: 'electionType topicPartitions topic partitions',
  IncrementalAlterConfigs: 'resources resourceType resourceName configs name configOperation value',
  AlterPartitionReassignments: 'topics name partitions partitionIndex replicas',
  ListPartitionReassignments: 'name partitionIndexes',
  OffsetDelete: 'groupId topics name partitions partitionIndex',
  DescribeClientQuotas: 'entityType match',
  AlterClientQuotas: 'entries entity entityType entityName ops key value',
  DescribeUserScramCredentials: 'name',
  AlterUserScramCredentials: 'upsertions name mechanism iterations salt saltedPassword',
  Vote: `${QUORUM} replicaId replicaEpoch lastOffset lastOffsetEpoch`,
  BeginQuorumEpoch: `${QUORUM} leaderId leaderEpoch`,
  EndQuorumEpoch: `${QUORUM} leaderId leaderEpoch`,
  DescribeQuorum: 'topicName partitions',
  AlterPartition: `brokerId ${QUORUM} topicId leaderEpoch partitionEpoch newIsr newIsrWithEpochs`,
  UpdateFeatures: 'featureUpdates feature maxVersionLevel',
  Envelope: 'requestData requestPrincipal',
  FetchSnapshot: 'topics name partitions snapshotId endOffset epoch',
  DescribeCluster: '',
  DescribeProducers: 'topics name partitionIndexes',
  BrokerRegistration: `brokerId clusterId incarnationId ${LISTENERS}`,
  BrokerHeartbeat: 'brokerId brokerEpoch wantFence wantShutDown',
  UnregisterBroker: 'brokerId',
  DescribeTransactions: 'transactionalIds',
  ListTransactions: '',
  AllocateProducerIds: 'brokerId brokerEpoch',
  ConsumerGroupHeartbeat: 'groupId memberEpoch topicId partitions',
  ConsumerGroupDescribe: 'groupIds',
  ControllerRegistration: `controllerId incarnationId ${LISTENERS}`,
  GetTelemetrySubscriptions: '',
  PushTelemetry: 'clientInstanceId subscriptionId metrics',
  AssignReplicasToDirs: 'brokerId brokerEpoch directories id topics topicId partitions partitionIndex',
  ListConfigResources: '',
  DescribeTopicPartitions: 'name topicName',
  ShareGroupHeartbeat: MEMBER,
  ShareGroupDescribe: 'groupIds',
  ShareFetch: SHARE_SESSION,
  ShareAcknowledge: SHARE_SESSION,
  AddRaftVoter: `voterId voterDirectoryId ${LISTENERS}`,
  RemoveRaftVoter: 'voterId voterDirectoryId',
  UpdateRaftVoter: `voterId voterDirectoryId ${LISTENERS}`,
  InitializeShareGroupState: `${SHARE_STATE} stateEpoch startOffset`,
  ReadShareGroupState: `${SHARE_STATE} leaderEpoch`,
  WriteShareGroupState: `${SHARE_STATE} stateEpoch leaderEpoch startOffset
    stateBatches firstOffset lastOffset deliveryState deliveryCount`,
  DeleteShareGroupState: SHARE_STATE,
  ReadShareGroupStateSummary: 'groupId topics topicId partitions',
  StreamsGroupHeartbeat: `${MEMBER} subtopologyId`,
  StreamsGroupDescribe: 'groupIds',
  DescribeShareGroupOffsets: 'groups groupId topicName partitions',
  AlterShareGroupOffsets: 'groupId topics topicName partitions partitionIndex startOffset',
  DeleteShareGroupOffsets: 'groupId topics topicName',
  StreamsGroupTopologyDescriptionUpdate: 'groupId memberId topologyEpoch topologyDescription',
  UnregisterController: 'controllerId',
}

/** Where another field of the struct does as well. */
const NOT_NEEDED: Record<string, (struct: Struct) => boolean> = {
  'DeleteTopics.name': ({ topicId }) => topicId !== undefined,
  'LeaveGroup.memberId': ({ groupInstanceId }) => typeof groupInstanceId === 'string',
  'AlterClientQuotas.value': ({ remove }) => remove === true,
  'AlterUserScramCredentials.upsertions': ({ deletions }) => deletions !== undefined,
}

const requiredIn = ({ name }: Api): Set<string> => new Set(REQUIRED_FIELDS[name as AnyApi['name']].split(/\s+/))

/** The paths of the required fields that the body leaves out and no builder has a default for. */
export function missingFields(api: Api, version: number, body: object): string[] {
  const names = requiredIn(api)
  const missing = new Set<string>()
  for (const { struct, name, path, value } of omissionsIn(api, version, body))
    if (value === undefined && names.has(name) && !NOT_NEEDED[`${api.name}.${name}`]?.(struct)) missing.add(path)
  return [...missing]
}

/** The paths that say what to change, were given, and would not be sent. A topic's name beside its id is no loss. */
export function droppedChanges(api: Api, version: number, body: object): string[] {
  const names = requiredIn(api)
  const isChange = (name: string): boolean => names.has(name) && ![...TOPIC_NAME_FIELDS, 'topicId'].includes(name)
  if (factsOf(api).effect === 'reads') return []
  return lacking(api, body, version).filter((path) => isChange(path.split('.').at(-1)!))
}
