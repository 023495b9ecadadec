// An argument that is the data itself, a file, or `-` for stdin.

import { readFileSync, statSync } from 'node:fs'
import { buffer } from 'node:stream/consumers'
import type { Node } from 'jsonc-parser'
import { quote } from '../codec/describe.js'
import { textOf } from '../config/properties.js'
import { badJsonAt, parseJsonText } from '../gen/json-text.js'
import { parseHex } from './hex.js'
import { UsageError } from './usage-error.js'

const FILE_FAULTS: Record<string, string> = {
  ENOENT: 'no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission denied',
}

export function fileFault(path: string, error: unknown): Error {
  const { code = '', message } = error as NodeJS.ErrnoException
  return new Error(`cannot read ${quote(path, 200)}: ${FILE_FAULTS[code] ?? (code || message)}`)
}

export function readFile(path: string): Uint8Array {
  try {
    return readFileSync(path)
  } catch (error) {
    throw fileFault(path, error)
  }
}

function exists(path: string): boolean {
  try {
    return statSync(path) !== undefined
  } catch {
    return false
  }
}

function read(argument: string): Promise<Uint8Array> | Uint8Array {
  return argument === '-' ? buffer(process.stdin) : readFile(argument)
}

function refuseRepeatedNames(text: string, node: Node): void {
  const names = new Set<unknown>()
  for (const child of node.children ?? []) {
    const name: unknown = child.type === 'property' ? child.children![0].value : child
    if (names.has(name)) throw new Error(badJsonAt(text, child.offset, `${quote(String(name))} comes twice`))
    names.add(name)
    refuseRepeatedNames(text, child)
  }
}

export async function readJson(argument = '{}'): Promise<unknown> {
  const isInline = /^\s*['"]?[{[]/.test(argument) && !exists(argument)
  const text = isInline ? argument : textOf(await read(argument))
  const { tree, value } = parseJsonText(text, (message) => {
    throw new Error(message)
  })
  refuseRepeatedNames(text, tree)
  return value
}

/** Hex has no control characters, and the size of any frame starts with one. */
function isRaw(bytes: Uint8Array): boolean {
  const hasUtf16Mark = (bytes[0] === 0xff && bytes[1] === 0xfe) || (bytes[0] === 0xfe && bytes[1] === 0xff)
  const isUtf16 = hasUtf16Mark || (bytes[0] >= 0x20 && bytes[1] === 0 && bytes[3] === 0)
  return !isUtf16 && bytes.subarray(0, 4).some((byte) => byte < 0x09 || (byte > 0x0d && byte < 0x1b))
}

export async function readBytes(argument: string | undefined): Promise<Uint8Array> {
  if (argument === undefined && process.stdin.isTTY) throw new UsageError('give hex, a file, or - to read stdin')
  const isInline =
    argument !== undefined &&
    argument !== '-' &&
    !exists(argument) &&
    /^[\s[{'"]*(\\x|[\da-f]{2}|0x)/i.test(argument) &&
    !/^\S*[./]\S*$/.test(argument)
  const given = isInline ? Buffer.from(argument) : await read(argument ?? '-')
  const bytes = isRaw(given) ? given : parseHex(textOf(given))
  if (bytes.length === 0) throw new Error('the input is empty')
  return bytes
}
