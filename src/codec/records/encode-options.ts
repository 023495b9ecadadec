import type { Compression } from '../compression/built-in.js'
import { invalidValue } from '../errors.js'
import { MINUS_ONE, checkBoolean, checkInt16, checkInt32, checkInt64, checkText, orDefault } from '../values.js'
import type { Int64 } from '../values.js'
import { TRANSACTIONAL } from './layout.js'
import type { Magic } from './types.js'
import type { BatchFields } from './write-batch.js'

export interface FinishBatchOptions {
  /**
   * The default is `'none'`. gzip and zstd are written as one member or frame, snappy in Java's xerial container, and lz4
   * as a frame of independent 64 KiB blocks.
   */
  compression?: Compression
  /**
   * For gzip 1 to 9, with 6 as the default. For zstd -131072 to 22, with 3. The other codecs take none. As in Kafka, -1 for
   * gzip and 0 for zstd mean the default. Node's zstd cannot take -1, so it gets -2.
   */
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
export const ENCODE_OPTIONS = /* @__PURE__ */ (() =>
  [...FINISH_OPTIONS, 'magic', 'baseOffset', 'lastOffsetDelta', 'deleteHorizon', 'maxTimestamp'] as const)()

/** Undefined if the options do not say. */
export function isInTransaction({ transactionalId }: { transactionalId?: string | null }): boolean | undefined {
  if (transactionalId === undefined) return undefined
  if (transactionalId !== null) checkText('transactionalId', transactionalId)
  return transactionalId !== null
}

const NO_PRODUCER: BatchFields = { producerId: MINUS_ONE, producerEpoch: -1, firstSequence: -1, flags: 0 }

export function batchFieldsOf(options: FinishBatchOptions): BatchFields {
  const { producerId, producerEpoch, firstSequence, transactional, transactionalId } = options
  const hasProducer = producerId !== undefined || producerEpoch !== undefined || firstSequence !== undefined
  return hasProducer || transactional !== undefined || transactionalId !== undefined
    ? producerFieldsOf(options)
    : NO_PRODUCER
}

function producerFieldsOf(options: FinishBatchOptions): BatchFields {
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
