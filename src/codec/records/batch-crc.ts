import { crc32 } from '#zlib'
import { dataViewOf, int32At, viewOf } from '../bytes.js'
import { crc32c } from '../checksums/crc32c.js'
import { DecodeError } from '../errors.js'
import * as layout from './layout.js'

function crcOf(bytes: Uint8Array, start: number, end: number): { at: number; value: number } {
  return bytes[start + layout.MAGIC_AT] === 2
    ? { at: start + layout.CRC_AT, value: crc32c(viewOf(bytes, start + layout.ATTRIBUTES_AT, end)) }
    : { at: start + layout.LEGACY_CRC_AT, value: crc32(viewOf(bytes, start + layout.MAGIC_AT, end)) }
}

/** For a batch of any magic, whose other bytes are final. */
export function setCrc(bytes: Uint8Array, start: number, end: number): void {
  const { at, value } = crcOf(bytes, start, end)
  dataViewOf(bytes).setUint32(at, value)
}

export function verifyCrc(bytes: Uint8Array, start: number, end: number): void {
  const { at, value } = crcOf(bytes, start, end)
  const stated = int32At(bytes, at) >>> 0
  if (value === stated) return
  const reason = `the bytes give 0x${value.toString(16)}, and the batch says 0x${stated.toString(16)}`
  throw new DecodeError('BAD_CRC', reason, at, { path: 'crc' })
}
