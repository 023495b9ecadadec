// What the readers of pasted text share.

import { int32At } from '../../codec/bytes.js'
import { SIZE_BYTES } from '../../frame/frame-size.js'

/** One way to take some text as bytes. */
export interface Reading {
  /** Each list, literal or dump in the text. They may be whole packets. */
  pieces: Uint8Array[]
  /** What shows that bytes are missing after the last piece. */
  cut?: string
  /** Lines that were passed over, where they might have held bytes. */
  skippedLines?: number
}

/**
 * Gives nothing for text of another form, and throws a `PasteError` for damaged text of its own. `hasSizes` is false if
 * the messages lack the sizes that frames start with.
 */
export type TextReader = (text: string, hasSizes: boolean) => Reading[]

export class PasteError extends Error {}

export const LINE_END = /\r\n|[\r\n]/

/** Eight bytes or words in a row, as no log line has by chance. */
const HEX_GROUPS = /(?<!\w)(?:(?:0x)?[\da-f]{2,8}[ :,]{1,2}){7}(?:0x)?[\da-f]{2,8}(?!\w)/i

/** A reader that takes only parts of the text must not pass over others that are bytes. */
export const looksLikeBytes = (text: string): boolean => HEX_GROUPS.test(text)

export const unreadBytesAt = (line: number): string => `line ${line} has bytes that are not part of a whole frame`

export const repeatsUnknownAt = (line: number): PasteError =>
  new PasteError(
    `the * at line ${line} stands for repeated lines, and no offset after it says how many: print the bytes again with od -v or hexdump -v`,
  )

/** What is left after the last whole frame counts as one too, so that its fault is shown. */
export function* framesIn(bytes: Uint8Array): Generator<[start: number, frame: Uint8Array]> {
  for (let at = 0; at < bytes.length;) {
    const size = int32At(bytes, at)
    const end = size <= 0 ? bytes.length : at + SIZE_BYTES + size
    yield [at, bytes.subarray(at, end)]
    at = end
  }
}

export function isWholeFrames(bytes: Uint8Array): boolean {
  for (const [, frame] of framesIn(bytes))
    if (frame.length <= SIZE_BYTES || int32At(frame, 0) !== frame.length - SIZE_BYTES) return false
  return bytes.length > 0
}
