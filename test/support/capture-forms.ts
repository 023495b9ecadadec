// The same packets in each container and on each link layer.

import { ethernetFrame, ipPacket, pcapHeader, pcapOf, pcapRecord } from '../../scripts/capture/packets.js'
import { START, packer } from './captures.js'

const hex = (text) => Buffer.from(text.replaceAll(' ', ''), 'hex')
const isV4 = (packet) => packet.from.address.length === 4
const type = (packet) => (isV4(packet) ? '0800' : '86dd')
const MACS = '020000000001 020000000002'

export const onLink = (linkType, bytesOf) => (packets) =>
  Buffer.concat([pcapHeader(linkType), ...packets.map((packet) => pcapRecord(packet.time, bytesOf(packet)))])
const behind = (linkType, headerOf) =>
  onLink(linkType, (packet) => Buffer.concat([hex(headerOf(packet)), ipPacket(packet)]))

/** IPv4's options or IPv6's extension headers, and TCP's options. */
function withOptions(packet) {
  const plain = ipPacket(packet)
  const tcp = isV4(packet) ? 20 : 40
  const extra = hex(isV4(packet) ? '01010100' : '3c00 0104 00000000 0601 010c 000000000000000000000000')
  const parts = [plain.subarray(0, tcp), extra, plain.subarray(tcp, tcp + 20), hex('01010101'), packet.payload]
  const bytes = Buffer.concat(parts)
  bytes[tcp + extra.length + 12] = 0x60
  if (isV4(packet)) bytes.fill(0x46, 0, 1).writeUInt16BE(bytes.length, 2)
  else bytes.fill(0, 6, 7).writeUInt16BE(bytes.length - 40, 4)
  return bytes
}

function pcapIn(isBigEndian, magic, ticksPerMs) {
  const { pack } = packer(isBigEndian)
  const record = (packet, bytes = ethernetFrame(packet)) =>
    pack(
      [4, Math.floor(packet.time / 1000)],
      [4, (packet.time % 1000) * ticksPerMs],
      [4, bytes.length],
      [4, bytes.length],
      bytes,
    )
  return (packets) =>
    pack([4, magic], [2, 2], [2, 4], [8, 0], [4, 65535], [4, 1], ...packets.map((packet) => record(packet)))
}

/** Two interfaces that differ in their link and clock, and a block that is not for us. */
function pcapngIn(isBigEndian) {
  const ng = packer(isBigEndian)
  const fineClock = [
    ng.option(2, Buffer.from('eth0x')),
    ng.option(9, Uint8Array.of(0x80 + 30)),
    ng.option(14, ng.pack([8, START / 1000])),
  ]
  const blockOf = (packet, index) =>
    index % 3 === 0
      ? ng.packet(1, BigInt(Math.ceil(((packet.time - START) / 1000) * 2 ** 30)), ipPacket(packet))
      : index % 3 === 1
        ? ng.packet(0, BigInt(packet.time * 1000), ethernetFrame(packet))
        : ng.obsoletePacket(BigInt(packet.time * 1000), ethernetFrame(packet))
  return (packets) =>
    ng.pack(
      ng.section(),
      ng.interface(1),
      ng.block(4, [4, 0]),
      ng.interface(101, ...fineClock),
      ...packets.map(blockOf),
    )
}

const uint16 = (value) => value.toString(16).padStart(4, '0')
const after = (header, bytes) => Buffer.concat([hex(header), bytes])
export const inIpv4 = (protocol, bytes) =>
  after(`4500 ${uint16(20 + bytes.length)} 00000000 ${uint16(0x4000 + protocol)} 0000 c0000201 c0000202`, bytes)
const inIpv6 = (protocol, bytes) =>
  after(`60000000 ${uint16(bytes.length)} ${uint16(protocol * 256 + 64)} ${'fd'.repeat(31)}01`, bytes)
export const inUdp = (port, bytes) => after(`c000 ${uint16(port)} ${uint16(8 + bytes.length)} 0000`, bytes)
const inVxlan = (port, frame) => inUdp(port, after('08000000 00000100', frame))
const ipInIp = (packet) => inIpv4(isV4(packet) ? 4 : 41, ipPacket(packet))
const inGre = (header, bytes) => inIpv4(47, after(header, bytes))

const TUNNELS = {
  'IP in IP': ipInIp,
  VXLAN: (packet) => inIpv4(17, inVxlan(4789, ethernetFrame(packet))),
  "Linux's VXLAN over IPv6": (packet) => inIpv6(17, inVxlan(8472, ethernetFrame(packet))),
  'IP in IP in VXLAN': (packet) => inIpv4(17, inVxlan(4789, after(`${MACS} 0800`, ipInIp(packet)))),
  Geneve: (packet) => inIpv4(17, inUdp(6081, after('0000 6558 00000100', ethernetFrame(packet)))),
  'Geneve with options': (packet) =>
    inIpv4(17, inUdp(6081, after(`0200 ${type(packet)} 00000100 fff00101 00000007`, ipPacket(packet)))),
  GRE: (packet) => inGre(`0000 ${type(packet)}`, ipPacket(packet)),
  'Ethernet in GRE with all its fields': (packet) =>
    inGre('b000 6558 00000000 00000001 00000002', ethernetFrame(packet)),
  'ERSPAN I': (packet) => inGre('0000 88be', ethernetFrame(packet)),
  'ERSPAN II': (packet) => inGre('1000 88be 00000001 10000001 00000000', ethernetFrame(packet)),
  'ERSPAN III': (packet) => inGre('1000 22eb 00000001 20000001 00000000 00000000', ethernetFrame(packet)),
  'ERSPAN III with a subheader': (packet) =>
    inGre('1000 22eb 00000001 20000001 00000000 00000001 0c000000 00000000', ethernetFrame(packet)),
}

export const FORMS = {
  Ethernet: pcapOf,
  'Ethernet with padding': onLink(1, (packet) => Buffer.concat([ethernetFrame(packet), Buffer.alloc(6)])),
  VLAN: behind(1, (packet) => `${MACS} 8100 0005 ${type(packet)}`),
  'two VLAN tags': behind(1, (packet) => `${MACS} 88a8 0009 8100 0005 ${type(packet)}`),
  'Linux cooked': behind(113, (packet) => `0000 0001 0006 0200000000010000 ${type(packet)}`),
  'Linux cooked v2': behind(276, (packet) => `${type(packet)} 0000 00000002 0001 00 06 0200000000010000`),
  "macOS's loopback": behind(0, (packet) => (isV4(packet) ? '02000000' : '1e000000')),
  "OpenBSD's loopback": behind(108, (packet) => (isV4(packet) ? '00000002' : '00000018')),
  'raw IP': onLink(101, ipPacket),
  'options in IP and TCP': onLink(101, withOptions),
  MPLS: behind(1, () => `${MACS} 8847 00064040 00065140`),
  ...Object.fromEntries(Object.entries(TUNNELS).map(([name, bytesOf]) => [name, onLink(101, bytesOf)])),
  'big-endian pcap': pcapIn(true, 0xa1b2c3d4, 1e3),
  'pcap in nanoseconds': pcapIn(false, 0xa1b23c4d, 1e6),
  'big-endian pcap in nanoseconds': pcapIn(true, 0xa1b23c4d, 1e6),
  pcapng: pcapngIn(false),
  'big-endian pcapng': pcapngIn(true),
  'two sections of pcapng': (packets) =>
    Buffer.concat([pcapngIn(true)(packets.slice(0, 4)), pcapngIn(false)(packets.slice(4))]),
}
