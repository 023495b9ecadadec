import { dataViewOf } from '../bytes.js'
import { malformed } from './codec.js'
import { copyRun } from './runs.js'
import { MAX_BLOCK_BYTES } from './zstd-frames.js'

/** Room before a stream for all that one sequence can read past its start. */
const LEAD_BYTES = 16
/** One stream is read at a time. Here any word near it can be loaded with no test, and V8 knows the address. */
const STREAM = /* @__PURE__ */ new Uint8Array(LEAD_BYTES + MAX_BLOCK_BYTES + 4)
const STREAM_VIEW = /* @__PURE__ */ dataViewOf(STREAM)

export function highestBit(value: number): number {
  return 31 - Math.clz32(value)
}

/** Up to 25 bits of the current stream, from bit `low` on. */
export function bitsAt(low: number, count: number): number {
  return (STREAM_VIEW.getInt32(LEAD_BYTES + (low >> 3), true) >> (low & 7)) & ((1 << count) - 1)
}

/** A stream that is read from its end, where a 1 bit marks how far the last byte is filled. */
export class BackwardBits {
  /** Below 0 once more was read than there is. Such bits are zeros, and the caller must then stop. */
  left: number
  private readonly start: number

  constructor(bytes: Uint8Array, start: number, end: number) {
    if (end <= start || bytes[end - 1] === 0) throw malformed('a bit stream has no end mark', start)
    copyRun(bytes, start, STREAM, LEAD_BYTES, end - start)
    this.start = start
    this.left = (end - start - 1) * 8 + highestBit(bytes[end - 1])
  }

  read(count: number): number {
    return bitsAt((this.left -= count), count)
  }

  expectEnd(): void {
    if (this.left !== 0) throw malformed('a bit stream does not end with its content', this.start)
  }
}
