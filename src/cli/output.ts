// Data goes to stdout, and all else to stderr. Only a terminal gets colour and borders.

import { isUtf8 } from 'node:buffer'
import { isatty } from 'node:tty'
import Table from 'cli-table3'
import picocolors from 'picocolors'
import { printable } from '../codec/describe.js'
import { asText, partsOf, writeJson } from './json-writer.js'
import { flush, statusLine, write, writeStderr, type Write } from './stdio.js'

// Reading `process.stdout` makes a pipe non-blocking, which slows the writes to it.
export const color = picocolors.createColors(isatty(1) && process.stdout.hasColors())
const errorColor = picocolors.createColors(isatty(2) && process.stderr.hasColors())

const PROGRESS_EVERY_MS = 100
/** Short work, and work whose output is scrolling by, needs no line of progress. */
const QUIET_MS = 500
const LATEST_DATE = 8.64e15
let progressAt = -Infinity

/** Shows how far a long job is, on a terminal. Undefined removes the line. */
export function progress(text: string | undefined): void {
  if (text === undefined) return writeStderr('')
  if (!isatty(2) || (statusLine.isShown && performance.now() - progressAt < PROGRESS_EVERY_MS)) return
  writeStderr(errorColor.dim(text))
  statusLine.isShown = true
  progressAt = performance.now()
}

/** Call it before a read, which may block, so that what came before is printed first. A pipe's total is 0. */
export function showReadProgress(doneBytes: number, totalBytes: number): void {
  flush()
  if (performance.now() - statusLine.outputAt < QUIET_MS) return
  const percent = Math.floor((doneBytes * 100) / totalBytes)
  progress(totalBytes > 0 ? `${percent}% of ${sizeText(totalBytes)}` : `${sizeText(doneBytes)} read`)
}

export function sizeText(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(1, bytes)) / 10))
  return `${(bytes / 1024 ** power).toFixed(power === 0 ? 0 : 1)} ${['B', 'KiB', 'MiB', 'GiB'][power]}`
}

export { counted } from '../common/counted.js'

export const timeText = (time: bigint): string =>
  time < 0n || time > LATEST_DATE ? String(time) : new Date(Number(time)).toISOString()

/** The decoders' errors name their options, where the command has a flag. */
export function withFlagHint(text: string): string {
  return text.replace(/max(?:Elements|DecompressedBytes), which is \d+(?![\d;])/, '$&; --max-elements raises it')
}

export function note(text: string): void {
  writeStderr(`${printable(withFlagHint(text))}\n`)
}

/** Reports a failure. The command may go on, and then exits with 1. */
export function complain(text: string): void {
  writeStderr(`${errorColor.red('error:')} ${printable(withFlagHint(text))}\n`)
  process.exitCode = 1
}

export function print(text: string): void {
  write(`${text}\n`)
  flush()
}

/** On one line for scripts, and otherwise indented. */
export function printJson(value: unknown, isForScripts: boolean | undefined): void {
  writeJson(write, value, isForScripts ? undefined : color.cyan)
  print('')
}

/** Unlike `printJson`, it leaves the line in the buffer. */
export function writeJsonLine(value: object): void {
  writeJson(write, value)
  write('\n')
}

export function writeHex(write: Write, bytes: Uint8Array): void {
  for (const part of partsOf(bytes)) write(part.toString('hex'))
}

/** Bytes that contain a zero count as binary. */
export function isText(bytes: Uint8Array): boolean {
  return isUtf8(bytes) && !bytes.includes(0)
}

/** Text in quotes, or else hex. */
export function writeData(write: Write, bytes: Uint8Array | null): void {
  if (bytes === null || isText(bytes)) return writeJson(write, bytes && asText(bytes))
  write('0x')
  writeHex(write, bytes)
}

const NO_BORDERS = Object.fromEntries(
  'top top-mid top-left top-right bottom bottom-mid bottom-left bottom-right left left-mid mid mid-mid right right-mid'
    .split(' ')
    .map((part) => [part, '']),
)

/** Cells must be printable already. */
export function printTable(head: string[], rows: string[][]): void {
  const style = { head: [], border: [], compact: true }
  const borderless = {
    chars: { ...NO_BORDERS, middle: '  ' },
    style: { ...style, 'padding-left': 0, 'padding-right': 0 },
  }
  const table = new Table({
    head: head.map((title) => color.bold(title)),
    ...(isatty(1) ? { style } : borderless),
  })
  table.push(...rows)
  print(table.toString().replace(/ +$/gm, ''))
}
