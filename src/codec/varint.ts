// Each `put` function gives the position after what it wrote.

export function putUnsignedVarint(bytes: Uint8Array, at: number, value: number): number {
  while ((value & ~0x7f) !== 0) {
    bytes[at++] = value | 0x80
    value >>>= 7
  }
  bytes[at] = value
  return at + 1
}

export function putVarint(bytes: Uint8Array, at: number, value: number): number {
  return putUnsignedVarint(bytes, at, (value << 1) ^ (value >> 31))
}

export function varintSize(value: number): number {
  const zigzag = (value << 1) ^ (value >> 31)
  // Multiplying by 37 and dropping eight bits divides any number up to 38 by seven.
  return ((38 - Math.clz32(zigzag | 1)) * 37) >> 8
}

function zigzag64(value: bigint): bigint {
  return BigInt.asUintN(64, (value << 1n) ^ (value >> 63n))
}

/** A `number` must be an int32. */
export function putVarlong(bytes: Uint8Array, at: number, value: number | bigint): number {
  if (typeof value === 'number') return putVarint(bytes, at, value)
  let rest = zigzag64(value)
  for (; rest > 0x7fn; rest >>= 7n) bytes[at++] = Number(rest & 0x7fn) | 0x80
  bytes[at] = Number(rest)
  return at + 1
}

/** A `number` must be an int32. */
export function varlongSize(value: number | bigint): number {
  return typeof value === 'number' ? varintSize(value) : Math.ceil(zigzag64(value).toString(2).length / 7)
}
