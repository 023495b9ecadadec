import { int32LittleEndianAt } from '../bytes.js'
import { malformed } from './codec.js'

export function highestBit(value: number): number {
  return 31 - Math.clz32(value)
}

/** A stream that is read from its end, where a 1 bit marks how far the last byte is filled. */
export class BackwardBits {
  /** Below 0 once more was read than there is. Such bits are zeros. */
  left: number
  private readonly bytes: Uint8Array
  private readonly start: number

  constructor(bytes: Uint8Array, start: number, end: number) {
    if (end <= start || bytes[end - 1] === 0) throw malformed('a bit stream has no end mark', start)
    this.bytes = bytes
    this.start = start
    this.left = (end - start - 1) * 8 + highestBit(bytes[end - 1])
  }

  /** At most 25. */
  peek(count: number): number {
    const low = this.left - count
    const word =
      low >= 0
        ? int32LittleEndianAt(this.bytes, this.start + (low >> 3)) >>> (low & 7)
        : int32LittleEndianAt(this.bytes, this.start) << Math.min(-low, 31)
    return word & ((1 << count) - 1)
  }

  read(count: number): number {
    const value = this.peek(count)
    this.left -= count
    return value
  }

  expectEnd(): void {
    if (this.left !== 0) throw malformed('a bit stream does not end with its content', this.start)
  }
}
