import { allocate } from '#platform'
import { NO_BYTES, join } from '../bytes.js'
import { tooLarge } from './codec.js'

/** Collects output whose length is not known beforehand, and never takes more than a limit for it. */
export class OutputBuffer {
  private readonly parts: Uint8Array[] = []
  private readonly maxBytes: number
  private current = NO_BYTES
  private used = 0
  private length = 0

  constructor(maxBytes: number) {
    this.maxBytes = maxBytes
  }

  /** Space for `wanted` bytes, or for less where the limit is nearer. `advance` says how much of it was filled. */
  room(wanted: number): Uint8Array {
    const allowed = this.maxBytes - this.length
    const length = Math.min(wanted, allowed)
    if (length > this.current.length - this.used) {
      this.closePart()
      this.current = allocate(Math.min(2 * Math.max(length, this.length), allowed))
    }
    return this.current.subarray(this.used, this.used + length)
  }

  advance(length: number): void {
    this.used += length
    this.length += length
  }

  append(bytes: Uint8Array): void {
    const room = this.room(bytes.length)
    if (room.length < bytes.length) throw tooLarge()
    room.set(bytes)
    this.advance(bytes.length)
  }

  finish(): Uint8Array {
    this.closePart()
    return join(this.parts)
  }

  private closePart(): void {
    if (this.used > 0) this.parts.push(this.current.subarray(0, this.used))
    this.used = 0
  }
}
