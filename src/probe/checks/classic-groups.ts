// FindCoordinator, and the membership of classic groups.

import { KEY_TYPES } from '../../req/coordinator.js'
import * as req from '../../req/index.js'
import * as rsp from '../../rsp/index.js'
import { DescribeGroups } from '../../schemas/codecs/DescribeGroups.js'
import { FindCoordinator } from '../../schemas/codecs/FindCoordinator.js'
import { Heartbeat } from '../../schemas/codecs/Heartbeat.js'
import { JoinGroup, type JoinGroupRequestInit, type JoinGroupResponse } from '../../schemas/codecs/JoinGroup.js'
import { LeaveGroup, type LeaveGroupRequestInit } from '../../schemas/codecs/LeaveGroup.js'
import { SyncGroup, type SyncGroupRequestInit, type SyncGroupResponse } from '../../schemas/codecs/SyncGroup.js'
import { ErrorCode, type ErrorName } from '../../schemas/errors.js'
import type { Check } from '../check.js'
import { ANYTHING, SOME_TEXT, oneOf, partly, type Expected } from '../expected.js'
import {
  assignmentOf,
  join,
  joined,
  joinedPair,
  joining,
  sharedMember,
  stable,
  stablePair,
  startRebalance,
  staticAndImpostor,
  subscriptionOf,
  syncing,
  type ClassicMember,
} from '../fixtures/classic-groups.js'
import { newGroup } from '../fixtures/groups.js'
import { filled } from '../fixtures/records.js'
import { brokersOf } from '../fixtures/topics.js'
import type { ProbeClient } from '../probe-client.js'
import { Skip, expectSame, expectWait } from '../verdicts.js'

const REBALANCE_TIMEOUT_MS = 1000
/** The first is quick where a broker allows it, and the second is Kafka's default minimum. */
const SESSION_TIMEOUTS_MS = [1000, 6000]

const protocolsOf = (...entries: [name: string, tag: number][]): JoinGroupRequestInit => ({
  protocols: entries.map(([name, tag]) => ({ name, metadata: subscriptionOf(tag) })),
})

const leaving = (...members: ClassicMember[]): LeaveGroupRequestInit => ({ ...members[0], members })

async function expectCoordinators(client: ProbeClient, type: 'group' | 'transaction'): Promise<void> {
  const [keys, brokers] = [[client.cluster.newName(), client.cluster.newName()], await brokersOf(client)]
  const address = { nodeId: ANYTHING, host: ANYTHING, port: ANYTHING }
  const init = { key: keys[0], coordinatorKeys: keys, keyType: KEY_TYPES[type] }
  const answer = await client.expect(FindCoordinator, undefined, init, {
    ...address,
    coordinators: keys.map((key) => ({ key, ...address })),
  })
  for (const { nodeId, host, port } of client.versionOf(FindCoordinator) < 4 ? [answer] : answer.coordinators) {
    const listed = brokers.find((broker) => broker.nodeId === nodeId)
    expectSame("the coordinator's address, beside Metadata's", [host, port], [listed?.host, listed?.port])
  }
}

async function stableWithShortSession(
  client: ProbeClient,
): Promise<{ member: ClassicMember; sessionTimeoutMs: number }> {
  for (const sessionTimeoutMs of SESSION_TIMEOUTS_MS) {
    try {
      return { member: await stable(client, { sessionTimeoutMs }), sessionTimeoutMs }
    } catch (error) {
      if (
        (client.lastExchange?.response as JoinGroupResponse | undefined)?.errorCode !==
        ErrorCode.INVALID_SESSION_TIMEOUT
      )
        throw error
    }
  }
  throw new Skip(`the broker allows no session timeout of ${SESSION_TIMEOUTS_MS.join(' or ')} ms`)
}

const COORDINATOR_CHECKS: Check[] = [
  { api: FindCoordinator, needs: 'groups', run: (client) => expectCoordinators(client, 'group') },
  {
    api: FindCoordinator,
    name: 'a transactional id has one',
    needs: 'transactions',
    min: 1,
    run: (client) => expectCoordinators(client, 'transaction'),
  },
  {
    api: FindCoordinator,
    name: 'the key of a share coordinator must name a partition',
    needs: 'share groups',
    min: 6,
    run: (client) =>
      client.refuses(
        FindCoordinator,
        undefined,
        { coordinatorKeys: ['no-partition'], keyType: KEY_TYPES.share },
        'INVALID_REQUEST',
      ),
  },
  {
    api: FindCoordinator,
    name: 'the coordinator answers for the group, and no other broker does',
    needs: 'groups',
    everyVersion: true,
    async run(client, version) {
      const [groupId, { topic, partition }] = [client.cluster.newName(), await filled(client)]
      const coordinator = await client.read(rsp.coordinator, req.findCoordinator(version, 'group', groupId))
      const request = req.offsetFetch(client.versions, groupId, [{ topic, partition }])
      await client.ok(request, coordinator)
      for (const broker of await brokersOf(client))
        if (broker.nodeId !== coordinator.nodeId) await client.refused(request, broker, 'NOT_COORDINATOR')
    },
  },
]

const JOIN_CHECKS: Check[] = [
  {
    api: JoinGroup,
    async run(client) {
      const { generationId, protocolName, leader, memberId, members } = await join(client, await newGroup(client))
      expectSame('the first member', [generationId, protocolName, leader], [1, 'range', memberId])
      expectSame(
        'the members',
        members.map((member) => [member.memberId, [...member.metadata]]),
        [[memberId, [...subscriptionOf(0)]]],
      )
    },
  },
  {
    api: JoinGroup,
    name: 'a second member starts a rebalance',
    async run(client) {
      const first = await stable(client)
      const { second } = await startRebalance(client, first)
      const answers = await Promise.all([join(client, first, { memberId: first.memberId }), second])
      expectSame(
        'generations and member lists',
        answers.map(({ generationId, members }) => [generationId, members.length]),
        [
          [2, 2],
          [2, 0],
        ],
      )
    },
  },
  {
    api: JoinGroup,
    name: "members get the protocol that all have, and the leader each one's metadata",
    everyVersion: true,
    async run(client, version) {
      const offer = protocolsOf(['range', 0], ['sticky', 1])
      const first = await stable(client, offer)
      const groupInstanceId = version >= 5 ? 'second' : null
      const { second } = await startRebalance(client, first, {
        ...protocolsOf(['other', 2], ['sticky', 3]),
        groupInstanceId,
      })
      const agreed = { generationId: 2, protocolType: 'consumer', protocolName: 'sticky', leader: first.memberId }
      const [led, followed] = await Promise.all([
        client.expect(JoinGroup, first.coordinator, joining(first, { ...offer, memberId: first.memberId }), {
          ...agreed,
          memberId: first.memberId,
          members: [
            { memberId: first.memberId, metadata: subscriptionOf(1) },
            { memberId: SOME_TEXT, groupInstanceId, metadata: subscriptionOf(3) },
          ],
        }),
        second,
      ])
      expectSame(
        "the second member's id",
        led.members.find(({ memberId }) => memberId !== first.memberId)?.memberId,
        followed.memberId,
      )
      expectSame(
        "the second member's protocol, leader and members",
        [followed.protocolName, followed.leader, followed.members],
        ['sticky', first.memberId, []],
      )
    },
  },
  {
    api: JoinGroup,
    name: 'a new member is first given its id',
    min: 4,
    async run(client) {
      const group = await newGroup(client)
      const { memberId } = await client.expect(JoinGroup, group.coordinator, joining(group), {
        errorCode: ErrorCode.MEMBER_ID_REQUIRED,
        memberId: SOME_TEXT,
      })
      expectSame('the id after joining', (await join(client, group, { memberId })).memberId, memberId)
    },
  },
  ...(
    [
      ['an unknown member id is refused', { memberId: 'stranger' }, 'UNKNOWN_MEMBER_ID'],
      ['another protocol type is refused', { protocolType: 'connect' }, 'INCONSISTENT_GROUP_PROTOCOL'],
      ['a member with no protocol in common is refused', protocolsOf(['other', 0]), 'INCONSISTENT_GROUP_PROTOCOL'],
      ['a session timeout out of range is refused', { sessionTimeoutMs: 0x7fffffff }, 'INVALID_SESSION_TIMEOUT'],
    ] as const
  ).map(([name, more, expected]): Check => ({
    api: JoinGroup,
    name,
    async run(client) {
      // A broker that wrongly takes the member holds the answer for the rebalance timeout.
      const brief = { rebalanceTimeoutMs: REBALANCE_TIMEOUT_MS }
      const member = await stable(client, brief)
      await client.refuses(JoinGroup, member.coordinator, joining(member, { ...brief, ...more }), expected)
    },
  })),
  {
    api: JoinGroup,
    name: 'a static member comes back with no rebalance, and fences its old id',
    min: 5,
    async run(client, version) {
      const old = await stable(client, { groupInstanceId: 'instance' })
      const { memberId, generationId, skipAssignment } = await join(client, old, { groupInstanceId: 'instance' })
      expectSame(
        'the generation, whether the id is new, and skipAssignment',
        [generationId, memberId !== old.memberId, skipAssignment],
        [old.generationId, true, version >= 9],
      )
      await client.expect(
        SyncGroup,
        old.coordinator,
        { ...syncing([{ ...old, memberId }]), assignments: [] },
        partly({ assignment: assignmentOf(0) }),
      )
      await client.refuses(
        JoinGroup,
        old.coordinator,
        joining(old, { memberId: old.memberId, groupInstanceId: 'instance' }),
        'FENCED_INSTANCE_ID',
      )
    },
  },
  {
    api: JoinGroup,
    name: 'a member that misses the rebalance timeout is removed',
    waits: true,
    min: 1,
    async run(client) {
      const brief = { rebalanceTimeoutMs: REBALANCE_TIMEOUT_MS }
      const first = await stable(client, brief)
      const { leader, memberId, members } = await expectWait(REBALANCE_TIMEOUT_MS, () => join(client, first, brief))
      expectSame(
        'the leader and the members',
        [leader, members.map((member) => member.memberId)],
        [memberId, [memberId]],
      )
      await client.refuses(Heartbeat, first.coordinator, first, 'UNKNOWN_MEMBER_ID')
    },
  },
  {
    api: JoinGroup,
    name: 'a member that is silent for its session timeout is removed',
    waits: true,
    async run(client) {
      const { member, sessionTimeoutMs } = await stableWithShortSession(client)
      // A heartbeat would renew the session, so the group is only looked at.
      const isEmpty = (): Promise<unknown> =>
        client.expect(
          DescribeGroups,
          member.coordinator,
          { groups: [member.groupId] },
          { groups: [partly({ members: [] })] },
        )
      await client.eventually(isEmpty, undefined, sessionTimeoutMs)
      await client.refuses(Heartbeat, member.coordinator, member, 'UNKNOWN_MEMBER_ID')
    },
  },
]

const synced = (tag: number): Expected<SyncGroupResponse> => ({
  protocolType: 'consumer',
  protocolName: 'range',
  assignment: assignmentOf(tag),
})

const SYNC_CHECKS: Check[] = [
  {
    api: SyncGroup,
    async run(client) {
      const member = await joined(client)
      await client.expect(SyncGroup, member.coordinator, syncing([member]), synced(0))
    },
  },
  {
    api: SyncGroup,
    name: 'each member gets what the leader assigned to it',
    async run(client) {
      const [leader, follower] = await joinedPair(client)
      await Promise.all([
        client.expect(SyncGroup, leader.coordinator, { ...syncing([follower]), assignments: [] }, synced(1), 'second'),
        client.expect(SyncGroup, leader.coordinator, syncing([leader, follower]), synced(0)),
      ])
    },
  },
  {
    api: SyncGroup,
    name: 'a wrong generation, member or protocol is refused',
    async run(client, version) {
      const member = await sharedMember(client)
      const refuses = (more: SyncGroupRequestInit, expected: ErrorName): Promise<void> =>
        client.refuses(SyncGroup, member.coordinator, { ...syncing([member]), ...more }, expected)
      await refuses({ generationId: 99 }, 'ILLEGAL_GENERATION')
      await refuses({ memberId: 'stranger' }, 'UNKNOWN_MEMBER_ID')
      if (version < 5) return
      await refuses({ protocolType: 'connect' }, 'INCONSISTENT_GROUP_PROTOCOL')
      await refuses({ protocolName: 'other' }, 'INCONSISTENT_GROUP_PROTOCOL')
    },
  },
  ...[SyncGroup, Heartbeat, LeaveGroup].map((api): Check => ({
    api,
    name: 'another member id for an instance id is fenced',
    min: 3,
    async run(client) {
      const [, impostor] = await staticAndImpostor(client)
      await client.refuses(
        api,
        impostor.coordinator,
        { ...syncing([impostor]), ...leaving(impostor) },
        'FENCED_INSTANCE_ID',
      )
    },
  })),
]

const HEARTBEAT_CHECKS: Check[] = [
  {
    api: Heartbeat,
    async run(client) {
      const member = await sharedMember(client)
      await client.expect(Heartbeat, member.coordinator, member, {})
    },
  },
  ...(
    [
      ['a wrong generation is refused', { generationId: 99 }, 'ILLEGAL_GENERATION'],
      ['an unknown member is refused', { memberId: 'stranger' }, 'UNKNOWN_MEMBER_ID'],
    ] as const
  ).map(([name, more, expected]): Check => ({
    api: Heartbeat,
    name,
    async run(client) {
      const member = await sharedMember(client)
      await client.refuses(Heartbeat, member.coordinator, { ...member, ...more }, expected)
    },
  })),
]

const LEAVE_CHECKS: Check[] = [
  {
    api: LeaveGroup,
    async run(client) {
      const member = await joined(client)
      await client.expect(LeaveGroup, member.coordinator, leaving(member), { members: [{ memberId: member.memberId }] })
      await client.refuses(LeaveGroup, member.coordinator, leaving(member), 'UNKNOWN_MEMBER_ID')
    },
  },
  {
    api: LeaveGroup,
    name: 'the members that stay must rebalance',
    async run(client) {
      const [first, second] = await stablePair(client)
      await client.call(LeaveGroup, first.coordinator, leaving(first))
      await client.refuses(Heartbeat, first.coordinator, second, 'REBALANCE_IN_PROGRESS')
    },
  },
  {
    api: LeaveGroup,
    name: 'several members leave, a static one by its instance id',
    min: 3,
    async run(client) {
      const [first, second] = await stablePair(client)
      const init = leaving(first, { ...second, memberId: '' }, { ...first, memberId: 'stranger' })
      await client.expect(LeaveGroup, first.coordinator, init, {
        members: [
          { memberId: first.memberId },
          { memberId: oneOf('', second.memberId), groupInstanceId: second.groupInstanceId },
          { memberId: 'stranger', errorCode: ErrorCode.UNKNOWN_MEMBER_ID },
        ],
      })
      await client.refuses(Heartbeat, first.coordinator, second, 'UNKNOWN_MEMBER_ID')
    },
  },
]

export const CLASSIC_GROUP_CHECKS = [
  ...COORDINATOR_CHECKS,
  ...JOIN_CHECKS,
  ...SYNC_CHECKS,
  ...HEARTBEAT_CHECKS,
  ...LEAVE_CHECKS,
]
