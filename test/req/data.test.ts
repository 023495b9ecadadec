import { decodeBatches, encodeBatch, req } from 'kafka-wire'
import { Produce } from 'kafka-wire/schemas'
import t from 'tap'
import { joined, utf8, versionsOf } from '../support/bytes.js'
import { refusesValue } from '../support/errors.js'
import { writable } from '../support/records.js'
import { ORDERS, TOPIC_ID, TXN, brokerWith } from '../support/versions.js'

const latest = brokerWith()
const ONE = [{ value: 'v' }]
const NO_ID = 'A'.repeat(22)
const batchIn = (request) => decodeBatches(request.body.topicData[0].partitionData[0].records).batches

t.test('metadata', async (t) => {
  t.strictSame(
    [0, 1].map((version) => req.metadata(version, 'all').body.topics),
    [[], null],
  )
  t.strictSame(req.metadata(1, []).body.topics, [])
  t.strictSame(
    [3, 4].map((version) => req.metadata(version, ['a']).body.allowAutoTopicCreation),
    [true, false],
  )
  refusesValue(t, () => req.metadata(0, []), 'topics', /all topics at v0, needs v1/)
  refusesValue(t, () => req.metadata(3, ['a'], { allowAutoTopicCreation: false }), 'allowAutoTopicCreation', /needs v4/)

  const ids = (version, topics) => req.metadata(version, topics).body.topics.map(({ topicId }) => topicId)
  t.strictSame([ids(11, [ORDERS]), ids(12, [ORDERS]), ids(12, [ORDERS, 'b'])], [[NO_ID], [TOPIC_ID], [NO_ID, NO_ID]])
  refusesValue(t, () => req.metadata(11, [{ id: TOPIC_ID }]), 'topics', /needs v12/)
  refusesValue(t, () => req.metadata(12, [{ id: TOPIC_ID }, 'b']), 'topics', /drop the names/)
  refusesValue(t, () => req.metadata(12, 'orders'), 'topics', /not an array/)
  refusesValue(t, () => req.metadata(12, ['a', 7]), 'topics[1]')
})

t.test('listOffsets', async (t) => {
  t.hasStrict(req.listOffsets(10, 'a', 3, 'earliest').body, {
    replicaId: -1,
    isolationLevel: 1,
    timeoutMs: 30_000,
    topics: [{ name: 'a', partitions: [{ partitionIndex: 3, timestamp: -2n, currentLeaderEpoch: -1 }] }],
  })
  t.hasStrict(req.listOffsets(0, 'a', 0, new Date(5), { timeoutMs: 1 }).body.topics[0].partitions[0], {
    timestamp: 5n,
    maxNumOffsets: 1,
  })
  for (const time of ['max_timestamp', -3]) refusesValue(t, () => req.listOffsets(6, 'a', 0, time), 'time', /needs v7/)
  refusesValue(
    t,
    () => req.listOffsets(1, 'a', 0, 'latest', { isolationLevel: 'read_committed' }),
    'isolationLevel',
    /v2/,
  )
  refusesValue(t, () => req.listOffsets(3, 'a', 0, 'latest', { leaderEpoch: 1 }), 'leaderEpoch', /v4/)
  for (const time of ['newest', undefined, -7, new Date(NaN), new Date(-1)])
    refusesValue(t, () => req.listOffsets(7, 'a', 0, time), 'time')
})

t.test('fetch', async (t) => {
  t.hasStrict(req.fetch(12, 'orders', 3, 42).body, {
    replicaId: -1,
    maxWaitMs: 1000,
    minBytes: 0,
    maxBytes: 1_048_576,
    isolationLevel: 1,
    sessionId: 0,
    sessionEpoch: -1,
    topics: [{ topic: 'orders', partitions: [{ partition: 3, fetchOffset: 42n, partitionMaxBytes: 1_048_576 }] }],
  })
  t.equal(
    req.fetch(0, 'a', 0, 0, { maxBytes: 9, rackId: 'r', isolationLevel: 0 }).body.topics[0].partitions[0]
      .partitionMaxBytes,
    9,
  )
  t.equal(req.fetch(3, 'a', 0, 0).body.isolationLevel, 0, 'its own default never makes a version fail')
  const refusals = [
    [
      3,
      { isolationLevel: 'read_committed' },
      'isolationLevel',
      /Fetch v3 request: isolationLevel: read_committed needs v4 or later/,
    ],
    [2, { maxBytes: 5, partitionMaxBytes: 9 }, 'maxBytes', /v3/],
    [6, { sessionId: 5 }, 'sessionId', /v7/],
    [6, { sessionEpoch: 1 }, 'sessionEpoch', /v7/],
    [8, { leaderEpoch: 0 }, 'leaderEpoch', /v9/],
    [13, {}, 'topic', /no id.*v12 or earlier/],
    [12, { minbytes: 1 }, 'minbytes', /did you mean minBytes/],
    [12, { minBytes: null }, 'minBytes', /int32/],
    [12, { isolationLevel: 'committed' }, 'isolationLevel', /'read_committed' \(1\)/],
    [12, 1000, 'options', /object/],
    [19, {}, 'version', /0 to 18/],
    ['12', {}, 'version', /not a number or a Versions/],
  ]
  for (const [version, options, path, pattern] of refusals)
    refusesValue(t, () => req.fetch(version, 'a', 0, 0, options), path, pattern)
  refusesValue(t, () => req.fetch(12, 'a', 0), 'offset', /missing/)
  refusesValue(t, () => req.fetch(12, 'a', undefined, 0), 'partition', /missing/)
  refusesValue(t, () => req.fetch(12, undefined, 0, 0), 'topic')
  refusesValue(t, () => req.fetch(13, { name: 'a', topicId: TOPIC_ID }, 0, 0), 'topic.topicId')
  refusesValue(t, () => req.fetch(12, 'a', 0, 1.5), 'topics[0].partitions[0].fetchOffset')
})

t.test('from a Versions, a builder takes the highest version that can carry its arguments', async (t) => {
  const topics = ['orders', { name: 'orders', id: NO_ID }, { name: 'orders', id: null }, ORDERS]
  t.strictSame(
    topics.map((topic) => req.fetch(latest, topic, 0, 0).version),
    [12, 12, 12, 18],
  )
  t.strictSame(
    topics.map((topic) => req.produce(latest, topic, 0, ONE).version),
    [12, 12, 12, 13],
  )
  const old = brokerWith({ Fetch: [0, 3], Produce: [0, 2] })
  t.equal(req.fetch(old, ORDERS, 0, 0).version, 3)
  refusesValue(
    t,
    () => req.fetch(old, 'a', 0, 0, { isolationLevel: 1 }),
    'isolationLevel',
    /needs v4 or later, and the broker has v0 to v3/,
  )
  refusesValue(t, () => req.produce(old, 'a', 0, [{ headers: { a: 'b' } }]), 'records', /headers needs v3/)
  refusesValue(t, () => req.fetch(brokerWith({ Fetch: [13, 18] }), 'a', 0, 0), 'topic', /v12 or earlier/)
})

t.test('produce', async (t) => {
  t.hasStrict(req.produce(9, 'a', 0, ONE).body, { acks: -1, timeoutMs: 10_000, transactionalId: null })
  const acks = ['all', 'leader', 'none', -1, 1, 0].map((acks) => req.produce(9, 'a', 0, ONE, { acks }))
  t.strictSame(
    acks.map(({ body }) => body.acks),
    [-1, 1, 0, -1, 1, 0],
  )
  t.strictSame(
    acks.map(({ expectsResponse }) => expectsResponse),
    [true, true, false, true, true, false],
  )
  const magics = versionsOf(Produce).map((version) =>
    batchIn(req.produce(version, ORDERS, 0, [{}, {}]))
      .map(({ magic }) => magic)
      .join(''),
  )
  t.strictSame(magics, ['00', '00', '11', ...Array(11).fill('2')])
  const copied = batchIn(req.produce(9, 'a', 0, [{ offset: 70n }, { offset: 75n }]))[0]
  t.strictSame(
    copied.records.map(({ offset }) => offset),
    [0n, 1n],
    'the broker assigns offsets',
  )

  const idempotent = { ...TXN, transactionalId: null }
  t.hasStrict(batchIn(req.produce(9, 'a', 0, ONE, { txn: TXN, firstSequence: 4 }))[0], {
    producerId: 7n,
    producerEpoch: 1,
    firstSequence: 4,
    transactional: true,
  })
  t.equal(batchIn(req.produce(9, 'a', 0, ONE, { txn: idempotent, firstSequence: 0 }))[0].transactional, false)
  const refusals = [
    [9, ONE, { txn: idempotent }, 'firstSequence', /drops a repeat/],
    [9, ONE, { txn: TXN, firstSequence: -1 }, 'firstSequence', /needs one/],
    [9, ONE, { firstSequence: 0 }, 'firstSequence', /needs the option txn/],
    [9, null, {}, 'records', /null/],
    [9, undefined, {}, 'records', /undefined/],
    [9, [], {}, 'records', /at least one/],
    [9, { value: 'v' }, {}, 'records', /not an array/],
    [9, [{ value: 1 }], {}, 'records[0].value', /Produce v9 request/],
    [9, ONE, { acks: 2 }, 'acks', /'all' \(-1\)/],
    [9, ONE, { txn: { producerId: 1, producerEpoch: 0 }, firstSequence: 0 }, 'txn.transactionalId', /undefined/],
    [6, ONE, { compression: writable('zstd') }, 'compression', /zstd needs v7/],
    [2, ONE, { txn: idempotent, firstSequence: 0 }, 'txn', /needs v3/],
    [2, [{ headers: { a: 'b' } }], {}, 'records', /headers needs v3/],
    [1, [{ timestamp: 5 }], {}, 'records', /timestamp needs v2/],
  ]
  for (const [version, records, options, path, pattern] of refusals) {
    refusesValue(t, () => req.produce(version, 'a', 0, records, options), path, pattern)
  }
  const twice = [0, 1, 0].map((partition) => ({ topic: 'a', partition, records: ONE }))
  refusesValue(t, () => req.produceMany(9, twice), 'partitions[2]', /'a' partition 0 is listed twice/, {
    code: 'DUPLICATE',
  })
})

t.test('produce with an encoded batch', async (t) => {
  const batch = encodeBatch(ONE)
  const inTxn = encodeBatch(ONE, { producerId: 7, producerEpoch: 1, firstSequence: 4, transactional: true })
  t.equal(req.produce(9, 'a', 0, batch).body.topicData[0].partitionData[0].records, batch, 'it is not copied')
  t.equal(req.produce(9, 'a', 0, inTxn, { txn: TXN }).body.transactionalId, 'tx')
  t.equal(req.produce(brokerWith({ Produce: [0, 11] }), 'a', 0, encodeBatch([{}, {}], { magic: 1 })).version, 2)
  const refusals = [
    [9, new Uint8Array(0), {}, 'records', /not whole batches/],
    [9, utf8('a value that was meant as a record'), {}, 'records', /\[\{ value \}\]/],
    [9, new Uint8Array(80), {}, 'records', /not a batch/],
    [9, batch.subarray(0, -1), {}, 'records', /not whole batches/],
    [9, joined(batch, batch), {}, 'records', /exactly one/],
    [2, batch, {}, 'records', /magic 2 needs v3/],
    [3, encodeBatch(ONE, { magic: 1 }), {}, 'records', /v2 or earlier/],
    [6, encodeBatch(ONE, { compression: writable('zstd') }), {}, 'compression', /v7/],
    [9, batch, { compression: 'gzip' }, 'compression', /has compression none/],
    [9, batch, { txn: TXN }, 'txn', /producerId -1/],
    [9, inTxn, {}, 'txn', /transactional true/],
    [9, inTxn, { txn: { ...TXN, producerEpoch: 2 } }, 'txn', /producerEpoch 1/],
    [9, inTxn, { txn: TXN, firstSequence: 5 }, 'firstSequence', /firstSequence 4/],
  ]
  for (const [version, records, options, path, pattern] of refusals) {
    refusesValue(t, () => req.produce(version, 'a', 0, records, options), path, pattern)
  }
})
