import { ErrorCode, decodeBatches, encode, make, req, rsp } from 'kafka-wire'
import { plain } from 'kafka-wire/conn'
import { errorResponse } from 'kafka-wire/inspect'
import { connect } from 'kafka-wire/node'
import { filter, refusePartitions, startProxy } from 'kafka-wire/proxy'
import { mapRequestNames, mapResponseNames } from 'kafka-wire/rewrite'
import { ApiVersions, Fetch, Metadata, Produce, ShareFetch } from 'kafka-wire/schemas'
import { Proxy } from 'kafka-wire/testing'
import { fromBase64, joined, text, utf8 } from '../bytes.js'
import { becomes } from '../eventually.js'
import { untilClosed } from '../mock.js'
import { rejection } from '../servers.js'
import { closedAfter, kcat } from './example.js'

const pass = (_, next) => next()

export async function filterSuite(t, kafka, oracle, ca) {
  const [{ host, port, otherPorts }] = kafka.cluster.nodes
  async function proxyOf(t, filters, brokers = [{ host, port }], upstream = {}) {
    const errors = []
    const onEvent = ({ error }) => error && errors.push(error)
    return Object.assign(await closedAfter(t, startProxy(brokers, { filters, upstream, onEvent })), { errors })
  }
  const settingsOf = ({ bootstrapServers }, more) => ({
    'bootstrap.servers': bootstrapServers,
    'fetch.max.wait.ms': 50,
    'max.block.ms': 10_000,
    ...more,
  })
  const produce = (proxy, topic, value) =>
    oracle.ask('produce', { settings: settingsOf(proxy), topic, records: [{ value: utf8(value) }] })
  const consume = async (proxy, topic) =>
    (await oracle.ask('consume', { settings: settingsOf(proxy), topic })).map(({ value }) => text(fromBase64(value)))
  async function share(proxy, topic, count) {
    const [name, configs] = [kafka.name('share'), { 'share.auto.offset.reset': 'earliest' }]
    await kafka.ok(req.incrementalAlterConfigs(kafka.versions, [{ type: 'group', name, configs }]))
    return oracle.ask('share', { settings: settingsOf(proxy, { 'group.id': name }), topic, count })
  }

  await t.test("Java's clients, through filters that give every topic another name", async (t) => {
    const [from, to] = [(await kafka.topic()).name, (await kafka.topic()).name]
    const shown = (name) => name.replace('topic-', 'alias-')
    const seen = new Set()
    const watching = filter('all', async (request, next) => {
      if (request.clientId === 'kafka-wire-proxy') return next()
      const topicId = (id) => id
      const note = (side) => (name) => (seen.add(`${request.apiName} ${side} ${name.split('-')[0]}`), name)
      mapRequestNames(request, { topicId, topic: note('request') })
      const body = await next()
      mapResponseNames(request, body, { topicId, topic: note('response') })
      return body
    })
    const renaming = filter('all', async (given, next) => {
      const topicId = (id) => id
      const request = given.api === Fetch ? { ...given, body: { ...given.body, sessionEpoch: -1 } } : given
      const body = await next(mapRequestNames(request, { topicId, topic: (name) => name.replace('alias-', 'topic-') }))
      return mapResponseNames(request, body, { topicId, topic: shown })
    })
    const proxy = await proxyOf(t, [watching, renaming])
    await produce(proxy, shown(from), 'one')
    const group = { 'group.id': from, 'group.protocol': 'consumer', 'transactional.id': from }
    const settings = settingsOf(proxy, { ...group, 'auto.offset.reset': 'earliest', 'enable.auto.commit': false })
    t.strictSame(await oracle.ask('copy', { settings, topic: shown(from), to: shown(to), count: 1 }), ['one'])
    t.strictSame(await share(proxy, shown(to), 1), ['one'])
    t.strictSame([await kafka.values(from), await kafka.values(to)], [['one'], ['one']])

    const byId = ['Produce', 'Fetch', 'OffsetFetch', 'TxnOffsetCommit', 'ConsumerGroupHeartbeat', 'ShareFetch']
    const expected = byId.flatMap((api) => [`${api} request alias`, `${api} response alias`])
    t.strictSame(
      [...expected, 'ShareGroupHeartbeat response alias'].filter((entry) => !seen.has(entry)),
      [],
    )
    t.strictSame([[...seen].filter((entry) => !entry.endsWith(' alias')), proxy.errors], [[], []])
  })

  await t.test("an interceptor sends Java's records to another topic, by name", async (t) => {
    const [from, to] = [(await kafka.topic()).name, (await kafka.topic()).name]
    const proxy = await closedAfter(t, Proxy.start([{ host, port }]))
    const seen = []
    proxy.intercept(Produce, async (request, next) => {
      seen.push([request.version, request.body.topicData[0].name])
      request.body.topicData[0].name = to
      const body = await next(request)
      body.responses[0].name = from
      return body
    })
    await produce(proxy, from, 'moved')
    t.strictSame([seen, await kafka.values(from), await kafka.values(to)], [[[13, from]], [], ['moved']])
  })

  await t.test('an id that cannot be named gets the answer that Kafka gives', async (t) => {
    const [topic, unknown] = [await kafka.topic(), { name: 'unknown', id: 'BBBBBBBBBBBBBBBBBBBBBA' }]
    const driver = await closedAfter(t, connect((await proxyOf(t, [filter('all', pass)])).bootstrapServers))
    const groupId = await kafka.group()
    const both = (more) => [topic, unknown].map((topic) => ({ topic, partition: 0, ...more }))
    for (const request of [
      req.produceMany(13, both({ records: [{}] })),
      req.fetchMany(17, both({ offset: 0 })),
      req.offsetCommit(10, groupId, both({ offset: 0 })),
      req.offsetFetch(10, groupId, both()),
      make(Metadata, 12, { topics: [topic, unknown].map(({ id }) => ({ topicId: id })) }),
    ]) {
      const codes = rsp.errors(request, await driver.request(request)).map(({ error }) => error.errorCode)
      t.strictSame(
        [codes, await kafka.errorCodes(request)],
        Array(2).fill([ErrorCode.UNKNOWN_TOPIC_ID]),
        request.apiName,
      )
    }
  })

  await t.test('a filter that refuses one partition acknowledges nothing that Kafka lacks', async (t) => {
    const where = { partition: 0 }
    const codeOf = ({ partition }) => (partition === 0 ? ErrorCode.POLICY_VIOLATION : undefined)
    for (const [run, stored] of [
      [(request) => errorResponse(request, ErrorCode.POLICY_VIOLATION, { where }), []],
      [(request, next) => refusePartitions(request, next, codeOf), ['one']],
    ]) {
      const { name: topic } = await kafka.topic(2)
      const { bootstrapServers } = await proxyOf(t, [filter(Produce, [3, 13], run)])
      const write = (partition) =>
        kcat(t, ['-b', bootstrapServers, '-P', '-t', topic, '-p', partition, '-X', 'retries=0'], 'one\n').then(
          () => ['one'],
          () => [],
        )
      t.strictSame([await write('0'), await write('1')], [[], stored], 'what kcat takes for written')
      t.strictSame([await kafka.values(topic), await kafka.values(topic, {}, 1)], [[], stored], 'what Kafka has')
    }
  })

  await t.test("Java's consumers get a partition that was refused for a time", async (t) => {
    const { name: topic } = await kafka.topic(2)
    for (const partition of [0, 1]) await kafka.write(topic, [`${partition}`], {}, partition)
    const refusingOnce = (api) => {
      let isDue = true
      return filter(api, [api.minVersion, api.maxVersion], (request, next) =>
        refusePartitions(request, next, ({ partition }) => {
          if (partition !== 1 || !isDue) return undefined
          queueMicrotask(() => (isDue = false))
          return ErrorCode.UNKNOWN_TOPIC_OR_PARTITION
        }),
      )
    }
    const proxy = await proxyOf(t, [Fetch, ShareFetch].map(refusingOnce))
    t.strictSame((await consume(proxy, topic)).sort(), ['0', '1'])
    t.strictSame((await share(proxy, topic, 2)).sort(), ['0', '1'])
  })

  await t.test("Java works through a filter that changes the cluster's id, or the nodes' ids", async (t) => {
    const moved = (id) => id + 100
    const withOtherNodes = (body) => ({
      ...body,
      brokers: body.brokers.map((broker) => ({ ...broker, nodeId: moved(broker.nodeId) })),
      topics: body.topics.map((topic) => ({
        ...topic,
        partitions: topic.partitions.map((partition) => ({ ...partition, leaderId: moved(partition.leaderId) })),
      })),
    })
    for (const change of [(body) => ({ ...body, clusterId: 'changed' }), withOtherNodes]) {
      const { name: topic } = await kafka.topic()
      const proxy = await proxyOf(t, [filter(Metadata, [0, 13], async (_, next) => change(await next()))])
      await produce(proxy, topic, 'one')
      t.strictSame(await consume(proxy, topic), ['one'])
    }
    const driver = await closedAfter(t, connect((await proxyOf(t, [])).bootstrapServers))
    const misrouted = make(ApiVersions, 5, { ...req.apiVersions(5).body, clusterId: 'other', nodeId: 1 })
    t.equal((await driver.request(misrouted)).errorCode, ErrorCode.REBOOTSTRAP_REQUIRED, 'with no filter, Kafka checks')
  })

  await t.test('kcat compresses through a filter that takes Produce from v3', async (t) => {
    const [{ name: topic }, proxy] = [await kafka.topic(), await proxyOf(t, [filter(Produce, [3, 13], pass)])]
    await kcat(t, ['-b', proxy.bootstrapServers, '-P', '-t', topic, '-z', 'gzip'], `${'a'.repeat(1000)}\n`)
    const { responses } = await kafka.ok(req.fetch(12, topic, 0, 0))
    t.equal(decodeBatches(responses[0].partitions[0].records).batches[0].compression, 'gzip')
  })

  await t.test('before a login, no filter answers and no large frame is read', async (t) => {
    const secured = (filters) => proxyOf(t, filters, [{ host, port: otherPorts.SASL_SSL }], { tls: { ca } })
    const sasl = plain({ username: 'alice', password: 'secret' })
    const proxy = await secured([filter(Metadata, [0, 13], () => ({ clusterId: 'cached' }))])
    const metadata = encode('c', 9, req.metadata(12, []))
    const handshake = (version) => encode('c', 1, req.saslHandshake(version, 'PLAIN'))
    for (const before of [[], [encode('c', 1, req.apiVersions(3))], [handshake(0)], [handshake(1)]])
      t.notOk((await untilClosed(proxy, joined(...before, metadata))).includes('cached'))
    for (const version of [0, 1]) {
      const driver = await closedAfter(
        t,
        connect(proxy.bootstrapServers, { sasl, maxVersions: { SaslHandshake: version } }),
      )
      t.equal((await driver.request(req.metadata(12, []))).clusterId, 'cached')
    }

    const [bare, { name: topic }] = [await secured([]), await kafka.topic()]
    const large = req.produce(9, topic, 0, [{ value: new Uint8Array(600_000) }])
    const anonymous = await closedAfter(t, connect(bare.bootstrapServers))
    t.equal((await rejection(anonymous.request(large))).code, 'CONNECTION_CLOSED')
    await becomes(t, () => bare.errors.map(({ code }) => code), ['LIMIT_EXCEEDED'])
    await (await closedAfter(t, connect(bare.bootstrapServers, { sasl }))).request(large)
    t.equal((await kafka.records(topic)).length, 1)
  })
}
