import { allocate } from '#platform'
import { NO_BYTES } from '../bytes.js'
import { EncodeError, invalidValue, within } from '../errors.js'
import { checkSize } from '../room.js'
import { checkArray, checkInt64, checkObject, unknownField } from '../values.js'
import { putVarint, putVarlong, varintSize, varlongSize } from '../varint.js'
import { RECORDS_AT } from './layout.js'
import { MeasuredHeaders, lengthOf, putData, sizeWithLength } from './record-data.js'
import type { Magic, RecordData, RecordInit } from './types.js'
import { appendUsualRecords } from './write-usual.js'

const RECORD_FIELDS = ['key', 'value', 'headers', 'timestamp', 'offset']
const MAX_INT32 = 0x7fffffff
const MAX_INT64 = 0x7fffffffffffffffn

export interface RecordWriterOptions {
  magic: Magic
  baseOffset: bigint | undefined
  /** Number the records in order, whatever offsets they have. */
  renumber: boolean
  /** For the records of a batch that exists. Their times count from this, and may be negative, as a broker stores those. */
  baseTimestamp?: bigint
  /** Gives the bytes for the whole batch. `unread` are the records that have yet to be copied. */
  allocate?: (size: number, unread: readonly RecordInit[]) => Uint8Array
}

export interface LegacyRecord {
  offsetDelta: number
  timestamp: number | bigint
  key: RecordData
  keyLength: number
  value: RecordData
  valueLength: number
}

/** Checks records and writes them as magic 2 has them, after room for a batch's header. */
export class RecordWriter {
  bytes = NO_BYTES
  /** Where the records end. */
  end = RECORDS_AT
  /** Where the last record that was given ends, or would have. */
  neededEnd = RECORDS_AT
  count = 0
  baseOffset = 0n
  lastOffsetDelta = -1
  baseTimestamp: number | bigint = -1
  maxTimestamp: number | bigint = -1
  /** The time of a record that has none. The clock is read only if one comes. */
  now: number | undefined = undefined
  /** Under magic 0 and 1 the records are only collected. */
  readonly legacy: LegacyRecord[] | undefined

  private readonly options: RecordWriterOptions
  private headers: MeasuredHeaders | undefined = undefined

  constructor(options: RecordWriterOptions) {
    this.options = options
    this.legacy = options.magic < 2 ? [] : undefined
    if (options.magic === 0) this.now = -1
  }

  /** Writes into `room` for as long as the records fit. Then the rest are measured, and all go to bytes of the exact size. */
  appendAll(records: readonly RecordInit[], room: Uint8Array): this {
    if (checkArray('records', records).length === 0) throw noRecords()
    // Records that will clearly not fit are spared the copy out of it.
    if (!((records[0]?.value?.length ?? 0) * records.length > room.length)) this.bytes = room
    while (!this.appendRest(records, this.legacy ? Infinity : this.bytes.length)) {
      const measurer = Object.assign(new RecordWriter(this.options), this, { bytes: NO_BYTES })
      measurer.appendRest(records, Infinity)
      this.moveTo(Math.max(measurer.end, this.neededEnd), records)
    }
    this.checkLastOffset()
    return this
  }

  /**
   * False if the record would end after `limit`. That, like an error, leaves the writer as it was. A record that ends
   * beyond the bytes is only counted.
   */
  append(record: RecordInit, limit: number): boolean {
    const { key = null, value = null, headers, timestamp, offset } = checkRecord(record)
    const keyLength = lengthOf('key', key)
    const valueLength = lengthOf('value', value)
    if (this.count === 0) this.baseOffset = this.options.baseOffset ?? 0n
    const offsetDelta = offset === undefined ? this.lastOffsetDelta + 1 : this.offsetDeltaOf(offset)
    if (offsetDelta > MAX_INT32) throw invalidValue('offset', 'too far from the base offset for one batch')
    const time = timestamp === undefined ? (this.now ??= Date.now()) : this.timeOf(timestamp)
    if (this.count === 0) this.baseTimestamp = this.timeOf(this.options.baseTimestamp ?? time)
    const timestampDelta = difference(time, this.baseTimestamp)
    const measured = headers === undefined ? undefined : this.measure(headers)
    const bodySize =
      1 +
      varlongSize(timestampDelta) +
      varintSize(offsetDelta) +
      sizeWithLength(keyLength) +
      sizeWithLength(valueLength) +
      (measured === undefined ? 1 : varintSize(measured.count) + measured.size)
    const end = (this.neededEnd = this.end + varintSize(bodySize) + bodySize)
    if (end > limit) return false

    const { bytes } = this
    if (end <= bytes.length) {
      let at = putVarint(bytes, this.end, bodySize)
      // The record's attributes are unused.
      bytes[at++] = 0
      at = putVarlong(bytes, at, timestampDelta)
      at = putVarint(bytes, at, offsetDelta)
      at = putData(bytes, putVarint(bytes, at, keyLength), key, keyLength)
      at = putData(bytes, putVarint(bytes, at, valueLength), value, valueLength)
      if (measured === undefined) bytes[at] = 0
      else measured.put(bytes, at)
    } else this.legacy?.push({ offsetDelta, timestamp: time, key, keyLength, value, valueLength })
    this.end = end
    this.count++
    this.lastOffsetDelta = offsetDelta
    if (time > this.maxTimestamp) this.maxTimestamp = time
    return true
  }

  allocate(size: number, unread: readonly RecordInit[]): Uint8Array<ArrayBuffer> {
    return (this.options.allocate ?? allocate)(checkSize(size), unread) as Uint8Array<ArrayBuffer>
  }

  moveTo(length: number, unread: readonly RecordInit[] = []): void {
    const larger = this.allocate(length, unread)
    larger.set(this.bytes.subarray(0, this.end))
    this.bytes = larger
  }

  checkLastOffset(): void {
    if (this.baseOffset > 0n && this.baseOffset + BigInt(this.lastOffsetDelta) > MAX_INT64)
      throw invalidValue('baseOffset', 'the last offset would not be an int64')
  }

  private appendRest(records: readonly RecordInit[], limit: number): boolean {
    try {
      let mayBeUsual = this.legacy === undefined
      if (mayBeUsual && this.count === 0 && this.takeBasesFrom(records[0])) appendUsualRecords(this, records)
      while (this.count < records.length) {
        if (!this.append(records[this.count], limit)) return false
        if (mayBeUsual && this.count < records.length) mayBeUsual = appendUsualRecords(this, records) > 0
      }
      return true
    } catch (error) {
      throw within(error, `records[${this.count}]`)
    }
  }

  /** What `append` does for a first record that is usual. False if its time is not. */
  private takeBasesFrom(first: RecordInit | undefined): boolean {
    const time = first?.timestamp ?? (this.now ??= Date.now())
    if (!Number.isSafeInteger(time) || this.options.baseTimestamp !== undefined) return false
    this.baseOffset = this.options.baseOffset ?? 0n
    this.baseTimestamp = time as number
    return true
  }

  private offsetDeltaOf(given: unknown): number {
    const offset = checkInt64('offset', given)
    if (this.options.renumber) return this.count
    if (this.count === 0) this.baseOffset = this.options.baseOffset ?? offset
    const delta = Number(offset - this.baseOffset)
    if (delta > this.lastOffsetDelta) return delta
    const least = this.baseOffset + BigInt(this.lastOffsetDelta + 1)
    throw invalidValue('offset', `offsets must rise from the base offset, so ${offset} must be at least ${least}`)
  }

  /** A `number` wherever one can hold it, since `bigint` arithmetic allocates. */
  private timeOf(given: unknown): number | bigint {
    const isUsual = Number.isSafeInteger(given) && (given as number) >= 0 && this.legacy === undefined
    return isUsual ? (given as number) : this.otherTimeOf(given)
  }

  private otherTimeOf(given: unknown): number | bigint {
    let time: number | bigint = typeof given === 'bigint' ? Number(given) : (given as number)
    if (!Number.isSafeInteger(time)) {
      time = checkInt64('timestamp', given)
      if (Number.isSafeInteger(Number(time))) time = Number(time)
    }
    if (time < -1 && this.options.baseTimestamp === undefined)
      throw invalidValue('timestamp', `${time} is negative; only -1, for none, is allowed`)
    if (this.options.magic === 0 && time !== -1) throw notInMagic('timestamp', 0, 1)
    return time
  }

  private measure(headers: NonNullable<RecordInit['headers']>): MeasuredHeaders {
    const measured = (this.headers ??= new MeasuredHeaders()).measure(headers)
    if (measured.count > 0 && this.legacy) throw notInMagic('headers', this.options.magic, 2)
    return measured
  }
}

/** A `number` only if it is an int32. */
function difference(time: number | bigint, base: number | bigint): number | bigint {
  if (typeof time === 'number' && typeof base === 'number') {
    const delta = time - base
    if ((delta | 0) === delta) return delta | 0
  }
  return BigInt.asIntN(64, BigInt(time) - BigInt(base))
}

export function noRecords(): EncodeError {
  return invalidValue('records', 'a batch needs at least one record')
}

export function notInMagic(path: string, magic: number, leastMagic: number): EncodeError {
  return new EncodeError('NOT_IN_VERSION', `magic ${magic} cannot carry this; it needs magic ${leastMagic}`, { path })
}

/** Does what `checkKeys` does, in a form that the compiler makes several times faster. It runs for every record. */
function checkRecord(record: RecordInit): RecordInit {
  for (const name in checkObject('', record)) {
    if (name === 'key' || name === 'value' || name === 'timestamp' || name === 'headers' || name === 'offset') continue
    // A record from a share group may be written on, as to a dead-letter topic.
    if (name !== 'deliveryCount' && record[name as keyof RecordInit] !== undefined)
      throw unknownField(name, RECORD_FIELDS, record)
  }
  return record
}
