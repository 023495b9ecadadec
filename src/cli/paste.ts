// From what `decode` was given to the bytes that it stands for.

import { isAscii } from 'node:buffer'
import { int32At } from '../codec/bytes.js'
import { fileText } from '../codec/file-text.js'
import { checkBudget, fitsBudget } from './budget.js'
import { inWireOrder } from './pastes/byte-order.js'
import { readDumps } from './pastes/dumps.js'
import { parseHex, withoutStyling } from './pastes/hex.js'
import { listReader } from './pastes/lists.js'
import { completed } from './pastes/missing-start.js'
import { streamsOfPackets, type Stream } from './pastes/packets.js'
import { withoutCommonPrefix, withoutFirstPrefix } from './pastes/prefixes.js'
import { PasteError, isWholeFrames, type Reading, type TextReader } from './pastes/reading.js'
import { readBase64, readHexRuns } from './pastes/runs.js'
import { stringReader } from './pastes/strings.js'

const READERS = {
  hex: [listReader(16), readHexRuns],
  decimal: [listReader(10)],
  octal: [listReader(8)],
  base64: [readBase64],
  string: [stringReader('c')],
  'rust-string': [stringReader('rust')],
  'latin1-string': [stringReader('latin1')],
  dump: [readDumps],
} satisfies Record<string, TextReader[]>

export type Format = keyof typeof READERS
export const FORMATS = Object.keys(READERS) as Format[]

export interface Paste {
  /** One, unless packets of several connections were pasted. */
  streams: Stream[]
  /** What shows that bytes are missing. */
  cut?: string
  warning?: string
}

interface Candidate extends Paste {
  format: Format
  isPackets: boolean
  /** It was picked out of lines that have other text too. */
  isFromLines: boolean
}

/** Unlike `parseHex`, the other readers hold every token, and a pattern's match has to fit into the stack. */
const HEAP_PER_OTHER_CHAR = 64
const MAX_OTHER_CHARS = 8 << 20
/** Kafka's default for `socket.request.max.bytes`. */
const MAX_LIKELY_SIZE = 100 << 20
/** Markdown's fences and quotes, the command that printed the bytes, and the characters that `od -z` adds. */
const DECORATION = /^(?:```[\w-]*$|\$ .*|(?:> )+)| {2}>.{1,64}<$/gm

/** Colours and characters beyond ASCII cost copies of the text. */
function hexTextOf(bytes: Buffer): string {
  const isPlain = isAscii(bytes) && !bytes.includes(0x1b) && !bytes.includes(0)
  checkBudget('the text', bytes.length * (isPlain ? 1 : 6))
  // Node keeps a long Latin-1 string outside the heap.
  return isPlain ? bytes.toString('latin1') : fileText(bytes, (problem) => new PasteError(`the input ${problem}`))
}

/** The size of any frame starts with a control character. Text has none, but for the zeros of UTF-16. */
function isRaw(bytes: Buffer): boolean {
  const isWideText = /^(?:\xff\xfe|\xfe\xff|\0?(?:[\t-\r -~]\0){6})/.test(bytes.toString('latin1', 0, 16))
  return !isWideText && bytes.subarray(0, 4).some((byte) => byte < 0x09 || (byte > 0x0d && byte < 0x1b))
}

/** Whether an argument that names no file is the bytes themselves, and not a mistyped path. */
export function looksPasted(argument: string): boolean {
  if (/^A[A-P][\w+/-]{10,}={0,2}$/.test(argument) || /\n|\\(?:x00|u0000|0\\0)|[[{<(]\s*0[\s,]/.test(argument))
    return true
  if (/^\S*[./]\S*$/.test(argument)) return false
  return /^[\s[{'"]*(\\x|[\da-f]{2}|0x|0[\s,])|[\s=:"'](?:00 ?00|AAA)/i.test(argument)
}

function candidateOf(format: Format, reading: Reading, start: Uint8Array | undefined): Candidate {
  const { cut, skippedLines } = reading
  const pieces = start
    ? reading.pieces.filter(({ length }) => length > 0).map((piece) => completed(start, piece))
    : reading.pieces
  const bytes = pieces.length === 1 ? pieces[0] : Buffer.concat(pieces)
  const packets = start || isWholeFrames(bytes) ? undefined : streamsOfPackets(pieces)
  const warning = skippedLines
    ? `lines, or parts of them, that are not whole frames were skipped: ${skippedLines}`
    : undefined
  const streams = packets?.streams ?? [{ bytes }]
  return {
    format,
    streams,
    cut: cut ?? packets?.cut,
    warning,
    isPackets: packets !== undefined,
    isFromLines: skippedLines !== undefined,
  }
}

const sidesOf = ({ streams }: Paste): Uint8Array[] =>
  streams.flatMap(({ bytes, answers }) => (answers ? [bytes, answers] : [bytes]))
const isWhole = (paste: Paste): boolean => paste.streams.length > 0 && sidesOf(paste).every(isWholeFrames)

function isLikely(paste: Candidate): boolean {
  const size = paste.isPackets ? 1 : int32At(paste.streams[0].bytes, 0)
  return size > 0 && size <= MAX_LIKELY_SIZE
}

/** The first reading of each format that gives other bytes than those before it. */
function distinct(candidates: Candidate[]): Candidate[] {
  const isSame = (a: Candidate, b: Candidate): boolean =>
    a.format === b.format || Buffer.concat(sidesOf(a)).equals(Buffer.concat(sidesOf(b)))
  return candidates.reduce<Candidate[]>((kept, one) => (kept.some((it) => isSame(it, one)) ? kept : [...kept, one]), [])
}

const choiceOf = (candidates: Candidate[]): string => candidates.map(({ format }) => `--format ${format}`).join(' or ')

/** Where all the text is hex, a reading that passes over some of it would hide a frame that is damaged. */
function isPartOf(plainHex: Candidate, other: Candidate): boolean {
  if (!isLikely(plainHex) || other.isPackets || plainHex.isPackets) return false
  const [[all], [part]] = [sidesOf(plainHex), sidesOf(other)]
  return other.format === 'hex' || Buffer.compare(all.subarray(0, part.length), part) === 0
}

/** A frame states its size, so a wrong reading seldom gives whole frames. */
function choose(plainHex: Candidate | undefined, readings: Candidate[]): Paste {
  const others = readings.filter((other) => plainHex === undefined || !isPartOf(plainHex, other))
  const allWhole = others.filter(isWhole)
  // One line of a dump may be a whole frame too.
  const complete = allWhole.filter(({ warning }) => warning === undefined)
  const whole = distinct(complete.length > 0 ? complete : allWhole)
  const likely = distinct(others.filter(isLikely))
  if (plainHex && whole.length === 0 && !likely.some(({ isPackets }) => isPackets)) {
    const rivals = distinct([plainHex, ...likely]).slice(1)
    if (rivals.length === 0) return isLikely(plainHex) ? plainHex : (likely[0] ?? plainHex)
    if (isLikely(plainHex)) return { ...plainHex, warning: `it is read as hex, and may need ${choiceOf(rivals)}` }
  }
  const best = [whole, likely, distinct(others)].find((list) => list.length > 0)!
  if (best.length === 1) return best[0]
  const cut = best[0].cut === undefined ? '' : `is cut off (${best[0].cut}), and `
  throw new PasteError(`the text ${cut}can be read in ${best.length} ways: add ${choiceOf(best)}`)
}

const isTooLong = ({ length }: string): boolean => length > MAX_OTHER_CHARS || !fitsBudget(length * HEAP_PER_OTHER_CHAR)

function readAsGiven(pasted: string, format: Format | undefined, start: Uint8Array | undefined): Paste {
  const isLong = isTooLong(pasted)
  const text = isLong ? pasted : withoutStyling(pasted).replace(DECORATION, '')
  let plainHex: Candidate | undefined
  let fault: string | undefined
  if (format === undefined || format === 'hex' || format === 'dump') {
    let bytes: Uint8Array | undefined
    try {
      bytes = parseHex(text)
    } catch (error) {
      if (!(error instanceof PasteError)) throw error
      fault = error.message
    }
    plainHex = bytes && candidateOf('hex', { pieces: [format === 'hex' ? bytes : inWireOrder(text, bytes)] }, start)
    if (plainHex && isWhole(plainHex)) return plainHex
  }
  if (isLong) {
    if (plainHex) return plainHex
    const remedy = pasted.length > MAX_OTHER_CHARS ? '' : ', unless --max-elements is raised'
    const limit = `text of this length is read only as plain hex, xxd or hexdump -C${remedy}`
    throw new PasteError(fault === undefined ? limit : `${fault}; ${limit}`)
  }
  const faults: string[] = []
  let isDamagedDump = false
  const readings = (format ? [format] : FORMATS).flatMap((name) =>
    READERS[name].flatMap((read) => {
      try {
        // Inside a string, what looks like styling may be data.
        const texts = name.endsWith('string') && pasted !== text ? [pasted, text] : [text]
        return texts.flatMap((each) => read(each, !start)).map((reading) => candidateOf(name, reading, start))
      } catch (error) {
        if (!(error instanceof PasteError)) throw error
        faults.push(error.message)
        isDamagedDump ||= name === 'dump'
        return []
      }
    }),
  )
  // The rows of a damaged dump may each be whole frames.
  const others = readings.filter(({ isFromLines }) => !(isFromLines && isDamagedDump))
  if (others.length > 0 || (plainHex && (isLikely(plainHex) || faults.length === 0))) return choose(plainHex, others)
  const unknown = format ? (fault ?? `the text is not in --format ${format}`) : `${fault}; no other --format reads it`
  throw new PasteError(faults.at(-1) ?? unknown)
}

/** A log's prefix is taken off only if the text does not read well with it. */
export function readText(pasted: string, format?: Format, start?: Uint8Array): Paste {
  const attempt = (text: string | undefined): Paste | PasteError | undefined => {
    try {
      return text === undefined ? undefined : readAsGiven(text, format, start)
    } catch (error) {
      if (error instanceof PasteError) return error
      throw error
    }
  }
  const isPaste = (result: Paste | PasteError | undefined): result is Paste =>
    result !== undefined && !(result instanceof PasteError)
  const isGood = (result: Paste | PasteError | undefined): boolean =>
    isPaste(result) && isWhole(result) && result.cut === undefined && result.warning === undefined
  let result = attempt(pasted)!
  if (!isGood(result) && !isTooLong(pasted)) {
    const text = withoutStyling(pasted)
    const [ofFirst, ofAll] = [withoutFirstPrefix(text), withoutCommonPrefix(text)].map(attempt)
    const hasBytes = isPaste(ofAll) && sidesOf(ofAll).some(({ length }) => length > 0)
    result = [ofFirst, ofAll].find(isGood) ?? (isPaste(result) ? result : (ofFirst ?? (hasBytes ? ofAll : result)))
  }
  if (result instanceof PasteError) throw result
  return result
}

/** With `start`, each message lacks that much of its frame, and is completed with it. */
export function readPaste(given: Buffer, format?: Format, start?: Uint8Array): Paste {
  const paste: Paste = isRaw(given)
    ? { streams: [{ bytes: start ? completed(start, given) : given }] }
    : readText(hexTextOf(given), format, start)
  if (paste.streams.length === 0) throw new PasteError('the packets carry no data')
  if (paste.cut === undefined && paste.streams[0].bytes.length === 0) throw new PasteError('the input is empty')
  return paste
}
