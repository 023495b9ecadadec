import { encodeBatch, encodeResponse, req } from 'kafka-wire'
import t from 'tap'
import { fromHex, joined } from '../support/bytes.js'
import { Machine, ONE_STEP, versionsBody } from '../support/machine.js'

const METADATA = req.metadata(12, [])
const poll = (maxWaitMs) => req.fetch(12, 'a', 0, 0, { minBytes: 1, maxWaitMs })

t.test('the defaults, and null', async (t) => {
  t.equal(new Machine({}, { keepsDefaults: true }).timeout, 30_000)
  const only = (name) => Machine.ready({ [name]: undefined })
  t.strictSame([only('keepaliveIntervalMs').timeout, only('statsIntervalMs').timeout], [30_000, 60_000])
  for (const [machine, timeout] of [
    [only('responseTimeoutMs'), 30_000],
    [Machine.ready(), undefined],
  ]) {
    machine.send(METADATA)
    machine.sent()
    t.equal(machine.timeout, timeout)
  }
  t.equal(new Machine().timeout, undefined)
})

t.test('a deadline counts from when the request heads the line, and closes the connection', async (t) => {
  const machine = Machine.ready({ responseTimeoutMs: 100 })
  for (const request of [poll(5000), METADATA, METADATA]) machine.send(request)
  const [fetch] = machine.sent()
  t.equal(machine.timeout, 5100)
  machine.at(5099).answer(fetch)
  machine.send(METADATA)
  t.strictSame([machine.timeout, machine.at(5198).summary()], [5199, ['response 1']])
  t.strictSame(machine.at(5199).summary(), [
    'failed 2 TIMEOUT sent',
    'failed 3 TIMEOUT sent',
    'failed 4 TIMEOUT unsent',
    'closed TIMEOUT',
  ])
})

t.test("a request's own wait on the broker is added", async (t) => {
  const machine = Machine.ready({ responseTimeoutMs: 100 })
  const protocols = [{ name: 'range', metadata: fromHex('') }]
  const waits = [
    [req.produce(9, 'a', 0, [{}]), 10_000],
    [req.createTopics(7, [], { timeoutMs: 700 }), 700],
    [req.listOffsets(9, 'a', 0, 'latest'), 0],
    [req.listOffsets(10, 'a', 0, 'latest'), 30_000],
    [req.joinGroup(0, 'g', protocols), 45_000],
    [req.joinGroup(5, 'g', protocols), 300_000],
    [req.syncGroup(3, 'g', { generationId: 1, memberId: 'm' }), 300_000],
  ]
  for (const [request, wait] of waits) {
    machine.send(request)
    t.equal(machine.timeout, 100 + wait, request.apiName)
    machine.answerNext({})
  }
})

t.test('a transport that takes nothing times out too', async (t) => {
  const machine = Machine.ready({ responseTimeoutMs: 100 })
  machine.send(req.produce(9, 'a', 0, [{}], { acks: 0 }))
  machine.send(METADATA)
  machine.connection.pollTransmit(90)
  t.equal(machine.timeout, 190)
  t.match(machine.at(190).events(), [
    { id: 1 },
    { error: { mayHaveBeenApplied: false, message: /did not take Metadata v12.*acks 0/ } },
    { type: 'closed', error: { code: 'TIMEOUT' } },
  ])
})

t.test('operationTimeoutMs covers the whole handshake', async (t) => {
  t.match(new Machine({ operationTimeoutMs: 50 }).at(50).failure(), {
    code: 'TIMEOUT',
    phase: 'handshake',
    message: /silent/,
  })
  const slow = new Machine({ operationTimeoutMs: 50, sasl: ONE_STEP })
  slow.at(30).answerNext(versionsBody())
  slow.at(49).answerNext({})
  t.match(slow.at(50).failure(), { code: 'TIMEOUT', phase: 'authenticating', message: /gave no credentials/ })
  t.equal(Machine.ready({ operationTimeoutMs: 50 }).timeout, undefined)
})

t.test('keepalive', async (t) => {
  const machine = Machine.ready({ keepaliveIntervalMs: 100 })
  machine.at(60).send(poll(500))
  const [fetch] = machine.sent()
  t.strictSame([machine.timeout, machine.at(400).sent()], [undefined, []], 'none while a request is pending')
  machine.answer(fetch)
  t.strictSame([machine.timeout, machine.at(499).sent()], [500, []])
  t.equal(machine.at(500).answerNext(versionsBody()).apiName, 'ApiVersions')
  t.strictSame(machine.summary(), ['response 1'], 'its answer is no event')

  const reply = encodeResponse(machine.at(600).sent()[0], {})
  machine.at(650).receive(reply.subarray(0, 5))
  t.strictSame([machine.timeout, machine.at(749).events()], [750, []], 'any bytes end the quiet')
  t.match(machine.at(750).failure(), { code: 'TIMEOUT', message: /no response came to a keepalive/ })
})

t.test('a throttled response pauses the connection, and extends its deadlines', async (t) => {
  const machine = Machine.ready({ responseTimeoutMs: 100, keepaliveIntervalMs: 50 })
  for (const request of [METADATA, METADATA]) machine.send(request)
  const [first, second] = machine.sent()
  machine.at(10).answer(first, { throttleTimeMs: 1000 })
  machine.send(METADATA)
  t.hasStrict(machine.events(), [
    { type: 'throttled', throttleTimeMs: 1000 },
    { type: 'response', id: 1 },
  ])
  t.strictSame([machine.timeout, machine.at(1009).sent()], [1010, []])
  t.strictSame([machine.at(1010).sentNames(), machine.timeout], [['Metadata'], 1110])
  machine.at(1109).answer(second)
  t.strictSame(machine.summary(), ['response 2'])
})

t.test('stats', async (t) => {
  const machine = Machine.ready({ statsIntervalMs: 1000 })
  t.strictSame([machine.at(1000).events(), machine.timeout], [[], 2000], 'the first sweep only sets the baseline')
  machine.send(req.produce(9, 'a', 0, [{}, {}, {}, {}], { acks: 0 }))
  machine.send(poll(1))
  const [produce, fetch] = machine.frames()
  const batch = encodeBatch([{}, {}, {}])
  const reply = encodeResponse(
    { ...poll(1), correlationId: 3 },
    { responses: [{ partitions: [{ records: joined(batch, batch, batch.subarray(0, 70)) }] }] },
  )
  machine.receive(reply)
  const perSecond = {
    bytesSent: (produce.length + fetch.length) / 2,
    bytesReceived: reply.length / 2,
    requests: 1,
    recordsSent: 2,
    recordsReceived: 3,
  }
  t.strictSame(
    machine.at(3000).events().at(-1),
    { type: 'stats', elapsedMs: 2000, perSecond },
    'over the time that really passed',
  )
  t.equal(machine.at(4000).events()[0].perSecond.bytesSent, 0)
})

t.test('re-authentication comes at 85 to 95% of the lifetime, and holds other requests', async (t) => {
  const timeoutWith = (random) => Math.round(Machine.ready({ random: () => random }, { lifetimeMs: 10_000 }).timeout)
  t.strictSame([0, 0.999999].map(timeoutWith), [8500, 9500])
  t.equal(Machine.ready({}, { lifetimeMs: 0 }).timeout, undefined)

  const machine = Machine.ready({ random: () => 0, keepaliveIntervalMs: 8400 }, { lifetimeMs: 10_000 })
  machine.at(8400)
  // The keepalive is still unsent, and no timeout is delivered: the session has lapsed by the next call.
  machine.now = 20_000
  for (const request of [METADATA, req.listGroups(4)]) machine.send(request)
  const [handshake, ...others] = machine.sent()
  t.strictSame([handshake.apiName, others], ['SaslHandshake', []])
  machine.authenticate(1000, handshake)
  t.strictSame(
    [machine.summary(), machine.sentNames(), machine.timeout],
    [['reauthenticated'], ['Metadata', 'ListGroups'], 20_850],
  )
})

t.test('a request does not wait behind a poll for a session to lapse', async (t) => {
  const machine = Machine.ready({ random: () => 0, operationTimeoutMs: 100 }, { lifetimeMs: 10_000 })
  for (const request of [poll(5000), poll(60_000), METADATA]) machine.send(request)
  const polls = machine.sent()
  t.equal(polls.length, 2)
  const [handshake] = machine.at(8500).sent()
  machine.at(60_000)
  for (const request of polls) machine.answer(request)
  t.strictSame(machine.summary(), ['response 1', 'response 2'], 'nor does the handshake time out behind it')
  machine.answer(handshake)
  t.match(machine.at(60_100).failure(), { code: 'TIMEOUT', phase: 'reauthenticating' })
})
