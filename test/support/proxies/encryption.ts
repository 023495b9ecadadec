import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { readFileSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { ErrorCode, decodeBatches, req, rsp } from 'kafka-wire'
import { connect } from 'kafka-wire/node'
import { Fetch, Produce, apis, fieldsOf } from 'kafka-wire/schemas'
import { fromBase64, range, text, utf8 } from '../bytes.js'
import { becomes, eventually } from '../eventually.js'
import { closedAfter, kcat, startExample } from './example.js'

const CODECS = ['none', 'gzip', 'snappy', 'lz4', 'zstd']
const MARK = 'plain text'

const holdsRecords = (fields) => fields.some((field) => field.type === 'records' || holdsRecords(field.fields ?? []))

export async function encryptionSuite(t, kafka, oracle) {
  const { address, output } = await startExample(t, 'encrypting-proxy', kafka, {
    RECORD_KEY: randomBytes(32).toString('hex'),
  })
  const driver = await closedAfter(t, connect(address))
  const proxied = { 'bootstrap.servers': address, 'fetch.max.wait.ms': 50 }

  /** `pairs` are keys and values. */
  const produce = (topic, pairs, outcome, codec = 'none') =>
    oracle.ask('produce', {
      settings: { ...proxied, 'transactional.id': topic, 'compression.type': codec, 'retry.backoff.ms': 10 },
      topic,
      outcome,
      records: pairs.map(([key, value]) => ({ key: utf8(key), value: value === null ? null : utf8(value) })),
    })
  async function consume(topic, level) {
    const records = await oracle.ask('consume', { topic, settings: { ...proxied, 'isolation.level': level } })
    return records.map(({ key, value }) => [key, value].map((data) => (data === null ? null : text(fromBase64(data)))))
  }
  async function storedBatches(topic) {
    const { responses } = await kafka.ok(req.fetch(12, topic, 0, 0, { isolationLevel: 'read_uncommitted' }))
    return decodeBatches(responses[0].partitions[0].records).batches.filter(({ control }) => !control)
  }
  /** The files could hide it under a codec, so the records are searched too. */
  async function holdsPlainText(topic) {
    const folder = join(kafka.cluster.dataFolder(1), `${topic}-0`)
    const values = (await storedBatches(topic)).flatMap(({ records }) => records.flatMap(({ value }) => value ?? []))
    const files = await eventually(() => readdirSync(folder).map((name) => readFileSync(join(folder, name))))
    return [...values, ...files].some((bytes) => Buffer.from(bytes).includes(MARK))
  }

  await t.test("Java's transactions, with each codec", async (t) => {
    const { name: topic } = await kafka.topic()
    const [committed, all] = [[], []]
    for (const codec of CODECS) {
      for (const outcome of ['abort', 'commit']) {
        const pairs = [
          ...range(1, 20).map((n) => [`${n}`, `${MARK} ${codec} ${outcome} ${n}`]),
          ['empty', ''],
          ['gone', null],
        ]
        await produce(topic, pairs, outcome, codec)
        all.push(...pairs)
        if (outcome === 'commit') committed.push(...pairs)
      }
    }
    await kafka.records(topic)
    t.strictSame(await consume(topic, 'read_committed'), committed)
    t.strictSame(await consume(topic, 'read_uncommitted'), all)
    t.strictSame([...new Set((await storedBatches(topic)).map(({ compression }) => compression))], CODECS)
    t.equal(await holdsPlainText(topic), false)
  })

  await t.test('a compacted topic', async (t) => {
    const configs = { 'cleanup.policy': 'compact', 'min.cleanable.dirty.ratio': '0', 'segment.ms': '1' }
    const { name: topic } = await kafka.topic(1, { configs })
    const value = (word) => `${MARK} ${word}`
    const first = ['replaced', 'kept', 'deleted'].map((key) => [key, value('first')])
    const second = [
      ['replaced', value('second')],
      ['deleted', null],
    ]
    await produce(topic, first, 'commit', 'zstd')
    await produce(topic, [['kept', value('aborted')]], 'abort', 'gzip')
    await produce(topic, second, 'commit', 'lz4')
    // The cleaner leaves the active segment alone.
    await produce(topic, [['last', value('last')]], 'commit')
    const stored = async () =>
      (await storedBatches(topic)).flatMap(({ records }) => records.map(({ key }) => text(key)))
    await becomes(t, stored, ['kept', 'replaced', 'deleted', 'last'], 'the cleaner has run')
    t.hasStrict((await storedBatches(topic))[0], { recordCount: 1, lastOffsetDelta: 2 }, 'and left gaps in a batch')
    await kafka.records(topic)
    t.strictSame(await consume(topic, 'read_committed'), [first[1], ...second, ['last', value('last')]])
    t.equal(await holdsPlainText(topic), false)
  })

  const fetched = async (version, topic, offset, options) =>
    (await driver.request(req.fetch(version, topic, 0, offset, options))).responses[0].partitions[0]
  const valuesOf = ({ records }) =>
    decodeBatches(records).batches.flatMap((batch) => batch.records.map(({ value }) => text(value)))
  const share = (topic, count) => oracle.ask('share', { settings: { ...proxied, 'group.id': topic }, topic, count })
  async function sharedTopic() {
    const topic = await kafka.topic()
    const configs = { 'share.auto.offset.reset': 'earliest' }
    await kafka.ok(req.incrementalAlterConfigs(kafka.versions, [{ type: 'group', name: topic.name, configs }]))
    return topic
  }

  await t.test('every way for records in and out', async (t) => {
    const carriers = apis.filter(
      (api) => driver.versions.range(api) && [api.request, api.response].map(fieldsOf).some(holdsRecords),
    )
    t.strictSame(
      carriers.map(({ name }) => name),
      ['Produce', 'Fetch', 'ShareFetch'],
    )

    const topic = await sharedTopic()
    const values = []
    for (const version of kafka.versionsOf(Produce, { min: 3 })) {
      for (const acks of [0, -1]) {
        values.push(`${MARK} v${version} acks ${acks}`)
        await driver.request(req.produce(version, topic, 0, [{ value: values.at(-1) }], { acks }))
      }
    }
    for (const version of kafka.versionsOf(Fetch))
      t.strictSame(valuesOf(await fetched(version, topic, 0)), values, `Fetch v${version}`)
    const cut = await fetched(12, topic, 0, { partitionMaxBytes: 200 })
    t.strictSame([valuesOf(cut), cut.records.length < 100], [[values[0]], true], 'a cut-off batch is left out')
    t.strictSame(await share(topic.name, values.length), values, "Java's share consumer")

    const session = await driver.request(
      req.fetch(12, topic, 0, values.length, { maxWaitMs: 0, sessionId: 0, sessionEpoch: 0 }),
    )
    await driver.request(req.produce(9, topic, 0, [{ value: MARK }]))
    const incremental = req.fetchMany(12, [], { sessionId: session.sessionId, sessionEpoch: 1 })
    t.strictSame(valuesOf((await driver.request(incremental)).responses[0].partitions[0]), [MARK], 'a fetch session')
    t.equal(await holdsPlainText(topic.name), false)
    t.equal(output.stderr, '')
  })

  await t.test("only the topics that are named, though Java's clients send only ids", async (t) => {
    const [payroll, open] = [(await sharedTopic()).name, (await sharedTopic()).name]
    const env = { RECORD_KEY: randomBytes(32).toString('hex') }
    const { address } = await startExample(t, 'encrypting-proxy', kafka, env, ['--topic', payroll])
    for (const topic of [payroll, open]) {
      const settings = { ...proxied, 'bootstrap.servers': address }
      await oracle.ask('produce', { settings, topic, records: [{ value: utf8(MARK) }] })
      t.equal(await holdsPlainText(topic), topic === open)
      const consumed = await oracle.ask('consume', { settings, topic })
      t.strictSame(
        consumed.map(({ value }) => text(fromBase64(value))),
        [MARK],
      )
      t.strictSame(await oracle.ask('share', { settings: { ...settings, 'group.id': topic }, topic, count: 1 }), [MARK])
    }
  })

  await t.test("librdkafka's full batches need one of the settings in the start-up line", async (t) => {
    const [, topicLimit, batchSize] = /max\.message\.bytes=(\d+).* (batch\.size=\d+)/.exec(output.stdout)
    async function send(count, bytes, configs, ...flags) {
      const { name } = await kafka.topic(1, { configs })
      // The linger lets the batches fill however slow the machine is.
      const args = ['-b', address, '-P', '-t', name, '-X', 'linger.ms=500', ...flags]
      await kcat(t, args, `${'x'.repeat(bytes)}\n`.repeat(count))
      const [{ offset }] = await kafka.read(rsp.offsets, req.listOffsets(kafka.versions, name, 0, 'latest'))
      return Number(offset)
    }
    await t.rejects(send(10_000, 100, {}), /Message size too large/)
    // These sizes put the most records into the fullest batch.
    t.equal(await send(20_000, 90, { 'max.message.bytes': topicLimit }), 20_000)
    t.equal(await send(20_000, 60, {}, '-X', batchSize), 20_000)
  })

  await t.test('what does not decrypt is an error', async (t) => {
    const genuine = await kafka.topic()
    await driver.request(req.produce(9, genuine, 0, [{ key: 'key', value: MARK }]))
    const [{ value }] = await kafka.records(genuine.name)
    const forgeries = {
      'plain text': { key: 'key', value: MARK.repeat(9) },
      'an empty value': { key: 'key', value: '' },
      'a flipped bit': { key: 'key', value: value.with(12, value[12] ^ 1) },
      "another key's value": { key: 'other', value },
    }
    const topic = await sharedTopic()
    for (const [offset, [what, record]] of Object.entries(forgeries).entries()) {
      await kafka.ok(req.produce(9, topic, 0, [record]))
      const { errorCode, records } = await fetched(12, topic, offset)
      t.strictSame([errorCode, records.length], [ErrorCode.CORRUPT_MESSAGE, 0], what)
    }
    t.equal(await holdsPlainText(topic.name), true, 'the search for plain text finds it where it is')
    await t.rejects(consume(topic.name, 'read_committed'), /corrupt/i, "Java's consumer")
    await t.rejects(share(topic.name, 1), /corrupt/i, "Java's share consumer")
    const both = await driver.request(
      req.fetchMany(
        12,
        [topic, genuine].map((topic) => ({ topic, partition: 0, offset: 0 })),
      ),
    )
    t.strictSame(
      both.responses.map(({ partitions }) => valuesOf(partitions[0])),
      [[], [MARK]],
      'other partitions are served',
    )
    await eventually(() => assert.match(output.stderr, /Cannot decrypt partition 0/))
  })
}
