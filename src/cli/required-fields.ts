// The fields that `send` never makes up. A schema's default is mostly 0 or empty, which would name broker 0, abort a
// transaction, or ask about nothing and get an answer that passes for "there are none".

import type { Api } from '../codec/api.js'
import type { Struct } from '../inspect/fields.js'
import type { AnyApi } from '../schemas/codecs/api-table.js'
import { lacking } from './body.js'
import { omissionsIn } from './builder-defaults.js'

export interface Requirement {
  changesCluster: boolean
  /** Field names, each needed in every struct that has it in the request's version. */
  names: ReadonlySet<string>
}

const requirement =
  (changesCluster: boolean) =>
  (names = ''): Requirement => ({ changesCluster, names: new Set(names.split(/\s+/).filter(Boolean)) })
const [changes, reads] = [requirement(true), requirement(false)]

const PRODUCER = 'transactionalId producerId producerEpoch'
const COMMITS = 'groupId topics name topicId partitions partitionIndex committedOffset'
const MEMBER = 'groupId memberId memberEpoch'
const SHARE_SESSION =
  'groupId memberId shareSessionEpoch topicId partitions partitionIndex firstOffset acknowledgeTypes'
const SHARE_STATE = 'groupId topics topicId partitions partition'
const LISTENERS = 'listeners name host port'
const QUORUM = 'topics topicName partitions partitionIndex'
const CONTROL = 'controllerId controllerEpoch topicStates topicName partitionStates partitionIndex'

export const REQUIREMENTS: Record<AnyApi['name'], Requirement> = {
  Produce: changes('topicData name topicId partitionData index records'),
  Fetch: reads('topics topic topicId partitions'),
  ListOffsets: reads('topics name partitions timestamp'),
  Metadata: reads(),
  LeaderAndIsr: changes(`${CONTROL} ungroupedPartitionStates topicId leader leaderEpoch isr replicas`),
  StopReplica: changes(`${CONTROL} ungroupedPartitions topics name partitionIndexes deletePartitions deletePartition`),
  UpdateMetadata: changes(`${CONTROL} ungroupedPartitionStates leader leaderEpoch isr replicas liveBrokers id`),
  ControlledShutdown: changes('brokerId'),
  OffsetCommit: changes(COMMITS),
  OffsetFetch: reads('groupId groups topics name topicId partitionIndexes'),
  FindCoordinator: reads('key coordinatorKeys'),
  JoinGroup: changes('groupId protocols name'),
  Heartbeat: changes('groupId generationId memberId'),
  LeaveGroup: changes('groupId members memberId'),
  SyncGroup: changes('groupId generationId memberId assignment'),
  DescribeGroups: reads('groups'),
  ListGroups: reads(),
  SaslHandshake: reads('mechanism'),
  ApiVersions: reads(),
  CreateTopics: changes('topics name partitionIndex brokerIds value'),
  DeleteTopics: changes('topics topicNames name'),
  DeleteRecords: changes('topics name partitions partitionIndex offset'),
  InitProducerId: changes(),
  OffsetForLeaderEpoch: reads('topics topic partitions leaderEpoch'),
  AddPartitionsToTxn: changes(`transactions ${PRODUCER} topics name partitions
    v3AndBelowTransactionalId v3AndBelowProducerId v3AndBelowProducerEpoch v3AndBelowTopics`),
  AddOffsetsToTxn: changes(`${PRODUCER} groupId`),
  EndTxn: changes(`${PRODUCER} committed`),
  WriteTxnMarkers: changes('markers producerId producerEpoch transactionResult topics name partitionIndexes'),
  TxnOffsetCommit: changes(`${PRODUCER} ${COMMITS}`),
  DescribeAcls: reads(),
  CreateAcls: changes('creations resourceType resourceName principal operation'),
  DeleteAcls: changes(`filters resourceTypeFilter resourceNameFilter patternTypeFilter principalFilter hostFilter
    operation permissionType`),
  DescribeConfigs: reads('resources resourceType resourceName'),
  AlterConfigs: changes('resources resourceType resourceName configs name value'),
  AlterReplicaLogDirs: changes('dirs path topics name partitions'),
  DescribeLogDirs: reads('topic partitions'),
  SaslAuthenticate: reads('authBytes'),
  CreatePartitions: changes('topics name count brokerIds'),
  CreateDelegationToken: changes('maxLifetimeMs principalType principalName'),
  RenewDelegationToken: changes('hmac renewPeriodMs'),
  ExpireDelegationToken: changes('hmac expiryTimePeriodMs'),
  DescribeDelegationToken: reads('principalType principalName'),
  DeleteGroups: changes('groupsNames'),
  ElectLeaders: changes('electionType topicPartitions topic partitions'),
  IncrementalAlterConfigs: changes('resources resourceType resourceName configs name configOperation value'),
  AlterPartitionReassignments: changes('topics name partitions partitionIndex replicas'),
  ListPartitionReassignments: reads('name partitionIndexes'),
  OffsetDelete: changes('groupId topics name partitions partitionIndex'),
  DescribeClientQuotas: reads('entityType match'),
  AlterClientQuotas: changes('entries entity entityType entityName ops key value'),
  DescribeUserScramCredentials: reads('name'),
  AlterUserScramCredentials: changes('upsertions name mechanism iterations salt saltedPassword'),
  Vote: changes(`${QUORUM} replicaId replicaEpoch lastOffset lastOffsetEpoch`),
  BeginQuorumEpoch: changes(`${QUORUM} leaderId leaderEpoch`),
  EndQuorumEpoch: changes(`${QUORUM} leaderId leaderEpoch`),
  DescribeQuorum: reads('topicName partitions'),
  AlterPartition: changes(`brokerId ${QUORUM} topicId leaderEpoch partitionEpoch newIsr newIsrWithEpochs`),
  UpdateFeatures: changes('featureUpdates feature maxVersionLevel'),
  Envelope: changes('requestData requestPrincipal'),
  FetchSnapshot: reads('topics name partitions snapshotId endOffset epoch'),
  DescribeCluster: reads(),
  DescribeProducers: reads('topics name partitionIndexes'),
  BrokerRegistration: changes(`brokerId clusterId incarnationId ${LISTENERS}`),
  BrokerHeartbeat: changes('brokerId brokerEpoch wantFence wantShutDown'),
  UnregisterBroker: changes('brokerId'),
  DescribeTransactions: reads('transactionalIds'),
  ListTransactions: reads(),
  AllocateProducerIds: changes('brokerId brokerEpoch'),
  ConsumerGroupHeartbeat: changes('groupId memberEpoch topicId partitions'),
  ConsumerGroupDescribe: reads('groupIds'),
  ControllerRegistration: changes(`controllerId incarnationId ${LISTENERS}`),
  GetTelemetrySubscriptions: reads(),
  PushTelemetry: changes('clientInstanceId subscriptionId metrics'),
  AssignReplicasToDirs: changes('brokerId brokerEpoch directories id topics topicId partitions partitionIndex'),
  ListConfigResources: reads(),
  DescribeTopicPartitions: reads('name topicName'),
  ShareGroupHeartbeat: changes(MEMBER),
  ShareGroupDescribe: reads('groupIds'),
  ShareFetch: changes(SHARE_SESSION),
  ShareAcknowledge: changes(SHARE_SESSION),
  AddRaftVoter: changes(`voterId voterDirectoryId ${LISTENERS}`),
  RemoveRaftVoter: changes('voterId voterDirectoryId'),
  UpdateRaftVoter: changes(`voterId voterDirectoryId ${LISTENERS}`),
  InitializeShareGroupState: changes(`${SHARE_STATE} stateEpoch startOffset`),
  // It raises the partition's leader epoch, which fences the leader's own writes.
  ReadShareGroupState: changes(`${SHARE_STATE} leaderEpoch`),
  WriteShareGroupState: changes(`${SHARE_STATE} stateEpoch leaderEpoch startOffset
    stateBatches firstOffset lastOffset deliveryState deliveryCount`),
  DeleteShareGroupState: changes(SHARE_STATE),
  ReadShareGroupStateSummary: reads('groupId topics topicId partitions'),
  StreamsGroupHeartbeat: changes(`${MEMBER} subtopologyId`),
  StreamsGroupDescribe: reads('groupIds'),
  DescribeShareGroupOffsets: reads('groups groupId topicName partitions'),
  AlterShareGroupOffsets: changes('groupId topics topicName partitions partitionIndex startOffset'),
  DeleteShareGroupOffsets: changes('groupId topics topicName'),
  StreamsGroupTopologyDescriptionUpdate: changes('groupId memberId topologyEpoch topologyDescription'),
  UnregisterController: changes('controllerId'),
}

/** Where another field of the struct does as well. */
const NOT_NEEDED: Record<string, (struct: Struct) => boolean> = {
  'DeleteTopics.name': ({ topicId }) => topicId !== undefined,
  'LeaveGroup.memberId': ({ groupInstanceId }) => typeof groupInstanceId === 'string',
  'AlterClientQuotas.value': ({ remove }) => remove === true,
  'AlterUserScramCredentials.upsertions': ({ deletions }) => deletions !== undefined,
}

/** The paths of the required fields that the body leaves out and no builder has a default for. */
export function missingFields(api: Api, version: number, body: object): string[] {
  const { names } = REQUIREMENTS[api.name as AnyApi['name']]
  const missing = new Set<string>()
  for (const { struct, name, path, value } of omissionsIn(api, version, body))
    if (value === undefined && names.has(name) && !NOT_NEEDED[`${api.name}.${name}`]?.(struct)) missing.add(path)
  return [...missing]
}

/** The paths that say what to change, were given, and would not be sent. A topic's name beside its id is no loss. */
export function droppedChanges(api: Api, version: number, body: object): string[] {
  const { changesCluster, names } = REQUIREMENTS[api.name as AnyApi['name']]
  const isChange = (name: string): boolean => names.has(name) && !['name', 'topicName', 'topicId'].includes(name)
  return changesCluster ? lacking(api, body, version).filter((path) => isChange(path.split('.').at(-1)!)) : []
}
