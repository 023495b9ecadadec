// Hex as people paste it.

import { stripVTControlCharacters } from 'node:util'
import { quote } from '../codec/describe.js'

/** An offset, and then either xxd's colon or the wide gap before single bytes. */
const DUMP_LINE = /^\s*([\da-f]{4,16})(?::[ \t]+|(?: {2,}|\t)(?=[\da-f]{2}(?:\s|$)))(.*)$/i
const BARE_OFFSET = /^\s*([\da-f]{4,16})\s*$/i
const BYTES_PER_LINE = 16
const MOST_BYTES = 128 << 20

function fault(lineIndex: number, reason: string, column?: number): Error {
  return new Error(`bad hex at line ${lineIndex + 1}${column === undefined ? '' : `, column ${column + 1}`}: ${reason}`)
}

function plainDigits(lines: readonly string[]): string {
  let digits = ''
  let last: { lineIndex: number; column: number } | undefined
  for (const [lineIndex, line] of lines.entries()) {
    for (const { 0: token, index: column } of line.matchAll(/(?:\\x)?[^\s:,;[\]{}'"\\-]+|\\/g)) {
      const bare = token.replace(/^[0\\]x/i, '')
      const bad = bare.search(/[^\da-f]/i)
      if (bad >= 0 || bare === '')
        throw fault(
          lineIndex,
          `${quote(bare[bad] ?? token)} is not a hex digit`,
          column + token.length - bare.length + Math.max(bad, 0),
        )
      const isOneByte = bare.length === 1 && bare !== token
      // A long string may be wrapped anywhere, but inside a line an odd group would shift all that follows.
      if (last?.lineIndex === lineIndex) throw fault(lineIndex, 'this group has an odd count of digits', last.column)
      digits += isOneByte ? `0${bare}` : bare
      last = digits.length % 2 === 0 ? undefined : { lineIndex, column }
    }
  }
  if (last !== undefined) throw fault(last.lineIndex, 'the count of digits is odd', last.column)
  return digits
}

/** The column of characters may look like hex too, and only the spacing tells where it starts. */
function digitsOfDumpLine(rest: string, hasColon: boolean): string {
  const [area] = rest.split(hasColon ? / {2}/ : / {3}|\t|\s\|/)
  const groups = area.trim().split(/ +/)
  return (hasColon ? groups : groups.slice(0, BYTES_PER_LINE)).join('')
}

function dumpDigits(lines: readonly string[]): string {
  let [digits, previous, isSqueezed] = ['', '', false]
  let firstOffset: number | undefined
  for (const [index, line] of lines.entries()) {
    if (line.trim() === '') continue
    if (line.trim() === '*') {
      isSqueezed = true
      continue
    }
    const [, offset, rest] = DUMP_LINE.exec(line) ?? BARE_OFFSET.exec(line) ?? []
    if (offset === undefined) throw fault(index, 'it does not start with an offset, as the lines before it do')
    const gap = (parseInt(offset, 16) - (firstOffset ??= parseInt(offset, 16))) * 2 - digits.length
    if (isSqueezed && gap > 0 && digits.length + gap < MOST_BYTES * 2 && gap % previous.length === 0)
      digits += previous.repeat(gap / previous.length)
    else if (gap !== 0)
      throw fault(
        index,
        `its offset is ${offset}, and the bytes before it end at ${(firstOffset + digits.length / 2).toString(16)}`,
      )
    previous = rest === undefined ? '' : digitsOfDumpLine(rest, line.trimStart()[offset.length] === ':')
    if (previous.length % 2 !== 0 || /[^\da-f]/i.test(previous))
      throw fault(index, 'its bytes are not pairs of hex digits')
    digits += previous
    isSqueezed = false
  }
  return digits
}

/** Plain digits with any separators, or the output of xxd, `hexdump -C` or Wireshark. */
export function parseHex(pasted: string): Uint8Array {
  const text = stripVTControlCharacters(pasted).replaceAll('\u00a0', ' ')
  const lines = text.split(/\r\n|[\r\n]/)
  const [, offset] = DUMP_LINE.exec(lines.find((line) => line.trim() !== '') ?? '') ?? []
  // A frame's size with a wide gap after it is not an offset, unless it could start a line of a dump.
  const isDump =
    offset !== undefined &&
    (parseInt(offset, 16) === 0 || text.includes(`${offset}:`) || /^\s*[\da-f]{3}0 {3}/i.test(text))
  return Buffer.from(isDump ? dumpDigits(lines) : plainDigits(lines), 'hex')
}
