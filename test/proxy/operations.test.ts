// Draining, events and new certificates, which `listen` and the proxy share.

import { generateKeyPairSync } from 'node:crypto'
import { once } from 'node:events'
import { connect as connectTcp } from 'node:net'
import { inspect } from 'node:util'
import { encode, peekResponse, req } from 'kafka-wire'
import { plain } from 'kafka-wire/conn'
import { listen } from 'kafka-wire/node'
import { filter } from 'kafka-wire/proxy'
import { ListGroups, Produce } from 'kafka-wire/schemas'
import { acceptPlain, handle } from 'kafka-wire/server'
import t from 'tap'
import { joined, range } from '../support/bytes.js'
import { startCommand } from '../support/command.js'
import { becomes, eventually } from '../support/eventually.js'
import { driverOf, startMock, startProxy as startTestProxy } from '../support/mock.js'
import { makeCertificates } from '../support/secured.js'
import { rejection } from '../support/servers.js'
import { mockAndProxy, produceFrame, proxyBefore, rawClient } from './support.js'

const { broker, client, stranger } = makeCertificates(t)
const idsOf = (frames) => frames.map((frame) => peekResponse(frame).correlationId)
const alice = plain({ username: 'alice', password: 'wonder' })
const anyUser = [acceptPlain(({ username }) => username)]
const listGroups = req.listGroups(4)

/** It notes each Produce in `served`, and answers it once `gate` has resolved. ListGroups fails at v0. */
async function startServer(t, { listener, ...options } = {}) {
  const state = { served: [], gate: undefined }
  const handlers = [
    handle(Produce, [3, 9], async ({ correlationId }) => (state.served.push(correlationId), await state.gate, {})),
    handle(ListGroups, [0, 4], ({ version }) => (version === 0 ? Promise.reject(new Error('a bug')) : {})),
  ]
  const server = await listen({ handlers, onEvent() {}, ...listener, ...options })
  t.teardown(() => server.close({ drainMs: 0 }))
  return { state, target: { ...server, bootstrapServers: `127.0.0.1:${server.port}` } }
}

const behind = (start) => async (t, options) => {
  const { state, target } = await startServer(t)
  return { state, target: await start(t, target.bootstrapServers, options), upstream: target }
}

async function commandBefore(t, servers) {
  const { child, output, ended } = startCommand(['proxy', '-b', servers, '--quiet'])
  t.teardown(() => child.kill('SIGKILL'))
  const bootstrapServers = await eventually(() => /is at (\S+)\. /.exec(output().stderr)[1])
  return { bootstrapServers, close: async () => (child.kill('SIGTERM'), t.equal((await ended).status, 0)) }
}

const SERVICES = { listen: startServer, startProxy: behind(proxyBefore) }
const CLOSABLE = {
  ...SERVICES,
  'a proxy with a filter': behind((t, servers) =>
    proxyBefore(t, servers, { filters: [filter(Produce, [3, 9], (_, next) => next())] }),
  ),
  'the proxy for tests': behind(async (t, servers) => {
    const proxy = await startTestProxy(t, servers)
    return { bootstrapServers: proxy.bootstrapServers, close: () => proxy.close({ drainMs: 30_000 }) }
  }),
  'the command': behind(commandBefore),
}

async function isListening({ bootstrapServers }) {
  const socket = connectTcp(Number(bootstrapServers.split(':')[1]), '127.0.0.1')
  return once(socket, 'connect').then(
    () => (socket.destroy(), true),
    () => false,
  )
}

for (const [kind, start] of Object.entries(CLOSABLE)) {
  t.test(`${kind}: close answers what has arrived, and serves nothing later`, async (t) => {
    const { state, target } = await start(t)
    let open
    state.gate = new Promise((resolve) => (open = resolve))
    const [busy, idle] = [rawClient(t, target), rawClient(t, target)]
    idle.socket.write(encode('c', 1, listGroups))
    busy.socket.write(joined(...range(1, 5).map((id) => produceFrame(id)), produceFrame(6).subarray(0, 20)))
    await becomes(t, () => [state.served, idle.frames.length], [[1], 1])
    const closed = target.close()
    await idle.closed
    t.notOk(await isListening(target))
    await new Promise((resolve) => busy.socket.write(joined(produceFrame(6).subarray(20), produceFrame(7)), resolve))
    open()
    t.strictSame(idsOf(await busy.closed), range(1, 5))
    await closed
    t.strictSame([state.served, target.errors ?? []], [range(1, 5), []])
  })
}

for (const [kind, start] of Object.entries(SERVICES)) {
  t.test(`${kind}: a drain ends at its timeout, or at a second call's`, async (t) => {
    const requests = []
    const { state, target } = await start(t, { onRequest: (event) => requests.push(event) })
    state.gate = new Promise(() => {})
    const { socket, closed } = rawClient(t, target)
    socket.write(produceFrame(1))
    await becomes(t, () => state.served, [1])
    for (const wrong of [{ drainMs: -1 }, { timeoutMs: 1 }])
      t.match(await rejection(target.close(wrong)), { message: Object.keys(wrong)[0] })
    t.ok(await isListening(target))
    await Promise.all([target.close({ drainMs: 3_600_000 }), target.close({ drainMs: 10 })])
    t.strictSame(await closed, [])
    t.hasStrict(requests, [{ apiName: 'Produce', unanswered: true, responseBytes: 0 }])
  })

  t.test(`${kind}: events name the client, and count each byte`, async (t) => {
    const events = []
    const note = (event) => events.push(event)
    const { state, target, upstream } = await start(t, { listener: { sasl: anyUser }, onEvent: note, onRequest: note })
    const driver = await driverOf(t, target, { sasl: alice, clientId: 'c' })
    state.gate = becomes(t, () => state.served.length, 1).then(() => new Promise((done) => setTimeout(done, 30)))
    const produce = (acks) => req.produce(9, 'a', 0, [{ value: 'x'.repeat(1000) }], { acks })
    await driver.request(produce(1))
    await driver.request(produce(0))
    await driver.request(listGroups)
    t.match(await rejection(driver.request(req.listGroups(0))), { code: 'CONNECTION_CLOSED' })
    await becomes(t, () => events.at(-1).type, 'disconnected')

    const broker = upstream && { nodeId: -1, host: '127.0.0.1', port: upstream.port }
    const known = { connectionId: events[0].connectionId, remoteAddress: '127.0.0.1', principal: 'alice', broker }
    t.hasStrict(events, [
      { ...known, type: 'connected', principal: undefined, broker: undefined },
      { apiName: 'ApiVersions', principal: undefined },
      { apiName: 'SaslHandshake', principal: undefined },
      { ...known, type: 'authenticated' },
      { apiName: 'SaslAuthenticate' },
      {
        ...known,
        type: 'request',
        apiName: 'Produce',
        apiKey: 0,
        version: 9,
        requestBytes: encode('c', 1, produce(1)).length,
      },
      { apiName: 'Produce', responseBytes: 0, unanswered: false },
      { apiName: 'ListGroups', unanswered: false },
      { apiName: 'ListGroups', unanswered: true },
      { ...known, type: 'error', isOutage: false },
      { ...known, type: 'disconnected' },
    ])
    const [requests, total] = [events.filter(({ type }) => type === 'request'), events.at(-1)]
    for (const field of ['requestBytes', 'responseBytes'])
      t.equal(
        requests.reduce((sum, request) => sum + request[field], 0),
        total[field],
      )
    t.ok(requests[3].latencyMs >= 25 && requests[3].latencyMs < total.durationMs)
    t.notMatch(inspect(events, { depth: 9 }), /wonder/)
  })

  t.test(`${kind}: new certificates serve new connections`, async (t) => {
    const { target } = await start(t, { listener: { tls: { ...broker, ca: client.cert, requestCert: true } } })
    const dial = async (server, own) => {
      const driver = await driverOf(t, target, { tls: { ca: server.cert, ...own }, connectMaxRetries: 0 })
      await driver.request(listGroups)
      return driver
    }
    const early = await dial(broker, client)
    const rsa = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ type: 'pkcs8', format: 'pem' })
    for (const [wrong, message] of [
      [{ cert: stranger.cert }, /key values mismatch/],
      [{ key: rsa }, /is not the key of/],
      [{ key: '', cert: '' }, /needs a key and a cert/],
      [{ cert: Buffer.alloc(0) }, /Node refuses/],
      [{ ca: undefined }, /tls.ca: is missing/],
      [{ requestCert: false }, /requestCert/],
    ])
      t.throws(() => target.setCertificates(wrong), message)
    t.ok(await dial(broker, client), 'bad ones change nothing')

    target.setCertificates(stranger)
    t.match(await rejection(dial(broker, client)), { code: 'TLS_FAILED' })
    t.ok(await dial(stranger, client))
    t.match(await rejection(dial(stranger)), { name: 'ConnectionError' }, 'a client still needs its own')
    target.setCertificates({ ca: broker.cert })
    t.match(await rejection(dial(stranger, client)), { name: 'ConnectionError' }, 'from the new authority')
    t.ok(await dial(stranger, broker))
    t.ok(await early.request(listGroups), 'an open connection stays')

    const { target: plainText } = await start(t)
    t.throws(() => plainText.setCertificates(broker), /started without tls/)
  })
}

t.test("a broker's port has the new certificate, and its events name the broker", async (t) => {
  const requests = []
  const options = { listener: { tls: broker }, onRequest: (event) => requests.push(event) }
  const { mock, proxy } = await mockAndProxy(t, options, { brokers: 2 })
  const { brokers } = await (await driverOf(t, proxy, { tls: { ca: broker.cert } })).request(req.metadata(12, []))
  proxy.setCertificates(stranger)
  await driverOf(t, { bootstrapServers: `127.0.0.1:${brokers[1].port}` }, { tls: { ca: stranger.cert } })
  t.strictSame(requests.at(-1).broker, { nodeId: 2, host: '127.0.0.1', port: mock.brokers[1].port })
})

t.test("the proxy's own certificate can be replaced too", async (t) => {
  const principals = []
  const onEvent = ({ type, principal }) => type === 'connected' && principals.push(principal)
  const tls = { ...broker, ca: [client.cert, stranger.cert], requestCert: true }
  const { target } = await startServer(t, { tls, onEvent })
  const proxy = await proxyBefore(t, target.bootstrapServers, { upstream: { tls: { ca: broker.cert, ...client } } })
  t.throws(() => proxy.setUpstreamTls(false), /would turn TLS off/)
  t.throws(() => proxy.setUpstreamTls({ ...client, key: stranger.key }), /key values mismatch/)
  await driverOf(t, proxy)
  t.equal(principals.at(-1), 'CN=client')
  proxy.setUpstreamTls({ ca: broker.cert, ...stranger })
  await driverOf(t, proxy)
  t.equal(principals.at(-1), 'CN=stranger')
})

t.test('a bare SASL token is no request, so no part of it is in an event', async (t) => {
  const mock = await startMock(t, { sasl: { users: { alice: 'wonder' } } })
  for (const options of [{}, { listener: { sasl: anyUser }, upstream: { sasl: alice } }]) {
    const names = []
    const proxy = await proxyBefore(t, mock.bootstrapServers, {
      ...options,
      onRequest: ({ apiName }) => names.push(apiName),
    })
    await (await driverOf(t, proxy, { sasl: alice, maxVersions: { SaslHandshake: 0 } })).request(listGroups)
    t.strictSame(names, ['ApiVersions', 'SaslHandshake', 'ListGroups'])
  }
})
