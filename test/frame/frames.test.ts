import assert from 'node:assert/strict'
import * as wire from 'kafka-wire'
import { ApiVersions, ControlledShutdown, Fetch, Heartbeat, Metadata, Produce, apis } from 'kafka-wire/schemas'
import Long from 'long'
import t from 'tap'
import { framed, fromHex, hex, joined, range, versionsOf, viewOf } from '../support/bytes.js'
import { refusesBytes, refusesValue, survives } from '../support/errors.js'
import { Random } from '../support/random.js'

const { decodeRequest, decodeResponse, encode, encodeChunks, encodeResponse, encodeResponseChunks, make, peekRequest } =
  wire
const isFrame = (t, frame, text) => t.equal(hex(frame), hex(framed(text)))

t.test('header versions', async (t) => {
  isFrame(t, encode('c', 1, make(Metadata, 1, {})), '0003 0001 00000001 0001 63 00000000')
  isFrame(t, encode('c', 1, make(Metadata, 9, {})), '0003 0009 00000001 0001 63 00 0101000000')
  isFrame(t, encode(null, -2, make(ApiVersions, 0, {})), '0012 0000 fffffffe ffff')
  isFrame(t, encode('c', 1, make(ControlledShutdown, 0, { brokerId: 5 })), '0007 0000 00000001 00000005')
  isFrame(t, encodeResponse({ api: Heartbeat, version: 3, correlationId: 1 }, {}), '00000001 00000000 0000')
  isFrame(t, encodeResponse({ api: Heartbeat, version: 4, correlationId: 1 }, {}), '00000001 00 00000000 0000 00')
  isFrame(t, encodeResponse({ api: ApiVersions, version: 3, correlationId: 1 }, {}), '00000001 0000 01 00000000 00')
  for (const read of [decodeRequest, peekRequest]) t.equal(read(framed('0007 0000 00000001 00000005')).clientId, null)
})

t.test('a too-new ApiVersions is refused in version 0', async (t) => {
  const refusal = '00000007 0023 00000001 0012 0000 0003'
  const body = { errorCode: 35, apiKeys: [{ apiKey: 18, minVersion: 0, maxVersion: 3 }] }
  for (const version of [...versionsOf(ApiVersions), 99]) {
    t.hasStrict(decodeResponse({ api: ApiVersions, version }, framed(refusal)).body, body)
    isFrame(t, encodeResponse({ api: ApiVersions, version, correlationId: 7 }, body), refusal)
  }
  const inTheAskedVersion = framed(`00000007 ${hex(ApiVersions.response.encode(body, 3))}`)
  t.hasStrict(decodeResponse({ api: ApiVersions, version: 3 }, inTheAskedVersion).body, body)
})

t.test('make fills the body to its decoded form', async (t) => {
  const topics = [{ topicId: '00000000-0000-0000-0000-000000000001', partitions: [{ fetchOffset: Long.fromInt(4) }] }]
  const request = make(Fetch, 13, { topics })
  t.hasStrict(request, { apiName: 'Fetch', version: 13, expectsResponse: true })
  t.equal(request.api, Fetch)
  t.strictSame(request.body, decodeRequest(encode('c', 1, request)).body)
  const produce = make(Produce, 3, {
    acks: 0,
    topicData: [{ partitionData: [{ records: [fromHex('01'), fromHex('02')] }] }],
  })
  t.strictSame(produce.body.topicData[0].partitionData[0].records, fromHex('0102'))
  t.equal(produce.expectsResponse, false)
  t.equal(decodeRequest(encode('c', 1, produce)).expectsResponse, false)
})

t.test('a decoded request goes straight back out, header tags too', async (t) => {
  const frame = framed('000c 0004 00000009 0001 63 01 05 02 aabb 02 67 00000001 01 00 00')
  const request = decodeRequest(frame)
  t.hasStrict(request, {
    apiName: 'Heartbeat',
    correlationId: 9,
    clientId: 'c',
    headerTags: [{ tag: 5 }],
    body: { groupId: 'g' },
  })
  t.equal(hex(encode(request.clientId, request.correlationId, request)), hex(frame))
  isFrame(t, encodeResponse(request, {}), '00000009 00 00000000 0000 00')

  const answer = framed('00000009 01 06 01 cc 00000000 001b 00')
  const { body, headerTags } = decodeResponse(request, answer)
  t.equal(hex(encodeResponse(request, body, { headerTags })), hex(answer))
  request.body.generationId = 1.5
  refusesValue(t, () => encode('c', 1, request), 'generationId')
})

t.test('chunks are the same bytes, with large payloads not copied', async (t) => {
  const [first, second] = [new Uint8Array(1 << 20).fill(1), new Uint8Array(4000).fill(2)]
  const request = make(Produce, 9, { topicData: [{ partitionData: [{ records: first }, { records: fromHex('03') }] }] })
  const chunks = encodeChunks('c', 1, request)
  t.ok(chunks.includes(first) && Buffer.concat(chunks).equals(encode('c', 1, request)))
  const asked = { api: Fetch, version: 11, correlationId: 1 }
  const init = { responses: [{ partitions: [{ records: [first, second] }] }] }
  const parts = encodeResponseChunks(asked, init)
  t.strictSame(
    parts.map((part) => part === first || part === second),
    [false, true, true],
  )
  t.ok(Buffer.concat(parts).equals(encodeResponse(asked, init)))
  t.equal(decodeResponse(asked, joined(...parts)).body.responses[0].partitions[0].records.length, first.length + 4000)
})

t.test('peeking works for any key and version', async (t) => {
  const unknown = framed('7000 0063 80000000 0002 c3a9 ffff')
  t.strictSame(peekRequest(unknown), { apiKey: 0x7000, version: 99, correlationId: -(2 ** 31), clientId: 'é' })
  t.strictSame(wire.peekResponse(framed('ffffffff 00')), { correlationId: -1 })
  refusesBytes(t, () => decodeRequest(unknown), 'apiKey', /28672/, { code: 'UNKNOWN_API', offset: 4 })
  refusesBytes(t, () => decodeRequest(framed('0003 0063 00000001 ffff')), 'version', /99/, {
    code: 'UNSUPPORTED_VERSION',
    offset: 6,
  })
  refusesBytes(t, () => peekRequest(framed('0003 0001 00000001 0005 61')), 'clientId', /needs 5 bytes/, { offset: 14 })
})

t.test('a frame is passed whole, with its size', async (t) => {
  const asked = { api: Heartbeat, version: 0, correlationId: 1 }
  const frame = encodeResponse(asked, {})
  refusesBytes(t, () => decodeResponse(asked, frame.subarray(4)), 'size', /includes its four-byte size/)
  refusesBytes(t, () => decodeResponse(asked, frame.subarray(0, -1)), 'size', /says 6, and 5/, { code: 'TRUNCATED' })
  refusesBytes(t, () => decodeResponse(asked, joined(frame, frame)), 'size', /./, { code: 'TRAILING_BYTES' })
  refusesBytes(t, () => decodeResponse(asked, fromHex('00')), 'size')
  refusesBytes(
    t,
    () => decodeResponse({ api: Heartbeat, version: 1 }, frame),
    'throttleTimeMs',
    /Heartbeat v1 response/,
    { offset: 8 },
  )
})

t.test('wrong arguments are named', async (t) => {
  const request = make(Heartbeat, 0, {})
  refusesValue(t, () => encode(undefined, 1, request), 'clientId')
  refusesValue(t, () => encode('c'.repeat(40_000), 1, request), 'clientId')
  refusesValue(t, () => encode('c', undefined, request), 'correlationId')
  refusesValue(t, () => encode('c', 2 ** 31, request), 'correlationId')
  refusesValue(t, () => encode('c', 1, request.body), 'request.api')
  refusesValue(t, () => encode('c', 1), 'request')
  refusesValue(t, () => encodeResponse(request, {}), 'request.correlationId')
  refusesValue(t, () => decodeResponse(request, 'text'), 'frame')
  refusesValue(t, () => make('Fetch', 4, {}), 'api')
})

t.test('cut and damaged requests of every API give a value or a DecodeError', async (t) => {
  const random = new Random(1)
  let refused = 0
  for (const api of apis) {
    const good = encode('c', 1, make(api, api.maxVersion, {}))
    for (const kept of range(4, good.length - 1))
      assert.equal(survives(decodeRequest, framed(hex(good.subarray(4, kept)))), false)
    for (let round = 0; round < 60; round++) {
      const bad = joined(
        good,
        random.bytes(random.below(40)).map((byte) => byte % 4),
      )
      bad[15 + random.below(bad.length - 15)] = random.pick([0, 2, 3, 0x80, 0xff])
      viewOf(bad).setInt32(0, bad.length - 4)
      if (!survives(decodeRequest, bad)) refused++
    }
  }
  t.ok(refused > 1000)
})
