// Rewrites an existing batch with other records.

import { concat, dataViewOf } from '../bytes.js'
import type { Compressor } from '../compression/codec.js'
import { setCrc } from './batch-crc.js'
import * as layout from './layout.js'
import { RecordWriter } from './record-writer.js'
import type { BatchHeader, RecordInit } from './types.js'
import { writeBatch } from './write-batch.js'
import { writeLegacy } from './write-legacy.js'

export interface BatchRewrite {
  /** The batch as it was, and its header. */
  bytes: Uint8Array
  header: BatchHeader
  /** At least one, each with its offset and timestamp. */
  records: readonly RecordInit[]
  codec: Compressor | undefined
  /** Close the gaps between offsets, and end the batch at its last record. */
  renumber: boolean
  keepsMaxTimestamp: boolean
}

/** A batch of magic 2 as the log cleaner leaves it when no record is left. It has no codec: Java would try to inflate nothing. */
export function emptiedBatch(bytes: Uint8Array): Uint8Array {
  const batch = concat([bytes.subarray(0, layout.RECORDS_AT)])
  const view = dataViewOf(batch)
  view.setInt32(layout.LENGTH_AT, batch.length - layout.LENGTH_END)
  view.setInt16(
    layout.ATTRIBUTES_AT,
    view.getInt16(layout.ATTRIBUTES_AT) & ~(layout.CODEC_MASK | layout.DELETE_HORIZON),
  )
  view.setBigInt64(layout.BASE_TIMESTAMP_AT, -1n)
  view.setInt32(layout.RECORD_COUNT_AT, 0)
  setCrc(batch, 0, batch.length)
  return batch
}

export function rewriteBatch({ bytes, header, records, codec, renumber, keepsMaxTimestamp }: BatchRewrite): Uint8Array {
  const { magic, baseOffset, baseTimestamp, producerId, producerEpoch, firstSequence } = header
  const writer = new RecordWriter({ magic, baseOffset, baseTimestamp, renumber })
  const maxTimestamp = keepsMaxTimestamp ? header.maxTimestamp : undefined
  if (magic === 2) {
    const lastOffsetDelta = renumber ? undefined : header.lastOffsetDelta
    const flags = dataViewOf(bytes).getInt16(layout.ATTRIBUTES_AT) & ~layout.CODEC_MASK
    const fields = { producerId, producerEpoch, firstSequence, flags, lastOffsetDelta, maxTimestamp }
    const batch = writeBatch(writer, records, codec, fields)
    // The CRC does not cover the epoch.
    dataViewOf(batch).setInt32(layout.LEADER_EPOCH_AT, header.partitionLeaderEpoch)
    return batch
  }
  const message = writeLegacy(writer, records, codec, magic, maxTimestamp)
  if (header.timestampType === 'log_append_time') {
    message[layout.LEGACY_ATTRIBUTES_AT] |= layout.LOG_APPEND_TIME
    setCrc(message, 0, message.length)
  }
  return message
}
