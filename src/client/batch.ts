import type { Compression } from '../codec/compression/built-in.js'
import { encodeRecords } from '../codec/records/encode.js'
import type { RecordInit } from '../codec/records/types.js'
import { checkBoolean, checkInt32, checkKeys } from '../codec/values.js'
import type { Partition } from './offsets.js'
import type { ClientSettings } from './options.js'

export interface UnsafePublishOptions {
  /** The default is the client's `defaultCompression`. */
  compression?: Compression
  /** For gzip and zstd. Where `compression` is left out, the default is the client's `defaultCompressionLevel`. */
  compressionLevel?: number
  signal?: AbortSignal
}

export interface PublishOptions extends UnsafePublishOptions {
  /** Whether all in-sync replicas must have the batch, or only the leader. The default is true. */
  requireQuorum?: boolean
  /** How long the leader waits for them. The default is 10,000. */
  ackTimeoutMs?: number
  /** With `'null'`, a publish resolves to null if its topic or partition is still unknown after a second. The default is `'throw'`. */
  ifUnknown?: 'throw' | 'null'
}

export interface Batch extends Partition {
  bytes: Uint8Array
  recordCount: number
  acks: 'all' | 'leader' | 'none'
  ackTimeoutMs: number | undefined
}

const UNSAFE_OPTIONS = ['compression', 'compressionLevel', 'signal'] as const
const OPTIONS = [...UNSAFE_OPTIONS, 'requireQuorum', 'ackTimeoutMs', 'ifUnknown'] as const

/** Encodes the batch at once, so that its size is known and the caller may reuse its buffers. */
export function batchOf(
  place: Partition,
  records: readonly RecordInit[],
  isAcknowledged: boolean,
  options: PublishOptions,
  { defaultCompression, defaultCompressionLevel }: ClientSettings,
): Batch {
  checkKeys('options', options, isAcknowledged ? OPTIONS : UNSAFE_OPTIONS)
  const { compression = defaultCompression, requireQuorum = true, ackTimeoutMs } = options
  const { compressionLevel = options.compression === undefined ? defaultCompressionLevel : undefined } = options
  const acks = !isAcknowledged ? 'none' : checkBoolean('requireQuorum', requireQuorum) ? 'all' : 'leader'
  if (ackTimeoutMs !== undefined) checkInt32('timeoutMs', ackTimeoutMs)
  // The broker assigns offsets, and refuses the gaps that records read from a log may have.
  const bytes = encodeRecords(records, { compression, compressionLevel }, true)
  return { topic: place.topic, partition: place.partition, bytes, recordCount: records.length, acks, ackTimeoutMs }
}
