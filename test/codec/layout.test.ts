import * as schemas from 'kafka-wire/schemas'
import t from 'tap'
import { fromHex, hex } from '../support/bytes.js'
import { refusesBytes, refusesValue, thrown } from '../support/errors.js'

const { ApiVersions, CreateTopics, DescribeTopicPartitions, Fetch, Heartbeat, Metadata, Produce, SaslAuthenticate } =
  schemas
const afterTrip = (codec, init, version) => codec.decode(codec.encode(init, version), version)

t.test('decoding fills every field with its default', async (t) => {
  const { responses } = afterTrip(Fetch.response, { responses: [{ partitions: [{}] }] }, 0)
  t.strictSame(responses, [
    {
      topic: '',
      topicId: 'AAAAAAAAAAAAAAAAAAAAAA',
      partitions: [
        {
          partitionIndex: 0,
          errorCode: 0,
          highWatermark: 0n,
          lastStableOffset: -1n,
          logStartOffset: -1n,
          divergingEpoch: { epoch: -1, endOffset: -1n },
          currentLeader: { leaderId: -1, leaderEpoch: -1 },
          snapshotId: { endOffset: -1n, epoch: -1 },
          abortedTransactions: [],
          preferredReadReplica: -1,
          records: null,
        },
      ],
    },
  ])
  t.equal(afterTrip(Fetch.request, {}, 0).maxBytes, 0x7fffffff)
  t.equal(afterTrip(schemas.InitProducerId.request, {}, 0).transactionalId, '', 'nullable is not null by default')
  t.equal(afterTrip(Produce.request, {}, 3).transactionalId, null)
})

t.test('a field that the version lacks is dropped only if ignorable or at its default', async (t) => {
  t.equal(hex(Fetch.request.encode({ rackId: 'r' }, 4)), hex(Fetch.request.encode({}, 4)))
  t.equal(hex(CreateTopics.request.encode({ validateOnly: false }, 0)), '000000000000ea60')
  refusesValue(t, () => CreateTopics.request.encode({ validateOnly: true }, 0), 'validateOnly', /v1\+/, {
    code: 'NOT_IN_VERSION',
  })
  refusesValue(t, () => Fetch.request.encode({ replicaState: { replicaEpoch: 1 } }, 14), 'replicaState', /v15\+/)
  refusesValue(t, () => Fetch.request.encode({ replicaId: 1 }, 15), 'replicaId', /v0 to v14/)
})

t.test('null and empty differ, and nullability is per version in both directions', async (t) => {
  t.equal(hex(Metadata.request.encode({ topics: null }, 1)), 'ffffffff')
  t.equal(hex(Metadata.request.encode({ topics: [] }, 1)), '00000000')
  t.equal(hex(Metadata.request.encode({ topics: null }, 9)), '0001000000')
  t.equal(Metadata.request.decode(fromHex('ffffffff'), 1).topics, null)
  t.strictSame(Metadata.request.decode(fromHex('00000000'), 1).topics, [])
  refusesValue(t, () => Metadata.request.encode({ topics: null }, 0), 'topics', /null only in v1\+/)
  refusesBytes(t, () => Metadata.request.decode(fromHex('ffffffff'), 0), 'topics', /null/, { offset: 0 })
  refusesValue(t, () => Metadata.request.encode({ topics: [{ name: null }] }, 9), 'topics[0].name', /v10\+/)
  refusesBytes(t, () => Metadata.request.decode(fromHex('00000001ffff'), 1), 'topics[0].name', /null/, { offset: 4 })
  const noRecords = { responses: [{ partitions: [{}] }] }
  refusesValue(
    t,
    () => schemas.ShareFetch.response.encode(noRecords, 1),
    'responses[0].partitions[0].records',
    /must be set/,
  )
})

t.test('a nullable struct has a marker, and any negative one is null', async (t) => {
  const { request } = DescribeTopicPartitions
  t.equal(hex(request.encode({ cursor: null }, 0)), '01000007d0ff00')
  t.equal(hex(request.encode({ cursor: {} }, 0)), '01000007d00101000000000000')
  t.equal(request.decode(fromHex('01000007d0 80 00'), 0).cursor, null)
})

t.test('tags', async (t) => {
  const withTags = (section) => fromHex(`00000000 0000 ${section}`)
  const value = Heartbeat.response.decode(withTags('01 05 02 aa bb'), 4)
  t.strictSame(value.unknownTags, [{ tag: 5, data: fromHex('aabb') }])
  t.equal(hex(Heartbeat.response.encode(value, 4)), hex(withTags('01 05 02 aa bb')))
  t.notOk('unknownTags' in Heartbeat.response.decode(withTags('00'), 4))

  const unknownTags = [9, 1].map((tag) => ({ tag, data: fromHex('ee') }))
  t.match(
    hex(Fetch.request.encode({ clusterId: 'c', unknownTags }, 12)),
    /03000202630101ee0901ee$/,
    'merged, ascending',
  )
  const atDefaults = {
    replicaState: { replicaId: -1 },
    topics: [{ partitions: [{ replicaDirectoryId: 'A'.repeat(22) }] }],
  }
  t.equal(hex(Fetch.request.encode(atDefaults, 17)), hex(Fetch.request.encode({ topics: [{ partitions: [{}] }] }, 17)))
  const long = {
    supportedFeatures: [{ name: 'x'.repeat(5000), unknownTags: [{ tag: 1, data: new Uint8Array(2000) }] }],
  }
  t.has(afterTrip(ApiVersions.response, long, 3), long)

  refusesValue(t, () => Fetch.request.encode({ unknownTags }, 15), 'unknownTags[1].tag', /replicaState/)
  refusesValue(t, () => Fetch.request.encode({ unknownTags }, 11), 'unknownTags', /no tagged fields/)
  refusesValue(
    t,
    () => Fetch.request.encode({ unknownTags: [unknownTags[0], unknownTags[0]] }, 12),
    'unknownTags[1].tag',
    /twice/,
  )
  refusesBytes(t, () => Heartbeat.response.decode(withTags('02 05 00 05 00'), 4), '(tags)', /twice/, { offset: 9 })
  refusesBytes(t, () => Heartbeat.response.decode(withTags('01 05 09 aa'), 4), '(tag 5)', /needs 9 bytes/)
  const zkReady = (field) => ApiVersions.response.decode(fromHex(`0000 01 00000000 01 03 ${field}`), 3)
  t.equal(zkReady('01 01').zkMigrationReady, true)
  refusesBytes(t, () => zkReady('02 01 01'), '', /1 byte left after the value of tag 3/)
  refusesBytes(t, () => zkReady('00 01'), 'zkMigrationReady', /needs 1 byte/)
})

t.test('arrays with a map key keep their order and their duplicates', async (t) => {
  const { topics } = afterTrip(CreateTopics.request, { topics: [{ name: 'b' }, { name: 'a' }, { name: 'b' }] }, 7)
  t.strictSame(
    topics.map(({ name }) => name),
    ['b', 'a', 'b'],
  )
})

t.test('bad bytes name their field and offset', async (t) => {
  const sasl = (text) => () => SaslAuthenticate.request.decode(fromHex(text), 2)
  refusesBytes(t, sasl('80'), 'authBytes', /inside a varint/, { code: 'TRUNCATED', offset: 0 })
  refusesBytes(t, sasl('80 80 80 80 80 00'), 'authBytes', /longer than 32 bits/, { code: 'MALFORMED', offset: 0 })
  refusesBytes(t, sasl('81 80 80 80 10 00'), 'authBytes', /longer than 32 bits/)
  refusesBytes(t, sasl('ff ff ff ff 0f 00'), 'authBytes', /needs 4294967294 bytes/)
  refusesBytes(t, sasl('01 00 ff'), '', /1 byte left after the last field/, { code: 'TRAILING_BYTES', offset: 2 })
  refusesBytes(t, () => Metadata.request.decode(fromHex('7fffffff 0000'), 1), 'topics', /count of 2147483647/, {
    offset: 0,
  })
  refusesBytes(t, () => Metadata.request.decode(fromHex('00000001 0002 c328'), 1), 'topics[0].name', /not UTF-8/, {
    offset: 6,
  })
  refusesBytes(
    t,
    () => Heartbeat.request.decode(Uint8Array.of(0x81, 0x80, 2, ...Array(40000).fill(97)), 4),
    'groupId',
    /32767/,
  )
  refusesBytes(t, () => Metadata.request.decode(fromHex('00'), 99), '', /not 99/, { code: 'UNSUPPORTED_VERSION' })
  t.equal(
    thrown(() => Metadata.request.decode(fromHex('00000002 0001 61 0005 62'), 1)).message,
    'Metadata v1 request: topics[1].name: needs 5 bytes, with only 1 left (at byte 9)',
  )
})

t.test('an unknown error code stays its number', async (t) => {
  t.equal(Heartbeat.response.decode(fromHex('7530'), 0).errorCode, 30000)
  t.equal(schemas.errorName(30000), undefined)
})
