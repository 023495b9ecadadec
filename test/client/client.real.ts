import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { req, rsp } from 'kafka-wire'
import { KafkaClient } from 'kafka-wire/client'
import { ConsumerConfig } from 'kafka-wire/config'
import t from 'tap'
import { NEWEST, OLDER } from '../../scripts/kafka/jars.js'
import { range, text } from '../support/bytes.js'
import { becomes, eventually } from '../support/eventually.js'
import { LiveKafka } from '../support/live-kafka.js'
import { needsKafka, startOracle } from '../support/real.js'
import { runScript, startScript } from '../support/run-script.js'
import { offsetsOf, take } from '../support/scripted-cluster.js'
import { rejection } from '../support/servers.js'

const PROGRAM = 'test/support/client-program.ts'
const valuesOf = (records) => records.map(({ value }) => text(value))
const numbered = (from, count) => range(from, from + count - 1).map((number) => ({ value: `${number}` }))

async function connect(t, options) {
  const client = await KafkaClient.connect(options)
  t.teardown(() => client.close())
  return client
}

async function eachCall(t, kafka) {
  const { bootstrapServers } = kafka.cluster
  const client = await connect(t, { bootstrapServers })
  const { name: topic } = await kafka.topic(3, { replicationFactor: kafka.cluster.nodes.length })
  t.strictSame(await client.offsetRange(topic, 0), { head: 0n, tail: 0n })
  const tail = client.subscribe(topic, 0, -1)
  await tail.ready
  t.equal(await client.publish(topic, 0, { key: 'k', value: '0', headers: { h: 'v' } }), 0n)
  t.equal(await client.publishN(topic, 0, numbered(1, 3), { compression: 'lz4', requireQuorum: false }), 1n)
  await client.publishUnsafe(topic, 0, { value: '4' })
  await client.publishUnsafeN(topic, 0, numbered(5, 2))
  t.strictSame(valuesOf(await take(tail, 7)), range(0, 6).map(String))
  t.match(await rejection(client.publish('absent', 0, {})), { name: 'PublishError', message: /UNKNOWN_TOPIC_OR/ })
  t.equal(await client.publish(topic, 3, {}, { ifUnknown: 'null' }), null)
  t.match(await rejection(client.offsetRange('absent', 0)), { errorName: 'UNKNOWN_TOPIC_OR_PARTITION' })

  const [leaders] = await take(client.leadersFor([topic, 'absent'], 0), 1)
  t.strictSame([...leaders.keys()], [topic])
  const deletion = req.deleteRecords(2, [{ topic, partition: 0, offset: 2 }])
  rsp.check(deletion, await client.request(leaders.get(topic).get(0).nodeId, deletion))
  t.strictSame(await client.offsetRange(topic, 0), { head: 2n, tail: 7n })
  t.strictSame(offsetsOf((await take(client.subscribeBatches(topic, 0, 0), 1))[0]), range(2, 6))
  t.equal((await take(client.leaders(0), 1))[0].has('absent'), false, 'no topic was created')

  const brief = await KafkaClient.connect({ bootstrapServers })
  for (const record of numbered(0, 2000)) await brief.publishUnsafe(topic, 1, record)
  await brief.close()
  t.equal(valuesOf(await take(client.subscribe(topic, 1, 0), 2000)).join(), range(0, 1999).join(), 'close flushes')

  const oracle = startOracle(t, kafka.release)
  const { name: shared } = await kafka.topic()
  const settings = {
    'bootstrap.servers': bootstrapServers,
    'group.id': 'shared',
    'auto.offset.reset': 'earliest',
    'max.poll.records': 2,
    'allow.auto.create.topics': true,
  }
  await client.publishN(shared, 0, numbered(0, 10))
  const configured = await connect(t, new ConsumerConfig(settings))
  for await (const { offset } of configured.subscribe(shared, 0)) if (offset === 3n) break
  t.strictSame(
    await oracle.ask('resume', { settings, topic: shared, count: 4 }),
    [3, 4, 5, 6],
    'Java resumes at our offset',
  )
  t.strictSame(offsetsOf(await take(configured.subscribe(shared, 0), 3)), [7, 8, 9], 'and we at its')

  for (const outcome of ['abort', 'commit'])
    await oracle.ask('produce', {
      settings: { 'bootstrap.servers': bootstrapServers, 'transactional.id': 't' },
      topic: shared,
      outcome,
      records: [{ value: Buffer.from(outcome) }],
    })
  t.strictSame(valuesOf(await take(client.subscribe(shared, 0, 10), 1)), ['commit'])
  t.strictSame(valuesOf(await take(client.subscribe(shared, 0, 10, { isolationLevel: 'read_uncommitted' }), 2)), [
    'abort',
    'commit',
  ])

  await client.publishN(
    topic,
    2,
    [20, 10, 1].map((minutes) => ({ timestamp: Date.now() - minutes * 60_000 })),
  )
  t.equal(await client.subscribe(topic, 2, null, { offsetReset: { byDurationMs: 6 * 60_000 } }).ready, 2n)
  const created = configured.subscribe('created-by-a-subscription', 0, 0)
  await eventually(() => client.publish('created-by-a-subscription', 0, { value: 'x' }))
  t.strictSame(valuesOf(await take(created, 1)), ['x'])
}

t.test(`the client on one broker of Kafka ${OLDER}`, needsKafka, async (t) => {
  const kafka = await LiveKafka.start(t, OLDER)
  await t.test('each call', (t) => eachCall(t, kafka))

  await t.test('the process exits by itself', async (t) => {
    const { name: topic } = await kafka.topic()
    for (const [name, result] of [['break'], ['abort', 'ABORTED'], ['close']]) {
      const { child, ended } = startScript(PROGRAM, name, kafka.cluster.bootstrapServers, topic)
      await Promise.race([once(child.stdout, 'data'), ended])
      const deadline = setTimeout(() => child.kill(), 1000)
      t.strictSame(
        await ended,
        { status: 0, stdout: `${JSON.stringify({ result })}\n`, stderr: '' },
        `within a second of ${name}`,
      )
      clearTimeout(deadline)
    }
  })

  await t.test('memory stays flat over a million records', async (t) => {
    const { name: topic } = await kafka.topic()
    const client = await connect(t, { bootstrapServers: kafka.cluster.bootstrapServers })
    const records = Array(5000).fill({ value: 'x'.repeat(100) })
    for (const _ of range(1, 200)) await client.publishN(topic, 0, records)
    const { result: sizes } = JSON.parse(
      (await runScript(PROGRAM, 'memory', kafka.cluster.bootstrapServers, topic)).stdout,
    )
    t.ok(Math.max(...sizes) - sizes[0] < 4e6, `MB after each 100,000: ${sizes.map((size) => (size / 1e6).toFixed(1))}`)
  })
})

t.test(`the client on three brokers of Kafka ${NEWEST}`, needsKafka, async (t) => {
  const kafka = await LiveKafka.start(t, NEWEST, { brokers: 3 })
  const { cluster } = kafka
  await t.test('each call', (t) => eachCall(t, kafka))

  const client = await connect(t, { bootstrapServers: cluster.bootstrapServers, operationTimeoutMs: 90_000 })
  async function replicated(name, minInSync) {
    const create = req.createTopics(7, [
      { name, assignments: [[1, 2, 3]], configs: { 'min.insync.replicas': minInSync } },
    ])
    rsp.check(create, await client.request('any', create))
    await eventually(() => client.offsetRange(name, 0))
  }
  const inSync = (topic) =>
    becomes(
      t,
      async () => (await client.request('any', req.metadata(12, [topic]))).topics[0].partitions[0].isrNodes.length,
      3,
    )

  await t.test('one leader is stopped and restarted, and the next is killed', async (t) => {
    await replicated('moving', '2')
    const [moves, received, acknowledged, uncertain] = [[], [], new Map(), new Set()]
    const watcher = await connect(t, { bootstrapServers: cluster.bootstrapServers })
    const following = Promise.all([
      (async () => {
        for await (const leaders of watcher.leadersFor(['moving'], 100)) {
          const nodeId = leaders.get('moving')?.get(0)?.nodeId
          if (nodeId !== undefined && nodeId !== moves.at(-1)) moves.push(nodeId)
        }
      })(),
      (async () => {
        for await (const { value, offset } of watcher.subscribe('moving', 0, 0))
          received.push([Number(text(value)), offset])
      })(),
    ])

    let sent = 0
    /** Publishes on while `fault` happens, slowly enough to outlast it. */
    async function publishUpTo(end, fault) {
      let isOver = false
      const happening = sleep(100)
        .then(fault)
        .finally(() => (isOver = true))
      for (; sent < end; sent += 20) {
        const first = sent
        await client.publishN('moving', 0, numbered(first, 20)).then(
          (offset) => range(0, 19).forEach((index) => acknowledged.set(first + index, offset + BigInt(index))),
          (error) =>
            error.mayHaveBeenApplied
              ? range(first, first + 19).forEach((value) => uncertain.add(value))
              : Promise.reject(error),
        )
        if (!isOver && end - sent < 10_000) await sleep(30)
      }
      await happening
    }
    await publishUpTo(35_000, () => cluster.stopBroker(1, 'SIGTERM'))
    await publishUpTo(65_000, () => cluster.startBroker(1).then(() => inSync('moving')))
    const killed = moves.at(-1)
    await publishUpTo(100_000, () => cluster.stopBroker(killed, 'SIGKILL'))
    await becomes(t, () => received.at(-1)[0], 99_999)
    await watcher.close()
    await following

    t.ok(
      received.every(
        ([value, offset], index) => offset === BigInt(index) && (index === 0 || value > received[index - 1][0]),
      ),
      'no gap, no repeat, in order',
    )
    t.equal(
      received.filter(([value, offset]) => acknowledged.get(value) === offset).length,
      acknowledged.size,
      'each acknowledged record is at its offset',
    )
    t.equal(
      acknowledged.size + uncertain.size,
      100_000,
      `${uncertain.size} may have been written, and ${received.length - acknowledged.size} of them were`,
    )
    t.ok(uncertain.size <= 200)
    t.ok(moves[0] === 1 && killed !== 1 && moves.at(-1) !== killed, `leaders showed ${moves}`)
    await cluster.startBroker(killed)
  })

  await t.test('a leader that moves while it waits for a replica says that the batch may be written', async (t) => {
    await replicated('ambiguous', '1')
    await inSync('ambiguous')
    await client.publish('ambiguous', 0, { value: 'first' })
    const { leaderId: controller } = (await client.request('any', (versions) => req.describeQuorum(versions))).topics[0]
      .partitions[0]
    const [next, paused] = controller === 3 ? [3, 2] : [2, 3]
    const reassign = req.alterPartitionReassignments(0, [
      { topic: 'ambiguous', partition: 0, replicas: [next, 1, paused] },
    ])
    rsp.check(reassign, await client.request(1, reassign))
    cluster.pauseBroker(paused, true)
    const failing = rejection(client.publish('ambiguous', 0, { value: 'second' }))
    await sleep(200)
    await client.request(1, req.electLeaders(2, 'preferred', [{ topic: 'ambiguous', partition: 0 }]))
    const error = await failing.finally(() => cluster.pauseBroker(paused, false))
    t.match(error, { mayHaveBeenApplied: true, message: /NOT_LEADER_OR_FOLLOWER/ })
    t.equal(await client.publish('ambiguous', 0, { value: 'third' }), 2n, 'it is in the log, once')
  })
})
