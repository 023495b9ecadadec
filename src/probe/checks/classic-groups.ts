// FindCoordinator, and the membership of classic groups.

import { COORDINATOR_TYPES } from '../../facts/enums.js'
import * as req from '../../req/index.js'
import * as rsp from '../../rsp/index.js'
import { DescribeGroups } from '../../schemas/codecs/DescribeGroups.js'
import { FindCoordinator } from '../../schemas/codecs/FindCoordinator.js'
import { Heartbeat } from '../../schemas/codecs/Heartbeat.js'
import { JoinGroup, type JoinGroupResponse } from '../../schemas/codecs/JoinGroup.js'
import { LeaveGroup, type LeaveGroupRequestInit } from '../../schemas/codecs/LeaveGroup.js'
import { SyncGroup, type SyncGroupRequestInit, type SyncGroupResponse } from '../../schemas/codecs/SyncGroup.js'
import { ErrorCode, type ErrorName } from '../../schemas/errors.js'
import { checksOf, type Check, type CheckBody } from '../check.js'
import { ANYTHING, SOME_TEXT, oneOf, partly, type Expected } from '../expected.js'
import {
  assignmentOf,
  join,
  joined,
  joinedPair,
  joining,
  protocolsOf,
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
import { Question, ask, askAs } from '../question.js'
import { Skip, expectSame, expectWait } from '../verdicts.js'

const REBALANCE_TIMEOUT_MS = 1000
/** The first is quick where a broker allows it, and the second is Kafka's default minimum. */
const SESSION_TIMEOUTS_MS = [1000, 6000]

const leaving = (...members: ClassicMember[]): LeaveGroupRequestInit => ({ ...members[0], members })

async function expectCoordinators(client: ProbeClient, type: 'group' | 'transaction'): Promise<void> {
  const [keys, brokers] = [[client.cluster.newName(), client.cluster.newName()], await brokersOf(client)]
  const address = { nodeId: ANYTHING, host: ANYTHING, port: ANYTHING }
  const init = { key: keys[0], coordinatorKeys: keys, keyType: COORDINATOR_TYPES[type] }
  const answer = await ask(client, FindCoordinator, init).expect({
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
      const response = client.lastExchange?.response as JoinGroupResponse | undefined
      if (response?.errorCode !== ErrorCode.INVALID_SESSION_TIMEOUT) throw error
    }
  }
  throw new Skip(`the broker allows no session timeout of ${SESSION_TIMEOUTS_MS.join(' or ')} ms`)
}

const COORDINATOR_CHECKS = checksOf(FindCoordinator, [
  { needs: 'groups', run: (client) => expectCoordinators(client, 'group') },
  {
    name: 'a transactional id has one',
    needs: 'transactions',
    min: 1,
    run: (client) => expectCoordinators(client, 'transaction'),
  },
  {
    name: 'the key of a share coordinator must name a partition',
    needs: 'share groups',
    min: 6,
    async run(client) {
      const init = { coordinatorKeys: ['no-partition'], keyType: COORDINATOR_TYPES.share }
      await ask(client, FindCoordinator, init).refused('INVALID_REQUEST')
    },
  },
  {
    name: 'the coordinator answers for the group, and no other broker does',
    needs: 'groups',
    everyVersion: true,
    async run(client, version) {
      const [groupId, own] = [client.cluster.newName(), await filled(client)]
      const coordinator = await client.read(rsp.coordinator, req.findCoordinator(version, 'group', groupId))
      const request = req.offsetFetch(client.versions, groupId, [own])
      await client.ok(request, coordinator)
      for (const broker of await brokersOf(client))
        if (broker.nodeId !== coordinator.nodeId) await new Question(client, request, broker).refused('NOT_COORDINATOR')
    },
  },
])

const JOIN_CHECKS = checksOf(JoinGroup, [
  {
    async run(client) {
      const { generationId, protocolName, leader, memberId, members } = await join(client, await newGroup(client))
      expectSame('the first member', [generationId, protocolName, leader], [1, 'range', memberId])
      const listed = members.map((member) => [member.memberId, [...member.metadata]])
      expectSame('the members', listed, [[memberId, [...subscriptionOf(0)]]])
    },
  },
  {
    name: 'a second member starts a rebalance',
    async run(client) {
      const first = await stable(client)
      const { second } = await startRebalance(client, first)
      const [led, followed] = await Promise.all([join(client, first, { memberId: first.memberId }), second])
      expectSame("the leader's generation and count of members", [led.generationId, led.members.length], [2, 2])
      expectSame("the follower's generation and members", [followed.generationId, followed.members], [2, []])
    },
  },
  {
    name: "members get the protocol that all have, and the leader each one's metadata",
    everyVersion: true,
    async run(client, version) {
      const offer = protocolsOf(['range', 0], ['sticky', 1])
      const first = await stable(client, offer)
      const groupInstanceId = version >= 5 ? 'second' : null
      const secondOffer = { ...protocolsOf(['other', 2], ['sticky', 3]), groupInstanceId }
      const { second } = await startRebalance(client, first, secondOffer)
      const agreed = { generationId: 2, protocolType: 'consumer', protocolName: 'sticky', leader: first.memberId }
      const [led, followed] = await Promise.all([
        ask(client, JoinGroup, joining(first, { ...offer, memberId: first.memberId }), first.coordinator).expect({
          ...agreed,
          memberId: first.memberId,
          members: [
            { memberId: first.memberId, metadata: subscriptionOf(1) },
            { memberId: SOME_TEXT, groupInstanceId, metadata: subscriptionOf(3) },
          ],
        }),
        second,
      ])
      const listed = led.members.find(({ memberId }) => memberId !== first.memberId)
      expectSame("the second member's id", listed?.memberId, followed.memberId)
      expectSame(
        "the second member's protocol, leader and members",
        [followed.protocolName, followed.leader, followed.members],
        ['sticky', first.memberId, []],
      )
    },
  },
  {
    name: 'a new member is first given its id',
    min: 4,
    async run(client) {
      const group = await newGroup(client)
      const { memberId } = await ask(client, JoinGroup, joining(group), group.coordinator).expect({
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
  ).map(([name, more, expected]): CheckBody => ({
    name,
    async run(client) {
      // A broker that wrongly takes the member holds the answer for the rebalance timeout.
      const brief = { rebalanceTimeoutMs: REBALANCE_TIMEOUT_MS }
      const member = await stable(client, brief)
      await ask(client, JoinGroup, joining(member, { ...brief, ...more }), member.coordinator).refused(expected)
    },
  })),
  {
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
      const sync = { ...syncing([{ ...old, memberId }]), assignments: [] }
      await ask(client, SyncGroup, sync, old.coordinator).expect(partly({ assignment: assignmentOf(0) }))
      await askAs(client, old, JoinGroup, joining(old)).refused('FENCED_INSTANCE_ID')
    },
  },
  {
    name: 'a member that misses the rebalance timeout is removed',
    waits: true,
    min: 1,
    async run(client) {
      const brief = { rebalanceTimeoutMs: REBALANCE_TIMEOUT_MS }
      const first = await stable(client, brief)
      const { leader, memberId, members } = await expectWait(REBALANCE_TIMEOUT_MS, () => join(client, first, brief))
      const memberIds = members.map((member) => member.memberId)
      expectSame('the leader and the members', [leader, memberIds], [memberId, [memberId]])
      await askAs(client, first, Heartbeat).refused('UNKNOWN_MEMBER_ID')
    },
  },
  {
    name: 'a member that is silent for its session timeout is removed',
    waits: true,
    async run(client) {
      const { member, sessionTimeoutMs } = await stableWithShortSession(client)
      // A heartbeat would renew the session, so the group is only looked at.
      const describe = askAs(client, member, DescribeGroups, { groups: [member.groupId] })
      await client.eventually(() => describe.expect({ groups: [partly({ members: [] })] }), undefined, sessionTimeoutMs)
      await askAs(client, member, Heartbeat).refused('UNKNOWN_MEMBER_ID')
    },
  },
])

const synced = (tag: number): Expected<SyncGroupResponse> => ({
  protocolType: 'consumer',
  protocolName: 'range',
  assignment: assignmentOf(tag),
})

const SYNC_CHECKS = checksOf(SyncGroup, [
  {
    async run(client) {
      const member = await joined(client)
      await ask(client, SyncGroup, syncing([member]), member.coordinator).expect(synced(0))
    },
  },
  {
    name: 'each member gets what the leader assigned to it',
    async run(client) {
      const [leader, follower] = await joinedPair(client)
      await Promise.all([
        askAs(client, follower, SyncGroup, { ...syncing([follower]), assignments: [] }).expect(synced(1), 'second'),
        ask(client, SyncGroup, syncing([leader, follower]), leader.coordinator).expect(synced(0)),
      ])
    },
  },
  {
    name: 'a wrong generation, member or protocol is refused',
    async run(client, version) {
      const member = await sharedMember(client)
      const refuses = (more: SyncGroupRequestInit, expected: ErrorName): Promise<void> =>
        ask(client, SyncGroup, { ...syncing([member]), ...more }, member.coordinator).refused(expected)
      await refuses({ generationId: 99 }, 'ILLEGAL_GENERATION')
      await refuses({ memberId: 'stranger' }, 'UNKNOWN_MEMBER_ID')
      if (version < 5) return
      await refuses({ protocolType: 'connect' }, 'INCONSISTENT_GROUP_PROTOCOL')
      await refuses({ protocolName: 'other' }, 'INCONSISTENT_GROUP_PROTOCOL')
    },
  },
])

const FENCING_CHECKS = [SyncGroup, Heartbeat, LeaveGroup].map((api): Check => ({
  api,
  name: 'another member id for an instance id is fenced',
  min: 3,
  async run(client) {
    const [, impostor] = await staticAndImpostor(client)
    await askAs(client, impostor, api, { ...syncing([impostor]), ...leaving(impostor) }).refused('FENCED_INSTANCE_ID')
  },
}))

function heartbeatIsRefused(name: string, more: object, expected: ErrorName): CheckBody {
  return { name, run: async (client) => askAs(client, await sharedMember(client), Heartbeat, more).refused(expected) }
}

const HEARTBEAT_CHECKS = checksOf(Heartbeat, [
  { run: async (client) => askAs(client, await sharedMember(client), Heartbeat).expect({}) },
  heartbeatIsRefused('a wrong generation is refused', { generationId: 99 }, 'ILLEGAL_GENERATION'),
  heartbeatIsRefused('an unknown member is refused', { memberId: 'stranger' }, 'UNKNOWN_MEMBER_ID'),
])

const LEAVE_CHECKS = checksOf(LeaveGroup, [
  {
    async run(client) {
      const member = await joined(client)
      const leave = ask(client, LeaveGroup, leaving(member), member.coordinator)
      await leave.expect({ members: [{ memberId: member.memberId }] })
      await leave.refused('UNKNOWN_MEMBER_ID')
    },
  },
  {
    name: 'the members that stay must rebalance',
    async run(client) {
      const [first, second] = await stablePair(client)
      await ask(client, LeaveGroup, leaving(first), first.coordinator).ok()
      await askAs(client, second, Heartbeat).refused('REBALANCE_IN_PROGRESS')
    },
  },
  {
    name: 'several members leave, a static one by its instance id',
    min: 3,
    async run(client) {
      const [first, second] = await stablePair(client)
      const init = leaving(first, { ...second, memberId: '' }, { ...first, memberId: 'stranger' })
      await ask(client, LeaveGroup, init, first.coordinator).expect({
        members: [
          { memberId: first.memberId },
          { memberId: oneOf('', second.memberId), groupInstanceId: second.groupInstanceId },
          { memberId: 'stranger', errorCode: ErrorCode.UNKNOWN_MEMBER_ID },
        ],
      })
      await askAs(client, second, Heartbeat).refused('UNKNOWN_MEMBER_ID')
    },
  },
])

export const CLASSIC_GROUP_CHECKS = [
  ...COORDINATOR_CHECKS,
  ...JOIN_CHECKS,
  ...SYNC_CHECKS,
  ...FENCING_CHECKS,
  ...HEARTBEAT_CHECKS,
  ...LEAVE_CHECKS,
]
