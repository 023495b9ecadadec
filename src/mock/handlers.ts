// The mock serves and advertises every handler that is exported here.

export { alterConfigs, incrementalAlterConfigs } from './configs/alter-configs.js'
export { describeConfigs, listConfigResources } from './configs/configs.js'
export { describeQuorum, updateFeatures } from './controller.js'
export { describeGroups, heartbeat, joinGroup, leaveGroup, syncGroup } from './groups/classic-groups.js'
export { offsetCommit, offsetDelete, offsetFetch } from './groups/commits.js'
export { consumerGroupDescribe, consumerGroupHeartbeat } from './groups/consumer-groups.js'
export { deleteGroups, listGroups } from './groups/groups.js'
export { describeCluster, findCoordinator } from './logs/cluster.js'
export { fetch } from './logs/fetch.js'
export { listOffsets } from './logs/list-offsets.js'
export { alterReplicaLogDirs, describeLogDirs } from './logs/log-dirs.js'
export { deleteRecords, offsetForLeaderEpoch } from './logs/log-offsets.js'
export { describeTopicPartitions, metadata } from './logs/metadata.js'
export { produce } from './logs/produce.js'
export { alterPartitionReassignments, electLeaders, listPartitionReassignments } from './logs/replica-admin.js'
export { createPartitions, createTopics, deleteTopics } from './logs/topic-admin.js'
export { createAcls, deleteAcls, describeAcls } from './security/acl-admin.js'
export { alterClientQuotas, describeClientQuotas } from './security/quota-admin.js'
export { alterUserScramCredentials, describeUserScramCredentials } from './security/scram-admin.js'
export { shareGroupDescribe, shareGroupHeartbeat } from './share/membership.js'
export { alterShareGroupOffsets, deleteShareGroupOffsets, describeShareGroupOffsets } from './share/offset-admin.js'
export { shareAcknowledge } from './share/share-acknowledge.js'
export { shareFetch } from './share/share-fetch.js'
export { writeTxnMarkers } from './transactions/markers.js'
export { describeProducers, describeTransactions, listTransactions } from './transactions/transaction-admin.js'
export {
  addOffsetsToTxn,
  addPartitionsToTxn,
  endTxn,
  initProducerId,
  txnOffsetCommit,
} from './transactions/transactions.js'
