import { decodeBatches, encodeBatch, encodeControlBatch, scanBatches, stampBatch } from 'kafka-wire'
import Long from 'long'
import t from 'tap'
import { hex, joined, text, utf8 } from '../../support/bytes.js'
import { refusesValue } from '../../support/errors.js'

const only = (bytes) => decodeBatches(bytes).batches[0]
const recordBytes = (records) => hex(encodeBatch(records).subarray(61))

t.test('null is length -1, and empty is 0', async (t) => {
  t.equal(recordBytes([{ key: null, value: '' }]), '0c000000010000')
  t.equal(recordBytes([{ key: new Uint8Array(0), headers: { a: null, b: '' } }]), '18000000000104026101026200')
})

t.test('headers keep their order and their duplicates', async (t) => {
  const headers = [
    ['a', '1'],
    ['b', '2'],
    ['a', '3'],
  ]
  const [record] = only(encodeBatch([{ headers: headers.map(([key, value]) => ({ key, value })) }])).records
  t.strictSame(
    record.headers.map(({ key, value }) => [key, text(value)]),
    headers,
  )
})

t.test('a string is its UTF-8', async (t) => {
  for (const value of ['a', 'é', '\ufeff😀'.repeat(40), 'a'.repeat(5000), `${'a'.repeat(200)}é`]) {
    const asText = { key: value, value, headers: { [value]: value }, timestamp: 1 }
    const asBytes = {
      key: utf8(value),
      value: utf8(value),
      headers: [{ key: value, value: utf8(value) }],
      timestamp: 1,
    }
    t.ok(recordBytes([asText, asText]) === recordBytes([asBytes, asBytes]), value.slice(0, 5))
  }
})

t.test('times', async (t) => {
  for (const times of [
    [1787086231121n, 0n],
    [0n, 1787086231121n],
    [-1n, 2n ** 63n - 1n],
    [2n ** 53n + 1n, 2n ** 53n],
  ]) {
    for (const magic of [1, 2]) {
      const batch = only(
        encodeBatch(
          times.map((timestamp) => ({ timestamp })),
          { magic, compression: 'gzip' },
        ),
      )
      t.strictSame(
        batch.records.map(({ timestamp }) => timestamp),
        times,
      )
      t.equal(batch.maxTimestamp, times[0] > times[1] ? times[0] : times[1])
    }
  }
  t.equal(
    recordBytes([{ timestamp: 5 }, { timestamp: Long.fromInt(7) }]),
    recordBytes([{ timestamp: 5n }, { timestamp: 7n }]),
  )
  const before = Date.now()
  const { timestamp } = only(encodeBatch([{}])).records[0]
  t.ok(before <= timestamp && timestamp <= Date.now(), 'the default is now')
  t.equal(only(encodeBatch([{}], { magic: 0 })).records[0].timestamp, -1n)
})

t.test('offsets', async (t) => {
  const offsets = (records, options) => only(encodeBatch(records, options)).records.map(({ offset }) => offset)
  t.strictSame(offsets([{}, {}], { baseOffset: 10 }), [10n, 11n])
  t.strictSame(offsets([{ offset: 5 }, {}, { offset: 9n }]), [5n, 6n, 9n])
  t.strictSame(offsets([{ offset: 12 }], { baseOffset: 10 }), [12n])
  refusesValue(t, () => encodeBatch([{ offset: 5 }, { offset: 5 }]), 'records[1].offset', /at least 6/)
  refusesValue(t, () => encodeBatch([{ offset: 5 }], { baseOffset: 6 }), 'records[0].offset', /at least 6/)
  refusesValue(t, () => encodeBatch([{}, { offset: 2 ** 31 }]), 'records[1].offset', /too far/)
  refusesValue(t, () => encodeBatch([{}, {}], { baseOffset: 2n ** 63n - 1n }), 'baseOffset')
})

t.test('what an old magic cannot carry is an error', async (t) => {
  for (const magic of [0, 1]) {
    refusesValue(t, () => encodeBatch([{}, { headers: { a: 'b' } }], { magic }), 'records[1].headers', /needs magic 2/)
    refusesValue(
      t,
      () => encodeBatch([{}], { magic, producerId: 1, producerEpoch: 0, firstSequence: 0 }),
      'producerId',
      /magic 2/,
    )
    refusesValue(t, () => encodeBatch([{}], { magic, compression: 'zstd' }), 'compression', /magic 2/)
    t.equal(only(encodeBatch([{ headers: [], timestamp: -1 }], { magic })).magic, magic)
  }
  refusesValue(t, () => encodeBatch([{ timestamp: 5 }], { magic: 0 }), 'records[0].timestamp', /needs magic 1/)
})

t.test('a wrong record or option is named', async (t) => {
  const cases = [
    [[], {}, 'records'],
    [null, {}, 'records'],
    [['text'], {}, 'records[0]'],
    [[utf8('text')], {}, 'records[0]'],
    [[{}, { value: 7 }], {}, 'records[1].value'],
    [[{ value: { json: true } }], {}, 'records[0].value'],
    [[{ key: '\udc00' }], {}, 'records[0].key'],
    [[{ vaule: 'x' }], {}, 'records[0].vaule'],
    [[{ partition: 3 }], {}, 'records[0].partition'],
    [[{ timestamp: '5' }], {}, 'records[0].timestamp'],
    [[{ timestamp: 1.5 }], {}, 'records[0].timestamp'],
    [[{ timestamp: -2 }], {}, 'records[0].timestamp'],
    [[{ headers: new Map([['a', 'b']]) }], {}, 'records[0].headers'],
    [[{ headers: { a: undefined } }], {}, 'records[0].headers.a'],
    [[{ headers: [{ key: null, value: 'b' }] }], {}, 'records[0].headers[0].key'],
    [[{ headers: [{ key: 'a', vaule: 'b' }] }], {}, 'records[0].headers[0].vaule'],
    [[{}], { magic: 3 }, 'magic'],
    [[{}], { compression: 'brotli' }, 'compression'],
    [[{}], { compression: 'toString' }, 'compression'],
    [[{}], { compression: Promise.resolve() }, 'compression'],
    [[{}], { compresion: 'gzip' }, 'compresion'],
    [[{}], { producerId: 1, producerEpoch: 0 }, 'firstSequence'],
    [[{}], { producerId: 1, firstSequence: 0 }, 'producerEpoch'],
    [[{}], { firstSequence: 0 }, 'producerId'],
    [[{}], { transactional: true }, 'producerId'],
  ]
  for (const [records, options, path] of cases) refusesValue(t, () => encodeBatch(records, options), path)
  refusesValue(t, () => encodeControlBatch('comit', { producerId: 1, producerEpoch: 0 }), 'outcome')
  refusesValue(t, () => encodeControlBatch('commit', { producerEpoch: 0 }), 'producerId')
})

t.test('stampBatch sets fields in place, and mends the CRC', async (t) => {
  const bytes = Buffer.from(encodeBatch([{ timestamp: 1 }, { timestamp: 2 }], { compression: 'lz4' }))
  const fields = { baseOffset: 40n, partitionLeaderEpoch: 3, producerId: 9n, producerEpoch: 2, firstSequence: 5 }
  stampBatch(bytes, { ...fields, logAppendTime: 777 })
  t.hasStrict(only(bytes), { ...fields, timestampType: 'log_append_time', compression: 'lz4', nextOffset: 42n })
  t.strictSame(
    only(bytes).records.map(({ offset, timestamp }) => [offset, timestamp]),
    [
      [40n, 777n],
      [41n, 777n],
    ],
  )

  const before = hex(bytes)
  refusesValue(t, () => stampBatch(bytes, { baseOffset: 1, firstSequence: 0.5 }), 'firstSequence')
  t.equal(hex(bytes), before, 'a refusal changes nothing')
  refusesValue(t, () => stampBatch(joined(bytes, bytes), {}), 'batch', /exactly one/)
  refusesValue(t, () => stampBatch(encodeBatch([{ value: 'x'.repeat(99) }], { magic: 1 }), {}), 'batch', /magic 2/)
  t.equal(scanBatches(bytes).batches[0].baseOffset, 40n)
})

t.test('stampBatch never makes a bad CRC good', async (t) => {
  const bytes = encodeBatch([{ value: 'value' }])
  bytes[bytes.length - 2] ^= 1
  stampBatch(bytes, { baseOffset: 40, partitionLeaderEpoch: 3 })
  t.throws(() => only(bytes), { code: 'BAD_CRC' })
  const before = hex(bytes)
  for (const stamp of [{ logAppendTime: 1 }, { producerId: 1 }, { firstSequence: 1 }, { transactionalId: 't' }])
    t.throws(() => stampBatch(bytes, { baseOffset: 1, ...stamp }), { code: 'BAD_CRC' })
  t.equal(hex(bytes), before)
})

t.test('the options for a compacted batch refuse what no log holds', async (t) => {
  const refuses = (records, options, path, code = 'INVALID_VALUE') =>
    t.throws(() => encodeBatch(records, options), { code, path })
  refuses([], {}, 'records')
  refuses([], { deleteHorizon: 5 }, 'records')
  refuses([], { lastOffsetDelta: -1 }, 'lastOffsetDelta')
  refuses([], { lastOffsetDelta: null }, 'lastOffsetDelta')
  refuses([], { lastOffsetDelta: 0, deleteHorizon: 5 }, 'deleteHorizon')
  refuses([], { lastOffsetDelta: 1, baseOffset: 2n ** 63n - 1n }, 'baseOffset')
  refuses([{}, {}], { lastOffsetDelta: 0 }, 'lastOffsetDelta')
  refuses([{}], { maxTimestamp: 5 }, 'maxTimestamp')
  refuses([{}], { magic: 1, lastOffsetDelta: 3 }, 'lastOffsetDelta', 'NOT_IN_VERSION')
})
