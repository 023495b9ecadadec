import { execFile } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { inspect, promisify } from 'node:util'
import { ErrorCode, encode, make, req, rsp } from 'kafka-wire'
import { plain } from 'kafka-wire/conn'
import { connect } from 'kafka-wire/node'
import { decodeAssignment, decodeSubscription, encodeAssignment, encodeSubscription } from 'kafka-wire/payloads'
import * as schemas from 'kafka-wire/schemas'
import { sample } from 'kafka-wire/testing'
import kafkajs from 'kafkajs'
import { NEWEST } from '../../../scripts/kafka/jars.js'
import { classPath } from '../../../scripts/kafka/jvm.js'
import { hex, range, utf8 } from '../bytes.js'
import { jsonLines } from '../command.js'
import { eventually, retrying } from '../eventually.js'
import { login } from '../secured.js'
import { rejection } from '../servers.js'
import { aimedRequest } from './aimed-requests.js'
import { kcat, startExample } from './example.js'

/** One name starts the other. */
const TENANTS = ['acme', 'acme-eu']
const HANDSHAKE = ['ApiVersions', 'SaslHandshake', 'SaslAuthenticate']
/** Numbers that no response would hold by chance. */
const [RECORD_COUNT, COMMITTED_OFFSET] = [7771, 5553n]

const credentials = (username) => ({ username, password: `password-of-${username}` })
const codesOf = (request, body) => rsp.errors(request, body).map(({ error }) => error.errorName)
const asText = (value) =>
  JSON.stringify(value, function (key, item) {
    if (this[key] instanceof Uint8Array) return Buffer.from(this[key]).toString('latin1')
    return typeof item === 'bigint' ? `${item}n` : item
  })

/** A connection that is made again after a request has closed it. */
function clientOf(t, address, sasl) {
  let driver
  t.teardown(() => driver?.close())
  const client = {
    driver: async () => (driver ??= await connect(address, { sasl })),
    async ask(request) {
      try {
        return await (await client.driver()).request(request)
      } catch (error) {
        await driver?.close()
        driver = undefined
        throw error
      }
    },
    ok: (request) => retrying(async () => rsp.check(request, await client.ask(request))),
    codes: async (request) => codesOf(request, await client.ask(request)),
  }
  return client
}

export async function tenantSuite(t, kafka, oracle) {
  const list = TENANTS.map((name) => `${name}:${credentials(name).password}`).join()
  const { address, output } = await startExample(t, 'tenant-proxy', kafka, { TENANTS: list })
  const clients = Object.fromEntries(TENANTS.map((name) => [name, clientOf(t, address, plain(credentials(name)))]))
  const { acme, 'acme-eu': other } = clients
  const { versions } = await acme.driver()
  const offered = schemas.apis.filter((api) => versions.range(api) && !HANDSHAKE.includes(api.name))

  await t.test("Java's clients, with the same names in each tenant", async (t) => {
    const settingsOf = (name) => ({
      'bootstrap.servers': address,
      'security.protocol': 'SASL_PLAINTEXT',
      'sasl.mechanism': 'PLAIN',
      'sasl.jaas.config': login(
        'plain.PlainLoginModule',
        `username="${name}" password="${credentials(name).password}"`,
      ),
    })
    for (const [index, name] of TENANTS.entries()) {
      const settings = settingsOf(name)
      const values = range(0, index + 1).map((number) => `${name} ${number}`)
      for (const topic of ['in', 'out']) await oracle.ask('createTopic', { settings, topic })
      await oracle.ask('produce', { settings, topic: 'in', records: values.map((value) => ({ value: utf8(value) })) })
      for (const protocol of ['classic', 'consumer']) {
        const more = { 'group.id': protocol, 'group.protocol': protocol, 'transactional.id': 'copier' }
        const reading = { 'auto.offset.reset': 'earliest', 'enable.auto.commit': false, 'fetch.max.wait.ms': 50 }
        const job = { settings: { ...settings, ...more, ...reading }, topic: 'in', to: 'out', count: values.length }
        t.strictSame(await oracle.ask('copy', job), values, `${name} reads its own with the ${protocol} protocol`)
      }
      t.strictSame(await kafka.values(`${name}.out`, { isolationLevel: 'read_committed' }), [...values, ...values])
    }
    for (const [index, name] of TENANTS.entries()) {
      const committed = { 'in-0': index + 2 }
      t.strictSame(await oracle.ask('inventory', { settings: settingsOf(name) }), {
        topics: ['in', 'out'],
        offsets: { classic: committed, consumer: committed },
        transactions: ['copier'],
      })
    }
  })

  await t.test('kcat, with a topic that is created on first use', async (t) => {
    for (const name of TENANTS) {
      const settings = ['security.protocol=SASL_PLAINTEXT', 'sasl.mechanism=PLAIN', 'auto.offset.reset=earliest']
      settings.push(`sasl.username=${name}`, `sasl.password=${credentials(name).password}`, 'fetch.wait.max.ms=50')
      const flags = ['-b', address, '-q', ...settings.flatMap((setting) => ['-X', setting])]
      await kcat(t, [...flags, '-P', '-t', 'kcat', '-z', 'lz4'], `${name}\n`)
      t.equal(await kcat(t, [...flags, '-e', '-G', 'kcat', 'kcat']), `${name}\n`)
      const { topics } = JSON.parse(await kcat(t, [...flags, '-L', '-J']))
      t.strictSame(topics.map(({ topic }) => topic).sort(), ['in', 'kcat', 'out'])
    }
  })

  await t.test('kafkajs', async (t) => {
    for (const name of TENANTS) {
      const sasl = { mechanism: 'plain', ...credentials(name) }
      const client = new kafkajs.Kafka({ brokers: [address], sasl, logLevel: kafkajs.logLevel.NOTHING })
      const producer = client.producer({ createPartitioner: kafkajs.Partitioners.DefaultPartitioner })
      const consumer = client.consumer({ groupId: 'kafkajs', maxWaitTimeInMs: 50 })
      t.teardown(() => Promise.all([producer.disconnect(), consumer.disconnect()]))
      await producer.connect()
      await producer.send({ topic: 'kafkajs', messages: [{ value: name }] })
      await consumer.subscribe({ topic: /^kafka/, fromBeginning: true })
      const first = await new Promise((resolve, reject) => {
        consumer.run({ eachMessage: async ({ message }) => resolve(`${message.value}`) }).catch(reject)
      })
      t.equal(first, name)
    }
  })

  /** A topic, a group and an open transaction, whose names the other tenant knows, and some that it does not. */
  async function furnish(name, index) {
    const client = clients[name]
    const [topic, group, transactionalId] = ['topic', 'group', 'txn'].map((kind) => `${kind}-${index}`)
    const secret = `secret-${index}`
    const configs = { 'retention.ms': '987654321' }
    const creations = [topic, secret].map((name) => ({ name, numPartitions: 1, configs }))
    const created = await client.ok(req.createTopics(versions, creations))
    const idOf = (name) => created.topics.find((entry) => entry.name === name).topicId
    await client.ok(req.produce(versions, topic, 0, Array(RECORD_COUNT - 1).fill({ value: secret })))
    const offsets = [{ topic, partition: 0, offset: COMMITTED_OFFSET, metadata: secret }]
    for (const groupId of [group, secret]) await client.ok(req.offsetCommit(versions, groupId, offsets))
    await client.ok(req.initProducerId(versions, secret))
    const init = req.initProducerId(versions, transactionalId, { transactionTimeoutMs: 765_432 })
    const txn = rsp.txn(init, await client.ok(init))
    await client.ok(req.addPartitionsToTxn(versions, txn, [{ topic, partition: 0 }]))
    await client.ok(req.produce(versions, topic, 0, [{ value: secret }], { txn, firstSequence: 0 }))
    const signs = [
      secret,
      idOf(secret),
      idOf(topic),
      `"${RECORD_COUNT}n"`,
      `"${COMMITTED_OFFSET}n"`,
      '987654321',
      ':765432',
    ]
    return { name, txn, signs, target: { topic, group, topicId: idOf(topic), ...txn } }
  }
  const inCluster = ({ name, target }) => ({
    ...target,
    topic: `${name}.${target.topic}`,
    group: `${name}.${target.group}`,
    transactionalId: `${name}.${target.transactionalId}`,
  })

  /** What the broker says of a tenant's things, and every name in the cluster that is not the intruder's. */
  async function stateOf(victim, intruder) {
    const { topic, group, transactionalId } = inCluster(victim)
    const bodies = []
    for (const request of [
      req.metadata(kafka.versions, [topic]),
      req.describeConfigs(kafka.versions, [{ type: 'topic', name: topic }]),
      req.listOffsets(kafka.versions, topic, 0, 'earliest'),
      req.listOffsets(kafka.versions, topic, 0, 'latest', { isolationLevel: 'read_uncommitted' }),
      req.describeProducers(kafka.versions, [{ topic, partition: 0 }]),
      req.offsetFetch(kafka.versions, group, 'all'),
      req.describeGroups(kafka.versions, [group]),
      req.describeTransactions(kafka.versions, [transactionalId]),
    ])
      bodies.push(await kafka.ask(request))
    const names = [
      ...(await kafka.ask(req.metadata(kafka.versions, 'all'))).topics.map(({ name }) => name),
      ...(await kafka.ask(req.listGroups(kafka.versions))).groups.map(({ groupId }) => groupId),
      ...(await kafka.ask(req.listTransactions(kafka.versions))).transactionStates.map((txn) => txn.transactionalId),
    ]
    return { bodies, names: names.filter((name) => !name.startsWith(`${intruder}.`)).sort() }
  }

  /** Sends each offered version at each target. Gives the APIs that showed a sign, and the versions with no answer. */
  async function sweep(client, apis, targets, signs) {
    const [leaks, unanswered] = [new Set(), []]
    for (const api of apis) {
      for (const version of range(versions.range(api).min, versions.range(api).max)) {
        let answers = 0
        for (const target of targets) {
          const request = aimedRequest(api, version, target)
          const body = await client.ask(request).catch(() => undefined)
          if (body === undefined) continue
          answers++
          if (signs.some((sign) => asText(body).includes(sign) && !asText(request.body).includes(sign)))
            leaks.add(api.name)
        }
        if (answers === 0) unanswered.push(`${api.name} v${version}`)
      }
    }
    return { leaks: [...leaks].sort(), unanswered }
  }
  const waysToAim = (target) => [target, { ...target, prefersIds: true }, { ...target, asksForAll: true }]

  const owners = [await furnish(TENANTS[0], 0), await furnish(TENANTS[1], 1)]

  for (const [victim, intruder] of [owners, owners.toReversed()]) {
    await t.test(`no request of ${intruder.name} sees or touches what ${victim.name} has`, async (t) => {
      const before = await stateOf(victim, intruder.name)
      const targets = [victim.target, ...waysToAim(inCluster(victim))]
      t.strictSame(await sweep(clients[intruder.name], offered, targets, victim.signs), {
        leaks: [],
        unanswered: [],
      })
      t.strictSame(await stateOf(victim, intruder.name), before)
    })
  }

  await t.test("another's topic id is answered like one that does not exist", async (t) => {
    const { target } = owners[1]
    const unknownId = randomBytes(16).toString('base64url')
    const compared = []
    for (const api of offered) {
      const [foreign, unknown] = [target.topicId, unknownId].map((topicId) =>
        aimedRequest(api, versions.range(api).max, { ...target, topicId, prefersIds: true }),
      )
      if (!asText(foreign.body).includes(target.topicId)) continue
      const answer = asText(await acme.ask(foreign)).replaceAll(target.topicId, unknownId)
      t.equal(answer, asText(await acme.ask(unknown)), api.name)
      compared.push(api.name)
    }
    t.strictSame(compared, [
      'Produce',
      'Fetch',
      'Metadata',
      'OffsetCommit',
      'OffsetFetch',
      'DeleteTopics',
      'TxnOffsetCommit',
    ])
  })

  await t.test('every other API and version closes the connection', async (t) => {
    const hidden = schemas.apis.filter((api) => !versions.range(api)).map((api) => [api, api.maxVersion])
    t.ok(
      ['CreateAcls', 'AlterClientQuotas', 'WriteTxnMarkers', 'ShareFetch'].every(
        (name) => !versions.range(schemas[name]),
      ),
    )
    for (const [api, version] of [...hidden, [schemas.AddPartitionsToTxn, 4]]) {
      const driver = await connect(address, { sasl: plain(credentials('acme')) })
      const frame = encode(null, 1, make(api, version, sample(api.request, version, 1)))
      t.equal((await rejection(driver.requestRaw(frame))).code, 'CONNECTION_CLOSED', api.name)
      await driver.close()
    }
    for (const wrong of [{ ...credentials('acme'), username: 'acme-eu' }, credentials('acme.eu')])
      await t.rejects(connect(address, { sasl: plain(wrong) }), /refused the PLAIN credentials/)
  })

  await t.test('what renaming alone would get wrong', async (t) => {
    const { topic } = owners[0].target
    const fetch = (options) => req.fetch(12, topic, 0, 0, { maxWaitMs: 0, ...options })
    t.hasStrict(await acme.ask(fetch({ sessionId: 0, sessionEpoch: 0 })), { errorCode: 0, sessionId: 0 }, 'no session')
    const direct = (options) => kafka.ask(req.fetch(12, `acme.${topic}`, 0, 0, { maxWaitMs: 0, ...options }))
    const { sessionId } = await direct({ sessionId: 0, sessionEpoch: 0 })
    t.equal((await other.ask(fetch({ sessionId, sessionEpoch: 1 }))).errorCode, ErrorCode.FETCH_SESSION_ID_NOT_FOUND)
    await other.ask(fetch({ sessionId, sessionEpoch: -1 }))
    t.hasStrict(
      await direct({ sessionId, sessionEpoch: 1 }),
      { errorCode: 0, sessionId },
      "another's session stays open",
    )

    for (const name of ['1', '']) {
      const broker = { type: 'broker', name }
      const configs = { 'log.retention.ms': '1' }
      for (const request of [
        req.describeConfigs(versions, [broker]),
        req.alterConfigs(versions, [{ ...broker, configs }]),
        req.incrementalAlterConfigs(versions, [{ ...broker, configs }]),
      ])
        t.strictSame(await acme.codes(request), ['CLUSTER_AUTHORIZATION_FAILED'], `${request.api.name} of a broker`)
    }

    const heartbeat = { groupId: 'mixed', memberId: 'new', rebalanceTimeoutMs: 60_000, topicPartitions: [] }
    const byRegex = make(schemas.ConsumerGroupHeartbeat, 1, { ...heartbeat, subscribedTopicRegex: '.*' })
    t.strictSame(await acme.codes(byRegex), ['INVALID_REQUEST'], 'a subscription by regular expression')
    const byPattern = make(schemas.ListTransactions, 2, { transactionalIdPattern: '.*' })
    t.strictSame(await acme.codes(byPattern), ['INVALID_REQUEST'])

    await acme.ok(make(schemas.ConsumerGroupHeartbeat, 1, { ...heartbeat, subscribedTopicNames: [topic] }))
    const protocols = [{ name: 'range', metadata: encodeSubscription({ topics: ['acme-eu.secret-1'] }) }]
    const join = {
      groupId: 'mixed',
      sessionTimeoutMs: 10_000,
      rebalanceTimeoutMs: 10_000,
      protocolType: 'consumer',
      protocols,
    }
    const joined = await acme.ok(make(schemas.JoinGroup, 3, join))
    const [{ members }] = (await kafka.ok(req.consumerGroupDescribe(kafka.versions, ['acme.mixed']))).groups
    t.strictSame(
      members.find(({ memberId }) => memberId === joined.memberId).subscribedTopicNames,
      ['acme.acme-eu.secret-1'],
      "a classic member cannot have the broker assign another's topic",
    )

    const borrowed = { ...owners[1].txn, transactionalId: owners[0].txn.transactionalId }
    await other.ok(req.addOffsetsToTxn(versions, owners[1].txn, 'open'))
    const commit = (txn) => req.txnOffsetCommit(versions, txn, 'open', [{ topic: 'in', partition: 0, offset: 1 }])
    await other.ok(commit(owners[1].txn))
    t.strictSame(await acme.codes(commit(borrowed)), ['INVALID_PRODUCER_ID_MAPPING'], "another's producer id")

    const create = (name) => req.createTopics(versions, [{ name, numPartitions: 1 }])
    await acme.ok(create('eu.a.b'))
    await other.ok(create('a_b'))
    const [collision] = (await other.ask(create('a.b'))).topics
    t.hasStrict(
      collision,
      { errorCode: ErrorCode.INVALID_TOPIC_EXCEPTION, errorMessage: null },
      'no message quotes a name',
    )

    for (const [name, client] of Object.entries(clients)) {
      await eventually(async () => {
        const paged = new Set()
        let cursor = null
        do {
          const page = await client.ok(make(schemas.DescribeTopicPartitions, 0, { responsePartitionLimit: 2, cursor }))
          for (const entry of page.topics) paged.add(`${name}.${entry.name}`)
          cursor = page.nextCursor
        } while (cursor !== null)
        const all = (await kafka.ask(req.metadata(kafka.versions, 'all'))).topics.map((entry) => entry.name)
        const own = all.filter((topic) => topic.startsWith(`${name}.`)).sort()
        if (String([...paged]) !== String(own)) throw new Error(inspect({ paged, own }))
      })
      t.pass(`pages list all the topics of ${name}`)
    }
  })

  await t.test("a classic group's topics are known to the broker", async (t) => {
    const [groupId, place] = ['live', { topic: 'in', partition: 0 }]
    const protocols = [{ name: 'range', metadata: encodeSubscription({ topics: ['in'] }) }]
    const member = await acme.ok(req.joinGroup(3, groupId, protocols))
    t.strictSame(decodeSubscription(member.members[0].metadata).topics, ['in'])
    const assignment = encodeAssignment({ assignedPartitions: [{ topic: 'in', partitions: [0] }] })
    const synced = await acme.ok(req.syncGroup(3, groupId, member, [{ memberId: member.memberId, assignment }]))
    t.equal(hex(synced.assignment), hex(assignment))
    await acme.ok(req.offsetCommit(versions, groupId, [{ ...place, offset: 1 }], member))
    t.strictSame(await acme.codes(req.offsetDelete(0, groupId, [place])), ['GROUP_SUBSCRIBED_TO_TOPIC'])

    for (const [client, prefix] of [
      [kafka, 'acme.'],
      [acme, ''],
    ]) {
      const [{ protocolType, members }] = (await client.ok(req.describeGroups(versions, [prefix + groupId]))).groups
      const [{ topic }] = decodeAssignment(members[0].memberAssignment).assignedPartitions
      t.strictSame([protocolType, topic], ['consumer', `${prefix}in`])
    }
    const tool = ['-classpath', classPath(NEWEST), 'org.apache.kafka.tools.consumer.group.ConsumerGroupCommand']
    const flags = ['--bootstrap-server', kafka.cluster.bootstrapServers, '--describe', '--group', `acme.${groupId}`]
    const { stdout } = await promisify(execFile)('java', ['-XX:TieredStopAtLevel=1', ...tool, ...flags])
    t.match(
      stdout,
      new RegExp(`acme.live +acme.in +0 +1 .* ${member.memberId}`),
      'kafka-consumer-groups shows the member',
    )
    const connect = req.joinGroup(3, 'workers', protocols, { protocolType: 'connect' })
    t.strictSame(await acme.codes(connect), ['INVALID_REQUEST'])
    await acme.ok(req.leaveGroup(versions, groupId, [{ memberId: member.memberId }]))
  })

  await t.test('without the proxy, the same requests do see and touch', async (t) => {
    const [victim] = owners
    const before = await stateOf(victim, 'nobody')
    const writers = [
      'Produce',
      'IncrementalAlterConfigs',
      'CreatePartitions',
      'EndTxn',
      'InitProducerId',
      'OffsetCommit',
      'DeleteRecords',
      'DeleteGroups',
      'DeleteTopics',
    ]
    const readers = offered.filter(({ name }) => /^(Fetch|Metadata|OffsetFetch|List.*|Describe.*)$/.test(name))
    const direct = clientOf(t, kafka.cluster.bootstrapServers)
    const targets = waysToAim(inCluster(victim))
    t.strictSame((await sweep(direct, readers, targets, victim.signs)).leaks, [
      'DescribeConfigs',
      'DescribeTopicPartitions',
      'DescribeTransactions',
      'Fetch',
      'ListGroups',
      'ListOffsets',
      'ListTransactions',
      'Metadata',
      'OffsetFetch',
    ])
    t.strictSame(await stateOf(victim, 'nobody'), before, 'reading changes nothing')
    for (const name of writers) {
      const state = asText(await stateOf(victim, 'nobody'))
      await sweep(direct, [schemas[name]], targets, [])
      await eventually(async () => {
        if (asText(await stateOf(victim, 'nobody')) === state) throw new Error(`${name} changed nothing`)
      })
      t.pass(`${name} shows in the state`)
    }
  })

  const logged = jsonLines({ stdout: output.stderr }).flatMap(({ error }) => error ?? [])
  // A refused TxnOffsetCommit that lists no partition has no place for its code, and so closes the connection.
  const expected = /^(the proxy does not offer|a client failed to authenticate|INVALID_PRODUCER_ID_MAPPING)/
  t.strictSame(
    logged.filter((error) => !expected.test(error)),
    [],
    'no filter has thrown',
  )
  t.ok(logged.length > 0, 'though refusals are logged')
}
