import { isAbortMarker } from '../codec/records/control.js'
import type { KafkaRecord, RecordBatch } from '../codec/records/types.js'

export interface AbortedTransaction {
  producerId: bigint
  firstOffset: bigint
}

/** The records that an application should see: none before `fromOffset`, no markers, and none that were aborted. */
export function visibleRecords(
  batches: readonly RecordBatch[],
  fromOffset: bigint,
  abortedTransactions: readonly AbortedTransaction[],
): KafkaRecord[] {
  const notYetBegun = abortedTransactions.toSorted((a, b) => Number(b.firstOffset - a.firstOffset))
  const aborting = new Set<bigint>()
  const visible: KafkaRecord[] = []
  for (const batch of batches) {
    while (notYetBegun.length > 0 && notYetBegun.at(-1)!.firstOffset < batch.nextOffset) {
      aborting.add(notYetBegun.pop()!.producerId)
    }
    if (isAbortMarker(batch)) aborting.delete(batch.producerId)
    if (batch.control || (batch.transactional && aborting.has(batch.producerId))) continue
    // Brokers send whole batches, so the first may start before the fetch offset.
    const startsEarly = batch.baseOffset < fromOffset
    for (const record of batch.records) if (!startsEarly || record.offset >= fromOffset) visible.push(record)
  }
  return visible
}
