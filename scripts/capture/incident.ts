// A made-up capture of two minutes in which several things go wrong. The timeline's tests and picture are made from it.

import { encode, encodeBatch, encodeResponse, req } from 'kafka-wire'
import { Fetch, Heartbeat, JoinGroup, LeaveGroup, OffsetCommit } from 'kafka-wire/schemas'
import { Random } from '../../src/testing/random.js'
import { TcpFlow, pcapOf, type TcpPacket } from './packets.js'

type Request = Parameters<typeof encode>[2]
type Ask = (second: number, latencyMs: number, request: Request, response: object) => void

export const INCIDENT_START = Date.UTC(2026, 0, 15, 9, 30)
const SECONDS = 120
const NOT_ENOUGH_REPLICAS = 19
const BATCH = encodeBatch(Array.from({ length: 20 }, () => ({ value: 'paid', timestamp: INCIDENT_START })))

export function incidentCapture(): Buffer {
  const random = new Random(1)
  const packets: TcpPacket[] = []
  let clients = 0
  function client(clientId: string): Ask {
    const flow = new TcpFlow({ address: [10, 0, 1, ++clients], port: 51_000 }, { address: [10, 0, 0, 1], port: 9092 })
    let correlationId = 0
    packets.push(...flow.open(INCIDENT_START))
    return (second, latencyMs, request, response) => {
      const time = INCIDENT_START + second * 1000 + random.below(40)
      const answer = encodeResponse({ ...request, correlationId: ++correlationId }, response as never)
      packets.push(...flow.send('client', time, encode(clientId, correlationId, request)))
      packets.push(...flow.send('server', time + latencyMs * (1 + random.below(100) / 100), answer))
    }
  }
  const logEnds = { orders: 81_000, payments: 12_000, clicks: 530_000 }
  type Topic = keyof typeof logEnds
  function produce(
    ask: Ask,
    second: number,
    name: Topic,
    { latencyMs = 3, errorCode = 0, throttleTimeMs = 0 } = {},
  ): void {
    const partitionResponses = [{ errorCode, baseOffset: BigInt(errorCode ? -1 : logEnds[name]) }]
    ask(second, latencyMs, req.produce(11, name, 0, BATCH), {
      responses: [{ name, partitionResponses }],
      throttleTimeMs,
    })
    if (errorCode === 0) logEnds[name] += 20
  }
  function fetch(ask: Ask, second: number, topic: Topic, offset: number, stable = logEnds[topic]): void {
    const topics = [{ topic, partitions: [{ fetchOffset: BigInt(offset), partitionMaxBytes: 1 << 20 }] }]
    const records = offset < stable ? BATCH : new Uint8Array(0)
    const partitions = [{ highWatermark: BigInt(logEnds[topic]), lastStableOffset: BigInt(stable), records }]
    const request = { api: Fetch, version: 12, body: { maxWaitMs: 200, isolationLevel: 1, topics } }
    ask(second, offset < stable ? 8 : 200, request, { responses: [{ topic, partitions }] })
  }

  const [checkout, ledger, tracker, audit, indexer, mailer] = 'checkout ledger tracker audit indexer mailer'
    .split(' ')
    .map(client)
  let [stable, audited, indexed, generationId] = [logEnds.payments, logEnds.payments, logEnds.clicks, 7]
  for (let second = 0; second < SECONDS; second += 0.5) {
    const during = (from: number, to: number): boolean => second >= from && second < to
    if (!during(20, 60)) produce(checkout, second, 'orders')
    else if (second % 2 === 0) produce(checkout, second, 'orders', { throttleTimeMs: 1800 })
    produce(ledger, second, 'payments')
    produce(tracker, second, 'clicks', during(84, 98) ? { errorCode: NOT_ENOUGH_REPLICAS, latencyMs: 40 } : {})
    if (second < 45) stable = logEnds.payments
    fetch(audit, second + 0.05, 'payments', audited, stable)
    audited = stable
    if (second < 30 || second % 2 === 0) fetch(indexer, second + 0.1, 'clicks', (indexed += 20) - 20)
    if (second % 5 === 0) {
      const topics = [{ name: 'clicks', partitions: [{ committedOffset: BigInt(indexed) }] }]
      ask(
        indexer,
        { api: OffsetCommit, version: 8, body: { groupId: 'search', topics } },
        { topics: [{ name: 'clicks', partitions: [{}] }] },
      )
    }
    const member = { groupId: 'mail', memberId: `mailer-${generationId}` }
    if (second % 18 === 12) {
      const members = [{ memberId: member.memberId, reason: 'consumer poll timeout has expired.' }]
      ask(mailer, { api: LeaveGroup, version: 5, body: { groupId: 'mail', members } }, {})
    } else if (second % 18 === 15) {
      const joined = { generationId: ++generationId, memberId: `mailer-${generationId}` }
      ask(mailer, { api: JoinGroup, version: 7, body: { groupId: 'mail', protocolType: 'consumer' } }, joined)
    } else if (second % 3 === 0) ask(mailer, { api: Heartbeat, version: 4, body: { ...member, generationId } }, {})

    function ask(from: Ask, request: Request, response: object): void {
      from(second + 0.3, request.api === JoinGroup ? 900 : 0.8, request, response)
    }
  }
  return pcapOf(packets.sort((a, b) => a.time - b.time))
}
