import { allocateAlone } from '#platform'

/** Shared, so never part of a result. */
export const NO_BYTES: Uint8Array = /* @__PURE__ */ new Uint8Array(0)

export function isBytes(value: unknown): value is Uint8Array {
  // Test runners such as Jest run code in another realm, where `instanceof` fails for a real Buffer.
  return (
    value instanceof Uint8Array ||
    (ArrayBuffer.isView(value) && (value as Uint8Array)[Symbol.toStringTag] === 'Uint8Array')
  )
}

/** Unlike `subarray`, this gives a plain `Uint8Array` for a `Buffer` too. */
export function viewOf(bytes: Uint8Array, start: number, end: number): Uint8Array {
  return new Uint8Array(bytes.buffer, bytes.byteOffset + start, end - start)
}

export function dataViewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length)
}

/** Compares four bytes at a time, from the end, where names mostly differ. */
export function areSameBytes(one: DataView, oneAt: number, other: DataView, otherAt: number, length: number): boolean {
  for (; length >= 4; length -= 4)
    if (one.getInt32(oneAt + length - 4, true) !== other.getInt32(otherAt + length - 4, true)) return false
  while (length-- > 0) if (one.getInt8(oneAt + length) !== other.getInt8(otherAt + length)) return false
  return true
}

/** A buffer that is used again. Making a view of its start costs more than a short copy, so short views are kept. */
export class Scratch {
  readonly bytes: Uint8Array
  private readonly starts: Uint8Array[] = []

  constructor(length: number) {
    this.bytes = new Uint8Array(length)
  }

  start(length: number): Uint8Array {
    return length < 1024 ? (this.starts[length] ??= this.bytes.subarray(0, length)) : this.bytes.subarray(0, length)
  }
}

export function totalLength(parts: readonly Uint8Array[]): number {
  let length = 0
  for (const part of parts) length += part.length
  return length
}

export function concat(parts: readonly Uint8Array[]): Uint8Array<ArrayBuffer> {
  const joined = allocateAlone(totalLength(parts))
  let position = 0
  for (const part of parts) {
    joined.set(part, position)
    position += part.length
  }
  return joined
}

/** Like `concat`, but a single part is not copied. */
export function join(parts: readonly Uint8Array[]): Uint8Array {
  return parts.length === 1 ? parts[0] : concat(parts)
}

export function int16At(bytes: Uint8Array, at: number): number {
  return ((bytes[at] << 24) >> 16) | bytes[at + 1]
}

export function int32At(bytes: Uint8Array, at: number): number {
  return (bytes[at] << 24) | (bytes[at + 1] << 16) | (bytes[at + 2] << 8) | bytes[at + 3]
}

export function putInt32(bytes: Uint8Array, at: number, value: number): void {
  bytes[at] = value >> 24
  bytes[at + 1] = value >> 16
  bytes[at + 2] = value >> 8
  bytes[at + 3] = value
}

export function int32LittleEndianAt(bytes: Uint8Array, at: number): number {
  return bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16) | (bytes[at + 3] << 24)
}

export function unsignedLittleEndianAt(bytes: Uint8Array, at: number, length: number): number {
  let value = 0
  for (let index = length - 1; index >= 0; index--) value = value * 256 + bytes[at + index]
  return value
}
