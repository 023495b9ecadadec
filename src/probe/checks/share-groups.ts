// The membership of share groups (KIP-932), and their start offsets.

import {
  AlterShareGroupOffsets,
  type AlterShareGroupOffsetsRequestInit,
} from '../../schemas/codecs/AlterShareGroupOffsets.js'
import { DeleteShareGroupOffsets } from '../../schemas/codecs/DeleteShareGroupOffsets.js'
import { DescribeShareGroupOffsets } from '../../schemas/codecs/DescribeShareGroupOffsets.js'
import { ShareGroupDescribe } from '../../schemas/codecs/ShareGroupDescribe.js'
import { ShareGroupHeartbeat } from '../../schemas/codecs/ShareGroupHeartbeat.js'
import { needing, type Check } from '../check.js'
import { ANYTHING, including, partly } from '../expected.js'
import { byTopic, indexesByTopic } from '../fixtures/by-topic.js'
import { newGroup } from '../fixtures/groups.js'
import { endOf, filledThree } from '../fixtures/records.js'
import { acquire, leaveShareGroup, shareMember, shareReader, type ShareReader } from '../fixtures/share-groups.js'
import type { ProbeClient } from '../probe-client.js'
import { expectSame } from '../verdicts.js'
import { checksOfMembership } from './assigned-groups.js'

const START_OFFSETS = [1n, 2n, 3n]

/** A share group on `filledThree` that has no members left. */
async function emptyShareGroup(client: ProbeClient): Promise<ShareReader> {
  const reader = await shareReader(client, await filledThree(client))
  await leaveShareGroup(client, reader)
  return reader
}

function altering({ groupId, owns }: ShareReader): AlterShareGroupOffsetsRequestInit {
  return { groupId, topics: byTopic(owns, (index) => ({ startOffset: START_OFFSETS[index] })) }
}

async function groupWithStartOffsets(client: ProbeClient): Promise<ShareReader> {
  const group = await emptyShareGroup(client)
  await client.setUp('AlterShareGroupOffsets', () =>
    client.call(AlterShareGroupOffsets, group.coordinator, altering(group)),
  )
  return group
}

function expectStartOffsets(
  client: ProbeClient,
  { groupId, coordinator, owns }: ShareReader,
  offsets: readonly bigint[],
): Promise<unknown> {
  const topics = byTopic(owns, (index) => ({ startOffset: offsets[index], leaderEpoch: ANYTHING, lag: ANYTHING }))
  return client.expectSoon(
    DescribeShareGroupOffsets,
    coordinator,
    { groups: [{ groupId, topics: indexesByTopic(owns) }] },
    { groups: [{ groupId, topics }] },
  )
}

export const SHARE_GROUP_CHECKS = needing('share groups', [
  ...checksOfMembership(ShareGroupHeartbeat, ShareGroupDescribe, 'share'),
  {
    api: DescribeShareGroupOffsets,
    async run(client) {
      const { groupId, coordinator, owns } = await groupWithStartOffsets(client)
      const topics = byTopic(owns, (index, { leaderEpoch }) => ({
        startOffset: START_OFFSETS[index],
        leaderEpoch,
        lag: endOf(index) - START_OFFSETS[index],
      }))
      await client.expectSoon(
        DescribeShareGroupOffsets,
        coordinator,
        { groups: [{ groupId, topics: indexesByTopic(owns) }] },
        { groups: [{ groupId, topics }] },
      )
    },
  },
  {
    api: DescribeShareGroupOffsets,
    name: 'several groups are answered, and null asks for all topics',
    async run(client) {
      const group = await groupWithStartOffsets(client)
      const unknown = await newGroup(client, group)
      const topics = including(...byTopic(group.owns).map(({ topicName, topicId }) => partly({ topicName, topicId })))
      await client.expect(
        DescribeShareGroupOffsets,
        group.coordinator,
        { groups: [group, unknown].map(({ groupId }) => ({ groupId, topics: null })) },
        {
          groups: [{ groupId: group.groupId, topics }, { groupId: unknown.groupId }],
        },
      )
    },
  },
  {
    api: AlterShareGroupOffsets,
    async run(client) {
      const group = await emptyShareGroup(client)
      await client.expect(AlterShareGroupOffsets, group.coordinator, altering(group), {
        responses: byTopic(group.owns),
      })
      await expectStartOffsets(client, group, START_OFFSETS)
      const [{ ranges }] = await acquire(client, await shareMember(client, group, group.owns.slice(2)))
      expectSame('the next range and its delivery count', ranges, [[3, 3, 1]])
    },
  },
  {
    api: DeleteShareGroupOffsets,
    async run(client) {
      const group = await groupWithStartOffsets(client)
      const topics = byTopic(group.owns)
      await client.expect(DeleteShareGroupOffsets, group.coordinator, { ...group, topics }, { responses: topics })
      await expectStartOffsets(client, group, [-1n, -1n, -1n])
    },
  },
  ...[AlterShareGroupOffsets, DeleteShareGroupOffsets].map((api): Check => ({
    api,
    name: 'a group with members is refused',
    async run(client) {
      const reader = await shareReader(client, await filledThree(client))
      await client.refuses(api, reader.coordinator, altering(reader), 'NON_EMPTY_GROUP')
    },
  })),
])
