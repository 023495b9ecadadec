// ListOffsets, OffsetForLeaderEpoch and DeleteRecords.

import { ISOLATION_LEVELS, OFFSET_POSITIONS } from '../../facts/enums.js'
import * as req from '../../req/index.js'
import * as rsp from '../../rsp/index.js'
import { DeleteRecords } from '../../schemas/codecs/DeleteRecords.js'
import { ListOffsets, type ListOffsetsRequestInit } from '../../schemas/codecs/ListOffsets.js'
import { OffsetForLeaderEpoch } from '../../schemas/codecs/OffsetForLeaderEpoch.js'
import type { Check } from '../check.js'
import { ANYTHING } from '../expected.js'
import { byTopic, type PerPartition } from '../fixtures/by-topic.js'
import { ONE, deleting, endOf, filled, filledThree, recordsOf, trimmed, write } from '../fixtures/records.js'
import { beyond, leadersOf, onePartition, threePartitions } from '../fixtures/topics.js'
import { begin, endWith, writeIn } from '../fixtures/transactions.js'
import type { ProbeClient } from '../probe-client.js'
import type { OwnPartition } from '../probed-cluster.js'
import { ask, type Question } from '../question.js'
import { expectSame } from '../verdicts.js'

function listing(
  client: ProbeClient,
  owns: readonly OwnPartition[],
  fields: PerPartition<{ timestamp: bigint | number }>,
  more?: ListOffsetsRequestInit,
): Question<typeof ListOffsets> {
  const init = { replicaId: -1, timeoutMs: 10_000, topics: byTopic(owns, fields), ...more }
  return ask(client, ListOffsets, init, owns[0].leader)
}

/** The response for a partition in which ListOffsets finds this offset, or with -1 none. */
function found(own: OwnPartition, offset: bigint, timestamp = -1n): object {
  return { topics: byTopic([own], { offset, timestamp, leaderEpoch: offset === -1n ? -1 : own.leaderEpoch }) }
}

function findingEnds(
  client: ProbeClient,
  owns: readonly OwnPartition[],
  fields: PerPartition<object>,
): Question<typeof OffsetForLeaderEpoch> {
  return ask(client, OffsetForLeaderEpoch, { replicaId: -1, topics: byTopic(owns, fields) }, owns[0].leader)
}

const [EARLIEST, LATEST] = [{ timestamp: OFFSET_POSITIONS.earliest }, { timestamp: OFFSET_POSITIONS.latest }]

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
      const { topics } = await client.ok(req.deleteRecords(version, [{ ...own, offset: 1 }]), own.leader)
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
      await listing(client, owns, (index) => (index === 1 ? EARLIEST : LATEST)).expect({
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
      const records = [10n, 30n, 90n, 20n].map((delay) => ({ timestamp: time + delay }))
      await write(client, own, records, { compression: 'gzip' })
      await write(client, own, [{ timestamp: time + 40n }])
      const at = (timestamp: bigint | number): Question<typeof ListOffsets> => listing(client, [own], { timestamp })
      await at(time).expect(found(own, 0n, time + 10n))
      await at(time + 20n).expect(found(own, 1n, time + 30n))
      await at(time + 30n).expect(found(own, 1n, time + 30n))
      await at(time + 40n).expect(found(own, 2n, time + 90n))
      await at(time + 91n).expect(found(own, -1n))
      if (version >= 7) await at(OFFSET_POSITIONS.max_timestamp).expect(found(own, 2n, time + 90n))
    },
  },
  {
    api: ListOffsets,
    name: 'the earliest offset follows DeleteRecords',
    min: 1,
    async run(client, version) {
      const own = await trimmed(client)
      await listing(client, [own], EARLIEST).expect(found(own, 1n))
      if (version >= 8)
        await listing(client, [own], { timestamp: OFFSET_POSITIONS.earliest_local }).expect(found(own, 1n))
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
      await listing(client, [own], LATEST, { isolationLevel: ISOLATION_LEVELS.read_committed }).expect(found(own, 1n))
      await listing(client, [own], LATEST).expect(found(own, 2n))
      await endWith(client, open, 'abort')
    },
  },
  {
    api: ListOffsets,
    name: 'an unknown partition and a leader epoch from the future are refused',
    min: 4,
    async run(client) {
      const own = await filled(client)
      await listing(client, [beyond(own)], LATEST).refused('UNKNOWN_TOPIC_OR_PARTITION')
      const future = { ...LATEST, currentLeaderEpoch: own.leaderEpoch + 1 }
      await listing(client, [own], future).refused('UNKNOWN_LEADER_EPOCH')
    },
  },
  {
    api: OffsetForLeaderEpoch,
    name: 'several topics and partitions are answered',
    everyVersion: true,
    async run(client) {
      const owns = await filledThree(client)
      await findingEnds(client, owns, (_, { leaderEpoch }) => ({ leaderEpoch })).expect({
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
      const topics = byTopic([own], { leaderEpoch: -1, endOffset: -1n })
      await findingEnds(client, [own], { leaderEpoch: own.leaderEpoch + 1 }).expect({ topics })
      await findingEnds(client, [own], { currentLeaderEpoch: own.leaderEpoch + 1 }).refused('UNKNOWN_LEADER_EPOCH')
    },
  },
  {
    api: DeleteRecords,
    name: 'several partitions are cut, and -1 stands for the end',
    everyVersion: true,
    async run(client) {
      const owns = await threePartitions(client)
      for (const own of owns) await write(client, own, recordsOf('a', 'b', 'c'))
      const starts = [1n, 2n, 3n]
      await deleting(client, owns, [1n, 2n, -1n]).expect({
        topics: byTopic(owns, (index) => ({ lowWatermark: starts[index] })),
      })
      await listing(client, owns, EARLIEST).expect({
        topics: byTopic(owns, (index) => ({ offset: starts[index], leaderEpoch: ANYTHING })),
      })
    },
  },
  {
    api: DeleteRecords,
    name: 'the start never moves back, or past the end',
    async run(client) {
      const own = await trimmed(client)
      await deleting(client, [own], [0n]).expect({ topics: byTopic([own], { lowWatermark: 1n }) })
      await deleting(client, [own], [4n]).refused('OFFSET_OUT_OF_RANGE')
    },
  },
]
