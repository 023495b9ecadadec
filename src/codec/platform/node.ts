// What `#platform` is on Node. `portable.ts` has the same exports, and says what they mean.

export function allocate(length: number): Uint8Array<ArrayBuffer> {
  const buffer = Buffer.allocUnsafe(length)
  return new Uint8Array(buffer.buffer, buffer.byteOffset, length)
}

export function longUtf8Length(text: string): number {
  return Buffer.byteLength(text)
}

const encoder = /* @__PURE__ */ new TextEncoder()

export function putLongUtf8(bytes: Uint8Array, at: number, text: string, length: number): void {
  encoder.encodeInto(text, bytes.subarray(at, at + length))
}
