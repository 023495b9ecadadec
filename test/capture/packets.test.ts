import t from 'tap'
import { ethernetFrame, ipPacket, pcapOf } from '../../scripts/capture/packets.js'
import { FORMS, onLink } from '../support/capture-forms.js'
import { SESSION, START, V4, V6, flowOf, packer, read, session } from '../support/captures.js'

const packets = session(flowOf())
const ng = packer(false)

t.test('each container and link layer gives the same exchanges, in chunks of any size', async (t) => {
  for (const [name, form] of Object.entries(FORMS)) {
    for (const [address, client, server] of [
      [V4, '10.0.0.7:50000', '10.0.0.1:4321'],
      [V6, '[2001:db8::7]:50000', '[2001:db8::1]:4321'],
    ]) {
      const bytes = form(session(flowOf(50_000, {}, address)))
      const found = [1, 7, bytes.length].map((chunkBytes) => {
        const { lines, events, counts } = read(bytes, { chunkBytes })
        const places = events.map((event) => [event.client, event.server, Math.round((event.time - START) * 100)])
        return { lines, places, leftover: counts.leftoverBytes }
      })
      const places = [1000, 2000, 3000].map((time) => [client, server, time])
      t.strictSame(found, Array(3).fill({ lines: SESSION, places, leftover: 0 }), `${name}, from ${client}`)
    }
  }
})

t.test('packets without a time, and files that are joined by cat', async (t) => {
  const simple = packets.map(ethernetFrame).map((bytes) => ng.block(3, [4, bytes.length], bytes))
  t.strictSame(read(ng.pack(ng.section(), ng.interface(1), ...simple)).lines, SESSION)
  const parts = [pcapOf(packets.slice(0, 4)), FORMS.pcapng(packets.slice(4, 6)), FORMS['raw IP'](packets.slice(6))]
  t.strictSame(read(Buffer.concat(parts)).lines, SESSION)
})

t.test('a length of 0, which is left for the network card to fill in', async (t) => {
  for (const [address, at] of [
    [V4, 2],
    [V6, 4],
  ]) {
    const form = onLink(101, (packet) => ipPacket(packet).fill(0, at, at + 2))
    t.strictSame(read(form(session(flowOf(50_000, {}, address)))).lines, SESSION)
  }
})

t.test('other protocols, fragments and unknown links are left out', async (t) => {
  const changed = (value, at) => read(onLink(101, (packet) => ipPacket(packet).fill(value, at, at + 1))(packets))
  t.match(changed(17, 9), { lines: { length: 0 }, counts: { packets: packets.length, fragments: 0 } }, 'UDP')
  t.match(changed(1, 7), { lines: { length: 0 }, counts: { fragments: packets.length } })
  t.strictSame([...read(onLink(127, ipPacket)(packets)).counts.packetsByUnknownLink], [[127, packets.length]])
})

t.test('a file that ends anywhere gives the exchanges before that place', async (t) => {
  for (const bytes of [pcapOf(packets), FORMS.pcapng(packets)]) {
    const seen = new Set()
    for (let length = 1; length <= bytes.length; length++) seen.add(read(bytes.subarray(0, length)).lines.join())
    const expected = SESSION.flatMap((line, index) =>
      [line.replace(/t\d$/, 'UNANSWERED'), line].map((last) => [...SESSION.slice(0, index), last].join()),
    )
    t.strictSame([...seen], ['', ...expected])
  }
})

t.test('damage is named, with its place, and nothing is reserved for a false length', async (t) => {
  const start = ng.pack(ng.section(), ng.interface(1))
  const frame = ethernetFrame(packets[0])
  for (const [bytes, message] of [
    [pcapOf(packets).fill(0xff, 32, 36), /at byte 24: a packet claims 4294967295 bytes, and the limit is 16 MiB/],
    [ng.pack(start, [4, 6], [4, 1 << 30], [4, 0]), /at byte 48: a block claims 1073741824 bytes/],
    [ng.pack(start, Buffer.alloc(12)), /a block of type 0 cannot have 0 bytes/],
    [ng.pack(start, ng.block(6, [4, 0])), /a block of type 6 cannot have 16 bytes/],
    [ng.pack(start, ng.packet(1, 0n, frame)), /interface 1, which the file does not describe/],
    [ng.pack(start, ng.packet(0, 0n, frame).fill(1, 21, 22)), /a block of 88 bytes claims a packet of 310/],
    [ng.pack(start, ng.packet(0, 0n, frame).fill(1, 87)), /two lengths differ/],
    [Buffer.alloc(100), /neither a pcap nor a pcapng file/],
  ])
    t.throws(() => read(bytes), { message })
})
