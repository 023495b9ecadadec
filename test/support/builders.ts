import { req } from 'kafka-wire'
import { ORDERS, TOPIC_ID, TXN } from './versions.js'

export const BYTES = Uint8Array.of(1)
export const P = { topic: ORDERS, partition: 0 }
export const MEMBER = { generationId: 1, memberId: 'm', protocolName: 'range' }
export const JOINING = { memberId: 'm', memberEpoch: 0 }
export const SESSION = { memberId: 'm', sessionEpoch: 0 }
export const PROTOCOLS = [{ name: 'range', metadata: BYTES }]
export const ACL = { resourceType: 'topic', resourceName: 'a', principal: 'User:a', operation: 'read' }
export const RESOURCE = { type: 'topic', name: 'a' }
export const OPEN = { ...P, producerId: 7, producerEpoch: 1, coordinatorEpoch: 2 }
export const TOKEN = { hmac: BYTES }
export const VOTER = { nodeId: 2, directoryId: TOPIC_ID }
const txnAt = (version, firstOfFlow2) => ({ ...TXN, flow: version >= firstOfFlow2 ? 2 : 1 })

/** The least that each builder needs, after the version. */
export const ARGUMENTS = {
  addOffsetsToTxn: [TXN, 'g'],
  addPartitionsToTxn: [TXN, [P]],
  addRaftVoter: [{ ...VOTER, listeners: [{ name: 'CONTROLLER', host: 'h', port: 1 }] }],
  alterClientQuotas: [[{ entity: { user: 'a' }, quotas: { rate: 1 } }]],
  alterConfigs: [[{ ...RESOURCE, configs: { a: 'b' } }]],
  alterPartitionReassignments: [[{ ...P, replicas: [1] }]],
  alterReplicaLogDirs: [[{ ...P, logDir: '/data' }]],
  alterShareGroupOffsets: ['g', [{ ...P, offset: 1 }]],
  alterUserScramCredentials: [{ deletions: [{ user: 'a', mechanism: 'SCRAM-SHA-256' }] }],
  apiVersions: [],
  consumerGroupDescribe: [['g']],
  consumerGroupHeartbeat: ['g', JOINING],
  createAcls: [[ACL]],
  createDelegationToken: [],
  createPartitions: [[{ name: 'a', count: 2 }]],
  createTopics: [[{ name: 'a', numPartitions: 1, replicationFactor: 1 }]],
  deleteAcls: [[{ resourceType: 'any' }]],
  deleteGroups: [['g']],
  deleteRecords: [[{ ...P, offset: 1 }]],
  deleteShareGroupOffsets: ['g', [ORDERS]],
  deleteTopics: [[ORDERS]],
  describeAcls: [],
  describeClientQuotas: [],
  describeCluster: [],
  describeConfigs: [[RESOURCE]],
  describeDelegationToken: ['all'],
  describeGroups: [['g']],
  describeLogDirs: [[P]],
  describeProducers: [[P]],
  describeQuorum: [],
  describeShareGroupOffsets: ['g', [P]],
  describeTopicPartitions: [[ORDERS]],
  describeTransactions: [['t']],
  describeUserScramCredentials: [['a']],
  electLeaders: ['preferred', [P]],
  endTxn: (version) => [txnAt(version, 5), 'commit'],
  expireDelegationToken: [TOKEN],
  fetch: [ORDERS, 0, 0],
  fetchMany: [[{ ...P, offset: 0 }]],
  findCoordinator: ['group', 'g'],
  findCoordinatorMany: ['group', ['g']],
  heartbeat: ['g', MEMBER],
  incrementalAlterConfigs: [[{ ...RESOURCE, configs: { a: null } }]],
  initProducerId: [null],
  joinGroup: ['g', PROTOCOLS],
  leaveGroup: ['g', [MEMBER]],
  listConfigResources: [['client_metrics']],
  listGroups: [],
  listOffsets: [ORDERS, 0, 'latest'],
  listOffsetsMany: [[{ ...P, time: 'latest' }]],
  listPartitionReassignments: [[P]],
  listTransactions: [],
  metadata: [[ORDERS]],
  offsetCommit: ['g', [{ ...P, offset: 1 }]],
  offsetDelete: ['g', [P]],
  offsetFetch: ['g', [P]],
  offsetFetchMany: [[{ groupId: 'g', partitions: [P] }]],
  offsetForLeaderEpoch: [[{ ...P, leaderEpoch: 1 }]],
  produce: [ORDERS, 0, [{}]],
  produceMany: [[{ ...P, records: [{}] }]],
  removeRaftVoter: [VOTER],
  renewDelegationToken: [TOKEN],
  saslAuthenticate: [BYTES],
  saslHandshake: ['PLAIN'],
  shareAcknowledge: ['g', SESSION, [P]],
  shareFetch: ['g', SESSION, [P]],
  shareGroupDescribe: [['g']],
  shareGroupHeartbeat: ['g', JOINING],
  streamsGroupDescribe: [['g']],
  syncGroup: ['g', MEMBER],
  txnOffsetCommit: (version) => [txnAt(version, 5), 'g', [{ ...P, offset: 1 }]],
  unregisterBroker: [2],
  unregisterController: [2],
  updateFeatures: [[{ name: 'f', level: 1 }]],
  writeTxnMarkers: [[OPEN], 'abort'],
}
export const argumentsOf = (name, version = 0) =>
  typeof ARGUMENTS[name] === 'function' ? ARGUMENTS[name](version) : ARGUMENTS[name]
export const builders = Object.keys(req).filter((name) => name !== 'scramCredential')
