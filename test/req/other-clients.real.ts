import { execFileSync } from 'node:child_process'
import { partitionFor, req, rsp } from 'kafka-wire'
import { toPlainJson } from '../../scripts/kafka/oracle.js'
import { range, text, utf8 } from '../support/bytes.js'
import { onEachRelease } from '../support/live-kafka.js'
import { Random } from '../support/random.js'
import { needsProgram, startOracle } from '../support/real.js'
import { CODECS, sampleRecords, writable } from '../support/records.js'

// More than one block of each codec.
const LINES = range(0, 999).map((index) => [`key-${index}`, `é ${index} ${'payload '.repeat(20)}`])

onEachRelease("other people's clients", async (t, kafka) => {
  const { bootstrapServers } = kafka.cluster
  const codecsIn = async (topic) => {
    const [{ batches }] = await kafka.read(rsp.fetched, req.fetch(kafka.versions, topic, 0, 0))
    return batches.map(({ compression }) => compression)
  }

  await t.test('kcat', needsProgram('kcat', '-V'), async (t) => {
    const kcat = (topic, args, input) =>
      execFileSync('kcat', ['-b', bootstrapServers, '-t', topic.name, '-p', '0', '-q', ...args], {
        input,
        encoding: 'utf8',
        timeout: 60_000,
      })
    const readBy = (topic, format) =>
      kcat(topic, ['-C', '-e', '-X', 'check.crcs=true', '-X', 'fetch.wait.max.ms=20', '-f', format])

    for (const compression of CODECS) {
      const ours = await kafka.topic()
      const records = LINES.map(([key, value]) => ({
        key,
        value,
        headers: { a: '1', b: '2' },
        timestamp: 1787086231121,
      }))
      await kafka.ok(req.produce(kafka.versions, ours, 0, records, { compression: writable(compression) }))
      const expected = LINES.map(([key, value], offset) => `${offset}|1787086231121|a=1,b=2|${key}|${value}\n`).join('')
      t.ok(readBy(ours, '%o|%T|%h|%k|%s\n') === expected, `it reads our ${compression}`)

      const theirs = await kafka.topic()
      const input = LINES.map((line) => `${line.join('|')}\n`).join('')
      kcat(theirs, ['-P', '-K', '|', '-H', 'a=1', '-H', 'a=2', '-z', compression, '-X', 'linger.ms=200'], input)
      const found = (await kafka.records(theirs)).map(({ key, value, headers }) => [
        text(key),
        text(value),
        headers.map((h) => text(h.value)).join(),
      ])
      t.strictSame(
        found,
        LINES.map((line) => [...line, '1,2']),
        `we read its ${compression}`,
      )
      // librdkafka before 2.6 sends no lz4 to a broker that lacks the oldest versions, and says nothing.
      t.match(await codecsIn(theirs), [compression === 'lz4' ? /lz4|none/ : compression])
    }

    const [topic, txn] = [await kafka.topic(), await kafka.txn()]
    for (const [firstSequence, outcome] of ['abort', 'commit'].entries()) {
      await kafka.ok(req.addPartitionsToTxn(kafka.versions, txn, [{ topic, partition: 0 }]))
      await kafka.write(topic, [outcome], { txn, firstSequence })
      await kafka.ok(req.endTxn(kafka.versions, txn, outcome))
    }
    await kafka.records(topic)
    t.equal(readBy(topic, '%s\n'), 'commit\n', 'it sees only what we committed')
  })

  await t.test('Java', async (t) => {
    const oracle = startOracle(t, kafka.release)
    const produce = (topic, records, settings, outcome) =>
      oracle.ask('produce', {
        topic: topic.name,
        records,
        outcome,
        settings: { 'bootstrap.servers': bootstrapServers, ...settings },
      })

    for (const compression of CODECS) {
      const records = sampleRecords(new Random(1), 2, 200).map((record, index) => ({
        ...record,
        offset: BigInt(index),
        timestamp: BigInt(1e12 - index),
      }))
      const [ours, theirs] = [await kafka.topic(), await kafka.topic()]
      await produce(theirs, records, { 'compression.type': compression, 'batch.size': 500_000, 'linger.ms': 5000 })
      t.strictSame(toPlainJson(await kafka.records(theirs)), toPlainJson(records), `we read its ${compression}`)
      t.equal((await codecsIn(theirs))[0], compression)

      await kafka.ok(req.produce(kafka.versions, ours, 0, records, { compression: writable(compression) }))
      const settings = { 'bootstrap.servers': bootstrapServers, 'fetch.max.wait.ms': 20 }
      t.strictSame(
        await oracle.ask('consume', { topic: ours.name, settings }),
        toPlainJson(records),
        `it reads our ${compression}`,
      )
    }

    const topic = await kafka.topic()
    for (const [value, outcome] of [
      ['a', 'commit'],
      ['b', 'abort'],
      ['c', 'commit'],
    ]) {
      await produce(topic, [{ value: utf8(value) }], { 'transactional.id': 'java' }, outcome)
    }
    t.strictSame(await kafka.values(topic), ['a', 'c'], 'we see only what it committed')

    const keys = LINES.slice(0, 100).map(([key]) => key)
    const partitions = await produce(
      await kafka.topic(7),
      keys.map((key) => ({ key: utf8(key) })),
    )
    t.strictSame(
      keys.map((key) => partitionFor(key, 7)),
      partitions,
      'both pick the same partitions',
    )
  })
})
