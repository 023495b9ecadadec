// Splits one direction's bytes into frames, and finds the next frame when it has lost its place.

import { int32At, viewOf } from '../codec/bytes.js'
import { SIZE_BYTES } from '../frame/frame-size.js'
import type { ConversationEvent } from './events.js'
import { frameBuffer, releaseBuffer } from './frame-buffers.js'
import { UnreadBytes } from './unread-bytes.js'

export interface RawFrame {
  /** Up to the first byte that is missing, in a buffer of its own. */
  frame: Uint8Array
  size: number
  time: number
  wasSearched: boolean
}

export type Skipped = Omit<Extract<ConversationEvent, { type: 'skipped' }>, 'type' | 'from'>

/** What the frames of a direction look like, and where they go. `start` is a frame's first bytes, or all of them. */
export interface Framing {
  /** How many bytes `fits` and `mayStart` look at. */
  readonly headBytes: number
  /** Whether a stream that begins so is of this kind. Undefined while that takes more bytes. */
  opens(start: Uint8Array, isAll: boolean): boolean | undefined
  /** Whether a frame is there, at a place where one is due. */
  fits(bytes: Uint8Array, at: number, end: number): boolean
  /** A quick and stricter test, for a search. */
  mayStart(bytes: Uint8Array, at: number): boolean
  /** The thorough test, for what passed `mayStart`. */
  reads(start: Uint8Array, size: number, startsChunk: boolean): boolean
  /** Whether to take a frame that passed `reads`, though its end is missing. */
  vouchesFor(start: Uint8Array): boolean
  /** Whether a whole frame that passed `reads` may still be part of a record, unless something else confirms it. */
  readonly mayBeQuoted: boolean
  /** The place of a frame is now known. */
  onPlace(): void
  onFrame(frame: RawFrame): void
  /** A frame may have been missed. */
  onLoss(): void
  onSkipped(skipped: Skipped): void
}

interface Incoming {
  bytes: Uint8Array
  held: number
  /** The most that is kept. After a gap, it is what was held by then. */
  limit: number
  /** Bytes that have passed, seen or missing. */
  passed: number
  missing: number
  size: number
  firstTime: number
  time: number
  wasSearched: boolean
}

/** What is kept of a frame that is above the limit, and of a side that waits to be known as the server's. */
const FEW_BYTES = 64 * 1024
/** A frame's room grows by this factor, so a false size reserves little, and a true one costs few copies. */
const GROWTH = 16
/** A search may decode this many bytes for each that it is given, which keeps its time linear. */
const SEARCH_CREDIT = 8
const COST_OF_A_TRY = 1024
/** A stream that shows no request in so many bytes is likely not Kafka's, so then only the starts of packets are tried. */
const MAX_BYTES_SEARCHED = 2 << 20
/** The first byte of a size of 128 MiB. Brokers refuse requests above 100 MiB by default. */
const UNLIKELY_SIZE_BYTE = 8

/** What comes after the unread bytes. An `answer` is the other side's response to them. */
type Next = 'bytes' | 'gap' | 'end' | 'answer'

function isLast(next: Next): boolean {
  return next === 'gap' || next === 'end'
}

function copyOf(bytes: Uint8Array): Uint8Array {
  const copy = frameBuffer(bytes.length)
  copy.set(bytes)
  return copy
}

export class Direction {
  /** `waiting` is for a side that did not open with a request, until the other side does. */
  #state: 'opening' | 'waiting' | 'framing' | 'searching' | 'ended'
  #framing: Framing
  readonly #maxFrameBytes: number
  readonly #unread = new UnreadBytes()
  #incoming: Incoming | undefined
  #skipped: Skipped | undefined
  #reason: Skipped['reason'] = 'MID_STREAM'
  #credit = 64 * COST_OF_A_TRY
  /** How many unread bytes make it worth testing the same place again. */
  #retryAt = 0
  #wasSearched = false
  #isRejected = false
  /** Whether it is known to be a side of a Kafka connection. */
  #hasRole = false

  constructor(framing: Framing, isMidStream: boolean, maxFrameBytes: number) {
    this.#framing = framing
    this.#state = isMidStream ? 'searching' : 'opening'
    this.#maxFrameBytes = maxFrameBytes
  }

  get bufferedBytes(): number {
    return this.#unread.bytes.length + (this.#incoming?.bytes.length ?? 0)
  }

  /** Whether its first bytes were seen, and are no request. */
  get isRejected(): boolean {
    return this.#isRejected
  }

  get hasEnded(): boolean {
    return this.#state === 'ended'
  }

  /** Reads on as the server's side. */
  turn(framing: Framing): void {
    this.#framing = framing
    this.#hasRole = true
    this.#retryAt = 0
    if (this.#skipped) framing.onLoss()
    if (this.#state === 'ended') return this.#reportSkipped()
    if (this.#state === 'opening' || (this.#state === 'waiting' && !this.#skipped)) this.#state = 'framing'
    else this.#state = 'searching'
    this.#read()
  }

  push(chunk: Uint8Array, time: number): void {
    const from = this.#incoming ? this.#fill(this.#incoming, chunk, time) : 0
    if (from === chunk.length) return
    this.#credit += SEARCH_CREDIT * chunk.length
    this.#unread.append(chunk, from, time)
    this.#read()
  }

  /** Takes a whole frame that a search holds back, if `start` begins a response to it. */
  confirm(start: Uint8Array): void {
    const unread = this.#unread
    if (this.#state !== 'searching' || unread.length < 12 || start.length < 8) return
    if (int32At(unread.bytes, unread.start + 8) === int32At(start, SIZE_BYTES)) this.#read('answer')
  }

  gap(length: number | undefined, time: number): void {
    this.#read('gap')
    let rest = length
    const incoming = this.#incoming
    if (incoming) {
      const taken = Math.min(length ?? 0, incoming.size - incoming.passed)
      incoming.limit = incoming.held
      incoming.passed += taken
      incoming.missing += taken
      incoming.time = time
      if (taken === length && incoming.passed < incoming.size) return
      this.#finish(incoming, taken === length)
      if (taken === length) return
      if (rest !== undefined) rest -= taken
    }
    if (!this.#skipped && this.#state !== 'searching') this.#reason = 'GAP'
    this.#skip(this.#unread.length)
    this.#note(time, 0, rest)
    if (this.#state !== 'waiting') this.#state = 'searching'
  }

  end(): void {
    this.#read('end')
    if (this.#state !== 'searching') this.#reason = 'CUT_OFF'
    if (this.#incoming) this.#finish(this.#incoming, false)
    this.#skip(this.#unread.length)
    if (this.#hasRole) this.#reportSkipped()
    this.#state = 'ended'
  }

  #read(next: Next = 'bytes'): void {
    while (this.#unread.length > 0 && this.#step(next));
    this.#unread.keep()
  }

  /** Says whether to read on, as do the steps that it calls. */
  #step(next: Next): boolean {
    if (this.#state === 'framing') return this.#takeFrame(isLast(next))
    if (this.#state === 'searching') return this.#search(next)
    if (this.#state === 'opening') return this.#open(isLast(next))
    if (this.#unread.length > FEW_BYTES) this.#skip(this.#unread.length)
    return false
  }

  #open(isAll: boolean): boolean {
    const opens = this.#framing.opens(this.#unread.peek(FEW_BYTES), isAll)
    if (opens === undefined) return false
    this.#isRejected = !opens
    if (opens) this.#startFraming()
    else this.#state = 'waiting'
    return true
  }

  #startFraming(): void {
    this.#state = 'framing'
    this.#hasRole = true
    this.#framing.onPlace()
  }

  #takeFrame(isAll: boolean): boolean {
    const unread = this.#unread
    if (unread.length < SIZE_BYTES) return false
    const size = SIZE_BYTES + int32At(unread.bytes, unread.start)
    if (!isAll && unread.length < Math.min(size, this.#framing.headBytes)) return false
    if (size < SIZE_BYTES || !this.#framing.fits(unread.bytes, unread.start, unread.end)) {
      this.#state = 'searching'
      this.#reason = 'NOT_A_FRAME'
      this.#skip(1)
      return true
    }
    const wasSearched = this.#wasSearched
    this.#wasSearched = false
    const limit = size > this.#maxFrameBytes ? Math.min(FEW_BYTES, this.#maxFrameBytes) : size
    if (size <= unread.length) {
      const frame = copyOf(unread.peek(limit))
      this.#deliver({ frame, size, time: unread.advance(size), wasSearched })
      return true
    }
    const start = unread.peek(limit)
    const bytes = frameBuffer(Math.min(limit, start.length * (isAll ? 1 : GROWTH)))
    bytes.set(start)
    const { length: passed, time: firstTime } = unread
    const time = unread.advance(passed)
    this.#incoming = { bytes, held: start.length, limit, passed, missing: 0, size, firstTime, time, wasSearched }
    return false
  }

  #search(next: Next): boolean {
    const unread = this.#unread
    if (next === 'bytes' && unread.length < this.#retryAt) return false
    const framing = this.#framing
    const { bytes, start, end } = unread
    const isHopeless = !this.#hasRole && (this.#skipped?.bytes ?? 0) > MAX_BYTES_SEARCHED
    if (isHopeless && !(unread.startsChunk && unread.length >= framing.headBytes && framing.mayStart(bytes, start))) {
      this.#skip(unread.length)
      return false
    }
    const last = end - framing.headBytes
    let at = start
    while (at <= last && !(bytes[at] < UNLIKELY_SIZE_BYTE && framing.mayStart(bytes, at))) at++
    this.#skip(at - start)
    this.#retryAt = 0
    if (at > last) return false
    const verdict = this.#judge(next)
    if (verdict === undefined) return false
    this.#wasSearched = verdict
    if (verdict) this.#startFraming()
    else this.#skip(1)
    return true
  }

  /** Whether a frame starts at the first unread byte. Undefined while that takes more bytes. */
  #judge(next: Next): boolean | undefined {
    const [unread, framing] = [this.#unread, this.#framing]
    const { bytes, start, length, startsChunk } = unread
    const size = SIZE_BYTES + int32At(bytes, start)
    if (this.#credit < 0 || size > this.#maxFrameBytes) return false
    const isFollowed = length >= size + framing.headBytes
    if (isFollowed && !framing.mayStart(bytes, start + size)) return false
    this.#credit -= COST_OF_A_TRY + Math.min(size, length)
    if (!framing.reads(unread.peek(size), size, startsChunk)) return false
    if (isFollowed || (length === size && (startsChunk || next === 'answer' || !framing.mayBeQuoted))) return true
    this.#retryAt = length < size ? Math.min(size, length * 2) : size + framing.headBytes
    if (!isLast(next)) return undefined
    return startsChunk && (length >= size || framing.vouchesFor(unread.peek(size)))
  }

  /** Gives the number of bytes that it took. */
  #fill(incoming: Incoming, chunk: Uint8Array, time: number): number {
    const taken = Math.min(chunk.length, incoming.size - incoming.passed)
    const kept = Math.min(taken, incoming.limit - incoming.held)
    if (incoming.held + kept > incoming.bytes.length) {
      const bytes = frameBuffer(Math.min(incoming.limit, (incoming.held + kept) * GROWTH))
      bytes.set(viewOf(incoming.bytes, 0, incoming.held))
      releaseBuffer(incoming.bytes)
      incoming.bytes = bytes
    }
    if (kept > 0) incoming.bytes.set(kept === chunk.length ? chunk : viewOf(chunk, 0, kept), incoming.held)
    incoming.held += kept
    incoming.passed += taken
    incoming.time = time
    if (incoming.passed === incoming.size) this.#finish(incoming, taken === chunk.length)
    return taken
  }

  #finish({ bytes, held, passed, missing, size, firstTime, time, wasSearched }: Incoming, endsChunk: boolean): void {
    this.#incoming = undefined
    // A search could not decode this one. What speaks for it is that it starts and ends where packets do.
    if (wasSearched && !endsChunk) {
      this.#state = 'searching'
      return this.#note(firstTime, passed - missing, missing)
    }
    const frame = held === bytes.length ? bytes : copyOf(viewOf(bytes, 0, held))
    this.#deliver({ frame, size, time, wasSearched })
  }

  #deliver(frame: RawFrame): void {
    this.#reportSkipped()
    this.#framing.onFrame(frame)
  }

  #skip(length: number): void {
    if (length === 0) return
    this.#note(this.#unread.time, length, 0)
    this.#unread.advance(length)
    this.#retryAt = 0
  }

  #note(time: number, bytes: number, missing: number | undefined): void {
    const skipped = (this.#skipped ??= { time, reason: this.#reason, bytes: 0, missingBytes: 0 })
    skipped.bytes += bytes
    skipped.missingBytes =
      missing === undefined || skipped.missingBytes === undefined ? undefined : skipped.missingBytes + missing
    this.#framing.onLoss()
  }

  #reportSkipped(): void {
    if (this.#skipped) this.#framing.onSkipped(this.#skipped)
    this.#skipped = undefined
  }
}
