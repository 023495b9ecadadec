import { execFile } from 'node:child_process'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'
import { encodeBatch, req, rsp, stampBatch } from 'kafka-wire'
import { errorResponse } from 'kafka-wire/inspect'
import { Fetch, ListOffsets, Metadata, OffsetFetch, Produce } from 'kafka-wire/schemas'
import t from 'tap'
import { joined, range } from '../support/bytes.js'
import { becomes } from '../support/eventually.js'
import { clientOf, startMock } from '../support/mock.js'
import { plain } from '../support/plain.js'
import { ScriptedCluster, batchAt, fetchAnswer, fetchOffsetOf, offsetsOf, take } from '../support/scripted-cluster.js'
import { rejection } from '../support/servers.js'

const withEpoch = (batch, partitionLeaderEpoch) => (stampBatch(batch, { partitionLeaderEpoch }), batch)
const nodesOf = (mock, api) => mock.requests.filter((request) => request.api === api).map(({ nodeId }) => nodeId)

async function onMock(t, mockOptions, options) {
  const [mock, events] = [await startMock(t, mockOptions), []]
  return { mock, events, client: await clientOf(t, mock, { onEvent: (event) => events.push(event), ...options }) }
}

t.test('passing errors and answers with nothing in them', async (t) => {
  const once = (mock, api, body) => {
    const interceptor = mock.intercept(api, () => (interceptor.remove(), body))
  }
  const faults = {
    'a throttled Fetch': (mock) => once(mock, Fetch, { throttleTimeMs: 20 }),
    'an empty Fetch': (mock) => once(mock, Fetch, {}),
    'an empty ListOffsets': (mock) => once(mock, ListOffsets, {}),
    'an empty OffsetFetch': (mock) => once(mock, OffsetFetch, { groups: [{ groupId: 'g' }] }),
    "a broker's exception": (mock) => [Fetch, ListOffsets, Metadata].map((api) => mock.inject({ api, error: -1 })),
    'a call back to the seeds': (mock) => mock.inject({ api: Metadata, error: 129, times: 5 }),
  }
  for (const [name, fault] of Object.entries(faults)) {
    const { mock, client } = await onMock(t)
    await client.publish('a', 0, {})
    fault(mock)
    t.strictSame(
      offsetsOf(await take(client.subscribe('a', 0, null, { groupId: 'g', offsetReset: 'earliest' }), 1)),
      [0],
      name,
    )
  }
  const { mock, client } = await onMock(t)
  mock.inject({ api: Fetch, error: 129 })
  t.match(await rejection(client.subscribe('a', 0, 0).next()), { errorName: 'REBOOTSTRAP_REQUIRED' }, 'as in Java')
})

t.test('metadata that lags', async (t) => {
  for (const hasSeenNewer of [true, false]) {
    const { mock, client } = await onMock(t, { brokers: 2 }, { metadataMaxAgeMs: 0, operationTimeoutMs: 3000 })
    const old = await client.request('any', req.metadata(13, ['a']))
    mock.moveLeader('a', 0, 2)
    if (hasSeenNewer) await client.offsetRange('a', 0)
    mock.intercept(Metadata, () => old)
    t.equal(await client.publish('a', 0, {}), 0n)
    t.strictSame(nodesOf(mock, Produce), hasSeenNewer ? [2] : [1, 2])
    t.strictSame(offsetsOf(await take((await clientOf(t, mock)).subscribe('a', 0, 0), 1)), [0], "by a Fetch's hint")
  }

  const { mock, client } = await onMock(t)
  const lagFor = (ms) => setTimeout(mock.intercept(Metadata, (request) => errorResponse(request, 3)).remove, ms)
  const calls = [
    (topic) => client.publish(topic, 0, {}),
    (topic) => client.offsetRange(topic, 0),
    (topic) => client.publishUnsafe(topic, 0, {}),
  ]
  const results = []
  for (const [index, call] of calls.entries()) {
    await client.request('any', req.createTopics(7, [{ name: `new${index}` }]))
    lagFor(200)
    results.push(await call(`new${index}`))
  }
  t.strictSame(results, [0n, { head: 0n, tail: 0n }, undefined])
  t.strictSame(offsetsOf(await take(client.subscribe('new2', 0, 0), 1)), [0])
})

t.test('a publish with neither an offset nor an error fails', async (t) => {
  const { mock, client } = await onMock(t)
  mock.intercept(Produce, ({ body }) => ({
    responses: [{ topicId: body.topicData[0].topicId, name: 'a', partitionResponses: [{ index: 1, baseOffset: -1 }] }],
  }))
  t.match(await rejection(client.publish('a', 1, {})), { code: 'UNEXPECTED_RESPONSE', mayHaveBeenApplied: true })
})

t.test('a commit does not go to a new topic of the same name', async (t) => {
  for (const versions of [undefined, { OffsetCommit: 9, Fetch: 12 }]) {
    const { client, events } = await onMock(t, { versions })
    await client.publishN('a', 0, [{}, {}, {}])
    const records = client.subscribe('a', 0, 0, { groupId: 'g', prefetch: false })
    await take(records, 3)
    await client.request('any', req.deleteTopics(5, ['a']))
    await client.request('any', req.createTopics(7, [{ name: 'a' }]))
    await client.publishN('a', 0, Array(5).fill({}))
    t.match(await rejection(records.commit()), { code: 'TOPIC_RECREATED' })
    t.match(await rejection(records.next()), { name: 'LogChangedError', code: 'TOPIC_RECREATED', offset: 3n })
    const request = req.offsetFetch(8, 'g', [{ topic: 'a', partition: 0 }])
    t.strictSame([rsp.committed(request, await client.request('any', request))[0].offset, events], [-1n, []])
  }
})

t.test('a new leader that never had the epoch of what was read', async (t) => {
  for (const offsetReset of ['latest', undefined]) {
    const cluster = await ScriptedCluster.start(t)
    cluster.on.Fetch = (request) => {
      const [{ lastFetchedEpoch }] = request.body.topics[0].partitions
      if (lastFetchedEpoch === 2) return fetchAnswer({ divergingEpoch: { epoch: 1, endOffset: 9 } })
      const records =
        lastFetchedEpoch === 1
          ? withEpoch(batchAt(fetchOffsetOf(request)), 1)
          : [withEpoch(batchAt(0, 2), 1), withEpoch(batchAt(2, 2), 2)]
      return fetchAnswer({ highWatermark: 9, records })
    }
    const records = (await cluster.client()).subscribe('a', 0, 0, { offsetReset })
    t.strictSame(offsetsOf(await take(records, 4)), [0, 1, 2, 3])
    if (offsetReset === undefined)
      t.match(await rejection(records.next()), { code: 'LOG_TRUNCATED', offset: 4n, divergingOffset: 2n })
    else {
      t.strictSame(offsetsOf(await take(records, 2)), [2, 3], "though that leader's epoch 1 goes on to 9")
      t.strictSame(cluster.events, [
        { type: 'offsetReset', topic: 'a', partition: 0, offset: 4n, newOffset: 2n, reason: 'LOG_TRUNCATED' },
      ])
    }
  }
})

t.test('an offset that has not moved is committed again, with its epoch', async (t) => {
  const cluster = await ScriptedCluster.start(t)
  cluster.once('Fetch', fetchAnswer({ records: withEpoch(batchAt(5), 7) }), undefined)
  const records = (await cluster.client()).subscribe('a', 0, null, { groupId: 'g', autoCommitIntervalMs: 5 })
  await records.next()
  records.next()
  await becomes(t, () => cluster.commits.slice(-3), [6n, 6n, 6n])
  t.equal(cluster.sent('OffsetCommit').at(-1).body.topics[0].partitions[0].committedLeaderEpoch, 7)
})

t.test('the records before a bad batch come first', async (t) => {
  const large = encodeBatch([{ value: new Uint8Array(1000) }], { baseOffset: 4, compression: 'gzip' })
  for (const [errorName, bad] of [
    ['CORRUPT_MESSAGE', batchAt(4).fill(1, -1)],
    ['RECORD_LIST_TOO_LARGE', large],
  ]) {
    const cluster = await ScriptedCluster.start(t)
    cluster.on.Fetch = () => fetchAnswer({ records: joined(batchAt(2), batchAt(3), bad) })
    const records = (await cluster.client()).subscribe('a', 0, 2, { maxDecompressedBytes: 500 })
    t.strictSame(offsetsOf(await take(records, 2)), [2, 3])
    t.match(await rejection(records.next()), { errorName })
  }
})

t.test('closing takes each subscription once', async (t) => {
  const { client } = await onMock(t)
  const subscriptions = range(1, 300).map(() => client.subscribe('a', 0, 0).next())
  await sleep(300)
  let races = 0
  const { race } = Promise
  Promise.race = (promises) => ((races += [...promises].length), race.call(Promise, promises))
  await client.close().finally(() => (Promise.race = race))
  t.ok((await Promise.all(subscriptions)).every(({ done }) => done))
  t.ok(races < 300 * 5, `${races} promises were raced`)
})

t.test('under a heap of 256 MB, a subscription reads or refuses', async (t) => {
  const { stdout } = await promisify(execFile)(
    ...plain(process.execPath, '--max-old-space-size=256', 'test/support/small-heap-subscriber.js'),
  )
  t.match(JSON.parse(stdout), {
    'four million records in one batch': 4_000_000,
    'a million batches': 1_000_000,
    'two million headers': /maxElements/,
    'a header key of 60 MB': /maxElements/,
    'a batch of 200 MB': /maxDecompressedBytes/,
    'many records with many headers': 200,
    'three million aborted transactions': /maxElements/,
  })
})
