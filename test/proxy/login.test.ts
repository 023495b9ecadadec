// Where a client's SASL passes through, nothing is answered or read for it that the broker would refuse before a login.

import { setTimeout as sleep } from 'node:timers/promises'
import { encode, req } from 'kafka-wire'
import { plain, scramSha256 } from 'kafka-wire/conn'
import { filter } from 'kafka-wire/proxy'
import { Metadata } from 'kafka-wire/schemas'
import t from 'tap'
import { joined, range, utf8 } from '../support/bytes.js'
import { becomes } from '../support/eventually.js'
import { driverOf, startMock, startProxy, untilClosed } from '../support/mock.js'
import { mockAndProxy, produceFrame, proxyBefore, rawClient, valuesSentTo } from './support.js'

const sasl = { users: { alice: 'wonder' } }
const alice = { username: 'alice', password: 'wonder' }
const clusterIdOf = async (driver) => (await driver.request(req.metadata(12, []))).clusterId
const metadata = encode('c', 9, req.metadata(12, []))

const KINDS = {
  filter: (t, servers, run) => proxyBefore(t, servers, { filters: [filter(Metadata, [0, 13], run)] }),
  async interceptor(t, servers, run) {
    const proxy = await startProxy(t, servers)
    proxy.intercept(Metadata, run)
    return proxy
  },
}

for (const [kind, start] of Object.entries(KINDS)) {
  t.test(`no ${kind} answers before a login that the broker wants`, async (t) => {
    const mock = await startMock(t, { sasl })
    let runs = 0
    const proxy = await start(t, mock.bootstrapServers, () => (runs++, { clusterId: 'cached' }))
    t.equal((await untilClosed(proxy, metadata)).length, 0, 'as the very first client')
    t.match(proxy.errors, [{ code: 'AUTHENTICATION_FAILED', message: /has not logged in/ }])

    for (const mechanism of [plain(alice), scramSha256(alice)])
      for (const maxVersions of [{}, { SaslHandshake: 0 }])
        t.equal(await clusterIdOf(await driverOf(t, proxy, { sasl: mechanism, maxVersions })), 'cached')
    runs = 0
    const handshake = (version) => encode('c', 1, req.saslHandshake(version, 'SCRAM-SHA-256'))
    const firstStep = encode('c', 2, req.saslAuthenticate(2, utf8('n,,n=alice,r=nonce')))
    for (const before of [[], [encode('c', 1, req.apiVersions(3))], [handshake(0)], [handshake(1), firstStep]])
      t.notOk((await untilClosed(proxy, joined(...before, metadata))).includes('cached'))
    t.equal(runs, 0, 'and once a login is known to be wanted, it does not even run')
  })

  t.test(`nor after the session has ended, but where no login is wanted the ${kind} answers`, async (t) => {
    const run = () => ({ clusterId: 'cached' })
    const mock = await startMock(t, { sasl: { ...sasl, sessionLifetimeMs: 1000 } })
    const { socket, frames, closed } = rawClient(t, await start(t, mock.bootstrapServers, run))
    const login = [req.saslHandshake(1, 'PLAIN'), req.saslAuthenticate(2, utf8('\0alice\0wonder'))]
    socket.write(joined(...login.map((request) => encode('c', 1, request)), metadata))
    await becomes(t, () => frames.length, 3)
    await sleep(1100)
    socket.write(metadata)
    t.equal((await closed).length, 3)

    const open = await startMock(t)
    t.equal(await clusterIdOf(await driverOf(t, await start(t, open.bootstrapServers, run))), 'cached')
  })
}

t.test('a frame above 512 KiB passes only after the login, or where none is wanted', async (t) => {
  const large = 'x'.repeat(600_000)
  const { mock, proxy } = await mockAndProxy(t, {}, { sasl })
  await untilClosed(proxy, produceFrame(1, 1, large).subarray(0, 100))
  await becomes(t, () => proxy.errors.map(({ code }) => code), ['LIMIT_EXCEEDED'], 'its size is enough')
  t.match(proxy.errors[0].message, /the limit before a login is 524288/)
  for (const maxVersions of [{}, { SaslHandshake: 0 }]) {
    const driver = await driverOf(t, proxy, { sasl: scramSha256(alice), maxVersions })
    await driver.request(req.produce(9, 'a', 0, [{ value: large }]))
  }
  t.equal(mock.records('a').length, 2)

  const open = await mockAndProxy(t, {})
  const values = ['small', large, 'last']
  const { socket } = rawClient(t, open.proxy)
  socket.end(joined(...values.map((value, id) => produceFrame(id, 0, value))))
  await becomes(t, () => valuesSentTo(open.mock), values, 'in order, and from a client that has left')
})

t.test('requests and responses have limits of their own', async (t) => {
  const many = range(1, 50).map((index) => `t${index}`)
  const topics = Object.fromEntries(many.map((name) => [name, 1]))
  const filters = [filter(Metadata, [0, 13], (_, next) => next())]
  const { mock, proxy } = await mockAndProxy(t, { filters, listener: { maxElements: 10 } }, { topics })
  const driver = await driverOf(t, proxy)
  t.equal((await driver.request(req.metadata(12, 'all'))).topics.length, 50)
  await t.rejects(driver.request(req.metadata(12, many)), { name: 'ConnectionError', code: 'CONNECTION_CLOSED' })
  t.match(proxy.errors, [{ message: /Metadata v12 request.*maxElements, which is 10/ }])

  const strict = await proxyBefore(t, mock.bootstrapServers, { upstream: { maxElements: 10 } })
  await untilClosed(strict, encode('c', 1, req.metadata(12, 'all')))
  t.match(strict.errors, [{ message: /Metadata v12 response.*maxElements, which is 10/ }])
})
