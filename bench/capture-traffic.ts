// A capture of a busy cluster's traffic, in versions that Wireshark's dissector knows too.

import { closeSync, fsyncSync, openSync, writeFileSync } from 'node:fs'
import { encode, encodeBatch, encodeResponse, req } from 'kafka-wire'
import { Heartbeat, OffsetCommit } from 'kafka-wire/schemas'
import { TcpFlow, ethernetFrame, pcapHeader, pcapRecord, type TcpPacket } from '../scripts/capture/packets.js'
import { int32At } from '../src/codec/bytes.js'
import { RECORD_COUNT_AT } from '../src/codec/records/layout.js'
import { Random } from '../src/testing/random.js'

type Request = Parameters<typeof encode>[2]
type Exchange = [request: Request, response: object]

const CLIENTS = 200
const TOPICS = ['orders', 'payments', 'clicks', 'audit-log', 'inventory']
const START = Date.UTC(2026, 0, 15)

/** Events of about 200 bytes, in batches of 1 to 300, of which a third are compressed. */
function batchesOf(random: Random): Uint8Array[] {
  const event = (): object => ({
    key: `user-${random.below(1e6)}`,
    value: JSON.stringify({
      id: random.below(1e9),
      page: `/items/${random.below(1e4)}`,
      trace: random.list(30, () => random.below(1e5)),
    }),
    timestamp: START,
  })
  return [1, 1, 2, 5, 10, 20, 50, 100, 300].flatMap((count) =>
    (['none', 'none', 'lz4'] as const).map((compression) => encodeBatch(random.list(count, event), { compression })),
  )
}

/** `logEnds` is by topic and partition. Consumers keep up with it. */
function exchangeOf(
  random: Random,
  batches: Uint8Array[],
  isProducer: boolean,
  logEnds: Map<string, bigint>,
): Exchange {
  const [name, index, kind] = [random.pick(TOPICS), random.below(12), random.below(100)]
  const errorCode = random.below(500) === 0 ? 6 : 0
  const logEnd = logEnds.get(`${name}-${index}`) ?? 0n
  if (kind < 2) {
    const partitions = Array.from({ length: 12 }, (_, partitionIndex) => ({ partitionIndex, replicaNodes: [0, 1, 2] }))
    return [req.metadata(8, [name]), { topics: [{ name, partitions }] }]
  }
  if (isProducer) {
    const batch = random.pick(batches)
    if (errorCode === 0) logEnds.set(`${name}-${index}`, logEnd + BigInt(int32At(batch, RECORD_COUNT_AT)))
    const request = req.produce(7, name, index, batch)
    return [request, { responses: [{ name, partitionResponses: [{ index, errorCode, baseOffset: logEnd }] }] }]
  }
  const member = { groupId: `${name}-readers`, memberId: 'consumer-1' }
  if (kind < 12) return [{ api: Heartbeat, version: 3, body: member }, {}]
  if (kind < 22) {
    const topics = [{ name, partitions: [{ partitionIndex: index, committedOffset: logEnd }] }]
    const answer = { topics: [{ name, partitions: [{ partitionIndex: index }] }] }
    return [{ api: OffsetCommit, version: 7, body: { ...member, topics } }, answer]
  }
  const records = kind < 40 || errorCode !== 0 ? new Uint8Array(0) : random.pick(batches)
  const partitions = [{ partitionIndex: index, errorCode, records, highWatermark: logEnd, lastStableOffset: logEnd }]
  return [req.fetch(11, name, index, logEnd), { responses: [{ topic: name, partitions }] }]
}

/** Half of the clients send segments of Ethernet's size, and half have them joined by the network card. */
function flowOf(index: number, random: Random): TcpFlow {
  const client = { address: [10, 1, index >> 8, index & 255], port: 32_768 + random.below(28_000) }
  const server = { address: [10, 0, 0, 1 + (index % 3)], port: index % 20 === 19 ? 9093 : 9092 }
  return new TcpFlow(client, server, {
    firstSequence: random.below(2 ** 32),
    maxPayload: index % 4 < 2 ? 1448 : 32_768,
  })
}

/** One client in twenty uses TLS, and one packet in a thousand comes twice. Gives the number of exchanges. */
export function writeTraffic(path: string, bytes: number): number {
  const random = new Random(1)
  const batches = batchesOf(random)
  const logEnds = new Map<string, bigint>()
  const tlsRecord = Buffer.concat([Uint8Array.of(23, 3, 3, 16, 0), random.bytes(4096)])
  const file = openSync(path, 'w')
  let [written, time, exchanges] = [0, START, 0]
  const write = (packets: TcpPacket[]): void => {
    const records = packets.map((packet) => pcapRecord(packet.time, ethernetFrame(packet)))
    const chunk = Buffer.concat(records.flatMap((record) => (random.below(1000) === 0 ? [record, record] : [record])))
    writeFileSync(file, chunk)
    written += chunk.length
  }
  writeFileSync(file, pcapHeader())
  const clients = Array.from({ length: CLIENTS }, (_, index) => ({ index, flow: flowOf(index, random), sent: 0 }))
  for (const { flow } of clients) write(flow.open(time))
  while (written < bytes) {
    const client = random.pick(clients)
    const { index, flow } = client
    let [asked, answered]: Uint8Array[] = [tlsRecord, tlsRecord]
    if (index % 20 !== 19) {
      const [request, response] = exchangeOf(random, batches, index % 2 === 0, logEnds)
      const correlationId = client.sent++
      asked = encode(`${index % 2 === 0 ? 'producer' : 'consumer'}-${index % 16}`, correlationId, request)
      answered = encodeResponse({ ...request, correlationId }, response as never)
      exchanges++
    }
    write([...flow.send('client', (time += 0.05), asked), flow.packet('server', time)])
    write([...flow.send('server', (time += random.below(2000) / 1000), answered), flow.packet('client', time)])
  }
  // Otherwise the first program to be timed shares the machine with the writing of this file.
  fsyncSync(file)
  closeSync(file)
  return exchanges
}
