import { concat, dataViewOf, int32At } from '../codec/bytes.js'
import type { ReadSettings } from '../codec/decode-options.js'
import { DecodeError } from '../codec/errors.js'
import { Reader } from '../codec/reader.js'
import { checkBytes } from '../codec/values.js'

export const SIZE_BYTES = 4

/** Puts their size before some bytes, as for a SASL token with no header. */
export function framed(bytes: Uint8Array): Uint8Array {
  const frame = concat([new Uint8Array(SIZE_BYTES), bytes])
  dataViewOf(frame).setInt32(0, bytes.length)
  return frame
}

/** A reader that stands after the size of exactly one whole frame. */
export function openFrame(frame: Uint8Array, settings?: ReadSettings, defaultMaxElements?: number): Reader {
  const held = checkBytes('frame', frame).length - SIZE_BYTES
  if (held < 0) throw new DecodeError('TRUNCATED', 'the frame ends inside its size', frame.length, { path: 'size' })
  const size = int32At(frame, 0)
  if (size === held) return new Reader(frame, SIZE_BYTES, settings, defaultMaxElements)
  const reason = `says ${size}, and ${held} bytes follow it; a frame includes its four-byte size, and is passed whole`
  throw new DecodeError(size > held ? 'TRUNCATED' : size < 0 ? 'MALFORMED' : 'TRAILING_BYTES', reason, 0, {
    path: 'size',
  })
}
