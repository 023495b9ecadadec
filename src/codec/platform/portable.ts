// What `#platform` is outside Node.

/** Bytes with a buffer of their own, for what may be a secret. The contents are undefined, so the caller writes every byte. */
export function allocateAlone(length: number): Uint8Array<ArrayBuffer> {
  return new Uint8Array(length)
}

/** The same, but small results may share one buffer, which each of them exposes. */
export const allocate = allocateAlone

/** `text` has no lone surrogate. */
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
