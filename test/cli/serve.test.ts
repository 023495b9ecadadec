// What a test in another language needs of `serve`.

import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync, writeFileSync } from 'node:fs'
import { request } from 'node:http'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { text } from 'node:stream/consumers'
import { req, rsp } from 'kafka-wire'
import { plain as plainLogin, scramSha256 } from 'kafka-wire/conn'
import t from 'tap'
import { COMMAND, command, startServerCommand, temporaryFolder } from '../support/command.js'
import { driverOf } from '../support/mock.js'
import { plain } from '../support/plain.js'

t.test('a test drives it over stdin, and it ends with that', async (t) => {
  const flags =
    'serve --port 0 --control --tls --client-auth required --brokers 2 --first-node-id 0 --topic a --clock manual --no-fetch-sessions'
  const child = spawn(...plain(process.execPath, COMMAND, ...flags.split(' ')))
  t.teardown(() => child.kill('SIGKILL'))
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]()
  const read = async () => JSON.parse((await lines.next()).value)
  const send = (line) => (child.stdin.write(`${line}\r\n\n`), read())
  const call = (...args) => send(JSON.stringify(args))

  const mock = await read()
  t.match(mock.brokers, [{ nodeId: 0 }, { nodeId: 1 }])
  const driver = await driverOf(t, mock, { tls: { ca: mock.ca, ...(await call('issueCertificate', 'me')).result } })
  t.strictSame(await send('\ufeff["produce", "a", 0, [{"value": "seeded"}]]'), { result: '0' })
  t.match(await call('records', 'a'), { result: [{ offset: '0', value: btoa('seeded'), key: null }] })
  t.strictSame(await call('inject', 'fetch,error=NOT_LEADER_OR_FOLLOWER'), { result: null })
  const fetch = req.fetch(12, 'a', 0, 0)
  t.equal(rsp.fetched(fetch, await driver.request(fetch))[0].error.errorCode, 6)
  t.equal((await driver.request({ ...fetch, body: { ...fetch.body, sessionEpoch: 0 } })).sessionId, 0)
  await call('stopBroker', 1)
  t.equal((await driver.request(req.metadata(12, []))).brokers.length, 1)
  await call('advanceTime', 8 * 86_400_000)
  t.strictSame(await call('records', 'a'), { result: [] })

  t.match(await call('stopBroker', 7), { error: /7 is not one of the brokers 0, 1/ })
  t.match(await call('constructor'), { error: /'constructor' is not one of addBroker/ })
  t.match(await send('{"reset": []}'), { error: /a line is a list/ })
  t.match(await send('reset'), { error: /JSON/ })
  child.stdin.end()
  t.strictSame(await once(child, 'close'), [0, null])
})

t.test('users, ACLs, settings and a saved authority', async (t) => {
  const file = join(temporaryFolder(t), 'ca.pem')
  const flags =
    'serve --port 0 --user admin:a:b --user bob:b --enforce-acls --super-user User:admin --config num.partitions=4'
  const { address } = await startServerCommand(t, [...flags.split(' '), '--tls-ca-out', file])
  const create = async (username, password) => {
    const options = { tls: { ca: readFileSync(file) }, sasl: scramSha256({ username, password }) }
    return (
      await (await driverOf(t, { bootstrapServers: address }, options)).request(req.createTopics(7, [{ name: 'a' }]))
    ).topics[0]
  }
  t.match(
    [await create('bob', 'b'), await create('admin', 'a:b')],
    [{ errorCode: 29 }, { errorCode: 0, numPartitions: 4 }],
  )
})

t.test("a broker's file, and the controls over HTTP", async (t) => {
  const file = join(temporaryFolder(t), 'server.properties')
  const lines = [
    'listeners=SASL_PLAINTEXT://0.0.0.0:9092',
    'sasl.enabled.mechanisms=PLAIN',
    'listener.name.sasl_plaintext.plain.sasl.jaas.config=\\',
    '  org.apache.kafka.common.security.plain.PlainLoginModule required user_a="hunter2";',
    'num.io.threads=8',
  ]
  writeFileSync(file, lines.join('\r\n'))
  const flags = '--port 0 --brokers 2 --topic a --control-port 0'.split(' ')
  const { address, stop, output } = await startServerCommand(t, ['serve', '--properties', file, ...flags])
  const [url] = /http:\S+/.exec(output().stderr)
  const send = async (path, options, body) => {
    const [response] = await once(request(url + path, options).end(body), 'response')
    return { status: response.statusCode, ...JSON.parse(await text(response)) }
  }
  const post = (path, body, headers) => send(path, { method: 'POST', headers }, body)
  const driver = await driverOf(
    t,
    { bootstrapServers: address },
    { sasl: plainLogin({ username: 'a', password: 'hunter2' }) },
  )
  const liveCount = async () => (await driver.request(req.metadata(12, ['a']))).brokers.length

  t.match(await (await fetch(url)).json(), {
    result: { bootstrapServers: address, listeners: [{ nodeId: 1 }, { nodeId: 2 }] },
  })
  for (const headers of [
    { origin: 'http://page.invalid' },
    { origin: 'null' },
    { referer: 'http://page.invalid/' },
    { 'sec-fetch-site': 'same-origin' },
    { host: 'rebound.invalid' },
    { host: '127.0.0.1.rebound.invalid:80' },
  ]) {
    t.match(await post('/stopBroker', '[2]', headers), { status: 403 })
    t.match(await send('/requests', { headers }), { status: 403 })
  }
  t.match(await send('/reset'), { status: 405, error: 'call reset with POST' })
  t.equal(await liveCount(), 2)
  t.strictSame(await post('/stopBroker', '[2]'), { status: 200, result: null })
  t.equal(await liveCount(), 1)

  const metadata = {
    apiName: 'Metadata',
    version: 12,
    nodeId: 1,
    connectionId: 1,
    body: { topics: [{ name: 'a' }] },
    response: { topics: [{ name: 'a', errorCode: 0 }] },
  }
  t.match(await post('/requests', '["metadata"]'), { result: [metadata, metadata] })
  t.match(
    (await send('/requests')).result.find(({ apiName }) => apiName === 'SaslAuthenticate'),
    { body: { authBytes: /hidden/ } },
  )
  const waiting = post('/waitForRecords', '["a", 1]')
  t.match(await post('/produce', '["a", 0, [{"value": "v"}]]'), { result: '0' })
  t.match(await waiting, { result: [{ value: btoa('v') }] })
  await post('/clearRequests')
  await post('/inject', '["produce,tamper=responses.(count)=100"]')
  await t.rejects(driver.request(req.produce(9, 'a', 0, [{ value: 'sent' }])), /responses/)
  t.match(await send('/requests'), { result: [{ apiName: 'Produce', response: null, responseError: /responses/ }] })
  t.match(await post('/sentRecords', '["a"]'), { result: [{ value: btoa('sent'), request: { connectionId: 1 } }] })
  t.match(await post('/stopBroker', '[7]'), { status: 400, error: /7 is not one of the brokers/ })
  t.match(await post('/stopBroker', '2'), { status: 400, error: /a list of the arguments/ })
  t.match(await post('/constructor'), { status: 404, error: /is not one of addBroker/ })
  t.match(await post('/reset', Buffer.alloc(17 << 20)), { status: 413 })
  t.match(await command(['serve', '--port', '0', '--control-port', new URL(url).port]), {
    status: 1,
    stderr: /--control-port cannot listen/,
  })

  const { status, stdout, stderr } = await stop()
  t.equal(status, 0)
  t.match(stderr, /127.0.0.1 only.*: listeners\n.*: num.io.threads\nBroker 1 has SASL_PLAINTEXT .* on 127.0.0.1:/)
  t.notMatch(stdout + stderr, /hunter2/)
})

t.test('a wrong flag is named, and no password', async (t) => {
  for (const [flags, stderr] of [
    ['--user hunter2', /^error: give --user NAME:PASSWORD\n/],
    ['--config nope=1', /no setting nope/],
    ['--super-user User:a', /needs --enforce-acls/],
    ['--tls', /add --tls-ca-out or --control/],
  ])
    t.match(await command(['serve', '--port', '0', ...flags.split(' ')]), { status: 2, stderr }, flags)
})
