import { Fifo } from '../common/fifo.js'
import { allocateFrame } from '../common/spare-frames.js'
import { FrameError, FrameReader } from '../frame/frame-reader.js'

/** What a chunk takes on the heap besides its bytes, so that a flood of tiny ones counts too. */
const CHUNK_OVERHEAD = 128

/** What a client has sent and the server has not begun. Chunks become frames only as frames are asked for. */
export class Inbox {
  /** Without the frame that is being put together, which `maxFrameBytes` bounds. */
  bufferedBytes = 0
  readonly #reader = Object.assign(new FrameReader(), { allocate: allocateFrame })
  readonly #chunks = new Fifo<Uint8Array>()
  readonly #frames = new Fifo<Uint8Array>()
  /** How much of the first chunk the reader has had. */
  #offset = 0
  #failure: FrameError | undefined

  /** The size of the frame that `peek` last found incomplete, or 0 if that is not known. */
  get nextFrameBytes(): number {
    return this.#reader.nextFrameBytes
  }

  push(chunk: Uint8Array): void {
    this.#chunks.push(chunk)
    this.bufferedBytes += chunk.length + CHUNK_OVERHEAD
  }

  /**
   * The next whole frame. It throws once the frames before a bad size are taken. With `limitMayRise`, nothing after that
   * frame is held to `maxFrameBytes`. It takes no more of a frame above `pauseAbove` once it knows the size.
   */
  peek(maxFrameBytes: number, limitMayRise: boolean, pauseAbove: number): Uint8Array | undefined {
    this.#reader.maxFrameBytes = maxFrameBytes
    while (this.#frames.length === 0) {
      if (this.#failure !== undefined) throw this.#failure
      const chunk = this.#chunks.first
      if (chunk === undefined || this.nextFrameBytes > pauseAbove) return undefined
      const start = this.#offset
      const end = limitMayRise ? Math.min(chunk.length, start + this.#reader.bytesWanted) : chunk.length
      this.bufferedBytes -= end - start
      this.#offset = end
      if (end === chunk.length) {
        this.#chunks.shift()
        this.#offset = 0
        this.bufferedBytes -= CHUNK_OVERHEAD
      }
      for (const frame of this.#split(
        end - start === chunk.length ? chunk : chunk.subarray(start, end),
        limitMayRise,
      )) {
        this.#frames.push(frame)
        this.bufferedBytes += frame.length
      }
    }
    return this.#frames.first
  }

  /** Takes the frame that `peek` gave. */
  shift(): void {
    this.bufferedBytes -= this.#frames.shift()!.length
  }

  /** Throws if part of a frame is left. */
  end(): void {
    this.#reader.end()
  }

  #split(bytes: Uint8Array, limitMayRise: boolean): Uint8Array[] {
    try {
      return this.#reader.push(bytes)
    } catch (error) {
      if (!(error instanceof FrameError)) throw error
      const reason = limitMayRise
        ? error.reason.replace(/raise maxFrameBytes.*/, 'no more is read before authentication')
        : error.reason
      // This one is reported, so it goes without the frames, which may hold a password.
      this.#failure = new FrameError(error.code, reason, error.offset, [])
      return error.frames
    }
  }
}
