// What a partition knows of idempotent producers.

import { nextSequence } from '../../codec/records/sequence.js'
import type { BatchHeader } from '../../codec/records/types.js'
import { refuseIf } from '../refusal.js'

export interface RecentBatch {
  firstSequence: number
  lastSequence: number
  baseOffset: bigint
  maxTimestamp: bigint
}

export interface Producer {
  epoch: number
  /** The last batches of this epoch, the newest last. */
  recent: RecentBatch[]
  /** Of its last batch or marker. */
  lastTimestamp: bigint
  advancedMs: number
  /** Of its last marker, or -1. */
  coordinatorEpoch: number
}

const BATCHES_IN_FLIGHT = 5

const lastSequenceOf = ({ firstSequence, lastOffsetDelta }: BatchHeader): number =>
  nextSequence(firstSequence, lastOffsetDelta)

export class Producers {
  readonly byId = new Map<bigint, Producer>()

  /** The earlier batch, if this one repeats it. */
  duplicateOf(batch: BatchHeader): RecentBatch | undefined {
    const producer = this.byId.get(batch.producerId)
    if (producer?.epoch !== batch.producerEpoch) return undefined
    const lastSequence = lastSequenceOf(batch)
    return producer.recent.find(
      (earlier) => earlier.firstSequence === batch.firstSequence && earlier.lastSequence === lastSequence,
    )
  }

  /** A producer's state may have expired, so an unknown one may start at any sequence, unless `mustStartAtZero`. */
  checkSequence({ producerId, producerEpoch, firstSequence }: BatchHeader, mustStartAtZero: boolean): void {
    const producer = this.byId.get(producerId)
    if (producerId < 0n || (producer === undefined && !mustStartAtZero)) return
    const epoch = producer?.epoch ?? -1
    refuseIf(producerEpoch < epoch, 'INVALID_PRODUCER_EPOCH', `the producer's epoch is now ${epoch}`)
    const last = producerEpoch === epoch ? producer?.recent.at(-1) : undefined
    const expected = last === undefined ? 0 : nextSequence(last.lastSequence, 1)
    refuseIf(
      firstSequence !== expected,
      'OUT_OF_ORDER_SEQUENCE_NUMBER',
      `sequence ${firstSequence} came, and ${expected} is next`,
    )
  }

  note(batch: BatchHeader, advancedMs: number, markerEpoch: number | undefined): void {
    const { producerId, producerEpoch: epoch, control, firstSequence, baseOffset, maxTimestamp } = batch
    if (producerId < 0n) return
    const known = this.byId.get(producerId)
    let recent = known?.epoch === epoch ? known.recent : []
    if (!control) {
      const newest = { firstSequence, lastSequence: lastSequenceOf(batch), baseOffset, maxTimestamp }
      recent = recent.slice(1 - BATCHES_IN_FLIGHT).concat(newest)
    }
    const coordinatorEpoch = markerEpoch ?? known?.coordinatorEpoch ?? -1
    this.byId.set(producerId, { epoch, recent, lastTimestamp: maxTimestamp, advancedMs, coordinatorEpoch })
  }
}
