// Other people's clients and Kafka's own tools, unchanged and over TLS, on mocks of three brokers.

import { DeleteRecords } from 'kafka-wire/schemas'
import t from 'tap'
import { pythonPackages, runGoClient, runPythonClient } from '../field/clients.js'
import { javaTls, startJava } from '../support/applications/java.js'
import { startTlsMock } from '../support/applications/tls-mock.js'
import { toolsOf } from '../support/applications/tools.js'
import { range, text } from '../support/bytes.js'
import { becomes } from '../support/eventually.js'
import { PEERS } from '../support/peers.js'
import { needsKafka, needsProgram } from '../support/real.js'

const CODECS = ['none', 'gzip', 'snappy', 'lz4', 'zstd']
const named = (prefix) => range(1, 60).map((index) => `${prefix}${index}`)
const recordsOf = (...values) => values.map((value) => ({ value }))
const valuesIn = (mock, topic, options) => mock.records(topic, options).map(({ value }) => text(value))
const offsetsOf = (mock, groupId) => mock.committed(groupId).map(({ offset }) => Number(offset))
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0)
const sent = (mock, apiName) => mock.requests.filter((request) => request.apiName === apiName)

/** What a client meets by chance as members come and go, with Kafka too. */
const BY_TIMING = [
  'JoinGroup MEMBER_ID_REQUIRED',
  ...['Heartbeat', 'SyncGroup', 'OffsetCommit'].map((api) => `${api} REBALANCE_IN_PROGRESS`),
  ...['OffsetCommit', 'OffsetFetch'].map((api) => `${api} STALE_MEMBER_EPOCH`),
]

/** No connection was closed for a fault, and nothing was refused but what is `expected`. */
function endsClean(t, { mock, refusals }, expected = []) {
  t.strictSame(mock.errors, [], 'no errors')
  t.strictSame(
    refusals().filter((refusal) => ![...BY_TIMING, ...expected].includes(refusal)),
    [],
    'no other refusals',
  )
}

/** One member, then two, then one again, of the group `orders` on the six partitions of `orders`. */
async function rebalances(t, mock, peer, type) {
  const got = async (member, prefix) => (await member.values()).filter((value) => value.startsWith(prefix))
  async function round(prefix, members) {
    await becomes(
      t,
      () => mock.group('orders')?.members.map(({ assignment }) => assignment.length),
      members.map(() => 6 / members.length),
      `${members.length} in the group`,
    )
    await peer.produce(named(prefix))
    const gotByAll = async () => (await Promise.all(members.map((member) => got(member, prefix)))).flat().sort()
    await becomes(t, gotByAll, named(prefix).sort(), 'each record arrives once')
    // Some clients lose a commit that is in flight when a member comes or goes.
    await becomes(t, () => sum(offsetsOf(mock, 'orders')), mock.records('orders').length, 'all is committed')
  }
  const first = peer.join()
  await round('a', [first])
  const second = peer.join()
  await round('b', [first, second])
  t.ok((await got(first, 'b')).length > 0 && (await got(second, 'b')).length > 0, 'both have a share')
  await second.end()
  await round('c', [first])
  await first.end()
  t.has(mock.group('orders'), { type, state: 'Empty' })
  t.strictSame(valuesIn(mock, 'orders').sort(), ['a', 'b', 'c'].flatMap(named).sort())
  t.equal(sum(offsetsOf(mock, 'orders')), 180, 'the offsets outlive the members')
}

/** The programs of `test/field` remove what they made, so the mock is read just before they begin to. */
async function runsFieldProgram(t, runClient, name, expectedRefusals) {
  const cluster = await startTlsMock(t, { acls: { superUsers: ['User:ANONYMOUS'] } })
  const { mock, caFile } = cluster
  let seen
  mock.intercept(DeleteRecords, () => {
    seen ??= {
      keys: mock.records('field').map(({ key }) => text(key)),
      types: ['classic', 'consumer'].map((type) => mock.group(`field-${type}`).type),
      committed: ['consumer', 'transaction'].map((group) => offsetsOf(mock, `field-${group}`)[0]),
    }
  })
  await runClient(name, mock.bootstrapServers.split(',')[0], 'field', { caFile })
  t.strictSame(seen.keys, [...CODECS, 'transaction'])
  t.strictSame(seen.types, ['classic', 'consumer'])
  t.ok(seen.committed[0] >= 6 && seen.committed[1] >= 1, 'offsets are committed, in the transaction too')
  t.equal(mock.group('field-classic'), undefined)
  t.throws(() => mock.records('field'), /no topic/)
  // When the topic is deleted, a closed consumer's last Fetch may still wait, and a client may be refreshing its metadata.
  const afterDeletion = ['Fetch', 'Metadata'].flatMap((api) => [
    `${api} UNKNOWN_TOPIC_OR_PARTITION`,
    `${api} UNKNOWN_TOPIC_ID`,
  ])
  endsClean(t, cluster, [...afterDeletion, ...expectedRefusals])
}

const needsPip = needsProgram('pip3', '--version')
// Installing blocks this process, and so would stall the mock of a test that runs alongside.
if (!needsPip.skip) pythonPackages()

// Each test mostly waits for its own processes.
t.jobs = 2

t.test('Java', needsKafka, async (t) => {
  const java = startJava(t)
  async function start(t, options) {
    const cluster = await startTlsMock(t, { ...options })
    const common = { 'bootstrap.servers': cluster.mock.bootstrapServers, ...javaTls(cluster.caFile) }
    const ask = (operation, settings, args) => java.ask(operation, { settings: { ...common, ...settings }, ...args })
    return { ...cluster, ask }
  }
  const CONSUMER = { 'auto.offset.reset': 'earliest', 'fetch.max.wait.ms': 100 }

  for (const [protocol, settings] of Object.entries({ classic: { 'heartbeat.interval.ms': 100 }, consumer: {} })) {
    await t.test(`a group of the ${protocol} protocol`, async (t) => {
      const cluster = await start(t, { topics: { orders: 6 } })
      const { mock, ask } = cluster
      const codecs = protocol === 'classic' ? CODECS.slice(0, 3) : CODECS.slice(2)
      const peer = {
        produce: (values) => ask('produce', { 'compression.type': codecs.pop() }, { topic: 'orders', values }),
        join() {
          const own = {
            ...CONSUMER,
            ...settings,
            'auto.commit.interval.ms': 100,
            'group.id': 'orders',
            'group.protocol': protocol,
          }
          const joined = ask('join', own, { topic: 'orders' })
          const askOf = (operation) => async () => java.ask(operation, { member: await joined })
          return { values: askOf('values'), end: askOf('leave') }
        },
      }
      await rebalances(t, mock, peer, protocol)
      t.ok(
        sent(mock, 'Fetch').some(({ body }) => body.sessionEpoch > 0),
        'it fetches in sessions',
      )
      endsClean(t, cluster)
    })
  }

  await t.test('a share group', async (t) => {
    const cluster = await start(t, { topics: { jobs: 3 } })
    const { mock, ask, caFile } = cluster
    const { configs } = toolsOf(java, cluster, 'admin', javaTls(caFile))
    await configs('--alter --group workers --add-config share.auto.offset.reset=earliest')
    const take = async (count) => {
      const settings = { 'group.id': 'workers', 'share.acknowledgement.mode': 'explicit', 'fetch.max.wait.ms': 100 }
      return (await ask('share', settings, { topic: 'jobs', count })).sort()
    }
    for (const [partition, value] of ['ACCEPT', 'RELEASE', 'REJECT'].entries())
      mock.produce('jobs', partition, recordsOf(value))
    t.strictSame(await take(4), ['ACCEPT 1', 'REJECT 1', 'RELEASE 1', 'RELEASE 2'])
    for (const partition of range(0, 2)) mock.produce('jobs', partition, recordsOf('ACCEPT'))
    t.strictSame(await take(3), ['ACCEPT 1', 'ACCEPT 1', 'ACCEPT 1'], 'the next member gets only what is new')
    t.has(mock.group('workers'), { type: 'share', state: 'Empty' })
    endsClean(t, cluster)
  })

  await t.test('transactions', async (t) => {
    const cluster = await start(t, { topics: { in: 3, out: 3, fenced: 1 }, fetchSessions: false })
    const { mock, ask } = cluster
    for (const [partition, value] of ['a', 'b', 'c'].entries()) mock.produce('in', partition, recordsOf(value))
    const copier = { ...CONSUMER, 'group.id': 'copier', 'enable.auto.commit': false, 'transactional.id': 'copier' }
    const copy = (protocol, outcome) =>
      ask('copy', { ...copier, 'group.protocol': protocol }, { topic: 'in', to: 'out', count: 3, outcome })
    await copy('classic', 'abort')
    t.strictSame([valuesIn(mock, 'out'), offsetsOf(mock, 'copier')], [[], []])
    await copy('consumer', 'commit')
    t.strictSame(valuesIn(mock, 'out'), ['A', 'B', 'C'])
    t.strictSame(valuesIn(mock, 'out', { isolationLevel: 'read_uncommitted' }), ['A', 'A', 'B', 'B', 'C', 'C'])
    t.strictSame(offsetsOf(mock, 'copier'), [1, 1, 1])

    t.equal(await ask('fence', { 'transactional.id': 'contested' }, { topic: 'fenced' }), 'ProducerFencedException')
    t.strictSame(valuesIn(mock, 'fenced'), ['second'])
    endsClean(t, cluster, ['EndTxn PRODUCER_FENCED', 'InitProducerId CONCURRENT_TRANSACTIONS'])
  })

  await t.test('Admin', async (t) => {
    const cluster = await start(t)
    t.strictSame(await cluster.ask('administer', { 'transactional.id': 'admin' }), {
      brokers: [1, 2, 3],
      transactionVersion: 2,
      createdAgain: 'TopicExistsException',
      policy: ['delete,compact', 'DYNAMIC_TOPIC_CONFIG', 'LIST'],
      transaction: ['Ongoing', '[administered-0]'],
      lastSequences: [2],
      transactions: ['admin CompleteCommit'],
      leader: 3,
      replicas: [3, 1],
      hasSize: true,
      offsets: [1, 4],
      groups: ['kept'],
      committed: 2,
    })
    t.strictSame(valuesIn(cluster.mock, 'administered'), ['b', 'c'])
    t.strictSame(offsetsOf(cluster.mock, 'kept'), [2])
    // Admin remembers the leader from before the election.
    endsClean(t, cluster, ['CreateTopics TOPIC_ALREADY_EXISTS', 'DeleteRecords NOT_LEADER_OR_FOLLOWER'])
  })

  await t.test('Streams counts exactly once, and restores its store from the changelog', async (t) => {
    const cluster = await start(t, { topics: { lines: 3, counts: 3 } })
    const { mock, ask, folder } = cluster
    const settings = {
      'application.id': 'count',
      'group.protocol': 'classic',
      'processing.guarantee': 'exactly_once_v2',
      'state.dir': `${folder}/state`,
      'repartition.purge.interval.ms': 100,
      'consumer.heartbeat.interval.ms': 100,
      'consumer.fetch.max.wait.ms': 100,
    }
    const latest = () => Object.fromEntries(mock.records('counts').map(({ key, value }) => [text(key), +text(value)]))
    async function count(lines, expected) {
      for (const [partition, line] of lines.entries()) mock.produce('lines', partition, recordsOf(line))
      await ask('startCounting', settings, { topic: 'lines', to: 'counts' })
      await becomes(t, latest, expected, 'the counts')
      await becomes(t, () => valuesIn(mock, 'count-words-repartition'), [], 'the repartition topic is purged')
      t.equal(await java.ask('stopCounting'), 'NOT_RUNNING')
    }
    await count(['to be', 'or not', 'to be'], { to: 2, be: 2, or: 1, not: 1 })
    await count(['to do', 'or', 'to be'], { to: 4, be: 3, or: 2, not: 1, do: 1 })
    t.equal(new Set(mock.records('count-counts-changelog').map(({ key }) => text(key))).size, 5)
    t.strictSame(
      mock.committed('count').flatMap(({ topic, offset }) => (topic === 'lines' ? offset : [])),
      [2n, 2n, 2n],
    )
    t.ok(sent(mock, 'TxnOffsetCommit').length > 0 && sent(mock, 'OffsetCommit').length === 0, 'only in transactions')
    endsClean(t, cluster, ['Metadata UNKNOWN_TOPIC_OR_PARTITION', 'DescribeTopicPartitions UNKNOWN_TOPIC_OR_PARTITION'])
  })

  await t.test("Kafka's tools", async (t) => {
    const cluster = await start(t, { clientAuth: 'requested', acls: { superUsers: ['User:ANONYMOUS'] } })
    const { mock, caFile } = cluster
    const { topics, configs, acls, groups, offsets } = toolsOf(java, cluster, 'admin', javaTls(caFile))

    await t.test('topics', async (t) => {
      await topics('--create --topic orders --replica-assignment 1:2,2:3 --config retention.ms=60000')
      await topics('--alter --topic orders --partitions 3')
      await t.rejects(topics('--create --topic orders'), /TopicExistsException/)
      t.match(await topics('--describe --topic orders'), [
        /^Topic: orders TopicId: \S{22} PartitionCount: 3 ReplicationFactor: 2 Configs: .*retention.ms=60000/,
        'Partition: 0 Leader: 1 Replicas: 1,2 Isr: 1,2',
        'Partition: 1 Leader: 2 Replicas: 2,3 Isr: 2,3',
        'Partition: 2 Leader: ',
      ])
      mock.createTopic('old')
      t.strictSame(await topics('--list'), ['old', 'orders'])
      await topics('--delete --topic old')
      t.throws(() => mock.records('old'), /no topic/)
    })

    await t.test('configs', async (t) => {
      await configs('--alter --topic orders --add-config max.message.bytes=2000 --delete-config retention.ms')
      t.strictSame((await configs('--describe --topic orders')).slice(1), [
        'max.message.bytes=2000 sensitive=false synonyms={DYNAMIC_TOPIC_CONFIG:max.message.bytes=2000, DEFAULT_CONFIG:message.max.bytes=1048588}',
      ])
      await t.rejects(configs('--alter --topic orders --add-config retention.ms=soon'), /InvalidConfigurationException/)
      await configs('--alter --broker-defaults --add-config log.retention.ms=5000')
      t.match(
        (await configs('--describe --topic orders --all')).find((line) => line.startsWith('retention.ms=')),
        'retention.ms=5000 sensitive=false synonyms={DYNAMIC_DEFAULT_BROKER_CONFIG:log.retention.ms=5000',
      )
      t.match((await configs('--describe --broker 2 --all')).join('\n'), /^node.id=2 /m)
      await configs('--alter --user bob --add-config producer_byte_rate=1024')
      await configs('--alter --user bob --add-config SCRAM-SHA-256=[iterations=4096,password=secret]')
      t.match(await configs('--describe --user bob'), ['producer_byte_rate=1024', 'SCRAM-SHA-256=iterations=4096'])
    })

    await t.test('ACLs', async (t) => {
      const { key, cert } = mock.issueCertificate('alice')
      const alice = toolsOf(java, cluster, 'alice', {
        ...javaTls(caFile),
        'ssl.keystore.type': 'PEM',
        'ssl.keystore.key': key,
        'ssl.keystore.certificate.chain': cert,
      })
      const rule = '--allow-principal User:CN=alice --operation Describe --topic ord --resource-pattern-type prefixed'
      t.strictSame(await alice.topics('--list'), [])
      await acls(`--add ${rule}`)
      t.match(await acls('--list'), [
        'resourceType=TOPIC, name=ord, patternType=PREFIXED',
        '(principal=User:CN=alice, host=*, operation=DESCRIBE, permissionType=ALLOW)',
      ])
      t.strictSame(await alice.topics('--list'), ['orders'])
      await t.rejects(alice.topics('--delete --topic orders'), /Authorization failed/i)
      await acls(`--remove --force ${rule}`)
      t.strictSame([await acls('--list'), await alice.topics('--list')], [[], []])
    })

    await t.test('offsets', async (t) => {
      const records = [1000, 2000, 3000].map((timestamp) => ({ value: 'x', timestamp }))
      for (const partition of range(0, 2)) mock.produce('orders', partition, records.slice(partition))
      t.strictSame(await offsets('--topic orders'), ['orders:0:3', 'orders:1:2', 'orders:2:1'])
      t.strictSame(await offsets('--topic orders --time 2500'), ['orders:0:2', 'orders:1:1', 'orders:2:0'])
      t.strictSame(await offsets('--topic-partitions orders:0 --time earliest'), ['orders:0:0'])
    })

    await t.test('groups', async (t) => {
      for (const [how, expected] of Object.entries({
        '--to-latest --execute': [3, 2, 1],
        '--to-earliest --dry-run': [3, 2, 1],
        '--to-datetime 1970-01-01T00:00:01.500Z --execute': [1, 0, 0],
        '--shift-by 1 --execute': [2, 1, 1],
      })) {
        await groups(`--reset-offsets --group billing --topic orders ${how}`)
        t.strictSame(offsetsOf(mock, 'billing'), expected, how)
      }
      t.strictSame(await groups('--list'), ['billing'])
      t.strictSame((await groups('--describe --group billing')).filter((line) => line.startsWith('billing')).sort(), [
        'billing orders 0 2 3 1 - - -',
        'billing orders 1 1 2 1 - - -',
        'billing orders 2 1 1 0 - - -',
      ])

      const settings = { ...CONSUMER, 'group.id': 'billing', 'group.protocol': 'consumer', 'client.id': 'live' }
      const member = await cluster.ask('join', settings, { topic: 'orders' })
      await becomes(t, () => java.ask('values', { member }), ['x', 'x'], 'a member starts at those offsets')
      t.match(await groups('--describe --group billing --members'), ['GROUP', /^billing \S+ \/127.0.0.1 live 3$/])
      t.match(await groups('--describe --group billing --state'), ['GROUP', /uniform Stable 1$/])
      await java.ask('leave', { member })

      await groups('--delete-offsets --group billing --topic orders:0')
      t.strictSame(offsetsOf(mock, 'billing'), [2, 1])
      await groups('--delete --group billing')
      t.equal(mock.group('billing'), undefined)
    })

    endsClean(t, cluster, [
      'ConsumerGroupDescribe GROUP_ID_NOT_FOUND',
      'CreateTopics TOPIC_ALREADY_EXISTS',
      'DescribeGroups GROUP_ID_NOT_FOUND',
      'DeleteTopics TOPIC_AUTHORIZATION_FAILED',
      'IncrementalAlterConfigs INVALID_CONFIG',
    ])
  })
})

t.test('confluent-kafka', needsPip, (t) =>
  runsFieldProgram(t, runPythonClient, 'confluent-kafka', [
    'ConsumerGroupDescribe GROUP_ID_NOT_FOUND',
    'ElectLeaders ELECTION_NOT_NEEDED',
  ]),
)

// It takes a minute to build, so only `npm run test:field` runs it.
if (process.argv.includes('--go')) t.test('franz-go', (t) => runsFieldProgram(t, runGoClient, 'franz-go', []))

for (const name of ['kafkajs', 'platformatic']) {
  t.test(name, PEERS[name].needs, async (t) => {
    const cluster = await startTlsMock(t, { topics: { orders: 6 } })
    const { mock, caFile } = cluster
    await rebalances(t, mock, PEERS[name].start(t, mock.bootstrapServers, 'orders', caFile), 'classic')
    endsClean(t, cluster)
  })
}
