// What the generated scripts cannot reach: a new cluster without an authorizer, logins, features and background tasks.
// Each case runs on Kafka and on the mock, and both must see the same.

import { createHash, createHmac, pbkdf2Sync } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { ErrorCode, decodeBatches, make, req, rsp } from 'kafka-wire'
import { connect } from 'kafka-wire/node'
import * as schemas from 'kafka-wire/schemas'
import t from 'tap'
import { Cluster } from '../../scripts/kafka/cluster.js'
import { NEWEST, RELEASES } from '../../scripts/kafka/jars.js'
import { startMock } from '../support/mock.js'
import { needsKafka } from '../support/real.js'
import { saslSettings } from '../support/secured.js'
import { Side } from './side.js'

const SETTINGS = {
  'log.retention.check.interval.ms': 100,
  'log.cleaner.backoff.ms': 100,
  'offsets.topic.num.partitions': 2,
  'transaction.state.log.num.partitions': 3,
}
const HOUR_MS = 3_600_000

const codesOf = async (side, request) =>
  rsp.errors(request, await side.send(request)).map(({ error }) => error.errorCode)
async function write(side, topic, record) {
  const [errorCode = 0] = await codesOf(side, req.produce(9, topic, 0, [record]))
  return errorCode
}
const byName = (a, b) => a.name.localeCompare(b.name)

/** Sends each message that `exchange` yields, and gives the last answer. */
async function logIn({ saslAddress }, mechanism, exchange) {
  const driver = await connect(saslAddress)
  await driver.request(req.saslHandshake(1, mechanism))
  let answer
  for (let step; !(step = exchange.next(answer && `${Buffer.from(answer.authBytes)}`)).done;)
    answer = await driver.request(req.saslAuthenticate(2, Buffer.from(step.value)))
  await driver.close()
  return answer
}

function* scram(spoilNonce) {
  const hmac = (key, text) => createHmac('sha256', key).update(text).digest()
  const greeting = 'n=bob,r=ours'
  const challenge = yield `n,,${greeting}`
  const [nonce, salt, iterations] = challenge.split(',').map((field) => field.slice(2))
  const key = hmac(pbkdf2Sync('secret', Buffer.from(salt, 'base64'), Number(iterations), 32, 'sha256'), 'Client Key')
  const answer = `c=biws,r=${spoilNonce(nonce)}`
  const signature = hmac(createHash('sha256').update(key).digest(), [greeting, challenge, answer].join())
  yield `${answer},p=${key.map((byte, index) => byte ^ signature[index]).toString('base64')}`
}

function* bearer(claims, { header = { alg: 'none' }, signature = '', as = '' } = {}) {
  const [first, second] = [header, claims].map((json) => Buffer.from(JSON.stringify(json)).toString('base64url'))
  const refusal = yield `n,${as && `a=${as}`},\x01auth=Bearer ${first}.${second}.${signature}\x01\x01`
  if (refusal) yield '\x01'
}

const CASES = {
  async 'the Metadata that creates a topic does not have it'(side) {
    const lookUp = make(schemas.Metadata, 12, { topics: [{ name: 'new' }], allowAutoTopicCreation: true })
    return [(await side.send(lookUp)).topics, (await side.ok(lookUp)).topics[0].partitions]
  },

  async 'there are no ACLs without an authorizer'(side) {
    const acl = { resourceType: 'topic', resourceName: 'a', principal: 'User:a', operation: 'write' }
    const requests = [req.createAcls(3, [acl]), req.describeAcls(3), req.deleteAcls(3, [acl])]
    return Promise.all(requests.map((request) => codesOf(side, request)))
  },

  async 'a fetch session is granted'(side) {
    const fetch = req.fetch(12, 'new', 0, 0, { maxWaitMs: 0 })
    return (await side.ok({ ...fetch, body: { ...fetch.body, sessionEpoch: 0 } })).sessionId !== 0
  },

  async 'an internal topic appears with its first coordinator'(side) {
    const seen = []
    for (const kind of [undefined, 'group', 'transaction']) {
      if (kind) await side.ok(req.findCoordinator(4, kind, 'key'))
      const topics = (await side.ok(req.metadata(12, 'all'))).topics.filter(({ isInternal }) => isInternal)
      for (const { name, partitions } of topics.sort(byName)) {
        const [{ configs }] = (await side.ok(req.describeConfigs(4, [{ type: 'topic', name }]))).results
        seen.push([kind, name, partitions.length, configs.sort(byName).map(({ name, value }) => `${name}=${value}`)])
      }
    }
    return seen
  },

  async 'settings follow the release'(side) {
    const wanted = [
      { 'segment.bytes': '200' },
      { 'segment.bytes': '13' },
      { 'message.format.version': '2.8' },
      { 'message.format.version': 'x' },
      { 'message.downconversion.enable': 'false' },
      { 'max.decompressed.message.bytes': '100' },
    ]
    const create = req.createTopics(
      7,
      wanted.map((configs, index) => ({ name: `set${index}`, configs })),
    )
    const codes = (await side.send(create)).topics.sort(byName).map(({ errorCode }) => errorCode)
    const ahead = await write(side, 'new', { timestamp: Date.now() + 2 * HOUR_MS })
    const configs = { 'message.timestamp.difference.max.ms': '1000' }
    if ((await codesOf(side, req.createTopics(7, [{ name: 'punctual', configs }]))).length > 0) return [codes, ahead]
    await side.ok(req.listOffsets(7, 'punctual', 0, 'latest'))
    for (const away of [-HOUR_MS, 0, HOUR_MS / 2])
      codes.push(await write(side, 'punctual', { timestamp: Date.now() + away }))
    return [codes, ahead]
  },

  async 'quotas have a steady order'(side) {
    const entity = ['user', 'client-id'].map((entityType) => ({ entityType, entityName: 'other' }))
    const keys = ['request_percentage', 'consumer_byte_rate', 'controller_mutation_rate', 'producer_byte_rate']
    const ops = keys.map((key) => ({ key, value: 1e9 }))
    return [
      await side.ok(make(schemas.AlterClientQuotas, 1, { entries: [{ entity, ops }] })),
      (await side.until(req.describeClientQuotas(1), ({ entries }) => entries[0]?.values.length === 4)).entries,
    ]
  },

  async 'SCRAM checks the nonce'(side) {
    const credential = await req.scramCredential('SCRAM-SHA-256', 'secret')
    await side.ok(req.alterUserScramCredentials(0, { upsertions: [{ user: 'bob', ...credential }] }))
    await side.ok(make(schemas.DescribeUserScramCredentials, 0, { users: [{ name: 'bob' }] }))
    const nonces = [(nonce) => nonce, (nonce) => `ours${nonce}`, (nonce) => `${nonce}x`]
    return Promise.all(nonces.map(async (each) => (await logIn(side, 'SCRAM-SHA-256', scram(each))).errorCode))
  },

  async 'OAUTHBEARER takes an unsigned token for its subject'(side) {
    const now = Date.now() / 1000
    const good = { sub: 'carol', iat: now - 60, exp: now + 3600 }
    const changes = [{}, { iat: undefined }, { exp: `${good.exp}` }, { sub: undefined }, { sub: ' ' }, { sub: 7 }]
    changes.push({ exp: undefined }, { exp: now - 1 }, { exp: 'x' }, { iat: now + 600 })
    const logins = [
      ...changes.map((change) => bearer({ ...good, ...change })),
      ...[{ as: 'carol' }, { as: 'dave' }, { signature: 'AAAA' }, { header: { alg: 'HS256' } }].map((more) =>
        bearer(good, more),
      ),
    ]
    const answers = await Promise.all(logins.map((exchange) => logIn(side, 'OAUTHBEARER', exchange)))
    return answers.map(({ errorCode, sessionLifetimeMs }) => [
      errorCode,
      Math.round(Number(sessionLifetimeMs) / HOUR_MS),
    ])
  },

  async 'retention and compaction run by themselves, on whole segments'(side) {
    const rolling = { 'segment.ms': `${HOUR_MS}` }
    // Each has its settings, the ages of its records in hours, and how many of those must stay.
    const topics = {
      active: [{ 'cleanup.policy': 'compact' }, [0, 0, 0], 3],
      mixed: [{ 'retention.ms': `${HOUR_MS}` }, [0, 5, 0], 3],
      large: [{ 'retention.bytes': '100' }, [0, 0, 0, 0], 4],
      compacted: [{ 'cleanup.policy': 'compact', ...rolling }, [5, 5, 5, 0, 0], 3],
      partly: [{ 'retention.ms': `${HOUR_MS}`, ...rolling }, [5, 5, 0, 0], 2],
      expired: [{ 'retention.ms': `${HOUR_MS}` }, [5], 0],
    }
    await side.ok(
      req.createTopics(
        7,
        Object.entries(topics).map(([name, [configs]]) => ({ name, configs })),
      ),
    )
    for (const [name, [, ages]] of Object.entries(topics)) {
      await side.ok(req.listOffsets(7, name, 0, 'latest'))
      for (const age of ages) await write(side, name, { key: 'k', timestamp: Date.now() - age * HOUR_MS })
    }
    async function offsetsIn(name) {
      const offsets = []
      let next = (await side.ok(req.listOffsets(7, name, 0, 'earliest'))).topics[0].partitions[0].offset
      for (;;) {
        const { responses } = await side.send(req.fetch(12, name, 0, next, { maxWaitMs: 0 }))
        const { batches } = decodeBatches(responses[0].partitions[0].records)
        if (batches.length === 0) return offsets
        offsets.push(...batches.flatMap(({ records }) => records.map(({ offset }) => offset)))
        next = batches.at(-1).nextOffset
      }
    }
    const kept = {}
    // Those that must lose nothing are read last, when the tasks have surely run.
    for (const [name, [, , count]] of Object.entries(topics).reverse()) {
      for (let tries = 0; (kept[name] = await offsetsIn(name)).length > count && tries < 300; tries++) await sleep(100)
    }
    return kept
  },

  async 'a feature can be turned off and on'(side, release) {
    const setLevel = (maxVersionLevel, upgradeType) =>
      codesOf(
        side,
        make(schemas.UpdateFeatures, 1, {
          featureUpdates: [{ feature: 'group.version', maxVersionLevel, upgradeType }],
        }),
      )
    const seen = [await setLevel(0, 1), await setLevel(2, 1)]
    const versions = make(schemas.ApiVersions, 4, { clientSoftwareName: 'a', clientSoftwareVersion: '1' })
    const beat = make(schemas.ConsumerGroupHeartbeat, 1, { groupId: 'g', memberId: 'm', memberEpoch: 5 })
    const isOfGroups = ({ name }) => name === 'group.version'
    for (const level of release === NEWEST ? [0, 1] : []) {
      seen.push(await setLevel(level, 2 - level))
      const body = await side.until(
        versions,
        ({ finalizedFeatures }) => finalizedFeatures.some(isOfGroups) === level > 0,
      )
      seen.push(
        body.supportedFeatures.find(isOfGroups),
        (await codesOf(side, beat)).includes(ErrorCode.UNSUPPORTED_VERSION),
      )
    }
    return seen
  },
}

for (const release of RELEASES) {
  t.test(`the mock beside a new Kafka ${release}`, needsKafka, async (t) => {
    const settings = {
      ...SETTINGS,
      ...saslSettings('SASL_PLAINTEXT'),
      'authorizer.class.name': '',
      'log.initial.task.delay.ms': 0,
    }
    const cluster = await Cluster.start(release, { listeners: ['SASL_PLAINTEXT'], settings })
    t.teardown(() => cluster.stop())
    const mock = await startMock(t, { topics: {}, versions: release, configs: SETTINGS })
    const sasl = { users: { bob: 'secret' }, mechanisms: ['SCRAM-SHA-256', 'OAUTHBEARER'] }
    const [{ host, otherPorts }] = cluster.nodes
    const sides = [
      [mock.bootstrapServers, (await startMock(t, { versions: release, sasl })).bootstrapServers],
      [cluster.bootstrapServers, `${host}:${otherPorts.SASL_PLAINTEXT}`],
    ].map(([address, saslAddress]) => Object.assign(new Side(address, ''), { saslAddress }))
    t.teardown(() => Promise.all(sides.map((side) => side.close())))
    for (const [title, observe] of Object.entries(CASES)) {
      const [onMock, onKafka] = await Promise.all(sides.map((side) => observe(side, release)))
      t.strictSame(onMock, onKafka, title)
    }
  })
}
