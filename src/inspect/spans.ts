import { tooManyElements } from '../codec/budget.js'
import { DecodeError } from '../codec/errors.js'
import type { Wire } from './wire.js'

/** What the bytes from `start` up to `end` mean. */
export interface Span {
  /** Such as `topics[0].name`. What the wire has and a body lacks is in brackets: `topics.(count)`. */
  path: string
  start: number
  end: number
  value: unknown
  /** What the number in `value` stands for, such as `'write'` or an error's name. A bit field has its words with commas. */
  word?: string
  /** The bytes are or may be a secret, so `value` is `[hidden]`. */
  hidden?: true
  /** What is wrong here. A span of bytes that could not be read has them as its value. */
  error?: DecodeError
}

/** In place of a string that has no limit on its length. */
export class Utf8Bytes {
  readonly bytes: Uint8Array

  constructor(bytes: Uint8Array) {
    this.bytes = bytes
  }
}

export type OnSpan = (span: Span, wire: Wire) => void

/** Emits contiguous spans, and keeps none. */
export class Spans {
  end = 0
  #count = 0
  readonly #maxElements: number
  readonly #onSpan: OnSpan

  constructor(maxElements: number, onSpan: OnSpan) {
    this.#maxElements = maxElements
    this.#onSpan = onSpan
  }

  add(path: string, end: number, value: unknown, wire: Wire, error?: DecodeError): void {
    const start = this.end
    if (this.#count++ >= this.#maxElements)
      throw new DecodeError('LIMIT_EXCEEDED', tooManyElements(this.#maxElements), start)
    this.end = end
    this.#onSpan(error ? { path, start, end, value, error } : { path, start, end, value }, wire)
  }
}

export const TRAILING = '(trailing bytes)'

/** It ends after five bytes at the latest. Bits past the 32nd are dropped, as a lenient reader drops them. */
export function unsignedVarintAt(bytes: Uint8Array, at: number): { value: number; end: number } {
  let value = 0
  for (let shift = 0; ; shift += 7) {
    const byte = bytes[at++]
    value |= (byte & 0x7f) << shift
    if (byte < 0x80 || shift === 28) return { value: value >>> 0, end: at }
  }
}
