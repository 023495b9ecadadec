// Topics that go by id, and the requests that a filter sends of its own.

import assert from 'node:assert/strict'
import { setImmediate as turn, setTimeout as sleep } from 'node:timers/promises'
import { encode, make, peekResponse, req, rsp } from 'kafka-wire'
import { plain } from 'kafka-wire/conn'
import { listen } from 'kafka-wire/node'
import { filter } from 'kafka-wire/proxy'
import { mapRequestNames, mapResponseNames } from 'kafka-wire/rewrite'
import { ConsumerGroupHeartbeat, DeleteTopics, Metadata, Produce, apis, fieldsOf } from 'kafka-wire/schemas'
import { handle } from 'kafka-wire/server'
import { sample } from 'kafka-wire/testing'
import t from 'tap'
import { joined, range, text } from '../support/bytes.js'
import { becomes } from '../support/eventually.js'
import { closing, driverOf, startMock, startProxy, untilClosed } from '../support/mock.js'
import { Random } from '../support/random.js'
import { rejection } from '../support/servers.js'
import { mockAndProxy, proxyBefore, rawClient } from './support.js'

const UNKNOWN = { name: 'unknown', id: 'BBBBBBBBBBBBBBBBBBBBBA' }
const TOPICS = { topics: { a: 2, b: 2 } }

const isOwn = ({ clientId }) => clientId === 'kafka-wire-proxy'
const produce = (topic, value, options) => req.produce(13, topic, 0, [{ value }], options)
const valuesIn = (mock, topic) => mock.records(topic).map(({ value }) => text(value))
const codesOf = (request, body) => rsp.errors(request, body).map(({ error }) => error.errorName)
const ask = async (driver, request) => codesOf(request, await driver.request(request))

async function topicsOf(t, target, options) {
  const { topics } = await (await driverOf(t, target, options)).request(req.metadata(12, 'all'))
  return Object.fromEntries(topics.map(({ name, topicId }) => [name, { name, id: topicId }]))
}

/** The entries that have an id, and no name on the wire, or one that may be null in a request. */
function entriesById(fields, struct, version, isRequest) {
  const has = ([min, max] = []) => version >= min && version <= max
  const sent = fields.filter(({ versions }) => has(versions))
  const nameField = fields.find(({ entityType, array }) => entityType === 'topicName' && !array)
  const isById =
    sent.some(({ name }) => name === 'topicId') &&
    (!sent.includes(nameField) || (isRequest && has(nameField.nullableVersions)))
  const inner = sent.flatMap((field) =>
    [(field.fields && struct[field.name]) ?? []]
      .flat()
      .flatMap((item) => entriesById(field.fields, item, version, isRequest)),
  )
  return isById ? [{ struct, nameKey: nameField?.name ?? 'topicName' }, ...inner] : inner
}

const holdsId = (fields) => fields.some((field) => field.name === 'topicId' || holdsId(field.fields ?? []))

const KINDS = {
  filter: (t, servers, run) => proxyBefore(t, servers, { filters: [filter('all', run)] }),
  async interceptor(t, servers, run) {
    const proxy = await startProxy(t, servers)
    for (const api of apis) proxy.intercept(api, run)
    return proxy
  },
}

for (const [kind, start] of Object.entries(KINDS)) {
  t.test(`${kind}: every API that goes by id shows names, and its ids follow a change of name`, async (t) => {
    const [client, broker] = ['CCCCCCCCCCCCCCCCCCCCCA', 'DDDDDDDDDDDDDDDDDDDDDA']
    const names = { [client]: 'old', [broker]: 'new' }
    const inRequest = ({ api, version, body }) => entriesById(fieldsOf(api.request), body, version, true)
    const inResponse = ({ api, version }, body) => entriesById(fieldsOf(api.response), body, version, false)
    const [idsOf, namesOf] = [({ struct }) => struct.topicId, ({ struct, nameKey }) => struct[nameKey]]
    const seen = {}
    let answer

    const served = apis.filter((api) => [api.request, api.response].map(fieldsOf).some(holdsId))
    const handlers = served.map((api) =>
      handle(api, [api.minVersion, api.maxVersion], (request) => {
        if (!isOwn(request)) return ((seen.byBroker = inRequest(request).map(idsOf)), answer)
        const idOf = ({ name, topicId }) => Object.keys(names).find((id) => id === topicId || names[id] === name)
        return { topics: request.body.topics.map(idOf).map((topicId) => ({ topicId, name: names[topicId] })) }
      }),
    )
    const server = await closing(t, listen({ handlers }))
    const proxy = await start(t, [server], async (request, next) => {
      if (isOwn(request)) return next()
      seen.inRequest = inRequest(request).map(namesOf)
      for (const { struct, nameKey } of inRequest(request)) struct[nameKey] = 'new'
      const body = await next(request)
      seen.inResponse = inResponse(request, body).map(namesOf)
      for (const { struct, nameKey } of inResponse(request, body)) struct[nameKey] = 'old'
      return body
    })
    const driver = await driverOf(t, proxy)

    const covered = new Set()
    for (const api of served) {
      for (const version of range(api.minVersion, api.maxVersion)) {
        for (const seed of range(1, api === Metadata ? 20 : 3)) {
          const request = { api, version, body: sample(api.request, version, seed) }
          answer = sample(api.response, version, seed)
          const [asked, answered] = [inRequest(request), inResponse(request, answer)]
          if (asked.length + answered.length === 0) continue
          if (api === Produce) request.body.acks = 1
          if (answer.throttleTimeMs) answer.throttleTimeMs = 0
          if (answer.nodeEndpoints) answer.nodeEndpoints = []
          if (api === Metadata) answer.brokers = []
          for (const { struct, nameKey } of asked)
            Object.assign(struct, { topicId: client }, struct[nameKey] !== undefined && { [nameKey]: undefined })
          if (api === Metadata) for (const { struct } of asked) struct.name = 'a lie'
          for (const { struct } of answered) struct.topicId = broker
          const body = await driver.request(make(api, version, request.body))
          assert.deepEqual(
            { ...seen, byClient: inResponse(request, body).map(idsOf) },
            {
              inRequest: asked.map(() => 'old'),
              byBroker: asked.map(() => broker),
              inResponse: answered.map(() => 'new'),
              byClient: answered.map(() => client),
            },
            `${api.name} v${version}`,
          )
          covered.add(api.name)
        }
      }
    }
    const expected = `AlterPartition AssignReplicasToDirs ConsumerGroupHeartbeat DeleteShareGroupState DeleteTopics Fetch
      InitializeShareGroupState LeaderAndIsr Metadata OffsetCommit OffsetFetch Produce ReadShareGroupState
      ReadShareGroupStateSummary ShareAcknowledge ShareFetch ShareGroupHeartbeat TxnOffsetCommit WriteShareGroupState`
    t.strictSame([...covered].sort(), expected.split(/\s+/))
  })

  t.test(`${kind}: an id with no name is refused, and the other topics are served`, async (t) => {
    const mock = await startMock(t, TOPICS)
    const seen = new Set()
    const proxy = await start(t, mock.bootstrapServers, (request, next) => {
      for (const { name, topic } of request.body.topicData ?? request.body.topics ?? []) seen.add(name ?? topic)
      return next()
    })
    const [{ a }, driver] = [await topicsOf(t, mock), await driverOf(t, proxy)]
    const both = (more) => [UNKNOWN, a].map((topic) => ({ topic, partition: 0, ...more }))
    for (const request of [
      req.produceMany(13, both({ records: [{ value: 'kept' }] })),
      req.fetchMany(17, both({ offset: 0 })),
      make(Metadata, 12, { topics: [UNKNOWN, a].map(({ id }) => ({ topicId: id, name: null })) }),
      make(DeleteTopics, 6, { topics: [{ topicId: UNKNOWN.id }] }),
    ])
      t.strictSame(await ask(driver, request), ['UNKNOWN_TOPIC_ID'], request.apiName)
    t.strictSame([valuesIn(mock, 'a'), [...seen]], [['kept'], ['a']])
    const twice = make(DeleteTopics, 6, { topics: [{ topicId: a.id, name: 'b' }] })
    t.strictSame(await ask(driver, twice), ['INVALID_REQUEST'], 'a name beside an id deletes nothing')
    t.equal((await driver.request(make(Metadata, 12, { topics: [{ topicId: UNKNOWN.id }] }))).brokers.length, 1)
    await untilClosed(proxy, encode('c', 1, produce(UNKNOWN, 'lost', { acks: 0 })))
    t.match(proxy.errors, { length: 1, 0: { errorName: 'UNKNOWN_TOPIC_ID' } }, 'under acks 0 it closes')
  })

  t.test(`${kind}: a topic that Metadata renames has the client's name, in any version`, async (t) => {
    const mock = await startMock(t, { topics: { 'x.a': 1, 'x.x.a': 1, other: 1 } })
    const seen = []
    const strip = (name) => (name.startsWith('x.') ? name.slice(2) : undefined)
    const proxy = await start(t, mock.bootstrapServers, async (request, next) => {
      if (request.api === Produce) seen.push(request.body.topicData[0].name)
      const body = await next(mapRequestNames(request, { topic: (name) => `x.${name}`, topicId: (id) => id }))
      return mapResponseNames(request, body, { topic: strip, topicId: (id) => id })
    })
    const [shown, { other }] = [await topicsOf(t, proxy), await topicsOf(t, mock)]
    const driver = await driverOf(t, proxy)
    for (const topic of [shown.a, shown['x.a']])
      for (const version of [12, 13])
        t.strictSame(await ask(driver, req.produce(version, topic, 0, [{ value: topic.name }])), [])
    t.strictSame(await ask(driver, produce(other, 'hidden')), ['UNKNOWN_TOPIC_ID'])
    t.strictSame(seen, ['a', 'a', 'x.a', 'x.a'])
    t.strictSame(
      ['x.a', 'x.x.a', 'other'].map((name) => valuesIn(mock, name)),
      [['a', 'a'], ['x.a', 'x.a'], []],
    )
  })
}

t.test("the mock's interceptors get names too", async (t) => {
  const mock = await startMock(t, TOPICS)
  const [{ a }, driver, seen] = [await topicsOf(t, mock), await driverOf(t, mock), []]
  mock.intercept(Produce, (request) => {
    const [topic] = request.body.topicData
    seen.push(topic.name)
    topic.name &&= 'b'
  })
  await driver.request(produce(a, 'moved'))
  t.strictSame(await ask(driver, produce(UNKNOWN, 'lost')), ['UNKNOWN_TOPIC_ID'])
  t.strictSame([seen, valuesIn(mock, 'a'), valuesIn(mock, 'b')], [['a', ''], [], ['moved']])
})

t.test('a later filter sees the name of the id that an earlier one set', async (t) => {
  const mock = await startMock(t, TOPICS)
  const { a, b } = await topicsOf(t, mock)
  const seen = []
  const swap = (entries) => entries.map((entry) => ({ ...entry, topicId: entry.topicId === a.id ? b.id : a.id }))
  const watching = filter(Produce, [13, 13], async ({ body }, next) => {
    const answer = await next()
    seen.push([body.topicData, answer.responses].map((entries) => entries.map(({ name }) => name).join()))
    return answer
  })
  const swapping = filter(Produce, [13, 13], async (request, next) => {
    const body = await next({ ...request, body: { ...request.body, topicData: swap(request.body.topicData) } })
    return { ...body, responses: swap(body.responses) }
  })
  const driver = await driverOf(
    t,
    await proxyBefore(t, mock.bootstrapServers, { filters: [watching, swapping, watching] }),
  )
  t.equal((await driver.request(produce(a, 'alone'))).responses[0].topicId, a.id)
  await driver.request(
    req.produceMany(
      13,
      [a, b].map((topic) => ({ topic, partition: 0, records: [{ value: `for ${topic.name}` }] })),
    ),
  )
  t.strictSame(seen, [
    ['b', 'b'],
    ['a', 'a'],
    ['b,a', 'b,a'],
    ['a,b', 'a,b'],
  ])
  t.strictSame([valuesIn(mock, 'a'), valuesIn(mock, 'b')], [['for b'], ['alone', 'for a']])
})

t.test('a topic may take the name of one that the filter drops', async (t) => {
  const replacing = filter(Produce, [13, 13], (request, next) =>
    next({ ...request, body: { ...request.body, topicData: [{ ...request.body.topicData[1], name: 'a' }] } }),
  )
  const { mock, proxy } = await mockAndProxy(t, { filters: [replacing] }, TOPICS)
  const { a, b } = await topicsOf(t, mock)
  const entries = [a, b].map((topic) => ({ topic, partition: 0, records: [{ value: `for ${topic.name}` }] }))
  await (await driverOf(t, proxy)).request(req.produceMany(13, entries))
  t.strictSame([valuesIn(mock, 'a'), valuesIn(mock, 'b')], [['for b'], []])
})

t.test('a new name that no topic has is an error, and a topic that is created again is found again', async (t) => {
  const moving = filter(Produce, [3, 13], (request, next) => ((request.body.topicData[0].name = 'c'), next()))
  const { mock, proxy } = await mockAndProxy(t, { filters: [moving] })
  const [{ a }, driver] = [await topicsOf(t, mock), await driverOf(t, proxy)]
  t.strictSame(await ask(driver, produce(a, 'lost')), ['UNKNOWN_TOPIC_OR_PARTITION'])
  for (const value of ['first', 'second']) {
    await driver.request(req.createTopics(7, [{ name: 'c', numPartitions: 1 }]))
    await becomes(t, () => ask(driver, produce(a, value)), [])
    t.strictSame([valuesIn(mock, 'a'), valuesIn(mock, 'c')], [[], [value]])
    await driver.request(req.deleteTopics(6, ['c']))
  }
})

t.test('a filter may send by name what came by id', async (t) => {
  const lowering = filter(Produce, [12, 13], (request, next) => next({ ...request, version: 12 }))
  const { mock, proxy } = await mockAndProxy(t, { filters: [filter('all', (_, next) => next()), lowering] })
  const [{ a }, driver] = [await topicsOf(t, mock), await driverOf(t, proxy)]
  t.match((await driver.request(produce(a, '13'))).responses, [{ topicId: a.id }])
  t.strictSame(valuesIn(mock, 'a'), ['13'])
})

t.test('a name is asked for once on a connection, or learned from Metadata, and only under a filter', async (t) => {
  for (const [filters, expected] of [
    [[], [0, 0]],
    [[filter(Produce, [3, 13], (_, next) => next())], [1, 1]],
  ]) {
    const { mock, proxy } = await mockAndProxy(t, { filters })
    const { a } = await topicsOf(t, mock)
    const counts = []
    for (const asksMetadata of [false, true]) {
      const driver = await driverOf(t, proxy)
      if (asksMetadata) await driver.request(req.metadata(12, ['a']))
      await Promise.all(range(1, 20).map((index) => driver.request(produce(a, `${index}`))))
      counts.push(mock.requests.filter(isOwn).length)
    }
    t.strictSame(counts, expected)
  }
})

t.test('what a connection has learned is forgotten when others need the room', async (t) => {
  const { mock, proxy } = await mockAndProxy(t, { filters: [filter(Produce, [3, 13], (_, next) => next())] })
  const [{ a }, driver] = [await topicsOf(t, mock), await driverOf(t, proxy)]
  await driver.request(produce(a, 'first'))
  const topics = range(1, 60_000).map((n) => ({ name: `t${n}`, topicId: `${`${n}`.padStart(21, '0')}A` }))
  const flood = mock.intercept(Metadata, () => ({ topics }))
  await topicsOf(t, proxy)
  flood.remove()
  t.strictSame(await ask(driver, produce(a, 'second')), [])
  t.equal(mock.requests.filter(isOwn).length, 2)
})

t.test('no client gets the use of a name that another has learned', async (t) => {
  const seen = []
  const { mock, proxy } = await mockAndProxy(
    t,
    { filters: [filter(Produce, [3, 13], ({ body }, next) => (seen.push(body.topicData[0].name), next()))] },
    { sasl: { users: { admin: 'a', guest: 'g' } }, acls: { superUsers: ['User:admin'] } },
  )
  const [admin, guest] = ['admin', 'guest'].map((username) => ({ sasl: plain({ username, password: username[0] }) }))
  const { a } = await topicsOf(t, proxy, admin)
  t.strictSame(await ask(await driverOf(t, proxy, admin), produce(a, 'allowed')), [])
  t.strictSame(await ask(await driverOf(t, proxy, guest), produce(a, 'denied')), ['TOPIC_AUTHORIZATION_FAILED'])
  t.strictSame([seen, valuesIn(mock, 'a')], [['a'], ['allowed']])
})

t.test('a response with an id that has no name closes the connection', async (t) => {
  const { mock, proxy } = await mockAndProxy(t, { filters: [filter('all', (_, next) => next())] })
  mock.intercept(ConsumerGroupHeartbeat, () => ({ assignment: { topicPartitions: [{ topicId: UNKNOWN.id }] } }))
  const heartbeat = make(ConsumerGroupHeartbeat, 1, { groupId: 'g', topicPartitions: [{ topicId: UNKNOWN.id }] })
  t.equal((await untilClosed(proxy, encode('c', 1, heartbeat))).length, 0)
  t.match(proxy.errors, [{ message: /response has the topic 'B+A', for which Metadata gives UNKNOWN_TOPIC_ID/ }])
  t.strictSame(
    mock.requests.find(({ clientId }) => clientId === 'c').body.topicPartitions,
    [],
    'in a report it is dropped',
  )
})

t.test("order holds through look-ups, renames and a filter's own requests", async (t) => {
  for (const seed of range(1, 4)) {
    const random = new Random(seed)
    const names = range(0, 29).map((index) => `t${index}`)
    const mock = await startMock(t, { topics: Object.fromEntries(names.map((name) => [name, 1])) })
    const topics = await topicsOf(t, mock)
    const plans = range(0, 149).map(() => ({
      kind: random.pick(['pass', 'rename', 'send', 'no wait', 'by name', 'acks 0']),
      wait: random.pick([() => {}, () => {}, turn, () => sleep(1)]),
      topic: topics[random.pick(names)],
      renamed: random.pick(names),
    }))
    async function run(request, next, { send }) {
      const { kind, wait, topic, renamed } = plans[request.correlationId]
      await wait()
      if (kind === 'send') await send(produce(topic, 'own'))
      if (kind === 'rename' || kind === 'no wait') request.body.topicData[0].name = renamed
      return kind === 'no wait' ? (void next(), {}) : next()
    }
    const proxy = await proxyBefore(t, mock.bootstrapServers, { filters: [filter(Produce, [12, 13], run)] })
    const { socket, closed } = rawClient(t, proxy)
    const frameOf = ({ kind, topic }, id) =>
      encode('c', id, req.produce(kind === 'by name' ? 12 : 13, topic, 0, [{}], { acks: +(kind !== 'acks 0') }))
    socket.end(joined(...plans.map(frameOf)))
    t.strictSame(
      (await closed).map((frame) => peekResponse(frame).correlationId),
      plans.flatMap(({ kind }, id) => (kind === 'acks 0' ? [] : id)),
    )
    await becomes(
      t,
      () =>
        mock.requests.flatMap((sent) =>
          sent.api === Produce ? `${isOwn(sent) ? 'own ' : ''}${sent.correlationId}` : [],
        ),
      plans.flatMap(({ kind }, id) => (kind === 'send' ? [`own ${id}`, `${id}`] : `${id}`)),
    )
    t.strictSame(proxy.errors, [])
  }
})

t.test('a filter can send a request of any API', async (t) => {
  const answers = {}
  const sending = filter(Produce, [3, 13], async (_, next, { send }) => {
    const { brokers, topics } = await send(req.metadata(12, ['a']))
    const topic = { name: 'a', id: topics[0].topicId }
    answers.unacknowledged = await send(produce(topic, 'own', { acks: 0 }))
    answers.fetched = (await send(req.fetch(17, topic, 0, 0))).responses[0].topic
    answers.port = brokers[0].port
    answers.mistake = (await rejection(send({ body: {} }))).message
    return next()
  })
  const { mock, proxy } = await mockAndProxy(t, { filters: [sending], unfiltered: 'refuse' })
  await (await driverOf(t, proxy)).request(req.produce(9, 'a', 0, [{ value: 'client' }]))
  t.strictSame(valuesIn(mock, 'a'), ['own', 'client'])
  t.match(answers, { unacknowledged: undefined, fetched: 'a', mistake: /is not an API/ })
  t.not(answers.port, mock.brokers[0].port, "the addresses are the proxy's")
})
