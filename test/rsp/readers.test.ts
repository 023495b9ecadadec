import assert from 'node:assert/strict'
import { make, req, rsp } from 'kafka-wire'
import { apis, fieldsOf } from 'kafka-wire/schemas'
import t from 'tap'
import { refusesValue, thrown } from '../support/errors.js'
import { answer, withCodes } from '../support/exchange.js'
import { ORDERS, TOPIC_ID, TXN } from '../support/versions.js'

const read = (reader, request, init, ...more) => reader(request, answer(request, init), ...more)

t.test('produced', async (t) => {
  const partitionResponses = [
    { index: 0, baseOffset: 5, logStartOffset: 2 },
    { index: 1, errorCode: 6, baseOffset: -1, currentLeader: { leaderId: 2, leaderEpoch: 3 } },
    {
      index: 2,
      errorCode: 87,
      errorMessage: 'rejected',
      recordErrors: [{ batchIndex: 4, batchIndexErrorMessage: 'no key' }],
    },
  ]
  const init = {
    responses: [{ topicId: TOPIC_ID, partitionResponses }],
    nodeEndpoints: [{ nodeId: 2, host: 'b', port: 1 }],
  }
  const results = read(rsp.produced, req.produce(13, ORDERS, 0, [{}]), init)
  t.strictSame(withCodes(results).slice(0, 2), [
    {
      topic: 'orders',
      partition: 0,
      error: null,
      baseOffset: 5n,
      logAppendTime: -1n,
      logStartOffset: 2n,
      recordErrors: [],
    },
    {
      topic: 'orders',
      partition: 1,
      error: 6,
      baseOffset: -1n,
      logAppendTime: -1n,
      logStartOffset: -1n,
      recordErrors: [],
      newLeader: { nodeId: 2, host: 'b', port: 1, leaderEpoch: 3 },
    },
  ])
  t.strictSame(results[2].recordErrors, [{ index: 4, message: 'no key' }])
  t.equal(results[2].error.message, "Produce: 'orders' partition 2: INVALID_RECORD (87): rejected: record 4: no key")
})

t.test('offsets', async (t) => {
  const offsetAt = (version, partition) =>
    read(rsp.offsets, req.listOffsets(version, 'a', 0, 'latest'), { topics: [{ name: 'a', partitions: [partition] }] })
  t.strictSame(offsetAt(0, { oldStyleOffsets: [7] }), [
    { topic: 'a', partition: 0, error: null, offset: 7n, timestamp: -1n },
  ])
  t.equal(offsetAt(0, { oldStyleOffsets: [] })[0].offset, -1n)
  t.hasStrict(offsetAt(1, { offset: 0, timestamp: 9 }), [{ offset: 0n, timestamp: 9n }])
})

t.test('leaders', async (t) => {
  const topics = [
    {
      name: 'a',
      partitions: [
        { partitionIndex: 1, leaderId: -1, errorCode: 5 },
        { partitionIndex: 0, leaderId: 1, leaderEpoch: 4 },
      ],
    },
    { name: null, topicId: TOPIC_ID, errorCode: 100 },
  ]
  const request = req.metadata(13, [ORDERS])
  t.hasStrict(withCodes(read(rsp.leaders, request, { brokers: [{ nodeId: 1, host: 'h', port: 2 }], topics })), [
    { topic: 'a', partition: 0, error: null, leader: { nodeId: 1, host: 'h', port: 2 }, leaderEpoch: 4 },
    { topic: 'a', partition: 1, error: 5, leader: null },
    { topic: 'orders', topicId: TOPIC_ID, partition: -1, error: 100, leader: null },
  ])
  t.equal(thrown(() => read(rsp.leaders, request, { errorCode: 129 })).errorName, 'REBOOTSTRAP_REQUIRED')
})

t.test('coordinator', async (t) => {
  const node = { nodeId: 1, host: 'h', port: 2 }
  t.strictSame(read(rsp.coordinator, req.findCoordinator(3, 'group', 'g'), node), { error: null, ...node })
  const request = req.findCoordinator(4, 'group', 'g')
  t.strictSame(read(rsp.coordinator, request, { coordinators: [{ key: 'other' }, { key: 'g', ...node }] }), {
    error: null,
    ...node,
  })
  t.equal(read(rsp.coordinator, request, { coordinators: [{ key: 'g', errorCode: 15 }] }).error.retriable, true)
  t.equal(thrown(() => read(rsp.coordinator, request, {})).code, 'UNEXPECTED_RESPONSE')
})

t.test('txn', async (t) => {
  const [init, granted] = [req.initProducerId(4, 'tx'), { producerId: 7, producerEpoch: 1 }]
  t.strictSame(read(rsp.txn, init, granted), { ...TXN, flow: 1 })
  t.strictSame(read(rsp.txn, init, granted, { flow: 2 }), { ...TXN, flow: 2 })
  t.strictSame(read(rsp.txn, req.endTxn(4, TXN, 'commit'), {}), { ...TXN, flow: 1 })
  const next = read(rsp.txn, req.endTxn(5, { ...TXN, flow: 2 }, 'commit'), { producerId: 8, producerEpoch: 0 })
  t.strictSame(next, { transactionalId: 'tx', producerId: 8n, producerEpoch: 0, flow: 2 })
  t.equal(thrown(() => read(rsp.txn, init, { errorCode: 14 })).errorCode, 14)
})

t.test('errors and check', async (t) => {
  const request = req.fetch(13, ORDERS, 0, 0)
  const init = {
    errorCode: 70,
    responses: [{ topicId: TOPIC_ID, partitions: [{}, { partitionIndex: 4, errorCode: 30000 }] }],
  }
  t.strictSame(withCodes(read(rsp.errors, request, init)), [
    { path: 'errorCode', error: 70 },
    { path: 'responses[0].partitions[1].errorCode', topic: 'orders', partition: 4, error: 30000 },
  ])
  const error = thrown(() => read(rsp.check, request, init))
  t.equal(error.message, 'Fetch: FETCH_SESSION_ID_NOT_FOUND (70); and 1 more')
  t.equal(error.others[0].message, "Fetch: 'orders' partition 4: unknown error code (30000)")
  const fine = answer(request, {})
  t.equal(rsp.check(request, fine), fine)
  const refused = { responses: [{ resourceName: 'r', errorCode: 40, errorMessage: 'why' }] }
  t.equal(
    thrown(() => read(rsp.check, req.alterConfigs(2, []), refused)).message,
    "AlterConfigs: 'r': INVALID_CONFIG (40): why",
  )
})

t.test('errors finds every error code of every API, with the topic that the schema names', async (t) => {
  let codes = 0
  for (const api of apis) {
    const expected = []
    const build = (fields, path, outer) => {
      const place = { ...outer }
      const value = {}
      for (const { name, type, array, entityType } of fields) {
        if (type === 'string' && !array) value[name] = `${path}${name}`
        if (type === 'string' && !array && (entityType === 'topicName' || /^(topic|topicName)$/.test(name)))
          place.topic = value[name]
        if (type === 'int32' && !array && /partition(Index|Id)?$|^index$/i.test(name)) place.partition = value[name] = 3
      }
      for (const { name, type, array, fields: inner } of fields) {
        if (type === 'int16' && /error/i.test(name))
          expected.push({ path: path + name, ...place, error: (value[name] = 1) })
        if (inner)
          value[name] = array ? [build(inner, `${path}${name}[0].`, place)] : build(inner, `${path}${name}.`, place)
      }
      return value
    }
    const body = build(fieldsOf(api.response), '', {})
    assert.deepEqual(new Set(withCodes(rsp.errors(make(api, api.maxVersion, {}), body))), new Set(expected), api.name)
    codes += expected.length
  }
  t.ok(codes > 120, `${codes} codes`)
})

t.test('committed and coordinator, for many groups', async (t) => {
  const request = req.offsetFetchMany(8, [
    { groupId: 'a', partitions: 'all' },
    { groupId: 'b', partitions: [{ topic: 'orders', partition: 0 }] },
    { groupId: 'c', partitions: 'all' },
  ])
  const topics = [{ name: 'orders', partitions: [{ committedOffset: 4 }] }]
  const groups = [
    { groupId: 'c', errorCode: 30 },
    { groupId: 'b', errorCode: 30 },
    { groupId: 'a', topics },
  ]
  const body = answer(request, { groups })
  t.hasStrict(rsp.committed(request, body, 'a'), [{ groupId: 'a', offset: 4n, error: null }])
  t.match(rsp.committed(request, body, 'b'), [{ groupId: 'b', offset: -1n, error: { errorCode: 30 } }])
  for (const groupId of ['c', undefined])
    t.throws(() => rsp.committed(request, body, groupId), /'c': GROUP_AUTHORIZATION_FAILED/)
  refusesValue(t, () => rsp.committed(request, body, 'd'), 'groupId', /not in the request/)
  t.throws(() => read(rsp.committed, request, { groups: groups.slice(2) }), /'b' is not in the response/)

  const lookup = req.findCoordinatorMany(4, 'group', ['a', 'b', 'c'])
  const found = answer(lookup, {
    coordinators: [
      { key: 'b', nodeId: 2 },
      { key: 'a', nodeId: 1 },
    ],
  })
  t.strictSame(
    ['a', 'b'].map((key) => rsp.coordinator(lookup, found, key).nodeId),
    [1, 2],
  )
  t.throws(() => rsp.coordinator(lookup, found, 'c'), /'c' is not in the response/)
  refusesValue(t, () => rsp.coordinator(lookup, found), 'key', /say which/)
  refusesValue(
    t,
    () => read(rsp.coordinator, req.findCoordinator(3, 'group', 'a'), {}, 'b'),
    'key',
    /not in the request/,
  )
})
