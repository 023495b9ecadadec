// How `decode --explain` shows a frame.

import { isBytes } from '../codec/bytes.js'
import type { DecodeOptions } from '../codec/decode-options.js'
import { BatchWalker } from '../codec/records/batch-walker.js'
import { explainInParts } from '../inspect/explain.js'
import { Utf8Bytes, type Span } from '../inspect/spans.js'
import { recordsOf } from '../log/records.js'
import type { OutputFlags } from './arguments.js'
import type { Asked } from './body-json.js'
import { budget } from './budget.js'
import { asText, jsonText, writeJson } from './json-writer.js'
import { color, isText, print } from './output.js'
import { write } from './stdio.js'

const SHOWN_BYTES = 8
const SHOWN_CHARS = 200
const MAX_PATH_COLUMNS = 60
/** A longer frame is not read twice only to fit the column to its paths. */
const MAX_MEASURED_BYTES = 1 << 16
const MAX_FAULTS = 100

export const hexOf = (bytes: Uint8Array): string => Buffer.from(bytes).toString('hex')

/** Enough of the start to fill a line, even where each character has four bytes. */
function startOfText(bytes: Uint8Array): string {
  return jsonText(asText(bytes.subarray(0, (SHOWN_CHARS + 1) * 4)) as string)
}

export function showData(bytes: Uint8Array | null): string {
  if (bytes === null) return 'null'
  return isText(bytes) ? startOfText(bytes) : `0x${hexOf(bytes.subarray(0, SHOWN_CHARS))}`
}

function showRecords(walker: BatchWalker): string {
  let text = ''
  for (const { key, value } of recordsOf(walker)) {
    text += `${text && ', '}${showData(key)} = ${showData(value)}`
    if (text.length > SHOWN_CHARS) break
  }
  return text
}

export function showValue({ value, word, hidden }: Span): string {
  if (hidden) return String(value)
  if (isBytes(value)) return showData(value.subarray(0, SHOWN_CHARS * 2))
  if (value instanceof Utf8Bytes) return startOfText(value.bytes)
  if (value instanceof BatchWalker) return showRecords(value)
  if (typeof value === 'string') return jsonText(value)
  return word === undefined ? String(value) : `${String(value)} (${word})`
}

export const shortened = (text: string): string =>
  text.length > SHOWN_CHARS ? `${text.slice(0, SHOWN_CHARS)}...` : text

function spanLine(frame: Uint8Array, span: Span, pathWidth: number): string {
  const { path, start, end, hidden, error } = span
  const pairs = hidden
    ? '** '.repeat(3).trim()
    : hexOf(frame.subarray(start, Math.min(end, start + SHOWN_BYTES))).replace(/..(?!$)/g, '$& ')
  return [
    color.dim(String(start).padStart(String(frame.length).length)),
    (end - start > SHOWN_BYTES && !hidden ? `${pairs} +${end - start - SHOWN_BYTES}` : pairs).padEnd(
      SHOWN_BYTES * 3 + 4,
    ),
    (error ? color.red : path.endsWith(')') ? color.dim : color.cyan)(path.padEnd(pathWidth)),
    shortened(showValue(span)),
  ].join('  ')
}

function spanJson({ path, start, end, value, word, hidden, error }: Span): object {
  const json = value instanceof BatchWalker ? recordsOf(value) : value
  return { path, start, end, value: json, word, hidden, error: error?.message }
}

/** Gives what is wrong with the frame. Its first `addedBytes` were not in the input, and are left out. */
export function printExplanation(
  frame: Uint8Array,
  asked: Asked | undefined,
  { json, secrets }: OutputFlags,
  onDeviation: DecodeOptions['onDeviation'],
  addedBytes = 0,
): string[] {
  const common = { lenient: true, ...budget }
  let pathWidth = frame.length > MAX_MEASURED_BYTES ? MAX_PATH_COLUMNS : 0
  if (!json && pathWidth === 0) {
    explainInParts(frame, asked, { ...common, secrets: true }, ({ path, start, end }) => {
      if (end > start) pathWidth = Math.min(MAX_PATH_COLUMNS, Math.max(pathWidth, path.length))
    })
  }
  const faults: string[] = []
  const given = frame.subarray(addedBytes)
  let [spanCount, faultCount] = [0, 0]
  explainInParts(frame, asked, { ...common, secrets, onDeviation }, (found) => {
    if (found.start < addedBytes && !found.error) return
    const span =
      addedBytes === 0 ? found : { ...found, start: Math.max(0, found.start - addedBytes), end: found.end - addedBytes }
    if (span.error && ++faultCount <= MAX_FAULTS) faults.push(span.error.message)
    if (json) {
      write(spanCount++ === 0 ? '[' : ',')
      writeJson(write, spanJson(span))
    } else if (span.end > span.start) write(`${spanLine(given, span, pathWidth)}\n`)
  })
  if (json) print(spanCount === 0 ? '[]' : ']')
  return faultCount > MAX_FAULTS ? [...faults, `${faultCount - MAX_FAULTS} more faults are not shown`] : faults
}
