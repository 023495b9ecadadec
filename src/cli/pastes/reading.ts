/** One way to take some text as bytes. */
export interface Reading {
  /** Each list, literal or dump in the text. They may be whole packets. */
  pieces: Uint8Array[]
  /** What shows that bytes are missing after the last piece. */
  cut?: string
  /** Lines that were passed over, where they might have held bytes. */
  skippedLines?: number
}

/** Gives nothing for text of another form, and throws a `PasteError` for damaged text of its own. */
export type TextReader = (text: string) => Reading[]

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
