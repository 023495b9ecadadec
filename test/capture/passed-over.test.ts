// Kafka's traffic is found behind preambles and with deviations, and all else is counted with its reason.

import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { encode, encodeResponse, req } from 'kafka-wire'
import t from 'tap'
import { TCP_FLAGS, TcpFlow, ethernetFrame, ipPacket, pcapOf } from '../../scripts/capture/packets.js'
import { inIpv4, inUdp, onLink } from '../support/capture-forms.js'
import { SESSION, START, V4, flowOf, lookUp, read, session } from '../support/captures.js'
import { command, temporaryFolder } from '../support/command.js'

const hex = (text) => Buffer.from(text.replaceAll(' ', ''), 'hex')
const TLS_RECORD = hex('1603010002 0100')
const PROXY_V2 = '0d0a0d0a000d0a515549540a'
const PROXY_HEADERS = {
  v1: Buffer.from('PROXY TCP4 192.0.2.7 192.0.2.1 51001 9092\r\n'),
  'v1 without addresses': Buffer.from('PROXY UNKNOWN\r\n'),
  v2: hex(`${PROXY_V2} 2111 000c c0000207 c0000201 c739 2384`),
  'v2 with padding': hex(`${PROXY_V2} 2111 010c c0000207 c0000201 c739 2384 0400fd ${'00'.repeat(253)}`),
  'v2 without addresses': hex(`${PROXY_V2} 2000 0000`),
}

const talk = (flow, ...turns) =>
  turns.flatMap((bytes, index) => flow.send(index % 2 ? 'server' : 'client', START, Buffer.from(bytes)))
const rowsOf = ({ counts }) =>
  counts.passedOver.map(({ unit, reason, count, ports }) => [unit, reason, count, ...ports])

function withSpareBytes(frame) {
  const longer = Buffer.concat([frame, Buffer.alloc(4)])
  longer.writeInt32BE(longer.length - 4)
  return longer
}

t.test("the PROXY protocol's header, in its own packet or with the first request", async (t) => {
  const request = req.metadata(8, ['t1'])
  const frames = [
    encode('me', 1, request),
    encodeResponse({ ...request, correlationId: 1 }, { topics: [{ name: 't1' }] }),
  ]
  for (const [name, header] of Object.entries(PROXY_HEADERS))
    for (const maxPayload of [header.length, header.length + 4, 100, 1460]) {
      const flow = flowOf(50_000, { maxPayload })
      const found = read(pcapOf([...flow.open(START), ...talk(flow, Buffer.concat([header, frames[0]]), frames[1])]))
      t.strictSame(
        [found.lines, found.events[0].doubts, rowsOf(found)],
        [['#1 t1 t1'], [], []],
        `${name}, ${maxPayload}`,
      )
    }
  const flow = flowOf()
  const secured = [...flow.open(START), ...talk(flow, Buffer.concat([PROXY_HEADERS.v2, TLS_RECORD]))]
  t.strictSame(read(pcapOf(secured)).lines, ['tls'])
})

t.test('the handshakes of HTTP CONNECT and SOCKS', async (t) => {
  for (const turns of [
    ['CONNECT kafka:9092 HTTP/1.1\r\n\r\n', 'HTTP/1.1 200 OK\r\n\r\n'],
    ['050100', '0500', '05010001 0a000001 2384', '05000001 00000000 0000'].map(hex),
    ['0401 2384 0a000001 00', '005a 0000 00000000'].map(hex),
  ]) {
    const flow = flowOf()
    const packets = [...flow.open(START), ...talk(flow, ...turns), ...[1, 2, 3].flatMap((id) => lookUp(flow, id))]
    t.strictSame(read(pcapOf(packets)).lines, SESSION)
  }
})

t.test('an exchange that violates the protocol is read in mid-stream as it is from the start', async (t) => {
  const produce = req.produce(3, 'orders', 0, [{ value: 'one' }])
  for (const [request, clientId] of [req.apiVersions(0), req.metadata(4, ['a']), produce].flatMap((request) => [
    [request, 'meter'],
    [request, null],
  ]))
    for (const isMidStream of [true, false]) {
      const flow = flowOf()
      const frames = [encode(clientId, 5, request), encodeResponse({ ...request, correlationId: 5 }, {})]
      const found = read(
        pcapOf([...flow.open(START).filter(() => !isMidStream), ...talk(flow, ...frames.map(withSpareBytes))]),
      )
      t.match(found.lines, [/^#5 \w+ (?!NOT_CAPTURED|UNANSWERED)/], `${request.api.name} from ${clientId}`)
    }
  const malformed = encode('meter', 5, req.metadata(4, ['a'])).fill(0x7f, 19, 20)
  t.strictSame(read(pcapOf(talk(flowOf(), malformed))).lines, ['#5 cut UNANSWERED'])
})

t.test('each connection that gives no exchange is counted, with the port that was dialled', async (t) => {
  const opened = (flow, ...turns) => [...flow.open(START), ...talk(flow, ...turns)]
  const refused = (flow) => [flow.packet('client', START, TCP_FLAGS.syn), flow.packet('server', START, TCP_FLAGS.rst)]
  for (const [reason, packetsOf, snapLength] of [
    ['TLS', (flow) => opened(flow, TLS_RECORD)],
    ['TLS_MID_STREAM', (flow) => talk(flow, TLS_RECORD)],
    ['NOT_KAFKA', (flow) => opened(flow, 'GET / HTTP/1.1\r\n\r\n', 'HTTP/1.1 200 OK\r\n\r\n')],
    ['NO_REQUEST', (flow) => talk(flow, encode('me', 1, req.apiVersions(0)).fill(99, 7, 8))],
    ['ONE_DIRECTION', (flow) => session(flow).filter(({ from }) => from.port === 4321)],
    ['MISSING_BYTES', session, 58],
    ['NO_DATA', refused],
    ['NO_DATA', (flow) => session(flow, [])],
  ]) {
    const clientPort = /MID_STREAM|NO_REQUEST/.test(reason) ? 50_001 : 1000
    const others = [clientPort, clientPort + 1].map((port) => pcapOf(packetsOf(flowOf(port)), snapLength))
    const found = read(Buffer.concat([pcapOf(session(flowOf())), ...others]))
    t.strictSame(rowsOf(found), [['connection', reason, 2, 4321]])
  }
})

t.test('each packet that is not read as TCP is counted', async (t) => {
  const [packet] = session(flowOf(1))
  const nested = (depth) => (depth === 0 ? ipPacket(packet) : inIpv4(4, nested(depth - 1)))
  for (const [reason, linkType, bytes] of [
    ['UNKNOWN_LINK', 127, ipPacket(packet)],
    ['NOT_IP', 1, ethernetFrame(packet).fill(6, 13, 14)],
    ['NOT_TCP', 101, inIpv4(17, inUdp(53, Buffer.alloc(60)))],
    ['NOT_TCP', 101, inIpv4(1, Buffer.alloc(8))],
    ['ENCRYPTED_TUNNEL', 101, inIpv4(50, Buffer.alloc(60))],
    ['ENCRYPTED_TUNNEL', 101, inIpv4(17, inUdp(51_820, Buffer.alloc(60)))],
    ['FRAGMENT', 101, inIpv4(17, Buffer.alloc(60)).fill(1, 7, 8)],
    ['CUT_HEADER', 101, inIpv4(17, inUdp(4789, Buffer.alloc(30)).subarray(0, 20))],
    ['CUT_HEADER', 252, hex('000c 0008 6461')],
    ['BAD_HEADER', 101, ipPacket(packet).fill(0, 32, 33)],
    ['BAD_HEADER', 101, nested(100)],
    ['BAD_HEADER', 1, Buffer.alloc(200_000, hex('8100'))],
  ]) {
    const { lines, counts } = read(Buffer.concat([pcapOf(session(flowOf())), onLink(linkType, () => bytes)([packet])]))
    t.strictSame(lines, SESSION)
    t.strictSame(counts.passedOver, [{ unit: 'packet', reason, count: 1, bytes: bytes.length, ports: [] }])
  }
})

t.test('decode says what it passed over, also under a filter', async (t) => {
  const flow = flowOf(50_001)
  const capture = Buffer.concat([
    pcapOf([...session(flowOf()), ...flow.open(START), ...talk(flow, 'GET / HTTP/1.1\r\n\r\n')]),
    onLink(101, () => inIpv4(1, Buffer.alloc(8)))([{ time: START }]),
  ])
  for (const flags of [[], ['--json', '--api', 'metadata']])
    t.match(await command(['decode', ...flags], capture), {
      status: 0,
      stderr:
        'passed over 1 packet: neither TCP nor a known tunnel\n' +
        'passed over 1 connection to port 4321: the first bytes are not a Kafka request\n',
    })
})

t.test('the command for TLS has each port, and no file name that a shell or a terminal could act on', async (t) => {
  const flows = [9093, 443].map((port) => new TcpFlow({ address: V4, port: 1000 }, { address: V4, port }))
  const capture = pcapOf(flows.flatMap((flow) => [...flow.open(START), ...talk(flow, TLS_RECORD)]))
  const folder = temporaryFolder(t)
  for (const name of ["it's.pcap", 'a\n\x1b[2J.pcap']) {
    writeFileSync(join(folder, name), capture)
    const { stderr } = await command(['decode', join(folder, name)])
    t.match(stderr, /\n {2}tshark -r CAPTURE -o .* -d tls.port==9093,data .* -d tls.port==443,data -Y /)
  }
  const { stderr } = await command(['decode'], pcapOf(talk(flowOf(), TLS_RECORD)))
  t.match(stderr, /if the capture starts before the clients connect\n.*proxy --record/)
})
