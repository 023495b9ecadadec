// Small fields go to the writer's own buffer, and payloads are only noted. So the exact size is known before the result
// is allocated, with no second walk over the message and no allocation for a field.

import { allocate, allocateAlone } from '#platform'
import { ASCII_VIEW, isShortAscii, slotOf } from './ascii.js'
import { Scratch, dataViewOf, totalLength } from './bytes.js'
import { Filler, TO_SEND, type Fill, type FillRules } from './filler.js'
import { checkRoom, checkSize, overlaps } from './room.js'
import type { UnknownTag } from './tags.js'
import { putUtf8, utf8Length } from './utf8.js'
import { LAST_UUID, checkUuid, isUuid } from './uuid.js'
import { checkArray, checkBytes, checkString, isInt32, refuse } from './values.js'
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

/** Writes the fields of one message in order, for generated code. Numbers must have been checked, and all else is checked here. */
export class Writer {
  /** Where the next field goes. */
  at = 0
  version = 0
  /** @internal */
  rules = TO_SEND
  private scratch = new Scratch(FIRST_BUFFER_BYTES + SPARE_BYTES)
  private view = dataViewOf(this.scratch.bytes)
  private capacity = FIRST_BUFFER_BYTES
  /** @internal */
  payloads: Payload[] | undefined = undefined
  /** @internal */
  payloadBytes = 0
  /** The tagged fields that the current struct is about to end with. */
  private knownTags: { tag: number; data: Writer }[] | undefined = undefined
  private nextIdle: Writer | undefined = undefined
  private flexible = false
  /** A secret gets a buffer of its own. */
  private isSecret = false

  /** @internal Taking the result gives the writer back. After an error it is left to the collector. */
  static open(version: number, flexible: boolean, rules: FillRules, isSecret: boolean): Writer {
    const writer = idleWriter ?? new Writer()
    idleWriter = writer.nextIdle
    writer.version = version
    writer.flexible = flexible
    writer.rules = rules
    writer.isSecret = isSecret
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

  bool(value: boolean): void {
    this.int8(value ? 1 : 0)
  }

  int8(value: number): void {
    this.viewTo((this.at += 1)).setInt8(this.at - 1, value)
  }

  /** Also a uint16, which has the same bits. */
  int16(value: number): void {
    this.viewTo((this.at += 2)).setInt16(this.at - 2, value)
  }

  /** Also a uint32. */
  int32(value: number): void {
    this.viewTo((this.at += 4)).setInt32(this.at - 4, value)
  }

  int64(value: bigint): void {
    this.viewTo((this.at += 8)).setBigInt64(this.at - 8, value)
  }

  float64(value: number): void {
    this.viewTo((this.at += 8)).setFloat64(this.at - 8, value)
  }

  uuid(value: string): void {
    if (!isUuid(value)) return this.uuid(checkUuid('', value))
    const { at } = this
    const view = this.viewTo((this.at += 16))
    for (let index = 0; index < 16; index += 4) {
      const word = LAST_UUID.getInt32(index, true)
      view.setInt32(at + index, word, true)
    }
  }

  string(text: string | null, isCompact?: boolean, path?: string): void {
    const compact = isCompact === undefined ? this.flexible : isCompact
    if (typeof text !== 'string' || !isShortAscii(text)) return this.otherString(text, compact, path)
    const { length } = text
    let { at } = this
    const view = this.viewTo(at + 2 + length)
    if (compact === true) view.setInt8(at++, length + 1)
    else view.setInt16((at += 2) - 2, length)
    const slot = slotOf(length)
    // The last word may reach into the spare bytes.
    for (let index = 0; index < length; index += 4) {
      const word = ASCII_VIEW.getInt32(slot + index, true)
      view.setInt32(at + index, word, true)
    }
    this.at = at + length
  }

  bytes(value: Uint8Array | null, compact = this.flexible): void {
    if (value === null) return this.length(-1, compact)
    this.length(checkSize(checkBytes('', value).length), compact)
    this.payload(value)
  }

  records(value: Uint8Array | readonly Uint8Array[] | null): void {
    if (!Array.isArray(value)) return this.bytes(value as Uint8Array | null)
    const parts = Array.from(value, (part) => checkBytes('', part))
    this.length(checkSize(totalLength(parts)), this.flexible)
    for (const part of parts) this.payload(part)
  }

  /** Writes an array's count, and gives how many items follow. */
  count(items: readonly unknown[] | null): number {
    const count = Array.isArray(items) ? items.length : items === null ? -1 : checkArray('', items).length
    if (this.flexible === true && count < 0x7f && this.at < this.capacity) this.view.setInt8(this.at++, count + 1)
    else this.length(count, this.flexible)
    return count
  }

  /** Writes an array's count, and gives its items. */
  items<Item>(items: readonly Item[] | null): readonly Item[] {
    this.count(items)
    return items ?? []
  }

  /** The commonest array by far, written without a call for each item. */
  int32Array(items: readonly number[] | null): void {
    if (!Array.isArray(items)) return void this.count(items)
    const count = items.length
    const view = this.viewTo(this.at + MAX_LENGTH_BYTES + count * 4)
    let { at } = this
    if (this.flexible !== true) view.setInt32((at += 4) - 4, count)
    else if (count < 0x7f) view.setInt8(at++, count + 1)
    else at = putUnsignedVarint(this.scratch.bytes, at, count + 1)
    for (let index = 0; index < count; index++, at += 4) {
      const item: unknown = items[index]
      if (!isInt32(item)) refuse('', item, 'an int32')
      view.setInt32(at, item)
    }
    this.at = at
  }

  /** Writes the byte before a nullable struct. A tagged field has 0 for null. */
  isPresent<Value>(struct: Value | null, nullMarker = -1): struct is Value {
    this.int8(struct === null ? nullMarker : 1)
    return struct !== null
  }

  /** A tagged field, which goes out at the struct's `end`. */
  tag<Value>(tag: number, value: Value, write: (writer: Writer, value: Value) => void): void {
    const data = Writer.open(this.version, true, this.rules, false)
    write(data, value)
    ;(this.knownTags ??= []).push({ tag, data })
  }

  /** Ends a struct, which in a flexible version has a section of tagged fields. */
  end(unknownTags: readonly UnknownTag[] | undefined): void {
    if (this.flexible === true) this.tags(unknownTags)
  }

  /** @internal */
  tags(unknownTags?: readonly UnknownTag[]): void {
    if (unknownTags === undefined && this.knownTags === undefined) this.int8(0)
    else this.someTags(unknownTags ?? [])
  }

  /** @internal */
  get size(): number {
    return this.at + this.payloadBytes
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
    if (this.payloads === undefined) target.set(this.scratch.start(this.at), offset)
    else this.interleave(this.payloads, target, offset)
    this.at = this.payloadBytes = 0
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
    this.copyFields(from, this.at, target, offset)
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

  /** Of bytes or of an array. */
  private length(length: number, compact: boolean): void {
    if (compact !== true) this.int32(length)
    else if (length < 0x7f) this.int8(length + 1)
    else this.varint(length + 1)
  }

  private varint(unsigned: number): void {
    this.viewTo(this.at + MAX_LENGTH_BYTES)
    this.at = putUnsignedVarint(this.scratch.bytes, this.at, unsigned)
  }

  private otherString(text: string | null, compact: boolean, path = ''): void {
    const length = text === null ? -1 : utf8Length(checkString(path, text))
    if (compact) this.varint(length + 1)
    else this.int16(length)
    if (text === null) return
    this.viewTo((this.at += length))
    putUtf8(this.scratch.bytes, this.at - length, text, length)
  }

  private payload(bytes: Uint8Array): void {
    const { length } = bytes
    if (length >= LARGE_PAYLOAD_BYTES) {
      ;(this.payloads ??= []).push({ at: this.at, bytes })
      this.payloadBytes += length
    } else if (length > 0) {
      this.viewTo((this.at += length))
      this.scratch.bytes.set(bytes, this.at - length)
    }
  }

  private someTags(unknownTags: readonly UnknownTag[]): void {
    const tags = [...(this.knownTags ?? []), ...unknownTags].sort((a, b) => a.tag - b.tag)
    this.knownTags = undefined
    this.varint(tags.length)
    for (const { tag, data } of tags) {
      const size = checkSize(data instanceof Writer ? data.size : data.length)
      this.varint(tag)
      this.varint(size)
      if (data instanceof Writer) {
        this.viewTo((this.at += size))
        data.moveTo(this.scratch.bytes, this.at - size)
      } else this.payload(data)
    }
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
