import { dataViewOf, viewOf } from './bytes.js'
import { DEFAULT_MAX_ELEMENTS, tooManyElements } from './elements.js'
import { DecodeError, within, type KafkaWireErrorCode } from './errors.js'
import type { UnknownTag } from './tags.js'
import { strictUtf8At } from './utf8.js'
import { uuidAt } from './uuid.js'
import { MAX_STRING_BYTES } from './values.js'

export type ReadItem<Value> = (reader: Reader, version: number) => Value
/** Reads one tagged field into `value`, or says false for a tag that it does not know. */
export type ReadTag<Value> = (reader: Reader, value: Value, tag: number, version: number) => boolean

/** A longer array grows as its items are read, so a false count costs nothing. */
const MOST_ITEMS_RESERVED = 1024

/**
 * Reads fields in order. Generated code calls it. A method takes the field's name, which is used only in errors.
 * For a nullable field, a `takeNull…` method comes first, and passes over the null if there is one.
 */
export class Reader {
  private readonly input: Uint8Array
  private readonly view: DataView
  private position: number
  private end: number
  private readonly maxElements: number
  private elements = 0
  private version = 0
  private flexible = false

  /** @internal */
  constructor(input: Uint8Array, position = 0, maxElements = DEFAULT_MAX_ELEMENTS) {
    this.maxElements = maxElements
    this.input = input
    this.view = dataViewOf(input)
    this.position = position
    this.end = input.length
  }

  /** @internal */
  get offset(): number {
    return this.position
  }

  /** @internal */
  enter(version: number, flexible: boolean): void {
    this.version = version
    this.flexible = flexible
  }

  /** @internal */
  expectEnd(what: string): void {
    const left = this.end - this.position
    if (left > 0) throw fault('TRAILING_BYTES', '', `${byteCount(left)} left after ${what}`, this.position)
  }

  bool(name: string): boolean {
    return this.int8(name) !== 0
  }

  int8(name: string): number {
    return this.view.getInt8(this.take(name, 1))
  }

  int16(name: string): number {
    return this.view.getInt16(this.take(name, 2))
  }

  uint16(name: string): number {
    return this.view.getUint16(this.take(name, 2))
  }

  int32(name: string): number {
    return this.view.getInt32(this.take(name, 4))
  }

  uint32(name: string): number {
    return this.view.getUint32(this.take(name, 4))
  }

  int64(name: string): bigint {
    return this.view.getBigInt64(this.take(name, 8))
  }

  float64(name: string): number {
    return this.view.getFloat64(this.take(name, 8))
  }

  uuid(name: string): string {
    return uuidAt(this.input, this.take(name, 16))
  }

  string(name: string, compact = this.flexible): string {
    const at = this.position
    const length = compact ? this.unsignedVarint(name) - 1 : this.int16(name)
    if (length < 0) throw unexpectedNull(name, at)
    if (length > MAX_STRING_BYTES) {
      throw fault('MALFORMED', name, `a string of ${length} bytes, where at most ${MAX_STRING_BYTES} are allowed`, at)
    }
    const start = this.take(name, length)
    const text = strictUtf8At(this.input, start, start + length)
    if (text === undefined) throw fault('MALFORMED', name, 'the string is not UTF-8', start)
    return text
  }

  bytes(name: string, compact = this.flexible): Uint8Array {
    return this.slice(name, this.length(name, compact))
  }

  records(name: string): Uint8Array {
    return this.bytes(name)
  }

  struct<Value>(name: string, read: ReadItem<Value>): Value {
    try {
      return read(this, this.version)
    } catch (error) {
      throw within(error, name)
    }
  }

  array<Item>(name: string, read: ReadItem<Item>): Item[] {
    const count = this.count(name, 1)
    if ((this.elements += count) > this.maxElements) throw this.tooMany(name)
    const items = new Array<Item>(Math.min(count, MOST_ITEMS_RESERVED))
    let index = 0
    try {
      for (; index < count; index++) items[index] = read(this, this.version)
    } catch (error) {
      throw within(error, `${name}[${index}]`)
    }
    return items
  }

  /** The commonest array by far, read without a call for each item. */
  int32Array(name: string): number[] {
    const count = this.count(name, 4)
    const { view, position: at } = this
    this.position = at + count * 4
    // Most are lists of replicas, and a literal is made far more quickly than an array of a given length.
    if (count === 0) return []
    if (count === 1) return [view.getInt32(at)]
    if (count === 2) return [view.getInt32(at), view.getInt32(at + 4)]
    if (count === 3) return [view.getInt32(at), view.getInt32(at + 4), view.getInt32(at + 8)]
    const items = new Array<number>(count)
    for (let index = 0; index < count; index++) items[index] = view.getInt32(at + index * 4)
    return items
  }

  takeNullString(name: string, compact = this.flexible): boolean {
    const at = this.position
    return (compact ? this.unsignedVarint(name) === 0 : this.int16(name) < 0) || this.backTo(at)
  }

  /** For bytes, records and arrays. */
  takeNullLength(name: string, compact = this.flexible): boolean {
    const at = this.position
    return (compact ? this.unsignedVarint(name) === 0 : this.int32(name) < 0) || this.backTo(at)
  }

  takeNullStruct(name: string): boolean {
    return this.int8(name) < 0
  }

  takeNullTaggedStruct(name: string): boolean {
    return this.unsignedVarint(name) === 0
  }

  /** The section that ends each struct of a flexible version. */
  tags<Value extends { unknownTags?: UnknownTag[] }>(value: Value, readTag?: ReadTag<Value>): void {
    if (this.position < this.end && this.input[this.position] === 0) this.position++
    else this.taggedFields(this.unsignedVarint('(tags)'), value, readTag)
  }

  private taggedFields<Value extends { unknownTags?: UnknownTag[] }>(
    count: number,
    value: Value,
    readTag?: ReadTag<Value>,
  ): void {
    const seen = new Set<number>()
    const outerEnd = this.end
    for (let index = 0; index < count; index++) {
      const at = this.position
      const tag = this.unsignedVarint('(tags)')
      if (tag > 0x7fffffff) throw fault('MALFORMED', '(tags)', `${tag} is not a tag number`, at)
      // One of the two values would be lost.
      if (seen.has(tag)) throw fault('MALFORMED', '(tags)', `tag ${tag} comes twice`, at)
      if (++this.elements > this.maxElements) throw this.tooMany('(tags)')
      seen.add(tag)
      const size = this.unsignedVarint('(tags)')
      if (size > outerEnd - this.position) throw this.truncated(`(tag ${tag})`, size)
      this.end = this.position + size
      if (readTag?.(this, value, tag, this.version)) this.expectEnd(`the value of tag ${tag}`)
      else (value.unknownTags ??= []).push({ tag, data: this.slice('(tags)', size) })
      this.end = outerEnd
    }
  }

  private unsignedVarint(name: string): number {
    const first = this.input[this.take(name, 1)]
    return first < 0x80 ? first : this.restOfVarint(name, first)
  }

  private restOfVarint(name: string, first: number): number {
    const at = this.position - 1
    let value = first & 0x7f
    for (let shift = 7; ; shift += 7) {
      if (this.position === this.end) throw fault('TRUNCATED', name, 'the bytes end inside a varint', at)
      const byte = this.input[this.position++]
      if (shift === 28 && byte > 0x0f) throw fault('MALFORMED', name, 'a varint is longer than 32 bits', at)
      value |= (byte & 0x7f) << shift
      if (byte < 0x80) return value >>> 0
    }
  }

  private length(name: string, compact: boolean): number {
    const at = this.position
    const length = compact ? this.unsignedVarint(name) - 1 : this.int32(name)
    if (length < 0) throw unexpectedNull(name, at)
    return length
  }

  /** Most arrays are short, and then have a count of one byte. */
  private count(name: string, leastItemBytes: number): number {
    const at = this.position
    const count = this.flexible && at < this.end ? this.input[at] - 1 : -1
    if (count < 0 || count >= 0x7f || count * leastItemBytes >= this.end - at)
      return this.anyCount(name, leastItemBytes)
    this.position = at + 1
    return count
  }

  private anyCount(name: string, leastItemBytes: number): number {
    const at = this.position
    const count = this.length(name, this.flexible)
    const left = this.end - this.position
    if (count * leastItemBytes <= left) return count
    throw fault('TRUNCATED', name, `a count of ${count}, with only ${byteCount(left)} left`, at)
  }

  /** @internal */
  slice(name: string, length: number): Uint8Array {
    const start = this.take(name, length)
    return viewOf(this.input, start, start + length)
  }

  private take(name: string, length: number): number {
    const at = this.position
    if (length > this.end - at) throw this.truncated(name, length)
    this.position = at + length
    return at
  }

  private backTo(position: number): false {
    this.position = position
    return false
  }

  private tooMany(name: string): DecodeError {
    return fault('LIMIT_EXCEEDED', name, tooManyElements(this.maxElements), this.position)
  }

  private truncated(name: string, length: number): DecodeError {
    const reason = `needs ${byteCount(length)}, with only ${this.end - this.position} left`
    return fault('TRUNCATED', name, reason, this.position)
  }
}

function byteCount(count: number): string {
  return count === 1 ? '1 byte' : `${count} bytes`
}

function fault(code: KafkaWireErrorCode, path: string, reason: string, offset: number): DecodeError {
  return new DecodeError(code, reason, offset, { path })
}

function unexpectedNull(name: string, offset: number): DecodeError {
  return fault('MALFORMED', name, 'null, which this version does not allow', offset)
}
