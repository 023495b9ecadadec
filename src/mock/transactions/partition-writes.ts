// What a partition's leader checks by itself, of a transaction's batches and of its markers.

import { encodeControlBatch, type TxnOutcome } from '../../codec/records/control.js'
import type { BatchHeader } from '../../codec/records/types.js'
import { BoundedMap } from '../collections.js'
import type { Partition } from '../logs/partition.js'
import { refuseIf } from '../refusal.js'

export interface Producer {
  producerId: bigint
  producerEpoch: number
}

interface Marker extends Producer {
  outcome: TxnOutcome
  coordinatorEpoch?: number
  transactionVersion?: number
}

/** A producer's first try at writing to a partition in a transaction. If it failed, no later batch may overtake it. */
interface FirstAttempt {
  producerEpoch: number
  firstSequence: number
  isFlow2: boolean
}

const firstAttempts = new WeakMap<Partition, Map<bigint, FirstAttempt>>()

export function noteAttempt(partition: Partition, batch: BatchHeader, isFlow2: boolean): void {
  const { producerId, producerEpoch, firstSequence } = batch
  const attempts = firstAttempts.get(partition) ?? new BoundedMap<bigint, FirstAttempt>()
  const first = attempts.get(producerId) ?? { producerEpoch, firstSequence, isFlow2 }
  if (
    producerEpoch > first.producerEpoch ||
    (producerEpoch === first.producerEpoch && firstSequence < first.firstSequence)
  )
    Object.assign(first, { producerEpoch, firstSequence })
  firstAttempts.set(partition, attempts.set(producerId, first))
}

function forgetFirstAttempt(partition: Partition, marker: Producer): void {
  const attempts = firstAttempts.get(partition)
  const first = attempts?.get(marker.producerId)
  // In flow 2, one with the marker's epoch belongs to the next transaction.
  if (!first?.isFlow2 || first.producerEpoch !== marker.producerEpoch) attempts?.delete(marker.producerId)
}

/** Refuses a batch that is no duplicate, and is not what its producer must write next. */
export function checkTurn(batch: BatchHeader, partition: Partition): void {
  const { log } = partition
  const first = firstAttempts.get(partition)?.get(batch.producerId)
  log.producers.checkSequence(batch, first?.isFlow2 === true)
  const overtakes = first && batch.firstSequence > first.firstSequence
  refuseIf(overtakes, 'OUT_OF_ORDER_SEQUENCE_NUMBER', 'an earlier batch of the transaction is missing')
  const leavesTransaction = !batch.transactional && log.isInTransaction(batch.producerId)
  refuseIf(leavesTransaction, 'INVALID_TXN_STATE', "the producer's transaction is open")
  if (batch.transactional) firstAttempts.get(partition)?.delete(batch.producerId)
}

export function writeMarker(partition: Partition, marker: Marker): void {
  const { producerId, producerEpoch, outcome, coordinatorEpoch, transactionVersion = 0 } = marker
  const { log, leaderEpoch } = partition
  refuseIf(transactionVersion === -1, 'UNKNOWN_SERVER_ERROR', 'a marker needs a transaction version')
  const known = log.producers.byId.get(producerId)
  // In flow 2 a marker has a newer epoch than the records that it ends.
  const mustBeNewer = transactionVersion >= 2 && log.isInTransaction(producerId)
  refuseIf(known && producerEpoch < known.epoch + Number(mustBeNewer), 'INVALID_PRODUCER_EPOCH')
  const isFromOldCoordinator = known && coordinatorEpoch !== undefined && coordinatorEpoch < known.coordinatorEpoch
  refuseIf(isFromOldCoordinator, 'TRANSACTION_COORDINATOR_FENCED')
  log.append(
    encodeControlBatch(outcome, { producerId, producerEpoch, coordinatorEpoch: coordinatorEpoch ?? 0 }),
    leaderEpoch,
  )
  forgetFirstAttempt(partition, marker)
}
