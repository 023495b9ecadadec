// Kafka's schemas call a field ignorable if Java may leave it out of another version. Java's callers know when that is
// safe, and ours may not. Without the fields below, a request would do something else than it says.

import type { Field, MessageSchema } from './model.js'

/** Each field maps to null, or to the field that has the same data in the other versions. */
type KeptFields = Readonly<Record<string, string | null>>

const NAME_OR_ID = { name: 'topicId', topicId: 'name' }

const KEPT_FIELDS: Readonly<Record<string, KeptFields>> = {
  ProduceRequest: NAME_OR_ID,
  FetchRequest: {
    topic: 'topicId',
    topicId: 'topic',
    clusterId: null,
    isolationLevel: null,
    sessionId: null,
    currentLeaderEpoch: null,
    replicaDirectoryId: null,
  },
  ListOffsetsRequest: { currentLeaderEpoch: null },
  MetadataRequest: { topicId: 'name' },
  LeaderAndIsrRequest: {
    topicId: 'topicName',
    brokerEpoch: null,
    isNew: null,
    addingReplicas: null,
    removingReplicas: null,
  },
  StopReplicaRequest: { brokerEpoch: null },
  UpdateMetadataRequest: {
    topicId: 'topicName',
    v0Host: 'endpoints',
    v0Port: 'endpoints',
    endpoints: 'v0Host',
    brokerEpoch: null,
    offlineReplicas: null,
    listener: null,
    rack: null,
  },
  ControlledShutdownRequest: { brokerEpoch: null },
  OffsetCommitRequest: {
    ...NAME_OR_ID,
    generationIdOrMemberEpoch: null,
    memberId: null,
    retentionTimeMs: null,
    committedLeaderEpoch: null,
  },
  OffsetFetchRequest: { ...NAME_OR_ID, memberId: null, memberEpoch: null },
  JoinGroupRequest: { rebalanceTimeoutMs: null },
  ApiVersionsRequest: { clusterId: null, nodeId: null },
  DeleteTopicsRequest: { topicNames: null },
  OffsetForLeaderEpochRequest: { currentLeaderEpoch: null },
  WriteTxnMarkersRequest: { transactionVersion: null },
  TxnOffsetCommitRequest: { ...NAME_OR_ID, committedLeaderEpoch: null },
  VoteRequest: { voterId: null, replicaDirectoryId: null, voterDirectoryId: null },
  BeginQuorumEpochRequest: { voterId: null, voterDirectoryId: null, leaderEndpoints: null },
  EndQuorumEpochRequest: {
    preferredSuccessors: 'preferredCandidates',
    preferredCandidates: 'preferredSuccessors',
    leaderEndpoints: null,
  },
  AlterPartitionRequest: { topicName: 'topicId', topicId: 'topicName' },
  FetchSnapshotRequest: { replicaDirectoryId: null },
  BrokerRegistrationRequest: { logDirs: null, previousBrokerEpoch: null },
  ShareFetchRequest: { shareAcquireMode: null },
  WriteShareGroupStateRequest: { deliveryCompleteCount: null },
}

/** Undefined if the field may be dropped. Otherwise it may be dropped only where its `twin` is filled. */
export function keptField(message: MessageSchema, field: Field): { twin: string | null } | undefined {
  const kept = Object.hasOwn(KEPT_FIELDS, message.name) ? KEPT_FIELDS[message.name] : {}
  return field.ignorable && Object.hasOwn(kept, field.name) ? { twin: kept[field.name] } : undefined
}
