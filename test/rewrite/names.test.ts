import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { BrokerError, decodeRequest, encode, encodeBatch, encodeResponse, make, req } from 'kafka-wire'
import { errorResponse } from 'kafka-wire/inspect'
import { decodeSubscription, encodeAssignment, encodeSubscription } from 'kafka-wire/payloads'
import { mapRequestNames, mapResponseNames } from 'kafka-wire/rewrite'
import * as schemas from 'kafka-wire/schemas'
import t from 'tap'
import { refusesValue } from '../support/errors.js'
import { ORDERS, TOPIC_ID } from '../support/versions.js'
import { eachExchange, frozen, frozenRequest } from './samples.js'

const { apis, fieldsOf, ErrorCode } = schemas
const ZERO_UUID = 'AAAAAAAAAAAAAAAAAAAAAA'
const DEAD_LETTERS = 'errors.deadletterqueue.topic.name'

const CLASSES = new Map(
  readFileSync('test/rewrite/field-classes.txt', 'utf8')
    .split('\n')
    .filter((line) => /^\w/.test(line))
    .flatMap((line) => {
      const [message, kind, ...paths] = line.split(/:? /)
      return paths.map((path) => [`${message}.${path}`, kind])
    }),
)

/** Each kind has its own prefix, so a name that went through the wrong mapper shows. */
const CLIENT = { topic: 'orders', group: 'g:1', transactionalId: 'tx', topicId: TOPIC_ID }
const UPSTREAM = { topic: 'upT.orders', group: 'upG.g:1', transactionalId: 'upX.tx', topicId: 'upIAAAAAAAAAAAAAAAAAAA' }
const FOREIGN = { topic: 'notT', group: 'notG', transactionalId: 'notX', topicId: 'notIAAAAAAAAAAAAAAAAAA' }

const between = (from, to) =>
  Object.fromEntries(Object.keys(from).map((kind) => [kind, (name) => (name === from[kind] ? to[kind] : undefined)]))
const [UP, DOWN] = [between(CLIENT, UPSTREAM), between(UPSTREAM, CLIENT)]

const ACL_TYPES = [[2, 'topic'], [3, 'group'], [4], [5, 'transactionalId'], [6], [7]]
const CONFIG_TYPES = [[2, 'topic'], [4], [8], [16], [32, 'group']]
const inVersion = ({ versions }, version) => version >= versions[0] && version <= versions[1]
const reached = new Set()

const CLASSIC = /^(JoinGroup|SyncGroup|DescribeGroups)/
function payloadOf(fieldName, topic, version) {
  const [entries, userData] = [[{ topic, partitions: [2] }], Uint8Array.of(7)]
  return /assignment/i.test(fieldName)
    ? encodeAssignment({ version, assignedPartitions: entries, userData })
    : encodeSubscription({ version, topics: [topic], ownedPartitions: entries, userData, generationId: 4, rackId: 'r' })
}

/** A sample with a name in each field that can hold one, and nothing that cannot be mapped. `namesFor()` is asked for each. */
function planted(message, version, body, namesFor, { keyType, text }) {
  let turn = version
  function plant(fields, source, path) {
    const struct = { ...source }
    const sent = fields.filter((field) => inVersion(field, version))
    const typeField = sent.find(({ name }) => /^resourceType(Filter)?$/.test(name))
    const types = /Acls/.test(path) ? ACL_TYPES : CONFIG_TYPES
    const [type, resourceKind] = typeField ? types[turn++ % types.length] : []
    if (typeField) struct[typeField.name] = type
    if ('patternTypeFilter' in struct) struct.patternTypeFilter = 3
    if ('keyType' in struct) struct.keyType = keyType
    if ('sessionEpoch' in struct) struct.sessionEpoch = -1
    if (struct.protocolType) struct.protocolType = 'consumer'
    if (path === 'ElectLeadersRequest') struct.topicPartitions ??= []
    for (const field of sent) {
      const fieldPath = `${path}.${field.name}`
      const kind = CLASSES.get(fieldPath)
      const one = (value) => {
        if (field.fields) return plant(field.fields, value, fieldPath)
        if (field.type === 'bytes' && CLASSIC.test(path)) return payloadOf(field.name, namesFor().topic, version % 4)
        if (kind === undefined) return value
        reached.add(fieldPath)
        const names = namesFor(fieldPath)
        if (kind in names) return names[kind]
        if (kind === 'regex') return ''
        if (kind === 'message') return text === null && !field.nullableVersions ? '' : text
        if (kind.endsWith('Resource')) return names[resourceKind] ?? 'other'
        if (kind === 'coordinatorKey')
          return [names.group, names.transactionalId, `${names.group}:${names.topicId}:3`][keyType]
        if (kind === 'configValue' && turn++ % 2 === 0) return ((struct.name = DEAD_LETTERS), names.topic)
        assert.match(kind, /^(plain|configValue)$/)
        return value
      }
      const value = struct[field.name]
      if (value !== null || kind === 'aclResource') struct[field.name] = field.array ? value.map(one) : one(value)
    }
    return struct
  }
  return frozen(plant(fieldsOf(message), body, message.name))
}

t.test('every string and uuid field has a class', async (t) => {
  const pathsIn = (fields, path) =>
    fields.flatMap(({ name, type, fields: inner }) =>
      inner ? pathsIn(inner, `${path}.${name}`) : type === 'string' || type === 'uuid' ? [`${path}.${name}`] : [],
    )
  const messages = apis.flatMap(({ request, response }) => [request, response])
  const paths = messages.flatMap((message) => pathsIn(fieldsOf(message), message.name))
  t.strictSame(
    paths.filter((path) => !CLASSES.has(path)),
    [],
    'add these to test/rewrite/field-classes.txt',
  )
  t.equal(CLASSES.size, paths.length, 'and no line is left over')
})

t.test('in every API and version, each name is mapped and nothing else changes', async (t) => {
  let count = 0
  eachExchange(24, ({ api, version, body: asked }, answered) => {
    if (api === schemas.Envelope) return
    const keyType = version === 0 ? 0 : count++ % 3
    const fill = (message, body, namesFor, text) => planted(message, version, body, namesFor, { keyType, text })
    const request = { api, version, body: fill(api.request, asked, () => CLIENT) }
    const mapped = mapRequestNames(Object.freeze(request), UP)
    assert.deepEqual(
      mapped.body,
      fill(api.request, asked, () => UPSTREAM),
    )
    const quoting = Object.values(UPSTREAM).join()
    assert.deepEqual(
      mapResponseNames(
        mapped,
        fill(api.response, answered, () => UPSTREAM, quoting),
        DOWN,
      ),
      fill(api.response, answered, () => CLIENT, null),
    )

    let turn = count
    const mixed = fill(
      api.response,
      answered,
      (path = '') => (turn++ % 3 === 0 && !path.includes('nextCursor') ? FOREIGN : UPSTREAM),
      quoting,
    )
    const frame = encodeResponse({ api, version, correlationId: 1 }, mapResponseNames(request, mixed, DOWN))
    const bytes = Buffer.from(frame)
    for (const names of [UPSTREAM, FOREIGN]) {
      for (const name of [...Object.values(names), Buffer.from(names.topicId, 'base64url')])
        assert.ok(!bytes.includes(name), `${name} survived`)
    }
  })
  const unreached = [...CLASSES].filter(([path, kind]) => kind !== 'plain' && !reached.has(path))
  t.strictSame(unreached, [])
})

const ask = (name, version, init) => frozenRequest(schemas[name], version, init)
const answer = (name, version, init) => {
  const { response } = schemas[name]
  return [ask(name, version, {}), frozen(response.decode(response.encode(init, version), version))]
}
const refuses = (t, request, path, pattern, mappers = UP) =>
  refusesValue(t, () => mapRequestNames(request, mappers), path, pattern)

t.test('what cannot be mapped throws and names the field', async (t) => {
  const [groupId, topics] = [CLIENT.group, [{ topicId: TOPIC_ID }]]
  const heartbeat = ask('ConsumerGroupHeartbeat', 1, { groupId, subscribedTopicRegex: '.*' })
  refuses(t, heartbeat, 'subscribedTopicRegex', /regular expression/)
  t.equal(mapRequestNames(heartbeat, { group: UP.group }).body.subscribedTopicRegex, '.*')
  const topology = { subtopologies: [{ sourceTopicRegex: ['.*'] }] }
  refuses(t, ask('StreamsGroupHeartbeat', 0, { groupId, topology }), 'topology.subtopologies[0].sourceTopicRegex[0]')
  refuses(t, ask('ListTransactions', 2, { transactionalIdPattern: '.*' }), 'transactionalIdPattern')
  refuses(t, ask('Envelope', 0, {}), 'requestData', /Envelope/)
  refusesValue(t, () => mapResponseNames(...answer('Envelope', 0, {}), DOWN), 'responseData')
  refuses(t, ask('DescribeConfigs', 4, { resources: [{ resourceType: 64 }] }), 'resources[0].resourceName', /type 64/)
  refuses(t, ask('CreateAcls', 3, { creations: [{ resourceType: 8 }] }), 'creations[0].resourceName', /type 8/)
  const denyAll = ask('CreateAcls', 3, { creations: [{ resourceType: 2, resourceName: '*', permissionType: 2 }] })
  refuses(t, denyAll, 'creations[0].resourceName', /wildcard/, { topic: (name) => `acme.${name}` })
  refuses(t, ask('DescribeAcls', 3, { resourceTypeFilter: 1, resourceNameFilter: 'x' }), 'resourceNameFilter', /any/)
  refuses(t, ask('FindCoordinator', 3, { keyType: 3 }), 'key', /key type 3/)
  refuses(t, ask('FindCoordinator', 6, { keyType: 2, coordinatorKeys: ['g'] }), 'coordinatorKeys[0]', /groupId:topicId/)
  refuses(t, ask('Fetch', 12, { sessionId: 5, sessionEpoch: 1 }), 'sessionEpoch', /incremental/)
  t.equal(mapRequestNames(ask('Fetch', 12, { sessionEpoch: 0 }), UP).body.sessionEpoch, 0)
  refuses(t, ask('ElectLeaders', 2, { topicPartitions: null }), 'topicPartitions', /every topic/)
  refuses(t, ask('Fetch', 13, { topics }), 'topics[0].topicId', /needs a topicId mapper/, { topic: UP.topic })
  const metadata = answer('Metadata', 12, { topics: [{ name: UPSTREAM.topic, topicId: TOPIC_ID }] })
  refusesValue(t, () => mapResponseNames(...metadata, { topic: DOWN.topic }), 'topics[0].topicId')
  const members = [{ subscribedTopicRegex: 'upT.*' }]
  const described = (groupId) => answer('ConsumerGroupDescribe', 1, { groups: [{ groupId, members }] })
  const regexPath = 'groups[0].members[0].subscribedTopicRegex'
  refusesValue(t, () => mapResponseNames(...described(UPSTREAM.group), DOWN), regexPath)
  t.strictSame(mapResponseNames(...described(FOREIGN.group), DOWN).groups, [], 'but not in an entry that is dropped')
})

t.test("a wide ACL filter may describe, and may not delete others' ACLs", async (t) => {
  const filters = [
    { resourceTypeFilter: 1, resourceNameFilter: null },
    { resourceTypeFilter: 2, resourceNameFilter: null },
    { resourceTypeFilter: 2, resourceNameFilter: CLIENT.topic, patternTypeFilter: 2 },
  ]
  for (const filter of filters) {
    const { body } = mapRequestNames(ask('DescribeAcls', 3, filter), UP)
    t.equal(body.resourceNameFilter, filter.resourceNameFilter && UPSTREAM.topic)
    refuses(t, ask('DeleteAcls', 3, { filters: [filter] }), 'filters[0].resourceNameFilter', /would delete/)
  }
})

t.test("a mapper's result is checked, and its own error passes", async (t) => {
  const request = ask('Metadata', 12, { topics: [{ name: 'orders' }, { name: 'other' }] })
  refuses(t, request, 'topics[1].name', /the topic mapper gave undefined/)
  refuses(t, request, 'topics[0].name', /gave a Promise/, { topic: async (name) => name })
  refuses(t, ask('Fetch', 13, { topics: [{ topicId: TOPIC_ID }] }), 'topics[0].topicId', /uuid/, { topicId: () => 'x' })
  refuses(t, request, 'topics', /did you mean topic/, { topics: UP.topic })
  refuses(t, request, 'group', /not a function/, { group: 'g' })
  const refusal = new BrokerError(ErrorCode.TOPIC_AUTHORIZATION_FAILED)
  const topic = () => {
    throw refusal
  }
  t.throws(() => mapRequestNames(request, { topic }), refusal)
})

t.test('a response loses just the entries of others', async (t) => {
  const seen = []
  const topicId = (id, name) => (seen.push([id, name]), DOWN.topicId(id))
  const topics = [FOREIGN, UPSTREAM].map(({ topic, topicId }) => ({ name: topic, topicId }))
  const byId = [FOREIGN, UPSTREAM].map(({ topicId }) => ({ name: null, topicId, errorCode: 100 }))
  const mapped = mapResponseNames(...answer('Metadata', 12, { topics: [...topics, ...byId] }), { ...DOWN, topicId })
  t.strictSame(
    mapped.topics.map(({ name, topicId }) => [name, topicId]),
    [
      ['orders', TOPIC_ID],
      [null, TOPIC_ID],
    ],
  )
  mapRequestNames(ask('Metadata', 12, { topics: [{ name: 'orders', topicId: UPSTREAM.topicId }] }), { topicId })
  t.strictSame(seen, [
    [UPSTREAM.topicId, UPSTREAM.topic],
    [FOREIGN.topicId, undefined],
    [UPSTREAM.topicId, undefined],
    [UPSTREAM.topicId, undefined],
  ])

  const cursorTo = (topicName) =>
    mapResponseNames(...answer('DescribeTopicPartitions', 0, { nextCursor: { topicName } }), DOWN).nextCursor
  t.strictSame(cursorTo(UPSTREAM.topic), { topicName: 'orders', partitionIndex: 0 })
  refusesValue(t, () => cursorTo(FOREIGN.topic), 'nextCursor.topicName', /the next page starts at a topic/)
})

t.test("a classic group's bytes are mapped, or refused", async (t) => {
  const groupId = CLIENT.group
  const join = (metadata, protocolType = 'consumer') =>
    ask('JoinGroup', 5, { groupId, protocolType, protocols: [{ metadata }] })
  const subscription = (version) =>
    Object.assign(encodeSubscription({ version: 0, topics: ['orders'] }), { 1: version })
  const { metadata } = mapRequestNames(join(subscription(1)), UP).body.protocols[0]
  t.strictSame(decodeSubscription(metadata).topics, [UPSTREAM.topic], "kafka-go's quirk")

  const connect = join(subscription(0), 'connect')
  refuses(t, connect, 'protocolType', /not 'consumer'/)
  t.equal(mapRequestNames(connect, { group: UP.group }).body.protocols, connect.body.protocols)
  refuses(t, join(Uint8Array.of(0, 0, 1)), 'protocols[0].metadata', /do not decode/)
  const newer = Object.assign(encodeSubscription({ topics: ['orders'] }), { 1: 4 })
  refuses(t, join(newer), 'protocols[0].metadata', /v4 of the consumer protocol/)
  refuses(t, join(encodeSubscription({ topics: ['other'] })), 'protocols[0].metadata', /gave undefined/)
  const sync = ask('SyncGroup', 3, { groupId, assignments: [{ assignment: new TextEncoder().encode('{"leader":1}') }] })
  refuses(t, sync, 'assignments[0].assignment', /cannot be mapped/)

  const describe = (groupId, protocolType, members) =>
    mapResponseNames(...answer('DescribeGroups', 5, { groups: [{ groupId, protocolType, members }] }), DOWN).groups
  refusesValue(t, () => describe(UPSTREAM.group, 'connect', [{}]), 'groups[0].protocolType')
  t.equal(describe(UPSTREAM.group, 'connect', []).length, 1)
  t.equal(describe(FOREIGN.group, 'connect', [{}]).length, 0)
  t.equal(describe(UPSTREAM.group, 'consumer', [{}])[0].members[0].memberAssignment.length, 0, 'during a rebalance')
})

t.test("the members' bytes share one limit", async (t) => {
  const metadata = encodeSubscription({
    topics: ['a'],
    ownedPartitions: [{ topic: 'a', partitions: Array(200_000).fill(0) }],
  })
  const joinWith = (count) =>
    make(schemas.JoinGroup, 5, { protocolType: 'consumer', protocols: Array(count).fill({ name: 'range', metadata }) })
  t.ok(mapRequestNames(joinWith(2), { topic: (name) => name }))
  t.throws(() => mapRequestNames(joinWith(3), { topic: (name) => name }), {
    code: 'LIMIT_EXCEEDED',
    path: 'protocols[2].metadata',
  })
})

t.test('a name beside an id is mapped with it, also where the version has only the id', async (t) => {
  const request = ask('Produce', 13, { topicData: [{ name: CLIENT.topic, topicId: CLIENT.topicId }] })
  const responses = [FOREIGN, UPSTREAM].map(({ topic, topicId }) => ({ name: topic, topicId }))
  t.strictSame(mapResponseNames(request, frozen({ responses }), DOWN).responses, [
    { name: 'orders', topicId: TOPIC_ID },
  ])
  refuses(t, request, 'topicData[0].topicId', /needs a topicId mapper/, { topic: UP.topic })
})

t.test('the empty group is a group, also when it is left out', async (t) => {
  const group = (name) => `a.${name}`
  t.equal(mapRequestNames(ask('OffsetFetch', 7, { topics: null }), { group }).body.groupId, 'a.')
  t.equal(mapRequestNames({ api: schemas.OffsetFetch, version: 7, body: {} }, { group }).body.groupId, 'a.')
  t.hasStrict(mapRequestNames(ask('OffsetFetch', 8, { groups: [{ topics: null }] }), { group }).body, {
    groupId: '',
    groups: [{ groupId: 'a.', topics: null }],
  })
})

t.test('a built request, a decoded one and an error response', async (t) => {
  const fetched = mapRequestNames(req.fetch(13, ORDERS, 0, 0), UP)
  t.hasStrict(fetched.body.topics, [{ topic: UPSTREAM.topic, topicId: UPSTREAM.topicId }])
  const byName = mapRequestNames(req.fetch(12, ORDERS, 0, 0), { topic: UP.topic })
  t.equal(byName.body.topics[0].topic, UPSTREAM.topic, 'an id that is not sent needs no mapper')
  t.hasStrict(mapResponseNames(byName, frozen(errorResponse(byName, 6)), DOWN).responses, [{ topic: 'orders' }])

  const topicData = [{ name: 'orders', partitionData: [{ records: encodeBatch([{ value: 'v' }]) }] }]
  const headerTags = [{ tag: 9, data: Uint8Array.of(1) }]
  const frame = encode('me', 7, { ...make(schemas.Produce, 9, { acks: 0, topicData }), headerTags })
  const mapped = mapRequestNames(decodeRequest(frame), UP)
  t.hasStrict(mapped, { correlationId: 7, clientId: 'me', headerTags, expectsResponse: false })
  t.hasStrict(mapped.body.topicData, [{ name: UPSTREAM.topic, topicId: ZERO_UUID }])
  t.equal(mapped.body.topicData[0].partitionData[0].records.buffer, frame.buffer)
})
