// The mock's TLS, SCRAM users, ACLs and quotas.

import { X509Certificate } from 'node:crypto'
import { ErrorCode, make, req, rsp } from 'kafka-wire'
import { oauthBearer, plain, scramSha256 } from 'kafka-wire/conn'
import * as schemas from 'kafka-wire/schemas'
import { MockCluster } from 'kafka-wire/testing'
import t from 'tap'
import { coversHost, isValidHost } from '../../src/mock/security/acl-hosts.js'
import { driverOf, startMock } from '../support/mock.js'
import { unsignedToken } from '../support/secured.js'
import { rejection } from '../support/servers.js'

const { TOPIC_AUTHORIZATION_FAILED, GROUP_AUTHORIZATION_FAILED, CLUSTER_AUTHORIZATION_FAILED } = ErrorCode
const ONCE = { connectMaxRetries: 0 }
const ANYONE = 'User:ANONYMOUS'

const acl = (operation, resourceName, more) => ({
  resourceType: 'topic',
  resourceName,
  principal: ANYONE,
  operation,
  ...more,
})
const codesOf = async (driver, request) =>
  rsp.errors(request, await driver.request(request)).map(({ error }) => error.errorCode)
const write = (topic, bytes = 1) => req.produce(12, topic, 0, [{ value: new Uint8Array(bytes) }])
const enforcing = async (t, entries, more) =>
  driverOf(t, await startMock(t, { topics: { a: 1, ab: 1, b: 1 }, acls: { entries, ...more } }))

t.test('tls: true is trusted through mock.ca, under each name', async (t) => {
  const mock = await startMock(t, { tls: true, advertisedHost: 'kafka.test' })
  const address = { bootstrapServers: `127.0.0.1:${mock.brokers[0].port}` }
  let certificate
  const checkServerIdentity = (_, { raw }) => void (certificate = new X509Certificate(raw))
  await driverOf(t, address, { tls: { ca: mock.ca } })
  await driverOf(t, address, { tls: { ca: mock.ca, checkServerIdentity } })
  t.ok(certificate.checkHost('localhost') && certificate.checkHost('kafka.test') && certificate.checkIP('::1'))
  const other = await startMock(t, { tls: true })
  await t.rejects(driverOf(t, address, { tls: { ca: other.ca }, ...ONCE }), {
    code: 'TLS_FAILED',
    message: /not trusted/,
  })
})

t.test("the mock's certificate holds an IPv6 address in any of its forms", async (t) => {
  for (const advertisedHost of ['2001:DB8::a:1', '2001:db8::', '2001:db8:1:2:3:4:5:6', '64:ff9b::192.0.2.1']) {
    const mock = await startMock(t, { tls: true, advertisedHost })
    let certificate
    const checkServerIdentity = (_, { raw }) => void (certificate = new X509Certificate(raw))
    await driverOf(
      t,
      { bootstrapServers: `127.0.0.1:${mock.brokers[0].port}` },
      { tls: { ca: mock.ca, checkServerIdentity } },
    )
    t.equal(certificate.checkIP(advertisedHost), advertisedHost)
  }
})

t.test("an ACL's host is an address as Java prints it, or a range of the same family", async (t) => {
  const addresses = ['127.0.0.1', '127.0.1.1', '::1', '2001:db8::1']
  for (const [host, covered] of Object.entries({
    '*': addresses,
    '127.0.0.1': ['127.0.0.1'],
    '127.0.0.9/24': ['127.0.0.1'],
    '0.0.0.0/0': ['127.0.0.1', '127.0.1.1'],
    '::/0': ['::1', '2001:db8::1'],
    '2001:db8::/32': ['2001:db8::1'],
    '0:0:0:0:0:0:0:1': ['::1'],
    '0:0:0:0:0:0:0:01': [],
    '::1': [],
    localhost: [],
  }))
    t.strictSame(
      addresses.filter((address) => coversHost(host, address)),
      covered,
      host,
    )
  t.strictSame(['', '127.0.0.1/33', '::/129', 'a/8', '::/128', 'a'].filter(isValidHost), ['::/128', 'a'])
})

t.test("a client's certificate can be required, and names its principal", async (t) => {
  const acls = { entries: [acl('write', 'a', { principal: 'User:CN=alice' })] }
  const mock = await startMock(t, { tls: true, clientAuth: 'required', acls })
  const as = (name) => driverOf(t, mock, { tls: { ca: mock.ca, ...mock.issueCertificate(name) } })
  t.strictSame(await codesOf(await as('alice'), write('a')), [])
  t.strictSame(await codesOf(await as('bob'), write('a')), [TOPIC_AUTHORIZATION_FAILED])
  await t.rejects(driverOf(t, mock, { tls: { ca: mock.ca }, ...ONCE }), { code: 'TLS_FAILED', message: /certificate/ })
  const plaintext = await startMock(t)
  t.throws(() => plaintext.issueCertificate('alice'), /tls: true/)
})

t.test('bad options are named', async (t) => {
  for (const [options, message] of [
    [{ clientAuth: 'required' }, /clientAuth.*needs tls: true/],
    [{ tls: true, clientAuth: true }, /clientAuth/],
    [{ acls: { superUsers: ['admin'] } }, /User:admin/],
    [{ acls: { entries: [acl('read', 'a', { principal: 'alice' })] } }, /acls.entries\[0\].*User:alice/],
  ])
    t.match((await rejection(MockCluster.start(options))).message, message)
})

t.test('a SCRAM user from the API can log in, until it is deleted', async (t) => {
  const mock = await startMock(t, { sasl: { users: { admin: 'p' } } })
  const admin = await driverOf(t, mock, { sasl: plain({ username: 'admin', password: 'p' }) })
  const logIn = (password) => driverOf(t, mock, { sasl: scramSha256({ username: 'u', password }), ...ONCE })
  const credential = await req.scramCredential('SCRAM-SHA-256', 'secret', { iterations: 5000 })
  await admin.request(req.alterUserScramCredentials(0, { upsertions: [{ user: 'u', ...credential }] }))
  t.match((await admin.request(req.describeUserScramCredentials(0, 'all'))).results, [
    { user: 'admin' },
    { user: 'u', credentialInfos: [{ mechanism: 1, iterations: 5000 }] },
  ])
  await t.resolves(logIn('secret'))
  await t.rejects(logIn('wrong'), /refused the SCRAM-SHA-256 credentials/)
  await admin.request(req.alterUserScramCredentials(0, { deletions: [{ user: 'u', mechanism: 'SCRAM-SHA-256' }] }))
  await t.rejects(logIn('secret'), /refused the SCRAM-SHA-256 credentials/)
})

t.test('without the option, ACLs are refused and everything is allowed', async (t) => {
  const driver = await driverOf(t, await startMock(t))
  const deny = req.createAcls(3, [acl('all', 'a', { permissionType: 'deny' })])
  t.strictSame(await codesOf(driver, deny), [ErrorCode.SECURITY_DISABLED])
  t.strictSame(await codesOf(driver, write('a')), [])
  const metadata = make(schemas.Metadata, 12, { topics: null, includeTopicAuthorizedOperations: true })
  t.equal((await driver.request(metadata)).topics[0].topicAuthorizedOperations, 0b1101_1111_1000)
})

t.test('an unsigned token logs in only where OAUTHBEARER is named, and as its subject', async (t) => {
  const acls = { entries: [acl('write', 'a', { principal: 'User:carol' })] }
  const [carol, dave] = [unsignedToken('carol'), unsignedToken('dave')]
  for (const sasl of [{ mechanisms: ['OAUTHBEARER'] }, { tokens: [carol, dave] }]) {
    const mock = await startMock(t, { sasl, acls })
    const writeAs = async (token) => codesOf(await driverOf(t, mock, { sasl: oauthBearer({ token }) }), write('a'))
    t.strictSame([await writeAs(carol), await writeAs(dave)], [[], [ErrorCode.TOPIC_AUTHORIZATION_FAILED]])
  }
  for (const sasl of [{ users: { carol: 'p' } }, { mechanisms: ['OAUTHBEARER'], tokens: [dave] }])
    await t.rejects(driverOf(t, await startMock(t, { sasl }), { sasl: oauthBearer({ token: carol }) }), {
      code: /AUTH/,
    })
})

t.test('patterns, denials, hosts and implied operations', async (t) => {
  for (const [entries, writable, more] of [
    [[], []],
    [[acl('write', 'a')], ['a']],
    [[acl('all', 'a', { patternType: 'prefixed' })], ['a', 'ab']],
    [
      [acl('write', '*', { principal: 'User:*' }), acl('write', 'ab', { permissionType: 'deny' })],
      ['a', 'b'],
    ],
    [[acl('write', 'a', { host: '127.0.0.2' }), acl('write', 'b', { host: '127.0.0.0/8' })], ['b']],
    [[acl('read', 'a', { principal: 'User:other' })], ['ab', 'b'], { allowEveryoneIfNoAclFound: true }],
    [[acl('all', '*', { permissionType: 'deny' })], ['a', 'ab', 'b'], { superUsers: [ANYONE] }],
  ]) {
    const driver = await enforcing(t, entries, more)
    const written = []
    for (const topic of ['a', 'ab', 'b']) if ((await codesOf(driver, write(topic))).length === 0) written.push(topic)
    t.strictSame(written, writable)
    const listed = (await driver.request(req.metadata(12, 'all'))).topics.map(({ name }) => name)
    t.ok(
      written.every((topic) => listed.includes(topic)),
      'to write implies to describe',
    )
  }
})

t.test('a request is served in part, and refused in the shape that Kafka uses', async (t) => {
  const driver = await enforcing(t, [acl('delete', 'a'), acl('describe', 'b')])
  t.strictSame(await codesOf(driver, req.deleteTopics(6, ['a', 'b'])), [TOPIC_AUTHORIZATION_FAILED])
  t.strictSame(
    (await driver.request(req.metadata(12, 'all'))).topics.map(({ name }) => name),
    ['b'],
  )
  t.match(await driver.request(req.offsetFetch(7, 'g', [{ topic: 'b', partition: 0 }])), {
    errorCode: GROUP_AUTHORIZATION_FAILED,
    topics: { length: 0 },
  })
  t.match(await driver.request(req.describeClientQuotas(1)), { errorCode: CLUSTER_AUTHORIZATION_FAILED, entries: null })
})

t.test('a fetch session loses a topic with its ACL', async (t) => {
  const entries = [acl('read', 'a'), acl('alter', 'kafka-cluster', { resourceType: 'cluster' })]
  const driver = await driverOf(t, await startMock(t, { acls: { entries } }))
  const topics = [{ topic: 'a', partitions: [{ partition: 0, partitionMaxBytes: 100 }] }]
  const { sessionId } = await driver.request(make(schemas.Fetch, 12, { sessionEpoch: 0, topics }))
  await driver.request(req.deleteAcls(3, [{ resourceType: 'topic' }]))
  t.strictSame(await codesOf(driver, make(schemas.Fetch, 12, { sessionId, sessionEpoch: 1 })), [
    TOPIC_AUTHORIZATION_FAILED,
  ])
})

t.test("a share member's bad id is refused before its denied topics", async (t) => {
  const driver = await enforcing(t, [acl('read', 'g', { resourceType: 'group' })])
  const join = (memberId) =>
    make(schemas.ShareGroupHeartbeat, 1, { groupId: 'g', memberId, subscribedTopicNames: ['a'] })
  t.strictSame(await codesOf(driver, join('x'.repeat(37))), [ErrorCode.INVALID_REQUEST])
  t.strictSame(await codesOf(driver, join('x'.repeat(36))), [TOPIC_AUTHORIZATION_FAILED])
})

t.test('every served API has a rule', async (t) => {
  const mock = await startMock(t, { acls: {} })
  const { versions } = await driverOf(t, mock)
  const served = Object.values(schemas).filter((api) => api?.request && versions.range(api) && !/^Sasl/.test(api.name))
  t.ok(served.length > 40)
  for (const api of served) {
    const driver = await driverOf(t, mock)
    await driver.request(make(api, versions.range(api).max, api === schemas.Produce ? { acks: 1 } : {})).catch(() => {})
  }
  t.strictSame(
    mock.errors.filter(({ message }) => /no rule/.test(message)),
    [],
  )
})

t.test('the most specific quota throttles', async (t) => {
  const mock = await startMock(t)
  const admin = await driverOf(t, mock)
  const set = (entity, rate) =>
    admin.request(req.alterClientQuotas(1, [{ entity, quotas: { producer_byte_rate: rate } }]))
  const throttleOf = async (clientId) =>
    (await (await driverOf(t, mock, { clientId })).request(write('a', 20_000))).throttleTimeMs
  await set({ 'client-id': null }, 1000)
  await set({ 'client-id': 'fast' }, 1_000_000)
  // Twenty seconds' worth, less the ten windows that count as empty.
  t.equal(Math.floor((await throttleOf('slow')) / 1000), 10)
  t.equal(await throttleOf('fast'), 0)
  await set({ user: null }, 500)
  t.equal(Math.floor((await throttleOf('fast')) / 1000), 30)
})

t.test('a throttled Fetch is empty, and its connection is muted', async (t) => {
  const mock = await startMock(t)
  mock.produce('a', 0, [{ value: new Uint8Array(1_000_000) }])
  const [admin, driver] = [await driverOf(t, mock), await driverOf(t, mock)]
  await admin.request(req.alterClientQuotas(1, [{ entity: { user: null }, quotas: { consumer_byte_rate: 1000 } }]))
  const topics = [{ topic: 'a', partitions: [{ partition: 0, partitionMaxBytes: 100 }] }]
  const { responses, throttleTimeMs } = await driver.request(make(schemas.Fetch, 7, { topics }))
  t.strictSame([responses, Math.floor(throttleTimeMs / 1000)], [[], 990])
  const muted = driver.request(req.apiVersions(0)).then(
    () => 'answered',
    () => 'closed',
  )
  for (let trips = 0; trips < 3; trips++) await admin.request(req.apiVersions(0))
  await mock.close()
  t.equal(await muted, 'closed')
})

t.test('a client in debt may create no more partitions', async (t) => {
  const driver = await driverOf(t, await startMock(t))
  await driver.request(req.alterClientQuotas(1, [{ entity: { user: null }, quotas: { controller_mutation_rate: 1 } }]))
  const { topics, throttleTimeMs } = await driver.request(
    req.createTopics(7, [{ name: 'b', numPartitions: 111 }, { name: 'c' }]),
  )
  t.strictSame(
    topics.map(({ errorCode }) => errorCode),
    [0, ErrorCode.THROTTLING_QUOTA_EXCEEDED],
  )
  t.ok(throttleTimeMs > 50_000 && throttleTimeMs <= 100_000)
})

t.test("a denied WriteTxnMarkers answers for a producer's last marker, and once for a partition", async (t) => {
  const driver = await driverOf(t, await startMock(t, { acls: {} }))
  const markers = [[0], [1, 1]].map((partitionIndexes) => ({
    producerId: 7n,
    topics: [{ name: 'a', partitionIndexes }],
  }))
  const partitions = [{ partitionIndex: 1, errorCode: CLUSTER_AUTHORIZATION_FAILED }]
  t.same((await driver.request(make(schemas.WriteTxnMarkers, 1, { markers }))).markers, [
    { producerId: 7n, topics: [{ name: 'a', partitions }] },
  ])
})
