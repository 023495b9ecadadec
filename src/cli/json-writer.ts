// JSON in parts, so that no value has to fit into one string.

import { isBytes } from '../codec/bytes.js'
import { lenientUtf8At } from '../codec/utf8.js'
import { Utf8Bytes } from '../inspect/spans.js'
import type { Write } from './stdio.js'

/** A multiple of three, so that parts of base64 need no padding. */
const PART_BYTES = 3 << 14

export function* partsOf(bytes: Uint8Array): Generator<Buffer> {
  for (let at = 0; at < bytes.length; at += PART_BYTES)
    yield Buffer.from(bytes.buffer, bytes.byteOffset + at, Math.min(PART_BYTES, bytes.length - at))
}

/** What `writeJson` writes as a string. Bytes that are not UTF-8 become U+FFFD. */
export function asText(bytes: Uint8Array): string | Utf8Bytes {
  return bytes.length > PART_BYTES ? new Utf8Bytes(bytes) : lenientUtf8At(bytes, 0, bytes.length)
}

/** A list whose items are converted only as `writeJson` writes them. */
export function* mapLazily<Item>(items: Iterable<Item>, convert: (item: Item) => unknown): Generator<unknown> {
  for (const item of items) yield convert(item)
}

/** `JSON.stringify` leaves some control characters as they are. */
export function jsonText(value: string | number | boolean | bigint | null): string {
  const text = JSON.stringify(typeof value === 'bigint' ? String(value) : value)
  const escapeUnit = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`
  return /[^ -~]/.test(text)
    ? text.replace(/[\x7f-\x9f\p{Cf}\p{Zl}\p{Zp}]/gu, (char) => char.split('').map(escapeUnit).join(''))
    : text
}

function writeLongString(write: Write, value: string | Utf8Bytes | Uint8Array): void {
  const writePart = (text: string): void => write(jsonText(text).slice(1, -1))
  write('"')
  if (typeof value === 'string')
    for (let at = 0; at < value.length; at += PART_BYTES) writePart(value.slice(at, at + PART_BYTES))
  else if (isBytes(value)) for (const part of partsOf(value)) write(part.toString('base64'))
  else {
    const decoder = new TextDecoder('utf-8', { ignoreBOM: true })
    for (const part of partsOf(value.bytes)) writePart(decoder.decode(part, { stream: true }))
    writePart(decoder.decode())
  }
  write('"')
}

/**
 * Writes what `JSON.stringify` would, with a `bigint` as a string, bytes as base64, and any iterable as an array.
 * With `paintKey` it is indented, for people.
 */
export function writeJson(write: Write, value: unknown, paintKey?: (key: string) => string, margin = '\n'): void {
  if (isBytes(value) || value instanceof Utf8Bytes || (typeof value === 'string' && value.length > PART_BYTES))
    return writeLongString(write, value)
  if (typeof value !== 'object' || value === null) return write(jsonText((value ?? null) as string | null))
  const inner = paintKey ? `${margin}  ` : ''
  const isList = Symbol.iterator in value
  let before = isList ? '[' : '{'
  if (isList) {
    for (const item of value as Iterable<unknown>) {
      write(before + inner)
      writeJson(write, item, paintKey, inner)
      before = ','
    }
  } else {
    for (const [key, item] of Object.entries(value)) {
      if (item === undefined) continue
      write(before + inner + (paintKey ? `${paintKey(jsonText(key))}: ` : `${jsonText(key)}:`))
      writeJson(write, item, paintKey, inner)
      before = ','
    }
  }
  write((before !== ',' ? before : paintKey ? margin : '') + (isList ? ']' : '}'))
}
