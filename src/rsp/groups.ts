import type { ResponseOf } from '../codec/api.js'
import { quote } from '../codec/describe.js'
import { operationsOf } from '../facts/words.js'
import type { BrokerError } from '../frame/broker-error.js'
import type { KafkaRequest } from '../frame/request.js'
import { named } from '../req/arguments.js'
import type { ConsumerGroupDescribe, ConsumerGroupDescribeResponse } from '../schemas/codecs/ConsumerGroupDescribe.js'
import type { DescribeGroups, DescribeGroupsResponse } from '../schemas/codecs/DescribeGroups.js'
import type { ListGroups, ListGroupsResponse } from '../schemas/codecs/ListGroups.js'
import type { ShareGroupDescribe, ShareGroupDescribeResponse } from '../schemas/codecs/ShareGroupDescribe.js'
import type {
  StreamsGroupDescribe,
  StreamsGroupDescribeResponse,
  StreamsGroupDescribeResponseSubtopology,
} from '../schemas/codecs/StreamsGroupDescribe.js'
import { ErrorCode } from '../schemas/errors.js'
import { errorOf, expectAnswers, expectExchange, throwIfFailed, type AuthorizedOperations } from './common.js'
import { classicMemberReader, consumerMemberOf, shareMemberOf, streamsMemberOf } from './group-members.js'
import type { ClassicMember, ConsumerMember, DescribedMember, ShareMember, StreamsMember } from './group-members.js'

export interface ListedGroup {
  groupId: string
  /** `'classic'`, `'consumer'`, `'share'` or `'streams'`, as the `types` of `listGroups` are. Null below v5 of ListGroups. */
  type: string | null
  /** Such as `'Stable'` or `'Empty'`, as the `states` of `listGroups` are. Null with an error, and below v4 of ListGroups. */
  state: string | null
  /** Such as `'consumer'` or `'connect'`. Empty for a group that only has offsets. */
  protocolType: string
}

export interface DescribedGroup<Member extends DescribedMember = DescribedMember> extends ListedGroup {
  type: 'classic' | 'consumer' | 'share' | 'streams'
  error: BrokerError | null
  /** In a classic group, the protocol that its members chose. Null where the broker names none. */
  assignor: string | null
  /** -1 with an error and for a classic group, as is `assignmentEpoch`. */
  groupEpoch: number
  assignmentEpoch: number
  members: Member[]
  authorizedOperations: AuthorizedOperations
}

export interface Subtopology {
  subtopologyId: string
  sourceTopics: string[]
  repartitionSourceTopics: string[]
  repartitionSinkTopics: string[]
  stateChangelogTopics: string[]
}

export interface StreamsGroup extends DescribedGroup<StreamsMember> {
  /** -1 with an error. */
  topologyEpoch: number
  /** Null with an error, and until the broker has set the topology up. */
  subtopologies: Subtopology[] | null
}

type GroupApi =
  | typeof ListGroups
  | typeof DescribeGroups
  | typeof ConsumerGroupDescribe
  | typeof ShareGroupDescribe
  | typeof StreamsGroupDescribe

interface GroupAnswer {
  groupId: string
  errorCode: number
  errorMessage: string | null
  groupState: string
  protocolType?: string
  assignorName: string | null
  groupEpoch?: number
  assignmentEpoch?: number
  authorizedOperations: number
}

function listedGroups(body: ListGroupsResponse): ListedGroup[] {
  throwIfFailed('ListGroups', body)
  return body.groups.map(({ groupId, groupType, groupState, protocolType }) => ({
    groupId,
    type: groupType.toLowerCase() || null,
    state: groupState || null,
    protocolType,
  }))
}

function groupOf<Member extends DescribedMember>(
  apiName: string,
  type: DescribedGroup['type'],
  answer: GroupAnswer,
  members: Member[],
): DescribedGroup<Member> {
  const { groupId, groupState, protocolType = type, groupEpoch = -1, assignmentEpoch = -1 } = answer
  const error = errorOf(answer.errorCode, `${apiName}: ${quote(groupId)}`, answer.errorMessage)
  return {
    groupId,
    error,
    type,
    state: error ? null : groupState,
    protocolType,
    assignor: answer.assignorName || null,
    groupEpoch: error ? -1 : groupEpoch,
    assignmentEpoch: error ? -1 : assignmentEpoch,
    members,
    authorizedOperations: error ? null : operationsOf(answer.authorizedOperations),
  }
}

function classicGroups(body: DescribeGroupsResponse): DescribedGroup<ClassicMember>[] {
  const memberOf = classicMemberReader()
  return body.groups.map((group) => {
    // Below v6 this is all that a broker says of a group that is unknown, or live and of another type.
    const errorCode = group.errorCode || (group.groupState === 'Dead' ? ErrorCode.GROUP_ID_NOT_FOUND : ErrorCode.NONE)
    const members = group.members.map((member) => memberOf(member, group.protocolType))
    return groupOf('DescribeGroups', 'classic', { ...group, errorCode, assignorName: group.protocolData }, members)
  })
}

function subtopologyOf(listed: StreamsGroupDescribeResponseSubtopology): Subtopology {
  return {
    subtopologyId: listed.subtopologyId,
    sourceTopics: listed.sourceTopics,
    repartitionSourceTopics: listed.repartitionSourceTopics.map(({ name }) => name),
    repartitionSinkTopics: listed.repartitionSinkTopics,
    stateChangelogTopics: listed.stateChangelogTopics.map(({ name }) => name),
  }
}

/** Each group of a ListGroups response. It throws the response's error. */
export function groups(request: KafkaRequest<typeof ListGroups>, body: ListGroupsResponse): ListedGroup[]
/** Each classic group, with its members' assignments decoded. At every version, an unknown group or one of another type has `GROUP_ID_NOT_FOUND`. */
export function groups(
  request: KafkaRequest<typeof DescribeGroups>,
  body: DescribeGroupsResponse,
): DescribedGroup<ClassicMember>[]
/** Each group of the consumer protocol, with its members' partitions. */
export function groups(
  request: KafkaRequest<typeof ConsumerGroupDescribe>,
  body: ConsumerGroupDescribeResponse,
): DescribedGroup<ConsumerMember>[]
/** Each share group, with its members' partitions. */
export function groups(
  request: KafkaRequest<typeof ShareGroupDescribe>,
  body: ShareGroupDescribeResponse,
): DescribedGroup<ShareMember>[]
/** Each streams group, with its members' tasks. The graph that `includeTopologyDescription` asks for stays in the body. */
export function groups(
  request: KafkaRequest<typeof StreamsGroupDescribe>,
  body: StreamsGroupDescribeResponse,
): StreamsGroup[]
export function groups(request: KafkaRequest<GroupApi>, body: ResponseOf<GroupApi>): ListedGroup[] {
  const describing = ['DescribeGroups', 'ConsumerGroupDescribe', 'ShareGroupDescribe', 'StreamsGroupDescribe']
  expectExchange(request, body, 'ListGroups', ...describing)
  const { apiName, body: asked } = request
  if ('statesFilter' in asked) return listedGroups(body as ListGroupsResponse)
  const answered = body.groups.map(({ groupId }) => groupId)
  expectAnswers(apiName, 'groups' in asked ? asked.groups : asked.groupIds, answered, named)
  switch (apiName) {
    case 'ConsumerGroupDescribe':
      return (body as ConsumerGroupDescribeResponse).groups.map((group) =>
        groupOf(apiName, 'consumer', group, group.members.map(consumerMemberOf)),
      )
    case 'ShareGroupDescribe':
      return (body as ShareGroupDescribeResponse).groups.map((group) =>
        groupOf(apiName, 'share', group, group.members.map(shareMemberOf)),
      )
    case 'StreamsGroupDescribe':
      return (body as StreamsGroupDescribeResponse).groups.map((group) =>
        Object.assign(groupOf(apiName, 'streams', group, group.members.map(streamsMemberOf)), {
          topologyEpoch: group.topology?.epoch ?? -1,
          subtopologies: group.topology?.subtopologies?.map(subtopologyOf) ?? null,
        }),
      )
    default:
      return classicGroups(body as DescribeGroupsResponse)
  }
}
