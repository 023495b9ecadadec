// TLS and SASL on either side.

import { execFileSync } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { createSecureContext } from 'node:tls'
import { inspect } from 'node:util'
import { encode, req } from 'kafka-wire'
import { ConsumerConfig } from 'kafka-wire/config'
import { oauthBearer, plain, scramSha256 } from 'kafka-wire/conn'
import { listen } from 'kafka-wire/node'
import { filter, startProxy } from 'kafka-wire/proxy'
import { Metadata, SaslAuthenticate } from 'kafka-wire/schemas'
import { acceptPlain } from 'kafka-wire/server'
import t from 'tap'
import { range } from '../support/bytes.js'
import { command, temporaryFolder } from '../support/command.js'
import { driverOf, startMock, startProxy as startTestProxy, untilClosed } from '../support/mock.js'
import { makeCertificates } from '../support/secured.js'
import { freePort, rejection } from '../support/servers.js'
import { mockAndProxy, proxyBefore } from './support.js'

const { ca, broker, client } = makeCertificates(t)
const folder = temporaryFolder(t)
writeFileSync(join(folder, 'client.pem'), client.key + client.cert)
execFileSync('openssl', 'pkcs12 -export -in client.pem -out client.p12 -passout pass:secret'.split(' '), {
  cwd: folder,
})
const pkcs12 = readFileSync(join(folder, 'client.p12'))
const keystoreSettings = `bootstrap.servers=127.0.0.1:1\nsecurity.protocol=SSL\nssl.keystore.type=PKCS12
ssl.keystore.location=${join(folder, 'client.p12')}\nssl.keystore.password=secret`
const sasl = { users: { gateway: 'hunter2', alice: 'wonder' }, tokens: ['abc'] }
const gateway = plain({ username: 'gateway', password: 'hunter2' })
const acceptAlice = [acceptPlain(({ username, password }) => (password === 'wonder' ? username : undefined))]
const alice = { username: 'alice', password: 'wonder' }
const whoAmI = [
  filter(Metadata, [2, 12], async (_, next, { principal }) => ({ ...(await next()), clusterId: `${principal}` })),
]
const principalOf = async (driver) => (await driver.request(req.metadata(12, []))).clusterId

t.test('it authenticates clients, and logs in by itself', async (t) => {
  const options = {
    listener: { tls: broker, sasl: acceptAlice },
    upstream: { tls: { ca }, sasl: gateway },
    filters: whoAmI,
  }
  const { mock, proxy } = await mockAndProxy(t, options, { tls: broker, sasl })
  for (const maxVersions of [{}, { SaslHandshake: 0 }])
    t.equal(await principalOf(await driverOf(t, proxy, { tls: { ca }, sasl: plain(alice), maxVersions })), 'alice')
  const before = mock.requests.filter(({ apiName }) => apiName === 'Metadata').length
  t.match(await rejection(driverOf(t, proxy, { tls: { ca }, sasl: gateway })), { code: 'AUTHENTICATION_FAILED' })
  t.match(await rejection(principalOf(await driverOf(t, proxy, { tls: { ca } }))), { code: 'CONNECTION_CLOSED' })
  t.equal(mock.requests.filter(({ apiName }) => apiName === 'Metadata').length, before)
  const logins = mock.requests.flatMap(({ body }) => (body.authBytes ? Buffer.from(body.authBytes).toString() : []))
  t.strictSame(new Set(logins), new Set(['\0gateway\0hunter2']))
  t.notMatch(inspect([proxy, proxy.errors], { depth: 9, showHidden: true }), /hunter2|wonder/)
})

t.test("with upstream.sasl alone, a client's SASL goes no further", async (t) => {
  const { mock, proxy } = await mockAndProxy(t, { upstream: { sasl: gateway } }, { sasl })
  t.match(await rejection(driverOf(t, proxy, { sasl: plain(alice) })), { message: /ILLEGAL_SASL_STATE/ })
  t.ok(await principalOf(await driverOf(t, proxy)))
  t.notOk(mock.requests.some(({ apiName, clientId }) => apiName.startsWith('Sasl') && clientId !== 'kafka-wire-proxy'))
})

t.test('a certificate gives the principal, unless SASL passes through', async (t) => {
  const listener = { tls: { ...broker, ca: client.cert, requestCert: true } }
  const tls = { ca, ...client }
  t.equal(
    await principalOf(await driverOf(t, (await mockAndProxy(t, { listener, filters: whoAmI })).proxy, { tls })),
    'CN=client',
  )
  const { proxy } = await mockAndProxy(t, { listener, filters: whoAmI }, { sasl })
  for (const maxVersions of [{}, { SaslHandshake: 0 }])
    for (const mechanism of [plain(alice), scramSha256(alice), oauthBearer({ token: 'abc' })])
      t.equal(
        await principalOf(await driverOf(t, proxy, { tls, sasl: mechanism, maxVersions })),
        'undefined',
        mechanism.name,
      )
})

t.test('a request cannot pass for a bare token', async (t) => {
  const { mock, proxy } = await mockAndProxy(t, { filters: whoAmI, unfiltered: 'refuse' }, { sasl })
  const driver = await driverOf(t, proxy, { sasl: plain(alice), maxVersions: { SaslHandshake: 0 } })
  t.match(await rejection(driver.requestRaw(encode('c', 9, req.deleteTopics(1, ['a'])))), { code: 'CONNECTION_CLOSED' })
  t.match(proxy.errors, [{ message: /does not offer DeleteTopics/ }])
  t.notOk(mock.requests.some(({ apiName }) => apiName === 'DeleteTopics'))
})

t.test('it renews its session under a pipeline and behind long polls', async (t) => {
  const { mock, proxy } = await mockAndProxy(
    t,
    { upstream: { sasl: gateway } },
    { sasl: { ...sasl, sessionLifetimeMs: 1000 } },
  )
  const driver = await driverOf(t, proxy)
  const logins = () => mock.requests.filter(({ apiName }) => apiName === 'SaslAuthenticate').length
  const polls = range(1, 3).map(() => driver.request(req.fetch(11, 'a', 1, 0, { maxWaitMs: 600, minBytes: 1 })))
  const produce = () => driver.request(req.produce(9, 'a', 0, [{}]))
  await Promise.all([...polls, ...range(1, 20).map(produce)])
  await sleep(1050)
  t.match(await produce(), { responses: [{ partitionResponses: [{ baseOffset: 20n }] }] }, 'also after it has lapsed')
  t.ok(logins() >= 4, `${logins()} logins`)
  t.strictSame([mock.errors, proxy.errors], [[], []])
})

t.test('a login that fails says why', async (t) => {
  const mock = await startMock(t, { sasl })
  const wrong = plain({ username: 'gateway', password: 'hunter3' })
  t.match(await rejection(startProxy(mock.bootstrapServers, { upstream: { sasl: wrong } })), {
    code: 'AUTHENTICATION_FAILED',
  })
  let password = 'hunter2'
  const proxy = await proxyBefore(t, mock.bootstrapServers, {
    upstream: { sasl: plain(() => ({ username: 'gateway', password })) },
  })
  password = 'hunter3'
  await untilClosed(proxy, encode('c', 1, req.metadata(1, [])))
  t.match(proxy.errors, { length: 1, 0: { code: 'AUTHENTICATION_FAILED', message: /refused the PLAIN credentials/ } })
  const filters = [filter(SaslAuthenticate, [0, 2], () => ({}))]
  t.match(await rejection(startProxy(mock.bootstrapServers, { upstream: { sasl: gateway }, filters })), {
    message: /answers SaslAuthenticate by itself/,
  })
})

t.test('behind SASL that passes through, a fixed port opens when its broker is first named', async (t) => {
  const port = await freePort()
  const { proxy } = await mockAndProxy(t, { brokerPort: () => port }, { sasl })
  t.match((await (await driverOf(t, proxy, { sasl: plain(alice) })).request(req.metadata(12, []))).brokers, [{ port }])
  t.ok(await driverOf(t, { bootstrapServers: `127.0.0.1:${port}` }, { sasl: plain(alice) }))
})

t.test('its identity is open to nobody beyond loopback, however it is given', async (t) => {
  // The seed is closed, so that a proxy which passes the check fails before it listens.
  const seed = `127.0.0.1:${await freePort()}`
  const verifying = { ...broker, ca, requestCert: true }
  const identities = [
    { sasl: gateway },
    { tls: { ...client, ca } },
    { tls: { pfx: pkcs12, passphrase: 'secret' } },
    { tls: { secureContext: createSecureContext(client) } },
    { tls: ConsumerConfig.parse(keystoreSettings).connectOptions().tls },
  ]
  for (const start of [startProxy, (...args) => startTestProxy(t, ...args)]) {
    for (const upstream of identities) {
      const errorOf = (options) => rejection(start(seed, { host: '0.0.0.0', upstream, ...options }))
      for (const options of [
        {},
        { host: '::' },
        { host: 'gateway.invalid' },
        { listener: { tls: broker } },
        { listener: { tls: { ...verifying, rejectUnauthorized: false } } },
        { listener: { tls: { ...verifying, ca: undefined } } },
      ])
        t.match(await errorOf(options), { code: 'INVALID_VALUE', message: /would act as the user of upstream\./ })
      for (const options of [
        { host: '::1' },
        { host: 'localhost' },
        { upstream: { tls: { ca } } },
        { listener: { sasl: acceptAlice } },
        { listener: { tls: verifying } },
        { allowUnauthenticatedRemoteClients: true },
      ])
        t.equal((await errorOf(options)).code, 'CONNECT_FAILED')
    }
  }

  writeFileSync(join(folder, 'settings'), keystoreSettings)
  const args = ['proxy', '-b', seed, '--command-config', join(folder, 'settings'), '--host', '0.0.0.0']
  t.match(await command(args), { status: 2, stderr: /would act as the user of the certificate.*--tls-client-ca/ })
  t.match(await command([...args, '--allow-unauthenticated-remote-clients']), { stderr: /reaches no broker/ })
})

t.test("only the authorities in ca vouch for a listener's clients", async (t) => {
  for (const start of [
    (tls) => listen({ handlers: [], tls }),
    (tls) => startMock(t, { tls }),
    (tls) => mockAndProxy(t, { listener: { tls } }),
  ]) {
    for (const rejectUnauthorized of [true, false])
      t.match(await rejection(start({ ...broker, requestCert: true, rejectUnauthorized })), {
        message: /tls\.ca: is missing, so requestCert would accept a certificate from any public authority/,
      })
    t.match(await rejection(start({ pfx: pkcs12, passphrase: 'secret', ca, requestCert: true })), {
      message: /tls\.pfx: with requestCert, Node would trust the authorities in it/,
    })
  }
})

t.test('the proxy for tests takes the same options', async (t) => {
  const mock = await startMock(t, { tls: broker, sasl })
  const proxy = await startTestProxy(t, mock.bootstrapServers, {
    upstream: { tls: { ca }, sasl: gateway },
    listener: { sasl: acceptAlice },
  })
  t.ok(await principalOf(await driverOf(t, proxy, { sasl: plain(alice) })))
  t.strictSame(
    proxy.requests.map(({ apiName }) => apiName),
    ['ApiVersions', 'Metadata'],
  )
})
