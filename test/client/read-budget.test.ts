// no-gap.real.ts has hundreds of subscriptions on Kafka, in processes with a small heap.

import { encodeBatch } from 'kafka-wire'
import t from 'tap'
import { range } from '../support/bytes.js'
import { ScriptedCluster, fetchAnswer, fetchOffsetOf, take } from '../support/scripted-cluster.js'
import { rejection } from '../support/servers.js'

async function serving(t, records, count, options) {
  const cluster = await ScriptedCluster.start(t)
  cluster.on.Fetch = (request) => (fetchOffsetOf(request) < count ? fetchAnswer({ records }) : undefined)
  return { cluster, client: await cluster.client(options) }
}

t.test('a batch for which idle readers leave no room is read from copies', async (t) => {
  const values = range(0, 47).map((index) => ({ value: new Uint8Array(1 << 20).fill(index) }))
  for (const magic of [2, 1]) {
    const { client } = await serving(t, encodeBatch(values, { magic, compression: 'lz4' }), 48)
    const [first, second, third] = [0, 0, 5].map((offset) => client.subscribe('a', 0, offset, { maxElements: 4 }))
    for (const idle of [first, second]) await idle.next()
    const records = await take(third, 43)
    t.strictSame(
      records.map(({ offset, value }) => [Number(offset), value.at(-1)]),
      range(5, 47).map((offset) => [offset, offset]),
    )
    t.ok(
      records.every(({ value }) => value.buffer.byteLength < 22 << 20),
      'each holds no more than a share',
    )
    await first.return()
    const [{ value }] = await take(client.subscribe('a', 0, 0), 1)
    t.ok(value.buffer.byteLength > 48 << 20, 'a subscription that ends releases its room')
  }
})

t.test('a record with very many headers waits for room, and is refused if none comes', async (t) => {
  const headers = Array(100_000).fill({ key: 'k', value: null })
  const { client } = await serving(t, encodeBatch([{}, { headers }, {}]), 3, { operationTimeoutMs: 1500 })
  const [first, second, third, fourth] = range(1, 4).map(() => client.subscribe('a', 0, 0))
  for (const holder of [first, second]) await take(holder, 2)
  const order = []
  const waiting = take(third, 2).finally(() => order.push('third'))
  await take(client.subscribe('a', 0, 2), 1)
  order.push('a small record')
  await first.next()
  t.equal((await waiting)[1].headers.length, 100_000)
  t.strictSame(order, ['a small record', 'third'])
  t.match(await rejection(take(fourth, 2)), { code: 'LIMIT_EXCEEDED', message: /no room.*maxElements/ })
})

t.test('a Fetch asks for no more than a share', async (t) => {
  const { cluster, client } = await serving(t, encodeBatch([{}]), 1)
  const options = { maxBytes: 50 << 20, prefetch: false }
  for (const _ of range(1, 4)) await client.subscribe('a', 0, 0, options).next()
  await client.subscribe('a', 0, 0, { ...options, minBytes: 40 << 20 }).next()
  t.strictSame(
    cluster.sent('Fetch').map(({ body }) => body.topics[0].partitions[0].partitionMaxBytes >> 20),
    [50, 32, 21, 16, 40],
  )
})
