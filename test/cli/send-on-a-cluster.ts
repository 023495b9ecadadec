// `send` against three real brokers, in the cluster of test/req/cluster.real.ts.

import { encodeBatch, req } from 'kafka-wire'
import { command, jsonLines } from '../support/command.js'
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
  t.match(await send(1, 'deletetopics', { topicNames: ['doomed'] }), {
    status: 0,
    stderr: 'timeoutMs: 30000',
  })
  await becomes(t, async () => (await names()).includes('doomed'), false, 'deleted')
  t.notOk((await names()).includes('typo'), 'a look creates nothing')

  const { name, id } = await kafka.topic(-1, { assignments: [[2], [3]] })
  await eventually(() => kafka.ok(req.metadata(versions, [name])))
  const records = Buffer.from(encodeBatch([{ value: 'v' }])).toString('base64')
  const produce = (...indexes) => ({
    topicData: [{ name, partitionData: indexes.map((index) => ({ index, records: index === 0 ? records : ['v'] })) }],
  })
  t.match(await send(1, 'produce', produce(0), '--direct'), {
    status: 1,
    stderr: /NOT_LEADER_OR_FOLLOWER.*\nhint: without --direct/,
  })
  t.match(await send(1, 'produce', produce(0, 1)), {
    status: 0,
    stdout: /"index":0,"errorCode":0,"baseOffset":"0".*"index":1,"errorCode":0,"baseOffset":"0"/,
    stderr: 'answered by node 2, node 3',
  })
  t.match(await send(1, 'fetch', { topics: [{ topicId: id, partitions: [{ partition: 1 }] }] }), {
    status: 0,
    stdout: /"highWatermark":"1".*"records":"A/,
  })
  const offsets = { topics: [{ name, partitions: [{ partitionIndex: 1, timestamp: 'latest' }] }] }
  t.match(await send(1, 'listoffsets', offsets, '--node', '3'), { status: 0, stdout: '"offset":"1"' })
  const config = { resources: [{ resourceType: 'broker', resourceName: '2' }] }
  t.match(await send(1, 'describeconfigs', config, '--direct'), { status: 1, stderr: 'hint: without --direct' })
  const configs = await send(1, 'describeconfigs', config)
  t.match(configs, { status: 0, stdout: '"name":"node.id","value":"2"' })
  t.notMatch(configs.stdout, 'isDefault', 'which only v0 has')
  t.match(await send(1, 'unregisterbroker', {}), {
    status: 2,
    stderr: 'nothing was sent: UnregisterBroker v0 needs brokerId',
  })

  const answerer = async (...args) => {
    const { status, stderr } = await send(...args)
    t.equal(status, 0, args[1])
    return Number(/answered by node (\d)\n/.exec(stderr)[1])
  }
  const commit = { groupId: 'sent', topics: [{ name, partitions: [{ partitionIndex: 0, committedOffset: 7 }] }] }
  const other = ((await answerer(1, 'offsetcommit', commit)) % 3) + 1
  const committed = { groups: [{ groupId: 'sent', topics: null }] }
  t.match(await send(other, 'offsetfetch', committed, '--direct'), {
    status: 1,
    stderr: /NOT_COORDINATOR.*\nhint: without --direct/,
  })
  t.match(await send(other, 'offsetfetch', committed), { status: 0, stdout: '"committedOffset":"7"' })
  for (const body of [{ groupId: 'sent' }, { groups: [{ groupId: 'sent' }] }]) {
    const stdout = new RegExp(`"name":"${name}".*"committedOffset":"7"`)
    t.match(await send(other, 'offsetfetch', body), { status: 0, stdout }, 'all offsets, by name')
  }
  const groupsIn = (result) => jsonLines(result)[0].groups.map(({ groupId }) => groupId)
  t.ok(groupsIn(await send(other, 'listgroups', {})).includes('sent'), "another broker's group is listed")
  const share = await send(other, 'listgroups', {}, '--direct')
  t.match([groupsIn(share).includes('sent'), share.stderr], [false, /only for itself/])
  const dirs = await send(1, 'describelogdirs', {})
  const heldIn = ({ topics }) => topics.find((topic) => topic.name === name)?.partitions[0].partitionIndex
  t.strictSame(jsonLines(dirs)[0].results.map(heldIn), [undefined, 0, 1])
  t.match(dirs, { status: 0, stderr: 'from these nodes, in order: 1, 2, 3' })
  t.match(await send(1, 'alterreplicalogdirs', { dirs: [] }), { status: 2, stderr: /one of 1, 2, 3 with --node\n$/ })
  const controller = `${cluster.nodes[0].host}:${cluster.nodes[0].controllerPort}`
  const quorum = (...flags) => command(['send', '-b', controller, 'describequorum', ...flags])
  t.match(await quorum(), { status: 1, stderr: /such as a controller, add --direct\n$/ })
  t.match(await quorum('--direct'), { stdout: '__cluster_metadata' })
  t.ok(await answerer(1, 'initproducerid', { transactionalId: 'sent' }))

  const marker = {
    producerId: 9000,
    producerEpoch: 0,
    transactionResult: false,
    topics: [{ name, partitionIndexes: [1] }],
  }
  t.equal(await answerer(1, 'writetxnmarkers', { markers: [marker] }), 3)
  const byId = { groupId: 'shared', topics: [{ topicId: id, partitions: [{ partition: 0 }] }] }
  const notSharing = ((await answerer(1, 'readsharegroupstatesummary', byId)) % 3) + 1
  t.match(await send(notSharing, 'readsharegroupstatesummary', byId, '--node', String(notSharing)), {
    stderr: /NOT_COORDINATOR.*\nhint: without --node/,
  })
  for (const api of ['sharegroupdescribe', 'streamsgroupdescribe'])
    t.match(await send(other, api, { groupIds: ['sent'] }), { stderr: 'GROUP_ID_NOT_FOUND' })
}
