// What `#zlib` is on Node. `zlib-portable.ts` has the same exports, and says what they mean.

import packages from '#packages'
import type * as Zlib from 'node:zlib'
import type { RuntimeZstd } from './zlib-portable.js'

type Inflate = (bytes: Uint8Array, options: Zlib.ZlibOptions) => Uint8Array

interface ZlibWithZstd {
  zstdCompressSync?: (bytes: Uint8Array, options: Zlib.ZlibOptions) => Uint8Array
  zstdDecompressSync: Inflate
}

const LEAST_CHUNK_BYTES = 1024
const MOST_CHUNK_BYTES = 16 << 20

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
  return Math.max(LEAST_CHUNK_BYTES, Math.min(expectedBytes + 1, MOST_CHUNK_BYTES))
}

function inflate(run: Inflate, bytes: Uint8Array, maxBytes: number, expectedBytes: number): Uint8Array | undefined {
  try {
    const maxOutputLength = Math.max(1, Math.min(maxBytes, 0x7fffffff))
    return run(bytes, { maxOutputLength, chunkSize: chunkSizeFor(Math.min(expectedBytes, maxBytes)) })
  } catch (error) {
    if ((error as { code?: string }).code === 'ERR_BUFFER_TOO_LARGE') return undefined
    throw error
  }
}

export function gzip(bytes: Uint8Array): Uint8Array {
  return zlib().gzipSync(bytes, { chunkSize: chunkSizeFor(bytes.length >> 1) })
}

export function gunzip(bytes: Uint8Array, maxBytes: number, expectedBytes: number): Uint8Array | undefined {
  return inflate(zlib().gunzipSync, bytes, maxBytes, expectedBytes)
}

export function runtimeZstd(): RuntimeZstd | undefined {
  const { zstdCompressSync, zstdDecompressSync } = zlib()
  if (zstdCompressSync === undefined) return undefined
  return {
    compress: (bytes) => zstdCompressSync(bytes, { chunkSize: chunkSizeFor(bytes.length >> 1) }),
    decompressFrame: (frame, maxBytes, expectedBytes) => inflate(zstdDecompressSync, frame, maxBytes, expectedBytes),
  }
}
