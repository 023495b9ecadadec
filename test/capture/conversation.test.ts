import { DecodeError, encode, encodeResponse, make, req } from 'kafka-wire'
import { Conversation } from 'kafka-wire/capture'
import { ApiVersions, Fetch, Heartbeat } from 'kafka-wire/schemas'
import t from 'tap'
import { Random } from '../support/random.js'
import { eventsOf } from './conversation-scripts.js'

const TOPIC_ID = 'q83vEjRWeJCrze8SNFZ4kA'
const HEARTBEAT = make(Heartbeat, 4, { groupId: 'g', memberId: 'm', generationId: 1 })
const produce = (acks, value = 'v'.repeat(300)) => req.produce(9, 'orders', 0, [{ value }], { acks })

const client = (bytes) => ({ side: 0, bytes })
const server = (bytes) => ({ side: 1, bytes })
const ask = (id, request = HEARTBEAT) => client(encode('me', id, request))
const answer = (id, request = HEARTBEAT, body = {}) => server(encodeResponse({ ...request, correlationId: id }, body))
const cut = ({ side, bytes }, length) => [
  { side, bytes: bytes.subarray(0, length) },
  { side, gap: bytes.length - length },
]
const lost = ({ side, bytes }) => ({ side, gap: bytes.length })

function framed(...parts) {
  const frame = Buffer.concat([Buffer.alloc(4), ...parts.map((part) => Buffer.from(part))])
  frame.writeInt32BE(frame.length - 4)
  return frame
}

function withHeader({ bytes }, key, version) {
  const frame = Buffer.from(bytes)
  frame.writeInt16BE(key, 4)
  frame.writeInt16BE(version, 6)
  return client(frame)
}

function lineOf(event) {
  if (event.type === 'skipped') return `${event.from} ${event.reason} ${event.bytes}+${event.missingBytes}`
  if (event.type === 'saslToken') return `${event.from} token ${event.size}`
  if (event.type === 'unpaired') return ['unpaired', event.correlationId, event.deviation ?? []].flat().join(' ')
  const { request, correlationId, noResponse, doubts } = event
  return [request.api?.name ?? request.apiKey, correlationId, noResponse ?? [], doubts].flat().join(' ')
}

const linesOf = (packets, options) => eventsOf(packets.flat(), options).map(lineOf)

t.test('an exchange has both messages, their times and their deviations', async (t) => {
  const request = framed(ask(7).bytes.subarray(4), [0])
  const conversation = new Conversation()
  t.strictSame(conversation.push(1, request.subarray(0, 9), 100), [])
  t.equal(conversation.protocol, undefined)
  t.strictSame(conversation.push(1, request.subarray(9), 101), [])
  t.strictSame([conversation.protocol, conversation.clientSide], ['kafka', 1])
  t.match(conversation.push(0, answer(7, HEARTBEAT, { errorCode: 27 }).bytes, 103.5), [
    {
      correlationId: 7,
      latencyMs: 2.5,
      request: {
        time: 101,
        clientId: 'me',
        decoded: { body: { groupId: 'g' }, deviations: [{ code: 'TRAILING_BYTES' }] },
      },
      response: { time: 103.5, decoded: { body: { errorCode: 27 } } },
    },
  ])
  t.equal(conversation.bufferedBytes, 0)
})

t.test('requests with no response say why', async (t) => {
  t.strictSame(linesOf([ask(1, produce(0)), ask(2), answer(2), ask(3)]), [
    'Produce 1 ACKS_0',
    'Heartbeat 2',
    'Heartbeat 3 UNANSWERED',
  ])
  t.strictSame(linesOf([ask(1, produce(0)), answer(1, produce(1))]), [
    'Produce 1 ACKS_0',
    'unpaired 1 RESPONSE_TO_ACKS_0',
  ])
  t.strictSame(linesOf([cut(ask(1, produce(0)), 300)]), [], 'one cut Produce does not tell the client')
  t.strictSame(
    linesOf([ask(1), answer(1), cut(ask(2, produce(0)), 40), cut(ask(3, produce(0)), 16), ask(4), answer(4)]),
    ['Heartbeat 1', 'Produce 2 ACKS_0', 'Produce 3 NOT_CAPTURED', 'Heartbeat 4'],
    'acks count if they lie before a cut',
  )
  t.strictSame(linesOf([ask(1), ask(2), lost(answer(1)), answer(2), ask(3)]), [
    'server GAP 0+16',
    'Heartbeat 1 NOT_CAPTURED',
    'Heartbeat 2 FOUND_BY_SEARCH',
    'Heartbeat 3 UNANSWERED',
  ])

  const conversation = new Conversation()
  conversation.gap(1, undefined, 0)
  conversation.end(1)
  t.strictSame(
    conversation.push(0, ask(1).bytes, 0).map(lineOf),
    ['server GAP 0+undefined', 'Heartbeat 1 NOT_CAPTURED'],
    'once the server has ended, requests do not wait',
  )
})

t.test('a half-close of the client leaves its requests waiting', async (t) => {
  const conversation = new Conversation()
  t.strictSame([...conversation.push(0, ask(1).bytes, 0), ...conversation.end(0)], [])
  t.strictSame(conversation.push(1, answer(1).bytes, 1).map(lineOf), ['Heartbeat 1'])
})

t.test('pairings that the order does not settle are marked, or not made', async (t) => {
  t.strictSame(linesOf([ask(0), ask(0), answer(0), answer(0)]), ['Heartbeat 0', 'Heartbeat 0'])
  t.strictSame(linesOf([ask(0), ask(0), lost(answer(0)), answer(0)]), [
    'server GAP 0+16',
    'Heartbeat 0 AMBIGUOUS REPEATED_CORRELATION_ID',
    'unpaired 0',
    'Heartbeat 0 NOT_CAPTURED',
  ])
  t.strictSame(
    linesOf([ask(0), answer(0), ask(0), answer(0)], { midStream: true }),
    ['Heartbeat 0 FOUND_BY_SEARCH', 'Heartbeat 0 AMBIGUOUS REPEATED_CORRELATION_ID', 'unpaired 0'],
    'an earlier request may have been in flight',
  )
  const listing = req.listGroups(0)
  t.strictSame(
    linesOf([ask(0), ask(0, listing), answer(0, listing)]),
    ['Heartbeat 0 AMBIGUOUS REPEATED_CORRELATION_ID', 'unpaired 0', 'ListGroups 0 NOT_CAPTURED'],
    'a response that was skipped, with no gap to show it',
  )
  t.strictSame(linesOf([ask(1), ask(2), answer(2), answer(1)]), ['Heartbeat 2 OUT_OF_ORDER', 'Heartbeat 1'])
  t.strictSame(linesOf([answer(1), ask(1)]), ['Heartbeat 1 OUT_OF_ORDER'])
  t.strictSame(linesOf([ask(1), answer(9)]), ['Heartbeat 1 UNANSWERED', 'unpaired 9'])
})

t.test('SASL, in both framings and again later', async (t) => {
  const [bare, wrapped] = [0, 1].map((version) => req.saslHandshake(version, 'PLAIN'))
  const token = '\0alice\0secret'
  const events = eventsOf([ask(1, bare), answer(1, bare), client(framed(token)), server(framed()), ask(2), answer(2)])
  t.strictSame(events.map(lineOf), ['SaslHandshake 1', 'client token 17', 'server token 4', 'Heartbeat 2'])
  t.strictSame(events[1], { type: 'saslToken', from: 'client', time: 2, size: 17 })

  const kerberos = [client(framed([0x60, 1, 2])), server(framed('x'.repeat(40))), client(framed())]
  t.strictSame(
    linesOf([ask(1, bare), answer(1, bare), kerberos, ask(2), answer(2), answer(3)]),
    ['SaslHandshake 1', 'client token 7', 'server token 44', 'client token 4', 'Heartbeat 2', 'unpaired 3'],
    'a last token may have no answer',
  )
  t.strictSame(
    linesOf([ask(0), answer(0), lost(ask(1, bare)), client(framed(token)), ask(2), answer(2)]),
    ['Heartbeat 0', 'client GAP 17+23', 'Heartbeat 2 FOUND_BY_SEARCH'],
    'a token whose handshake was missed is no request',
  )

  const authenticate = req.saslAuthenticate(2, Buffer.from(token))
  const login = [ask(100, wrapped), answer(100, wrapped), ask(101, authenticate), answer(101, authenticate)]
  const loginLines = ['SaslHandshake 100', 'SaslAuthenticate 101']
  t.strictSame(linesOf([login, ask(1), answer(1), login]), [...loginLines, 'Heartbeat 1', ...loginLines])
})

t.test('unknown APIs and versions, and malformed bodies, are still paired', async (t) => {
  const refusal = answer(1, { api: ApiVersions, version: 0 }, { errorCode: 35 })
  const [newer, unknownKey, unknownVersion, malformed] = eventsOf([
    withHeader(ask(1, req.apiVersions(3)), 18, 99),
    refusal,
    withHeader(ask(2), 10_000, 0),
    answer(2),
    withHeader(ask(3), 12, 77),
    answer(3),
    client(framed(ask(4).bytes.subarray(4, -3))),
    server(framed([0, 0, 0, 4, 0])),
  ])
  t.match(newer, {
    request: { error: { code: 'UNSUPPORTED_VERSION' } },
    response: { decoded: { body: { errorCode: 35 } } },
  })
  for (const [exchange, code] of [
    [unknownKey, 'UNKNOWN_API'],
    [unknownVersion, 'UNSUPPORTED_VERSION'],
    [malformed, 'TRUNCATED'],
  ])
    t.match(exchange, { request: { clientId: 'me', error: { code } }, response: { error: { code } }, latencyMs: 1 })
})

t.test('a frame with a hole says what lies before it', async (t) => {
  const [, { request, response }] = eventsOf(
    [ask(1), answer(1), cut(ask(2, produce(-1)), 60), cut(answer(2, produce(-1)), 9)].flat(),
  )
  t.match(request, { size: ask(2, produce(-1)).bytes.length, clientId: 'me', version: 9, error: DecodeError })
  t.strictSame([request.frame.length, request.decoded, request.error.code], [60, undefined, 'TRUNCATED'])
  t.strictSame(request.partialBody, {
    transactionalId: null,
    acks: -1,
    timeoutMs: produce(-1).body.timeoutMs,
    topicData: [{ name: 'orders', partitionData: [{ index: 0 }] }],
  })
  t.strictSame(response.partialBody, {})
  t.equal(eventsOf([ask(1), ...cut(ask(2), 15)])[1].request.clientId, undefined)
  t.strictSame(linesOf([ask(1), answer(1), cut(ask(2), 9), answer(2), ask(3), answer(3)]), [
    'Heartbeat 1',
    'client CUT_OFF 9+18',
    'unpaired 2',
    'Heartbeat 3',
  ])
})

t.test('a search finds the next frame, and says what it skipped', async (t) => {
  const tail = ask(1, produce(1)).bytes.subarray(-200)
  t.strictSame(linesOf([client(Buffer.concat([tail, ask(2).bytes])), answer(2)], { midStream: true }), [
    'client MID_STREAM 200+0',
    'Heartbeat 2 FOUND_BY_SEARCH',
  ])
  t.strictSame(linesOf([ask(1), answer(1), client(Buffer.from('GET / HTTP/1.1\r\n')), ask(2), answer(2)]), [
    'Heartbeat 1',
    'client NOT_A_FRAME 16+0',
    'Heartbeat 2 FOUND_BY_SEARCH',
  ])

  const quoting = ask(2, produce(1, ask(99).bytes)).bytes
  const quoteEnd = Buffer.from(quoting).indexOf(ask(99).bytes) + ask(99).bytes.length
  const rest = [client(quoting.subarray(30, quoteEnd)), client(quoting.subarray(quoteEnd))]
  t.strictSame(
    linesOf([ask(1), answer(1), { side: 0, gap: 30 }, rest, ask(3), answer(3)]),
    ['Heartbeat 1', `client GAP ${quoting.length - 30}+30`, 'Heartbeat 3 FOUND_BY_SEARCH'],
    "a request in a record's value is not one",
  )
  const snapped = [20, 21, 22].flatMap((id) => [cut(ask(id, produce(1)), 60), answer(id, produce(1))])
  t.strictSame(linesOf(snapped, { midStream: true }).slice(-2), ['Produce 21 FOUND_BY_SEARCH', 'Produce 22'])
})

t.test('responses that read as a Produce do not make the server a client', async (t) => {
  const records = produce(1, new Uint8Array(20_000)).body.topicData[0].partitionData[0].records
  const fetched = answer(0, make(Fetch, 11, {}), { responses: [{ topic: 'orders', partitions: [{ records }] }] })
  const zeros = server(framed([0, 0, 0, 5], Buffer.alloc(18)))
  for (const [first, midStream] of [
    [[zeros], true],
    [[server(fetched.bytes.subarray(0, 17_000)), server(fetched.bytes.subarray(17_000))], false],
  ]) {
    const conversation = new Conversation({ midStream })
    eventsOf([{ side: 0, gap: 50 }, ...first, ask(9), answer(9)], {}, conversation)
    t.equal(conversation.clientSide, 0)
  }
})

t.test('a request is still found after megabytes of anything else', async (t) => {
  const noise = Array(60).fill(client(new Uint8Array(50_000)))
  t.strictSame(linesOf([noise, ask(1), answer(1)], { midStream: true }), [
    'client MID_STREAM 3000000+0',
    'Heartbeat 1 FOUND_BY_SEARCH',
  ])
})

t.test('other protocols give no events', async (t) => {
  const random = new Random(1)
  const record = (type, length) => Buffer.concat([Buffer.of(type, 3, 3, length >> 8, length), random.bytes(length)])
  const long = record(23, 16_000)
  for (const [protocol, midStream, packets] of [
    ['tls', false, [client(record(22, 300))]],
    ['tls', false, [...record(22, 30)].map((byte) => client(Buffer.of(byte)))],
    ['tls', true, [server(random.bytes(500)), client(record(23, 80))]],
    ['tls', true, [long.subarray(0, 1448), long.subarray(1448), long.subarray(0, 1448)].map(server)],
    [
      'other',
      false,
      [
        client(Buffer.from('GET / HTTP/1.1\r\n\r\n')),
        server(Buffer.from('HTTP/1.1 200 OK\r\n\r\n')),
        server(ask(1).bytes),
      ],
    ],
    // The first messages of PostgreSQL and ZooKeeper, which have a size in front too.
    ['other', false, [client(framed('\0\x03\0\0user\0postgres\0\0'))]],
    ['other', false, [client(framed(Buffer.alloc(14), [0x75, 0x30], Buffer.alloc(11), [16], Buffer.alloc(17)))]],
    ['other', true, [client(random.bytes(100_000)), server(new Uint8Array(100_000))]],
  ]) {
    const conversation = new Conversation({ midStream })
    t.strictSame(eventsOf(packets, {}, conversation), [])
    t.strictSame([conversation.protocol, conversation.clientSide, conversation.bufferedBytes], [protocol, undefined, 0])
  }
})

t.test("connections share what they learn of topics' names", async (t) => {
  const topicNames = new Map()
  const [metadata, create] = [req.metadata(12, ['orders']), req.createTopics(7, [{ name: 'new' }])]
  const topics = [
    { name: 'orders', topicId: TOPIC_ID },
    { name: 'missing', errorCode: 3 },
  ]
  eventsOf([ask(1, metadata), answer(1, metadata, { topics })], { topicNames })
  const topicId = 'B'.repeat(21) + 'A'
  eventsOf([ask(1, create), answer(1, create, { topics: [{ name: 'new', topicId }] })], { topicNames })
  t.strictSame(Object.fromEntries(topicNames), { [TOPIC_ID]: 'orders', [topicId]: 'new' })
})

t.test('limits', async (t) => {
  t.strictSame(linesOf([ask(1), ask(2), ask(3), answer(1), answer(2), answer(3)], { maxWaitingRequests: 2 }), [
    'Heartbeat 1 LIMIT_EXCEEDED',
    'unpaired 1',
    'Heartbeat 2',
    'Heartbeat 3',
  ])

  const conversation = new Conversation({ maxBufferedBytes: 10_000 })
  let [most, given] = [0, 0]
  for (let id = 0; id < 200; id++) {
    given += conversation.push(0, ask(id, produce(1)).bytes, id).length
    most = Math.max(most, conversation.bufferedBytes)
  }
  t.ok(most > 5000 && most <= 10_000 && given > 150)

  const large = ask(2, produce(1, new Uint8Array(1 << 20)))
  const packets = [
    ask(1),
    client(large.bytes.subarray(0, 99)),
    client(large.bytes.subarray(99)),
    answer(1),
    answer(2, produce(1)),
  ]
  const { request, response } = eventsOf(packets, { maxBufferedBytes: 100_000 })[1]
  t.match(request, { size: large.bytes.length, error: { code: 'LIMIT_EXCEEDED' }, partialBody: { acks: 1 } })
  t.ok(request.frame.length <= 100_000 && response.decoded)

  const lying = new Conversation()
  lying.push(0, Buffer.concat([Buffer.of(3, 0, 0, 0), ask(1).bytes.subarray(4)]), 0)
  t.ok(lying.bufferedBytes < 1000, 'a size reserves no more than its bytes warrant')
})

t.test('wrong arguments are named', async (t) => {
  for (const [call, path] of [
    [() => new Conversation({ midstream: true }), /midstream/],
    [() => new Conversation({ topicNames: {} }), 'topicNames'],
    [() => new Conversation({ maxBufferedBytes: 1 }), 'maxBufferedBytes'],
    [() => new Conversation().push('client', ask(1).bytes, 0), 'side'],
    [() => new Conversation().push(0, 'text', 0), 'bytes'],
    [() => new Conversation().push(0, ask(1).bytes), 'time'],
    [() => new Conversation().gap(0, -1, 0), 'length'],
  ])
    t.throws(call, { name: 'EncodeError', path })
})

t.test('in mid-stream, skipped bytes may hold only the response to an earlier request', async (t) => {
  const outcomeWith = (fromServer) => {
    const conversation = new Conversation({ midStream: true })
    conversation.push(0, encode('me', 2, HEARTBEAT), 10)
    fromServer(conversation)
    return conversation.end().find(({ type }) => type === 'exchange').noResponse
  }
  const skipped = encodeResponse({ ...HEARTBEAT, correlationId: 1 }, {})
  const outcomes = [9, 10, 11].map((time) => outcomeWith((conversation) => conversation.push(1, skipped, time)))
  t.strictSame(outcomes, ['UNANSWERED', 'NOT_CAPTURED', 'NOT_CAPTURED'])
  t.equal(
    outcomeWith((conversation) => conversation.gap(1, 20, 9)),
    'NOT_CAPTURED',
  )
})
