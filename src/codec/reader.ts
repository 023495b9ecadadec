import { asciiAt } from './ascii.js'
import { ELEMENT_BYTES, MAX_RESPONSE_ELEMENTS, tooManyElements, type SharedBudget } from './budget.js'
import { viewOf } from './bytes.js'
import { DEFAULT_READ_SETTINGS, type ReadSettings } from './decode-options.js'
import { LIKE_JAVA, type Deviation, type DeviationCode, type Tolerance } from './deviations.js'
import { DecodeError, joinPath, within, type KafkaWireErrorCode } from './errors.js'
import type { UnknownTag } from './tags.js'
import { lenientUtf8At, strictUtf8At } from './utf8.js'
import { uuidAt } from './uuid.js'
import { MAX_STRING_BYTES } from './values.js'

export type ReadItem<Value> = (reader: Reader, version: number) => Value
/** Reads one tagged field into `value`, or returns false for an unknown tag. */
export type ReadTag<Value> = (reader: Reader, value: Value, tag: number, version: number) => boolean

/** A longer array grows as its items are read, so a false count costs nothing. */
const MAX_ITEMS_RESERVED = 1024
/** How a path names a struct's section of tagged fields. */
const TAGS = '(tags)'

/**
 * Reads fields in order. Generated code calls it. A method takes the field's name, which is used only in errors.
 * For a nullable field, a `takeNull…` method comes first, and passes over the null if there is one.
 */
export class Reader {
  /** @internal */
  readonly tolerance: Tolerance
  /** @internal Undefined while there are none. */
  deviations: Deviation[] | undefined
  /** @internal */
  recordsBudget: SharedBudget | undefined = undefined
  private readonly input: Uint8Array
  /** Reading these two from an array is a call. */
  private readonly buffer: ArrayBufferLike
  private readonly byteOffset: number
  private readonly view: DataView
  private position: number
  private limit: number
  private readonly maxElements: number
  private readonly onDeviation: ReadSettings['onDeviation']
  /** The names and indexes down to the current field. An error gathers them as it unwinds, but a deviation cannot. */
  private readonly trail: (string | number)[] | undefined
  /** The bytes of heap that may still be taken. Less than one element over the limit is within it. */
  private room: number
  private version = 0
  private flexible = false

  /** @internal */
  constructor(
    input: Uint8Array,
    position = 0,
    { maxElements, tolerance, onDeviation } = DEFAULT_READ_SETTINGS,
    defaultMaxElements = MAX_RESPONSE_ELEMENTS,
  ) {
    this.maxElements = maxElements ?? defaultMaxElements
    this.room = (this.maxElements + 1) * ELEMENT_BYTES - 1
    this.tolerance = tolerance
    this.onDeviation = onDeviation
    this.trail = tolerance.codes.length > 0 ? [] : undefined
    this.input = input
    this.buffer = input.buffer
    this.byteOffset = input.byteOffset
    this.view = new DataView(this.buffer, this.byteOffset, input.length)
    this.position = position
    this.limit = input.length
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
  expectEnd(): void {
    if (this.position === this.limit) return
    if (!this.allows('TRAILING_BYTES')) throw this.leftOver('the last field', this.limit)
    this.skipRest()
  }

  /** @internal */
  skipRest(): void {
    if (this.position < this.limit) this.report('TRAILING_BYTES', '', this.position)
    this.position = this.limit
  }

  /** @internal */
  rest(): Uint8Array {
    return viewOf(this.input, this.position, this.limit)
  }

  /** @internal A reader at the same position, that calls no `onDeviation`. */
  fork(tolerance: Tolerance): Reader {
    return new Reader(this.input, this.position, { maxElements: this.maxElements, tolerance })
  }

  /** @internal */
  report(code: DeviationCode, name: string, offset: number): void {
    // A nullable field's length is read twice.
    const last = this.deviations?.at(-1)
    if (last?.offset === offset && last.code === code) return
    this.spend(name, 2 * ELEMENT_BYTES)
    const path = [...(this.trail ?? []), name].reduce<string>(
      (outer, step) => joinPath(outer, typeof step === 'number' ? `[${step}]` : step),
      '',
    )
    const deviation = { code, path, offset }
    ;(this.deviations ??= []).push(deviation)
    this.onDeviation?.(deviation)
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

  /** A reader makes an error of each code but 0. */
  errorCode(name: string): number {
    const code = this.int16(name)
    if (code !== 0) this.spend(name, ELEMENT_BYTES)
    return code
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
    const length = compact ? this.compactLength(name) : this.int16(name)
    if (length < 0) return (this.takeForEmpty(name, at), '')
    if (length > MAX_STRING_BYTES) {
      throw malformed(name, `a string of ${length} bytes, where at most ${MAX_STRING_BYTES} are allowed`, at)
    }
    const start = this.take(name, length)
    const text = asciiAt(this.view, start, length) ?? strictUtf8At(this.input, start, start + length)
    // Only ASCII is sure to take one byte for a character.
    this.spend(name, text?.length === length ? length : 2 * length)
    return text ?? this.invalidText(name, start)
  }

  nullableString(name: string, compact = this.flexible): string | null {
    return this.takeNullString(name, compact) ? null : this.string(name, compact)
  }

  /** @internal Bytes that are not UTF-8 become U+FFFD. */
  lenientText(name: string, length: number): string {
    const start = this.take(name, length)
    return asciiAt(this.view, start, length) ?? lenientUtf8At(this.input, start, start + length)
  }

  bytes(name: string, compact = this.flexible): Uint8Array {
    return this.slice(name, this.length(name, compact))
  }

  records(name: string): Uint8Array {
    const records = this.bytes(name)
    this.recordsBudget?.add(records)
    return records
  }

  struct<Value>(name: string, read: ReadItem<Value>): Value {
    try {
      this.trail?.push(name)
      const value = read(this, this.version)
      this.trail?.pop()
      return value
    } catch (error) {
      throw within(error, name)
    }
  }

  array<Item>(name: string, read: ReadItem<Item>, itemHeap = ELEMENT_BYTES): Item[] {
    const count = this.count(name, 1)
    this.spend(name, count * itemHeap)
    const items = new Array<Item>(Math.min(count, MAX_ITEMS_RESERVED))
    let index = 0
    try {
      const trail = this.trail
      if (trail === undefined) for (; index < count; index++) items[index] = read(this, this.version)
      else {
        const depth = trail.push(name, 0) - 1
        for (; index < count; trail[depth] = ++index) items[index] = read(this, this.version)
        trail.length = depth - 1
      }
    } catch (error) {
      throw within(error, `${name}[${index}]`)
    }
    return items
  }

  /** The commonest array by far, read without a call for each item. */
  int32Array(name: string, itemHeap = ELEMENT_BYTES): number[] {
    const { view, position: at } = this
    // Most are lists of three replicas or of none, and a literal is made far more quickly than an array of a given length.
    const compactCount = this.flexible === true && this.limit - at > 12 ? view.getInt8(at) : 0
    if (compactCount === 1) return ((this.position = at + 1), [])
    if (compactCount !== 4 || this.room < 3 * itemHeap) return this.otherInt32Array(name, itemHeap)
    this.position = at + 13
    this.room -= 3 * itemHeap
    return [view.getInt32(at + 1), view.getInt32(at + 5), view.getInt32(at + 9)]
  }

  private otherInt32Array(name: string, itemHeap: number): number[] {
    const count = this.count(name, 4)
    this.spend(name, count * itemHeap)
    const { view, position: at } = this
    this.position = at + count * 4
    if (count === 1) return [view.getInt32(at)]
    if (count === 2) return [view.getInt32(at), view.getInt32(at + 4)]
    const items = new Array<number>(count)
    for (let index = 0; index < count; index++) items[index] = view.getInt32(at + index * 4)
    return items
  }

  takeNullString(name: string, compact = this.flexible): boolean {
    const at = this.position
    if (compact === true && this.isSurelyNotNull()) return false
    return (compact ? this.compactLength(name) : this.int16(name)) < 0 || this.backTo(at)
  }

  /** For bytes, records and arrays. */
  takeNullLength(name: string, compact = this.flexible): boolean {
    const at = this.position
    if (compact === true && this.isSurelyNotNull()) return false
    return (compact ? this.compactLength(name) : this.int32(name)) < 0 || this.backTo(at)
  }

  takeNullStruct(name: string): boolean {
    return this.int8(name) < 0
  }

  takeNullTaggedStruct(name: string): boolean {
    return this.unsignedVarint(name) <= 0
  }

  /** Ends a struct, which in a flexible version has a section of tagged fields. */
  end<Value extends { unknownTags?: UnknownTag[] }>(value: NoInfer<Value>, readTag?: ReadTag<Value>): Value {
    if (this.flexible === true) this.tags(value, readTag)
    return value
  }

  /** @internal */
  tags<Value extends { unknownTags?: UnknownTag[] }>(value: Value, readTag?: ReadTag<Value>): void {
    if (this.position < this.limit && this.view.getInt8(this.position) === 0) this.position++
    else this.taggedFields(this.unsignedVarint(TAGS), value, readTag)
  }

  /** It is kept as an unknown tag, but where we stand in for a broker, which refuses it. */
  tagOfOtherVersions(tag: number): false {
    if (this.tolerance === LIKE_JAVA) throw malformed(TAGS, `tag ${tag} is not in this version`, this.position)
    return false
  }

  private taggedFields<Value extends { unknownTags?: UnknownTag[] }>(
    count: number,
    value: Value,
    readTag?: ReadTag<Value>,
  ): void {
    if (count < 0) throw malformed(TAGS, `a count of ${count}`, this.position - 5)
    const seen = new Set<number>()
    const unknown = new Map<number, UnknownTag>()
    for (let index = 0; index < count; index++) {
      const at = this.position
      const tag = this.unsignedVarint(TAGS)
      if (tag > 0x7fffffff) throw malformed(TAGS, `${tag} is not a tag number`, at)
      // One of the two values is lost.
      if (seen.has(tag) && !this.tolerates('REPEATED_TAG', TAGS, at))
        throw malformed(TAGS, `tag ${tag} comes twice`, at)
      this.spend(TAGS, ELEMENT_BYTES)
      seen.add(tag)
      const size = this.unsignedVarint(TAGS)
      if (this.knownTag(value, tag, size, readTag)) continue
      const data = this.slice(`(tag ${tag})`, size >>> 0)
      // A number that overflowed was reported, and could not be written back.
      if (tag >= 0) unknown.set(tag, { tag, data })
    }
    if (unknown.size > 0) value.unknownTags = [...unknown.values()]
  }

  private knownTag<Value>(value: Value, tag: number, size: number, readTag: ReadTag<Value> | undefined): boolean {
    const [start, outerEnd] = [this.position, this.limit]
    // Java reads a known tag by its type, and never looks at its size.
    if (!this.allows('WRONG_TAG_SIZE')) {
      if (size > outerEnd - start) throw this.truncated(`(tag ${tag})`, size)
      this.limit = start + size
    }
    const isKnown = readTag?.(this, value, tag, this.version) === true
    this.limit = outerEnd
    if (isKnown && this.position !== start + size && !this.tolerates('WRONG_TAG_SIZE', `(tag ${tag})`, start))
      throw this.leftOver(`the value of tag ${tag}`, start + size)
    return isKnown
  }

  /** Negative only where overflows are tolerated, since Java reads it into an int. */
  private unsignedVarint(name: string): number {
    const at = this.position
    const twoBytes = this.limit - at < 2 ? -1 : this.view.getInt16(at, true)
    if ((twoBytes & 0x80) === 0) return ((this.position = at + 1), twoBytes & 0x7f)
    if (twoBytes < 0) return this.anyVarint(name)
    this.position = at + 2
    return (twoBytes & 0x7f) | ((twoBytes >> 8) << 7)
  }

  private anyVarint(name: string): number {
    const at = this.position
    if (at === this.limit) throw this.truncated(name, 1)
    let value = 0
    for (let shift = 0; ; shift += 7) {
      if (this.position === this.limit) throw fault('TRUNCATED', name, 'the bytes end inside a varint', at)
      const byte = this.input[this.position++]
      if (shift === 28 && byte > 0x0f && (byte >= 0x80 || !this.tolerates('VARINT_OVERFLOW', name, at)))
        throw malformed(name, 'a varint is longer than 32 bits', at)
      value |= (byte & 0x7f) << shift
      if (byte < 0x80) return value < 0 && !this.tolerates('VARINT_OVERFLOW', name, at) ? value >>> 0 : value
    }
  }

  /** Negative for null. It wraps as Java's int does. */
  private compactLength(name: string): number {
    const stated = this.unsignedVarint(name)
    return stated < 0 ? (stated - 1) | 0 : stated - 1
  }

  private length(name: string, compact: boolean): number {
    const at = this.position
    const length = compact ? this.compactLength(name) : this.int32(name)
    return length < 0 ? (this.takeForEmpty(name, at), 0) : length
  }

  private allows(code: DeviationCode): boolean {
    return this.tolerance.codes.includes(code)
  }

  /** Reports the deviation and returns true, if it is tolerated. */
  private tolerates(code: DeviationCode, name: string, offset: number): boolean {
    return this.allows(code) && (this.report(code, name, offset), true)
  }

  private takeForEmpty(name: string, at: number): void {
    if (!this.tolerates('UNEXPECTED_NULL', name, at))
      throw malformed(name, 'null, which this version does not allow', at)
  }

  private invalidText(name: string, start: number): string {
    if (this.tolerates('INVALID_UTF8', name, start)) return lenientUtf8At(this.input, start, this.position)
    throw malformed(name, 'the string is not UTF-8', start)
  }

  /**
   * Most arrays are short, and then have a count of one byte.
   * @internal
   */
  protected count(name: string, leastItemBytes: number): number {
    const at = this.position
    const count = this.flexible === true && at < this.limit ? this.view.getInt8(at) - 1 : -1
    if (count < 0 || count * leastItemBytes >= this.limit - at) return this.anyCount(name, leastItemBytes)
    this.position = at + 1
    return count
  }

  private anyCount(name: string, leastItemBytes: number): number {
    const at = this.position
    const count = this.length(name, this.flexible)
    const left = this.limit - this.position
    if (count * leastItemBytes <= left) return count
    throw fault('TRUNCATED', name, `a count of ${count}, with only ${byteCount(left)} left`, at)
  }

  /** @internal */
  slice(name: string, length: number): Uint8Array {
    const start = this.take(name, length)
    return new Uint8Array(this.buffer, this.byteOffset + start, length)
  }

  private take(name: string, length: number): number {
    const at = this.position
    const end = at + length
    if (end > this.limit) throw this.truncated(name, length)
    this.position = end
    return at
  }

  private spend(name: string, heapBytes: number): void {
    if ((this.room -= heapBytes) < 0) throw this.tooMany(name)
  }

  /** Spares reading a compact length twice. Only a varint that overflows could still be null, and that has five bytes. */
  private isSurelyNotNull(): boolean {
    const start = this.limit - this.position < 2 ? 0 : this.view.getInt16(this.position, true)
    return (start & 0x7f) !== 0 && (start & 0x8080) !== 0x8080
  }

  private backTo(position: number): false {
    this.position = position
    return false
  }

  private leftOver(what: string, end: number): DecodeError {
    return fault('TRAILING_BYTES', '', `${byteCount(end - this.position)} left after ${what}`, this.position)
  }

  private tooMany(name: string): DecodeError {
    return fault('LIMIT_EXCEEDED', name, tooManyElements(this.maxElements), this.position)
  }

  private truncated(name: string, length: number): DecodeError {
    const reason = `needs ${byteCount(length)}, with only ${this.limit - this.position} left`
    return fault('TRUNCATED', name, reason, this.position)
  }
}

function byteCount(count: number): string {
  return count === 1 ? '1 byte' : `${count} bytes`
}

function fault(code: KafkaWireErrorCode, path: string, reason: string, offset: number): DecodeError {
  return new DecodeError(code, reason, offset, { path })
}

function malformed(path: string, reason: string, offset: number): DecodeError {
  return fault('MALFORMED', path, reason, offset)
}
