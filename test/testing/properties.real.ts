// Apache Kafka and the mock start from one file, and must let in and refuse the same clients.

import { execFile, execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { req, rsp } from 'kafka-wire'
import { ConsumerConfig } from 'kafka-wire/config'
import { connect } from 'kafka-wire/node'
import t from 'tap'
import { Cluster } from '../../scripts/kafka/cluster.js'
import { NEWEST } from '../../scripts/kafka/jars.js'
import { eventually } from '../support/eventually.js'
import { driverOf, startMock } from '../support/mock.js'
import { needsAll, needsKafka, needsProgram, startOracle } from '../support/real.js'
import { login, makeCertificates } from '../support/secured.js'

const unsignedLogin = (sub) => login('oauthbearer.OAuthBearerLoginModule', `unsecuredLoginStringClaim_sub="${sub}"`)
const plainLogin = (options) => login('plain.PlainLoginModule', options)

function settingsIn(folder) {
  const pkcs12 = 'pkcs12 -export -in broker.pem -out broker.p12 -passout pass:changeit'
  execFileSync('openssl', pkcs12.split(' '), { cwd: folder })
  return {
    'broker.rack': 'east',
    'num.partitions': 3,
    'allow.everyone.if.no.acl.found': false,
    'super.users': 'User:ANONYMOUS; User:admin',
    'ssl.keystore.type': 'PKCS12',
    'ssl.keystore.location': join(folder, 'broker.p12'),
    'ssl.keystore.password': 'changeit',
    'ssl.truststore.type': 'PEM',
    'ssl.truststore.location': join(folder, 'trusted.pem'),
    // It holds for SSL, and not for SASL_SSL.
    'ssl.client.auth': 'required',
    'listener.name.sasl_ssl.ssl.enabled.protocols': 'TLSv1.2',
    'ssl.principal.mapping.rules': 'RULE:^CN=(c.*)$/the-$1/U, RULE:^CN=stranger$/admin/',
    'sasl.enabled.mechanisms': 'PLAIN,SCRAM-SHA-256,OAUTHBEARER',
    'listener.name.sasl_plaintext.oauthbearer.sasl.jaas.config': unsignedLogin('broker'),
    'listener.name.sasl_plaintext.plain.sasl.jaas.config': plainLogin(
      'username="self" password="s" user_admin="a" user_alice="b" user_bob="c" user_zoe="é"',
    ),
    'listener.name.sasl_plaintext.scram-sha-256.sasl.jaas.config': login('scram.ScramLoginModule'),
    'listener.name.sasl_ssl.sasl.enabled.mechanisms': 'PLAIN',
    'listener.name.sasl_ssl.plain.sasl.jaas.config': plainLogin('user_alice="other"'),
  }
}

const user = (username, password, mechanism = 'PLAIN') => ({ username, password, mechanism })

/** Each has a listener, a client, and what must become of its write. */
const CASES = [
  ['PLAINTEXT', {}, 'written'],
  ['SASL_PLAINTEXT', user('admin', 'a'), 'written'],
  ['SASL_PLAINTEXT', user('alice', 'b'), 'written'],
  ['SASL_PLAINTEXT', user('bob', 'c'), 'denied'],
  ['SASL_PLAINTEXT', user('alice', 'other'), 'refused'],
  ['SASL_PLAINTEXT', user('self', 's'), 'refused'],
  ['SASL_PLAINTEXT', user('alice', 'b', 'SCRAM-SHA-256'), 'refused'],
  // The file is in UTF-8, and is read as Latin-1.
  ['SASL_PLAINTEXT', user('zoe', 'é'), 'refused'],
  ['SASL_PLAINTEXT', user('zoe', 'Ã©'), 'denied'],
  ['SASL_PLAINTEXT', user('alice', '', 'OAUTHBEARER'), 'written'],
  ['SASL_PLAINTEXT', user('bob', '', 'OAUTHBEARER'), 'denied'],
  ['SASL_SSL', user('alice', '', 'OAUTHBEARER'), 'refused'],
  ['SASL_SSL', user('alice', 'other'), 'written'],
  ['SASL_SSL', user('alice', 'b'), 'refused'],
  ['SASL_SSL', user('alice', 'other', 'SCRAM-SHA-256'), 'refused'],
  ['SASL_SSL', { ...user('alice', 'other'), tls: 'TLSv1.3' }, 'refused'],
  ['SSL', { certificate: 'client' }, 'written'],
  ['SSL', { certificate: 'stranger' }, 'refused'],
  // It is trusted, but no rule maps its subject.
  ['SSL', { certificate: 'broker' }, 'refused'],
  ['SSL', {}, 'refused'],
]

function javaSettingsOf(folder, address, protocol, { username, password, mechanism, certificate, tls }) {
  const module = mechanism === 'PLAIN' ? 'plain.PlainLoginModule' : 'scram.ScramLoginModule'
  return {
    'bootstrap.servers': address,
    'security.protocol': protocol,
    ...(protocol.endsWith('SSL') && {
      'ssl.truststore.type': 'PEM',
      'ssl.truststore.location': join(folder, 'broker.crt'),
    }),
    ...(tls && { 'ssl.enabled.protocols': tls }),
    ...(certificate && { 'ssl.keystore.type': 'PEM', 'ssl.keystore.location': join(folder, `${certificate}.pem`) }),
    ...(username && {
      'sasl.mechanism': mechanism,
      'sasl.jaas.config':
        mechanism === 'OAUTHBEARER'
          ? unsignedLogin(username)
          : login(module, `username="${username}" password="${password}"`),
    }),
  }
}

function kcatFlagsOf(folder, address, protocol, { username, password, mechanism, certificate }) {
  const pem = join(folder, `${certificate}.pem`)
  return Object.entries({
    'bootstrap.servers': address,
    'security.protocol': protocol,
    'ssl.ca.location': join(folder, 'broker.crt'),
    ...(certificate && { 'ssl.key.location': pem, 'ssl.certificate.location': pem }),
    ...(username && { 'sasl.mechanism': mechanism, 'sasl.username': username, 'sasl.password': password }),
    ...(mechanism === 'OAUTHBEARER' && {
      'enable.sasl.oauthbearer.unsecure.jwt': true,
      'sasl.oauthbearer.config': `principal=${username}`,
    }),
  }).flatMap((setting) => ['-X', setting.join('=')])
}

const CLIENTS = {
  async ours({ folder }, ...where) {
    const options = new ConsumerConfig(javaSettingsOf(folder, ...where)).connectOptions()
    const driver = await connect(where[0], options)
    const request = req.produce(9, 'a', 0, [{ value: 'v' }])
    const [failure] = rsp.errors(request, await driver.request(request).finally(() => driver.close()))
    if (failure) throw failure.error
  },
  java({ folder, oracle }, ...where) {
    // Java would try for ever where a broker only closes the connection.
    const isClosed = where[2].certificate === 'broker'
    const more = { 'enable.idempotence': 'false', 'max.block.ms': isClosed ? '1000' : '20000' }
    const settings = { ...javaSettingsOf(folder, ...where), ...more }
    return oracle.ask('produce', { settings, topic: 'a', records: [{ value: Buffer.from('v') }] })
  },
  kcat({ folder }, ...where) {
    const args = ['-P', '-t', 'a', '-p', '0', ...kcatFlagsOf(folder, ...where)]
    const running = promisify(execFile)('kcat', args, { timeout: 30_000 })
    running.child.stdin.on('error', () => {}).end('v\n')
    return running
  },
}

const outcomeOf = (writing) =>
  writing.then(
    () => 'written',
    ({ message }) => (/topic.?authorization/i.test(message) ? 'denied' : 'refused'),
  )

t.test('four listeners of one file', needsAll(needsKafka, needsProgram('kcat', '-V')), async (t) => {
  const certificates = makeCertificates(t)
  const folder = dirname(certificates.settings['ssl.keystore.location'])
  for (const name of ['client', 'stranger'])
    writeFileSync(join(folder, `${name}.pem`), certificates[name].key + certificates[name].cert)
  writeFileSync(join(folder, 'trusted.pem'), certificates.client.cert + certificates.broker.cert)
  const listeners = ['SASL_PLAINTEXT', 'SSL', 'SASL_SSL']
  const cluster = await Cluster.start(NEWEST, { listeners, settings: settingsIn(folder) })
  t.teardown(() => cluster.stop())
  const mock = await startMock(t, { properties: cluster.settingsFile(1), port: 0, topics: {} })
  const [{ port, otherPorts }] = cluster.nodes
  const sides = {
    Kafka: (name) => `127.0.0.1:${otherPorts[name] ?? port}`,
    mock: (name) => mock.bootstrapServersOf(name),
  }
  const tools = { folder, oracle: startOracle(t, NEWEST) }

  for (const [side, addressOf] of Object.entries(sides)) {
    const admin = await driverOf(t, { bootstrapServers: addressOf('PLAINTEXT') })
    const mayWrite = (principal) => ({ resourceType: 'topic', resourceName: 'a', principal, operation: 'write' })
    await admin.request(req.createAcls(3, ['User:alice', 'User:THE-CLIENT'].map(mayWrite)))
    t.equal((await admin.request(req.createTopics(7, [{ name: 'a' }]))).topics[0].numPartitions, 3, side)
    await eventually(() => CLIENTS.ours(tools, addressOf('SSL'), 'SSL', { certificate: 'client' }))

    const settings = javaSettingsOf(folder, addressOf('SASL_SSL'), 'SASL_SSL', user('alice', 'other'))
    const alice = await driverOf(
      t,
      { bootstrapServers: addressOf('SASL_SSL') },
      new ConsumerConfig(settings).connectOptions(),
    )
    const { brokers } = await alice.request(req.metadata(12, []))
    t.strictSame(
      brokers.map(({ nodeId, host, port, rack }) => [nodeId, `${host}:${port}`, rack]),
      [[1, addressOf('SASL_SSL'), 'east']],
      `${side} gives the address of the client's own listener`,
    )

    for (const [name, write] of Object.entries(CLIENTS)) {
      // kcat has no setting for the version of TLS.
      const cases = CASES.filter(([, client]) => name !== 'kcat' || !client.tls)
      const outcomes = await Promise.all(
        cases.map(async ([listener, client]) => [
          listener,
          client,
          await outcomeOf(write(tools, addressOf(listener), listener, client)),
        ]),
      )
      t.strictSame(outcomes, cases, `${name} on ${side}`)
    }
  }
})
