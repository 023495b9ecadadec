// Proxies in service before two real brokers, with Java's clients and kcat.

import assert from 'node:assert/strict'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { connect as connectTcp, createServer } from 'node:net'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { connect as connectTls } from 'node:tls'
import { req, rsp } from 'kafka-wire'
import { connect } from 'kafka-wire/node'
import t from 'tap'
import { NEWEST } from '../../scripts/kafka/jars.js'
import { Jvm } from '../../scripts/kafka/jvm.js'
import { Oracle } from '../../scripts/kafka/oracle.js'
import { range, text, utf8 } from '../support/bytes.js'
import { jsonLines, temporaryFolder } from '../support/command.js'
import { becomes, eventually, retrying } from '../support/eventually.js'
import { LiveKafka } from '../support/live-kafka.js'
import { kcat, startExample } from '../support/proxies/example.js'
import { needsAll, needsKafka, needsProgram } from '../support/real.js'
import { login, makeCertificates } from '../support/secured.js'
import { freePort, listen } from '../support/servers.js'
import { proxyBefore } from './support.js'

const needs = needsAll(needsKafka, needsProgram('kcat', '-V'), needsProgram('openssl', 'version'))

/** Names for bootstrapping and for each broker, which need no DNS. Java reads its own from a file. */
const JAVA_NAMES = ['any', 'b1', 'b2'].map((name) => `${name}.kafka.invalid`)
/** The C library reads these as 127.0.0.1, and librdkafka sends them as names. */
const KCAT_NAMES = ['127.0.0.0x1', '127.0.0.0x01', '127.0.0.0x001']
const PROCESS_HOSTS = ['127.0.0.2', '127.0.0.3']

/** Takes turns among the processes that accept, on the port that it listens on. */
function balancer() {
  let turn = 0
  return createServer({ allowHalfOpen: true, noDelay: true }, async (client) => {
    for (const host of turn++ % 2 ? PROCESS_HOSTS : PROCESS_HOSTS.toReversed()) {
      const process = connectTcp({ host, port: client.localPort, allowHalfOpen: true, noDelay: true })
      if (
        await once(process, 'connect').then(
          () => false,
          () => true,
        )
      )
        continue
      client.on('close', () => process.destroy())
      return void client.pipe(process.on('error', () => client.destroy())).pipe(client)
    }
    client.destroy()
  })
}

/** The balancer's ports: one to bootstrap from, and two in a row for the brokers. */
async function startBalancer(t) {
  const first = await eventually(async () => {
    const { port } = await listen(t, balancer())
    await listen(t, balancer(), port + 1)
    return port
  })
  return { port: (await listen(t, balancer())).port, brokerPort: first - 1 }
}

t.test(`proxies in service before Kafka ${NEWEST}`, needs, async (t) => {
  const folder = temporaryFolder(t)
  const file = (name, contents) => (writeFileSync(join(folder, name), contents), join(folder, name))
  const { broker: first, stranger: renewed } = makeCertificates(t, [...JAVA_NAMES, ...KCAT_NAMES])
  const trusted = file('trusted.pem', first.cert + renewed.cert)
  const javaTls = { 'security.protocol': 'SSL', 'ssl.truststore.type': 'PEM', 'ssl.truststore.location': trusted }
  const hosts = file('hosts', `127.0.0.1 localhost ${JAVA_NAMES.join(' ')}\n`)
  const java = new Oracle(NEWEST, new Jvm(NEWEST, [`-Djdk.net.hosts.file=${hosts}`, 'Oracle']))
  t.teardown(() => java.stop())
  const kafka = await LiveKafka.start(t, NEWEST, { brokers: 2 })
  const seeds = kafka.cluster.bootstrapServers

  /** Partition 0 is on broker 1, and partition 1 on broker 2. */
  async function spreadTopic(name) {
    const assignments = [0, 1].map((partitionIndex) => ({ partitionIndex, brokerIds: [partitionIndex + 1] }))
    const create = req.createTopics(kafka.versions, [{ name }])
    Object.assign(create.body.topics[0], { assignments, numPartitions: -1, replicationFactor: -1 })
    await kafka.routed(create)
    await retrying(() => Promise.all([0, 1].map((partition) => committed(name, partition))))
    return name
  }
  async function committed(topic, partition) {
    const request = req.fetch(12, topic, partition, 0, { maxWaitMs: 0, partitionMaxBytes: 1 << 26 })
    return rsp.fetched(request, await kafka.routed(request))[0].records.map(({ value }) => text(value))
  }

  await t.test('Java and kcat reach each broker by SNI, past seeds that close and stay silent', async (t) => {
    const values = range(10, 49).map(String)
    const CLIENTS = {
      Java: [
        JAVA_NAMES,
        async (address, topic) => {
          const records = values.map((value) => ({ key: utf8(value), value: utf8(value) }))
          await java.ask('produce', { settings: { 'bootstrap.servers': address, ...javaTls }, topic, records })
        },
      ],
      kcat: [
        KCAT_NAMES,
        async (address, topic, t) => {
          const flags = ['-b', address, '-t', topic, '-X', 'security.protocol=SSL', '-X', `ssl.ca.location=${trusted}`]
          await kcat(t, [...flags, '-P', '-K:'], values.map((value) => `${value}:${value}\n`).join(''))
          const read = await kcat(t, [...flags, '-C', '-e', '-q', '-X', 'fetch.wait.max.ms=20'])
          t.strictSame(read.trim().split('\n').sort(), values)
        },
      ],
    }
    const bad = [
      await listen(
        t,
        createServer((socket) => socket.end()),
      ),
      await listen(t, createServer()),
    ]
    for (const [client, [names, run]] of Object.entries(CLIENTS)) {
      const [topic, written] = [await spreadTopic(client), new Set()]
      const proxy = await proxyBefore(t, [...bad, seeds], {
        listener: { tls: first },
        routeBySni: true,
        advertisedHost: names[0],
        advertisedAddress: (nodeId, port) => ({ host: names[nodeId], port }),
        onRequest: ({ apiName, broker }) => apiName === 'Produce' && written.add(broker.nodeId),
      })
      await run(proxy.bootstrapServers, topic, t)
      t.strictSame([...(await committed(topic, 0)), ...(await committed(topic, 1))].sort(), values, client)
      t.strictSame([[...written].sort(), proxy.errors], [[1, 2], []])
    }
  })

  await t.test('at a close in mid-stream, just what was acknowledged is in the log', async (t) => {
    const topic = await spreadTopic('drained')
    const proxy = await proxyBefore(t, seeds)
    const bootstrap = await connect(proxy.bootstrapServers)
    const { brokers } = await bootstrap.request(req.metadata(12, []))
    const driver = await connect(brokers.find(({ nodeId }) => nodeId === 1))
    const acknowledged = []
    let [sent, closed] = [0, undefined]
    async function produceUntilClosed() {
      for (;;) {
        const request = req.produce(9, topic, 0, [{ value: `${++sent}` }])
        acknowledged.push(Number(rsp.produced(request, await driver.request(request))[0].baseOffset))
        if (acknowledged.length === 200) closed = proxy.close({ drainMs: 30_000 })
      }
    }
    await Promise.allSettled(range(1, 50).map(produceUntilClosed))
    await Promise.all([closed, bootstrap.close(), driver.close()])
    t.ok(sent > acknowledged.length && acknowledged.length > 200, `${acknowledged.length} of ${sent}`)
    t.equal((await committed(topic, 0)).length, acknowledged.length)
  })

  await t.test('a rolling restart of two tenant proxies and a new certificate lose and repeat nothing', async (t) => {
    const [input, output] = [await spreadTopic('acme.in'), await spreadTopic('acme.out')]
    const { port, brokerPort } = await startBalancer(t)
    const pem = file('proxy.pem', first.key + first.cert)
    async function start(host) {
      const metricsPort = await freePort()
      const flags = `--host ${host} --advertised-host 127.0.0.1 --port ${port} --broker-port ${brokerPort} --metrics-port ${metricsPort}`
      const started = await startExample(t, 'tenant-proxy', kafka, { TENANTS: 'acme:hunter2' }, [
        ...flags.split(' '),
        '--tls-cert',
        pem,
      ])
      const metrics = async () => (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text()
      return { ...started, host, metrics, log: () => jsonLines({ stdout: started.output.stderr }) }
    }
    const processes = await Promise.all(PROCESS_HOSTS.map(start))
    const ended = []

    const sent = [[], []]
    async function write(partition, values) {
      const request = req.produce(
        9,
        input,
        partition,
        values.map((value) => ({ value })),
      )
      await kafka.routed(request)
      sent[partition].push(...values)
    }
    let isFeeding = true
    t.teardown(() => (isFeeding = false))
    const feeding = (async () => {
      for (let round = 0; isFeeding; round++, await sleep(20))
        await write(
          round % 2,
          range(1, 5).map((index) => `${round}.${index}`),
        )
    })()
    const settings = {
      'bootstrap.servers': `127.0.0.1:${port}`,
      ...javaTls,
      'security.protocol': 'SASL_SSL',
      'sasl.mechanism': 'PLAIN',
      'sasl.jaas.config': login('plain.PlainLoginModule', 'username="acme" password="hunter2"'),
      'group.id': 'copier',
      'transactional.id': 'copier',
      'enable.auto.commit': false,
      'auto.offset.reset': 'earliest',
      'max.poll.records': 200,
    }
    const copying = java.ask('pipeline', { settings, topic: 'in', to: 'out', last: 'last' })
    /** Waits until all that has been sent so far is committed, which takes offsets through whichever process is up. */
    async function catchUp(message) {
      const wanted = sent.map(({ length }) => length)
      const look = async () => Promise.all([0, 1].map(async (at) => (await committed(output, at)).length > wanted[at]))
      await Promise.race([copying, becomes(t, look, [true, true], message)])
    }
    async function restart(index) {
      const old = processes[index]
      old.child.kill('SIGTERM')
      t.equal((await old.ended).status, 0)
      ended.push(old)
      const starting = start(old.host)
      await catchUp(`while ${old.host} restarts`)
      processes[index] = await starting
    }

    await catchUp('at first')
    await restart(0)
    file('proxy.pem', renewed.key + renewed.cert)
    for (const { child, host, log } of processes) {
      child.kill('SIGHUP')
      await eventually(() => assert(log().some(({ type }) => type === 'certificatesRenewed')))
      const socket = connectTls({ host, port, ca: renewed.cert, servername: JAVA_NAMES[0] })
      await once(socket, 'secureConnect')
      socket.destroy()
    }
    await restart(1)
    const metrics = await processes[0].metrics()
    t.match(
      metrics,
      /^kafka_proxy_request_duration_seconds_count\{tenant="acme",api="TxnOffsetCommit",broker="[12]"\} [1-9]/m,
    )
    t.match(metrics, /^kafka_proxy_connections [1-9]/m)

    isFeeding = false
    await feeding
    await Promise.race([copying, becomes(t, () => committed(output, 1), sent[1])])
    await write(0, ['last'])
    t.pass(`${sent.flat().length} records in ${await copying} transactions`)
    await becomes(t, async () => [await committed(output, 0), await committed(output, 1)], sent, 'each once, in order')
    const log = [...ended, ...processes].flatMap((process) => process.log())
    t.strictSame(
      log.filter(({ error }) => error),
      [],
    )
    t.ok(
      log.some(({ type, principal, broker }) => type === 'disconnected' && principal === 'acme' && broker.nodeId > 0),
    )
    t.notMatch(JSON.stringify(log), /hunter2/)
  })
})
