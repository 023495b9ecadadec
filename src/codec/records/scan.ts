import { dataViewOf, viewOf } from '../bytes.js'
import { COMPRESSION_NAMES, type CompressionName } from '../compression/codec.js'
import { readSettingsOf, type DecodeOptions } from '../decode-options.js'
import { MAX_RECORD_ELEMENTS, tooManyElements } from '../budget.js'
import { DecodeError, within } from '../errors.js'
import { checkBytes } from '../values.js'
import * as layout from './layout.js'
import type { BatchHeader, ScannedBatch } from './types.js'

/** The size of the batch at `at`, or undefined if the bytes end before it does. */
export function wholeBatchSize(view: DataView, at: number): number | undefined {
  const left = view.byteLength - at
  if (left < layout.LENGTH_END) return undefined
  const size = layout.LENGTH_END + view.getInt32(at + layout.LENGTH_AT)
  if (size < layout.leastLegacyBytes(0)) throw tooShort(size, at)
  return size <= left ? size : undefined
}

/** What the cut-off batch at `at` lacks. Where even its length is cut, this is what the length lacks. */
export function missingBytesAt(view: DataView, at: number): number {
  const left = view.byteLength - at
  if (isPadding(view, at)) return 0
  return layout.LENGTH_END - left + (left < layout.LENGTH_END ? 0 : view.getInt32(at + layout.LENGTH_AT))
}

/** A broker that converts to an older format fills the size that it promised with a false batch at offset -1. */
function isPadding(view: DataView, at: number): boolean {
  const end = Math.min(at + 8, view.byteLength)
  for (; at < end; at++) if (view.getUint8(at) !== 0xff) return false
  return true
}

function tooShort(size: number, at: number): DecodeError {
  const reason = `${size - layout.LENGTH_END} is too short for a batch`
  return new DecodeError('MALFORMED', reason, at + layout.LENGTH_AT, { path: 'length' })
}

function compressionOf(attributes: number, at: number): CompressionName {
  const id = attributes & layout.CODEC_MASK
  if (id < COMPRESSION_NAMES.length) return COMPRESSION_NAMES[id]
  throw new DecodeError('UNSUPPORTED_COMPRESSION', `unknown codec ${id}`, at, { path: 'compression' })
}

export function headerAt(view: DataView, at: number, size: number): BatchHeader {
  const magic = view.getInt8(at + layout.MAGIC_AT)
  if (magic !== 0 && magic !== 1 && magic !== 2) {
    throw new DecodeError('UNSUPPORTED_VERSION', `unknown magic ${magic}`, at + layout.MAGIC_AT, { path: 'magic' })
  }
  if (size < (magic === 2 ? layout.RECORDS_AT : layout.leastLegacyBytes(magic))) throw tooShort(size, at)
  return magic === 2 ? batchHeaderAt(view, at) : legacyHeaderAt(view, at, magic)
}

function batchHeaderAt(view: DataView, at: number): BatchHeader {
  const attributes = view.getInt16(at + layout.ATTRIBUTES_AT)
  const baseOffset = view.getBigInt64(at + layout.OFFSET_AT)
  const lastOffsetDelta = view.getInt32(at + layout.LAST_OFFSET_DELTA_AT)
  return {
    magic: 2,
    baseOffset,
    lastOffsetDelta,
    nextOffset: baseOffset + BigInt(lastOffsetDelta + 1),
    partitionLeaderEpoch: view.getInt32(at + layout.LEADER_EPOCH_AT),
    crc: view.getUint32(at + layout.CRC_AT),
    compression: compressionOf(attributes, at + layout.ATTRIBUTES_AT),
    timestampType: attributes & layout.LOG_APPEND_TIME ? 'log_append_time' : 'create_time',
    transactional: (attributes & layout.TRANSACTIONAL) !== 0,
    control: (attributes & layout.CONTROL) !== 0,
    hasDeleteHorizon: (attributes & layout.DELETE_HORIZON) !== 0,
    baseTimestamp: view.getBigInt64(at + layout.BASE_TIMESTAMP_AT),
    maxTimestamp: view.getBigInt64(at + layout.MAX_TIMESTAMP_AT),
    producerId: view.getBigInt64(at + layout.PRODUCER_ID_AT),
    producerEpoch: view.getInt16(at + layout.PRODUCER_EPOCH_AT),
    firstSequence: view.getInt32(at + layout.FIRST_SEQUENCE_AT),
    recordCount: view.getInt32(at + layout.RECORD_COUNT_AT),
  }
}

function legacyHeaderAt(view: DataView, at: number, magic: 0 | 1): BatchHeader {
  const attributes = view.getInt8(at + layout.LEGACY_ATTRIBUTES_AT)
  const compression = compressionOf(attributes, at + layout.LEGACY_ATTRIBUTES_AT)
  const offset = view.getBigInt64(at + layout.OFFSET_AT)
  const timestamp = magic === 0 ? -1n : view.getBigInt64(at + layout.LEGACY_TIMESTAMP_AT)
  return {
    magic,
    baseOffset: offset,
    lastOffsetDelta: 0,
    nextOffset: offset + 1n,
    partitionLeaderEpoch: -1,
    crc: view.getUint32(at + layout.LEGACY_CRC_AT),
    compression,
    timestampType: magic === 1 && attributes & layout.LOG_APPEND_TIME ? 'log_append_time' : 'create_time',
    transactional: false,
    control: false,
    hasDeleteHorizon: false,
    baseTimestamp: timestamp,
    maxTimestamp: timestamp,
    producerId: -1n,
    producerEpoch: -1,
    firstSequence: -1,
    recordCount: compression === 'none' ? 1 : -1,
  }
}

/**
 * The count of a batch and its records, according to its header. A wrapper of magic 0 or 1 has no count, and counts as
 * one record.
 */
export function statedElementsAt(view: DataView, at: number, size: number): number {
  const tellsCount = size >= layout.RECORDS_AT && view.getInt8(at + layout.MAGIC_AT) === 2
  if (!tellsCount) return 2
  const count = Math.max(0, view.getInt32(at + layout.RECORD_COUNT_AT))
  const mostBytes = view.getInt16(at + layout.ATTRIBUTES_AT) & layout.CODEC_MASK ? 0x7fffffff : size
  // A count that the batch could never hold is damage, which reading it will report.
  return count * layout.MIN_RECORD_BYTES > mostBytes ? 1 : 1 + count
}

export function tooManyAt(maxElements: number, batchIndex: number, at: number): DecodeError {
  return new DecodeError('LIMIT_EXCEEDED', tooManyElements(maxElements), at, { path: `batches[${batchIndex}]` })
}

/** Counts by the headers alone, so that a refusal takes no memory. Damage ends the count, and is left to the reader. */
export function refuseTooMany(view: DataView, maxElements: number, elementsAt: typeof statedElementsAt): void {
  let elements = 0
  for (let index = 0, at = 0; view.byteLength - at >= layout.LENGTH_END; index++) {
    const size = layout.LENGTH_END + view.getInt32(at + layout.LENGTH_AT)
    if (size < layout.leastLegacyBytes(0) || size > view.byteLength - at) return
    if ((elements += elementsAt(view, at, size)) > maxElements) throw tooManyAt(maxElements, index, at)
    at += size
  }
}

/** Splits a partition's bytes into batches and reads their headers. It inflates nothing, and checks no CRC. */
export function scanBatches(
  bytes: Uint8Array,
  options: DecodeOptions | undefined,
): { batches: ScannedBatch[]; missingBytes: number }
/** Splits a partition's bytes into batches, within the default limit. */
export function scanBatches(bytes: Uint8Array): { batches: ScannedBatch[]; missingBytes: number }
export function scanBatches(
  bytes: Uint8Array,
  options?: DecodeOptions,
): { batches: ScannedBatch[]; missingBytes: number } {
  const { maxElements = MAX_RECORD_ELEMENTS } = readSettingsOf(options)
  const view = dataViewOf(checkBytes('bytes', bytes))
  refuseTooMany(view, maxElements, () => 1)
  const batches: ScannedBatch[] = []
  let position = 0
  try {
    for (let size; (size = wholeBatchSize(view, position)) !== undefined; position += size) {
      const batch = headerAt(view, position, size) as ScannedBatch
      batch.position = position
      batch.bytes = viewOf(bytes, position, position + size)
      batches.push(batch)
    }
  } catch (error) {
    throw within(error, `batches[${batches.length}]`)
  }
  return { batches, missingBytes: missingBytesAt(view, position) }
}
