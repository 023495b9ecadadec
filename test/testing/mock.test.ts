import { connect } from 'node:net'
import { req, rsp } from 'kafka-wire'
import { open, plain } from 'kafka-wire/conn'
import { fromDuplex } from 'kafka-wire/node'
import { Fetch, Produce, Vote } from 'kafka-wire/schemas'
import { MockCluster, withFaults } from 'kafka-wire/testing'
import t from 'tap'
import { range, text } from '../support/bytes.js'
import { becomes } from '../support/eventually.js'
import { clientOf, closing, driverOf, startMock } from '../support/mock.js'
import { take } from '../support/scripted-cluster.js'
import { rejection } from '../support/servers.js'

t.test('a moved leader ends a poll, and says where it went', async (t) => {
  const mock = await startMock(t, { brokers: 3 })
  const [driver, client] = [await driverOf(t, mock), await clientOf(t, mock)]
  const poll = driver.request(req.fetch(12, 'a', 0, 0, { minBytes: 1, maxWaitMs: 60_000 }))
  const records = client.subscribe('a', 0, 0)
  await becomes(t, () => mock.requests.filter(({ apiName }) => apiName === 'Fetch').length, 2)
  mock.moveLeader('a', 0, 3)
  t.equal((await poll).responses[0].partitions[0].errorCode, 6)
  const write = req.produce(12, 'a', 0, [{}])
  t.match(rsp.produced(write, await driver.request(write)), [
    { error: { errorCode: 6 }, newLeader: { ...mock.brokers[2], leaderEpoch: 1 } },
  ])
  await client.publish('a', 0, { value: 'moved' })
  t.equal(text((await take(records, 1))[0].value), 'moved')
  t.throws(() => mock.moveLeader('b', 0, 1), /no topic 'b'/)
  t.throws(() => mock.moveLeader('a', 0, 4), { path: 'nodeId' })
})

t.test('it advertises only what it serves', async (t) => {
  const { versions } = await driverOf(t, await startMock(t))
  t.strictSame(
    [versions.range(Vote), versions.range(Fetch).min, versions.feature('transaction.version')],
    [undefined, 4, 2],
  )
  const old = await driverOf(t, await startMock(t, { versions: '2.8' }))
  t.strictSame([old.versions.range(Produce), old.versions.feature('transaction.version')], [{ min: 0, max: 9 }, 0])
  t.match(await rejection(old.request(req.produce(10, 'a', 0, [{}]))), { code: 'CONNECTION_CLOSED' })
})

t.test('bad options are named, and a port that is taken too', async (t) => {
  for (const [options, message] of [
    [{ topics: { 'a b': 1 } }, /topics\['a b'\]: a name has/],
    [{ topics: { a: 0 } }, /0 is not a count/],
    [{ configs: { nope: 1 } }, /no setting nope/],
    [{ sasl: { mechanisms: ['GSSAPI'] } }, /GSSAPI/],
    [{ host: '' }, /host/],
    [{ port: (await startMock(t)).brokers[0].port }, /cannot listen on 127.0.0.1:\d+.*EADDRINUSE/],
  ])
    t.match((await rejection(MockCluster.start(options))).message, message)
})

t.test('time ends a silent member, a late one, a transaction and a SASL session', async (t) => {
  const sasl = { users: { u: 'p' }, sessionLifetimeMs: 2000 }
  const mock = await startMock(t, { configs: { 'group.min.session.timeout.ms': 1 }, sasl })
  const events = []
  const options = {
    sasl: plain({ username: 'u', password: 'p' }),
    random: () => 0,
    onEvent: ({ type }) => events.push(type),
  }
  const driver = await driverOf(t, mock, options)
  const join = (groupId, more) =>
    driver.request(req.joinGroup(3, groupId, [{ name: 'p', metadata: new Uint8Array() }], more))
  const describe = async (groupId) => (await driver.request(req.describeGroups(5, [groupId]))).groups[0]
  await join('silent', { sessionTimeoutMs: 30 })
  await becomes(t, async () => (await describe('silent')).groupState, 'Empty')
  await driver.request(req.syncGroup(3, 'late', await join('late', { rebalanceTimeoutMs: 600 })))
  t.match(await join('late', { rebalanceTimeoutMs: 30 }), { generationId: 2, members: { length: 1 } })

  const init = req.initProducerId(4, 'slow', { transactionTimeoutMs: 100 })
  const txn = rsp.txn(init, await driver.request(init), { flow: 2 })
  await driver.request(req.produce(12, 'a', 0, [{}], { txn, firstSequence: 0 }))
  await becomes(
    t,
    async () => (await driver.request(req.fetch(12, 'a', 0, 0))).responses[0].partitions[0].abortedTransactions.length,
    1,
  )
  t.equal((await driver.request(req.endTxn(5, txn, 'commit'))).errorCode, 48)
  await becomes(t, () => events.includes('reauthenticated'), true)
})

t.test('withFaults', async (t) => {
  const mock = await startMock(t)
  const faulty = (options) => withFaults(fromDuplex(connect(mock.brokers[0])), options)
  async function piecesOf(seed) {
    const pieces = []
    const transport = withFaults(
      { start() {}, write: (piece) => void pieces.push([...piece]), close() {} },
      { seed, splitWrites: 1, delays: 0.5, maxDelayMs: 1 },
    )
    transport.start({})
    await Promise.all([0, 50].map((first) => transport.write(Uint8Array.from(range(first, first + 49)))))
    return pieces
  }
  t.strictSame((await piecesOf(1)).flat(), range(0, 99))
  t.ok((await piecesOf(1)).length > 2)
  t.strictSame(await piecesOf(1), await piecesOf(1))
  t.strictNotSame(await piecesOf(1), await piecesOf(2))
  t.match(await rejection(open(faulty({ seed: 1, resets: 1 }))), { message: /reset by withFaults/ })
  t.ok(
    await (await closing(t, open(faulty({ seed: 1, shortReads: 1, splitWrites: 1 })))).request(req.metadata(12, ['a'])),
  )

  let seed = 0
  const client = await clientOf(t, mock, {
    connectMaxRetries: 0,
    reconnectBackoffMs: 1,
    dial: () => faulty({ seed: seed++, resets: seed > 1 ? 0.05 : 0, maxDelayMs: 1 }),
  })
  const acknowledged = []
  for (const value of range(1, 150).map(String))
    await client.publish('a', 0, { value }).then(
      () => acknowledged.push(value),
      (error) => error.mayHaveBeenApplied || Promise.reject(error),
    )
  const { tail } = await client.offsetRange('a', 0)
  const values = (await take(client.subscribe('a', 0, 0, { maxBytes: 300 }), Number(tail))).map(({ value }) =>
    text(value),
  )
  t.ok(
    acknowledged.length < 150 && new Set(values).size === values.length,
    'through resets, the client repeats nothing',
  )
  t.strictSame(
    values.filter((value) => acknowledged.includes(value)),
    acknowledged,
    'and loses nothing',
  )
})
