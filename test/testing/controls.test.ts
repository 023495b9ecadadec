// What a test does to the mock without a client.

import { setTimeout as sleep } from 'node:timers/promises'
import { encode, make, req, rsp } from 'kafka-wire'
import { encodeAssignment } from 'kafka-wire/payloads'
import { ApiVersions, Fetch, Metadata, Produce } from 'kafka-wire/schemas'
import { MockCluster } from 'kafka-wire/testing'
import t from 'tap'
import { framed, hex, range, text } from '../support/bytes.js'
import { becomes } from '../support/eventually.js'
import { clientOf, driverOf, startMock } from '../support/mock.js'
import { rejection } from '../support/servers.js'

const valuesOf = (records) => records.map(({ value }) => text(value))
const driverAt = (t, { host, port }) => driverOf(t, { bootstrapServers: `${host}:${port}` }, { connectMaxRetries: 0 })
const partitionsOf = async (driver, topic) => (await driver.request(req.metadata(12, [topic]))).topics[0].partitions
const join = (driver, more) =>
  driver.request(req.joinGroup(3, 'g', [{ name: 'range', metadata: new Uint8Array() }], more))

async function writeInTransaction(driver, value) {
  const init = req.initProducerId(4, 'txn', { transactionTimeoutMs: 60_000 })
  const txn = rsp.txn(init, await driver.request(init), { flow: 2 })
  await driver.request(req.produce(12, 'a', 0, [{ value }], { txn, firstSequence: 0 }))
  return txn
}

t.test('seed, read and wait for records', async (t) => {
  const mock = await startMock(t)
  t.strictSame(
    [mock.produce('a', 1, [{ value: 'x' }, { value: 'y' }]), mock.produce('a', 1, [{ value: 'z' }])],
    [0n, 2n],
  )
  const waiting = mock.waitForRecords('a', 4)
  await (await clientOf(t, mock)).publish('a', 0, { key: 'k', value: 'w' })
  t.strictSame(valuesOf(await waiting), ['w', 'x', 'y', 'z'])
  t.match(mock.records('a', 1), { length: 3, 2: { partition: 1, offset: 2n, key: null } })
  mock.records('a', 0)[0].value.fill(0)
  t.strictSame(valuesOf(mock.records('a', { partition: 0 })), ['w'], 'they are copies')

  await writeInTransaction(await driverOf(t, mock), 'open')
  t.strictSame(
    [valuesOf(mock.records('a', 0)), valuesOf(mock.records('a', 0, { isolationLevel: 'read_uncommitted' }))],
    [['w'], ['w', 'open']],
  )
  t.match(await rejection(mock.waitForRecords('a', 2, { partition: 0, timeoutMs: 20 })), {
    code: 'TIMEOUT',
    message:
      "waited 20 ms for 2 records in 'a': 1 arrived: 'w' at offset 0 of partition 0; 1 more are aborted or behind an open transaction",
  })
  const later = mock.waitForRecords('later', 1)
  mock.createTopic('later', { partitions: 2, configs: { 'retention.ms': 5 } })
  mock.produce('later', 1, [{}])
  t.equal((await later).length, 1)
  const never = rejection(mock.waitForRecords('never', 1, { timeoutMs: null }))
  await mock[Symbol.asyncDispose]()
  t.match(await never, { code: 'ABORTED' })
})

t.test('fromOffset gives the rest of the same records', async (t) => {
  const mock = await startMock(t)
  const driver = await driverOf(t, mock)
  const seed = () => mock.produce('a', 0, [{ value: 'x' }, { value: 'y' }, { value: 'z' }])
  for (const outcome of ['abort', 'commit', 'abort', undefined]) {
    seed()
    const txn = await writeInTransaction(driver, outcome ?? 'open')
    seed()
    if (outcome) await driver.request(req.endTxn(5, txn, outcome))
  }
  await driver.request(req.deleteRecords(2, [{ topic: 'a', partition: 0, offset: 1n }]))
  for (const [isolationLevel, count] of [
    ['read_committed', 21],
    ['read_uncommitted', 27],
  ]) {
    const all = mock.records('a', 0, { isolationLevel })
    t.equal(all.length, count)
    t.strictSame(
      range(35).map((fromOffset) => mock.records('a', 0, { isolationLevel, fromOffset })),
      range(35).map((fromOffset) => all.filter(({ offset }) => offset >= fromOffset)),
    )
  }

  mock.produce('a', 1, [{ value: 'old' }])
  const waiting = mock.waitForRecords('a', 1, { partition: 1, fromOffset: 1n })
  mock.produce('a', 1, [{ value: 'new' }])
  t.strictSame(valuesOf(await waiting), ['new'])
  await t.rejects(mock.waitForRecords('a', 1, { fromOffset: 1 }), { message: /fromOffset: needs a partition/ })
  t.throws(() => mock.records('a', 0, { fromOffset: -1 }), { message: /fromOffset: -1 is negative/ })
})

t.test('a manual clock ends members and transactions, and no sooner than their time', async (t) => {
  const mock = await startMock(t, { clock: 'manual', configs: { 'group.min.session.timeout.ms': 1 } })
  const driver = await driverOf(t, mock)
  const member = await join(driver, { sessionTimeoutMs: 10 })
  const assignment = encodeAssignment({ assignedPartitions: [{ topic: 'a', partitions: [1] }] })
  await driver.request(req.syncGroup(3, 'g', member, [{ memberId: member.memberId, assignment }]))
  await driver.request(req.offsetCommit(8, 'g', [{ topic: 'a', partition: 1, offset: 7 }], member))
  const txn = await writeInTransaction(driver, 'late')
  await sleep(30)
  mock.advanceTime(9)
  t.match(mock.group('g'), {
    type: 'classic',
    state: 'Stable',
    epoch: 1,
    assignor: 'range',
    members: [{ assignment: [{ topic: 'a', partition: 1 }] }],
  })
  mock.advanceTime(1)
  t.match(mock.group('g'), { state: 'Empty', members: { length: 0 } })
  t.strictSame(mock.committed('g'), [{ topic: 'a', partition: 1, offset: 7n, leaderEpoch: -1, metadata: '' }])
  t.strictSame([mock.group('none'), mock.committed('none')], [undefined, []])
  mock.produce('a', 0, [{ value: 'behind' }])
  mock.advanceTime(59_989)
  t.strictSame(valuesOf(mock.records('a')), [])
  mock.advanceTime(1)
  t.strictSame(valuesOf(mock.records('a')), ['behind'])
  t.not((await driver.request(req.endTxn(5, txn, 'commit'))).errorCode, 0)
})

t.test('on the real clock, time can be moved too, and a member or a transaction expired', async (t) => {
  const mock = await startMock(t)
  const driver = await driverOf(t, mock)
  await join(driver, { sessionTimeoutMs: 600_000, rebalanceTimeoutMs: 600_000 })
  mock.advanceTime(599_950)
  await becomes(t, () => mock.group('g').state, 'Empty')
  mock.expireMember('g', (await join(driver)).memberId)
  t.equal(mock.group('g').state, 'Empty')
  const txn = await writeInTransaction(driver, 'x')
  mock.expireTransaction('txn')
  t.not((await driver.request(req.endTxn(5, txn, 'commit'))).errorCode, 0)
})

t.test('brokers stop, start, come and go', async (t) => {
  const mock = await startMock(t, {
    brokers: 3,
    firstNodeId: 0,
    topics: { a: 3, lone: { partitions: 2, replicationFactor: 1 } },
  })
  const [driver, client] = [await driverAt(t, mock.brokers[0]), await clientOf(t, mock)]
  const coordinator = async () => (await driver.request(req.findCoordinator(3, 'group', 'g'))).nodeId
  mock.moveCoordinator('group', 'g', 1)
  t.equal(await coordinator(), 1)
  await client.publish('a', 1, { value: 'before' })

  await mock.stopBroker(1)
  t.match(await rejection(driverAt(t, mock.brokers[1])), { message: /ECONNREFUSED/ })
  t.match((await partitionsOf(driver, 'a'))[1], {
    leaderId: 2,
    leaderEpoch: 1,
    replicaNodes: [1, 2, 0],
    isrNodes: [2, 0],
  })
  t.match((await partitionsOf(driver, 'lone'))[1], { leaderId: -1, errorCode: 5 })
  t.strictSame([await coordinator(), (await driver.request(req.metadata(12, []))).brokers.length], [2, 2])
  await becomes(t, () => client.publish('a', 1, { value: 'after' }), 1n)

  await mock.startBroker(1)
  t.match(
    [(await partitionsOf(driver, 'a'))[1], (await partitionsOf(driver, 'lone'))[1]],
    [{ leaderId: 2, isrNodes: { length: 3 } }, { leaderId: 1 }],
  )
  const added = await mock.addBroker()
  mock.produce('lone', 1, [{ value: 'kept' }])
  await mock.removeBroker(1)
  t.strictSame([mock.brokers.map(({ nodeId }) => nodeId), valuesOf(mock.records('lone'))], [[0, 2, 3], ['kept']])
  const { replicaNodes, leaderId } = (await partitionsOf(await driverAt(t, added), 'lone'))[1]
  t.ok(leaderId >= 0 && leaderId !== 1 && replicaNodes.join() === `${leaderId}`)
})

t.test('a join that waits hears that its coordinator has moved', async (t) => {
  const mock = await startMock(t, { brokers: 2 })
  mock.moveCoordinator('group', 'g', 1)
  await join(await driverOf(t, mock))
  const waiting = join(await driverOf(t, mock))
  await becomes(t, () => mock.group('g').state, 'PreparingRebalance')
  mock.moveCoordinator('group', 'g', 2)
  t.equal((await waiting).errorCode, 16)
})

t.test('reset restores the start, and keeps ports and connections', async (t) => {
  const mock = await startMock(t, { brokers: 2 })
  const driver = await driverOf(t, mock)
  const describe = () => driver.request(req.metadata(12, 'all'))
  const producerId = async () => (await driver.request(req.initProducerId(4, null))).producerId
  const [atStart, earlierId, { brokers }] = [await describe(), await producerId(), mock]
  const poll = (await driverOf(t, mock)).request(req.fetch(12, 'a', 0, 1, { minBytes: 1, maxWaitMs: 60_000 }))
  mock.produce('a', 0, [{}])
  mock.createTopic('b')
  mock.inject({ api: Metadata, drop: 'before' })
  const added = await mock.addBroker()
  await mock.stopBroker(2)

  const done = mock.reset()
  t.strictSame([mock.records('a'), mock.requests, mock.brokers], [[], [], brokers])
  await done
  t.strictSame(await describe(), atStart)
  t.not((await poll).responses[0].partitions[0].errorCode, 0)
  t.not(await producerId(), earlierId)
  t.ok(await driverAt(t, brokers[1]))
  t.match(await rejection(driverAt(t, added)), { message: /ECONNREFUSED/ })
})

t.test('a delay holds a request, and a deviation is on record', async (t) => {
  const mock = await startMock(t)
  const [slow, other] = [await driverOf(t, mock), await driverOf(t, mock)]
  const fault = mock.inject({ api: Produce, delayMs: 150 })
  const delayed = slow.request(req.produce(9, 'a', 0, [{ value: 'delayed' }]))
  await becomes(t, () => fault.hits, 1)
  mock.produce('a', 0, [{ value: 'first' }])
  await delayed
  t.strictSame(valuesOf(mock.records('a')), ['first', 'delayed'])
  await other.requestRaw(framed(`${hex(encode('c', 1, req.metadata(1, [])).subarray(4))} 00`))
  t.match(mock.requests.at(-1).deviations, [{ code: 'TRAILING_BYTES' }])
  t.equal((await other.request(make(ApiVersions, 3, { clientSoftwareVersion: '1' }))).errorCode, 42)
})

t.test('the record of requests counts their decoded size', async (t) => {
  const mock = await startMock(t)
  const driver = await driverOf(t, mock)
  const request = make(Fetch, 4, {
    topics: [{ topic: 'none', partitions: range(1, 10_000).map((partition) => ({ partition })) }],
  })
  for (const _ of range(1, 50)) await driver.request(request)
  t.ok(mock.requests.length > 30 && mock.requests.length < 45, `it keeps ${mock.requests.length}`)
})

t.test('a wrong argument is named', async (t) => {
  const mock = await startMock(t)
  for (const [call, message] of [
    [() => mock.produce('b', 0, [{}]), /no topic 'b'/],
    [() => mock.produce('a', 2, [{}]), /one of its 2 partitions/],
    [() => mock.records('a', { isolation: 1 }), /isolation/],
    [() => mock.createTopic('a'), /exists/],
    [() => mock.createTopic('b', { replicationFactor: 2 }), /topic 'b'/],
    [() => mock.advanceTime(-1), /ms: -1/],
    [() => mock.advanceTime(), /ms/],
    [() => mock.expireMember('g', 'm'), /no group 'g'/],
    [() => mock.expireTransaction('x'), /no open transaction/],
    [() => mock.moveCoordinator('groups', 'g', 1), /type/],
    [() => mock.stopBroker(0), /0 is not one of the brokers 1/],
    [() => mock.removeBroker(1), /no other broker is up/],
    [() => MockCluster.start({ clock: 'fake' }), /clock/],
  ])
    await t.rejects(async () => call(), { message })
})
