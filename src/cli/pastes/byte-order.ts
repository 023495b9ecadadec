// od, hexdump and `xxd -e` print words with the last byte first, and such text passes for plain hex.

import { PasteError, isWholeFrames } from './reading.js'

const WORD_SIZES = [2, 4, 8] as const
const ROW_BYTES = 16
/** How much of the text and of its bytes is searched for a column of characters. */
const SAMPLE_ROWS = 64

function swapped(bytes: Uint8Array, size: 2 | 4 | 8): Buffer {
  return Buffer.from(bytes)[({ 2: 'swap16', 4: 'swap32', 8: 'swap64' } as const)[size]]()
}

/** od fills its last word with zeros. */
function isWholeButForPadding(bytes: Uint8Array, size: number): boolean {
  for (let end = bytes.length; !isWholeFrames(bytes.subarray(0, end)); end--)
    if (bytes[end - 1] !== 0 || bytes.length - end === size - 1) return false
  return true
}

/** How many rows of `bytes` stand in the text as characters. */
function rowsShown(text: string, bytes: Uint8Array): number {
  const characters = Buffer.from(bytes.subarray(0, SAMPLE_ROWS * ROW_BYTES))
    .toString('latin1')
    .replace(/[^ -~]/g, '.')
  return (characters.match(/.{1,16}/g) ?? []).filter((row) => text.includes(row)).length
}

const wordsError = (kind: string): PasteError =>
  new PasteError(
    `the text may be ${kind} words with their bytes reversed, as from od -An: print single bytes with od -An -v -tx1, or add --format hex if they are in order`,
  )

/** Takes what `text` gave as hex. It throws where nothing tells which order is meant. */
export function inWireOrder(text: string, bytes: Uint8Array): Uint8Array {
  const start = text.slice(0, SAMPLE_ROWS * ROW_BYTES * 5)
  if (/^(?: [01][0-7]{5}){2,}$/m.test(start) && !isWholeFrames(bytes)) throw wordsError('octal')
  for (const size of WORD_SIZES) {
    const word = `[\\da-f]{${size * 2}}`
    const row = new RegExp(`^(?<offset>[\\da-f]+:)? ?${word}(?: ${word}){${Math.min(3, 16 / size - 1)},}`, 'i').exec(
      start,
    )
    if (row === null || bytes.length % size !== 0) continue
    const reversed = swapped(bytes, size)
    if (!isWholeButForPadding(reversed, size) || reversed.equals(bytes)) continue
    if (row.groups!.offset === undefined) throw wordsError('hex')
    if (rowsShown(start, reversed) > rowsShown(start, bytes)) return reversed
  }
  return bytes
}
