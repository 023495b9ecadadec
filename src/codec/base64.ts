import { decodeBase64, toBase64 } from '#platform'

export { toBase64 }

/** Undefined if the text is not base64. Padding is required, or most words would pass for it. */
export function fromBase64(text: string): Uint8Array | undefined {
  if (text.length % 4 !== 0) return undefined
  const padding = text.endsWith('==') ? 2 : text.endsWith('=') ? 1 : 0
  const length = (text.length / 4) * 3 - padding
  const bytes = decodeBase64(text, length)
  // Decoders skip white space, and Node's all that it does not know, which leaves the result short.
  return bytes?.length === length ? bytes : undefined
}
