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
