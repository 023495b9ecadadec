// Hex as people paste it.

import { stripVTControlCharacters } from 'node:util'
import { quote } from '../../codec/describe.js'
import { PasteError, repeatsUnknownAt } from './reading.js'

/** An offset, and then either xxd's colon or the wide gap before single bytes. */
const DUMP_LINE = /^\s*([\da-f]{4,16})(?::[ \t]+|(?: {2,}|\t)(?=[\da-f]{2}(?:\s|$)))(.*)$/i
const BARE_OFFSET = /^\s*([\da-f]{4,16})\s*$/i
/** A run of separated bytes counts as one token, which is far quicker for the commonest form. */
const TOKEN = /((?:[\da-fA-F]{2}[ :]){2,1024})|(?:\\x)?[^\s:,;[\]{}'"\\-]+|\\/g
/** Long text is replaced piece by piece, since one call holds all its matches in memory. */
const PIECE_CHARS = 1 << 16
const PIECE = new RegExp(`[^]{1,${PIECE_CHARS}}`, 'g')
const STYLING_CHARS = '\x1b\x9b\xa0'
const STYLING = new RegExp(`[${STYLING_CHARS}]`)
const STYLED_PIECE = new RegExp(`[^]{1,${PIECE_CHARS}}[^${STYLING_CHARS}]*`, 'g')
const ODD_GROUP = 'this group has an odd count of digits'
const BYTES_PER_LINE = 16
const MAX_BYTES = 128 << 20

function fault(lineIndex: number, reason: string, column?: number): Error {
  return new PasteError(
    `bad hex at line ${lineIndex + 1}${column === undefined ? '' : `, column ${column + 1}`}: ${reason}`,
  )
}

/** Collects digits as bytes, outside the heap. */
class Digits {
  count = 0
  #bytes = Buffer.alloc(0)
  #length = 0
  #pending = ''

  add(digits: string): void {
    this.count += digits.length
    if ((this.#pending += digits).length >= PIECE_CHARS) this.#convert()
  }

  repeat(digits: string, times: number): void {
    this.#convert()
    const length = (digits.length * times) / 2
    this.#reserve(length)
    this.#bytes.fill(digits, this.#length, (this.#length += length), 'hex')
    this.count += length * 2
  }

  toBytes(): Uint8Array {
    this.#convert()
    return this.#bytes.subarray(0, this.#length)
  }

  #convert(): void {
    const length = this.#pending.length >> 1
    this.#reserve(length)
    this.#length += this.#bytes.write(this.#pending, this.#length, length, 'hex')
    this.#pending = this.#pending.slice(length * 2)
  }

  #reserve(length: number): void {
    if (this.#length + length > this.#bytes.length)
      this.#bytes = Buffer.concat([this.#bytes], this.#length * 2 + length)
  }
}

function* linesOf(text: string): Generator<[index: number, line: string]> {
  let [index, start] = [0, 0]
  for (const { 0: ending, index: end } of text.matchAll(/\r\n|[\r\n]|$/g)) {
    if (end > start) yield [index, text.slice(start, end)]
    start = end + ending.length
    index++
  }
}

function readPlain(text: string, digits: Digits): void {
  let last: { lineIndex: number; column: number } | undefined
  for (const [lineIndex, line] of linesOf(text)) {
    if (line === '*') throw repeatsUnknownAt(lineIndex + 1)
    for (const { 0: token, 1: run, index: column } of line.matchAll(TOKEN)) {
      const bare = run?.replace(/[ :]/g, '') ?? token.replace(/^[0\\]x/i, '')
      const bad = bare.search(/[^\da-f]/i)
      if (bad >= 0 || bare === '')
        throw fault(
          lineIndex,
          `${quote(bare[bad] ?? token)} is not a hex digit`,
          column + token.length - bare.length + Math.max(bad, 0),
        )
      const isOneByte = bare.length === 1 && bare !== token
      // A long string may be wrapped anywhere, but inside a line an odd group would shift all that follows.
      if (last?.lineIndex === lineIndex) throw fault(lineIndex, ODD_GROUP, last.column)
      if (last !== undefined && run !== undefined) throw fault(lineIndex, ODD_GROUP, column)
      digits.add(isOneByte ? `0${bare}` : bare)
      last = digits.count % 2 === 0 ? undefined : { lineIndex, column }
    }
  }
  if (last !== undefined) throw fault(last.lineIndex, 'the count of digits is odd', last.column)
}

/** The column of characters may look like hex too, and only the spacing tells where it starts. */
function digitsOfDumpLine(rest: string, hasColon: boolean): string {
  const area = rest.split(hasColon ? / {2}/ : / {3}|\t|\s\|/, 1)[0].trim()
  if (!hasColon) return area.split(/ +/, BYTES_PER_LINE).join('')
  return area.replace(PIECE, (piece) => piece.split(' ').join(''))
}

function readDump(text: string, digits: Digits): void {
  let previous = ''
  let repeatsAt: number | undefined
  let firstOffset: number | undefined
  for (const [index, line] of linesOf(text)) {
    if (line.trim() === '') continue
    if (line.trim() === '*') {
      repeatsAt = index + 1
      continue
    }
    const [, offset, rest] = DUMP_LINE.exec(line) ?? BARE_OFFSET.exec(line) ?? []
    if (offset === undefined) throw fault(index, 'it does not start with an offset, as the lines before it do')
    const gap = (parseInt(offset, 16) - (firstOffset ??= parseInt(offset, 16))) * 2 - digits.count
    if (repeatsAt && gap > 0 && digits.count + gap < MAX_BYTES * 2 && gap % previous.length === 0)
      digits.repeat(previous, gap / previous.length)
    else if (gap !== 0)
      throw fault(
        index,
        `its offset is ${offset}, and the bytes before it end at ${(firstOffset + digits.count / 2).toString(16)}`,
      )
    previous = rest === undefined ? '' : digitsOfDumpLine(rest, line.trimStart()[offset.length] === ':')
    if (previous.length % 2 !== 0 || /[^\da-f]/i.test(previous))
      throw fault(index, 'its bytes are not pairs of hex digits')
    digits.add(previous)
    repeatsAt = undefined
  }
  if (repeatsAt) throw repeatsUnknownAt(repeatsAt)
}

export function withoutStyling(pasted: string): string {
  if (!STYLING.test(pasted)) return pasted
  return pasted.replace(STYLED_PIECE, (piece) => stripVTControlCharacters(piece).split('\u00a0').join(' '))
}

function isDump(text: string): boolean {
  for (const [, line] of linesOf(text)) {
    if (line.trim() === '') continue
    const [, offset] = DUMP_LINE.exec(line) ?? []
    // A frame's size with a wide gap after it is not an offset, unless it could start a line of a dump.
    return (
      offset !== undefined &&
      (parseInt(offset, 16) === 0 || text.includes(`${offset}:`) || /^\s*[\da-f]{3}0 {3}/i.test(text))
    )
  }
  return false
}

/** Plain digits with any separators, or the output of xxd, `hexdump -C` or Wireshark. */
export function parseHex(pasted: string): Uint8Array {
  const [text, digits] = [withoutStyling(pasted), new Digits()]
  if (isDump(text)) readDump(text, digits)
  else readPlain(text, digits)
  return digits.toBytes()
}
