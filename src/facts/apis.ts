// What a client must know about each API, and Apache's schemas do not say.

import type { ApiName } from '../schemas/api-keys.js'

export interface ApiFacts {
  /**
   * The broker that serves it:
   * - `leader`: the leader of each partition.
   * - `group`, `transaction`, `share`: the coordinator of each group, transactional id or partition's share state.
   * - `resource`: the broker whose configs these are, and any broker for other resources.
   * - `all`: every broker, since each answers only for itself.
   * - `named`: a broker that the caller must name, since the request does not say which.
   * - `connection`: none in particular. It changes the state of the connection that carries it.
   */
  readonly goesTo:
    'any' | 'leader' | 'group' | 'transaction' | 'share' | 'controller' | 'resource' | 'all' | 'named' | 'connection'
  /**
   * - `reads`: it changes nothing.
   * - `idempotent`: it changes something, and a repeat has the same effect and gets a true answer.
   * - `changes`: a repeat could apply it twice, or report a failure of what succeeded.
   *
   * A body can make a difference, as a producer id does in a Produce. `effectOf` takes that into account.
   */
  readonly effect: 'reads' | 'idempotent' | 'changes'
  /**
   * It changes something in the everyday work of producers and consumers, or creates a topic. Any other API that changes
   * something may delete data or reconfigure the cluster.
   */
  readonly isRoutine?: true
  /** The broker may hold the request until records or other members arrive. */
  readonly waits?: true
  /** Of two requests about one partition, the later must also be applied later. */
  readonly isOrdered?: true
  /** The internal topic whose leaders each hold a share of the answer. */
  readonly stateTopic?: string
}

export const API_FACTS: Readonly<Record<ApiName, ApiFacts>> = {
  Produce: { goesTo: 'leader', effect: 'changes', isOrdered: true, isRoutine: true },
  Fetch: { goesTo: 'leader', effect: 'reads', waits: true },
  ListOffsets: { goesTo: 'leader', effect: 'reads' },
  Metadata: { goesTo: 'any', effect: 'reads' },
  LeaderAndIsr: { goesTo: 'named', effect: 'changes' },
  StopReplica: { goesTo: 'named', effect: 'changes' },
  UpdateMetadata: { goesTo: 'named', effect: 'changes' },
  ControlledShutdown: { goesTo: 'named', effect: 'changes' },
  OffsetCommit: { goesTo: 'group', effect: 'idempotent', isOrdered: true, isRoutine: true },
  OffsetFetch: { goesTo: 'group', effect: 'reads' },
  FindCoordinator: { goesTo: 'any', effect: 'reads' },
  JoinGroup: { goesTo: 'group', effect: 'changes', waits: true, isRoutine: true },
  Heartbeat: { goesTo: 'group', effect: 'idempotent', isRoutine: true },
  LeaveGroup: { goesTo: 'group', effect: 'changes', isRoutine: true },
  SyncGroup: { goesTo: 'group', effect: 'idempotent', waits: true, isRoutine: true },
  DescribeGroups: { goesTo: 'group', effect: 'reads' },
  ListGroups: { goesTo: 'all', effect: 'reads', stateTopic: '__consumer_offsets' },
  SaslHandshake: { goesTo: 'connection', effect: 'reads' },
  ApiVersions: { goesTo: 'any', effect: 'reads' },
  CreateTopics: { goesTo: 'controller', effect: 'changes', isRoutine: true },
  DeleteTopics: { goesTo: 'controller', effect: 'changes' },
  DeleteRecords: { goesTo: 'leader', effect: 'idempotent' },
  // A repeat takes a further id or epoch, and the answer names the one that counts.
  InitProducerId: { goesTo: 'transaction', effect: 'idempotent', isRoutine: true },
  OffsetForLeaderEpoch: { goesTo: 'leader', effect: 'reads' },
  AddPartitionsToTxn: { goesTo: 'transaction', effect: 'idempotent', isRoutine: true },
  AddOffsetsToTxn: { goesTo: 'transaction', effect: 'idempotent', isRoutine: true },
  EndTxn: { goesTo: 'transaction', effect: 'idempotent', isRoutine: true },
  // A second marker could end the producer's next transaction.
  WriteTxnMarkers: { goesTo: 'leader', effect: 'changes' },
  TxnOffsetCommit: { goesTo: 'group', effect: 'idempotent', isOrdered: true, isRoutine: true },
  DescribeAcls: { goesTo: 'any', effect: 'reads' },
  CreateAcls: { goesTo: 'any', effect: 'idempotent' },
  DeleteAcls: { goesTo: 'any', effect: 'changes' },
  DescribeConfigs: { goesTo: 'resource', effect: 'reads' },
  AlterConfigs: { goesTo: 'resource', effect: 'idempotent' },
  AlterReplicaLogDirs: { goesTo: 'named', effect: 'idempotent' },
  DescribeLogDirs: { goesTo: 'all', effect: 'reads' },
  SaslAuthenticate: { goesTo: 'connection', effect: 'reads' },
  CreatePartitions: { goesTo: 'controller', effect: 'changes' },
  CreateDelegationToken: { goesTo: 'any', effect: 'changes' },
  RenewDelegationToken: { goesTo: 'any', effect: 'changes' },
  ExpireDelegationToken: { goesTo: 'any', effect: 'changes' },
  DescribeDelegationToken: { goesTo: 'any', effect: 'reads' },
  DeleteGroups: { goesTo: 'group', effect: 'changes' },
  ElectLeaders: { goesTo: 'controller', effect: 'changes' },
  IncrementalAlterConfigs: { goesTo: 'resource', effect: 'idempotent' },
  AlterPartitionReassignments: { goesTo: 'controller', effect: 'changes' },
  ListPartitionReassignments: { goesTo: 'controller', effect: 'reads' },
  OffsetDelete: { goesTo: 'group', effect: 'idempotent', isOrdered: true },
  DescribeClientQuotas: { goesTo: 'any', effect: 'reads' },
  AlterClientQuotas: { goesTo: 'any', effect: 'idempotent' },
  DescribeUserScramCredentials: { goesTo: 'any', effect: 'reads' },
  AlterUserScramCredentials: { goesTo: 'controller', effect: 'changes' },
  Vote: { goesTo: 'named', effect: 'changes' },
  BeginQuorumEpoch: { goesTo: 'named', effect: 'changes' },
  EndQuorumEpoch: { goesTo: 'named', effect: 'changes' },
  DescribeQuorum: { goesTo: 'any', effect: 'reads' },
  AlterPartition: { goesTo: 'named', effect: 'changes' },
  UpdateFeatures: { goesTo: 'controller', effect: 'idempotent' },
  Envelope: { goesTo: 'named', effect: 'changes' },
  FetchSnapshot: { goesTo: 'named', effect: 'reads' },
  DescribeCluster: { goesTo: 'any', effect: 'reads' },
  DescribeProducers: { goesTo: 'leader', effect: 'reads' },
  BrokerRegistration: { goesTo: 'named', effect: 'changes' },
  BrokerHeartbeat: { goesTo: 'named', effect: 'changes' },
  UnregisterBroker: { goesTo: 'any', effect: 'changes' },
  DescribeTransactions: { goesTo: 'transaction', effect: 'reads' },
  ListTransactions: { goesTo: 'all', effect: 'reads', stateTopic: '__transaction_state' },
  AllocateProducerIds: { goesTo: 'named', effect: 'changes' },
  ConsumerGroupHeartbeat: { goesTo: 'group', effect: 'changes', isRoutine: true },
  ConsumerGroupDescribe: { goesTo: 'group', effect: 'reads' },
  ControllerRegistration: { goesTo: 'named', effect: 'changes' },
  GetTelemetrySubscriptions: { goesTo: 'any', effect: 'reads' },
  PushTelemetry: { goesTo: 'any', effect: 'changes', isRoutine: true },
  AssignReplicasToDirs: { goesTo: 'named', effect: 'changes' },
  ListConfigResources: { goesTo: 'any', effect: 'reads' },
  DescribeTopicPartitions: { goesTo: 'any', effect: 'reads' },
  ShareGroupHeartbeat: { goesTo: 'group', effect: 'changes', isRoutine: true },
  ShareGroupDescribe: { goesTo: 'group', effect: 'reads' },
  ShareFetch: { goesTo: 'leader', effect: 'changes', waits: true, isRoutine: true },
  ShareAcknowledge: { goesTo: 'leader', effect: 'changes', isRoutine: true },
  AddRaftVoter: { goesTo: 'any', effect: 'changes' },
  RemoveRaftVoter: { goesTo: 'any', effect: 'changes' },
  UpdateRaftVoter: { goesTo: 'named', effect: 'changes' },
  InitializeShareGroupState: { goesTo: 'share', effect: 'changes' },
  // It raises the partition's leader epoch, which fences the leader's own writes.
  ReadShareGroupState: { goesTo: 'share', effect: 'idempotent' },
  WriteShareGroupState: { goesTo: 'share', effect: 'changes' },
  DeleteShareGroupState: { goesTo: 'share', effect: 'changes' },
  ReadShareGroupStateSummary: { goesTo: 'share', effect: 'reads' },
  StreamsGroupHeartbeat: { goesTo: 'group', effect: 'changes', isRoutine: true },
  StreamsGroupDescribe: { goesTo: 'group', effect: 'reads' },
  DescribeShareGroupOffsets: { goesTo: 'group', effect: 'reads' },
  AlterShareGroupOffsets: { goesTo: 'group', effect: 'idempotent', isOrdered: true },
  DeleteShareGroupOffsets: { goesTo: 'group', effect: 'changes' },
  StreamsGroupTopologyDescriptionUpdate: { goesTo: 'group', effect: 'changes', isRoutine: true },
  UnregisterController: { goesTo: 'any', effect: 'changes' },
}

const OWN_API: ApiFacts = { goesTo: 'any', effect: 'changes' }

/** An API that Kafka does not have is taken to change something, and to go to any broker. */
export function factsOf({ name }: { name: string }): ApiFacts {
  return Object.hasOwn(API_FACTS, name) ? API_FACTS[name as ApiName] : OWN_API
}
