import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { decodeBatches, encodeBatch, req } from 'kafka-wire'
import { scramSha256 } from 'kafka-wire/conn'
import { connect } from 'kafka-wire/node'
import { Metadata, Produce } from 'kafka-wire/schemas'
import { acceptOauthBearer, acceptScram, handle, storedScramCredential } from 'kafka-wire/server'
import t from 'tap'
import { NEWEST } from '../../scripts/kafka/jars.js'
import { range } from '../support/bytes.js'
import { temporaryFolder } from '../support/command.js'
import { becomes, eventually } from '../support/eventually.js'
import { startServer } from '../support/listening.js'
import { needsAll, needsKafka, needsProgram, startOracle } from '../support/real.js'
import { startScript } from '../support/run-script.js'
import { javaOver, kafkajsOver, kcatOver } from '../support/sasl-ssl-clients.js'
import { makeCertificates, unsignedToken } from '../support/secured.js'
import { PASSWORD, anyUser } from '../support/server-machine.js'
import { rejection } from '../support/servers.js'

const needs = needsAll(needsKafka, needsProgram('kcat', '-V'), needsProgram('openssl', 'version'))
const SCRAM = ['SCRAM-SHA-256', 'SCRAM-SHA-512']

t.test("other people's clients", needs, async (t) => {
  const [{ ca, broker }, oracle] = [makeCertificates(t), startOracle(t, NEWEST)]
  const alice = { ca, username: 'alice', password: PASSWORD }
  const clientsOf = (login) => ({
    kcat: kcatOver(t, login),
    kafkajs: kafkajsOver(login),
    java: javaOver(oracle, login),
  })

  await t.test('produce and consume through examples/tiny-broker.ts', async (t) => {
    const folder = temporaryFolder(t)
    const files = ['key', 'cert'].map((name) => (writeFileSync(join(folder, name), broker[name]), join(folder, name)))
    Object.assign(process.env, { KAFKA_USERNAME: 'alice', KAFKA_PASSWORD: PASSWORD })
    const { child, output } = startScript('examples/tiny-broker.ts', ...files, '0')
    t.teardown(() => child.kill())
    const address = await eventually(() => /listening on (.*)\n/.exec(output.stdout)[1])
    const login = { ...alice, address, mechanism: SCRAM[0] }
    const [clients, written] = [clientsOf(login), []]

    for (const [name, client] of Object.entries(clients)) {
      // kcat may send the first alone, and compresses only a batch that gets smaller.
      const values = range(1, 500).map((index) => `${name} ${index} ${'é'.repeat(Math.max(index, 100))}`)
      await client.produce('orders', values)
      written.push(...values)
    }
    for (const [name, client] of Object.entries(clients))
      t.ok(
        String(await client.consume('orders', written.length)) === String(written),
        `${name} reads what all three wrote`,
      )

    const driver = await connect(address, { tls: { ca }, sasl: scramSha256({ username: 'alice', password: PASSWORD }) })
    const { responses } = await driver.request(req.fetch(12, 'orders', 0, 0))
    await driver.request(req.metadata(9, ['other']))
    const records = [10, 20].map((timestamp) => ({ timestamp }))
    const producer = { producerId: 1, producerEpoch: 0, firstSequence: 0 }
    for (const _ of range(1, 2)) await driver.request(req.produce(9, 'other', 0, encodeBatch(records, producer)))
    const offsetAt = async (time) =>
      (await driver.request(req.listOffsets(6, 'other', 0, time))).topics[0].partitions[0].offset
    t.strictSame(
      await Promise.all(['latest', 15, 25].map(offsetAt)),
      [2n, 1n, -1n],
      'a retry is stored once, and found by time',
    )
    await driver.close()
    t.equal(decodeBatches(responses[0].partitions[0].records).batches[0].compression, 'gzip', 'kcat has compressed')

    const settings = {
      ...clients.java.settings,
      'group.id': 'g',
      'auto.offset.reset': 'earliest',
      'max.poll.records': 1,
    }
    const resume = () => oracle.ask('resume', { settings, topic: 'orders', count: 2 })
    t.strictSame(
      [await resume(), await resume()],
      [
        [0, 1],
        [2, 3],
      ],
      'Java resumes where it committed',
    )
    t.strictSame([...new Set(output.stderr.trim().split('\n'))], ['alice logged in'], 'no connection met an error')

    for (const [name, client] of Object.entries(clientsOf({ ...login, password: 'wrong' })))
      t.match(
        (await rejection(client.produce('orders', ['a']))).message,
        /credentials are not valid/,
        `${name} is refused`,
      )
  })

  const sasl = [
    anyUser,
    acceptOauthBearer(({ token }) => JSON.parse(Buffer.from(token.split('.')[1], 'base64url')).sub),
  ]
  for (const mechanism of SCRAM) {
    const credential = await storedScramCredential(await req.scramCredential(mechanism, PASSWORD))
    sasl.push(acceptScram(mechanism, () => credential))
  }

  /** It notes who sent each Produce, and on which connection, and counts authentications. */
  async function startSink(t, { delayMs = 0, ...options } = {}) {
    const seen = { principals: new Set(), connections: new Set(), requests: 0, logins: 0, errors: [] }
    const server = await startServer(t, {
      ...options,
      tls: broker,
      sasl,
      onEvent: ({ type, error }) =>
        error ? seen.errors.push(error.message) : type === 'authenticated' && seen.logins++,
      handlers: [
        handle(Metadata, [1, 9], () => ({
          brokers: [{ nodeId: 1, ...server.address }],
          topics: [{ name: 'a', partitions: [{ leaderId: 1, replicaNodes: [1], isrNodes: [1] }] }],
        })),
        handle(Produce, [3, 9], async (_, { principal, signal }) => {
          seen.principals.add(principal)
          seen.connections.add(signal)
          seen.requests++
          await new Promise((resolve) => setTimeout(resolve, delayMs))
          return { responses: [{ name: 'a', partitionResponses: [{}] }] }
        }),
      ],
    })
    return { seen, address: `127.0.0.1:${server.port}` }
  }

  for (const mechanism of ['PLAIN', ...SCRAM, 'OAUTHBEARER']) {
    await t.test(`${mechanism}: kcat and kafkajs log in`, async (t) => {
      const { seen, address } = await startSink(t)
      const isBearer = mechanism === 'OAUTHBEARER'
      const login = { ...alice, address, mechanism, password: isBearer ? unsignedToken('alice') : PASSWORD }
      for (const client of [kafkajsOver(login), kcatOver(t, login)]) await client.produce('a', ['a'])
      await becomes(t, () => [seen.requests, [...seen.principals], seen.errors], [2, ['alice'], []], 'as alice')
    })
  }

  await t.test('Java authenticates again on the same connection, with requests in flight', async (t) => {
    for (const mechanism of ['PLAIN', ...SCRAM, 'OAUTHBEARER']) {
      const { seen, address } = await startSink(t, { sessionLifetimeMs: 1000, delayMs: 10 })
      const java = javaOver(
        oracle,
        { ...alice, address, mechanism },
        { 'enable.idempotence': false, 'batch.size': 0, 'request.timeout.ms': 5000 },
      )
      await java.produce(
        'a',
        range(1, 150).map(() => 'too large to share a batch'.repeat(9)),
      )
      t.strictSame([...seen.principals], ['alice'])
      // One login is for the bootstrap. A busy machine may make Java miss its session's end, and connect again.
      t.ok(
        seen.logins > 1 + seen.connections.size,
        `${mechanism}: ${seen.logins} logins, ${seen.connections.size} connection`,
      )
    }
  })
})
