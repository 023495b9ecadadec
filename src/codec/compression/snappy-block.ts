import snappyjs from 'snappyjs'
import { int32LittleEndianAt } from '../bytes.js'
import { cutOff, malformed } from './codec.js'

/** Three bytes of input give at most 64 of output. */
const MAX_RATIO = 22

export function compressSnappyBlock(block: Uint8Array): Uint8Array {
  return snappyjs.compress(block)
}

/** The length that a raw block says that it holds, and where its elements start. */
export function snappyPreamble(bytes: Uint8Array, start: number, end: number): { length: number; elements: number } {
  let length = 0
  for (let at = start, shift = 0; at < end && shift <= 28; shift += 7) {
    const byte = bytes[at++]
    length += (byte & 0x7f) * 2 ** shift
    if (byte >= 0x80) continue
    if (length > (end - at) * MAX_RATIO) throw malformed(`a block of ${end - start} bytes cannot hold ${length}`, start)
    return { length, elements: at }
  }
  throw cutOff("a block's length", start)
}

/** snappyjs pads a short block with zeros and cuts a long one, with no error, so the elements are added up first. */
function checkElements(bytes: Uint8Array, start: number, end: number, statedLength: number): void {
  let at = start
  let length = 0
  while (at < end) {
    const tag = bytes[at++]
    const kind = tag & 3
    let run = (tag >> 2) + 1
    if (kind === 0) {
      const lengthBytes = Math.max(0, run - 60)
      if (lengthBytes > 0) run = ((int32LittleEndianAt(bytes, at) >>> 0) % 2 ** (8 * lengthBytes)) + 1
      at += lengthBytes + run
    } else {
      if (kind === 1) run = ((tag >> 2) & 7) + 4
      if (kind === 3 && bytes[at + 3] > 0x7f) throw malformed('a copy starts before the block', at)
      at += 1 << (kind - 1)
    }
    length += run
  }
  if (at > end) throw cutOff('a block', end)
  if (length !== statedLength) throw malformed(`a block holds ${length} bytes, and says ${statedLength}`, start)
}

/** `output` has the length that the block's preamble gives. */
export function decompressSnappyBlock(bytes: Uint8Array, start: number, end: number, output: Uint8Array): void {
  checkElements(bytes, snappyPreamble(bytes, start, end).elements, end, output.length)
  output.set(snappyjs.uncompress(bytes.subarray(start, end), output.length))
}
