import { join } from '../codec/bytes.js'
import { waitAtMost } from '../common/timers.js'
import type { Transport } from './transport.js'

/** Small frames are joined up to this size, since a copy costs less than a write for each. */
const JOINED_BYTES = 16 << 10
/** Past this much in one system call, another costs nothing that counts. */
const GATHERED_BYTES = 1 << 20

type WriteAll = (parts: Uint8Array[]) => ReturnType<Transport['write']>

/**
 * For a `write` whose transport can send several arrays in one system call. It goes by the function, so that a transport
 * which wraps another's `write` still sees every byte.
 */
export const gatheringWrites = /* @__PURE__ */ new WeakMap<Transport['write'], WriteAll>()

function takeJoined(poll: () => Uint8Array | undefined): Uint8Array | undefined {
  const frames: Uint8Array[] = []
  for (let frame, length = 0; length < JOINED_BYTES && (frame = poll()) !== undefined; length += frame.length)
    frames.push(frame)
  return frames.length === 0 ? undefined : join(frames)
}

function takeGathered(first: Uint8Array, poll: () => Uint8Array | undefined): Uint8Array[] {
  const parts = [first]
  for (let part, length = first.length; length < GATHERED_BYTES && (part = takeJoined(poll)); length += part.length)
    parts.push(part)
  return parts
}

/** Moves frames to a transport while it has room. Every socket of a client, a server or a proxy has one. */
export abstract class Pump {
  protected readonly transport: Transport
  protected isFull = false
  readonly #defer: (run: () => void) => void
  #isPumping = false
  #isQueued = false
  #isPaused = false

  constructor(transport: Transport, defer = (run: () => void) => queueMicrotask(run)) {
    this.transport = transport
    this.#defer = defer
  }

  /** Passes what is ready to `writeFrom`. */
  protected abstract drain(): void
  protected abstract afterPump(): void
  /** The transport has ended or failed. This may come more than once. */
  protected abstract onLost(error: unknown): void

  /** Backpressure: the transport reads nothing while it is paused. */
  setPaused(isPaused: boolean): void {
    if (isPaused === this.#isPaused) return
    this.#isPaused = isPaused
    try {
      this.transport[isPaused ? 'pause' : 'resume']?.()
    } catch (error) {
      this.lose(error)
    }
  }

  protected pump(): void {
    // A transport may answer inside `write`, and a listener may make a request.
    if (this.#isPumping) return this.queuePump()
    this.#isPumping = true
    this.drain()
    this.#isPumping = false
    this.afterPump()
  }

  /** The frames of one turn of the event loop share a write. */
  protected readonly queuePump = (): void => {
    if (this.#isQueued) return
    this.#isQueued = true
    this.#defer(() => {
      this.#isQueued = false
      this.pump()
    })
  }

  protected readonly lose = (error?: unknown): void => {
    this.onLost(error)
    this.pump()
  }

  /** Takes frames from `poll` until it has none, or the transport is full. */
  protected writeFrom(poll: () => Uint8Array | undefined): void {
    try {
      for (let bytes; !this.isFull && (bytes = takeJoined(poll)) !== undefined;) {
        const writeAll = bytes.length >= JOINED_BYTES && gatheringWrites.get(this.transport.write)
        const room = writeAll ? writeAll(takeGathered(bytes, poll)) : this.transport.write(bytes)
        // `instanceof` would miss a library's promise, and that of another realm, as under Jest.
        if (typeof room?.then !== 'function') continue
        this.isFull = true
        room.then(() => {
          this.isFull = false
          this.pump()
        }, this.lose)
      }
    } catch (error) {
      this.onLost(error)
    }
  }

  /** Waits until all that was written has left. It never rejects. */
  protected flush(timeoutMs: number, signal?: AbortSignal): Promise<void> {
    return waitAtMost(timeoutMs, signal, (async () => this.transport.flush?.())())
  }
}
