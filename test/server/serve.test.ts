import { once } from 'node:events'
import { connect as connectSocket, createServer } from 'node:net'
import { Duplex } from 'node:stream'
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises'
import { FrameReader, encode, req } from 'kafka-wire'
import { fromWebSocket, fromWebStreams, open, plain } from 'kafka-wire/conn'
import { fromDuplex } from 'kafka-wire/node'
import { DeleteGroups } from 'kafka-wire/schemas'
import { acceptPlain, handle, serve } from 'kafka-wire/server'
import { withFaults } from 'kafka-wire/testing'
import t from 'tap'
import { WebSocket, WebSocketServer } from 'ws'
import { joined, range } from '../support/bytes.js'
import { refusesValue } from '../support/errors.js'
import { becomes } from '../support/eventually.js'
import {
  PASSWORD,
  anyUser,
  echo,
  echoOf,
  nameIn,
  nameOf,
  named,
  plainToken,
  produceOf,
  sink,
} from '../support/server-machine.js'
import { listen, rejection } from '../support/servers.js'

const alice = plain({ username: 'alice', password: PASSWORD })
const framesOf = (...requests) => joined(...requests.map((request) => encode('c', 1, request)))

async function socketPair(t) {
  const server = createServer()
  const client = connectSocket(await listen(t, server))
  return [client, (await once(server, 'connection'))[0]]
}

/** Each gives the client's end, and then the server's. */
const PAIRS = {
  fromDuplex: async (t) => (await socketPair(t)).map(fromDuplex),
  'web streams of a socket': async (t) => (await socketPair(t)).map((socket) => fromWebStreams(Duplex.toWeb(socket))),
  async 'web streams in memory'() {
    const [up, down] = [new TransformStream(), new TransformStream()]
    return [
      fromWebStreams({ readable: down.readable, writable: up.writable }),
      fromWebStreams({ readable: up.readable, writable: down.writable }),
    ]
  },
  async WebSocket(t) {
    const server = new WebSocketServer({ host: '127.0.0.1', port: 0 })
    t.teardown(() => server.close())
    await once(server, 'listening')
    const client = fromWebSocket(new WebSocket(`ws://127.0.0.1:${server.address().port}`))
    return [client, fromWebSocket((await once(server, 'connection'))[0])]
  },
  withFaults: async (t) => (await PAIRS.fromDuplex(t)).map((end, seed) => withFaults(end, { seed, maxDelayMs: 1 })),
}

/** A transport whose far end is the test. */
function manualTransport(more = {}) {
  const transport = {
    written: [],
    closes: 0,
    start: (listener) => void Object.assign(transport, listener),
    write: (bytes) => void transport.written.push(bytes),
    close: () => void transport.closes++,
    ...more,
  }
  return transport
}

for (const [name, pairOf] of Object.entries(PAIRS)) {
  t.test(`over ${name}`, async (t) => {
    const [near, far] = await pairOf(t)
    const [events, signals, gate] = [[], new Set(), new EventTarget()]
    const opened = once(gate, 'open')
    const held = handle(DeleteGroups, [0, 2], async (request, { signal, principal, remoteAddress }) => {
      signals.add(signal)
      await opened
      return { results: [{ groupId: `${nameOf(request)} ${principal} ${remoteAddress}` }] }
    })
    const pause = () => (far.pause(), void setTimeout(() => gate.dispatchEvent(new Event('open')), 50))
    const served = serve(
      { ...far, pause },
      {
        handlers: [held, sink],
        sasl: [anyUser],
        remoteAddress: 'there',
        maxBufferedBytes: 1 << 20,
        onEvent: (event) => events.push(event),
      },
    )
    const driver = await open(near, { sasl: alice })
    const requests = range(0, 39).map((index) => (index % 10 === 0 ? named(`${index}`) : produceOf(50_000, index % 2)))
    const bodies = await Promise.all(requests.map((request) => driver.request(request)))
    t.strictSame(
      bodies.filter((body) => body?.results).map(nameIn),
      [0, 10, 20, 30].map((index) => `${index} alice there`),
      'it pauses for a busy handler, and so stays under its cap',
    )
    await driver.close()
    t.equal(await served.closed, undefined)
    t.hasStrict(events, [
      { type: 'connected', remoteAddress: 'there' },
      { type: 'authenticated', principal: 'alice', mechanism: 'PLAIN', remoteAddress: 'there' },
      { type: 'disconnected', principal: 'alice' },
    ])
    t.strictSame(
      [...signals].map(({ aborted }) => aborted),
      [true],
    )
  })
}

t.test('a paused WebSocket stops reading, and still closes', async (t) => {
  const [near, far] = await PAIRS.WebSocket(t)
  const signals = []
  const stuck = handle(DeleteGroups, [0, 2], (_, { signal }) => new Promise(() => signals.push(signal)))
  let isPaused = false
  const served = serve(
    { ...far, pause: () => (far.pause(), (isPaused = true)) },
    { handlers: [stuck], maxBufferedBytes: 1 << 19 },
  )
  const closedWith = new Promise((onClose) => near.start({ onBytes() {}, onClose }))
  await near.write(framesOf(named('a')))
  for (let count = 0; count < 100; count++) near.write(framesOf(produceOf(10_000)))
  await becomes(t, () => isPaused, true, 'it pauses')
  await served.close()
  t.strictSame([await served.closed, await closedWith, signals[0].aborted], [undefined, undefined, true])
})

t.test('resets in any place end the connection, with no error and no gap', async (t) => {
  const outcomes = new Set()
  for (const seed of range(1, 30)) {
    const [near, far] = await PAIRS['web streams in memory']()
    const seen = []
    const noting = handle(DeleteGroups, [0, 2], async (request) => (seen.push(nameOf(request)), echoOf(request)))
    const served = serve(withFaults(far, { seed, resets: 0.1, delays: 0 }), { handlers: [noting] })
    const names = range(1, 10).map(String)
    const outcome = await open(near)
      .then((driver) => Promise.all(names.map((name) => driver.request(named(name)))).finally(() => driver.close()))
      .then(
        () => 'answered',
        ({ code }) => code,
      )
    outcomes.add(outcome)
    t.strictSame([await served.closed, seen], [undefined, names.slice(0, seen.length)])
  }
  t.strictSame([...outcomes].sort(), ['CONNECTION_CLOSED', 'answered'])
})

t.test('without pause and resume, buffered input has a cap', async (t) => {
  const [transport, events] = [manualTransport(), []]
  const stuck = handle(DeleteGroups, [0, 2], () => new Promise(() => {}))
  const served = serve(transport, { handlers: [stuck], maxFrameBytes: 1 << 20, onEvent: (event) => events.push(event) })
  transport.onBytes(framesOf(named('a')))
  for (let count = 0; count < 11; count++) transport.onBytes(framesOf(produceOf(1e5)))
  const error = await served.closed
  await nextTurn()
  t.strictSame([error.code, transport.closes], ['LIMIT_EXCEEDED', 1])
  t.hasStrict(events, [{ type: 'connected' }, { type: 'error', error }, { type: 'disconnected' }])
})

t.test('nothing is written to a full transport', async (t) => {
  const rooms = []
  const transport = manualTransport({ write: () => new Promise((resolve) => rooms.push(resolve)) })
  const served = serve(transport, { handlers: [echo] })
  for (const name of ['a', 'b']) transport.onBytes(framesOf(named(name)))
  await nextTurn()
  t.equal(rooms.length, 1)
  rooms[0]()
  await nextTurn()
  t.equal(rooms.length, 2)
  await served.close()
})

t.test("a re-authentication's first response is written apart, for Java's sake", async (t) => {
  const transport = manualTransport()
  const served = serve(transport, { handlers: [echo], sasl: [anyUser] })
  const login = [req.saslHandshake(1, 'PLAIN'), req.saslAuthenticate(2, plainToken('a'))]
  const writes = () => transport.written.map((bytes) => new FrameReader().push(bytes).length)
  transport.onBytes(framesOf(...login))
  await becomes(t, writes, [1, 1], 'it logs in')
  transport.onBytes(framesOf(named('a'), named('b'), ...login))
  await becomes(t, writes, [1, 1, 2, 1, 1], 'the two responses before it share a write')
  await served.close()
})

t.test('the signal aborts on a reset, and not on a half-close', async (t) => {
  const [transport, seen] = [manualTransport(), []]
  const waiting = handle(DeleteGroups, [0, 2], async (request, { signal }) => {
    seen.push([nameOf(request), signal])
    await sleep(600_000, undefined, { signal })
  })
  const served = serve(transport, { handlers: [waiting] })
  transport.onBytes(framesOf(named('a'), named('b')))
  transport.onEnd()
  await nextTurn()
  t.equal(seen[0][1].aborted, false)
  transport.onClose(new Error('reset'))
  t.equal(await served.closed, undefined, 'a handler that gives up then has done nothing wrong')
  t.strictSame(
    seen.map(([name, { aborted }]) => [name, aborted]),
    [
      ['a', true],
      ['b', true],
    ],
  )
})

t.test('a transport that throws is closed once', async (t) => {
  const fail = () => {
    throw new Error('broken')
  }
  for (const method of ['start', 'write', 'pause', 'flush']) {
    const transport = manualTransport({ [method]: fail })
    const served = serve(transport, {
      handlers: [handle(DeleteGroups, [0, 2], async (request) => echoOf(request)), sink],
    })
    transport.onBytes?.(framesOf(named('a'), produceOf(1e5)))
    transport.onEnd?.()
    await served.closed
    t.equal(transport.closes, 1, method)
  }
})

t.test('the deadlines run on a real clock', async (t) => {
  t.equal(await serve(manualTransport(), { handlers: [], idleTimeoutMs: 5 }).closed, undefined)

  const transport = manualTransport()
  const served = serve(transport, {
    handlers: [],
    sasl: [acceptPlain(() => new Promise(() => {}))],
    authenticationTimeoutMs: 5,
  })
  transport.onBytes(framesOf(req.saslHandshake(1, 'PLAIN'), req.saslAuthenticate(2, plainToken('a'))))
  t.match(await served.closed, { code: 'TIMEOUT' }, 'also for an acceptor that hangs')
})

t.test('an acceptor that throws is no wrong password', async (t) => {
  const [[near, far], cause] = [await PAIRS['web streams in memory'](), new Error('the directory is down')]
  const served = serve(far, { handlers: [], sasl: [acceptPlain(() => Promise.reject(cause))] })
  t.equal((await rejection(open(near, { sasl: alice }))).code, 'CONNECTION_CLOSED')
  t.match(await served.closed, { code: 'CREDENTIALS_FAILED', cause })
})

t.test('bad arguments', async (t) => {
  refusesValue(t, () => serve(new Duplex(), { handlers: [] }), 'transport', /fromDuplex/)
  refusesValue(t, () => serve(manualTransport(), { handlers: [], port: 1 }), 'port')
})
