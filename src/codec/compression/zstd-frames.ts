// Finds where zstd frames end without inflating them. Node's decoder stops after one frame, and gives no error for
// one that is cut off.

import { int32LittleEndianAt, unsignedLittleEndianAt } from '../bytes.js'
import { cutOff, malformed } from './codec.js'

export interface ZstdFrame {
  start: number
  blocksStart: number
  /** Where the checksum starts, if there is one. */
  blocksEnd: number
  end: number
  /** Java leaves it out. */
  contentSize: number | undefined
  /** What the blocks can hold, by their headers alone. */
  leastBytes: number
  mostBytes: number
}

export const ZSTD_MAGIC = [0x28, 0xb5, 0x2f, 0xfd]
const SKIPPABLE_MAGIC = 0x184d2a5
export const MAX_BLOCK_BYTES = 128 << 10
export const RAW_BLOCK = 0
export const REPEATED_BYTE_BLOCK = 1
const COMPRESSED_BLOCK = 2

function unsignedAt(bytes: Uint8Array, at: number, length: number, what: string): number {
  if (at + length > bytes.length) throw cutOff(what, at)
  return unsignedLittleEndianAt(bytes, at, length)
}

function frameAt(bytes: Uint8Array, start: number): ZstdFrame {
  const flags = unsignedAt(bytes, start + 4, 1, 'the frame header')
  if (ZSTD_MAGIC.some((byte, index) => bytes[start + index] !== byte)) throw malformed('no zstd frame header', start)
  if (flags & 0x08) throw malformed('a reserved bit is set', start + 4)
  const isSingleSegment = (flags & 0x20) !== 0
  let at = start + (isSingleSegment ? 5 : 6)
  const dictionaryIdBytes = (1 << (flags & 3)) >> 1
  if (unsignedAt(bytes, at, dictionaryIdBytes, 'the frame header') !== 0) throw malformed('needs a dictionary', at)
  at += dictionaryIdBytes
  const sizeBytes = flags >> 6 === 0 ? Number(isSingleSegment) : 1 << (flags >> 6)
  const size = unsignedAt(bytes, at, sizeBytes, 'the frame header') + (sizeBytes === 2 ? 256 : 0)
  const blocksStart = (at += sizeBytes)

  let leastBytes = 0
  let mostBytes = 0
  for (let isLast = false; !isLast;) {
    const header = unsignedAt(bytes, at, 3, 'a block header')
    const [kind, length] = [(header >> 1) & 3, header >> 3]
    if (kind > COMPRESSED_BLOCK || length > MAX_BLOCK_BYTES) throw malformed('a bad block header', at)
    isLast = (header & 1) !== 0
    if (kind === RAW_BLOCK || kind === REPEATED_BYTE_BLOCK) leastBytes += length
    mostBytes += kind === COMPRESSED_BLOCK ? MAX_BLOCK_BYTES : length
    at += 3 + (kind === REPEATED_BYTE_BLOCK ? 1 : length)
  }
  const end = at + (flags & 0x04)
  if (end > bytes.length) throw cutOff('the last block', bytes.length)
  const contentSize = sizeBytes === 0 ? undefined : size
  return { start, blocksStart, blocksEnd: at, end, contentSize, leastBytes, mostBytes }
}

export function* zstdFrames(bytes: Uint8Array): Generator<ZstdFrame> {
  let at = 0
  do {
    if (int32LittleEndianAt(bytes, at) >>> 4 === SKIPPABLE_MAGIC) {
      at += 8 + unsignedAt(bytes, at + 4, 4, 'a skippable frame')
      if (at > bytes.length) throw cutOff('a skippable frame', bytes.length)
    } else {
      const frame = frameAt(bytes, at)
      yield frame
      at = frame.end
    }
  } while (at < bytes.length)
}
