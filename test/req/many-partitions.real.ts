import { ErrorCode, FetchSession, req, rsp } from 'kafka-wire'
import { Fetch, ListOffsets, OffsetForLeaderEpoch, Produce } from 'kafka-wire/schemas'
import { range, text } from '../support/bytes.js'
import { onEachRelease } from '../support/live-kafka.js'

onEachRelease('many partitions', async (t, kafka) => {
  const topics = [await kafka.topic(3), await kafka.topic(3)]
  const partitions = range(0, 2).flatMap((partition) => topics.map((topic) => ({ topic, partition })))
  const label = ({ topic, partition }) => `${topic.name ?? topic}/${partition}`
  const byLabel = (entries, valueOf) => Object.fromEntries(entries.map((entry) => [label(entry), valueOf(entry)]))
  let rounds = 0

  await t.test('produceMany', async (t) => {
    for (const version of kafka.versionsOf(Produce)) {
      const txn = version >= 3 ? await kafka.txn(1, null) : undefined
      const entries = partitions.map((entry) => ({
        ...entry,
        records: [{ value: label(entry) }],
        firstSequence: txn && 0,
      }))
      const produced = await kafka.read(rsp.produced, req.produceMany(version, entries, { txn }))
      t.strictSame(
        byLabel(produced, ({ baseOffset }) => baseOffset),
        byLabel(partitions, () => BigInt(rounds)),
        `v${version}`,
      )
      rounds++
    }
  })

  await t.test('listOffsetsMany', async (t) => {
    for (const version of kafka.versionsOf(ListOffsets)) {
      const entries = partitions.map((entry) => ({ ...entry, time: entry.partition === 0 ? 'earliest' : 'latest' }))
      const found = await kafka.read(rsp.offsets, req.listOffsetsMany(version, entries))
      t.strictSame(
        byLabel(found, ({ offset }) => offset),
        byLabel(partitions, ({ partition }) => BigInt(partition && rounds)),
        `v${version}`,
      )
    }
  })

  await t.test('fetchMany', async (t) => {
    for (const version of kafka.versionsOf(Fetch)) {
      const fetched = await kafka.read(
        rsp.fetched,
        req.fetchMany(
          version,
          partitions.map((entry) => ({ ...entry, offset: entry.partition })),
        ),
      )
      const expected = byLabel(partitions, (entry) => Array(rounds - entry.partition).fill(label(entry)))
      t.strictSame(
        byLabel(fetched, ({ records }) => records.map(({ value }) => text(value))),
        expected,
        `v${version}`,
      )
    }
  })

  await t.test('offsetForLeaderEpoch', async (t) => {
    for (const version of kafka.versionsOf(OffsetForLeaderEpoch)) {
      const ask = (more) =>
        req.offsetForLeaderEpoch(
          version,
          partitions.map((entry) => ({ ...entry, leaderEpoch: 0, ...more })),
        )
      const ends = (await kafka.ok(ask())).topics.flatMap((topic) => topic.partitions.map(({ endOffset }) => endOffset))
      t.strictSame(ends, Array(6).fill(BigInt(rounds)), `v${version}`)
      if (version >= 2)
        t.strictSame(
          await kafka.errorCodes(ask({ currentLeaderEpoch: 5 })),
          Array(6).fill(ErrorCode.UNKNOWN_LEADER_EPOCH),
        )
    }
  })

  await t.test('FetchSession', async (t) => {
    for (const version of kafka.versionsOf(Fetch)) {
      const topic = await kafka.topic(3)
      const session = new FetchSession()
      const offsets = [0n, 0n, 0n]
      async function poll(wanted) {
        const request = session.request(
          version,
          wanted.map((partition) => ({ topic, partition, offset: offsets[partition] })),
        )
        const results = session.read(request, await kafka.ask(request))
        for (const { partition, nextOffset } of results) offsets[partition] = nextOffset
        const sent = request.body.topics.flatMap((listed) => listed.partitions.map(({ partition }) => partition))
        return {
          request,
          sent,
          got: results.flatMap(({ error, records }) =>
            error ? error.errorCode : records.map(({ value }) => text(value)),
          ),
        }
      }
      const step = async (wanted, sent, got, what) => {
        const result = await poll(wanted)
        t.strictSame([result.sent, result.got], [version >= 7 ? sent : wanted, got], `v${version}: ${what}`)
        return result.request
      }

      await step([0, 1], [0, 1], [], 'opens')
      await kafka.write(topic, ['a'], {}, 1)
      await step([0, 1], [], ['a'], 'news of a partition that the request left out')
      await step([0, 1], [1], [], 'a new offset')
      await kafka.write(topic, ['dropped'], {}, 0)
      await kafka.write(topic, ['added'], {}, 2)
      await step([1, 2], [2], ['added'], 'one forgotten, one added')
      if (version < 7) continue

      await kafka.ask(session.request(version, [{ topic, partition: 0, offset: 0 }]))
      await step([0, 1], [0, 1], ['dropped'], 'after a response was lost')
      const { body } = await step([0, 1], [0], [], 'goes on')
      await kafka.ok(req.fetchMany(version, [], { sessionId: body.sessionId }))
      await step([0, 1], [], [70, 70], 'the broker has dropped it')
      await step([0, 1], [0, 1], [], 'starts over')

      const closing = session.close(version)
      await kafka.ok(closing)
      t.strictSame(
        await kafka.errorCodes(req.fetchMany(version, [], { sessionId: closing.body.sessionId, sessionEpoch: 1 })),
        [70],
      )
    }
  })
})
