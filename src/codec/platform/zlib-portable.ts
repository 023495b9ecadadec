// What `#zlib` is outside Node.

import { Gunzip, gzipSync, type GzipOptions } from 'fflate'
import { int32LittleEndianAt, join } from '../bytes.js'
import { crcByTables, crcTables } from '../checksums/crc-tables.js'
import type { Inflated } from '../compression/codec.js'

export interface RuntimeZstd {
  compress(bytes: Uint8Array, level: number | undefined): Uint8Array
  /** Undefined when the output would pass `maxBytes`. It may not notice that a frame is cut off. */
  decompressFrame(frame: Uint8Array, maxBytes: number, expectedBytes: number): Uint8Array | undefined
}

const IEEE = 0xedb88320
/** Deflate grows at most about a thousandfold, so a slice of this size passes the limit by 16 MiB at most. */
const MAX_SLICE_BYTES = 16 << 10
/** fflate is twice as fast on dense input while each slice's output stays in the processor's cache. */
const BEST_OUTPUT_BYTES = 256 << 10

const MIN_MEMBER_BYTES = 20

let tables: Int32Array | undefined
let sharedOutput: Uint8Array | undefined

/** zlib's CRC-32, the checksum of magic 0 and 1. */
export function crc32(bytes: Uint8Array): number {
  return crcByTables((tables ??= crcTables(IEEE, 16)), bytes, 0, bytes.length, undefined)
}

export function gzip(bytes: Uint8Array, level: number | undefined): Uint8Array {
  return gzipSync(bytes, { mtime: 0, level: level as GzipOptions['level'] })
}

/**
 * fflate makes a buffer of over 128 KiB for each member, which takes longer than a small one takes to inflate, and its
 * streams have no option for that. It gives copies of what it writes there, and refuses a match before the start.
 */
function reuseOutput(stream: Gunzip): void {
  Reflect.set(stream, 'o', (sharedOutput ??= new Uint8Array(BEST_OUTPUT_BYTES)))
}

/** Undefined when the output would pass `maxBytes`. */
export function gunzip(bytes: Uint8Array, maxBytes: number, _expectedBytes: number): Inflated | undefined {
  const members: Uint8Array[] = []
  let parts: Uint8Array[] = []
  let [length, start] = [0, 0]
  /** fflate reads past a trailer without looking at it, and tells where a member ends only if another follows. */
  const endMember = (latestEnd: number, earliestEnd = latestEnd): boolean => {
    const member = join(parts)
    const crc = crc32(member) | 0
    const isTrailer = (end: number): boolean =>
      int32LittleEndianAt(bytes, end - 8) === crc && int32LittleEndianAt(bytes, end - 4) === member.length
    let end = earliestEnd
    while (end <= latestEnd && !isTrailer(end)) end++
    if (end > latestEnd) return false
    if (member.length > 0) members.push(member)
    ;[parts, start] = [[], end]
    return true
  }
  const damage = (): Error => new Error('cut off, or a wrong checksum or length')
  const stream = new Gunzip((part) => {
    parts.push(part)
    length += part.length
  })
  reuseOutput(stream)
  let isDamaged = false
  stream.onmember = (at) => {
    isDamaged ||= !endMember(at)
    reuseOutput(stream)
  }
  let failure: unknown
  try {
    for (let at = 0; at < bytes.length && !isDamaged;) {
      const end = at + Math.min(MAX_SLICE_BYTES, Math.ceil((BEST_OUTPUT_BYTES * (at + 1)) / (length + 1)))
      stream.push(bytes.subarray(at, (at = end)), end >= bytes.length)
      if (length > maxBytes) return undefined
    }
  } catch (error) {
    failure = error
  }
  // Java overlooks what follows the last member, where fflate wants another.
  const isWhole = failure === undefined && endMember(bytes.length)
  if (isDamaged || !(isWhole || endMember(bytes.length, start + MIN_MEMBER_BYTES))) throw failure ?? damage()
  return { content: join(members), end: start }
}

/** For a file of any length. */
export async function* gunzipChunks(chunks: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
  const { readable, writable } = new DecompressionStream('gzip')
  const [reader, writer] = [readable.getReader(), writable.getWriter()]
  const feed = async (): Promise<void> => {
    for await (const chunk of chunks) await writer.write(chunk.slice())
    await writer.close()
  }
  // The reader then fails with the same error.
  feed().catch((error: unknown) => writer.abort(error).catch(() => {}))
  for (let part; !(part = await reader.read()).done;) yield part.value as Uint8Array
}

/** The runtime's own zstd, where it has one. */
export function runtimeZstd(): RuntimeZstd | undefined {
  return undefined
}
