import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { inspect } from 'node:util'
import { req } from 'kafka-wire'
import { parseProperties } from 'kafka-wire/config'
import { plain, scramSha256 } from 'kafka-wire/conn'
import { MockCluster } from 'kafka-wire/testing'
import t from 'tap'
import { BROKER_CONFIG_DEF, KAFKA_3_BROKER_CHANGES } from '../../src/mock/configs/config-defs.js'
import { parsePrincipalRules } from '../../src/mock/properties/principal-rules.js'
import { readProperties } from '../../src/mock/properties/read-properties.js'
import { temporaryFolder } from '../support/command.js'
import { driverOf, startMock, untilClosed } from '../support/mock.js'
import { login } from '../support/secured.js'

const TWO_LISTENERS = {
  listeners: 'inner://127.0.0.1:0, OUTER://:0, CONTROLLER://:9093',
  'listener.security.protocol.map': 'INNER:PLAINTEXT,OUTER:SASL_PLAINTEXT',
  'controller.listener.names': 'CONTROLLER',
  'sasl.enabled.mechanisms': 'PLAIN,SCRAM-SHA-256',
  'listener.name.outer.plain.sasl.jaas.config': login('plain.PlainLoginModule', 'user_alice="hunter2"'),
}
const alice = { sasl: plain({ username: 'alice', password: 'hunter2' }) }
const at = (bootstrapServers) => ({ bootstrapServers })

/** It opens no port, so it may name any host. */
const read = (properties, options = {}) => readProperties(properties, options)

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address()
  await once(server.close(), 'close')
  return port
}

t.test('each broker has its own file, and each listener tells its own addresses', async (t) => {
  const port = await freePort()
  const fileOf = (nodeId, more) => ({
    ...TWO_LISTENERS,
    'node.id': nodeId,
    'advertised.listeners': `INNER://127.0.0.1:0,OUTER://broker${nodeId}.invalid:${nodeId}000`,
    ...more,
  })
  const properties = [fileOf(7), fileOf(3, { listeners: `INNER://localhost:${port},OUTER://0.0.0.0:0` })]
  const mock = await startMock(t, { properties })
  t.strictSame(mock.brokers[0], { nodeId: 3, host: '127.0.0.1', port })
  t.equal(mock.bootstrapServersOf('OUTER'), 'broker3.invalid:3000,broker7.invalid:7000')
  t.throws(() => mock.bootstrapServersOf('CONTROLLER'), /one of INNER, OUTER/)
  const outer = mock.listeners[1]
  t.match(outer, { nodeId: 3, name: 'OUTER', protocol: 'SASL_PLAINTEXT', address: /^127\.0\.0\.1:/ })

  const driver = await driverOf(t, at(outer.address), alice)
  const addresses = [3, 7].map((nodeId) => ({ host: `broker${nodeId}.invalid`, port: nodeId * 1000 }))
  t.match((await driver.request(req.metadata(12, []))).brokers, addresses)
  t.match((await driver.request(req.describeCluster(1))).brokers, addresses)
  mock.moveCoordinator('group', 'g', 7)
  t.match(await driver.request(req.findCoordinator(3, 'group', 'g')), addresses[1])
  mock.moveLeader('a', 0, 7)
  t.match((await driver.request(req.produce(10, 'a', 0, [{ value: 'v' }]))).nodeEndpoints, [addresses[1]])

  await mock.stopBroker(3)
  await t.rejects(driverOf(t, at(outer.address), alice), { code: 'CONNECT_FAILED' })
  t.match(await mock.addBroker(), { nodeId: 8 })
  await driverOf(t, at(mock.listeners.at(-1).address), alice)
  await mock.reset()
  t.equal(mock.listeners.length, 4)
  await driverOf(t, at(outer.address), alice)
})

t.test('a port that is taken leaves none of the others open', async (t) => {
  const [{ brokers }, port] = [await startMock(t), await freePort()]
  const properties = { ...TWO_LISTENERS, listeners: `INNER://:${port},OUTER://:${brokers[0].port}` }
  await t.rejects(MockCluster.start({ properties }), /cannot listen on/)
  await startMock(t, { port })
})

t.test('only the option host opens it beyond loopback, and no wider than the file', async (t) => {
  const properties = {
    listeners: 'A://:1,B://0.0.0.0:2,C://[::]:3,D://192.0.2.1:4,E://localhost:5,F://[::1]:6',
    'listener.security.protocol.map': [...'ABCDEF'].map((name) => `${name}:PLAINTEXT`).join(),
  }
  const hostsOf = (options) => read(properties, options).nodes[0].listeners.map(({ address }) => address.host)
  t.strictSame(hostsOf({}), [...Array(5).fill('127.0.0.1'), '::1'])
  t.strictSame(hostsOf({ host: '0.0.0.0' }), [...Array(3).fill('0.0.0.0'), '192.0.2.1', '127.0.0.1', '::1'])
  t.strictSame(hostsOf({ host: '192.0.2.9' }), [...Array(4).fill('192.0.2.9'), '127.0.0.1', '::1'])
  t.match(read(properties).ignored, [{ key: 'listeners', reason: /127\.0\.0\.1 only/ }])
})

t.test('settings, limits, references, and the options on top', async (t) => {
  const secrets = join(temporaryFolder(t), 'secrets')
  writeFileSync(secrets, 'alice=hunter2')
  const properties = {
    ...TWO_LISTENERS,
    'config.providers': 'file',
    'config.providers.file.class': 'org.apache.kafka.common.config.provider.FileConfigProvider',
    'listener.name.outer.plain.sasl.jaas.config': login(
      'plain.PlainLoginModule',
      `user_alice="\${file:${secrets}:alice}"`,
    ),
    'listener.name.outer.plain.connections.max.reauth.ms': 3_600_000,
    'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
    'super.users': 'User:alice;Group:staff',
    'num.partitions': 2,
    'socket.request.max.bytes': 2000,
  }
  const options = { sasl: { users: { bob: 'b' } }, acls: { superUsers: ['User:bob'] }, brokers: 2 }
  const mock = await startMock(t, { properties, ...options, configs: { 'num.partitions': 5 } })
  const create = async (name, listener, options) => {
    const driver = await driverOf(t, at(mock.bootstrapServersOf(listener)), options)
    return (await driver.request(req.createTopics(7, [{ name }]))).topics[0]
  }
  t.match(await create('x', 'OUTER', alice), { errorCode: 0, numPartitions: 5 })
  t.match(await create('y', 'OUTER', { sasl: scramSha256({ username: 'bob', password: 'b' }) }), { errorCode: 0 })
  await t.rejects(
    create('y', 'OUTER', { sasl: plain({ username: 'bob', password: 'b' }) }),
    /SASL_AUTHENTICATION_FAILED/,
  )
  t.match(await create('z', 'INNER'), { errorCode: 29 })
  t.equal(read(properties).nodes[0].listeners[1].security.sasl.sessionLifetimeMs, 3_600_000)
  await untilClosed(mock, Uint8Array.of(0, 0, 8, 0))
  t.match(mock.errors.at(-1).message, /limit of 2000/)

  const idle = await startMock(t, { properties: { 'connections.max.idle.ms': 20 }, port: 0 })
  t.equal((await untilClosed(idle, Uint8Array.of())).length, 0)
})

t.test('a certificate that is only requested may be missing, but not untrusted', async (t) => {
  const [mock, other] = await Promise.all([1, 2].map(() => startMock(t, { tls: true, clientAuth: 'requested' })))
  await driverOf(t, mock, { tls: { ca: mock.ca } })
  await t.rejects(driverOf(t, mock, { tls: { ca: mock.ca, ...other.issueCertificate('x') } }), /closed/)
  t.match(mock.errors[0].message, /not trusted/)
})

t.test('every key of Kafka 4 and Kafka 3 is applied, listed or refused by a rule', async (t) => {
  const refused = []
  for (const [key, { type, default: fallback }] of Object.entries({
    ...KAFKA_3_BROKER_CHANGES,
    ...BROKER_CONFIG_DEF,
  })) {
    const value = { boolean: 'true', string: 'x', list: 'x', class: 'x', password: 'x' }[type] ?? '1'
    const problemWith = (value) => {
      try {
        return read({ [key]: value }).ignored.find(({ reason }) => /no such key/.test(reason))?.reason
      } catch (error) {
        return error.message
      }
    }
    // Kafka 3 has no share groups by default, where the mock has them.
    if (fallback !== undefined && !key.match(/^group.share.(enable|max.groups)$/))
      t.equal(problemWith(fallback), undefined, key)
    const problem = problemWith(value)
    if (/less strict/.test(problem)) refused.push(key)
    else if (problem !== undefined) t.match(problem, `Invalid value 'x' for ${key}:`)
  }
  const expected = `alter.config.policy.class.name client.quota.callback.class cordoned.log.dirs
    create.topic.policy.class.name group.coordinator.rebalance.protocols group.share.max.groups
    log.message.timestamp.difference.max.ms max.connection.creation.rate max.connections
    max.connections.per.ip max.connections.per.ip.overrides principal.builder.class sasl.oauthbearer.expected.audience
    sasl.oauthbearer.expected.issuer sasl.oauthbearer.jwks.endpoint.url sasl.oauthbearer.jwt.validator.class
    sasl.server.callback.handler.class sasl.server.max.receive.size security.providers ssl.engine.factory.class
    ssl.provider ssl.trustmanager.algorithm`
  t.strictSame(refused.sort(), expected.split(/\s+/))
})

t.test('what has no effect is listed, with the nearest key and with no password', async (t) => {
  const text = `
    num.io.threads=8
    zookeeper.connect=localhost:2181
    super.users=User:admin
    num.partition=3
    KAFKA_AUTO_CREATE_TOPICS_ENABLE=false
    listener.name.plaintext.ssl.client.aut=required
    listener.name.other.plain.sasl.server.callback.handler.class=Mine
    ssl.key.password=
    hunter.two
    user_bob="hunter2";`
  const mock = await startMock(t, { properties: parseProperties(text), port: 0 })
  t.match(mock.ignoredProperties, [
    { key: 'listeners' },
    { key: 'num.io.threads', reason: /threads/ },
    { key: 'zookeeper.connect', reason: /no controllers/ },
    { key: 'super.users', reason: /authorizer.class.name is not set/ },
    { key: 'num.partition', reason: /did you mean num.partitions\?/ },
    { key: 'KAFKA_AUTO_CREATE_TOPICS_ENABLE', reason: /did you mean auto.create.topics.enable\?/ },
    { reason: /did you mean listener.name.plaintext.ssl.client.auth\?/ },
    { reason: /no listener of that name/ },
    { key: 'ssl.key.password', reason: /no listener reads it/ },
    { key: '[hidden]' },
  ])
  const ofKafka4 = { listeners: 'PLAINTEXT://localhost:0', 'share.coordinator.state.topic.min.isr': 1 }
  const older = await startMock(t, { properties: ofKafka4, versions: '3.9' })
  t.match(older.ignoredProperties, [{ reason: 'Kafka 3 has no such key' }])
  t.notMatch(inspect(await startMock(t, { properties: TWO_LISTENERS }), { depth: Infinity }), /hunter/)
})

t.test('a wrong file is refused with its cause, and no password', async (t) => {
  const jaas = 'listener.name.outer.plain.sasl.jaas.config'
  const withTls = { 'listener.security.protocol.map': 'INNER:SSL,OUTER:SASL_PLAINTEXT' }
  const validator = login('oauthbearer.OAuthBearerLoginModule', 'unsecuredValidatorRequiredScope="hunter2"')
  const changes = [
    [{ listeners: 'localhost:9092' }, /'localhost:9092' for listeners: each must be NAME:\/\/HOST:PORT/],
    [{ listeners: 'INNER://:1,inner://:2' }, /inner comes twice/],
    [{ listeners: 'OTHER://:1' }, /needs a protocol for the listener OTHER/],
    [{ listeners: 'CONTROLLER://:1' }, /no advertised listener for clients/],
    [{ 'advertised.listeners': 'OTHER://a:1' }, /OTHER is not among the listeners/],
    [{ 'process.roles': 'controller' }, /must include broker/],
    [{ 'node.id': 1, 'broker.id': 2 }, /differs from node.id/],
    [{ 'num.io.threads': '8ssl.key.password=hunter2' }, /num.io.threads: it must be of the type int/],
    [{ 'num.partitions': 0 }, /num.partitions must be at least 1/],
    [{ 'authorizer.class.name': 'Mine' }, /runs no Java class/],
    [{ 'listener.name.outer.plain.sasl.server.callback.handler.class': 'Mine' }, /less strict/],
    [{ 'log.message.timestamp.difference.max.ms': 1000 }, /less strict/],
    [{ 'sasl.enabled.mechanisms': 'GSSAPI' }, /OUTER needs one of PLAIN/],
    [{ [jaas]: 'Mine required user_a="hunter2";' }, /only from .*PlainLoginModule/],
    [{ [jaas]: 'M required user_a="hunter2' }, new RegExp(`for ${jaas}: at character 19, a quote is not closed`)],
    [
      { 'sasl.enabled.mechanisms': 'OAUTHBEARER', 'listener.name.outer.oauthbearer.sasl.jaas.config': validator },
      /lacks the unsecuredValidator options/,
    ],
    [withTls, /Missing configuration 'ssl.keystore.location': the listener INNER has TLS/],
    [
      { ...withTls, 'listener.name.inner.ssl.keystore.location': 'none.jks', 'ssl.keystore.password': 'hunter2' },
      /for listener.name.inner.ssl.keystore.location: the file cannot be read/,
    ],
  ]
  for (const [options, message] of [
    ...changes.map(([change, message]) => [{ properties: { ...TWO_LISTENERS, ...change } }, message]),
    [{ properties: { listeners: 'SASL_PLAINTEXT://:0', 'sasl.enabled.mechanisms': 'PLAIN' } }, /separate JAAS file/],
    [{ properties: { KAFKA_LISTENERS: 'SSL://:9092' } }, /none of a broker's keys/],
    [{ properties: 'none.properties' }, /^none.properties: the file cannot be read \(ENOENT\)/],
    [{ properties: 'ssl.key.password=hunter2' }, /a string is a path/],
    [{ properties: [TWO_LISTENERS, { ...TWO_LISTENERS, 'num.partitions': 2 }] }, /differ in num.partitions/],
    [{ properties: [{ 'node.id': 1 }, { 'node.id': 1 }] }, /same node.id/],
    [{ properties: TWO_LISTENERS, tls: true }, /tls: cannot be given with properties/],
    [{ properties: TWO_LISTENERS, port: 9092 }, /can only be 0/],
    [{ properties: { 'node.id': 1 }, sasl: { users: { a: 'hunter2' } } }, /no listener of properties has SASL/],
  ]) {
    const error = await startMock(t, { port: 0, ...options }).catch((error) => error)
    t.match(error.message, message)
    t.notMatch(inspect(error), /hunter2/)
  }
})

t.test('rules for principals', async (t) => {
  const errorOf = (rule) => new Error(rule)
  const rules = String.raw`RULE:^CN=(.*?)\,OU=Users$/$1\/$0/L , RULE:CN=(?<who>\w+),O=.*/${'${who}'}\$/, DEFAULT,`
  t.strictSame(['CN=Al,OU=Users', 'CN=Bo,O=x', 'X,CN=Bo,O=x'].map(parsePrincipalRules(rules, errorOf)), [
    'al/cn=al,ou=users',
    'Bo$',
    'X,CN=Bo,O=x',
  ])
  t.throws(() => parsePrincipalRules('RULE:a/b', errorOf), /each rule is/)
  t.throws(() => parsePrincipalRules(String.raw`DEFAULT,RULE:\Qa\E/b/`, errorOf), /rule 2 is not/)
})
