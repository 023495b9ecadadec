// Java's clients make each fault on Apache Kafka, side by side, and tcpdump starts while they are at it. Meanwhile healthy
// clients use another listener of the same broker. KEEP_CAPTURES names a folder for the two captures.

import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { connect, createServer } from 'node:net'
import { delimiter, join } from 'node:path'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import { FrameReader, decodeRequest, req } from 'kafka-wire'
import { CaptureSummarizer, readCapture } from 'kafka-wire/capture'
import t from 'tap'
import { NEWEST, clientsOnly, distribution } from '../../scripts/kafka/jars.js'
import { Jvm } from '../../scripts/kafka/jvm.js'
import { command, jsonLines, temporaryFolder } from '../support/command.js'
import { LiveKafka } from '../support/live-kafka.js'
import { PEERS } from '../support/peers.js'
import { needsAll, needsKafka, needsProgram } from '../support/real.js'
import { listen } from '../support/servers.js'
import { needsCapture, startCapture } from '../support/tcpdump.js'

const HOST = '127.0.0.1'
const JARS = () => join(distribution(NEWEST), '*')
const MIN_CAPTURE_MS = Number(process.env.CAPTURE_SECONDS ?? 12) * 1000

/** Reading a capture is too much work to repeat as often as `eventually` would. */
async function until(look) {
  for (const deadline = Date.now() + 120_000; ; await sleep(1000)) {
    try {
      return await look()
    } catch (error) {
      if (Date.now() > deadline) throw error
    }
  }
}

/** It drops the broker's responses on a connection from the first Produce that `losesAnswer` picks. */
async function startRelay(t) {
  const server = createServer({ noDelay: true }, (client) => {
    const broker = connect({ host: HOST, port: relay.brokerPort, noDelay: true })
    const reader = new FrameReader()
    let isLosing = false
    client.on('data', (chunk) => {
      for (const { apiName, clientId } of reader.push(chunk).map((frame) => decodeRequest(frame)))
        isLosing ||= apiName === 'Produce' && relay.losesAnswer(clientId)
      broker.write(chunk)
    })
    broker.on('data', (chunk) => isLosing || client.write(chunk))
    client.on('error', () => {}).on('close', () => broker.destroy())
    broker.on('error', () => {}).on('close', () => client.end())
  })
  const relay = { ...(await listen(t, server)), losesAnswer: () => false }
  return relay
}

function startJvm(t, source, args, classPath) {
  const jvm = new Jvm(NEWEST, [`test/capture/java/${source}.java`, ...args], classPath)
  t.teardown(() => jvm.stop())
  return jvm
}

/** `start` resolves when the client is at work. */
function startWorkloads(t, port) {
  const jvm = startJvm(t, 'Workloads', [], JARS())
  const atWork = new Set()
  createInterface(jvm.child.stdout).on('line', (clientId) => atWork.add(clientId))
  const start = (does, clientId, topic, more = {}) => {
    const job = { does, topic, 'client.id': clientId, 'bootstrap.servers': `${HOST}:${port}`, ...more }
    jvm.child.stdin.write(
      `${Object.entries(job)
        .map((entry) => entry.join('='))
        .join(' ')}\n`,
    )
    return until(() => assert.ok(atWork.has(clientId), `${clientId} is not at work: ${jvm.log}`))
  }
  return {
    produce: (clientId, topic, more) => start('produce', clientId, topic, more),
    consume: (groupId, topic, more) =>
      start('consume', `${groupId}-1`, topic, { 'group.id': groupId, 'auto.offset.reset': 'earliest', ...more }),
    async close() {
      jvm.child.stdin.end()
      assert.equal((await jvm.exited)[0], 0, jvm.log)
    },
  }
}

async function summaryOf(bytes) {
  const capture = readCapture([bytes])
  const summarizer = new CaptureSummarizer(capture)
  for await (const event of capture) summarizer.add(event)
  return summarizer.summary()
}

function save(t, name, bytes) {
  const file = join(process.env.KEEP_CAPTURES ?? temporaryFolder(t), `${name}.pcap`)
  writeFileSync(file, bytes)
  return file
}

const NEW_PROTOCOL = { 'group.protocol': 'consumer' }
const READ_COMMITTED = { 'isolation.level': 'read_committed' }

/** By kind and client id. */
const EXPECTED = {
  'throttled clickstream': /^Client 'clickstream' was throttled for .* s in all, from .* Produce responses for /,
  'leavingGroup billing-1': /left group 'billing' .*: it said 'consumer poll timeout has expired/,
  'leavingGroup shipping-1': /left group 'shipping' .*exceeded its max.poll.interval.ms of 1.5 s/,
  'leavingGroup reports-1': /left group 'reports' \d+ times .*: it said 'the consumer is being closed'/,
  'stuckTransaction ledger-1':
    /blocks read_committed client 'ledger-1' on 3 partitions of topic 'payments': .*stood at \d+ for/,
  'growingLag analytics-1': /^Group 'analytics' .* is falling behind on 3 partitions of topic 'orders'/,
  'retries inventory': /^Client 'inventory' resent a batch .* after no response/,
  'lastingError thumbnails': /got MESSAGE_TOO_LARGE from Produce .* and no success followed/,
  'unanswered audit': /never answered 1 request \(Produce\) of client 'audit' .*: it waited/,
  'unanswered legacy': /of client 'legacy' .*: it closed \d+ connections instead/,
  'refusedVersion legacy': /^Kafka 4.4 would refuse client 'legacy': .* Produce v2 \(v3 is the oldest\)/,
}

function checkFindings({ findings }) {
  const sentences = Object.fromEntries(findings.map((each) => [`${each.kind} ${each.clientIds}`, each.sentence]))
  assert.deepEqual(findings.map((each) => `${each.kind} ${each.clientIds}`).sort(), Object.keys(EXPECTED).sort())
  for (const [name, pattern] of Object.entries(EXPECTED)) assert.match(sentences[name], pattern)
}

async function makeFaults(t, kafka, relay) {
  const topics = ['clicks', 'orders', 'payments', 'stock', 'audit-log'].map((name) => ({ name, numPartitions: 3 }))
  const images = { name: 'images', configs: { 'max.message.bytes': '1000' } }
  await kafka.ok(req.createTopics(kafka.versions, [...topics, images]))
  const quota = { entity: { 'client-id': 'clickstream' }, quotas: { producer_byte_rate: 10_000 } }
  await kafka.ok(req.alterClientQuotas(kafka.versions, [quota]))
  const java = startWorkloads(t, relay.port)
  const oldJars = [join(clientsOnly('0.10.2.2'), '*'), JARS()].join(delimiter)
  const old = startJvm(t, 'OldProducer', [`${HOST}:${relay.port}`, 'audit-log'], oldJars)
  const stalls = { workMs: 2500, 'max.poll.interval.ms': 1500 }
  await Promise.all([
    java.produce('clickstream', 'clicks', { bytes: 3000 }),
    java.produce('checkout', 'orders', { count: 20 }),
    java.consume('billing', 'orders', { ...stalls, 'heartbeat.interval.ms': 300, 'enable.auto.commit': false }),
    java.consume('shipping', 'orders', { ...stalls, ...NEW_PROTOCOL, 'enable.auto.commit': false }),
    java.consume('reports', 'orders', { closesAfter: 10 }),
    java.consume('analytics', 'orders', { workMs: 300, 'max.poll.records': 10, 'auto.commit.interval.ms': 300 }),
    java.produce('tills', 'payments'),
    java.consume('ledger', 'payments', READ_COMMITTED),
    java.produce('inventory', 'stock', { 'request.timeout.ms': 1500, count: 1 }),
    java.produce('audit', 'audit-log', { count: 1, 'request.timeout.ms': 200_000, 'delivery.timeout.ms': 300_000 }),
    java.produce('thumbnails', 'images', { bytes: 2000, count: 1, everyMs: 500 }),
  ])
  const leavesOpen = { 'transactional.id': 'refunds-tx', 'transaction.timeout.ms': 600_000, leavesOpen: true }
  await java.produce('refunds', 'payments', leavesOpen)

  const stop = await startCapture(t, [relay.port])
  // The first Produce that the relay sees may have been sent before the capture began.
  const produces = { audit: 0, inventory: 0 }
  relay.losesAnswer = (clientId) => clientId in produces && ++produces[clientId] % 3 === 0
  const hasAll = until(async () => {
    const summary = await summaryOf(stop.soFar())
    assert.ok(summary.durationMs >= MIN_CAPTURE_MS)
    checkFindings(summary)
  })
  // The checks that follow report what is missing.
  await hasAll.catch(() => {})
  const bytes = await stop(relay.port)
  await old.stop()
  return bytes
}

/** From start-up on topics that do not exist yet to a clean shutdown. */
async function runHealthy(t, port) {
  const stop = await startCapture(t, [port])
  const java = startWorkloads(t, port)
  const peers = ['kcat', 'kafkajs'].map((name) => PEERS[name].start(t, `${HOST}:${port}`, name))
  const [members] = await Promise.all([
    Promise.all(peers.map((peer) => peer.produce(['first']).then(() => peer.join()))),
    java.produce('plain', 'events', { count: 50 }),
    java.produce('transactional', 'events', { 'transactional.id': 'healthy-tx' }),
    java.consume('classic', 'events', { 'auto.commit.interval.ms': 1000 }),
    java.consume('classic', 'events', { 'auto.commit.interval.ms': 100 }),
    java.consume('new', 'events', { ...NEW_PROTOCOL, ...READ_COMMITTED }),
    java.consume('new', 'events', { ...NEW_PROTOCOL, ...READ_COMMITTED }),
  ])
  const values = Array.from({ length: 200 }, (_, index) => `${index}`)
  await Promise.all(peers.map((peer) => peer.produce(values)))
  await until(async () => {
    for (const member of members) assert.equal(member.values().length, 201)
    assert.ok((await summaryOf(stop.soFar())).durationMs >= MIN_CAPTURE_MS)
  })
  await Promise.all([java.close(), ...members.map((member) => member.end())])
  return stop(port)
}

t.test('findings on Kafka', needsAll(needsKafka, needsCapture, needsProgram('kcat', '-V')), async (t) => {
  const relay = await startRelay(t)
  const settings = { 'group.consumer.heartbeat.interval.ms': 500, 'group.consumer.min.heartbeat.interval.ms': 500 }
  const kafka = await LiveKafka.start(t, NEWEST, { relayPort: relay.port, settings })
  const { port, otherPorts } = kafka.cluster.nodes[0]
  relay.brokerPort = otherPorts.RELAYED
  const summarize = async (...args) => jsonLines(await command(['decode', '--summary', '--json', ...args]))[0]
  let faults, healthy
  await t.test('the clients run', async (t) => {
    ;[faults, healthy] = await Promise.all([makeFaults(t, kafka, relay), runHealthy(t, port)])
  })
  const file = save(t, 'faults', faults)

  await t.test('each fault has its finding, and there is no other', async (t) => {
    const summary = await summarize(file)
    t.doesNotThrow(() => checkFindings(summary))
    t.has(summary, await summaryOf(faults), "the command, which reuses frames' buffers, agrees with the library")
    t.ok(summary.capture.doubtfulExchanges > 0, 'the capture began in mid-stream')
  })

  await t.test('a topic that goes only by its id is not judged, until a broker names it', async (t) => {
    const blind = await command(['decode', '--summary', '--topic', 'clicks', file])
    t.match(
      blind.stdout,
      /^Findings: none in what was judged\n\nNot judged\n {2}[\d,]+ exchanges that --topic left out/,
    )
    const { findings, throttles } = await summarize('--topic', 'clicks', '-b', `${HOST}:${port}`, file)
    t.match(findings, [{ kind: 'throttled', topics: [{ topic: 'clicks' }] }])
    t.match(throttles, [{ clientId: 'clickstream' }])
  })

  await t.test('healthy clients have none', async (t) => {
    const { findings, errors, apis, clients } = await summarize(save(t, 'healthy', healthy))
    t.strictSame(findings, [])
    t.ok(errors.some(({ error }) => error === 'MEMBER_ID_REQUIRED'))
    for (const name of ['EndTxn', 'LeaveGroup', 'ConsumerGroupHeartbeat'])
      t.ok(
        apis.some(({ api }) => api === name),
        name,
      )
    for (const name of ['rdkafka', 'kafkajs'])
      t.ok(
        clients.some(({ clientId }) => clientId === name),
        name,
      )
  })
})
