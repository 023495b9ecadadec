import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { ErrorCode, req, rsp } from 'kafka-wire'
import * as payloads from 'kafka-wire/payloads'
import * as schemas from 'kafka-wire/schemas'
import { hex } from '../support/bytes.js'
import { becomes, eventually } from '../support/eventually.js'
import { onEachRelease } from '../support/live-kafka.js'
import { startOracle } from '../support/real.js'

const {
  decodeAssignment,
  decodeConsumerOffsetsRecord,
  decodeSubscription,
  encodeAssignment,
  encodeConsumerOffsetsRecord,
  encodeSubscription,
} = payloads
const settings = { 'group.coordinator.rebalance.protocols': 'classic,consumer' }

onEachRelease(
  'groups',
  async (t, kafka) => {
    const { versions } = kafka
    const topic = await kafka.topic(4)
    const PROTOCOLS = [{ name: 'range', metadata: encodeSubscription({ topics: [topic.name] }) }]
    const assigning = (memberId, partitions) => ({
      memberId,
      assignment: encodeAssignment({ assignedPartitions: [{ topic: topic.name, partitions }] }),
    })
    const partitionsIn = (assignment) =>
      decodeAssignment(assignment).assignedPartitions.flatMap(({ partitions }) => partitions)
    const described = async (groupId) => (await kafka.ok(req.describeGroups(5, [groupId]))).groups[0]

    async function join(groupId, version = versions, options = {}) {
      const first = await kafka.ask(req.joinGroup(version, groupId, PROTOCOLS, options))
      if (first.errorCode === ErrorCode.NONE) return { ...first, groupInstanceId: options.groupInstanceId }
      return kafka.ok(req.joinGroup(version, groupId, PROTOCOLS, { ...options, memberId: first.memberId }))
    }

    async function stableGroup({ joinAt, syncAt = versions, options } = {}) {
      const groupId = await kafka.group()
      await kafka.ok(req.offsetFetch(versions, groupId, 'all'))
      const member = await join(groupId, joinAt, options)
      const { assignment } = await kafka.ok(
        req.syncGroup(syncAt, groupId, member, [assigning(member.memberId, [1, 3])]),
      )
      return { groupId, member, assignment }
    }

    await t.test('joinGroup, syncGroup and heartbeat', async (t) => {
      for (const joinAt of kafka.versionsOf(schemas.JoinGroup)) {
        const groupInstanceId = joinAt >= 5 && joinAt % 2 ? 'static' : null
        const { groupId, member } = await stableGroup({ joinAt, options: { groupInstanceId, reason: 'a test' } })
        t.hasStrict(
          await described(groupId),
          { groupState: 'Stable', protocolType: 'consumer', members: [{ memberId: member.memberId, groupInstanceId }] },
          `join v${joinAt}`,
        )
      }
      for (const syncAt of kafka.versionsOf(schemas.SyncGroup))
        t.strictSame(partitionsIn((await stableGroup({ syncAt })).assignment), [1, 3], `sync v${syncAt}`)
      const { groupId, member } = await stableGroup()
      for (const version of kafka.versionsOf(schemas.Heartbeat)) {
        const codes = [member, { ...member, generationId: 9 }].map((sender) =>
          kafka.errorCodes(req.heartbeat(version, groupId, sender)),
        )
        t.strictSame(await Promise.all(codes), [[], [ErrorCode.ILLEGAL_GENERATION]], `heartbeat v${version}`)
      }
    })

    await t.test('leaveGroup and deleteGroups', async (t) => {
      for (const version of kafka.versionsOf(schemas.LeaveGroup)) {
        const groupInstanceId = version >= 4 ? 'static' : null
        const { groupId, member } = await stableGroup({ options: { groupInstanceId } })
        const request = req.leaveGroup(version, groupId, [
          groupInstanceId ? { groupInstanceId, reason: 'done' } : member,
        ])
        t.hasStrict(await kafka.read(rsp.left, request), [{ groupInstanceId, error: null }], `v${version}`)
        t.equal((await described(groupId)).groupState, 'Empty')
        t.equal(rsp.left(request, await kafka.ask(request))[0].error.errorName, 'UNKNOWN_MEMBER_ID')
      }
      for (const version of kafka.versionsOf(schemas.DeleteGroups)) {
        const { groupId, member } = await stableGroup()
        t.strictSame(await kafka.errorCodes(req.deleteGroups(version, [groupId])), [ErrorCode.NON_EMPTY_GROUP])
        await kafka.ok(req.leaveGroup(versions, groupId, [member]))
        await kafka.ok(req.deleteGroups(version, [groupId]))
        t.equal((await described(groupId)).groupState, 'Dead', `v${version}`)
      }
    })

    await t.test('describeGroups and listGroups', async (t) => {
      const { groupId } = await stableGroup()
      for (const version of kafka.versionsOf(schemas.DescribeGroups)) {
        const [{ members, authorizedOperations }] = (
          await kafka.ok(req.describeGroups(version, [groupId], { includeAuthorizedOperations: version >= 3 }))
        ).groups
        t.strictSame(
          [decodeSubscription(members[0].memberMetadata).topics, partitionsIn(members[0].memberAssignment)],
          [[topic.name], [1, 3]],
          `v${version}`,
        )
        t.equal(authorizedOperations > 0, version >= 3)
      }
      for (const version of kafka.versionsOf(schemas.ListGroups)) {
        const isListed = async (options) =>
          (await kafka.ok(req.listGroups(version, options))).groups.some((group) => group.groupId === groupId)
        t.ok(await isListed(), `v${version}`)
        if (version >= 4)
          t.strictSame([await isListed({ states: ['Stable'] }), await isListed({ states: ['Empty'] })], [true, false])
        if (version >= 5)
          t.strictSame([await isListed({ types: ['classic'] }), await isListed({ types: ['consumer'] })], [true, false])
      }
    })

    await t.test('committed offsets', async (t) => {
      const both = [0, 1].map((partition) => ({ topic, partition }))
      const result = (groupId, partition, offset, metadata, leaderEpoch) => ({
        groupId,
        topic: topic.name,
        partition,
        error: null,
        offset,
        metadata,
        leaderEpoch,
      })
      const read = async (version, groupId, partitions, options) =>
        (await kafka.read(rsp.committed, req.offsetFetch(version, groupId, partitions, options))).sort(
          (a, b) => a.partition - b.partition,
        )

      for (const version of kafka.versionsOf(schemas.OffsetCommit, { min: 1 })) {
        const { groupId, member } = await stableGroup()
        const leaderEpoch = version >= 6 ? 0 : -1
        const commit = (generationId) =>
          req.offsetCommit(version, groupId, [{ ...both[1], offset: 7, metadata: 'm', leaderEpoch }], {
            generationId,
            memberId: member.memberId,
          })
        t.strictSame(await kafka.errorCodes(commit(9)), [ErrorCode.ILLEGAL_GENERATION])
        t.strictSame(await kafka.read(rsp.partitions, commit(member.generationId)), [
          { topic: topic.name, partition: 1, error: null },
        ])
        t.strictSame(
          await read(versions, groupId, 'all'),
          [result(groupId, 1, 7n, 'm', leaderEpoch)],
          `commit v${version}`,
        )
      }

      const groupId = await kafka.group()
      await kafka.ok(req.offsetCommit(versions, groupId, [{ ...both[1], offset: 7, metadata: 'm', leaderEpoch: 0 }]))
      for (const version of kafka.versionsOf(schemas.OffsetFetch, { min: 1 })) {
        const expected = result(groupId, 1, 7n, 'm', version >= 5 ? 0 : -1)
        t.strictSame(
          await read(version, groupId, both, { requireStable: version >= 7 }),
          [result(groupId, 0, -1n, '', -1), expected],
          `fetch v${version}`,
        )
        if (version >= 2)
          t.strictSame(await read(version, groupId, 'all'), [
            { ...expected, topic: version < 10 ? topic.name : topic.id },
          ])
      }
      if (versions.range(schemas.OffsetCommit).min === 0) {
        const forZooKeeper = [
          req.offsetCommit(0, groupId, [{ ...both[0], offset: 1 }]),
          req.offsetFetch(0, groupId, [both[0]]),
        ]
        for (const request of forZooKeeper)
          t.strictSame(
            await kafka.errorCodes(request),
            [ErrorCode.UNSUPPORTED_VERSION],
            `${request.apiName} v0 needs ZooKeeper`,
          )
      }
      for (const version of kafka.versionsOf(schemas.OffsetDelete)) {
        t.hasStrict(await kafka.read(rsp.partitions, req.offsetDelete(version, groupId, [both[1]])), [
          { topic: topic.name, partition: 1 },
        ])
        t.strictSame(await read(versions, groupId, 'all'), [])
      }
    })

    await t.test('offsetFetchMany and findCoordinatorMany', async (t) => {
      const [a, b, unknown] = [await kafka.group(), await kafka.group(), await kafka.group()]
      const at = (partition, offset) => ({ topic, partition, offset })
      await kafka.ok(req.offsetCommit(versions, a, [at(0, 5)]))
      await kafka.ok(req.offsetCommit(versions, b, [at(0, 6), at(1, 7)]))
      const rows = (results) => results.map(({ groupId, partition, offset }) => [groupId, partition, offset])
      for (const version of kafka.versionsOf(schemas.OffsetFetch, { min: 8 })) {
        const request = req.offsetFetchMany(version, [
          { groupId: a, partitions: 'all' },
          { groupId: b, partitions: [at(1)] },
          { groupId: unknown, partitions: [at(0)] },
        ])
        const body = await kafka.ok(request)
        t.strictSame(
          rows(rsp.committed(request, body)),
          [
            [a, 0, 5n],
            [b, 1, 7n],
            [unknown, 0, -1n],
          ],
          `v${version}`,
        )
        t.strictSame(rows(rsp.committed(request, body, b)), [[b, 1, 7n]])
      }
      const [{ nodeId, host, port }] = kafka.cluster.nodes
      for (const version of kafka.versionsOf(schemas.FindCoordinator, { min: 4 })) {
        const request = req.findCoordinatorMany(version, 'group', [a, b])
        const body = await kafka.ok(request)
        for (const key of [a, b])
          t.strictSame(rsp.coordinator(request, body, key), { error: null, nodeId, host, port }, `v${version}`)
        t.strictSame((await kafka.ok(req.findCoordinatorMany(version, 'group', []))).coordinators, [])
      }
    })

    await t.test('the consumer protocol', async (t) => {
      for (const version of kafka.versionsOf(schemas.ConsumerGroupHeartbeat)) {
        const groupId = await kafka.group()
        const beat = (member, options) => kafka.ok(req.consumerGroupHeartbeat(version, groupId, member, options))
        const subscription = version >= 1 ? { topicRegex: `^${topic.name}$` } : { topics: [topic] }
        let member = await beat(
          { memberId: version >= 1 ? randomUUID() : '', memberEpoch: 0 },
          { ...subscription, rackId: 'r', serverAssignor: 'range' },
        )
        const ownedPartitions = await eventually(async () => {
          if (member.assignment?.topicPartitions.length) return member.assignment.topicPartitions
          member = await beat(member)
          throw new Error('nothing is assigned yet')
        })
        const heartbeat = req.consumerGroupHeartbeat(version, groupId, member, { topics: [topic] })
        const assigned = rsp.assigned(heartbeat, member)
        t.strictSame(
          assigned.partitions.map(({ topic, partition }) => `${topic} ${partition}`).sort(),
          [0, 1, 2, 3].map((partition) => `${topic.name} ${partition}`),
        )
        await beat(member, { ownedPartitions })
        member = await beat(assigned, { ownedPartitions: assigned.partitions })
        for (const describeAt of kafka.versionsOf(schemas.ConsumerGroupDescribe)) {
          const [group] = (await kafka.ok(req.consumerGroupDescribe(describeAt, [groupId]))).groups
          t.hasStrict(
            group,
            { groupState: 'Stable', assignorName: 'range', members: [{ memberId: member.memberId, rackId: 'r' }] },
            `v${version}, v${describeAt}`,
          )
          t.strictSame(group.members[0].assignment.topicPartitions[0].partitions.sort(), [0, 1, 2, 3])
        }
        const { memberId, memberEpoch } = member
        await kafka.ok(
          req.offsetCommit(versions, groupId, [{ topic, partition: 0, offset: 3 }], {
            memberId,
            generationId: memberEpoch,
          }),
        )
        t.equal(
          (await kafka.read(rsp.committed, req.offsetFetch(versions, groupId, 'all', { memberId, memberEpoch })))[0]
            .offset,
          3n,
        )
        await beat({ memberId, memberEpoch: -1 })
        t.equal((await kafka.ok(req.consumerGroupDescribe(versions, [groupId]))).groups[0].groupState, 'Empty')
      }
    })

    await t.test('a classic group with a Java consumer', async (t) => {
      const oracle = startOracle(t, kafka.release)
      const javaHolds = (partitions, message) => becomes(t, () => oracle.ask('memberAssignment'), partitions, message)
      const startJava = (groupId) => {
        const settings = {
          'bootstrap.servers': kafka.cluster.bootstrapServers,
          'group.id': groupId,
          'client.rack': 'java-rack',
          'heartbeat.interval.ms': 100,
        }
        return oracle.ask('startMember', { topic: topic.name, settings })
      }

      const { groupId, member } = await stableGroup()
      await startJava(groupId)
      while ((await kafka.errorCodes(req.heartbeat(versions, groupId, member))).length === 0) await sleep(50)
      const leading = await join(groupId, versions, { memberId: member.memberId })
      const java = leading.members.find(({ memberId }) => memberId !== member.memberId)
      t.hasStrict(
        decodeSubscription(java.metadata),
        { version: 3, topics: [topic.name], rackId: 'java-rack' },
        'as the leader, we read its subscription',
      )
      await kafka.ok(
        req.syncGroup(versions, groupId, leading, [
          assigning(member.memberId, [1]),
          assigning(java.memberId, [0, 2, 3]),
        ]),
      )
      await javaHolds([0, 2, 3], 'it reads our assignment')
      await oracle.ask('stopMember')

      const javasGroup = await kafka.group()
      await startJava(javasGroup)
      await javaHolds([0, 1, 2, 3], 'alone, it takes all')
      const following = await join(javasGroup)
      const ours = partitionsIn((await kafka.ok(req.syncGroup(versions, javasGroup, following))).assignment)
      t.ok(
        following.leader !== following.memberId && ours.length === 2,
        'as the leader, it reads our subscription, and we read its assignment',
      )
      await javaHolds(
        [0, 1, 2, 3].filter((partition) => !ours.includes(partition)),
        'it keeps the rest',
      )
      await oracle.ask('stopMember')
    })

    await t.test('all that this wrote to __consumer_offsets decodes, and encodes to the same bytes', async (t) => {
      const log = await kafka.records('__consumer_offsets')
      const decoded = log.map(decodeConsumerOffsetsRecord)
      const asHex = ({ key, value }) => [hex(key), value && hex(value)]
      t.strictSame(decoded.map(encodeConsumerOffsetsRecord).map(asHex), log.map(asHex))
      const types = new Set(decoded.map(({ type }) => type))
      t.ok(
        ['OffsetCommit', 'GroupMetadata', 'ConsumerGroupMemberMetadata'].every((type) => types.has(type)) &&
          !types.has('unknown'),
        [...types].join(),
      )
      t.hasStrict(
        decoded.find(({ type }) => type === 'OffsetCommit'),
        { key: { topic: topic.name, partition: 1 }, value: { offset: 7n, metadata: 'm' } },
      )
    })
  },
  { settings },
)
