// Small fields go to the writer's own buffer, and payloads are only noted. So the exact size is known before the result
// is allocated, with no second walk over the message and no allocation for a field.

import { allocate, allocateAlone } from '#platform'
import { ASCII_VIEW, MAX_SHORT_TEXT, isShortAscii, putAscii, slotOf } from './ascii.js'
import { Scratch, dataViewOf, totalLength } from './bytes.js'
import { Filler, TO_SEND, type Fill, type FillRules } from './filler.js'
import { checkRoom, checkSize, overlaps } from './room.js'
import type { UnknownTag } from './tags.js'
import { putUtf8, utf8Length } from './utf8.js'
import { LAST_UUID, checkUuid, isUuid } from './uuid.js'
import { checkBytes, checkString, isInt32, refuse } from './values.js'
import { putUnsignedVarint } from './varint.js'

/** From this size on, a payload is kept by reference, and is copied once at the end or not at all. */
const LARGE_PAYLOAD_BYTES = 1024
const FIRST_BUFFER_BYTES = 1024
/** A buffer that grew beyond this is not kept for the next message. */
const MAX_KEPT_BYTES = 1 << 20
/** The fields between two payloads are mostly too few to be worth a view of their own. */
const FEW_BYTES = 100
/** For more, a view of the result pays. */
const FEW_PAYLOADS = 4
/** The first strings of a message are mostly those of the last one. Further on, looking for them costs more than it saves. */
const REPEATED_BYTES = 256
const MAX_LENGTH_BYTES = 5
/** After one store to a view's last byte, V8 13 no longer inlines that call. So the buffer goes on beyond its capacity. */
const SPARE_BYTES = 8

interface Payload {
  /** Its place among the fields. */
  at: number
  bytes: Uint8Array
}

/** A getter of a body may encode too, and a tagged field is written apart, so each use has a writer of its own. */
let idleWriter: Writer | undefined

/**
 * Writes the fields of one message in order, for generated code. A method takes the position of its field, and gives the
 * position after it. Numbers must have been checked, and all else is checked here.
 */
export class Writer {
  version = 0
  /** @internal */
  rules = TO_SEND
  /** @internal Where the last field ends, once all are written. */
  fieldBytes = 0
  /** @internal */
  payloads: Payload[] | undefined = undefined
  /** @internal */
  payloadBytes = 0
  /** @internal Where the client id ends that the last frame left in the buffer, or 0. */
  clientIdEnd = 0
  private clientId: string | null | undefined = undefined
  private scratch = new Scratch(FIRST_BUFFER_BYTES + SPARE_BYTES)
  private view = dataViewOf(this.scratch.bytes)
  private capacity = FIRST_BUFFER_BYTES
  /** The tagged fields that the current struct is about to end with. */
  private knownTags: { tag: number; data: Writer }[] | undefined = undefined
  private nextIdle: Writer | undefined = undefined
  private flexible = false
  /** A secret gets a buffer of its own. */
  private isSecret = false

  /** @internal Taking the result gives the writer back. After an error it is left to the collector. */
  static open(
    version: number,
    flexible: boolean,
    rules: FillRules,
    isSecret: boolean,
    clientId?: string | null,
  ): Writer {
    const writer = idleWriter ?? new Writer()
    idleWriter = writer.nextIdle
    writer.version = version
    writer.flexible = flexible
    writer.rules = rules
    writer.isSecret = isSecret
    if (writer.clientId !== clientId) {
      writer.clientId = clientId
      writer.clientIdEnd = 0
    }
    return writer
  }

  private static keep(writer: Writer): void {
    writer.nextIdle = idleWriter
    idleWriter = writer
  }

  /** The decoded form of a struct that cannot be written as it was given. */
  fill<Init, Value>(init: Init, fill: Fill<Init, Value>): Value {
    return new Filler(this.rules, this.version).fieldsOf(init, fill)
  }

  /** A view that reaches at least to `end`, until the next call of the writer. */
  viewTo(end: number): DataView {
    if (end > this.capacity) this.grow(end)
    return this.view
  }

  bool(at: number, value: boolean): number {
    return this.int8(at, +value)
  }

  int8(at: number, value: number): number {
    this.viewTo(at + 1).setInt8(at, value)
    return at + 1
  }

  /** Also a uint16, which has the same bits. */
  int16(at: number, value: number): number {
    this.viewTo(at + 2).setInt16(at, value)
    return at + 2
  }

  /** Also a uint32. */
  int32(at: number, value: number): number {
    this.viewTo(at + 4).setInt32(at, value)
    return at + 4
  }

  int64(at: number, value: bigint): number {
    this.viewTo(at + 8).setBigInt64(at, value)
    return at + 8
  }

  float64(at: number, value: number): number {
    this.viewTo(at + 8).setFloat64(at, value)
    return at + 8
  }

  uuid(at: number, value: string): number {
    if (!isUuid(value)) return this.uuid(at, checkUuid('', value))
    return this.words(at, LAST_UUID, 0, 16)
  }

  string(at: number, text: string | null, compact = this.flexible): number {
    // Many strings are left out, and for those this method is short enough to be inlined.
    if (compact === true && (text === null || text === '')) return this.int8(at, text === null ? 0 : 1)
    return this.text(at, text, compact)
  }

  bytes(at: number, value: Uint8Array | null, compact = this.flexible): number {
    if (value === null) return this.count(at, -1, compact)
    return this.payload(this.count(at, checkSize(checkBytes('', value).length), compact), value)
  }

  records(at: number, value: Uint8Array | readonly Uint8Array[] | null): number {
    if (!Array.isArray(value)) return this.bytes(at, value as Uint8Array | null)
    const parts = Array.from(value, (part) => checkBytes('', part))
    at = this.count(at, checkSize(totalLength(parts)))
    for (const part of parts) at = this.payload(at, part)
    return at
  }

  /** Of bytes or of an array's items. -1 stands for null. */
  count(at: number, count: number, compact = this.flexible): number {
    if (compact !== true) return this.int32(at, count)
    return count < 0x7f ? this.int8(at, count + 1) : this.varint(at, count + 1)
  }

  /** The commonest array by far, written without a call for each item. */
  int32Array(at: number, items: readonly number[] | null): number {
    if (items === null) return this.count(at, -1)
    const count = items.length
    const view = this.viewTo(at + MAX_LENGTH_BYTES + count * 4)
    if (this.flexible === true && count < 0x7f) view.setInt8(at++, count + 1)
    else at = this.count(at, count)
    for (let index = 0; index < count; index++, at += 4) {
      const item = items[index]
      if (!isInt32(item)) refuse('', item, 'an int32')
      view.setInt32(at, item)
    }
    return at
  }

  /** A tagged field, which goes out with the struct's other `tags`. */
  tag(tag: number, write: (writer: Writer, at: number) => number): void {
    const data = Writer.open(this.version, true, this.rules, false)
    data.fieldBytes = write(data, 0)
    ;(this.knownTags ??= []).push({ tag, data })
  }

  /** Ends a struct that has no tagged fields set. In a flexible version their count is still written. */
  end(at: number): number {
    return this.flexible === true ? this.int8(at, 0) : at
  }

  /** Ends any struct. */
  tags(at: number, unknownTags: readonly UnknownTag[] | undefined): number {
    if (this.flexible !== true || (unknownTags === undefined && this.knownTags === undefined)) return this.end(at)
    return this.someTags(at, unknownTags ?? [])
  }

  /** @internal */
  get size(): number {
    return this.fieldBytes + this.payloadBytes
  }

  /** @internal Puts a frame's size into its first four bytes. */
  endFrame(): this {
    this.view.setInt32(0, checkSize(this.size - 4))
    return this
  }

  /** @internal */
  takeBytes(): Uint8Array<ArrayBuffer> {
    const size = checkSize(this.size)
    const result = this.isSecret === true ? allocateAlone(size) : allocate(size)
    this.moveTo(result, 0)
    return result
  }

  /** @internal */
  moveTo(target: Uint8Array, offset: number): void {
    if (this.payloads === undefined) target.set(this.scratch.start(this.fieldBytes), offset)
    else this.interleave(this.payloads, target, offset)
    this.payloadBytes = 0
    this.payloads = undefined
    if (this.capacity <= MAX_KEPT_BYTES) Writer.keep(this)
  }

  private interleave(payloads: readonly Payload[], target: Uint8Array, offset: number): void {
    let from = 0
    const view = payloads.length > FEW_PAYLOADS ? dataViewOf(target) : undefined
    for (const { at, bytes } of payloads) {
      if (view === undefined || at - from > FEW_BYTES) this.copyFields(from, at, target, offset)
      // The last word may reach into the payload's place.
      else for (let word = from; word < at; word += 4) view.setInt32(offset + word - from, this.view.getInt32(word))
      target.set(bytes, (offset += at - from))
      offset += bytes.length
      from = at
    }
    this.copyFields(from, this.fieldBytes, target, offset)
  }

  private copyFields(start: number, end: number, target: Uint8Array, offset: number): void {
    const buffer = this.scratch.bytes
    if (start === 0) target.set(this.scratch.start(end), offset)
    else if (end - start <= FEW_BYTES) while (start < end) target[offset++] = buffer[start++]
    else target.set(buffer.subarray(start, end), offset)
  }

  private grow(end: number): void {
    this.capacity = Math.max(checkSize(end), 2 * this.capacity)
    const larger = new Scratch(this.capacity + SPARE_BYTES)
    larger.bytes.set(this.scratch.bytes)
    this.scratch = larger
    this.view = dataViewOf(larger.bytes)
  }

  private varint(at: number, unsigned: number): number {
    this.viewTo(at + MAX_LENGTH_BYTES)
    return putUnsignedVarint(this.scratch.bytes, at, unsigned)
  }

  /** Copies four bytes at a time. The last word may reach into the spare bytes. */
  private words(at: number, source: DataView, start: number, length: number): number {
    const view = this.viewTo(at + length)
    for (let index = 0; index < length; index += 4) {
      const word = source.getInt32(start + index, true)
      view.setInt32(at + index, word, true)
    }
    return at + length
  }

  private text(at: number, text: string | null, compact: boolean): number {
    if (typeof text !== 'string' || text.length > MAX_SHORT_TEXT) return this.otherText(at, text, compact)
    const { length } = text
    const start = compact === true ? this.int8(at, length + 1) : this.int16(at, length)
    if (at <= REPEATED_BYTES && isShortAscii(text)) return this.words(start, ASCII_VIEW, slotOf(length), length)
    this.viewTo(start + length)
    return putAscii(this.scratch.bytes, start, text) ? start + length : this.otherText(at, text, compact)
  }

  private otherText(at: number, text: string | null, compact: boolean): number {
    const length = text === null ? -1 : utf8Length(checkString('', text))
    at = compact ? this.varint(at, length + 1) : this.int16(at, length)
    if (text === null) return at
    this.viewTo(at + length)
    putUtf8(this.scratch.bytes, at, text, length)
    return at + length
  }

  private payload(at: number, bytes: Uint8Array): number {
    const { length } = bytes
    if (length >= LARGE_PAYLOAD_BYTES) {
      ;(this.payloads ??= []).push({ at, bytes })
      this.payloadBytes += length
      return at
    }
    this.viewTo(at + length)
    if (length > 0) this.scratch.bytes.set(bytes, at)
    return at + length
  }

  private someTags(at: number, unknownTags: readonly UnknownTag[]): number {
    const tags = [...(this.knownTags ?? []), ...unknownTags].sort((a, b) => a.tag - b.tag)
    this.knownTags = undefined
    at = this.varint(at, tags.length)
    for (const { tag, data } of tags) {
      const size = checkSize(data instanceof Writer ? data.size : data.length)
      at = this.varint(this.varint(at, tag), size)
      if (data instanceof Writer) {
        this.viewTo((at += size))
        data.moveTo(this.scratch.bytes, at - size)
      } else at = this.payload(at, data)
    }
    return at
  }
}

// These two are no methods, so that a bundler can drop them.

/** The result in pieces, among which the payloads are not copied. */
export function takeChunks(writer: Writer): Uint8Array[] {
  const { payloads = [] } = writer
  writer.payloads = undefined
  writer.payloadBytes = 0
  const fields = writer.takeBytes()
  const chunks: Uint8Array[] = []
  let start = 0
  for (const { at, bytes } of payloads) {
    if (at > start) chunks.push(fields.subarray(start, at))
    chunks.push(bytes)
    start = at
  }
  if (fields.length > start) chunks.push(start === 0 ? fields : fields.subarray(start))
  return chunks
}

/** Gives the offset at which the result ends. */
export function takeInto(writer: Writer, target: Uint8Array, offset: number): number {
  const end = checkRoom(target, offset, writer.size)
  for (const payload of writer.payloads ?? [])
    if (overlaps(payload.bytes, target, offset, end)) payload.bytes = new Uint8Array(payload.bytes)
  writer.moveTo(target, offset)
  return end
}
