import { runtimeZstd } from '#zlib'
import { concat } from '../codec/bytes.js'
import { codecToWrite } from '../codec/compression/built-in.js'
import type { CompressionName, Compressor } from '../codec/compression/codec.js'
import { MAX_BLOCK_BYTES, RAW_BLOCK, ZSTD_MAGIC } from '../codec/compression/zstd-frames.js'

/** No content size or checksum, and a window of one block. */
const ZSTD_FRAME_FLAGS = [0x00, 0x38]

/** A valid zstd frame that compresses nothing. */
function storedZstd(content: Uint8Array): Uint8Array {
  const parts: Uint8Array[] = [Uint8Array.of(...ZSTD_MAGIC, ...ZSTD_FRAME_FLAGS)]
  for (let at = 0, isLast = false; !isLast; at += MAX_BLOCK_BYTES) {
    const block = content.subarray(at, at + MAX_BLOCK_BYTES)
    isLast = at + block.length === content.length
    const header = (block.length << 3) | (RAW_BLOCK << 1) | Number(isLast)
    parts.push(Uint8Array.of(header, header >> 8, header >> 16), block)
  }
  return concat(parts)
}

/** Gives a batch's own codec again, also on a runtime that has no compressor for zstd. */
export function recompressorOf(name: CompressionName): Compressor | undefined {
  return name === 'zstd' && !runtimeZstd() ? { name, compress: storedZstd } : codecToWrite(name)
}
