// Whether bytes fit the protocol's sizes, and a buffer of the caller's.

import { EncodeError } from './errors.js'
import { checkBytes, checkInteger } from './values.js'

const MAX_SIZE = 0x7fffffff

/** The target of `encodeInto` or of one of its twins ends too soon. Nothing was written to it. */
export class NoRoomError extends EncodeError {
  override name = 'NoRoomError'
  /** How many bytes the target must have from the offset on. */
  readonly neededBytes: number

  constructor(neededBytes: number, room: number) {
    super('NO_ROOM', `needs ${neededBytes} bytes from the offset on, and has ${room}`, { path: 'target' })
    this.neededBytes = neededBytes
  }
}

export function checkSize(size: number): number {
  if (size <= MAX_SIZE) return size
  throw new EncodeError('LIMIT_EXCEEDED', `${size} bytes are more than the protocol's sizes can count`)
}

/** Gives where `size` bytes from `offset` on would end. */
export function checkRoom(target: Uint8Array, offset: number, size: number): number {
  const { length } = checkBytes('target', target)
  const room = length - checkInteger('offset', offset, 0, length, 'an offset in the target')
  if (size > room) throw new NoRoomError(size, room)
  return offset + size
}

/** Whether writing to `target` from `start` to `end` would change `bytes`. */
export function overlaps(bytes: Uint8Array, target: Uint8Array, start: number, end: number): boolean {
  const at = bytes.byteOffset - target.byteOffset
  return at < end && at + bytes.length > start && bytes.buffer === target.buffer
}
