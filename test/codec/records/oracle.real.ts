import assert from 'node:assert/strict'
import { decodeBatches, encodeBatch, encodeControlBatch, stampBatch } from 'kafka-wire'
import { murmur2 } from 'kafka-wire/codec'
import { loadZstd } from 'kafka-wire/zstd'
import t from 'tap'
import { RELEASES } from '../../../scripts/kafka/jars.js'
import { toPlainJson } from '../../../scripts/kafka/oracle.js'
import { fromBase64, hex, range } from '../../support/bytes.js'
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

    const keys = range(0, 200).map((length) => new Random(length).bytes(length))
    t.strictSame(keys.map(murmur2), await Promise.all(keys.map((bytes) => oracle.ask('murmur2', { bytes }))))
  })
}
