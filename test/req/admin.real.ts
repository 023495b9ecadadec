import assert from 'node:assert/strict'
import { ErrorCode, req, rsp } from 'kafka-wire'
import { AlterConfigs, CreatePartitions, CreateTopics, DeleteTopics, DescribeConfigs } from 'kafka-wire/schemas'
import { eventually, onEachRelease } from '../support/live-kafka.js'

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

  async function becomes(t, look, expected, message) {
    await eventually(async () => assert.deepEqual(await look(), expected))
    t.pass(message)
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
      await kafka.ok(req.alterConfigs(version, [{ type: 'topic', name, configs: {} }], { validateOnly: true }))
      // Changes apply in order, so once a later topic is there, the trial would have shown.
      await kafka.topic()
      t.strictSame(await ownConfigs(name), { 'cleanup.policy': 'compact' }, `v${version}`)
    }
  })
})
