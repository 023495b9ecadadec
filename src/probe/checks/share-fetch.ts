// ShareFetch and ShareAcknowledge.

import { SHARE_ACQUIRE_MODES } from '../../facts/enums.js'
import { ShareAcknowledge } from '../../schemas/codecs/ShareAcknowledge.js'
import { ShareFetch, type ShareFetchRequestInit } from '../../schemas/codecs/ShareFetch.js'
import { ErrorCode } from '../../schemas/errors.js'
import { checksOf, needing, type Check } from '../check.js'
import { oneOf } from '../expected.js'
import { byTopic, indexesByTopic } from '../fixtures/by-topic.js'
import {
  FILLING,
  ONE,
  awkwardRecords,
  expectRecords,
  filled,
  filledThree,
  valuesOf,
  write,
} from '../fixtures/records.js'
import {
  LOCK_MS,
  acks,
  acquire,
  inSession,
  shareFetching,
  shareMember,
  shareReader,
  type Acquired,
  type ShareReader,
} from '../fixtures/share-groups.js'
import { onePartition, threePartitions } from '../fixtures/topics.js'
import type { ProbeClient } from '../probe-client.js'
import { newId, type OwnPartition } from '../probed-cluster.js'
import { ask, type Question } from '../question.js'
import { Skip, expectSame, expectWait } from '../verdicts.js'

type AcknowledgingApi = typeof ShareFetch | typeof ShareAcknowledge

const POLL_MS = 1000
const CLOSING_EPOCH = -1
/** Quick, where a broker allows it. */
const SHORT_LOCK_MS = 1000
const DEFAULT_MIN_LOCK_MS = 15_000
const NO_LIMITS = { maxWaitMs: 0, minBytes: 0, maxBytes: 0, maxRecords: 0, batchSize: 0 }

/** Each offset with its delivery count, however the broker splits the ranges. */
function deliveriesOf({ ranges }: Acquired): number[][] {
  return ranges.flatMap(([first, last, count]) =>
    Array.from({ length: Math.min(last - first + 1, 100) }, (_, index) => [first + index, count]),
  )
}

function expectDeliveries(acquired: Acquired, offsets: readonly number[], deliveryCount: number): void {
  const expected = offsets.map((offset) => [offset, deliveryCount])
  expectSame('the offsets and their delivery counts', deliveriesOf(acquired), expected)
}

/** A member that holds the locks of all records of `filledThree`. */
async function holder(client: ProbeClient): Promise<ShareReader> {
  const reader = await shareReader(client, await filledThree(client))
  await client.setUp('ShareFetch', () => acquire(client, reader))
  return reader
}

/** The last of `filledThree`, which has four batches. */
async function readerOfOne(client: ProbeClient): Promise<ShareReader> {
  return shareReader(client, (await filledThree(client)).slice(2))
}

function acknowledge(
  client: ProbeClient,
  api: AcknowledgingApi,
  reader: ShareReader,
  owns: readonly OwnPartition[],
  batches: readonly ReturnType<typeof acks>[][],
  more: ShareFetchRequestInit = {},
  result: object = {},
): Promise<unknown> {
  const topics = byTopic(owns, (index) => ({ acknowledgementBatches: batches[index] }))
  return ask(client, api, inSession(reader, { ...NO_LIMITS, topics, ...more }), reader.leader).expect({
    acquisitionLockTimeoutMs: LOCK_MS,
    responses: byTopic(owns, result, { currentLeader: { leaderId: oneOf(0, -1), leaderEpoch: oneOf(0, -1) } }),
  })
}

function checksOfAcknowledging(api: AcknowledgingApi): Check[] {
  const errorField = api === ShareFetch ? 'acknowledgeErrorCode' : 'errorCode'
  return checksOf(api, [
    {
      ...(api === ShareFetch && { name: 'released records come again, and accepted and rejected ones do not' }),
      async run(client) {
        const reader = await holder(client)
        await acknowledge(client, api, reader, reader.owns, [
          [acks(0, 0, 'accept'), acks(1, 1, 'release')],
          [acks(0, 2, 'reject', 'release', 'accept')],
          [acks(0, 1, 'accept'), acks(2, 3, 'release')],
        ])
        const again = await acquire(client, reader)
        for (const [index, offsets] of [[1], [1], [2, 3]].entries()) expectDeliveries(again[index], offsets, 2)
      },
    },
    {
      name: 'a record cannot be acknowledged twice',
      async run(client) {
        const reader = await holder(client)
        const [owns, batches] = [reader.owns.slice(2), [[acks(1, 1, 'accept')]]]
        await acknowledge(client, api, reader, owns, batches)
        await acknowledge(client, api, reader, owns, batches, {}, { [errorField]: ErrorCode.INVALID_RECORD_STATE })
      },
    },
    {
      name: 'a lock is renewed only under isRenewAck',
      min: 2,
      async run(client) {
        const reader = await holder(client)
        const [owns, batches] = [reader.owns.slice(2), [[acks(0, 3, 'renew')]]]
        await acknowledge(client, api, reader, owns, batches, {}, { [errorField]: ErrorCode.INVALID_REQUEST })
        await acknowledge(client, api, reader, owns, batches, { isRenewAck: true })
        await acknowledge(client, api, reader, owns, [[acks(0, 3, 'accept')]])
      },
    },
    {
      name: 'a wrong session epoch and an unknown session are refused',
      async run(client) {
        const reader = await holder(client)
        const asking = (more: ShareFetchRequestInit): Question<AcknowledgingApi> =>
          ask(client, api, shareFetching(reader, { topics: [], ...more }), reader.leader)
        await asking({ shareSessionEpoch: 999 }).refused('INVALID_SHARE_SESSION_EPOCH')
        await asking({ memberId: newId() }).refused('SHARE_SESSION_NOT_FOUND')
      },
    },
    {
      name: 'closing the session releases its records',
      async run(client) {
        const reader = await readerOfOne(client)
        await acquire(client, reader)
        await ask(client, api, { ...reader, ...NO_LIMITS, shareSessionEpoch: CLOSING_EPOCH }, reader.leader).ok()
        expectDeliveries((await acquire(client, { ...reader, shareSessionEpoch: 0 }))[0], [0, 1, 2, 3], 2)
      },
    },
  ])
}

const ACQUIRING_CHECKS = checksOf(ShareFetch, [
  {
    async run(client) {
      const reader = await shareReader(client, await filledThree(client))
      for (const [index, acquired] of (await acquire(client, reader)).entries()) {
        expectDeliveries(acquired, [...FILLING[index].keys()], 1)
        expectSame('the values', valuesOf(acquired.records), FILLING[index])
      }
    },
  },
  {
    name: 'nulls, headers and times survive',
    async run(client) {
      const [own, records] = [await onePartition(client), awkwardRecords()]
      await write(client, own, records)
      expectRecords((await acquire(client, await shareReader(client, [own])))[0].records, records)
    },
  },
  {
    name: 'maxRecords caps what is acquired, and another member gets the rest',
    async run(client) {
      const reader = await readerOfOne(client)
      expectDeliveries((await acquire(client, reader, { maxRecords: 2 }))[0], [0, 1], 1)
      expectDeliveries((await acquire(client, await shareMember(client, reader, reader.owns)))[0], [2, 3], 1)
    },
  },
  {
    name: 'maxBytes caps what is acquired',
    async run(client) {
      expectDeliveries((await acquire(client, await readerOfOne(client), { maxBytes: 1 }))[0], [0], 1)
    },
  },
  {
    name: 'batchSize splits the acquired ranges',
    async run(client) {
      const [{ ranges }] = await acquire(client, await readerOfOne(client), { batchSize: 2 })
      expectSame('the ranges and their delivery counts', ranges, [
        [0, 1, 1],
        [2, 3, 1],
      ])
    },
  },
  {
    name: 'only record_limit stops inside a batch',
    min: 2,
    async run(client) {
      const owns = [await filled(client)]
      for (const [mode, offsets] of [
        ['record_limit', [0]],
        ['batch_optimized', [0, 1]],
      ] as const) {
        const limits = { maxRecords: 1, shareAcquireMode: SHARE_ACQUIRE_MODES[mode] }
        expectDeliveries((await acquire(client, await shareReader(client, owns), limits))[0], offsets, 1)
      }
    },
  },
  {
    name: 'a session keeps its partitions until it forgets them',
    async run(client) {
      const owns = await threePartitions(client)
      const all = [await onePartition(client, owns[0].leader), ...owns]
      for (const own of all) await write(client, own, ONE)
      const reader = await shareReader(client, all)
      await acquire(client, reader)
      const forgetting = shareFetching(reader, { topics: [], forgottenTopicsData: indexesByTopic(owns) })
      await ask(client, ShareFetch, inSession(reader, forgetting), reader.leader).ok()
      for (const own of all.toReversed()) await write(client, own, ONE)
      const deliveries = (await acquire(client, reader, { topics: [] }, 1)).map(deliveriesOf)
      expectSame('the offsets and delivery counts of each partition', deliveries, [[[1, 1]], [], [], []])
    },
  },
  {
    name: 'a poll waits for minBytes',
    waits: true,
    async run(client) {
      const own = await onePartition(client)
      await write(client, own, ONE)
      const reader = await shareReader(client, [own])
      await acquire(client, reader)
      await write(client, own, ONE)
      const init = inSession(reader, shareFetching(reader, { minBytes: 10_000, maxWaitMs: POLL_MS }))
      await expectWait(POLL_MS, () => ask(client, ShareFetch, init, reader.leader).ok())
    },
  },
  {
    name: 'a record comes again when its lock expires',
    waits: true,
    async run(client) {
      const owns = (await filledThree(client)).slice(0, 1)
      let lockMs = SHORT_LOCK_MS
      const reader = await shareReader(client, owns, lockMs).catch((error: unknown) => {
        if (!(error instanceof Skip)) throw error
        lockMs = DEFAULT_MIN_LOCK_MS
        return shareReader(client, owns, lockMs)
      })
      const [again] = await expectWait(lockMs, async () => {
        await acquire(client, reader)
        return acquire(client, reader, {}, 1, lockMs)
      })
      expectDeliveries(again, [0, 1], 2)
    },
  },
])

export const SHARE_FETCH_CHECKS = needing('share groups', [
  ...ACQUIRING_CHECKS,
  ...checksOfAcknowledging(ShareFetch),
  ...checksOfAcknowledging(ShareAcknowledge),
])
