import { randomBytes } from 'node:crypto'
import { ErrorCode, TOPOLOGY_DESCRIPTION_STATUSES, make, req, rsp, wordOf } from 'kafka-wire'
import { decodeConsumerOffsetsRecord } from 'kafka-wire/payloads'
import * as schemas from 'kafka-wire/schemas'
import { ShareAcknowledge, ShareFetch, ShareGroupDescribe, ShareGroupHeartbeat } from 'kafka-wire/schemas'
import t from 'tap'
import { NEWEST } from '../../scripts/kafka/jars.js'
import { text } from '../support/bytes.js'
import { becomes, eventually } from '../support/eventually.js'
import { LiveKafka } from '../support/live-kafka.js'
import { needsKafka } from '../support/real.js'

// Kafka 3.9 has only a preview of share groups, which we leave out.
t.test(`share groups, on Kafka ${NEWEST}`, needsKafka, async (t) => {
  const kafka = await LiveKafka.start(t, NEWEST)
  t.strictSame(kafka.versionsOf(ShareFetch), kafka.versionsOf(ShareAcknowledge))
  t.strictSame(kafka.versionsOf(ShareGroupHeartbeat), [1])

  for (const version of kafka.versionsOf(ShareFetch)) {
    const [topic, groupId, memberId] = [await kafka.topic(), await kafka.group(), randomBytes(16).toString('base64url')]
    await kafka.ok(
      req.incrementalAlterConfigs(kafka.versions, [
        { type: 'group', name: groupId, configs: { 'share.auto.offset.reset': 'earliest' } },
      ]),
    )
    await kafka.write(topic, ['a', 'b', 'c', 'd'])

    let member = await kafka.ok(
      req.shareGroupHeartbeat(1, groupId, { memberId, memberEpoch: 0 }, { topics: [topic], rackId: 'r' }),
    )
    await eventually(async () => {
      if (member.assignment?.topicPartitions.length) return
      member = await kafka.ok(req.shareGroupHeartbeat(1, groupId, member))
      throw new Error('nothing is assigned yet')
    })
    t.strictSame(member.assignment.topicPartitions, [{ topicId: topic.id, partitions: [0] }])
    t.strictSame(
      rsp.assigned(
        req.shareGroupHeartbeat(1, groupId, member),
        member,
        await kafka.read(rsp.leaders, req.metadata(12, [topic])),
      ).partitions,
      [{ topic: topic.name, topicId: topic.id, partition: 0 }],
    )
    for (const describeAt of kafka.versionsOf(ShareGroupDescribe)) {
      const { groups } = await kafka.ok(req.shareGroupDescribe(describeAt, [groupId]))
      t.hasStrict(groups, [
        { groupState: 'Stable', members: [{ memberId, rackId: 'r', subscribedTopicNames: [topic.name] }] },
      ])
    }

    let sessionEpoch = 0
    const session = () => ({ memberId, sessionEpoch: sessionEpoch++ })
    const partition = (acknowledgements) => [{ topic, partition: 0, acknowledgements }]
    async function fetch(acknowledgements, options) {
      const request = req.shareFetch(version, groupId, session(), partition(acknowledgements), {
        maxWaitMs: 200,
        ...options,
      })
      const results = rsp.shareFetched(request, rsp.check(request, await kafka.ask(request)))
      return results.flatMap((result) =>
        result.records.map(
          ({ value, deliveryCount }) => `${result.topic === topic.name && text(value)}${deliveryCount}`,
        ),
      )
    }
    const fetchSome = (options) =>
      eventually(async () => {
        const values = await fetch([], options)
        return values.length > 0 ? values : Promise.reject(new Error('nothing was acquired'))
      })

    if (version >= 2) {
      t.strictSame(
        await fetchSome({ maxRecords: 1, acquireMode: 'record_limit' }),
        ['a1'],
        'the rest of the batch is hidden',
      )
      t.strictSame(await fetch([{ firstOffset: 0, type: 'renew' }], { maxWaitMs: undefined }), [])
      await kafka.ok(req.shareAcknowledge(version, groupId, session(), partition([{ firstOffset: 0, type: 'renew' }])))
    }
    t.strictSame(await fetchSome(), ['a1', 'b1', 'c1', 'd1'].slice(version >= 2 ? 1 : 0), `v${version}`)
    const verdicts = [
      { firstOffset: 0, lastOffset: 1, type: 'accept' },
      { firstOffset: 2, type: 'release' },
      { firstOffset: 3, type: 'reject' },
    ]
    const acknowledged = await kafka.read(
      rsp.partitions,
      req.shareAcknowledge(version, groupId, session(), partition(verdicts)),
    )
    t.strictSame(acknowledged, [{ topic: topic.name, partition: 0, error: null }])
    t.strictSame(await fetchSome(), ['c2'], 'only what was released comes again')
    const again = await fetch([{ firstOffset: 2, type: 'release' }])
    t.strictSame(again.length > 0 ? again : await fetchSome(), ['c3'], 'a fetch carries acknowledgements too')

    await kafka.ok(req.shareFetch(version, groupId, session(), [], { maxWaitMs: 0, forget: partition() }))
    await kafka.write(topic, ['e'])
    t.strictSame(
      await kafka.read(rsp.shareFetched, req.shareFetch(version, groupId, session(), [], { maxWaitMs: 100 })),
      [],
      'a forgotten partition',
    )
    await kafka.ok(req.shareAcknowledge(version, groupId, { memberId, sessionEpoch: -1 }, []))
    await kafka.ok(req.shareGroupHeartbeat(1, groupId, { memberId, memberEpoch: -1 }))
    t.equal((await kafka.ok(req.shareGroupDescribe(kafka.versions, [groupId]))).groups[0].groupState, 'Empty')
  }

  await t.test('the offsets of a share group', async (t) => {
    t.strictSame(
      [schemas.AlterShareGroupOffsets, schemas.DeleteShareGroupOffsets].map((api) => kafka.versionsOf(api)),
      [[0], [0]],
    )
    const [topic, other, groupId] = [await kafka.topic(), await kafka.topic(), await kafka.group()]
    for (const value of 'abcd') await kafka.write(topic, [value])
    const startsOf =
      (partitions, version = kafka.versions) =>
      async () => {
        const { groups } = await kafka.ok(req.describeShareGroupOffsets(version, groupId, partitions))
        return Object.fromEntries(
          groups[0].topics.map(({ topicName, partitions: [{ startOffset }] }) => [topicName, startOffset]),
        )
      }
    const offsets = [
      { topic, partition: 0, offset: 2 },
      { topic: other, partition: 0, offset: 0 },
    ]
    await kafka.ok(req.alterShareGroupOffsets(0, groupId, offsets))
    for (const version of kafka.versionsOf(schemas.DescribeShareGroupOffsets)) {
      await becomes(t, startsOf('all', version), { [topic.name]: 2n, [other.name]: 0n }, `v${version}`)
      t.strictSame(await startsOf([offsets[0]], version)(), { [topic.name]: 2n })
      t.strictSame(await startsOf([], version)(), {})
    }

    const memberId = randomBytes(16).toString('base64url')
    await kafka.ok(req.shareGroupHeartbeat(1, groupId, { memberId, memberEpoch: 0 }, { topics: [topic] }))
    async function delivered() {
      const request = req.shareFetch(kafka.versions, groupId, { memberId, sessionEpoch: 0 }, [{ topic, partition: 0 }])
      return (await kafka.read(rsp.shareFetched, request))[0].records.map(({ value }) => text(value))
    }
    await becomes(t, delivered, ['c', 'd'], 'a member starts there')
    t.ok((await kafka.errorCodes(req.alterShareGroupOffsets(0, groupId, offsets))).includes(ErrorCode.NON_EMPTY_GROUP))
    await kafka.ok(req.shareGroupHeartbeat(1, groupId, { memberId, memberEpoch: -1 }))

    await kafka.ok(req.deleteShareGroupOffsets(0, groupId, []))
    await kafka.ok(req.deleteShareGroupOffsets(0, groupId, [topic]))
    await becomes(t, startsOf('all'), { [other.name]: 0n }, 'only the listed topic is removed')
  })

  await t.test('streamsGroupDescribe', async (t) => {
    const [topic, groupId] = [await kafka.topic(), await kafka.group()]
    const subtopologies = [{ subtopologyId: '0', sourceTopics: [topic.name] }]
    const member = { memberId: 'm', processId: 'p' }
    const tasks = { activeTasks: [], standbyTasks: [], warmupTasks: [] }
    await kafka.ok(
      make(schemas.StreamsGroupHeartbeat, 0, {
        groupId,
        ...member,
        ...tasks,
        rebalanceTimeoutMs: 60_000,
        topology: { subtopologies },
      }),
    )
    for (const version of kafka.versionsOf(schemas.StreamsGroupDescribe)) {
      const { groups } = await kafka.ok(
        req.streamsGroupDescribe(version, [groupId], { includeAuthorizedOperations: true }),
      )
      t.hasStrict(groups, [{ groupId, topology: { subtopologies }, members: [member] }], `v${version}`)
      t.ok(groups[0].authorizedOperations > 0)
      if (version === 0) continue
      const full = await kafka.ok(req.streamsGroupDescribe(version, [groupId], { includeTopologyDescription: true }))
      t.strictSame(
        [groups, full.groups].map(([group]) => wordOf(TOPOLOGY_DESCRIPTION_STATUSES, group.topologyDescriptionStatus)),
        ['not_requested', 'not_stored'],
      )
    }
  })

  const types = new Set(
    (await kafka.records('__consumer_offsets')).map((record) => decodeConsumerOffsetsRecord(record).type),
  )
  t.ok(types.has('ShareGroupMemberMetadata') && !types.has('unknown'), [...types].join())
})
