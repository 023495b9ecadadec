// An automatic commit never covers a record that the program may not have finished.

import { setTimeout as sleep } from 'node:timers/promises'
import { ErrorCode, encodeControlBatch } from 'kafka-wire'
import t from 'tap'
import { becomes } from '../support/eventually.js'
import { ScriptedCluster, batchAt, fetchAnswer, offsetsOf, take } from '../support/scripted-cluster.js'
import { rejection } from '../support/servers.js'

const refusal = (errorCode) => () => ({ topics: [{ name: 'a', partitions: [{ errorCode }] }] })

/** The partition has the offsets 2, 3 and 4. */
async function started(t, options) {
  const cluster = await ScriptedCluster.start(t)
  return { cluster, client: await cluster.client({ subscribe: { groupId: 'g', offsetReset: 'earliest', ...options } }) }
}

t.test('the record in hand is not committed, however the loop ends', async (t) => {
  const endings = {
    break: () => true,
    throw: () => Promise.reject(new Error('ended')),
    close: (client) => client.close(),
    abort: (_, controller) => controller.abort(),
  }
  for (const [name, end] of Object.entries(endings)) {
    for (const method of ['subscribe', 'subscribeBatches']) {
      const [{ cluster, client }, controller] = [await started(t, { maxRecords: 1 }), new AbortController()]
      try {
        for await (const item of client[method]('a', 0, null, { signal: controller.signal }))
          if ([item].flat()[0].offset === 3n && (await end(client, controller))) break
      } catch (error) {
        t.match(error.message, /^ended$|aborted/)
      }
      t.strictSame(cluster.commits, [3n], `${method}, ${name}`)
    }
  }
})

t.test('periodic commits', async (t) => {
  const { cluster, client } = await started(t, { autoCommitIntervalMs: 5 })
  const marker = encodeControlBatch('commit', { producerId: 1, producerEpoch: 0, baseOffset: 4 })
  cluster.once('Fetch', fetchAnswer({ records: batchAt(2, 2) }), fetchAnswer({ records: marker }), undefined)
  const records = client.subscribe('a', 0)
  await take(records, 2)
  await becomes(t, () => cluster.commits.slice(-3), [3n, 3n, 3n], 'not the record in hand')
  records.next()
  await becomes(t, () => cluster.commits.at(-1), 5n, 'past a marker')
})

t.test('with no interval, only the last commit is made', async (t) => {
  const { cluster, client } = await started(t, { autoCommitIntervalMs: null })
  for await (const { offset } of client.subscribe('a', 0)) if ((await sleep(20, offset)) === 4n) break
  t.strictSame(cluster.commits, [4n])
})

t.test('a next() confirms nothing that is delivered after its call', async (t) => {
  const { cluster, client } = await started(t)
  cluster.once('Fetch', fetchAnswer({ records: batchAt(2) }))
  const records = client.subscribe('a', 0)
  await Promise.all([records.next(), records.next(), records.next()])
  await records.return()
  t.strictSame(cluster.commits, [2n])
})

t.test('commit() covers what was delivered before its call', async (t) => {
  const { cluster, client } = await started(t)
  const records = client.subscribe('a', 0)
  await records.next()
  t.equal((await Promise.all([records.commit(), records.next()]))[0], 3n)
  await records.return()
  t.strictSame([await records.commit(), cluster.commits], [4n, [3n, 4n]], 'after the end too')
})

t.test('commit() up to a record', async (t) => {
  const { cluster, client } = await started(t)
  const records = client.subscribe('a', 0, 2)
  const [first] = await take(records, 2)
  t.equal(await records.commit({ after: first }), 3n)
  for (const after of [{ offset: 4n }, { offset: -1n }, null, 3n])
    t.match(await rejection(records.commit({ after })), { path: 'after.offset' })
  await records.return()
  t.strictSame(cluster.commits, [3n], 'a subscription with an offset of its own commits nothing by itself')
})

t.test('a start at the tail is committed before any record is delivered', async (t) => {
  const { cluster, client } = await started(t, { offsetReset: undefined })
  t.strictSame([await client.subscribe('a', 0).ready, cluster.commits], [5n, [5n]])
})

t.test('a refusal that cannot pass ends the subscription', async (t) => {
  const refused = { errorName: 'UNKNOWN_MEMBER_ID', message: /group 'g' has members/ }
  const ways = {
    'a reader that waits': [5, (records) => take(records, 3)],
    'a break': [5000, (records) => records.return()],
    'a close': [5000, (_, client) => client.close()],
    'a reader that never comes back': [5, (_, client) => sleep(50).then(() => client.close())],
  }
  for (const [name, [autoCommitIntervalMs, goOn]] of Object.entries(ways)) {
    const { cluster, client } = await started(t, { autoCommitIntervalMs })
    const records = client.subscribe('a', 0)
    await records.next()
    cluster.on.OffsetCommit = refusal(ErrorCode.UNKNOWN_MEMBER_ID)
    t.match(await rejection(goOn(records, client)), refused, name)
    t.strictSame(cluster.eventTypes(), ['commitFailed'])
    await client.close()
  }
})

t.test('a failure that may pass is only an event', async (t) => {
  const { cluster, client } = await started(t, { autoCommitIntervalMs: 5 })
  cluster.once('OffsetCommit', refusal(ErrorCode.NOT_COORDINATOR), refusal(ErrorCode.UNKNOWN_SERVER_ERROR))
  const records = client.subscribe('a', 0)
  await becomes(t, () => cluster.eventTypes(), ['commitFailed'])
  t.strictSame(offsetsOf(await take(records, 3)), [2, 3, 4])
})

t.test("an open transaction's offset is waited for, however few failures are allowed", async (t) => {
  const { cluster, client } = await started(t, { leaderFailureMaxAttempts: 0 })
  const answer = (partition) => ({ groups: [{ groupId: 'g', topics: [{ name: 'a', partitions: [partition] }] }] })
  const unstable = answer({ errorCode: ErrorCode.UNSTABLE_OFFSET_COMMIT })
  cluster.once('OffsetFetch', unstable, unstable, answer({ committedOffset: 4 }))
  t.equal(await client.subscribe('a', 0).ready, 4n)
  t.equal(cluster.sent('OffsetFetch')[0].body.requireStable, true)
})

t.test('retention that overtakes a reader is an error', async (t) => {
  const { cluster, client } = await started(t, { offsetReset: undefined })
  cluster.once('Fetch', fetchAnswer({ records: batchAt(0) }))
  const records = client.subscribe('a', 0, 0)
  await records.next()
  t.match(await rejection(records.next()), { name: 'LogChangedError', code: 'OFFSET_OUT_OF_RANGE', offset: 1n })
})
