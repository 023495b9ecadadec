import { longUtf8Length } from '#platform'
import { ASCII_BYTES, MAX_SHORT_TEXT, isLastAscii, isShortAscii, putAscii, slotOf } from './ascii.js'
import { Scratch, viewOf } from './bytes.js'

const encoder = /* @__PURE__ */ new TextEncoder()

/** Up to this length, one call into the runtime both measures a text and encodes it, and the bytes are kept. */
const MAX_KEPT_TEXT = 1024
const kept = /* @__PURE__ */ new Scratch(3 * MAX_KEPT_TEXT)
let keptText = ''

// A leading U+FEFF is data, and `ignoreBOM` is the option that keeps it.
const strictDecoder = /* @__PURE__ */ new TextDecoder('utf-8', { fatal: true, ignoreBOM: true })
const lenientDecoder = /* @__PURE__ */ new TextDecoder('utf-8', { ignoreBOM: true })

export function utf8Length(text: string): number {
  if (isShortAscii(text)) return text.length
  if (text.length > MAX_KEPT_TEXT) return longUtf8Length(text)
  return encoder.encodeInto((keptText = text), kept.bytes).written
}

/** `length` is what `utf8Length` gave. */
export function putUtf8(bytes: Uint8Array, at: number, text: string, length: number): void {
  if (isLastAscii(text)) {
    const slot = slotOf(length)
    for (let index = 0; index < length; index++) bytes[at + index] = ASCII_BYTES[slot + index]
  } else if (length === text.length && length <= MAX_SHORT_TEXT) putAscii(bytes, at, text)
  else if (text === keptText) bytes.set(kept.start(length), at)
  else encoder.encodeInto(text, bytes.subarray(at, at + length))
}

/** Undefined when the bytes are not UTF-8. */
export function strictUtf8At(bytes: Uint8Array, start: number, end: number): string | undefined {
  try {
    return strictDecoder.decode(viewOf(bytes, start, end))
  } catch {
    return undefined
  }
}

/** Bytes that are not UTF-8 become U+FFFD, as in Java. */
export function lenientUtf8At(bytes: Uint8Array, start: number, end: number): string {
  return lenientDecoder.decode(viewOf(bytes, start, end))
}

export function utf8Bytes(text: string): Uint8Array {
  const bytes = new Uint8Array(utf8Length(text))
  putUtf8(bytes, 0, text, bytes.length)
  return bytes
}
