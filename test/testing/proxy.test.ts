import { connect, createServer } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { FrameReader, Versions, encode, req } from 'kafka-wire'
import { ApiVersions, Heartbeat, Metadata } from 'kafka-wire/schemas'
import { Proxy } from 'kafka-wire/testing'
import t from 'tap'
import { framed, hex, range } from '../support/bytes.js'
import { becomes } from '../support/eventually.js'
import { versionsBody } from '../support/machine.js'
import { clientOf, driverOf, startMock, startProxy } from '../support/mock.js'
import { listen, rejection } from '../support/servers.js'

t.test('every advertised address is its own', async (t) => {
  const mock = await startMock(t, { brokers: 3 })
  const proxy = await startProxy(t, mock.bootstrapServers)
  const driver = await driverOf(t, proxy)
  const { brokers, topics } = await driver.request(req.metadata(12, ['a']))
  const portOf = new Map(brokers.map(({ nodeId, port }) => [nodeId, port]))
  t.equal(new Set([...portOf.values(), ...mock.brokers.map(({ port }) => port)]).size, 6)
  const topic = { name: 'a', id: topics[0].topicId }
  const told = [
    await driver.request(req.findCoordinator(3, 'group', 'g')),
    ...(await driver.request(req.findCoordinator(4, 'group', 'g'))).coordinators,
    ...(await driver.request(req.describeCluster(1))).brokers,
    ...(await driver.request(req.produce(12, topic, 1, [{}]))).nodeEndpoints,
    ...(await driver.request(req.fetch(17, topic, 1, 0))).nodeEndpoints,
  ]
  t.strictSame(
    told.map(({ nodeId, brokerId, port }) => port === portOf.get(nodeId ?? brokerId)),
    Array(7).fill(true),
  )
  await (await clientOf(t, proxy)).publish('a', 1, {})
  t.match(proxy.requests.at(-1), { apiName: 'Produce', nodeId: 2 })

  mock.intercept(ApiVersions, () => versionsBody({ Metadata: 99, Heartbeat: 99 }))
  const versions = Versions.from(await driver.request(req.apiVersions(3)))
  t.strictSame(
    [versions.range(Metadata).max, versions.range(Heartbeat).max],
    [Metadata.maxVersion, 99],
    'a version whose addresses it cannot read is capped',
  )
})

t.test('what it does not know or change passes byte for byte', async (t) => {
  const seen = []
  // A Heartbeat response whose count of tags takes two bytes, as no encoder would write it.
  const answer = (frame) => framed(`${hex(frame.subarray(8, 12))} 00 00000000 0000 8000`)
  const broker = await listen(
    t,
    createServer((socket) => {
      const frames = new FrameReader()
      socket.on('data', (chunk) =>
        frames.push(chunk).forEach((frame) => seen.push(hex(frame)) && frame[5] !== 0 && socket.write(answer(frame))),
      )
    }),
  )
  const proxy = await startProxy(t, [broker])
  proxy.intercept(Heartbeat, (_, next) => next())
  const driver = await driverOf(t, proxy, { versions: Versions.release('4.0') })
  const unacknowledged = framed('0000 0063 00000009 ffff 00 00 0000 aa')
  await driver.requestRaw(unacknowledged, { expectsResponse: false })
  const frames = [
    framed('7001 0000 00000001 ffff aabb'),
    framed('000c 0063 00000002 ffff cc'),
    framed('000c 0004 00000003 ffff 00 8100 00000001 01 00 00 ee'),
  ]
  for (const frame of frames) t.equal(hex(await driver.requestRaw(frame)), hex(answer(frame)))
  t.strictSame(seen, [unacknowledged, ...frames].map(hex))
})

t.test('a broker that does not read holds the client back', async (t) => {
  const sockets = []
  const proxy = await startProxy(t, [
    await listen(
      t,
      createServer({ pauseOnConnect: true }, (socket) => sockets.push(socket)),
    ),
  ])
  const socket = connect(Number(proxy.bootstrapServers.split(':')[1]), '127.0.0.1').on('error', () => {})
  t.teardown(() => socket.destroy())
  const frame = encode('c', 1, req.produce(9, 'a', 0, [{ value: new Uint8Array(500_000) }], { acks: 0 }))
  for (const _ of range(1, 120)) socket.write(frame)
  await sleep(300)
  t.ok(proxy.requests.length < 60, `it took ${proxy.requests.length} of 120`)
  for (const upstream of sockets) upstream.resume()
  await becomes(t, () => proxy.requests.length, 120)
})

t.test('a broker that is not there', async (t) => {
  const mock = await startMock(t)
  const proxy = await startProxy(t, mock.bootstrapServers)
  const driver = await driverOf(t, proxy)
  await mock.close()
  t.match(await driver.closed, { code: 'CONNECTION_CLOSED' })
  t.match((await rejection(Proxy.start(mock.bootstrapServers))).message, /reaches no broker.*ECONNREFUSED/)
})
