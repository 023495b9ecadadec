import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { connect as connectSocket } from 'node:net'
import { dirname, join } from 'node:path'
import { encode } from 'kafka-wire'
import { plain, scramSha512 } from 'kafka-wire/conn'
import { listen } from 'kafka-wire/node'
import { DeleteGroups, Produce } from 'kafka-wire/schemas'
import { handle } from 'kafka-wire/server'
import t from 'tap'
import { range } from '../support/bytes.js'
import { becomes, eventually } from '../support/eventually.js'
import { askAndEnd, leftAfterClose, principalOf, slowEcho, startServer, whoAmI } from '../support/listening.js'
import { PASSWORD, anyUser, echoOf, nameIn, nameOf, named, produceOf } from '../support/server-machine.js'
import { rejection } from '../support/servers.js'

const bug = new Error('a bug')
const buggy = handle(DeleteGroups, [0, 2], async (request) =>
  nameOf(request) === 'bug' ? Promise.reject(bug) : echoOf(request),
)

t.test('it listens on loopback, and tells a handler about the client', async (t) => {
  const contexts = []
  const noting = handle(DeleteGroups, [0, 2], (request, context) => (contexts.push(context), echoOf(request)))
  const server = await startServer(t, { handlers: [noting], features: { 'transaction.version': 2 } })
  const clientSoftware = { name: 'mine', version: '1' }
  const driver = await server.connect({ clientSoftware, requiredFeatures: { features: { 'transaction.version': 2 } } })
  t.equal(nameIn(await driver.request(named('a'))), 'a')
  const [{ signal, ...context }] = contexts
  t.strictSame(
    [server.host, context],
    ['127.0.0.1', { principal: undefined, clientSoftware, remoteAddress: '127.0.0.1' }],
  )
  t.notOk(signal.aborted)
  await Promise.all([server.close(), server.close()])
  t.ok(signal.aborted)
  t.strictSame(server.errors, [])
})

t.test("a handler's error closes that connection alone, and is reported", async (t) => {
  const server = await startServer(t, { handlers: [buggy] })
  const [one, other] = [await server.connect(), await server.connect()]
  t.equal((await rejection(one.request(named('bug')))).code, 'CONNECTION_CLOSED')
  t.equal(nameIn(await other.request(named('a'))), 'a')
  t.hasStrict(server.errors, [{ type: 'error', error: bug, isOutage: false, remoteAddress: '127.0.0.1' }], 'to onEvent')
})

t.test("with no onEvent, a handler's error is a warning, and a client's is not", async (t) => {
  const warnings = t.capture(process, 'emitWarning')
  const server = await startServer(t, { handlers: [buggy], onEvent: undefined })
  await connectSocket(server.address).end('GET / HTTP/1.1\r\n\r\n').toArray()
  await t.rejects((await server.connect()).request(named('bug')), {
    name: 'ConnectionError',
    code: 'CONNECTION_CLOSED',
  })
  await becomes(t, () => warnings.args(), [['kafka-wire closed a connection: a bug']], 'one warning')
})

t.test('SASL, with sessions that our client renews', async (t) => {
  const server = await startServer(t, { handlers: [whoAmI], sasl: [anyUser], sessionLifetimeMs: 1000 })
  const credentials = { username: 'alice', password: PASSWORD }
  const events = []
  const driver = await server.connect({ sasl: plain(credentials), onEvent: ({ type }) => events.push(type) })
  await becomes(
    t,
    async () => [await principalOf(driver), events.includes('reauthenticated')],
    ['alice', true],
    'it goes on',
  )
  for (const sasl of [plain({ ...credentials, password: 'wrong' }), scramSha512(credentials)])
    t.equal((await rejection(server.connect({ sasl }))).code, 'AUTHENTICATION_FAILED')
})

t.test('half-close', async (t) => {
  const server = await startServer(t, { handlers: [slowEcho] })
  t.strictSame(await askAndEnd(connectSocket(server.address), ['a', 'b', 'c']), ['a', 'b', 'c'])
  t.strictSame(server.errors, [])
})

t.test('all that a client sent with acks 0 before it left is served', async (t) => {
  let count = 0
  const counting = handle(Produce, [3, 9], () => new Promise(setImmediate).then(() => void count++))
  const driver = await (await startServer(t, { handlers: [counting] })).connect()
  await Promise.all(range(1, 300).map(() => driver.request(produceOf(10_000, 0))))
  await driver.close()
  await becomes(t, () => count, 300, 'all 300')
})

t.test('a client that does not read is not served, and is closed when idle', async (t) => {
  let count = 0
  const large = { results: range(1, 30).map(() => ({ groupId: 'x'.repeat(30_000) })) }
  const server = await startServer(t, {
    handlers: [handle(DeleteGroups, [0, 2], () => (count++, large))],
    idleTimeoutMs: 500,
  })
  const socket = connectSocket(server.address).on('error', () => {})
  t.teardown(() => socket.destroy())
  for (let sent = 0; sent < 1000; sent++) socket.write(encode('c', 1, named('a')))
  t.match(await eventually(() => server.errors[0].error), { code: 'TIMEOUT', message: /read nothing/ })
  t.ok(count < 100, `${count} responses filled the buffers`)
})

t.test('the count of connections has a limit', async (t) => {
  const server = await startServer(t, { maxConnections: 2 })
  const [first, second] = [await server.connect(), await server.connect()]
  await t.rejects(server.connect(), { name: 'ConnectionError', code: 'CONNECTION_CLOSED' })
  // A client that is dropped in the handshake tries two older versions of ApiVersions.
  t.match(server.errors, Array(3).fill({ error: { code: 'LIMIT_EXCEEDED' }, remoteAddress: '127.0.0.1' }))
  await first.close()
  for (const driver of [second, await eventually(server.connect)])
    t.equal(nameIn(await driver.request(named('a'))), 'a')
})

t.test('after close, no timer or socket is left, and the port is free', async (t) => {
  t.strictSame(leftAfterClose(), { status: 0, output: '' })
  const server = await startServer(t)
  const { port } = server
  await once(
    connectSocket(server.address)
      .on('error', () => {})
      .resume(),
    'connect',
  )
  t.match(await rejection(listen({ handlers: [], port })), { code: 'CONNECT_FAILED', message: `127.0.0.1:${port}` })
  await server.close()
  t.equal((await startServer(t, { port })).port, port)
})

t.test('bad options are refused by name', async (t) => {
  for (const options of [
    { port: 65536 },
    { host: '' },
    { maxConnections: 0 },
    { tls: {} },
    { tls: true },
    { principal: 'a' },
  ])
    t.equal((await rejection(listen({ handlers: [], ...options }))).path, Object.keys(options)[0])
  const { path, message } = await rejection(listen({ handlers: [], tls: { key: PASSWORD, cert: PASSWORD } }))
  t.strictSame([path, message.includes(PASSWORD)], ['tls', false])
})

t.test('a program that only connects loads neither the server nor the field tables', async (t) => {
  function loadedBy(entry) {
    const [files, sources] = [new Set([entry]), []]
    for (const file of files) {
      const code = readFileSync(file, 'utf8')
      for (const [, path] of code.matchAll(/^(?:import|export) (?:.* from )?"(\..*)"/gm))
        files.add(join(dirname(file), path))
      sources.push(...[...code.matchAll(/^\/\/ src\/(server|schemas\/fields)\//gm)].map(([, folder]) => folder))
    }
    return [...new Set(sources)].sort()
  }
  t.strictSame(loadedBy('dist/server/index.js'), ['schemas/fields', 'server'])
  for (const entry of ['dist/index.js', 'dist/node/index.js', 'dist/conn/index.js'])
    t.strictSame(loadedBy(entry), [], entry)
})
