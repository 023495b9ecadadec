// Data goes to stdout, and all else to stderr. Only a terminal gets colour and borders.

import { isUtf8 } from 'node:buffer'
import { isatty } from 'node:tty'
import Table from 'cli-table3'
import picocolors from 'picocolors'
import { printable } from '../codec/describe.js'
import { asText, partsOf, writeJson } from './json-writer.js'
import { flush, write, writeStderr, type Write } from './stdio.js'

// Reading `process.stdout` makes a pipe non-blocking, which slows the writes to it.
export const color = picocolors.createColors(isatty(1) && process.stdout.hasColors())
const errorColor = picocolors.createColors(isatty(2) && process.stderr.hasColors())

const CLEAR_LINE = '\r\x1b[K'
const PROGRESS_EVERY_MS = 100
let progressAt: number | undefined

/** Shows how far a long job is, on a terminal. Undefined removes the line. */
export function progress(text: string | undefined): void {
  if (text === undefined ? progressAt === undefined : !process.stderr.isTTY) return
  if (text !== undefined && performance.now() - (progressAt ?? -Infinity) < PROGRESS_EVERY_MS) return
  writeStderr(CLEAR_LINE + errorColor.dim(text ?? ''))
  progressAt = text === undefined ? undefined : performance.now()
}

/** The decoders' errors name their options, where the command has a flag. */
export function withFlagHint(text: string): string {
  return text.replace(/max(?:Elements|DecompressedBytes), which is \d+(?![\d;])/, '$&; --max-elements raises it')
}

export function note(text: string): void {
  progress(undefined)
  writeStderr(`${printable(withFlagHint(text))}\n`)
}

/** Reports a failure. The command may go on, and then exits with 1. */
export function complain(text: string): void {
  progress(undefined)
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
