import assert from 'node:assert/strict'
import { KafkaWireError, encode, encodeResponse, make, req } from 'kafka-wire'
import { Connection } from 'kafka-wire/conn'
import { Produce } from 'kafka-wire/schemas'
import t from 'tap'
import { framed, fromHex, hex, joined, range, utf8 } from '../support/bytes.js'
import { refusesValue } from '../support/errors.js'
import { Machine, versionsBody } from '../support/machine.js'

const METADATA = req.metadata(12, [])
const UNANSWERED = req.produce(9, 'a', 0, [{}], { acks: 0 })

t.test('requests wait for the handshake, and then go out together, in order', async (t) => {
  const machine = new Machine()
  const ids = [METADATA, UNANSWERED, req.listGroups(4)].map((request) => machine.send(request))
  machine.answerNext(versionsBody())
  const [metadata, , groups] = machine.sent()
  machine.answer(metadata, { clusterId: 'c' })
  machine.answer(groups, { errorCode: 14 })
  t.hasStrict(machine.events(), [
    { type: 'ready' },
    { type: 'response', id: ids[1], body: undefined },
    { type: 'response', id: ids[0], body: { clusterId: 'c' } },
    { type: 'response', id: ids[2], body: { errorCode: 14 } },
  ])
  machine.send({ api: Produce, version: 9, body: {} })
  t.strictSame([machine.sent().length, machine.summary()], [1, ['response 4']], 'acks default to 0')
})

t.test('correlation ids wrap within int32, and may be negative', async (t) => {
  for (const [firstCorrelationId, expected] of [
    [2 ** 31 - 2, [2 ** 31 - 1, 0, 1]],
    [-3, [-2, -1, 0]],
  ]) {
    const machine = Machine.ready({ firstCorrelationId })
    const ids = expected.map(() => (machine.send(METADATA), machine.answerNext({}).correlationId))
    t.strictSame([ids, machine.summary()], [expected, ['response 1', 'response 2', 'response 3']])
  }
})

t.test('any split of the input gives the same events', async (t) => {
  const run = (cuts) => {
    const machine = Machine.ready()
    for (const _ of range(1, 3)) machine.send(METADATA)
    const [first, second] = machine.sent()
    const stream = joined(encodeResponse(first, { throttleTimeMs: 5 }), encodeResponse(second, {}), utf8('HTTP/1.1'))
    for (const [index, start] of [0, ...cuts].entries()) machine.receive(stream.subarray(start, cuts[index]))
    return machine.events().map(({ error, ...event }) => ({ ...event, message: error?.message }))
  }
  for (const cut of range(0, 60)) assert.deepEqual(run([cut, cut + 3]), run([]))
  t.strictSame(run(range(1, 70)), run([]))
  t.strictSame(
    run([]).map(({ type }) => type),
    ['throttled', 'response', 'response', 'failed', 'closed'],
  )
})

t.test('an abort', async (t) => {
  const machine = Machine.ready()
  const [first] = [machine.send(METADATA), machine.send(METADATA)]
  const sent = machine.sent()
  const unsent = machine.send(METADATA)
  for (const id of [first, unsent, first, 99]) machine.connection.cancel(id)
  t.strictSame(machine.sent(), [], 'one that had not gone out never does')
  sent.forEach((request, controllerId) => machine.answer(request, { controllerId }))
  t.match(
    machine.events(),
    [
      { error: { message: /^Metadata v12 may have been applied: the caller aborted/ } },
      { error: { message: /was never sent/ } },
      { id: 2, body: { controllerId: 1 } },
    ],
    'one that had keeps its place',
  )
})

t.test('a close fails each request, and says whether it was sent', async (t) => {
  for (const [close, ending] of [
    [(c) => c.close(), 'closed'],
    [(c) => c.handleClose(), 'closed CONNECTION_CLOSED'],
  ]) {
    const machine = Machine.ready({ responseTimeoutMs: 5 })
    machine.send(METADATA)
    const [request] = machine.sent()
    machine.send(METADATA)
    close(machine.connection)
    close(machine.connection)
    machine.answer(request)
    machine.send(METADATA)
    const failed = (id, fate) => `failed ${id} CONNECTION_CLOSED ${fate}`
    t.strictSame(machine.at(99).summary(), [failed(1, 'sent'), failed(2, 'unsent'), ending, failed(3, 'unsent')])
    t.strictSame([machine.timeout, machine.sent()], [undefined, []])
  }
})

t.test('a response that is out of step is fatal', async (t) => {
  const cases = [
    [
      (request) => encodeResponse({ ...request, correlationId: -9 }, {}),
      'UNEXPECTED_RESPONSE',
      /correlation id -9 came, and Metadata v12 had 2/,
    ],
    [() => framed('00'), 'UNEXPECTED_RESPONSE', /no correlation id/],
    [(request) => joined(...[1, 2].map(() => encodeResponse(request, {}))), 'UNEXPECTED_RESPONSE', /none was due/],
    [() => fromHex('000003e9'), 'LIMIT_EXCEEDED', /1001.*limit of 1000.*maxFrameBytes/],
    [() => fromHex('15030300'), 'LIMIT_EXCEEDED', /TLS/],
  ]
  for (const [reply, code, message] of cases) {
    const machine = Machine.ready({ maxFrameBytes: 1000 })
    machine.send(METADATA)
    machine.receive(reply(machine.sent()[0]))
    const error = machine.failure()
    t.ok(error instanceof KafkaWireError)
    t.match(error, { code, message, phase: 'ready', lastRequest: 'Metadata v12' })
  }
})

t.test('a body that does not decode fails only its request', async (t) => {
  const machine = Machine.ready()
  for (const _ of range(1, 2)) machine.send(METADATA)
  const [, second] = machine.sent()
  machine.receive(framed('00000002 00 00'))
  machine.answer(second)
  t.strictSame(machine.summary(), ['failed 1 TRUNCATED sent', 'response 2'])
})

t.test('a close by the broker names the likely cause', async (t) => {
  const causeAfter = (machine, request, error) => {
    if (request) machine.send(request)
    machine.sent()
    machine.connection.handleClose(error)
    return machine.failure().message
  }
  const served = (options) => {
    const machine = Machine.ready(options)
    machine.send(METADATA)
    machine.answerNext({})
    return machine
  }
  t.match(causeAfter(new Machine()), /in the handshake, with ApiVersions v5 unanswered: the port may expect TLS/)
  const alert = Object.assign(new Error('alert'), { code: 'ERR_SSL_SSLV3_ALERT_BAD_CERTIFICATE' })
  t.match(causeAfter(new Machine(), undefined, alert), /wants a client certificate/)
  t.match(causeAfter(Machine.ready(), METADATA), /Metadata v12 unanswered: the listener may require SASL/)
  t.match(causeAfter(Machine.ready({}, { lifetimeMs: 0 }), METADATA), /could not parse the request/)
  t.match(
    causeAfter(served({ maxVersions: { Fetch: 4 } }), req.fetch(5, 'a', 0, 0)),
    /versions of that API are v0 to v4/,
  )
  t.match(causeAfter(served(), UNANSWERED), /after Produce v9: a Produce with acks 0 may have failed/)
  t.match(causeAfter(served(), undefined, new Error('reset\x1b[2J')), /lost \(reset\\u\{1b\}\[2J\).*idle/)
})

t.test('raw bytes', async (t) => {
  const machine = Machine.ready()
  const frames = [encode('raw', -5, METADATA), fromHex('ff'), fromHex('aa')]
  const expected = frames.map(hex)
  frames.forEach((frame, index) => machine.connection.sendRaw(frame, 0, { expectsResponse: index < 2 }))
  frames[0].fill(0)
  t.strictSame(machine.frames().map(hex), expected)
  machine.receive(joined(framed('fffffffb 01'), framed('')))
  t.strictSame(
    machine.events().map(({ id, body }) => [id, body && hex(body)]),
    [
      [3, undefined],
      [1, '00000005fffffffb01'],
      [2, '00000000'],
    ],
  )
})

t.test('maxPendingLookups', async (t) => {
  const machine = Machine.ready({ maxPendingLookups: 2 })
  for (const request of [METADATA, req.findCoordinator(4, 'group', 'g'), METADATA, req.listGroups(4)])
    machine.send(request)
  const sent = machine.sent()
  t.strictSame([sent.length, machine.summary()], [3, ['failed 3 LIMIT_EXCEEDED unsent']])
  machine.connection.cancel(1)
  machine.send(METADATA)
  t.strictSame(
    machine.summary(),
    ['failed 1 ABORTED sent', 'failed 5 LIMIT_EXCEEDED unsent'],
    'an aborted one counts until it is answered',
  )
  machine.answer(sent[0])
  machine.connection.cancel(machine.send(METADATA))
  machine.send(METADATA)
  t.strictSame(machine.sentNames(), ['Metadata'])

  const uncapped = Machine.ready()
  for (const _ of range(1, 500)) uncapped.send(METADATA)
  t.equal(uncapped.sent().length, 500)
})

t.test('wrong arguments throw, and disturb nothing', async (t) => {
  const machine = Machine.ready()
  const bad = make(METADATA.api, 12, {})
  bad.body.topics = 7
  refusesValue(t, () => machine.send(bad), 'topics')
  refusesValue(t, () => machine.connection.send(METADATA), 'now')
  refusesValue(t, () => machine.connection.sendRaw('text', 0), 'frame')
  refusesValue(t, () => machine.connection.start(0), '', /started before/)
  refusesValue(t, () => machine.connection.handleCredentials(undefined, 0), '', /no credentials were asked/)
  t.strictSame([machine.send(METADATA), machine.sentNames(), machine.events()], [1, ['Metadata'], []])

  const options = [
    [{ clientID: 'a' }, 'clientID'],
    [{ clientId: 7 }, 'clientId'],
    [{ responseTimeoutMs: 0 }, 'responseTimeoutMs'],
    [{ keepaliveIntervalMs: '5' }, 'keepaliveIntervalMs'],
    [{ maxPendingLookups: -1 }, 'maxPendingLookups'],
    [{ sasl: { mechanism: 'plain' } }, 'sasl'],
    [{ versions: '3.9' }, 'versions'],
    [{ maxVersions: { fetch: 4 } }, 'maxVersions.fetch'],
    [{ maxVersions: '1.0' }, 'release'],
    [{ requiredFeatures: { apis: { Fetch: '4' } } }, 'requiredFeatures.apis.Fetch'],
    [{ clientSoftware: { name: 'my app', version: '1' } }, 'clientSoftware.name'],
  ]
  for (const [given, path] of options) refusesValue(t, () => new Connection(given), path)
})
