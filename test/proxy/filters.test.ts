import { BrokerError, Versions, decodeResponse, encode, make, req } from 'kafka-wire'
import { filter, startProxy } from 'kafka-wire/proxy'
import {
  ApiVersions,
  Envelope,
  ErrorCode,
  Fetch,
  FindCoordinator,
  Heartbeat,
  Metadata,
  Produce,
} from 'kafka-wire/schemas'
import t from 'tap'
import { framed, hex } from '../support/bytes.js'
import { becomes } from '../support/eventually.js'
import { versionsBody } from '../support/machine.js'
import { clientOf, driverOf, startMock, untilClosed } from '../support/mock.js'
import { freePort, rejection } from '../support/servers.js'
import { manualBroker, mockAndProxy, produceFrame, proxyBefore, rawClient } from './support.js'

const pass = (_, next) => next()
const namesOffered = async (t, proxy) =>
  (await (await driverOf(t, proxy)).request(req.apiVersions(3))).apiKeys.map(
    ({ apiKey, minVersion, maxVersion }) => `${apiKey}:${minVersion}-${maxVersion}`,
  )

t.test('filters nest, change, answer and refuse', async (t) => {
  const seen = []
  const { proxy } = await mockAndProxy(t, {
    filters: [
      filter('all', async (request, next, { clientSoftware, remoteAddress }) => {
        const body = await next()
        seen.push([request.apiName, clientSoftware.name, remoteAddress, body.throttleTimeMs])
        return body
      }),
      filter(Metadata, [1, 12], async (request, next) => {
        const [{ name }] = request.body.topics
        if (name === 'secret') throw new BrokerError(ErrorCode.TOPIC_AUTHORIZATION_FAILED)
        if (name === 'own') return { clusterId: 'mine', topics: [{ name }] }
        return next(req.metadata(12, ['a']))
      }),
    ],
  })
  const driver = await driverOf(t, proxy)
  const ask = (name) => driver.request(req.metadata(1, [name]))
  t.match(await ask('alias'), { topics: [{ name: 'a', partitions: { length: 2 } }] }, 'through another version')
  t.match(await ask('own'), { clusterId: null, topics: [{ name: 'own' }] })
  t.match(await ask('secret'), { topics: [{ name: 'secret', errorCode: 29 }] })
  t.strictSame(
    seen,
    ['ApiVersions', 'Metadata', 'Metadata', 'Metadata'].map((name) => [name, 'kafka-wire', '127.0.0.1', 0]),
  )
})

t.test('a change in place counts, and what is unchanged passes byte for byte', async (t) => {
  const { received, servers } = await manualBroker(t)
  const run = (request, next) => {
    if (request.correlationId === 2) request.body.groupId = 'changed'
    return next()
  }
  const { socket, frames } = rawClient(t, await proxyBefore(t, servers, { filters: [filter(Heartbeat, [0, 4], run)] }))
  // A length in two bytes, and a spare byte at the end.
  const bent = (id) => framed(`000c 0004 0000000${id} ffff 00 8100 00000001 01 00 00 ee`)
  socket.write(Buffer.concat([bent(1), bent(2)]))
  await becomes(t, () => received.length, 2)
  t.strictSame([hex(received[0].frame), received[1].request.body.groupId], [hex(bent(1)), 'changed'])
  const response = framed('00000001 00 00000000 0000 8000')
  received[0].socket.write(response)
  await becomes(t, () => frames.map(hex), [hex(response)])
})

t.test("a filter's mistake closes that connection alone, and names the cause", async (t) => {
  const mock = await startMock(t)
  const coordinator = encode('c', 1, req.findCoordinator(4, 'group', 'g'))
  for (const [runs, message] of [
    [[() => {}], /a filter of FindCoordinator gave none/],
    [[({ body }, next) => next(body)], /give a request of FindCoordinator/],
    [[(_, next) => next(req.metadata(1, []))], /give a request of FindCoordinator/],
    [
      [(_, next) => next(req.findCoordinator(2, 'group', 'g')), pass],
      /a later filter does not take FindCoordinator v2/,
    ],
    [[() => ({ host: 'h', port: 1, nodeId: 1 })], /coordinators/],
    [[pass, () => ({ host: 'h', port: 1, nodeId: 1 })], /coordinators/],
  ]) {
    const proxy = await proxyBefore(t, mock.bootstrapServers, {
      filters: runs.map((run) => filter(FindCoordinator, [3, 4], run)),
    })
    const other = await driverOf(t, proxy)
    t.equal((await untilClosed(proxy, coordinator)).length, 0)
    t.match(proxy.errors, [{ message }])
    t.ok(await other.request(req.metadata(12, [])))
  }
  t.notOk(mock.requests.some(({ apiName }) => apiName === 'FindCoordinator'))
})

t.test('a refusal under acks 0 closes the connection, as in Kafka', async (t) => {
  const refuse = () => Promise.reject(new BrokerError(ErrorCode.POLICY_VIOLATION))
  const { proxy } = await mockAndProxy(t, { filters: [filter(Produce, [3, 9], refuse)] })
  await untilClosed(proxy, produceFrame(1, 0))
  t.match(proxy.errors, [{ errorCode: ErrorCode.POLICY_VIOLATION }])
})

t.test('so does a refusal for which the response has no place, since it would pass for an empty result', async (t) => {
  const refuse = () => Promise.reject(new BrokerError(ErrorCode.POLICY_VIOLATION))
  const { proxy } = await mockAndProxy(t, { filters: [filter(Metadata, [1, 13], refuse)] })
  t.equal((await untilClosed(proxy, encode('c', 1, req.metadata(12, 'all')))).length, 0)
  t.match(proxy.errors, [{ errorCode: ErrorCode.POLICY_VIOLATION }])
  t.equal((await (await driverOf(t, proxy)).request(req.metadata(13, 'all'))).errorCode, ErrorCode.POLICY_VIOLATION)
})

t.test('no frame gets around a filter', async (t) => {
  const mock = await startMock(t)
  const offer = versionsBody({ Metadata: 99, Heartbeat: 99 })
  mock.intercept(ApiVersions, () => ({ apiKeys: [...offer.apiKeys, { apiKey: 7000 }] }))
  const envelope = encode('c', 1, make(Envelope, 0, { requestData: produceFrame(1).subarray(4) }))
  const [unknownKey, newHeartbeat] = [framed('1b58 0000 00000001 ffff'), framed('000c 0063 00000001 ffff')]
  const produceAt = (version) => encode('c', 1, req.produce(version, 'a', 0, [{}]))
  const fetch = encode('c', 1, req.fetch(11, 'a', 0, 0))
  const onProduce = [filter(Produce, [3, 9], pass), filter(Produce, [7, 12], pass)]

  for (const [options, refused, offered, hidden] of [
    [
      { filters: onProduce },
      [produceAt(6), produceAt(10), envelope],
      ['0:7-9', '12:0-99', '7000:0-0', `3:0-${Metadata.maxVersion}`],
      [Envelope.key],
    ],
    [
      { filters: [filter('all', pass)] },
      [unknownKey, newHeartbeat, envelope],
      [`12:0-${Heartbeat.maxVersion}`],
      [7000, Envelope.key],
    ],
    [
      { filters: [...onProduce, filter('all', pass)], unfiltered: 'refuse' },
      [fetch, unknownKey],
      ['0:7-9'],
      [Fetch.key, 7000],
    ],
  ]) {
    const proxy = await proxyBefore(t, mock.bootstrapServers, options)
    const names = await namesOffered(t, proxy)
    t.strictSame(
      offered.filter((name) => !names.includes(name)),
      [],
    )
    t.strictSame(
      names.filter((name) => hidden.includes(parseInt(name))),
      [],
    )
    for (const frame of refused) t.equal((await untilClosed(proxy, frame)).length, 0)
    t.strictSame(
      proxy.errors.map(({ message }) => /the proxy does not offer/.test(message)),
      refused.map(() => true),
    )
  }
  t.strictSame([new Set(mock.requests.map(({ apiName }) => apiName)), mock.errors], [new Set(['ApiVersions']), []])
})

t.test('an ApiVersions outside its range is refused in v0', async (t) => {
  const { proxy } = await mockAndProxy(t, { filters: [filter(ApiVersions, [0, 2], pass)] })
  const { socket, frames } = rawClient(t, proxy)
  socket.write(framed('0012 0063 00000001 ffff'))
  await becomes(t, () => frames.length, 1)
  t.match(decodeResponse({ api: ApiVersions, version: 0 }, frames[0]).body, {
    errorCode: 35,
    apiKeys: [{ maxVersion: 2 }],
  })
  t.equal(Versions.from(await (await driverOf(t, proxy)).request(req.apiVersions(2))).range(ApiVersions).max, 2)
})

t.test('with or without a filter, every address is its own', async (t) => {
  for (const filters of [[], [filter('all', pass)]]) {
    const { mock, proxy } = await mockAndProxy(t, { filters, advertisedHost: 'localhost' }, { brokers: 2 })
    const driver = await driverOf(t, proxy)
    const { brokers, topics } = await driver.request(req.metadata(12, ['a']))
    const topic = { name: 'a', id: topics[0].topicId }
    const told = [
      await driver.request(req.findCoordinator(0, 'group', 'g')),
      ...(await driver.request(req.produce(12, topic, 1, [{}]))).nodeEndpoints,
      ...(await driver.request(req.fetch(17, topic, 1, 0))).nodeEndpoints,
    ]
    t.equal(new Set([...brokers, ...mock.brokers].map(({ port }) => port)).size, 4)
    t.strictSame(
      told.map(({ nodeId, host, port }) => host === 'localhost' && port === brokers[nodeId - 1].port),
      [true, true, true],
    )
    t.equal(await (await clientOf(t, proxy)).publish('a', 1, {}), 0n)
  }
})

t.test('fixed ports open at the start, and follow their broker', async (t) => {
  const ports = [undefined, await freePort(), await freePort()]
  const { mock, proxy } = await mockAndProxy(t, { brokerPort: (nodeId) => ports[nodeId] }, { brokers: 2 })
  const nodeBehind = async (port) => {
    const request = req.produce(9, 'a', 1, [{}])
    await (await driverOf(t, { bootstrapServers: `127.0.0.1:${port}` })).request(request)
    return mock.requests.at(-1).nodeId
  }
  t.strictSame([await nodeBehind(ports[2]), await nodeBehind(ports[1])], [2, 1])
  mock.intercept(Metadata, () => ({ brokers: [{ ...mock.brokers[0], nodeId: 2 }] }))
  t.match((await (await driverOf(t, proxy)).request(req.metadata(12, []))).brokers, [{ nodeId: 2, port: ports[2] }])
  t.equal(await nodeBehind(ports[2]), 1)
  t.match(await rejection(startProxy(mock.bootstrapServers, { brokerPort: () => ports[1] })), {
    message: /cannot listen on .*EADDRINUSE/,
  })
})

t.test('wrong options are named', async (t) => {
  const { bootstrapServers } = await startMock(t)
  for (const [options, message] of [
    [{ filters: [pass] }, /filters\[0\]: .* is not what filter\(\) gives/],
    [{ filters: [filter(Produce, [3, 5], pass), filter(Produce, [6, 9], pass)] }, /those of Produce share no version/],
    [{ unfiltered: 'deny' }, /unfiltered: 'deny' is not/],
    [{ tls: true }, /tls/],
    [{ listener: { tls: {} } }, /listener\.tls: a listener needs a key/],
    [{ upstream: { sasl: [] } }, /upstream\.sasl: .* is not a mechanism/],
    [{ brokerPort: () => 70_000 }, /brokerPort\(1\)/],
  ])
    t.match(await rejection(startProxy(bootstrapServers, options)), { message })
  t.throws(() => filter(Produce, [3, 99], pass), /versions\[1\]/)
  t.throws(() => filter(Produce, pass), /versions/)
})
