// The CRC of any range of a stream in constant time, so that a search may test overlapping ranges of any length.

import { crcTables } from '../codec/checksums/crc-tables.js'

export const CRC32 = 0xedb88320
export const CRC32C = 0x82f63b78

/** The bytes from one saved state to the next. */
const STEP = 32
const ZEROS = new Uint8Array(STEP)
/** The polynomial 1, whose bits a CRC keeps in reverse. */
const ONE = 1 << 31

/**
 * It runs over each byte once, and saves its state at every step. A CRC is linear: two runs over the same bytes end with
 * a difference that depends only on the difference at their start and on the length. So a range needs only its two ends.
 */
export class RangeCrc {
  readonly #polynomial: number
  readonly #table: Int32Array
  /** A ring, by the step's number in the stream. */
  readonly #states: Int32Array
  /** What that many steps multiply a difference by. */
  readonly #factors: Int32Array
  #lastStep = -1
  #lastFactor = 0

  constructor(reflectedPolynomial: number, longestRange: number) {
    this.#polynomial = reflectedPolynomial
    this.#table = crcTables(reflectedPolynomial, 1)
    this.#states = new Int32Array(Math.ceil(longestRange / STEP) + 2)
    this.#factors = new Int32Array(this.#states.length)
    this.#factors[0] = ONE
  }

  /** `bytes` are at `position` in the stream, which never goes back from one call to the next. */
  of(bytes: Uint8Array, position: number): number {
    const [first, last] = [Math.ceil(position / STEP), Math.floor((position + bytes.length) / STEP)]
    if (last <= first) return ~this.#run(-1, bytes, 0, bytes.length) >>> 0
    const [states, factors] = [this.#states, this.#factors]
    // The bytes since the last saved state may be gone, and a run can start anywhere.
    if (this.#lastStep < first) this.#lastStep = first
    for (let step = this.#lastStep; step < last; this.#lastStep = ++step) {
      const at = step * STEP - position
      states[(step + 1) % states.length] = this.#run(states[step % states.length], bytes, at, at + STEP)
    }
    for (let count = this.#lastFactor; count < last - first; this.#lastFactor = ++count)
      factors[count + 1] = this.#run(factors[count], ZEROS, 0, STEP)

    const difference = this.#run(-1, bytes, 0, first * STEP - position) ^ states[first % states.length]
    const state = states[last % states.length] ^ this.#multiply(difference, factors[last - first])
    return ~this.#run(state, bytes, last * STEP - position, bytes.length) >>> 0
  }

  #run(state: number, bytes: Uint8Array, start: number, end: number): number {
    const table = this.#table
    for (let at = start; at < end; at++) state = table[(state ^ bytes[at]) & 0xff] ^ (state >>> 8)
    return state
  }

  #multiply(left: number, right: number): number {
    let product = 0
    for (; left !== 0; left <<= 1) {
      product ^= right & (left >> 31)
      right = (right >>> 1) ^ (this.#polynomial & -(right & 1))
    }
    return product
  }
}
