// Which records one ShareFetch gets from one share partition.

import type { BatchHeader } from '../../codec/records/types.js'
import { lastOffsetOf, newBatch, type InFlightBatch, type InFlightRecord } from './in-flight.js'

export interface Demand {
  maxRecords: number
  /** New records are cut into in-flight batches of about this size. */
  batchSize: number
  /** Whether `maxRecords` holds even within a batch. */
  isStrict: boolean
}

/** The offsets from which records may be taken. */
export interface Span {
  firstOffset: bigint
  lastOffset: bigint
}

export interface AcquiredRecords extends Span {
  deliveryCount: number
}

/**
 * A record that keeps coming back may be what breaks its consumer. From half the limit on, its batch goes out in ever
 * smaller parts, and its last delivery is by itself.
 */
function throttled(
  available: readonly InFlightRecord[],
  batchLength: number,
  deliveryLimit: number,
): InFlightRecord[] | undefined {
  const threshold = Math.max(2, Math.ceil(deliveryLimit / 2))
  const suspect = available.findIndex(({ deliveryCount }) => deliveryCount >= threshold)
  if (suspect < 0) return undefined
  const most = Math.max(1, batchLength >> (available[suspect].deliveryCount - threshold + 1))
  const lastChance = available.findIndex(
    ({ deliveryCount }) => deliveryLimit > 2 && deliveryCount === deliveryLimit - 1,
  )
  const end = lastChance < 0 ? Infinity : Math.max(1, lastChance)
  return available.slice(0, Math.min(end, most > suspect ? most : Infinity))
}

/** The records to deliver again, by in-flight batch, and how many new ones may follow them. */
export function chooseAgain(
  batches: readonly InFlightBatch[],
  { firstOffset, lastOffset }: Span,
  { maxRecords, isStrict }: Demand,
  deliveryLimit: number,
): { chosen: InFlightRecord[][]; room: number } {
  const chosen: InFlightRecord[][] = []
  let room = maxRecords
  for (const batch of batches) {
    if (room <= 0 || batch[0].offset > lastOffset) break
    if (lastOffsetOf(batch) < firstOffset) continue
    const available = batch.filter(
      ({ offset, isAvailable }) => isAvailable && offset >= firstOffset && offset <= lastOffset,
    )
    const few = throttled(available, batch.length, deliveryLimit)
    if (few && room < maxRecords) return { chosen, room: 0 }
    const taken = (few ?? available).slice(0, isStrict ? room : Infinity)
    chosen.push(taken)
    room = few ? 0 : room - taken.length
  }
  return { chosen, room }
}

/** In-flight batches for offsets that were never delivered. They end where a batch of the log does. */
export function cutNewBatches(
  read: readonly BatchHeader[],
  span: Span,
  { maxRecords, batchSize, isStrict }: Demand,
): InFlightBatch[] {
  const wanted = span.firstOffset + BigInt(maxRecords) - 1n
  const holder = read.find(({ baseOffset, nextOffset }) => baseOffset <= wanted && wanted < nextOffset)
  const lastOffset = wanted >= span.lastOffset ? span.lastOffset : holder ? holder.nextOffset - 1n : wanted
  const batches: InFlightBatch[] = []
  let first = span.firstOffset
  for (const { baseOffset } of isStrict ? [] : read) {
    if (baseOffset > lastOffset) break
    if (baseOffset - first < Math.max(1, batchSize)) continue
    batches.push(newBatch(first, baseOffset - 1n))
    first = baseOffset
  }
  return [...batches, newBatch(first, lastOffset)]
}

export function rangesOf(records: readonly InFlightRecord[]): AcquiredRecords[] {
  const ranges: AcquiredRecords[] = []
  for (const { offset, deliveryCount } of records) {
    const last = ranges.at(-1)
    if (last?.lastOffset === offset - 1n && last.deliveryCount === deliveryCount) last.lastOffset = offset
    else ranges.push({ firstOffset: offset, lastOffset: offset, deliveryCount })
  }
  return ranges
}
