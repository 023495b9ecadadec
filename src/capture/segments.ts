// The TCP segment inside a packet, and inside any tunnels. Checksums are not checked, since network cards fill them in
// after the capture.

import { int32At, int32LittleEndianAt } from '../codec/bytes.js'
import type { Packet } from './containers.js'
import type { PacketReason } from './events.js'

export const FIN = 1
export const SYN = 2
export const RST = 4
export const ACK = 16
/** Not a flag of TCP: tshark has put these bytes in order and decrypted them, and they have no sequence number. */
export const EXPORTED = 256
/** tshark exported them for its Kafka dissector. If they end inside a frame, the next ones start with that frame again. */
export const BY_FRAMES = 512

export interface Segment {
  time: number
  /** The packet's bytes, which are valid only until the next packet. */
  bytes: Uint8Array
  /** Where the two addresses are. */
  sourceAt: number
  destinationAt: number
  addressBytes: 4 | 16
  sourcePort: number
  destinationPort: number
  /** These two wrap, and are kept as int32, so that `(a - b) | 0` is their distance. */
  sequence: number
  acknowledged: number
  flags: number
  /** The part of the payload that was captured. */
  start: number
  end: number
  /** The payload's length on the wire. */
  length: number
}

export const unknownLinkText = (linkType: number): string =>
  `link type ${linkType} is not Ethernet, Linux cooked, loopback, raw IP or tshark's export`

const ETHERNET = 1
const LINUX_COOKED = 113
const LINUX_COOKED_V2 = 276
/** BSD's and OpenBSD's. */
const LOOPBACK = [0, 108]
/** Systems number it differently, and there is one for each version of IP. */
const RAW_IP = [12, 14, 101, 228, 229]
/** What `tshark -U` writes. */
export const EXPORTED_PDU = 252

const TYPES = { ipv4: 0x0800, ipv6: 0x86dd, ethernet: 0x6558, mpls: 0x8847, erspan2: 0x88be, erspan3: 0x22eb }
const VLAN_TYPES = [0x8100, 0x88a8, 0x9100]

const PROTOCOLS = { ipv4: 4, tcp: 6, udp: 17, ipv6: 41, gre: 47, esp: 50 }
const IPV6_FRAGMENT = 44
const IPV6_AUTHENTICATION = 51
/** Hop-by-hop, routing, fragment, authentication and destination. */
const IPV6_EXTENSIONS = [0, 43, IPV6_FRAGMENT, IPV6_AUTHENTICATION, 60]

/** The standard's, and Linux's own, which Flannel and Cilium use. */
const VXLAN_PORTS = [4789, 8472]
const GENEVE_PORT = 6081
/** IPsec behind NAT, and WireGuard by default and under Calico and Cilium. */
const ENCRYPTED_PORTS = [4500, 51820, 51821, 51871]
const GRE_FLAGS = { checksum: 0x80, key: 0x20, sequence: 0x10 }
/** Each takes a call, so a packet of nothing but headers would overflow the stack. */
const MAX_LAYERS = 16

const EXPORT_TAGS = { end: 0, protocol: 12, ipv4: 20, ipv6: 22, sourcePort: 25, destinationPort: 26 }

const uint16At = (bytes: Uint8Array, at: number): number => (bytes[at] << 8) | bytes[at + 1]

function insideEthernet(packet: Packet, at: number, layers: number): Segment | PacketReason {
  return insideType(packet, uint16At(packet.bytes, at + 12), at + 14, layers)
}

/** `type` is Ethernet's number for what starts at `at`. */
function insideType(packet: Packet, type: number, at: number, layers: number): Segment | PacketReason {
  const { bytes, end } = packet
  if (at >= end) return 'CUT_HEADER'
  if (type === TYPES.ipv4 || type === TYPES.ipv6) return insideIp(packet, at, layers)
  if (layers++ > MAX_LAYERS) return 'BAD_HEADER'
  if (VLAN_TYPES.includes(type)) return insideType(packet, uint16At(bytes, at + 2), at + 4, layers)
  if (type === TYPES.mpls) return insideType(packet, bytes[at + 2] & 1 ? TYPES.ipv4 : type, at + 4, layers)
  if (type === TYPES.ethernet) return insideEthernet(packet, at, layers)
  if (type === TYPES.erspan2) return insideEthernet(packet, at + 8, layers)
  if (type === TYPES.erspan3) return insideEthernet(packet, at + (bytes[at + 11] & 1 ? 20 : 12), layers)
  return 'NOT_IP'
}

function insideUdp(packet: Packet, at: number, layers: number): Segment | PacketReason {
  const { bytes } = packet
  const [port, start] = [uint16At(bytes, at + 2), at + 8]
  if (VXLAN_PORTS.includes(port)) return insideEthernet(packet, start + 8, layers)
  if (port === GENEVE_PORT)
    return insideType(packet, uint16At(bytes, start + 2), start + 8 + (bytes[start] & 0x3f) * 4, layers)
  return [port, uint16At(bytes, at)].some((each) => ENCRYPTED_PORTS.includes(each)) ? 'ENCRYPTED_TUNNEL' : 'NOT_TCP'
}

function insideGre(packet: Packet, at: number, layers: number): Segment | PacketReason {
  const [flags, type] = [packet.bytes[at], uint16At(packet.bytes, at + 2)]
  const start = at + 4 + 4 * Object.values(GRE_FLAGS).filter((flag) => flags & flag).length
  // The first type of ERSPAN has the number of the second, but no sequence number and no header.
  const isErspan1 = type === TYPES.erspan2 && !(flags & GRE_FLAGS.sequence)
  return insideType(packet, isErspan1 ? TYPES.ethernet : type, start, layers)
}

/** For the payload of an IP packet that is not TCP. */
function insideTunnel(
  outer: Packet,
  protocol: number,
  at: number,
  wireEnd: number,
  layers: number,
): Segment | PacketReason {
  if (layers++ > MAX_LAYERS) return 'BAD_HEADER'
  // What follows the outer packet is padding, even if the inner one goes on in another fragment.
  const packet = wireEnd < outer.end ? { ...outer, end: wireEnd } : outer
  if (protocol === PROTOCOLS.ipv4 || protocol === PROTOCOLS.ipv6) return insideIp(packet, at, layers)
  if (protocol !== PROTOCOLS.udp && protocol !== PROTOCOLS.gre)
    return protocol === PROTOCOLS.esp ? 'ENCRYPTED_TUNNEL' : 'NOT_TCP'
  if (at + 4 > packet.end) return 'CUT_HEADER'
  return protocol === PROTOCOLS.udp ? insideUdp(packet, at, layers) : insideGre(packet, at, layers)
}

function tcpAt(
  { time, bytes, end }: Packet,
  at: number,
  wireEnd: number,
  sourceAt: number,
  addressBytes: 4 | 16,
  isFirstFragment: boolean,
): Segment | PacketReason {
  if (at + 14 > end) return 'CUT_HEADER'
  const start = at + (bytes[at + 12] >> 4) * 4
  if (start < at + 20 || start > wireEnd) return 'BAD_HEADER'
  return {
    time,
    bytes,
    sourceAt,
    destinationAt: sourceAt + addressBytes,
    addressBytes,
    sourcePort: uint16At(bytes, at),
    destinationPort: uint16At(bytes, at + 2),
    sequence: int32At(bytes, at + 4),
    acknowledged: int32At(bytes, at + 8),
    // The stream ends after the last fragment.
    flags: isFirstFragment ? bytes[at + 13] & ~FIN : bytes[at + 13],
    start,
    // Ethernet pads a short packet, and may end with a checksum.
    end: Math.max(start, Math.min(end, wireEnd)),
    length: wireEnd - start,
  }
}

/** A length of 0 is left for a network card that splits the packet (TSO), or does not fit into the field. */
function wireEndOf({ end, cutBytes }: Packet, from: number, length: number): number {
  return length === 0 ? end + Math.min(cutBytes, 1 << 24) : from + length
}

function insideIpv4(packet: Packet, at: number, layers: number): Segment | PacketReason {
  const { bytes } = packet
  const headerBytes = (bytes[at] & 15) * 4
  if (headerBytes < 20) return 'BAD_HEADER'
  const fragment = uint16At(bytes, at + 6)
  if ((fragment & 0x1fff) !== 0) return 'FRAGMENT'
  const wireEnd = wireEndOf(packet, at, uint16At(bytes, at + 2))
  if (bytes[at + 9] !== PROTOCOLS.tcp) return insideTunnel(packet, bytes[at + 9], at + headerBytes, wireEnd, layers)
  return tcpAt(packet, at + headerBytes, wireEnd, at + 12, 4, (fragment & 0x2000) !== 0)
}

function insideIpv6(packet: Packet, start: number, layers: number): Segment | PacketReason {
  const { bytes, end } = packet
  let next = bytes[start + 6]
  let at = start + 40
  let isFirstFragment = false
  while (IPV6_EXTENSIONS.includes(next)) {
    if (at + 8 > end) return 'CUT_HEADER'
    if (next === IPV6_FRAGMENT) {
      if (uint16At(bytes, at + 2) >> 3 !== 0) return 'FRAGMENT'
      isFirstFragment = (bytes[at + 3] & 1) !== 0
    }
    const size = next === IPV6_AUTHENTICATION ? (bytes[at + 1] + 2) * 4 : (bytes[at + 1] + 1) * 8
    next = bytes[at]
    at += size
  }
  const wireEnd = wireEndOf(packet, start + 40, uint16At(bytes, start + 4))
  if (next !== PROTOCOLS.tcp) return insideTunnel(packet, next, at, wireEnd, layers)
  return tcpAt(packet, at, wireEnd, start + 8, 16, isFirstFragment)
}

function insideIp(packet: Packet, at: number, layers: number): Segment | PacketReason {
  if (at + 20 > packet.end) return 'CUT_HEADER'
  const version = packet.bytes[at] >> 4
  return version === 4 ? insideIpv4(packet, at, layers) : version === 6 ? insideIpv6(packet, at, layers) : 'NOT_IP'
}

/** Tags with lengths give the ends of the connection, and the decrypted bytes follow them. */
function insideExport({ time, bytes, start: first, end, cutBytes }: Packet): Segment | PacketReason {
  const values = new Map<number, number>()
  let start = first
  while (!values.has(EXPORT_TAGS.end) && start + 4 <= end) {
    values.set(uint16At(bytes, start), start + 4)
    start += 4 + uint16At(bytes, start + 2)
  }
  if (!values.has(EXPORT_TAGS.end) || start > end) return 'CUT_HEADER'
  const addressTag = values.has(EXPORT_TAGS.ipv4) ? EXPORT_TAGS.ipv4 : EXPORT_TAGS.ipv6
  const places = [addressTag, addressTag + 1, EXPORT_TAGS.sourcePort, EXPORT_TAGS.destinationPort]
  if (!places.every((tag) => values.has(tag))) return 'NOT_TCP'
  const [sourceAt, destinationAt, sourcePortAt, destinationPortAt] = places.map((tag) => values.get(tag)!)
  const protocolAt = values.get(EXPORT_TAGS.protocol) ?? end
  const isKafka = String.fromCharCode(...bytes.subarray(protocolAt, Math.min(end, protocolAt + 5))) === 'kafka'
  return {
    time,
    bytes,
    sourceAt,
    destinationAt,
    addressBytes: addressTag === EXPORT_TAGS.ipv4 ? 4 : 16,
    sourcePort: uint16At(bytes, sourcePortAt + 2),
    destinationPort: uint16At(bytes, destinationPortAt + 2),
    sequence: 0,
    acknowledged: 0,
    flags: isKafka ? EXPORTED | BY_FRAMES : EXPORTED,
    start,
    end,
    length: end - start + Math.min(cutBytes, 1 << 24),
  }
}

export function segmentOf(packet: Packet): Segment | PacketReason {
  const { linkType, bytes, start } = packet
  if (linkType === ETHERNET) return insideEthernet(packet, start, 0)
  if (linkType === LINUX_COOKED) return insideType(packet, uint16At(bytes, start + 14), start + 16, 0)
  if (linkType === LINUX_COOKED_V2) return insideType(packet, uint16At(bytes, start), start + 20, 0)
  // The address family has another number on each system, so IP's own version is used.
  if (LOOPBACK.includes(linkType)) return insideIp(packet, start + 4, 0)
  if (RAW_IP.includes(linkType)) return insideIp(packet, start, 0)
  return linkType === EXPORTED_PDU ? insideExport(packet) : 'UNKNOWN_LINK'
}

/** For a packet of a link type that is not known. A loopback header must name IPv4 or IPv6, or any bytes might pass. */
export function segmentOfAnyLink(bytes: Uint8Array): Segment | undefined {
  const isLoopback = [2, 24, 28, 30].includes(int32LittleEndianAt(bytes, 0))
  return [ETHERNET, LINUX_COOKED, LINUX_COOKED_V2, isLoopback ? LOOPBACK[0] : RAW_IP[0]]
    .map((linkType) => segmentOf({ linkType, time: 0, bytes, start: 0, end: bytes.length, cutBytes: 0 }))
    .find((segment) => typeof segment !== 'string')
}

/** As `host:port`, with an IPv6 address in brackets. */
function endpointText(address: Uint8Array, port: number): string {
  if (address.length === 4) return `${address.join('.')}:${port}`
  const groups = Array.from({ length: 8 }, (_, index) => uint16At(address, index * 2).toString(16))
  return `${new URL(`http://[${groups.join(':')}]`).hostname}:${port}`
}

export function endpointsOf(segment: Segment): [source: string, destination: string] {
  const { bytes, sourceAt, destinationAt, addressBytes: length } = segment
  return [
    endpointText(bytes.subarray(sourceAt, sourceAt + length), segment.sourcePort),
    endpointText(bytes.subarray(destinationAt, destinationAt + length), segment.destinationPort),
  ]
}
