// Seeded schedules of split bytes, aborts, timeouts, closes and expiring sessions, against a broker that keeps Kafka's rules.

import assert from 'node:assert/strict'
import { decodeRequest, encodeResponse, req } from 'kafka-wire'
import { Connection } from 'kafka-wire/conn'
import t from 'tap'
import { joined } from '../support/bytes.js'
import { ONE_STEP, versionsBody } from '../support/machine.js'
import { Random } from '../support/random.js'

const NEEDED = ['ApiVersions', 'SaslHandshake', 'SaslAuthenticate', 'Produce', 'Metadata', 'Fetch']
const VERSIONS = { apiKeys: versionsBody().apiKeys.filter(({ apiKey }) => [0, 1, 3, 17, 18, 36].includes(apiKey)) }
const BUILDERS = [
  (name) => req.metadata(12, [name]),
  (name) => req.fetch(12, name, 0, 0, { minBytes: 1, maxWaitMs: 150 }),
  (name) => req.produce(9, name, 0, [{}], { timeoutMs: 50 }),
  (name) => req.produce(9, name, 0, [{}], { acks: 0 }),
]
const nameIn = ({ topics, topicData, responses }) => {
  const [topic] = topics ?? topicData ?? responses ?? []
  return topic?.name ?? topic?.topic
}

class Broker {
  inbox = []
  outbox = new Uint8Array(0)
  received = []
  isInSasl = false
  expiresAt = Infinity

  constructor(random, lifetimeMs) {
    Object.assign(this, { random, lifetimeMs })
  }

  accept(frame, now) {
    const request = decodeRequest(frame)
    assert.ok(NEEDED.includes(request.apiName))
    assert.equal(request.apiName === 'SaslAuthenticate', this.isInSasl, 'nothing else enters a SASL exchange')
    this.isInSasl = request.apiName === 'SaslHandshake'
    if (!request.apiName.startsWith('Sasl')) assert.ok(now < this.expiresAt, 'nothing is sent on a lapsed session')
    if (nameIn(request.body)) this.received.push(Number(nameIn(request.body)))
    if (request.expectsResponse) this.inbox.push(request)
  }

  answerOne() {
    const request = this.inbox.shift()
    if (request === undefined) return
    const name = nameIn(request.body)
    const throttleTimeMs = this.random.chance(0.05) ? 200 : 0
    const bodies = {
      ApiVersions: VERSIONS,
      SaslHandshake: {},
      SaslAuthenticate: { sessionLifetimeMs: this.lifetimeMs },
      Metadata: { topics: [{ name }], throttleTimeMs },
      Fetch: { responses: [{ topic: name }], throttleTimeMs },
      Produce: { responses: [{ name }] },
    }
    this.outbox = joined(this.outbox, encodeResponse(request, bodies[request.apiName]))
  }
}

function simulate(seed, seen) {
  const random = new Random(seed)
  const lifetimeMs = random.pick([undefined, 0, 400, 400, 1500])
  const broker = new Broker(random, lifetimeMs)
  const connection = new Connection({
    sasl: lifetimeMs === undefined ? undefined : ONE_STEP,
    responseTimeoutMs: random.pick([300, 2000, null]),
    keepaliveIntervalMs: random.pick([150, 2000, null]),
    operationTimeoutMs: random.pick([2000, null]),
    statsIntervalMs: random.pick([100, null]),
    maxPendingLookups: random.pick([0, 2]),
    firstCorrelationId: 2 ** 31 - 1 - random.below(20),
    random: () => random.below(1000) / 1000,
  })
  let [now, sentCount, closes, asked] = [0, 0, 0, undefined]
  const outcomes = new Map()

  function takeEvents() {
    for (let event; (event = connection.pollEvent()) !== undefined;) {
      seen.add(
        [event.type, event.error?.code, event.id && event.error?.mayHaveBeenApplied]
          .filter((part) => part !== undefined)
          .join(' '),
      )
      if (event.type === 'credentials') asked = event
      if (event.type === 'closed') closes++
      if (event.type === 'ready' || event.type === 'reauthenticated')
        broker.expiresAt = lifetimeMs ? now + lifetimeMs : Infinity
      if (event.id === undefined) continue
      assert.ok(!outcomes.has(event.id), 'it settles once')
      outcomes.set(event.id, event)
      if (event.body !== undefined) assert.equal(nameIn(event.body), String(event.id), 'with its own response')
    }
  }
  function transmit(most) {
    for (let frame; most-- > 0 && (frame = connection.pollTransmit(now)) !== undefined;) broker.accept(frame, now)
  }
  function deliver(length) {
    connection.handleBytes(broker.outbox.subarray(0, length), now)
    broker.outbox = broker.outbox.subarray(length)
  }
  function provide() {
    if (asked !== undefined) connection.handleCredentials(asked.ask(), now)
    asked = undefined
  }
  function serve() {
    transmit(Infinity)
    broker.answerOne()
    deliver(broker.outbox.length)
    takeEvents()
    provide()
  }

  const actions = [
    [20, () => assert.equal(connection.send(random.pick(BUILDERS)(String(++sentCount)), now), sentCount)],
    [15, () => transmit(1 + random.below(3))],
    [15, () => broker.answerOne()],
    [15, () => deliver(random.below(random.pick([4, 40, 400])))],
    [20, serve],
    [5, provide],
    [5, () => connection.cancel(1 + random.below(sentCount))],
    [10, () => (now += random.below(200))],
    [8, () => connection.handleTimeout(now)],
    [3, () => connection.handleTimeout((now = Math.max(now, connection.pollTimeout() ?? now)))],
    [0.3, () => connection.handleClose()],
    [0.3, () => connection.close()],
  ]
  const deck = actions.flatMap(([weight, action]) => Array(Math.ceil(weight * 3)).fill(action))
  connection.start(now)
  for (let step = 0; step < 60; step++) {
    random.pick(deck)()
    takeEvents()
  }
  // From here the broker is prompt, so all must settle by itself, with no close to sweep up.
  for (let round = 0; outcomes.size < sentCount; round++) {
    assert.ok(round < 500, 'nothing hangs')
    serve()
    transmit(Infinity)
    if (broker.inbox.length === 0) connection.handleTimeout((now = Math.max(now, connection.pollTimeout() ?? now)))
    takeEvents()
  }
  connection.close()
  takeEvents()

  assert.deepEqual([closes, outcomes.size, connection.pollTimeout()], [1, sentCount, undefined])
  assert.deepEqual(
    broker.received,
    [...new Set(broker.received)].sort((a, b) => a - b),
    'each goes out once, in order',
  )
  for (const [id, { error }] of outcomes) assert.equal(broker.received.includes(id), error?.mayHaveBeenApplied ?? true)
  return sentCount
}

t.test('in 10,000 schedules each request settles exactly once, with its own response', async (t) => {
  const seen = new Set()
  let requests = 0
  for (let seed = 0; seed < 10_000; seed++) {
    try {
      requests += simulate(seed, seen)
    } catch (error) {
      throw new Error(`seed ${seed}: ${error.message}`, { cause: error })
    }
  }
  const failures = ['ABORTED', 'TIMEOUT', 'CONNECTION_CLOSED'].flatMap((code) => [
    `failed ${code} true`,
    `failed ${code} false`,
  ])
  const endings = ['closed', 'closed TIMEOUT', 'closed CONNECTION_CLOSED', 'failed LIMIT_EXCEEDED false']
  t.strictSame(
    [...seen].sort(),
    [...failures, ...endings, 'ready', 'response', 'credentials', 'reauthenticated', 'throttled', 'stats'].sort(),
    `${requests} requests`,
  )
})
