import { viewOf } from '../codec/bytes.js'

const NO_BYTES = /* @__PURE__ */ new Uint8Array(0)

/** Bytes that are in no frame yet, with the time and the bounds of the chunks that they came in. */
export class UnreadBytes {
  /** The unread ones are from `start` to `end`. No byte before `end` is ever overwritten, so views stay valid. */
  bytes: Uint8Array = NO_BYTES
  start = 0
  end = 0
  #isBorrowed = false
  /** How many bytes of the stream came before `bytes[0]`. */
  #base = 0
  #chunks: { start: number; end: number; time: number }[] = []
  #first = 0

  get length(): number {
    return this.end - this.start
  }

  /** When the first unread byte came. */
  get time(): number {
    return this.#chunks[this.#first].time
  }

  get startsChunk(): boolean {
    return this.#chunks[this.#first].start === this.#base + this.start
  }

  /** Takes `chunk` from `from` on. It may borrow it until `keep`. */
  append(chunk: Uint8Array, from: number, time: number): void {
    const length = chunk.length - from
    if (this.length === 0) {
      this.bytes = chunk
      this.start = this.end = from
      this.#isBorrowed = true
    } else {
      if (this.end + length > this.bytes.length) this.#moveTo(Math.max(this.length + length, this.length * 2))
      this.bytes.set(viewOf(chunk, from, chunk.length), this.end)
    }
    const start = this.#base + this.end - from
    const bounds = { start, end: start + chunk.length, time }
    if (this.length === 0) this.#chunks = [bounds]
    else this.#chunks.push(bounds)
    this.end += length
  }

  keep(): void {
    if (this.length > 0 && (this.#isBorrowed || this.length * 4 < this.bytes.length)) this.#moveTo(this.length)
  }

  peek(length: number): Uint8Array {
    return viewOf(this.bytes, this.start, Math.min(this.end, this.start + length))
  }

  /** Passes over one or more bytes, and gives the time of the last. */
  advance(length: number): number {
    this.start += length
    const position = this.#base + this.start
    while (this.#chunks[this.#first].end < position) this.#first++
    const { end, time } = this.#chunks[this.#first]
    if (end === position) this.#first++
    if (this.length === 0) {
      this.bytes = NO_BYTES
      this.start = this.end = this.#first = this.#base = 0
    }
    return time
  }

  #moveTo(capacity: number): void {
    const bytes = new Uint8Array(capacity)
    bytes.set(this.peek(this.length))
    this.#base += this.start
    this.end = this.length
    this.start = 0
    this.bytes = bytes
    this.#isBorrowed = false
    this.#chunks = this.#chunks.slice(this.#first)
    this.#first = 0
  }
}
