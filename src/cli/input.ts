// An argument that is the data itself, a file, or `-` for stdin.

import { isAscii } from 'node:buffer'
import { createReadStream, existsSync, readFileSync } from 'node:fs'
import { Readable } from 'node:stream'
import { createScanner, type Node } from 'jsonc-parser'
import { quote } from '../codec/describe.js'
import { fileText } from '../codec/file-text.js'
import { peekChunks } from '../common/peek-chunks.js'
import { badJsonAt, parseJsonText } from '../gen/json-text.js'
import { UnreadableError, guarded, statsOf } from '../log/file.js'
import { checkBudget } from './budget.js'
import { looksPasted } from './paste.js'
import { UsageError } from './usage-error.js'

const MAX_INPUT_BYTES = 2 ** 31
const FILE_CHUNK_BYTES = 1 << 18

export const readFile = (path: string): Uint8Array => guarded(path, () => readFileSync(path))

function streamOf(argument: string): Readable {
  return argument === '-' ? process.stdin : createReadStream(argument, { highWaterMark: FILE_CHUNK_BYTES })
}

async function* chunksOf(argument: string, stream = streamOf(argument)): AsyncGenerator<Buffer> {
  try {
    yield* stream
  } catch (error) {
    throw new UnreadableError(argument, error)
  }
}

/** A pipe or a device may have no end. */
async function readAll(argument: string, source: AsyncIterable<Uint8Array> = chunksOf(argument)): Promise<Buffer> {
  const chunks: Uint8Array[] = []
  let length = 0
  for await (const chunk of source) {
    if ((length += chunk.length) > MAX_INPUT_BYTES)
      throw new UnreadableError(argument, new Error('it has more than 2 GiB'))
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
  const text = fileText(bytes, (problem) => new Error(`the JSON ${problem}`))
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
  const isInline = /^\s*['"]?[{[]/.test(argument) && !existsSync(argument)
  const text = isInline ? argument : jsonTextOf(await readAll(argument))
  const { tree, value } = parseJsonText(text, (message) => {
    throw new Error(message)
  })
  refuseRepeatedNames(text, tree)
  return value
}

/** Input that is not read yet, but for its start. Use either `chunks` or `readAll`. */
export interface Input {
  /** Undefined unless it is a file that can be read again. */
  path: string | undefined
  start: Uint8Array
  /** 0 for a pipe. */
  size: number
  chunks: AsyncIterable<Uint8Array>
  readAll(): Promise<Buffer>
  /** An open pipe would keep the process alive. */
  close(): void
}

/** `start` has at least `startBytes`, unless the input is shorter. */
export async function openInput(argument: string | undefined, startBytes: number): Promise<Input> {
  if (argument === undefined && process.stdin.isTTY) throw new UsageError('give hex, a file, or - to read stdin')
  const name = argument ?? '-'
  const isInline = name !== '-' && !existsSync(name) && looksPasted(name)
  const stream = isInline ? Readable.from(Buffer.from(name)) : streamOf(name)
  const { start, chunks } = await peekChunks(chunksOf(name, stream), startBytes)
  const stats = isInline ? undefined : statsOf(name === '-' ? 0 : name)
  const size = stats?.isFile() ? stats.size : 0
  const path = size > 0 && name !== '-' ? name : undefined
  return { path, start, size, chunks, readAll: () => readAll(name, chunks), close: () => stream.destroy() }
}
