// Seeds that fail, brokers that come, move and go, and the addresses that clients are told.

import { once } from 'node:events'
import { connect as connectTcp, createServer } from 'node:net'
import { encode, req } from 'kafka-wire'
import { plain } from 'kafka-wire/conn'
import { startProxy } from 'kafka-wire/proxy'
import { Metadata } from 'kafka-wire/schemas'
import t from 'tap'
import { joined, range } from '../support/bytes.js'
import { startServerCommand } from '../support/command.js'
import { becomes, eventually } from '../support/eventually.js'
import { driverOf, startMock, untilClosed } from '../support/mock.js'
import { makeCertificates } from '../support/secured.js'
import { freePort, listen, rejection } from '../support/servers.js'
import { manualBroker, mockAndProxy, produceFrame, proxyBefore, rawClient, valuesSentTo } from './support.js'

// Some cases wait for the proxy's own timeouts.
t.jobs = 3

const sasl = { users: { alice: 'wonder' } }
const alice = plain({ username: 'alice', password: 'wonder' })
const brokersOf = async (driver) => (await driver.request(req.metadata(12, []))).brokers
const at = (port) => ({ bootstrapServers: `127.0.0.1:${port}` })

async function nodeBehind(mock, driver) {
  await driver.request(req.listGroups(4))
  return mock.requests.findLast(({ apiName }) => apiName === 'ListGroups').nodeId
}

async function accepts(port) {
  const socket = connectTcp(port, '127.0.0.1')
  return once(socket, 'connect').then(
    () => (socket.destroy(), true),
    () => false,
  )
}

/** A seed that serves as the mock's first broker until `act` is set. */
async function turncoat(t, mock, act) {
  const seed = { act, dials: 0 }
  const server = createServer((socket) => {
    seed.dials++
    if (seed.act) return seed.act(socket)
    socket.pipe(connectTcp(mock.brokers[0].port, '127.0.0.1').on('error', () => {})).pipe(socket)
  })
  return Object.assign(seed, { address: await listen(t, server) })
}

const BAD_SEEDS = {
  closes: (socket) => socket.end(),
  resets: (socket) => socket.resetAndDestroy(),
  'stays silent': (socket) => socket.resume(),
  'speaks HTTP': (socket) => socket.write('HTTP/1.1 400 Bad Request\r\n\r\n'),
}

t.test('with one silent seed, the outage is reported though the client has left', async (t) => {
  const seed = await turncoat(t, undefined, BAD_SEEDS['stays silent'])
  const proxy = await proxyBefore(t, [seed.address])
  const { socket } = rawClient(t, proxy)
  socket.write(encode('c', 1, req.apiVersions(3)))
  await becomes(t, () => seed.dials, 2)
  socket.resetAndDestroy()
  t.match(await eventually(() => proxy.errors[0].message), /reaches no broker.*no result in 10000 ms/)
})

t.test('a port follows its broker, and closes when the broker has left', async (t) => {
  const { mock, proxy } = await mockAndProxy(t, {})
  const driver = await driverOf(t, proxy)
  let brokers
  mock.intercept(Metadata, () => ({ brokers }))
  const toldPorts = async (nodeIdOf) => {
    const ports = new Set()
    for (const round of range(1, 1100)) {
      brokers = [{ nodeId: nodeIdOf(round), host: `broker-${round}.invalid`, port: 9092 }]
      ports.add((await brokersOf(driver))[0].port)
    }
    return [...ports]
  }
  t.equal((await toldPorts(() => 1)).length, 1, 'through 1,100 addresses')
  const ports = await toldPorts((round) => round)
  t.notOk(ports.includes(1), 'each of 1,100 node ids is served')
  const listening = () => process.getActiveResourcesInfo().filter((kind) => kind === 'TCPServerWrap').length
  t.ok(listening() < 100, `${listening()} ports are open`)
  await becomes(t, () => accepts(ports.at(-2)), false, 'and the last to leave closes a little later')
  t.ok(await accepts((await brokersOf(driver))[0].port))
  t.strictSame(proxy.errors, [])
})

for (const [kind, act] of Object.entries(BAD_SEEDS)) {
  t.test(`a seed that ${kind} is passed over`, async (t) => {
    const [mock, guarded] = [await startMock(t), await startMock(t, { sasl })]
    for (const [cluster, options, login] of [
      [mock, {}, undefined],
      [guarded, {}, alice],
      [guarded, { upstream: { sasl: alice } }, undefined],
    ]) {
      const seed = await turncoat(t, cluster)
      const proxy = await proxyBefore(t, [seed.address], options)
      const bootstrap = async () => brokersOf(await driverOf(t, proxy, { sasl: login, connectMaxRetries: 0 }))
      const brokers = await bootstrap()
      seed.act = act
      t.strictSame(await bootstrap(), brokers, 'for a broker that the proxy has heard of')
      const { dials } = seed
      await bootstrap()
      t.strictSame([seed.dials, proxy.errors], [dials, []], 'which is tried first from then on')
    }

    const seed = await turncoat(t, mock, act)
    t.ok(await driverOf(t, await proxyBefore(t, [seed.address, mock.bootstrapServers])), 'at the start')
    seed.act = undefined
    const proxy = await proxyBefore(t, [seed.address, mock.bootstrapServers])
    seed.act = act
    await rawClient(t, proxy).socket.end(produceFrame(1))
    await becomes(t, () => valuesSentTo(mock), ['1'], 'and for a client that does not begin with ApiVersions')
  })
}

t.test("a new broker's port is taken", async (t) => {
  const squatter = createServer()
  const ports = [undefined, await freePort(), (await listen(t, squatter)).port, 70_000]
  const mock = await startMock(t, { brokers: 3 })
  const hiding = mock.intercept(Metadata, () => ({ brokers: [mock.brokers[0]] }))
  const events = []
  const onEvent = (event) => event.error && events.push(event)
  const proxy = await proxyBefore(t, mock.bootstrapServers, { brokerPort: (nodeId) => ports[nodeId], onEvent })
  hiding.remove()
  const driver = await driverOf(t, proxy)
  const toldPorts = async () => (await brokersOf(driver)).map(({ port }) => port)
  t.strictSame(
    [await toldPorts(), await toldPorts()],
    Array(2).fill([ports[1], 1, 1]),
    'no client is sent to that port',
  )
  t.equal(await nodeBehind(mock, await driverOf(t, at(ports[1]))), 1)
  squatter.close()
  await becomes(t, toldPorts, [ports[1], ports[2], 1], 'it opens once it is free')
  t.equal(await nodeBehind(mock, await driverOf(t, at(ports[2]))), 2)
  t.match(events, [
    { isOutage: true, broker: { nodeId: 2 }, error: { message: /cannot reach broker 2 .*EADDRINUSE/ } },
    { isOutage: true, broker: { nodeId: 3 }, error: { message: /brokerPort\(3\)/ } },
  ])
})

t.test('an outage is a warning with no onEvent, once, and the command prints it', async (t) => {
  const warnings = t.capture(process, 'emitWarning')
  const mock = await startMock(t)
  const proxy = await proxyBefore(t, mock.bootstrapServers, { onEvent: undefined })
  const command = await startServerCommand(t, ['proxy', '-b', mock.bootstrapServers])
  await mock.close()
  const hello = encode('c', 1, req.apiVersions(3))
  for (const _ of range(1, 3)) await untilClosed(proxy, hello)
  t.match(warnings.args(), [[/^kafka-wire has an outage: the proxy reaches no broker.*ECONNREFUSED/]])
  await untilClosed({ bootstrapServers: command.address }, hello)
  t.match(await command.stop(), { status: 0, stderr: /\noutage: the proxy reaches no broker.*ECONNREFUSED/ })
})

t.test('a process finds a new broker by itself, for the clients of another', async (t) => {
  const ports = [undefined, await freePort(), await freePort()]
  const mock = await startMock(t, { brokers: 2 })
  const hiding = mock.intercept(Metadata, () => ({ brokers: [mock.brokers[0]] }))
  await proxyBefore(t, mock.bootstrapServers, { brokerPort: (nodeId) => ports[nodeId], brokerRefreshMs: 20 })
  t.notOk(await accepts(ports[2]))
  hiding.remove()
  await becomes(t, () => accepts(ports[2]), true)
  t.equal(await nodeBehind(mock, await driverOf(t, at(ports[2]))), 2)
})

t.test('each broker has an advertised address of its own', async (t) => {
  const ports = []
  const advertisedAddress = (nodeId, port) => ((ports[nodeId] = port), `kafka-${nodeId}.invalid:443`)
  const { mock, proxy } = await mockAndProxy(t, { advertisedAddress }, { brokers: 2 })
  const driver = await driverOf(t, proxy)
  t.hasStrict(
    await brokersOf(driver),
    [1, 2].map((nodeId) => ({ nodeId, host: `kafka-${nodeId}.invalid`, port: 443 })),
  )
  const { nodeId, host } = await driver.request(req.findCoordinator(3, 'group', 'g'))
  t.equal(host, `kafka-${nodeId}.invalid`)
  t.equal(await nodeBehind(mock, await driverOf(t, at(ports[2]))), 2)
})

t.test('one TLS port for all brokers', async (t) => {
  const { ca, broker } = makeCertificates(t, ['*.kafka.invalid'])
  const options = {
    listener: { tls: broker },
    advertisedHost: 'any.kafka.invalid',
    advertisedAddress: (nodeId, port) => ({ host: `b${nodeId}.kafka.invalid`, port }),
    routeBySni: true,
  }
  const dial = (proxy, servername, sasl) => driverOf(t, at(proxy.port), { tls: { ca, servername }, sasl })
  const { mock, proxy } = await mockAndProxy(t, options, { brokers: 3 })
  for (const nodeId of [3, 1, 2]) t.equal(await nodeBehind(mock, await dial(proxy, `B${nodeId}.kafka.invalid`)), nodeId)
  for (const name of ['any.kafka.invalid', undefined])
    t.hasStrict(
      await brokersOf(await dial(proxy, name)),
      [1, 2, 3].map((nodeId) => ({ host: `b${nodeId}.kafka.invalid`, port: proxy.port })),
    )
  t.match(await rejection(nodeBehind(mock, await dial(proxy, 'b4.kafka.invalid'))), { code: 'CONNECTION_CLOSED' })
  t.match(proxy.errors, [{ message: /SNI for 'b4.kafka.invalid', which is neither advertisedHost nor/ }])

  const fresh = await mockAndProxy(t, options, { brokers: 3, sasl })
  const third = async () => nodeBehind(fresh.mock, await dial(fresh.proxy, 'b3.kafka.invalid', alice))
  t.match(await rejection(third()), { code: 'CONNECTION_CLOSED' }, 'a process that could not ask for the brokers')
  t.notOk(
    fresh.mock.requests.some(({ apiName }) => apiName === 'ListGroups'),
    'sends nothing to a wrong one',
  )
  t.strictSame([await third(), fresh.proxy.errors], [3, []], 'and has learned them for the next attempt')

  for (const [wrong, message] of [
    [{ listener: {} }, /routeBySni: needs listener.tls/],
    [{ advertisedAddress: undefined }, /routeBySni: needs advertisedAddress/],
    [{ brokerPort: () => 0 }, /brokerPort: has no use/],
    [{ advertisedAddress: () => 'b.kafka.invalid:1' }, /advertisedAddress\(2\): .* another broker's name/],
    [{ advertisedAddress: () => 'any.kafka.invalid:1' }, /advertisedAddress\(1\): .* is also advertisedHost/],
    [{ advertisedAddress: (nodeId) => `127.0.0.${nodeId}:1` }, /is not a host name with a dot/],
    [{ advertisedAddress: (nodeId) => `b${nodeId}:1` }, /is not a host name with a dot/],
    [{ advertisedAddress: () => 'no-port' }, /advertisedAddress\(1\): give one broker as 'host:port'/],
  ])
    t.match(await rejection(startProxy(mock.bootstrapServers, { ...options, ...wrong })), { message })
})

t.test('sockets to brokers count as connections', async (t) => {
  const { received, servers } = await manualBroker(t, { allowHalfOpen: true })
  const proxy = await proxyBefore(t, servers, { listener: { maxConnections: 3 } })
  const poll = encode('c', 1, req.fetch(12, 'a', 0, 0, { maxWaitMs: 30_000 }))
  async function sendAndReset(...frames) {
    const [{ socket, closed }, before] = [rawClient(t, proxy), received.length]
    let isRefused = false
    void closed.then(() => (isRefused = true))
    socket.write(joined(...frames))
    await eventually(() => void (isRefused || received[before + frames.length - 1].frame))
    if (!isRefused) socket.resetAndDestroy()
    return !isRefused
  }
  for (const _ of range(1, 12))
    await eventually(async () => (await sendAndReset(poll)) || Promise.reject(new Error('full')))
  t.equal(received.length, 12, 'a long poll that nobody will read frees its place at once')
  for (const _ of range(1, 3)) {
    const before = received.length
    await eventually(async () => {
      const { socket, closed } = rawClient(t, proxy)
      await once(socket, 'connect')
      // Node may take this for a half-close.
      socket.write(poll)
      socket.resetAndDestroy()
      await closed
      return received[before].frame
    })
  }

  for (const _ of range(1, 3))
    await eventually(async () => (await sendAndReset(poll, produceFrame(2, 0))) || Promise.reject(new Error('full')))
  t.notOk(await sendAndReset(poll), 'a Produce behind one is waited for, and keeps its place')
  t.match(proxy.errors.at(-1), { message: /maxConnections is 3/ })
  received.at(-1).socket.end()
  await becomes(t, () => sendAndReset(poll), true, 'until the broker has closed')
})
