import { encode, encodeResponse, make, req, rsp } from 'kafka-wire'
import { CaptureSummarizer, Conversation } from 'kafka-wire/capture'
import { ConsumerGroupHeartbeat, Fetch, Heartbeat, JoinGroup, LeaveGroup, Produce, apis } from 'kafka-wire/schemas'
import { sample } from 'kafka-wire/testing'
import t from 'tap'
import { Random } from '../support/random.js'

const TOPIC_ID = 'q83vEjRWeJCrze8SNFZ4kA'
const HEARTBEAT = make(Heartbeat, 4, { groupId: 'g' })

const summarizer = (options) => new CaptureSummarizer({ topicNames: new Map() }, options)

/** Gives a function that has one exchange on a new connection. A null body is no response. */
function connectTo(summary, clientId = 'me', { client = '10.0.0.1:5', clientSoftware = null, topicNames } = {}) {
  const [conversation, connection] = [new Conversation({ topicNames }), { client, clientSoftware }]
  let [correlationId, time] = [0, Date.UTC(2026, 0, 1)]
  const add = (events) => events.forEach((event) => summary.add({ ...event, connection }))
  const exchange = (request, body = {}, latencyMs = 1) => {
    add(conversation.push(0, encode(clientId, ++correlationId, request), time))
    if (body) add(conversation.push(1, encodeResponse({ ...request, correlationId }, body), (time += latencyMs)))
  }
  return Object.assign(exchange, {
    gap: (side) => add(conversation.gap(side, 9, time)),
    end: () => add(conversation.end()),
  })
}

const greeting = (name) => make(req.apiVersions(3).api, 3, { clientSoftwareName: name, clientSoftwareVersion: '1.2' })

t.test('clients, with their software and the versions that a release would refuse', async (t) => {
  const summary = summarizer({ release: '4.0' })
  for (const version of [2, 9]) {
    const exchange = connectTo(summary, 'billing', { clientSoftware: 'old-client 1.2' })
    exchange(greeting('old-client'))
    exchange(make(Produce, version, { acks: 1 }))
  }
  const other = connectTo(summary, null, { client: '[::1]:5' })
  other(make(Fetch, 18, {}))
  other(HEARTBEAT, null)
  other.end()
  const report = summary.summary()
  t.match(report, { connections: 3, requests: 6, start: '2026-01-01T00:00:00.000Z', durationMs: 2 })
  const billing = { clientId: 'billing', software: 'old-client 1.2', host: '10.0.0.1' }
  const anonymous = { clientId: null, software: null, host: '::1' }
  t.strictSame(report.clients, [
    { ...billing, connections: 2, requests: 4, versions: { Produce: [2, 9], ApiVersions: [3] } },
    { ...anonymous, connections: 1, requests: 2, versions: { Fetch: [18], Heartbeat: [4] } },
  ])
  t.strictSame(report.refused, [
    { ...billing, api: 'Produce', version: 2, requests: 1, supported: { min: 3, max: 12 } },
    { ...anonymous, api: 'Fetch', version: 18, requests: 1, supported: { min: 4, max: 17 } },
  ])
  t.match(report.apis.at(-1), { api: 'Heartbeat', unanswered: 1, responseBytes: 0, latencyMs: null })
  t.throws(() => summarizer({ release: '5' }), /'5' is not one of '2.8'/)
})

t.test('percentiles are within 1% of the exact ones', async (t) => {
  const [summary, random] = [summarizer(), new Random(5)]
  const exchange = connectTo(summary)
  const latencies = random.list(3000, () => 0.5 + 2 ** (random.fraction() * 14))
  for (const ms of latencies) exchange(HEARTBEAT, {}, ms)
  latencies.sort((a, b) => a - b)
  const { latencyMs } = summary.summary().apis[0]
  for (const [name, rank] of Object.entries({ p50: 1500, p90: 2700, p99: 2970, max: 3000 }))
    t.ok(Math.abs(latencyMs[name] / latencies[rank - 1] - 1) <= (name === 'max' ? 1e-6 : 0.01), name)
})

t.test('it counts the errors that rsp.errors finds, in every API', async (t) => {
  for (const api of apis.filter(({ name }) => name !== 'ApiVersions')) {
    const [summary, version] = [summarizer(), api.maxVersion]
    const request = make(api, version, { ...sample(api.request, version, 1), ...(api === Produce && { acks: 1 }) })
    const bodies = [1, 2, 3].map((seed) => sample(api.response, version, seed))
    const exchange = connectTo(summary)
    for (const body of bodies) exchange(request, body)
    t.strictSame(
      summary
        .summary()
        .errors.flatMap(({ errorCode, count }) => Array(count).fill(errorCode))
        .sort(),
      bodies.flatMap((body) => rsp.errors(request, body).map(({ error }) => error.errorCode)).sort(),
      api.name,
    )
  }
})

t.test('errors have the name of a topic that is learned later, and throttles add up', async (t) => {
  const topicNames = new Map()
  const summary = new CaptureSummarizer({ topicNames })
  const exchange = connectTo(summary, 'me', { topicNames })
  const partitions = [{ errorCode: 6 }, { errorCode: 6 }, {}]
  exchange(make(Fetch, 13, {}), { throttleTimeMs: 30, responses: [{ topicId: TOPIC_ID, partitions }] })
  exchange(make(Fetch, 12, {}), { throttleTimeMs: 12, responses: [{ topic: 'orders', partitions }] })
  exchange(req.metadata(12, ['orders']), { topics: [{ name: 'orders', topicId: TOPIC_ID }] })
  const { errors, throttles, apis } = summary.summary()
  t.strictSame(errors, [
    { api: 'Fetch', errorCode: 6, error: 'NOT_LEADER_OR_FOLLOWER', topic: 'orders', clientId: 'me', count: 4 },
  ])
  t.strictSame(throttles, [{ clientId: 'me', api: 'Fetch', count: 2, totalMs: 42, maxMs: 30 }])
  t.match(apis, [{ failed: 2 }, { failed: 0 }])
})

t.test('a rebalance counts once, however many members see it', async (t) => {
  const summary = summarizer()
  const [one, two] = [connectTo(summary), connectTo(summary)]
  const join = make(JoinGroup, 5, { groupId: 'old' })
  one(join, { errorCode: 79, generationId: -1 })
  one(join, { generationId: 7 })
  for (const member of [one, two]) member(join, { generationId: 8 })
  two(make(LeaveGroup, 1, { groupId: 'old', memberId: 'm' }))
  const beat = (member, from, to) =>
    member(make(ConsumerGroupHeartbeat, 1, { groupId: 'new', memberEpoch: from }), { memberEpoch: to })
  beat(one, 4, 4)
  beat(two, 0, 5)
  beat(one, 4, 5)
  beat(two, -1, -1)
  t.strictSame(summary.summary().groups, [
    { groupId: 'old', protocol: 'classic', rebalances: 2, joins: 3, leaves: 1, epoch: 8 },
    { groupId: 'new', protocol: 'consumer', rebalances: 1, joins: 1, leaves: 1, epoch: 5 },
  ])
})

t.test('it says what the capture lacks', async (t) => {
  const summary = summarizer()
  const exchange = connectTo(summary)
  exchange(HEARTBEAT, null)
  exchange.gap(1)
  exchange(HEARTBEAT)
  t.match(summary.summary(), {
    capture: { gaps: 1, missedResponses: 1, doubtfulExchanges: 1 },
    apis: [{ unanswered: 0 }],
    notJudged: [/^gaps between frames: 1$/, /may have been missed: 1$/, /must last 5 s/],
  })
  t.strictSame(summarizer().summary().notJudged, ['everything, since there is no request'])
})

t.test('its tables are bounded, and lose no count', async (t) => {
  const summary = summarizer()
  for (let index = 0; index < 1500; index++)
    connectTo(summary, `${index}`.padEnd(1000, '.'))(make(JoinGroup, 5, { groupId: `${index}` }), {
      errorCode: 16,
      throttleTimeMs: 1,
    })
  const { clients, errors, throttles, groups } = summary.summary()
  t.strictSame(
    [clients, errors, throttles, groups].map(({ length }) => length),
    [1001, 1001, 1001, 1001],
  )
  t.match([clients[0], errors[0]], [{ clientId: '(others)', requests: 500 }, { count: 500 }])
  t.equal(clients[1].clientId.length, 255)
})
