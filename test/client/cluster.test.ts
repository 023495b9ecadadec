import { createServer } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { inspect } from 'node:util'
import { req } from 'kafka-wire'
import { KafkaClient, NoBrokerAvailable } from 'kafka-wire/client'
import { plain } from 'kafka-wire/conn'
import t from 'tap'
import { becomes } from '../support/eventually.js'
import { ScriptedCluster, take } from '../support/scripted-cluster.js'
import { listen, rejection } from '../support/servers.js'

const drop = (_, socket) => void socket.destroy()

t.test('bad options are named', async (t) => {
  const cases = {
    bootstrapServers: '',
    memoryLimitPolicy: 'wait',
    stallRecoveryAttempts: 1,
    defaultCompression: 'zip',
    allowedBrokers: ['a b'],
    responseTimeoutMs: -1,
    subscribe: { autoCommit: true },
    supervisor: true,
  }
  for (const [name, value] of Object.entries(cases))
    t.match((await rejection(KafkaClient.connect({ bootstrapServers: '127.0.0.1:1', [name]: value }))).message, name)
})

t.test('leaders stays with the seed that answers, and moves on when it fails', async (t) => {
  const cluster = await ScriptedCluster.start(t, 2)
  const client = await cluster.client({ bootstrapServers: cluster.seeds })
  const maps = client.leadersFor(['a', 'missing'], 1)
  t.strictSame(await take(maps, 1), [new Map([['a', new Map([[0, cluster.nodes[0]]])]])])
  cluster.once('Metadata', drop)
  cluster.leaderId = -1
  t.equal((await take(maps, 2))[1].get('a').get(0), null)
  t.strictSame(
    cluster.sent('Metadata').map(({ nodeId }) => nodeId),
    [0, 0, 0, 1, 1],
  )
  cluster.once('Metadata', drop, drop)
  const error = await rejection(maps.next())
  t.type(error, NoBrokerAvailable)
  t.strictSame([...error.failures.keys()], cluster.seeds.toReversed())

  const controller = new AbortController()
  const [aborted, closed] = [controller.signal, undefined].map((signal) => client.leaders(60_000, { signal }))
  await Promise.all([aborted.next(), closed.next()])
  const waits = [rejection(aborted.next()), closed.next()]
  controller.abort()
  t.equal((await waits[0]).code, 'ABORTED')
  await client.close()
  t.equal((await waits[1]).done, true)
})

t.test('a silent seed leaves time for the next, and alone it times out', async (t) => {
  const cluster = await ScriptedCluster.start(t)
  const silent = await listen(t, createServer())
  await cluster.client({ bootstrapServers: [silent, cluster.seeds[0]], operationTimeoutMs: 2000 })
  t.match(await rejection(cluster.client({ bootstrapServers: [silent], operationTimeoutMs: 50 })), {
    name: 'NoBrokerAvailable',
    message: /50 ms/,
  })
  t.match(await rejection(cluster.client({ bootstrapServers: [silent], signal: AbortSignal.timeout(20) })), {
    code: 'ABORTED',
  })
})

t.test('a refused password goes to no other seed', async (t) => {
  const cluster = await ScriptedCluster.start(t, 2)
  Object.assign(cluster.on, { SaslHandshake: () => ({}), SaslAuthenticate: () => ({ errorCode: 58 }) })
  const options = { bootstrapServers: cluster.seeds, sasl: plain({ username: 'u', password: 'hunter2' }) }
  t.match(await rejection(cluster.client(options)), { code: 'AUTHENTICATION_FAILED' })
  t.equal(cluster.sent('SaslAuthenticate').length, 1)
  cluster.on.SaslAuthenticate = () => ({})
  t.notMatch(inspect(await cluster.client(options), { depth: null, showHidden: true }), 'hunter2')
})

t.test('allowedBrokers', async (t) => {
  const cluster = await ScriptedCluster.start(t, 2)
  cluster.leaderId = 1
  const client = await cluster.client({ allowedBrokers: ['other.invalid', '127.0.0.1:1', '::1'] })
  t.match(await rejection(client.publish('a', 0, {})), { code: 'BROKER_NOT_ALLOWED', mayHaveBeenApplied: false })
  t.match(await rejection(client.subscribe('a', 0, 2).next()), { code: 'BROKER_NOT_ALLOWED' })
  t.match(await rejection(client.request(1, req.metadata(12, []))), { code: 'BROKER_NOT_ALLOWED' })
  cluster.on.FindCoordinator = () => ({ coordinators: [{ key: 'g', ...cluster.nodes[1] }] })
  t.match(await rejection(client.subscribe('a', 0, null, { groupId: 'g' }).ready), { code: 'BROKER_NOT_ALLOWED' })
  t.strictSame(
    cluster.events,
    Array(4).fill({ type: 'brokerRefused', broker: { host: '127.0.0.1', port: cluster.nodes[1].port } }),
  )
  t.equal(
    cluster.requests.some(({ nodeId }) => nodeId === 1),
    false,
  )
  t.ok(await client.request(0, req.metadata(12, [])), 'a seed is exempt')
  for (const entry of ['127.0.0.1', cluster.seeds[1]])
    t.type(await (await cluster.client({ allowedBrokers: [entry] })).publish('a', 0, {}), 'bigint')
})

t.test('request goes once to its broker, and a poll holds up nothing else', async (t) => {
  const cluster = await ScriptedCluster.start(t, 2)
  const client = await cluster.client()
  const poll = rejection(client.request(1, req.fetch(12, 'a', 0, 5, { minBytes: 1 })))
  await becomes(t, () => cluster.sent('Fetch').length, 1)
  t.equal((await client.request(1, (versions) => req.metadata(versions, []))).brokers.length, 2)
  t.equal(cluster.requests.at(-1).nodeId, 1)
  cluster.once('Produce', drop)
  t.match(await rejection(client.request('any', req.produce(9, 'a', 0, [{}]))), { mayHaveBeenApplied: true })
  t.equal(cluster.sent('Produce').length, 1)
  t.match((await rejection(client.request(7, req.metadata(12, [])))).message, /no broker 7/)
  t.match(await rejection(client.request(0, undefined)), { name: 'EncodeError' })

  await client.close()
  t.match(await poll, { mayHaveBeenApplied: true })
  const calls = [
    client.request(0, req.metadata(12, [])),
    client.offsetRange('a', 0),
    client.publish('a', 0, {}),
    client.publishUnsafe('a', 0, {}),
    client.leaders(1).next(),
  ]
  for (const error of await Promise.all(calls.map(rejection))) t.equal(error.code, 'CLIENT_CLOSED')
})

t.test('stats cover all connections, over the time that passed', async (t) => {
  const cluster = await ScriptedCluster.start(t)
  const client = await cluster.client({ statsIntervalMs: 30 })
  await client.publishN('a', 0, [{}])
  await becomes(t, () => cluster.events.length > 1, true)
  cluster.events.length = 0
  await client.publishN('a', 0, [{}, {}])
  for await (const _ of client.subscribeBatches('a', 0, 2)) break
  const total = (name) =>
    Math.round(cluster.events.reduce((sum, { perSecond, elapsedMs }) => sum + (perSecond[name] * elapsedMs) / 1000, 0))
  await becomes(t, () => [total('recordsSent'), total('recordsReceived')], [2, 3])
  await client.close()
  const { length } = cluster.events
  await sleep(80)
  t.equal(cluster.events.length, length)
})
