import assert from 'node:assert/strict'
import { decodeBatches, encodeBatch, make, rsp } from 'kafka-wire'
import { mapRecords } from 'kafka-wire/rewrite'
import { ErrorCode, Produce } from 'kafka-wire/schemas'
import { loadZstd } from 'kafka-wire/zstd'
import t from 'tap'
import { NEWEST, RELEASES } from '../../scripts/kafka/jars.js'
import { toPlainJson } from '../../scripts/kafka/oracle.js'
import { fromBase64, joined, text, utf8, viewOf } from '../support/bytes.js'
import { refusesValue } from '../support/errors.js'
import { LiveKafka } from '../support/live-kafka.js'
import { Random } from '../support/random.js'
import { needsKafka, startOracle } from '../support/real.js'
import { CODECS, FORMATS, mended, sampleRecords, writable } from '../support/records.js'

const PRODUCER = { producerId: 2n ** 53n + 1n, producerEpoch: 3, firstSequence: 2147483646, transactional: true }
const DELETE_HORIZON = 0x40
const codecs = { zstd: await loadZstd() }

/** Which of a batch's six records are kept. */
const KEEPS = [[0, 1, 2, 3, 4, 5], [1, 2, 3, 4, 5], [0, 2, 3], [4], []]

for (const release of RELEASES) {
  t.test(`Java ${release} finds only the mapper's changes`, needsKafka, async (t) => {
    const oracle = startOracle(t, release)
    const read = async (bytes) => (await oracle.ask('readBatches', { bytes })).map(({ crc, ...batch }) => batch)

    /** What Java must read, given what it read before. */
    function expected(batch, offsets) {
      if (batch.control) return [batch]
      const records = batch.records
        .filter(({ offset }) => offsets.includes(offset))
        .map((record) => ({ ...record, value: toPlainJson(utf8(`new ${record.offset}`)) }))
      if (records.length === 0) return batch.magic < 2 ? [] : [{ ...batch, compression: 'none', records }]
      const maxTimestamp = records.map(({ timestamp }) => timestamp).reduce((a, b) => (BigInt(a) > BigInt(b) ? a : b))
      const ends = { baseOffset: records[0].offset, nextOffset: String(BigInt(records.at(-1).offset) + 1n) }
      return [{ ...batch, maxTimestamp, records, ...(batch.magic < 2 && ends) }]
    }

    async function check(bytes, records) {
      const before = await read(bytes)
      for (const keep of KEEPS) {
        const offsets = keep.map((index) => String(records[index].offset))
        const mapper = ({ offset }) => (offsets.includes(String(offset)) ? { value: `new ${offset}` } : null)
        const mapped = mapRecords(bytes, mapper, { codecs })
        assert.deepEqual(
          await read(mapped),
          before.flatMap((batch) => expected(batch, offsets)),
        )
        // The oracle does not tell these.
        const horizons = (log) =>
          decodeBatches(log)
            .batches.filter(({ magic }) => magic === 2)
            .map(({ hasDeleteHorizon, baseTimestamp }) => [hasDeleteHorizon, baseTimestamp])
        // A batch that is emptied has neither, as after Kafka's compaction.
        const wanted = horizons(bytes).map((horizon, index) =>
          keep.length === 0 && index === 0 && decodeBatches(bytes).batches[0].magic === 2 ? [false, -1n] : horizon,
        )
        assert.deepEqual(horizons(mapped), wanted)
      }
    }

    const marker = { ...PRODUCER, outcome: 'commit', baseOffset: 9000, timestamp: 5, coordinatorEpoch: 2 }
    const commit = fromBase64(await oracle.ask('writeMarker', marker))
    for (const [seed, { magic, compression }] of FORMATS.entries()) {
      const records = sampleRecords(new Random(seed), magic, 6, 100n)
      const options = { magic, compression, records, baseOffset: 100 }
      const write = async (more) =>
        fromBase64(
          await oracle.ask('writeBatch', {
            ...options,
            ...(magic === 2 && { ...PRODUCER, partitionLeaderEpoch: 4 }),
            ...more,
          }),
        )
      await check(joined(await write(), commit), records)
      if (magic > 0) {
        const appended = await write({ logAppendTime: 777 })
        await check(appended, records)
        refusesValue(t, () => mapRecords(appended, () => ({ timestamp: 1 })), 'batches[0].records[0].timestamp')
      }
      if (magic === 2) {
        const cleaned = await write()
        viewOf(cleaned).setInt16(21, viewOf(cleaned).getInt16(21) | DELETE_HORIZON)
        await check(mended(cleaned), records)
      }
      t.pass(`magic ${magic}, ${compression}`)
    }
  })
}

t.test('a broker takes what is renumbered, and no gaps', needsKafka, async (t) => {
  const kafka = await LiveKafka.start(t, NEWEST)
  const topic = await kafka.topic()
  const produce = async (records) => {
    const topicData = [{ name: topic.name, partitionData: [{ index: 0, records }] }]
    const request = make(Produce, 9, { acks: -1, timeoutMs: 30_000, topicData })
    return rsp.errors(request, await kafka.ask(request)).map(({ error }) => error.errorCode)
  }
  const batchOf = (values, options) =>
    encodeBatch(
      values.map((value) => ({ value })),
      options,
    )
  const shouting = ({ value }) => (text(value) === 'drop' ? null : { value: text(value).toUpperCase() })

  for (const name of CODECS) {
    const batch = batchOf(['drop', 'a', 'drop', name, 'drop'], { compression: writable(name) })
    t.strictSame(await produce(mapRecords(batch, shouting, { codecs })), [ErrorCode.INVALID_RECORD])
    t.strictSame(await produce(mapRecords(batch, shouting, { codecs, renumber: true })), [])
  }
  const { producerId, producerEpoch } = await kafka.txn(1, null)
  for (const firstSequence of [0, 2]) {
    const batch = batchOf(['x', 'y'], { producerId, producerEpoch, firstSequence })
    t.strictSame(await produce(mapRecords(batch, shouting, { renumber: true })), [])
  }
  t.strictSame(await kafka.values(topic), [...CODECS.flatMap((name) => ['A', name.toUpperCase()]), ...'XYXY'])
})
