/** @module kafka-wire/req */

export type { ChangeOptions, TimeoutOptions, ValidateOptions } from './admin-options.js'
export type { Configs } from './arguments.js'
export type { CommitOptions, OffsetToCommit } from './committed-offsets.js'
export { alterConfigs, describeConfigs } from './configs.js'
export type {
  ConfigResource,
  ConfigResourceType,
  ConfigsToDescribe,
  ConfigsToSet,
  DescribeConfigsOptions,
} from './configs.js'
export { findCoordinator, findCoordinatorMany, type CoordinatorType } from './coordinator.js'
export { fetch, fetchMany, type FetchEntry, type FetchManyOptions, type FetchOptions } from './fetch.js'
export type { IsolationLevel } from './isolation.js'
export { listOffsets, listOffsetsMany } from './list-offsets.js'
export type { ListOffsetsEntry, ListOffsetsManyOptions, ListOffsetsOptions, OffsetTime } from './list-offsets.js'
export { metadata, type MetadataOptions } from './metadata.js'
export { produce, produceMany } from './produce.js'
export type { Acks, ProduceEntry, ProduceManyOptions, ProduceOptions, ProduceRecords } from './produce.js'
export { createPartitions, createTopics, deleteTopics } from './topic-admin.js'
export type { Assignments, NewPartitions, NewTopic } from './topic-admin.js'
export type { Topic, TopicOrId, TopicPartition } from './topics.js'
export { addOffsetsToTxn, addPartitionsToTxn, endTxn, initProducerId, txnOffsetCommit } from './transactions.js'
export type { InitProducerIdOptions } from './transactions.js'
export type { Txn } from './txn.js'
export type { VersionChoice } from './version-choice.js'
export { createAcls, deleteAcls, describeAcls, type Acl, type AclFilter } from './acls.js'
export { heartbeat, joinGroup, leaveGroup, syncGroup } from './classic-groups.js'
export type { GroupMember, GroupProtocol, JoinGroupOptions, LeavingMember, MemberAssignment } from './classic-groups.js'
export { describeCluster, describeLogDirs, describeQuorum, updateFeatures } from './cluster.js'
export type { DescribeClusterOptions, FeatureUpdate } from './cluster.js'
export { incrementalAlterConfigs, listConfigResources, type ConfigChange, type ConfigsToChange } from './configs.js'
export { consumerGroupDescribe, deleteGroups, describeGroups, listGroups, shareGroupDescribe } from './group-admin.js'
export { streamsGroupDescribe, type StreamsGroupDescribeOptions } from './group-admin.js'
export type { DescribeGroupsOptions, ListGroupsOptions } from './group-admin.js'
export { consumerGroupHeartbeat, shareGroupHeartbeat } from './group-heartbeats.js'
export type { ConsumerGroupHeartbeatOptions, EpochMember, ShareGroupHeartbeatOptions } from './group-heartbeats.js'
export { offsetCommit, offsetDelete, offsetFetch, offsetFetchMany } from './group-offsets.js'
export type { OffsetFetchEntry, OffsetFetchManyOptions, OffsetFetchOptions } from './group-offsets.js'
export {
  apiVersions,
  saslAuthenticate,
  saslHandshake,
  type ApiVersionsOptions,
  type ClientSoftware,
} from './handshake.js'
export { deleteRecords, describeTopicPartitions, offsetForLeaderEpoch } from './partitions.js'
export type { DescribeTopicPartitionsOptions, EpochToFind, RecordsToDelete } from './partitions.js'
export {
  alterClientQuotas,
  describeClientQuotas,
  type QuotaChange,
  type QuotaEntity,
  type QuotaFilter,
} from './quotas.js'
export {
  alterPartitionReassignments,
  alterReplicaLogDirs,
  electLeaders,
  listPartitionReassignments,
} from './replicas.js'
export type { ElectionType, Reassignment, ReassignmentOptions, ReplicaLogDir } from './replicas.js'
export { alterUserScramCredentials, describeUserScramCredentials, scramCredential } from './scram.js'
export type { ScramChanges, ScramCredential, ScramDeletion, ScramMechanism } from './scram.js'
export { shareAcknowledge, shareFetch } from './share.js'
export type { Acknowledgement, ShareFetchOptions, SharePartition, ShareSession } from './share.js'
export {
  describeProducers,
  describeTransactions,
  listTransactions,
  writeTxnMarkers,
  type ListTransactionsOptions,
  type OpenTransaction,
} from './transaction-admin.js'
export {
  createDelegationToken,
  describeDelegationToken,
  expireDelegationToken,
  renewDelegationToken,
  type CreateDelegationTokenOptions,
  type ExpireDelegationTokenOptions,
  type RenewDelegationTokenOptions,
  type TokenHmac,
} from './delegation-tokens.js'
export { addRaftVoter, removeRaftVoter, unregisterBroker, unregisterController } from './nodes.js'
export type { AddRaftVoterOptions, NewRaftVoter, RaftVoter, RemoveRaftVoterOptions } from './nodes.js'
export { alterShareGroupOffsets, deleteShareGroupOffsets, describeShareGroupOffsets } from './share-offsets.js'
export type { ShareStartOffset } from './share-offsets.js'
