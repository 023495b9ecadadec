import { allocate } from '#platform'
import { NO_BYTES, isBytes, viewOf } from '../bytes.js'
import { codecToWrite, type Compression } from '../compression/built-in.js'
import type { Compressor } from '../compression/codec.js'
import { invalidValue } from '../errors.js'
import { checkRoom, overlaps } from '../room.js'
import {
  MINUS_ONE,
  checkArray,
  checkBoolean,
  checkInt16,
  checkInt32,
  checkInt64,
  checkInteger,
  checkKeys,
  checkText,
  orDefault,
} from '../values.js'
import type { Int64 } from '../values.js'
import { DELETE_HORIZON, TRANSACTIONAL } from './layout.js'
import { RecordWriter, notInMagic, type RecordWriterOptions } from './record-writer.js'
import type { Magic, RecordInit } from './types.js'
import { batchOf, writeBatch, type BatchFields } from './write-batch.js'
import { writeLegacy } from './write-legacy.js'

export interface FinishBatchOptions {
  /** The default is `'none'`. */
  compression?: Compression
  /** For gzip 1 to 9, with 6 as the default. For zstd -131072 to 22, with 3. The other codecs take none. */
  compressionLevel?: number
  /** With it, `producerEpoch` and `firstSequence` are needed too. */
  producerId?: Int64
  producerEpoch?: number
  firstSequence?: number
  /** The default is false, or with a `transactionalId` whether it is not null. */
  transactional?: boolean
  /** So that `{ ...txn, firstSequence }` can be the options. Neither is written. */
  transactionalId?: string | null
  flow?: 1 | 2
}

export interface EncodeBatchOptions extends FinishBatchOptions {
  /** The default is 2. */
  magic?: Magic
  /** The default is the first record's offset, or 0. */
  baseOffset?: Int64
  /** Ends the batch later than its last record, as compaction does. With it, the batch may have no records. */
  lastOffsetDelta?: number
  /** The time from which the log cleaner may remove the batch's tombstones. An empty batch has none. */
  deleteHorizon?: Int64
  /** Only for an empty batch, which keeps that of the records that it had. The default is now. */
  maxTimestamp?: Int64
}

export const FINISH_OPTIONS = [
  'compression',
  'compressionLevel',
  'producerId',
  'producerEpoch',
  'firstSequence',
  'transactional',
  'transactionalId',
  'flow',
] as const
const CLEANED_OPTIONS = ['lastOffsetDelta', 'deleteHorizon', 'maxTimestamp'] as const
const OPTIONS = /* @__PURE__ */ (() => [...FINISH_OPTIONS, 'magic', 'baseOffset', ...CLEANED_OPTIONS] as const)()

/** Undefined if the options do not say. */
export function isInTransaction({ transactionalId }: { transactionalId?: string | null }): boolean | undefined {
  if (transactionalId === undefined) return undefined
  if (transactionalId !== null) checkText('transactionalId', transactionalId)
  return transactionalId !== null
}

export function batchFieldsOf(options: FinishBatchOptions): BatchFields {
  const transactional = checkBoolean(
    'transactional',
    orDefault(options.transactional, isInTransaction(options) ?? false),
  )
  if (isInTransaction(options) === !transactional) throw invalidValue('transactional', 'disagrees with transactionalId')
  const producerId = checkInt64('producerId', orDefault(options.producerId, MINUS_ONE))
  const producerEpoch = checkInt16('producerEpoch', orDefault(options.producerEpoch, -1))
  const firstSequence = checkInt32('firstSequence', orDefault(options.firstSequence, -1))
  if (producerId >= 0n) {
    if (producerEpoch < 0) throw invalidValue('producerEpoch', 'a batch with a producer id needs its epoch')
    if (firstSequence < 0) {
      throw invalidValue('firstSequence', 'a batch with a producer id needs one: a broker drops a repeat with no error')
    }
  } else if (producerId !== MINUS_ONE || producerEpoch !== -1 || firstSequence !== -1 || transactional) {
    throw invalidValue('producerId', 'an epoch, a sequence or a transaction needs a producer id of 0 or more')
  }
  return { producerId, producerEpoch, firstSequence, flags: transactional ? TRANSACTIONAL : 0 }
}

/** A batch of magic 2 as the log cleaner leaves it. An empty one has no codec, since Java would try to inflate nothing. */
export function cleanedBatch(
  records: readonly RecordInit[],
  codec: Compressor | undefined,
  given: BatchFields,
  { baseOffset, lastOffsetDelta, deleteHorizon, maxTimestamp }: EncodeBatchOptions,
): Uint8Array<ArrayBuffer> {
  const isEmpty = lastOffsetDelta !== undefined && checkArray('records', records).length === 0
  if (isEmpty && deleteHorizon !== undefined) throw invalidValue('deleteHorizon', 'an empty batch has none')
  if (!isEmpty && maxTimestamp !== undefined) throw invalidValue('maxTimestamp', 'a batch with records has theirs')
  const int64 = (path: string, value?: Int64): bigint | undefined =>
    value === undefined ? undefined : checkInt64(path, value)
  const [first, baseTimestamp] = [int64('baseOffset', baseOffset), int64('deleteHorizon', deleteHorizon)]
  const writer = new RecordWriter({ magic: 2, baseOffset: first, baseTimestamp, renumber: false })
  if (isEmpty) {
    writer.baseOffset = first ?? 0n
    writer.maxTimestamp = int64('maxTimestamp', maxTimestamp) ?? Date.now()
  } else writer.appendAll(records, NO_BYTES)
  if (lastOffsetDelta !== undefined) {
    const least = Math.max(0, writer.lastOffsetDelta)
    const what = `an int32 of at least ${least}`
    writer.lastOffsetDelta = checkInteger('lastOffsetDelta', lastOffsetDelta, least, 0x7fffffff, what)
    writer.checkLastOffset()
  }
  const flags = given.flags | (deleteHorizon === undefined ? 0 : DELETE_HORIZON)
  return batchOf(writer, isEmpty ? undefined : codec, { ...given, flags })
}

export function encodeRecords(
  records: readonly RecordInit[],
  options: EncodeBatchOptions,
  renumber: boolean,
  allocateBatch?: RecordWriterOptions['allocate'],
): Uint8Array<ArrayBuffer> {
  const magic = checkInteger('magic', orDefault(options.magic, 2), 0, 2, '0, 1 or 2') as Magic
  const codec = codecToWrite(options.compression, options.compressionLevel)
  const baseOffset = options.baseOffset === undefined ? undefined : checkInt64('baseOffset', options.baseOffset)
  const fields = batchFieldsOf(options)
  if (magic < 2 && fields.producerId !== MINUS_ONE) throw notInMagic('producerId', magic, 2)
  if (magic < 2 && codec?.name === 'zstd') throw notInMagic('compression', magic, 2)
  if (
    options.lastOffsetDelta !== undefined ||
    options.deleteHorizon !== undefined ||
    options.maxTimestamp !== undefined
  ) {
    if (magic === 2) return cleanedBatch(records, codec, fields, options)
    throw notInMagic(
      CLEANED_OPTIONS.find((name) => options[name] !== undefined)!,
      magic,
      2,
    )
  }

  const writer = new RecordWriter({
    magic,
    baseOffset,
    renumber,
    // Other records are written once more, into the batch.
    allocate: magic === 2 && codec === undefined ? allocateBatch : undefined,
  })
  return magic === 2 ? writeBatch(writer, records, codec, fields) : writeLegacy(writer, records, codec, magic)
}

/** Writes records as one batch, or under magic 0 and 1 as a message set. */
export function encodeBatch(records: readonly RecordInit[], options: EncodeBatchOptions = {}): Uint8Array<ArrayBuffer> {
  return encodeRecords(records, checkKeys('options', options, OPTIONS), false)
}

function liesIn(data: unknown, room: Uint8Array): boolean {
  if (isBytes(data)) return overlaps(data, room, 0, room.length)
  return typeof data === 'object' && data !== null && Object.values(data).some((part) => liesIn(part, room))
}

/**
 * Writes the bytes of `encodeBatch` to `target` from `offset` on, and gives the offset where they end. If they do not fit,
 * it throws a `NoRoomError` with `neededBytes`, and the target is as it was.
 */
export function encodeBatchInto(
  target: Uint8Array,
  offset: number,
  records: readonly RecordInit[],
  options: EncodeBatchOptions = {},
): number {
  let room: Uint8Array | undefined
  const batch = encodeRecords(records, checkKeys('options', options, OPTIONS), false, (size, unread) => {
    room = viewOf(target, offset, checkRoom(target, offset, size))
    // Records that were decoded from the target would be overwritten before they are copied.
    return unread.some(({ key, value, headers }) => liesIn([key, value, headers], room!)) ? allocate(size) : room
  })
  const end = checkRoom(target, offset, batch.length)
  if (batch !== room) target.set(batch, offset)
  return end
}
