// Most records have a short key and value in bytes, and no headers. One loop writes those with all its state in
// variables. It never refuses anything: it stops, and leaves the record to `RecordWriter`.

import type { RecordInit } from './types.js'

/** The part of a `RecordWriter` that goes on from record to record. */
interface Progress {
  readonly bytes: Uint8Array
  readonly baseTimestamp: number | bigint
  readonly now: number | undefined
  end: number
  count: number
  lastOffsetDelta: number
  maxTimestamp: number | bigint
}

/** A number from 0 to below this is a varint of one byte or two. */
const SHORT = 0x2000
/** The most that a record takes besides its key and value. */
const MOST_OVERHEAD = 12

function putShort(bytes: Uint8Array, at: number, value: number): number {
  if (value < 0x40) {
    bytes[at] = value << 1
    return at + 1
  }
  bytes[at] = (value << 1) | 0x80
  bytes[at + 1] = value >> 6
  return at + 2
}

/** 1 for a number that takes a second byte, and else 0. */
const secondByte = (value: number): number => (0x3f - value) >>> 31

/** `writer` has its base offset and time. Gives how many records were written. */
export function appendUsualRecords(writer: Progress, records: readonly RecordInit[]): number {
  const { bytes, baseTimestamp, now, count: first } = writer
  let { end, count, lastOffsetDelta } = writer
  if (typeof baseTimestamp !== 'number' || baseTimestamp < 0 || baseTimestamp > Number.MAX_SAFE_INTEGER - SHORT)
    return 0
  let latest = 0
  records: for (; count < records.length; count++) {
    const record = records[count]
    if (record?.constructor !== Object) break
    for (const name in record) if (name !== 'key' && name !== 'value' && name !== 'timestamp') break records
    const { key = null, value, timestamp = now, headers, offset } = record
    if (!(value instanceof Uint8Array) || (key !== null && !(key instanceof Uint8Array))) break
    if (typeof timestamp !== 'number' || headers !== undefined || offset !== undefined) break
    const time = (timestamp - baseTimestamp) | 0
    const keyLength = key === null ? 0 : key.length
    const valueLength = value.length
    // An empty array may be one that was transferred away.
    if (baseTimestamp + time !== timestamp || valueLength === 0 || (keyLength === 0 && key !== null)) break
    const most = keyLength + valueLength + MOST_OVERHEAD
    if (most >= SHORT || time < 0 || time >= SHORT || lastOffsetDelta >= SHORT - 1 || end + most > bytes.length) break

    lastOffsetDelta++
    const secondBytes = secondByte(time) + secondByte(lastOffsetDelta) + secondByte(keyLength) + secondByte(valueLength)
    end = putShort(bytes, end, 6 + secondBytes + keyLength + valueLength)
    bytes[end] = 0
    end = putShort(bytes, putShort(bytes, end + 1, time), lastOffsetDelta)
    if (key === null) bytes[end++] = 1
    else bytes.set(key, (end = putShort(bytes, end, keyLength)))
    end = putShort(bytes, end + keyLength, valueLength)
    bytes.set(value, end)
    end += valueLength
    bytes[end++] = 0
    if (time > latest) latest = time
  }
  writer.end = end
  writer.count = count
  writer.lastOffsetDelta = lastOffsetDelta
  if (count > first && baseTimestamp + latest > writer.maxTimestamp) writer.maxTimestamp = baseTimestamp + latest
  return count - first
}
