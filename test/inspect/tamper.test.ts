// `ROUNDS=10` tries more samples of each message.

import assert from 'node:assert/strict'
import { decodeBatches, decodeRequest, encode, req } from 'kafka-wire'
import { explain, malformed, tamper } from 'kafka-wire/inspect'
import { Fetch, Metadata, SaslAuthenticate } from 'kafka-wire/schemas'
import t from 'tap'
import { hex, range } from '../support/bytes.js'
import { FORMATS, emptied } from '../support/records.js'
import {
  PAIRS,
  PRODUCED,
  batchIn,
  checkAgainstEncoder,
  produceOf,
  recordsFor,
  sampledFrames,
  soundFrame,
} from '../support/sound-frames.js'

const ROUNDS = Number(process.env.ROUNDS ?? 1)
const BATCH = `${PRODUCED}[0]`
const PLAIN = { magic: 2, compression: 'none' }
const valuesOf = (frame) => Object.fromEntries(explain(frame).map(({ path, value }) => [path, value]))
const errorsOf = (frame) => explain(frame).flatMap(({ error }) => error?.code ?? [])
const recordsOf = (frame) => decodeRequest(frame).body.topicData[0].partitionData[0].records
const metadata = (version, more) =>
  soundFrame({ api: Metadata, version }, 'request', { topics: [{ name: 'a' }, { name: 'b' }], ...more }).frame

t.test("in every message, a field's own value changes nothing, and another gives the encoder's bytes", async (t) => {
  let changed = 0
  for (const seed of range(1, ROUNDS)) for (const sound of sampledFrames(seed)) changed += checkAgainstEncoder(sound)
  t.ok(changed > 5000, `${changed} other values`)
})

t.test('the same holds in every format of records', async (t) => {
  for (const format of FORMATS) {
    const { frame } = produceOf(batchIn(format))
    checkAgainstEncoder({ ...produceOf(batchIn(format)), title: JSON.stringify(format) })
    for (const [index, record] of recordsFor(format).entries()) {
      for (const name of ['key', 'value']) {
        const path = `${BATCH}.records[${index}].${name}`
        assert.equal(hex(tamper(frame, { [path]: record[name] })), hex(frame))
        for (const value of [null, '', 'é'.repeat(100_000)]) {
          const ours = tamper(frame, { [path]: value })
          const theirs = produceOf(batchIn(format, recordsFor(format).with(index, { ...record, [name]: value }))).frame
          // Two compressors of zstd may write it.
          const [a, b] = [ours, theirs].map((each) =>
            format.compression === 'zstd' ? decodeBatches(recordsOf(each)).batches[0].records : hex(each),
          )
          assert.deepEqual(a, b, `${JSON.stringify(format)} ${path}`)
        }
      }
    }
  }
  for (const compression of ['none', 'gzip']) {
    const format = { magic: 2, compression }
    const changes = {
      [`${BATCH}.baseOffset`]: '40',
      [`${BATCH}.producerId`]: 7,
      [`${BATCH}.producerEpoch`]: 1,
      [`${BATCH}.firstSequence`]: 2,
      [`${BATCH}.attributes`]: `${compression}, create_time, transactional`,
      [`${BATCH}.records[1].headers[0].key`]: 'other',
      [`${BATCH}.records[1].timestampDelta`]: -900n,
    }
    const records = recordsFor(format)
    Object.assign(records[1], { timestamp: 100, headers: { other: 'v' } })
    const options = { baseOffset: 40, producerId: 7, producerEpoch: 1, firstSequence: 2, transactional: true }
    t.equal(
      hex(tamper(produceOf(batchIn(format)).frame, changes)),
      hex(produceOf(batchIn(format, records, options)).frame),
    )
  }
})

t.test('it writes what Kafka forbids', async (t) => {
  const body = (frame) => hex(frame.subarray(16))
  t.equal(body(tamper(metadata(1), { 'topics[0].name': null, 'topics.(count)': 100 })), '00000064ffff000162')
  t.equal(body(tamper(metadata(1), { 'topics[1].name': Uint8Array.of(0xff) })), '000000020001610001ff')
  t.equal(body(tamper(metadata(1), { 'topics[0]': { raw: Uint8Array.of(9) } })), '0000000209000162')
  t.equal(body(tamper(metadata(0), { topics: null })), 'ffffffff')
  t.equal(tamper(metadata(9), { 'topics[0].name': 'x'.repeat(40_000) }).length, metadata(9).length + 40_001)
  const frame = produceOf(batchIn(PLAIN)).frame
  t.equal(hex(tamper(frame, { [PRODUCED]: Uint8Array.of(1) })), hex(produceOf(Uint8Array.of(1)).frame))
  t.equal(hex(tamper(frame, { [PRODUCED]: null })), hex(produceOf(null).frame))
})

t.test('a length or CRC that is set is not mended, and the others are', async (t) => {
  const frame = produceOf(batchIn(PLAIN)).frame
  const [before, longer] = [valuesOf(frame), { [`${BATCH}.records[0].value`]: 'longer' }]
  const keeping = (path) => tamper(frame, { ...longer, [path]: before[path] })
  t.strictSame(errorsOf(tamper(frame, longer)), [])
  t.strictSame(errorsOf(keeping(`${BATCH}.crc`)), ['BAD_CRC'])
  t.strictSame(errorsOf(keeping(`${BATCH}.records[0].(length)`)), ['MALFORMED'])
  t.equal(valuesOf(keeping('size')).size, before.size)
  t.equal(keeping('size').length, frame.length + 3)
  t.strictSame(errorsOf(tamper(keeping(`${BATCH}.crc`), longer)), [], 'a spoiled frame can be changed again')
})

t.test('a repeated path has an index', async (t) => {
  const tags = (data) => ({ unknownTags: [1, 2].map((tag) => ({ tag, data: tag === 2 ? data : Uint8Array.of(1) })) })
  const frame = metadata(9, tags(Uint8Array.of(1)))
  t.equal(hex(tamper(frame, { '(tag 2)': new Uint8Array(200) })), hex(metadata(9, tags(new Uint8Array(200)))))
  t.equal(hex(tamper(frame, { '(tag)[1]': 1, '(tag size)[1]': 5 }).subarray(-7)), '02010101010501')
})

t.test('errors name the path, and no secret', async (t) => {
  const refuses = (frame, changes, code, message) => t.throws(() => tamper(frame, changes), { code, message })
  const [frame, zipped] = [metadata(1), produceOf(batchIn({ magic: 2, compression: 'gzip' })).frame]
  refuses(frame, { 'topcs[1].name': '' }, 'UNKNOWN_FIELD', /nearest is topics\[1\]\.name$/)
  refuses(frame, { clientId: '' }, 'UNKNOWN_FIELD', /nearest is header\.clientId$/)
  refuses(frame, { 'topics[1].partitions': 1 }, 'UNKNOWN_FIELD', /nearest is topics\[1\]\.name$/)
  refuses(frame.subarray(0, -1), { 'topics[1].name': '' }, 'UNKNOWN_FIELD', /could not be read: .*needs 1 byte/)
  refuses(zipped, { [`${BATCH}.records[2].kye`]: '' }, 'UNKNOWN_FIELD', /nearest is .*records\[2\]\.key$/)
  refuses(frame, { 'header.requestApiKey': 40_000 }, 'INVALID_VALUE', /^header\.requestApiKey: 40000 .* 32767$/)
  refuses(frame, { 'header.correlationId': null }, 'INVALID_VALUE', /null is not a whole number/)
  refuses(frame, { 'topics[0].name': 'x'.repeat(40_000) }, 'INVALID_VALUE', /40000 bytes, and at most 32767/)
  refuses(frame, { 'topics[0].name': { raw: 'ff' } }, 'INVALID_VALUE', /name\.raw: a string is not a Uint8Array/)
  refuses(frame, { topics: 3 }, 'INVALID_VALUE', /null or \{ raw \}.*topics\.\(count\)/)
  refuses(frame, { topics: null, 'topics[1].name': '' }, 'INVALID_VALUE', /overlaps topics,/)
  refuses(zipped, { [`${BATCH}.records`]: null }, 'INVALID_VALUE', /compressed/)
  refuses(zipped, { [`${BATCH}.attributes`]: 'brotli' }, 'INVALID_VALUE', /'brotli' is not a codec/)
  t.throws(() => tamper(frame, {}, { requst: {} }), /did you mean request/)

  const login = soundFrame({ api: SaslAuthenticate, version: 2 }, 'request', {
    authBytes: Buffer.from('hunter2'),
  }).frame
  refuses(login, { authBytes: 1234 }, 'INVALID_VALUE', /^authBytes: a number is not a string or a Uint8Array$/)
  t.notMatch([...malformed(login)].map(({ name }) => name).join(), /hunter2|68756e/)
  t.ok(Buffer.from(tamper(login, { 'header.clientId': 'x' })).includes('hunter2'), 'the frame keeps its secret')
})

t.test('each case of malformed has its own name, differs from the frame, and is whole', async (t) => {
  const kinds = new Set()
  const someFrames = sampledFrames(
    2,
    PAIRS.filter(({ api, version }) => version === api.maxVersion),
  )
  const batches = [...FORMATS.map((format) => batchIn(format)), emptied(batchIn({ magic: 2, compression: 'gzip' }))]
  for (const { title, frame, options } of [...someFrames, ...batches.map((batch) => produceOf(batch))]) {
    const names = new Set()
    for (const { name, path, kind, frame: bad } of malformed(frame, options)) {
      assert.ok(!names.has(name) && name.startsWith(`${path}: `), `${title}, ${name}`)
      assert.notEqual(hex(bad), hex(frame), `${title}, ${name}`)
      assert.equal(Buffer.from(bad).readInt32BE(0) === bad.length - 4, path !== 'size', `${title}, ${name}`)
      names.add(name)
      kinds.add(kind)
    }
  }
  t.equal([...kinds].sort().join(), 'codec,crc,cut,length,magic,null,tag,trailing,utf8,varint')
})

t.test('a case has the one fault that its name says', async (t) => {
  const { frame } = produceOf(batchIn({ magic: 2, compression: 'lz4' }))
  const cases = new Map([...malformed(frame)].map((each) => [each.name, each]))
  const found = (name) => {
    const codes = []
    const spans = explain(cases.get(name).frame, undefined, {
      lenient: true,
      onDeviation: ({ code }) => codes.push(code),
    })
    return [...codes, ...spans.flatMap(({ error }) => error?.code ?? []), cases.get(name).javaReads].join()
  }
  const expected = {
    'acks: cut in it': 'TRUNCATED,false',
    'topicData: null': 'UNEXPECTED_NULL,false',
    'topicData.(count): huge': 'TRUNCATED,false',
    'topicData.(count): a varint padded to 5 bytes': 'true',
    'topicData[0].name: a varint with a bit too many': 'VARINT_OVERFLOW,true',
    'topicData[0].name: a varint of 6 bytes': 'MALFORMED,false',
    'topicData[0].name: not UTF-8': 'INVALID_UTF8,true',
    '(tags): an unknown tag twice': 'REPEATED_TAG,true',
    '(trailing bytes): one byte': 'TRAILING_BYTES,true',
    [`${BATCH}.crc: wrong`]: 'BAD_CRC,false',
    [`${BATCH}.attributes: an unknown codec`]: 'UNSUPPORTED_COMPRESSION,false',
    [`${BATCH}.(length): cut in what it counts`]: 'true',
    [`${BATCH}.records[1].headers[0].key: null`]: 'MALFORMED,false',
  }
  t.strictSame(Object.fromEntries(Object.keys(expected).map((name) => [name, found(name)])), expected)
  t.notOk(cases.has('transactionalId: null'), 'a legal null is no case')
})

t.test('each case can be tampered with, and what a lenient reader takes has cases of its own', async (t) => {
  const body = { replicaState: { replicaId: 1 }, clusterId: 'c', unknownTags: [{ tag: 9, data: Uint8Array.of(1) }] }
  const frames = [
    soundFrame({ api: Fetch, version: 15 }, 'request', body),
    produceOf(batchIn({ magic: 1, compression: 'gzip' })),
  ]
  let reused = 0
  for (const { name, frame } of frames.flatMap(({ frame }) => [...malformed(frame)])) {
    const options = { lenient: true }
    const spans = explain(frame, undefined, options)
    assert.equal(hex(tamper(frame, {}, options)), hex(frame), name)
    for (const { path } of spans) assert.ok(tamper(frame, { [path]: { raw: Uint8Array.of(1) } }, options), name)
    if (name.includes('(tag') && spans.every(({ error }) => !error)) reused += [...malformed(frame, options)].length
  }
  t.ok(reused > 1000)
  const wrongSize = tamper(frames[0].frame, { '(tag size)': 100 })
  t.equal(hex(tamper(wrongSize, { clusterId: 'c' }, { lenient: true })), hex(frames[0].frame))
})

t.test('malformed checks its frame at once, and makes its cases later', async (t) => {
  t.throws(() => malformed(metadata(1).subarray(0, -1)), { name: 'DecodeError', code: 'TRUNCATED' })
  // All its cases together would take more than 100 GB.
  const records = Array.from({ length: 5000 }, () => ({ value: 'x'.repeat(200) }))
  const frame = encode('me', 1, req.produce(9, 't', 0, records))
  const [cases, { length }] = [malformed(frame), frame]
  frame.fill(0)
  const first = cases.next().value
  t.strictSame([first.name, first.frame.length, first.frame.at(-10)], ['size: one too high', length, 'x'.charCodeAt(0)])
})
