// A group's offset on Kafka: it never passes a record that was not finished, and never fails in silence.

import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import { req } from 'kafka-wire'
import { range } from './bytes.js'
import { clientOf } from './mock.js'
import { plain } from './plain.js'
import { Random } from './random.js'
import { rejection } from './servers.js'

const RECORDS = 600

export async function noSkipSuite(t, kafka) {
  const { versions, cluster } = kafka
  const client = await clientOf(t, cluster)
  async function groupOnTopic(values) {
    const [{ name: topic }, groupId] = [await kafka.topic(), await kafka.group()]
    if (values) await kafka.write(topic, values)
    return { topic, groupId }
  }

  await t.test('a subscriber that is killed, throws and breaks at random points', async (t) => {
    const seed = Number(process.env.CHAOS_SEED ?? 1)
    const [random, { topic, groupId }] = [new Random(seed), await groupOnTopic()]
    const [finished, skips, fates] = [new Set(), [], new Set()]
    let firstUnfinished = 0
    for (let round = 0; firstUnfinished < RECORDS && skips.length === 0; round++) {
      // The group starts at the tail, and its first process dies before any periodic commit.
      const fate = round === 0 ? 'kill' : random.pick(['kill', 'kill', 'throw', 'throw', 'break', 'close', 'abort'])
      const last = Math.min(firstUnfinished + random.below(60), RECORDS - 1)
      const settings = {
        bootstrapServers: cluster.bootstrapServers,
        topic,
        groupId,
        fate,
        last: fate === 'kill' ? undefined : last,
        method: random.pick(['subscribe', 'subscribeBatches']),
        maxRecords: 1 + random.below(25),
        maxBytes: random.pick([200, 1 << 20]),
        autoCommitIntervalMs: round === 0 ? 5000 : 1 + random.below(10),
      }
      const child = spawn(...plain(process.execPath, 'test/support/mortal-subscriber.js', JSON.stringify(settings)))
      const closed = once(child, 'close')
      t.teardown(() => child.kill('SIGKILL'))
      for await (const line of createInterface(child.stdout)) {
        if (!line.startsWith('from ')) finished.add(Number(line))
        else if (Number(line.slice(5)) > firstUnfinished) skips.push(`round ${round}: ${firstUnfinished}, ${line}`)
        else if (round === 0) for (const _ of range(1, RECORDS / 20)) await kafka.write(topic, Array(20).fill('x'))
        if (skips.length > 0 || finished.has(last)) child.kill('SIGKILL')
      }
      const [status] = await closed
      if (status !== null && status !== (fate === 'throw' ? 1 : 0)) throw new Error(`${fate} gave status ${status}`)
      fates.add(fate)
      while (finished.has(firstUnfinished)) firstUnfinished++
    }
    t.strictSame(skips, [], `no process starts past an unfinished record, with seed ${seed}`)
    t.ok(fates.has('kill') && fates.has('throw'))
  })

  await t.test('a group with members refuses the commits', async (t) => {
    const { topic, groupId } = await groupOnTopic(['a', 'b'])
    const state = { topics: [topic], ownedPartitions: [], rebalanceTimeoutMs: 30_000 }
    await kafka.ok(req.consumerGroupHeartbeat(versions, groupId, { memberId: 'member', memberEpoch: 0 }, state))
    for (const autoCommitIntervalMs of [20, null]) {
      async function read() {
        const options = { groupId, offsetReset: 'earliest', autoCommitIntervalMs }
        for await (const _ of client.subscribe(topic, 0, null, options)) if (autoCommitIntervalMs === null) break
      }
      t.match(await rejection(read()), { errorName: 'UNKNOWN_MEMBER_ID', message: /has members/ })
    }
  })

  await t.test("a group's offset below the head", async (t) => {
    const { topic, groupId } = await groupOnTopic(['a', 'b', 'c'])
    await kafka.ok(req.offsetCommit(versions, groupId, [{ topic, partition: 0, offset: 1 }]))
    await kafka.ok(req.deleteRecords(versions, [{ topic, partition: 0, offset: 2 }]))
    const first = (offset, offsetReset) => client.subscribe(topic, 0, offset, { groupId, offsetReset }).next()
    t.match(await rejection(first(null)), { name: 'LogChangedError', code: 'OFFSET_OUT_OF_RANGE', offset: 1n })
    t.equal((await first(1)).value.offset, 2n, "the caller's own offset starts at the head")
    t.equal((await first(null, 'earliest')).value.offset, 2n)
  })

  await t.test('a newer offset in an open transaction is waited for', async (t) => {
    const [{ topic, groupId }, txn] = [await groupOnTopic(['a', 'b', 'c']), await kafka.txn()]
    const at = (offset) => [{ topic, partition: 0, offset }]
    await kafka.ok(req.offsetCommit(versions, groupId, at(1)))
    await kafka.ok(req.addOffsetsToTxn(versions, txn, groupId))
    await kafka.ok(req.txnOffsetCommit(versions, txn, groupId, at(2)))
    const { ready } = client.subscribe(topic, 0, null, { groupId, leaderFailureMaxAttempts: 0 })
    await sleep(200)
    await kafka.ok(req.endTxn(versions, txn, 'commit'))
    t.equal(await ready, 2n)
  })
}
