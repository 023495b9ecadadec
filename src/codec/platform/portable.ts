// What `#platform` is outside Node.

/** Bytes with a buffer of their own, for what may be a secret. The contents are undefined, so the caller writes every byte. */
export function allocateAlone(length: number): Uint8Array<ArrayBuffer> {
  return new Uint8Array(length)
}

/** The same, but small results may share one buffer, which each of them exposes. */
export const allocate = allocateAlone

/** For text with a lone surrogate, it is only sure to be more than the count of characters. */
export function longUtf8Length(text: string): number {
  let length = text.length
  for (let i = 0; i < text.length; i++) {
    const unit = text.charCodeAt(i)
    // Each half of a surrogate pair stands for two of its four bytes.
    if (unit >= 0x80) length += unit < 0x800 || (unit & 0xf800) === 0xd800 ? 1 : 2
  }
  return length
}

/** Calls back in this turn of the event loop, after as many of its promises as the runtime can wait for. */
export function afterPromises(callback: () => void): void {
  queueMicrotask(callback)
}

/** More would overflow the stack as arguments. A multiple of three needs no padding. */
const BASE64_CHUNK_BYTES = 3 * 4096

export function toBase64(bytes: Uint8Array): string {
  let text = ''
  // A spread would take several times as long, since it goes through an iterator.
  for (let at = 0; at < bytes.length; at += BASE64_CHUNK_BYTES)
    text += btoa(Reflect.apply(String.fromCharCode, undefined, bytes.subarray(at, at + BASE64_CHUNK_BYTES)) as string)
  return text
}

/** Bytes with a buffer of their own. Text that is not base64 gives undefined, or fewer than `maxBytes`. */
export function decodeBase64(text: string, _maxBytes: number): Uint8Array | undefined {
  try {
    return bytesOfCharacters(atob(text))
  } catch {
    return undefined
  }
}

function bytesOfCharacters(binary: string): Uint8Array {
  const bytes = new Uint8Array(binary.length)
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index)
  return bytes
}
