// Every parser of ours, as a function of bytes, with valid inputs to start from. `run` may throw only what `isOurs` takes.

import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { rootCertificates } from 'node:tls'
import { parseHex } from '../../src/cli/pastes/hex.js'
import { SegmentReader } from '../../src/log/segment.js'
import { BUILT_IN_CODECS } from '../../src/codec/compression/built-in.js'
import { loadZstd } from '../../src/codec/compression/zstd-loader.js'
import { ConsumerConfig } from '../../src/config/consumer-config.js'
import { parseJaas } from '../../src/config/logins/jaas.js'
import { generate } from '../../src/gen/generate.js'
import { parseSchema } from '../../src/gen/parse.js'
import * as wire from '../../src/index.js'
import { errorResponse, explain, fromJson, toJson } from '../../src/inspect/index.js'
import * as payloads from '../../src/payloads/index.js'
import { apis } from '../../src/schemas/codecs/api-table.js'
import { sample } from '../../src/testing/sample.js'
import { captureTarget, tcpTarget } from './capture-target.js'
import { conversationTarget } from './conversation-target.js'
import { DATA_FOLDER_TARGETS } from './data-folder-target.js'
import { mockTarget } from './mock-target.js'
import { pasteTarget } from './paste-target.js'
import { anonymousServer, authenticatedServer, scramProof } from './server-target.js'

const PAIRS = apis.flatMap((api) =>
  Array.from({ length: api.maxVersion - api.minVersion + 1 }, (_, index) => ({
    api,
    version: api.minVersion + index,
    correlationId: 1,
  })),
)
const LIMITS = { checkCrc: false, maxDecompressedBytes: 1 << 22 }
const TEXT = Buffer.from(
  'the quick brown fox jumps over the lazy dog, and then the dog jumps over the fox; '.repeat(9) +
    'zyx 0123456789'.repeat(3),
)
const schemaOf = (name) => readFileSync(`test/gen/schemas/${name}.json`)
const pairAt = (bytes) => PAIRS[((bytes[0] << 8) | bytes[1]) % PAIRS.length]
const withPair = (index, bytes) => Buffer.concat([Uint8Array.of(index >> 8, index), bytes])
const requestSeeds = () =>
  PAIRS.map((pair) => wire.encode('c', 1, { ...pair, body: sample(pair.api.request, pair.version, 3) }).subarray(4))

/** A mutation seldom keeps a frame's size right, so the size is not part of the input. */
function framed(bytes) {
  const frame = Buffer.concat([Buffer.alloc(4), bytes])
  frame.writeInt32BE(bytes.length)
  return frame
}

function coversAll(frame, request, options) {
  const spans = explain(frame, request, options)
  assert.ok(
    spans.every(({ start, end }, index) => start === (spans[index - 1]?.end ?? 0) && end >= start) &&
      spans.at(-1).end === frame.length,
  )
}

/** What was decoded must encode, and then keep its value through JSON. Our own errors are faults here too. */
function comesBack(message, body, version) {
  assert.doesNotThrow(() => {
    const written = (value) => message.decode(message.encode(value, version), version)
    const decoded = written(body)
    // Values and not bytes, since JSON has one NaN and a float64 has many.
    assert.deepEqual(written(fromJson(message, toJson(message, decoded, { secrets: true }))), decoded)
  })
}

async function batchSeeds() {
  const records = [
    { key: 'k', value: TEXT, timestamp: 1 },
    { value: null, timestamp: 2 ** 40 },
  ]
  const legacy = [0, 1].flatMap((magic) =>
    ['none', 'gzip', 'snappy', 'lz4'].map((compression) =>
      wire.encodeBatch(
        records.map(({ key, value }) => ({ key, value, timestamp: magic - 1 })),
        { magic, compression },
      ),
    ),
  )
  const current = ['none', 'gzip', 'snappy', 'lz4', await loadZstd()].map((compression) =>
    wire.encodeBatch([...records, { headers: { h: 'v' }, timestamp: 0 }], { compression }),
  )
  return [
    ...legacy,
    ...current,
    Buffer.concat([legacy[0], wire.encodeControlBatch('abort', { producerId: 1, producerEpoch: 0, timestamp: 0 })]),
  ]
}

const container = (name, seeds) => ({
  seeds: async () =>
    [TEXT, TEXT.subarray(0, 30), Buffer.alloc(300), readFileSync('package.json')]
      .map((value) => wire.encodeBatch([{ value, timestamp: 0 }]).subarray(61))
      .flatMap(seeds),
  // Through a batch, which is where a runtime's own errors become ours.
  run: (bytes) =>
    wire.decodeBatches(wire.encodeBatch([{ timestamp: 0 }], { compression: { name, compress: () => bytes } }), LIMITS),
})

/** Tolerance is never silent: a frame has deviations just when `lenient: false` refuses it. */
function decodeAndCompare(decode, options) {
  const decoded = decode(options)
  if (decoded.deviations) assert.throws(() => decode({ lenient: false }), { name: 'DecodeError' })
  else assert.doesNotThrow(() => decode({ lenient: false }))
  return decoded
}

const requests = (options) => ({
  seeds: () => requestSeeds().map((bytes) => (options.lenient ? Buffer.concat([bytes, Buffer.of(1)]) : bytes)),
  run(bytes) {
    coversAll(framed(bytes), undefined, options)
    const request = decodeAndCompare((given) => wire.decodeRequest(framed(bytes), given), options)
    comesBack(request.api.request, request.body, request.version)
    assert.doesNotThrow(() => wire.encodeResponse(request, errorResponse(request, 6)))
  },
})

const responses = (options) => ({
  seeds: () =>
    PAIRS.map((pair, index) =>
      withPair(index, wire.encodeResponse(pair, sample(pair.api.response, pair.version, 3)).subarray(4)),
    ),
  run(bytes) {
    const [pair, frame] = [pairAt(bytes), framed(bytes.subarray(2))]
    coversAll(frame, pair, options)
    const { body } = decodeAndCompare((given) => wire.decodeResponse(pair, frame, given), options)
    comesBack(pair.api.response, body, pair.version)
    wire.rsp.errors(pair, body)
  },
})

const RECORD_KINDS = ['ConsumerOffsets', 'TransactionState', 'ShareGroupState', 'ClusterMetadata', 'Control']
const recordSeeds = (kind, records) =>
  records.map((record) => [2 + RECORD_KINDS.indexOf(kind), payloads[`encode${kind}Record`](record)])

/** The first byte picks the decoder, and the second is the length of a record's key. */
const payloadTarget = (options) => ({
  seeds: () =>
    [
      [
        0,
        { value: payloads.encodeSubscription({ topics: ['a'], ownedPartitions: [{ topic: 'a', partitions: [1] }] }) },
      ],
      [1, { value: payloads.encodeAssignment({ assignedPartitions: [{ topic: 'a', partitions: [1] }] }) }],
      ...recordSeeds('ConsumerOffsets', [{ type: 'GroupMetadata', key: {}, value: { members: [{}] } }]),
      ...recordSeeds('TransactionState', [{ type: 'TransactionLog', key: {}, value: {} }]),
      ...recordSeeds('ShareGroupState', [{ type: 'ShareSnapshot', key: {}, value: { stateBatches: [{}] } }]),
      ...recordSeeds('ClusterMetadata', [
        { type: 'RegisterBrokerRecord', value: { endPoints: [{}], features: [{}] } },
        { type: 'PartitionChangeRecord', value: { isr: [1], leader: 1 } },
        { type: 'ConfigRecord', value: { name: 'a', value: 'b' } },
      ]),
      ...recordSeeds('Control', [
        { type: 'EndTxnMarker', outcome: 'commit', value: {} },
        { type: 'LeaderChangeMessage', value: { voters: [{}] } },
        { type: 'VotersRecord', value: { voters: [{ endpoints: [{}] }] } },
      ]),
    ].map(([kind, { key, value }]) => Buffer.concat([Buffer.of(kind, key?.length ?? 0), key ?? Buffer.of(), value])),
  run(bytes) {
    const [key, value] = [bytes.subarray(2, 2 + bytes[1]), bytes.subarray(2 + bytes[1])]
    if (!(bytes[0] >= 2)) return (bytes[0] ? payloads.decodeAssignment : payloads.decodeSubscription)(value, options)
    const kind = RECORD_KINDS[(bytes[0] - 2) % RECORD_KINDS.length]
    const record = payloads[`decode${kind}Record`]({ key, value }, options)
    if (!options.lenient) assert.doesNotThrow(() => payloads[`encode${kind}Record`](record))
  },
})

export const TARGETS = {
  frames: {
    seeds: () =>
      requestSeeds()
        .slice(0, 30)
        .map((bytes) => Buffer.concat([Uint8Array.of(7), framed(bytes), framed(bytes)])),
    run(bytes) {
      const [reader, step] = [new wire.FrameReader({ maxFrameBytes: 1 << 20 }), 1 + (bytes[0] ?? 0)]
      for (let at = 1; at < bytes.length; at += step)
        for (const frame of reader.push(bytes.subarray(at, at + step))) wire.peekRequest(frame)
      reader.end()
    },
  },
  requests: requests({}),
  lenientRequests: requests({ lenient: true }),
  responses: responses({}),
  lenientResponses: responses({ lenient: true }),
  payloads: payloadTarget({}),
  lenientPayloads: payloadTarget({ lenient: true }),
  batches: {
    seeds: batchSeeds,
    run(bytes) {
      const request = wire.req.fetch(4, 'a', 0, 0)
      const frame = wire.encodeResponse(
        { ...request, correlationId: 1 },
        { responses: [{ topic: 'a', partitions: [{ records: bytes }] }] },
      )
      coversAll(frame, request)
      wire.rsp.fetched(request, wire.decodeResponse(request, frame).body, LIMITS)
      wire.scanBatches(bytes)
      const { batches } = wire.decodeBatches(bytes, LIMITS)
      const cursor = new wire.RecordCursor(bytes, LIMITS)
      for (const record of batches.flatMap(({ records }) => records))
        assert.deepEqual(cursor.next() && [cursor.offset, cursor.value, cursor.headers], [
          record.offset,
          record.value,
          record.headers,
        ])
    },
  },
  segments: {
    takesAnything: true,
    seeds: async () => (await batchSeeds()).map((batch) => Buffer.concat([batch, batch])),
    run(bytes) {
      const items = [...new SegmentReader(bytes).items()]
      assert.equal(
        items.reduce((sum, { size }) => sum + size, 0),
        bytes.length,
      )
    },
  },
  gzip: container('gzip', (bytes) => [BUILT_IN_CODECS.gzip.compress(bytes)]),
  snappy: container('snappy', (bytes) =>
    ((wrapped) => [wrapped, wrapped.subarray(20)])(BUILT_IN_CODECS.snappy.compress(bytes)),
  ),
  lz4: container('lz4', (bytes) => [BUILT_IN_CODECS.lz4.compress(bytes, 2)]),
  zstd: {
    ...container('zstd', () => []),
    async seeds() {
      const { compress } = await loadZstd()
      return container('zstd', (bytes) => [
        compress(bytes),
        Buffer.concat([compress(bytes.subarray(0, 20)), compress(bytes.subarray(20))]),
      ]).seeds()
    },
  },
  anonymousServer,
  authenticatedServer,
  scramProof,
  captures: captureTarget,
  tcp: tcpTarget,
  conversations: conversationTarget,
  pastes: pasteTarget,
  ...DATA_FOLDER_TARGETS,
  properties: {
    seeds: () =>
      [
        '# a\nbootstrap.servers = PLAINTEXT://a:1,[::1]:2\ngroup.id:\\u00e9\\\n  b\nauto.offset.reset by_duration:P1DT2H3.5S\r\nretry.backoff.ms=5',
        'bootstrap.servers=a:1\nsecurity.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER\nsasl.jaas.config=M required unsecuredLoginListClaim_s="|a" extension_a="b";',
        `bootstrap.servers=a:1\nsecurity.protocol=SSL\nssl.truststore.certificates=${rootCertificates.reduce((a, b) => (a.length < b.length ? a : b)).replaceAll('\n', ' ')}`,
      ].flatMap((text) => [Buffer.from(text), Buffer.from(`\ufeff${text}`, 'utf16le')]),
    // With no locations, so that an input cannot name a file to read.
    run: (bytes) =>
      String(
        ConsumerConfig.parse(bytes, { 'ssl.truststore.location': null, 'ssl.keystore.location': null }).clientOptions()
          .clientId,
      ),
  },
  jaas: {
    seeds: () => [Buffer.from(`a.B required /* c */ username='a\\101' // d\n password="b\\"" x=y;`)],
    run: (bytes) => parseJaas(Buffer.from(bytes).toString()),
  },
  hex: {
    seeds: () =>
      [
        '0x00, 0x1, \\x22 aa:BB',
        '00000000: 0000 0012  ....\n*\n00000010: 61  a',
        '00000000  00 00 00 12  |....|\n*\n00000008\n',
        '0010   00 01   ..',
      ].map((text) => Buffer.from(text)),
    run: (bytes) => parseHex(Buffer.from(bytes).toString()),
    isOurs: pasteTarget.isOurs,
  },
  schemas: {
    seeds: () => [
      schemaOf('PingRequest'),
      Buffer.from(
        '{"type":"data","name":"A","validVersions":"0-1","flexibleVersions":"1+","fields":[{"name":"B","type":"[]C","versions":"0+","fields":[{"name":"D","type":"int8","versions":"1","default":"0x7"}]}]}',
      ),
    ],
    run(bytes) {
      const schema = parseSchema('a.json', bytes)
      generate(schema.json.type === 'request' ? [schema, parseSchema('b.json', schemaOf('PingResponse'))] : [schema], {
        runtime: 'kafka-wire/runtime',
        withAbout: true,
      })
    },
    isOurs: ({ name }) => name === 'SchemaError',
  },
  mock: mockTarget(requestSeeds, framed),
}

/** Says whether the input was taken, and throws if it was refused with anything but an error of ours. */
export async function tryInput({ run, isOurs = (error) => error instanceof wire.KafkaWireError }, bytes) {
  try {
    await run(bytes)
    return true
  } catch (error) {
    if (isOurs(error)) return false
    throw error
  }
}
