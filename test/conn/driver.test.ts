import { runInNewContext } from 'node:vm'
import { getEventListeners } from 'node:events'
import { mock } from 'node:test'
import { setImmediate as turn } from 'node:timers/promises'
import { encode, peekResponse, req } from 'kafka-wire'
import { ConnectionError, fromWebSocket, fromWebStreams, open, plain } from 'kafka-wire/conn'
import t from 'tap'
import { range } from '../support/bytes.js'
import { answering, memoryTransport, rejection } from '../support/servers.js'

const METADATA = req.metadata(12, [])
const large = (acks) => req.produce(9, 'a', 0, [{ value: new Uint8Array(300_000) }], { acks })
const refused = () => Promise.reject(new Error('refused'))

/** Puts the driver's timers and clock in the test's hands. `pass` runs each timer that comes due, in order. */
function fakeTime(t) {
  const timers = new Map()
  let now = 0
  const { setTimeout, clearTimeout } = globalThis
  const mocks = [
    mock.method(performance, 'now', () => now),
    mock.method(globalThis, 'setTimeout', (fire, ms) => {
      // The test runner keeps its own.
      if (!new Error().stack.includes('startTimer')) return setTimeout(fire, ms)
      const timer = {}
      timers.set(timer, { fire, at: now + ms })
      return timer
    }),
    mock.method(globalThis, 'clearTimeout', (timer) => timers.delete(timer) || clearTimeout(timer)),
  ]
  t.teardown(() => mocks.forEach(({ mock }) => mock.restore()))
  async function pass(ms) {
    for (const end = now + ms; ;) {
      await turn()
      const [timer, next] = [...timers].sort(([, a], [, b]) => a.at - b.at)[0] ?? []
      now = Math.min(end, next?.at ?? end)
      if (next === undefined || next.at > end) return
      timers.delete(timer)
      next.fire()
    }
  }
  return { pass, timers, now: () => now }
}

t.test('requests, raw requests and aborts', async (t) => {
  const transport = memoryTransport(({ apiName }) => (apiName === 'ListGroups' ? undefined : {}))
  const driver = await open(transport)
  const { signal } = new AbortController()
  t.equal((await driver.request(METADATA, { signal })).controllerId, -1)
  t.equal(getEventListeners(signal, 'abort').length, 0)
  t.equal(peekResponse(await driver.requestRaw(encode('raw', -7, METADATA))).correlationId, -7)
  t.equal(await driver.requestRaw(encode('raw', 1, large(0)), { expectsResponse: false }), undefined)
  t.match(await rejection(driver.request(METADATA, { signal: AbortSignal.abort('why') })), {
    code: 'ABORTED',
    mayHaveBeenApplied: false,
    cause: 'why',
  })
  t.match(await rejection(driver.request({ ...METADATA, version: 99 })), { name: 'EncodeError' })

  const controller = new AbortController()
  const unanswered = rejection(driver.request(req.listGroups(4), { signal: controller.signal }))
  await turn()
  controller.abort()
  t.match(await unanswered, { code: 'ABORTED', mayHaveBeenApplied: true })
  const last = driver.request(large(0))
  await Promise.all([driver.close(), driver.close()])
  t.strictSame([await last, await driver.closed, transport.closes], [undefined, undefined, 1])
  t.strictSame(transport.log, ['Metadata', 'Metadata', 'Produce', 'ListGroups', 'Produce'])
  t.match(await rejection(driver.request(METADATA)), { code: 'CONNECTION_CLOSED', mayHaveBeenApplied: false })
})

t.test('one signal serves many requests with one listener, and `traffic` has the totals', async (t) => {
  const driver = await open(memoryTransport(() => undefined))
  const controller = new AbortController()
  const failures = range(1, 20).map(() =>
    rejection(driver.request(req.metadata(12, []), { signal: controller.signal })),
  )
  await turn()
  t.equal(getEventListeners(controller.signal, 'abort').length, 1)
  t.equal(driver.traffic.requests, 20)
  controller.abort()
  t.strictSame(new Set((await Promise.all(failures)).map(({ code }) => code)), new Set(['ABORTED']))
  await driver.close()
})

t.test('writes respect backpressure', async (t) => {
  const transport = memoryTransport()
  const driver = await open(transport)
  const { write } = transport
  let makeRoom
  transport.write = (bytes) => (write(bytes), new Promise((resolve) => (makeRoom = resolve)))
  const results = Promise.allSettled(range(1, 4).map(() => driver.request(large(0))))
  await turn()
  t.equal(transport.log.length, 1)
  makeRoom()
  await turn()
  t.equal(transport.log.length, 2)
  await driver.close()
  t.strictSame(
    (await results).map(({ reason }) => reason?.mayHaveBeenApplied),
    [undefined, undefined, false, false],
  )
})

t.test("backpressure by a thenable, or by another realm's promise", async (t) => {
  for (const full of [() => ({ then() {} }), () => runInNewContext('new Promise(() => {})')]) {
    const transport = memoryTransport()
    const driver = await open(transport)
    const { write } = transport
    transport.write = (bytes) => (write(bytes), full())
    const results = Promise.allSettled(range(1, 3).map(() => driver.request(large(0))))
    await turn()
    t.equal(transport.log.length, 1)
    await driver.close()
    await results
  }
})

t.test('a transport that fails', async (t) => {
  for (const write of [() => JSON.parse('{'), refused]) {
    const transport = memoryTransport()
    const driver = await open(transport)
    transport.write = write
    t.match(await rejection(driver.request(METADATA)), {
      code: 'CONNECTION_CLOSED',
      mayHaveBeenApplied: true,
      cause: Error,
    })
    t.ok((await driver.closed) instanceof ConnectionError && transport.closes === 1)
  }
  for (const [options, error] of [
    [{ supervisor: true }, { path: /supervisor/ }],
    [{ connectMaxRetries: -1 }, { path: /connectMaxRetries/ }],
    [{ signal: AbortSignal.abort() }, { code: 'ABORTED' }],
  ]) {
    const transport = memoryTransport()
    await t.rejects(open(transport, options), error)
    t.equal(transport.closes, 1, 'a failed open closes it')
  }
  t.match(await rejection(open({ write() {} })), { path: 'transport', message: /fromDuplex/ })
})

t.test('dialing is retried, with pauses from 50 ms to 1 s', async (t) => {
  const time = fakeTime(t)
  async function attemptsWith(options, dial = refused) {
    const [start, times] = [time.now(), []]
    const failure = rejection(
      open((signal) => (times.push(time.now() - start), dial(signal)), { random: () => 0.5, ...options }),
    )
    await time.pass(100_000)
    return { times, error: await failure }
  }
  t.match(await attemptsWith({}), {
    times: [0, 50, 150, 350, 750, 1550, 2550, 3550, 4550],
    error: { code: 'CONNECT_FAILED', message: /9 attempts: refused/ },
  })
  t.strictSame((await attemptsWith({ connectMaxRetries: 0 })).times, [0])
  t.strictSame((await attemptsWith({ operationTimeoutMs: 300 })).times, [0, 50, 150])

  const signals = []
  const hanging = await attemptsWith({}, (signal) => (signals.push(signal), new Promise(() => {})))
  t.strictSame(
    [hanging.times, hanging.error.code, signals.every(({ aborted }) => aborted)],
    [[0, 10_050, 20_150], 'TIMEOUT', true],
  )
  t.strictSame(
    (await attemptsWith({ connectTimeoutMs: 7, connectMaxRetries: 1 }, () => new Promise(() => {}))).times,
    [0, 57],
  )

  const dropping = () => ({ start: ({ onClose }) => onClose(), write() {}, close() {} })
  t.match(
    await attemptsWith({}, dropping),
    { times: { length: 1 }, error: { phase: 'handshake' } },
    'a failed handshake is not retried',
  )
  t.equal(time.timers.size, 0)
})

t.test('one deadline covers dial and handshake, and an abort ends either', async (t) => {
  const time = fakeTime(t)
  const silent = { start() {}, write() {}, close: mock.fn() }
  let failedAt
  const failure = rejection(open(() => (time.now() < 100 ? refused() : silent), { operationTimeoutMs: 1000 })).finally(
    () => (failedAt = time.now()),
  )
  await time.pass(5000)
  t.match([await failure, failedAt, silent.close.mock.callCount()], [{ code: 'TIMEOUT', message: /silent/ }, 1000, 1])

  let arrive
  for (const dial of [refused, () => silent, () => new Promise((resolve) => (arrive = resolve))]) {
    const controller = new AbortController()
    const aborted = rejection(open(dial, { signal: controller.signal }))
    await time.pass(10)
    controller.abort()
    t.strictSame([(await aborted).code, time.timers.size], ['ABORTED', 0])
  }
  arrive(silent)
  await turn()
  t.equal(silent.close.mock.callCount(), 3, 'a transport that comes too late is closed')
})

t.test('the supervisor', async (t) => {
  const time = fakeTime(t)
  const [transports, events] = [[], []]
  let [isUp, isAccepted, asked] = [true, true, 0]
  const respond = ({ apiName }) =>
    apiName === 'Produce' ? undefined : { errorCode: apiName === 'SaslAuthenticate' && !isAccepted ? 58 : 0 }
  const dial = () => (isUp ? transports[transports.push(memoryTransport(respond)) - 1] : refused())
  const sasl = plain(() => ({ username: 'a', password: `${++asked}` }))
  const driver = await open(dial, { supervisor: true, sasl, random: () => 0.5, onEvent: (event) => events.push(event) })

  const inFlight = rejection(driver.request(large(1)))
  await turn()
  isUp = false
  transports[0].drop()
  t.equal((await inFlight).mayHaveBeenApplied, true)
  const tooEarly = rejection(driver.request(METADATA))
  await time.pass(200_000)
  t.match(await tooEarly, { code: 'TIMEOUT', mayHaveBeenApplied: false })
  t.strictSame(
    events.slice(1).map(({ delayMs }) => delayMs),
    [...range(0, 9).map((n) => 100 * 2 ** n), 60_000, 60_000],
  )

  const held = [METADATA, req.listGroups(4)].map((request) => driver.request(request))
  t.equal((await rejection(driver.request(METADATA, { signal: AbortSignal.abort() }))).code, 'ABORTED')
  isUp = true
  await time.pass(25_000)
  await Promise.all(held)
  t.strictSame(
    [transports[1].log, asked],
    [['SaslHandshake', 'SaslAuthenticate', 'Metadata', 'ListGroups'], 2],
    'the Produce is not sent again',
  )

  isAccepted = false
  transports[1].drop()
  const doomed = rejection(driver.request(METADATA))
  await time.pass(600_000)
  t.strictSame([events.at(-1).delayMs, transports.length, time.timers.size], [100, 3, 0], 'a refusal is never retried')
  for (const error of [await doomed, await driver.closed, await rejection(driver.request(METADATA))])
    t.equal(error.code, 'AUTHENTICATION_FAILED')
})

t.test('a close while the supervisor waits leaves no timer', async (t) => {
  const time = fakeTime(t)
  const [transport, delays] = [memoryTransport(), []]
  const driver = await open(() => transport, {
    supervisor: true,
    random: () => 0,
    onEvent: ({ delayMs }) => delays.push(delayMs),
  })
  transport.drop()
  const held = rejection(driver.request(METADATA))
  await time.pass(10)
  await driver.close()
  t.strictSame(
    [(await held).code, await driver.closed, time.timers.size, delays],
    ['CONNECTION_CLOSED', undefined, 0, [undefined, 80]],
  )
})

t.test('its timers reach the connection', async (t) => {
  const time = fakeTime(t)
  const events = []
  const driver = await open(
    memoryTransport(() => undefined),
    { statsIntervalMs: 2 ** 33, onEvent: ({ type }) => events.push(type), keepaliveIntervalMs: null },
  )
  await time.pass(2 ** 34)
  const failure = rejection(driver.request(METADATA))
  await time.pass(30_000)
  t.strictSame([events, (await failure).code, time.timers.size], [['ready', 'stats'], 'TIMEOUT', 0])
})

t.test('web streams and WebSockets pass their backpressure on', async (t) => {
  let [writes, isBlocked, receive] = [0, false]
  const readable = new ReadableStream({
    start: (controller) => void (receive = answering((bytes) => controller.enqueue(bytes))),
  })
  const writable = new WritableStream({ write: (bytes) => (isBlocked ? new Promise(() => writes++) : receive(bytes)) })

  const socket = Object.assign(new EventTarget(), {
    readyState: 1,
    bufferedAmount: 0,
    close: () => socket.dispatchEvent(new Event('close')),
  })
  const toSocket = answering((bytes) =>
    socket.dispatchEvent(Object.assign(new Event('message'), { data: bytes.slice().buffer })),
  )
  socket.send = (bytes) => (isBlocked ? (socket.bufferedAmount += bytes.length) : toSocket(bytes))

  const drivers = [await open(fromWebStreams({ readable, writable })), await open(fromWebSocket(socket))]
  isBlocked = true
  const time = fakeTime(t)
  const outcomes = drivers.map((driver) => Promise.all(range(1, 3).map(() => rejection(driver.request(large(1))))))
  await time.pass(100)
  const closing = Promise.all(drivers.map((driver) => driver.close()))
  await time.pass(2000)
  await closing
  for (const errors of await Promise.all(outcomes))
    t.strictSame(
      errors.map((error) => error.mayHaveBeenApplied),
      [true, false, false],
    )
  t.strictSame([writes, time.timers.size], [1, 0])
})
