// The records inside a captured Produce or Fetch.

import { dataViewOf } from '../../codec/bytes.js'
import { DecodeError } from '../../codec/errors.js'
import { BatchWalker } from '../../codec/records/batch-walker.js'
import { headerAt, wholeBatchSize } from '../../codec/records/scan.js'
import { checkRecords, pathInBatch } from '../../inspect/explain-batches.js'
import { batchSettings, recordsOf } from '../lazy-records.js'
import type { SegmentBatch } from '../segment.js'
import type { PartitionRecords } from './contents.js'

/** A fetch may end with part of a batch, which is left out. */
function* placesIn(bytes: Uint8Array): Generator<{ position: number; size: number }> {
  const view = dataViewOf(bytes)
  for (let position = 0, size; (size = wholeBatchSize(view, position)) !== undefined; position += size)
    yield { position, size }
}

/** By the batches' headers. Undefined where they do not tell. */
export function countRecords(partitions: readonly PartitionRecords[]): number | undefined {
  let count = 0
  try {
    for (const { bytes } of partitions) {
      for (const { position, size } of placesIn(bytes)) {
        const { magic, compression, control, recordCount } = headerAt(dataViewOf(bytes), position, size)
        if (recordCount < 0 || (magic < 2 && compression !== 'none')) return undefined
        if (!control) count += recordCount
      }
    }
    return count
  } catch (error) {
    if (error instanceof DecodeError) return undefined
    throw error
  }
}

function problemOf(error: unknown, position: number): { problem: string } {
  if (!(error instanceof DecodeError)) throw error
  return { problem: [`the batch at byte ${position}`, pathInBatch(error), error.reason].filter(Boolean).join(': ') }
}

function batchAt(bytes: Uint8Array, position: number, size: number): SegmentBatch | { problem: string } {
  try {
    const walker = new BatchWalker(bytes.subarray(position, position + size), batchSettings())
    const batch = walker.nextBatch()!
    checkRecords(walker)
    return { position, size, batch, records: recordsOf(walker) }
  } catch (error) {
    return problemOf(error, position)
  }
}

export function* batchesOf(bytes: Uint8Array): Generator<SegmentBatch | { problem: string }> {
  let end = 0
  try {
    for (const { position, size } of placesIn(bytes)) {
      yield batchAt(bytes, position, size)
      end = position + size
    }
  } catch (error) {
    yield problemOf(error, end)
  }
}
