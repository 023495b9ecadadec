import { NO_BYTES } from '../bytes.js'
import type { Compressor } from '../compression/codec.js'
import { invalidValue } from '../errors.js'
import { checkArray, checkInt64, checkInteger, type Int64 } from '../values.js'
import type { EncodeBatchOptions } from './encode-options.js'
import { DELETE_HORIZON } from './layout.js'
import { RecordWriter } from './record-writer.js'
import type { RecordInit } from './types.js'
import { batchOf, type BatchFields } from './write-batch.js'

/** The first option that asks for such a batch, if any does. */
export function cleanedOptionOf({
  lastOffsetDelta,
  deleteHorizon,
  maxTimestamp,
}: EncodeBatchOptions): string | undefined {
  if (lastOffsetDelta !== undefined) return 'lastOffsetDelta'
  if (deleteHorizon !== undefined) return 'deleteHorizon'
  return maxTimestamp === undefined ? undefined : 'maxTimestamp'
}

/** A batch of magic 2 as the log cleaner leaves it. An empty one has no codec, since Java would try to inflate nothing. */
export function cleanedBatch(
  records: readonly RecordInit[],
  codec: Compressor | undefined,
  given: BatchFields,
  { baseOffset, lastOffsetDelta, deleteHorizon, maxTimestamp }: EncodeBatchOptions,
): Uint8Array<ArrayBuffer> {
  const isEmpty = lastOffsetDelta !== undefined && checkArray('records', records).length === 0
  if (isEmpty && deleteHorizon !== undefined) throw invalidValue('deleteHorizon', 'an empty batch has none')
  if (!isEmpty && maxTimestamp !== undefined) throw invalidValue('maxTimestamp', 'a batch with records has theirs')
  const int64 = (path: string, value?: Int64): bigint | undefined =>
    value === undefined ? undefined : checkInt64(path, value)
  const [first, baseTimestamp] = [int64('baseOffset', baseOffset), int64('deleteHorizon', deleteHorizon)]
  const writer = new RecordWriter({ magic: 2, baseOffset: first, baseTimestamp, renumber: false })
  if (isEmpty) {
    writer.baseOffset = first ?? 0n
    writer.maxTimestamp = int64('maxTimestamp', maxTimestamp) ?? Date.now()
  } else writer.appendAll(records, NO_BYTES)
  if (lastOffsetDelta !== undefined) {
    const least = Math.max(0, writer.lastOffsetDelta)
    const what = `an int32 of at least ${least}`
    writer.lastOffsetDelta = checkInteger('lastOffsetDelta', lastOffsetDelta, least, 0x7fffffff, what)
    writer.checkLastOffset()
  }
  const flags = given.flags | (deleteHorizon === undefined ? 0 : DELETE_HORIZON)
  return batchOf(writer, isEmpty ? undefined : codec, { ...given, flags })
}
