// Each builder's request through `cluster.send`, on three real brokers, with no retry or lookup of the test's own.

import { ErrorCode, req, rsp } from 'kafka-wire'
import { connectCluster } from 'kafka-wire/cluster'
import * as schemas from 'kafka-wire/schemas'
import { PROTOCOLS, TOKEN, argumentsOf, builders } from '../support/builders.js'
import { range, text } from '../support/bytes.js'
import { becomes, eventually } from '../support/eventually.js'
import { closing } from '../support/mock.js'

export async function sendEveryBuilder(t, { bootstrapServers }) {
  const cluster = await closing(t, connectCluster({ bootstrapServers, operationTimeoutMs: 120_000 }))
  const versions = await cluster.versions()
  const used = new Set()
  const send = (builder, ...args) => (used.add(builder), cluster.send((shared) => req[builder](shared, ...args)))
  async function ok(builder, ...args) {
    const sent = await send(builder, ...args)
    rsp.check(sent.request, sent.body)
    return sent
  }
  const read = async (reader, ...call) => ok(...call).then(({ request, body }) => rsp[reader](request, body))
  const bodyOf = async (...call) => (await ok(...call)).body
  const nodesOf = async (...call) => [...new Set((await ok(...call)).parts.map(({ nodeId }) => nodeId))].sort()
  const codesOf = async (...call) =>
    send(...call).then(({ request, body }) => rsp.errors(request, body).map(({ error }) => error.errorCode))
  const ALL = [1, 2, 3]

  const name = 'routed'
  const { topics } = await bodyOf('createTopics', [
    {
      name,
      assignments: [
        [1, 2],
        [2, 3],
        [3, 1],
      ],
    },
  ])
  const topic = { name, id: topics[0].topicId }
  const each = (more) => range(0, 2).map((partition) => ({ topic, partition, ...more }))

  t.strictSame(await nodesOf('produceMany', each({ records: [{ value: 'a' }] })), ALL, 'to a topic that is brand new')
  await ok('produce', topic, 2, [{ value: 'b' }])
  const ends = await read('offsets', 'listOffsetsMany', each({ time: 'latest' }))
  t.strictSame(
    ends.map(({ offset }) => offset),
    [1n, 1n, 2n],
  )
  await ok('listOffsets', topic, 1, 'earliest')
  const fetched = await read('fetched', 'fetchMany', each({ offset: 0 }))
  t.strictSame(
    fetched.map(({ records }) => records.map(({ value }) => text(value))),
    [['a'], ['a'], ['a', 'b']],
  )
  await ok('fetch', topic, 2, 1)
  t.strictSame(await nodesOf('offsetForLeaderEpoch', each({ leaderEpoch: 0 })), ALL)
  t.strictSame(await nodesOf('describeLogDirs', each()), ALL)
  t.strictSame(await nodesOf('deleteRecords', each({ offset: 1 })), ALL)
  const pages = await ok('describeTopicPartitions', [name], { responsePartitionLimit: 1 })
  t.strictSame([pages.parts.length, pages.body.topics[0].partitions.length], [3, 3])

  const groups = range(1, 9).map((index) => `routed-${index}`)
  for (const groupId of groups) await ok('offsetCommit', groupId, each({ offset: 1 }))
  t.equal((await read('committed', 'offsetFetch', groups[0], each())).length, 3)
  const listed = (await bodyOf('listGroups')).groups.map(({ groupId }) => groupId)
  t.strictSame(listed.filter((groupId) => groups.includes(groupId)).sort(), groups)
  const described = await ok('describeGroups', groups)
  t.strictSame([described.body.groups.map(({ groupId }) => groupId), described.parts.length > 1], [groups, true])
  const many = await ok(
    'offsetFetchMany',
    groups.map((groupId) => ({ groupId, partitions: [each()[0]] })),
  )
  t.strictSame(
    rsp.committed(many.request, many.body).map(({ groupId, offset }) => [groupId, offset]),
    groups.map((groupId) => [groupId, 1n]),
  )
  const found = await ok('findCoordinatorMany', 'group', groups)
  const coordinatorOf = (groupId) => rsp.coordinator(found.request, found.body, groupId).nodeId
  t.ok(many.parts.length > 1)
  t.ok(many.parts.every(({ nodeId, body }) => body.groups.every(({ groupId }) => coordinatorOf(groupId) === nodeId)))
  await ok('offsetDelete', groups[0], each())
  await ok('deleteGroups', groups.slice(1))
  await ok('findCoordinator', 'group', groups[0])

  const { memberId } = (await send('joinGroup', 'classic', PROTOCOLS, { protocolType: 'own' })).body
  const member = await bodyOf('joinGroup', 'classic', PROTOCOLS, { protocolType: 'own', memberId })
  await ok('syncGroup', 'classic', member)
  await ok('heartbeat', 'classic', member)
  await ok('leaveGroup', 'classic', [{ memberId }])

  const txns = []
  for (const id of range(1, 6)) txns.push(await read('txn', 'initProducerId', `routed-${id}`))
  const [txn] = txns
  await ok('addPartitionsToTxn', txn, each())
  await ok('produceMany', each({ records: [{}], firstSequence: 0 }), { txn })
  t.strictSame(await nodesOf('describeProducers', each()), ALL)
  await ok('addOffsetsToTxn', txn, groups[0])
  await ok('txnOffsetCommit', txn, groups[0], each({ offset: 2 }))
  await ok('endTxn', txn, 'commit')
  await ok('addPartitionsToTxn', txn, each())
  await ok('endTxn', txn, 'abort')
  const stray = await read('txn', 'initProducerId', 'stray')
  await ok('addPartitionsToTxn', stray, each())
  await ok('produceMany', each({ records: [{}], firstSequence: 0 }), { txn: stray })
  t.strictSame(await nodesOf('writeTxnMarkers', each({ ...stray, coordinatorEpoch: -1 }), 'abort'), ALL)
  const ids = txns.map(({ transactionalId }) => transactionalId)
  await ok('describeTransactions', ids)
  const states = (await bodyOf('listTransactions')).transactionStates
  t.strictSame(
    states
      .map(({ transactionalId }) => transactionalId)
      .filter((id) => ids.includes(id))
      .sort(),
    ids,
  )

  const resources = ALL.map((nodeId) => ({ type: 'broker', name: `${nodeId}` }))
  t.strictSame(await nodesOf('describeConfigs', resources), ALL)
  const configs = { 'log.cleaner.backoff.ms': '20000' }
  t.strictSame(
    await nodesOf(
      'incrementalAlterConfigs',
      resources.map((resource) => ({ ...resource, configs })),
    ),
    ALL,
  )
  await ok('alterConfigs', [{ type: 'topic', name, configs: { 'retention.ms': '600000' } }])
  await ok('listConfigResources', ['client_metrics'])
  const acls = ['a', 'b'].map((resourceName) => ({
    resourceType: 'group',
    resourceName,
    principal: 'User:a',
    operation: 'read',
  }))
  await ok('createAcls', acls)
  await ok('describeAcls')
  const deleted = await bodyOf(
    'deleteAcls',
    acls.toReversed().map(({ resourceName }) => ({ resourceType: 'group', resourceName })),
  )
  t.strictSame(
    deleted.filterResults.map(({ matchingAcls }) => matchingAcls[0].resourceName),
    ['b', 'a'],
    'by position',
  )
  await ok('alterClientQuotas', [{ entity: { user: 'a' }, quotas: { producer_byte_rate: 1000 } }])
  await ok('describeClientQuotas')
  await ok('alterUserScramCredentials', {
    upsertions: [{ user: 'a', ...(await req.scramCredential('SCRAM-SHA-256', 'b')) }],
  })
  await ok('describeUserScramCredentials', 'all')
  t.strictSame(await codesOf('electLeaders', 'preferred', each()), Array(3).fill(ErrorCode.ELECTION_NOT_NEEDED))
  await ok('alterPartitionReassignments', [{ topic, partition: 0, replicas: [1, 2] }])
  await ok('listPartitionReassignments', 'all')
  const refusals = await codesOf('updateFeatures', [{ name: 'metadata.version', level: 999 }])
  t.strictSame([...new Set(refusals)], [ErrorCode.INVALID_UPDATE_VERSION])
  for (const builder of ['apiVersions', 'describeCluster', 'describeQuorum']) await ok(builder)

  // These need another kind of cluster to succeed. Each refusal is that of the node that would serve the request.
  const tokenCalls = [['create'], ['renew', TOKEN], ['expire', TOKEN], ['describe', 'all']]
  for (const [verb, ...args] of tokenCalls)
    t.strictSame(await codesOf(`${verb}DelegationToken`, ...args), [ErrorCode.DELEGATION_TOKEN_REQUEST_NOT_ALLOWED])
  for (const builder of ['addRaftVoter', 'removeRaftVoter'])
    t.strictSame(await codesOf(builder, ...argumentsOf(builder)), [ErrorCode.UNSUPPORTED_VERSION], 'a static quorum')
  t.strictSame(await codesOf('unregisterBroker', 9), [ErrorCode.BROKER_ID_NOT_REGISTERED])
  await t.rejects(send('alterReplicaLogDirs', each({ logDir: '/data' })), /nodeId: .* give one of/)

  t.strictSame(await codesOf('saslHandshake', 'PLAIN'), [ErrorCode.ILLEGAL_SASL_STATE], 'this listener has no SASL')
  t.strictSame(await codesOf('saslAuthenticate', Uint8Array.of(1)), [ErrorCode.ILLEGAL_SASL_STATE])

  const joining = [{ memberId: 'AAAAAAAAAAAAAAAAAAAAAQ', memberEpoch: 0 }, { topics: [name] }]
  const hasShareGroups = versions.range(schemas.ShareFetch) !== undefined
  if (hasShareGroups) {
    await ok('consumerGroupHeartbeat', 'consumer', ...joining)
    await ok('consumerGroupDescribe', ['consumer'])
    let { memberEpoch } = await bodyOf('shareGroupHeartbeat', 'share', ...joining)
    await ok('shareGroupDescribe', ['share'])
    const [{ memberId }] = joining
    await eventually(async () => {
      const beat = await bodyOf('shareGroupHeartbeat', 'share', { memberId, memberEpoch })
      memberEpoch = beat.memberEpoch
      await ok('shareFetch', 'share', { memberId, sessionEpoch: 0 }, [each()[1]], { maxWaitMs: 10 })
    })
    t.strictSame(await nodesOf('shareAcknowledge', 'share', { memberId, sessionEpoch: -1 }, [each()[1]]), [2])
    await ok('shareGroupHeartbeat', 'share', { memberId, memberEpoch: -1 })
    await ok('alterShareGroupOffsets', 'share', each({ offset: 1 }))
    await ok('describeShareGroupOffsets', 'share', each())
    await ok('deleteShareGroupOffsets', 'share', [topic])
    const absent = range(1, 9).map((index) => `absent-${index}`)
    t.strictSame(await codesOf('streamsGroupDescribe', absent), Array(9).fill(ErrorCode.GROUP_ID_NOT_FOUND))
    t.strictSame(await codesOf('unregisterController', 9), [ErrorCode.CONTROLLER_ID_NOT_REGISTERED])
  }

  await ok('createPartitions', [{ name, count: 4 }])
  await ok('produce', topic, 3, [{}])
  await ok('deleteTopics', [topic])
  await becomes(t, () => codesOf('metadata', [name]), [ErrorCode.UNKNOWN_TOPIC_OR_PARTITION])
  const skipped = builders.filter((builder) => !used.has(builder))
  t.strictSame(
    hasShareGroups
      ? skipped
      : skipped.filter((builder) => !/share|consumerGroup|streams|unregisterController/i.test(builder)),
    [],
    'all were sent',
  )
}
