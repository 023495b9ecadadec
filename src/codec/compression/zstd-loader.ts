/**
 * It stands apart because zstd-codec is large, and requires `fs` and `path`.
 * @module kafka-wire/zstd
 */

import type { Zstd } from 'zstd-codec'
import { EncodeError } from '../errors.js'
import { withCommonJsGlobals } from '../platform/commonjs-globals-node.js'
import type { CompressionCodec } from './codec.js'
import { zstdCodec } from './zstd.js'

const DEFAULT_LEVEL = 3
/** zstd-codec has a fixed heap, and aborts when a whole large buffer is copied into it. */
const SLICE_BYTES = 128 << 10
/** The tables of a higher level do not fit that heap either. */
const MAX_LEVEL = 9

let loading: Promise<CompressionCodec> | undefined

function compressWith(zstd: Zstd, bytes: Uint8Array, level = DEFAULT_LEVEL): Uint8Array {
  if (level > MAX_LEVEL) {
    const reason = `the codec of loadZstd has levels up to ${MAX_LEVEL}; from Node 22.15 on, 'zstd' has them all`
    throw new EncodeError('UNSUPPORTED_COMPRESSION', reason, { path: 'compressionLevel' })
  }
  const slices: Uint8Array[] = []
  for (let at = 0; at < bytes.length; at += SLICE_BYTES) slices.push(bytes.subarray(at, at + SLICE_BYTES))
  // A stream does not know its length, so it clears the tables of a long input each time.
  const compressed =
    slices.length === 1
      ? new zstd.Simple().compress(bytes, level)
      : new zstd.Streaming().compressChunks(slices, 64 + (bytes.length >> 2), level)
  if (compressed !== null) return compressed
  throw new EncodeError('UNSUPPORTED_COMPRESSION', `zstd-codec failed on ${bytes.length} bytes`, {
    path: 'compression',
  })
}

async function load(): Promise<CompressionCodec> {
  const { ZstdCodec } = (await import('zstd-codec')).default
  const zstd = await new Promise<Zstd>((resolve) => withCommonJsGlobals(() => ZstdCodec.run(resolve)))
  // Reading stays with the built-in codec: zstd-codec gives no error for a frame that is cut off.
  return {
    name: 'zstd',
    decompress: zstdCodec.decompress,
    compress: (bytes, _magic, level) => compressWith(zstd, bytes, level),
  }
}

/** A codec that writes zstd where the runtime cannot, as on Node 20. Pass it as `compression`. It is loaded once. */
export function loadZstd(): Promise<CompressionCodec> {
  return (loading ??= load())
}
