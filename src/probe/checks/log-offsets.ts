// ListOffsets, OffsetForLeaderEpoch and DeleteRecords.

import * as req from '../../req/index.js'
import { ISOLATION_LEVELS } from '../../req/isolation.js'
import { POSITIONS } from '../../req/list-offsets.js'
import * as rsp from '../../rsp/index.js'
import { DeleteRecords, type DeleteRecordsRequestInit } from '../../schemas/codecs/DeleteRecords.js'
import { ListOffsets, type ListOffsetsRequestInit } from '../../schemas/codecs/ListOffsets.js'
import {
  OffsetForLeaderEpoch,
  type OffsetForLeaderEpochRequestInit,
} from '../../schemas/codecs/OffsetForLeaderEpoch.js'
import type { Check } from '../check.js'
import { ANYTHING } from '../expected.js'
import { byTopic } from '../fixtures/by-topic.js'
import { ONE, endOf, filled, filledThree, recordsOf, trimmed, write } from '../fixtures/records.js'
import { beyond, leadersOf, onePartition, threePartitions } from '../fixtures/topics.js'
import { begin, endWith, writeIn } from '../fixtures/transactions.js'
import type { ProbeClient } from '../probe-client.js'
import type { OwnPartition } from '../probed-cluster.js'
import { expectSame } from '../verdicts.js'

function listing(
  owns: readonly OwnPartition[],
  timeAt: (index: number) => bigint | number,
  more: object = {},
): ListOffsetsRequestInit {
  return { replicaId: -1, timeoutMs: 10_000, topics: byTopic(owns, (index) => ({ timestamp: timeAt(index), ...more })) }
}

function expectOffset(
  client: ProbeClient,
  own: OwnPartition,
  init: ListOffsetsRequestInit,
  offset: bigint,
  timestamp = -1n,
): Promise<unknown> {
  const leaderEpoch = offset === -1n ? -1 : own.leaderEpoch
  return client.expect(ListOffsets, own.leader, init, {
    topics: byTopic([own], () => ({ offset, timestamp, leaderEpoch })),
  })
}

function deleting(owns: readonly OwnPartition[], offsets: readonly bigint[]): DeleteRecordsRequestInit {
  return { timeoutMs: 10_000, topics: byTopic(owns, (index) => ({ offset: offsets[index] })) }
}

export const LOG_OFFSET_CHECKS: Check[] = [
  {
    api: ListOffsets,
    async run(client, version) {
      const { topic, partition, leader, time } = await filled(client)
      const cases = new Map<req.OffsetTime, bigint>([
        ['earliest', 0n],
        ['latest', 3n],
      ])
      if (version >= 1) cases.set(time + 500n, 1n).set(time + 9000n, -1n)
      if (version >= 7) cases.set('max_timestamp', 2n)
      for (const [asked, expected] of cases) {
        const [{ offset }] = await client.read(rsp.offsets, req.listOffsets(version, topic, partition, asked), leader)
        expectSame(typeof asked === 'string' ? asked : 'by time', offset, expected)
      }
    },
  },
  {
    api: OffsetForLeaderEpoch,
    async run(client, version) {
      const { topic, partition, leader } = await filled(client)
      const leaderEpoch = Math.max(0, (await leadersOf(client, topic.name))[partition].leaderEpoch)
      const { topics } = await client.ok(req.offsetForLeaderEpoch(version, [{ topic, partition, leaderEpoch }]), leader)
      expectSame("the epoch's end", topics[0]?.partitions[0]?.endOffset, 3n)
    },
  },
  {
    api: DeleteRecords,
    async run(client, version) {
      const own = await onePartition(client)
      await write(client, own, [...ONE, ...ONE])
      const { topics } = await client.ok(
        req.deleteRecords(version, [{ topic: own.topic, partition: own.partition, offset: 1 }]),
        own.leader,
      )
      expectSame('the first offset', topics[0]?.partitions[0]?.lowWatermark, 1n)
    },
  },
  {
    api: ListOffsets,
    name: 'several topics and partitions are answered',
    everyVersion: true,
    min: 1,
    async run(client) {
      const owns = await filledThree(client)
      const init = listing(owns, (index) => (index === 1 ? POSITIONS.earliest : POSITIONS.latest))
      await client.expect(ListOffsets, owns[0].leader, init, {
        topics: byTopic(owns, (index, { leaderEpoch }) => ({ offset: index === 1 ? 0n : endOf(index), leaderEpoch })),
      })
    },
  },
  {
    api: ListOffsets,
    name: 'a time finds the first record that is not older, inside a batch too',
    min: 1,
    async run(client, version) {
      const [own, time] = [await onePartition(client), BigInt(Date.now() - 60_000)]
      await write(
        client,
        own,
        [10n, 30n, 90n, 20n].map((delay) => ({ timestamp: time + delay })),
        { compression: 'gzip' },
      )
      await write(client, own, [{ timestamp: time + 40n }])
      for (const [asked, offset, found] of [
        [0n, 0n, 10n],
        [20n, 1n, 30n],
        [30n, 1n, 30n],
        [40n, 2n, 90n],
      ])
        await expectOffset(
          client,
          own,
          listing([own], () => time + asked),
          offset,
          time + found,
        )
      await expectOffset(
        client,
        own,
        listing([own], () => time + 91n),
        -1n,
      )
      if (version >= 7)
        await expectOffset(
          client,
          own,
          listing([own], () => POSITIONS.max_timestamp),
          2n,
          time + 90n,
        )
    },
  },
  {
    api: ListOffsets,
    name: 'the earliest offset follows DeleteRecords',
    min: 1,
    async run(client, version) {
      const own = await trimmed(client)
      await expectOffset(
        client,
        own,
        listing([own], () => POSITIONS.earliest),
        1n,
      )
      if (version >= 8)
        await expectOffset(
          client,
          own,
          listing([own], () => POSITIONS.earliest_local),
          1n,
        )
    },
  },
  {
    api: ListOffsets,
    name: 'read_committed stops at an open transaction',
    needs: 'transactions',
    min: 2,
    async run(client) {
      const [open, own] = [await begin(client), await onePartition(client)]
      await write(client, own, ONE)
      await writeIn(client, open, own, 'open')
      const init = listing([own], () => POSITIONS.latest)
      await expectOffset(client, own, { ...init, isolationLevel: ISOLATION_LEVELS.read_committed }, 1n)
      await expectOffset(client, own, init, 2n)
      await endWith(client, open, 'abort')
    },
  },
  {
    api: ListOffsets,
    name: 'an unknown partition and a leader epoch from the future are refused',
    min: 4,
    async run(client) {
      const own = await filled(client)
      await client.refuses(
        ListOffsets,
        own.leader,
        listing([beyond(own)], () => POSITIONS.latest),
        'UNKNOWN_TOPIC_OR_PARTITION',
      )
      const init = listing([own], () => POSITIONS.latest, { currentLeaderEpoch: own.leaderEpoch + 1 })
      await client.refuses(ListOffsets, own.leader, init, 'UNKNOWN_LEADER_EPOCH')
    },
  },
  {
    api: OffsetForLeaderEpoch,
    name: 'several topics and partitions are answered',
    everyVersion: true,
    async run(client) {
      const owns = await filledThree(client)
      const init = { replicaId: -1, topics: byTopic(owns, (_, { leaderEpoch }) => ({ leaderEpoch })) }
      await client.expect(OffsetForLeaderEpoch, owns[0].leader, init, {
        topics: byTopic(owns, (index, { leaderEpoch }) => ({ leaderEpoch, endOffset: endOf(index) })),
      })
    },
  },
  {
    api: OffsetForLeaderEpoch,
    name: 'an epoch from the future has no end, and is refused as the current one',
    min: 2,
    async run(client) {
      const own = await filled(client)
      const asking = (fields: object): OffsetForLeaderEpochRequestInit => ({
        replicaId: -1,
        topics: byTopic([own], () => fields),
      })
      await client.expect(OffsetForLeaderEpoch, own.leader, asking({ leaderEpoch: own.leaderEpoch + 1 }), {
        topics: byTopic([own], () => ({ leaderEpoch: -1, endOffset: -1n })),
      })
      await client.refuses(
        OffsetForLeaderEpoch,
        own.leader,
        asking({ currentLeaderEpoch: own.leaderEpoch + 1 }),
        'UNKNOWN_LEADER_EPOCH',
      )
    },
  },
  {
    api: DeleteRecords,
    name: 'several partitions are cut, and -1 stands for the end',
    everyVersion: true,
    async run(client) {
      const owns = await threePartitions(client)
      const { leader } = owns[0]
      for (const own of owns) await write(client, own, recordsOf('a', 'b', 'c'))
      const starts = [1n, 2n, 3n]
      await client.expect(DeleteRecords, leader, deleting(owns, [1n, 2n, -1n]), {
        topics: byTopic(owns, (index) => ({ lowWatermark: starts[index] })),
      })
      await client.expect(
        ListOffsets,
        leader,
        listing(owns, () => POSITIONS.earliest),
        {
          topics: byTopic(owns, (index) => ({ offset: starts[index], leaderEpoch: ANYTHING })),
        },
      )
    },
  },
  {
    api: DeleteRecords,
    name: 'the start never moves back, or past the end',
    async run(client) {
      const own = await trimmed(client)
      await client.expect(DeleteRecords, own.leader, deleting([own], [0n]), {
        topics: byTopic([own], () => ({ lowWatermark: 1n })),
      })
      await client.refuses(DeleteRecords, own.leader, deleting([own], [4n]), 'OFFSET_OUT_OF_RANGE')
    },
  },
]
