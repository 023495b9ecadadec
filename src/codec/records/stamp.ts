import { dataViewOf } from '../bytes.js'
import { invalidValue } from '../errors.js'
import { checkBytes, checkInt16, checkInt32, checkInt64, checkKeys, type Int64 } from '../values.js'
import { setCrc, verifyCrc } from './batch-crc.js'
import { isInTransaction } from './encode-options.js'
import * as layout from './layout.js'

export interface BatchStamp {
  baseOffset?: Int64
  partitionLeaderEpoch?: number
  /** Every record then has this time. */
  logAppendTime?: Int64
  producerId?: Int64
  producerEpoch?: number
  firstSequence?: number
  /** So that `{ ...txn, firstSequence }` can be the stamp. The batch becomes transactional, or with null stops being so. */
  transactionalId?: string | null
  flow?: 1 | 2
}

const FIELDS = [
  'baseOffset',
  'partitionLeaderEpoch',
  'logAppendTime',
  'producerId',
  'producerEpoch',
  'firstSequence',
  'transactionalId',
  'flow',
] as const

/**
 * Sets fields of one magic 2 batch in place. The CRC does not cover `baseOffset` and `partitionLeaderEpoch`, so they
 * leave it as it is. For any other change, a bad CRC throws a `DecodeError`, since a new one would hide the damage. If
 * this throws, the batch is unchanged.
 */
export function stampBatch(batch: Uint8Array, stamp: BatchStamp): void {
  const size = checkBytes('batch', batch).length
  if (size < layout.RECORDS_AT || batch[layout.MAGIC_AT] !== 2) throw invalidValue('batch', 'not a batch of magic 2')
  const header = Uint8Array.from(batch.subarray(0, layout.RECORDS_AT))
  const view = dataViewOf(header)
  const statedSize = layout.LENGTH_END + view.getInt32(layout.LENGTH_AT)
  if (statedSize !== size) {
    throw invalidValue('batch', `${size} bytes are not exactly one batch, as the first has ${statedSize}`)
  }

  const { baseOffset, partitionLeaderEpoch, logAppendTime, producerId, producerEpoch, firstSequence } = checkKeys(
    'stamp',
    stamp,
    FIELDS,
  )
  if (baseOffset !== undefined) view.setBigInt64(layout.OFFSET_AT, checkInt64('baseOffset', baseOffset))
  if (partitionLeaderEpoch !== undefined) {
    view.setInt32(layout.LEADER_EPOCH_AT, checkInt32('partitionLeaderEpoch', partitionLeaderEpoch))
  }
  if (logAppendTime !== undefined) {
    view.setBigInt64(layout.MAX_TIMESTAMP_AT, checkInt64('logAppendTime', logAppendTime))
    view.setInt16(layout.ATTRIBUTES_AT, view.getInt16(layout.ATTRIBUTES_AT) | layout.LOG_APPEND_TIME)
  }
  if (producerId !== undefined) view.setBigInt64(layout.PRODUCER_ID_AT, checkInt64('producerId', producerId))
  if (producerEpoch !== undefined) view.setInt16(layout.PRODUCER_EPOCH_AT, checkInt16('producerEpoch', producerEpoch))
  if (firstSequence !== undefined) view.setInt32(layout.FIRST_SEQUENCE_AT, checkInt32('firstSequence', firstSequence))
  const transactional = isInTransaction(stamp)
  if (transactional !== undefined) {
    const others = view.getInt16(layout.ATTRIBUTES_AT) & ~layout.TRANSACTIONAL
    view.setInt16(layout.ATTRIBUTES_AT, transactional ? others | layout.TRANSACTIONAL : others)
  }
  const needsNewCrc = header.some((byte, at) => at >= layout.ATTRIBUTES_AT && byte !== batch[at])
  if (needsNewCrc) verifyCrc(batch, 0, size)
  batch.set(header)
  if (needsNewCrc) setCrc(batch, 0, size)
}
