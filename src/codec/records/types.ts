import type { CompressionName } from '../compression/codec.js'
import type { Int64 } from '../values.js'

/** A key or a value to write. A string goes out as UTF-8. */
export type RecordData = Uint8Array | string | null

export interface RecordInit {
  key?: RecordData
  value?: RecordData
  /** Only the list can hold a key twice. */
  headers?: readonly { key: string; value: RecordData }[] | Readonly<Record<string, RecordData>>
  /** Milliseconds since 1970, or -1 for none. The default is now. */
  timestamp?: Int64
  /** The default is one more than the record before. */
  offset?: Int64
}

export interface RecordHeader {
  key: string
  value: Uint8Array | null
}

export interface KafkaRecord {
  offset: bigint
  /** -1 under magic 0. */
  timestamp: bigint
  key: Uint8Array | null
  value: Uint8Array | null
  headers: RecordHeader[]
}

export type Magic = 0 | 1 | 2

/** Under magic 0 and 1 each top-level message counts as a batch, and what that format lacks is -1 or false. */
export interface BatchHeader {
  magic: Magic
  baseOffset: bigint
  lastOffsetDelta: number
  /** Where the next fetch starts. Compaction may have removed the records just before it. */
  nextOffset: bigint
  partitionLeaderEpoch: number
  crc: number
  compression: CompressionName
  timestampType: 'create_time' | 'log_append_time'
  transactional: boolean
  /** The batch holds a marker, and no records for applications. */
  control: boolean
  /** `baseTimestamp` is then the time from which the log cleaner may remove the batch's tombstones or marker. */
  hasDeleteHorizon: boolean
  baseTimestamp: bigint
  maxTimestamp: bigint
  producerId: bigint
  producerEpoch: number
  firstSequence: number
  recordCount: number
}

export interface RecordBatch extends BatchHeader {
  records: KafkaRecord[]
}

/**
 * A compressed message of magic 0 or 1 tells only its last offset until it is inflated. So here its `recordCount` is
 * -1, and its `baseOffset` is that last offset.
 */
export interface ScannedBatch extends BatchHeader {
  /** Where the batch starts in the bytes that were scanned. */
  position: number
  /** A view of the whole batch. */
  bytes: Uint8Array
}
