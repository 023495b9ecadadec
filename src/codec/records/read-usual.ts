// Most records have short fields and few headers. One loop reads those with all its state in variables.
// It never refuses anything: it stops, and leaves the record to the parser.

import { elementsOfText } from '../budget.js'
import type { BatchWalker } from './batch-walker.js'
import type { BatchHeader, KafkaRecord, RecordHeader } from './types.js'

/** No varint is read beyond the batch while this much is left. */
const LEAST_BYTES_LEFT = 10

/** Undefined unless the headers fill the bytes from `at` to `end`, are short, and fit the budget. */
function usualHeaders(walker: BatchWalker, at: number, end: number): RecordHeader[] | undefined {
  const { parser } = walker
  const { bytes } = parser
  const count = bytes[at] >> 1
  if ((bytes[at++] & 0x81) !== 0 || count > walker.elementsLeft || parser.checksKeys) return undefined
  const headers = new Array<RecordHeader>(count)
  let keyBytes = 0
  for (let index = 0; index < count; index++) {
    const keyStart = at + 1
    const keyEnd = keyStart + (bytes[at] >> 1)
    if ((bytes[at] & 0x81) !== 0 || keyEnd >= end) return undefined
    keyBytes += keyEnd - keyStart
    at = keyEnd
    let value = bytes[at++]
    if (value >= 0x80) value += (bytes[at++] << 7) - 0x80
    if (value >= 0x4000 || (value !== 1 && (value & 1) !== 0) || at + (value >> 1) > end) return undefined
    const key = parser.headerKey(index, keyStart, keyEnd)
    const data = parser.view(at, value === 1 ? -1 : value >> 1)
    headers[index] = { key, value: data }
    at += value >> 1
  }
  if (at !== end || elementsOfText(keyBytes) > 0) return undefined
  walker.count(count)
  return headers
}

/**
 * Reads records of magic 2 from the parser's position into `records`, from `index` on. It leaves the last one, after
 * which the batch's end is checked. Gives the index at which it stopped.
 */
export function readUsualRecords(
  walker: BatchWalker,
  batch: BatchHeader,
  records: KafkaRecord[],
  index: number,
): number {
  const { parser } = walker
  const { bytes, buffer, byteOffset, end: limit } = parser
  const { baseOffset, baseTimestamp } = batch
  let start = parser.position
  let timestamp = baseTimestamp
  let lastTime = 0
  // Each number is still in its zigzag form, and has one byte or two.
  for (; index < records.length - 1 && limit - start >= LEAST_BYTES_LEFT; index++) {
    let at = start
    let size = bytes[at++]
    if (size >= 0x80) size += (bytes[at++] << 7) - 0x80
    const end = at++ + (size >> 1)
    let time = bytes[at++]
    if (time >= 0x80) time += (bytes[at++] << 7) - 0x80
    let offset = bytes[at++]
    if (offset >= 0x80) offset += (bytes[at++] << 7) - 0x80
    let key = bytes[at++]
    if (key >= 0x80) key += (bytes[at++] << 7) - 0x80
    const keyStart = at
    at += key >> 1
    if (end >= limit || at + 2 > end) break
    let value = bytes[at++]
    if (value >= 0x80) value += (bytes[at++] << 7) - 0x80
    const isShort = (size | time | offset | key | value) < 0x4000
    const isNegative =
      ((size | offset) & 1) !== 0 || (key !== 1 && (key & 1) !== 0) || (value !== 1 && (value & 1) !== 0)
    const headersAt = at + (value >> 1)
    if (!isShort || isNegative || headersAt >= end) break
    const headers = headersAt + 1 === end && bytes[headersAt] === 0 ? [] : usualHeaders(walker, headersAt, end)
    if (headers === undefined) break

    if (time !== lastTime) timestamp = BigInt.asIntN(64, baseTimestamp + BigInt((time >> 1) ^ -(time & 1)))
    lastTime = time
    // V8 fills an object faster if its parts exist before it does.
    const keyBytes = key === 1 ? null : new Uint8Array(buffer, byteOffset + keyStart, key >> 1)
    const valueBytes = value === 1 ? null : new Uint8Array(buffer, byteOffset + at, value >> 1)
    const recordOffset = BigInt.asIntN(64, baseOffset + BigInt(offset >> 1))
    records[index] = { offset: recordOffset, timestamp, key: keyBytes, value: valueBytes, headers }
    start = end
  }
  parser.position = start
  return index
}
