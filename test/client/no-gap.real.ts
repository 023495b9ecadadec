import { execFile } from 'node:child_process'
import { readFileSync, readdirSync, rmSync, truncateSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'
import { gzipSync } from 'node:zlib'
import { decodeRequest, decodeResponse, encode, encodeBatch, req, rsp, scanBatches } from 'kafka-wire'
import { plain } from 'kafka-wire/conn'
import { SaslAuthenticate } from 'kafka-wire/schemas'
import { loadZstd } from 'kafka-wire/zstd'
import t from 'tap'
import { NEWEST } from '../../scripts/kafka/jars.js'
import { joined, range, text } from '../support/bytes.js'
import { refusesValue } from '../support/errors.js'
import { becomes, eventually } from '../support/eventually.js'
import { examplesSuite, startQuietCopies } from '../support/examples-at-the-edges.js'
import { allTopicsOfLibrdkafka, withLatin1 } from '../support/field-frames.js'
import { startMember } from '../support/group-member.js'
import { LiveKafka } from '../support/live-kafka.js'
import { clientOf, driverOf, startProxy } from '../support/mock.js'
import { noSkipSuite } from '../support/no-skip.js'
import { plain as withoutLoaders } from '../support/plain.js'
import { needsKafka } from '../support/real.js'
import { offsetsOf, take } from '../support/scripted-cluster.js'
import { saslSettings } from '../support/secured.js'
import { rejection } from '../support/servers.js'

const RETENTION_MS = 60_000
const PATIENT = { leaderFailureMaxAttempts: 1000, leaderFailureTimeoutMs: 200, prefetch: false }
const valuesOf = (records) => records.map(({ offset, value }) => `${offset} ${text(value)}`)

t.test(`what happens to a subscription on Kafka ${NEWEST}`, needsKafka, async (t) => {
  const kafka = await LiveKafka.start(t, NEWEST, {
    listeners: ['SASL_PLAINTEXT'],
    settings: {
      ...saslSettings('SASL_PLAINTEXT'),
      'listener.name.sasl_plaintext.connections.max.reauth.ms': 60_000,
      'offsets.retention.minutes': RETENTION_MS / 60_000,
      'offsets.retention.check.interval.ms': 500,
    },
  })
  const { cluster, versions } = kafka
  const writeEach = async (topic, values) => {
    for (const value of values) await kafka.write(topic, [value])
  }
  const committed = async (groupId, topic) =>
    kafka.read(rsp.committed, req.offsetFetch(8, groupId, [{ topic, partition: 0 }]))
  async function watched(t, options) {
    const events = []
    const client = await clientOf(t, cluster, {
      onEvent: (event) => events.push(event),
      retryBackoffMs: 50,
      ...options,
    })
    return { client, events, resets: () => events.filter(({ type }) => type === 'offsetReset') }
  }

  // This waits out the shortest retention that Kafka has, so it starts first.
  const [{ name: quietTopic }, quietGroup, idleGroup] = [await kafka.topic(), await kafka.group(), await kafka.group()]
  await kafka.write(quietTopic, ['only'])
  const quiet = (await watched(t)).client.subscribe(quietTopic, 0, null, {
    groupId: quietGroup,
    offsetReset: 'earliest',
    autoCommitIntervalMs: 200,
  })
  await quiet.next()
  quiet.next().catch(() => {})
  await becomes(t, async () => (await committed(quietGroup, quietTopic))[0].offset, 1n)
  await kafka.ok(req.offsetCommit(8, idleGroup, [{ topic: quietTopic, partition: 0, offset: 1 }]))
  const expiresAt = Date.now() + RETENTION_MS
  const afterQuietCopies = await startQuietCopies(kafka, RETENTION_MS)

  await noSkipSuite(t, kafka)
  await examplesSuite(t, kafka)

  await t.test('under a heap of 256 MB, subscriptions share one budget', async (t) => {
    const zstd = await loadZstd()
    async function filled(batches, count, note, compression) {
      const { name } = await kafka.topic()
      for (const first of range(0, batches - 1).map((batch) => batch * count)) {
        const values = range(first, first + count - 1).map((id) => JSON.stringify({ id, note: 'x'.repeat(note) }))
        await kafka.write(name, values, { compression })
      }
      return name
    }
    const json = { topic: await filled(1, 10_000, 80, zstd), subscriptions: 200, records: 10_000 }
    const large = { topic: await filled(1, 100, 80_000, zstd), subscriptions: 200, records: 100 }
    const small = { topic: await filled(60, 30_000, 0), subscriptions: 1, records: 1_800_000 }
    for (const [name, job, expected] of [
      ['200 catch up', { ...json, way: 'together' }, 2_000_000],
      ['200 are merged', { ...json, way: 'merged' }, 2_000_000],
      ['one reads beside 200 that hold a batch of 8 MB each', { ...large, way: 'abandoned' }, 100],
      ['a Fetch of 50 MiB', { ...small, way: 'together', options: { maxBytes: 50 << 20 } }, 1_800_000],
    ]) {
      const settings = JSON.stringify({ ...job, bootstrapServers: cluster.bootstrapServers })
      const program = ['--max-old-space-size=256', 'test/support/many-subscribers.js', settings]
      const { stdout } = await promisify(execFile)(...withoutLoaders(process.execPath, ...program))
      const { inOrder, peakMegabytes } = JSON.parse(stdout)
      t.equal(inOrder, expected, name)
      t.ok(peakMegabytes < 800, `the process took ${peakMegabytes} MB`)
    }
  })

  await t.test('a quota', async (t) => {
    const { name } = await kafka.topic()
    await writeEach(name, Array(12).fill('x'.repeat(100_000)))
    const entity = { 'client-id': 'limited' }
    await kafka.ok(req.alterClientQuotas(versions, [{ entity, quotas: { consumer_byte_rate: 100_000 } }]))
    await becomes(t, async () => (await kafka.ok(req.describeClientQuotas(versions, entity))).entries.length, 1)
    const { client, events } = await watched(t, { clientId: 'limited' })
    t.strictSame(offsetsOf(await take(client.subscribe(name, 0, 0), 12)), range(0, 11))
    t.ok(events.some(({ type }) => type === 'throttled'))
  })

  await t.test('batches that together inflate past the limit', async (t) => {
    const { name } = await kafka.topic()
    const batch = encodeBatch([{ value: new Uint8Array(16 << 20) }], { compression: 'gzip' })
    for (const _ of range(1, 5)) await kafka.ok(req.produce(versions, name, 0, batch))
    const records = (await watched(t)).client.subscribe(name, 0, 0)
    for (const offset of range(0, 4)) t.equal((await records.next()).value.offset, BigInt(offset))
    t.match(await kafka.read(rsp.fetched, req.fetch(versions, name, 0, 0)), [{ error: null, nextOffset: 3n }])
  })

  await t.test('a publish straight after its topic was created', async (t) => {
    const { client } = await watched(t)
    const offsets = []
    for (const name of range(1, 30).map(() => kafka.name('new'))) {
      await client.request('any', req.createTopics(7, [{ name }]))
      offsets.push(await client.publish(name, 0, {}))
    }
    t.strictSame(offsets, Array(30).fill(0n))
  })

  await t.test("readers' results as arguments", async (t) => {
    const [{ name: topic }, groupId] = [await kafka.topic(2), await kafka.group()]
    for (const partition of [0, 1]) await kafka.write(topic, ['a', 'b', 'c'], {}, partition)
    await kafka.ok(req.offsetCommit(8, groupId, [{ topic, partition: 0, offset: 2, leaderEpoch: 0 }]))
    const entries = await kafka.read(
      rsp.committed,
      req.offsetFetch(
        8,
        groupId,
        [0, 1].map((partition) => ({ topic, partition })),
      ),
    )
    const late = await kafka.read(rsp.offsets, req.listOffsets(versions, topic, 1, Date.now() + 1e6))
    for (const results of [entries, late])
      t.throws(() => req.deleteRecords(versions, results), /means that there is no offset/)
    refusesValue(t, () => req.offsetCommit(versions, 'other', late), 'offsets[0].offset')
    const deleted = await kafka.ok(
      req.deleteRecords(
        versions,
        entries.filter(({ offset }) => offset >= 0n),
      ),
    )
    t.match(deleted.topics[0].partitions, [{ partitionIndex: 0, lowWatermark: 2n }])
    t.strictSame(await kafka.values(topic, {}, 1), ['a', 'b', 'c'])
  })

  await t.test('what violates the protocol, and Kafka takes', async (t) => {
    const [driver, { name }, groupId] = [await driverOf(t, cluster), await kafka.topic(), await kafka.group()]
    const commit = req.offsetCommit(6, groupId, [{ topic: name, partition: 0, offset: 1, metadata: 'caf#' }])
    const frames = [commit, req.findCoordinator(2, 'group', 'caf#')].map((request) =>
      withLatin1(encode('caf#', 1, request)),
    )
    for (const frame of [allTopicsOfLibrdkafka(13), allTopicsOfLibrdkafka(9), ...frames]) {
      const request = decodeRequest(frame, { lenient: true })
      t.strictSame(rsp.errors(request, decodeResponse(request, await driver.requestRaw(frame)).body), [])
    }
    t.equal((await committed(groupId, name))[0].metadata, 'caf\ufffd')
    for (const spare of [
      [0, 0, 0, 0],
      [1, 2, 3],
    ]) {
      const compression = { name: 'gzip', compress: (bytes) => joined(gzipSync(bytes), Uint8Array.from(spare)) }
      await kafka.ok(req.produce(versions, name, 0, [{ value: 'a' }], { compression }))
    }
    t.strictSame(valuesOf(await take((await watched(t)).client.subscribe(name, 0, 0), 2)), ['0 a', '1 a'])
  })

  await t.test('a session too short to renew', async (t) => {
    const proxy = await startProxy(t, `127.0.0.1:${cluster.nodes[0].otherPorts.SASL_PLAINTEXT}`)
    proxy.intercept(SaslAuthenticate, async (_, next) => ({ ...(await next()), sessionLifetimeMs: 600 }))
    const reasons = []
    const onEvent = ({ type, error }) => type === 'reconnecting' && reasons.push(error.message)
    const driver = await driverOf(t, proxy, {
      supervisor: true,
      sasl: plain({ username: 'alice', password: 'secret' }),
      onEvent,
    })
    await eventually(() => reasons[1].length)
    t.match(reasons[0], /ILLEGAL_SASL_STATE.*within a second/)
    t.ok(await eventually(() => driver.request(req.metadata(12, []))))
  })

  await t.test('a topic that is created again', async (t) => {
    for (const maxVersions of [{}, { Fetch: 12 }]) {
      const { name } = await kafka.topic()
      await kafka.write(name, ['old', 'old', 'old'])
      const { client, resets } = await watched(t, { maxVersions })
      const subscriptions = [undefined, 'earliest', 'latest'].map((offsetReset) =>
        client.subscribe(name, 0, 0, { ...PATIENT, offsetReset }),
      )
      for (const records of subscriptions) await take(records, 3)
      await kafka.ok(req.deleteTopics(versions, [name]))
      await eventually(() => kafka.ok(req.createTopics(versions, [{ name }])))
      await kafka.write(name, Array(5).fill('new'))
      t.match(await rejection(subscriptions[0].next()), { code: 'TOPIC_RECREATED', offset: 3n })
      t.strictSame(valuesOf(await take(subscriptions[1], 1)), ['0 new'])
      subscriptions[2].next().catch(() => {})
      await becomes(t, () => resets().map(({ reason, newOffset }) => `${reason} ${newOffset}`), [
        'TOPIC_RECREATED 0',
        'TOPIC_RECREATED 5',
      ])
    }
  })

  await t.test("a quiet partition's offset does not expire", async (t) => {
    await sleep(expiresAt - Date.now())
    await becomes(
      t,
      async () => (await committed(idleGroup, quietTopic))[0].offset,
      -1n,
      'one that is not renewed does',
    )
    t.match(await committed(quietGroup, quietTopic), [{ offset: 1n, leaderEpoch: 0 }])
    await quiet.return()
  })

  await t.test('exactly-once renews the offset of a quiet partition, and notices a lost one', afterQuietCopies)

  await t.test('a truncated log', async (t) => {
    const [{ name }, groupId] = [await kafka.topic(), await kafka.group()]
    await writeEach(name, Array(5).fill('old'))
    const [modern, older] = [await watched(t), await watched(t, { maxVersions: { Fetch: 11 } })]
    const withoutAsking = await watched(t, { maxVersions: { OffsetForLeaderEpoch: 2 } })
    const resetting = [modern, older, withoutAsking].map(({ client }) =>
      client.subscribe(name, 0, 0, { ...PATIENT, offsetReset: 'latest' }),
    )
    const failing = modern.client.subscribe(name, 0, 0, { ...PATIENT, groupId })
    for (const records of [...resetting, failing]) await take(records, 5)
    await failing.commit()
    const atTail = modern.client.subscribe(name, 0, -1, PATIENT)
    await atTail.ready
    const memberGroup = await kafka.group()
    const first = startMember(t, cluster.bootstrapServers, memberGroup, name, 'classic')
    await becomes(t, async () => (await committed(memberGroup, name))[0].offset, 5n)
    await first.stop()

    await cluster.stopBroker(1, 'SIGTERM')
    const folder = join(cluster.dataFolder(1), `${name}-0`)
    const segment = join(folder, `${'0'.repeat(20)}.log`)
    truncateSync(segment, scanBatches(readFileSync(segment)).batches[3].position)
    for (const file of readdirSync(folder)) if (/index$|snapshot$/.test(file)) rmSync(join(folder, file))
    for (const file of ['.kafka_cleanshutdown', 'recovery-point-offset-checkpoint'])
      rmSync(join(cluster.dataFolder(1), file))
    await cluster.startBroker(1)
    await writeEach(name, Array(5).fill('new'))

    for (const records of resetting)
      t.strictSame(
        valuesOf(await take(records, 5)),
        range(3, 7).map((offset) => `${offset} new`),
      )
    for (const { resets } of [modern, older, withoutAsking])
      t.match(resets(), { length: 1, 0: { reason: 'LOG_TRUNCATED', offset: 5n, newOffset: 3n } })
    const resumed = modern.client.subscribe(name, 0, null, { ...PATIENT, groupId, autoCommit: false })
    for (const records of [failing, atTail, resumed])
      t.match(await rejection(records.next()), { code: 'LOG_TRUNCATED', offset: 5n, divergingOffset: 3n })

    const member = startMember(t, cluster.bootstrapServers, memberGroup, name, 'classic')
    await becomes(t, member.values, Array(5).fill('new'), 'the example of a group member goes back too')
    await member.stop()

    const [entry] = await committed(groupId, name)
    t.match(await kafka.read(rsp.epochEnds, req.offsetForLeaderEpoch(versions, [entry])), [
      { leaderEpoch: 0, endOffset: 3n },
    ])
    t.match(
      await kafka.read(rsp.fetched, req.fetchMany(versions, [entry])),
      [{ nextOffset: 8n, lastBatchEpoch: Number }],
      'a past epoch is no fence',
    )
    const checked = req.fetchMany(versions, [{ ...entry, lastFetchedEpoch: entry.leaderEpoch }])
    t.match(await kafka.read(rsp.fetched, checked), [{ nextOffset: 5n, divergingEpoch: { epoch: 0, endOffset: 3n } }])
  })

  await t.test('another cluster at the same address', async (t) => {
    const { name } = await kafka.topic()
    await kafka.write(name, Array(8).fill('old'))
    const { client, events, resets } = await watched(t)
    const [failing, resetting] = [undefined, 'earliest'].map((offsetReset) =>
      client.subscribe(name, 0, 0, { ...PATIENT, offsetReset }),
    )
    for (const records of [failing, resetting]) await take(records, 8)
    await cluster.replace()
    await kafka.ok(req.createTopics(versions, [{ name }]))
    await kafka.write(name, Array(11).fill('new'))
    t.equal(await client.publish(name, 0, {}), 11n)
    t.equal(events.filter(({ type }) => type === 'clusterChanged').length, 1)
    t.match(await rejection(failing.next()), { code: 'CLUSTER_CHANGED', offset: 8n })
    t.strictSame(valuesOf(await take(resetting, 1)), ['0 new'])
    t.match(resets(), [{ reason: 'CLUSTER_CHANGED' }])
  })
})
