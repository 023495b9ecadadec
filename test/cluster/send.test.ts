import { connect, createServer } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { inspect } from 'node:util'
import { ErrorCode, make, req, rsp } from 'kafka-wire'
import { connectCluster } from 'kafka-wire/cluster'
import { fromDuplex } from 'kafka-wire/node'
import { errorResponse } from 'kafka-wire/inspect'
import * as schemas from 'kafka-wire/schemas'
import t from 'tap'
import { range, text } from '../support/bytes.js'
import { OPEN, PROTOCOLS, argumentsOf } from '../support/builders.js'
import { becomes } from '../support/eventually.js'
import { clientOf, closing, startMock } from '../support/mock.js'
import { Random } from '../support/random.js'
import { ScriptedCluster } from '../support/scripted-cluster.js'
import { listen, rejection } from '../support/servers.js'
import { brokerWith } from '../support/versions.js'
import { PARTITIONS, trafficUnder } from './seeded-faults.js'

const { CreateTopics, DescribeTopicPartitions, ListGroups, ListOffsets, Metadata, OffsetCommit, Produce } = schemas
const never = () => new Promise(() => {})

/** Broker `n + 1` leads partition `n` of the topic `a`. */
async function start(t, options, mockOptions) {
  const mock = await startMock(t, { brokers: 3, topics: { a: 3 }, ...mockOptions })
  const { bootstrapServers } = mock
  const cluster = await closing(
    t,
    connectCluster({ bootstrapServers, retryBackoffMs: 1, reconnectBackoffMs: 1, ...options }),
  )
  const sent = (apiName) => mock.requests.filter((request) => request.apiName === apiName)
  const values = (partition) => mock.records('a', partition).map(({ value }) => text(value))
  return { mock, cluster, sent, values }
}

const write =
  (value, partitions = [0, 1, 2], options = {}, more = {}) =>
  (versions) =>
    req.produceMany(
      versions,
      partitions.map((partition) => ({ topic: 'a', partition, records: [{ value }], ...more })),
      options,
    )
const latest =
  (partitions, topic = 'a') =>
  (versions) =>
    req.listOffsetsMany(
      versions,
      partitions.map((partition) => ({ topic, partition, time: 'latest' })),
    )
const codesOf = (results) => results.map(({ error }) => error?.errorName ?? null)

t.test('it splits and merges, and only a moved partition is sent again', async (t) => {
  const { mock, cluster, sent, values } = await start(t)
  const first = await cluster.send(write('x', [2, 0, 1]))
  t.strictSame(first.parts.map(({ nodeId }) => nodeId).sort(), [1, 2, 3])
  t.strictSame(
    rsp.produced(first.request, first.body).map(({ partition }) => partition),
    [2, 0, 1],
    "in the request's order",
  )
  mock.moveLeader('a', 0, 3)
  await cluster.send(write('y'))
  t.strictSame(
    sent('Produce')
      .slice(3)
      .map(({ nodeId }) => nodeId)
      .sort(),
    [1, 2, 3, 3],
  )
  t.strictSame([0, 1, 2].map(values), Array(3).fill(['x', 'y']))
  const lookups = sent('Metadata').length
  await cluster.send(write('z'))
  t.equal(sent('Metadata').length, lookups, 'leaders are cached')
  t.equal((await cluster.send(write('w', [0, 1], { acks: 'none' }))).body, undefined)
})

t.test('topics that go by id, or do not exist', async (t) => {
  const { mock, cluster } = await start(t, { operationTimeoutMs: 600 })
  const [{ topicId: id }] = (await cluster.send(req.metadata(12, ['a']))).body.topics
  const byId = (topicId) =>
    make(schemas.Fetch, 13, { topics: [{ topicId, partitions: [{ partition: 1 }, { partition: 2 }] }] })
  t.strictSame((await cluster.send(byId(id))).parts.map(({ nodeId }) => nodeId).sort(), [2, 3])
  const { request, body } = await cluster.send(latest([0, 7]))
  t.strictSame(codesOf(rsp.offsets(request, body)), [null, 'UNKNOWN_TOPIC_OR_PARTITION'])

  await cluster.send(req.deleteTopics(5, ['a']))
  mock.createTopic('a', 1)
  const stale = await cluster.send(req.produce(13, { name: 'a', id }, 0, [{}]))
  t.strictSame(codesOf(rsp.produced(stale.request, stale.body)), ['UNKNOWN_TOPIC_ID'])
  t.match(await rejection(cluster.send(req.produce(9, 'missing', 0, [{}], { acks: 'none' }))), {
    name: 'SendError',
    message: /'missing' partition 0: UNKNOWN_TOPIC_OR_PARTITION/,
    mayHaveBeenApplied: false,
  })
})

t.test('a write in doubt is not repeated, and the other parts are not lost', async (t) => {
  const { mock, cluster, values } = await start(t)
  mock.inject({ api: Produce, topic: 'a', partition: 1, drop: 'after' })
  const error = await rejection(cluster.send(write('secret')))
  t.match(error, {
    name: 'SendError',
    code: 'CONNECTION_CLOSED',
    message: /may have been applied/,
    mayHaveBeenApplied: true,
  })
  t.strictSame(codesOf(rsp.produced(error.request, error.body)), [null, 'NETWORK_EXCEPTION', null])
  t.match(error.failed, [
    { mayHaveBeenApplied: true, request: { body: { topicData: [{ partitionData: [{ index: 1 }] }] } } },
  ])
  t.notMatch(inspect(error, { depth: null }), /topicData/)

  const lateRefusal = mock.intercept(Produce, async (_, next) => {
    const body = await next()
    body.responses[0].partitionResponses[0].errorCode = ErrorCode.NOT_LEADER_OR_FOLLOWER
    return body
  })
  t.match(await rejection(cluster.send(write('y', [0]))), { code: 'BROKER_ERROR', mayHaveBeenApplied: true })
  lateRefusal.remove()
  t.strictSame([0, 1, 2].map(values), [['secret', 'y'], ['secret'], ['secret']])

  mock.inject({ api: Produce, topic: 'a', partition: 2, error: ErrorCode.NOT_ENOUGH_REPLICAS, times: Infinity })
  const late = await rejection(cluster.send(write('z'), { timeoutMs: 500 }))
  t.match(late, { code: 'TIMEOUT', mayHaveBeenApplied: true }, 'the whole is not safe to send again')
  t.strictSame(codesOf(rsp.produced(late.request, late.body)).slice(0, 2), [null, null])
})

t.test('an idempotent write is repeated, and stays in doubt if the repeat is refused', async (t) => {
  const { mock, cluster, sent, values } = await start(t)
  const { request, body } = await cluster.send((versions) => req.initProducerId(versions, null))
  const txn = rsp.txn(request, body)
  mock.inject({ api: Produce, drop: 'after' })
  await cluster.send(write('x', [0], { txn }, { firstSequence: 0 }))
  t.strictSame([sent('Produce').length, values(0)], [2, ['x']])
  mock.intercept(Produce, () => {
    if (sent('Produce').length === 3) throw new Error('closes the connection')
    return {
      responses: [{ name: 'a', partitionResponses: [{ errorCode: ErrorCode.INVALID_PRODUCER_EPOCH, baseOffset: -1 }] }],
    }
  })
  t.match(await rejection(cluster.send(write('y', [0], { txn }, { firstSequence: 1 }))), { mayHaveBeenApplied: true })
})

t.test('writes to one partition keep the order of their calls', async (t) => {
  for (const resend of [true, false]) {
    const { mock, cluster, values } = await start(t)
    if (resend) mock.inject({ api: Produce, error: ErrorCode.NOT_LEADER_OR_FOLLOWER, times: 3 })
    const expected = range(1, 20).map(String)
    const controller = new AbortController()
    // Requests and functions are mixed, and nothing is known or connected yet.
    const calls = expected.map((value, index) =>
      cluster.send(index % 2 ? write(value, [1])(9) : write(value, [0, 1]), { resend }),
    )
    const aborted = rejection(cluster.send(write('aborted', [1]), { resend, signal: controller.signal }))
    calls.push(cluster.send(write('last', [1]), { resend }))
    controller.abort()
    await Promise.all(calls)
    t.strictSame([values(1), (await aborted).code], [[...expected, 'last'], 'ABORTED'], `resend: ${resend}`)
  }

  const { mock, cluster } = await start(t)
  mock.inject({ api: OffsetCommit, error: ErrorCode.COORDINATOR_LOAD_IN_PROGRESS })
  await Promise.all(
    [1, 2].map((offset) => cluster.send(req.offsetCommit(8, 'g', [{ topic: 'a', partition: 0, offset }]))),
  )
  t.match(mock.committed('g'), [{ offset: 2n }])
})

t.test('without resends, writes are in flight together and answers come as they are', async (t) => {
  const written = []
  const dial = ({ host, port }) => {
    const transport = fromDuplex(connect(port, host))
    return { ...transport, write: (bytes) => (written.push(bytes), transport.write(bytes)) }
  }
  const { mock, cluster, sent } = await start(t, { dial })
  await cluster.send(write('x', [0]))
  let release
  const held = mock.intercept(Produce, () => new Promise((resolve) => (release ??= resolve) && undefined))
  written.length = 0
  const calls = range(1, 5).map(() => cluster.send(write('marker', [0]), { resend: false }))
  await becomes(t, () => [Buffer.concat(written).toString().split('marker').length - 1, typeof release], [
    5,
    'function',
  ])
  held.remove()
  release()
  await Promise.all(calls)

  mock.moveLeader('a', 0, 2)
  const outcomes = []
  for (const _ of [1, 2]) {
    const { request, body } = await cluster.send(write('y', [0]), { resend: false })
    outcomes.push(...codesOf(rsp.produced(request, body)))
  }
  t.strictSame([outcomes, sent('Produce').length], [['NOT_LEADER_OR_FOLLOWER', null], 8])
})

t.test('coordinators, the controller and configs', async (t) => {
  const { mock, cluster, sent } = await start(t)
  const groups = [...'abcdef']
  const describe = async () =>
    (await cluster.send(req.describeGroups(5, groups))).body.groups.map((it) => [it.groupId, it.errorCode])
  const expected = groups.map((groupId) => [groupId, 0])
  t.strictSame([await describe(), sent('FindCoordinator').length], [expected, 1])
  const { nodeId } = sent('DescribeGroups').find(({ body }) => body.groups.includes('c'))
  mock.moveCoordinator('group', 'c', (nodeId % 3) + 1)
  t.strictSame([await describe(), sent('DescribeGroups').at(-1).body.groups], [expected, ['c']])

  mock.inject({ api: CreateTopics, topic: 'c', error: ErrorCode.THROTTLING_QUOTA_EXCEEDED })
  const created = await cluster.send(req.createTopics(7, [{ name: 'c' }, { name: 'a' }, { name: 'b' }]))
  t.strictSame(
    created.body.topics.map(({ errorCode }) => errorCode),
    [0, ErrorCode.TOPIC_ALREADY_EXISTS, 0],
  )
  t.strictSame(
    sent('CreateTopics').map(({ body }) => body.topics.length),
    [3, 1],
  )
  mock.inject({ api: Metadata, topic: 'c', error: ErrorCode.UNKNOWN_TOPIC_OR_PARTITION })
  t.equal(
    (await cluster.send(req.metadata(12, ['c']))).body.topics[0].errorCode,
    0,
    'a broker may lag behind a creation',
  )

  const resources = [
    { type: 'broker', name: '3' },
    { type: 'topic', name: 'a' },
    { type: 'broker', name: '2' },
  ]
  const { body } = await cluster.send(req.describeConfigs(4, resources))
  t.strictSame(
    body.results.map((it) => [it.resourceName, it.errorCode]),
    resources.map(({ name }) => [name, 0]),
  )
})

t.test('a list is whole, or an error', async (t) => {
  const { mock, cluster } = await start(t, { operationTimeoutMs: 1500 })
  const groups = [...'abcdef']
  for (const groupId of groups)
    await cluster.send(req.offsetCommit(8, groupId, [{ topic: 'a', partition: 0, offset: 0 }]))
  const list = async () => (await cluster.send(req.listGroups(4))).body.groups.map(({ groupId }) => groupId).sort()
  mock.inject({ api: ListGroups, error: ErrorCode.COORDINATOR_LOAD_IN_PROGRESS })
  t.strictSame(await list(), groups)

  const dying = mock.intercept(ListGroups, async ({ nodeId }) => {
    if (nodeId !== 3) return
    await sleep(20)
    dying.remove()
    void mock.stopBroker(3)
    return never()
  })
  t.strictSame(await list(), groups, 'its groups moved to brokers that had already answered')

  t.match(await rejection(cluster.send(req.describeLogDirs(4, 'all'))), {
    message: /broker 3 has replicas and is down/,
  })

  const refusing = mock.intercept(ListGroups, ({ nodeId }) =>
    nodeId === 2 ? { errorCode: ErrorCode.UNKNOWN_SERVER_ERROR } : undefined,
  )
  t.match(await rejection(list()), { name: 'SendError', message: /broker 2: UNKNOWN_SERVER_ERROR/ })
  refusing.remove()

  let leaders = [1, 1, 2]
  mock.intercept(Metadata, async (_, next) => ({
    ...(await next()),
    topics: [
      { name: '__consumer_offsets', partitions: [{ leaderId: leaders.length > 1 ? leaders.shift() : leaders[0] }] },
    ],
  }))
  const before = mock.requests.filter(({ apiName }) => apiName === 'ListGroups').length
  await list()
  t.equal(mock.requests.filter(({ apiName }) => apiName === 'ListGroups').length - before, 4, 'a move in between')
  leaders = [-1]
  t.match(await rejection(cluster.send(req.listGroups(4), { timeoutMs: 300 })), {
    code: 'TIMEOUT',
    message: /has no leader/,
  })
})

t.test('cursors are followed', async (t) => {
  const { mock, cluster } = await start(t, {}, { topics: { a: 3, b: 4 } })
  const request = req.describeTopicPartitions(0, ['a', 'b'], { responsePartitionLimit: 2 })
  const { body, parts } = await cluster.send(request)
  t.strictSame(
    [body.topics.map(({ name, partitions }) => [name, partitions.length]), body.nextCursor, parts.length],
    [
      [
        ['a', 3],
        ['b', 4],
      ],
      null,
      4,
    ],
  )
  mock.intercept(DescribeTopicPartitions, () => ({ nextCursor: { topicName: 'a', partitionIndex: 1 } }))
  t.match(await rejection(cluster.send(request)), { code: 'UNEXPECTED_RESPONSE' })
})

t.test('a long poll holds up nothing else, and a session stays with one broker', async (t) => {
  const { cluster, sent } = await start(t, {}, { configs: { 'group.initial.rebalance.delay.ms': 200 } })
  const controller = new AbortController()
  const poll = (options) => cluster.send(req.fetch(12, 'a', 0, 0, { minBytes: 1, maxWaitMs: 600_000 }), options)
  const [abandoned, waiting] = [rejection(poll({ signal: controller.signal })), poll()]
  await becomes(t, () => sent('Fetch').length, 2)
  controller.abort()
  t.equal((await abandoned).code, 'ABORTED')
  t.match(await rejection(poll({ timeoutMs: 50 })), { code: 'TIMEOUT', mayHaveBeenApplied: false })
  await cluster.send(req.fetch(12, 'a', 0, 0, { minBytes: 1, maxWaitMs: 1 }))
  await cluster.send(write('x', [0]))
  const { request, body } = await waiting
  t.equal(rsp.fetched(request, body)[0].records.length, 1)

  const joins = await Promise.all([1, 2].map(() => cluster.send(req.joinGroup(3, 'g', PROTOCOLS))))
  t.equal(Math.max(...joins.map(({ body }) => body.members.length)), 2, 'two members join through one cluster')

  const opening = (partitions) =>
    make(schemas.Fetch, 12, {
      sessionEpoch: 0,
      topics: [{ topic: 'a', partitions: partitions.map((partition) => ({ partition })) }],
    })
  t.match(await rejection(cluster.send(opening([0, 1]))), { name: 'EncodeError', message: /several leaders/ })
  const { sessionId } = (await cluster.send(opening([1]))).body
  const incremental = make(schemas.Fetch, 12, { sessionId, sessionEpoch: 1 })
  t.match(await rejection(cluster.send(incremental)), { path: 'nodeId', message: /one of 1, 2, 3/ })
  t.equal((await cluster.send(incremental, { nodeId: 2 })).body.errorCode, 0)
})

t.test('a throttle holds back the next request', async (t) => {
  const events = []
  const { mock, cluster } = await start(t, { onEvent: (event) => events.push(event.type) })
  mock.inject({ api: ListOffsets, throttleMs: 60_000 })
  await cluster.send(latest([0]))
  t.match(
    await rejection(
      cluster.send(write('x', [0])(9), { timeoutMs: null }).then(() => cluster.send(latest([0]), { timeoutMs: 100 })),
    ),
    { code: 'TIMEOUT' },
  )
  t.strictSame(events, ['throttled'])
})

t.test('dead and silent brokers are passed', async (t) => {
  const mock = await startMock(t, { brokers: 3 })
  const silent = await listen(t, createServer())
  await mock.stopBroker(3)
  // With no timeout, only asking the next seed beside the silent one can succeed.
  const bootstrapServers = [mock.bootstrapServers.split(',').at(-1), silent, mock.brokers[0]]
  const cluster = await closing(t, connectCluster({ bootstrapServers, operationTimeoutMs: null }))
  mock.intercept(Metadata, ({ nodeId }) => (nodeId === 1 ? never() : undefined))
  t.match((await cluster.send(req.metadata(12, []))).parts, [{ nodeId: 2 }])
})

t.test('versions, nodeId and closing', async (t) => {
  const { mock, cluster, sent } = await start(t)
  const old = await startMock(t, { brokers: 3, topics: { a: 3 }, versions: { ListOffsets: 5 } })
  const mapAddress = (broker) => (broker.port === mock.brokers[2].port ? old.brokers[2] : broker)
  const mixed = await closing(t, connectCluster({ bootstrapServers: [mock.brokers[0]], mapAddress }))
  t.equal((await mixed.send(latest([0]))).request.version, 5, 'what all brokers share')
  t.ok((await mixed.versions({ nodeId: 1 })).pick(ListOffsets) > 5)
  t.match(await rejection(mixed.send(latest([2])(6))), {
    name: 'EncodeError',
    message: /has ListOffsets v\d to v5, not v6/,
  })

  const { request, body } = await cluster.send(latest([0, 1]), { nodeId: 2 })
  t.strictSame(codesOf(rsp.offsets(request, body)), ['NOT_LEADER_OR_FOLLOWER', null])
  t.match(await rejection(cluster.send(latest([0]), { nodeId: 9 })), { message: /no broker 9, only 1, 2, 3/ })
  for (const [name, value] of Object.entries({ nodeId: -1, signal: 1, timeoutMs: 0, resend: 0, other: 1 }))
    t.match(await rejection(cluster.send(request, { [name]: value })), { name: 'EncodeError', path: new RegExp(name) })
  t.match(await rejection(cluster.send(() => undefined)), { name: 'EncodeError', path: 'request' })

  const client = await clientOf(t, mock)
  t.equal((await client.send(latest([0, 1, 2]))).parts.length, 3)

  mock.intercept(Produce, never)
  const pending = [1, 2].map(() => rejection(cluster.send(write('x', [0]))))
  await becomes(t, () => sent('Produce').length, 1)
  await cluster.close()
  t.match(await Promise.all([...pending, rejection(cluster.send(request))]), [
    { code: 'CLIENT_CLOSED', mayHaveBeenApplied: true },
    { code: 'CLIENT_CLOSED', mayHaveBeenApplied: false },
    { code: 'CLIENT_CLOSED', mayHaveBeenApplied: false },
  ])
})

t.test('seeded faults repeat no write and shorten no list', async (t) => {
  async function run(t, seed, sendOf) {
    const { mock, cluster } = await start(t, {}, { topics: { a: PARTITIONS.length } })
    const random = new Random(seed)
    const FAULTS = [
      () => mock.moveLeader('a', random.pick(PARTITIONS), 1 + random.below(3)),
      () => mock.inject({ api: Produce, drop: 'after', times: 4 }),
      () => mock.inject({ api: random.pick([Produce, ListGroups, Metadata]), drop: 'before' }),
      () => mock.inject({ api: Produce, throttleMs: 20 }),
      async (nodeId = 1 + random.below(3)) => (
        await mock.stopBroker(nodeId),
        await sleep(20),
        mock.startBroker(nodeId)
      ),
    ]
    const runFaults = async () => {
      for (const _ of range(1, 4)) {
        for (const fault of FAULTS) {
          const { length } = mock.records('a')
          await fault()
          while (mock.records('a').length < length + 6 + random.below(30)) await sleep(2)
        }
      }
    }
    return trafficUnder(cluster, 'a', runFaults, sendOf?.(cluster))
  }
  for (const seed of [1, 2]) {
    const { violations, written, inDoubt, lists } = await run(t, seed)
    t.strictSame([violations, written > 0, inDoubt > 0, lists > 0], [[], true, true, true], `seed ${seed}`)
  }
  const careless = (cluster) =>
    async function send(source) {
      const request = source(await cluster.versions())
      return cluster.send(request, request.apiName === 'Produce' ? {} : { nodeId: 'any' }).catch(() => send(source))
    }
  const { violations } = await run(t, 1, careless)
  t.ok(
    ['a repeated write', 'a short list'].every((kind) => violations.includes(kind)),
    `a careless caller gets ${violations}`,
  )
})

t.test("an operator's request whose answer is lost or late is sent again only if a repeat is safe", async (t) => {
  const scripted = await ScriptedCluster.start(t)
  const cluster = await closing(
    t,
    connectCluster({ bootstrapServers: scripted.seeds, retryBackoffMs: 1, reconnectBackoffMs: 1 }),
  )
  const sentOnce = `writeTxnMarkers createDelegationToken renewDelegationToken expireDelegationToken addRaftVoter
    removeRaftVoter unregisterBroker unregisterController deleteShareGroupOffsets`.split(/\s+/)
  const sentAgain = `alterReplicaLogDirs describeDelegationToken describeShareGroupOffsets alterShareGroupOffsets
    streamsGroupDescribe offsetFetchMany`.split(/\s+/)
  const failures = {
    lost: (_, socket) => void socket.destroy(),
    late: (request) => errorResponse(request, ErrorCode.REQUEST_TIMED_OUT),
  }
  for (const name of [...sentOnce, ...sentAgain]) {
    for (const [how, failure] of Object.entries(failures)) {
      const args = name === 'writeTxnMarkers' ? [[{ ...OPEN, topic: 'a' }], 'abort'] : argumentsOf(name)
      const request = req[name](brokerWith(), ...args)
      scripted.requests.length = 0
      scripted.on[request.apiName] = () => ({})
      scripted.once(request.apiName, failure)
      const isInDoubt = await cluster.send(request).then(
        () => false,
        (error) => error.mayHaveBeenApplied,
      )
      const expected = sentOnce.includes(name) ? [1, true] : [2, false]
      t.strictSame([scripted.sent(request.apiName).length, isInDoubt], expected, `${name}, ${how}`)
    }
  }
})
