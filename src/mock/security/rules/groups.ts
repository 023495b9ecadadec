import type { OffsetFetchResponseTopicsInit } from '../../../schemas/codecs/OffsetFetch.js'
import { ErrorCode } from '../../../schemas/errors.js'
import { lastOfEach } from '../../collections.js'
import { lacksProtocol } from '../../groups/classic-groups.js'
import type { TopicKey } from '../../logs/topics.js'
import { isMemberId } from '../../share/membership.js'
import { DENIED, needs, type GuardedRequest, type Layer, type Guarded, type Step } from '../guarded-request.js'

const errorCode = ErrorCode.TOPIC_AUTHORIZATION_FAILED

interface GroupOffsets<Topic> {
  errorCode?: number
  topics?: readonly Topic[]
}

/** One group's offsets. A hidden topic is refused if the request names it, and otherwise left out. */
async function visibleOffsets<Asked extends TopicKey, Topic extends TopicKey>(
  asker: Pick<GuardedRequest, 'mayOnTopic'>,
  asked: Asked[] | null,
  serve: (topics: Asked[] | null) => Promise<GroupOffsets<Topic>>,
  refuse: (topic: Asked) => Topic,
): Promise<GroupOffsets<Topic>> {
  const isVisible = (topic: TopicKey): boolean => asker.mayOnTopic('describe', topic)
  const answer = await serve(asked && asked.filter(isVisible))
  if (answer.errorCode) return answer
  const refused = (asked ?? []).filter((topic) => !isVisible(topic)).map(refuse)
  return { ...answer, topics: [...(answer.topics ?? []).filter(isVisible), ...refused] }
}

type AskedOffsets = { name: string; topicId?: string; partitionIndexes: number[] }

function refusedOffsets({ name, topicId, partitionIndexes }: AskedOffsets): OffsetFetchResponseTopicsInit {
  const partitions = partitionIndexes.map((partitionIndex) => ({ partitionIndex, committedOffset: -1n, errorCode }))
  return { name, topicId, partitions }
}

/** OffsetFetch from v8 on, and DescribeShareGroupOffsets, which has the same form. */
async function offsetsOfGroups(guarded: Guarded<'OffsetFetch'>, refuse: (topic: never) => object): Promise<object> {
  const answers = guarded.body.groups.map(async (group) => {
    if (!guarded.may('describe', 'group', group.groupId))
      return { groupId: group.groupId, errorCode: ErrorCode[DENIED.group] }
    const serve = async (topics: typeof group.topics): Promise<GroupOffsets<object>> =>
      (await guarded.serve({ groups: [{ ...group, topics }] })).groups![0]
    return visibleOffsets(guarded, group.topics, serve, (topic) => refuse(topic as never))
  })
  return { groups: await Promise.all(answers) }
}

/** A group whose assignments would show a hidden topic is refused. */
const describeWithAssignments: Step<'ConsumerGroupDescribe'> = async (guarded) => {
  const response = await guarded.serveSome('groupIds', 'groups', (id) => guarded.denial('describe', 'group', id))
  const groups = response.groups?.map((group) => {
    const assignments = (group.members ?? []).flatMap((member) => [member.assignment, member.targetAssignment])
    const topics = assignments.flatMap((assignment) => assignment?.topicPartitions ?? [])
    const isVisible = topics.every((topic) => guarded.mayOnTopic('describe', topic))
    return isVisible ? group : { groupId: group.groupId, errorCode }
  })
  return { ...response, groups }
}

/** Kafka refuses a share member's bad id before it looks at the topics. */
function heartbeatWithTopics(takesMemberId = (_id: string) => true): Step<'ConsumerGroupHeartbeat'> {
  return needs('read', 'group', (guarded) => {
    const isDenied = (topic = ''): boolean => !guarded.may('describe', 'topic', topic)
    guarded.call.isDenied = isDenied
    const { memberId, subscribedTopicNames } = guarded.body
    return takesMemberId(memberId) && subscribedTopicNames?.some((name) => isDenied(name))
      ? guarded.refusal(DENIED.topic)
      : guarded.serve()
  })
}

const inShareSession = needs<'ShareFetch'>('read', 'group', (guarded) => {
  guarded.call.isDenied = (topic) => topic !== undefined && !guarded.may('read', 'topic', topic)
  return guarded.serve()
})

export const GROUP_RULES: Layer = {
  JoinGroup(guarded) {
    if (guarded.may('read', 'group', guarded.body.groupId)) return guarded.serve()
    return { errorCode: ErrorCode[DENIED.group], protocolName: guarded.call.version >= 7 ? null : '' }
  },
  SyncGroup(guarded) {
    if (lacksProtocol(guarded.body, guarded.call)) return guarded.refusal('INCONSISTENT_GROUP_PROTOCOL')
    return needs<'SyncGroup'>('read', 'group')(guarded)
  },
  Heartbeat: needs('read', 'group'),
  LeaveGroup: needs('read', 'group'),
  ConsumerGroupHeartbeat: heartbeatWithTopics(),
  ShareGroupHeartbeat: heartbeatWithTopics(isMemberId) as never,
  ConsumerGroupDescribe: describeWithAssignments,
  ShareGroupDescribe: describeWithAssignments as never,
  DescribeGroups: (guarded) => guarded.serveSome('groups', 'groups', (id) => guarded.denial('describe', 'group', id)),
  async DeleteGroups(guarded) {
    const response = await guarded.serveSome('groupsNames', 'results', (id) => guarded.denial('delete', 'group', id))
    return { results: lastOfEach(response.results ?? [], ({ groupId }) => groupId) }
  },
  async ListGroups(guarded) {
    const response = await guarded.serve()
    if (guarded.may('describe', 'cluster')) return response
    return { ...response, groups: response.groups?.filter(({ groupId }) => guarded.may('describe', 'group', groupId)) }
  },

  OffsetFetch(guarded) {
    const { groupId, topics } = guarded.body
    if (guarded.call.version >= 8) return offsetsOfGroups(guarded, refusedOffsets)
    if (!guarded.may('describe', 'group', groupId)) return guarded.refusal(DENIED.group)
    return visibleOffsets(guarded, topics, (visible) => guarded.serve({ topics: visible }), refusedOffsets)
  },
  OffsetCommit: needs('read', 'group', (guarded) =>
    guarded.serveSome('topics', 'topics', guarded.topicDenial('read'), 'by topic'),
  ),
  OffsetDelete: needs('delete', 'group', (guarded) =>
    guarded.serveSome('topics', 'topics', guarded.topicDenial('read'), 'by topic'),
  ),

  DescribeShareGroupOffsets: (guarded) =>
    offsetsOfGroups(guarded as never, ({ topicName, partitions }: { topicName: string; partitions: number[] }) => ({
      topicName,
      partitions: partitions.map((partitionIndex) => ({ partitionIndex, startOffset: -1n, errorCode })),
    })),
  ShareFetch: inShareSession,
  ShareAcknowledge: inShareSession as never,
  AlterShareGroupOffsets: needs('read', 'group', async (guarded) => {
    const response = await guarded.serveSome('topics', 'responses', guarded.topicDenial('read'), 'by topic')
    const { topics } = guarded.call.state
    const responses = response.responses?.map((each) => ({
      ...each,
      topicId: topics.find({ name: each.topicName })?.id,
    }))
    return { ...response, responses }
  }),
  DeleteShareGroupOffsets: needs('delete', 'group', (guarded) =>
    guarded.serveSome('topics', 'responses', guarded.topicDenial('read')),
  ),
}
