// What a broker checks and corrects in a producer's batch, in the order that decides which error it gives.

import { concat, dataViewOf, viewOf } from '../../codec/bytes.js'
import { COMPRESSION_NAMES, type CompressionName } from '../../codec/compression/codec.js'
import { DecodeError, EncodeError } from '../../codec/errors.js'
import { FIRST_VERSION_WITH_ZSTD } from '../../codec/protocol.js'
import { setCrc, verifyCrc } from '../../codec/records/batch-crc.js'
import { RecordCursor } from '../../codec/records/cursor.js'
import type { DecodeSettings } from '../../codec/records/decode-options.js'
import { decodeBatchesWith } from '../../codec/records/decode.js'
import { encodeBatch } from '../../codec/records/encode.js'
import * as layout from '../../codec/records/layout.js'
import { headerAt, wholeBatchSize } from '../../codec/records/scan.js'
import type { BatchHeader } from '../../codec/records/types.js'
import type { ErrorName } from '../../schemas/errors.js'
import type { ResourceConfig } from '../configs/resource-config.js'
import { Refusal, found, refuseIf } from '../refusal.js'
import type { RequestBudget } from '../request-budget.js'
import { recordsIn, withRecords } from './rewrite.js'

export interface ProducedBatch {
  header: BatchHeader
  bytes: Uint8Array
}

interface RecordError {
  batchIndex: number
  batchIndexErrorMessage: string
}

/** A refusal that names the records at fault. */
class RecordRefusal extends Refusal {
  readonly recordErrors: RecordError[]

  constructor(name: ErrorName, recordErrors: RecordError[]) {
    super(name, `${recordErrors.length} records are invalid: ${recordErrors[0].batchIndexErrorMessage}`)
    this.recordErrors = recordErrors
  }
}

const FIRST_VERSION_WITH_MAGIC_2 = 3
const MAX_RECORD_ERRORS = 10_000

function orRefusal<Result>(name: ErrorName, step: () => Result): Result {
  try {
    return step()
  } catch (error) {
    if (!(error instanceof DecodeError || error instanceof EncodeError)) throw error
    throw new Refusal(error.code === 'LIMIT_EXCEEDED' ? 'MESSAGE_TOO_LARGE' : name, error.message)
  }
}

/** Kafka 3 also has one setting for both sides, which holds where the side's own is not set. */
function maxTimeAway(name: string, settings: ResourceConfig): number {
  const own = settings.number(name)
  const ofBoth = settings.changed.get('message.timestamp.difference.max.ms')
  return ofBoth !== undefined && own >= 2 ** 63 ? Number(ofBoth) : own
}

function upConverted(bytes: Uint8Array, limits: DecodeSettings): Uint8Array {
  const { batches } = orRefusal('CORRUPT_MESSAGE', () => decodeBatchesWith(bytes, limits))
  const records = batches.flatMap((batch) =>
    batch.records.map(({ key, value, timestamp }) => ({ key, value, timestamp })),
  )
  return orRefusal('INVALID_RECORD', () => encodeBatch(records, { compression: batches[0]?.compression }))
}

/** A partition's one batch, by its header alone. Bytes after it that make no whole batch are left out. */
export function onlyBatchOf(records: Uint8Array | null, version: number, budget: RequestBudget): ProducedBatch {
  const given = found(records ?? undefined, 'INVALID_RECORD')
  const bytes =
    version < FIRST_VERSION_WITH_MAGIC_2 && given[layout.MAGIC_AT] !== 2
      ? upConverted(given, budget.records(true))
      : given
  const view = dataViewOf(bytes)
  const sizeAt = (at: number): number | undefined => orRefusal('CORRUPT_MESSAGE', () => wholeBatchSize(view, at))
  const size = sizeAt(0)
  refuseIf(size === undefined, 'INVALID_RECORD', 'a partition needs a whole batch')
  const magic = bytes[layout.MAGIC_AT]
  refuseIf(magic < 2, 'INVALID_RECORD', 'a batch must have magic 2')
  refuseIf(magic > 2, 'CORRUPT_MESSAGE', 'a batch must have magic 2')
  const compression = COMPRESSION_NAMES[view.getInt16(layout.ATTRIBUTES_AT) & layout.CODEC_MASK]
  refuseIf(compression === 'zstd' && version < FIRST_VERSION_WITH_ZSTD.Produce, 'UNSUPPORTED_COMPRESSION_TYPE')
  // Kafka reads the codec and the producer id before it checks the batch. So a client must not retry these two faults.
  const failsInside = compression === undefined || size! < layout.PRODUCER_EPOCH_AT
  const header = orRefusal(failsInside ? 'UNKNOWN_SERVER_ERROR' : 'CORRUPT_MESSAGE', () => headerAt(view, 0, size!))
  refuseIf(sizeAt(size!) !== undefined, 'INVALID_RECORD', 'a partition takes only one batch')
  return { header, bytes: viewOf(bytes, 0, size!) }
}

function checkSize(bytes: Uint8Array, settings: ResourceConfig): void {
  refuseIf(bytes.length > settings.number('max.message.bytes'), 'MESSAGE_TOO_LARGE')
}

function checkHeader({ recordCount, lastOffsetDelta, control, producerId, firstSequence }: BatchHeader): void {
  const isMiscounted = recordCount <= 0 || lastOffsetDelta !== recordCount - 1
  refuseIf(isMiscounted, 'INVALID_RECORD', 'the count of records does not fit the offsets')
  refuseIf(control, 'INVALID_RECORD', 'only a broker writes control batches')
  refuseIf(producerId >= 0n && firstSequence < 0, 'INVALID_RECORD', 'a batch with a producer id needs a sequence')
}

/** Of the first `count` records of the batch that the cursor has opened. The limit is on the length that each declares. */
export function checkInflatedSizes(
  { compression }: BatchHeader,
  { bytes }: RecordCursor,
  count: number,
  settings: ResourceConfig,
): void {
  const most = compression === 'none' ? Infinity : settings.number('max.decompressed.message.bytes')
  for (let [index, at] = [0, 0]; index < count && bytes.length - at > most; index++) {
    let [zigzag, shift] = [0, 0]
    do zigzag |= (bytes[at] & 0x7f) << (7 * shift++)
    while (bytes[at++] >= 0x80)
    refuseIf(zigzag >>> 1 > most, 'INVALID_RECORD', `a record inflates to more than ${most} bytes`)
    at += zigzag >>> 1
  }
}

/** It makes no object for a record, since this is most of the time that a Produce takes. */
function checkRecords(
  { header, bytes }: ProducedBatch,
  settings: ResourceConfig,
  limits: DecodeSettings,
): { maxTimestamp: bigint; isInOrder: boolean } {
  const needsKeys = settings.get('cleanup.policy').includes('compact')
  const isCreateTime = settings.get('message.timestamp.type') === 'CreateTime'
  const earliest = isCreateTime ? Date.now() - maxTimeAway('message.timestamp.before.max.ms', settings) : -Infinity
  const latest = isCreateTime ? Date.now() + maxTimeAway('message.timestamp.after.max.ms', settings) : Infinity
  const cursor = new RecordCursor(bytes, limits)
  const errors: RecordError[] = []
  let [maxTimestamp, previous, isInRange, isInOrder, hasBadTime] = [-1n, -1n, true, true, false]
  const claimsAppendTime = (dataViewOf(bytes).getInt16(layout.ATTRIBUTES_AT) & layout.LOG_APPEND_TIME) !== 0
  let batchIndex = 0
  for (; cursor.next() && errors.length < MAX_RECORD_ERRORS; batchIndex++) {
    const { timestamp } = cursor
    if (timestamp !== previous) {
      previous = timestamp
      isInRange = timestamp === -1n || (timestamp >= earliest && timestamp <= latest)
      if (timestamp > maxTimestamp) maxTimestamp = timestamp
    }
    isInOrder &&= cursor.offsetDelta === batchIndex
    if (needsKeys && cursor.keyLength < 0) {
      errors.push({ batchIndex, batchIndexErrorMessage: 'a compacted topic needs keys' })
    } else if (!isInRange) {
      hasBadTime = true
      errors.push({ batchIndex, batchIndexErrorMessage: `the timestamp ${timestamp} is out of range` })
    } else if (claimsAppendTime && (!isCreateTime || timestamp === -1n)) {
      // Kafka looks at the type only where it has no timestamp to check.
      hasBadTime = true
      errors.push({ batchIndex, batchIndexErrorMessage: 'only a broker sets LogAppendTime' })
    }
  }
  checkInflatedSizes(header, cursor, batchIndex, settings)
  if (errors.length > 0) throw new RecordRefusal(hasBadTime ? 'INVALID_TIMESTAMP' : 'INVALID_RECORD', errors)
  return { maxTimestamp, isInOrder }
}

function codecOf(settings: ResourceConfig): CompressionName | undefined {
  const wanted = settings.get('compression.type')
  return wanted === 'producer' ? undefined : wanted === 'uncompressed' ? 'none' : (wanted as CompressionName)
}

/** A valid batch in the codec that `compression.type` asks for. */
export function inCodecOf(settings: ResourceConfig, bytes: Uint8Array, limits?: DecodeSettings): Uint8Array {
  const compression = codecOf(settings)
  if (compression === undefined) return bytes
  const header = headerAt(dataViewOf(bytes), 0, bytes.length)
  return compression === header.compression ? bytes : rebuilt({ header, bytes }, compression, limits)
}

function rebuilt({ header, bytes }: ProducedBatch, compression: CompressionName, limits?: DecodeSettings): Uint8Array {
  const records = recordsIn(bytes, limits).map((record, index) => ({ ...record, offset: BigInt(index) }))
  return withRecords(bytes, { ...header, compression, baseTimestamp: records[0].timestamp }, records)
}

/** `bytes` itself, if its header says so already. */
function withTime(bytes: Uint8Array, maxTimestamp: bigint, isLogAppendTime: boolean): Uint8Array {
  const view = dataViewOf(bytes)
  const had = view.getInt16(layout.ATTRIBUTES_AT)
  const attributes = isLogAppendTime ? had | layout.LOG_APPEND_TIME : had & ~layout.LOG_APPEND_TIME
  if (attributes === had && view.getBigInt64(layout.MAX_TIMESTAMP_AT) === maxTimestamp) return bytes
  const copy = concat([bytes])
  dataViewOf(copy).setInt16(layout.ATTRIBUTES_AT, attributes)
  dataViewOf(copy).setBigInt64(layout.MAX_TIMESTAMP_AT, maxTimestamp)
  setCrc(copy, 0, copy.length)
  return copy
}

/** The batch as a topic with these configs stores it. The given bytes are never changed. */
export function validated(batch: ProducedBatch, settings: ResourceConfig, limits: DecodeSettings): Uint8Array {
  const { header, bytes } = batch
  refuseIf(header.baseOffset !== 0n, 'INVALID_RECORD', "a batch's base offset must be 0")
  checkSize(bytes, settings)
  orRefusal('CORRUPT_MESSAGE', () => verifyCrc(bytes, 0, bytes.length))
  checkHeader(header)
  const { maxTimestamp, isInOrder } = orRefusal('INVALID_RECORD', () => checkRecords(batch, settings, limits))
  // Kafka corrects wrong offsets inside a compressed batch, and stores those of any other as they are.
  const needsOffsets = !isInOrder && header.compression !== 'none'
  const stored = orRefusal('INVALID_RECORD', () =>
    inCodecOf(settings, needsOffsets ? rebuilt(batch, header.compression, limits) : bytes, limits),
  )
  checkSize(stored, settings)
  refuseIf(stored.length > settings.number('segment.bytes'), 'RECORD_LIST_TOO_LARGE')
  const isLogAppendTime = settings.get('message.timestamp.type') === 'LogAppendTime'
  return withTime(stored, isLogAppendTime ? BigInt(Date.now()) : maxTimestamp, isLogAppendTime)
}
