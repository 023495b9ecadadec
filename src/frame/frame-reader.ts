import { allocateAlone } from '#platform'
import { int32At, viewOf } from '../codec/bytes.js'
import { DecodeError, type KafkaWireErrorCode } from '../codec/errors.js'
import { checkBytes, checkKeys, checkLimit, orDefault } from '../codec/values.js'
import { SIZE_BYTES } from './frame-size.js'

export interface FrameReaderOptions {
  /** The most that a frame's size may say. The default is 100 MiB. */
  maxFrameBytes?: number
}

/** A stream that cannot be split any further. Its offset counts from the start of the stream. */
export class FrameError extends DecodeError {
  /** The good frames that the same chunk completed before the fault. */
  readonly frames: Uint8Array[]

  constructor(code: KafkaWireErrorCode, reason: string, offset: number, frames: Uint8Array[]) {
    super(code, reason, offset)
    this.frames = frames
  }
}

export const DEFAULT_MAX_FRAME_BYTES = 100 << 20
/**
 * A frame gets all its memory at once, so that each byte is copied once. But four bytes alone must not be able to
 * claim 100 MiB, so the memory stays within a multiple of what has arrived.
 */
const MOST_BYTES_PER_BYTE_SEEN = 256
const BYTES_ON_TRUST = 64 << 10

function likelyCause(size: number): string {
  const start = String.fromCharCode(size >>> 24, (size >> 16) & 0xff, (size >> 8) & 0xff, size & 0xff)
  if (size >>> 24 >= 0x14 && size >>> 24 <= 0x17 && ((size >> 16) & 0xff) === 3) {
    return 'this looks like TLS, so one side uses TLS and the other does not'
  }
  if (['HTTP', 'GET ', 'POST', 'PUT ', 'HEAD', 'PRI '].includes(start)) return 'this looks like HTTP, and not Kafka'
  if (size < 0 || /^[ -~]{4}$/.test(start)) return 'the peer does not speak Kafka, or the stream is out of step'
  return 'raise maxFrameBytes if frames this large are expected'
}

/**
 * Splits a byte stream into frames, however it arrives in chunks. A frame that spans chunks is copied as it arrives, so
 * the reader keeps no reference to a chunk. An incomplete frame takes at most 256 times the bytes seen so far, or 64 KiB.
 */
export class FrameReader {
  /** @internal A server raises it once its client has authenticated. */
  maxFrameBytes: number
  /** @internal Gives the memory of a frame that spans chunks. */
  allocate: (length: number) => Uint8Array = allocateAlone
  private readonly sizeBytes = new Uint8Array(SIZE_BYTES)
  /** The start of the next frame. */
  private partial: Uint8Array = this.sizeBytes
  private held = 0
  /** The length of that frame with its size, once the size is known. */
  private wanted = SIZE_BYTES
  private frameOffset = 0
  private failure: FrameError | undefined

  constructor(options: FrameReaderOptions = {}) {
    const { maxFrameBytes } = checkKeys('options', options, ['maxFrameBytes'])
    this.maxFrameBytes = checkLimit('maxFrameBytes', orDefault(maxFrameBytes, DEFAULT_MAX_FRAME_BYTES))
  }

  /** @internal The size of the frame that is being put together, or 0 if it is not known yet. */
  get nextFrameBytes(): number {
    return this.wanted - SIZE_BYTES
  }

  /** @internal How many bytes would complete the next frame, or its size. */
  get bytesWanted(): number {
    return this.wanted - this.held
  }

  /**
   * Gives the frames that `chunk` completes, each with its size. They may be views into `chunk`. After a bad size
   * this throws a `FrameError`, now and at each later call.
   */
  push(chunk: Uint8Array): Uint8Array[] {
    checkBytes('chunk', chunk)
    this.throwIfFailed()
    const frames: Uint8Array[] = []
    let at = 0
    while (at < chunk.length) {
      if (this.held === 0 && chunk.length - at >= SIZE_BYTES) {
        const end = at + this.lengthOf(int32At(chunk, at), frames)
        if (end <= chunk.length) {
          this.emit(viewOf(chunk, at, end), frames)
          at = end
          continue
        }
      }
      at = this.collect(chunk, at, frames)
    }
    return frames
  }

  /** Call this when the stream ends. It throws if part of a frame is left. */
  end(): void {
    this.throwIfFailed()
    if (this.held === 0) return
    const part = this.held < SIZE_BYTES ? "a frame's size" : `a frame of ${this.wanted} bytes`
    throw new FrameError('TRUNCATED', `the stream ended ${this.held} bytes into ${part}`, this.frameOffset, [])
  }

  private collect(chunk: Uint8Array, at: number, frames: Uint8Array[]): number {
    const end = Math.min(chunk.length, at + this.wanted - this.held)
    const held = this.held + end - at
    if (held > this.partial.length) {
      const larger = this.allocate(Math.min(this.wanted, Math.max(BYTES_ON_TRUST, held * MOST_BYTES_PER_BYTE_SEEN)))
      larger.set(this.partial.subarray(0, this.held))
      this.partial = larger
    }
    this.partial.set(chunk.subarray(at, end), this.held)
    this.held = held
    if (held === SIZE_BYTES) this.wanted = this.lengthOf(int32At(this.partial, 0), frames)
    if (held === this.wanted) {
      this.emit(held === SIZE_BYTES ? this.partial.slice() : this.partial, frames)
      this.partial = this.sizeBytes
      this.held = 0
      this.wanted = SIZE_BYTES
    }
    return end
  }

  private emit(frame: Uint8Array, frames: Uint8Array[]): void {
    frames.push(frame)
    this.frameOffset += frame.length
  }

  private lengthOf(size: number, frames: Uint8Array[]): number {
    if (size >= 0 && size <= this.maxFrameBytes) return SIZE_BYTES + size
    const hex = (size >>> 0)
      .toString(16)
      .padStart(8, '0')
      .replace(/..(?!$)/g, '$& ')
    const problem = size < 0 ? 'is negative' : `is above the limit of ${this.maxFrameBytes}`
    const reason = `the frame size ${size} (${hex}) ${problem}: ${likelyCause(size)}`
    throw (this.failure = new FrameError(size < 0 ? 'MALFORMED' : 'LIMIT_EXCEEDED', reason, this.frameOffset, frames))
  }

  private throwIfFailed(): void {
    // The good frames were handed over with the first error, and must not be handled twice.
    if (this.failure) throw new FrameError(this.failure.code, this.failure.reason, this.failure.offset, [])
  }
}
