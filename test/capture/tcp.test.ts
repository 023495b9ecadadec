import t from 'tap'
import { TCP_FLAGS, pcapOf } from '../../scripts/capture/packets.js'
import { ContainerReader } from '../../src/capture/containers.js'
import { LIMITS } from '../../src/capture/reader.js'
import { segmentOf } from '../../src/capture/segments.js'
import { TcpTable } from '../../src/capture/tcp-table.js'
import { encode, req } from '../../src/index.js'
import {
  SESSION,
  START,
  eagerReader,
  exchangeOn,
  flowOf,
  lookUp,
  read,
  session,
  startReader,
} from '../support/captures.js'
import { Random } from '../support/random.js'

const linesOf = (packets, options) => read(pcapOf(packets), options).lines
const isFromClient = ({ to }) => to.port === 4321
const part = (packet, start, end) => ({
  ...packet,
  sequence: packet.sequence + start,
  payload: packet.payload.subarray(start, end),
})

/** Each side's bytes, with -1 for those in gaps. The server is side 0. */
function streamsOf(bytes, limits = LIMITS) {
  const streams = [[], []]
  const listener = {
    data: (side, data) => streams[side].push(...data),
    gap: (side, length) => streams[side].push(...Array(length).fill(-1)),
    absent() {},
    end() {},
  }
  const table = new TcpTable(() => listener, limits)
  const packets = new ContainerReader()
  packets.push(bytes)
  for (let packet; (packet = packets.next());) table.add(segmentOf(packet))
  table.end()
  return streams
}

function disordered(random, packets) {
  const repeats = packets.flatMap((packet) => {
    const { length } = packet.payload
    const cut = random.below(length + 1)
    const overlapping = [part(packet, 0, cut + random.below(9)), part(packet, cut, length)]
    return random.pick([[packet], [packet], [packet, packet], length > 0 ? overlapping : [packet]])
  })
  return repeats
    .map((packet, index) => ({ packet, place: index + random.below(12) }))
    .sort((a, b) => a.place - b.place)
    .map(({ packet }) => packet)
}

t.test('every byte comes once and in its place, or as a gap', async (t) => {
  const wrong = []
  for (let seed = 0; seed < 300; seed++) {
    const random = new Random(seed)
    const flow = flowOf(50_000, { firstSequence: random.pick([2 ** 31, 2 ** 32]) - random.below(300), maxPayload: 40 })
    const opening = flow.open(START)
    const sent = { server: [], client: [] }
    const packets = random
      .list(20, () => random.pick(['client', 'server']))
      .flatMap((role, index) => {
        const bytes = random.bytes(1 + random.below(120))
        sent[role].push(...bytes)
        return flow.send(role, START + index, bytes)
      })
    const isLossy = seed % 2 === 1
    const kept = packets.filter(() => !isLossy || random.below(8) > 0)
    const bytes = pcapOf([...opening, ...disordered(random, [...kept, ...flow.close(START + 99)])], isLossy ? 85 : 999)
    const limits = { ...LIMITS, maxHeldBytes: seed % 4 === 1 ? 1500 : 1e6 }
    const isRight = streamsOf(bytes, limits).every((stream, side) => {
      const expected = side === 0 ? sent.server : sent.client
      // The number of a FIN that had to be given up counts as a byte.
      const isWhole = stream.length === expected.length || (isLossy && stream.length === expected.length + 1)
      return isWhole && stream.every((byte, at) => byte === expected[at] || (isLossy && byte === -1))
    })
    if (!isRight) wrong.push(seed)
  }
  t.strictSame(wrong, [])
})

t.test('reordered, repeated and overlapping segments give the same exchanges and latencies', async (t) => {
  const results = new Set()
  for (let seed = 0; seed < 200; seed++) {
    const packets = session(flowOf(50_000, { firstSequence: 2 ** 32 - 30, maxPayload: 5 + (seed % 40) }))
    const { lines, events } = read(pcapOf([...packets.slice(0, 2), ...disordered(new Random(seed), packets)]))
    results.add(JSON.stringify([lines, events.map(({ latencyMs, doubts }) => [latencyMs, doubts])]))
  }
  t.strictSame([...results], [JSON.stringify([SESSION, Array(3).fill([2, []])])])
})

t.test('ports that are used again', async (t) => {
  const [first, twice] = [session(flowOf()), [...SESSION, ...SESSION]]
  const later = (firstSequence) => session(flowOf(50_000, { firstSequence }), [1, 2, 3], START + 100)
  t.strictSame(linesOf([...first, ...later(77_000)]), twice)
  t.strictSame(linesOf([...first, ...later(1000)]), twice, 'with the same numbers')
  t.strictSame(linesOf([...first.slice(0, -3), ...later(500)]), twice, 'after an end that was not captured')
  t.strictSame(linesOf([...first, ...later(77_000).slice(3)]), twice, 'with a start that was not captured')
  t.strictSame(linesOf([...first.slice(0, -3), ...later(2 ** 31).slice(3)]), twice, 'with neither')
  t.strictSame(linesOf([...first, ...first]), SESSION, 'but not a repeat of old packets')
  t.strictSame(linesOf([...first.slice(3, 5), ...first]), SESSION, 'nor a late SYN')
})

t.test('a reset ends the connection, after what was in flight', async (t) => {
  const flow = flowOf()
  const [opening, [request, response], [unanswered]] = [flow.open(START), lookUp(flow, 1), lookUp(flow, 2)]
  const reset = flow.packet('client', START + 21, TCP_FLAGS.rst, Buffer.from('closed by a firewall'))
  const { reader, lines } = startReader()
  reader.push(pcapOf([...opening, request, unanswered, reset, response]))
  reader.idle(2000)
  t.strictSame(lines, ['#1 t1 t1', '#2 t2 UNANSWERED'])
})

t.test('keep-alives add nothing to a stream', async (t) => {
  for (const payload of [Uint8Array.of(), Uint8Array.of(0x55)]) {
    const probed = session(flowOf()).flatMap((packet) =>
      packet.payload.length > 0 ? [{ ...packet, sequence: packet.sequence - 1, payload }, packet] : [packet],
    )
    t.strictSame(linesOf(probed), SESSION)
    const exchanges = linesOf(probed.slice(3)).filter((line) => line.startsWith('#'))
    t.strictSame(exchanges, SESSION, 'also as the first packet')
  }
})

t.test('a segment that the capture lost holds back the rest for a second', async (t) => {
  const packets = session(flowOf()).slice(0, -3).toSpliced(4, 1)
  const { reader, lines } = startReader()
  reader.push(pcapOf(packets))
  reader.idle(900)
  t.strictSame(lines, [])
  reader.idle(1100)
  t.strictSame(lines, ['skipped server GAP', '#1 t1 NOT_CAPTURED', ...SESSION.slice(1)])
})

t.test('a segment that the network lost is awaited, and counts for the latency from when it came', async (t) => {
  const flow = flowOf(50_000, { maxPayload: 20 })
  const opening = flow.open(START)
  const packets = lookUp(flow, 1)
  const [lost] = packets.splice(
    packets.findIndex((packet) => !isFromClient(packet)),
    1,
  )
  const other = session(flowOf(50_001), [9], START + 3000)
  const { lines, events } = read(pcapOf([...opening, ...packets, ...other, { ...lost, time: START + 5010 }]))
  t.strictSame([lines, events[1].latencyMs], [['#9 t9 t9', '#1 t1 t1'], 5000])
})

t.test('a capture of one direction', async (t) => {
  const packets = session(flowOf())
  const { reader, lines, counts } = startReader()
  reader.push(pcapOf(packets.filter(isFromClient).slice(0, -2)))
  reader.idle(1100)
  const requests = lines.filter((line) => line.startsWith('#'))
  t.strictSame([requests, counts.oneSidedConnections], [[1, 2, 3].map((id) => `#${id} t${id} NOT_CAPTURED`), 1])
  t.match(read(pcapOf(packets.filter((packet) => !isFromClient(packet)))), {
    lines: { length: 0 },
    counts: { oneSidedConnections: 1, connections: { kafka: 0, other: 1 } },
  })
})

t.test('TLS is named, and other protocols are only counted', async (t) => {
  const talk = (port, bytes, flow = flowOf(port)) => [...flow.open(START), ...flow.send('client', START, bytes)]
  const packets = [
    ...talk(50_001, Buffer.concat([Uint8Array.of(22, 3, 1, 0, 40), Buffer.alloc(40, 1)])),
    ...talk(50_002, Buffer.from('GET / HTTP/1.1\r\nHost: a\r\n\r\n')),
    ...session(flowOf()),
  ]
  const { lines, counts } = read(pcapOf(packets))
  t.strictSame([lines, counts.connections], [['tls', ...SESSION], { kafka: 1, tls: 1, other: 1 }])
})

t.test('the limit on connections', async (t) => {
  const limits = { ...LIMITS, maxConnections: 10 }
  const lasting = session(flowOf())
  const others = (count, packetsOf) => Array.from({ length: count }, (_, index) => packetsOf(flowOf(20_000 + index)))
  const around = (packets) => pcapOf([...lasting.slice(0, 4), ...packets.flat(), ...lasting.slice(4)])
  const scanned = read(around(others(100, (flow) => flow.open(START))), { limits })
  t.strictSame([scanned.lines, scanned.counts.evictedConnections], [SESSION, 0], 'ends those that are not Kafka first')
  const crowded = read(around(others(30, (flow) => session(flow, [9]).slice(0, -3))), { limits })
  t.equal(crowded.counts.evictedConnections, 22)
  t.strictSame(crowded.lines.slice(-2), SESSION.slice(1), 'and one that was ended is read on')
})

t.test('the limit on held segments gives up the hole, and no exchange behind it', async (t) => {
  const ids = Array.from({ length: 50 }, (_, index) => index + 1)
  const { reader, lines } = startReader({ ...LIMITS, maxHeldBytes: 4000 })
  reader.push(pcapOf(session(flowOf(), ids).slice(0, -3).toSpliced(6, 1)))
  t.strictSame(
    lines.slice(-48),
    ids.slice(2).map((id) => `#${id} t${id} t${id}`),
  )
})

t.test('the limit on frames drops the largest', async (t) => {
  const large = flowOf(50_001)
  const frame = encode(
    'test',
    1,
    req.metadata(
      8,
      Array.from({ length: 9000 }, (_, index) => `topic-${index}`),
    ),
  )
  const packets = [...large.open(START), ...large.send('client', START, frame), ...lookUp(large, 7)]
  const small = session(flowOf())
  const { lines, counts } = read(pcapOf([...small.slice(0, 4), ...packets, ...small.slice(4)]), {
    limits: { ...LIMITS, maxFrameBytes: 50_000 },
  })
  t.ok(counts.restarts > 0)
  t.strictSame(lines.slice(-4), ['#7 t7 t7', ...SESSION])
})

t.test('an unanswered request says how long it waited, and who closed its connection', async (t) => {
  const waitOf = (closingOf) => {
    const flow = flowOf()
    const packets = flow.open(START)
    packets.push(...exchangeOn(flow, START + 10, 1, req.apiVersions(0)), ...closingOf(flow))
    const waits = []
    const reader = eagerReader(({ unanswered }) => unanswered && waits.push(unanswered))
    reader.push(pcapOf([...packets, ...session(flowOf(50_001), [], START + 9000)]))
    reader.end()
    return waits
  }
  const reset = (flow) => [
    flow.packet('server', START + 30, TCP_FLAGS.rst),
    flow.packet('client', START + 50, TCP_FLAGS.rst),
  ]
  t.strictSame(
    waitOf((flow) => flow.close(START + 510)),
    [{ waitedMs: 500, closedBy: 'client' }],
  )
  t.strictSame(waitOf(reset), [{ waitedMs: 20, closedBy: 'server' }])
  t.strictSame(
    waitOf(() => []),
    [{ waitedMs: 9000, closedBy: null }],
  )
})
