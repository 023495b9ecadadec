// `send` against three real brokers, in the cluster of test/req/cluster.real.ts.

import { encodeBatch, req } from 'kafka-wire'
import { command } from '../support/command.js'
import { becomes, eventually } from '../support/eventually.js'

export async function sendOnACluster(t, kafka) {
  const { versions, cluster } = kafka
  const send = (node, api, body, ...flags) => {
    const { host, port } = cluster.nodes[node - 1]
    return command(['send', '-b', `${host}:${port}`, api, JSON.stringify(body), '--json', ...flags])
  }
  const names = async () => (await kafka.ok(req.metadata(versions, 'all'))).topics.map(({ name }) => name)

  t.match(await send(1, 'metadata', { topics: [{ name: 'typo' }] }), {
    status: 1,
    stderr: /^filled in allowAutoTopicCreation: false\n.*UNKNOWN_TOPIC_OR_PARTITION/,
  })
  t.match(await send(1, 'createtopics', { topics: [{ name: 'doomed' }] }), { status: 0, stderr: 'numPartitions: -1' })
  await becomes(t, async () => (await names()).includes('doomed'), true, 'created')
  t.match(await send(1, 'deletetopics', { topicNames: ['doomed'] }, '--route'), {
    status: 0,
    stderr: 'timeoutMs: 30000',
  })
  await becomes(t, async () => (await names()).includes('doomed'), false, 'deleted')
  t.notOk((await names()).includes('typo'), 'a look creates nothing')

  const { name, id } = await kafka.topic(-1, { assignments: [[2], [3]] })
  await eventually(() => kafka.ok(req.metadata(versions, [name])))
  const records = Buffer.from(encodeBatch([{ value: 'v' }])).toString('base64')
  const produce = (...indexes) => ({
    topicData: [{ name, partitionData: indexes.map((index) => ({ index, records })) }],
  })
  t.match(await send(1, 'produce', produce(0)), {
    status: 1,
    stderr: /NOT_LEADER_OR_FOLLOWER.*\nhint: --route .*--node/,
  })
  t.match(await send(1, 'produce', produce(0, 1), '--route'), { status: 1, stderr: /2 brokers.*node 2, .*; node 3, / })
  t.match(await send(1, 'produce', produce(1), '--route'), { status: 0, stdout: '"baseOffset":"0"', stderr: 'node 3' })
  t.match(await send(1, 'fetch', { topics: [{ topicId: id, partitions: [{ partition: 1 }] }] }, '--route'), {
    status: 0,
    stdout: /"highWatermark":"1".*"records":"A/,
  })
  const offsets = { topics: [{ name, partitions: [{ partitionIndex: 1, timestamp: -1 }] }] }
  t.match(await send(1, 'listoffsets', offsets, '--node', '3'), { status: 0, stdout: '"offset":"1"' })
  const config = { resources: [{ resourceType: 4, resourceName: '2' }] }
  t.match(await send(1, 'describeconfigs', config), { status: 1, stderr: 'hint: --route' })
  const configs = await send(1, 'describeconfigs', config, '--route')
  t.match(configs, { status: 0, stdout: '"name":"node.id","value":"2"' })
  t.notMatch(configs.stdout, 'isDefault', 'which only v0 has')
  t.match(await send(1, 'unregisterbroker', {}), {
    status: 2,
    stderr: 'nothing was sent: UnregisterBroker v0 needs brokerId',
  })

  // A coordinator that was just elected is still loading.
  const settled = (...args) =>
    eventually(async () => {
      const result = await send(...args, '--route')
      if (result.status !== 0) throw new Error(result.stderr)
      return Number(/sending to node (\d)/.exec(result.stderr)[1])
    })
  const commit = { groupId: 'sent', topics: [{ name, partitions: [{ partitionIndex: 0, committedOffset: 7 }] }] }
  const other = ((await settled(1, 'offsetcommit', commit)) % 3) + 1
  const committed = { groups: [{ groupId: 'sent', topics: null }] }
  t.match(await send(other, 'offsetfetch', committed), { status: 1, stderr: /NOT_COORDINATOR.*\nhint: --route/ })
  t.match(await send(other, 'offsetfetch', committed, '--route'), { status: 0, stdout: '"committedOffset":"7"' })
  for (const body of [{ groupId: 'sent' }, { groups: [{ groupId: 'sent' }] }]) {
    const stdout = new RegExp(`"name":"${name}".*"committedOffset":"7"`)
    t.match(await send(other, 'offsetfetch', body, '--route'), { status: 0, stdout }, 'all offsets, by name')
  }
  t.match(await send(other, 'listgroups', {}), { status: 0, stderr: /one broker answered.* 1, 2, 3 / })
  t.match(await send(3, 'describelogdirs', {}), { status: 0, stdout: `"name":"${name}"`, stderr: 'own log folders' })
  t.ok(await settled(1, 'initproducerid', { transactionalId: 'sent' }))

  const marker = {
    producerId: 9000,
    producerEpoch: 0,
    transactionResult: false,
    topics: [{ name, partitionIndexes: [1] }],
  }
  t.equal(await settled(1, 'writetxnmarkers', { markers: [marker] }), 3)
  const byId = { groupId: 'shared', topics: [{ topicId: id, partitions: [{ partition: 0 }] }] }
  const notSharing = ((await settled(1, 'readsharegroupstatesummary', byId)) % 3) + 1
  t.match(await send(notSharing, 'readsharegroupstatesummary', byId), { stderr: /NOT_COORDINATOR.*\nhint: --route/ })
  for (const api of ['sharegroupdescribe', 'streamsgroupdescribe'])
    t.match(await send(other, api, { groupIds: ['sent'] }, '--route'), { stderr: 'GROUP_ID_NOT_FOUND' })
}
