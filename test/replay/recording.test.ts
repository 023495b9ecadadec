import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { connect as dial } from 'node:net'
import { join } from 'node:path'
import { encode, make, req } from 'kafka-wire'
import { readCapture } from 'kafka-wire/capture'
import { oauthBearer, plain, scramSha256 } from 'kafka-wire/conn'
import { connect } from 'kafka-wire/node'
import { DescribeConfigs, IncrementalAlterConfigs, SaslAuthenticate, SaslHandshake } from 'kafka-wire/schemas'
import { MockCluster, Proxy } from 'kafka-wire/testing'
import t from 'tap'
import { COMMAND, command, startServerCommand, temporaryFolder } from '../support/command.js'
import { eventually } from '../support/eventually.js'
import { startMock } from '../support/mock.js'
import { plain as withoutLoaders } from '../support/plain.js'

const SECRET = 'hunter2-hunter2'
const newFile = (t) => join(temporaryFolder(t), 'session.pcapng')
const framed = (text) => Buffer.concat([Buffer.of(0, 0, 0, text.length), Buffer.from(text)])
const setPassword = req.incrementalAlterConfigs(1, [
  { type: 'topic', name: 'orders', configs: { 'ssl.key.password': SECRET, 'retention.ms': '12345' } },
])

async function eventsIn(file) {
  const [capture, events] = [readCapture([readFileSync(file)]), []]
  for await (const event of capture) events.push(event)
  return Object.assign(events, { stats: capture.stats })
}

async function sendAndEnd(address, ...chunks) {
  const [host, port] = address.split(':')
  const socket = dial(Number(port), host).on('error', () => {})
  socket.resume().end(Buffer.concat(chunks))
  await new Promise((resolve) => socket.on('close', resolve))
}

for (const [name, host] of [
  ['mock', '127.0.0.1'],
  ['mock', '::1'],
  ['proxy', '127.0.0.1'],
]) {
  t.test(`the ${name} on ${host} records each frame as it passed`, async (t) => {
    const [record, passed] = [newFile(t), []]
    const options = { record, host, onEvent: (event) => passed.push([event.requestFrame, event.responseFrame]) }
    const topics = { orders: 1 }
    const target = await (name === 'mock'
      ? MockCluster.start({ ...options, topics })
      : Proxy.start((await startMock(t, { topics })).bootstrapServers, options))
    const driver = await connect(target.bootstrapServers)
    await driver.request(req.produce(9, 'orders', 0, [{ value: 'x'.repeat(300_000) }]))
    await driver.request(req.produce(9, 'orders', 0, [{ value: 'y' }], { acks: 0 }))
    await driver.request(req.fetch(12, 'orders', 0, 0))
    await target.close()
    await driver.close()

    const events = await eventsIn(record)
    const hex = (frames) => frames.map((frame) => frame && Buffer.from(frame).toString('hex'))
    t.equal(events.length, 4)
    t.ok(
      JSON.stringify(events.map(({ request, response }) => hex([request.frame, response?.frame]))) ===
        JSON.stringify(passed.map(hex)),
    )
    t.match(events[0].connection.server, /:9092$/)
    t.equal(statSync(record).mode & 0o777, 0o600)
  })
}

t.test('what is under TLS is recorded', async (t) => {
  const record = newFile(t)
  const mock = await MockCluster.start({ record, tls: true })
  await (await connect(mock.bootstrapServers, { tls: { ca: mock.ca } })).close()
  await mock.close()
  t.equal((await eventsIn(record))[0].request.api.name, 'ApiVersions')
})

/** Gives the recording of every way in which a secret may pass. */
async function recordSecrets(t, options) {
  const record = newFile(t)
  const sasl = { users: { alice: SECRET }, tokens: [SECRET] }
  const mock = await MockCluster.start({ record, sasl, topics: { orders: 1 }, ...options })
  const proxied = await Proxy.start((await startMock(t)).bootstrapServers, { record: `${record}.2`, ...options })
  const user = { username: 'alice', password: SECRET }
  mock.intercept(IncrementalAlterConfigs, () => ({ responses: [{ errorCode: 40, errorMessage: `not ${SECRET}` }] }))
  mock.intercept(DescribeConfigs, () => ({
    results: [{ configs: [{ name: 'a', value: SECRET, isSensitive: true, synonyms: [{ name: 'b', value: SECRET }] }] }],
  }))
  for (const mechanism of [plain(user), scramSha256(user), oauthBearer({ token: SECRET })]) {
    const driver = await connect(mock.bootstrapServers, { sasl: mechanism })
    await driver.request(setPassword)
    await driver.request(req.describeConfigs(4, [{ type: 'topic', name: 'orders' }]))
    await driver.close()
  }
  const token = `\0alice\0${SECRET}`
  const login = encode('me', 1, make(SaslAuthenticate, 2, { authBytes: Buffer.from(token) }))
  const change = Buffer.from(encode('me', 1, setPassword))
  const withByte = (frame, at, value) => Buffer.from(frame).fill(value, at, at + 1)
  const metadata = encode('me', 1, req.metadata(1, []))
  await sendAndEnd(
    mock.bootstrapServers,
    encode('me', 1, make(SaslHandshake, 0, { mechanism: 'PLAIN' })),
    framed(token),
  )
  for (const chunks of [
    [framed(token)],
    [withByte(login, 7, 9)],
    [metadata, withByte(change, 7, 9)],
    [withByte(change, 5, 127)],
    [withByte(change, 3, change[3] - 1)],
    [change.subarray(0, -1)],
    [withByte(metadata, 3, metadata[3] + login.length), login],
    [Buffer.from(`GET / HTTP/1.1\r\nAuthorization: Bearer ${SECRET}\r\n\r\n`)],
  ])
    await sendAndEnd(proxied.bootstrapServers, ...chunks)
  await Promise.all([mock.close(), proxied.close()])
  return { record, text: [record, `${record}.2`].map((file) => readFileSync(file, 'latin1')).join() }
}

t.test('no secret is in the bytes of a recording, unless it is asked for', async (t) => {
  const open = await recordSecrets(t, { recordSecrets: true })
  t.equal(open.text.split(SECRET).length - 1, 23, 'each is there when asked for')
  t.match(open.text, /n=alice,r=/)

  const { record, text } = await recordSecrets(t, {})
  t.notMatch(text, /hunter|alice|SCRAM|,p=|,s=/)
  const events = await eventsIn(record)
  t.strictSame(
    new Set(events.map(({ request, response }) => response.decoded && request.decoded.apiName)),
    new Set(['ApiVersions', 'IncrementalAlterConfigs', 'DescribeConfigs']),
  )
  t.strictSame(
    events[1].request.decoded.body.resources[0].configs.map(({ value }) => value),
    ['[hidden]', '12345'],
  )
  const cut = (await eventsIn(`${record}.2`)).filter(({ request }) => request?.frame.length < request?.size)
  t.ok(
    cut.some(({ request }) => request.api === IncrementalAlterConfigs && request.version === 9),
    'a frame that does not decode keeps its header',
  )
})

t.test('no file is overwritten, and a start that fails leaves none', async (t) => {
  const record = newFile(t)
  const { port } = (await startMock(t)).brokers[0]
  await t.rejects(MockCluster.start({ record, port }), /cannot listen/)
  t.notOk(existsSync(record))
  await t.rejects(MockCluster.start({ record: join(record, 'inner') }), /cannot be created: ENOENT/)
  writeFileSync(record, 'mine')
  t.match(await command(['serve', '--port', '0', '--record', record]), { status: 2, stderr: /exists, and is not/ })
  t.equal(readFileSync(record, 'utf8'), 'mine')
})

t.test('the commands leave a whole file at Ctrl-C', async (t) => {
  const files = [newFile(t), newFile(t)]
  const serve = await startServerCommand(t, ['serve', '--port', '0', '--record', files[0], '--secrets'])
  const proxy = await startServerCommand(t, ['proxy', '-b', serve.address, '--record', files[1]])
  const driver = await connect(proxy.address)
  t.teardown(() => driver.close())
  await driver.request(setPassword)
  t.match([await proxy.stop(), await serve.stop()], [{ status: 0 }, { status: 0 }])
  for (const file of files) {
    const events = await eventsIn(file)
    t.equal(events.at(-1).response.decoded.body.responses.length, 1)
    t.equal(events.stats.leftoverBytes, 0)
  }
  t.strictSame(
    files.map((file) => readFileSync(file).includes(SECRET)),
    [true, false],
  )
})

t.test('a disk that is full is reported at once and at the end, and what was written is whole', async (t) => {
  const record = newFile(t)
  const serve = [process.execPath, COMMAND, 'serve', '--port', '0', '--topic', 'orders', '--quiet', '--record', record]
  const child = spawn(...withoutLoaders('sh', '-c', 'ulimit -f 64 && exec "$@"', 'sh', ...serve))
  t.teardown(() => child.kill('SIGKILL'))
  let stderr = ''
  child.stderr.on('data', (chunk) => (stderr += chunk))
  const driver = await connect(await eventually(() => /is at (\S+)\. /.exec(stderr)[1]))
  await driver.request(req.produce(9, 'orders', 0, [{ value: 'x'.repeat(100_000) }]))
  await driver.close()
  await eventually(() => /error: the recording .* ends early, at \d+ bytes: EFBIG/.exec(stderr)[0])
  child.kill('SIGINT')
  t.equal((await once(child, 'close'))[0], 1)
  const events = await eventsIn(record)
  t.equal(events[0].request.api.name, 'ApiVersions')
  t.equal(events.stats.leftoverBytes, 0)
})
