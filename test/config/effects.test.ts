// What each key does, seen from the other end of the socket. The `ssl.*` keys are in `security.real.ts`,
// the `sasl.login.*` keys in `oauth.test.ts`, and those for assertions and Java's classes in `logins.real.ts`.

import callbackDns from 'node:dns'
import dns from 'node:dns/promises'
import { writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { connect } from 'node:net'
import { join } from 'node:path'
import { text as readText } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { pathToFileURL } from 'node:url'
import { encodeBatch, req } from 'kafka-wire'
import { ConsumerConfig } from 'kafka-wire/config'
import { fromDuplex } from 'kafka-wire/node'
import t from 'tap'
import { text } from '../support/bytes.js'
import { temporaryFolder } from '../support/command.js'
import { becomes } from '../support/eventually.js'
import { ScriptedCluster, batchAt, fetchAnswer, offsetsOf, produceAnswer, take } from '../support/scripted-cluster.js'
import { listen, rejection } from '../support/servers.js'

const covered = new Set()
const config = (settings) => new ConsumerConfig({ 'bootstrap.servers': 'b:1', ...settings })

/** `body` gets a cluster, and a function that connects with settings. */
function effect(keys, body) {
  for (const key of keys.split(' ')) covered.add(key)
  t.test(keys, async (t) => {
    const cluster = await ScriptedCluster.start(t, 2)
    await body(t, cluster, (settings, more) =>
      cluster.connect(config({ 'bootstrap.servers': cluster.seeds[0], ...settings }), more),
    )
  })
}

/** The delays of the timers that are set from now on. Jitter is at its top, 1.2, with `random`. */
function watchTimers(t) {
  const calls = t.capture(globalThis, 'setTimeout', globalThis.setTimeout)
  return (...expected) => calls.calls.map(({ args }) => args[1]).filter((ms) => expected.includes(ms))
}
const random = () => 1

effect('bootstrap.servers client.id', async (t, cluster, start) => {
  await start({ 'bootstrap.servers': `PLAINTEXT://${cluster.seeds[1]}, [::1]:1`, 'client.id': 'me' })
  t.match(cluster.requests, [{ nodeId: 1, clientId: 'me' }])
})

effect('client.dns.lookup', async (t, cluster, start) => {
  t.capture(dns, 'lookup', async () => [{ address: '127.0.0.2' }, { address: '127.0.0.3' }])
  t.capture(dns, 'lookupService', async (address) => ({ hostname: address === '127.0.0.3' ? '127.0.0.1' : address }))
  await start({
    'bootstrap.servers': `alias.invalid:${cluster.nodes[1].port}`,
    'client.dns.lookup': 'resolve_canonical_bootstrap_servers_only',
  })
  t.match(cluster.requests, [{ nodeId: 1 }])

  t.capture(callbackDns, 'lookup', (_name, _options, done) =>
    done(
      null,
      ['127.0.0.2', '127.0.0.1'].map((address) => ({ address, family: 4 })),
    ),
  )
  await start({ 'bootstrap.servers': `two.invalid:${cluster.nodes[0].port}` })
  t.equal(cluster.requests.at(-1).nodeId, 0, 'by default, each address of the name is tried')
})

effect('bootstrap.resolve.timeout.ms', async (t, cluster, start) => {
  let isKnown = false
  t.capture(dns, 'lookup', async () => (isKnown ? [{ address: '127.0.0.1' }] : Promise.reject(new Error('ENOTFOUND'))))
  const seed = { 'bootstrap.servers': `localhost:${cluster.nodes[0].port}`, 'retry.backoff.ms': 1 }
  t.match(await rejection(start(seed)), { name: 'BootstrapResolutionError', message: /localhost: ENOTFOUND/ })
  const [late, patient] = await Promise.all(
    [30, 60_000].map((ms) => start({ ...seed, 'bootstrap.resolve.timeout.ms': ms })),
  )
  const waiting = patient.offsetRange('a', 0)
  t.match(await rejection(late.offsetRange('a', 0)), { name: 'BootstrapResolutionError' })
  isKnown = true
  t.strictSame(await waiting, { head: 2n, tail: 5n })
  t.match(await rejection(late.leaders(1).next()), { name: 'BootstrapResolutionError' }, 'for good')
})

effect('client.rack', async (t, cluster, start) => {
  cluster.once(
    'Fetch',
    fetchAnswer({ highWatermark: 5, preferredReadReplica: 1 }),
    fetchAnswer({ records: batchAt(2) }),
    fetchAnswer({ errorCode: 1 }),
  )
  t.strictSame(offsetsOf(await take((await start({ 'client.rack': 'r' })).subscribe('a', 0, 2), 3)), [2, 3, 4])
  t.strictSame(
    cluster
      .sent('Fetch')
      .slice(0, 4)
      .map(({ nodeId, body }) => `${body.rackId}${nodeId}`),
    ['r0', 'r1', 'r1', 'r0'],
    'a replica that lags resets nothing',
  )
})

effect(
  'group.instance.id group.protocol partition.assignment.strategy session.timeout.ms heartbeat.interval.ms max.poll.interval.ms group.remote.assignor',
  async (t) => {
    const common = { 'group.id': 'g', 'group.instance.id': 'i', 'max.poll.interval.ms': 7 }
    t.strictSame(config(common).group().assignors, ['range', 'cooperative-sticky'])
    const classic = config({
      ...common,
      'session.timeout.ms': 9,
      'heartbeat.interval.ms': 8,
      'partition.assignment.strategy': 'org.apache.kafka.clients.consumer.RoundRobinAssignor,mine',
    }).group()
    const protocols = classic.assignors.map((name) => ({ name, metadata: new Uint8Array() }))
    t.hasStrict(req.joinGroup(9, classic.groupId, protocols, classic.options).body, {
      groupId: 'g',
      groupInstanceId: 'i',
      sessionTimeoutMs: 9,
      rebalanceTimeoutMs: 7,
      protocols: [{ name: 'roundrobin' }, { name: 'mine' }],
    })
    t.hasStrict(classic, { protocol: 'classic', heartbeatIntervalMs: 8 })
    const consumer = config({ ...common, 'group.protocol': 'Consumer', 'group.remote.assignor': 'uniform' }).group()
    t.hasStrict(
      req.consumerGroupHeartbeat(1, consumer.groupId, { memberId: 'm', memberEpoch: 0 }, consumer.options).body,
      { instanceId: 'i', rebalanceTimeoutMs: 7, serverAssignor: 'uniform' },
    )
  },
)

effect('group.id enable.auto.commit auto.commit.interval.ms', async (t, cluster, start) => {
  const group = { 'group.id': 'g', 'auto.offset.reset': 'earliest', 'auto.commit.interval.ms': 5 }
  for await (const _ of (await start({ ...group, 'enable.auto.commit': false })).subscribe('a', 0)) break
  t.strictSame(cluster.commits, [])
  const timers = watchTimers(t)
  await take((await start(group)).subscribe('a', 0), 2)
  await becomes(t, () => [cluster.commits.at(-1), cluster.sent('OffsetCommit')[0].body.groupId], [3n, 'g'])
  t.strictSame(timers(5, 5000), [5])
})

effect('auto.offset.reset', async (t, cluster, start) => {
  const subscribe = async (reset, offset) => (await start({ 'auto.offset.reset': reset })).subscribe('a', 0, offset)
  const times = () =>
    cluster
      .sent('ListOffsets')
      .slice(-2)
      .map(({ body }) => Number(body.topics[0].partitions[0].timestamp))
  t.equal(await (await subscribe('earliest')).ready, 2n)
  t.equal(await (await subscribe('latest')).ready, 5n)
  t.match(await rejection((await subscribe('none')).ready), { code: 'NO_OFFSET' })
  const before = Date.now()
  t.equal(await (await subscribe('by_duration:pt6m')).ready, 5n, 'the end, when no record is that new')
  t.ok(times()[0] === -1 && times()[1] >= before - 360_000 && times()[1] <= Date.now() - 360_000)
  await (
    await subscribe('by_duration:P99999D')
  ).ready
  t.strictSame(times(), [-1, 0])
  t.strictSame(offsetsOf(await take(await subscribe('earliest', 99), 1)), [2], 'out of range')
  t.strictSame(offsetsOf(await take(await subscribe('latest', 0), 1)), [2], "the caller's offset below the head")
  t.equal(await (await subscribe(undefined)).ready, 5n)
  t.match(await rejection((await subscribe(undefined, 99)).next()), { errorName: 'OFFSET_OUT_OF_RANGE' }, 'unset')
  t.match(await rejection((await subscribe('none', 0)).next()), { errorName: 'OFFSET_OUT_OF_RANGE' })
})

effect(
  'fetch.min.bytes fetch.max.bytes fetch.max.wait.ms max.partition.fetch.bytes max.poll.records',
  async (t, cluster, start) => {
    const settings = {
      'fetch.min.bytes': 3,
      'fetch.max.bytes': 500,
      'fetch.max.wait.ms': 7,
      'max.partition.fetch.bytes': 400,
      'max.poll.records': 2,
    }
    t.strictSame((await take((await start(settings)).subscribeBatches('a', 0, 2), 2)).map(offsetsOf), [[2, 3], [4]])
    for (const { body } of [cluster.sent('Fetch')[0], req.fetch(12, 'a', 0, 0, config(settings).fetchOptions())])
      t.hasStrict(body, {
        minBytes: 3,
        maxBytes: 500,
        maxWaitMs: 7,
        topics: [{ partitions: [{ partitionMaxBytes: 400 }] }],
      })
  },
)

effect('isolation.level', async (t, cluster, start) => {
  const aborted = encodeBatch([{}], {
    baseOffset: 5,
    producerId: 1,
    producerEpoch: 0,
    firstSequence: 0,
    transactional: true,
  })
  for (const [level, number, first] of [
    [undefined, 1, 6],
    ['read_uncommitted', 0, 5],
  ]) {
    cluster.requests.length = 0
    cluster.once(
      'Fetch',
      fetchAnswer({ records: [aborted, batchAt(6)], abortedTransactions: [{ producerId: 1, firstOffset: 5 }] }),
    )
    const records = (await start({ 'isolation.level': level })).subscribe('a', 0, -1, { prefetch: false })
    t.strictSame(offsetsOf(await take(records, 1)), [first])
    const built = req.listOffsets(9, 'a', 0, 'latest', config({ 'isolation.level': level }).listOffsetsOptions())
    t.strictSame(
      [...cluster.sent('ListOffsets'), ...cluster.sent('Fetch'), built].map(({ body }) => body.isolationLevel),
      [number, number, number],
    )
  }
})

effect('check.crcs', async (t, cluster, start) => {
  cluster.on.Fetch = () => fetchAnswer({ records: batchAt(2).fill(0, 17, 21) })
  t.match(await rejection((await start()).subscribe('a', 0, 2).next()), { errorName: 'CORRUPT_MESSAGE' })
  t.strictSame(
    offsetsOf(await take((await start({ 'check.crcs': false })).subscribe('a', 0, 2, { prefetch: false }), 1)),
    [2],
  )
  t.strictSame(config({ 'check.crcs': false }).decodeOptions(), { checkCrc: false })
})

effect('exclude.internal.topics', async (t, _, start) => {
  for (const [exclude, names] of [
    [true, ['a']],
    [false, ['a', '__own']],
  ])
    t.strictSame(
      [...(await take((await start({ 'exclude.internal.topics': exclude })).leaders(1), 1))[0].keys()],
      names,
    )
})

effect('allow.auto.create.topics', async (t, cluster, start) => {
  for (const allow of [true, false]) {
    await take((await start({ 'allow.auto.create.topics': allow })).subscribe('a', 0, 2), 1)
    t.equal(cluster.sent('Metadata').at(-1).body.allowAutoTopicCreation, allow)
    t.equal(
      req.metadata(12, [], config({ 'allow.auto.create.topics': allow }).metadataOptions()).body.allowAutoTopicCreation,
      allow,
    )
  }
})

effect('metadata.max.age.ms', async (t, cluster, start) => {
  const clients = [await start(), await start({ 'metadata.max.age.ms': 10 })]
  for (const client of clients) await client.publish('a', 0, {})
  cluster.leaderId = 1
  await sleep(30)
  for (const client of clients) await client.publish('a', 0, {})
  t.strictSame(
    cluster.sent('Produce').map(({ nodeId }) => nodeId),
    [0, 0, 0, 1],
  )
})

effect('request.timeout.ms default.api.timeout.ms', async (t, cluster, start) => {
  cluster.on.DescribeCluster = () => undefined
  t.match(
    (await rejection((await start({ 'request.timeout.ms': 800 })).request(0, req.describeCluster(1)))).message,
    /DescribeCluster.* 800 ms/,
  )
  cluster.leaderId = -1
  t.match(
    (await rejection((await start({ 'default.api.timeout.ms': 900 })).offsetRange('a', 0))).message,
    /no result in 900 ms/,
  )
})

effect('connections.max.idle.ms', async (t, cluster, start) => {
  const client = await start({ 'connections.max.idle.ms': 50 }, { keepaliveIntervalMs: 10_000 })
  client.subscribe('a', 0, 5)
  await becomes(t, () => [cluster.sent('Metadata').at(-1).socket.closed, cluster.sent('Fetch').length], [true, 1])
  await sleep(100)
  t.equal(cluster.sent('Fetch')[0].socket.closed, false, 'a poll is not idle')
  t.strictSame([await client.offsetRange('a', 0), cluster.events], [{ head: 2n, tail: 5n }, []])
})

effect(
  'socket.connection.setup.timeout.ms socket.connection.setup.timeout.max.ms reconnect.backoff.ms reconnect.backoff.max.ms',
  async (t, cluster, start) => {
    const dials = []
    const dial = (address, { signal }) => {
      if (address.port === cluster.nodes[0].port || dials.length === 4) return fromDuplex(connect(address))
      const attempt = { from: performance.now() }
      dials.push(attempt)
      return new Promise(() => signal.addEventListener('abort', () => (attempt.to = performance.now())))
    }
    const settings = {
      'socket.connection.setup.timeout.ms': 10,
      'socket.connection.setup.timeout.max.ms': 41,
      'reconnect.backoff.ms': 100,
      'reconnect.backoff.max.ms': 250,
      'retry.backoff.ms': 0,
    }
    const client = await start(settings, { dial, random })
    const timers = watchTimers(t)
    await client.request(1, req.metadata(12, []))
    t.strictSame(
      timers(12, 13, 24, 25, 41, 48, 49, 96, 97)
        .slice(0, 4)
        .map((ms) => (ms === 41 ? ms : ms - (ms % 2))),
      [12, 24, 41, 41],
    )
    const pauses = dials.slice(1).map(({ from }, index) => from - dials[index].to)
    t.ok(
      [115, 235, 245].every((least, index) => pauses[index] >= least),
      `pauses of ${pauses}`,
    )
    t.strictSame(timers(...Array.from({ length: 700 }, (_, index) => 251 + index)), [], 'and none past the cap')
  },
)

effect('retry.backoff.ms retry.backoff.max.ms', async (t, cluster, start) => {
  for (const [random, expected] of [
    [() => 0, [20, 40, 70]],
    [() => 0.5, [26, 51, 70]],
  ]) {
    const client = await start(
      { 'retry.backoff.ms': 25, 'retry.backoff.max.ms': 70 },
      { random: () => random() && 0.51 },
    )
    cluster.once('Produce', ...Array(3).fill(produceAnswer({ errorCode: 6, baseOffset: -1 })))
    await t.test(`pauses of ${expected}`, async (t) => {
      const timers = watchTimers(t)
      await client.publish('a', 0, {})
      t.strictSame(timers(...expected), expected)
    })
  }
})

effect('send.buffer.bytes receive.buffer.bytes', async (t, _, start) => {
  const contexts = []
  await start(
    { 'send.buffer.bytes': 5, 'receive.buffer.bytes': -1 },
    { dial: (address, context) => (contexts.push(context), fromDuplex(connect(address))) },
  )
  t.hasStrict(contexts, [{ sendBufferBytes: 5, receiveBufferBytes: -1, tls: undefined }])
})

effect('metrics.sample.window.ms metrics.num.samples metrics.recording.level', async (t, cluster, start) => {
  const client = await start({
    'metrics.sample.window.ms': 20,
    'metrics.num.samples': 3,
    'metrics.recording.level': 'DEBUG',
  })
  await becomes(t, () => cluster.events.length > 3, true)
  await client.publish('a', 0, {})
  await becomes(
    t,
    () => cluster.events.filter(({ perSecond }) => perSecond.recordsSent > 0).length,
    3,
    'one record shows in three rates',
  )
  t.strictSame([...cluster.events[0].perBroker.keys()], [cluster.seeds[0]])
  await client.close()
  cluster.events.length = 0
  await start({ 'metrics.sample.window.ms': 20 })
  await becomes(t, () => Object.keys(cluster.events[0]), ['type', 'elapsedMs', 'perSecond'])
})

effect(
  'security.protocol sasl.mechanism sasl.jaas.config sasl.oauthbearer.token.endpoint.url sasl.oauthbearer.client.credentials.client.id sasl.oauthbearer.client.credentials.client.secret sasl.oauthbearer.scope',
  async (t, cluster, start) => {
    Object.assign(cluster.on, { SaslHandshake: () => ({}), SaslAuthenticate: () => ({}) })
    async function firstBytes(mechanism, options, more) {
      await start({
        'security.protocol': 'sasl_plaintext',
        'sasl.mechanism': mechanism,
        'sasl.jaas.config': `M required ${options};`,
        ...more,
      })
      return text(cluster.sent('SaslAuthenticate').at(-1).body.authBytes)
    }
    t.equal(await firstBytes('PLAIN', `username='a"b' password="c\\\\d\\"e"`), '\0a"b\0c\\d"e')

    const asked = []
    const { port } = await listen(
      t,
      createServer(async (request, response) => {
        asked.push([atob(request.headers.authorization.slice(6)), await readText(request)])
        response
          .writeHead(request.url === '/token' ? 200 : 401)
          .end(request.url === '/token' ? '{"access_token":"abc"}' : 'hunter2')
      }),
    )
    const url = (path) => ({ 'sasl.oauthbearer.token.endpoint.url': `http://127.0.0.1:${port}/${path}` })
    const options = 'clientId="i" clientSecret="s" scope="a b" extension_pool="p"'
    t.match(await firstBytes('OAUTHBEARER', options, url('token')), 'auth=Bearer abc\x01pool=p\x01')
    await firstBytes('OAUTHBEARER', options, {
      ...url('token'),
      'sasl.oauthbearer.client.credentials.client.id': 'I',
      'sasl.oauthbearer.client.credentials.client.secret': 'S',
      'sasl.oauthbearer.scope': 'c',
    })
    t.strictSame(asked, [
      ['i:s', 'grant_type=client_credentials&scope=a+b'],
      ['I:S', 'grant_type=client_credentials&scope=c'],
    ])
    t.match(await rejection(firstBytes('OAUTHBEARER', options, url('other'))), {
      code: 'CREDENTIALS_FAILED',
      message: /status 401 and no access_token$/,
    })

    const folder = temporaryFolder(t)
    writeFileSync(join(folder, 'token'), 'def\n')
    t.match(
      await firstBytes('OAUTHBEARER', '', {
        'sasl.oauthbearer.token.endpoint.url': `${pathToFileURL(join(folder, 'token'))}`,
      }),
      'Bearer def\x01',
    )
  },
)

t.test('no key is left out', async (t) => {
  const untested = [...ConsumerConfig.configNames()].filter(
    (key) => !covered.has(key) && !/^(ssl|sasl\.login)\.|^sasl\..*\.(assertion\.|class$|urlencode$)/.test(key),
  )
  t.strictSame(untested, ['share.acknowledgement.mode', 'share.acquire.mode'], 'but those that are only refused')
})
