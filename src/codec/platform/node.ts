// What `#platform` is on Node. `portable.ts` has the same exports, and says what they mean.

/** A buffer of its own takes several times as long to allocate as a small frame takes to encode. */
const SLAB_BYTES = 32 << 10
const MAX_BYTES_FROM_SLAB = 4095

/** Node makes the global a getter, which each use would call. */
const NodeBuffer = /* @__PURE__ */ (() => Buffer)()

let slab = /* @__PURE__ */ new ArrayBuffer(0)
let slabAt = SLAB_BYTES
let canShare = true

/** Not from Node's pool of buffers, where any code's passwords may lie. A transfer would detach it under other results. */
function startSlab(): boolean {
  try {
    slab = new ArrayBuffer(SLAB_BYTES)
    process.getBuiltinModule('node:worker_threads').markAsUntransferable(slab)
    slabAt = 0
  } catch {
    // Not every runtime that stands in for Node has that function.
    canShare = false
  }
  return canShare
}

export function allocateAlone(length: number): Uint8Array<ArrayBuffer> {
  if (length <= MAX_BYTES_FROM_SLAB) return new Uint8Array(length)
  const buffer = NodeBuffer.allocUnsafeSlow(length)
  return new Uint8Array(buffer.buffer, buffer.byteOffset, length)
}

export function allocate(length: number): Uint8Array<ArrayBuffer> {
  if (length > MAX_BYTES_FROM_SLAB) return allocateAlone(length)
  if (length >= SLAB_BYTES - slabAt && !(canShare && startSlab())) return allocateAlone(length)
  const bytes = new Uint8Array(slab, slabAt, length)
  slabAt += length
  return bytes
}

export function longUtf8Length(text: string): number {
  return NodeBuffer.byteLength(text)
}

export function afterPromises(callback: () => void): void {
  // A tick that is asked for from a microtask waits for all the others.
  queueMicrotask(() => process.nextTick(callback))
}

function bufferOver(bytes: Uint8Array): Buffer {
  return NodeBuffer.from(bytes.buffer, bytes.byteOffset, bytes.length)
}

export function toBase64(bytes: Uint8Array): string {
  return bufferOver(bytes).toString('base64')
}

export function decodeBase64(text: string, maxBytes: number): Uint8Array | undefined {
  // Node would take the alphabet for URLs too, and read only the low byte of a character outside ASCII.
  if (text.includes('-') || text.includes('_') || NodeBuffer.byteLength(text) !== text.length) return undefined
  const bytes = allocateAlone(maxBytes)
  return bytes.subarray(0, bufferOver(bytes).write(text, 'base64'))
}
