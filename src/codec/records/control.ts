import { dataViewOf } from '../bytes.js'
import { show } from '../describe.js'
import { invalidValue } from '../errors.js'
import { checkBoolean, checkInt16, checkInt32, checkInt64, checkKeys, orDefault, type Int64 } from '../values.js'
import { cleanedBatch } from './cleaned-batch.js'
import { CONTROL, TRANSACTIONAL } from './layout.js'

export type TxnOutcome = 'commit' | 'abort'

export interface ControlBatchOptions {
  producerId: Int64
  producerEpoch: number
  /** The default is 0. */
  coordinatorEpoch?: number
  /** The default is 0. */
  baseOffset?: Int64
  /** The default is now. */
  timestamp?: Int64
  /** The time from which the log cleaner may remove the marker. */
  deleteHorizon?: Int64
  /** Leaves the marker out and keeps its batch, as the log cleaner may do after that time. */
  empty?: boolean
}

const ABORT = 0
const COMMIT = 1

export function isCommit(outcome: TxnOutcome): boolean {
  if (outcome === 'commit' || outcome === 'abort') return outcome === 'commit'
  throw invalidValue('outcome', `${show(outcome)} is not 'commit' or 'abort'`)
}

/** The marker with which a broker ends a transaction in a partition. A `txn` can be the options. */
export function encodeControlBatch(outcome: TxnOutcome, options: ControlBatchOptions): Uint8Array<ArrayBuffer> {
  checkKeys<ControlBatchOptions & { transactionalId?: unknown; flow?: unknown }>('options', options, [
    'producerId',
    'producerEpoch',
    'coordinatorEpoch',
    'baseOffset',
    'timestamp',
    'deleteHorizon',
    'empty',
    'transactionalId',
    'flow',
  ])
  // Both start with an int16 version, which is 0.
  const key = Uint8Array.of(0, 0, 0, isCommit(outcome) ? COMMIT : ABORT)
  const value = new Uint8Array(6)
  dataViewOf(value).setInt32(2, checkInt32('coordinatorEpoch', orDefault(options.coordinatorEpoch, 0)))
  const fields = {
    producerId: checkInt64('producerId', options.producerId),
    producerEpoch: checkInt16('producerEpoch', options.producerEpoch),
    firstSequence: -1,
    flags: TRANSACTIONAL | CONTROL,
  }
  const timestamp = checkInt64('timestamp', orDefault(options.timestamp, Date.now()))
  const header = { baseOffset: options.baseOffset, deleteHorizon: options.deleteHorizon }
  return checkBoolean('empty', orDefault(options.empty, false))
    ? cleanedBatch([], undefined, fields, { ...header, lastOffsetDelta: 0, maxTimestamp: timestamp })
    : cleanedBatch([{ key, value, timestamp }], undefined, fields, header)
}

/** By the key of a control batch's record. Compaction may have left it none. */
export function isAbortMarker(key: Uint8Array | null | undefined): boolean {
  return key != null && key.length >= 4 && dataViewOf(key).getInt16(2) === ABORT
}
