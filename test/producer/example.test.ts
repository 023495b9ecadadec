import { ErrorCode, req, rsp } from 'kafka-wire'
import { connectCluster } from 'kafka-wire/cluster'
import { Produce } from 'kafka-wire/schemas'
import { MockCluster } from 'kafka-wire/testing'
import t from 'tap'
import { startProducer } from '../../examples/producer.js'
import { range, text } from '../support/bytes.js'
import { closing } from '../support/mock.js'

async function start(t, options, configs = {}) {
  const mock = await closing(t, MockCluster.start({ brokers: 2 }))
  const cluster = await closing(t, connectCluster({ bootstrapServers: mock.bootstrapServers }))
  await cluster.send((versions) => req.createTopics(versions, [{ name: 'orders', numPartitions: 2, configs }]))
  async function committed() {
    const places = [0, 1].map((partition) => ({ topic: 'orders', partition, offset: 0 }))
    const { request, body } = await cluster.send((versions) => req.fetchMany(versions, places, { maxWaitMs: 0 }))
    return rsp
      .fetched(request, body)
      .flatMap(({ records }) => records.map(({ value, offset }) => [text(value), offset]))
  }
  return { mock, cluster, committed, producer: await startProducer(cluster, 'orders', options) }
}

t.test('each record learns its offset, under a memory cap and with batches that must be split', async (t) => {
  const { producer, committed } = await start(t, { maxBufferedBytes: 5000 }, { 'max.message.bytes': '500' })
  const reported = new Map()
  let waits = 0
  for (const value of range(1, 1000).map(String)) {
    if (producer.send({ key: value, value }, (failure, offset) => reported.set(value, failure ?? offset))) continue
    if (waits++ === 0) t.throws(() => producer.send({ value }, t.fail), /the buffer is full/)
    await producer.drain()
  }
  await producer.flush()
  t.strictSame([reported.size, waits > 1], [1000, true])
  t.strictSame(reported, new Map(await committed()))
})

t.test('a record leaves after the linger, with no flush', async (t) => {
  const { producer } = await start(t)
  t.strictSame(await new Promise((resolve) => producer.send({ value: 'a' }, (...all) => resolve(all))), [null, 0n])
})

t.test('a failed transaction fails the records that still linger, and the next one works', async (t) => {
  const { mock, producer, committed } = await start(t, { transactionalId: 'id', lingerMs: 60_000 })
  mock.inject({ api: Produce, error: ErrorCode.INVALID_RECORD })
  const failures = []
  const send = (value) => producer.send({ value }, (failure) => failure && failures.push(value))
  send('refused')
  const flushed = producer.flush()
  send('lingers')
  await flushed
  await t.rejects(producer.commit(), { errorName: 'INVALID_RECORD' })
  send('kept')
  await producer.commit()
  t.strictSame([failures, (await committed()).map(([value]) => value)], [['refused', 'lingers'], ['kept']])
})

t.test('a second producer fences the first', async (t) => {
  const { cluster, producer, committed } = await start(t, { transactionalId: 'id' })
  producer.send({ value: 'a' }, () => {})
  await producer.flush()
  await startProducer(cluster, 'orders', { transactionalId: 'id' })
  await t.rejects(producer.commit(), { errorName: 'PRODUCER_FENCED' })
  t.throws(() => producer.send({ value: 'b' }, t.fail), { errorName: 'PRODUCER_FENCED' })
  t.strictSame(await committed(), [])
})
