// What a leader asks the coordinator before it takes a transactional write.

import { FIRST_VERSION_OF_FLOW_2 } from '../../codec/protocol.js'
import { ATTRIBUTES_AT, MAGIC_AT, TRANSACTIONAL } from '../../codec/records/layout.js'
import type { BatchHeader } from '../../codec/records/types.js'
import type { ProduceRequest } from '../../schemas/codecs/Produce.js'
import type { MockCall } from '../handler.js'
import type { Partition } from '../logs/partition.js'
import { found, refuseIf } from '../refusal.js'
import type { MockState } from '../state.js'
import { noteAttempt, type Producer } from './partition-writes.js'
import type { Transaction } from './transaction.js'

/** What a version of a request can do, or be told, when its partition is not yet in the transaction. */
export type IfNotAdded = 'add' | 'TRANSACTION_ABORTABLE' | 'INVALID_TXN_STATE'

const FIRST_ABORTABLE_PRODUCE = 11

export function verifyPartition(
  { transactions }: MockState,
  transactionalId: string,
  producer: Producer,
  [topic, index]: [string, number],
  ifNotAdded: IfNotAdded,
): Transaction {
  refuseIf(transactionalId === '', 'INVALID_REQUEST')
  const transaction = found(transactions.get(transactionalId), 'INVALID_PRODUCER_ID_MAPPING')
  transaction.check(producer, 'INVALID_PRODUCER_EPOCH')
  if (ifNotAdded === 'add') transaction.add(topic, index)
  else refuseIf(!transaction.partitions.get(topic)?.has(index), ifNotAdded, 'the partition is not in the transaction')
  return transaction
}

/** A batch with a magic above `lastMagic` does not count. */
export function hasTransactionalBatch({ topicData }: ProduceRequest, { lastMagic = Infinity } = {}): boolean {
  const isTransactional = ({ records }: { records: Uint8Array | null }): boolean =>
    records !== null &&
    records[MAGIC_AT] >= 2 &&
    records[MAGIC_AT] <= lastMagic &&
    (records[ATTRIBUTES_AT + 1] & TRANSACTIONAL) !== 0
  return topicData.some(({ partitionData }) => partitionData.some(isTransactional))
}

/** Refuses a batch that its producer's transaction does not cover. In flow 2, it adds the partition. */
export function checkTransaction(
  batch: BatchHeader,
  partition: Partition,
  place: [topic: string, index: number],
  transactionalId: string | null,
  { state, version }: MockCall,
): void {
  const { producerId, producerEpoch, transactional } = batch
  if (!transactional) return
  const epoch = partition.log.producers.byId.get(producerId)?.epoch ?? -Infinity
  refuseIf(producerEpoch < epoch, 'INVALID_PRODUCER_EPOCH', `the producer's epoch is now ${epoch}`)
  // A leader asks only once in a transaction.
  if (partition.log.isInTransaction(producerId) && producerEpoch === epoch) return
  const isFlow2 = version >= FIRST_VERSION_OF_FLOW_2.Produce
  const refusal = version >= FIRST_ABORTABLE_PRODUCE ? 'TRANSACTION_ABORTABLE' : 'INVALID_TXN_STATE'
  noteAttempt(partition, batch, isFlow2)
  verifyPartition(state, transactionalId!, batch, place, isFlow2 ? 'add' : refusal)
}
