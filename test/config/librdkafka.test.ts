import { createServer } from 'node:http'
import { text as textIn } from 'node:stream/consumers'
import { inspect } from 'node:util'
import { ConsumerConfig } from 'kafka-wire/config'
import t from 'tap'
import { text } from '../support/bytes.js'
import { thrown } from '../support/errors.js'
import { listen } from '../support/servers.js'
import { fileMaker } from '../support/settings-files.js'

const parse = (...lines) => ConsumerConfig.parse(['metadata.broker.list=b:1', ...lines].join('\n'))
const withSasl = (mechanism, ...lines) =>
  parse('security.protocol=sasl_plaintext', `sasl.mechanisms=${mechanism}`, ...lines)
const firstMessage = async (config) => text((await config.connectOptions().sasl.start()).bytes)
const jaas = (options) => `sasl.jaas.config=M required ${options};`

function warningsOf(t, config) {
  const calls = t.capture(process, 'emitWarning')
  config.connectOptions()
  config.clientOptions()
  return calls().map(({ args }) => args[0])
}

t.test('keys and spellings', async (t) => {
  const config = parse(
    'metadata.broker.list=a, b:2 plaintext://c,[::1]',
    'fetch.wait.max.ms=7',
    'fetch.message.max.bytes=8',
    'topic.auto.offset.reset=Smallest',
    'isolation.level=READ_UNCOMMITTED',
    'check.crcs=0',
    'enable.auto.commit=t',
    'connections.max.idle.ms=0',
    'socket.send.buffer.bytes=0',
    'socket.receive.buffer.bytes=9',
    'api.version.request=true',
  )
  t.match(config.clientOptions(), {
    bootstrapServers: ['a:9092', 'b:2', 'plaintext://c:9092', '[::1]:9092'],
    idleTimeoutMs: null,
    subscribe: {
      maxWaitMs: 7,
      partitionMaxBytes: 8,
      offsetReset: 'earliest',
      isolationLevel: 'read_uncommitted',
      checkCrc: false,
    },
  })
  t.strictSame([...config.unused()], ['socket.send.buffer.bytes', 'socket.receive.buffer.bytes', 'api.version.request'])
  t.strictSame(config.socketOptions(), { sendBufferBytes: -1, receiveBufferBytes: 9 })
  t.match(config.toJSON(), { 'topic.auto.offset.reset': 'Smallest' })
  for (const [word, meant] of Object.entries({
    beginning: 'earliest',
    largest: 'latest',
    end: 'latest',
    error: 'none',
  }))
    t.equal(
      ConsumerConfig.parse(`bootstrap.servers=b:1\nauto.offset.reset=${word}`).getString('auto.offset.reset'),
      meant,
    )
  const overridden = ConsumerConfig.parse('metadata.broker.list=a:1\ncheck.crcs=1', { 'bootstrap.servers': 'b:2' })
  t.strictSame(overridden.toJSON(), { 'check.crcs': '1', 'bootstrap.servers': 'b:2' })
})

t.test("in a file of both dialects, each line has its own dialect's backslashes", async (t) => {
  const config = withSasl('PLAIN', 'sasl.password=a\\t"\\', 'sasl.jaas.config=M required \\', '  username="\\u00e9";')
  t.equal(await firstMessage(config), '\0é\0a\\t"\\')
  t.equal(await firstMessage(config), '\0é\0a\\t"\\', 'also a second time')
})

t.test('where the dialects disagree, the error names both keys', async (t) => {
  const oauth = ['sasl.oauthbearer.token.endpoint.url=http://127.0.0.1:1', 'sasl.oauthbearer.client.secret=hunter2']
  const cases = [
    ['PLAIN', 'metadata.broker.list=b:1', 'bootstrap.servers=b:2'],
    ['PLAIN', 'sasl.mechanisms=PLAIN', 'sasl.mechanism=SCRAM-SHA-256'],
    ['PLAIN', 'fetch.wait.max.ms=1', 'fetch.max.wait.ms=2'],
    ['PLAIN', 'sasl.username=a', jaas('username=b password=hunter2')],
    ['PLAIN', 'sasl.password=hunter3', jaas('username=b password=hunter2')],
    ['OAUTHBEARER', 'sasl.oauthbearer.client.id=a', 'sasl.oauthbearer.client.credentials.client.id=b', ...oauth],
    ['OAUTHBEARER', 'sasl.oauthbearer.client.id=a', jaas('clientId=b'), ...oauth],
    ['OAUTHBEARER', 'sasl.oauthbearer.extensions=a=1', jaas('extension_a="2"'), ...oauth],
    ['OAUTHBEARER', 'sasl.oauthbearer.method=default', ...oauth],
    ['OAUTHBEARER', 'enable.sasl.oauthbearer.unsecure.jwt=true', ...oauth],
    ['OAUTHBEARER', 'enable.sasl.oauthbearer.unsecure.jwt=false', jaas('unsecuredLoginStringClaim_sub=a')],
  ]
  for (const [mechanism, ...lines] of cases) {
    const error = thrown(() => withSasl(mechanism, ...lines).connectOptions())
    for (const line of lines.slice(0, 2)) t.match(error.message, line.split('=')[0])
    t.notMatch(inspect(error), 'hunter')
  }
  const same = ['bootstrap.servers= b:1', 'sasl.mechanism=plain', 'sasl.username=a', 'sasl.password=b']
  t.equal(await firstMessage(withSasl('PLAIN', ...same, jaas('username=a password=b'))), '\0a\0b')
})

t.test("an error has the file's own key and value", async (t) => {
  const unsigned = (claims) => [
    'OAUTHBEARER',
    'enable.sasl.oauthbearer.unsecure.jwt=1',
    `sasl.oauthbearer.config=${claims}`,
  ]
  const oidc = [
    'OAUTHBEARER',
    'sasl.oauthbearer.token.endpoint.url=https://127.0.0.1:1',
    'sasl.oauthbearer.client.id=a',
  ]
  const cases = [
    [['GSSAPI'], /^Invalid value 'GSSAPI' for sasl.mechanisms: Kerberos is not supported$/],
    [['MD5'], /^Invalid value 'MD5' for sasl.mechanisms: it must be one of/],
    [['PLAIN', 'fetch.wait.max.ms=soon'], /^Invalid value 'soon' for fetch.wait.max.ms: /],
    [['PLAIN', 'metadata.broker.list=a:b'], /^Invalid value 'a:b' for metadata.broker.list: /],
    [['PLAIN', 'sasl.username=a'], /^Missing configuration 'sasl.password'/],
    [
      ['PLAIN', 'sasl.username=a', 'sasl.password=hunter\0two'],
      /^Invalid value for sasl.username or sasl.password: .*NUL/,
    ],
    [
      ['PLAIN', 'security.protocol=ssl', 'ssl.ca.location=absent'],
      /^Invalid value 'absent' for ssl.ca.location: .*ENOENT/,
    ],
    [['PLAIN', 'security.protocol=ssl', 'ssl.key.pem=hunter2'], /^Missing configuration 'ssl.certificate.pem'/],
    [['OAUTHBEARER', 'sasl.oauthbearer.method=oidc'], /^Missing configuration 'sasl.oauthbearer.token.endpoint.url'/],
    [[...oidc, 'sasl.oauthbearer.extensions=hunter2'], /^Invalid value for sasl.oauthbearer.extensions: .*name=value/],
    [[...oidc, 'https.ca.location=absent'], /^Invalid value 'absent' for https.ca.location: .*ENOENT/],
    [oidc, /needs a client id and a client secret/],
    [unsigned('scope=a'), /for sasl.oauthbearer.config: .*principal=/],
    [unsigned('principal=a hunter=2'), /for sasl.oauthbearer.config: it takes only/],
    [unsigned('principal=a lifeSeconds=long'), /for sasl.oauthbearer.config: .*not a number/],
  ]
  for (const [lines, message] of cases) {
    const error = thrown(() => withSasl(...lines).connectOptions())
    t.match(error.message, message)
    t.notMatch(error.message, /hunter|jaas|truststore|keystore/)
  }
})

t.test('OIDC, and unsigned tokens', async (t) => {
  const asked = []
  const endpoint = createServer(async (request, response) => {
    asked.push([request.headers.authorization, await textIn(request)])
    response.end('{"access_token":"issued"}')
  })
  const oidc = [
    'sasl.oauthbearer.method=oidc',
    `sasl.oauthbearer.token.endpoint.url=http://127.0.0.1:${(await listen(t, endpoint)).port}`,
  ]
  const client = ['client.id=app', 'client.secret=a\\b', 'scope=read', 'extensions=cluster=lkc-1,pool=a\\,b']
  const prefixed = (lines) => lines.map((line) => `sasl.oauthbearer.${line}`)
  t.equal(
    await firstMessage(withSasl('OAUTHBEARER', ...oidc, ...prefixed(client))),
    'n,,\x01auth=Bearer issued\x01cluster=lkc-1\x01pool=a,b\x01\x01',
  )
  const bearer = [
    'grant.type=urn:ietf:params:oauth:grant-type:jwt-bearer',
    `assertion.file=${fileMaker(t)('jwt', 'a.b.c')}`,
  ]
  await firstMessage(withSasl('OAUTHBEARER', ...oidc, ...prefixed(bearer)))
  t.match(asked, [
    [`Basic ${btoa('app:a\\b')}`, 'grant_type=client_credentials&scope=read'],
    [undefined, /jwt-bearer&assertion=a.b.c$/],
  ])

  const claims = 'sasl.oauthbearer.config=principalClaimName=azp principal=me scope=a,b lifeSeconds=60 extension_id=7'
  const message = await firstMessage(withSasl('OAUTHBEARER', 'enable.sasl.oauthbearer.unsecure.jwt=true', claims))
  const { iat, exp, ...rest } = JSON.parse(Buffer.from(message.split('.')[1], 'base64url'))
  t.strictSame([rest, Math.round(exp - iat)], [{ azp: 'me', scope: ['a', 'b'] }, 60])
  t.match(message, '\x01id=7\x01')
})

t.test('a near miss of a security key is refused, unless it is ignored', async (t) => {
  const meant = {
    'security.protocl': 'security.protocol',
    SECURITY_PROTOCOL: 'security.protocol',
    securityProtocol: 'security.protocol',
    'ssl.crl.locaton': 'ssl.crl.location',
    'sl.truststore.location': 'ssl.truststore.location',
    ssl_endpoint_identification_algorithm: 'ssl.endpoint.identification.algorithm',
    'sasl.mechanizm': 'sasl.mechanism',
  }
  for (const [key, right] of Object.entries(meant)) {
    const config = parse('security.protocol=ssl', `${key}=hunter2`)
    const message = `Unknown configuration '${key}': did you mean ${right}?`
    t.throws(() => config.connectOptions(), { name: 'ConfigError', key, message })
    t.throws(() => config.clientOptions(), { message }, 'each time')
    config.ignore(key)
    t.ok(config.connectOptions().tls)
  }
  const endpoint = [
    'sasl.oauthbearer.token.endpoint.url=https://127.0.0.1:1',
    jaas('clientId=a clientSecret=b ssl.truststore.locaton=c'),
  ]
  t.throws(() => withSasl('OAUTHBEARER', ...endpoint).connectOptions(), { message: /mean ssl.truststore.location/ })
})

t.test('security settings need their protocol', async (t) => {
  const lines = [
    'ssl.truststore.location=trust.jks',
    'sasl.password=hunter2',
    'consumer.security.protocol=SSL',
    'ssl=true',
    'metadata.broker.list=a:1,SASL_SSL://b:1',
  ]
  for (const line of lines) {
    const error = thrown(() => parse(line).connectOptions())
    t.match(error, { name: 'ConfigError', key: 'security.protocol', message: /would be plaintext/ }, line)
    t.notMatch(inspect(error), 'hunter2')
  }
  const read = parse('sasl.mechanism=PLAIN')
  read.getString('sasl.mechanism')
  t.throws(() => read.connectOptions(), { key: 'security.protocol' }, 'a getter does not waive it')
  t.equal(parse('ssl.ca.location=', 'schema.registry.ssl.ca.location=a').connectOptions().tls, false)
})

t.test('a truststore that went missing is not replaced by the public authorities', async (t) => {
  for (const line of ['ssl.truststore.password=a', 'ssl.truststore.location=', 'ssl.truststore.certificates='])
    t.throws(() => parse('security.protocol=ssl', line).connectOptions(), { message: /every public authority/ }, line)
})

t.test('what is committed', async (t) => {
  const commits = (line) => {
    const { subscribe } = ConsumerConfig.parse(`bootstrap.servers=b:1\ngroup.id=g\n${line}`).clientOptions()
    return subscribe.autoCommit && subscribe.autoCommitIntervalMs
  }
  t.equal(commits('enable.auto.offset.store=true'), 5000)
  for (const key of ['enable.auto.offset.store', 'auto.commit.enable', 'topic.auto.commit.enable'])
    t.equal(commits(`enable.auto.commit=true\n${key}=false`), false, key)
  t.equal(commits('auto.commit.interval.ms=0'), 1, 'in Java, as often as can be')
  for (const line of ['fetch.wait.max.ms=9', 'enable.partition.eof=false', 'socket.keepalive.enable=true'])
    t.equal(commits(`auto.commit.interval.ms=0\n${line}`), null, line)
  t.strictSame(parse('group.id=g').group().assignors, ['range', 'roundrobin'])
})

t.test('the client refuses a key that decides what is committed or read, and would have no effect', async (t) => {
  const lines = [
    ...['enable.auto.comit=false', 'enable_auto_offset_store=false', 'auto.offset.rest=earliest', 'groupId=g'],
    ...['offset.store.method=file', 'topic.offset.store.method=file', 'topic.blacklist=a.*', 'group.protocol.type=x'],
    ...['interceptor.classes=com.example.Decrypt', 'plugin.library.paths=decrypt', 'default.topic.config={}'],
  ]
  for (const line of lines) {
    const [config, [key]] = [parse(line), line.split('=')]
    t.throws(() => config.clientOptions(), { name: 'ConfigError', key })
    t.equal(config.connectOptions().tls, false, 'a plain connection does not mind')
    config.ignore(key)
    t.equal(config.clientOptions().tls, false)
  }
  t.equal(parse('offset.store.method=broker', 'interceptor.classes=').clientOptions().tls, false)
})

t.test('a security setting that has no effect gets one warning', async (t) => {
  const login = ['sasl.username=a', 'sasl.password=hunter2']
  t.strictSame(warningsOf(t, parse('security.protocol=plaintext', ...login)), [
    'These security settings have no effect: sasl.username, sasl.password. The connection does not use SSL or SASL, which security.protocol turns on',
  ])
  const secured = (...lines) => withSasl('PLAIN', 'security.protocol=sasl_ssl', ...login, ...lines)
  const keys = [
    ...['ssl.engine.location', 'ssl.engine.factory.class', 'ssl.providers', 'security.providers'],
    ...['sasl.kerberos.keytab', 'sasl.login.class', 'sasl.oauthbearer.client.secret', 'ssl.keystore.password'],
    ...['consumer.ssl.ca.location', 'KAFKA_SECURITY_PROTOCOL'],
  ]
  for (const key of keys) {
    const config = secured(`${key}=hunter2`)
    t.match(warningsOf(t, config).join('\n'), new RegExp(`^[^\n]*no effect: ${key}$`))
  }
  const quiet = secured(
    'ssl.ca.location=probe',
    'ssl.engine.id=',
    'schema.registry.ssl.ca.location=a',
    'acks=1',
    'ssl.providers=a',
  )
  quiet.ignore('ssl.providers')
  t.strictSame(warningsOf(t, quiet), [])
  const endpoint = [
    'sasl.oauthbearer.token.endpoint.url=https://127.0.0.1:1',
    jaas('clientId=a clientSecret=b ssl.provider=c'),
  ]
  t.match(
    warningsOf(t, withSasl('OAUTHBEARER', ...endpoint)),
    [/no effect: ssl.provider/],
    "also of the token endpoint's",
  )
})

t.test('a reference needs its provider', async (t) => {
  t.throws(() => parse('group.id=${env:GROUP}'), { key: 'group.id', message: /config.providers does not list env$/ })
  t.equal(parse('group.id=${other:GROUP}').getString('group.id'), '${other:GROUP}')
})
