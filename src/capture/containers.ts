// The packets of a pcap or pcapng file, from chunks of any size.

import { dataViewOf, int32At, int32LittleEndianAt } from '../codec/bytes.js'
import { KafkaWireError } from '../codec/errors.js'

/** The packet is `bytes` from `start` to `end`, which are valid only until the next chunk is pushed. */
export interface Packet {
  linkType: number
  /** Milliseconds since 1970, with a fraction. */
  time: number
  bytes: Uint8Array
  start: number
  end: number
  /** How many bytes the snap length cut off. */
  cutBytes: number
}

interface Interface {
  linkType: number
  snapLength: number
  ticksPerSecond: number
  offsetSeconds: number
}

/** Enough to tell a capture from anything else. */
export const SIGNATURE_BYTES = 12
const MAX_BLOCK_BYTES = 16 << 20
const MAX_INTERFACES = 1 << 16

const PCAP_HEADER_BYTES = 24
const PCAP_KINDS = new Map([
  [0xa1b2c3d4 | 0, { ticksPerSecond: 1e6, recordBytes: 16 }],
  [0xa1b23c4d | 0, { ticksPerSecond: 1e9, recordBytes: 16 }],
  // The "modified" pcap that some routers write.
  [0xa1b2cd34 | 0, { ticksPerSecond: 1e6, recordBytes: 24 }],
])

export const BYTE_ORDER_MARK = 0x1a2b3c4d
export const BLOCKS = { section: 0x0a0d0d0a, interface: 1, obsoletePacket: 2, simplePacket: 3, enhancedPacket: 6 }
const LEAST_BLOCK_BYTES: Partial<Record<number, number>> = {
  [BLOCKS.interface]: 20,
  [BLOCKS.obsoletePacket]: 32,
  [BLOCKS.simplePacket]: 16,
  [BLOCKS.enhancedPacket]: 32,
}
const OPTIONS = { end: 0, timeResolution: 9, timeOffset: 14 }

const AS_PCAPNG = 'convert it with `editcap -F pcapng`'
/** By their first four bytes, which as a frame's size would be hundreds of megabytes. */
const OTHER_FORMATS = new Map([
  [0x28b52ffd, 'is compressed with zstd: pipe it through `zstd -dc`'],
  [0x04224d18, 'is compressed with LZ4: pipe it through `lz4 -dc`'],
  [0xfd377a58, 'is compressed with xz: pipe it through `xz -dc`'],
  [0x425a6839, 'is compressed with bzip2: pipe it through `bzip2 -dc`'],
  [0x504b0304, 'is a zip archive: unpack it first'],
  [0x736e6f6f, `is a capture of snoop: ${AS_PCAPNG}`],
  [0x474d4255, `is a capture of Network Monitor: ${AS_PCAPNG}`],
])

function isPcapAt(bytes: Uint8Array, at: number): boolean {
  // The major version tells a header from a record whose time looks like the magic number.
  if (PCAP_KINDS.has(int32LittleEndianAt(bytes, at))) return bytes[at + 4] === 2 && bytes[at + 5] === 0
  return PCAP_KINDS.has(int32At(bytes, at)) && bytes[at + 4] === 0 && bytes[at + 5] === 2
}

function isSectionAt(bytes: Uint8Array, at: number): boolean {
  return (
    int32At(bytes, at) === BLOCKS.section &&
    (int32At(bytes, at + 8) === BYTE_ORDER_MARK || int32LittleEndianAt(bytes, at + 8) === BYTE_ORDER_MARK)
  )
}

/** No capture starts with this byte. */
export const isGzip = (start: Uint8Array): boolean => start[0] === 0x1f

function otherFormatOf(start: Uint8Array): string | undefined {
  const isText = start.subarray(0, SIGNATURE_BYTES).every((byte) => byte >= 0x20 && byte < 0x7f)
  return isText ? undefined : OTHER_FORMATS.get(int32At(start, 0) >>> 0)
}

/** It may still have to be unpacked or converted. */
export function isCapture(start: Uint8Array): boolean {
  const hasGzipHeader = isGzip(start) && start[1] === 0x8b && start[2] === 8
  return isPcapAt(start, 0) || isSectionAt(start, 0) || hasGzipHeader || otherFormatOf(start) !== undefined
}

/** A header may come again at any block, as it does when files are joined by `cat`. */
export class ContainerReader {
  #bytes = new Uint8Array(1 << 16)
  #view = dataViewOf(this.#bytes)
  #start = 0
  #end = 0
  /** Where `#bytes` starts in the file. */
  #position = 0
  #isLittleEndian = true
  #format: 'pcap' | 'pcapng' | undefined
  #recordBytes = 0
  #interfaces: Interface[] = []
  #time = 0
  #packet: Packet | undefined

  /** Call it when `next` has no more. */
  push(chunk: Uint8Array): void {
    if (this.#start > 0) this.#bytes.copyWithin(0, this.#start, this.#end)
    const held = this.#end - this.#start
    this.#position += this.#start
    ;[this.#start, this.#end] = [0, held + chunk.length]
    if (this.#end > this.#bytes.length) {
      const larger = new Uint8Array(this.#end * 2)
      larger.set(this.#bytes.subarray(0, held))
      ;[this.#bytes, this.#view] = [larger, dataViewOf(larger)]
    }
    this.#bytes.set(chunk, held)
  }

  /** Undefined if more bytes are needed. */
  next(): Packet | undefined {
    this.#packet = undefined
    for (let size = 1; size > 0 && !this.#packet && this.#end - this.#start >= SIGNATURE_BYTES; this.#start += size)
      size = this.#read(this.#start, this.#end - this.#start)
    return this.#packet
  }

  /** At the end of the file, gives the size of a packet or header that is incomplete. */
  leftoverBytes(): number {
    if (this.#format === undefined && !isPcapAt(this.#bytes, 0)) throw this.#notACapture()
    return this.#end - this.#start
  }

  hasLinkType(linkType: number): boolean {
    return this.#interfaces.some((each) => each.linkType === linkType)
  }

  #uint16(at: number): number {
    return this.#view.getUint16(at, this.#isLittleEndian)
  }

  #uint32(at: number): number {
    return this.#view.getUint32(at, this.#isLittleEndian)
  }

  #damage(at: number, reason: string): Error {
    return new KafkaWireError('MALFORMED', `the capture is damaged at byte ${this.#position + at}: ${reason}`)
  }

  #notACapture(): Error {
    const problem = otherFormatOf(this.#bytes) ?? 'is neither a pcap nor a pcapng file'
    return new KafkaWireError('MALFORMED', `the input ${problem}`)
  }

  /** Gives the size of what it read, or 0 if more bytes are needed. */
  #read(at: number, available: number): number {
    if (isPcapAt(this.#bytes, at)) return available < PCAP_HEADER_BYTES ? 0 : this.#readPcapHeader(at)
    if (isSectionAt(this.#bytes, at)) {
      this.#format = 'pcapng'
      this.#isLittleEndian = int32At(this.#bytes, at + 8) !== BYTE_ORDER_MARK
      this.#interfaces = []
    }
    if (this.#format === undefined) throw this.#notACapture()
    return this.#format === 'pcap' ? this.#readRecord(at, available) : this.#readBlock(at, available)
  }

  #readPcapHeader(at: number): number {
    this.#format = 'pcap'
    this.#isLittleEndian = this.#bytes[at] !== 0xa1
    const { ticksPerSecond, recordBytes } = PCAP_KINDS.get(this.#uint32(at) | 0)!
    this.#recordBytes = recordBytes
    // The upper bits describe a frame's checksum.
    this.#interfaces = [{ linkType: this.#uint32(at + 20) & 0xffff, snapLength: 0, ticksPerSecond, offsetSeconds: 0 }]
    return PCAP_HEADER_BYTES
  }

  #readRecord(at: number, available: number): number {
    const captured = this.#uint32(at + 8)
    if (captured > MAX_BLOCK_BYTES) throw this.#damage(at, `a packet claims ${captured} bytes, and the limit is 16 MiB`)
    const size = this.#recordBytes + captured
    if (size > available) return 0
    const { linkType, ticksPerSecond } = this.#interfaces[0]
    this.#time = this.#uint32(at) * 1000 + (this.#uint32(at + 4) * 1000) / ticksPerSecond
    this.#setPacket(linkType, at + this.#recordBytes, captured, this.#uint32(at + 12))
    return size
  }

  #readBlock(at: number, available: number): number {
    const type = this.#uint32(at)
    const size = this.#uint32(at + 4)
    if (size > MAX_BLOCK_BYTES) throw this.#damage(at, `a block claims ${size} bytes, and the limit is 16 MiB`)
    if (size < (LEAST_BLOCK_BYTES[type] ?? 12) || size % 4 !== 0)
      throw this.#damage(at, `a block of type ${type} cannot have ${size} bytes`)
    if (size > available) return 0
    if (this.#uint32(at + size - 4) !== size) throw this.#damage(at, "a block's two lengths differ")
    if (type === BLOCKS.enhancedPacket) this.#readPacket(at, size, this.#uint32(at + 8))
    else if (type === BLOCKS.obsoletePacket) this.#readPacket(at, size, this.#uint16(at + 8))
    else if (type === BLOCKS.simplePacket) this.#readSimplePacket(at, size)
    else if (type === BLOCKS.interface) this.#readInterface(at, size)
    return size
  }

  #readInterface(at: number, size: number): void {
    if (this.#interfaces.length === MAX_INTERFACES)
      throw this.#damage(at, `it has more than ${MAX_INTERFACES} interfaces`)
    const [linkType, snapLength] = [this.#uint16(at + 8), this.#uint32(at + 12)]
    let [ticksPerSecond, offsetSeconds] = [1e6, 0]
    const end = at + size - 4
    for (let option = at + 16; option + 4 <= end;) {
      const [code, length, value] = [this.#uint16(option), this.#uint16(option + 2), option + 4]
      if (code === OPTIONS.end || value + length > end) break
      if (code === OPTIONS.timeResolution && length === 1)
        ticksPerSecond = (this.#bytes[value] & 0x80 ? 2 : 10) ** (this.#bytes[value] & 0x7f)
      if (code === OPTIONS.timeOffset && length === 8)
        offsetSeconds = Number(this.#view.getBigInt64(value, this.#isLittleEndian))
      option = value + ((length + 3) & ~3)
    }
    this.#interfaces.push({ linkType, snapLength, ticksPerSecond, offsetSeconds })
  }

  #interface(at: number, index: number): Interface {
    if (index < this.#interfaces.length) return this.#interfaces[index]
    throw this.#damage(at, `a packet is from interface ${index}, which the file does not describe`)
  }

  #readPacket(at: number, size: number, index: number): void {
    const { linkType, ticksPerSecond, offsetSeconds } = this.#interface(at, index)
    const captured = this.#uint32(at + 20)
    if (captured > size - 32) throw this.#damage(at, `a block of ${size} bytes claims a packet of ${captured}`)
    const ticks = this.#uint32(at + 12) * 2 ** 32 + this.#uint32(at + 16)
    this.#time = offsetSeconds * 1000 + ticks / (ticksPerSecond / 1000)
    this.#setPacket(linkType, at + 28, captured, this.#uint32(at + 24))
  }

  /** It has no time of its own. */
  #readSimplePacket(at: number, size: number): void {
    const { linkType, snapLength } = this.#interface(at, 0)
    const length = this.#uint32(at + 8)
    this.#setPacket(linkType, at + 12, Math.min(length, size - 16, snapLength || length), length)
  }

  #setPacket(linkType: number, start: number, captured: number, length: number): void {
    const cutBytes = Math.max(0, length - captured)
    this.#packet = { linkType, time: this.#time, bytes: this.#bytes, start, end: start + captured, cutBytes }
  }
}
