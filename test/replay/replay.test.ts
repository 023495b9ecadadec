import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { ErrorCode, encode, encodeBatch, make, req, rsp } from 'kafka-wire'
import { connectCluster, factsOf } from 'kafka-wire/cluster'
import { connect } from 'kafka-wire/node'
import { DescribeConfigs, Fetch, InitProducerId, Metadata, Produce, apis } from 'kafka-wire/schemas'
import { MockCluster, replay } from 'kafka-wire/testing'
import t from 'tap'
import { pcapOf } from '../../scripts/capture/packets.js'
import { OVERLOOKED, OVERLOOKED_IN_REPLAY } from '../../src/replay/overlooked.js'
import { range } from '../support/bytes.js'
import { START, flowOf, session as capturedSession } from '../support/captures.js'
import { command, jsonLines, temporaryFolder } from '../support/command.js'
import { startMock } from '../support/mock.js'

const topics = { orders: 1 }
const TIME = 1_700_000_000_000
const produce = (value, options) => req.produce(9, 'orders', 0, [{ value, timestamp: TIME }], options)
const valuesIn = (mock) => mock.records('orders').map(({ value }) => `${Buffer.from(value)}`)
const reasonsOf = ({ leftOut }) => leftOut.map(({ api, reason }) => `${api} ${reason}`)

/** Gives the file. */
async function record(t, session, options) {
  const file = join(temporaryFolder(t), 'session.pcapng')
  const mock = await MockCluster.start({ record: file, topics, ...options })
  const driver = await connect(mock.brokers[0], { clientId: 'shop' })
  try {
    await session(driver, mock)
  } finally {
    await driver.close()
    await mock.close()
  }
  return file
}

const replayOn = (mock, file, options) =>
  replay(file, { bootstrapServers: mock.bootstrapServers, settleTimeoutMs: 50, ...options })

t.test('the manual lists all that is overlooked', async (t) => {
  const [, listed] = /^## What it overlooks\n.*?((?:^- [^\n]*\n)+)/ms.exec(readFileSync('docs/replay.md', 'utf8'))
  t.strictSame(
    listed.trim().split('\n'),
    [...OVERLOOKED, ...OVERLOOKED_IN_REPLAY].map((text) => `- ${text}`),
  )
})

t.test('no API that deletes or reconfigures is routine, nor is an unknown one', async (t) => {
  const risky = /Delete|Alter|Remove|Unregister|Expire|Elect|Acl|Token|Partitions$|Features|Raft|Markers|Envelope/
  t.strictSame(
    [...apis, { name: 'Mine' }].filter((api) => factsOf(api).isRoutine && (risky.test(api.name) || !api.request)),
    [],
  )
})

t.test('the command says that it writes, and deletes or reconfigures only with its flag', async (t) => {
  const file = await record(t, async (driver) => {
    await driver.request(produce('one'))
    await driver.request(
      req.incrementalAlterConfigs(1, [{ type: 'topic', name: 'orders', configs: { 'retention.ms': '1' } }]),
    )
    await driver.request(req.deleteTopics(5, ['orders']))
  })
  const mock = await startMock(t, { topics })
  t.match(await command(['replay', file, '-b', mock.bootstrapServers]), {
    status: 1,
    stderr: /^This writes to 127.0.0.1:\d+ .* are left out\.\n$/,
    stdout: /left out 1 × DeleteTopics: .*--allow-destructive\n1 answer compared, 0 differences, 2 left out\n$/,
  })
  t.strictSame(valuesIn(mock), ['one'])
  t.notOk(mock.requests.some(({ apiName }) => /Delete|Alter/.test(apiName)))

  const other = await startMock(t, { topics })
  const result = await command(
    ['replay', '-', '-b', other.bootstrapServers, '--allow-destructive', '--json'],
    readFileSync(file),
  )
  t.match(result, { status: 0, stderr: /are sent too/ })
  t.strictSame(jsonLines(result), [
    { ok: true, compared: 3, overlooked: 1, differences: [], leftOut: [], passedOver: [] },
  ])
  t.throws(() => other.records('orders'), /no topic/)
})

t.test('a difference has its path, with errors by name and records decoded', async (t) => {
  const file = await record(t, async (driver) => {
    await driver.request(req.fetch(12, 'orders', 0, 0))
    await driver.request(produce('two'))
  })
  const session = await record(t, async (driver, mock) => {
    mock.produce('orders', 0, [{ value: 'one', timestamp: Date.now() }])
    await driver.request(req.fetch(12, 'orders', 0, 0))
  })
  const mock = await startMock(t, { topics })
  mock.produce('orders', 0, [{ value: 'uno\x1b', timestamp: Date.now() + 1 }])
  const { stdout, status } = await command(['replay', session, '-b', mock.bootstrapServers])
  t.equal(status, 1)
  t.match(stdout, /^[\d:.]+ {2}127.0.0.1:\d+ {2}'shop' #\d+ {2}Fetch v12\n/)
  const batch = 'responses[0].partitions[0].records.batches[0]'
  t.match(stdout, `  ${batch}.records[0].value (orders-0): recorded "one", replayed "uno\\u001b"\n`)
  t.match(stdout, `  ${batch}.records[0].timestamp (orders-0): `, "a client's time is not overlooked")

  mock.inject({ api: Produce, error: ErrorCode.MESSAGE_TOO_LARGE })
  t.match((await replayOn(mock, file)).differences, [
    { api: 'Fetch', path: /highWatermark$/, recorded: '0', replayed: '1' },
    { path: /lastStableOffset$/ },
    { path: batch, replayed: { records: [{ value: 'uno\x1b' }] } },
    { api: 'Produce', topic: 'orders', partition: 0, recorded: 'NONE', replayed: 'MESSAGE_TOO_LARGE' },
  ])
  const newest = await record(t, (driver) => driver.request(req.produce(11, 'orders', 0, [{ value: 'x' }])))
  t.match((await replayOn(await startMock(t, { topics, versions: '2.8' }), newest)).differences, [
    { path: '', replayed: /has Produce v\d to v9, not v11/ },
  ])
})

t.test('transient errors on either side are waited out, and write nothing twice', async (t) => {
  const file = await record(t, async (driver, mock) => {
    mock.inject({ api: Produce, error: ErrorCode.NOT_LEADER_OR_FOLLOWER })
    for (const value of ['one', 'one', 'two']) await driver.request(produce(value))
    await driver.request(req.fetch(12, 'orders', 0, 0))
  })
  const mock = await startMock(t, { topics })
  for (const api of [Produce, Fetch]) mock.inject({ api, error: ErrorCode.NOT_LEADER_OR_FOLLOWER, times: 2 })
  t.match(await replayOn(mock, file), { ok: true, compared: 3 })
  t.strictSame(valuesIn(mock), ['one', 'two'])
})

t.test('producers that race, and a reader beside them, replay in the order that the log had', async (t) => {
  let written
  const file = await record(t, async (driver, mock) => {
    // So that the order of the responses is not that of the appends.
    let calls = 0
    mock.intercept(Produce, async (_, next) => {
      const body = await next()
      await new Promise((resolve) => setTimeout(resolve, (calls++ * 7) % 5))
      return body
    })
    const producers = range(1, 3).map(async (name) => {
      const own = await connect(mock.bootstrapServers)
      await Promise.all(range(1, 20).map((index) => own.request(produce(`${name}-${index}`))))
      await own.close()
    })
    for (let offset = 0n; offset < 60n;) {
      const request = req.fetch(12, 'orders', 0, offset, { maxWaitMs: 100, minBytes: 1 })
      offset += BigInt(rsp.fetched(request, await driver.request(request))[0].records.length)
    }
    await Promise.all(producers)
    written = valuesIn(mock)
  })
  const mock = await startMock(t, { topics })
  t.match(await replayOn(mock, file), { differences: [], ok: true })
  t.strictSame(valuesIn(mock), written)
})

t.test('a fetch session is replayed as one, and a fault in it shows', async (t) => {
  const options = { topics, fetchSessions: true }
  const file = await record(
    t,
    async (driver) => {
      const whole = req.fetch(12, 'orders', 0, 0).body
      const { sessionId } = await driver.request(make(Fetch, 12, { ...whole, sessionEpoch: 0 }))
      await driver.request(make(Fetch, 12, { ...whole, topics: [], sessionId, sessionEpoch: 1 }))
      await driver.request(produce('one'))
      await driver.request(make(Fetch, 12, { ...whole, topics: [], sessionId, sessionEpoch: 2 }))
    },
    options,
  )
  for (const fetchSessions of [true, false])
    t.match(await replayOn(await startMock(t, { topics, fetchSessions }), file), { differences: [], compared: 4 })
  const mock = await startMock(t, options)
  mock.intercept(Fetch, async ({ body }, next) => ({
    ...(await next()),
    ...(body.sessionEpoch > 0 && { responses: [] }),
  }))
  t.match((await replayOn(mock, file)).differences.at(-1), { recorded: { records: [{ value: 'one' }] } })
})

t.test('a recording of three brokers replays on one, and with other node ids', async (t) => {
  const many = { topics: { orders: 6 } }
  const file = await record(
    t,
    async (_, { bootstrapServers }) => {
      const cluster = await connectCluster({ bootstrapServers })
      for (const partition of range(0, 5)) {
        await cluster.send(req.produce(9, 'orders', partition, [{ value: 'x' }]))
        await cluster.send(req.offsetCommit(8, `group-${partition}`, [{ topic: 'orders', partition, offset: 1 }]))
      }
      await cluster.send(req.listGroups(4))
      await cluster.send(req.describeConfigs(4, [{ type: 'broker', name: '1', keys: ['num.partitions'] }]))
      await cluster.close()
    },
    { ...many, brokers: 3 },
  )
  t.match(await replayOn(await startMock(t, { ...many, firstNodeId: 7 }), file), { differences: [], ok: true })
  const mock = await startMock(t, { ...many, brokers: 3 })
  mock.intercept(Metadata, async (_, next) => ({ ...(await next()), controllerId: 99 }))
  t.match((await replayOn(mock, file)).differences[0], { path: 'controllerId', replayed: 99 })
})

t.test('what cannot be sent safely or whole is left out, and is not ok', async (t) => {
  const secret = req.createTopics(7, [{ name: 'a', numPartitions: 1, configs: { 'my.password': 'hunter2' } }])
  const file = await record(t, async (driver, mock) => {
    await driver.request(secret)
    const records = encodeBatch([{ value: 'x' }], { producerId: 0, producerEpoch: 0, firstSequence: 0 })
    await driver.request(make(Produce, 9, { acks: -1, topicData: [{ name: 'orders', partitionData: [{ records }] }] }))
    await driver.request(make(Fetch, 12, { ...req.fetch(12, 'orders', 0, 0).body, replicaId: 2 }))
    const raw = await connect(mock.bootstrapServers)
    await t.rejects(raw.requestRaw(Buffer.from(encode('me', 9, secret)).fill(0x7f, 4, 6)), {
      code: 'CONNECTION_CLOSED',
    })
  })
  const mock = await startMock(t, { topics })
  const report = await replayOn(mock, file, { allowDestructive: true })
  t.match(report, { ok: false, compared: 0, differences: [] })
  t.strictSame(reasonsOf(report), [
    'CreateTopics SECRET_HIDDEN',
    'Produce UNKNOWN_ID',
    'Fetch FROM_BROKER',
    'API 32639 NOT_CAPTURED',
  ])
  t.strictSame(new Set(mock.requests.map(({ apiName }) => apiName)), new Set(['ApiVersions', 'Metadata']))
})

t.test('a secret that differs is not shown', async (t) => {
  const answering = (mock, value) =>
    mock.intercept(DescribeConfigs, () => ({
      results: [
        {
          configs: [
            { name: value, value, isSensitive: true },
            { name: 'b.password', value },
          ],
        },
      ],
    }))
  const file = await record(
    t,
    (driver, mock) => (
      answering(mock, 'first'),
      driver.request(req.describeConfigs(4, [{ type: 'topic', name: 'orders' }]))
    ),
    { recordSecrets: true },
  )
  const mock = await startMock(t)
  answering(mock, 'second')
  t.match((await replayOn(mock, file)).differences, [
    { recorded: { name: 'first', value: '[hidden]' } },
    { path: 'results[0].configs[1].value', recorded: '[hidden]', replayed: '[hidden]' },
    { replayed: { name: 'second', value: '[hidden]' } },
  ])
})

t.test('bad input is refused before anything is sent', async (t) => {
  const mock = await startMock(t, { topics })
  const file = await record(t, (driver) => driver.request(produce('one')))
  const bytes = readFileSync(file)
  await t.rejects(replayOn(mock, [bytes.subarray(0, 48)]), /has no Kafka requests/)
  await t.rejects(replayOn(mock, [bytes, Buffer.alloc(64)]), { code: 'MALFORMED' })
  await t.rejects(replayOn(mock, file, { allowDestructive: 'no' }), /allowDestructive/)
  await t.rejects(replayOn(mock, file, { signal: AbortSignal.abort() }), /abort/i)
  writeFileSync(file, 'no capture')
  t.match(await command(['replay', file, '-b', mock.bootstrapServers]), { status: 2, stderr: /is no pcap/ })
  t.strictSame(mock.requests, [])
})

t.test('an error that lasts is waited for once, and a cluster that is gone ends the replay', async (t) => {
  const file = await record(t, async (driver) => {
    for (const value of range(1, 5)) await driver.request(produce(`${value}`))
  })
  const mock = await startMock(t, { topics })
  const injection = mock.inject({ api: Produce, error: ErrorCode.NOT_ENOUGH_REPLICAS, times: Infinity })
  const hits = []
  const options = { operationTimeoutMs: 1000, onProgress: () => hits.push(injection.hits) }
  const { differences } = await replayOn(mock, file, options)
  t.strictSame(
    differences.map(({ replayed }) => replayed),
    Array(5).fill('NOT_ENOUGH_REPLICAS'),
  )
  t.equal(hits[4] - hits[0], 4)

  injection.remove()
  await t.rejects(replayOn(mock, file, { ...options, onProgress: () => void mock.close() }), /ECONNREFUSED/)
})

t.test('a transaction that a new producer aborts ends at its first try, where a reader saw it end', async (t) => {
  const file = await record(t, async (driver, mock) => {
    const init = req.initProducerId(4, 'shop')
    const txn = rsp.txn(init, await driver.request(init), { flow: 1 })
    await driver.request(req.addPartitionsToTxn(3, txn, [{ topic: 'orders', partition: 0 }]))
    // As Kafka does, where the mock needs only one try.
    let granted
    mock.intercept(InitProducerId, async (_, next) => {
      if (granted) return granted
      granted = await next()
      return { errorCode: ErrorCode.CONCURRENT_TRANSACTIONS }
    })
    await driver.request(init)
    t.equal((await driver.request(req.fetch(12, 'orders', 0, 0))).responses[0].partitions[0].highWatermark, 1n)
    await driver.request(init)
  })
  t.match(await replayOn(await startMock(t, { topics }), file), { differences: [], ok: true })
})

t.test('the report has what the capture passed over', async (t) => {
  const [mock, flow] = [await startMock(t), flowOf(50_001)]
  const other = [...flow.open(START), ...flow.send('client', START, Buffer.from('GET / HTTP/1.1\r\n\r\n'))]
  const { passedOver } = await replayOn(mock, [pcapOf([...capturedSession(flowOf(), [1]), ...other])])
  t.match(passedOver, [{ reason: 'NOT_KAFKA', count: 1 }])
})
