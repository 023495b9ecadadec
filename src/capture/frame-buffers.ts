// A new buffer for each frame takes much of the time of a summary, which keeps no frame. So the command gives them back.
// Until it first does, each frame has a buffer of just its size, as the library's users expect.

import { allocateAlone } from '#platform'
import type { CapturedExchange } from './events.js'

const MIN_BITS = 7
const MAX_BITS = 20
const MAX_SPARE_BYTES = 16 << 20

/** Buffers of 2^n bytes, by n. */
let spares: ArrayBufferLike[][] | undefined
let spareBytes = 0

const bitsFor = (length: number): number => Math.max(MIN_BITS, 32 - Math.clz32(length - 1))

/** Its contents are undefined. */
export function frameBuffer(length: number): Uint8Array {
  const bits = bitsFor(length)
  if (spares === undefined || bits > MAX_BITS) return allocateAlone(length)
  const spare = spares[bits].pop()
  if (spare !== undefined) spareBytes -= 1 << bits
  return new Uint8Array(spare ?? new ArrayBuffer(1 << bits), 0, length)
}

/** Nothing may read `bytes` afterwards. */
export function releaseBuffer({ buffer, length }: Uint8Array): void {
  const bits = bitsFor(length)
  if (spares === undefined || bits > MAX_BITS || buffer.byteLength !== 1 << bits || spareBytes >= MAX_SPARE_BYTES)
    return
  spares[bits].push(buffer)
  spareBytes += 1 << bits
}

/** Nothing may read the exchange's frames afterwards, or the bytes in its bodies. */
export function releaseFrames({ request, response }: CapturedExchange): void {
  spares ??= Array.from({ length: MAX_BITS + 1 }, () => [])
  releaseBuffer(request.frame)
  if (response) releaseBuffer(response.frame)
}
