// A new buffer for each large frame slows a proxy with page faults and collections. So the buffer of a
// frame that only passes through is used again, once the socket has sent it.

import { allocateAlone } from '#platform'

/** From this size on, a frame is never a view into a chunk of a socket. */
const MIN_BYTES = 128 << 10
const MAX_BYTES = 2 << 20
const MAX_SPARES = 4

const spares: ArrayBuffer[] = []
const ownBuffers = /* @__PURE__ */ new WeakSet<ArrayBufferLike>()
const passingFrames = /* @__PURE__ */ new WeakSet<Uint8Array>()

/** Its contents are undefined. */
export function allocateFrame(length: number): Uint8Array {
  if (length < MIN_BYTES || length > MAX_BYTES) return allocateAlone(length)
  const index = spares.findIndex(({ byteLength }) => byteLength >= length && byteLength <= length * 2)
  // The rest of the buffer holds the end of another connection's frame.
  if (index >= 0) return new Uint8Array(spares.splice(index, 1)[0]).fill(0, length).subarray(0, length)
  const frame = allocateAlone(length)
  ownBuffers.add(frame.buffer)
  return frame
}

/** For a frame that is about to be written, and that nothing will read afterwards. */
export function passing<Frame extends Uint8Array | undefined>(frame: Frame): Frame {
  if (frame !== undefined && frame.length >= MIN_BYTES && ownBuffers.has(frame.buffer)) passingFrames.add(frame)
  return frame
}

/** What to call once `bytes` have been sent, if they are a passing frame. */
export function recyclerOf(bytes: Uint8Array): (() => void) | undefined {
  if (bytes.length < MIN_BYTES || !passingFrames.delete(bytes)) return undefined
  return () => {
    if (spares.push(bytes.buffer as ArrayBuffer) > MAX_SPARES) spares.shift()
  }
}
