import { isAbortMarker } from '../codec/records/control.js'
import type { BatchHeader, KafkaRecord, RecordBatch } from '../codec/records/types.js'

export interface AbortedTransaction {
  producerId: bigint
  firstOffset: bigint
}

/** Filters out control batches and aborted ones. It must be given every batch, in order. */
export class BatchFilter {
  private readonly notYetBegun: AbortedTransaction[]
  private readonly aborting = new Set<bigint>()

  constructor(abortedTransactions: readonly AbortedTransaction[]) {
    this.notYetBegun = abortedTransactions.toSorted((a, b) => Number(b.firstOffset - a.firstOffset))
  }

  /** `firstKey` is needed only of a control batch. */
  shows(batch: BatchHeader, firstKey: Uint8Array | null | undefined): boolean {
    const { notYetBegun, aborting } = this
    while (notYetBegun.length > 0 && notYetBegun.at(-1)!.firstOffset < batch.nextOffset) {
      aborting.add(notYetBegun.pop()!.producerId)
    }
    if (batch.control && isAbortMarker(firstKey)) aborting.delete(batch.producerId)
    return !batch.control && !(batch.transactional && aborting.has(batch.producerId))
  }
}

/** The records that an application should see: none before `fromOffset`, no markers, and none that were aborted. */
export function visibleRecords(
  batches: readonly RecordBatch[],
  fromOffset: bigint,
  filter: BatchFilter,
): KafkaRecord[] {
  const visible: KafkaRecord[] = []
  for (const batch of batches) {
    if (!filter.shows(batch, batch.records[0]?.key)) continue
    // Brokers send whole batches, so the first may start before the fetch offset.
    const startsEarly = batch.baseOffset < fromOffset
    for (const record of batch.records) if (!startsEarly || record.offset >= fromOffset) visible.push(record)
  }
  return visible
}
