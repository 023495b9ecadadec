import { once } from 'node:events'
import { createServer as createHttpServer } from 'node:http'
import { createServer } from 'node:net'
import { inspect } from 'node:util'
import { KafkaWireError, req } from 'kafka-wire'
import { connect } from 'kafka-wire/node'
import t from 'tap'
import { framed, range } from '../support/bytes.js'
import { runScript } from '../support/run-script.js'
import { listen, rejection, scriptedServer } from '../support/servers.js'

t.test('what is not a broker is named', async (t) => {
  const cases = [
    [createHttpServer(), {}, /looks like HTTP/],
    [createHttpServer(), { tls: true }, /does not use TLS/],
    [createServer(), { operationTimeoutMs: 100 }, /accepted the connection and is silent/],
    [createServer(), { tls: true, connectTimeoutMs: 50, connectMaxRetries: 1 }, /2 attempts: no connection in 50 ms/],
    [createServer((socket) => socket.end()), {}, /in the handshake.*may expect TLS/],
    [createServer((socket) => socket.write(framed('00000063'))), {}, /correlation id 99/],
    [scriptedServer(), { maxFrameBytes: 100 }, /above the limit of 100/],
  ]
  for (const [server, options, message] of cases) {
    const error = await rejection(connect(await listen(t, server), options))
    t.ok(error instanceof KafkaWireError)
    t.match(error.message, message)
  }
})

t.test('a port that opens late is reached by the retries', async (t) => {
  const server = scriptedServer(() => ({}))
  const address = await listen(t, server)
  await once(server.close(), 'close')
  t.match(await rejection(connect(address, { connectMaxRetries: 0 })), {
    code: 'CONNECT_FAILED',
    message: /ECONNREFUSED 127.0.0.1/,
  })
  let attempts = 0
  async function mapAddress(broker) {
    t.strictSame(broker, { host: 'broker.invalid', port: 9092 })
    if (++attempts === 3) await once(server.listen(address.port, address.host), 'listening')
    return `${address.host}:${address.port}`
  }
  await (await connect(' broker.invalid:9092 ', { mapAddress })).close()
  t.equal(attempts, 3)
})

t.test('bad addresses and options show no secret', async (t) => {
  for (const address of [
    'localhost',
    'kafka://me:hunter2@localhost:9092',
    'a:1,b:2',
    '::1:9092',
    'localhost:0',
    'localhost:65536',
    9092,
  ]) {
    const error = await rejection(connect(address))
    t.ok(error.path === 'address' && !inspect(error).includes('hunter2'), error.message)
  }
  for (const tls of [{ key: 'hunter2' }, { key: 'x', passphrase: 1234567 }, 'hunter2']) {
    const error = await rejection(connect('127.0.0.1:1', { tls }))
    t.ok(error.path === 'tls' && !/hunter2|1234567/.test(inspect(error)), error.message)
  }
  t.match(await rejection(connect('127.0.0.1:1', { tls: { pfx: Buffer.of(1), ca: 'x' } })), { path: 'tls.pfx' })
  t.match(await rejection(connect('127.0.0.1:1', { ssl: true })), { code: 'UNKNOWN_FIELD' })
  const mapAddress = (broker) => (t.strictSame(broker, { host: '::1', port: 9092 }), 'no port')
  t.match(await rejection(connect('[::1]:9092', { mapAddress })), { path: 'mapAddress()' })
})

t.test('a peer that does not read holds the writes back', async (t) => {
  const driver = await connect(
    await listen(
      t,
      scriptedServer((_, socket) => (socket.pause(), {})),
    ),
  )
  await driver.request(req.metadata(12, []))
  const request = req.produce(9, 'a', 0, [{ value: new Uint8Array(1 << 20) }])
  const errors = Promise.all(range(1, 100).map(() => rejection(driver.request(request))))
  await driver.request(request, { signal: AbortSignal.timeout(200) }).catch(() => {})
  await driver.close()
  const sent = (await errors).filter(({ mayHaveBeenApplied }) => mayHaveBeenApplied).length
  t.ok(sent > 0 && sent < 50, `${sent} of 100 MiB left the driver`)
})

t.test('a closed driver leaves no socket or timer, and what it wrote arrives', async (t) => {
  let produced = 0
  const server = scriptedServer(({ apiName }) => void (produced += apiName === 'Produce'))
  const { port } = await listen(t, server)
  const ended = once(server, 'connection').then(([socket]) => once(socket, 'close'))
  t.strictSame(await runScript('test/support/closes-a-driver.ts', port), {
    status: 0,
    stdout: 'left open: \n',
    stderr: '',
  })
  await ended
  t.equal(produced, 3)
})

t.test('security that is given in the address is refused', async (t) => {
  for (const key of ['tls', 'ssl', 'sasl'])
    await t.rejects(connect({ host: '127.0.0.1', port: 1, [key]: {} }), {
      code: 'INVALID_VALUE',
      path: `address.${key}`,
    })
})
