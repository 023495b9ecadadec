import type { CompressionName } from 'kafka-wire'

export interface Workload {
  id: string
  title: string
  kind: 'write' | 'read' | 'cursor' | 'metadata' | 'fetch'
  /** Records, topics or partitions. */
  count: number
  valueBytes: number
  compression: CompressionName
  /** Keys and values are strings, and each record has two headers. */
  asText: boolean
  /** How many times faster than the best JavaScript peer we mean to be. */
  goal: number
}

function workload(id: string, title: string, kind: Workload['kind'], goal: number, more?: Partial<Workload>): Workload {
  return { id, title, kind, goal, count: 1000, valueBytes: 100, compression: 'none', asText: false, ...more }
}

export const WORKLOADS: readonly Workload[] = [
  workload('write', 'Write 1,000 records of 100 B', 'write', 7),
  workload('write-large', 'Write 64 records of 16 KiB', 'write', 1.7, { count: 64, valueBytes: 16 << 10 }),
  workload('write-lz4', 'Write with lz4', 'write', 2, { compression: 'lz4' }),
  workload('read', 'Read 1,000 records of 100 B', 'read', 1.8),
  workload('cursor', 'The same through RecordCursor', 'cursor', 4),
  workload('read-lz4', 'Read with lz4', 'read', 1.3, { compression: 'lz4' }),
  workload('metadata', 'Read Metadata, 10,000 partitions', 'metadata', 2),
  workload('fetch', 'Build and encode a Fetch frame', 'fetch', 2, { count: 1 }),
  workload('write-text', 'Write strings and headers', 'write', 1, { asText: true }),
  workload('read-text', 'Read strings and headers', 'read', 1, { asText: true }),
  ...(['gzip', 'snappy', 'zstd'] as const).flatMap((compression) => [
    workload(`write-${compression}`, `Write with ${compression}`, 'write', 1, { compression }),
    workload(`read-${compression}`, `Read with ${compression}`, 'read', 1, { compression }),
  ]),
]

export const FETCH = { clientId: 'bench', topic: 'orders', offset: 42, maxWaitMs: 1000, maxBytes: 1 << 20 }
