import { DecodeError, EncodeError, invalidValue } from '../codec/errors.js'
import { scanBatches } from '../codec/records/scan.js'
import type { ScannedBatch } from '../codec/records/types.js'
import type { CheckedTxn } from './txn.js'

export interface BatchExpectations {
  txn: CheckedTxn | undefined
  firstSequence: number | undefined
  compression: string | undefined
}

function wholeBatches(bytes: Uint8Array): ScannedBatch[] {
  let batches: ScannedBatch[]
  try {
    batches = scanBatches(bytes).batches
  } catch (cause) {
    if (!(cause instanceof DecodeError)) throw cause
    throw new EncodeError('INVALID_VALUE', `the bytes are not a batch: ${cause.message}`, { path: 'records', cause })
  }
  const length = batches.reduce((sum, batch) => sum + batch.bytes.length, 0)
  if (length === 0 || length < bytes.length) {
    throw invalidValue('records', 'the bytes are not whole batches; to send them as a value, pass [{ value }]')
  }
  return batches
}

function expect<Value extends bigint | number | boolean | string>(
  path: string,
  field: keyof ScannedBatch,
  found: Value,
  expected: Value | undefined,
): void {
  if (expected !== undefined && expected !== found)
    throw invalidValue(path, `the encoded batch has ${field} ${found}, and the options say ${expected}`)
}

/** Bytes go out unchanged, so an option that disagrees with them would be silently ignored. */
export function checkEncodedBatch(
  bytes: Uint8Array,
  { txn, firstSequence, compression }: BatchExpectations,
): ScannedBatch[] {
  const batches = wholeBatches(bytes)
  if (batches.length > 1 && batches.some(({ magic }) => magic === 2)) {
    throw invalidValue('records', `a partition takes exactly one batch of magic 2, and these are ${batches.length}`)
  }
  for (const batch of batches) {
    expect('txn', 'producerId', batch.producerId, txn?.producerId)
    expect('txn', 'producerEpoch', batch.producerEpoch, txn?.producerEpoch)
    expect('txn', 'transactional', batch.transactional, txn !== undefined && txn.transactionalId !== null)
    expect('firstSequence', 'firstSequence', batch.firstSequence, firstSequence)
    expect('compression', 'compression', batch.compression, compression)
  }
  return batches
}
