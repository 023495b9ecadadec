// What a `ProducerSession` takes and gives.

import type { Compression } from '../codec/compression/built-in.js'
import type { BatchBuilder } from '../codec/records/batch-builder.js'
import type { RecordInit } from '../codec/records/types.js'
import type { KafkaRequest } from '../frame/request.js'
import type { CommitOptions, OffsetToCommit } from '../req/committed-offsets.js'
import type { AddOffsetsToTxn } from '../schemas/codecs/AddOffsetsToTxn.js'
import type { AddPartitionsToTxn } from '../schemas/codecs/AddPartitionsToTxn.js'
import type { EndTxn } from '../schemas/codecs/EndTxn.js'
import type { InitProducerId } from '../schemas/codecs/InitProducerId.js'
import type { Produce } from '../schemas/codecs/Produce.js'
import type { TxnOffsetCommit } from '../schemas/codecs/TxnOffsetCommit.js'

/** It may have further fields, such as callbacks. The same object comes back in its `written` or `failed` event. */
export interface ProducerBatch {
  topic: string
  partition: number
  records: BatchBuilder | readonly RecordInit[]
}

export interface ProducerSessionOptions<Batch extends ProducerBatch = ProducerBatch> {
  /** With it, every batch is part of a transaction. Without it, the producer is only idempotent. */
  transactionalId?: string | null
  /** The coordinator aborts a transaction that stays open longer. The default is 60,000. */
  transactionTimeoutMs?: number
  /** The default is 2 where the feature `transaction.version` allows it, and otherwise 1. */
  flow?: 1 | 2
  compression?: Compression
  compressionLevel?: number
  /** A batch, or a request to a coordinator, is not sent again after this long. The default is 120,000. */
  deliveryTimeoutMs?: number
  /** The wait before a retry. It doubles, up to ten times as much. The default is 100. */
  retryBackoffMs?: number
  /** Only partitions with the same result share a Produce request. By default all do, and `cluster.send` splits it. */
  leaderOf?: (topic: string, partition: number) => number | undefined
  /**
   * With it, a batch that a broker finds too large is sent in halves. It is called for each half, whose first record has
   * the index `start` in `batch`, and gives the object for that half's event. `batch` itself then gets no event.
   */
  split?: (batch: Batch, records: RecordInit[], start: number) => Batch
}

/** A group's offsets, to commit with a transaction. */
export interface TransactionOffsets {
  groupId: string
  offsets: readonly OffsetToCommit[]
  /** Who commits, so that a member which has lost its partitions is refused. It is needed if the group has members. */
  member?: CommitOptions
}

export type CoordinatorRequest =
  | KafkaRequest<typeof InitProducerId>
  | KafkaRequest<typeof AddPartitionsToTxn>
  | KafkaRequest<typeof AddOffsetsToTxn>
  | KafkaRequest<typeof TxnOffsetCommit>
  | KafkaRequest<typeof EndTxn>

export type ProducerRequest = KafkaRequest<typeof Produce> | CoordinatorRequest

export type ProducerEvent<Batch extends ProducerBatch = ProducerBatch> =
  /** Send these in order, and report each one's end to `handleResponse` or `handleFailure`. */
  | { type: 'send'; request: ProducerRequest }
  /** `baseOffset` is -1 if the broker said only that it has the batch already. In a transaction it counts once committed. */
  | { type: 'written'; batch: Batch; baseOffset: bigint; logAppendTime: bigint }
  /** The batch is not sent again. Unless `mayHaveBeenWritten`, it is certainly not in the log. */
  | { type: 'failed'; batch: Batch; error: Error; mayHaveBeenWritten: boolean }
  /**
   * The session will try again. With `lookUp`, first find the leader of `batch` again, or without a batch the
   * coordinator of `request`. A `Cluster` does that by itself.
   */
  | { type: 'retrying'; request: ProducerRequest; batch?: Batch; error: Error; lookUp: boolean }
  /** With a transactional id, earlier producers of that id are now fenced. Batches may be added before this. */
  | { type: 'ready' }
  /** The transaction can no longer commit. `add` throws until `abort` or `commit` has ended it. */
  | { type: 'abortable'; error: Error }
  | { type: 'committed' }
  /** `error` is null if nothing went wrong before the call of `abort`. */
  | { type: 'aborted'; error: Error | null }
  /** The last event. Every batch has had its own by then. */
  | { type: 'stopped'; error: Error; mayHaveCommitted: boolean }
