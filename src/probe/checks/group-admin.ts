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
import { committedOffset, groupWithOffsets, newGroup } from '../fixtures/groups.js'
import { filled } from '../fixtures/records.js'
import type { ProbeClient } from '../probe-client.js'
import type { OwnGroup } from '../probed-cluster.js'
import { expectSame } from '../verdicts.js'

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
  return client.expect(ListGroups, groups[0].coordinator, init, { groups: viewed(idsOf, idsOf(expected)) })
}

export const GROUP_ADMIN_CHECKS: Check[] = [
  {
    api: DescribeGroups,
    async run(client) {
      const member = await sharedMember(client)
      await client.expect(
        DescribeGroups,
        member.coordinator,
        { groups: [member.groupId] },
        { groups: [described(client, [member])] },
      )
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
      await client.expect(DescribeGroups, empty.coordinator, init, {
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
      await client.expect(
        DescribeGroups,
        coordinator,
        { groups: [groupId] },
        { groups: [{ groupId, groupState: 'Dead', errorCode }] },
      )
    },
  },
  {
    api: ListGroups,
    async run(client) {
      const { groupId, coordinator } = await sharedMember(client)
      await client.expect(
        ListGroups,
        coordinator,
        {},
        {
          groups: including({ groupId, protocolType: 'consumer', groupState: 'Stable', groupType: 'classic' }),
        },
      )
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
      await client.expect(DeleteGroups, coordinator, { groupsNames: [groupId] }, { results: [{ groupId }] })
      await client.refuses(DeleteGroups, coordinator, { groupsNames: [groupId] }, 'GROUP_ID_NOT_FOUND')
    },
  },
  {
    api: DeleteGroups,
    name: 'a group with members is kept',
    async run(client) {
      const { groupId, coordinator } = await stable(client)
      await client.refuses(DeleteGroups, coordinator, { groupsNames: [groupId] }, 'NON_EMPTY_GROUP')
    },
  },
  {
    api: DeleteGroups,
    name: 'several groups are deleted with their offsets',
    async run(client) {
      const own = await filled(client)
      const first = await groupWithOffsets(client, [own])
      const groups = [first, await groupWithOffsets(client, [own], first)]
      await client.expect(
        DeleteGroups,
        first.coordinator,
        { groupsNames: groups.map(({ groupId }) => groupId) },
        { results: groups },
      )
      for (const group of groups) expectSame('the offset', await committedOffset(client, group, own), -1n)
    },
  },
]
