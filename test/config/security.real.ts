import { execFile, execFileSync, execSync } from 'node:child_process'
import { X509Certificate } from 'node:crypto'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createServer as createTcpServer } from 'node:net'
import { createSecureContext, createServer } from 'node:tls'
import { inspect, promisify } from 'node:util'
import { req } from 'kafka-wire'
import { KafkaClient } from 'kafka-wire/client'
import { ConsumerConfig, parseProperties } from 'kafka-wire/config'
import { connect } from 'kafka-wire/node'
import t from 'tap'
import { NEWEST } from '../../scripts/kafka/jars.js'
import { classPath } from '../../scripts/kafka/jvm.js'
import { text } from '../support/bytes.js'
import { temporaryFolder } from '../support/command.js'
import { thrown } from '../support/errors.js'
import { eventually } from '../support/eventually.js'
import { LiveKafka } from '../support/live-kafka.js'
import { startMock } from '../support/mock.js'
import { install, pack } from '../support/packed.js'
import { plain } from '../support/plain.js'
import { needsAll, needsKafka, needsProgram, startOracle } from '../support/real.js'
import { take } from '../support/scripted-cluster.js'
import {
  login,
  makeCertificates,
  makeChain,
  saslSettings,
  startTokenEndpoint,
  unsignedToken,
} from '../support/secured.js'
import { answering, listen, rejection } from '../support/servers.js'
import { BROKER_SETTINGS, prepareSite, runWith, settingsFiles, testSettingsFiles } from '../support/settings-files.js'

const needs = needsAll(needsKafka, needsProgram('openssl', 'version'), needsProgram('kcat', '-V'))

/** What counts as too weak depends on how Node's OpenSSL was built. */
function isTakenByNode(pem) {
  try {
    return Boolean(createSecureContext({ key: pem, cert: pem }))
  } catch {
    return false
  }
}

t.test('client files on a secured broker', needs, async (t) => {
  const { ca, broker, client, stranger, settings } = makeCertificates(t)
  const chain = makeChain(t)
  const kafka = await LiveKafka.start(t, NEWEST, {
    listeners: ['SSL', 'SASL_SSL'],
    settings: {
      ...settings,
      ...saslSettings('SASL_SSL'),
      ...BROKER_SETTINGS,
      'listener.name.ssl.ssl.client.auth': 'required',
      'listener.name.sasl_ssl.ssl.keystore.type': 'PEM',
      'listener.name.sasl_ssl.ssl.keystore.location': chain.keystore,
    },
  })
  const [{ otherPorts }] = kafka.cluster.nodes
  const { name: topic } = await kafka.topic()
  await kafka.write(topic, ['secured'])
  const password = 'p"a\\ss=#word'
  await kafka.ok(
    req.alterUserScramCredentials(0, {
      upsertions: [{ user: 'bob', ...(await req.scramCredential('SCRAM-SHA-512', password)) }],
    }),
  )

  const folder = temporaryFolder(t)
  const file = (name, content) => (content && writeFileSync(join(folder, name), content), join(folder, name))
  const shell = (command, input) => execSync(command, { cwd: folder, input, stdio: 'pipe' })
  const trusting = { 'ssl.truststore.type': 'PEM', 'ssl.truststore.location': file('ca.pem', ca + chain.anchors.root) }
  const config = (more, protocol = 'SSL') =>
    new ConsumerConfig({
      'bootstrap.servers': `127.0.0.1:${otherPorts[protocol]}`,
      'security.protocol': protocol,
      ...trusting,
      ...more,
    })

  async function firstValue(settings) {
    const connected = await KafkaClient.connect(settings)
    return text((await take(connected.subscribe(topic, 0, 0), 1).finally(() => connected.close()))[0].value)
  }

  await t.test("one that Kafka's console consumer takes", async (t) => {
    const lines = [
      '# A client of the secured listener',
      `bootstrap.servers=SASL_SSL://127.0.0.1:${otherPorts.SASL_SSL}`,
      'security.protocol = SASL_SSL ',
      'sasl.mechanism: SCRAM-SHA-512',
      'sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \\',
      '    username="bob" \\',
      String.raw`    password="p\\"a\\\\ss=#word";`,
      'ssl.truststore.type=PEM',
      `ssl.truststore.location=${file('ca.pem')}`,
    ]
    const path = file('client.properties', lines.join('\r\n'))
    const settings = ConsumerConfig.parse(readFileSync(path))
    t.equal(await eventually(() => firstValue(settings)), 'secured')
    t.strictSame([...settings.unused()], [])
    const flags = `--bootstrap-server 127.0.0.1:${otherPorts.SASL_SSL} --topic ${topic} --partition 0 --offset 0 --max-messages 1 --timeout-ms 30000`
    const tool = ['-classpath', classPath(NEWEST), 'org.apache.kafka.tools.consumer.ConsoleConsumer']
    t.match(
      execFileSync('java', [...tool, ...flags.split(' '), '--command-config', path], {
        encoding: 'utf8',
        stdio: 'pipe',
      }),
      /^secured$/m,
    )
  })

  await t.test('PLAIN, and unsigned tokens', async (t) => {
    const logins = {
      PLAIN: login('plain.PlainLoginModule', "username='alice' password=secret"),
      OAUTHBEARER: login(
        'oauthbearer.OAuthBearerLoginModule',
        'unsecuredLoginStringClaim_sub="dan" unsecuredLoginListClaim_scope="|a|b"',
      ),
    }
    for (const [mechanism, jaas] of Object.entries(logins))
      t.equal(
        await firstValue(config({ 'sasl.mechanism': mechanism, 'sasl.jaas.config': jaas }, 'SASL_SSL')),
        'secured',
        mechanism,
      )
  })

  const untrusted = { sibling: chain.sibling, stranger: stranger.cert }

  await t.test('any certificate of a truststore is a trust anchor', async (t) => {
    const alice = {
      'sasl.mechanism': 'PLAIN',
      'sasl.jaas.config': login('plain.PlainLoginModule', 'username=alice password=secret'),
    }
    const trustingOnly = (pem) => config({ ...alice, 'ssl.truststore.location': file('only.pem', pem) }, 'SASL_SSL')
    const outcome = (tls) =>
      connect(`127.0.0.1:${otherPorts.SASL_SSL}`, { tls }).then(
        (driver) => driver.close().then(() => 'connected'),
        ({ code }) => code,
      )
    for (const [name, ca] of Object.entries(chain.anchors)) {
      t.equal(await firstValue(trustingOnly(ca)), 'secured', name)
      t.equal(await outcome({ ca }), 'connected', `${name} as tls.ca`)
      t.equal(await outcome({ ca, allowPartialTrustChain: false }), name === 'root' ? 'connected' : 'TLS_FAILED')
    }
    for (const [name, ca] of Object.entries(untrusted)) {
      t.match(await rejection(firstValue(trustingOnly(ca))), { code: 'TLS_FAILED' }, name)
      t.equal(await outcome({ ca }), 'TLS_FAILED')
    }
  })

  const issue = (count) => ({ access_token: unsignedToken(`user${count}`) })
  const trustOption = (pem) => `ssl.truststore.type=PEM ssl.truststore.location="${file('endpoint.pem', pem)}"`

  await t.test('one token serves a client, after a 503 from a private endpoint', async (t) => {
    const endpoint = await startTokenEndpoint(t, { tls: chain.server, issue })
    endpoint.answers.push(503)
    const settings = config(endpoint.settings(trustOption(chain.anchors.root)), 'SASL_SSL')
    const connected = await KafkaClient.connect(settings)
    t.teardown(() => connected.close())
    const offset = await connected.publish(topic, 0, { value: 'with a token' })
    t.equal(text((await take(connected.subscribe(topic, 0, offset), 1))[0].value), 'with a token')
    t.equal(endpoint.count, 2)
  })

  await t.test('a token that Kafka refuses is replaced', async (t) => {
    const endpoint = await startTokenEndpoint(t, { issue })
    endpoint.answers.push({ access_token: unsignedToken(undefined) })
    const settings = config(endpoint.settings(), 'SASL_SSL')
    t.match(await rejection(firstValue(settings)), { code: 'AUTHENTICATION_FAILED' })
    t.equal(await firstValue(settings), 'secured')
    t.equal(endpoint.count, 2)
  })

  await t.test("the token endpoint's TLS", async (t) => {
    const start = (endpoint, options, more) =>
      config({ ...endpoint.settings(options), ...more }, 'SASL_SSL')
        .connectOptions()
        .sasl.start()
    const endpoint = await startTokenEndpoint(t, { tls: chain.server })
    for (const [name, pem] of Object.entries(chain.anchors))
      t.match(text((await start(endpoint, trustOption(pem))).bytes), /Bearer token/, name)
    const refused = { code: 'CREDENTIALS_FAILED', message: /did not answer \(.*certificate.*\)$/ }
    for (const pem of Object.values(untrusted)) t.match(await rejection(start(endpoint, trustOption(pem))), refused)
    t.match(await rejection(start(endpoint)), refused, "the brokers' truststore is not the endpoint's")
    t.equal(endpoint.count, 3)

    const error = thrown(() => start(endpoint, `ssl.truststore.location="${file('absent')}"`))
    t.match(error, { key: 'sasl.jaas.config', message: /ssl.truststore.location: .*ENOENT/ })
    t.notMatch(inspect(error), /hunter2/)

    const mutual = await startTokenEndpoint(t, { tls: { ...broker, ca: client.cert, requestCert: true } })
    const identity = `ssl.keystore.location="${file('identity.pem', client.key + client.cert)}"`
    t.match(text((await start(mutual, `${trustOption(ca)} ${identity}`)).bytes), /Bearer token/)

    const { port } = await listen(t, createTcpServer())
    const silent = {
      'sasl.oauthbearer.token.endpoint.url': `https://127.0.0.1:${port}`,
      'sasl.login.connect.timeout.ms': 50,
      'sasl.login.read.timeout.ms': 0,
      'sasl.login.retry.backoff.max.ms': 0,
    }
    t.match(await rejection(start(endpoint, '', silent)), { message: /did not answer \(TimeoutError\)$/ })
  })

  file('client.pem', client.key + client.cert)
  shell('openssl pkcs12 -export -in client.pem -out client.p12 -passout pass:hunter2')
  const encrypted = shell('openssl pkcs8 -topk8 -in client.pem -passout pass:hunter2').toString()
  const pkcs12 = {
    'ssl.keystore.type': 'PKCS12',
    'ssl.keystore.location': file('client.p12'),
    'ssl.keystore.password': 'hunter2',
  }

  await t.test('keystores', async (t) => {
    const inline = {
      'ssl.truststore.location': undefined,
      'ssl.truststore.certificates': ca.replaceAll('\n', ' '),
      'ssl.keystore.certificate.chain': client.cert.replaceAll('\n', ''),
      'ssl.keystore.key': encrypted.replaceAll('\n', ' '),
      'ssl.key.password': 'hunter2',
    }
    for (const [name, more] of Object.entries({
      inline,
      pkcs12,
      pem: { 'ssl.keystore.location': file('client.pem') },
    })) {
      t.equal(await firstValue(config(more)), 'secured', name)
      t.notMatch(inspect(config(more).connectOptions(), { depth: null }), /hunter2|PRIVATE/)
    }
    const broken = [
      [{ ...inline, 'ssl.key.password': 'other' }, /for ssl.key.password: ssl.keystore.key is encrypted/],
      [{ ...inline, 'ssl.keystore.key': stranger.key }, /is not the certificate's/],
      [{ ...inline, 'ssl.truststore.certificates': ca.replace('MII', 'AAA') }, /damaged/],
      [{ ...pkcs12, 'ssl.keystore.password': 'other' }, /for ssl.keystore.password: it does not open/],
      [{ 'ssl.truststore.location': file('absent') }, /absent' for ssl.truststore.location: .*ENOENT/],
    ]
    for (const [more, message] of broken) t.match(thrown(() => config(more).connectOptions()).message, message)
    t.match(
      await rejection(firstValue(config({ ...pkcs12, 'ssl.truststore.location': file('other.pem', stranger.cert) }))),
      { code: 'TLS_FAILED' },
    )
  })

  await t.test('an authority in a keystore is not trusted, as in Java', async (t) => {
    shell(`openssl pkcs12 -export -in client.pem -certfile ${file('ca.pem')} -out wide.p12 -passout pass:hunter2`)
    const wide = { ...pkcs12, 'ssl.keystore.location': file('wide.p12') }
    t.equal(await firstValue(config(wide)), 'secured')
    for (const truststore of [file('other.pem', stranger.cert), undefined]) {
      const trust = { 'ssl.truststore.location': truststore, 'ssl.truststore.type': undefined }
      const error = await rejection(firstValue(config({ ...wide, ...trust })))
      t.match(error, { code: 'TLS_FAILED', message: /not trusted/ })
    }
  })

  await t.test('a PEM key under a cipher that Node lacks', async (t) => {
    const legacy = '-provider legacy -provider default -passout pass:hunter2'
    const commands = {
      'PBE-MD5-DES': 'pkcs8 -topk8 -v1 PBE-MD5-DES',
      RC4: 'pkcs8 -topk8 -v1 PBE-SHA1-RC4-128',
      'DES-CBC': 'ec -des',
    }
    const withKey = (pem) =>
      config({ 'ssl.key.pem': `${pem}`, 'ssl.certificate.pem': client.cert, 'ssl.key.password': 'hunter2' })
    for (const [cipher, command] of Object.entries(commands)) {
      const old = shell(`openssl ${command} ${legacy}`, client.key)
      const { key, message } = thrown(() => withKey(old).connectOptions())
      t.equal(key, 'ssl.key.pem')
      t.match(message, `encrypted with ${cipher}, which`)
      const renewed = shell(`${/openssl .*/.exec(message)[0]} -passin pass:hunter2 -passout pass:hunter2`, old)
      t.equal(await firstValue(withKey(renewed)), 'secured', 'the way out works')
    }
  })

  await t.test('a weak client certificate', async (t) => {
    const issuer = `-CA ${file('client.pem')} -CAkey ${file('client.pem')}`
    const cases = { '-newkey rsa:2048 -sha1': /signed with SHA-1.*SHA-256/, '-newkey rsa:512': /too short.*2048/ }
    for (const [flags, message] of Object.entries(cases)) {
      const pem = shell(`openssl req -x509 -nodes -subj /CN=weak -keyout - ${flags} ${issuer}`)
      const settings = config({ 'ssl.keystore.location': file('weak.pem', pem) })
      if (isTakenByNode(pem)) {
        t.equal(settings.connectOptions().tls.cert, `${new X509Certificate(pem)}`)
        continue
      }
      t.throws(() => settings.connectOptions(), { key: 'ssl.keystore.location', message })
      await t.rejects(connect(`127.0.0.1:${otherPorts.SSL}`, { tls: { key: pem, cert: pem } }), { message })
    }
  })

  await t.test("a file of librdkafka's commits and creates what librdkafka would", async (t) => {
    const { name } = await kafka.topic()
    await kafka.write(name, ['a', 'b', 'c'])
    async function connectWith(...lines) {
      const common = [
        `metadata.broker.list=${kafka.cluster.bootstrapServers}`,
        'group.id=g',
        'auto.offset.reset=smallest',
      ]
      const connected = await KafkaClient.connect(ConsumerConfig.parse([...common, ...lines].join('\n')))
      t.teardown(() => connected.close())
      return connected
    }
    const observer = await connectWith('enable.auto.commit=false')
    const committed = async () => (await take(observer.subscribe(name, 0), 1))[0].offset

    const storing = await connectWith('enable.auto.offset.store=false', 'auto.commit.interval.ms=1')
    await take(storing.subscribe(name, 0), 3)
    await storing.close()
    t.equal(await committed(), 0n)

    const subscription = (await connectWith('auto.commit.interval.ms=0')).subscribe(name, 0)
    for (let count = 0; count < 2; count++) await subscription.next()
    t.equal(await committed(), 0n, 'no periodic commit')
    await subscription.return()
    t.not(await committed(), 0n, 'only the one at the end')

    const misspelt = observer.subscribe('misspelt', 0, 0, { leaderFailureMaxAttempts: 0 })
    t.match(await rejection(misspelt.next()), { errorName: 'UNKNOWN_TOPIC_OR_PARTITION' })
    const creating = await connectWith('allow.auto.create.topics=true')
    await creating.subscribe('wanted', 0).ready
    const [leaders] = await take(creating.leaders(0), 1)
    t.strictSame([leaders.has('misspelt'), leaders.has('wanted')], [false, true])
  })

  await t.test("no secret lies in Node's Buffer pool", async (t) => {
    const endpoint = await startTokenEndpoint(t)
    const provider = 'org.apache.kafka.common.config.provider.DirectoryConfigProvider'
    const oauth = { ...endpoint.settings(), ...trusting, 'security.protocol': 'SASL_SSL', 'bootstrap.servers': 'b:1' }
    file('password', 'hunter2')
    const cases = [
      { ...oauth, ...pkcs12, 'ssl.keystore.password': `\${dir:${folder}:password}` },
      { ...oauth, 'ssl.keystore.location': file('client.pem') },
      {
        ...oauth,
        'sasl.oauthbearer.assertion.private.key.file': file('signing.pem', encrypted),
        'sasl.oauthbearer.assertion.private.key.passphrase': 'hunter2',
        'sasl.oauthbearer.assertion.algorithm': 'ES256',
        'sasl.oauthbearer.assertion.claim.iss': 'me',
      },
    ].map((settings) => ({ ...settings, 'config.providers': 'dir', 'config.providers.dir.class': provider }))
    // One new pool is large enough for all that follows.
    const program = `
      import { ConsumerConfig } from 'kafka-wire/config'
      Buffer.poolSize = 2 ** 22
      const { buffer } = Buffer.allocUnsafe(2 ** 20).fill(0)
      new Uint8Array(buffer).fill(0)
      for (const settings of ${JSON.stringify(cases)}) await new ConsumerConfig(settings).connectOptions().sasl.start()
      Buffer.from('in the pool')
      console.log(Buffer.from(buffer).toString('latin1').replaceAll('\\0', ''))`
    const command = plain(process.execPath, '--input-type=module', '--eval', program)
    const { stdout } = await promisify(execFile)(...command, { maxBuffer: 2 ** 24 })
    t.ok(stdout.includes('in the pool'))
    const secrets = ['hunter2', btoa('id:hunter2'), 'PRIVATE KEY', 'eyJhbGci']
    t.strictSame(
      secrets.filter((secret) => stdout.includes(secret)),
      [],
    )
  })

  const site = await prepareSite(t, kafka, { authorities: [ca, chain.anchors.root], client, server: chain.server })
  const kinds = settingsFiles(site)

  await t.test('each kind of file, through the installed command', (t) =>
    testSettingsFiles(t, join(install(folder, 'app', pack(folder)), 'node_modules/.bin/kafka-wire'), site),
  )

  await t.test('Java and kcat connect with the same files', async (t) => {
    const judgedBy = (program) => Object.entries(kinds).filter(([, { judge }]) => judge === program)
    for (const [name, kind] of judgedBy('kcat')) {
      const outcome = await runWith(site, kind, 'kcat', '-F', file('kcat.conf', kind.text), '-L', '-m', '30')
      t.match(outcome, { status: 0, stdout: topic }, name)
    }
    Object.assign(process.env, ...judgedBy('java').map(([, { env }]) => env))
    const oracle = startOracle(t, NEWEST)
    for (const [name, { text }] of judgedBy('java')) {
      const settings = {
        ...(!text.includes('ssl.truststore') && { 'ssl.truststore.location': site.file('trust.jks') }),
        ...Object.fromEntries(parseProperties(text)),
        'fetch.max.wait.ms': '10',
      }
      const [first] = await oracle.ask('consume', { settings, topic })
      t.hasStrict(first, { offset: '0', value: btoa('secured') }, name)
    }
  })

  await t.test('a fault in a store is put down to its key, and no password is shown', async (t) => {
    const jks = kinds['Amazon MSK, a JKS keystore with a key password'].text
    const p12 = kinds['Strimzi, PKCS12 stores'].text
    const both = kinds['both dialects in one file'].text
    const kcat = kinds['kcat, an encrypted key and a directory of authorities'].text
    const [otherCert, otherKey] = [file('other.pem', stranger.cert), file('other.key', stranger.key)]
    const cases = [
      [jks, 'ssl.truststore.password', 'hunter3', /password is wrong/],
      [jks, 'ssl.keystore.password', 'hunter3', /password is wrong/],
      [jks, 'ssl.key.password', 'hunter3', /password is wrong/],
      [jks, 'ssl.key.password', null, /^Missing/],
      [jks, 'ssl.truststore.location', file('text', 'a note'), /not PEM, JKS/],
      [p12, 'ssl.truststore.password', 'hunter3', /password is wrong/],
      [p12, 'ssl.truststore.password', null, /^Missing/],
      [p12, 'ssl.keystore.password', null, /^Missing/],
      [kcat, 'ssl.key.password', 'hunter3', /ssl.key.location is encrypted/],
      [kcat, 'ssl.key.location', otherKey, /not the certificate's/],
      [kcat, 'ssl.key.location', null, /^Missing.*ssl.certificate.location needs its key/],
      [kcat, 'ssl.ca.location', site.file('user'), /openssl rehash/],
      [both, 'ssl.ca.location', otherCert, /^ssl.truststore.location and ssl.ca.location .* disagree/],
      [both, 'ssl.key.pem', stranger.key, /^ssl.key.location and ssl.key.pem .* disagree/],
      [`${both}ssl.key.location=${otherKey}`, 'ssl.certificate.location', otherCert, /^ssl.keystore.location and /],
    ]
    for (const [text, key, value, message] of cases) {
      const error = thrown(() => ConsumerConfig.parse(text, { [key]: value }).connectOptions())
      t.match(error.message, message)
      t.match(error.message, key)
      t.notMatch(inspect(error), /hunter/)
    }
  })

  await t.test('a revoked broker is refused', async (t) => {
    const authority = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2'
    shell(`openssl ${authority} -subj /CN=issuer -keyout issuer.key -out issuer.crt`)
    const leaf = '-subj /CN=leaf -addext subjectAltName=IP:127.0.0.1 -keyout leaf.key -out leaf.crt'
    shell(`openssl ${authority} ${leaf} -CA issuer.crt -CAkey issuer.key`)
    file('ca.conf', '[ca]\ndefault_ca=own\n[own]\ndatabase=index\ndefault_md=sha256\ndefault_crl_days=2\n')
    writeFileSync(file('index'), '')
    const asIssuer = (flags) => shell(`openssl ca -config ca.conf -cert issuer.crt -keyfile issuer.key ${flags}`)
    const identity = { key: readFileSync(file('leaf.key')), cert: readFileSync(file('leaf.crt')) }
    const mock = await startMock(t, { tls: identity })
    const open = () => {
      asIssuer('-gencrl -out list.crl')
      const more = { 'ssl.truststore.location': file('issuer.crt'), 'ssl.crl.location': file('list.crl') }
      return connect(mock.bootstrapServers, config(more).connectOptions())
    }
    await (await open()).close()
    asIssuer('-revoke leaf.crt')
    t.match(await rejection(open()), { code: 'TLS_FAILED', message: /revoked/ })
  })

  await t.test('an expired authority is named, and the ways out work', async (t) => {
    const request = 'openssl req -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes'
    shell(`${request} -x509 -subj /CN=old-root -keyout old.key -out renewed.crt`)
    const pem = shell(
      `${request} -x509 -subj /CN=leaf -addext subjectAltName=IP:127.0.0.1 -keyout - -CA renewed.crt -CAkey old.key`,
    )
    const mock = await startMock(t, { tls: { key: pem, cert: pem } })
    const renewed = readFileSync(file('renewed.crt'))
    // Newer releases of openssl refuse to date a certificate back, and nothing checks a root's own signature.
    const backdated = new X509Certificate(renewed).raw.toString('latin1').replace(/\d{12}Z/g, '200101000000Z')
    const expired = `${new X509Certificate(Buffer.from(backdated, 'latin1'))}`
    const open = (trusted) =>
      connect(mock.bootstrapServers, config({ 'ssl.truststore.location': file('dated.pem', trusted) }).connectOptions())
    const message = /ssl.truststore.*'CN=old-root' expired on .*renewed certificate/
    t.match(await rejection(open(expired)), { code: 'TLS_FAILED', message })
    for (const trusted of [`${expired}${renewed}`, pem]) await (await open(trusted)).close()
  })

  await t.test('the checks, versions and ciphers of TLS', async (t) => {
    let version, cipher
    const server = createServer(broker, (socket) => {
      version = socket.getProtocol()
      cipher = socket.getCipher().standardName
      socket
        .on('error', () => {})
        .on(
          'data',
          answering((bytes) => socket.write(bytes)),
        )
    })
    const address = await listen(t, server)
    async function outcome(more, host = 'broker.invalid') {
      const options = { ...config(more).connectOptions(), mapAddress: () => address }
      return connect({ host, port: 1 }, options).then(
        (driver) => driver.close().then(() => version),
        ({ code }) => code,
      )
    }
    const unchecked = { 'ssl.endpoint.identification.algorithm': '' }
    t.equal(await outcome({}, 'other.invalid'), 'TLS_FAILED')
    t.equal(await outcome(unchecked, 'other.invalid'), 'TLSv1.3')
    t.equal(
      await outcome({ ...unchecked, 'ssl.truststore.location': file('other.pem') }),
      'TLS_FAILED',
      'the authority is still checked',
    )
    t.equal(await outcome({ 'ssl.protocol': 'TLSv1.2' }), 'TLSv1.2')
    t.equal(await outcome({ 'ssl.enabled.protocols': 'TLSv1.2' }), 'TLSv1.2')
    t.equal(await outcome({ 'ssl.endpoint.identification.algorithm': 'none' }, 'other.invalid'), 'TLSv1.3')
    for (const [verifies, expected] of Object.entries({ true: 'TLS_FAILED', false: 'TLSv1.3' })) {
      const more = { 'ssl.truststore.location': file('other.pem'), 'enable.ssl.certificate.verification': verifies }
      t.equal(await outcome(more), expected)
    }
    const suites = ['AES_256_GCM_SHA384', 'CHACHA20_POLY1305_SHA256', 'AES_128_CBC_SHA']
    for (const suite of [...suites.map((suite) => `TLS_ECDHE_ECDSA_WITH_${suite}`), 'TLS_CHACHA20_POLY1305_SHA256']) {
      await outcome({ 'ssl.cipher.suites': `TLS_UNHEARD_OF, ${suite}` })
      t.equal(cipher, suite)
    }
    await outcome({ 'ssl.cipher.suites': 'ECDHE+AESGCM:!AES128', 'ssl.protocol': 'TLSv1.2' })
    t.equal(cipher, 'TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384')
    t.equal(await outcome({ 'ssl.sigalgs.list': 'ECDSA+SHA256', 'ssl.curves.list': 'P-256' }), 'TLSv1.3')
    t.equal(await outcome({ 'ssl.sigalgs.list': 'RSA-PSS+SHA256' }), 'TLS_FAILED')
    t.equal(await outcome({ 'ssl.curves.list': 'P-384', 'ssl.protocol': 'TLSv1.2' }), 'TLS_FAILED')
    for (const key of ['ssl.cipher.suites', 'ssl.curves.list', 'ssl.sigalgs.list'])
      for (const value of ['unheard-of', 'TLS_UNHEARD_OF'])
        t.match(
          thrown(() => config({ [key]: value }).connectOptions()),
          { key },
        )
  })
})
