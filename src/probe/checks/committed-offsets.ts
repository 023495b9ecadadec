// OffsetCommit, OffsetFetch and OffsetDelete.

import type { Api } from '../../codec/api.js'
import { BrokerError } from '../../frame/broker-error.js'
import { encodeSubscription } from '../../payloads/consumer-protocol.js'
import { ConsumerGroupHeartbeat } from '../../schemas/codecs/ConsumerGroupHeartbeat.js'
import { OffsetCommit } from '../../schemas/codecs/OffsetCommit.js'
import { OffsetDelete } from '../../schemas/codecs/OffsetDelete.js'
import { OffsetFetch } from '../../schemas/codecs/OffsetFetch.js'
import { ErrorCode } from '../../schemas/errors.js'
import type { Check } from '../check.js'
import { assignedMember, partitionsOf } from '../fixtures/assigned-groups.js'
import { byTopic, indexesByTopic, type PerPartition } from '../fixtures/by-topic.js'
import { sharedMember, stable, staticAndImpostor } from '../fixtures/classic-groups.js'
import {
  commitAt,
  committedIn,
  expectCommitted,
  expectOffsets,
  groupWithOffsets,
  newGroup,
} from '../fixtures/groups.js'
import { filled, filledThree } from '../fixtures/records.js'
import { beyond, unchangedTopics } from '../fixtures/topics.js'
import { addGroup, begin, commitIn, endWith } from '../fixtures/transactions.js'
import type { ProbeClient } from '../probe-client.js'
import type { OwnGroup, OwnPartition } from '../probed-cluster.js'
import { askAs, type Question } from '../question.js'
import { Skip, expectSame } from '../verdicts.js'

/** v0 keeps offsets in ZooKeeper, so Kafka without it advertises that version and refuses it. */
async function unlessZooKeeperIsNeeded(request: Promise<unknown>): Promise<void> {
  try {
    await request
  } catch (error) {
    const isRefused = error instanceof BrokerError && error.errorCode === ErrorCode.UNSUPPORTED_VERSION
    throw isRefused ? new Skip('v0 needs ZooKeeper') : error
  }
}

type Committer = OwnGroup & { memberId?: string; generationId?: number; memberEpoch?: number }

function committing(
  client: ProbeClient,
  who: Committer,
  owns: readonly OwnPartition[],
  fields: PerPartition<object> = commitAt,
): Question<typeof OffsetCommit> {
  const generationIdOrMemberEpoch = who.generationId ?? who.memberEpoch
  return askAs(client, who, OffsetCommit, { generationIdOrMemberEpoch, topics: byTopic(owns, fields) })
}

/** From v8 a request and its response hold a list of groups, where they had the fields of one. */
function oneGroup({ groupId }: OwnGroup, fields: object): object {
  return { groupId, ...fields, groups: [{ groupId, ...fields }] }
}

/** Null asks for all partitions. */
function fetching(
  client: ProbeClient,
  group: OwnGroup,
  owns: readonly OwnPartition[] | null,
  more?: object,
): Question<typeof OffsetFetch> {
  return askAs(client, group, OffsetFetch, oneGroup(group, { ...more, topics: owns && indexesByTopic(owns) }))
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
      const commit = committing(client, group, owns)
      if (version === 0) return unlessZooKeeperIsNeeded(commit.ok())
      await commit.expect({ topics: byTopic(owns) })
      await expectCommitted(client, group, owns, version >= 6)
    },
  },
  {
    api: OffsetCommit,
    name: 'a stranger cannot commit for a group with members',
    min: 2,
    async run(client) {
      const [{ groupId, coordinator }, own] = [await sharedMember(client), await filled(client)]
      await committing(client, { groupId, coordinator }, [own]).refused('UNKNOWN_MEMBER_ID')
    },
  },
  {
    api: OffsetCommit,
    name: 'a member commits only in its generation',
    min: 1,
    async run(client) {
      const [member, own] = [await stable(client), await filled(client)]
      await committing(client, { ...member, generationId: 99 }, [own]).refused('ILLEGAL_GENERATION')
      await expectOffsets(client, member, [own], [-1n])
      await committing(client, member, [own]).expect({ topics: byTopic([own]) })
    },
  },
  {
    api: OffsetCommit,
    name: 'another member id for an instance id is fenced',
    min: 7,
    async run(client) {
      const [[, impostor], own] = [await staticAndImpostor(client), await filled(client)]
      await committing(client, impostor, [own]).refused('FENCED_INSTANCE_ID')
    },
  },
  {
    api: OffsetCommit,
    name: 'an offset may move back',
    min: 1,
    async run(client) {
      const own = await filled(client)
      const group = await groupWithOffsets(client, [own])
      await committing(client, group, [own], { committedOffset: 0n, committedMetadata: null }).ok()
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
      const tooLarge = { ...commitAt(0), committedMetadata: 'x'.repeat(32_000) }
      const commit = committing(client, group, owns, (index) => (index === 1 ? tooLarge : commitAt(0)))
      const codes = [ErrorCode.NONE, ErrorCode.OFFSET_METADATA_TOO_LARGE, ErrorCode.UNKNOWN_TOPIC_OR_PARTITION]
      await commit.expect({ topics: byTopic(owns, (index) => ({ errorCode: codes[index] })) })
      await expectOffsets(client, group, [first, second], [1n, -1n])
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
      const as = (who: Committer): Question<Api> =>
        api === OffsetCommit ? committing(client, who, owns) : fetching(client, who, owns, who)
      await as(member).ok()
      await as({ ...member, memberEpoch: member.memberEpoch + 5 }).refused('STALE_MEMBER_EPOCH')
      await as({ ...member, memberId: 'stranger' }).refused('UNKNOWN_MEMBER_ID')
    },
  })),
  {
    api: OffsetFetch,
    async run(client, version) {
      const [group, owns] = [await sharedOffsets(client), await filledThree(client)]
      if (version === 0) return unlessZooKeeperIsNeeded(fetching(client, group, owns).ok())
      await fetching(client, group, owns).expect(oneGroup(group, committedTopics(client, owns)))
      const other = [await filled(client)]
      const missing = { topics: byTopic(other, { committedOffset: -1n }) }
      await fetching(client, group, other).expect(oneGroup(group, missing))
    },
  },
  {
    api: OffsetFetch,
    name: 'null asks for all offsets',
    everyVersion: true,
    min: 2,
    async run(client) {
      const [group, owns] = [await sharedOffsets(client), await filledThree(client)]
      await fetching(client, group, null).expect(oneGroup(group, committedTopics(client, owns)))
    },
  },
  {
    api: OffsetFetch,
    name: 'several groups are answered',
    min: 8,
    async run(client) {
      const [group, owns] = [await sharedOffsets(client), await filledThree(client)]
      const unknown = await newGroup(client, group)
      const groups = [group, unknown].map(({ groupId }) => ({ groupId, topics: null }))
      const expected = [{ ...group, ...committedTopics(client, owns) }, unknown]
      await askAs(client, group, OffsetFetch, { groups }).expect({ groups: expected })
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
      await fetching(client, group, [own]).expect(oneGroup(group, committedTopics(client, [own])))
      await fetching(client, group, [own], { requireStable: true }).refused('UNSTABLE_OFFSET_COMMIT')
      await endWith(client, open, 'abort')
    },
  },
  {
    api: OffsetDelete,
    async run(client) {
      const [owns, kept] = [await filledThree(client), await filled(client)]
      const group = await groupWithOffsets(client, [kept, ...owns])
      await askAs(client, group, OffsetDelete, { topics: byTopic(owns) }).expect({ topics: byTopic(owns) })
      await expectOffsets(client, group, [kept, ...owns], [1n, -1n, -1n, -1n])
    },
  },
  {
    api: OffsetDelete,
    name: 'an unknown group and a subscribed topic are refused',
    async run(client) {
      const [unknown, own] = [await newGroup(client), await filled(client)]
      await askAs(client, unknown, OffsetDelete, { topics: byTopic([own]) }).refused('GROUP_ID_NOT_FOUND')
      const member = await stable(client, {
        protocols: [{ name: 'range', metadata: encodeSubscription({ topics: [own.topic.name] }) }],
      })
      await askAs(client, member, OffsetDelete, { topics: byTopic([own]) }).refused('GROUP_SUBSCRIBED_TO_TOPIC')
    },
  },
]
