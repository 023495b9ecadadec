// Dumps whose lines start with an offset: od, hexdump, tcpdump, tshark, gdb, strace, OpenSSL and Netty.

import {
  LINE_END,
  PasteError,
  isWholeFrames,
  looksLikeBytes,
  repeatsUnknownAt,
  unreadBytesAt,
  type Reading,
} from './reading.js'
import { ESCAPED } from './strings.js'

interface Row {
  line: number
  offset: string
  hasColon: boolean
  /** Empty in the line that gives only the length. */
  rest: string
  /** The line before this one is `*`, which stands for repeats of the row before that. */
  followsRepeats: boolean
}

interface Layout {
  /** Undefined if the row is not of this layout. */
  bytesOf(row: Row): number[] | undefined
  /** How many bytes of the last row may be padding. */
  padding: number
  /** It looks like a commoner layout, so only whole frames show that it was meant. */
  isRare?: true
}

const ROW = /^(?:\| ?)?(?:0x)?([\da-f]{4,16})(?: <[^>]*>)?([:|]| -(?= ))?([ \t].*|)$/i
const ROW_BYTES = 16
const MAX_BYTES = 128 << 20
/** od's octal and decimal offsets have this many digits, and so has hexdump's hex. */
const OD_OFFSET_DIGITS = 7

function numbers(cells: string[], pattern: RegExp, radix: number): number[] | undefined {
  return cells.every((cell) => pattern.test(cell)) ? cells.map((cell) => parseInt(cell, radix)) : undefined
}

/** `od -z` adds the characters between `>` and `<`. */
const cellsOf = ({ rest }: Row): string[] => rest.split('>', 1)[0].trim().split(/\s+/)

const PREFIXES = { 8: '0o', 10: '', 16: '0x' }

/** The least significant first. Undefined if the number needs more. */
function bytesOfWord(word: bigint, size: number): number[] | undefined {
  if (BigInt.asUintN(size * 8, word) !== word && BigInt.asIntN(size * 8, word) !== word) return undefined
  return Array.from({ length: size }, (_, index) => Number((word >> BigInt(index * 8)) & 0xffn))
}

/** od and hexdump print words in the machine's byte order, which is little-endian wherever Node is common. */
function words(size: number, pattern: RegExp, radix: 8 | 10 | 16, isBigEndian = false): Layout {
  const bytesOf = (row: Row): number[] | undefined => {
    const cells = cellsOf(row)
    if (row.hasColon || !cells.every((cell) => pattern.test(cell))) return undefined
    const parts = cells.map((cell) => bytesOfWord(BigInt(PREFIXES[radix] + cell), size))
    return parts.includes(undefined) ? undefined : parts.flatMap((part) => (isBigEndian ? part!.reverse() : part!))
  }
  return { bytesOf, padding: size - 1 }
}

/** `xxd -e` reverses each group, and sets a short last one to the right of its columns. */
function reversedGroups(size: number): Layout {
  const columns = new RegExp(`.{${size * 2 + 1}}`, 'g')
  const bytesOf = ({ rest, hasColon }: Row): number[] | undefined => {
    if (!hasColon) return undefined
    const bytes: number[] = []
    for (const cell of rest.match(columns) ?? []) {
      if (!/^ +(?:[\da-f]{2})+$/i.test(cell) || bytes.length % size !== 0 || bytes.length === ROW_BYTES) break
      bytes.push(...Buffer.from(cell.trim(), 'hex').reverse())
    }
    return bytes.length > 0 ? bytes : undefined
  }
  return { bytesOf, padding: 0 }
}

const WORD_SIZES = [2, 4, 8]
const hexWord = (size: number): RegExp => new RegExp(`^[\\da-f]{${size * 2}}$`, 'i')

const RARE_LAYOUTS: Layout[] = [
  words(4, hexWord(4), 16),
  words(8, hexWord(8), 16),
  ...WORD_SIZES.map((size) => words(size, hexWord(size), 16, true)),
  words(4, /^[0-7]{11}$/, 8),
  words(8, /^[0-7]{22}$/, 8),
  ...WORD_SIZES.map((size) => words(size, /^-?\d{1,20}$/, 10)),
  ...WORD_SIZES.map(reversedGroups),
].map((layout) => ({ ...layout, isRare: true }))

function hexBytes({ rest }: Row): number[] | undefined {
  const [area] = rest.trim().split(/ {3}|[|>]/, 1)
  // After two spaces the characters may start, and look like hex.
  const most = area.trim().includes('  ') ? ROW_BYTES : undefined
  return numbers(area.trim().split(/[\s-]+/, most), /^(?:0x)?[\da-f]{2}$/i, 16)
}

function hexGroups({ rest, hasColon }: Row): number[] | undefined {
  const digits = rest.trim().split('  ', 1)[0].replaceAll(' ', '')
  return hasColon && digits.length % 2 === 0 && !/[^\da-f]/i.test(digits) ? [...Buffer.from(digits, 'hex')] : undefined
}

/** In `od -c` a cell has four columns, and is blank for a space. */
function characters({ rest }: Row): number[] | undefined {
  const cells = rest.padEnd(ROW_BYTES * 4).match(/.{1,4}/g)!
  const bytes = cells.map((cell) => {
    if (/^ {3}[ -~]$/.test(cell)) return cell.charCodeAt(3)
    if (/^ [0-3][0-7]{2}$/.test(cell)) return parseInt(cell, 8)
    return cell === '  \\0' ? 0 : cell.startsWith('  \\') ? ESCAPED[cell[3]] : undefined
  })
  return bytes.includes(undefined) ? undefined : (bytes as number[])
}

const LAYOUTS: Layout[] = [
  { bytesOf: hexBytes, padding: 0 },
  { bytesOf: hexGroups, padding: 0 },
  words(2, hexWord(2), 16),
  words(2, /^[01][0-7]{5}$/, 8),
  words(2, /^\d{5}$/, 10),
  { bytesOf: (row) => numbers(cellsOf(row), /^[0-3][0-7]{2}$/, 8), padding: 0 },
  { bytesOf: (row) => numbers(cellsOf(row), /^(?:-?[1-9]?\d|-?1\d\d|2[0-4]\d|25[0-5])$/, 10), padding: 0 },
  { bytesOf: characters, padding: ROW_BYTES },
  ...RARE_LAYOUTS,
]

/** Each dump starts at offset 0, or where the first one does. Other lines, such as a packet's summary, are passed over. */
function dumpsIn(text: string): { dumps: Row[][]; cut?: string } {
  const dumps: Row[][] = []
  let cut: string | undefined
  let repeatsAt: number | undefined
  for (const [index, line] of text.split(LINE_END).entries()) {
    if (line.trim() === '') continue
    const [, offset, mark, rest] = ROW.exec(line.trim()) ?? []
    // Four digits and a single space are a group of plain hex, or a year.
    const isRow = offset !== undefined && (offset.length > 4 || mark !== undefined || /^(?: {2}|\t)/.test(rest))
    const isStart = isRow && (/^0+$/.test(offset) || (dumps.length === 0 && mark === ':'))
    if (repeatsAt !== undefined && (!isRow || isStart)) throw repeatsUnknownAt(repeatsAt)
    if (isStart) dumps.push([])
    if (isRow && dumps.length > 0)
      dumps
        .at(-1)!
        .push({ line: index + 1, offset, hasColon: mark === ':', rest, followsRepeats: repeatsAt !== undefined })
    else if (looksLikeBytes(line)) cut ??= unreadBytesAt(index + 1)
    repeatsAt = line.trim() === '*' && dumps.length > 0 ? index + 1 : undefined
  }
  if (repeatsAt !== undefined) throw repeatsUnknownAt(repeatsAt)
  return { dumps, cut }
}

/** Gives the row at which the dump stops making sense, if it does. */
function readRows(rows: Row[], layout: Layout, radix: number, room: number): Uint8Array | Row {
  const parts: Uint8Array[] = []
  const start = parseInt(rows[0].offset, radix)
  let length = 0
  for (const [index, row] of rows.entries()) {
    const gap = parseInt(row.offset, radix) - start - length
    const isEnd = row.rest === '' && index === rows.length - 1
    const last = parts.at(-1) ?? new Uint8Array(0)
    if (row.followsRepeats && gap > 0 && length + gap <= room && last.length > 0 && (isEnd || gap % last.length === 0))
      parts.push(Buffer.alloc(gap, last))
    else if (gap !== 0 && !(isEnd && gap < 0 && -gap <= layout.padding && length + gap >= 0)) return row
    length += gap
    const bytes = isEnd ? [] : layout.bytesOf(row)
    if (bytes === undefined) return row
    parts.push(Uint8Array.from(bytes))
    length += bytes.length
  }
  return Buffer.concat(parts, length)
}

/** Where `*` follows the first row, no two offsets show their radix. */
function refuseUnknownRadix(readings: Reading[]): void {
  if (readings.length < 2) return
  const whole = readings.map(({ pieces }) => Buffer.concat(pieces)).filter(isWholeFrames)
  if (whole.some(({ length }) => length !== whole[0].length))
    throw new PasteError(
      'the offset after * may be octal, decimal or hex, so the count of repeats is not known: print the bytes again with od -v or hexdump -v',
    )
}

export function readDumps(text: string): Reading[] {
  const { dumps, cut } = dumpsIn(text)
  if (dumps.length === 0) return []
  const mayBeOd = dumps[0][0].offset.length === OD_OFFSET_DIGITS
  const radixes = mayBeOd ? [16, 8, 10] : [16, 10]
  let furthest = dumps[0][0]
  const readings = LAYOUTS.flatMap((layout) => {
    const byRadix = radixes.flatMap((radix) => {
      const pieces: Uint8Array[] = []
      let room = MAX_BYTES
      for (const rows of dumps) {
        const piece = readRows(rows, layout, radix, room)
        if (!(piece instanceof Uint8Array)) {
          if (piece.line > furthest.line && !layout.isRare) furthest = piece
          return []
        }
        pieces.push(piece)
        room -= piece.length
      }
      return layout.isRare && !isWholeFrames(Buffer.concat(pieces)) ? [] : [{ pieces, cut }]
    })
    if (mayBeOd) refuseUnknownRadix(byRadix)
    return byRadix
  })
  if (readings.length > 0 || furthest === dumps[0][0]) return readings
  throw new PasteError(
    `bad dump at line ${furthest.line}: its bytes are damaged, or its offset ${furthest.offset} is not where those before it end`,
  )
}
