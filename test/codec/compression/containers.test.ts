import assert from 'node:assert/strict'
import { gzipSync } from 'node:zlib'
import { decodeBatches, encodeBatch } from 'kafka-wire'
import { loadZstd } from 'kafka-wire/zstd'
import snappyjs from 'snappyjs'
import t from 'tap'
import { fromHex, hex, joined, range, viewOf } from '../../support/bytes.js'
import { refusesBytes, refusesValue, thrown } from '../../support/errors.js'
import { Random } from '../../support/random.js'
import { CODECS, batchAround, writable, writesZstd } from '../../support/records.js'

const COMPRESSING = CODECS.slice(1)
const XERIAL_HEADER = fromHex('82534e4150505900 00000001 00000001')
const zstd = await loadZstd()
const random = new Random(1)
const value = random.prose(700)
const plain = encodeBatch([{ value, timestamp: 0 }]).subarray(61)
const [head, tail] = [plain.subarray(0, 300), plain.subarray(300)]

const compressed = (name, data = value) =>
  encodeBatch([{ value: data, timestamp: 0 }], { compression: writable(name) }).subarray(61)
const valueIn = (bytes, name, options) => decodeBatches(batchAround(bytes, name), options).batches[0].records[0].value
const holdsValue = (t, bytes, name, what) => t.equal(hex(valueIn(bytes, name)), hex(value), what)
const sized = (block) => joined(fromHex(block.length.toString(16).padStart(8, '0')), block)

t.test('data of every texture and length comes back', async (t) => {
  const lengths = [...range(0, 40), 255, 270, 4096, 65_500, 65_536, 65_600, 300_000]
  const textures = [
    (n) => random.bytes(n),
    (n) => random.prose(n),
    (n) => new Uint8Array(n),
    (n) => new Uint8Array(n).map((_, i) => i % 3),
  ]
  for (const name of COMPRESSING) {
    for (const data of lengths.flatMap((length) => textures.map((make) => make(length)))) {
      assert.ok(Buffer.from(valueIn(compressed(name, data), name)).equals(data), `${name}, ${data.length} bytes`)
    }
    t.ok(compressed(name, random.prose(100_000)).length < 35_000, `${name} compresses`)
  }
})

t.test('a stream that is cut anywhere is an error', async (t) => {
  const streams = [
    ...COMPRESSING.map((name) => [name, compressed(name)]),
    ['snappy', snappyjs.compress(plain)],
    ['zstd', zstd.compress(plain)],
  ]
  for (const [name, bytes] of streams) {
    for (const kept of range(0, bytes.length - 1))
      assert.equal(thrown(() => valueIn(bytes.subarray(0, kept), name)).name, 'DecodeError')
    holdsValue(t, bytes, name, name)
  }
})

t.test('gzip', async (t) => {
  holdsValue(t, joined(gzipSync(head), gzipSync(tail)), 'gzip', 'two members')
  const bad = Uint8Array.from(gzipSync(plain))
  bad[bad.length - 6] ^= 1
  refusesBytes(t, () => valueIn(bad, 'gzip'), 'batches[0].records', /bad gzip data/)
})

t.test('snappy', async (t) => {
  t.equal(hex(compressed('snappy').subarray(0, 16)), hex(XERIAL_HEADER))
  const [first, second] = [head, tail].map((part) => sized(snappyjs.compress(part)))
  holdsValue(t, joined(XERIAL_HEADER, first, second), 'snappy', 'a record that spans chunks')
  holdsValue(t, joined(XERIAL_HEADER, first, XERIAL_HEADER, second), 'snappy', 'two containers')
  for (const block of [
    '08 18 0c000000010100',
    '06 18 0c000000010100',
    '0b 00 0c 0d05',
    '0b 00 0c 0d00',
    '0b 00 0c 27 ffffffff',
  ]) {
    refusesBytes(t, () => valueIn(fromHex(block), 'snappy'), 'batches[0].records', /bad snappy data/)
  }
  t.equal(valueIn(fromHex('07 f0 06 0c000000010100'), 'snappy'), null, 'a literal with a length byte')
})

t.test('lz4', async (t) => {
  const headerOf = (magic) => hex(encodeBatch([{}], { magic, compression: 'lz4' })).match(/04224d18.{6}/)[0]
  t.equal(headerOf(2), '04224d18604082', 'independent blocks')
  t.equal(headerOf(1), '04224d18604082')
  t.equal(headerOf(0), '04224d1860401a', "magic 0 hashes the frame's magic number too")
  const incompressible = compressed('lz4', random.bytes(1000))
  t.ok(viewOf(incompressible).getInt32(7, true) < 0, 'a block that does not shrink is stored')

  const changed = (at, byte) => () => valueIn(Object.assign(compressed('lz4'), { [at]: byte }), 'lz4')
  refusesBytes(t, changed(6, 0x1a), 'batches[0].records', /header's checksum/, { offset: 67 })
  refusesBytes(t, changed(4, 0x40), 'batches[0].records', /depend on each other/)
  refusesBytes(t, changed(5, 0x30), 'batches[0].records', /block size/)
  refusesBytes(
    t,
    () => valueIn(joined(compressed('lz4'), fromHex('00')), 'lz4'),
    'batches[0].records',
    /follow the frame/,
  )
  const block = (text) => () =>
    valueIn(fromHex(`04224d18604082 0${fromHex(text).length}000000 ${text} 00000000`), 'lz4')
  for (const bad of ['10 0c 0200 00', '10 0c 0000 00', '20 0c', 'f0', '1f 0c 0100 ff', '10 0c 0100']) {
    refusesBytes(t, block(bad), 'batches[0].records', /bad lz4 data/)
  }
})

t.test('zstd', async (t) => {
  const frame = zstd.compress(plain)
  t.equal(frame[4], 0x60, 'a short input is one segment, with its size in two bytes')
  holdsValue(t, joined(fromHex('28b52ffd 00 58'), frame.subarray(7)), 'zstd', 'no content size, as Java writes it')
  const skippable = fromHex('502a4d18 02000000 aabb')
  holdsValue(
    t,
    joined(zstd.compress(head), skippable, zstd.compress(new Uint8Array(0)), zstd.compress(tail)),
    'zstd',
    'frames in a row',
  )
  t.equal(valueIn(fromHex('28b52ffd 20 07 390000 0c000000010100'), 'zstd'), null, 'a content size')
  refusesBytes(
    t,
    () => valueIn(fromHex('28b52ffd 20 08 390000 0c000000010100'), 'zstd'),
    'batches[0].records',
    /bad zstd data/,
  )
  if (!writesZstd)
    refusesValue(t, () => encodeBatch([{}], { compression: 'zstd' }), 'compression', /loadZstd.*kafka-wire\/zstd/)
  t.equal(await loadZstd(), zstd, 'it is loaded once')

  const large = joined(...Array(20).fill(random.prose(1 << 20)))
  const bytes = encodeBatch([{ value: large }], { compression: zstd })
  t.ok(Buffer.from(decodeBatches(bytes).batches[0].records[0].value).equals(large), "more than zstd-codec's heap")
})

t.test('maxDecompressedBytes is one budget for the call', async (t) => {
  for (const name of COMPRESSING) {
    const batch = batchAround(compressed(name), name)
    const read = (maxDecompressedBytes) => () => decodeBatches(joined(batch, batch), { maxDecompressedBytes })
    t.equal(read(2 * plain.length)().batches.length, 2)
    refusesBytes(t, read(2 * plain.length - 1), 'batches[1].records', /maxDecompressedBytes/, {
      code: 'LIMIT_EXCEEDED',
    })
    refusesBytes(t, read(plain.length), 'batches[1].records', /maxDecompressedBytes/)
    refusesBytes(t, read(0), 'batches[0].records', /maxDecompressedBytes/)
  }
  const gigabyteOfZeros = fromHex(`28b52ffd 00 58 ${'02001000'.repeat(8191)} 03001000`)
  refusesBytes(t, () => valueIn(gigabyteOfZeros, 'zstd'), 'batches[0].records', /which is 67108864/)
  refusesValue(t, () => decodeBatches(fromHex(''), { maxDecompressedBytes: -1 }), 'maxDecompressedBytes')
})

t.test("the caller's own codec", async (t) => {
  const reversing = { name: 'lz4', compress: (bytes) => bytes.toReversed(), decompress: (bytes) => bytes.toReversed() }
  const bytes = encodeBatch([{ value }], { compression: reversing })
  const read = (lz4, options) => () => decodeBatches(bytes, { codecs: { lz4 }, ...options }).batches[0]
  t.hasStrict(read(reversing)(), { compression: 'lz4', records: [{ value }] })
  refusesBytes(t, () => decodeBatches(bytes), 'batches[0].records', /bad lz4 data/)
  refusesBytes(t, read(reversing, { maxDecompressedBytes: 10 }), 'batches[0].records', /maxDecompressedBytes/)
  refusesBytes(t, read({ decompress: () => assert.fail('its own words') }), 'batches[0].records', /its own words/)
  refusesValue(t, read({ decompress: async (bytes) => bytes }), 'codecs.lz4.decompress()', /Promise/)
  refusesValue(t, read({}), 'codecs.lz4')
  refusesValue(
    t,
    () => encodeBatch([{}], { compression: { name: 'lz4', compress: async (bytes) => bytes } }),
    'compression.compress()',
  )
})
