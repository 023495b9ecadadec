import { setTimeout as sleep } from 'node:timers/promises'
import { LAST_VERSION_BY_NAME } from '../../codec/protocol.js'
import { encodeBatch } from '../../codec/records/encode.js'
import { ISOLATION_LEVELS } from '../../facts/enums.js'
import * as req from '../../req/index.js'
import { Fetch, type FetchRequestInit } from '../../schemas/codecs/Fetch.js'
import { ErrorCode } from '../../schemas/errors.js'
import { checksOf } from '../check.js'
import { ANYTHING, oneOf, viewed } from '../expected.js'
import { byTopic, indexesByTopic, type PerPartition } from '../fixtures/by-topic.js'
import {
  FILLING,
  MEBIBYTE,
  ONE,
  awkwardRecords,
  batchesIn,
  endOf,
  expectRecords,
  fetchFrom,
  filled,
  filledThree,
  read,
  recordsOf,
  textOf,
  trimmed,
  valuesOf,
  write,
} from '../fixtures/records.js'
import { beyond, misdirected, onePartition, threePartitions } from '../fixtures/topics.js'
import { begin, endWith, producer, writeIn } from '../fixtures/transactions.js'
import type { ProbeClient } from '../probe-client.js'
import { newId, type OwnPartition } from '../probed-cluster.js'
import { Question, ask } from '../question.js'
import { Skip, expectSame, expectWait } from '../verdicts.js'

const POLL_MS = 300
/** Longer than any response should take, and below a connection's response timeout. */
const LONG_POLL_MS = 20_000

/** What `filled` holds from an offset on. */
async function valuesFrom(
  client: ProbeClient,
  version: number,
  offset: number,
  options?: req.FetchOptions,
): Promise<unknown> {
  const { records, highWatermark, error } = await fetchFrom(client, version, await filled(client), offset, options)
  if (error) throw error
  return { highWatermark, records: records.map(({ offset, key, value }) => [offset, textOf(key), textOf(value)]) }
}

type PartitionInit = NonNullable<NonNullable<FetchRequestInit['topics']>[number]['partitions']>[number]

function fetching(
  client: ProbeClient,
  owns: readonly OwnPartition[],
  fields?: PerPartition<PartitionInit>,
  more?: FetchRequestInit,
): Question<typeof Fetch> {
  const topics = byTopic(owns, fields, { partitionMaxBytes: MEBIBYTE })
  return ask(client, Fetch, { maxBytes: MEBIBYTE, topics, ...more }, owns[0].leader)
}

/** The values of the records, without transaction markers. */
function valuesIn(bytes: Uint8Array | null): unknown {
  return batchesIn(bytes).flatMap(({ control, records }) => (control ? [] : valuesOf(records)))
}

/** A partition whose log ends at `end`, with no open transaction. */
function served(end: bigint, ...values: string[]): object {
  return { highWatermark: end, lastStableOffset: end, logStartOffset: 0n, records: viewed(valuesIn, values) }
}

export const FETCH_CHECKS = checksOf(Fetch, [
  {
    run: async (client, version) =>
      expectSame('from offset 1', await valuesFrom(client, version, 1), {
        highWatermark: 3n,
        records: [
          [1n, null, 'b'],
          [2n, 'key', 'c'],
        ],
      }),
  },
  {
    name: 'a first batch above the cap still comes',
    min: 3,
    run: async (client, version) =>
      expectSame('under a cap of 1 byte', await valuesFrom(client, version, 2, { maxBytes: 1 }), {
        highWatermark: 3n,
        records: [[2n, 'key', 'c']],
      }),
  },
  {
    name: 'an offset past the end is refused',
    async run(client, version) {
      const { topic, partition, leader } = await filled(client)
      await new Question(client, req.fetch(version, topic, partition, 99), leader).refused('OFFSET_OUT_OF_RANGE')
    },
  },
  {
    name: 'a poll waits for records',
    waits: true,
    async run(client, version) {
      await valuesFrom(client, version, 3)
      await expectWait(POLL_MS, () => valuesFrom(client, version, 3, { minBytes: 1, maxWaitMs: POLL_MS }))
    },
  },
  {
    name: 'a poll waits for minBytes, and then gives what there is',
    waits: true,
    min: 4,
    async run(client) {
      const own = await filled(client)
      const poll = fetching(client, [own], {}, { minBytes: 10_000, maxWaitMs: POLL_MS })
      await expectWait(POLL_MS, () => poll.expect({ responses: byTopic([own], served(3n, 'a', 'b', 'c')) }))
    },
  },
  {
    name: 'a write ends a poll',
    waits: true,
    min: 4,
    async run(client) {
      const own = await onePartition(client)
      const poll = fetching(client, [own], {}, { minBytes: 1, maxWaitMs: LONG_POLL_MS })
      await Promise.all([
        poll.expect({ responses: byTopic([own], served(1n, 'a')) }, 'poll'),
        sleep(POLL_MS).then(() => write(client, own, ONE)),
      ])
    },
  },
  {
    name: 'several topics and partitions are read, each from its offset',
    everyVersion: true,
    min: 4,
    async run(client) {
      const owns = await filledThree(client)
      await fetching(client, owns, (index) => ({ fetchOffset: BigInt(index) })).expect({
        responses: byTopic(owns, (index) => served(endOf(index), ...FILLING[index].slice(index))),
      })
    },
  },
  {
    name: 'nulls, headers and times survive',
    everyVersion: true,
    min: 4,
    async run(client, version) {
      const { own, records } = await client.shared('awkward', async (maker) => {
        const made = { own: await onePartition(maker), records: awkwardRecords() }
        await write(maker, made.own, made.records)
        return made
      })
      const fetched = await fetchFrom(client, version, own)
      if (fetched.error) throw fetched.error
      expectRecords(fetched.records, records)
    },
  },
  {
    name: "a batch keeps its producer, and gets its offset and the leader's epoch",
    needs: 'idempotence',
    min: 4,
    async run(client) {
      const [own, txn] = [await onePartition(client), await producer(client, null)]
      await write(client, own, ONE)
      await write(client, own, recordsOf('b', 'c'), { txn, firstSequence: 0 })
      const batch = (await read(client, own)).batches.at(-1)
      expectSame(
        "the batch's offset, leader epoch, producer id, producer epoch and sequence",
        [batch?.baseOffset, batch?.partitionLeaderEpoch, batch?.producerId, batch?.producerEpoch, batch?.firstSequence],
        [1n, own.leaderEpoch, txn.producerId, txn.producerEpoch, 0],
      )
    },
  },
  {
    name: 'maxBytes caps the whole response',
    min: 4,
    async run(client) {
      const owns = await filledThree(client)
      await fetching(client, owns, {}, { maxBytes: 1 }).expect({
        responses: byTopic(owns, (index) => served(endOf(index), ...(index === 0 ? ['a0'] : []))),
      })
    },
  },
  {
    name: 'partitionMaxBytes caps each partition',
    min: 4,
    async run(client) {
      const owns = await filledThree(client)
      const batchBytes = encodeBatch(recordsOf('a0')).length
      const caps = [1, 2 * batchBytes, MEBIBYTE]
      const counts = [1, 2, 4]
      await fetching(client, owns, (index) => ({ partitionMaxBytes: caps[index] })).expect({
        responses: byTopic(owns, (index) => served(endOf(index), ...FILLING[index].slice(0, counts[index]))),
      })
    },
  },
  {
    name: 'an unknown partition fails alone',
    min: 4,
    async run(client) {
      const own = await filled(client)
      const owns = [beyond(own), own]
      const results = [{ errorCode: ErrorCode.UNKNOWN_TOPIC_OR_PARTITION }, served(3n, 'a', 'b', 'c')]
      await fetching(client, owns).expect({ responses: byTopic(owns, (index) => results[index]) })
    },
  },
  {
    name: 'an unknown topic id is refused',
    min: LAST_VERSION_BY_NAME.Fetch + 1,
    async run(client) {
      const own = await filled(client)
      const unknown = { ...own, topic: { name: '', id: newId() } }
      await fetching(client, [unknown]).refused('UNKNOWN_TOPIC_ID')
    },
  },
  {
    name: 'deleted records are out of range',
    min: 5,
    async run(client) {
      const own = await trimmed(client)
      await fetching(client, [own]).refused('OFFSET_OUT_OF_RANGE')
      await fetching(client, [own], { fetchOffset: 1n }).expect({
        responses: byTopic([own], { ...served(3n, 'b', 'c'), logStartOffset: 1n }),
      })
    },
  },
  {
    name: 'a leader epoch from the future is refused',
    min: 9,
    async run(client) {
      const own = await filled(client)
      await fetching(client, [own], { currentLeaderEpoch: own.leaderEpoch }).ok()
      await fetching(client, [own], { currentLeaderEpoch: own.leaderEpoch + 1 }).refused('UNKNOWN_LEADER_EPOCH')
    },
  },
  {
    name: 'a reader that is ahead of the log learns where it diverged',
    min: 12,
    async run(client) {
      const own = await filled(client)
      const ahead = fetching(client, [own], { fetchOffset: 5n, lastFetchedEpoch: own.leaderEpoch })
      const divergingEpoch = { epoch: own.leaderEpoch, endOffset: 3n }
      await ahead.expect({ responses: byTopic([own], { ...served(3n), divergingEpoch }) })
    },
  },
  {
    name: 'a broker that does not lead names the leader',
    min: 16,
    async run(client) {
      const [own, redirect] = await misdirected(client, await filled(client))
      await fetching(client, [own]).expect(redirect)
    },
  },
  {
    name: 'an unknown session is refused',
    min: 7,
    async run(client) {
      const own = await filled(client)
      await fetching(client, [own], {}, { sessionId: 7, sessionEpoch: 1 }).refused('FETCH_SESSION_ID_NOT_FOUND')
    },
  },
  {
    name: 'a session gives only what changed, and forgets partitions',
    everyVersion: true,
    min: 7,
    async run(client) {
      const owns = await threePartitions(client)
      for (const own of owns) await write(client, own, ONE)
      const opening = fetching(client, owns, {}, { sessionEpoch: 0 })
      const { sessionId } = await opening.expect({ sessionId: ANYTHING, responses: byTopic(owns, served(1n, 'a')) })
      if (sessionId === 0) throw new Skip('the broker declines fetch sessions')
      const next = (sessionEpoch: number, more?: FetchRequestInit): Question<typeof Fetch> =>
        fetching(client, owns, {}, { sessionId, sessionEpoch, topics: [], ...more })
      await fetching(client, owns, { fetchOffset: 1n }, { sessionId, sessionEpoch: 1 }).expect({ sessionId })
      await write(client, owns[1], recordsOf('b'))
      await next(2).expect({ sessionId, responses: byTopic([owns[1]], served(2n, 'b')) })
      await next(2).refused('INVALID_FETCH_SESSION_EPOCH')
      for (const own of owns) await write(client, own, recordsOf('c'))
      // Kafka closes a session that has no partitions left.
      await next(3, { forgottenTopicsData: indexesByTopic(owns) }).expect({ sessionId: oneOf(0, sessionId) })
    },
  },
  {
    name: 'read_committed hides what is open or aborted',
    needs: 'transactions',
    min: 4,
    async run(client, version) {
      const [open, own] = [await begin(client), await onePartition(client)]
      const visible = async (): Promise<unknown> => valuesOf((await fetchFrom(client, version, own)).records)
      await writeIn(client, open, own, 'aborted')
      await write(client, own, [{ value: 'plain' }])
      const whileOpen = await visible()
      await endWith(client, open, 'abort')
      expectSame('while it is open', whileOpen, [])
      await client.eventually(async () => expectSame('after the abort', await visible(), ['plain']))
    },
  },
  {
    name: 'the stable offset and the aborted transactions are right',
    needs: 'transactions',
    min: 4,
    async run(client) {
      const [first, second, own] = [await begin(client), await begin(client), await onePartition(client)]
      const expectUnder = (level: keyof typeof ISOLATION_LEVELS, fields: object): Promise<unknown> =>
        fetching(client, [own], {}, { isolationLevel: ISOLATION_LEVELS[level] }).expectSoon({
          responses: byTopic([own], fields),
        })
      await write(client, own, ONE)
      await writeIn(client, first, own, 'b')
      await writeIn(client, second, own, 'c')
      await expectUnder('read_committed', { ...served(3n, 'a'), lastStableOffset: 1n })
      await expectUnder('read_uncommitted', { ...served(3n, 'a', 'b', 'c'), lastStableOffset: 1n })
      for (const open of [first, second]) await endWith(client, open, 'abort')
      const abortedTransactions = [first, second].map(({ txn }, index) => ({
        producerId: txn.producerId,
        firstOffset: BigInt(index + 1),
      }))
      await expectUnder('read_committed', { ...served(5n, 'a', 'b', 'c'), abortedTransactions })
    },
  },
])
