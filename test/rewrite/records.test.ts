import { decodeBatches, encodeBatch } from 'kafka-wire'
import { mapRecords } from 'kafka-wire/rewrite'
import { loadZstd } from 'kafka-wire/zstd'
import t from 'tap'
import { legacyWrapper } from '../support/field-frames.js'
import { hex, joined, range, text, utf8, viewOf } from '../support/bytes.js'
import { refusesBytes, refusesValue } from '../support/errors.js'
import { Random } from '../support/random.js'
import { FORMATS, emptied, marker, mended, sampleRecords, txnData, writable, writesZstd } from '../support/records.js'

const PRODUCER = { producerId: 7, producerEpoch: 1, firstSequence: 5 }
const batchOf = (values, options) =>
  encodeBatch(
    values.map((value) => ({ value, timestamp: 1000 })),
    options,
  )
const recordsIn = (bytes) => decodeBatches(bytes).batches.flatMap(({ records }) => records)
const valuesIn = (bytes) => recordsIn(bytes).map(({ offset, value }) => `${offset}:${text(value)}`)
const without = (unwanted) => (record) => (text(record.value) === unwanted ? null : record)

t.test('a batch that does not change is not written again, and the input never changes', async (t) => {
  for (const { magic, compression } of FORMATS) {
    const bytes = encodeBatch(sampleRecords(new Random(1), magic, 9, 40n), {
      magic,
      compression: writable(compression),
    })
    const before = hex(bytes)
    const same = mapRecords(bytes, (record) => ({ ...record }))
    t.ok(same.buffer === bytes.buffer && hex(same) === before, `magic ${magic}, ${compression}`)
    mapRecords(bytes, () => null)
    t.equal(hex(bytes), before)
  }
})

t.test('a field that is assigned to is a change, and one that is left out is kept', async (t) => {
  const bytes = encodeBatch([{ key: 'k', value: 'v', headers: { a: '1' }, timestamp: 5, offset: 3 }])
  const [original] = recordsIn(bytes)
  const mappedBy = (mapper) => recordsIn(mapRecords(bytes, mapper))[0]
  t.strictSame(
    mappedBy(() => ({ value: null })),
    { ...original, value: null },
  )
  t.equal(text(mappedBy((record) => Object.assign(record, { key: utf8('new') })).key), 'new')
  t.equal(mappedBy((record) => ((record.headers[0].key = 'b'), record)).headers[0].key, 'b')
  t.strictSame(mappedBy((record) => (record.headers.pop(), record)).headers, [])
  t.equal(decodeBatches(mapRecords(bytes, () => ({ timestamp: 9 }))).batches[0].maxTimestamp, 9n)
})

t.test('a cut-off last batch is left out, wherever it is cut', async (t) => {
  const [first, last] = [batchOf(['a']), batchOf(['secret'], { baseOffset: 1 })]
  const results = range(0, last.length - 1).map((length) =>
    hex(mapRecords(joined(first, last.subarray(0, length)), (record) => record)),
  )
  t.strictSame(new Set(results), new Set([hex(first)]))
})

t.test('markers and empty batches skip the mapper', async (t) => {
  const rest = joined(marker('abort', 1), emptied(marker('commit', 2)), emptied(txnData(3)))
  const seen = []
  const mapped = mapRecords(
    joined(txnData(0), rest),
    ({ offset }, batch) => (seen.push([offset, batch.producerId]), null),
  )
  t.strictSame(seen, [[0n, 7n]])
  t.equal(hex(mapped.subarray(61)), hex(rest))
})

t.test('a stored record with a negative time is still mapped', async (t) => {
  const bytes = batchOf(['a'])
  viewOf(bytes).setBigInt64(27, -5n)
  t.hasStrict(recordsIn(mapRecords(mended(bytes), () => ({ value: 'b' }))), [{ timestamp: -5n, value: utf8('b') }])
})

t.test('renumber', async (t) => {
  const renumber = { renumber: true }
  const closed = mapRecords(batchOf(['a', 'b', 'c']), without('b'), renumber)
  t.equal(hex(closed), hex(batchOf(['a', 'c'])))
  t.strictSame(valuesIn(mapRecords(mapRecords(batchOf(['a', 'b', 'c']), without('a')), without(''), renumber)), [
    '0:b',
    '1:c',
  ])
  t.equal(mapRecords(batchOf(['a']), without('a'), renumber).length, 0)
  const idempotent = batchOf(['a', 'b'], PRODUCER)
  refusesValue(t, () => mapRecords(idempotent, without('b'), renumber), 'batches[0].records[1]', /producer id/)
  t.equal(hex(mapRecords(idempotent, () => ({ value: 'x' }), renumber)), hex(batchOf(['x', 'x'], PRODUCER)))
})

t.test("the options are the decoder's, and a codec also writes", async (t) => {
  const zstd = await loadZstd()
  const bytes = batchOf(['a', 'b'], { compression: zstd })
  let writes = 0
  const compress = (content, magic) => (writes++, zstd.compress(content, magic))
  const codecs = { zstd: { decompress: zstd.decompress, compress } }
  t.strictSame([valuesIn(mapRecords(bytes, without('a'), { codecs })), writes], [['1:b'], 1])
  if (!writesZstd) refusesValue(t, () => mapRecords(bytes, without('a')), 'batches[0].compression', /codecs: \{ zstd/)
  refusesBytes(t, () => mapRecords(bytes, without('a'), { maxDecompressedBytes: 3 }), 'batches[0].records')

  const damaged = batchOf(['a', 'b'])
  damaged[17] ^= 1
  refusesBytes(t, () => mapRecords(damaged, without('a')), 'batches[0].crc')
})

t.test('errors name the record as it stood', async (t) => {
  const bytes = joined(batchOf(['a']), batchOf(['b', 'c'], { baseOffset: 1 }))
  const giving = (result) => () => mapRecords(bytes, ({ offset }) => (offset === 2n ? result : null))
  refusesValue(t, giving(undefined), 'batches[1].records[1]', /null to drop/)
  refusesValue(t, giving(Promise.resolve({})), 'batches[1].records[1]', /a Promise/)
  refusesValue(t, giving({ value: 5 }), 'batches[1].records[1].value')
  refusesValue(t, giving({ valeu: 'v' }), 'batches[1].records[1].valeu', /did you mean value/)
  refusesValue(t, giving({ offset: 9 }), 'batches[1].records[1].offset')
  refusesValue(t, giving({ timestamp: -2 }), 'batches[1].records[1].timestamp')
  const legacy = batchOf(['a'], { magic: 1 })
  refusesValue(t, () => mapRecords(legacy, () => ({ headers: { a: 'b' } })), 'batches[0].records[0].headers')
  refusesValue(t, () => mapRecords(bytes, without('a'), { renumbr: true }), 'renumbr')
  refusesValue(t, () => mapRecords(null, without('a')), 'bytes')
})

t.test('a bad CRC is never made good, even with checkCrc off', async (t) => {
  const damaged = (magic) => {
    const batch = encodeBatch([{ value: 'value' }], { magic })
    batch[batch.length - 2] ^= 1
    return batch
  }
  const options = { checkCrc: false }
  const changed = (record) => ({ ...record, key: 'new' })
  for (const bytes of [damaged(0), damaged(1), damaged(2), legacyWrapper(1, 0, damaged(1))]) {
    t.throws(() => mapRecords(bytes, changed, options), { code: 'BAD_CRC' })
    t.strictSame(
      mapRecords(bytes, (record) => record, options),
      bytes,
      'unchanged, it keeps its bad CRC',
    )
  }
  t.throws(() => mapRecords(damaged(2), () => null, options), { code: 'BAD_CRC' })
  t.equal(decodeBatches(mapRecords(encodeBatch([{}]), changed, options)).batches[0].records[0].key.length, 3)
})
