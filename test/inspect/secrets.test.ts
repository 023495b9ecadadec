import { inspect } from 'node:util'
import { FrameReader, decodeBatches, encode, encodeBatch, encodeChunks, encodeResponse, req } from 'kafka-wire'
import { Conversation } from 'kafka-wire/capture'
import { plain } from 'kafka-wire/conn'
import { explain, toJson } from 'kafka-wire/inspect'
import { DescribeDelegationToken, apis, fieldsOf } from 'kafka-wire/schemas'
import t from 'tap'
import { mayHoldSecrets } from '../../src/codec/secret-messages.js'
import { allocateFrame, passing, recyclerOf } from '../../src/common/spare-frames.js'
import { isSecret } from '../../src/inspect/secrets.js'
import { BROKER_CONFIG_DEF } from '../../src/mock/configs/config-defs.js'
import { hex, utf8 } from '../support/bytes.js'
import { command } from '../support/command.js'
import { driverOf, startMock, startProxy } from '../support/mock.js'

const PASSWORD = 'hunter2-hunter2'
const secret = utf8(PASSWORD)
const exposes = (bytes) => Buffer.from(structuredClone(bytes).buffer).includes(PASSWORD)
const smallFrame = () => encode('c', 1, req.apiVersions(0))
const setting = (name) => req.incrementalAlterConfigs(1, [{ type: 'broker', name: 1, configs: { [name]: PASSWORD } }])
const framed = (text) => Buffer.concat([Uint8Array.of(0, 0, 0, text.length), utf8(text)])

/** As text, as hex, or as the numbers that `console.log` prints for bytes. */
function shows(value) {
  const text = (typeof value === 'string' ? value : inspect(value, { depth: 9, maxArrayLength: null })).replace(
    /\s/g,
    '',
  )
  return ['hunter2', hex(secret.subarray(0, 6)), secret.subarray(0, 6).join()].some((form) => text.includes(form))
}

t.test('each API that has a secret field is known to', async (t) => {
  const hasSecret = (fields) =>
    fields.some(
      ({ name, type, fields: inner }) =>
        (inner && hasSecret(inner)) || (type !== 'float64' && isSecret(name, { isSensitive: true })),
    )
  const secretApis = apis.filter((api) => hasSecret([...fieldsOf(api.request), ...fieldsOf(api.response)]))
  t.ok(secretApis.length > 10)
  t.strictSame(
    secretApis.map(({ name }) => name).filter((name) => !mayHoldSecrets(name)),
    [],
  )
})

t.test("each setting that Kafka's jars type as a password is hidden", async (t) => {
  const names = Object.keys(BROKER_CONFIG_DEF).filter((name) => BROKER_CONFIG_DEF[name].type === 'password')
  t.ok(names.includes('sasl.oauthbearer.assertion.private.key.passphrase') && names.length >= 10)
  for (const request of names.flatMap((name) => [name, `listener.name.a.${name}`]).map(setting))
    t.notOk(
      shows(toJson(request.api.request, request.body)) || shows(explain(encode('c', 1, request))),
      request.body.resources[0].configs[0].name,
    )
})

t.test('no secret lies in the buffer of another result', async (t) => {
  const upsertion = { user: 'u', mechanism: 'SCRAM-SHA-256', iterations: 4096, salt: secret, saltedPassword: secret }
  const token = { api: DescribeDelegationToken, version: 3, correlationId: 1 }
  const login = req.saslAuthenticate(2, secret)
  const ways = {
    SaslAuthenticate: () => encode('c', 1, login),
    'in chunks': () => encodeChunks('c', 1, login),
    'a body alone': () => login.api.request.encode(login.body, 2),
    'SCRAM credentials': () => encode('c', 1, req.alterUserScramCredentials(0, { upsertions: [upsertion] })),
    'a setting': () => encode('c', 1, setting('ssl.key.password')),
    'a delegation token': () => encodeResponse(token, { tokens: [{ hmac: secret }] }),
    'a frame that comes in pieces': () => {
      const [reader, frame] = [new FrameReader(), encode('c', 1, login)]
      return [reader.push(frame.subarray(0, 9)), reader.push(frame.subarray(9))]
    },
    'a captured frame': () => new Conversation().push(0, encode('c', 1, login), 0),
    "Node's pool": () => Buffer.from(PASSWORD),
  }
  const gzipped = encodeBatch([{ value: 'v' }], { compression: 'gzip' })
  const others = () => [smallFrame(), encodeBatch([{}]), decodeBatches(gzipped).batches[0].records[0].value]
  for (const [name, handleSecret] of Object.entries(ways)) {
    const before = others()
    handleSecret()
    t.notOk([...before, ...others()].some(exposes), name)
  }
})

t.test('a buffer that is used again has nothing of its earlier frame past the new one', async (t) => {
  const first = allocateFrame(200_000).fill(7)
  recyclerOf(passing(first))()
  const second = allocateFrame(150_000)
  t.equal(second.buffer, first.buffer)
  t.notOk(new Uint8Array(second.buffer, second.length).includes(7))
})

t.test('a login leaves its password in no shared buffer, and in no log of what was recorded', async (t) => {
  for (const SaslHandshake of [0, 1]) {
    const events = []
    const onEvent = (event) => events.push(event)
    const mock = await startMock(t, { sasl: { users: { u: PASSWORD } }, onEvent })
    const proxy = await startProxy(t, mock.bootstrapServers, { onEvent })
    const before = smallFrame()
    const sasl = plain({ username: 'u', password: PASSWORD })
    const driver = await driverOf(t, proxy, { sasl, maxVersions: { SaslHandshake } })
    await driver.request(setting('ssl.key.password'))
    await driver.close()
    t.notOk([before, smallFrame()].some(exposes), `SaslHandshake v${SaslHandshake}`)
    const requests = [...mock.requests, ...proxy.requests]
    t.notOk(shows([events, requests]))
    const { body } = requests.at(-1)
    t.notOk(shows(body.resources[0].configs[0]), 'nor in a part of a body')
    t.equal(body.resources[0].configs[0].value, PASSWORD, 'which a test can still read')
    t.equal(
      requests.some(({ apiName }) => apiName === 'SaslAuthenticate'),
      SaslHandshake === 1,
    )
  }
  const conversation = new Conversation()
  const captured = [...conversation.push(0, encode('c', 1, req.saslAuthenticate(2, secret)), 0), ...conversation.end()]
  t.strictSame([captured.length, shows(captured)], [1, false])
})

t.test('a token with no header is hidden', async (t) => {
  const tokens = [
    `\0u\0${PASSWORD}`,
    `\0Admin\0${PASSWORD}`,
    `\0A\0${PASSWORD}`,
    `n,,\x01auth=Bearer ${PASSWORD}\x01\x01`,
  ]
  for (const token of tokens.map(framed))
    t.strictSame(
      [false, true].map((secrets) => shows(explain(token, undefined, { secrets }))),
      [false, true],
    )
  const frames = Buffer.concat([encode('c', 1, req.saslHandshake(0, 'PLAIN')), framed(tokens[0]), smallFrame()])
  for (const flags of [[], ['--explain'], ['--explain', '--json']]) {
    const result = await command(['decode', ...flags], frames)
    t.match(result, { status: 0, stdout: /saslToken.*\[hidden\].*(ApiVersions|"value":18)/s })
    t.notOk(shows(result.stdout + result.stderr))
  }
})
