// The TCP segment inside a packet. Checksums are not checked, since network cards fill them in after the capture.

import { int32At, int32LittleEndianAt } from '../codec/bytes.js'
import type { Packet } from './containers.js'

export const FIN = 1
export const SYN = 2
export const RST = 4
export const ACK = 16

export interface Segment {
  time: number
  /** The packet's bytes, which are valid only until the next packet. */
  bytes: Uint8Array
  /** Where the source's address is. The destination's follows it. */
  addressesAt: number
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

/** Why a packet gives no segment. */
export type Unread = 'unknown link' | 'not TCP' | 'cut header' | 'fragment'

export const unknownLinkText = (linkType: number): string =>
  `link type ${linkType} is not Ethernet, Linux cooked, loopback or raw IP`

const ETHERNET = 1
const LINUX_COOKED = 113
const LINUX_COOKED_V2 = 276
/** BSD's and OpenBSD's. */
const LOOPBACK = [0, 108]
/** Systems number it differently, and there is one for each version of IP. */
const RAW_IP = [12, 14, 101, 228, 229]

const IP_TYPES = [0x0800, 0x86dd]
const VLAN_TYPES = [0x8100, 0x88a8, 0x9100]

const TCP = 6
const IPV6_FRAGMENT = 44
const IPV6_AUTHENTICATION = 51
/** Hop-by-hop, routing, fragment, authentication and destination. */
const IPV6_EXTENSIONS = [0, 43, IPV6_FRAGMENT, IPV6_AUTHENTICATION, 60]

const uint16At = (bytes: Uint8Array, at: number): number => (bytes[at] << 8) | bytes[at + 1]

function ipAfter({ bytes, start, end }: Packet, typeAt: number, headerBytes: number): number | Unread {
  let type = uint16At(bytes, start + typeAt)
  let at = start + headerBytes
  for (; at < end && VLAN_TYPES.includes(type); at += 4) type = uint16At(bytes, at + 2)
  return at >= end ? 'cut header' : IP_TYPES.includes(type) ? at : 'not TCP'
}

function ipStart(packet: Packet): number | Unread {
  const { linkType, start } = packet
  if (linkType === ETHERNET) return ipAfter(packet, 12, 14)
  if (linkType === LINUX_COOKED) return ipAfter(packet, 14, 16)
  if (linkType === LINUX_COOKED_V2) return ipAfter(packet, 0, 20)
  // The address family has another number on each system, so IP's own version is used.
  return LOOPBACK.includes(linkType) ? start + 4 : RAW_IP.includes(linkType) ? start : 'unknown link'
}

function tcpAt(
  { time, bytes, end }: Packet,
  at: number,
  wireEnd: number,
  addressesAt: number,
  addressBytes: 4 | 16,
  isFirstFragment: boolean,
): Segment | Unread {
  if (at + 14 > end) return 'cut header'
  const start = at + (bytes[at + 12] >> 4) * 4
  if (start < at + 20 || start > wireEnd) return 'not TCP'
  return {
    time,
    bytes,
    addressesAt,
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

function insideIpv4(packet: Packet, at: number): Segment | Unread {
  const { bytes } = packet
  const headerBytes = (bytes[at] & 15) * 4
  if (bytes[at + 9] !== TCP || headerBytes < 20) return 'not TCP'
  const fragment = uint16At(bytes, at + 6)
  if ((fragment & 0x1fff) !== 0) return 'fragment'
  const wireEnd = wireEndOf(packet, at, uint16At(bytes, at + 2))
  return tcpAt(packet, at + headerBytes, wireEnd, at + 12, 4, (fragment & 0x2000) !== 0)
}

function insideIpv6(packet: Packet, start: number): Segment | Unread {
  const { bytes, end } = packet
  let next = bytes[start + 6]
  let at = start + 40
  let isFirstFragment = false
  while (IPV6_EXTENSIONS.includes(next)) {
    if (at + 8 > end) return 'cut header'
    if (next === IPV6_FRAGMENT) {
      if (uint16At(bytes, at + 2) >> 3 !== 0) return bytes[at] === TCP ? 'fragment' : 'not TCP'
      isFirstFragment = (bytes[at + 3] & 1) !== 0
    }
    const size = next === IPV6_AUTHENTICATION ? (bytes[at + 1] + 2) * 4 : (bytes[at + 1] + 1) * 8
    next = bytes[at]
    at += size
  }
  if (next !== TCP) return 'not TCP'
  return tcpAt(packet, at, wireEndOf(packet, start + 40, uint16At(bytes, start + 4)), start + 8, 16, isFirstFragment)
}

export function segmentOf(packet: Packet): Segment | Unread {
  const at = ipStart(packet)
  if (typeof at === 'string') return at
  if (at + 20 > packet.end) return 'cut header'
  const version = packet.bytes[at] >> 4
  return version === 4 ? insideIpv4(packet, at) : version === 6 ? insideIpv6(packet, at) : 'not TCP'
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
  const { bytes, addressesAt: at, addressBytes: length } = segment
  return [
    endpointText(bytes.subarray(at, at + length), segment.sourcePort),
    endpointText(bytes.subarray(at + length, at + 2 * length), segment.destinationPort),
  ]
}
