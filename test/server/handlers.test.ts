import { spawnSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { BrokerError, make, req } from 'kafka-wire'
import { registerSchemas } from 'kafka-wire/inspect'
import { DeleteGroups, ErrorCode, FindCoordinator, Metadata, OffsetFetch, Produce } from 'kafka-wire/schemas'
import { handle } from 'kafka-wire/server'
import t from 'tap'
import { framed, versionsOf } from '../support/bytes.js'
import { COMMAND } from '../support/command.js'
import { refusesValue } from '../support/errors.js'
import { plain } from '../support/plain.js'
import { ServerMachine, nameIn, nameOf, named, produceOf } from '../support/server-machine.js'

const serving = (api, answer) =>
  new ServerMachine({ handlers: [handle(api, [api.minVersion, api.maxVersion], answer)] })
const throwing = (error) => () => {
  throw error
}

t.test('one body serves every version', async (t) => {
  const server = serving(Metadata, () => ({ clusterId: 'c', brokers: [{ host: 'h', port: 1, rack: 'r' }] }))
  for (const version of versionsOf(Metadata)) {
    const { clusterId, brokers } = await server.ask(req.metadata(version, ['a']))
    t.strictSame(
      [brokers[0].host, brokers[0].rack, clusterId],
      ['h', version < 1 ? null : 'r', version < 2 ? null : 'c'],
    )
  }
})

t.test("filling only another version's shape closes the connection, and names the field", async (t) => {
  const coordinator = { nodeId: 1, host: 'h', port: 1 }
  const coordinators = [{ key: 'g', ...coordinator }]
  const offsets = [{ name: 'a', partitions: [{ committedOffset: 1 }] }]
  for (const [request, body, field] of [
    [req.findCoordinator(3, 'group', 'g'), { coordinators }, /coordinators/],
    [req.findCoordinator(4, 'group', 'g'), coordinator, /coordinators/],
    [req.offsetFetch(7, 'g', 'all'), { groups: [{ groupId: 'g', topics: offsets }] }, /groups/],
    [req.offsetFetch(8, 'g', 'all'), { topics: offsets }, /groups/],
  ]) {
    const server = serving(request.api === OffsetFetch ? OffsetFetch : FindCoordinator, () => body)
    t.equal(await server.ask(request), undefined)
    t.match(server.state, { name: 'EncodeError', message: field })
  }
  const both = serving(FindCoordinator, () => ({ ...coordinator, coordinators }))
  t.equal((await both.ask(req.findCoordinator(3, 'group', 'g'))).host, 'h')
  t.equal((await both.ask(req.findCoordinator(4, 'group', 'g'))).coordinators[0].host, 'h')
})

t.test("a BrokerError becomes the API's error response", async (t) => {
  const server = serving(Produce, throwing(new BrokerError(ErrorCode.POLICY_VIOLATION, { errorMessage: 'not today' })))
  t.hasStrict((await server.ask(produceOf(1))).responses, [
    { name: 'a', partitionResponses: [{ index: 0, errorCode: 44, errorMessage: 'not today', baseOffset: -1n }] },
  ])
  t.hasStrict((await server.ask({ ...produceOf(1), version: 3 })).responses[0].partitionResponses, [{ errorCode: 44 }])
  t.equal(server.state, 'open')
})

t.test('anything else closes the connection', async (t) => {
  const bug = new TypeError('a bug')
  for (const [answer, expected] of [
    [throwing(bug), bug],
    [throwing('text'), { message: 'text' }],
    [() => {}, { name: 'EncodeError', message: /DeleteGroups gave none/ }],
    [() => ({ result: [] }), { code: 'UNKNOWN_FIELD', path: 'result' }],
  ]) {
    const server = serving(DeleteGroups, answer)
    t.equal(await server.ask(named('a')), undefined)
    t.match(server.state, expected)
  }
})

t.test('acks 0 gets no response, and an error closes the connection', async (t) => {
  const server = new ServerMachine()
  t.strictSame((await server.send(produceOf(1, 0), named('a')).run()).bodies().map(nameIn), ['a'])
  const silent = serving(Produce, () => {})
  t.strictSame([await silent.ask(produceOf(1, 0)), silent.state], [undefined, 'open'])
  for (const answer of [
    throwing(new BrokerError(6)),
    () => ({ responses: [{ partitionResponses: [{ errorCode: 6 }] }] }),
  ]) {
    const failing = serving(Produce, answer)
    t.equal(await failing.ask(produceOf(1, 0)), undefined)
    t.match(failing.state, { errorCode: 6 })
  }
})

t.test("it reads what Java's reader does, and no more", async (t) => {
  const read = (hex) => new ServerMachine().receive(framed(`002a 0000 00000001 ffff ${hex}`))
  const [{ request }] = read('00000001 0001 ff 0102').take('request')
  t.strictSame(
    [nameOf(request), request.deviations.map(({ code }) => code)],
    ['\ufffd', ['INVALID_UTF8', 'TRAILING_BYTES']],
  )
  t.match(read('00000001 ffff').state, { name: 'DecodeError' }, 'a null name')
  for (const hex of ['', '00', '0012', '001200', '0012 0063 00'])
    t.match(new ServerMachine().receive(framed(hex)).state, { name: 'DecodeError' }, `a frame of "${hex}"`)
  t.match(new ServerMachine({ maxElements: 1 }).send(req.deleteGroups(2, ['a', 'b'])).state, { code: 'LIMIT_EXCEEDED' })
})

t.test('a request is settled once, and a bad body leaves it pending', async (t) => {
  const server = new ServerMachine().send(named('a'))
  const [event] = server.take('request')
  refusesValue(t, () => server.respond(event, { results: 1 }), 'results')
  server.respond(event)
  refusesValue(t, () => server.respond(event), 'id')
  t.strictSame(server.bodies().map(nameIn), ['a'])
})

t.test("users' own schemas", async (t) => {
  // Inside the package, so that the generated code finds `kafka-wire/runtime` by name.
  mkdirSync('.cache', { recursive: true })
  const out = resolve(mkdtempSync('.cache/served-'))
  t.teardown(() => rmSync(out, { recursive: true }))
  spawnSync(...plain(process.execPath, COMMAND, 'gen', 'test/gen/schemas', '--out', out))
  const generated = await import(pathToFileURL(join(out, 'index.ts')).href)
  const { Ping } = generated

  const masks = []
  const server = serving(Ping, ({ body }) => (masks.push(body.mask), { items: [{}, {}] }))
  t.hasStrict((await server.ask(req.apiVersions(3))).apiKeys[1], { apiKey: 1000, minVersion: 0, maxVersion: 3 })
  for (const version of versionsOf(Ping))
    t.equal((await server.ask(make(Ping, version, { mask: version }))).items.length, 2)
  t.strictSame(masks, [0, 1, 2, 3])

  const refusing = () => serving(Ping, throwing(new BrokerError(42)))
  const unregistered = refusing()
  await unregistered.ask(make(Ping, 0, {}))
  t.match(unregistered.state, { message: /registerSchemas/ }, 'an error response needs the field tables')
  registerSchemas(generated)
  const registered = refusing()
  await registered.ask(make(Ping, 0, {}))
  t.match(registered.state, { errorCode: 42 }, 'which show that this one has no place for a code')
})
