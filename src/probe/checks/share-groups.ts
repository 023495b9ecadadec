// The membership of share groups (KIP-932), and their start offsets.

import type { Api } from '../../codec/api.js'
import { AlterShareGroupOffsets } from '../../schemas/codecs/AlterShareGroupOffsets.js'
import { DeleteShareGroupOffsets } from '../../schemas/codecs/DeleteShareGroupOffsets.js'
import { DescribeShareGroupOffsets } from '../../schemas/codecs/DescribeShareGroupOffsets.js'
import { ShareGroupDescribe } from '../../schemas/codecs/ShareGroupDescribe.js'
import { ShareGroupHeartbeat } from '../../schemas/codecs/ShareGroupHeartbeat.js'
import { needing, type Check } from '../check.js'
import { ANYTHING, including, partly } from '../expected.js'
import { byTopic, indexesByTopic, type PerPartition } from '../fixtures/by-topic.js'
import { LEAVING_EPOCH, newGroup } from '../fixtures/groups.js'
import { endOf, filledThree } from '../fixtures/records.js'
import { acquire, shareMember, shareReader, type ShareReader } from '../fixtures/share-groups.js'
import type { ProbeClient } from '../probe-client.js'
import { askAs, type Question } from '../question.js'
import { expectSame } from '../verdicts.js'
import { checksOfMembership } from './assigned-groups.js'

const START_OFFSETS = [1n, 2n, 3n]

/** A share group on `filledThree` that has no members left. */
async function emptyShareGroup(client: ProbeClient): Promise<ShareReader> {
  const reader = await shareReader(client, await filledThree(client))
  await client.setUp('ShareGroupHeartbeat', () =>
    askAs(client, reader, ShareGroupHeartbeat, { memberEpoch: LEAVING_EPOCH }).ok(),
  )
  return reader
}

function altering(client: ProbeClient, group: ShareReader, api: Api = AlterShareGroupOffsets): Question<Api> {
  return askAs(client, group, api, { topics: byTopic(group.owns, (index) => ({ startOffset: START_OFFSETS[index] })) })
}

async function groupWithStartOffsets(client: ProbeClient): Promise<ShareReader> {
  const group = await emptyShareGroup(client)
  await client.setUp('AlterShareGroupOffsets', () => altering(client, group).ok())
  return group
}

/** Partitions have `fields`, and any leader epoch and lag that `fields` does not state. */
function expectDescribed(client: ProbeClient, group: ShareReader, fields: PerPartition<object>): Promise<unknown> {
  const { groupId, owns } = group
  const topics = byTopic(owns, fields, { leaderEpoch: ANYTHING, lag: ANYTHING })
  const init = { groups: [{ groupId, topics: indexesByTopic(owns) }] }
  return askAs(client, group, DescribeShareGroupOffsets, init).expectSoon({ groups: [{ groupId, topics }] })
}

export const SHARE_GROUP_CHECKS = needing('share groups', [
  ...checksOfMembership(ShareGroupHeartbeat, ShareGroupDescribe, 'share'),
  {
    api: DescribeShareGroupOffsets,
    async run(client) {
      await expectDescribed(client, await groupWithStartOffsets(client), (index, { leaderEpoch }) => ({
        startOffset: START_OFFSETS[index],
        leaderEpoch,
        lag: endOf(index) - START_OFFSETS[index],
      }))
    },
  },
  {
    api: DescribeShareGroupOffsets,
    name: 'several groups are answered, and null asks for all topics',
    async run(client) {
      const group = await groupWithStartOffsets(client)
      const unknown = await newGroup(client, group)
      const topics = including(...byTopic(group.owns).map(({ topicName, topicId }) => partly({ topicName, topicId })))
      const groups = [group, unknown].map(({ groupId }) => ({ groupId, topics: null }))
      await askAs(client, group, DescribeShareGroupOffsets, { groups }).expect({
        groups: [{ groupId: group.groupId, topics }, { groupId: unknown.groupId }],
      })
    },
  },
  {
    api: AlterShareGroupOffsets,
    async run(client) {
      const group = await emptyShareGroup(client)
      await altering(client, group).expect({ responses: byTopic(group.owns) })
      await expectDescribed(client, group, (index) => ({ startOffset: START_OFFSETS[index] }))
      const [{ ranges }] = await acquire(client, await shareMember(client, group, group.owns.slice(2)))
      expectSame('the next range and its delivery count', ranges, [[3, 3, 1]])
    },
  },
  {
    api: DeleteShareGroupOffsets,
    async run(client) {
      const group = await groupWithStartOffsets(client)
      const topics = byTopic(group.owns)
      await askAs(client, group, DeleteShareGroupOffsets, { topics }).expect({ responses: topics })
      await expectDescribed(client, group, { startOffset: -1n })
    },
  },
  ...[AlterShareGroupOffsets, DeleteShareGroupOffsets].map((api): Check => ({
    api,
    name: 'a group with members is refused',
    async run(client) {
      const reader = await shareReader(client, await filledThree(client))
      await altering(client, reader, api).refused('NON_EMPTY_GROUP')
    },
  })),
])
