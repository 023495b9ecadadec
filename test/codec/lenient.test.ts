import { gzipSync } from 'node:zlib'
import {
  RecordCursor,
  decodeBatches,
  decodeRequest,
  decodeResponse,
  encode,
  encodeBatch,
  encodeResponse,
} from 'kafka-wire'
import {
  decodeAssignment,
  decodeConsumerOffsetsRecord,
  decodeSubscription,
  encodeSubscription,
} from 'kafka-wire/payloads'
import {
  AlterUserScramCredentials,
  ApiVersions,
  DescribeAcls,
  Fetch,
  Metadata,
  SaslAuthenticate,
  SyncGroup,
} from 'kafka-wire/schemas'
import t from 'tap'
import { framed, fromHex, hex, joined, text } from '../support/bytes.js'
import { refusesValue, thrown } from '../support/errors.js'
import {
  allTopicsOfLibrdkafka,
  apiVersionsOfOldLibrdkafka,
  legacyWrapper,
  withLatin1,
} from '../support/field-frames.js'
import { batchAround } from '../support/records.js'

const MODES = { default: undefined, lenient: true, strict: false }

/** Gives the value and what was reported, after checking which modes refuse the input. */
function read(t, decode, takenBy) {
  const outcomes = Object.entries(MODES).flatMap(([mode, lenient]) => {
    const reported = []
    const run = () => decode({ lenient, onDeviation: ({ code, path, offset }) => reported.push([code, path, offset]) })
    if (takenBy.includes(mode)) return { value: run(), reported }
    t.equal(thrown(run).name, 'DecodeError', `${mode} refuses it`)
    return []
  })
  t.strictSame(outcomes.at(-1), outcomes[0])
  const { value, reported } = outcomes[0]
  if (value.deviations) t.strictSame(value.deviations.map(Object.values), reported)
  return outcomes[0]
}
const quirk = (t, decode) => read(t, decode, ['default', 'lenient'])
const leniently = (t, decode) => read(t, decode, ['lenient'])
const versionsAt = (version, body) => (options) =>
  decodeResponse({ api: ApiVersions, version }, framed(`00000001 ${body}`), options)

t.test('the named quirks decode with no option', async (t) => {
  for (const version of [9, 10, 11, 12, 13]) {
    const frame = allTopicsOfLibrdkafka(version, false)
    t.hasStrict(
      quirk(t, (options) => decodeRequest(frame, options)),
      {
        value: { body: { topics: null }, deviations: [{}] },
        reported: [['TRAILING_BYTES', '', frame.length - 3]],
      },
    )
  }
  t.equal(decodeRequest(allTopicsOfLibrdkafka(13)).body.allowAutoTopicCreation, false, 'as a broker reads it')
  t.equal(quirk(t, (options) => Metadata.request.decode(fromHex('00000000 010000'), 13, options)).value.topics, null)

  const opening = quirk(t, (options) => decodeRequest(apiVersionsOfOldLibrdkafka(), options))
  t.strictSame([opening.value.apiName, opening.reported], ['ApiVersions', [['TRAILING_BYTES', '', 21]]])
  for (const spare of ['00000001', '000000', '0000000000'])
    leniently(t, (options) => decodeRequest(apiVersionsOfOldLibrdkafka(spare), options))

  t.hasStrict(quirk(t, versionsAt(4, '0023 00000000 00000000')), {
    value: { body: { errorCode: 35, apiKeys: [] } },
    reported: [['OTHER_VERSION', 'apiKeys', 10]],
  })
  t.equal(quirk(t, versionsAt(3, '0023 00000001 0012 0000 0002 00000000')).value.body.apiKeys[0].maxVersion, 2)
  t.hasStrict(quirk(t, versionsAt(2, '0000 00000002 0003 0000 0005 0012 0000 0002')), {
    value: { body: { throttleTimeMs: 0, apiKeys: [{ apiKey: 3 }, { apiKey: 18 }] } },
    reported: [['OTHER_VERSION', 'throttleTimeMs', 26]],
  })

  for (const [{ request }, version] of [
    [AlterUserScramCredentials, 0],
    [DescribeAcls, 3],
  ]) {
    const followedBy = (spare) => (options) =>
      request.decode(joined(request.encode({}, version), fromHex(spare)), version, options)
    t.equal(quirk(t, followedBy('00')).reported[0][0], 'TRAILING_BYTES')
    for (const other of ['01', '0000']) leniently(t, followedBy(other))
  }

  const labelled = (version) => Object.assign(encodeSubscription({ version: 0, topics: ['orders'] }), { 1: version })
  t.hasStrict(
    quirk(t, (options) => decodeSubscription(labelled(1), options)),
    {
      value: { version: 1, topics: ['orders'], ownedPartitions: [] },
      reported: [['OTHER_VERSION', 'ownedPartitions', 18]],
    },
  )
  t.strictSame(leniently(t, (options) => decodeSubscription(labelled(3), options)).value.topics, ['orders'])
  t.strictSame([labelled(1)].map(decodeSubscription)[0].topics, ['orders'], 'an index is not taken for options')
})

t.test('what is only near a quirk is not one', async (t) => {
  leniently(t, (options) => Metadata.request.decode(fromHex('00000000 01000000'), 13, options))
  leniently(t, (options) => Metadata.request.decode(fromHex('01000000 010000'), 13, options))
  leniently(t, versionsAt(2, '0000 00000000 0000'))
  const inVersion0 = leniently(t, versionsAt(3, '0000 00000001 0003 0000 0005'))
  t.strictSame(inVersion0.value.body.apiKeys, [{ apiKey: 3, minVersion: 0, maxVersion: 5 }], 'and not an empty list')
  t.notOk('deviations' in versionsAt(4, '0023 00000000')({ lenient: false }), "Kafka's own refusal")
})

t.test('lenient takes what Java does, and says where', async (t) => {
  const request = { api: Metadata, version: 4, body: { topics: [{ name: 'a' }, { name: 'caf#' }] } }
  t.hasStrict(
    leniently(t, (options) => decodeRequest(withLatin1(encode('id#', 1, request)), options)),
    {
      value: { clientId: 'id\ufffd', body: { topics: [{}, { name: 'caf\ufffd' }] } },
      reported: [
        ['INVALID_UTF8', 'clientId', 14],
        ['INVALID_UTF8', 'topics[1].name', 26],
      ],
    },
  )
  const sasl = (bytes) => leniently(t, (options) => SaslAuthenticate.request.decode(fromHex(bytes), 2, options))
  t.strictSame(sasl('01 00 ffff').reported, [['TRAILING_BYTES', '', 2]])
  t.strictSame(sasl('01 02 05 01 aa 05 01 bb'), {
    value: { authBytes: fromHex(''), unknownTags: [{ tag: 5, data: fromHex('bb') }] },
    reported: [['REPEATED_TAG', '(tags)', 5]],
  })
  t.hasStrict(sasl('82 80 80 80 10 aa 00'), {
    value: { authBytes: fromHex('aa') },
    reported: [['VARINT_OVERFLOW', 'authBytes', 0]],
  })
  t.hasStrict(leniently(t, versionsAt(3, '0000 01 00000000 01 03 09 01')), {
    value: { body: { zkMigrationReady: true } },
    reported: [['WRONG_TAG_SIZE', '(tag 3)', 18]],
  })

  const asked = { api: Fetch, version: 16, correlationId: 1 }
  const nested = encodeResponse(asked, {
    responses: [{ partitions: [{ currentLeader: {} }] }],
    nodeEndpoints: [{}, { host: '#' }],
  })
  t.hasStrict(leniently(t, (options) => decodeResponse(asked, withLatin1(nested), options)).reported, [
    ['INVALID_UTF8', 'nodeEndpoints[1].host', nested.lastIndexOf('#'.charCodeAt(0))],
  ])
})

t.test('lenient reads a null that may not be one as empty', async (t) => {
  t.hasStrict(
    leniently(t, (options) =>
      decodeResponse({ api: SyncGroup, version: 1 }, framed('00000001 00000000 001b ffffffff'), options),
    ),
    {
      value: { body: { errorCode: 27, assignment: fromHex('') } },
      reported: [['UNEXPECTED_NULL', 'assignment', 14]],
    },
  )
  const { value, reported } = leniently(t, (options) =>
    decodeAssignment(fromHex('0000 00000001 ffff ffffffff ffffffff'), options),
  )
  t.strictSame(value.assignedPartitions, [{ topic: '', partitions: [] }])
  t.strictSame(
    reported.map(([, path]) => path),
    ['assignedPartitions[0].topic', 'assignedPartitions[0].partitions'],
  )
  const key = fromHex('0002 0001 e9')
  t.equal(
    leniently(t, (options) => decodeConsumerOffsetsRecord({ key, value: null }, options)).value.key.group,
    '\ufffd',
  )
})

t.test('options are checked, and deviations count as elements', async (t) => {
  const frame = withLatin1(encode('#', 1, { api: Metadata, version: 4, body: { topics: [{ name: '#' }] } }))
  refusesValue(t, () => decodeRequest(frame, { lenient: 1 }), 'lenient')
  refusesValue(t, () => decodeBatches(frame, { onDeviation: [] }), 'onDeviation')
  t.equal(thrown(() => decodeRequest(frame, { lenient: true, maxElements: 2 })).code, 'LIMIT_EXCEEDED')
})

t.test('records that Java reads are read with no option', async (t) => {
  const values = ({ batches }) =>
    batches[0].records.map(({ offset, timestamp, value }) => `${offset} ${timestamp} ${text(value)}`)
  const batches = (bytes, mode = quirk) => {
    const { value, reported } = mode(t, (options) => decodeBatches(bytes, options))
    const seen = []
    for (
      const cursor = new RecordCursor(bytes, { lenient: true, onDeviation: ({ code }) => seen.push(code) });
      cursor.next();
    )
      void cursor.headers
    t.strictSame(
      seen,
      reported.map(([code]) => code),
      'a cursor reports the same, once',
    )
    return { value, values: values(value), reported }
  }
  const two = (magic, baseOffset) =>
    encodeBatch(
      ['a', 'b'].map((value) => ({ value, timestamp: magic ? 7 : -1 })),
      { magic, baseOffset },
    )
  t.hasStrict(batches(legacyWrapper(1, 11, two(0, 0))), {
    values: ['10 -1 a', '11 -1 b'],
    reported: [
      ['MIXED_MAGIC', 'batches[0].records[0]', 0],
      ['MIXED_MAGIC', 'batches[0].records[1]', 0],
    ],
  })
  t.strictSame(batches(legacyWrapper(0, 11, two(1, 10))).values, ['10 7 a', '11 7 b'])

  const plain = two(2, 0).subarray(61)
  const members = { one: gzipSync(plain), two: joined(gzipSync(plain.subarray(0, 5)), gzipSync(plain.subarray(5))) }
  for (const [name, gzipped] of Object.entries(members)) {
    for (const spare of ['00000000', '01', '1f8b', '00'.repeat(99), 'ab'.repeat(99)]) {
      const { values, reported } = batches(batchAround(joined(gzipped, fromHex(spare)), 'gzip', 2))
      t.strictSame(
        [values.length, reported],
        [2, [['TRAILING_BYTES', 'batches[0].records', 61 + gzipped.length]]],
        `${name}, ${spare}`,
      )
    }
  }
  const compressed = (compression) => encodeBatch([{ value: 'a' }], { compression }).subarray(61)
  batches(batchAround(joined(compressed('snappy'), fromHex('000000')), 'snappy'))
  batches(batchAround(joined(compressed('lz4'), fromHex('00')), 'lz4'), leniently)
  read(
    t,
    (options) => ({
      value: thrown(() => decodeBatches(batchAround(joined(compressed('lz4'), compressed('lz4')), 'lz4'), options))
        .reason,
    }),
    Object.keys(MODES),
  )

  const header = batches(batchAround(fromHex('1a 00 00 00 01 01 02 8280808010 e9 01'), 'none'))
  t.strictSame(header.value.batches[0].records[0].headers, [{ key: '\ufffd', value: null }])
  t.strictSame(
    header.reported.map(([code]) => code),
    ['VARINT_OVERFLOW', 'INVALID_UTF8'],
  )
  t.equal(
    hex(
      batches(batchAround(fromHex('20 00 80808080808080808002 00 01 02 61 00'), 'none')).value.batches[0].records[0]
        .value,
    ),
    '61',
  )
})
