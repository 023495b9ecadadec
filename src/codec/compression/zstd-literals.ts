// The literals of a zstd block, and their Huffman code (RFC 8878, 3.1.1.3.1 and 4.2).

import { dataViewOf, unsignedLittleEndianAt } from '../bytes.js'
import { cutOff, malformed } from './codec.js'
import { BackwardBits, bitsAt, highestBit } from './zstd-bits.js'
import { MAX_BLOCK_BYTES } from './zstd-frames.js'
import { FseTable } from './zstd-fse.js'

const [RAW, REPEATED_BYTE, WITH_TREE] = [0, 1, 2]
const MAX_CODE_BITS = 11
const MAX_WEIGHTS = 255

export class Literals {
  /** A copy by words may read past the last literal. */
  readonly bytes = new Uint8Array(MAX_BLOCK_BYTES + 4)
  readonly view = dataViewOf(this.bytes)
  length = 0
  /** The bits of the longest code, or 0 while there is no tree. */
  codeBits = 0
  /** By the next `codeBits` bits: the symbol times 16, plus the length of its code. */
  private readonly codes = new Uint16Array(1 << MAX_CODE_BITS)
  private readonly weightTable = new FseTable()

  /** Gives where the section ends. */
  read(input: Uint8Array, start: number, blockEnd: number): number {
    const [kind, format] = [input[start] & 3, (input[start] >> 2) & 3]
    const isCoded = kind >= WITH_TREE
    const headerBytes = isCoded ? Math.max(3, format + 2) : format & 1 ? 2 + (format >> 1) : 1
    let at = start + headerBytes
    if (at > blockEnd) throw cutOff('the literals', start)
    const sizes = Math.floor(unsignedLittleEndianAt(input, start, headerBytes) / (headerBytes === 1 ? 8 : 16))
    const sizeLimit = isCoded ? 2 ** (headerBytes * 4 - 2) : Infinity
    const length = (this.length = (sizes % sizeLimit) | 0)
    const end = at + (isCoded ? (sizes / sizeLimit) | 0 : kind === RAW ? length : 1)
    if (length > MAX_BLOCK_BYTES) throw malformed('more literals than a block holds', start)
    if (end > blockEnd) throw cutOff('the literals', start)

    if (kind === RAW) this.bytes.set(input.subarray(at, end))
    else if (kind === REPEATED_BYTE) this.bytes.fill(input[at], 0, length)
    else {
      if (kind === WITH_TREE) at = this.readTree(input, at, end)
      else if (this.codeBits === 0) throw malformed('the literals use a tree that never came', start)
      if (format === 0) this.readStream(input, at, end, 0, length)
      else this.readFourStreams(input, at, end)
    }
    return end
  }

  private readTree(input: Uint8Array, start: number, limit: number): number {
    const isPlain = input[start] >= 128
    const count = input[start] - 127
    const end = start + 1 + (isPlain ? (count + 1) >> 1 : input[start])
    if (!(end <= limit)) throw cutOff('a Huffman tree', start)
    const weights = isPlain
      ? Array.from({ length: count }, (_, index) => (input[start + 1 + (index >> 1)] >> (index & 1 ? 0 : 4)) & 15)
      : this.readWeights(input, start + 1, end)

    // The last weight is left out, since it is what fills the sum up to a power of two.
    const sum = weights.reduce((total, weight) => total + ((1 << weight) >> 1), 0)
    const codeBits = highestBit(sum) + 1
    const rest = (1 << codeBits) - sum
    if (sum === 0 || codeBits > MAX_CODE_BITS || rest & (rest - 1))
      throw malformed('a Huffman tree is not complete', start)
    weights.push(highestBit(rest) + 1)
    // The codes of each weight follow those of the lighter ones.
    const starts = new Array<number>(MAX_CODE_BITS + 2).fill(0)
    for (const weight of weights) starts[weight + 1] += (1 << weight) >> 1
    for (let weight = 2; weight <= codeBits; weight++) starts[weight] += starts[weight - 1]
    weights.forEach((weight, symbol) => {
      const code = (symbol << 4) | (codeBits + 1 - weight)
      for (let left = (1 << weight) >> 1; left > 0; left--) this.codes[starts[weight]++] = code
    })
    this.codeBits = codeBits
    return end
  }

  /** Two states take turns until the bits run out. */
  private readWeights(input: Uint8Array, start: number, end: number): number[] {
    const table = this.weightTable
    const bits = new BackwardBits(input, table.read(input, start, end, 6, MAX_CODE_BITS + 2), end)
    const states = [bits.read(table.accuracy), bits.read(table.accuracy)]
    const weights: number[] = []
    for (let turn = 0; weights.length < MAX_WEIGHTS - 1; turn ^= 1) {
      weights.push(table.symbols[states[turn]])
      states[turn] = table.nextState(states[turn], bits)
      if (bits.left < 0) return [...weights, table.symbols[states[turn ^ 1]]]
    }
    throw malformed('a Huffman tree has too many weights', start)
  }

  private readFourStreams(input: Uint8Array, start: number, end: number): void {
    const share = (this.length + 3) >> 2
    if (share * 3 > this.length) throw malformed('too few literals for four streams', start)
    for (let index = 0, at = start + 6; index < 4; index++) {
      const streamEnd = index === 3 ? end : at + unsignedLittleEndianAt(input, start + index * 2, 2)
      if (!(streamEnd <= end)) throw cutOff('a stream of literals', start)
      this.readStream(input, at, (at = streamEnd), index * share, index === 3 ? this.length : (index + 1) * share)
    }
  }

  private readStream(input: Uint8Array, start: number, end: number, from: number, to: number): void {
    const { view, codes, codeBits } = this
    const bits = new BackwardBits(input, start, end)
    let { left } = bits
    let at = from
    // One look at the stream has the bits of two codes.
    for (const mask = (1 << codeBits) - 1; at + 1 < to && left >= 0; at += 2) {
      const ahead = bitsAt(left - codeBits * 2, codeBits * 2)
      const first = codes[ahead >> codeBits]
      const second = codes[(ahead >> (codeBits - (first & 15))) & mask]
      left -= (first & 15) + (second & 15)
      view.setInt16(at, (first >> 4) | ((second >> 4) << 8), true)
    }
    if (at < to) {
      const last = codes[bitsAt(left - codeBits, codeBits)]
      left -= last & 15
      view.setInt8(at, last >> 4)
    }
    bits.left = left
    bits.expectEnd()
  }
}
