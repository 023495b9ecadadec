import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { ErrorCode, encodeBatch } from 'kafka-wire'
import { Produce } from 'kafka-wire/schemas'
import t from 'tap'
import { command, jsonLines, startServerCommand, temporaryFolder } from '../support/command.js'
import { startMock } from '../support/mock.js'

t.test('serve, a proxy before it, and commands through that', async (t) => {
  const mock = await startServerCommand(t, ['serve', '--port', '0', '--topic', 'orders:2', '--release', '3.6'])
  const proxy = await startServerCommand(t, ['proxy', '-b', mock.address, '--json'])
  const send = (api, body, ...flags) =>
    command(['send', '-b', proxy.address, api, JSON.stringify(body), '--json', ...flags])

  t.match((await command(['versions', '-b', proxy.address])).stdout, /\n1 +Fetch +4-15 +0-18\n.*Likely release: 3\.\d/s)
  const records = Buffer.from(encodeBatch([{ value: 'v' }])).toString('base64')
  const produce = (index, ...flags) =>
    send('produce', { acks: -1, topicData: [{ name: 'orders', partitionData: [{ index, records }] }] }, ...flags)
  t.match(jsonLines(await produce(0)), [{ responses: [{ partitionResponses: [{ baseOffset: '0' }] }] }])
  t.match(await produce(5, '--direct'), {
    status: 1,
    stdout: '"errorCode":3',
    stderr: "Produce: 'orders' partition 5: UNKNOWN_TOPIC_OR_PARTITION",
  })
  t.match(await send('fetch', { topics: [{ topic: 'orders', partitions: [{}] }] }), {
    status: 0,
    stdout: '"highWatermark":"1"',
    stderr: /^filled in maxWaitMs: 1000, .*partitionMaxBytes: 1048576\nanswered by node 1\n$/,
  })

  const proxied = await proxy.stop()
  t.equal(proxied.status, 0)
  t.match(
    jsonLines(proxied).at(-1),
    { api: 'Fetch', version: 12, request: { topics: [{ topic: 'orders' }] }, response: { errorCode: 0 } },
    'at the last version with names',
  )
  t.match(await mock.stop(), {
    status: 0,
    stdout: /node 1 +'kafka-wire' #3 +Produce v9 +orders-5, 1 record .* ms +UNKNOWN_TOPIC_OR_PARTITION +118 B > 57 B\n/,
  })
  for (const args of [['versions'], ['send', 'metadata'], ['probe'], ['proxy']])
    t.match(await command([...args, '-b', mock.address]), {
      status: 1,
      stderr: new RegExp(`^error: .*${mock.address}: .*ECONNREFUSED.*\n$`),
    })
})

t.test('--command-config, and no secret in what the proxy prints', async (t) => {
  const mock = await startMock(t, { sasl: { users: { u: 'hunter2' } } })
  const proxy = await startServerCommand(t, ['proxy', '-b', mock.bootstrapServers, '--json'])
  const file = join(temporaryFolder(t), 'client.properties')
  writeFileSync(
    file,
    `bootstrap.servers=${proxy.address}\nacks=all\nenable.auto.commit=true\nsecurity.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.jaas.config=M required username=u password=hunter2;`,
  )
  t.match(await command(['send', 'describe_cluster', '--command-config', file]), { status: 0, stdout: '"brokerId": 1' })
  t.match(await command(['send', 'describe_cluster', '-b', mock.bootstrapServers]), { status: 1, stderr: /SASL/ })
  t.match(
    jsonLines(await proxy.stop()).find(({ api }) => api === 'SaslAuthenticate'),
    { request: { authBytes: '[hidden]' } },
  )
})

t.test("--command-config with kcat's file, and a warning for a security setting that has no effect", async (t) => {
  const mock = await startMock(t, { sasl: { users: { u: 'hunter\\2' } } })
  const file = join(temporaryFolder(t), 'kcat.conf')
  const rest = 'security.protocol=sasl_plaintext\nsasl.mechanisms=PLAIN\nsasl.username=u\nsasl.password=hunter\\2\n'
  writeFileSync(file, `metadata.broker.list=${mock.bootstrapServers}\n${rest}`)
  t.match(await command(['versions', '--command-config', file]), { status: 0, stderr: /^$/ })
  writeFileSync(file, `metadata.broker.list=127.0.0.1:1\n${rest}ssl.ca.location=ca.pem`)
  t.match(await command(['versions', '-b', mock.bootstrapServers, '--command-config', file]), {
    status: 0,
    stderr: /^warning: .* no effect: ssl.ca.location. The connection does not use SSL.*\n$/,
  })
})

t.test('send keeps what was typed, and says where it cannot help', async (t) => {
  const mock = await startMock(t, { brokers: 2, sasl: { users: { u: 'p' } } })
  const file = join(temporaryFolder(t), 'kcat.conf')
  writeFileSync(file, 'security.protocol=sasl_plaintext\nsasl.mechanisms=PLAIN\nsasl.username=u\nsasl.password=p\n')
  const send = (api, body, ...flags) =>
    command(['send', '-b', mock.bootstrapServers, '--command-config', file, api, JSON.stringify(body), ...flags])
  const topics = [{ name: 'absent', partitions: [{ timestamp: -1 }] }]
  const cases = [
    [0, /^answered by node 2\n$/, 'listgroups', {}, '--node', '2'],
    [0, /^answered by node 1, node 2\n$/, 'listgroups', {}, '--route'],
    [1, /lists no broker 7, only 1, 2/, 'metadata', {}, '--node', '7'],
    [2, /cannot be used with/, 'metadata', {}, '--node', '1', '--direct'],
    [2, /--timeout.*whole number from 1/s, 'metadata', {}, '--timeout', '1s'],
    [1, /ListOffsets: 'absent' partition 0: UNKNOWN_TOPIC_OR_PARTITION/, 'listoffsets', { topics }],
    [2, /below v4 a broker may create/, 'metadata', { topics: [{ name: 'new' }] }, '--api-version', '3'],
    [1, /INVALID_TOPIC/, 'metadata', { topics: [{ name: '?' }], allowAutoTopicCreation: true }, '--api-version', '3'],
    [2, /DeleteAcls v3 needs filters.resourceTypeFilter, /, 'deleteacls', { filters: [{}] }],
  ]
  for (const [status, stderr, ...args] of cases) t.match(await send(...args), { status, stderr }, args.join(' '))
  t.match((await command(['encode', 'deletetopics', '--api-version', '1'])).stdout, /0{16}\n$/, 'encode fills nothing')
})

t.test('send repeats no write, and says whether a failed one may have been applied', async (t) => {
  const mock = await startMock(t, { brokers: 2, topics: { a: 2 } })
  for (const partition of [0, 1]) mock.moveLeader('a', partition, partition + 1)
  const records = Buffer.from(encodeBatch([{ value: 'v' }])).toString('base64')
  const produce = (indexes, ...flags) => {
    const body = { topicData: [{ name: 'a', partitionData: indexes.map((index) => ({ index, records })) }] }
    const { host, port } = mock.brokers[0]
    return command(['send', '-b', `${host}:${port}`, 'produce', JSON.stringify(body), '--json', ...flags])
  }
  const counts = () => [0, 1].map((partition) => mock.records('a', partition).length)

  mock.inject({ api: Produce, topic: 'a', partition: 1, drop: 'after' })
  t.match(await produce([0, 1]), {
    status: 1,
    stdout: /"index":0,"errorCode":0,.*"index":1,"errorCode":13,/,
    stderr: /error: Produce v\d+ may have been applied: .*\n$/,
  })
  t.strictSame(counts(), [1, 1], 'the answer of one leader was lost')

  mock.inject({ api: Produce, error: ErrorCode.NOT_LEADER_OR_FOLLOWER })
  t.match(await produce([1]), { status: 0 })
  t.strictSame(counts(), [1, 2], 'a refused write is sent again')

  mock.inject({ api: Produce, error: ErrorCode.REQUEST_TIMED_OUT })
  t.match(await produce([0], '--direct'), { status: 1, stderr: /REQUEST_TIMED_OUT.*\n.*may have been applied/ })

  mock.inject({ api: Produce, topic: 'a', partition: 1, error: ErrorCode.NOT_ENOUGH_REPLICAS, times: Infinity })
  mock.intercept(Produce, ({ body }, next) =>
    body.topicData[0].partitionData[0].index ? next() : new Promise(() => {}),
  )
  const timeout = ['--timeout', '4000']
  const unanswered = { status: 1, stderr: /error: Produce may have been applied: no result in \d+ ms\n$/ }
  t.match(
    await Promise.all([produce([0], ...timeout), produce([0], ...timeout, '--direct'), produce([1], ...timeout)]),
    [
      unanswered,
      unanswered,
      { status: 1, stderr: /error: Produce failed: no result in .*NOT_ENOUGH_REPLICAS.*\nnothing was changed, .*\n$/ },
    ],
  )
})
