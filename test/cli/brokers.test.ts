import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { encodeBatch } from 'kafka-wire'
import t from 'tap'
import { command, jsonLines, startServerCommand, temporaryFolder } from '../support/command.js'
import { startMock } from '../support/mock.js'

t.test('serve, a proxy before it, and commands through that', async (t) => {
  const mock = await startServerCommand(t, ['serve', '--port', '0', '--topic', 'orders:2', '--release', '3.6'])
  const proxy = await startServerCommand(t, ['proxy', '-b', mock.address, '--json'])
  const send = (api, body) => command(['send', '-b', proxy.address, api, JSON.stringify(body), '--json'])

  t.match((await command(['versions', '-b', proxy.address])).stdout, /\n1 +Fetch +4-15 +0-18\n.*Likely release: 3\.\d/s)
  const records = Buffer.from(encodeBatch([{ value: 'v' }])).toString('base64')
  const produce = (index) =>
    send('produce', { acks: -1, topicData: [{ name: 'orders', partitionData: [{ index, records }] }] })
  t.match(jsonLines(await produce(0)), [{ responses: [{ partitionResponses: [{ baseOffset: '0' }] }] }])
  t.match(await produce(5), {
    status: 1,
    stdout: '"errorCode":3',
    stderr: "Produce: 'orders' partition 5: UNKNOWN_TOPIC_OR_PARTITION",
  })
  t.match(await send('fetch', { topics: [{ topic: 'orders', partitions: [{}] }] }), {
    status: 0,
    stdout: '"highWatermark":"1"',
    stderr: /^filled in maxWaitMs: 1000, .*partitionMaxBytes: 1048576\n$/,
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
    [0, /^sending to node 2 at \S+\n$/, 'metadata', { topics: [], allowAutoTopicCreation: true }, '--node', '2'],
    [1, /lists no broker 7, only 1, 2/, 'metadata', {}, '--node', '7'],
    [2, /cannot be used with/, 'metadata', {}, '--node', '1', '--route'],
    [0, /--route finds no leader or coordinator/, 'listgroups', {}, '--route'],
    [1, /Metadata: 'absent' partition 0: UNKNOWN_TOPIC_OR_PARTITION/, 'listoffsets', { topics }, '--route'],
    [2, /below v4 a broker may create/, 'metadata', { topics: [{ name: 'new' }] }, '--api-version', '3'],
    [1, /INVALID_TOPIC/, 'metadata', { topics: [{ name: '?' }], allowAutoTopicCreation: true }, '--api-version', '3'],
    [2, /DeleteAcls v3 needs filters.resourceTypeFilter, /, 'deleteacls', { filters: [{}] }],
  ]
  for (const [status, stderr, ...args] of cases) t.match(await send(...args), { status, stderr }, args.join(' '))
  t.match((await command(['encode', 'deletetopics', '--api-version', '1'])).stdout, /0{16}\n$/, 'encode fills nothing')
})
