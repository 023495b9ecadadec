import { AlterShareGroupOffsets } from '../../../schemas/codecs/AlterShareGroupOffsets.js'
import { ConsumerGroupDescribe } from '../../../schemas/codecs/ConsumerGroupDescribe.js'
import { ConsumerGroupHeartbeat } from '../../../schemas/codecs/ConsumerGroupHeartbeat.js'
import { DeleteGroups } from '../../../schemas/codecs/DeleteGroups.js'
import { DeleteShareGroupOffsets } from '../../../schemas/codecs/DeleteShareGroupOffsets.js'
import { DescribeGroups } from '../../../schemas/codecs/DescribeGroups.js'
import { DescribeShareGroupOffsets } from '../../../schemas/codecs/DescribeShareGroupOffsets.js'
import { Heartbeat } from '../../../schemas/codecs/Heartbeat.js'
import { JoinGroup } from '../../../schemas/codecs/JoinGroup.js'
import { LeaveGroup } from '../../../schemas/codecs/LeaveGroup.js'
import { ListGroups } from '../../../schemas/codecs/ListGroups.js'
import { OffsetCommit } from '../../../schemas/codecs/OffsetCommit.js'
import { OffsetDelete } from '../../../schemas/codecs/OffsetDelete.js'
import { OffsetFetch, type OffsetFetchResponseTopicsInit } from '../../../schemas/codecs/OffsetFetch.js'
import { ShareAcknowledge } from '../../../schemas/codecs/ShareAcknowledge.js'
import { ShareFetch } from '../../../schemas/codecs/ShareFetch.js'
import { ShareGroupDescribe } from '../../../schemas/codecs/ShareGroupDescribe.js'
import { ShareGroupHeartbeat } from '../../../schemas/codecs/ShareGroupHeartbeat.js'
import { SyncGroup } from '../../../schemas/codecs/SyncGroup.js'
import { ErrorCode } from '../../../schemas/errors.js'
import { isMemberId } from '../../share/membership.js'
import { around, type GuardedRequest, type Layer, type NamedTopic } from '../guarded-request.js'
import { denial, DENIED, needs, topicDenial } from './rule.js'

const errorCode = ErrorCode.TOPIC_AUTHORIZATION_FAILED

interface GroupOffsets<Topic> {
  errorCode?: number
  topics?: readonly Topic[]
}

/** One group's offsets. Of all its topics the hidden ones are left out, and of named ones they are refused. */
async function visibleOffsets<Asked extends NamedTopic, Topic extends NamedTopic>(
  asker: Pick<GuardedRequest, 'mayOnTopic'>,
  asked: Asked[] | null,
  serve: (topics: Asked[] | null) => Promise<GroupOffsets<Topic>>,
  refuse: (topic: Asked) => Topic,
): Promise<GroupOffsets<Topic>> {
  const isVisible = (topic: NamedTopic): boolean => asker.mayOnTopic('describe', topic)
  const answer = await serve(asked && asked.filter(isVisible))
  if (answer.errorCode) return answer
  const refused = (asked ?? []).filter((topic) => !isVisible(topic)).map(refuse)
  return { ...answer, topics: [...(answer.topics ?? []).filter(isVisible), ...refused] }
}

function refusedOffsets({
  name,
  topicId,
  partitionIndexes,
}: {
  name: string
  topicId?: string
  partitionIndexes: number[]
}): OffsetFetchResponseTopicsInit {
  const partitions = partitionIndexes.map((partitionIndex) => ({ partitionIndex, committedOffset: -1n, errorCode }))
  return { name, topicId, partitions }
}

const offsetFetch = around(OffsetFetch, async (guarded) => {
  const { groupId, topics, groups } = guarded.body
  if (guarded.call.version < 8) {
    if (!guarded.may('describe', 'group', groupId)) return guarded.refusal(DENIED.group)
    return visibleOffsets(guarded, topics, (visible) => guarded.serve({ topics: visible }), refusedOffsets)
  }
  const answers = groups.map(async (group) =>
    guarded.may('describe', 'group', group.groupId)
      ? visibleOffsets(
          guarded,
          group.topics,
          async (visible) => (await guarded.serve({ groups: [{ ...group, topics: visible }] })).groups![0],
          refusedOffsets,
        )
      : { groupId: group.groupId, errorCode: ErrorCode[DENIED.group] },
  )
  return { groups: await Promise.all(answers) }
})

const describeShareGroupOffsets = around(DescribeShareGroupOffsets, async (guarded) => {
  const answers = guarded.body.groups.map(async ({ groupId, topics }) =>
    guarded.may('describe', 'group', groupId)
      ? visibleOffsets(
          guarded,
          topics,
          async (visible) => (await guarded.serve({ groups: [{ groupId, topics: visible }] })).groups![0],
          ({ topicName, partitions }) => ({
            topicName,
            partitions: partitions.map((partitionIndex) => ({ partitionIndex, startOffset: -1n, errorCode })),
          }),
        )
      : { groupId, errorCode: ErrorCode[DENIED.group] },
  )
  return { groups: await Promise.all(answers) }
})

/** A group whose assignments would show a hidden topic is refused. */
function describeWithAssignments(api: typeof ConsumerGroupDescribe): Layer {
  return around(api, async (guarded) => {
    const response = await guarded.serveSome('groupIds', 'groups', (id) => denial(guarded, 'describe', 'group', id))
    const groups = response.groups?.map((group) => {
      const assignments = (group.members ?? []).flatMap(({ assignment, targetAssignment }) => [
        assignment,
        targetAssignment,
      ])
      const topics = assignments.flatMap((assignment) => assignment?.topicPartitions ?? [])
      return topics.every((topic) => guarded.mayOnTopic('describe', topic))
        ? group
        : { groupId: group.groupId, errorCode }
    })
    return { ...response, groups }
  })
}

/** Kafka refuses a share member's bad id before it looks at the topics. */
function heartbeatWithTopics(api: typeof ConsumerGroupHeartbeat, takesMemberId = (_id: string) => true): Layer {
  return around(
    api,
    needs('read', 'group', (guarded) => {
      const isDenied = (topic = ''): boolean => !guarded.may('describe', 'topic', topic)
      guarded.call.isDenied = isDenied
      const { memberId, subscribedTopicNames } = guarded.body
      return takesMemberId(memberId) && subscribedTopicNames?.some((name) => isDenied(name))
        ? guarded.refusal(DENIED.topic)
        : guarded.serve()
    }),
  )
}

export const GROUP_RULES: readonly Layer[] = [
  around(JoinGroup, (guarded) => {
    if (guarded.may('read', 'group', guarded.body.groupId)) return guarded.serve()
    return { errorCode: ErrorCode[DENIED.group], protocolName: guarded.call.version >= 7 ? null : '' }
  }),
  around(SyncGroup, (guarded) => {
    const { protocolType, protocolName } = guarded.body
    const isMalformed = guarded.call.version >= 5 && (protocolType === null || protocolName === null)
    return isMalformed
      ? guarded.refusal('INCONSISTENT_GROUP_PROTOCOL')
      : needs<typeof SyncGroup>('read', 'group')(guarded)
  }),
  ...[Heartbeat, LeaveGroup].map((api) => around(api, needs('read', 'group'))),
  heartbeatWithTopics(ConsumerGroupHeartbeat),
  heartbeatWithTopics(ShareGroupHeartbeat as never, isMemberId),
  describeWithAssignments(ConsumerGroupDescribe),
  describeWithAssignments(ShareGroupDescribe as never),
  around(DescribeGroups, (guarded) =>
    guarded.serveSome('groups', 'groups', (id) => denial(guarded, 'describe', 'group', id)),
  ),
  around(DeleteGroups, async (guarded) => {
    const response = await guarded.serveSome('groupsNames', 'results', (id) => denial(guarded, 'delete', 'group', id))
    return { results: [...new Map(response.results?.map((result) => [result.groupId, result])).values()] }
  }),
  around(ListGroups, async (guarded) => {
    const response = await guarded.serve()
    if (guarded.may('describe', 'cluster')) return response
    return { ...response, groups: response.groups?.filter(({ groupId }) => guarded.may('describe', 'group', groupId)) }
  }),

  offsetFetch,
  around(
    OffsetCommit,
    needs('read', 'group', (guarded) =>
      guarded.serveSome('topics', 'topics', topicDenial(guarded, 'read'), 'by topic'),
    ),
  ),
  around(
    OffsetDelete,
    needs('delete', 'group', (guarded) =>
      guarded.serveSome('topics', 'topics', topicDenial(guarded, 'read'), 'by topic'),
    ),
  ),

  describeShareGroupOffsets,
  ...[ShareFetch, ShareAcknowledge].map((api) =>
    around(
      api,
      needs('read', 'group', (guarded) => {
        guarded.call.isDenied = (topic) => topic !== undefined && !guarded.may('read', 'topic', topic)
        return guarded.serve()
      }),
    ),
  ),
  around(
    AlterShareGroupOffsets,
    needs('read', 'group', async (guarded) => {
      const response = await guarded.serveSome('topics', 'responses', topicDenial(guarded, 'read'), 'by topic')
      const { topics } = guarded.call.state
      const responses = response.responses?.map((each) => ({
        ...each,
        topicId: topics.find({ name: each.topicName })?.id,
      }))
      return { ...response, responses }
    }),
  ),
  around(
    DeleteShareGroupOffsets,
    needs('delete', 'group', (guarded) => guarded.serveSome('topics', 'responses', topicDenial(guarded, 'read'))),
  ),
]
