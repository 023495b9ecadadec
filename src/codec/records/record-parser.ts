import { asciiAt } from '../ascii.js'
import { NO_BYTES, areSameBytes, dataViewOf, int32At } from '../bytes.js'
import type { DeviationCode } from '../deviations.js'
import { DecodeError } from '../errors.js'
import { lenientUtf8At, strictUtf8At } from '../utf8.js'
import * as layout from './layout.js'
import type { RecordHeader } from './types.js'

/** Reports a deviation, or returns false if it must be refused. */
export type Tolerates = (code: DeviationCode, path: string, offset: number) => boolean

const MAX_REUSED_KEYS = 32
const NO_VIEW = /* @__PURE__ */ dataViewOf(NO_BYTES)

interface HeaderKey {
  key: string
  start: number
  end: number
}

/** Finds the parts of one record after another. Its fields describe the last record that was parsed. */
export class RecordParser {
  bytes = NO_BYTES
  position = 0
  end = 0

  offsetDelta = 0
  /** A `number` wherever one can hold it, since a `bigint` costs an allocation. */
  timestampDelta: number | bigint = 0
  keyStart = 0
  keyLength = -1
  valueStart = 0
  valueLength = -1
  headerCount = 0
  /** Set only while `headerCount` is above 0. */
  headerKeyBytes = 0

  private headersStart = 0
  private lastHeaderKeys: HeaderKey[] | undefined = undefined
  private dataView = NO_VIEW
  // Reading `buffer` and `byteOffset` for each view costs as much as making the view.
  buffer: ArrayBufferLike = NO_BYTES.buffer
  byteOffset = 0
  private readonly tolerates: Tolerates
  readonly checksKeys: boolean
  /** Headers are passed over first and read later, and a deviation counts once. */
  private isRereading = false

  /** Without `checksKeys`, a header's key is not looked at until it is read. */
  constructor(tolerates: Tolerates, checksKeys: boolean) {
    this.checksKeys = checksKeys
    this.tolerates = tolerates
  }

  /** Making a `DataView` takes as long as reading a record, so a caller that has one of `bytes` passes it. */
  open(bytes: Uint8Array, start: number, end: number, dataView = dataViewOf(bytes)): void {
    if (dataView !== this.dataView) {
      this.lastHeaderKeys = undefined
      this.bytes = bytes
      this.dataView = dataView
      this.buffer = dataView.buffer
      this.byteOffset = dataView.byteOffset
    }
    this.position = start
    this.end = end
  }

  parseRecord(): void {
    const end = this.parseUsualFields() || this.parseAnyFields()
    const hasNoHeaders = this.position + 1 === end && this.bytes[this.position] === 0
    if (hasNoHeaders) {
      this.headerCount = 0
      this.position = end
    } else this.passHeaders(end)
  }

  /** For a message of magic 0 or 1 whose size was checked. The deltas count from the bases given. */
  parseLegacyMessage(batchMagic: number, baseOffset: bigint, baseTimestamp: bigint): void {
    const start = this.position
    const magic = this.bytes[start + layout.MAGIC_AT]
    if (magic !== batchMagic && !this.tolerates('MIXED_MAGIC', '', start))
      throw malformed('', `magic ${magic} inside magic ${batchMagic}`, start)
    const view = this.dataView
    const end = start + layout.LENGTH_END + view.getInt32(start + layout.LENGTH_AT)
    this.offsetDelta = Number(view.getBigInt64(start) - baseOffset)
    this.timestampDelta = (magic === 0 ? -1n : view.getBigInt64(start + layout.LEGACY_TIMESTAMP_AT)) - baseTimestamp
    this.position = start + layout.legacyKeyAt(magic)
    this.keyStart = this.position + 4
    this.keyLength = this.legacySized('key', end - 4)
    this.valueStart = this.position + 4
    this.valueLength = this.legacySized('value', end)
    this.headerCount = 0
    if (this.position !== end && !this.tolerates('TRAILING_BYTES', '', this.position))
      throw leftOver(end - this.position, this.position)
    this.position = end
  }

  view(start: number, length: number): Uint8Array | null {
    return length < 0 ? null : new Uint8Array(this.buffer, this.byteOffset + start, length)
  }

  headers(): RecordHeader[] {
    if (this.headerCount === 0) return []
    const end = this.position
    const headers = new Array<RecordHeader>(this.headerCount)
    this.position = this.headersStart
    this.isRereading = true
    for (let index = 0; index < headers.length; index++) {
      const keyLength = this.sized('headers', end)
      const key = this.headerKey(index, this.position - keyLength, this.position)
      const valueLength = this.sized('headers', end)
      headers[index] = { key, value: this.view(this.position - valueLength, valueLength) }
    }
    this.isRereading = false
    return headers
  }

  /** Records mostly repeat the keys of the one before, and comparing is faster than making a string. */
  headerKey(index: number, start: number, end: number): string {
    const keys = (this.lastHeaderKeys ??= [])
    if (index < keys.length && isRepeated(this.dataView, keys[index], start, end)) return keys[index].key
    const key = asciiAt(this.dataView, start, end - start) ?? lenientUtf8At(this.bytes, start, end)
    if (index < MAX_REUSED_KEYS) keys[index] = { key, start, end }
    return key
  }

  /**
   * The fields before the headers, where each varint has three bytes at most, and all is in order. Gives the record's
   * end, or 0 to leave the record to `parseAnyFields`, which is slower and says what is wrong.
   */
  private parseUsualFields(): number {
    const { bytes, end: limit } = this
    let at = this.position
    if (limit - at < 14) return 0
    const length = shortVarint(bytes, at)
    at += length & 3
    const end = at + (length >> 2)
    const timestampDelta = shortVarint(bytes, ++at)
    const offsetDelta = shortVarint(bytes, (at += timestampDelta & 3))
    const key = shortVarint(bytes, (at += offsetDelta & 3))
    const keyStart = (at += key & 3)
    if (key > 0) at += key >> 2
    if (limit - at < 3) return 0
    const value = shortVarint(bytes, at)
    const valueStart = (at += value & 3)
    if (value > 0) at += value >> 2
    if (!length || !timestampDelta || !offsetDelta || !key || !value || at > end || end > limit) return 0

    this.timestampDelta = timestampDelta >> 2
    this.offsetDelta = offsetDelta >> 2
    this.keyStart = keyStart
    this.keyLength = key < 0 ? -1 : key >> 2
    this.valueStart = valueStart
    this.valueLength = value < 0 ? -1 : value >> 2
    this.position = at
    return end
  }

  private parseAnyFields(): number {
    const start = this.position
    const length = this.varint('length', this.end)
    if (length <= 0 || length > this.end - this.position)
      throw overrun('length', length, this.end - this.position, start)
    const end = this.position + length
    // The record's attributes are unused.
    this.position++
    this.timestampDelta = this.varlong(end)
    this.offsetDelta = this.varint('offset', end)
    this.keyLength = this.sized('key', end)
    this.keyStart = this.position - Math.max(0, this.keyLength)
    this.valueLength = this.sized('value', end)
    this.valueStart = this.position - Math.max(0, this.valueLength)
    return end
  }

  private passHeaders(end: number): void {
    this.headerCount = this.varint('headers', end)
    this.headersStart = this.position
    this.headerKeyBytes = 0
    if (this.headerCount < 0) throw malformed('headers', `a count of ${this.headerCount}`, this.position - 1)
    for (let index = 0; index < this.headerCount; index++) {
      const keyLength = this.sized('headers', end)
      if (keyLength < 0) throw malformed(`headers[${index}].key`, 'null', this.position - 1)
      this.headerKeyBytes += keyLength
      if (this.checksKeys) this.checkKey(index, this.position - keyLength)
      this.sized('headers', end)
    }
    if (this.position !== end) throw leftOver(end - this.position, this.position)
  }

  /** Brokers do not check header keys, and refusing a bad one would block its partition for good. */
  private checkKey(index: number, start: number): void {
    const path = `headers[${index}].key`
    const key = asciiAt(this.dataView, start, this.position - start) ?? strictUtf8At(this.bytes, start, this.position)
    if (key === undefined && !this.tolerates('INVALID_UTF8', path, start))
      throw malformed(path, 'the string is not UTF-8', start)
  }

  private toleratesOverflow(name: string, offset: number): boolean {
    return this.isRereading || this.tolerates('VARINT_OVERFLOW', name, offset)
  }

  /** Passes over a length and its bytes, and gives the length: -1 for null. */
  private sized(name: string, end: number): number {
    const start = this.position
    return this.pass(name, this.varint(name, end), start, end)
  }

  private legacySized(name: string, end: number): number {
    const start = this.position
    this.position += 4
    return this.pass(name, int32At(this.bytes, start), start, end)
  }

  private pass(name: string, length: number, start: number, end: number): number {
    if (length < 0) return -1
    if (length > end - this.position) throw overrun(name, length, end - this.position, start)
    this.position += length
    return length
  }

  private varint(name: string, end: number): number {
    const { bytes } = this
    let at = this.position
    let zigzag = 0
    for (let shift = 0; at < end; shift += 7) {
      const byte = bytes[at++]
      if (shift === 28 && byte > 0x0f && (byte >= 0x80 || !this.toleratesOverflow(name, this.position)))
        throw malformed(name, 'a varint is longer than 32 bits', this.position)
      zigzag |= (byte & 0x7f) << shift
      if (byte < 0x80) {
        this.position = at
        return (zigzag >>> 1) ^ -(zigzag & 1)
      }
    }
    throw malformed(name, 'the record ends inside a varint', this.position)
  }

  private varlong(end: number): number | bigint {
    const { bytes, position } = this
    let last = position
    while (last < end && bytes[last] >= 0x80) last++
    if (last - position < 4) return this.varint('timestamp', end)
    if (last === end) throw malformed('timestamp', 'the record ends inside a varlong', position)
    if (last - position < 7) {
      let zigzag = 0
      for (let at = last; at >= position; at--) zigzag = zigzag * 128 + (bytes[at] & 0x7f)
      this.position = last + 1
      return zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2
    }
    let zigzag = 0n
    if (last - position < 10)
      for (let at = last; at >= position; at--) zigzag = (zigzag << 7n) | BigInt(bytes[at] & 0x7f)
    if (last - position >= 10 || (zigzag >> 64n && !this.toleratesOverflow('timestamp', position)))
      throw malformed('timestamp', 'a varlong is longer than 64 bits', position)
    zigzag = BigInt.asUintN(64, zigzag)
    this.position = last + 1
    return (zigzag >> 1n) ^ -(zigzag & 1n)
  }
}

function isRepeated(view: DataView, last: HeaderKey, start: number, end: number): boolean {
  return end - start === last.end - last.start && areSameBytes(view, start, view, last.start, end - start)
}

/** The value times four, plus the count of its bytes. 0 if there are more than three. */
function shortVarint(bytes: Uint8Array, at: number): number {
  let zigzag = bytes[at]
  let size = 1
  if (zigzag >= 0x80) {
    zigzag = (zigzag & 0x7f) | (bytes[at + 1] << 7)
    size = 2
    if (zigzag >= 0x4000) {
      zigzag = (zigzag & 0x3fff) | (bytes[at + 2] << 14)
      size = 3
      if (zigzag >= 0x200000) return 0
    }
  }
  return (((zigzag >> 1) ^ -(zigzag & 1)) << 2) | size
}

function malformed(path: string, reason: string, offset: number): DecodeError {
  return new DecodeError('MALFORMED', reason, offset, { path })
}

function overrun(path: string, length: number, left: number, offset: number): DecodeError {
  return malformed(path, `a length of ${length}, with ${left} bytes left`, offset)
}

function leftOver(count: number, offset: number): DecodeError {
  return malformed('', `the record is ${count} bytes longer than its fields`, offset)
}
