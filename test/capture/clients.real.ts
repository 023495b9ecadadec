// Other people's clients talk to Apache Kafka through a relay, and tcpdump captures both legs. The relay and tshark judge
// what `decode` reads from that.

import assert from 'node:assert/strict'
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { connect, createServer } from 'node:net'
import { join } from 'node:path'
import { FrameReader, decodeRequest, decodeResponse, encode, req } from 'kafka-wire'
import t from 'tap'
import { NEWEST } from '../../scripts/kafka/jars.js'
import { eagerReader } from '../support/captures.js'
import { command, jsonLines, temporaryFolder } from '../support/command.js'
import { eventually } from '../support/eventually.js'
import { LiveKafka } from '../support/live-kafka.js'
import { PEERS } from '../support/peers.js'
import { Random } from '../support/random.js'
import { needsAll, needsKafka, needsProgram } from '../support/real.js'
import { saslSettings } from '../support/secured.js'
import { listen } from '../support/servers.js'
import { converse, needsCapture, startCapture } from '../support/tcpdump.js'
import { versionJson } from '../support/version-json.js'

const HOST = '127.0.0.1'
const ROUNDS = Number(process.env.ROUNDS ?? 1)
const PASSWORD = 'secret'

const portOf = (address) => Number(address.split(':')[1])
const sorted = (list) => list.map((item) => JSON.stringify(item)).sort()

/** It reads each broker's connection to its end, so it has seen all that passed on that leg. */
async function startRelay(t) {
  const connections = []
  const server = createServer({ noDelay: true }, (client) => {
    const broker = connect({ host: HOST, port: relay.brokerPort, noDelay: true })
    const seen = { clientPort: client.remotePort, requests: [], responses: [], closed: once(broker, 'close') }
    connections.push(seen)
    broker.on('connect', () => (seen.relayPort = broker.localPort)).on('end', () => client.end())
    client.on('data', (chunk) => (seen.requests.push(chunk), broker.write(chunk))).on('close', () => broker.end())
    broker.on('data', (chunk) => (seen.responses.push(chunk), client.writable && client.write(chunk)))
  })
  const relay = {
    ...(await listen(t, server)),
    /** Once all clients have left. A broker answers in order, so this pairs by order alone. */
    async exchanges() {
      await Promise.all(connections.map(({ closed }) => closed))
      return connections.flatMap(({ clientPort, relayPort, ...chunks }) => {
        const [requests, responses] = [chunks.requests, chunks.responses].map((list) =>
          new FrameReader().push(Buffer.concat(list)),
        )
        return requests.map((requestFrame) => {
          const request = decodeRequest(requestFrame)
          const responseFrame = request.expectsResponse ? responses.shift() : undefined
          const response = responseFrame && decodeResponse(request, responseFrame)
          return { clientPort, relayPort, request, requestFrame, response, responseFrame }
        })
      })
    },
  }
  return relay
}

async function runPeer(t, name, servers, topic) {
  const random = new Random(3)
  // The last makes frames of many packets.
  const values = [...random.list(20, (index) => `${name}-${index}`), Buffer.from(random.bytes(50_000)).toString('hex')]
  const peer = PEERS[name].start(t, servers, topic)
  await peer.produce(values)
  const member = peer.join()
  await eventually(async () => assert.equal((await member.values()).length, values.length))
  await member.end()
}

function runKcat(port, topic, ...settings) {
  const flags = settings.flatMap((setting) => ['-X', setting])
  const child = spawn('kcat', ['-b', `${HOST}:${port}`, '-P', '-t', topic, ...flags], {
    stdio: ['pipe', 'ignore', 'ignore'],
  })
  child.stdin.end('one\ntwo\n')
  return once(child, 'close').then(([status]) => assert.equal(status, 0))
}

/** The fields of a line of `decode --json` that the relay knows too. */
function shown({ client, clientId, api, version, correlationId, requestBytes, request, responseBytes, response }) {
  return { port: portOf(client), clientId, api, version, correlationId, requestBytes, request, responseBytes, response }
}

function expected({ request, requestFrame, response, responseFrame }, port) {
  return shown({
    ...request,
    client: `${HOST}:${port}`,
    api: request.apiName,
    requestBytes: requestFrame.length,
    request: versionJson(request.api.request, request.version, request.body),
    responseBytes: responseFrame?.length,
    response: response ? versionJson(request.api.response, request.version, response.body) : null,
  })
}

const [PCAP_HEADER, RECORD_HEADER, IP_AT] = [24, 16, 14]
const [FIN, SYN] = [1, 2]

const isSyn = ({ bytes, tcpAt }) => (bytes[tcpAt + 13] & SYN) !== 0
const msOf = ({ time }) => time.readUInt32LE(0) * 1000 + time.readUInt32LE(4) / 1000

/** tcpdump writes in the machine's byte order, and loopback packets as Ethernet. */
function packetsOf(capture) {
  assert.equal(capture.readUInt32LE(0), 0xa1b2c3d4)
  const packets = []
  for (let at = PCAP_HEADER; at < capture.length;) {
    const bytes = capture.subarray(at + RECORD_HEADER, at + RECORD_HEADER + capture.readUInt32LE(at + 8))
    const tcpAt = IP_AT + (bytes[IP_AT] & 15) * 4
    packets.push({ time: capture.subarray(at, at + 8), bytes, tcpAt, payloadAt: tcpAt + (bytes[tcpAt + 12] >> 4) * 4 })
    at += RECORD_HEADER + bytes.length
  }
  return packets
}

/** As smaller segments, some of which overlap. */
function resegmented(random, packet, maxLength) {
  const { bytes, tcpAt, payloadAt } = packet
  const length = bytes.length - payloadAt
  if (length === 0) return [packet]
  const parts = []
  for (let at = 0; at < length;) {
    const from = random.chance(0.1) ? random.below(at + 1) : at
    at = Math.min(length, at + 1 + random.below(maxLength))
    const start = Math.max(from, at - 2 * maxLength)
    const part = Buffer.concat([bytes.subarray(0, payloadAt), bytes.subarray(payloadAt + start, payloadAt + at)])
    part.writeUInt16BE(part.length - IP_AT, IP_AT + 2)
    part.writeUInt32BE((bytes.readUInt32BE(tcpAt + 4) + start) % 2 ** 32, tcpAt + 4)
    // Only the last may carry a FIN.
    if (at < length) part[tcpAt + 13] &= ~FIN
    parts.push({ ...packet, bytes: part })
  }
  return parts
}

/** Without `isLossy`, every byte is still there. */
function disturbed(random, capture, isLossy) {
  const maxLength = random.pick([300, 1448, 65_000])
  let packets = packetsOf(capture)
    .flatMap((packet) => resegmented(random, packet, maxLength))
    .flatMap((packet) => (random.chance(0.05) ? [packet, packet] : [packet]))
    .map((packet, index, all) => {
      const place = Math.min(all.length - 1, index + (random.chance(0.1) ? random.below(12) : 0))
      // A packet that is long overdue counts as lost, and so does what lies before the first one seen.
      const mayMove = isLossy || (!isSyn(packet) && msOf(all[place]) - msOf(packet) < 200)
      return { ...packet, place: mayMove ? place : index }
    })
    .sort((a, b) => a.place - b.place)
  if (isLossy) {
    const share = random.pick([0, 0.01, 0.1])
    packets = packets.slice(random.pick([0, random.below(packets.length / 2)])).filter(() => !random.chance(share))
  }
  const snapLength = isLossy ? random.pick([Infinity, Infinity, 80, 96, 128, 256, 1000]) : Infinity
  const records = packets.flatMap(({ time, bytes }) => {
    const lengths = Uint32Array.of(Math.min(bytes.length, snapLength), bytes.length)
    return [time, new Uint8Array(lengths.buffer), bytes.subarray(0, lengths[0])]
  })
  const file = Buffer.concat([capture.subarray(0, PCAP_HEADER), ...records])
  return isLossy ? file.subarray(0, file.length - random.below(3000)) : file
}

/** Checks each exchange of the relay's two legs against its frames, and counts the whole ones on the broker's leg. */
function countRightExchanges(file, seen, { port, brokerPort }, saslPort) {
  const startsAs = (part, frame) =>
    part.size === frame?.length && Buffer.compare(part.frame, frame.subarray(0, part.frame.length)) === 0
  const counts = { whole: 0, cut: 0, found: 0 }
  const given = new Set()
  const reader = eagerReader((event) => {
    const { client, server } = event.connection
    if (event.type !== 'exchange' || portOf(server) === saslPort) return
    const leg = { [port]: 'clientPort', [brokerPort]: 'relayPort' }[portOf(server)]
    assert.ok(leg, `${server} is no server`)
    const { request, response, correlationId, doubts } = event
    const sent = seen.find((each) => each[leg] === portOf(client) && startsAs(request, each.requestFrame))
    const name = `${client} #${correlationId}`
    assert.ok(sent && (!response || startsAs(response, sent.responseFrame)), `${name} is wrong`)
    assert.ok(!given.has(`${server} ${name}`), `${name} comes twice`)
    given.add(`${server} ${name}`)
    if (leg === 'relayPort' && request.decoded && (response?.decoded || !sent.response)) counts.whole++
    if (request.partialBody) counts.cut++
    if (doubts.includes('FOUND_BY_SEARCH')) counts.found++
  })
  reader.push(file)
  reader.end()
  return counts
}

const needs = needsAll(needsKafka, needsCapture, needsProgram('kcat', '-V'), needsProgram('tshark', '-v'))

t.test("a capture of other people's clients", needs, async (t) => {
  const relay = await startRelay(t)
  const kafka = await LiveKafka.start(t, NEWEST, {
    relayPort: relay.port,
    listeners: ['SASL_PLAINTEXT'],
    settings: saslSettings('SASL_PLAINTEXT'),
  })
  const { RELAYED: brokerPort, SASL_PLAINTEXT: saslPort } = kafka.cluster.nodes[0].otherPorts
  relay.brokerPort = brokerPort
  await kafka.group()
  const topics = { java: await kafka.topic(), kcat: await kafka.topic(), kafkajs: await kafka.topic() }
  const spare = await kafka.topic()

  const stop = await startCapture(t, [relay.port, brokerPort, saslPort])
  const login = ['security.protocol=SASL_PLAINTEXT', 'sasl.mechanism=PLAIN', 'sasl.username=alice']
  await Promise.all([
    t.test('the clients produce, consume and leave', async (t) => {
      const servers = `${HOST}:${relay.port}`
      await Promise.all(Object.entries(topics).map(([name, topic]) => runPeer(t, name, servers, topic.name)))
      await runKcat(relay.port, spare.name, 'acks=0')
    }),
    runKcat(saslPort, spare.name, 'client.id=sasl-1', ...login, `sasl.password=${PASSWORD}`),
    converse(saslPort, [
      encode('sasl-0', 1, req.saslHandshake(0, 'PLAIN')),
      Buffer.from(`\0\0\0\x0d\0alice\0${PASSWORD}`),
      encode('sasl-0', 2, req.metadata(12, ['no such topic'])),
    ]),
  ])
  const seen = await relay.exchanges()
  const capture = await stop(saslPort)
  const file = join(temporaryFolder(t), 'clients.pcap')
  writeFileSync(file, capture)
  const decoded = await command(['decode', '--json', file])
  const linesAt = (port, lines = jsonLines(decoded)) => lines.filter(({ server }) => portOf(server) === port)
  const onBrokerLeg = sorted(seen.map((exchange) => expected(exchange, exchange.relayPort)))

  await t.test('gives just the exchanges that the relay saw', async (t) => {
    t.equal(decoded.status, 0)
    t.strictSame(sorted(linesAt(brokerPort).map(shown)), onBrokerLeg)
    t.strictSame([...new Set(linesAt(brokerPort).flatMap(({ doubts }) => doubts))], [])
    t.ok(linesAt(brokerPort).some(({ noResponse }) => noResponse === 'ACKS_0'))
    const fetches = linesAt(brokerPort).filter(({ api, version }) => api === 'Fetch' && version >= 13)
    t.ok(
      fetches.some((line) => line.topics.includes(topics.java.name)),
      'a topic that went by its id has its name',
    )

    // A client that leaves may cut off its last exchange on its own leg.
    const answered = sorted(
      linesAt(relay.port)
        .filter(({ response }) => response)
        .map(shown),
    )
    const onClientLeg = new Set(sorted(seen.map((exchange) => expected(exchange, exchange.clientPort))))
    t.strictSame(
      answered.filter((line) => !onClientLeg.has(line)),
      [],
    )
    const lastOnes = seen.filter(({ clientPort }, index) => seen[index + 5]?.clientPort !== clientPort)
    t.ok(answered.length >= seen.length - lastOnes.length, `${answered.length} of ${seen.length} on the clients' leg`)
  })

  await t.test('SASL is read in both framings, and the password is not shown', async (t) => {
    const namesOf = (clientId) => {
      const { client } = linesAt(saslPort).find((line) => line.clientId === clientId)
      return linesAt(saslPort)
        .filter((line) => line.client === client)
        .map(({ api, type }) => api ?? type)
    }
    t.strictSame(namesOf('sasl-0'), ['SaslHandshake', 'saslToken', 'saslToken', 'Metadata'])
    t.strictSame(namesOf('sasl-1').slice(0, 3), ['ApiVersions', 'SaslHandshake', 'SaslAuthenticate'])
    t.notMatch(decoded.stdout, new RegExp(`${PASSWORD}|${btoa(`\0alice\0${PASSWORD}`).slice(0, 16)}`))
  })

  await t.test('tshark agrees on each API, version and correlation id', async (t) => {
    const rowsOf = (direction, port, ...fields) =>
      execFileSync(
        'tshark',
        [
          ...['-n', '-r', file, '-d', `tcp.port==${brokerPort},kafka`, '-o', 'tcp.reassemble_out_of_order:TRUE'],
          ...['-Y', `kafka && tcp.${direction}==${brokerPort}`, '-T', 'fields'],
          ...[`tcp.${port}`, ...fields.map((field) => `kafka.${field}`)].flatMap((field) => ['-e', field]),
        ],
        { encoding: 'utf8', stdio: 'pipe' },
      )
        .trim()
        .split('\n')
        .flatMap((line) => {
          // A packet may end several frames.
          const [[client], ...columns] = line.split('\t').map((cell) => cell.split(',').map(Number))
          return columns[0].map((_, index) => [client, ...columns.map((column) => column[index])])
        })
    const keys = new Map(seen.map(({ request }) => [request.apiName, request.api.key]))
    const ours = linesAt(brokerPort)
    t.strictSame(
      sorted(rowsOf('dstport', 'srcport', 'correlation_id', 'request_key', 'request.version')),
      sorted(
        ours.map(({ client, correlationId, api, version }) => [portOf(client), correlationId, keys.get(api), version]),
      ),
    )
    t.strictSame(
      sorted(rowsOf('srcport', 'dstport', 'correlation_id')),
      sorted(
        ours.filter(({ response }) => response).map(({ client, correlationId }) => [portOf(client), correlationId]),
      ),
    )
  })

  await t.test('the summary names the clients, and counts what the relay saw', async (t) => {
    const [summary] = jsonLines(await command(['decode', '--summary', '--json', '--release', '2.8', file]))
    const lines = jsonLines(decoded).filter(({ type }) => type === 'exchange')
    t.equal(summary.requests, lines.length)
    for (const { api, requests } of summary.apis)
      t.equal(requests, lines.filter((line) => line.api === api).length, api)
    const software = summary.clients.map((client) => `${client.software ?? client.clientId}`).join()
    for (const name of [`apache-kafka-java ${NEWEST}`, 'librdkafka', 'kafkajs']) t.match(software, name)
    for (const { name } of Object.values(topics))
      t.match(
        summary.groups.find(({ groupId }) => groupId === name),
        { protocol: 'classic', epoch: Number },
      )
    t.ok(summary.errors.some(({ error, topic }) => error === 'INVALID_TOPIC_EXCEPTION' && topic === 'no such topic'))
    t.ok(summary.refused.some(({ api, software }) => api === 'Fetch' && software?.startsWith('apache-kafka-java')))
  })

  await t.test('reordered, repeated and overlapping segments change nothing', async (t) => {
    const again = await command(['decode', '--json', '-'], disturbed(new Random(0), capture, false))
    t.strictSame(sorted(linesAt(brokerPort, jsonLines(again)).map(shown)), onBrokerLeg)
    for (let seed = 1; seed <= 10 * ROUNDS; seed++) {
      const { whole } = countRightExchanges(disturbed(new Random(seed), capture, false), seen, relay, saslPort)
      t.equal(whole, seen.length, `seed ${seed}`)
    }
  })

  await t.test('lost packets, a snap length and a late start give no wrong exchange', async (t) => {
    const total = { whole: 0, cut: 0, found: 0 }
    for (let seed = 1; seed <= 40 * ROUNDS; seed++) {
      const counts = countRightExchanges(disturbed(new Random(seed), capture, true), seen, relay, saslPort)
      for (const name in total) total[name] += counts[name]
    }
    t.ok(total.whole > seen.length && total.cut > 0 && total.found > 0, JSON.stringify(total))
  })
})
