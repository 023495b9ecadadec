// What groups of the consumer protocol and share groups have in common.

import { MEMBER_TYPES } from '../../facts/enums.js'
import { ConsumerGroupDescribe } from '../../schemas/codecs/ConsumerGroupDescribe.js'
import { ListGroups } from '../../schemas/codecs/ListGroups.js'
import { ShareGroupDescribe } from '../../schemas/codecs/ShareGroupDescribe.js'
import { ErrorCode } from '../../schemas/errors.js'
import type { Check } from '../check.js'
import { CLIENT_HOST, OPERATIONS, atLeast, including, oneOf, partly } from '../expected.js'
import {
  assignedMember,
  beat,
  partitionsOf,
  soleMember,
  untilAssigned,
  type HeartbeatApi,
} from '../fixtures/assigned-groups.js'
import { indexesByTopic } from '../fixtures/by-topic.js'
import { LEAVING_EPOCH, configureGroup, groupWithOffsets, newGroup } from '../fixtures/groups.js'
import { filled } from '../fixtures/records.js'
import { unchangedTopics } from '../fixtures/topics.js'
import { ask, askAs } from '../question.js'
import { expectSame } from '../verdicts.js'

type DescribeApi = typeof ConsumerGroupDescribe | typeof ShareGroupDescribe

/** Within the range that Kafka allows by default, and not its default. */
const HEARTBEAT_INTERVAL_MS = 7000

export function checksOfMembership(api: HeartbeatApi, describe: DescribeApi, type: 'consumer' | 'share'): Check[] {
  return [
    {
      api,
      async run(client) {
        const topics = await unchangedTopics(client)
        const member = await soleMember(client, api, await newGroup(client), topics)
        await askAs(client, member, api, { memberEpoch: LEAVING_EPOCH }).expect(
          partly({ memberId: member.memberId, memberEpoch: LEAVING_EPOCH }),
        )
        await askAs(client, member, api).refused('UNKNOWN_MEMBER_ID')
      },
    },
    {
      api,
      name: 'a heartbeat that changes nothing keeps the epoch, and gets no assignment',
      async run(client) {
        const member = await assignedMember(client, api)
        await beat(client, member)
        await askAs(client, member, api).expect({
          memberId: oneOf(member.memberId, null),
          memberEpoch: member.memberEpoch,
          heartbeatIntervalMs: atLeast(1),
        })
      },
    },
    {
      api,
      name: 'an epoch from the future is fenced',
      async run(client) {
        const member = await assignedMember(client, api)
        await askAs(client, member, api, { memberEpoch: member.memberEpoch + 5 }).refused('FENCED_MEMBER_EPOCH')
      },
    },
    {
      api,
      name: 'a new subscription changes the assignment',
      async run(client) {
        const [member, [, kept]] = [await assignedMember(client, api), await unchangedTopics(client)]
        await beat(client, member, { subscribedTopicNames: [kept.name] })
        await untilAssigned(client, member, [kept])
      },
    },
    {
      api,
      name: "the heartbeat interval is the group's setting",
      async run(client) {
        const [group, topics] = [await newGroup(client), await unchangedTopics(client)]
        const configs = { [`${type}.heartbeat.interval.ms`]: String(HEARTBEAT_INTERVAL_MS) }
        await configureGroup(client, group, configs, group.coordinator)
        const member = await soleMember(client, api, group, topics)
        expectSame('heartbeatIntervalMs', (await beat(client, member)).heartbeatIntervalMs, HEARTBEAT_INTERVAL_MS)
      },
    },
    {
      api,
      name: "a member's rack is kept",
      async run(client) {
        const member = await assignedMember(client, api, { rackId: 'rack' })
        await ask(client, describe, { groupIds: [member.groupId] }, member.coordinator).expect({
          groups: [partly({ members: [partly({ rackId: 'rack' })] })],
        })
      },
    },
    {
      api: ListGroups,
      name: `a ${type} group has its type`,
      min: 5,
      async run(client) {
        const { groupId, coordinator } = await assignedMember(client, api)
        await ask(client, ListGroups, { typesFilter: [type] }, coordinator).expect({
          groups: including(partly({ groupId, protocolType: type, groupType: type })),
        })
      },
    },
    {
      api: describe,
      async run(client) {
        const topics = await unchangedTopics(client)
        const identity = { rackId: 'rack', instanceId: 'instance' }
        const member = await assignedMember(client, api, { ...identity, serverAssignor: 'range' })
        const { groupId, coordinator, memberId, memberEpoch } = member
        const assignment = { topicPartitions: indexesByTopic(partitionsOf(topics)) }
        const group = {
          ...{ groupId, groupState: 'Stable', groupEpoch: memberEpoch, assignmentEpoch: memberEpoch },
          assignorName: type === 'consumer' ? 'range' : 'simple',
          members: [
            {
              ...{ memberId, memberEpoch, ...identity, memberType: MEMBER_TYPES.consumer },
              ...{ clientId: client.cluster.clientId, clientHost: CLIENT_HOST },
              subscribedTopicNames: topics.map(({ name }) => name),
              subscribedTopicRegex: oneOf('', null),
              assignment,
              targetAssignment: assignment,
            },
          ],
        }
        await ask(client, describe, { groupIds: [groupId] }, coordinator).expect({ groups: [group] })
      },
    },
    {
      api: describe,
      name: 'authorized operations come when asked for, and other groups are not found',
      async run(client) {
        const member = await assignedMember(client, api)
        const others = [await newGroup(client, member), await groupWithOffsets(client, [await filled(client)], member)]
        const init = { groupIds: [member, ...others].map(({ groupId }) => groupId), includeAuthorizedOperations: true }
        await ask(client, describe, init, member.coordinator).expect({
          groups: [
            partly({ groupId: member.groupId, authorizedOperations: OPERATIONS }),
            ...others.map(({ groupId }) => ({ groupId, errorCode: ErrorCode.GROUP_ID_NOT_FOUND })),
          ],
        })
      },
    },
  ]
}
