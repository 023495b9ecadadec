// OffsetCommit, OffsetFetch and OffsetDelete.

import { BrokerError } from '../../frame/broker-error.js'
import { encodeSubscription } from '../../payloads/consumer-protocol.js'
import { ConsumerGroupHeartbeat } from '../../schemas/codecs/ConsumerGroupHeartbeat.js'
import { OffsetCommit, type OffsetCommitRequestInit } from '../../schemas/codecs/OffsetCommit.js'
import { OffsetDelete } from '../../schemas/codecs/OffsetDelete.js'
import { OffsetFetch } from '../../schemas/codecs/OffsetFetch.js'
import { ErrorCode } from '../../schemas/errors.js'
import type { Check } from '../check.js'
import { assignedMember, partitionsOf } from '../fixtures/assigned-groups.js'
import { byTopic, indexesByTopic } from '../fixtures/by-topic.js'
import { sharedMember, stable, staticAndImpostor } from '../fixtures/classic-groups.js'
import {
  commitAt,
  committedIn,
  committedOffset,
  expectCommitted,
  groupWithOffsets,
  newGroup,
} from '../fixtures/groups.js'
import { filled, filledThree } from '../fixtures/records.js'
import { beyond, unchangedTopics } from '../fixtures/topics.js'
import { addGroup, begin, commitIn, endWith } from '../fixtures/transactions.js'
import type { ProbeClient } from '../probe-client.js'
import type { OwnGroup, OwnPartition } from '../probed-cluster.js'
import { Skip, expectSame } from '../verdicts.js'

/** v0 keeps offsets in ZooKeeper, so Kafka without it advertises that version and refuses it. */
async function unlessZooKeeperIsNeeded(version: number, request: Promise<unknown>): Promise<void> {
  try {
    await request
  } catch (error) {
    const isRefused = error instanceof BrokerError && error.errorCode === ErrorCode.UNSUPPORTED_VERSION
    throw version === 0 && isRefused ? new Skip('v0 needs ZooKeeper') : error
  }
}

function committing(
  member: OwnGroup & { memberId?: string; generationId?: number; memberEpoch?: number },
  owns: readonly OwnPartition[],
): OffsetCommitRequestInit {
  return {
    ...member,
    generationIdOrMemberEpoch: member.generationId ?? member.memberEpoch,
    topics: byTopic(owns, commitAt),
  }
}

/** From v8 a request and its response hold a list of groups, where they had the fields of one. */
function oneGroup<Fields extends object>(
  { groupId }: OwnGroup,
  fields: Fields,
): Fields & { groupId: string; groups: (Fields & { groupId: string })[] } {
  return { groupId, ...fields, groups: [{ groupId, ...fields }] }
}

function committedTopics(client: ProbeClient, owns: readonly OwnPartition[]): { topics: object[] } {
  const topics = byTopic(owns, (index) => {
    const { committedOffset, committedLeaderEpoch, committedMetadata: metadata } = commitAt(index)
    return { committedOffset, metadata, committedLeaderEpoch: client.has(OffsetCommit, 6) ? committedLeaderEpoch : -1 }
  })
  return { topics }
}

const sharedOffsets = (checking: ProbeClient): Promise<OwnGroup> =>
  checking.shared('committed', async (client) => groupWithOffsets(client, await filledThree(client)))

export const COMMITTED_OFFSET_CHECKS: Check[] = [
  {
    api: OffsetCommit,
    async run(client, version) {
      const [group, owns] = [await newGroup(client), await filledThree(client)]
      const init = committing(group, owns)
      if (version === 0) return unlessZooKeeperIsNeeded(version, client.call(OffsetCommit, group.coordinator, init))
      await client.expect(OffsetCommit, group.coordinator, init, { topics: byTopic(owns) })
      await expectCommitted(client, group, owns, version >= 6)
    },
  },
  {
    api: OffsetCommit,
    name: 'a stranger cannot commit for a group with members',
    min: 2,
    async run(client) {
      const [{ groupId, coordinator }, own] = [await sharedMember(client), await filled(client)]
      await client.refuses(OffsetCommit, coordinator, committing({ groupId, coordinator }, [own]), 'UNKNOWN_MEMBER_ID')
    },
  },
  {
    api: OffsetCommit,
    name: 'a member commits only in its generation',
    min: 1,
    async run(client) {
      const [member, own] = [await stable(client), await filled(client)]
      await client.refuses(
        OffsetCommit,
        member.coordinator,
        committing({ ...member, generationId: 99 }, [own]),
        'ILLEGAL_GENERATION',
      )
      expectSame('the offset after the refusal', await committedOffset(client, member, own), -1n)
      await client.expect(OffsetCommit, member.coordinator, committing(member, [own]), { topics: byTopic([own]) })
    },
  },
  {
    api: OffsetCommit,
    name: 'another member id for an instance id is fenced',
    min: 7,
    async run(client) {
      const [[, impostor], own] = [await staticAndImpostor(client), await filled(client)]
      await client.refuses(OffsetCommit, impostor.coordinator, committing(impostor, [own]), 'FENCED_INSTANCE_ID')
    },
  },
  {
    api: OffsetCommit,
    name: 'an offset may move back',
    min: 1,
    async run(client) {
      const own = await filled(client)
      const group = await groupWithOffsets(client, [own])
      await client.call(OffsetCommit, group.coordinator, {
        ...group,
        topics: byTopic([own], () => ({ committedOffset: 0n, committedMetadata: null })),
      })
      const [{ offset, metadata }] = await committedIn(client, group, [own])
      expectSame('the offset and its metadata', [offset, metadata], [0n, ''])
    },
  },
  {
    api: OffsetCommit,
    name: 'an unknown partition and metadata that is too large fail alone',
    min: 1,
    async run(client) {
      const [group, [first, second]] = [await newGroup(client), await filledThree(client)]
      const owns = [first, second, beyond(first)]
      const topics = byTopic(owns, (index) => ({
        ...commitAt(0),
        ...(index === 1 && { committedMetadata: 'x'.repeat(32_000) }),
      }))
      const codes = [ErrorCode.NONE, ErrorCode.OFFSET_METADATA_TOO_LARGE, ErrorCode.UNKNOWN_TOPIC_OR_PARTITION]
      await client.expect(
        OffsetCommit,
        group.coordinator,
        { ...group, topics },
        { topics: byTopic(owns, (index) => ({ errorCode: codes[index] })) },
      )
      expectSame(
        'the offsets',
        (await committedIn(client, group, [first, second])).map(({ offset }) => offset),
        [1n, -1n],
      )
    },
  },
  ...[OffsetCommit, OffsetFetch].map((api): Check => ({
    api,
    name: 'a member of the consumer protocol needs its id and epoch',
    needs: 'the consumer protocol',
    min: 9,
    async run(client) {
      const member = await assignedMember(client, ConsumerGroupHeartbeat)
      const owns = partitionsOf(await unchangedTopics(client))
      const as = (more: object): object =>
        api === OffsetCommit
          ? committing({ ...member, ...more }, owns)
          : oneGroup(member, { ...member, ...more, topics: indexesByTopic(owns) })
      await client.call(api, member.coordinator, as({}))
      await client.refuses(api, member.coordinator, as({ memberEpoch: member.memberEpoch + 5 }), 'STALE_MEMBER_EPOCH')
      await client.refuses(api, member.coordinator, as({ memberId: 'stranger' }), 'UNKNOWN_MEMBER_ID')
    },
  })),
  {
    api: OffsetFetch,
    async run(client, version) {
      const [group, owns] = [await sharedOffsets(client), await filledThree(client)]
      const init = oneGroup(group, { topics: indexesByTopic(owns) })
      if (version === 0) return unlessZooKeeperIsNeeded(version, client.call(OffsetFetch, group.coordinator, init))
      await client.expect(OffsetFetch, group.coordinator, init, oneGroup(group, committedTopics(client, owns)))
      const other = [await filled(client)]
      const missing = { topics: byTopic(other, () => ({ committedOffset: -1n })) }
      await client.expect(
        OffsetFetch,
        group.coordinator,
        oneGroup(group, { topics: indexesByTopic(other) }),
        oneGroup(group, missing),
      )
    },
  },
  {
    api: OffsetFetch,
    name: 'null asks for all offsets',
    everyVersion: true,
    min: 2,
    async run(client) {
      const [group, owns] = [await sharedOffsets(client), await filledThree(client)]
      await client.expect(
        OffsetFetch,
        group.coordinator,
        oneGroup(group, { topics: null }),
        oneGroup(group, committedTopics(client, owns)),
      )
    },
  },
  {
    api: OffsetFetch,
    name: 'several groups are answered',
    min: 8,
    async run(client) {
      const [group, owns] = [await sharedOffsets(client), await filledThree(client)]
      const unknown = await newGroup(client, group)
      await client.expect(
        OffsetFetch,
        group.coordinator,
        { groups: [group, unknown].map(({ groupId }) => ({ groupId, topics: null })) },
        {
          groups: [{ ...group, ...committedTopics(client, owns) }, unknown],
        },
      )
    },
  },
  {
    api: OffsetFetch,
    name: 'requireStable refuses an offset of an open transaction',
    needs: 'transactions',
    min: 7,
    async run(client) {
      const [open, own] = [await begin(client), await filled(client)]
      const group = await groupWithOffsets(client, [own])
      await addGroup(client, open, group)
      await commitIn(client, open, group, own, 2)
      const init = oneGroup(group, { topics: indexesByTopic([own]) })
      await client.expect(OffsetFetch, group.coordinator, init, oneGroup(group, committedTopics(client, [own])))
      await client.refuses(OffsetFetch, group.coordinator, { ...init, requireStable: true }, 'UNSTABLE_OFFSET_COMMIT')
      await endWith(client, open, 'abort')
    },
  },
  {
    api: OffsetDelete,
    async run(client) {
      const [owns, kept] = [await filledThree(client), await filled(client)]
      const group = await groupWithOffsets(client, [kept, ...owns])
      await client.expect(
        OffsetDelete,
        group.coordinator,
        { ...group, topics: byTopic(owns) },
        { topics: byTopic(owns) },
      )
      expectSame(
        'the offsets',
        (await committedIn(client, group, [kept, ...owns])).map(({ offset }) => offset),
        [1n, -1n, -1n, -1n],
      )
    },
  },
  {
    api: OffsetDelete,
    name: 'an unknown group and a subscribed topic are refused',
    async run(client) {
      const [unknown, own] = [await newGroup(client), await filled(client)]
      await client.refuses(
        OffsetDelete,
        unknown.coordinator,
        { ...unknown, topics: byTopic([own]) },
        'GROUP_ID_NOT_FOUND',
      )
      const member = await stable(client, {
        protocols: [{ name: 'range', metadata: encodeSubscription({ topics: [own.topic.name] }) }],
      })
      await client.refuses(
        OffsetDelete,
        member.coordinator,
        { ...member, topics: byTopic([own]) },
        'GROUP_SUBSCRIBED_TO_TOPIC',
      )
    },
  },
]
