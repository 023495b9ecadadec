import { gzipSync } from 'node:zlib'
import { setTimeout as sleep } from 'node:timers/promises'
import { decodeBatches, encodeResponse } from 'kafka-wire'
import t from 'tap'
import { range, text } from '../support/bytes.js'
import { becomes, eventually } from '../support/eventually.js'
import { ScriptedCluster, produceAnswer } from '../support/scripted-cluster.js'
import { rejection } from '../support/servers.js'

const batchOf = ({ body }) => decodeBatches(body.topicData[0].partitionData[0].records).batches[0]
const written = (cluster) => cluster.sent('Produce').map((request) => text(batchOf(request).records[0].value))
const refused = (errorCode) => produceAnswer({ errorCode, baseOffset: -1 })
const failure = async (promise) => ((error) => ({ ...error, message: error.message }))(await rejection(promise))
const big = (value = '') => ({ value, key: new Uint8Array(900) })

t.test("the client's level goes with its own compression", async (t) => {
  const levels = []
  const codec = { name: 'gzip', compress: (bytes, _, level) => (levels.push(level), gzipSync(bytes)) }
  const cluster = await ScriptedCluster.start(t)
  const client = await cluster.client({ defaultCompression: codec, defaultCompressionLevel: 1 })
  for (const options of [{}, { compressionLevel: 9 }, { compression: codec }]) await client.publish('a', 0, {}, options)
  t.strictSame(levels, [1, 9, undefined])
  await t.rejects(cluster.client({ defaultCompressionLevel: 1 }), { path: /^defaultCompressionLevel/ })
})

t.test('options reach the request', async (t) => {
  const cluster = await ScriptedCluster.start(t)
  const client = await cluster.client({ defaultCompression: 'gzip' })
  await client.publish('a', 0, { value: 'x', offset: 77n })
  await client.publishN('a', 0, [{}, {}], { requireQuorum: false, ackTimeoutMs: 5, compression: 'none' })
  t.strictSame(
    cluster
      .sent('Produce')
      .map((request) => [
        request.body.acks,
        request.body.timeoutMs,
        batchOf(request).compression,
        batchOf(request).baseOffset,
      ]),
    [
      [-1, 10_000, 'gzip', 0n],
      [1, 5, 'none', 0n],
    ],
  )
  t.equal(
    cluster.sent('Metadata').some(({ body }) => body.allowAutoTopicCreation),
    false,
  )
  t.match(await failure(client.publish('a', 0, { valeu: 'x' })), { name: 'EncodeError', message: /did you mean value/ })
  t.match(await failure(client.publish('a', -1, {})), { path: 'partition' })
  t.match(await failure(client.publishUnsafe('a', 0, {}, { requireQuorum: true })), { code: 'UNKNOWN_FIELD' })
})

t.test('a plain refusal is retried on the new leader, and the order holds', async (t) => {
  const cluster = await ScriptedCluster.start(t, 2)
  const client = await cluster.client()
  cluster.once('Produce', () => ((cluster.leaderId = 1), refused(6)), refused(19))
  await Promise.all(['1', '2', '3'].map((value) => client.publish('a', 0, { value })))
  t.strictSame(written(cluster), ['1', '1', '1', '2', '3'])
  t.strictSame(
    cluster.sent('Produce').map(({ nodeId }) => nodeId),
    [0, 1, 1, 1, 1],
  )
})

t.test('what may have been written says so, and is not sent again', async (t) => {
  const answers = {
    'a lost socket': (_, socket) => void socket.destroy(),
    'no response': () => undefined,
    "the broker's timeout": refused(7),
    'too few replicas after the append': refused(20),
    'a leader that moved after the append': produceAnswer({ errorCode: 6, baseOffset: 9 }),
    'an unknown code': refused(9999),
    'a response without the partition': {},
  }
  for (const [name, answer] of Object.entries(answers)) {
    const cluster = await ScriptedCluster.start(t)
    const client = await cluster.client({ operationTimeoutMs: 1000 })
    cluster.once('Produce', answer)
    t.match(
      await failure(client.publish('a', 0, { value: '1' })),
      { name: 'PublishError', mayHaveBeenApplied: true, message: /may have been written/ },
      name,
    )
    t.strictSame(written(cluster), ['1'])
  }
})

t.test('what was not written says so', async (t) => {
  const cluster = await ScriptedCluster.start(t)
  const client = await cluster.client({ operationTimeoutMs: 1000, maxMessageBytes: 500 })
  cluster.once('Produce', refused(29))
  t.match(await failure(client.publish('a', 0, {})), {
    mayHaveBeenApplied: false,
    code: 'BROKER_ERROR',
    message: /was not written.*AUTHORIZATION/,
  })
  t.match(await failure(client.publish('a', 0, big())), {
    mayHaveBeenApplied: false,
    code: 'LIMIT_EXCEEDED',
    message: /maxMessageBytes is 500/,
  })
  t.equal(await client.publish('a', 0, big(), { compression: 'gzip' }), 1n, 'the cap is on the encoded batch')
  t.match(await failure(client.publish('a', 0, {}, { signal: AbortSignal.abort() })), {
    mayHaveBeenApplied: false,
    code: 'ABORTED',
  })
  for (const [topic, partition] of Object.entries({ missing: 0, a: 1 })) {
    const unknown = { name: 'PublishError', mayHaveBeenApplied: false, message: /UNKNOWN_TOPIC_OR_PARTITION/ }
    t.match(await failure(client.publish(topic, partition, {})), unknown)
    t.equal(await client.publishN(topic, partition, [{}], { ifUnknown: 'null' }), null)
  }
  t.match(await failure(client.publish('a', 0, {}, { ifUnknown: null })), { path: 'ifUnknown' })
  cluster.leaderId = -1
  cluster.once('Produce', refused(6))
  t.match(await failure(client.publish('a', 0, {})), {
    mayHaveBeenApplied: false,
    code: 'TIMEOUT',
    message: /1000 ms.*LEADER_NOT_AVAILABLE/,
  })
})

t.test('an abort tells the batch in flight from the one behind it', async (t) => {
  const cluster = await ScriptedCluster.start(t)
  const client = await cluster.client()
  const controller = new AbortController()
  cluster.once('Produce', () => controller.abort())
  const failures = await Promise.all(
    range(1, 2).map(() => failure(client.publish('a', 0, {}, { signal: controller.signal }))),
  )
  t.match(failures, [
    { code: 'ABORTED', mayHaveBeenApplied: true },
    { code: 'ABORTED', mayHaveBeenApplied: false },
  ])
})

t.test('the memory budget', async (t) => {
  const cluster = await ScriptedCluster.start(t)
  const failing = await cluster.client({ memoryLimitBytes: 2000 })
  for (const errorCode of [0, 29, 7, 0]) {
    cluster.once('Produce', refused(errorCode))
    const results = await Promise.allSettled(range(1, 3).map(() => failing.publish('a', 0, big())))
    t.strictSame(
      results.map(({ reason }) => reason?.code === 'LIMIT_EXCEEDED'),
      [false, false, true],
      'each batch is released once',
    )
  }

  cluster.requests.length = 0
  const blocking = await cluster.client({ memoryLimitBytes: 1500, memoryLimitPolicy: 'block' })
  t.match(
    await failure(blocking.publishN('a', 0, [big(), big()])),
    { code: 'LIMIT_EXCEEDED' },
    'larger than the whole budget',
  )
  cluster.once('Produce', undefined)
  const controller = new AbortController()
  const first = blocking.publish('a', 0, big('first'))
  const aborted = failure(blocking.publish('b', 0, big('aborted'), { signal: controller.signal }))
  const rest = [
    blocking.publish('c', 0, big('large')),
    blocking.publishUnsafe('c', 0, { value: 'small' }),
    blocking.publish('c', 0, { value: 'last' }),
  ]
  await becomes(t, () => written(cluster), ['first'], 'a small batch that would fit does not pass the others')
  controller.abort()
  t.match(await aborted, { code: 'ABORTED', mayHaveBeenApplied: false })
  const [held] = cluster.sent('Produce')
  held.socket.write(encodeResponse(held, produceAnswer({})))
  await Promise.all([first, ...rest])
  t.strictSame(written(cluster), ['first', 'large', 'small', 'last'])
})

t.test('publishUnsafe queues 10,000 until there is a leader', async (t) => {
  const cluster = await ScriptedCluster.start(t)
  const client = await cluster.client()
  cluster.leaderId = -1
  await Promise.all(range(1, 10_000).map((index) => client.publishUnsafe('a', 0, { value: `${index}` })))
  t.match(await failure(client.publishUnsafe('a', 0, {})), { code: 'LIMIT_EXCEEDED', message: /10000 publishes/ })
  cluster.leaderId = 0
  await client.close()
  await becomes(t, () => cluster.sent('Produce').length, 10_000, 'close flushes')
  t.equal(written(cluster).join(), range(1, 10_000).join())
  t.strictSame([cluster.sent('Produce')[0].body.acks, cluster.events], [0, []])
})

t.test('a later drop is an event', async (t) => {
  const cluster = await ScriptedCluster.start(t)
  const client = await cluster.client()
  await client.publishUnsafeN('missing', 0, [{}, {}])
  cluster.once('Produce', (_, socket) => void socket.destroy())
  await client.publishUnsafe('a', 0, {})
  await becomes(t, () => cluster.eventTypes(), ['dropped', 'connectionLost'])
  t.equal(cluster.events[0].recordCount, 2)
  cluster.leaderId = -1
  await client.publishUnsafe('a', 0, {})
  const waiting = failure(client.publish('a', 0, {}))
  t.match(await failure(client.close({ timeoutMs: 20 })), {
    name: 'PublishError',
    code: 'CLIENT_CLOSED',
    message: /dropped 1 of its records/,
  })
  t.match(cluster.events[2], { type: 'dropped', error: { code: 'CLIENT_CLOSED' } })
  t.match(await waiting, { code: 'CLIENT_CLOSED', mayHaveBeenApplied: false })
})

t.test('close waits for a slow Metadata answer', async (t) => {
  const cluster = await ScriptedCluster.start(t)
  const client = await cluster.client()
  const usual = cluster.on.Metadata
  cluster.once('Metadata', (request, socket) => {
    void sleep(1000).then(() => socket.write(encodeResponse(request, usual(request))))
  })
  for (const index of range(1, 50)) await client.publishUnsafe('a', 0, { value: `${index}` })
  await client.close()
  t.equal(written(cluster).join(), range(1, 50).join(), 'and until the broker has read them')
})

t.test('close rejects if the broker may not have read what was sent', async (t) => {
  const cluster = await ScriptedCluster.start(t)
  const client = await cluster.client()
  await client.publish('a', 0, {})
  cluster.sent('Produce')[0].socket.pause()
  await client.publishUnsafe('a', 0, {})
  t.match(await failure(client.close({ timeoutMs: 200 })), { mayHaveBeenApplied: true, message: /did not confirm/ })
  cluster.sent('Produce')[0].socket.resume()
})

t.test('with no listener, publishUnsafe to an unknown topic is not lost in silence', async (t) => {
  const cluster = await ScriptedCluster.start(t)
  const client = await cluster.connect({ bootstrapServers: cluster.seeds }, { onEvent: undefined })
  await client.publishUnsafeN('missing', 0, [{}, {}])
  const refusal = await eventually(() => failure(client.publishUnsafe('missing', 0, {})))
  t.match(refusal, { name: 'PublishError', message: /UNKNOWN_TOPIC_OR_PARTITION/ }, 'a later call rejects')
  cluster.once('Metadata', { brokers: cluster.nodes, topics: [{ name: 'missing', partitions: [{}] }] })
  await client.publishUnsafe('missing', 0, { value: 'once it exists' })
  t.match(await failure(client.close()), { topic: 'missing', message: /dropped \d+ of its.*UNKNOWN_TOPIC_OR/ })
  t.strictSame(written(cluster), ['once it exists'])
})
