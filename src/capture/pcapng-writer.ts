// Bytes that passed on a connection, as the packets of a pcapng file. No I/O.

import { NO_BYTES, dataViewOf, totalLength } from '../codec/bytes.js'
import { BLOCKS, BYTE_ORDER_MARK } from './containers.js'

export type Sender = 'client' | 'server'

/** An address has 4 bytes or 16, and both ends of a connection have the same kind. */
export interface Endpoint {
  address: Uint8Array
  port: number
}

const RAW_IP = 101
const [TCP, HOPS, DONT_FRAGMENT] = [6, 64, 0x4000]
const [FIN, SYN, PUSH, ACK] = [0x01, 0x02, 0x08, 0x10]
const TCP_HEADER_BYTES = 20
/** The largest window scale, or Wireshark would flag each frame above 64 KiB as filling the window. */
const SYN_OPTIONS = [1, 3, 3, 14]
/** An IP packet's length has 16 bits. */
const MAX_PAYLOAD_BYTES = 65_000

/** `words` and `data` are the block's body. All is big-endian, as the section's magic says. */
function block(type: number, words: readonly number[], ...data: Uint8Array[]): Uint8Array {
  const bytes = new Uint8Array(12 + 4 * words.length + 4 * Math.ceil(totalLength(data) / 4))
  const view = dataViewOf(bytes)
  let at = 0
  for (const word of [type, bytes.length, ...words]) view.setUint32((at += 4) - 4, word)
  for (const part of data) bytes.set(part, (at += part.length) - part.length)
  view.setUint32(bytes.length - 4, bytes.length)
  return bytes
}

/** Version 1.0 with no stated length, and one interface with no snap length, whose times are in microseconds. */
export function pcapngStart(): Uint8Array[] {
  return [block(BLOCKS.section, [BYTE_ORDER_MARK, 1 << 16, -1, -1]), block(BLOCKS.interface, [RAW_IP << 16, 0])]
}

function ipHeader(from: Uint8Array, to: Uint8Array, tcpBytes: number): Uint8Array {
  const isV4 = from.length === 4
  const header = Uint8Array.of(...new Uint8Array(isV4 ? 12 : 8), ...from, ...to)
  const view = dataViewOf(header)
  const words = isV4
    ? [0x4500, header.length + tcpBytes, 0, DONT_FRAGMENT, (HOPS << 8) | TCP]
    : [0x6000, 0, tcpBytes, (TCP << 8) | HOPS]
  words.forEach((word, index) => view.setUint16(2 * index, word))
  if (!isV4) return header
  let sum = 0
  for (let at = 0; at < header.length; at += 2) sum += view.getUint16(at)
  view.setUint16(10, ~(sum % 0xffff))
  return header
}

/** One TCP connection. Each method gives blocks for the file. As on loopback, TCP's checksums are not filled in. */
export class PcapngConnection {
  readonly #ends: Record<Sender, Endpoint>
  readonly #nextSequence: Record<Sender, number>
  readonly #nowMicros: () => number

  constructor(ends: Record<Sender, Endpoint>, nowMicros: () => number) {
    this.#ends = ends
    this.#nowMicros = nowMicros
    // A reader tells a new connection on the same ports by its first sequence number.
    const first = nowMicros() >>> 0
    this.#nextSequence = { client: first, server: first }
  }

  open(): Uint8Array[] {
    return [this.#packet('client', SYN), this.#packet('server', SYN | ACK), this.#packet('client', ACK)]
  }

  /** `length` bytes passed, and `bytes` is their start. The rest is cut off, as by a snap length. */
  send(from: Sender, bytes: Uint8Array, length = bytes.length): Uint8Array[] {
    const packets: Uint8Array[] = []
    for (let at = 0; at < length; at += MAX_PAYLOAD_BYTES) {
      const end = Math.min(length, at + MAX_PAYLOAD_BYTES)
      packets.push(this.#packet(from, PUSH | ACK, bytes.subarray(at, end), end - at))
    }
    return packets
  }

  close(first: Sender): Uint8Array[] {
    const second = first === 'client' ? 'server' : 'client'
    return [this.#packet(first, FIN | ACK), this.#packet(second, FIN | ACK), this.#packet(first, ACK)]
  }

  #packet(from: Sender, flags: number, payload = NO_BYTES, length = 0): Uint8Array {
    const to = from === 'client' ? 'server' : 'client'
    const tcp = Uint8Array.of(...new Uint8Array(TCP_HEADER_BYTES), ...(flags & SYN ? SYN_OPTIONS : []))
    const view = dataViewOf(tcp)
    view.setUint16(0, this.#ends[from].port)
    view.setUint16(2, this.#ends[to].port)
    view.setUint32(4, this.#nextSequence[from])
    view.setUint32(8, flags & ACK ? this.#nextSequence[to] : 0)
    view.setUint16(12, ((tcp.length / 4) << 12) | flags)
    view.setUint16(14, 0xffff)
    this.#nextSequence[from] += flags & (SYN | FIN) ? 1 : length
    const ip = ipHeader(this.#ends[from].address, this.#ends[to].address, tcp.length + length)
    const [time, headerBytes] = [this.#nowMicros(), ip.length + tcp.length]
    const words = [0, Math.floor(time / 2 ** 32), time >>> 0, headerBytes + payload.length, headerBytes + length]
    return block(BLOCKS.enhancedPacket, words, ip, tcp, payload)
  }
}
