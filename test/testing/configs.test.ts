// The mock's settings of topics, groups and brokers.

import { readdirSync, readFileSync } from 'node:fs'
import { ErrorCode, req } from 'kafka-wire'
import { MockCluster } from 'kafka-wire/testing'
import t from 'tap'
import { driverOf, startMock } from '../support/mock.js'
import { rejection } from '../support/servers.js'

const TOPIC = { type: 'topic', name: 'a' }
const GROUP = { type: 'group', name: 'g' }
const ALL_BROKERS = { type: 'broker', name: '' }

async function adminOf(t, options) {
  const driver = await driverOf(t, await startMock(t, options))
  const describe = async (resource, keys) =>
    (await driver.request(req.describeConfigs(4, [{ ...resource, keys }], { includeSynonyms: true }))).results[0]
      .configs
  const alter = async (resource, configs) =>
    (await driver.request(req.incrementalAlterConfigs(1, [{ ...resource, configs }]))).responses[0].errorCode
  const valueOf = async (resource, key) => (await describe(resource, [key]))[0].value
  return { driver, describe, alter, valueOf }
}

t.test("a topic falls back on the brokers' synonyms, in their units", async (t) => {
  const { describe, alter, valueOf } = await adminOf(t, { configs: { 'log.retention.hours': 2 } })
  t.match(await describe(TOPIC, ['retention.ms']), [{ value: '7200000', configType: 5, synonyms: { length: 0 } }])
  await alter(ALL_BROKERS, { 'log.retention.ms': '5' })
  t.equal(await valueOf(TOPIC, 'retention.ms'), '5')
  await alter(TOPIC, { 'retention.ms': ' +07 ' })
  const [{ synonyms }] = await describe(TOPIC, ['retention.ms'])
  t.strictSame(
    synonyms.map(({ name, value, source }) => `${name}=${value} ${source}`),
    ['retention.ms=7 1', 'log.retention.ms=5 3', 'log.retention.hours=2 4', 'log.retention.hours=168 5'],
  )
})

t.test("values must have Kafka's types and ranges", async (t) => {
  const { alter, valueOf } = await adminOf(t)
  for (const [resource, configs] of [
    [TOPIC, { 'segment.bytes': '1048575' }],
    [TOPIC, { 'max.message.bytes': '2147483648' }],
    [TOPIC, { 'cleanup.policy': { append: 'other' } }],
    [TOPIC, { 'min.compaction.lag.ms': '2', 'max.compaction.lag.ms': '1' }],
    [TOPIC, { constructor: '1' }],
    [GROUP, { 'consumer.session.timeout.ms': '60001' }],
    [GROUP, { 'share.auto.offset.reset': 'none' }],
    [GROUP, { 'streams.rack.aware.assignment.tags': 'a,a' }],
    [GROUP, { 'streams.rack.aware.assignment.tags': { append: 'a' } }],
    [ALL_BROKERS, { 'min.insync.replicas': { delete: true } }],
  ])
    t.equal(await alter(resource, configs), ErrorCode.INVALID_CONFIG, JSON.stringify(configs))
  t.equal(await alter(ALL_BROKERS, { 'num.partitions': '2' }), ErrorCode.INVALID_REQUEST, 'it is read-only')
  for (const configs of [{ 'log.retention.ms': '0' }, { 'log.roll.ms': '0' }, { 'log.roll.jitter.ms': '-1' }])
    t.equal(await alter(ALL_BROKERS, configs), ErrorCode.INVALID_REQUEST, JSON.stringify(configs))
  await alter(TOPIC, { 'cleanup.policy': { append: 'compact' }, 'min.cleanable.dirty.ratio': '.0001' })
  t.strictSame(
    [await valueOf(TOPIC, 'cleanup.policy'), await valueOf(TOPIC, 'min.cleanable.dirty.ratio')],
    ['delete,compact', '1.0E-4'],
  )
})

t.test('a group is listed while it has a setting', async (t) => {
  const { driver, alter, valueOf } = await adminOf(t, { configs: { 'group.consumer.session.timeout.ms': 50 } })
  const listed = async () => (await driver.request(req.listConfigResources(1, ['group']))).configResources.length
  const state = async () => [await valueOf(GROUP, 'consumer.session.timeout.ms'), await listed()]
  await alter(GROUP, { 'consumer.session.timeout.ms': '50000' })
  t.strictSame(await state(), ['50000', 1])
  await alter(GROUP, { 'consumer.session.timeout.ms': null })
  t.strictSame(await state(), ['50', 0])
})

t.test('the option takes each setting that the mock reads, and none without effect', async (t) => {
  t.match((await rejection(MockCluster.start({ configs: { 'num.io.threads': 2 } }))).message, /no effect/)
  t.match((await rejection(MockCluster.start({ configs: { 'num.partitions': 'x' } }))).message, /type int/)
  const folder = new URL('../../src/mock/', import.meta.url)
  const sources = readdirSync(folder, { recursive: true })
    .filter((path) => path.endsWith('.ts') && !/^(configs|properties)/.test(path))
    .map((path) => readFileSync(new URL(path, folder), 'utf8'))
    .join()
  const { describe } = await adminOf(t)
  const all = await describe({ type: 'broker', name: 1 })
  const read = all.filter(({ name, value }) => value !== null && sources.includes(`('${name}')`))
  t.ok(read.length > 10)
  await t.resolves(startMock(t, { configs: Object.fromEntries(read.map(({ name, value }) => [name, value])) }))
})

t.test('an append or a subtraction goes by the items as they were written', async (t) => {
  const { alter, valueOf } = await adminOf(t)
  const key = 'follower.replication.throttled.replicas'
  for (const [set, change, expected] of [
    ['0:1, 1:1', { subtract: '0:1, 1:1' }, ''],
    ['0:1, 1:1', { subtract: '1:1' }, '0:1,1:1'],
    ['0:1, 1:1', { append: '1:1' }, '0:1,1:1,1:1'],
    ['0:1,0:1', { subtract: '0:1' }, '0:1'],
    ['0:1,0:1', { append: '2:1' }, '0:1,0:1,2:1'],
  ]) {
    await alter(TOPIC, { [key]: set })
    await alter(TOPIC, { [key]: change })
    t.equal(await valueOf(TOPIC, key), expected)
  }
})
