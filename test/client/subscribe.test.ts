import { setTimeout as sleep } from 'node:timers/promises'
import t from 'tap'
import { becomes } from '../support/eventually.js'
import { ScriptedCluster, batchAt, fetchAnswer, fetchOffsetOf, offsetsOf, take } from '../support/scripted-cluster.js'
import { rejection } from '../support/servers.js'

const endless = (request) => fetchAnswer({ highWatermark: 1000, records: batchAt(fetchOffsetOf(request), 2) })
const failing = (errorCode) => fetchAnswer({ errorCode })
const DONE = { done: true, value: undefined }

async function started(t, options, brokers) {
  const cluster = await ScriptedCluster.start(t, brokers)
  return { cluster, client: await cluster.client(options) }
}

t.test('where it starts, and the defaults of its Fetch', async (t) => {
  const { cluster, client } = await started(t)
  t.strictSame(await Promise.all([-1, undefined, 3].map((offset) => client.subscribe('a', 0, offset).ready)), [
    5n,
    5n,
    3n,
  ])
  t.strictSame(offsetsOf(await take(client.subscribe('a', 0, 0), 3)), [2, 3, 4], 'below the head')
  t.match(cluster.events, [{ type: 'offsetReset', offset: 0n, newOffset: 2n }])
  t.match(await rejection(client.subscribe('a', 0, 6).next()), { errorName: 'OFFSET_OUT_OF_RANGE' })
  t.match(cluster.sent('Fetch')[0].body, { minBytes: 1, maxBytes: 1 << 20, maxWaitMs: 60_000, isolationLevel: 1 })
  const fetching = new Set(cluster.sent('Fetch').map(({ socket }) => socket))
  t.equal(
    cluster.requests.some(({ apiName, socket }) => apiName !== 'Fetch' && fetching.has(socket)),
    false,
  )
  t.throws(() => client.subscribe('a', 0, -2), { path: 'offset' })
  t.throws(() => client.subscribe('a', 0, 0, { maxWaitMs: 1.5 }), /maxWaitMs/)
  t.throws(() => client.subscribe('a', 0, 0, { prefech: true }), /did you mean prefetch/)
})

t.test('a slow reader holds one Fetch ahead, or none', async (t) => {
  for (const [prefetch, ahead] of [
    [true, 1],
    [false, 0],
  ]) {
    const { cluster, client } = await started(t)
    cluster.on.Fetch = endless
    const records = client.subscribe('a', 0, 0, { prefetch })
    for (const [count, fetches] of [
      [0, 0],
      [1, 1],
      [1, 1],
      [1, 2],
    ]) {
      await take(records, count)
      await becomes(t, () => cluster.sent('Fetch').length, fetches + ahead)
      await sleep(30)
      t.equal(cluster.sent('Fetch').length, fetches + ahead)
    }
  }
})

t.test('calls of next() that overlap get the records in order', async (t) => {
  const { cluster, client } = await started(t)
  cluster.on.Fetch = endless
  const records = client.subscribe('a', 0, 0)
  const results = await Promise.all([0, 1, 2, 3, 4].map(() => records.next()))
  t.strictSame(offsetsOf(results.map(({ value }) => value)), [0, 1, 2, 3, 4])
})

t.test('only successive failures count', async (t) => {
  const { cluster, client } = await started(t)
  const drop = (_, socket) => void socket.destroy()
  cluster.once('Fetch', failing(6), drop, endless, failing(74), failing(6), endless, drop, drop, failing(6))
  const records = client.subscribe('a', 0, 0, { leaderFailureMaxAttempts: 2 })
  t.strictSame(offsetsOf(await take(records, 4)), [0, 1, 2, 3])
  await sleep(50)
  t.match(
    await rejection(records.next()),
    { errorName: 'NOT_LEADER_OR_FOLLOWER' },
    'a failed prefetch waits for the reader',
  )
  t.strictSame(await records.next(), DONE)
  cluster.once('Fetch', failing(6))
  t.match(await rejection(client.subscribe('a', 0, 2, { leaderFailureMaxAttempts: 0 }).next()), { errorCode: 6 })
})

t.test('authorization errors and corrupt data fail at once', async (t) => {
  const { cluster, client } = await started(t)
  cluster.once('Fetch', failing(29), fetchAnswer({ records: batchAt(2).fill(0, -2) }))
  for (const errorName of ['TOPIC_AUTHORIZATION_FAILED', 'CORRUPT_MESSAGE'])
    t.match(await rejection(client.subscribe('a', 0, 2).next()), { errorName })
  t.equal(cluster.sent('Fetch').length, 2)
})

t.test('a first batch that is cut off is corrupt, unless the version lets a broker cut it at maxBytes', async (t) => {
  for (const [Fetch, error] of [
    [3, { errorName: 'CORRUPT_MESSAGE', message: /offset 2 is cut off/ }],
    [2, { code: 'LIMIT_EXCEEDED', message: /larger than maxBytes/ }],
  ]) {
    const { cluster, client } = await started(t, { maxVersions: { Fetch } })
    const partitions = [{ partitionIndex: 0, highWatermark: 5, records: batchAt(2).subarray(0, -1) }]
    cluster.once('Fetch', { responses: [{ topic: 'a', partitions }] })
    t.match(await rejection(client.subscribe('a', 0, 2, { isolationLevel: 'read_uncommitted' }).next()), error)
  }
})

t.test('return, an abort and close end a poll that is never answered', async (t) => {
  const { cluster, client } = await started(t)
  const controller = new AbortController()
  const subscriptions = [undefined, controller.signal, undefined].map((signal) =>
    client.subscribe('a', 0, 5, { signal }),
  )
  const [returned, aborted, closed] = subscriptions.map((records) => records.next().catch(({ code }) => code))
  await becomes(t, () => cluster.sent('Fetch').length, 3)
  await subscriptions[0].return()
  controller.abort()
  t.strictSame([await returned, await aborted], [DONE, 'ABORTED'])
  await becomes(t, () => cluster.sent('Fetch').filter(({ socket }) => socket.closed).length, 2)
  await client.close()
  t.strictSame(await closed, DONE)
  t.match(await rejection(client.subscribe('a', 0, 5).next()), { code: 'CLIENT_CLOSED' })
  t.match(await rejection(client.subscribe('a', 0, 5).ready), { code: 'CLIENT_CLOSED' })
})

t.test('stalls', async (t) => {
  const stuck = () => fetchAnswer({ highWatermark: 9 })
  await t.test('behind: one event, a budget of recoveries, and progress refills it', async (t) => {
    const { cluster, client } = await started(t, { stallTimeoutMs: 300, stallRecoveryAttempts: 2 })
    cluster.on.Fetch = stuck
    const records = client.subscribe('a', 0, 3)
    const first = records.next()
    const episode = ['stalled', 'stallRecovery', 'stallRecovery', 'stallRecoverySpent']
    await becomes(t, () => cluster.eventTypes(), episode)
    await sleep(700)
    t.strictSame(cluster.eventTypes(), episode)
    t.match(cluster.events[0], { reason: 'behind', topic: 'a', partition: 0, offset: 3n })
    t.strictSame(new Set(cluster.sent('Fetch').map(fetchOffsetOf)), new Set([3n]))
    t.equal(new Set(cluster.sent('Fetch').map(({ socket }) => socket)).size, 3, 'a new socket each time')
    t.equal(cluster.sent('Metadata').filter(({ body }) => body.topics.length > 0).length, 3, 'and fresh metadata')
    cluster.once('Fetch', fetchAnswer({ highWatermark: 9, records: batchAt(3) }))
    await first
    records.next()
    await becomes(t, () => cluster.eventTypes(), [...episode, ...episode])
  })

  await t.test('overdue, and mended', async (t) => {
    const { cluster, client } = await started(t, { stallTimeoutMs: 300, stallRecoveryAttempts: 1 })
    cluster.on.Fetch = (request) => (cluster.events.length > 1 ? endless(request) : undefined)
    t.strictSame(offsetsOf(await take(client.subscribe('a', 0, 2, { maxWaitMs: 10 }), 1)), [2])
    t.match(cluster.events, [
      { type: 'stalled', reason: 'overdue' },
      { type: 'stallRecovery', attempt: 1 },
    ])
  })

  await t.test('not when caught up, behind an open transaction, or slow', async (t) => {
    const { cluster, client } = await started(t, { stallTimeoutMs: 150 })
    client.subscribe('a', 0, 5).next()
    await becomes(t, () => cluster.sent('Fetch').length, 1)
    cluster.once('Fetch', fetchAnswer({ highWatermark: 9, lastStableOffset: 5 }))
    client.subscribe('a', 0, 5).next()
    await becomes(t, () => cluster.sent('Fetch').length, 3)
    cluster.on.Fetch = stuck
    client.subscribe('a', 0, 3)
    await sleep(400)
    t.strictSame(cluster.events, [])
  })
})
