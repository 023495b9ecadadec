// The last short ASCII text of each length, with its bytes. V8 takes several times as long for a character of a string as
// for a byte, and client ids, topics and headers come again and again.

import { dataViewOf } from './bytes.js'

/** For a new string that is longer, calls into the runtime are faster than a loop. */
const MAX_SHORT_TEXT = 40

const texts = /* @__PURE__ */ Array.from({ length: MAX_SHORT_TEXT + 1 }, () => '')
/** The bytes of a text start at `slotOf` its length. */
export const ASCII_BYTES = /* @__PURE__ */ new Uint8Array(/* @__PURE__ */ slotOf(MAX_SHORT_TEXT + 1))
export const ASCII_VIEW = /* @__PURE__ */ dataViewOf(ASCII_BYTES)
/** An array of each length, since a string is made in one call from all of an array's codes. */
const codesByLength: number[][] = []

export function slotOf(length: number): number {
  return length << 6
}

/** If it is, its bytes are in `ASCII_BYTES` until the next call of this module. */
export function isShortAscii(text: string): boolean {
  return text.length <= MAX_SHORT_TEXT && (texts[text.length] === text || remember(text))
}

function remember(text: string): boolean {
  const { length } = text
  const slot = slotOf(length)
  let seen = 0
  for (let index = 0; index < length; index++) seen |= ASCII_BYTES[slot + index] = text.charCodeAt(index)
  texts[length] = seen < 0x80 ? text : ''
  return seen < 0x80
}

/** Undefined for bytes that are many, or not ASCII. */
export function shortAsciiAt(bytes: Uint8Array, start: number, end: number): string | undefined {
  const length = end - start
  if (length > MAX_SHORT_TEXT) return undefined
  const slot = slotOf(length)
  // Names mostly differ at their ends.
  let unlike = length
  while (unlike > 0 && bytes[start + unlike - 1] === ASCII_BYTES[slot + unlike - 1]) unlike--
  if (unlike === 0 && texts[length].length === length) return texts[length]
  const codes = (codesByLength[length] ??= Array.from({ length }, () => 0))
  let seen = 0
  for (let index = 0; index < length; index++) seen |= codes[index] = ASCII_BYTES[slot + index] = bytes[start + index]
  texts[length] = seen < 0x80 ? String.fromCharCode.apply(undefined, codes) : ''
  return seen < 0x80 ? texts[length] : undefined
}
