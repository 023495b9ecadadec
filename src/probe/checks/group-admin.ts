// DescribeGroups, ListGroups and DeleteGroups.

import { DeleteGroups } from '../../schemas/codecs/DeleteGroups.js'
import { DescribeGroups } from '../../schemas/codecs/DescribeGroups.js'
import { ListGroups, type ListGroupsRequestInit } from '../../schemas/codecs/ListGroups.js'
import { ErrorCode } from '../../schemas/errors.js'
import type { Check } from '../check.js'
import { CLIENT_HOST, OPERATIONS, including, viewed } from '../expected.js'
import {
  assignmentOf,
  sharedMember,
  stable,
  stablePair,
  subscriptionOf,
  type ClassicMember,
} from '../fixtures/classic-groups.js'
import { expectOffsets, groupWithOffsets, newGroup } from '../fixtures/groups.js'
import { filled } from '../fixtures/records.js'
import type { ProbeClient } from '../probe-client.js'
import type { OwnGroup } from '../probed-cluster.js'
import { ask } from '../question.js'

function described(client: ProbeClient, members: readonly ClassicMember[]): object {
  return {
    groupId: members[0].groupId,
    groupState: 'Stable',
    protocolType: 'consumer',
    protocolData: 'range',
    members: members.map(({ memberId, groupInstanceId }, index) => ({
      memberId,
      groupInstanceId,
      clientId: client.cluster.clientId,
      clientHost: CLIENT_HOST,
      memberMetadata: subscriptionOf(index),
      memberAssignment: assignmentOf(index),
    })),
  }
}

/** Expects just these of the `groups` to be listed. */
function expectListed(
  client: ProbeClient,
  init: ListGroupsRequestInit,
  groups: readonly OwnGroup[],
  expected: readonly OwnGroup[],
): Promise<unknown> {
  const idsOf = (some: readonly { groupId: string }[]): string[] =>
    groups.map(({ groupId }) => groupId).filter((id) => some.some(({ groupId }) => groupId === id))
  return ask(client, ListGroups, init, groups[0].coordinator).expect({ groups: viewed(idsOf, idsOf(expected)) })
}

export const GROUP_ADMIN_CHECKS: Check[] = [
  {
    api: DescribeGroups,
    async run(client) {
      const member = await sharedMember(client)
      await ask(client, DescribeGroups, { groups: [member.groupId] }, member.coordinator).expect({
        groups: [described(client, [member])],
      })
    },
  },
  {
    api: DescribeGroups,
    name: 'several groups are described, with each member and the authorized operations',
    min: 3,
    async run(client) {
      const members = await stablePair(client)
      const empty = await groupWithOffsets(client, [await filled(client)], members[0])
      const init = { groups: [members[0].groupId, empty.groupId], includeAuthorizedOperations: true }
      await ask(client, DescribeGroups, init, empty.coordinator).expect({
        groups: [
          { ...described(client, members), authorizedOperations: OPERATIONS },
          { groupId: empty.groupId, groupState: 'Empty', authorizedOperations: OPERATIONS },
        ],
      })
    },
  },
  {
    api: DescribeGroups,
    name: 'an unknown group is dead',
    everyVersion: true,
    async run(client, version) {
      const { groupId, coordinator } = await newGroup(client)
      const errorCode = version >= 6 ? ErrorCode.GROUP_ID_NOT_FOUND : ErrorCode.NONE
      await ask(client, DescribeGroups, { groups: [groupId] }, coordinator).expect({
        groups: [{ groupId, groupState: 'Dead', errorCode }],
      })
    },
  },
  {
    api: ListGroups,
    async run(client) {
      const { groupId, coordinator } = await sharedMember(client)
      await ask(client, ListGroups, {}, coordinator).expect({
        groups: including({ groupId, protocolType: 'consumer', groupState: 'Stable', groupType: 'classic' }),
      })
    },
  },
  {
    api: ListGroups,
    name: 'states filter the groups',
    min: 4,
    async run(client) {
      const member = await sharedMember(client)
      const groups = [member, await groupWithOffsets(client, [await filled(client)], member)]
      await expectListed(client, { statesFilter: ['Empty'] }, groups, [groups[1]])
      await expectListed(client, { statesFilter: ['Stable', 'Empty'] }, groups, groups)
    },
  },
  {
    api: ListGroups,
    name: 'types filter the groups',
    min: 5,
    async run(client) {
      const groups = [await sharedMember(client)]
      await expectListed(client, { typesFilter: ['consumer'] }, groups, [])
      await expectListed(client, { typesFilter: ['consumer', 'classic'] }, groups, groups)
    },
  },
  {
    api: DeleteGroups,
    async run(client) {
      const { groupId, coordinator } = await groupWithOffsets(client, [await filled(client)])
      const deletion = ask(client, DeleteGroups, { groupsNames: [groupId] }, coordinator)
      await deletion.expect({ results: [{ groupId }] })
      await deletion.refused('GROUP_ID_NOT_FOUND')
    },
  },
  {
    api: DeleteGroups,
    name: 'a group with members is kept',
    async run(client) {
      const { groupId, coordinator } = await stable(client)
      await ask(client, DeleteGroups, { groupsNames: [groupId] }, coordinator).refused('NON_EMPTY_GROUP')
    },
  },
  {
    api: DeleteGroups,
    name: 'several groups are deleted with their offsets',
    async run(client) {
      const own = await filled(client)
      const first = await groupWithOffsets(client, [own])
      const groups = [first, await groupWithOffsets(client, [own], first)]
      const groupsNames = groups.map(({ groupId }) => groupId)
      await ask(client, DeleteGroups, { groupsNames }, first.coordinator).expect({ results: groups })
      for (const group of groups) await expectOffsets(client, group, [own], [-1n])
    },
  },
]
