import assert from 'node:assert/strict'
import { decodeRequest, decodeResponse, encode, encodeResponse, req, rsp } from 'kafka-wire'
import { decodeAssignment } from 'kafka-wire/payloads'
import { Fetch, Produce } from 'kafka-wire/schemas'
import kafkajs from 'kafkajs'
import t from 'tap'
import { NEWEST } from '../../scripts/kafka/jars.js'
import { hex, range, text } from '../support/bytes.js'
import { becomes, eventually } from '../support/eventually.js'
import { LiveKafka } from '../support/live-kafka.js'
import { clientOf, startMock, startProxy } from '../support/mock.js'
import { PEERS } from '../support/peers.js'
import { needsKafka, startOracle } from '../support/real.js'
import { take } from '../support/scripted-cluster.js'

const { Kafka, Partitioners, logLevel } = kafkajs
const named = (prefix) => range(1, 60).map((index) => `${prefix}${index}`)
const kafkajsOf = ({ bootstrapServers }) =>
  new Kafka({
    brokers: bootstrapServers.split(','),
    logLevel: logLevel.NOTHING,
    retry: { initialRetryTime: 50, retries: 10 },
  })

async function createTopic(admin, topic) {
  const request = req.createTopics(7, [topic])
  const [{ numPartitions }] = rsp.check(request, await admin.request('any', request)).topics
  for (const partition of range(0, numPartitions - 1)) await eventually(() => admin.offsetRange(topic.name, partition))
}

async function sharesOf(admin, groupId) {
  const find = req.findCoordinator(4, 'group', groupId)
  const { nodeId } = rsp.coordinator(find, await admin.request('any', find))
  const [{ members }] = (await admin.request(nodeId, req.describeGroups(5, [groupId]))).groups
  return members.map(
    ({ memberAssignment }) => decodeAssignment(memberAssignment).assignedPartitions[0].partitions.length,
  )
}

async function rebalances(t, admin, target) {
  for (const [topic, { needs, start }] of Object.entries(PEERS)) {
    await t.test(`${topic} produces, and consumes in a group that rebalances`, needs, async (t) => {
      await createTopic(admin, { name: topic, numPartitions: 6 })
      const peer = start(t, target.bootstrapServers, topic)
      const got = async (member, prefix) => (await member.values()).filter((value) => value.startsWith(prefix))
      async function round(prefix, members) {
        await becomes(
          t,
          () => sharesOf(admin, topic),
          members.map(() => 6 / members.length),
          `${members.length} in the group`,
        )
        await peer.produce(named(prefix))
        await becomes(
          t,
          async () => (await Promise.all(members.map((member) => got(member, prefix)))).flat().sort(),
          named(prefix).sort(),
        )
      }
      const first = peer.join()
      await round('a', [first])
      const second = peer.join()
      await round('b', [first, second])
      t.ok((await got(first, 'b')).length > 0 && (await got(second, 'b')).length > 0)
      await second.end()
      await round('c', [first])
      await first.end()
    })
  }
}

async function recovers(t, admin, target, moveLeader) {
  const topic = 'faults'
  await createTopic(admin, { name: topic, assignments: [[1, 2, 3]] })
  const kafka = kafkajsOf(target)
  const [producer, consumer, values] = [
    kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner }),
    kafka.consumer({ groupId: topic, maxWaitTimeInMs: 100 }),
    [],
  ]
  t.teardown(() => Promise.all([producer.disconnect(), consumer.disconnect()]))
  await producer.connect()
  await consumer.subscribe({ topic, fromBeginning: true })
  await consumer.run({ eachMessage: async ({ message }) => void values.push(`${message.value}`) })
  const faults = {
    none: undefined,
    'not leader': { error: 6 },
    throttle: { throttleMs: 200 },
    drop: { drop: 'before' },
    'moved leader': undefined,
  }
  for (const [value, fault] of Object.entries(faults)) {
    if (value === 'moved leader') await moveLeader(topic)
    const injected = fault ? [Produce, Fetch].map((api) => target.inject({ api, topic, ...fault })) : []
    await producer.send({ topic, messages: [{ value }] })
    await becomes(
      t,
      () => [values.at(-1), ...injected.map(({ hits }) => hits)],
      [value, ...injected.map(() => 1)],
      value,
    )
  }
  t.strictSame(values, Object.keys(faults))
  t.equal(target.requests.findLast(({ apiName }) => apiName === 'Produce').nodeId, 2)
}

t.test('on a mock of three', { timeout: 600_000 }, async (t) => {
  const mock = await startMock(t, { brokers: 3, topics: { 'kafkajs-txn': 1, 'java-txn': 1 } })
  const admin = await clientOf(t, mock)
  await rebalances(t, admin, mock)
  t.strictSame(mock.errors, [])
  await t.test('kafkajs recovers from faults', (t) => recovers(t, admin, mock, (topic) => mock.moveLeader(topic, 0, 2)))

  await t.test('kafkajs commits and aborts', async (t) => {
    const [kafka, topic] = [kafkajsOf(mock), 'kafkajs-txn']
    const producer = kafka.producer({
      transactionalId: 'js',
      maxInFlightRequests: 1,
      idempotent: true,
      createPartitioner: Partitioners.DefaultPartitioner,
    })
    t.teardown(() => producer.disconnect())
    await producer.connect()
    for (const [index, outcome] of ['abort', 'commit', 'abort'].entries()) {
      const transaction = await producer.transaction()
      await transaction.send({ topic, messages: [{ value: outcome }] })
      await transaction.sendOffsets({
        consumerGroupId: 'sent',
        topics: [{ topic, partitions: [{ partition: 0, offset: `${index}` }] }],
      })
      await transaction[outcome]()
    }
    await admin.publish(topic, 0, { value: 'end' })
    t.strictSame(
      (await take(admin.subscribe(topic, 0, 0), 2)).map(({ value }) => text(value)),
      ['commit', 'end'],
    )
    t.equal(await admin.subscribe(topic, 0, null, { groupId: 'sent', autoCommit: false }).ready, 1n)
  })

  await t.test('Java commits and aborts, in both flows', needsKafka, async (t) => {
    const [oracle, topic] = [startOracle(t, NEWEST), 'java-txn']
    for (const [target, endTxnVersion] of [
      [mock, 5],
      [await startMock(t, { brokers: 3, versions: '3.9' }), 4],
    ]) {
      const settings = { 'bootstrap.servers': target.bootstrapServers }
      for (const outcome of ['abort', 'commit', 'abort'])
        await oracle.ask('produce', {
          settings: { ...settings, 'transactional.id': 'java' },
          topic,
          outcome,
          records: [{ value: Buffer.from(outcome) }],
        })
      const read = async (level) =>
        (await oracle.ask('consume', { settings: { ...settings, 'isolation.level': level }, topic })).map(({ value }) =>
          atob(value),
        )
      t.strictSame(
        [await read('read_committed'), await read('read_uncommitted')],
        [['commit'], ['abort', 'commit', 'abort']],
      )
      t.equal(target.requests.findLast(({ apiName }) => apiName === 'EndTxn').version, endTxnVersion)
    }
  })
})

t.test('through the proxy, on a real cluster of three', needsKafka, async (t) => {
  const { cluster } = await LiveKafka.start(t, NEWEST, { brokers: 3 })
  const [admin, exchanges] = [await clientOf(t, cluster, { retryBackoffMs: 50 }), []]
  const proxy = await startProxy(t, cluster.bootstrapServers, {
    onEvent: (event) => event.type === 'exchange' && exchanges.push(event),
  })
  await rebalances(t, admin, proxy)

  const addresses = cluster.nodes.map(({ host, port }) => hex(Buffer.from(host)) + port.toString(16).padStart(8, '0'))
  const different = new Set()
  let records = 0
  for (const { requestFrame, responseFrame } of exchanges) {
    const request = decodeRequest(requestFrame)
    const label = `${request.clientId} ${request.apiName} v${request.version}`
    if (hex(encode(request.clientId, request.correlationId, request)) !== hex(requestFrame))
      different.add(`${label} ${hex(requestFrame)}`)
    if (responseFrame === undefined) continue
    const { body, headerTags } = decodeResponse(request, responseFrame)
    if (hex(encodeResponse(request, body, { headerTags })) !== hex(responseFrame)) different.add(`${label} response`)
    assert.ok(
      !addresses.some((address) => hex(responseFrame).includes(address)),
      `${label} tells a broker's own address`,
    )
    if (request.apiName === 'Fetch')
      for (const { partitions } of body.responses)
        for (const partition of partitions) records += partition.records?.length > 0
  }
  t.strictSame([...different], [], `all ${exchanges.length} exchanges encode to the same bytes`)
  t.ok(records > 0)
  t.strictSame(
    new Set(
      exchanges
        .filter(({ request }) => request.apiName === 'Fetch')
        .map(({ request }) => request.nodeId)
        .sort(),
    ),
    new Set([1, 2, 3]),
  )

  await t.test('kafkajs recovers from faults', (t) =>
    recovers(t, admin, proxy, async (topic) => {
      await admin.request('any', req.alterPartitionReassignments(0, [{ topic, partition: 0, replicas: [2, 3] }]))
      await becomes(t, async () => (await take(admin.leadersFor([topic], 0), 1))[0].get(topic).get(0).nodeId, 2)
    }),
  )
})
