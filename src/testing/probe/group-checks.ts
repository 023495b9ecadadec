import { BrokerError } from '../../frame/broker-error.js'
import type { Address } from '../../node/address.js'
import { encodeAssignment, encodeSubscription } from '../../payloads/consumer-protocol.js'
import * as req from '../../req/index.js'
import * as rsp from '../../rsp/index.js'
import { ConsumerGroupHeartbeat } from '../../schemas/codecs/ConsumerGroupHeartbeat.js'
import { DeleteGroups } from '../../schemas/codecs/DeleteGroups.js'
import { DescribeGroups } from '../../schemas/codecs/DescribeGroups.js'
import { FindCoordinator } from '../../schemas/codecs/FindCoordinator.js'
import { Heartbeat } from '../../schemas/codecs/Heartbeat.js'
import { JoinGroup, type JoinGroupResponse } from '../../schemas/codecs/JoinGroup.js'
import { LeaveGroup } from '../../schemas/codecs/LeaveGroup.js'
import { ListGroups } from '../../schemas/codecs/ListGroups.js'
import { OffsetCommit } from '../../schemas/codecs/OffsetCommit.js'
import { OffsetDelete } from '../../schemas/codecs/OffsetDelete.js'
import { OffsetFetch } from '../../schemas/codecs/OffsetFetch.js'
import { SyncGroup } from '../../schemas/codecs/SyncGroup.js'
import { ErrorCode } from '../../schemas/errors.js'
import { Skip, expectSame, type Check } from './check.js'
import { committedOffset, filled } from './fixtures.js'
import type { Lab } from './lab.js'

interface OwnGroup {
  groupId: string
  coordinator: Address
}

type Joined = OwnGroup & { member: JoinGroupResponse }

const subscription = (): Uint8Array => encodeSubscription({ topics: [] })
const assignment = (): Uint8Array => encodeAssignment({ userData: Uint8Array.of(7) })
const bytesOf = (bytes: Uint8Array | undefined): number[] => [...(bytes ?? [])]

async function join(
  lab: Lab,
  versions: req.VersionChoice,
  { groupId, coordinator }: OwnGroup,
  memberId = '',
  lane = '',
): Promise<JoinGroupResponse> {
  const request = req.joinGroup(versions, groupId, [{ name: 'range', metadata: subscription() }], {
    memberId,
    sessionTimeoutMs: 60_000,
    rebalanceTimeoutMs: 60_000,
  })
  const answer = await lab.eventually(
    async () => {
      const body = await lab.send(request, coordinator, lane)
      return body.errorCode === ErrorCode.MEMBER_ID_REQUIRED && memberId === '' ? body : rsp.check(request, body)
    },
    (error) => error instanceof BrokerError && error.retriable,
  )
  lab.site.members.push({ groupId, memberId: answer.memberId })
  return answer.errorCode === 0
    ? answer
    : join(lab, versions, { groupId, coordinator }, answer.memberId || 'none given', lane)
}

async function joined(lab: Lab): Promise<Joined> {
  const group = await lab.group()
  return { ...group, member: await lab.setUp('JoinGroup', () => join(lab, lab.versions, group)) }
}

async function sync(
  lab: Lab,
  versions: req.VersionChoice,
  { groupId, coordinator, member }: Joined,
): Promise<Uint8Array> {
  return (
    await lab.ok(
      req.syncGroup(versions, groupId, member, [{ memberId: member.memberId, assignment: assignment() }]),
      coordinator,
    )
  ).assignment
}

async function stable(lab: Lab): Promise<Joined> {
  const group = await joined(lab)
  await lab.setUp('SyncGroup', () => sync(lab, lab.versions, group))
  return group
}

const sharedGroup = (lab: Lab): Promise<Joined> => lab.shared('stable', () => stable(lab))

async function withOffset(lab: Lab, versions: req.VersionChoice): Promise<OwnGroup> {
  const [group, { topic, partition }] = [await lab.group(), await filled(lab)]
  await lab.ok(
    req.offsetCommit(versions, group.groupId, [{ topic, partition, offset: 2, metadata: 'note' }]),
    group.coordinator,
  )
  return group
}

const committedGroup = (lab: Lab): Promise<OwnGroup> => lab.setUp('OffsetCommit', () => withOffset(lab, lab.versions))

/** For what Apache Kafka itself advertises and then refuses. */
function skipIfUnsupported(reason: string, applies: boolean): (error: unknown) => never {
  return (error) => {
    throw applies && error instanceof BrokerError && error.errorCode === ErrorCode.UNSUPPORTED_VERSION
      ? new Skip(reason)
      : error
  }
}

export const GROUP_CHECKS: Check[] = [
  {
    api: FindCoordinator,
    async run(lab, version) {
      const { nodeId, host, port } = await lab.read(
        rsp.coordinator,
        req.findCoordinator(version, 'group', lab.site.newName()),
      )
      const { brokers } = await lab.setUp('Metadata', () => lab.ok(req.metadata(lab.versions, [])))
      const listed = brokers.find((broker) => broker.nodeId === nodeId)
      expectSame("the coordinator's address, beside Metadata's", [host, port], [listed?.host, listed?.port])
    },
  },
  {
    api: JoinGroup,
    async run(lab, version) {
      const { generationId, protocolName, leader, memberId, members } = await join(lab, version, await lab.group())
      expectSame('the first member', [generationId, protocolName, leader], [1, 'range', memberId])
      expectSame(
        'the members',
        members.map((member) => [member.memberId, bytesOf(member.metadata)]),
        [[memberId, bytesOf(subscription())]],
      )
    },
  },
  {
    api: JoinGroup,
    name: 'a second member starts a rebalance',
    async run(lab, version) {
      const first = await stable(lab)
      const second = join(lab, version, first, '', 'second')
      second.catch(() => {})
      await lab.eventually(() =>
        lab.refused(
          req.heartbeat(lab.versions, first.groupId, first.member),
          first.coordinator,
          'REBALANCE_IN_PROGRESS',
        ),
      )
      const answers = await Promise.all([join(lab, version, first, first.member.memberId), second])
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
    api: SyncGroup,
    run: async (lab, version) =>
      expectSame('the assignment', bytesOf(await sync(lab, version, await joined(lab))), bytesOf(assignment())),
  },
  {
    api: Heartbeat,
    async run(lab, version) {
      const { groupId, coordinator, member } = await sharedGroup(lab)
      await lab.ok(req.heartbeat(version, groupId, member), coordinator)
    },
  },
  {
    api: Heartbeat,
    name: 'a wrong generation is refused',
    async run(lab, version) {
      const { groupId, coordinator, member } = await sharedGroup(lab)
      await lab.refused(
        req.heartbeat(version, groupId, { ...member, generationId: 99 }),
        coordinator,
        'ILLEGAL_GENERATION',
      )
    },
  },
  {
    api: DescribeGroups,
    async run(lab, version) {
      const { groupId, coordinator, member } = await sharedGroup(lab)
      const [group] = (await lab.ok(req.describeGroups(version, [groupId]), coordinator)).groups
      expectSame(
        'the group',
        [group?.groupState, group?.protocolData, group?.members.map(({ memberId }) => memberId)],
        ['Stable', 'range', [member.memberId]],
      )
    },
  },
  {
    api: ListGroups,
    async run(lab, version) {
      const { groupId, coordinator } = await sharedGroup(lab)
      const { groups } = await lab.ok(req.listGroups(version), coordinator)
      expectSame("the group's type", groups.find((group) => group.groupId === groupId)?.protocolType, 'consumer')
    },
  },
  {
    api: DeleteGroups,
    name: 'a group with members is kept',
    async run(lab, version) {
      const { groupId, coordinator } = await stable(lab)
      await lab.refused(req.deleteGroups(version, [groupId]), coordinator, 'NON_EMPTY_GROUP')
    },
  },
  {
    api: LeaveGroup,
    async run(lab, version) {
      const { groupId, coordinator, member } = await joined(lab)
      const request = req.leaveGroup(version, groupId, [{ memberId: member.memberId }])
      await lab.ok(request, coordinator)
      await lab.refused(request, coordinator, 'UNKNOWN_MEMBER_ID')
    },
  },
  {
    api: DeleteGroups,
    async run(lab, version) {
      const { groupId, coordinator } = await committedGroup(lab)
      await lab.ok(req.deleteGroups(version, [groupId]), coordinator)
      await lab.refused(req.deleteGroups(version, [groupId]), coordinator, 'GROUP_ID_NOT_FOUND')
    },
  },
  {
    api: ConsumerGroupHeartbeat,
    async run(lab, version) {
      const [{ groupId, coordinator }, { topic }] = [await lab.group(), await filled(lab)]
      const request = req.consumerGroupHeartbeat(
        version,
        groupId,
        { memberId: crypto.randomUUID(), memberEpoch: 0 },
        { topics: [topic] },
      )
      const { memberId, memberEpoch } = await lab
        .ok(request, coordinator)
        .catch(skipIfUnsupported('the consumer protocol is turned off', true))
      await lab.ok(
        req.consumerGroupHeartbeat(version, groupId, { memberId: memberId ?? request.body.memberId, memberEpoch: -1 }),
        coordinator,
      )
      expectSame('the member has an epoch', memberEpoch > 0, true)
    },
  },
  {
    api: OffsetCommit,
    async run(lab, version) {
      const group = await withOffset(lab, version).catch(skipIfUnsupported('v0 needs ZooKeeper', version === 0))
      // Below v1 the offset goes to ZooKeeper, where only v0 looks.
      if (version > 0) expectSame('the offset', await committedOffset(lab, group, await filled(lab)), 2n)
    },
  },
  {
    api: OffsetCommit,
    name: 'a stranger cannot commit for a group with members',
    min: 2,
    async run(lab, version) {
      const [{ groupId, coordinator }, { topic, partition }] = [await sharedGroup(lab), await filled(lab)]
      await lab.refused(
        req.offsetCommit(version, groupId, [{ topic, partition, offset: 1 }]),
        coordinator,
        'UNKNOWN_MEMBER_ID',
      )
    },
  },
  {
    api: OffsetFetch,
    async run(lab, version) {
      const [{ groupId, coordinator }, { topic, partition }] = [
        await lab.shared('committed', () => committedGroup(lab)),
        await filled(lab),
      ]
      const request = req.offsetFetch(
        version,
        groupId,
        [partition, partition ^ 1].map((index) => ({ topic, partition: index })),
      )
      const offsets = await lab
        .read(rsp.committed, request, coordinator)
        .catch(skipIfUnsupported('v0 needs ZooKeeper', version === 0))
      const at = (index: number): rsp.CommittedOffset | undefined =>
        offsets.find((offset) => offset.partition === index)
      if (version > 0)
        expectSame(
          'an offset, its metadata and a missing one',
          [at(partition)?.offset, at(partition)?.metadata, at(partition ^ 1)?.offset],
          [2n, 'note', -1n],
        )
    },
  },
  {
    api: OffsetDelete,
    async run(lab, version) {
      const [group, own] = [await committedGroup(lab), await filled(lab)]
      await lab.ok(
        req.offsetDelete(version, group.groupId, [{ topic: own.topic, partition: own.partition }]),
        group.coordinator,
      )
      expectSame('the offset', await committedOffset(lab, group, own), -1n)
    },
  },
]
