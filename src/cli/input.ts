// An argument that is the data itself, a file, or `-` for stdin.

import { isAscii } from 'node:buffer'
import { createReadStream, fstatSync, readFileSync, statSync } from 'node:fs'
import type { Readable } from 'node:stream'
import { createScanner, type Node } from 'jsonc-parser'
import { quote } from '../codec/describe.js'
import { textOf } from '../config/settings/properties.js'
import { badJsonAt, parseJsonText } from '../gen/json-text.js'
import { checkBudget } from './budget.js'
import { looksPasted } from './paste.js'
import { UsageError } from './usage-error.js'

const MAX_INPUT_BYTES = 2 ** 31
const FILE_CHUNK_BYTES = 1 << 18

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

function streamOf(argument: string): Readable {
  return argument === '-' ? process.stdin : createReadStream(argument, { highWaterMark: FILE_CHUNK_BYTES })
}

async function* chunksOf(argument: string, stream = streamOf(argument)): AsyncGenerator<Buffer> {
  try {
    yield* stream
  } catch (error) {
    throw fileFault(argument, error)
  }
}

/** A pipe or a device may have no end. */
async function readAll(argument: string, source: AsyncIterable<Buffer> = chunksOf(argument)): Promise<Buffer> {
  const chunks: Buffer[] = []
  let length = 0
  for await (const chunk of source) {
    if ((length += chunk.length) > MAX_INPUT_BYTES) throw fileFault(argument, new Error('it has more than 2 GiB'))
    chunks.push(chunk)
  }
  return Buffer.concat(chunks)
}

/** The parser makes a node of each token, and builds white space and escaped strings a character at a time. */
function jsonTextOf(bytes: Uint8Array): string {
  let heapBytes = bytes.length * (isAscii(bytes) ? 3 : 6)
  for (let at = 0; at < bytes.length; at++)
    heapBytes += bytes[at] === 0x5c ? 100 : bytes[at] <= 0x20 && bytes[at] > 0 ? 32 : 0
  checkBudget('the JSON', heapBytes)
  const text = textOf(bytes)
  const scanner = createScanner(text, true)
  for (scanner.scan(); scanner.getTokenOffset() < text.length; scanner.scan())
    checkBudget('the JSON', (heapBytes += 160))
  return text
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
  const text = isInline ? argument : jsonTextOf(await readAll(argument))
  const { tree, value } = parseJsonText(text, (message) => {
    throw new Error(message)
  })
  refuseRepeatedNames(text, tree)
  return value
}

/** Input that is not read yet, but for its start. Use either `chunks` or `readAll`. */
export interface Input {
  start: Buffer
  /** 0 for a pipe. */
  size: number
  chunks: AsyncIterable<Buffer>
  readAll(): Promise<Buffer>
  /** An open pipe would keep the process alive. */
  close(): void
}

function sizeOf(argument: string): number {
  const stats = argument === '-' ? fstatSync(0) : statSync(argument)
  return stats.isFile() ? stats.size : 0
}

/** `start` has at least `startBytes`, unless the input is shorter. */
export async function openInput(argument: string | undefined, startBytes: number): Promise<Input> {
  if (argument === undefined && process.stdin.isTTY) throw new UsageError('give hex, a file, or - to read stdin')
  const name = argument ?? '-'
  const isInline = name !== '-' && !exists(name) && looksPasted(name)
  const stream = isInline ? undefined : streamOf(name)
  const rest = stream && chunksOf(name, stream)
  let start = Buffer.from(isInline ? name : '')
  while (rest !== undefined && start.length < startBytes) {
    const next = await rest.next()
    if (next.done) break
    start = Buffer.concat([start, next.value])
  }
  const chunks = (async function* () {
    yield start
    yield* rest ?? []
  })()
  return {
    start,
    size: isInline ? 0 : sizeOf(name),
    chunks,
    readAll: () => readAll(name, chunks),
    close: () => stream?.destroy(),
  }
}
