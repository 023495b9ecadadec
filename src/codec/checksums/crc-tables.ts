import { int32LittleEndianAt } from '../bytes.js'

/** Tables of 256 entries each. Table `n` holds the remainder of a byte that has `n` zero bytes after it. */
export function crcTables(reflectedPolynomial: number, count: number): Int32Array {
  const tables = new Int32Array(count * 256)
  for (let byte = 0; byte < 256; byte++) {
    let remainder = byte
    for (let bit = 0; bit < 8; bit++) remainder = (remainder >>> 1) ^ (remainder & 1 ? reflectedPolynomial : 0)
    tables[byte] = remainder
  }
  for (let index = 256; index < tables.length; index++) {
    const shorter = tables[index - 256]
    tables[index] = tables[shorter & 0xff] ^ (shorter >>> 8)
  }
  return tables
}

/** A view reads a word faster, but takes longer to make than a short input takes to read. */
function wordAt(bytes: Uint8Array, view: DataView | undefined, at: number): number {
  return view === undefined ? int32LittleEndianAt(bytes, at) : view.getInt32(at, true)
}

/** Sixteen bytes are looked up at a time, each in a table of its own. */
export function crcByTables(
  t: Int32Array,
  bytes: Uint8Array,
  at: number,
  end: number,
  view: DataView | undefined,
): number {
  let crc = -1
  for (const last = end - 16; at <= last; at += 16) {
    crc =
      lookUpWord(t, 12, crc ^ wordAt(bytes, view, at)) ^
      lookUpWord(t, 8, wordAt(bytes, view, at + 4)) ^
      lookUpWord(t, 4, wordAt(bytes, view, at + 8)) ^
      lookUpWord(t, 0, wordAt(bytes, view, at + 12))
  }
  for (; at < end; at++) crc = t[(crc ^ bytes[at]) & 0xff] ^ (crc >>> 8)
  return ~crc >>> 0
}

function lookUpWord(t: Int32Array, bytesAfter: number, word: number): number {
  const base = bytesAfter << 8
  return (
    t[base + 768 + (word & 0xff)] ^
    t[base + 512 + ((word >>> 8) & 0xff)] ^
    t[base + 256 + ((word >>> 16) & 0xff)] ^
    t[base + (word >>> 24)]
  )
}
