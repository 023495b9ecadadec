// Other people's clients are recorded on Kafka, and replayed on a new Kafka and on the mock. REPLAY_RUNS=20 repeats that.

import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { ErrorCode, req, rsp } from 'kafka-wire'
import { connectCluster } from 'kafka-wire/cluster'
import { EndTxn, Fetch, JoinGroup, OffsetCommit, Produce, TxnOffsetCommit } from 'kafka-wire/schemas'
import { MockCluster, Proxy, replay } from 'kafka-wire/testing'
import t from 'tap'
import { Cluster } from '../../scripts/kafka/cluster.js'
import { NEWEST } from '../../scripts/kafka/jars.js'
import { startJava } from '../support/applications/java.js'
import { range } from '../support/bytes.js'
import { temporaryFolder } from '../support/command.js'
import { eventually } from '../support/eventually.js'
import { PEERS } from '../support/peers.js'
import { needsAll, needsKafka, needsProgram } from '../support/real.js'
import { needsCapture, startCapture } from '../support/tcpdump.js'

const RUNS = Number(process.env.REPLAY_RUNS ?? 1)
const VALUES = range(1, 20).map((index) => `value-${index}`)
const CONFIGS = { 'auto.create.topics.enable': true, 'group.initial.rebalance.delay.ms': 0 }

async function createTopics(bootstrapServers, ...names) {
  const cluster = await connectCluster({ bootstrapServers })
  const topics = names.map((name) => ({ name, numPartitions: 2, replicationFactor: 1 }))
  const { request, body } = await cluster.send((versions) => req.createTopics(versions, topics))
  rsp.check(request, body)
  await cluster.close()
}

async function copyInTransactions({ java }, servers, topic, protocol) {
  const to = `${topic}-copy`
  await createTopics(servers, topic, to)
  const settings = { 'bootstrap.servers': servers, 'auto.offset.reset': 'earliest', 'group.protocol': protocol }
  await java.ask('produce', { settings, topic, values: VALUES })
  const reading = { ...settings, 'group.id': to, 'isolation.level': 'read_committed' }
  const member = await java.ask('join', { settings: reading, topic: to })
  const copying = { ...settings, 'group.id': topic, 'transactional.id': topic, 'enable.auto.commit': false }
  for (const outcome of ['abort', 'commit'])
    await java.ask('copy', { settings: copying, topic, to, count: VALUES.length, outcome })
  await eventually(async () => assert.equal((await java.ask('values', { member })).length, VALUES.length))
  await java.ask('leave', { member })
}

const SESSIONS = {
  /** The topic is created by its first use. */
  async kcat({ t }, servers, topic) {
    const peer = PEERS.kcat.start(t, servers, topic)
    await peer.produce(VALUES.slice(0, 10))
    const member = peer.join()
    await eventually(() => assert.equal(member.values().length, 10))
    await peer.produce(VALUES.slice(10))
    await eventually(() => assert.equal(member.values().length, VALUES.length))
    await member.end()
  },
  java: (context, servers, topic) => copyInTransactions(context, servers, topic, 'classic'),
  'java-consumer-protocol': (context, servers, topic) => copyInTransactions(context, servers, topic, 'consumer'),
}

const changing = (change) => async (_, next) => {
  const body = await next()
  change(body)
  return body
}
const partitionsOf = ({ responses }) => responses.flatMap((topic) => topic.partitions ?? topic.partitionResponses)
const withBody = (request, fields) => ({ ...request, body: { ...request.body, ...fields } })

/** Each with the session that must show it, and the first difference in that API. */
const FAULTS = {
  'offsets are one too high': {
    session: 'kcat',
    api: Produce,
    fault: changing((body) => partitionsOf(body).forEach((each) => each.baseOffset++)),
    shows: { api: 'Produce', path: /\.baseOffset$/, recorded: '0', replayed: '1' },
  },
  'a commit is refused': {
    session: 'kcat',
    api: OffsetCommit,
    fault: changing(({ topics }) => (topics[0].partitions[0].errorCode = ErrorCode.ILLEGAL_GENERATION)),
    shows: { api: 'OffsetCommit', recorded: 'NONE', replayed: 'ILLEGAL_GENERATION' },
  },
  'the leader is no member': {
    session: 'kcat',
    api: JoinGroup,
    fault: changing((body) => (body.leader &&= 'another')),
    shows: { api: 'JoinGroup', path: /^(leader|memberId)$/ },
  },
  'an abort commits': {
    session: 'java',
    api: EndTxn,
    fault: (request, next) => next(withBody(request, { committed: true })),
    shows: { api: 'OffsetFetch', path: /committedOffset$/, recorded: '-1' },
  },
  'aborted transactions are not listed': {
    session: 'java',
    api: Fetch,
    fault: changing((body) => partitionsOf(body).forEach((each) => (each.abortedTransactions &&= []))),
    shows: { api: 'Fetch', path: /abortedTransactions\[0]$/ },
  },
  "a transaction's offsets are refused": {
    session: 'java',
    api: TxnOffsetCommit,
    fault: changing(({ topics }) => (topics[0].partitions[0].errorCode = ErrorCode.UNKNOWN_MEMBER_ID)),
    shows: { api: 'TxnOffsetCommit', replayed: 'UNKNOWN_MEMBER_ID' },
  },
}

async function replayOnMock(file, options, { api, fault } = {}) {
  const mock = await MockCluster.start({ configs: CONFIGS, ...options })
  if (fault) mock.intercept(api, fault)
  const settleTimeoutMs = fault && 50
  return replay(file, { bootstrapServers: mock.bootstrapServers, settleTimeoutMs }).finally(() => mock.close())
}

const needs = needsAll(needsKafka, needsCapture, needsProgram('kcat', '-V'), needsProgram('tshark', '-v'))

t.test('sessions that were recorded on Kafka', { ...needs, timeout: RUNS * 300_000 }, async (t) => {
  const [folder, java] = [temporaryFolder(t), startJava(t)]
  const fileOf = (name, run) => join(folder, `${name}-${run}.pcapng`)
  const isSame = (report, title) =>
    t.match(report, { differences: [], leftOut: [], ok: true }, `${title}: ${report.compared} answers`)
  const tcpdump = { file: join(folder, 'kcat.pcap') }
  let kafka
  t.teardown(() => kafka?.stop())

  for (const run of range(1, RUNS)) {
    kafka ??= await Cluster.start(NEWEST, { settings: CONFIGS })
    for (const [name, session] of Object.entries(SESSIONS)) {
      const { port } = kafka.nodes[0]
      const stopCapture = run === 1 && name === 'kcat' && (await startCapture(t, [port]))
      const proxy = await Proxy.start(kafka.bootstrapServers, { record: fileOf(name, run) })
      await session({ t, java }, proxy.bootstrapServers, `${name}-${run}`).finally(() => proxy.close())
      if (!stopCapture) continue
      tcpdump.port = port
      writeFileSync(tcpdump.file, await stopCapture(port))
    }
    await kafka.stop()
    kafka = await Cluster.start(NEWEST, { settings: CONFIGS })
    for (const name of Object.keys(SESSIONS)) {
      const file = fileOf(name, run)
      isSame(await replay(file, { bootstrapServers: kafka.bootstrapServers }), `${name} ${run} on Kafka`)
      isSame(await replayOnMock(file), `${name} ${run} on the mock`)
      isSame(await replayOnMock(file, { brokers: 3, firstNodeId: 5 }), `${name} ${run} on a mock of three brokers`)
    }
  }

  for (const [title, fault] of Object.entries(FAULTS)) {
    const { ok, differences } = await replayOnMock(fileOf(fault.session, 1), {}, fault)
    const first = differences.find(({ api }) => api === fault.shows.api)
    t.match({ ok, first }, { ok: false, first: fault.shows }, `it shows that ${title}`)
  }

  isSame(await replayOnMock(tcpdump.file), "tcpdump's capture of kcat on the mock")

  // Wireshark 4.0 lacks the versions of the newest Java client, and misreads kcat's JoinGroup and SyncGroup in any capture.
  const tshark = (file, filter, ...flags) =>
    `${execFileSync('tshark', ['-r', file, '-Y', filter, ...flags], { stdio: 'pipe' })}`
  const misread = (file, ...flags) => tshark(file, '_ws.malformed', '-Tfields', '-e', 'kafka.api_key', ...flags)
  const recording = fileOf('kcat', 1)
  t.equal(misread(recording), misread(tcpdump.file, '-d', `tcp.port==${tcpdump.port},kafka`))
  const faulty = [
    '_ws.malformed && !(kafka.api_key in {11, 14})',
    '_ws.short || tcp.analysis.flags || ip.checksum.status == 0',
    'tcp.len > 0 && !kafka',
  ]
  t.equal(tshark(recording, `(${faulty.join(') || (')})`, '-o', 'ip.check_checksum:true'), '')
  t.match(tshark(recording, 'kafka.message_value == "value-20"'), /Produce v\d+ Request.*Fetch v\d+ Response/s)
})
