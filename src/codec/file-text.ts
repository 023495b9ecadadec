// The text of a file that a person saved.

import { int16At } from './bytes.js'

const MARKED_ENCODINGS: Partial<Record<number, string>> = { 0xfffe: 'UTF-16LE', 0xfeff: 'UTF-16BE', 0xefbb: 'UTF-8' }

/**
 * The bytes are UTF-8, or what their byte-order mark says. `orElse` reads those that have no mark and are not UTF-8.
 * Any others are refused, since a guess could garble them. `problem` starts with a verb.
 */
export function fileText(
  bytes: Uint8Array,
  errorOf: (problem: string) => Error,
  orElse?: (bytes: Uint8Array) => string,
): string {
  const marked = MARKED_ENCODINGS[int16At(bytes, 0) & 0xffff]
  const refuse = (cause: string): never => {
    throw errorOf(`${cause}: save it as UTF-8`)
  }
  if (!marked && bytes.includes(0)) refuse('has zero bytes, so it is binary, or UTF-16 without a byte-order mark')
  let text: string
  try {
    text = new TextDecoder(marked, { fatal: true }).decode(bytes)
  } catch {
    if (marked) refuse(`begins as ${marked}, and is damaged or cut off`)
    text = orElse?.(bytes) ?? refuse('is not UTF-8, and may be in a code page such as Windows-1252')
  }
  return text.includes('\0') ? refuse('has zero characters, so it is damaged, or UTF-32') : text
}
