import { encode, encodeBatch, encodeResponse, make, req, rsp } from 'kafka-wire'
import { errorResponse, explain, fromJson, toJson } from 'kafka-wire/inspect'
import { AlterClientQuotas, DescribeConfigs, Fetch, Produce } from 'kafka-wire/schemas'
import t from 'tap'
import { framed, hex, joined, text, utf8 } from '../support/bytes.js'
import { refusesValue } from '../support/errors.js'

const fetchAt = (fetchOffset) => ({ topics: [{ partitions: [{ fetchOffset }] }] })
const fetched = (records) => {
  const asked = { api: Fetch, version: 4, correlationId: 1 }
  return [encodeResponse(asked, { responses: [{ partitions: [{ records }, { partitionIndex: 9 }] }] }), asked]
}

t.test('JSON', async (t) => {
  t.strictSame(toJson(Fetch.request, fetchAt(2n ** 53n + 1n)), fetchAt('9007199254740993'))
  t.strictSame(fromJson(Fetch.request, fetchAt(5)), fetchAt(5n))
  for (const bad of [2 ** 53, '0x10', '', '9223372036854775808', 1.5])
    refusesValue(t, () => fromJson(Fetch.request, fetchAt(bad)), 'topics[0].partitions[0].fetchOffset', /int64/)
  refusesValue(
    t,
    () => fromJson(Fetch.request, { topics: [{ partitons: [] }] }),
    'topics[0].partitons',
    /did you mean partitions/,
  )
  refusesValue(t, () => fromJson(Fetch.request, { maxWaitMs: '5' }), 'maxWaitMs')
  refusesValue(
    t,
    () => fromJson(Produce.request, { topicData: [{ partitionData: [{ records: 'hello' }] }] }),
    'topicData[0].partitionData[0].records',
    /base64/,
  )
  refusesValue(t, () => toJson(Fetch, {}), 'message')
  const quotas = { entries: [{ ops: [NaN, -0, -Infinity].map((value) => ({ value })) }] }
  t.strictSame(
    fromJson(AlterClientQuotas.request, JSON.parse(JSON.stringify(toJson(AlterClientQuotas.request, quotas)))),
    quotas,
  )
})

t.test('secrets are hidden, in JSON and in an explanation', async (t) => {
  const secret = utf8('hunter2')
  const configs = {
    'ssl.key.password': 'hunter2',
    'listener.name.a.plain.sasl.jaas.config': 'hunter2',
    'ssl.keystore.key': 'hunter2',
    'retention.ms': 'shown',
  }
  const described = { api: DescribeConfigs, version: 4, correlationId: 1 }
  const answer = {
    results: [
      {
        configs: [
          { name: 'odd', value: 'hunter2', isSensitive: true, synonyms: [{ value: 'hunter2' }] },
          { value: 'shown' },
        ],
      },
    ],
  }
  const requests = [
    req.saslAuthenticate(2, secret),
    req.incrementalAlterConfigs(1, [{ type: 'broker', name: 1, configs }]),
    req.alterUserScramCredentials(0, {
      upsertions: [{ user: 'u', mechanism: 'SCRAM-SHA-256', iterations: 4096, salt: secret, saltedPassword: secret }],
    }),
  ]
  const cases = [
    ...requests.map((request) => [request.api.request, request.body, encode('c', 1, request)]),
    [DescribeConfigs.response, answer, encodeResponse(described, answer), described],
  ]
  const shows = (value) =>
    /hunter2|aHVudGVyMg/.test(JSON.stringify(value, (_, inner) => (inner instanceof Uint8Array ? text(inner) : inner)))
  for (const [message, body, frame, asked] of cases) {
    t.strictSame(
      [toJson(message, body), toJson(message, body, { secrets: true }), explain(frame, asked, { secrets: true })].map(
        shows,
      ),
      [false, true, true],
      message.name,
    )
    t.notOk(
      [...frame.keys()].some((index) => shows(explain(frame.subarray(0, index + 1), asked))),
      'wherever the frame is cut',
    )
    t.throws(() => fromJson(message, toJson(message, body)), /was hidden/)
  }
  t.notOk(shows(explain(cases[0][2].fill(99, 7, 8))), 'in a version that is unknown')
  t.match(JSON.stringify(toJson(cases[1][0], cases[1][1])), 'shown')
})

t.test('explain goes into batches', async (t) => {
  const records = [{ key: 'k', value: null, headers: { h: 'v' }, timestamp: 5 }]
  const spansOf = (bytes) =>
    explain(...fetched(bytes)).filter(({ path }) => path.startsWith('responses[0].partitions[0].records'))
  const [frame] = fetched(encodeBatch(records))
  t.strictSame(
    spansOf(encodeBatch(records))
      .slice(-9)
      .map(({ path, start, end }) => `${path.split('.records[0].records[0].')[1]} ${hex(frame.subarray(start, end))}`),
    [
      '(length) 16',
      'attributes 00',
      'timestampDelta 00',
      'offsetDelta 00',
      'key 026b',
      'value 01',
      'headers.(count) 02',
      'headers[0].key 0268',
      'headers[0].value 0276',
    ],
  )
  t.equal(text(spansOf(encodeBatch(records, { compression: 'gzip' })).at(-1).value[0].key), 'k')
  for (const magic of [0, 1])
    t.strictSame(
      spansOf(encodeBatch([{ key: 'k', value: 'v' }], { magic }))
        .slice(-2)
        .map(({ value }) => text(value)),
      ['k', 'v'],
    )

  const damaged = joined(
    encodeBatch(records).fill(0x7f, 61, 62),
    encodeBatch(records),
    encodeBatch(records).subarray(0, 20),
  )
  const spans = explain(...fetched(damaged))
  t.strictSame(
    spans.filter(({ error }) => error).map(({ path, error }) => [path.split('.').at(-1), error.code]),
    [
      ['crc', 'BAD_CRC'],
      ['(unread)', 'MALFORMED'],
    ],
  )
  t.ok(spans.some(({ path }) => path.endsWith('(cut off)')) && spans.some(({ value }) => value === 9), 'and goes on')
})

t.test('explain gives what it read of a bad frame', async (t) => {
  t.match(explain(framed('0003 0001 00000001 ffff 00000001 0009 61')).slice(-2), [
    { path: 'topics.(count)', value: 1 },
    { path: '(unread)', start: 18, error: { path: 'topics[0].name' } },
  ])
  t.match(explain(framed('7fff 0001')).at(-1), { error: { code: 'UNKNOWN_API' } })
  t.match(explain(new Uint8Array()), [{ error: { code: 'TRUNCATED' } }])
})

t.test('errorResponse mirrors the request', async (t) => {
  const placed = (request, code, options) =>
    rsp
      .errors(request, errorResponse(request, code, options))
      .map(({ path, topic, partition }) => [path, topic, partition].join(' ').trim())
  const fetch = req.fetchMany(12, [
    { topic: 'a', partition: 3, offset: 0 },
    { topic: 'b', partition: 4, offset: 0 },
  ])
  t.strictSame(placed(fetch, 6), [
    'responses[0].partitions[0].errorCode a 3',
    'responses[1].partitions[0].errorCode b 4',
  ])
  const codes = (request, options) =>
    rsp.errors(request, errorResponse(request, 6, options)).map(({ error }) => error.errorCode)
  t.strictSame(codes(fetch, { where: { topic: 'b' } }), [55, 6], 'the rest was not attempted')
  t.strictSame(codes(fetch, { where: ({ partition }) => partition === 3 }), [6, 55])
  t.strictSame(codes(req.heartbeat(4, 'g', { generationId: 1, memberId: 'm' }), { where: { topic: 'b' } }), [55])
  t.throws(() => errorResponse(fetch, 0), /0 is no error/)
  const { topics } = errorResponse(req.createTopics(7, [{ name: 'a' }, { name: 'b' }]), 44, {
    where: { topic: 'a' },
    errorMessage: 'no',
  })
  t.strictSame(
    topics.map(({ errorMessage }) => errorMessage),
    ['no', null],
  )
  const topic = { name: 'a', id: '-_88EQoLTA2ODxAREhMUFQ' }
  const shareFetch = req.shareFetch(1, 'g', { memberId: 'm', sessionEpoch: 1 }, [
    { topic, partition: 0, acknowledgements: [{ firstOffset: 0, type: 'accept' }] },
    { topic, partition: 1 },
  ])
  t.strictSame(placed(shareFetch, 6), [
    'responses[0].partitions[0].errorCode a 0',
    'responses[0].partitions[0].acknowledgeErrorCode a 0',
    'responses[0].partitions[1].errorCode a 1',
  ])
  t.equal(errorResponse(fetch, 70).errorCode, 70, "a session's code goes on top")
  t.match(errorResponse(req.produce(9, 'a', 1, [{}]), 6, { throttleTimeMs: 8 }), {
    throttleTimeMs: 8,
    responses: [{ name: 'a', partitionResponses: [{ index: 1, baseOffset: -1 }] }],
  })
  t.match(errorResponse(req.findCoordinator(4, 'group', 'g'), 15), {
    coordinators: [{ key: 'g', nodeId: -1, errorCode: 15 }],
  })
  t.match(errorResponse(req.offsetFetch(8, 'g', [{ topic: 'a', partition: 2 }]), 16), {
    groups: [{ groupId: 'g', errorCode: 16, topics: [{ name: 'a', partitions: [{ partitionIndex: 2 }] }] }],
  })
  t.match(errorResponse(req.deleteTopics(5, ['a']), 3), { responses: [{ name: 'a', errorCode: 3 }] })
  t.strictSame(placed(make(Fetch, 12, {}), 6), ['errorCode'])
})
