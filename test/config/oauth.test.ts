// Tokens from an endpoint. Its TLS, and what Apache Kafka makes of the tokens, are in `security.real.ts`.
// Java judges the requests in `logins.real.ts`.

import { execFile } from 'node:child_process'
import { createServer } from 'node:http'
import { text as readText } from 'node:stream/consumers'
import { pathToFileURL } from 'node:url'
import { inspect, promisify } from 'node:util'
import { ConsumerConfig } from 'kafka-wire/config'
import t from 'tap'
import { text } from '../support/bytes.js'
import { becomes } from '../support/eventually.js'
import { thrown } from '../support/errors.js'
import {
  KAFKA_HANDLER,
  STRIMZI_HANDLER,
  assertionSettings,
  bearerIn,
  fileWriter,
  makeSigningKeys,
  oauthSettings,
  pemOf,
  saslConfig,
  setEnvironment,
} from '../support/logins.js'
import { plain } from '../support/plain.js'
import { ScriptedCluster } from '../support/scripted-cluster.js'
import { startTokenEndpoint, unsignedToken } from '../support/secured.js'
import { listen, rejection } from '../support/servers.js'

const [ACCEPTED, REFUSED] = [new Uint8Array(), Buffer.from('{"status":"invalid_token"}')]
/** The second makes the request go through `node:http`. */
const TRANSPORTS = { fetch: {}, 'node:http': { 'sasl.login.connect.timeout.ms': 5000 } }

const settingsOf = (endpoint, more) => ({
  'bootstrap.servers': 'b:1',
  'security.protocol': 'SASL_PLAINTEXT',
  ...endpoint.settings(),
  ...more,
})

/** Gives a function that authenticates, lets the broker `reply` unless that is null, and gives the token. */
function authenticator(endpoint, more) {
  const config = new ConsumerConfig(settingsOf(endpoint, more))
  return async (reply = ACCEPTED) => {
    const step = await config.connectOptions().sasl.start()
    if (reply !== null) step.next(reply)
    return /Bearer ([\w.-]+)/.exec(text(step.bytes))[1]
  }
}

/** Stops the clock, and gives a function that sets it to so many seconds later. */
function stopClock(t) {
  const start = Math.floor(Date.now() / 1000) * 1000
  let now = start
  t.intercept(Date, 'now', { value: () => now })
  return (seconds) => void (now = start + seconds * 1000)
}

t.test('connections share a token, and a request for one', async (t) => {
  const endpoint = await startTokenEndpoint(t)
  const authenticate = authenticator(endpoint)
  const tokens = [...(await Promise.all([authenticate(), authenticate(), authenticate()])), await authenticate()]
  t.strictSame([new Set(tokens), endpoint.count], [new Set(['token1']), 1])
  t.equal(await authenticator(endpoint)(), 'token2', 'another config has its own')
})

t.test('when a token is refreshed', async (t) => {
  const lasting = (seconds) => (count) => ({ access_token: `token${count}`, expires_in: seconds })
  const jwt = (more) => (count) => ({ access_token: unsignedToken(`user${count}`, 100), ...more })
  const cases = [
    ['by default', lasting(10_000), {}, 8250],
    ['expires_in as a string', lasting('100'), {}, 82.5],
    ["the JWT's exp", jwt(), {}, 82.5],
    ['exp before expires_in', jwt({ expires_in: 200 }), {}, 82.5],
    ['expires_in before exp', jwt({ expires_in: 40 }), {}, 33],
    ['the buffer', lasting(1000), {}, 700],
    ['another buffer', lasting(1000), { 'buffer.seconds': 500 }, 500],
    ['the factor and the jitter', lasting(10_000), { 'window.factor': '0.5', 'window.jitter': 0.2 }, 6000],
    ['the least period', lasting(1000), { 'min.period.seconds': 900, 'buffer.seconds': 0 }, 900],
    ['never after the expiry', lasting(100), { 'window.factor': 1 }, 100],
  ]
  for (const [name, issue, keys, seconds] of cases) {
    await t.test(name, async (t) => {
      const setClock = stopClock(t)
      t.intercept(Math, 'random', { value: () => 0.5 })
      const endpoint = await startTokenEndpoint(t, { issue })
      const more = Object.entries(keys).map(([key, value]) => [`sasl.login.refresh.${key}`, value])
      const authenticate = authenticator(endpoint, Object.fromEntries(more))
      const first = await authenticate()
      setClock(seconds - 0.1)
      t.equal(await authenticate(), first)
      setClock(seconds + 0.1)
      t.not(await authenticate(), first)
    })
  }
})

t.test('a token of unknown lifetime is not kept', async (t) => {
  const endpoint = await startTokenEndpoint(t, {
    issue: (count) => ({ access_token: `a.b${count}`, expires_in: null }),
  })
  const authenticate = authenticator(endpoint)
  t.strictSame([await authenticate(), await authenticate()], ['a.b1', 'a.b2'])
})

t.test('the old token serves while a refresh fails or hangs, until it expires', async (t) => {
  const setClock = stopClock(t)
  const endpoint = await startTokenEndpoint(t)
  const authenticate = authenticator(endpoint)
  await authenticate()
  setClock(3599.9)
  let held
  endpoint.answers.push(401, (response) => (held = response))
  while (held === undefined) t.equal(await authenticate(), 'token1')
  setClock(3600)
  const failure = rejection(authenticate())
  held.writeHead(403).end()
  t.match(await failure, { code: 'CREDENTIALS_FAILED', message: /status 403/ })
  t.equal(await authenticate(), 'token4', 'a failure is not kept')
})

t.test('a token that a broker refused is replaced', async (t) => {
  const setClock = stopClock(t)
  const authenticate = authenticator(await startTokenEndpoint(t))
  t.strictSame([await authenticate(), await authenticate(REFUSED)], ['token1', 'token1'])
  t.strictSame([await authenticate(null), await authenticate(null)], ['token2', 'token2'])
  setClock(1)
  t.equal(await authenticate(), 'token3', 'also if the broker sent only an error code')
  setClock(60)
  t.equal(await authenticate(), 'token3')
})

for (const [name, transport] of Object.entries(TRANSPORTS)) {
  t.test(`retries, through ${name}`, async (t) => {
    const endpoint = await startTokenEndpoint(t)
    const authenticate = (more) =>
      authenticator(endpoint, { ...transport, 'sasl.login.retry.backoff.ms': 1, ...more })()
    const reset = (response) => response.socket.destroy()
    const cutShort = (response) => response.write('{"access_', () => reset(response))
    endpoint.answers.push(503, 500, 429, 408, reset, cutShort)
    t.equal(await authenticate(), 'token7')

    endpoint.answers.push(
      () => {},
      (response) => response.write('{'),
    )
    const started = authenticate({ 'sasl.login.read.timeout.ms': 500 })
    await becomes(t, () => endpoint.answers.length, 0, 'silence and an unfinished body time out')
    t.match(await started, /^token/)

    const redirect = (response) => response.writeHead(307, { location: '/other' }).end()
    for (const [answer, status] of [[400], [401], [501], [redirect, 307], [{ error: 'hunter2' }, 200]]) {
      endpoint.answers.push(answer)
      const error = await rejection(authenticate())
      t.match(error, { code: 'CREDENTIALS_FAILED', message: RegExp(`status ${status ?? answer} and no access_token$`) })
      t.notMatch(inspect(error), /hunter2/)
    }
  })
}

t.test('the pauses double, and the retries end', async (t) => {
  const times = []
  const endpoint = await startTokenEndpoint(t, { issue: () => (times.push(performance.now()), 503) })
  const more = { 'sasl.login.retry.backoff.ms': 200, 'sasl.login.retry.backoff.max.ms': 2500 }
  t.match(await rejection(authenticator(endpoint, more)()), { message: /status 503 .*last of [3-6] attempts$/ })
  t.ok(times[1] - times[0] >= 195 && times[2] - times[1] >= 395)
})

t.test('retries that nobody waits for let the process end', async (t) => {
  const [cluster, endpoint] = [await ScriptedCluster.start(t, 1), await startTokenEndpoint(t, { issue: () => 503 })]
  cluster.on.SaslHandshake = () => ({})
  const settings = settingsOf(endpoint, {
    'bootstrap.servers': cluster.seeds[0],
    'sasl.login.retry.backoff.ms': 3_600_000,
    'sasl.login.retry.backoff.max.ms': 3_600_000,
  })
  const program = `
    import { ConsumerConfig } from 'kafka-wire/config'
    import { connect } from 'kafka-wire/node'
    const options = { ...new ConsumerConfig(${JSON.stringify(settings)}).connectOptions(), operationTimeoutMs: 3000 }
    await connect('${cluster.seeds[0]}', options).catch(({ message }) => console.log(message))`
  const command = plain(process.execPath, '--input-type=module', '--eval', program)
  t.match(await promisify(execFile)(...command, { timeout: 60_000 }), { stdout: /gave no credentials/ })
})

const URL_KEY = 'sasl.oauthbearer.token.endpoint.url'
const saslOf = (settings) => saslConfig(settings).connectOptions().sasl
const tokenOf = async (sasl) => bearerIn(await sasl.start()).token

/** An endpoint that keeps each request's form, and answers with the next of `statuses` before it gives tokens. */
async function recordingEndpoint(t, ...statuses) {
  const forms = []
  const server = createServer(async (request, response) => {
    forms.push(Object.fromEntries(new URLSearchParams(await readText(request))))
    const status = statuses.shift() ?? 200
    const failure = { error: 'invalid_client', error_description: 'hunter2' }
    response.writeHead(status).end(JSON.stringify(status === 200 ? { access_token: 'abc' } : failure))
  })
  return { forms, url: `http://127.0.0.1:${(await listen(t, server)).port}` }
}

function refuses(t, settings, message) {
  const error = thrown(() => saslOf(settings))
  t.match(error, { name: 'ConfigError', message })
  t.notMatch(inspect(error), /hunter2|PRIVATE KEY/)
}

t.test('assertions', async (t) => {
  const [file, keys, { url, forms }] = [
    fileWriter(t),
    makeSigningKeys(),
    await recordingEndpoint(t, 503, 200, 200, 401),
  ]
  const signed = {
    'private.key.file': file('key.pem', pemOf(keys.RS256, 'hunter2')),
    'private.key.passphrase': 'hunter2',
  }
  const settings = (more) =>
    oauthSettings(KAFKA_HANDLER, '', { [URL_KEY]: url, ...assertionSettings({ ...signed, ...more }) })
  const template = file('template.json', '\ufeff{"payload":{"n":1}}\r\n')
  const sasl = saslOf(settings({ 'claim.jti.include': true, 'template.file': template }))
  await sasl.start()
  file('template.json', '{"payload":{"n":2}}')
  await sasl.start()
  const claims = forms.map((form) => JSON.parse(Buffer.from(form.client_assertion.split('.')[1], 'base64url')))
  t.match(claims, [{ n: 1 }, { n: 1 }, { n: 2 }], 'the files are read anew')
  t.equal(new Set(claims.map(({ jti }) => jti)).size, 3, 'also a retry has its own assertion')
  const refusal = await rejection(sasl.start())
  t.match(refusal.message, /status 401 and no access_token \(invalid_client\)$/)
  t.notMatch(inspect(saslConfig(settings())), /hunter2/)

  refuses(t, settings({ 'private.key.passphrase': 'hunter22' }), /for \S+passphrase: .*only with the right password/)
  refuses(t, settings({ 'private.key.passphrase': undefined }), /^Missing .*passphrase.*is encrypted/)
  refuses(t, settings({ algorithm: 'es256' }), /needs .*algorithm=RS256/)
  refuses(t, settings({ 'private.key.file': `${template}.absent` }), /private.key.file: .*ENOENT/)
  refuses(t, settings({ 'private.key.file': pemOf(keys.ES256) }), /must be a path/)
  refuses(t, settings({ 'private.key.file': template }), /no whole PEM private key/)
  refuses(t, settings({ 'private.key.file': undefined, 'claim.iss': 'me' }), /Missing .*private.key.file/)
  refuses(t, settings({ 'template.file': file('bad', '{"header":{},}') }), /template.file: it is not JSON/)
  const latin1 = Buffer.from('{"payload":{"sub":"café"}}', 'latin1')
  refuses(t, settings({ 'template.file': file('bad', latin1) }), /not JSON in UTF-8/)
  for (const json of ['[]', '{"iss":"me"}', '{"header":"x"}'])
    refuses(t, settings({ 'template.file': file('bad', json) }), /header and payload/)
})

t.test('token files', async (t) => {
  const file = fileWriter(t)
  const path = file('token', '\ufeffabc\r\n')
  const sasl = saslOf(oauthSettings(KAFKA_HANDLER, '', { [URL_KEY]: `${pathToFileURL(path)}` }))
  t.equal(await tokenOf(sasl), 'abc')
  for (const [content, message] of [
    ['\n', /is empty/],
    ['Bearer hunter2', /only the token/],
    [Buffer.from('\ufeffhunter2', 'utf16le'), /in ASCII or UTF-8/],
  ]) {
    file('token', content)
    t.match(await rejection(sasl.start()), { code: 'CREDENTIALS_FAILED', message })
  }
  const error = await rejection(saslOf(oauthSettings(STRIMZI_HANDLER, 'oauth.access.token.location=hunter2')).start())
  t.match(error.message, /oauth.access.token.location cannot be read \(ENOENT\)/)
  t.notMatch(inspect(error), /hunter2/)
})

t.test("a class of someone else's", async (t) => {
  const { url } = await recordingEndpoint(t)
  const key = 'sasl.login.callback.handler.class'
  refuses(t, oauthSettings('com.example.EntraHandler'), /'com.example.EntraHandler' for .*a Java class cannot run/)
  const retriever = { [URL_KEY]: url, 'sasl.oauthbearer.jwt.retriever.class': 'com.example.Retriever' }
  refuses(t, oauthSettings(KAFKA_HANDLER, '', retriever), /'com.example.Retriever' for /)
  const warnings = t.capture(process, 'emitWarning')
  for (const handler of ['com.example.EntraHandler', `shaded.${KAFKA_HANDLER}`]) {
    const config = saslConfig(oauthSettings(handler, 'clientId=a clientSecret=b', { [URL_KEY]: url }))
    t.equal(await tokenOf(config.connectOptions().sasl), 'abc')
    t.equal(config.unused().has(key), handler.startsWith('com'))
  }
  t.strictSame(warnings.args(), [[`These security settings have no effect: ${key}`, { code: 'KAFKA_WIRE_CONFIG' }]])
})

t.test("Strimzi's options", async (t) => {
  setEnvironment(t, {})
  const endpoint = await startTokenEndpoint(t)
  const url = endpoint.settings()[URL_KEY]
  const client = `oauth.token.endpoint.uri="${url}" oauth.client.id=app oauth.client.secret=hunter2`
  const settings = (options) => oauthSettings(STRIMZI_HANDLER, `${client} ${options}`)

  endpoint.answers.push(503, 503)
  t.match(await rejection(saslOf(settings('oauth.http.retries="1"')).start()), { message: /last of 2 attempts/ })
  endpoint.answers.push(() => {})
  const impatient = saslOf(settings('oauth.http.retries="0" oauth.read.timeout.seconds="1"'))
  t.match(await rejection(impatient.start()), { message: /TimeoutError\)$/ })

  const setClock = stopClock(t)
  const sasl = saslOf(settings('oauth.max.token.expiry.seconds="60"'))
  const first = await tokenOf(sasl)
  t.equal(await tokenOf(sasl), first)
  t.strictSame((await sasl.start()).next(ACCEPTED), undefined)
  setClock(61)
  t.not(await tokenOf(sasl), first)

  refuses(t, settings('oauth.scop=a'), /oauth.scop is not .*did you mean oauth.scope/)
  refuses(t, settings('ssl.truststore.location=a'), /did you mean oauth.ssl.truststore.location/)
  refuses(t, settings('hunter2=a'), /one of its options/)
  refuses(t, settings('oauth.http.retries=many'), /oauth.http.retries must be a whole number/)
  refuses(t, settings('oauth.password.grant.username=u'), /oauth.password.grant.password is needed/)
  refuses(t, oauthSettings(STRIMZI_HANDLER), /oauth.token.endpoint.uri is needed/)

  refuses(t, { ...settings(''), 'sasl.jaas.config': `M\u00a0required ${client};` }, /no-break space/)
  const unsigned = saslOf(oauthSettings(undefined, `${client} unsecuredLoginStringClaim_sub=me`))
  t.match(await tokenOf(unsigned), /\.$/, "without its handler, Kafka's options go first")

  process.env.OAUTH_ACCESS_TOKEN = 'ambient'
  t.equal(await tokenOf(saslOf(settings(''))), 'ambient')
  t.match(await tokenOf(saslOf(oauthSettings(undefined, client))), /^token/, 'only its handler reads the environment')
})
