// The last short ASCII text of each length, with its bytes. V8 takes several times as long for a character of a string as
// for a byte, and client ids, topics and headers come again and again.

import { areSameBytes, dataViewOf } from './bytes.js'

/** For a new string that is longer, calls into the runtime are faster than a loop. */
export const MAX_SHORT_TEXT = 40

const texts = /* @__PURE__ */ Array.from({ length: MAX_SHORT_TEXT + 1 }, () => '')
/** The bytes of a text start at `slotOf` its length. */
export const ASCII_BYTES = /* @__PURE__ */ new Uint8Array(/* @__PURE__ */ slotOf(MAX_SHORT_TEXT + 1))
export const ASCII_VIEW = /* @__PURE__ */ dataViewOf(ASCII_BYTES)
/** An array of each length, since a string is made in one call from all of an array's codes. */
const codesByLength: number[][] = []

export function slotOf(length: number): number {
  return length << 6
}

/** Several times as fast as any other test of a text. */
export function isLastAscii(text: string): boolean {
  return text.length <= MAX_SHORT_TEXT && texts[text.length] === text
}

/** If it is, its bytes are in `ASCII_BYTES` until the next call of this module. */
export function isShortAscii(text: string): boolean {
  return text.length <= MAX_SHORT_TEXT && (texts[text.length] === text || remember(text))
}

function remember(text: string): boolean {
  const isAscii = putAscii(ASCII_BYTES, slotOf(text.length), text)
  texts[text.length] = isAscii ? text : ''
  return isAscii
}

/** Stores a byte for each character. False if the text is not ASCII, and then those bytes mean nothing. */
export function putAscii(bytes: Uint8Array, at: number, text: string): boolean {
  let seen = 0
  for (let index = 0; index < text.length; index++) seen |= bytes[at + index] = text.charCodeAt(index)
  return seen < 0x80
}

/** Undefined for bytes that are many, or not ASCII. If they are those of the last text of this length, it gives that one. */
export function asciiAt(view: DataView, start: number, length: number): string | undefined {
  if (length > MAX_SHORT_TEXT) return undefined
  const last = texts[length]
  const isRepeated = last.length === length && areSameBytes(view, start, ASCII_VIEW, slotOf(length), length)
  return isRepeated ? last : newAsciiAt(view, start, length)
}

function newAsciiAt(view: DataView, start: number, length: number): string | undefined {
  const slot = slotOf(length)
  const codes = (codesByLength[length] ??= Array.from({ length }, () => 0))
  let seen = 0
  let index = 0
  for (; index + 4 <= length; index += 4) {
    const word = view.getInt32(start + index, true)
    ASCII_VIEW.setInt32(slot + index, word, true)
    seen |= word
    codes[index] = word & 0x7f
    codes[index + 1] = (word >> 8) & 0x7f
    codes[index + 2] = (word >> 16) & 0x7f
    codes[index + 3] = word >> 24
  }
  for (; index < length; index++) seen |= ASCII_BYTES[slot + index] = codes[index] = view.getUint8(start + index)
  const text = (seen & 0x80808080) === 0 ? String.fromCharCode.apply(undefined, codes) : undefined
  texts[length] = text ?? ''
  return text
}
