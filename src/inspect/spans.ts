import { tooManyElements } from '../codec/elements.js'
import { DecodeError } from '../codec/errors.js'

/** What the bytes from `start` up to `end` mean. */
export interface Span {
  /** Such as `topics[0].name`. What the wire has and a body lacks is in brackets: `topics.(count)`. */
  path: string
  start: number
  end: number
  value: unknown
  /** The bytes are or may be a secret, so `value` is `[hidden]`. */
  hidden?: true
  /** What is wrong here. A span of bytes that could not be read has them as its value. */
  error?: DecodeError
}

/** Spans that follow one another with no gap. */
export class Spans {
  readonly list: Span[] = []
  end = 0
  readonly #maxElements: number

  constructor(maxElements: number) {
    this.#maxElements = maxElements
  }

  get isFull(): boolean {
    return this.list.length >= this.#maxElements
  }

  add(path: string, end: number, value: unknown, error?: DecodeError): void {
    if (this.isFull) throw new DecodeError('LIMIT_EXCEEDED', tooManyElements(this.#maxElements), this.end)
    this.list.push({ path, start: this.end, end, value, ...(error && { error }) })
    this.end = end
  }
}

/** For bytes that were checked. */
export function unsignedVarintAt(bytes: Uint8Array, at: number): { value: bigint; end: number } {
  let value = 0n
  for (let shift = 0n; ; shift += 7n) {
    const byte = bytes[at++]
    value |= BigInt(byte & 0x7f) << shift
    if (byte < 0x80) return { value, end: at }
  }
}
