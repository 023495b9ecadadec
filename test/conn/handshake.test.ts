import { createHash, createHmac, pbkdf2Sync } from 'node:crypto'
import { inspect } from 'node:util'
import { Versions, req } from 'kafka-wire'
import { oauthBearer, plain, scramSha256, scramSha512 } from 'kafka-wire/conn'
import { Fetch, Metadata, ShareFetch } from 'kafka-wire/schemas'
import t from 'tap'
import { framed, hex, text, utf8 } from '../support/bytes.js'
import { refusesValue } from '../support/errors.js'
import { Machine, ONE_STEP, versionsBody } from '../support/machine.js'

const refusal = (maxVersion) => ({
  errorCode: 35,
  apiKeys: maxVersion === undefined ? [] : [{ apiKey: 18, maxVersion }],
})
const SECRET = { username: 'a,b=c', password: 'hunter2,=é' }

t.test('clientId and clientSoftware', async (t) => {
  t.hasStrict(new Machine().sent(), [
    { clientId: 'kafka-wire', body: { clientSoftwareName: 'kafka-wire', clusterId: null, nodeId: -1 } },
  ])
  const options = { clientId: null, clientSoftware: { name: 'app', version: '2.0' } }
  t.hasStrict(new Machine(options).sent(), [
    { clientId: null, body: { clientSoftwareName: 'app', clientSoftwareVersion: '2.0' } },
  ])
})

t.test('after error 35 it asks again at the version offered, and only ever a lower one', async (t) => {
  const machine = new Machine()
  t.strictSame(
    [refusal(3), refusal(), versionsBody()].map((body) => machine.answerNext(body).version),
    [5, 3, 0],
  )
  t.strictSame(machine.summary(), ['ready'])
  for (const offers of [[5], [9], [2, 2], [0, undefined]]) {
    const stubborn = new Machine()
    for (const offer of offers) stubborn.answerNext(refusal(offer))
    t.match(stubborn.failure(), { code: 'UNSUPPORTED_VERSION', message: /no lower one/ })
  }
  const unwilling = new Machine()
  unwilling.answerNext({ errorCode: 42 })
  t.match(unwilling.failure(), { code: 'BROKER_ERROR', cause: { errorCode: 42 } })
})

t.test('versions skips ApiVersions, and maxVersions caps them', async (t) => {
  const versionsWith = (maxVersions) =>
    new Machine({ versions: Versions.release('4.4'), maxVersions }).events()[0].versions
  t.strictSame(new Machine({ versions: Versions.release('4.4') }).sent(), [])
  const highest = (versions) => [Fetch, Metadata, ShareFetch].map((api) => versions.range(api)?.max)
  t.strictSame(highest(versionsWith()), [18, 13, 2])
  t.strictSame(highest(versionsWith({ Fetch: 11, Metadata: 99, ShareFetch: 0 })), [11, 13, undefined])
  t.strictSame(highest(versionsWith('2.8')), [12, 11, undefined])
  t.equal(new Machine({ maxVersions: '2.8' }).sent()[0].version, 3)
})

t.test('requiredFeatures is checked before any credential is asked for', async (t) => {
  const requiredFeatures = { apis: { Fetch: 13 }, features: { 'transaction.version': 2 } }
  const lacking = new Machine({ requiredFeatures, sasl: ONE_STEP })
  lacking.answerNext(versionsBody({ Fetch: 12 }))
  t.strictSame(lacking.sent(), [])
  t.match(lacking.failure(), {
    code: 'MISSING_FEATURE',
    message: 'the broker lacks Fetch v13 (it has up to v12), and transaction.version at 2 (it has 0)',
  })
  const fit = new Machine({ requiredFeatures })
  fit.answerNext(versionsBody({ Fetch: 13 }, { 'transaction.version': 2 }))
  t.strictSame(fit.summary(), ['ready'])
})

/** Runs a mechanism against `server`, which maps each token to a SaslAuthenticate body. Gives the last event. */
async function authenticate(sasl, server) {
  const machine = new Machine({ sasl })
  machine.answerNext(versionsBody())
  machine.answerNext({})
  for (;;) {
    const event = machine.events().at(-1)
    if (event.type !== 'credentials') return event
    await (async () => event.ask())().then(
      (step) => machine.connection.handleCredentials(step, 0),
      (error) => machine.connection.handleCredentialsError(error),
    )
    for (const request of machine.sent()) machine.answer(request, server(text(request.body.authBytes)))
  }
}

/** The server's side of RFC 5802, on Node's own crypto. `spoil` may change either of its messages. */
function scramServer(hash, spoil = (message) => message) {
  const hmac = (key, data) => createHmac(hash, key).update(data).digest()
  const salted = pbkdf2Sync(SECRET.password, 'salt', 4096, hash === 'sha256' ? 32 : 64, hash)
  let transcript, nonce
  return (token) => {
    if (transcript === undefined) {
      const [, greeting, own] = /^n,,(n=a=2Cb=3Dc,r=([^,]{24,}))$/.exec(token)
      const challenge = spoil(`r=${(nonce = `${own}%server`)},s=${btoa('salt')},i=4096`)
      transcript = `${greeting},${challenge}`
      return { authBytes: utf8(challenge) }
    }
    const signed = `${transcript},c=biws,r=${nonce}`
    const key = hmac(salted, 'Client Key')
    const proof = hmac(createHash(hash).update(key).digest(), signed).map((byte, index) => byte ^ key[index])
    if (token !== `c=biws,r=${nonce},p=${proof.toString('base64')}`) return { errorCode: 58, errorMessage: 'bad proof' }
    return { authBytes: utf8(spoil(`v=${hmac(hmac(salted, 'Server Key'), signed).toString('base64')}`)) }
  }
}

t.test("SCRAM echoes the nonce exactly, escapes only the user name, and checks the server's signature", async (t) => {
  t.equal((await authenticate(scramSha256(SECRET), scramServer('sha256'))).type, 'ready')
  t.equal(
    (
      await authenticate(
        scramSha512(async () => SECRET),
        scramServer('sha512'),
      )
    ).type,
    'ready',
  )
  const spoilers = [
    [/^v=.{4}/, 'v=AAAA', /signature is wrong/],
    [/^v=.*/, '', /signature is wrong/],
    [/^v=.*/, 'e=other-error', /refused.*other-error/],
    [/^r=.{4}/, 'r=~~~~', /nonce/],
    [/i=4096/, 'i=1', /1 SCRAM iterations/],
    [/i=4096/, 'i=2000000000', /iterations/],
    [/,s=/, ',s=!', /malformed/],
    [/^r=/, 'm=must,r=', /malformed/],
  ]
  for (const [from, to, message] of spoilers) {
    const { error } = await authenticate(
      scramSha256(SECRET),
      scramServer('sha256', (sent) => sent.replace(from, to)),
    )
    t.match(error, { code: 'AUTHENTICATION_FAILED', phase: 'authenticating', message })
    t.notMatch(inspect(error, { depth: 9 }), 'hunter2')
  }
  const { error } = await authenticate(scramSha256({ ...SECRET, password: 'wrong' }), scramServer('sha256'))
  t.match(error, { message: /refused the SCRAM-SHA-256 credentials.*bad proof/, cause: { errorCode: 58 } })
})

t.test('PLAIN and OAUTHBEARER', async (t) => {
  const tokens = []
  const recording = (reply) => (token) => (tokens.push(token), { authBytes: utf8(reply) })
  await authenticate(plain(SECRET), recording(''))
  await authenticate(oauthBearer({ token: async () => 'a.b-c.', extensions: { cluster: 'c 1' } }), recording(''))
  const { error } = await authenticate(oauthBearer({ token: 'hunter2' }), recording('{"status":"invalid_token"}'))
  t.strictSame(tokens, [
    '\0a,b=c\0hunter2,=é',
    'n,,\x01auth=Bearer a.b-c.\x01cluster=c 1\x01\x01',
    'n,,\x01auth=Bearer hunter2\x01\x01',
    '\x01',
  ])
  t.match(error.message, /refused the token.*invalid_token/)

  refusesValue(t, () => plain({ username: 'a', password: undefined }), 'password')
  refusesValue(t, () => plain({ username: 'a\0b', password: 'c' }), 'username')
  refusesValue(t, () => scramSha256({ user: 'a', password: 'c' }), 'user')
  refusesValue(t, () => oauthBearer({ token: 'Bearer hunter2' }), 'token', /^(?!.*hunter2)/)
  refusesValue(t, () => oauthBearer({ token: 'a', extensions: { b: '\x01auth=c' } }), 'extensions.b')
})

t.test("the caller's own mechanism, and one that fails", async (t) => {
  const counting = (left) => ({
    bytes: utf8(`${left}`),
    next: async (reply) => (text(reply) === 'more' ? counting(left - 1) : undefined),
  })
  const tokens = []
  const server = (token) => (tokens.push(token), { authBytes: utf8(token === '0' ? 'done' : 'more') })
  t.equal((await authenticate({ name: 'COUNT', start: () => counting(2) }, server)).type, 'ready')
  t.strictSame(tokens, ['2', '1', '0'])

  const cause = new Error('hunter2 was not accepted')
  const { error } = await authenticate(plain(() => Promise.reject(cause)))
  t.ok(error.code === 'CREDENTIALS_FAILED' && error.cause === cause && !error.message.includes('hunter2'))
  t.match((await authenticate({ name: 'BAD', start: () => ({ bytes: 'text' }) })).error.message, /Uint8Array/)
})

t.test('a refused mechanism', async (t) => {
  for (const [body, message] of [
    [{ errorCode: 33, mechanisms: ['A', 'B'] }, /lacks the mechanism 'ONE', and has 'A', 'B'/],
    [{ errorCode: 34 }, /does not use SASL/],
  ]) {
    const machine = new Machine({ sasl: ONE_STEP, keepaliveIntervalMs: 1 })
    machine.answerNext(versionsBody())
    t.equal(machine.at(99).answerNext(body).apiName, 'SaslHandshake', 'no second ApiVersions comes before it')
    t.match(machine.failure(), { code: 'AUTHENTICATION_FAILED', message })
  }
})

t.test('after SaslHandshake v0 the tokens go bare, and a close is a refusal', async (t) => {
  for (const isAccepted of [true, false]) {
    const machine = new Machine({ sasl: ONE_STEP })
    machine.answerNext(versionsBody({ SaslHandshake: 0 }))
    machine.answerNext({})
    machine.connection.handleCredentials(machine.events()[0].ask(), 0)
    t.strictSame(machine.frames().map(hex), ['0000000101'])
    if (isAccepted) machine.receive(framed(''))
    else machine.connection.handleClose()
    t.strictSame(machine.summary(), [isAccepted ? 'ready' : 'closed AUTHENTICATION_FAILED'])
  }
})

t.test('printing shows no secret', async (t) => {
  const machine = new Machine({ sasl: plain(SECRET) })
  machine.send(req.saslAuthenticate(2, utf8('hunter2')))
  t.notMatch(
    inspect([machine.connection, plain(SECRET), oauthBearer({ token: 'hunter2' })], { depth: 9, showHidden: true }),
    /hunter2|104, 117/,
  )
})
