// A result of each reader of the admin APIs, with every optional part.

import { req, rsp } from 'kafka-wire'
import { encodeAssignment, encodeSubscription } from 'kafka-wire/payloads'
import { BYTES, P } from './builders.js'
import { read } from './exchange.js'
import { TOPIC_ID } from './versions.js'

const inOrders = (partition) => [{ name: 'orders', partitions: [partition] }]
const groupWith = (request, member, more) =>
  read(rsp.groups, request, {
    groups: [{ groupId: 'g', groupState: 'Stable', members: [{ memberId: 'm', ...member }], ...more }],
  })
const assignment = { topicPartitions: [{ topicId: TOPIC_ID, topicName: 'orders', partitions: [0] }] }
const tasks = { activeTasks: [{ subtopologyId: '0', partitions: [0] }] }
const replicas = [{ replicaId: 1, replicaDirectoryId: TOPIC_ID }]

export const ADMIN_RESULTS = {
  'rsp.acls': read(rsp.acls, req.describeAcls(3), {
    resources: [
      {
        resourceType: 2,
        resourceName: 'a',
        patternType: 4,
        acls: [{ principal: 'User:a', host: '::1', operation: 4, permissionType: 2 }],
      },
    ],
  }),
  'rsp.cluster': read(rsp.cluster, req.describeCluster(2), { clusterId: 'c', brokers: [{ brokerId: 1, host: 'h' }] }),
  'rsp.delegationTokens': read(rsp.delegationTokens, req.describeDelegationToken(3, 'all'), {
    tokens: [{ principalType: 'User', principalName: 'a', hmac: BYTES }],
  }),
  'rsp.groups': read(rsp.groups, req.listGroups(5), { groups: [{ groupId: 'g', groupType: 'classic' }] }),
  'rsp.groups#1': groupWith(
    req.describeGroups(5, ['g']),
    {
      memberMetadata: encodeSubscription({ topics: ['orders'] }),
      memberAssignment: encodeAssignment({ assignedPartitions: [{ topic: 'orders', partitions: [0] }] }),
    },
    { protocolType: 'consumer' },
  ),
  'rsp.groups#2': groupWith(req.consumerGroupDescribe(1, ['g']), {
    memberEpoch: 3,
    assignment,
    targetAssignment: assignment,
  }),
  'rsp.groups#3': groupWith(req.shareGroupDescribe(1, ['g']), { memberEpoch: 3, assignment }),
  'rsp.groups#4': groupWith(
    req.streamsGroupDescribe(0, ['g']),
    {
      memberEpoch: 3,
      assignment: tasks,
      targetAssignment: tasks,
      userEndpoint: { host: 'h' },
      taskOffsets: [{}],
      taskEndOffsets: [{}],
    },
    { topology: { subtopologies: [{}] } },
  ),
  'rsp.logDirs': read(rsp.logDirs, req.describeLogDirs(4, 'all'), {
    results: [{ logDir: '/a', topics: inOrders({}) }],
  }),
  'rsp.producers': read(rsp.producers, req.describeProducers(0, [P]), {
    topics: inOrders({
      activeProducers: [{ producerId: 7, producerEpoch: 1, coordinatorEpoch: 2, currentTxnStartOffset: 4 }],
    }),
  }),
  'rsp.quorum': read(rsp.quorum, req.describeQuorum(2), {
    topics: [{ partitions: [{ currentVoters: replicas, observers: replicas }] }],
    nodes: [{ nodeId: 1, listeners: [{ name: 'CONTROLLER', host: 'h', port: 1 }] }],
  }),
  'rsp.quotas': read(rsp.quotas, req.describeClientQuotas(1), {
    entries: [{ entity: [{ entityType: 'user', entityName: null }], values: [{ key: 'rate', value: 5 }] }],
  }),
  'rsp.reassignments': read(rsp.reassignments, req.listPartitionReassignments(0, 'all'), {
    topics: inOrders({ replicas: [3, 2, 1], addingReplicas: [3], removingReplicas: [1] }),
  }),
  'rsp.scramCredentials': read(rsp.scramCredentials, req.describeUserScramCredentials(0, ['a']), {
    results: [{ user: 'a', credentialInfos: [{ mechanism: 2, iterations: 4096 }] }],
  }),
  'rsp.transactions': read(rsp.transactions, req.describeTransactions(0, ['tx']), {
    transactionStates: [
      { transactionalId: 'tx', producerId: 7, producerEpoch: 1, topics: [{ topic: 'orders', partitions: [0] }] },
    ],
  }),
  'rsp.transactions#1': read(rsp.transactions, req.listTransactions(0), {
    transactionStates: [{ transactionalId: 'tx', producerId: 7 }],
  }),
}
