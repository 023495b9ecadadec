import type { CompressionName } from 'kafka-wire'

const SERVER_KINDS = ['write-metadata', 'read-produce', 'write-fetch'] as const
type ServerKind = (typeof SERVER_KINDS)[number]

/** No JavaScript peer has the server's side of a message. */
export const isForServers = ({ kind }: Workload): boolean => SERVER_KINDS.includes(kind as ServerKind)

export interface Workload {
  id: string
  title: string
  kind: 'write' | 'read' | 'cursor' | 'metadata' | 'fetch' | 'produce' | ServerKind
  /** Records, topics or partitions. */
  count: number
  valueBytes: number
  compression: CompressionName
  /** Keys and values are strings, and each record has two headers. */
  asText: boolean
  /** We write into a buffer that is used again. The peers write as they always do. */
  intoTarget?: true
  /** The request exists, and is only encoded. No peer is timed. */
  isBuilt?: true
  /** Kafka's default for gzip and zstd, which every library is given. The others have none. */
  level: number | undefined
}

const LEVELS: Partial<Record<CompressionName, number>> = { gzip: 6, zstd: 3 }

function workload(id: string, title: string, kind: Workload['kind'], more?: Partial<Workload>): Workload {
  const level = more?.compression && LEVELS[more.compression]
  return { id, title, kind, level, count: 1000, valueBytes: 100, compression: 'none', asText: false, ...more }
}

export const WORKLOADS: readonly Workload[] = [
  workload('write', 'Write 1,000 records of 100 B', 'write'),
  workload('write-large', 'Write 64 records of 16 KiB', 'write', { count: 64, valueBytes: 16 << 10 }),
  workload('write-into', 'The same through encodeBatchInto', 'write', {
    count: 64,
    valueBytes: 16 << 10,
    intoTarget: true,
  }),
  workload('read', 'Read 1,000 records of 100 B', 'read'),
  workload('cursor', 'The same through RecordCursor', 'cursor'),
  workload('metadata', 'Read Metadata, 10,000 partitions', 'metadata'),
  workload('write-metadata', 'Write Metadata, 10,000 partitions', 'write-metadata'),
  workload('fetch', 'Build and encode a Fetch frame', 'fetch', { count: 1 }),
  workload('encode-fetch', 'Encode a Fetch that is built', 'fetch', { count: 1, isBuilt: true }),
  workload('write-fetch', 'Write a Fetch response, 100 partitions', 'write-fetch', { count: 100 }),
  workload('produce', 'A Produce frame of one record', 'produce', { count: 1 }),
  workload('read-produce', 'Read a Produce request, 10 partitions', 'read-produce', { count: 10 }),
  workload('write-text', 'Write strings and headers', 'write', { asText: true }),
  workload('read-text', 'Read strings and headers', 'read', { asText: true }),
  ...(['lz4', 'gzip', 'snappy', 'zstd'] as const).flatMap((compression) => [
    workload(`write-${compression}`, `Write with ${compression}`, 'write', { compression }),
    workload(`read-${compression}`, `Read with ${compression}`, 'read', { compression }),
  ]),
]

export const FETCH = { clientId: 'bench', topic: 'orders', offset: 42, maxWaitMs: 1000, maxBytes: 1 << 20 }
export const PRODUCE = { version: 9, timeoutMs: 10_000 }
