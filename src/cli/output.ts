// Data goes to stdout, and all else to stderr. Only a terminal gets colour and borders.

import { once } from 'node:events'
import Table from 'cli-table3'
import picocolors from 'picocolors'
import { isBytes } from '../codec/bytes.js'
import { printable } from '../codec/describe.js'
import { strictUtf8At } from '../codec/utf8.js'
import { toBase64 } from '../codec/base64.js'

const colorsOf = (stream: NodeJS.WriteStream): ReturnType<typeof picocolors.createColors> =>
  picocolors.createColors(stream.isTTY === true && stream.hasColors())

export const color = colorsOf(process.stdout)
const errorColor = colorsOf(process.stderr)

const CLEAR_LINE = '\r\x1b[K'
const PROGRESS_EVERY_MS = 100
let progressAt: number | undefined

/** Shows how far a long job is, on a terminal. Undefined removes the line. */
export function progress(text: string | undefined): void {
  if (!process.stderr.isTTY || (text === undefined && progressAt === undefined)) return
  if (text !== undefined && performance.now() - (progressAt ?? -Infinity) < PROGRESS_EVERY_MS) return
  process.stderr.write(CLEAR_LINE + errorColor.dim(text ?? ''))
  progressAt = text === undefined ? undefined : performance.now()
}

export function note(text: string): void {
  progress(undefined)
  process.stderr.write(`${printable(text)}\n`)
}

/** Reports a failure. The command may go on, and then exits with 1. */
export function complain(text: string): void {
  progress(undefined)
  process.stderr.write(`${errorColor.red('error:')} ${printable(text)}\n`)
  process.exitCode = 1
}

/** Await it in a loop, so that a slow reader does not make the output pile up. */
export async function print(text: string): Promise<void> {
  if (!process.stdout.write(`${text}\n`)) await once(process.stdout, 'drain')
}

/** `JSON.stringify` leaves some control characters as they are. */
export function jsonText(value: unknown, indent = 0): string {
  const text = JSON.stringify(
    value,
    function (this: Record<string, unknown>, key, converted: unknown) {
      return isBytes(this[key]) ? toBase64(this[key]) : typeof converted === 'bigint' ? String(converted) : converted
    },
    indent,
  )
  const escapeUnit = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`
  return /[^\n -~]/.test(text)
    ? text.replace(/[\x7f-\x9f\p{Cf}\p{Zl}\p{Zp}]/gu, (char) => char.split('').map(escapeUnit).join(''))
    : text
}

/** On one line for scripts, and otherwise indented. */
export function printJson(value: unknown, isForScripts: boolean | undefined): Promise<void> {
  const text = jsonText(value, isForScripts ? 0 : 2)
  return print(
    isForScripts
      ? text
      : text.replace(/^( *)("\w+"):/gm, (_, indent: string, key: string) => `${indent}${color.cyan(key)}:`),
  )
}

export function hexOf(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('hex')
}

/** Undefined for bytes that are not UTF-8, or that no one would call text. */
export function textIn(bytes: Uint8Array): string | undefined {
  const text = strictUtf8At(bytes, 0, bytes.length)
  return text === undefined || text.includes('\0') ? undefined : text
}

/** Text in quotes, or else hex. */
export function showData(bytes: Uint8Array | null): string {
  if (bytes === null) return 'null'
  const text = textIn(bytes)
  return text === undefined ? `0x${hexOf(bytes)}` : jsonText(text)
}

const NO_BORDERS = Object.fromEntries(
  'top top-mid top-left top-right bottom bottom-mid bottom-left bottom-right left left-mid mid mid-mid right right-mid'
    .split(' ')
    .map((part) => [part, '']),
)

/** Cells must be printable already. */
export function printTable(head: string[], rows: string[][]): Promise<void> {
  const style = { head: [], border: [], compact: true }
  const borderless = {
    chars: { ...NO_BORDERS, middle: '  ' },
    style: { ...style, 'padding-left': 0, 'padding-right': 0 },
  }
  const table = new Table({
    head: head.map((title) => color.bold(title)),
    ...(process.stdout.isTTY ? { style } : borderless),
  })
  table.push(...rows)
  return print(table.toString().replace(/ +$/gm, ''))
}
