import type { MockTimer } from '../clock.js'
import type { SavedRecord } from './share-offsets.js'

/** A member's hold on the records that it acquired or renewed together. */
export interface Lock {
  memberId: string
  timer: MockTimer
  heldCount: number
}

/** One offset between a share partition's start and the last that it has delivered. It may hold no record. */
export class InFlightRecord {
  readonly offset: bigint
  deliveryCount = 0
  isDone = false
  #lock: Lock | undefined

  constructor(offset: bigint) {
    this.offset = offset
  }

  get isAvailable(): boolean {
    return !this.isDone && this.#lock === undefined
  }

  get lock(): Lock | undefined {
    return this.#lock
  }

  set lock(lock: Lock | undefined) {
    if (this.#lock && --this.#lock.heldCount === 0) this.#lock.timer.cancel()
    if (lock) lock.heldCount++
    this.#lock = lock
  }

  finish(): void {
    this.lock = undefined
    this.isDone = true
  }
}

/** Consecutive offsets that were first delivered together. Kafka redelivers and throttles by these. It is never empty. */
export type InFlightBatch = InFlightRecord[]

export const lastOffsetOf = (batch: InFlightBatch): bigint => batch[batch.length - 1].offset

export function newBatch(firstOffset: bigint, lastOffset: bigint): InFlightBatch {
  const batch: InFlightBatch = []
  for (let offset = firstOffset; offset <= lastOffset; offset++) batch.push(new InFlightRecord(offset))
  return batch
}

/** Neighbours in the same state become one batch, and so does each stretch of which nothing was saved. */
export function restoreBatches(startOffset: bigint, saved: readonly SavedRecord[]): InFlightBatch[] {
  const batches: InFlightBatch[] = []
  let next = startOffset
  for (const { offset, state, deliveryCount } of saved) {
    if (offset > next) batches.push(newBatch(next, offset - 1n))
    const record = Object.assign(new InFlightRecord(offset), { deliveryCount, isDone: state === 'done' })
    const last = batches.at(-1)
    if (last?.[0].isDone === record.isDone && last[0].deliveryCount === deliveryCount) last.push(record)
    else batches.push([record])
    next = offset + 1n
  }
  return batches
}
