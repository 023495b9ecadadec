// Stored batches with other records, or in another codec.

import { RecordCursor } from '../../codec/records/cursor.js'
import { DecodeSettings } from '../../codec/records/decode-options.js'
import { decodeBatchesWith } from '../../codec/records/decode.js'
import { rewriteBatch } from '../../codec/records/rewrite-batch.js'
import type { BatchHeader, KafkaRecord, RecordBatch } from '../../codec/records/types.js'
import { recompressorOf } from '../../inspect/recompress.js'

/** A stored batch was within the limits when it came. */
const unlimited = (): DecodeSettings =>
  new DecodeSettings({ checkCrc: false, maxElements: Infinity, maxDecompressedBytes: Infinity })

/** What a request must use for a stored batch, since it makes no object for a record. */
export function cursorOver(batch: Uint8Array): RecordCursor {
  return new RecordCursor(batch, unlimited())
}

export function batchesIn(bytes: Uint8Array): RecordBatch[] {
  return decodeBatchesWith(bytes, unlimited()).batches
}

export function recordsIn(batch: Uint8Array, settings = unlimited()): KafkaRecord[] {
  return decodeBatchesWith(batch, settings).batches[0].records
}

/** The batch with other records, at least one. Its attributes come from `bytes`, and all else from `header`. */
export function withRecords(bytes: Uint8Array, header: BatchHeader, records: readonly KafkaRecord[]): Uint8Array {
  const codec = recompressorOf(header.compression)
  // A producer can get an uncompressed batch with offsets out of order into the log.
  const renumber = records.some(({ offset }, index) => offset <= (records[index - 1]?.offset ?? header.baseOffset - 1n))
  return rewriteBatch({ bytes, header, records, codec, renumber, keepsMaxTimestamp: false })
}
