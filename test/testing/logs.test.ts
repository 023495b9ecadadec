// What the mock's logs take, keep and give back.

import { setImmediate } from 'node:timers/promises'
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import { ErrorCode, decodeBatches, encodeBatch, make, req, rsp } from 'kafka-wire'
import {
  DescribeTopicPartitions,
  EndTxn,
  Fetch,
  ListOffsets,
  Metadata,
  OffsetCommit,
  OffsetForLeaderEpoch,
  Produce,
} from 'kafka-wire/schemas'
import t from 'tap'
import { setCrc } from '../../src/codec/records/batch-crc.js'
import { range, text } from '../support/bytes.js'
import { becomes } from '../support/eventually.js'
import { fetchOne, fetchRequest, produceOne } from '../support/logs.js'
import { driverOf, startMock } from '../support/mock.js'
import { Random } from '../support/random.js'

const TIME = 1_700_000_000_000
const codesOf = (items) => items.map(({ errorCode }) => errorCode)

async function start(t, options) {
  const mock = await startMock(t, options)
  return { mock, driver: await driverOf(t, mock) }
}

t.test('a batch gets its true highest timestamp', async (t) => {
  const { driver } = await start(t)
  const batch = encodeBatch([1000, 3000, 2000].map((ms) => ({ timestamp: TIME + ms })))
  batch.fill(0xff, 35, 43)
  setCrc(batch, 0, batch.length)
  await produceOne(driver, 'a', batch)
  for (const time of [TIME + 1500, 'max_timestamp'])
    t.match((await driver.request(req.listOffsets(7, 'a', 0, time))).topics[0].partitions, [{ offset: 1n }])
  t.equal(decodeBatches((await fetchOne(driver, 'a', 0n)).records).batches[0].maxTimestamp, BigInt(TIME + 3000))
})

t.test('ListOffsets finds times that are out of order in a long log, also after the newest is removed', async (t) => {
  const { mock, driver } = await start(t, { topics: { a: 1 }, clock: 'manual' })
  const random = new Random(1)
  const times = Array.from({ length: 300 }, (_, index) => TIME + index * 10 + random.below(200))
  ;[times[40], times[280]] = [TIME + 8000, TIME + 9000]
  for (const timestamp of times) mock.produce('a', 0, [{ timestamp, value: new Uint8Array(500) }])
  const agrees = async (from, end) => {
    const newest = Math.max(...times.slice(from, end))
    for (const time of ['max_timestamp', ...Array.from({ length: 20 }, (_, index) => TIME + index * 490)]) {
      const least = time === 'max_timestamp' ? newest : time
      const [{ offset }] = (await driver.request(req.listOffsets(7, 'a', 0, time))).topics[0].partitions
      t.equal(offset, BigInt(times.findIndex((own, index) => index >= from && index < end && own >= least)))
    }
  }
  await agrees(0, 300)
  mock.truncateLog('a', 0, 270)
  await agrees(0, 270)
  await driver.request(req.deleteRecords(2, [{ topic: 'a', partition: 0, offset: 45 }]))
  await agrees(45, 270)
})

t.test('Produce names the records at fault, and takes the last of a partition that comes twice', async (t) => {
  const { mock, driver } = await start(t, { topics: { a: { configs: { 'cleanup.policy': 'compact' } } } })
  t.match(await produceOne(driver, 'a', encodeBatch([{ key: 'k' }, {}, { key: 'k' }])), {
    errorCode: ErrorCode.INVALID_RECORD,
    logStartOffset: 0n,
    recordErrors: { length: 1, 0: { batchIndex: 1 } },
  })
  const partitionData = ['x', 'y'].map((value) => ({ index: 0, records: encodeBatch([{ key: 'k', value }]) }))
  await driver.request(make(Produce, 9, { acks: 1, topicData: [{ name: 'a', partitionData }] }))
  t.strictSame(
    mock.records('a').map(({ value }) => text(value)),
    ['y'],
  )
})

t.test('ListOffsets refuses a partition that comes twice, and a position that its version lacks', async (t) => {
  const { driver } = await start(t)
  async function codes(version, ...times) {
    const partitions = times.map((timestamp) => ({ partitionIndex: 0, timestamp }))
    const request = make(ListOffsets, version, { replicaId: -1, topics: [{ name: 'a', partitions }] })
    return codesOf((await driver.request(request)).topics[0].partitions)
  }
  t.strictSame(await codes(5, -1n, -2n), [ErrorCode.INVALID_REQUEST])
  for (const [time, first] of [
    [-3n, 7],
    [-4n, 8],
    [-5n, 9],
    [-6n, 11],
  ])
    t.strictSame([...(await codes(first - 1, time)), ...(await codes(first, time))], [ErrorCode.UNSUPPORTED_VERSION, 0])
  t.strictSame(await codes(11, -7n), [ErrorCode.UNSUPPORTED_VERSION])
})

t.test('the oldest versions of ListOffsets and OffsetForLeaderEpoch', async (t) => {
  const { mock, driver } = await start(t, { versions: '3.9' })
  mock.produce('a', 0, [{}, {}])
  const partitions = [{ partitionIndex: 0, timestamp: -1n, maxNumOffsets: 5 }]
  const { topics } = await driver.request(make(ListOffsets, 0, { replicaId: -1, topics: [{ name: 'a', partitions }] }))
  t.strictSame(topics[0].partitions[0].oldStyleOffsets, [2n, 0n])
  const ends = await driver.request(
    make(OffsetForLeaderEpoch, 0, { topics: [{ topic: 'a', partitions: [{ partition: 0, leaderEpoch: 0 }] }] }),
  )
  t.equal(ends.topics[0].partitions[0].endOffset, 2n)
})

t.test('Metadata lists a topic once, and takes ids only from v12', async (t) => {
  const { driver } = await start(t)
  const { topics } = await driver.request(make(Metadata, 10, { topics: [{ name: 'a' }, { name: 'a' }] }))
  t.strictSame(codesOf(topics), [0])
  const byId = (version) =>
    driver.request(make(Metadata, version, { topics: [{ name: 'a', topicId: topics[0].topicId }] }))
  t.strictSame(codesOf([...(await byId(11)).topics, ...(await byId(12)).topics]), [ErrorCode.INVALID_REQUEST, 0])
})

t.test('DescribeTopicPartitions goes page by page', async (t) => {
  const { driver } = await start(t, { topics: { c: 1, a: 3, b: 1 } })
  const pages = []
  for (let cursor = null; pages.length === 0 || cursor !== null;) {
    const page = await driver.request(make(DescribeTopicPartitions, 0, { responsePartitionLimit: 2, cursor }))
    pages.push(page.topics.flatMap(({ name, partitions }) => partitions.map((each) => name + each.partitionIndex)))
    cursor = page.nextCursor
  }
  t.strictSame(pages, [['a0', 'a1'], ['a2', 'b0'], ['c0']])
})

t.test('names that collide, and internal topics', async (t) => {
  const { mock, driver } = await start(t, { topics: { 'x.a': 1 } })
  const create = async () => codesOf((await driver.request(req.createTopics(7, [{ name: 'x_a' }]))).topics)
  t.strictSame(await create(), [ErrorCode.INVALID_TOPIC_EXCEPTION])
  await driver.request(req.deleteTopics(6, ['x.a']))
  t.strictSame(await create(), [0])
  t.throws(() => mock.createTopic('x.a'), { code: 'INVALID_VALUE', message: /collides with the topic x_a/ })

  const refused = { errorCode: ErrorCode.INVALID_TOPIC_EXCEPTION }
  await driver.request(req.findCoordinator(4, 'group', 'g'))
  const lookUp = make(Metadata, 12, { topics: [{ name: '__consumer_offsets' }] })
  t.match((await driver.request(lookUp)).topics, [{ errorCode: 0, isInternal: true, partitions: { length: 50 } }])
  t.match(await produceOne(driver, '__consumer_offsets', encodeBatch([{ key: 'k' }])), refused)
})

t.test('there is no coordinator while its topic cannot have the replicas that are set', async (t) => {
  const { mock, driver } = await start(t, { configs: { 'offsets.topic.replication.factor': 2 } })
  const find = async () => codesOf((await driver.request(req.findCoordinator(4, 'group', 'g'))).coordinators)
  t.strictSame(await find(), [ErrorCode.COORDINATOR_NOT_AVAILABLE])
  await mock.addBroker()
  t.strictSame(await find(), [0])
})

t.test('compression.type decides the stored codec', async (t) => {
  const { mock, driver } = await start(t)
  const value = 'v'.repeat(300_000)
  for (const type of ['producer', 'uncompressed', 'gzip', 'snappy', 'lz4', 'zstd']) {
    mock.createTopic(type, { configs: { 'compression.type': type } })
    await produceOne(driver, type, encodeBatch([{ value }, { key: 'k' }], { compression: 'lz4' }))
    const [{ compression, records }] = decodeBatches((await fetchOne(driver, type, 0n)).records).batches
    t.strictSame(
      [compression, text(records[0].value) === value],
      [{ producer: 'lz4', uncompressed: 'none' }[type] ?? type, true],
    )
  }
  t.match(await fetchOne(driver, 'zstd', 0n, {}, 9), { errorCode: 0 }, 'Kafka 4 gives zstd to any version')
})

t.test('fetch sessions', async (t) => {
  const { mock, driver } = await start(t)
  const wanted = (partition, fetchOffset) => ({ partition, fetchOffset, partitionMaxBytes: 1000 })
  const full = make(Fetch, 12, {
    sessionEpoch: 0,
    topics: [{ topic: 'a', partitions: [wanted(0, 0n), wanted(1, 0n)] }],
  })
  const { sessionId } = await driver.request(full)
  async function next(sessionEpoch, more) {
    const { errorCode, responses } = await driver.request(make(Fetch, 12, { sessionId, sessionEpoch, ...more }))
    return errorCode || responses.flatMap(({ partitions }) => partitions.map(({ partitionIndex }) => partitionIndex))
  }
  t.strictSame(await next(1), [])
  mock.produce('a', 1, [{}])
  t.strictSame(await next(2), [1])
  t.strictSame(await next(3, { topics: [{ topic: 'a', partitions: [wanted(1, 1n)] }] }), [])
  t.equal(await next(3), ErrorCode.INVALID_FETCH_SESSION_EPOCH)
  for (const partition of [0, 1]) mock.produce('a', partition, [{}])
  t.strictSame(await next(4, { forgottenTopicsData: [{ topic: 'a', partitions: [1] }] }), [0])
  await next(-1)
  t.equal(await next(5), ErrorCode.FETCH_SESSION_ID_NOT_FOUND)
  t.match(
    await (await start(t, { fetchSessions: false })).driver.request(full),
    { sessionId: 0 },
    'a test can turn them off',
  )
})

t.test('a session serves last a topic that was unknown when it began', async (t) => {
  const { mock, driver } = await start(t)
  const topics = ['late', 'a'].map((topic) => ({ topic, partitions: [{ partition: 0, partitionMaxBytes: 1000 }] }))
  const { sessionId } = await driver.request(make(Fetch, 12, { sessionEpoch: 0, topics }))
  mock.createTopic('late', 1)
  for (const { topic } of topics) mock.produce(topic, 0, [{}])
  const { responses } = await driver.request(make(Fetch, 12, { sessionId, sessionEpoch: 1, maxBytes: 1 }))
  t.strictSame(
    responses.filter(({ partitions }) => partitions[0].records.length > 0).map(({ topic }) => topic),
    ['a'],
  )
})

t.test('a Fetch waits for its bytes through many appends, and reads across buffers', async (t) => {
  const { mock, driver } = await start(t)
  const waiting = driver.request(
    fetchRequest('a', 0n, { partitionMaxBytes: 2 << 20 }, 12, { minBytes: 15_000 * 69, maxWaitMs: 20_000 }),
  )
  await becomes(t, () => mock.requests.some(({ api }) => api === Fetch), true)
  for (const _ of range(1, 15_000)) mock.produce('a', 0, [{ value: 'v' }])
  const { batches } = decodeBatches((await waiting).responses[0].partitions[0].records)
  t.ok(batches.length === 15_000 && batches.every(({ baseOffset }, index) => baseOffset === BigInt(index)))
  const { records } = await fetchOne(driver, 'a', 7000n, { partitionMaxBytes: 500 * 69 + 68 })
  t.match(decodeBatches(records), { missingBytes: 0, batches: { length: 500, 0: { baseOffset: 7000n } } })
})

t.test('a full mock refuses a write, says so, and loses nothing', async (t) => {
  const { mock, driver } = await start(t, { topics: { a: 1 }, maxLogBytes: 20_000 })
  const records = [{ value: new Uint8Array(930) }]
  for (const _ of range(1, 20)) mock.produce('a', 0, records)
  t.throws(() => mock.produce('a', 0, records), { code: 'INVALID_VALUE', message: /raise maxLogBytes/ })
  t.match(await produceOne(driver, 'a', encodeBatch(records)), { errorCode: ErrorCode.POLICY_VIOLATION })
  t.match(mock.errors, Array(2).fill({ code: 'LIMIT_EXCEEDED', message: /at most 20000 bytes/ }))
  t.equal(mock.records('a').length, 20)
  await driver.request(req.deleteTopics(6, ['a']))
  mock.createTopic('b', { configs: { 'retention.bytes': 5000 } })
  for (const _ of range(1, 100)) mock.produce('b', 0, records)
  t.equal(mock.records('b').at(-1).offset, 99n, 'what is deleted or past its retention makes room')
})

t.test('a transaction ends in a full log', async (t) => {
  const { mock, driver } = await start(t, { topics: { a: 1 }, maxLogBytes: 1000 })
  const { producerId, producerEpoch } = await driver.request(req.initProducerId(4, 'x'))
  const batch = encodeBatch([{ value: new Uint8Array(930) }], {
    producerId,
    producerEpoch,
    firstSequence: 0,
    transactional: true,
  })
  const topicData = [{ name: 'a', partitionData: [{ index: 0, records: batch }] }]
  await driver.request(make(Produce, 12, { transactionalId: 'x', acks: -1, topicData }))
  await driver.request(make(EndTxn, 5, { transactionalId: 'x', producerId, producerEpoch, committed: true }))
  t.match(mock.records('a'), [{ offset: 0n }])
})

t.test('no group, transactional id or producer is forgotten to make room for another', async (t) => {
  const { mock, driver } = await start(t, { topics: { a: 1 } })
  const topics = [{ name: 'a', partitions: [{ partitionIndex: 0, committedOffset: 7n }] }]
  const batchOf = (index) => encodeBatch([{ value: 'v' }], { producerId: index, producerEpoch: 0, firstSequence: 0 })
  for (const [most, requestOf] of [
    ['groups', (index) => make(OffsetCommit, 8, { groupId: `g${index}`, topics })],
    ['transactional ids', (index) => req.initProducerId(4, `x${index}`)],
    [
      'producers',
      (index) =>
        make(Produce, 9, {
          acks: -1,
          topicData: [{ name: 'a', partitionData: [{ index: 0, records: batchOf(index) }] }],
        }),
    ],
  ]) {
    const codesOfNumber = async (index) => {
      const request = requestOf(index)
      return rsp.errors(request, await driver.request(request)).map(({ error }) => error.errorCode)
    }
    for (const hundreds of range(0, 99))
      await Promise.all(range(0, 99).map((index) => codesOfNumber(100 * hundreds + index)))
    t.strictSame([await codesOfNumber(10_000), await codesOfNumber(0)], [[ErrorCode.POLICY_VIOLATION], []], most)
    t.match(mock.errors.splice(0), [{ code: 'LIMIT_EXCEEDED', message: `10000 ${most}` }])
  }
  t.match(mock.committed('g1'), [{ offset: 7n }])
  t.equal(mock.records('a').length, 10_000, 'the first producer sent a duplicate')
})

t.test('tiny batches take less than twice maxLogBytes', async (t) => {
  setFlagsFromString('--expose-gc')
  const collect = runInNewContext('gc')
  async function used() {
    for (const _ of range(1, 3)) await setImmediate(collect())
    const { heapUsed, arrayBuffers } = process.memoryUsage()
    return heapUsed + arrayBuffers
  }
  const maxLogBytes = 4 << 20
  const mock = await startMock(t, { maxLogBytes })
  const before = await used()
  for (let count = 0; count < 60_000; count++) mock.produce('a', count % 2, [{ value: 'v' }])
  const grown = (await used()) - before
  t.ok(grown < 2 * maxLogBytes, `${grown} bytes`)
})

t.test('a batch may claim LogAppendTime only where its timestamp is checked', async (t) => {
  const { driver } = await start(t, { topics: { a: 1, b: { configs: { 'message.timestamp.type': 'LogAppendTime' } } } })
  function send(topic, timestamp) {
    const batch = encodeBatch([{ timestamp }])
    batch[22] |= 8
    setCrc(batch, 0, batch.length)
    return produceOne(driver, topic, batch)
  }
  const { INVALID_TIMESTAMP } = ErrorCode
  t.strictSame(codesOf([await send('a', TIME), await send('a', -1), await send('b', TIME)]), [
    0,
    INVALID_TIMESTAMP,
    INVALID_TIMESTAMP,
  ])
})

t.test('max.decompressed.message.bytes limits each compressed record that is written or searched', async (t) => {
  const { driver } = await start(t)
  const batchOf = (compression, ...sizes) =>
    encodeBatch(
      sizes.map((size, index) => ({ timestamp: TIME + index, value: new Uint8Array(size) })),
      { compression },
    )
  const send = (...args) => produceOne(driver, 'a', batchOf(...args))
  const find = async (time) => (await driver.request(req.listOffsets(7, 'a', 0, time))).topics[0].partitions[0]
  await send('gzip', 1, 200, 1)
  const configs = { 'max.decompressed.message.bytes': '16' }
  await driver.request(req.incrementalAlterConfigs(1, [{ type: 'topic', name: 'a', configs }]))
  const { INVALID_RECORD } = ErrorCode
  t.strictSame(codesOf([await find(TIME), await find(TIME + 2)]), [0, INVALID_RECORD])
  t.strictSame(codesOf([await send('gzip', 10, 10), await send('gzip', 10, 11), await send('none', 11)]), [
    0,
    INVALID_RECORD,
    0,
  ])
})

t.test('of a partition that comes twice, a malformed batch is reported and the other is written', async (t) => {
  const { mock, driver } = await start(t)
  const both = [Uint8Array.of(1, 2, 3), encodeBatch([{ value: 'v' }])].map((records) => ({ index: 0, records }))
  for (const partitionData of [both, [...both].reverse()]) {
    const { responses } = await driver.request(make(Produce, 9, { acks: 1, topicData: [{ name: 'a', partitionData }] }))
    t.strictSame(codesOf(responses[0].partitionResponses), [ErrorCode.INVALID_RECORD])
  }
  t.equal(mock.records('a').length, 2)
})
