// The format of `java.util.Properties`, and the lines that kcat reads in another way.

import { isBytes } from '../../codec/bytes.js'
import { kindOf } from '../../codec/describe.js'
import { invalidValue } from '../../codec/errors.js'
import { fileText } from '../../codec/file-text.js'
import { ConfigError } from './errors.js'
import { literalKeysAmong } from './librdkafka.js'

const ESCAPES: Record<string, string> = { t: '\t', n: '\n', r: '\r', f: '\f' }
const KCAT_KEY = /^[ \t\f]*([\w.]+)[ \t]*=/

/** Java's encoding. It has only control characters where Windows-1252 has `€` and curly quotes. */
function latin1(bytes: Uint8Array): string {
  const text = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('latin1')
  const index = text.split(/\r\n|[\r\n]/).findIndex((line) => !/^\s*[#!]/.test(line) && /[\x80-\x9f]/.test(line))
  if (index < 0) return text
  throw new ConfigError(
    `line ${index + 1} is neither UTF-8 nor Latin-1, and may be Windows-1252: save the file as UTF-8`,
  )
}

function isContinued(line: string): boolean {
  let backslashes = 0
  while (line[line.length - 1 - backslashes] === '\\') backslashes++
  return backslashes % 2 === 1
}

function linesOf(source: string | Uint8Array): string[] {
  if (typeof source !== 'string' && !isBytes(source))
    throw invalidValue('source', `${kindOf(source)} is not a file's text or bytes`)
  const errorOf = (problem: string): Error => new ConfigError(`the file ${problem}`)
  const text = typeof source === 'string' ? source.replace(/^\ufeff/, '') : fileText(source, errorOf, latin1)
  return text.replace(/(?<!\r)\n$|\r$/, '').split(/\r\n|[\r\n]/)
}

/** Gives Java's spelling of a line of kcat's, where a backslash stands for itself unless `:` or `=` follows. */
function escapedForJava(line: string): string {
  return line.replace(/(\\+)([:=]?)/g, (_, backslashes: string, next: string) => next || backslashes.repeat(2))
}

/** Each entry with its continuations joined, and the number of the line on which it starts. */
function* entriesOf(lines: string[], literalKeys: ReadonlySet<string>): Generator<[entry: string, lineNumber: number]> {
  let [entry, start] = ['', 0]
  for (const [index, indented] of lines.entries()) {
    let line = indented.replace(/^[ \t\f]+/, '')
    if (entry === '') {
      if (line === '' || line[0] === '#' || line[0] === '!') continue
      start = index + 1
      if (literalKeys.has(KCAT_KEY.exec(line)?.[1] ?? '')) line = escapedForJava(line)
    }
    const goesOn = isContinued(line)
    entry += goesOn ? line.slice(0, -1) : line
    if (goesOn && index < lines.length - 1) continue
    yield [entry, start]
    entry = ''
  }
}

function unescape(text: string, lineNumber: number): string {
  return text.replace(/\\(u[\da-fA-F]{4}|.)/gs, (_, escape: string) => {
    if (escape.length > 1) return String.fromCharCode(parseInt(escape.slice(1), 16))
    if (escape !== 'u') return ESCAPES[escape] ?? escape
    throw new ConfigError(
      `line ${lineNumber}: \\u needs four hex digits; in a Windows path, write / or \\\\ for each \\`,
    )
  })
}

function keyLengthOf(entry: string): number {
  let length = 0
  while (length < entry.length && !'=: \t\f'.includes(entry[length])) length += entry[length] === '\\' ? 2 : 1
  return length
}

function propertiesOf(lines: string[], literalKeys: ReadonlySet<string>): Map<string, string> {
  const properties = new Map<string, string>()
  for (const [entry, lineNumber] of entriesOf(lines, literalKeys)) {
    const keyLength = keyLengthOf(entry)
    const value = entry.slice(keyLength).replace(/^[ \t\f]*[=:]?[ \t\f]*/, '')
    properties.set(unescape(entry.slice(0, keyLength), lineNumber), unescape(value, lineNumber))
  }
  return properties
}

/**
 * Reads a `.properties` file as Java does. Bytes may be UTF-8, Latin-1, or UTF-16 with a byte-order mark. Of a key that
 * stands twice, the last counts.
 */
export function parseProperties(source: string | Uint8Array): Map<string, string> {
  return propertiesOf(linesOf(source), new Set())
}

/** Reads a client's file, which may be Java's or kcat's. */
export function parseSettings(source: string | Uint8Array): Map<string, string> {
  const lines = linesOf(source)
  return propertiesOf(lines, literalKeysAmong(lines.flatMap((line) => KCAT_KEY.exec(line)?.[1] ?? [])))
}
