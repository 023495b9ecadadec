// Base64, and hex or base64 that stands inside a log line.

import { int32At } from '../../codec/bytes.js'
import { LINE_END, isWholeFrames, looksLikeBytes, repeatsUnknownAt, unreadBytesAt, type Reading } from './reading.js'

// A size below 16 MiB starts with a zero byte.
const HEX_RUN = /(?<![\w-])(?:0x)?00(?:[ :-]?[\da-f]{2}){7,}(?![\da-z])(\.\.\.|…)?/gi
const BASE64_RUN = /(?<![\w+/-])A[A-P][\w+/-]{10}[\w+/-]*={0,2}(\.\.\.|…)?/g

const fromBase64 = (text: string): Uint8Array => Buffer.from(text, 'base64')
const fromHex = (text: string): Uint8Array => Buffer.from(text.replace(/^0x|[ :-]/gi, ''), 'hex')

/** Unlike an id or a hash, a frame has a size and then a small number: an API's key, or a correlation id. */
const startsLikeFrame = (bytes: Uint8Array): boolean => int32At(bytes, 0) > 0 && (bytes[1] === 0 || bytes[4] === 0)

/** Ids and hashes look alike, so a run counts only if it is whole frames, or says that it is cut off. */
function runsIn(text: string, pattern: RegExp, decode: (run: string) => Uint8Array, hasSizes: boolean): Reading[] {
  const pieces: Uint8Array[] = []
  let skippedLines = 0
  let cut: string | undefined
  for (const [index, line] of text.split(LINE_END).entries()) {
    if (line.trim() === '') continue
    if (line.trim() === '*' && pieces.length > 0) throw repeatsUnknownAt(index + 1)
    const before = pieces.length
    let [rest, restAt, hasDamage] = ['', 0, false]
    for (const { 0: run, 1: ellipsis, index: at } of line.matchAll(pattern)) {
      const bytes = decode(ellipsis ? run.slice(0, -ellipsis.length) : run)
      if (ellipsis) return [{ pieces: [...pieces, bytes], cut: `it says '${ellipsis}'`, skippedLines }]
      if (!hasSizes || isWholeFrames(bytes)) {
        pieces.push(bytes)
        ;[rest, restAt] = [`${rest}${line.slice(restAt, at)}|`, at + run.length]
      } else {
        hasDamage = true
        if (startsLikeFrame(bytes)) cut ??= unreadBytesAt(index + 1)
      }
    }
    if (looksLikeBytes(rest + line.slice(restAt))) cut ??= unreadBytesAt(index + 1)
    if (hasDamage || pieces.length === before) skippedLines++
  }
  return pieces.length === 0 ? [] : [{ pieces, cut, skippedLines }]
}

export const readHexRuns = (text: string, hasSizes: boolean): Reading[] => runsIn(text, HEX_RUN, fromHex, hasSizes)

/** In either alphabet, wrapped or not. Padding ends a piece. */
export function readBase64(text: string, hasSizes: boolean): Reading[] {
  const lines = text
    .trim()
    .replace(/^b?(["'])(.*)\1$/s, '$2')
    .split(/[\r\n]/)
    .map((line) => line.trim())
  const joined = lines.join('')
  if (!/^[AB][\w+/=-]*$/.test(joined)) return runsIn(text, BASE64_RUN, fromBase64, hasSizes)
  const readings = [joined.split('='), lines].map((parts) => ({ pieces: parts.filter(Boolean).map(fromBase64) }))
  // With no padding, only the ends of the lines can tell where a frame's last digit is.
  return readings[1].pieces.every(isWholeFrames) ? [readings[1]] : [readings[0]]
}
