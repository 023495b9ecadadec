import assert from 'node:assert/strict'
import { decodeRequest, encode, encodeBatch, encodeResponse, make, req, rsp } from 'kafka-wire'
import { errorResponse } from 'kafka-wire/inspect'
import { mergeResponses, splitRequest } from 'kafka-wire/rewrite'
import {
  ConsumerGroupHeartbeat,
  CreateTopics,
  DescribeTopicPartitions,
  ErrorCode,
  Fetch,
  fieldsOf,
  Heartbeat,
  Metadata,
  OffsetFetch,
  Produce,
} from 'kafka-wire/schemas'
import t from 'tap'
import { refusesValue } from '../support/errors.js'
import { TOPIC_ID } from '../support/versions.js'
import { eachExchange, frozen, frozenRequest } from './samples.js'

const { NOT_LEADER_OR_FOLLOWER, TOPIC_AUTHORIZATION_FAILED, NOT_COORDINATOR } = ErrorCode
const ZERO_UUID = 'AAAAAAAAAAAAAAAAAAAAAA'
const PARTITION_KEYS = ['partition', 'partitionIndex', 'partitionId', 'index']

/** A sample in which no two topics, groups or partitions are the same. */
function distinct(message, version, body) {
  let count = 0
  const unique = ({ name, type, fields }, value) => {
    if (fields) return renamed(fields, value)
    if (type === 'string') return `name-${++count}`
    const isSubject = [...PARTITION_KEYS, 'partitions', 'partitionIndexes', 'producerId'].includes(name)
    return isSubject ? ++count : value
  }
  const renamed = (fields, struct) => {
    const copy = { ...struct }
    for (const field of fields) {
      const value = struct[field.name]
      if (value === null || version < field.versions[0] || version > field.versions[1]) continue
      copy[field.name] = field.array ? value.map((item) => unique(field, item)) : unique(field, value)
    }
    return copy
  }
  return renamed(fieldsOf(message), body)
}

/** Each partition that a body answers, with all that says whose it is and with its code. */
function answersIn(value, above = []) {
  if (Array.isArray(value)) return value.flatMap((item) => answersIn(item, above))
  if (value?.constructor !== Object) return []
  const owners = ['name', 'topic', 'topicName', 'topicId', 'groupId', 'transactionalId'].map((key) => value[key])
  const path = [...above, ...owners.filter((owner) => owner && owner !== ZERO_UUID)]
  const partition = PARTITION_KEYS.map((key) => value[key]).find((index) => index !== undefined)
  if (partition !== undefined) return [[...path, partition, value.errorCode ?? value.partitionErrorCode].join(' ')]
  const inner = Object.values(value).flatMap((item) => answersIn(item, path))
  return inner.length === 0 && path.length > above.length ? [path.join(' ')] : inner
}

t.test('in every API and version, the merged parts answer each partition once', async (t) => {
  const [splitApis, indivisible] = [new Set(), new Set()]
  eachExchange(12, ({ api, version, body }) => {
    const request = frozenRequest(api, version, distinct(api.request, version, body))
    const placesOf = (one) => {
      const places = []
      splitRequest(one, (place) => void places.push(JSON.stringify(place)))
      return places
    }
    const places = placesOf(request)
    const keyOf = (place) => places.indexOf(JSON.stringify(place)) % 3
    let parts
    try {
      parts = splitRequest(request, keyOf)
    } catch (error) {
      assert.match(error.message, /cannot be split/)
      return void indivisible.add(api.name)
    }
    if (parts.size > 1) splitApis.add(api.name)
    assert.deepEqual([...parts.values()].flatMap(placesOf).sort(), places.toSorted())
    for (const [key, part] of parts) {
      assert.deepEqual([...splitRequest(part, keyOf).keys()], [key])
      encode('me', 1, part)
    }

    const whole = errorResponse(request, NOT_LEADER_OR_FOLLOWER)
    const merged = mergeResponses(
      request,
      [...parts.values()].map((part) => frozen(errorResponse(part, NOT_LEADER_OR_FOLLOWER))),
    )
    assert.deepEqual(answersIn(merged).sort(), answersIn(whole).sort())
    const sizeOf = (response) => encodeResponse({ api, version, correlationId: 1 }, response).length
    assert.equal(sizeOf(merged), sizeOf(whole))
  })
  t.equal([...indivisible].join(' '), 'UpdateMetadata ConsumerGroupHeartbeat ShareGroupHeartbeat')
  t.equal(splitApis.size, 41)
})

const records = encodeBatch([{ value: 'v' }])
const topicData = [
  { name: 'a', partitionData: [0, 1].map((index) => ({ index, records })) },
  { name: 'b', partitionData: [{ index: 0, records }] },
]

t.test('a part keeps the header and the other fields, and its records are views', async (t) => {
  const headerTags = [{ tag: 3, data: Uint8Array.of(1) }]
  const frame = encode('me', 7, { ...make(Produce, 9, { acks: -1, timeoutMs: 5, topicData }), headerTags })
  const parts = splitRequest(decodeRequest(frame), ({ partition }) => partition)
  t.strictSame([...parts.keys()], [0, 1])
  t.hasStrict(parts.get(1), { correlationId: 7, clientId: 'me', headerTags, body: { acks: -1, timeoutMs: 5 } })
  t.strictSame(answersIn(parts.get(0).body), ['a 0 ', 'b 0 '])
  t.equal(parts.get(1).body.topicData[0].partitionData[0].records.buffer, frame.buffer)
})

t.test('what lists no partition goes by as much as it says', async (t) => {
  const placesOf = (...args) => [...splitRequest(frozenRequest(...args), (place) => place).keys()]
  t.strictSame(placesOf(Heartbeat, 4, {}), [{}])
  t.strictSame(placesOf(Metadata, 12, { topics: null }), [{}])
  t.strictSame(placesOf(Fetch, 12, { topics: [{ topic: 'a' }] }), [{ topic: 'a' }])
  const assignments = [{ partitionIndex: 0 }, { partitionIndex: 1 }]
  t.strictSame(placesOf(CreateTopics, 7, { topics: [{ name: 'a', assignments }] }), [{ topic: 'a' }])
  const subscribing = [ConsumerGroupHeartbeat, 1, { subscribedTopicNames: ['a', 'b'] }]
  refusesValue(t, () => placesOf(...subscribing), 'subscribedTopicNames', /cannot be split/)
})

t.test("a refused part does not spoil the served one, and a part's failure is never lost", async (t) => {
  const topics = ['a', 'b'].map((name) => ({ name, partitionIndexes: [0] }))
  const request = frozenRequest(OffsetFetch, 8, { groups: [{ groupId: 'g', topics }] })
  const refused = errorResponse(splitRequest(request, ({ topic }) => topic).get('a'), TOPIC_AUTHORIZATION_FAILED)
  const served = {
    groups: [
      { groupId: 'g', errorCode: 0, topics: [{ name: 'b', partitions: [{ partitionIndex: 0, errorCode: 0 }] }] },
    ],
  }
  for (const parts of [
    [refused, served],
    [served, refused],
  ]) {
    const merged = mergeResponses(request, frozen(parts))
    t.strictSame(
      merged.groups.map(({ errorCode }) => errorCode),
      [0],
    )
    t.strictSame(answersIn(merged).sort(), [`g a 0 ${TOPIC_AUTHORIZATION_FAILED}`, 'g b 0 0'])
  }
  const failed = { groups: [{ groupId: 'g', errorCode: NOT_COORDINATOR, topics: [] }] }
  for (const other of [served, refused])
    t.equal(mergeResponses(request, [other, failed]).groups[0].errorCode, NOT_COORDINATOR)
})

t.test('the fields around the partitions', async (t) => {
  const request = { api: Fetch, version: 12 }
  const part = (partition, more) => ({ responses: [{ topic: 'a', partitions: [partition] }], ...more })
  const refusal = { partitionIndex: 0, errorCode: TOPIC_AUTHORIZATION_FAILED }
  const parts = [
    part({ partitionIndex: 0, records }, { throttleTimeMs: 5, sessionId: 0 }),
    part(refusal, { throttleTimeMs: 9, sessionId: 4 }),
  ]
  t.strictSame(mergeResponses(request, frozen(parts)), part(refusal, { throttleTimeMs: 9, sessionId: 4 }))

  const endpoints = (...ids) => ({ nodeEndpoints: ids.map((nodeId) => ({ nodeId, host: 'h', port: 1 })) })
  t.strictSame(
    mergeResponses({ api: Produce, version: 10 }, new Set([endpoints(1, 2), endpoints(2, 3)])),
    endpoints(1, 2, 3),
  )

  refusesValue(t, () => mergeResponses(request, []), 'parts', /at least one/)
  refusesValue(t, () => mergeResponses(request, [{}, undefined]), 'parts[1]')
  refusesValue(t, () => splitRequest(make(Heartbeat, 0, {})), 'keyOf')
})

t.test('a cursor goes with its topic, and a merged page ends at the first cursor', async (t) => {
  const named = (...names) => names.map((name) => ({ name }))
  const at = (topicName, partitionIndex) => ({ topicName, partitionIndex })
  const request = (cursor) => frozenRequest(DescribeTopicPartitions, 0, { topics: named('c', 'a', 'b'), cursor })
  const partsAt = (cursor) =>
    [...splitRequest(request(cursor), ({ topic }) => topic).values()].map(({ body }) => [body.topics, body.cursor])
  t.strictSame(partsAt(at('b', 2)), [
    [named('c'), null],
    [named('b'), at('b', 2)],
  ])
  t.strictSame(
    partsAt(at('z', 0)).map(([, cursor]) => cursor),
    Array(3).fill(at('z', 0)),
    'a broker refuses this one',
  )

  const pages = [
    { topics: named('c'), nextCursor: at('c', 1) },
    { topics: named('a', 'd'), nextCursor: null },
    { topics: named('b'), nextCursor: at('b', 2) },
  ]
  t.strictSame(mergeResponses(request(null), frozen(pages)), { topics: named('a', 'b'), nextCursor: at('b', 2) })
})

t.test('a place that was not attempted yields to a part that served it', async (t) => {
  const request = frozenRequest(Produce, 9, { topicData })
  const refused = errorResponse(request, TOPIC_AUTHORIZATION_FAILED, { where: { topic: 'b' } })
  const served = { responses: [{ name: 'a', partitionResponses: [{ index: 0, errorCode: 0 }] }] }
  t.strictSame(answersIn(mergeResponses(request, frozen([refused, served]))), ['a 0 0', 'a 1 55', 'b 0 29'])
})

t.test('entries that go by id are joined, with or without a name beside it', async (t) => {
  const topic = { name: 'a', topicId: TOPIC_ID }
  const request = frozenRequest(Produce, 13, { topicData: [{ ...topicData[0], ...topic }] })
  const parts = splitRequest(request, ({ topic, partition }) => `${topic} ${partition}`)
  const served = { responses: [{ ...topic, partitionResponses: [{ index: 1, errorCode: 0 }] }] }
  const merged = mergeResponses(request, [errorResponse(parts.get('a 0'), NOT_LEADER_OR_FOLLOWER), served])
  t.strictSame(answersIn(merged), [`a ${TOPIC_ID} 0 6`, `a ${TOPIC_ID} 1 0`])
})

t.test('each part of a ShareFetch knows the names of all its topics', async (t) => {
  const topics = ['a', 'b'].map((name) => ({ name, id: `${name.repeat(21)}A` }))
  const partitions = topics.map((topic) => ({ topic, partition: 0 }))
  const request = req.shareFetch(1, 'g', { memberId: 'm', sessionEpoch: 0 }, partitions)
  const refused = errorResponse(request, ErrorCode.NOT_LEADER_OR_FOLLOWER)
  const parts = [...splitRequest(request, ({ topicId }) => topicId).values()]
  t.strictSame(
    parts.map((part) => rsp.errors(part, refused).map(({ topic }) => topic)),
    [
      ['a', 'b'],
      ['a', 'b'],
    ],
  )
})
