// The login code of Kafka, Strimzi and AWS judges what we send for the same settings, and a broker takes the result.

import { execFile, execFileSync } from 'node:child_process'
import { verify } from 'node:crypto'
import { createServer } from 'node:http'
import { connect as connectTcp } from 'node:net'
import { text as readText } from 'node:stream/consumers'
import { pathToFileURL } from 'node:url'
import { promisify } from 'node:util'
import { make, req, rsp } from 'kafka-wire'
import { awsMskIam, plain, scramSha256, scramSha512 } from 'kafka-wire/conn'
import { connect } from 'kafka-wire/node'
import { CreateDelegationToken } from 'kafka-wire/schemas'
import t from 'tap'
import { NEWEST } from '../../scripts/kafka/jars.js'
import { startLogins } from '../../scripts/kafka/logins.js'
import { text } from '../support/bytes.js'
import { eventually } from '../support/eventually.js'
import { LiveKafka } from '../support/live-kafka.js'
import {
  KAFKA_HANDLER,
  MSK_HANDLER,
  STRIMZI_HANDLER,
  assertionSettings,
  bearerIn,
  fileWriter,
  makeSigningKeys,
  mskSettings,
  oauthSettings,
  pemOf,
  saslConfig,
  setEnvironment,
} from '../support/logins.js'
import { NODES } from '../support/packed.js'
import { plain as plainCommand } from '../support/plain.js'
import { Random } from '../support/random.js'
import { needsAll, needsKafka, needsProgram, skipIf } from '../support/real.js'
import { login, makeChain, saslSettings, startTokenEndpoint, unsignedToken } from '../support/secured.js'
import { listen, rejection } from '../support/servers.js'

const URL_KEY = 'sasl.oauthbearer.token.endpoint.url'
const AT = Date.UTC(2025, 11, 31, 23, 59, 59, 999)

async function judgeMsk(t, java) {
  t.intercept(Date, 'now', { value: () => AT })
  setEnvironment(t, {})
  const random = new Random(17)
  const word = (length, letters) => random.list(length, () => random.pick([...letters])).join('')
  const regions = await java.ask('regions')
  t.ok(regions.length > 30)
  const hosts = regions.flatMap((region) => [
    `b-1.orders.abc123.c2.kafka.${region}.amazonaws.com${region.startsWith('cn-') ? '.cn' : ''}`,
    `kafka-${region}.corp.example`,
  ])
  hosts.push(
    'boot-abc123.c1.kafka-serverless.eu-west-1.amazonaws.com',
    'b-2.copy-of-us-east-1.abc123.c2.kafka.ap-south-1.amazonaws.com',
    'b-2.new.abc123.c2.kafka.eu-middle-9.amazonaws.com',
    'b-2.dual.abc123.c2.kafka.us-west-2.api.aws',
    'my-broker-1.example',
    '127.0.0.1',
  )
  for (const host of hosts) {
    const credentials = {
      accessKeyId: word(20, 'ABCXYZ0189'),
      secretAccessKey: word(40, 'abXY09+/'),
      sessionToken: random.chance(0.5) ? word(300, 'abXY09+/=') : '',
    }
    const { accessKeyId, secretAccessKey, sessionToken } = credentials
    const system = {
      'aws.region': 'sa-east-1',
      'aws.accessKeyId': accessKeyId,
      'aws.secretAccessKey': secretAccessKey,
      'aws.sessionToken': sessionToken,
    }
    Object.assign(process.env, {
      AWS_REGION: 'sa-east-1',
      AWS_ACCESS_KEY_ID: accessKeyId,
      AWS_SECRET_ACCESS_KEY: secretAccessKey,
      AWS_SESSION_TOKEN: sessionToken,
    })
    const payloadOf = async (sasl) => JSON.parse(text((await sasl.start({ host })).bytes))
    const expected = await java.ask('mskPayload', { host, at: AT, system })
    t.strictSame(await payloadOf(saslConfig(mskSettings()).connectOptions().sasl), expected, host)
    const region = expected['x-amz-credential'].split('/')[2]
    t.strictSame(await payloadOf(awsMskIam({ region, credentials })), expected)

    // This form signs no broker's host, so a few cases will do.
    if (hosts.indexOf(host) >= 6) continue
    const settings = { 'bootstrap.servers': 'b:1', ...oauthSettings(MSK_HANDLER) }
    const urlOf = ({ token }) => {
      const { origin, pathname, searchParams } = new URL(Buffer.from(token, 'base64url').toString())
      const query = { ...Object.fromEntries(searchParams), 'User-Agent': searchParams.has('User-Agent') }
      return { origin, pathname, query, isBase64Url: /^[\w-]+$/.test(token) }
    }
    t.strictSame(
      urlOf(bearerIn(await saslConfig(settings).connectOptions().sasl.start({ host }))),
      urlOf(await java.ask('login', { settings, at: AT, system })),
    )
  }
}

/** Its times become spans, and its signature the name of the key that made it. */
function openJwt(jwt, keys) {
  const parts = jwt.split('.').map((part) => Buffer.from(part, 'base64url'))
  const [header, { iat, exp, nbf, jti, ...claims }] = parts.slice(0, 2).map((part) => JSON.parse(part))
  const signer = Object.keys(keys).find((name) => {
    const key = { key: keys[name].publicKey, dsaEncoding: 'ieee-p1363' }
    return name === header.alg && verify('sha256', Buffer.from(jwt.replace(/\.[^.]*$/, '')), key, parts[2])
  })
  return {
    header,
    claims,
    signer,
    spans: [exp - iat, iat - nbf],
    jti: jti?.length,
    isNew: Date.now() / 1000 - iat < 600,
  }
}

function oauthCases(url, file, keys, token) {
  const kafka = (options, more) => oauthSettings(KAFKA_HANDLER, options, { [URL_KEY]: url, ...more })
  const strimzi = (options) =>
    oauthSettings(STRIMZI_HANDLER, `oauth.token.endpoint.uri="${url}" oauth.client.id="my app" ${options}`)
  const [tokenFile, assertionFile] = [file('token', token), file('assertion', `${unsignedToken('pod')}c2ln`)]
  const signed = { 'private.key.file': file('rsa.pem', pemOf(keys.RS256)), 'claim.iss': 'app', 'claim.aud': url }
  const template = { header: { kid: 'k1', typ: 'other' }, payload: { aud: ['a', 'b'], exp: 1, team: { id: 7 } } }
  const jwtBearer = {
    'sasl.oauthbearer.jwt.retriever.class': 'org.apache.kafka.common.security.oauthbearer.JwtBearerJwtRetriever',
    'sasl.oauthbearer.scope': 'read write',
  }
  const encodedScope = 'scope="api%3A%2F%2Forders%2F.default+read write"'
  const azure = {
    'sasl.oauthbearer.client.credentials.client.id': '0b1f6d5e-app',
    'sasl.oauthbearer.scope': 'https://orders.servicebus.windows.net/.default',
  }
  return {
    'a token file': kafka('', { [URL_KEY]: `${pathToFileURL(tokenFile)}` }),
    'a client assertion': kafka('clientId=app scope=read', assertionSettings({ ...signed, 'claim.sub': 'café' })),
    'an assertion before a secret': kafka('clientId=app clientSecret=s', assertionSettings(signed)),
    'the jwt-bearer grant, with ES256 and a template': kafka('', {
      ...jwtBearer,
      ...assertionSettings({
        ...signed,
        'private.key.file': file('ec.pem', pemOf(keys.ES256)),
        algorithm: 'ES256',
        'claim.exp.seconds': '40',
        'claim.nbf.seconds': '5',
        'claim.jti.include': 'true',
        'template.file': file('template.json', JSON.stringify(template)),
      }),
    }),
    'the jwt-bearer grant, from a file': kafka('', { ...jwtBearer, ...assertionSettings({ file: assertionFile }) }),
    'spaces around the options': kafka('clientId=" app " clientSecret="s " scope=" read "'),
    'an encoded scope': kafka(`clientId=app clientSecret=s ${encodedScope}`),
    'an encoded scope that is to be encoded': kafka(`clientId=app clientSecret=s ${encodedScope}`, {
      'sasl.oauthbearer.header.urlencode': 'true',
    }),
    'an encoded scope with an assertion': kafka(`clientId=app ${encodedScope}`, assertionSettings(signed)),
    'an encoded scope with the jwt-bearer grant': kafka('', {
      ...jwtBearer,
      ...assertionSettings(signed),
      'sasl.oauthbearer.scope': 'a%3Ab+c',
    }),
    'only an id_token': kafka('clientId=app clientSecret=s scope=openid'),
    'Confluent Cloud': kafka(
      "clientId='app' clientSecret='s' scope='kafka' extension_logicalCluster='lkc-1' extension_identityPoolId='pool-a,pool-b'",
    ),
    'Azure, with a secret': kafka('', {
      ...azure,
      'sasl.oauthbearer.client.credentials.client.secret': 'a8Q~b+c/d=*é f',
      'sasl.oauthbearer.header.urlencode': 'true',
    }),
    'Azure, with workload identity': kafka('', { ...azure, ...assertionSettings({ file: assertionFile }) }),
    'Azure, with a certificate': kafka('', {
      ...azure,
      ...assertionSettings({ ...signed, 'template.file': file('x5t.json', '{"header":{"x5t":"dGh1bWI"}}') }),
    }),
    'Strimzi, with a secret': strimzi(
      'oauth.client.secret="a+b:é" oauth.scope="x y" oauth.audience=kafka oauth.sasl.extension.team=blue oauth.username.claim=sub',
    ),
    'Strimzi, with another grant type': strimzi(
      'oauth.client.secret=s oauth.client.credentials.grant.type=kubernetes oauth.include.accept.header=false',
    ),
    'Strimzi, with an assertion': strimzi(`oauth.client.assertion.location="${assertionFile}" oauth.audience=kafka`),
    'Strimzi, with a secret before an assertion': strimzi('oauth.client.secret=s oauth.client.assertion=a'),
    'Strimzi, with an assertion of a type': strimzi('oauth.client.assertion=PHNhbWw oauth.client.assertion.type=saml'),
    'Strimzi, with a refresh token': strimzi(
      'oauth.refresh.token=r oauth.password.grant.username=u oauth.password.grant.password=p',
    ),
    'Strimzi, with a refresh token and a secret': strimzi(
      `oauth.refresh.token.location="${tokenFile}" oauth.client.secret=s`,
    ),
    'Strimzi, with a password': strimzi('oauth.password.grant.username="a b" oauth.password.grant.password="p&q"'),
    'Strimzi, with a token': oauthSettings(STRIMZI_HANDLER, `oauth.access.token="${token}"`),
    'Strimzi, with a token file': strimzi(`oauth.access.token=other oauth.access.token.location="${tokenFile}"`),
  }
}

t.test('logins', needsKafka, async (t) => {
  const java = startLogins()
  t.teardown(() => java.stop())
  const kafka = await LiveKafka.start(t, NEWEST, {
    listeners: ['SASL_PLAINTEXT'],
    settings: { ...saslSettings('SASL_PLAINTEXT'), 'delegation.token.secret.key': 'for-tests' },
  })
  const address = `127.0.0.1:${kafka.cluster.nodes[0].otherPorts.SASL_PLAINTEXT}`
  async function asUser(options, makeRequest) {
    const driver = await connect(address, options)
    const request = makeRequest(driver.versions)
    return rsp.check(request, await driver.request(request).finally(() => driver.close()))
  }
  const createToken = (versions) =>
    make(CreateDelegationToken, versions.pick(CreateDelegationToken), {
      ownerPrincipalType: null,
      ownerPrincipalName: null,
    })

  await t.test("MSK's IAM at a fixed time", (t) => judgeMsk(t, java))

  await t.test('OAuth', async (t) => {
    setEnvironment(t, {})
    const [keys, requests] = [makeSigningKeys(), []]
    // Java's client wants a token to have a signature, and this broker wants it to have none.
    let token = `${unsignedToken('carol')}c2ln`
    const endpoint = createServer(async (request, response) => {
      const form = Object.fromEntries(new URLSearchParams(await readText(request)))
      for (const name of ['assertion', 'client_assertion'])
        if (/\..+\../.test(form[name] ?? '')) form[name] = openJwt(form[name], keys)
      const { authorization, accept } = request.headers
      // Strimzi writes this header in base64url, which Buffer reads too.
      const client = authorization && Buffer.from(authorization.replace(/^Basic /, ''), 'base64').toString()
      requests.push({ form, client, acceptsJson: accept === 'application/json' })
      response.setHeader('content-type', 'application/json')
      response.end(JSON.stringify({ [form.scope === 'openid' ? 'id_token' : 'access_token']: token, expires_in: 3600 }))
    })
    const url = `http://127.0.0.1:${(await listen(t, endpoint)).port}/token`
    const signers = new Set()
    for (const [name, settings] of Object.entries(oauthCases(url, fileWriter(t), keys, token))) {
      const allowed = Object.values(settings).filter((value) => /^(\/|\w+:)/.test(value))
      const theirs = await java.ask('login', {
        settings: { 'bootstrap.servers': 'b:1', ...settings },
        system: {
          'org.apache.kafka.sasl.oauthbearer.allowed.urls': allowed.join(),
          'org.apache.kafka.sasl.oauthbearer.allowed.files': allowed.join(),
        },
      })
      const theirRequests = requests.splice(0)
      const config = saslConfig(settings)
      t.strictSame(bearerIn(await config.connectOptions().sasl.start()), theirs, name)
      for (const { form } of requests) signers.add((form.assertion ?? form.client_assertion)?.signer)
      t.strictSame(requests.splice(0), theirRequests)
      t.strictSame([...config.unused()], ['bootstrap.servers'])
    }
    t.ok(signers.has('RS256') && signers.has('ES256'), 'the signatures hold')

    token = unsignedToken('carol')
    for (const [name, settings] of Object.entries(oauthCases(url, fileWriter(t), keys, token))) {
      // The owner of a delegation token is the principal that Kafka saw.
      t.equal((await asUser(saslConfig(settings).connectOptions(), createToken)).principalName, 'carol', name)
    }
  })

  await t.test('delegation tokens', async (t) => {
    const { tokenId, hmac } = await asUser({ sasl: plain({ username: 'alice', password: 'secret' }) }, createToken)
    const credentials = { username: tokenId, password: Buffer.from(hmac).toString('base64') }
    const brokerCount = async (options) =>
      (await asUser(options, (versions) => req.metadata(versions, []))).brokers.length
    for (const scram of [scramSha256, scramSha512]) {
      const sasl = scram({ ...credentials, tokenAuth: true })
      t.equal(await eventually(() => brokerCount({ sasl })), 1)
      t.match(await rejection(asUser({ sasl }, createToken)), { message: /DELEGATION_TOKEN_REQUEST_NOT_ALLOWED/ })
      t.match(await rejection(brokerCount({ sasl: scram(credentials) })), { code: 'AUTHENTICATION_FAILED' })
      const jaas = login(
        'scram.ScramLoginModule',
        `username="${tokenId}" password="${credentials.password}" tokenauth="true"`,
      )
      t.equal(
        await brokerCount(saslConfig({ 'sasl.mechanism': sasl.name, 'sasl.jaas.config': jaas }).connectOptions()),
        1,
      )
    }
  })
})

t.test("Strimzi's truststore is the endpoint's", needsProgram('openssl', 'version'), async (t) => {
  setEnvironment(t, {})
  const { server, anchors, sibling } = makeChain(t)
  const [file, url] = [fileWriter(t), (await startTokenEndpoint(t, { tls: server })).settings()[URL_KEY]]
  const trusting = (pem) =>
    saslConfig(
      oauthSettings(
        STRIMZI_HANDLER,
        `oauth.token.endpoint.uri="${url}" oauth.client.id=a oauth.client.secret=b oauth.ssl.truststore.type=PEM oauth.ssl.truststore.location="${file('ca.pem', pem)}"`,
      ),
    ).connectOptions().sasl
  t.equal(bearerIn(await trusting(anchors.root).start()).token, 'token1')
  t.match(await rejection(trusting(sibling).start()), { message: /certificate/ })
})

const proxyingNode = NODES.find((node) => parseInt(execFileSync(node, ['--version']).toString().slice(1)) >= 24)
const needsProxying = needsAll(
  needsProgram('openssl', 'version'),
  skipIf(!proxyingNode && 'needs Node 24 or later, as this process or in OTHER_NODES'),
)

t.test('a token request goes through the proxy of NODE_USE_ENV_PROXY', needsProxying, async (t) => {
  const { server, anchors, sibling } = makeChain(t)
  const [secure, open] = [await startTokenEndpoint(t, { tls: server }), await startTokenEndpoint(t)]
  const seen = []
  let isSilent = false
  const proxy = createServer((request, response) => {
    seen.push(request.method)
    response.end('{"access_token":"proxied"}')
  }).on('connect', (request, socket) => {
    seen.push(request.method)
    socket.on('error', () => {})
    if (isSilent) return void socket.resume().on('end', () => socket.end())
    const upstream = connectTcp(Number(request.url.split(':')[1]), '127.0.0.1').on('error', () => {})
    socket.write('HTTP/1.1 200 OK\r\n\r\n')
    socket.pipe(upstream).pipe(socket)
  })
  const url = `http://127.0.0.1:${(await listen(t, proxy)).port}`

  async function outcome(endpoint, more, environment?) {
    const common = { 'bootstrap.servers': 'b:1', 'security.protocol': 'SASL_SSL', 'sasl.login.retry.backoff.max.ms': 0 }
    const program = `
      import { ConsumerConfig } from 'kafka-wire/config'
      const { sasl } = new ConsumerConfig(${JSON.stringify({ ...common, ...endpoint.settings(), ...more })}).connectOptions()
      console.log(await sasl.start().then(({ bytes }) => Buffer.from(bytes).toString(), ({ message }) => message))`
    const env = { PATH: process.env.PATH, NODE_USE_ENV_PROXY: '1', HTTP_PROXY: url, HTTPS_PROXY: url, ...environment }
    const command = plainCommand(proxyingNode, '--input-type=module', '--eval', program)
    const { stdout } = await promisify(execFile)(...command, { env, timeout: 30_000 })
    return `${seen.splice(0).join() || 'direct'}: ${stdout}`
  }

  const trusting = { 'https.ca.pem': anchors.root }
  t.match(await outcome(secure, trusting), /^CONNECT: .*Bearer token1/)
  t.match(await outcome(secure, { 'https.ca.pem': sibling }), /^CONNECT: .*certificate/)
  t.match(await outcome(open, { 'sasl.login.connect.timeout.ms': 9000 }), /^POST: .*Bearer proxied/)
  t.match(await outcome(secure, trusting, { NO_PROXY: '127.0.0.1' }), /^direct: .*Bearer token2/)
  t.match(await outcome(secure, trusting, { NODE_USE_ENV_PROXY: undefined }), /^direct: .*Bearer token3/)
  isSilent = true
  t.match(await outcome(secure, { ...trusting, 'sasl.login.connect.timeout.ms': 200 }), /TimeoutError/)
})
