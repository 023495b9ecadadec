import assert from 'node:assert/strict'
import { decodeBatches, encodeBatch, encodeControlBatch, stampBatch } from 'kafka-wire'
import { murmur2 } from 'kafka-wire/codec'
import { loadZstd } from 'kafka-wire/zstd'
import t from 'tap'
import { RELEASES } from '../../../scripts/kafka/jars.js'
import { toPlainJson } from '../../../scripts/kafka/oracle.js'
import { fromBase64, hex, range } from '../../support/bytes.js'
import { fetchOne } from '../../support/logs.js'
import { driverOf, startMock } from '../../support/mock.js'
import { Random } from '../../support/random.js'
import { needsKafka, startOracle } from '../../support/real.js'
import { FORMATS, sampleRecords, writable } from '../../support/records.js'

const PRODUCER = { producerId: 2n ** 53n + 1n, producerEpoch: 3, firstSequence: 2147483646, transactional: true }

for (const release of RELEASES) {
  t.test(`batches and Java ${release}`, needsKafka, async (t) => {
    const oracle = startOracle(t, release)

    /** Both sides must find the same in the bytes. Gives the records. */
    async function readAlike(bytes) {
      const theirs = await oracle.ask('readBatches', { bytes })
      const { batches } = decodeBatches(bytes)
      const ours = toPlainJson(batches).map((batch) =>
        Object.fromEntries(Object.keys(theirs[0]).map((key) => [key, batch[key]])),
      )
      assert.deepEqual(ours, theirs)
      return batches.flatMap(({ records }) => records)
    }

    const formats = [...FORMATS, { magic: 2, compression: 'zstd', codec: await loadZstd() }]
    for (const { magic, compression, codec = writable(compression) } of formats) {
      for (const [seed, count] of [1, 2, 7, 30, 400].entries()) {
        const baseOffset = [0n, 100n, 2n ** 40n][seed % 3]
        const records = sampleRecords(new Random(seed), magic, count, baseOffset)
        const options = { magic, baseOffset, ...(magic === 2 && seed % 2 ? PRODUCER : {}) }
        const ours = encodeBatch(records, { ...options, compression: codec })
        const theirs = fromBase64(await oracle.ask('writeBatch', { ...options, compression, records }))
        if (compression === 'none') assert.equal(hex(ours), hex(theirs))
        assert.deepEqual(await readAlike(ours), records)
        assert.deepEqual(await readAlike(theirs), records)
      }
      t.pass(`magic ${magic}, ${compression}`)
    }

    for (const { magic, compression } of FORMATS.filter(({ magic }) => magic > 0)) {
      const records = sampleRecords(new Random(9), magic, 5, 50n)
      const theirs = await oracle.ask('writeBatch', { magic, compression, records, baseOffset: 50, logAppendTime: 777 })
      t.strictSame(
        (await readAlike(fromBase64(theirs))).map(({ timestamp }) => timestamp),
        Array(5).fill(777n),
      )
    }

    const stamped = encodeBatch([{ value: 'v' }, {}], { compression: 'gzip' })
    stampBatch(stamped, {
      baseOffset: 9,
      partitionLeaderEpoch: 4,
      logAppendTime: 5,
      producerId: 1,
      producerEpoch: 2,
      firstSequence: 3,
    })
    t.hasStrict(await readAlike(stamped), [
      { offset: 9n, timestamp: 5n },
      { offset: 10n, timestamp: 5n },
    ])

    for (const outcome of ['commit', 'abort']) {
      const options = {
        producerId: 77n,
        producerEpoch: 5,
        coordinatorEpoch: 12,
        baseOffset: 40n,
        timestamp: 1787086231121n,
      }
      t.equal(
        hex(encodeControlBatch(outcome, options)),
        hex(fromBase64(await oracle.ask('writeMarker', { outcome, ...options }))),
      )
    }

    const cleanedByJava = async (bytes, kept, deleteHorizon) =>
      fromBase64(await oracle.ask('cleanBatches', { bytes, kept, deleteHorizon }))

    await t.test("encodeBatch writes what Java's log cleaner leaves", async (t) => {
      const HORIZON = 1790000000000n
      const records = ['a', null, 'c', 'd'].map((value, index) => ({
        key: `k${index}`,
        value,
        offset: BigInt(40 + index),
        timestamp: 1787086231121 + ((index * 300) % 700),
      }))
      for (const options of [{}, PRODUCER, { compression: 'gzip' }]) {
        for (const subset of range(0, 15)) {
          const kept = records.filter((_, index) => subset & (1 << index))
          const ours = encodeBatch(kept, {
            ...options,
            baseOffset: 40,
            lastOffsetDelta: 3,
            deleteHorizon: kept.includes(records[1]) ? HORIZON : undefined,
            maxTimestamp: kept.length === 0 ? records[2].timestamp : undefined,
          })
          const offsets = kept.map(({ offset }) => offset)
          const theirs = await cleanedByJava(encodeBatch(records, options), offsets, HORIZON)
          assert.deepEqual(await readAlike(ours), await readAlike(theirs))
          if (!options.compression || kept.length === 0) assert.equal(hex(ours), hex(theirs))
        }
      }
      const marker = { producerId: 77n, producerEpoch: 5, baseOffset: 40n, timestamp: 1787086231121n }
      const doomed = await cleanedByJava(encodeControlBatch('abort', marker), [40], HORIZON)
      t.equal(hex(encodeControlBatch('abort', { ...marker, deleteHorizon: HORIZON })), hex(doomed))
      t.equal(hex(encodeControlBatch('abort', { ...marker, empty: true })), hex(await cleanedByJava(doomed, [])))
    })

    await t.test(
      "the mock's compaction leaves the bytes that Java's does, and Java's consumer reads them",
      async (t) => {
        const configs = { 'cleanup.policy': 'compact', 'delete.retention.ms': 3_600_000 }
        const mock = await startMock(t, { clock: 'manual', topics: { a: { configs } } })
        const driver = await driverOf(t, mock)
        const stored = async () => (await fetchOne(driver, 'a', 0n)).records
        const consumed = async () => {
          const settings = { 'bootstrap.servers': mock.bootstrapServers, 'fetch.max.wait.ms': 10 }
          return (await oracle.ask('consume', { topic: 'a', settings })).map(({ offset }) => Number(offset))
        }
        const recordsOf = (keys) => [...keys].map((key, index) => ({ key, value: 'v', timestamp: Date.now() + index }))
        mock.produce('a', 0, recordsOf('abc'))
        mock.produce('a', 0, encodeBatch(recordsOf('ac'), { producerId: 9, producerEpoch: 0, firstSequence: 0 }))
        mock.produce('a', 0, recordsOf('ac'))
        mock.produce('a', 0, [{ key: 'd', value: null }])
        const written = await stored()
        mock.produce('a', 0, encodeBatch([], { lastOffsetDelta: 4 }))
        t.strictSame(await consumed(), range(0, 7))
        mock.truncateLog('a', 0, 8)
        mock.cleanLogs()
        const once = await stored()
        const horizon = decodeBatches(once).batches.at(-1).baseTimestamp
        t.equal(hex(once), hex(await cleanedByJava(written, [1, 5, 6, 7], horizon)))
        t.strictSame(await consumed(), [1, 5, 6, 7])
        mock.advanceTime(7_200_000)
        t.equal(hex(await stored()), hex(await cleanedByJava(once, [1, 5, 6])))
        t.strictSame(await consumed(), [1, 5, 6])
      },
    )

    const keys = range(0, 200).map((length) => new Random(length).bytes(length))
    t.strictSame(keys.map(murmur2), await Promise.all(keys.map((bytes) => oracle.ask('murmur2', { bytes }))))
  })
}
