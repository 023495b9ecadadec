import packages from '#packages'
import { runtimeZstd } from '#zlib'
import { concat, join } from '../bytes.js'
import { EncodeError } from '../errors.js'
import { malformed, tooLarge, withinLimit, type CompressionCodec } from './codec.js'
import { ZSTD_MAGIC, zstdFrames, type ZstdFrame } from './zstd-frames.js'

/** The reference decoder, and so a broker, refuses more. */
const MAX_WINDOW_BYTES = 128 << 20

function decompressPortably(bytes: Uint8Array, frame: ZstdFrame, maxBytes: number): Uint8Array {
  // fzstd allocates the whole window and moves it after each block, so it is told of no more than the frame can use.
  const windowBytes = Math.min(frame.windowBytes, frame.mostBytes, frame.contentSize ?? Infinity)
  if (windowBytes > MAX_WINDOW_BYTES) throw malformed(`a window of ${windowBytes} bytes`, frame.start)
  const windowLog = Math.max(10, Math.ceil(Math.log2(windowBytes)))
  const header = Uint8Array.of(...ZSTD_MAGIC, 0, (windowLog - 10) << 3)

  const blocks: Uint8Array[] = []
  let length = 0
  const { Decompress } = packages.fzstd()
  const stream = new Decompress((block) => {
    if ((length += block.length) > maxBytes) throw tooLarge()
    if (block.length > 0) blocks.push(block)
  })
  stream.push(concat([header, bytes.subarray(frame.blocksStart, frame.blocksEnd)]), true)
  return join(blocks)
}

function decompress(bytes: Uint8Array, maxBytes: number): Uint8Array {
  const runtime = runtimeZstd()
  const contents: Uint8Array[] = []
  for (const frame of zstdFrames(bytes)) {
    const { start, end, contentSize } = frame
    if (Math.max(frame.leastBytes, contentSize ?? 0) > maxBytes) throw tooLarge()
    const expectedBytes = Math.min(frame.mostBytes, contentSize ?? (end - start) * 16)
    const content = runtime
      ? withinLimit(runtime.decompressFrame(bytes.subarray(start, end), maxBytes, expectedBytes))
      : decompressPortably(bytes, frame, maxBytes)
    if (contentSize !== undefined && content.length !== contentSize) {
      throw malformed(`a frame holds ${content.length} bytes, and says ${contentSize}`, start)
    }
    if (content.length > 0) contents.push(content)
    maxBytes -= content.length
  }
  return join(contents)
}

export const zstdCodec: CompressionCodec = {
  name: 'zstd',
  compress(bytes) {
    const runtime = runtimeZstd()
    if (runtime) return runtime.compress(bytes)
    const reason = "this runtime cannot write zstd: pass `compression: await loadZstd()` from 'kafka-wire/zstd'"
    throw new EncodeError('UNSUPPORTED_COMPRESSION', reason, { path: 'compression' })
  },
  decompress,
}
