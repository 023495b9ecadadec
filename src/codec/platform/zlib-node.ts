// What `#zlib` is on Node. `zlib-portable.ts` has the same exports, and says what they mean.

import packages from '#packages'
import { allocate } from '#platform'
import type * as Zlib from 'node:zlib'
import { filledPart, type Inflated } from '../compression/codec.js'
import type { RuntimeZstd } from './zlib-portable.js'

/** With the option `info`, which Node's types do not follow. */
type Inflate = (bytes: Uint8Array, options: Zlib.ZlibOptions) => unknown

interface ZlibWithZstd {
  zstdCompressSync?: (bytes: Uint8Array, options: Zlib.ZlibOptions & { params: Record<number, number> }) => Uint8Array
  zstdDecompressSync: Inflate
}

const ZSTD_LEVEL_PARAMETER = 100
const ZSTD_DEFAULT_LEVEL = 3
const MIN_CHUNK_BYTES = 1024
const MAX_CHUNK_BYTES = 16 << 20
/** Each costs a call into zlib, and writers make one. */
const MAX_MEMBERS_WALKED = 1000

let loaded: (typeof Zlib & ZlibWithZstd) | undefined

/** Loaded at first use, so that a program which compresses nothing does not wait for it. */
function zlib(): typeof Zlib & ZlibWithZstd {
  return (loaded ??= process.getBuiltinModule('node:zlib') as typeof Zlib & ZlibWithZstd)
}

export function crc32(bytes: Uint8Array): number {
  // The package refuses a plain Uint8Array.
  return packages.bufferCrc32().unsigned(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length))
}

/** Output that fits one chunk is not copied again. The spare byte tells Node that nothing more is to come. */
function chunkSizeFor(expectedBytes: number): number {
  return Math.max(MIN_CHUNK_BYTES, Math.min(expectedBytes + 1, MAX_CHUNK_BYTES))
}

/** Records are views, and must not expose Node's pool of buffers, where any code's passwords may lie. */
function unpooled(output: Buffer): Uint8Array {
  const { buffer, length } = output
  if (length >= Buffer.poolSize >>> 1) return filledPart(new Uint8Array(buffer, output.byteOffset), length)
  const content = allocate(length)
  content.set(output)
  return content
}

function inflate(run: Inflate, bytes: Uint8Array, maxBytes: number, expectedBytes: number): Inflated | undefined {
  try {
    const maxOutputLength = Math.max(1, Math.min(maxBytes, 0x7fffffff))
    const chunkSize = chunkSizeFor(Math.min(expectedBytes, maxBytes))
    const { buffer, engine } = run(bytes, { maxOutputLength, chunkSize, info: true }) as {
      buffer: Buffer
      engine: Zlib.Zlib
    }
    return { content: unpooled(buffer), end: engine.bytesWritten }
  } catch (error) {
    if ((error as { code?: string }).code === 'ERR_BUFFER_TOO_LARGE') return undefined
    throw error
  }
}

export function gzip(bytes: Uint8Array, level: number | undefined): Uint8Array {
  return zlib().gzipSync(bytes, { level, chunkSize: chunkSizeFor(bytes.length >> 1) })
}

/** Where the deflate stream starts in the member at `at`, after the optional parts of RFC 1952's header. */
function deflateStart(bytes: Uint8Array, at: number): number {
  const flags = bytes[at + 3]
  let start = at + 10
  if (flags & 0x04) start += 2 + bytes[start] + (bytes[start + 1] << 8)
  for (const text of [0x08, 0x10]) if (flags & text) start = bytes.indexOf(0, start) + 1 || bytes.length
  return flags & 0x02 ? start + 2 : start
}

/** Undefined when the output would pass `maxBytes`. */
function endOfMembers(bytes: Uint8Array, maxBytes: number): number | undefined {
  let at = 0
  for (let count = 0; bytes[at] === 0x1f && bytes[at + 1] === 0x8b && bytes.length - at >= 10; count++) {
    if (count === MAX_MEMBERS_WALKED) return bytes.length
    const start = deflateStart(bytes, at)
    const member = inflate(zlib().inflateRawSync, bytes.subarray(start), maxBytes, 16 << 10)
    if (member === undefined) return undefined
    maxBytes -= member.content.length
    at = start + member.end + 8
  }
  return at
}

export function gunzip(bytes: Uint8Array, maxBytes: number, expectedBytes: number): Inflated | undefined {
  try {
    return inflate(zlib().gunzipSync, bytes, maxBytes, expectedBytes)
  } catch (error) {
    // Java overlooks any bytes after the last member, and Node only those that start with a zero.
    const end = endOfMembers(bytes, maxBytes)
    if (end === undefined) return undefined
    if (end >= bytes.length) throw error
    return inflate(zlib().gunzipSync, bytes.subarray(0, end), maxBytes, expectedBytes)
  }
}

export function gunzipChunks(chunks: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
  // A file that was cut off gives what it has.
  const gunzip = zlib().createGunzip({ finishFlush: zlib().constants.Z_SYNC_FLUSH, chunkSize: 1 << 17 })
  return process.getBuiltinModule('node:stream').pipeline(chunks, gunzip, () => {})
}

export function runtimeZstd(): RuntimeZstd | undefined {
  const { zstdCompressSync, zstdDecompressSync } = zlib()
  if (zstdCompressSync === undefined) return undefined
  return {
    compress(bytes, level = ZSTD_DEFAULT_LEVEL) {
      // Node takes -1 for a parameter that is not set, so the next faster level stands in.
      const params = { [ZSTD_LEVEL_PARAMETER]: level === -1 ? -2 : level }
      return zstdCompressSync(bytes, { params, chunkSize: chunkSizeFor(bytes.length >> 1) })
    },
    decompressFrame: (frame, maxBytes, expectedBytes) =>
      inflate(zstdDecompressSync, frame, maxBytes, expectedBytes)?.content,
  }
}
