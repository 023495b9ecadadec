// Stored batches with other records, or in another codec.

import { runtimeZstd } from '#zlib'
import { concat } from '../../codec/bytes.js'
import { codecToWrite } from '../../codec/compression/built-in.js'
import type { CompressionName, Compressor } from '../../codec/compression/codec.js'
import { RecordCursor } from '../../codec/records/cursor.js'
import { DecodeSettings } from '../../codec/records/decode-options.js'
import { decodeBatchesWith } from '../../codec/records/decode.js'
import { rewriteBatch } from '../../codec/records/rewrite-batch.js'
import type { BatchHeader, KafkaRecord, RecordBatch } from '../../codec/records/types.js'

/** The magic number, no options, and a window of one block. */
const ZSTD_FRAME_HEADER = Uint8Array.of(0x28, 0xb5, 0x2f, 0xfd, 0, 0x38)
const ZSTD_BLOCK_BYTES = 128 << 10

/** For a runtime that cannot write zstd: a valid frame whose blocks are stored as they are. */
function rawZstdFrame(content: Uint8Array): Uint8Array {
  const parts: Uint8Array[] = [ZSTD_FRAME_HEADER]
  for (let at = 0; at < content.length; at += ZSTD_BLOCK_BYTES) {
    const block = content.subarray(at, at + ZSTD_BLOCK_BYTES)
    const header = (block.length << 3) | (at + block.length === content.length ? 1 : 0)
    parts.push(Uint8Array.of(header, header >> 8, header >> 16), block)
  }
  return concat(parts)
}

function compressorOf(name: CompressionName): Compressor | undefined {
  return name === 'zstd' && !runtimeZstd() ? { name, compress: rawZstdFrame } : codecToWrite(name)
}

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
  const codec = compressorOf(header.compression)
  // A producer can get an uncompressed batch with offsets out of order into the log.
  const renumber = records.some(({ offset }, index) => offset <= (records[index - 1]?.offset ?? header.baseOffset - 1n))
  return rewriteBatch({ bytes, header, records, codec, renumber, keepsMaxTimestamp: false })
}
