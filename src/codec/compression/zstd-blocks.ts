// Reads zstd where the runtime cannot (RFC 8878). It is our own because its time must follow its input and output:
// fzstd 0.1 takes over ten seconds for 7 kB of tiny blocks, and over a minute for one block of overlong matches.

import { allocate } from '#platform'
import { dataViewOf, unsignedLittleEndianAt } from '../bytes.js'
import { cutOff, filledPart, malformed, tooLarge } from './codec.js'
import { LONG_RUN, copyRun, copyWords, repeatRun } from './runs.js'
import { BackwardBits } from './zstd-bits.js'
import { MAX_BLOCK_BYTES, RAW_BLOCK, REPEATED_BYTE_BLOCK, type ZstdFrame } from './zstd-frames.js'
import { FseTable } from './zstd-fse.js'
import { Literals } from './zstd-literals.js'

const [PREDEFINED, SINGLE, DESCRIBED] = [0, 1, 2]
const MAX_CONTENT_BYTES = 0x7fffffff

const times = (count: number, value: number): number[] => new Array<number>(count).fill(value)

/** One of the three numbers of a sequence: a symbol, and so many extra bits on top of that symbol's base. */
class Code {
  readonly table = new FseTable()
  readonly extraBits: Uint8Array
  readonly bases: Int32Array
  private readonly counts: number[]
  private readonly accuracy: number

  constructor(least: number, extraBits: number[], counts: number[], accuracy: number) {
    let base = least
    this.bases = Int32Array.from(extraBits, (bits) => (base += 2 ** bits) - 2 ** bits)
    this.extraBits = Uint8Array.from(extraBits)
    this.counts = counts
    this.accuracy = accuracy
  }

  readTable(mode: number, input: Uint8Array, at: number, end: number): number {
    const { table, extraBits } = this
    if (mode === DESCRIBED) return table.read(input, at, end, this.accuracy + 3, extraBits.length)
    if (mode === PREDEFINED) table.setCounts(this.counts, this.accuracy)
    else if (mode === SINGLE && at < end && input[at] < extraBits.length) table.setSingle(input[at++])
    else if (mode === SINGLE || table.accuracy < 0) throw malformed('the sequences have no valid table', at)
    return at
  }

  valueAt(state: number, bits: BackwardBits): number {
    const symbol = this.table.symbols[state]
    const count = this.extraBits[symbol]
    return count <= 25 ? this.bases[symbol] + bits.read(count) : farOffset(count, bits)
  }
}

function farOffset(extraBits: number, bits: BackwardBits): number {
  const extra = (bits.read(extraBits - 16) << 16) | bits.read(16)
  // No output is long enough for an offset of 2^31, which then fails as the largest that fits.
  return extraBits === 31 ? MAX_CONTENT_BYTES : (1 << extraBits) + extra
}

/** Large enough to be made once. Nothing in it is kept from one frame to the next. */
class Tables {
  readonly literals = new Literals()
  readonly literalLengths = new Code(
    0,
    [...times(16, 0), 1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16],
    [4, 3, ...times(11, 2), 1, 1, 1, ...times(9, 2), 3, 2, ...times(5, 1), ...times(4, -1)],
    6,
  )
  readonly offsets = new Code(
    1,
    [...times(32, 0).keys()],
    [...times(6, 1), 2, 2, 2, ...times(15, 1), ...times(5, -1)],
    5,
  )
  readonly matchLengths = new Code(
    3,
    [...times(32, 0), 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16],
    [1, 4, 3, ...times(6, 2), ...times(37, 1), ...times(7, -1)],
    6,
  )

  reset(): this {
    this.literals.codeBits = 0
    this.literalLengths.table.accuracy = this.offsets.table.accuracy = this.matchLengths.table.accuracy = -1
    return this
  }
}

let sharedTables: Tables | undefined

/** Inflates frames, one after another, into one output. */
export class ZstdInflater {
  length = 0
  private output: Uint8Array
  private view: DataView
  private readonly input: Uint8Array
  private readonly maxBytes: number
  private frameStart = 0
  private recentOffsets = [0, 0, 0]

  constructor(input: Uint8Array, maxBytes: number, expectedBytes: number) {
    this.input = input
    this.maxBytes = Math.min(maxBytes, MAX_CONTENT_BYTES)
    this.output = allocate(Math.min(this.maxBytes, expectedBytes))
    this.view = dataViewOf(this.output)
  }

  /** The frame's block headers were checked. */
  inflate({ blocksStart, blocksEnd }: ZstdFrame): void {
    const { input } = this
    const tables = (sharedTables ??= new Tables()).reset()
    this.frameStart = this.length
    this.recentOffsets = [1, 4, 8]
    for (let at = blocksStart; at < blocksEnd;) {
      const header = unsignedLittleEndianAt(input, at, 3)
      const [kind, size, start] = [(header >> 1) & 3, header >> 3, at + 3]
      at = start + (kind === REPEATED_BYTE_BLOCK ? 1 : size)
      if (kind === RAW_BLOCK) this.append(input, start, size)
      else if (kind === REPEATED_BYTE_BLOCK) this.roomFor(size).fill(input[start], this.length, (this.length += size))
      else this.inflateBlock(tables, start, at)
    }
  }

  content(): Uint8Array {
    return filledPart(this.output, this.length)
  }

  private roomFor(more: number): Uint8Array {
    if (this.length + more <= this.output.length) return this.output
    if (this.length + more > this.maxBytes) throw tooLarge()
    const larger = allocate(Math.min(this.maxBytes, (this.length + more) * 4))
    larger.set(this.output.subarray(0, this.length))
    this.view = dataViewOf(larger)
    return (this.output = larger)
  }

  private append(source: Uint8Array, from: number, count: number): void {
    copyRun(source, from, this.roomFor(count), this.length, count)
    this.length += count
  }

  private inflateBlock(tables: Tables, start: number, end: number): void {
    const { input } = this
    const { literals, literalLengths, offsets, matchLengths } = tables
    let at = literals.read(input, start, end)
    const first = input[at++]
    const count =
      first < 128 ? first : first < 255 ? ((first - 128) << 8) + input[at++] : input[at++] + (input[at++] << 8) + 0x7f00
    if (at + Math.sign(count) > end || Number.isNaN(count)) throw cutOff('the sequences', end)
    let literalsUsed = 0
    if (count > 0) {
      const modes = input[at++]
      if (modes & 3) throw malformed('a reserved bit is set', at - 1)
      at = literalLengths.readTable(modes >> 6, input, at, end)
      at = offsets.readTable((modes >> 4) & 3, input, at, end)
      at = matchLengths.readTable((modes >> 2) & 3, input, at, end)
      literalsUsed = this.runSequences(tables, count, new BackwardBits(input, at, end), start)
    } else if (at < end) throw malformed('bytes follow a block with no sequences', at)
    this.append(literals.bytes, literalsUsed, literals.length - literalsUsed)
  }

  /** Gives how many literals they used. */
  private runSequences(
    { literals, literalLengths, offsets, matchLengths }: Tables,
    count: number,
    bits: BackwardBits,
    start: number,
  ): number {
    let literalState = bits.read(literalLengths.table.accuracy)
    let offsetState = bits.read(offsets.table.accuracy)
    let matchState = bits.read(matchLengths.table.accuracy)
    let used = 0
    let room = MAX_BLOCK_BYTES - literals.length
    while (count-- > 0 && bits.left >= 0) {
      const offsetValue = offsets.valueAt(offsetState, bits)
      const matchLength = matchLengths.valueAt(matchState, bits)
      const literalLength = literalLengths.valueAt(literalState, bits)
      if (count > 0) {
        literalState = literalLengths.table.nextState(literalState, bits)
        matchState = matchLengths.table.nextState(matchState, bits)
        offsetState = offsets.table.nextState(offsetState, bits)
      }
      if ((room -= matchLength) < 0 || used + literalLength > literals.length)
        throw malformed('a block inflates past its size', start)
      const distance = this.distanceOf(offsetValue, literalLength)
      const at = this.length + literalLength
      if (distance === 0 || distance > at - this.frameStart) throw malformed('a match starts before the frame', start)
      const { view } = this
      if (literalLength + matchLength < 2 * LONG_RUN && distance >= 4 && at + matchLength + 3 <= this.output.length) {
        // A match has at least three bytes, so it covers what the literals' last word brings along.
        copyWords(literals.view, used, view, this.length, literalLength)
        copyWords(view, at - distance, view, at, matchLength)
      } else {
        const output = this.roomFor(literalLength + matchLength)
        copyRun(literals.bytes, used, output, this.length, literalLength)
        repeatRun(output, at, distance, matchLength)
      }
      used += literalLength
      this.length = at + matchLength
    }
    bits.expectEnd()
    return used
  }

  /** The values 1 to 3 stand for recent offsets, moved on by one where the sequence has no literals. */
  private distanceOf(value: number, literalLength: number): number {
    const recent = this.recentOffsets
    const rank = value > 3 ? 4 : value - (literalLength === 0 ? 0 : 1)
    if (rank === 0) return recent[0]
    const distance = rank === 4 ? value - 3 : rank === 3 ? recent[0] - 1 : recent[rank]
    if (rank > 1) recent[2] = recent[1]
    recent[1] = recent[0]
    return (recent[0] = distance)
  }
}
