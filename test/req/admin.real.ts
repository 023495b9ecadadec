import { ErrorCode, req, rsp } from 'kafka-wire'
import { mergeResponses, splitRequest } from 'kafka-wire/rewrite'
import {
  AlterConfigs,
  CreatePartitions,
  CreateTopics,
  DeleteRecords,
  DeleteTopics,
  DescribeConfigs,
} from 'kafka-wire/schemas'
import { DescribeTopicPartitions, IncrementalAlterConfigs, ListConfigResources } from 'kafka-wire/schemas'
import { becomes } from '../support/eventually.js'
import { onEachRelease } from '../support/live-kafka.js'

onEachRelease('topic admin', async (t, kafka) => {
  const { versions } = kafka

  async function partitionCount(name) {
    const request = req.metadata(versions, [name])
    return rsp.leaders(request, await kafka.ask(request)).filter(({ partition }) => partition >= 0).length
  }

  async function ownConfigs(name) {
    const { results } = await kafka.ok(req.describeConfigs(versions, [{ type: 'topic', name }]))
    return Object.fromEntries(
      results[0].configs.filter(({ configSource }) => configSource === 1).map(({ name, value }) => [name, value]),
    )
  }

  await t.test('createTopics', async (t) => {
    for (const version of kafka.versionsOf(CreateTopics)) {
      const [checked, counted, placed, plain] = [kafka.name(), kafka.name(), kafka.name(), kafka.name()]
      const counts = { numPartitions: 3, replicationFactor: 1 }
      if (version >= 1)
        await kafka.ok(req.createTopics(version, [{ name: checked, ...counts }], { validateOnly: true }))
      const topics = [
        { name: counted, ...counts, configs: { 'retention.ms': '60000' } },
        { name: placed, assignments: [[1], [1]] },
        ...(version >= 4 ? [{ name: plain }] : []),
      ]
      await kafka.ok(req.createTopics(version, topics))
      const look = () => Promise.all([checked, counted, placed, plain].map(partitionCount))
      await becomes(t, look, [0, 3, 2, version >= 4 ? 1 : 0], `v${version}`)
      t.strictSame(await ownConfigs(counted), { 'retention.ms': '60000' })
      t.strictSame(await kafka.errorCodes(req.createTopics(version, [topics[0]])), [ErrorCode.TOPIC_ALREADY_EXISTS])
    }
  })

  await t.test('createPartitions', async (t) => {
    for (const version of kafka.versionsOf(CreatePartitions)) {
      const { name } = await kafka.topic()
      await kafka.ok(req.createPartitions(version, [{ name, count: 9 }], { validateOnly: true }))
      await kafka.ok(req.createPartitions(version, [{ name, count: 2 }]))
      await kafka.ok(req.createPartitions(version, [{ name, count: 4, assignments: [[1], [1]] }]))
      await becomes(t, () => partitionCount(name), 4, `v${version}`)
    }
  })

  await t.test('deleteTopics', async (t) => {
    for (const version of kafka.versionsOf(DeleteTopics)) {
      const topics = [await kafka.topic(), await kafka.topic(), await kafka.topic()]
      await kafka.ok(
        req.deleteTopics(version, [topics[0].name, topics[1], ...(version >= 6 ? [{ id: topics[2].id }] : [])]),
      )
      await becomes(
        t,
        () => Promise.all(topics.map(({ name }) => partitionCount(name))),
        [0, 0, version >= 6 ? 0 : 1],
        `v${version}`,
      )
    }
  })

  await t.test('describeConfigs', async (t) => {
    const { name } = await kafka.topic(1, { configs: { 'retention.ms': '12345' } })
    const resources = [
      { type: 'topic', name, keys: ['retention.ms'] },
      { type: 'broker', name: 1, keys: ['node.id'] },
    ]
    for (const version of kafka.versionsOf(DescribeConfigs)) {
      const { results } = await kafka.ok(
        req.describeConfigs(version, resources, { includeSynonyms: true, includeDocumentation: true }),
      )
      t.strictSame(
        results.map(({ configs }) => configs.map(({ value }) => value)),
        [['12345'], ['1']],
        `v${version}`,
      )
      const [{ synonyms, documentation }] = results[0].configs
      t.strictSame([synonyms.length > 0, documentation.length > 0], [version >= 1, version >= 3])
    }
  })

  await t.test('alterConfigs resets what it does not list', async (t) => {
    for (const version of kafka.versionsOf(AlterConfigs)) {
      const { name } = await kafka.topic(1, { configs: { 'retention.ms': '12345' } })
      await kafka.ok(req.alterConfigs(version, [{ type: 'topic', name, configs: { 'cleanup.policy': 'compact' } }]))
      await kafka.ok(req.alterConfigs(version, [{ type: 'topic', name, configs: 'defaults' }], { validateOnly: true }))
      // Changes apply in order, so once a later topic is there, the trial would have shown.
      await kafka.topic()
      t.strictSame(await ownConfigs(name), { 'cleanup.policy': 'compact' }, `v${version}`)
    }
  })

  await t.test('the readers of deleted topics and of configs', async (t) => {
    for (const version of kafka.versionsOf(DeleteTopics)) {
      const topic = await kafka.topic()
      const request = req.deleteTopics(version, [topic])
      t.strictSame(await kafka.read(rsp.deleted, request), [{ topic: topic.name, error: null }])
      t.match(rsp.deleted(request, await kafka.ask(request)), [
        { topic: topic.name, error: { errorName: /^UNKNOWN_TOPIC/ } },
      ])
    }
    const { name } = await kafka.topic(1, { configs: { 'retention.ms': '12345' } })
    for (const version of kafka.versionsOf(DescribeConfigs)) {
      const [{ configs }] = await kafka.read(rsp.configs, req.describeConfigs(version, [{ type: 'topic', name }]))
      t.strictSame(
        ['retention.ms', 'segment.ms'].map((key) => configs.get(key).isDefault),
        [false, version > 0],
        `v${version}`,
      )
    }
  })

  await t.test('incrementalAlterConfigs', async (t) => {
    for (const version of kafka.versionsOf(IncrementalAlterConfigs)) {
      const { name } = await kafka.topic(1, {
        configs: { 'retention.ms': '1000000', 'segment.ms': '2000000', 'flush.ms': '3' },
      })
      const change = (configs, options) =>
        kafka.ok(req.incrementalAlterConfigs(version, [{ type: 'topic', name, configs }], options))
      await change({ 'flush.ms': null }, { validateOnly: true })
      await change({ 'retention.ms': '4000000', 'segment.ms': null, 'cleanup.policy': { append: 'compact' } })
      await change({ 'cleanup.policy': { subtract: 'delete' } })
      await becomes(
        t,
        () => ownConfigs(name),
        { 'retention.ms': '4000000', 'flush.ms': '3', 'cleanup.policy': 'compact' },
        `v${version}`,
      )
    }
  })

  await t.test('listConfigResources', async (t) => {
    const { name } = await kafka.topic()
    await kafka.ok(
      req.incrementalAlterConfigs(versions, [
        { type: 'client_metrics', name: 'watch', configs: { 'interval.ms': '1000' } },
      ]),
    )
    for (const version of kafka.versionsOf(ListConfigResources)) {
      const listed = async (types) =>
        (await kafka.ok(req.listConfigResources(version, types))).configResources.map((entry) => entry.resourceName)
      await becomes(t, () => listed(['client_metrics']), ['watch'], `v${version}`)
      if (version === 0) continue
      t.strictSame(await listed(['broker']), ['1'])
      t.ok((await listed('all')).includes(name))
    }
  })

  await t.test('deleteRecords', async (t) => {
    for (const version of kafka.versionsOf(DeleteRecords)) {
      const topic = await kafka.topic(2)
      for (const partition of [0, 1]) await kafka.write(topic, ['a', 'b', 'c'], {}, partition)
      await kafka.ok(
        req.deleteRecords(
          version,
          [2, 'latest'].map((offset, partition) => ({ topic, partition, offset })),
        ),
      )
      const starts = await kafka.read(
        rsp.offsets,
        req.listOffsetsMany(
          versions,
          [0, 1].map((partition) => ({ topic, partition, time: 'earliest' })),
        ),
      )
      t.strictSame(
        starts.sort((a, b) => a.partition - b.partition).map(({ offset }) => offset),
        [2n, 3n],
        `v${version}`,
      )
    }
  })

  await t.test('the offset of a group with no commit deletes no record', async (t) => {
    const [topic, groupId] = [await kafka.topic(), await kafka.group()]
    await kafka.write(topic, ['unread'])
    const results = await kafka.read(rsp.committed, req.offsetFetch(versions, groupId, [{ topic, partition: 0 }]))
    const copies = results.map(({ topic, partition, offset }) => ({ topic, partition, offset }))
    await t.rejects(async () => kafka.ok(req.deleteRecords(versions, copies)), /there is no offset/)
    t.strictSame(await kafka.values(topic), ['unread'])
  })

  await t.test('pages that are split and merged list each partition once', async (t) => {
    const topics = [await kafka.topic(3), await kafka.topic(1), await kafka.topic(3)]
    const listed = []
    let cursor = null
    do {
      const request = req.describeTopicPartitions(versions, topics.toReversed(), { responsePartitionLimit: 2, cursor })
      const pages = []
      for (const part of splitRequest(request, ({ topic }) => topic).values()) pages.push(await kafka.ok(part))
      const page = mergeResponses(request, pages)
      for (const { name, partitions } of page.topics)
        listed.push(...partitions.map((each) => `${name} ${each.partitionIndex}`))
      cursor = page.nextCursor
    } while (cursor !== null)
    t.strictSame([listed.length, new Set(listed).size], [7, 7])
  })

  await t.test('describeTopicPartitions', async (t) => {
    const topic = await kafka.topic(3)
    for (const version of kafka.versionsOf(DescribeTopicPartitions)) {
      const page = (cursor) =>
        kafka.ok(req.describeTopicPartitions(version, [topic], { responsePartitionLimit: 2, cursor }))
      const first = await page()
      const second = await page(first.nextCursor)
      t.strictSame(
        [first, second].map(({ topics }) => topics[0].partitions.map(({ partitionIndex }) => partitionIndex).sort()),
        [[0, 1], [2]],
      )
      t.equal(second.nextCursor, null)
      t.ok(
        (await kafka.ok(req.describeTopicPartitions(version, 'all'))).topics.some(
          ({ topicId }) => topicId === topic.id,
        ),
      )
    }
  })
})
