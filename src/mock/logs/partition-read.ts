// What a Fetch gets from one partition.

import { NO_BYTES } from '../../codec/bytes.js'
import { ISOLATION_LEVELS } from '../../facts/enums.js'
import type { FetchRequest, FetchRequestFetchPartition } from '../../schemas/codecs/Fetch.js'
import type { MockCall } from '../handler.js'
import { found, refuseIf } from '../refusal.js'
import type { Log } from './log.js'
import type { Partition } from './partition.js'
import type { AbortedTxn } from './transaction-index.js'

export interface PartitionData {
  highWatermark: bigint
  lastStableOffset: bigint
  logStartOffset: bigint
  divergingEpoch?: { epoch: number; endOffset: bigint }
  abortedTransactions: AbortedTxn[] | null
  records: Uint8Array | Uint8Array[]
  /** What counts against the request's limits. Kafka counts the batch that it cuts off at the limit too. */
  recordBytes: number
}

/** Kafka finds the end of a read through an index this sparse, and so lists aborted transactions from beyond it. */
const INDEX_INTERVAL_BYTES = 4096

function divergenceOf(log: Log, wanted: FetchRequestFetchPartition): PartitionData['divergingEpoch'] {
  const { lastFetchedEpoch, fetchOffset } = wanted
  if (lastFetchedEpoch < 0) return undefined
  const { leaderEpoch, endOffset } = found(log.epochs.endOf(lastFetchedEpoch, log.endOffset), 'OFFSET_OUT_OF_RANGE')
  return leaderEpoch < lastFetchedEpoch || endOffset < fetchOffset ? { epoch: leaderEpoch, endOffset } : undefined
}

/** Where a read starts and may end. Finding that takes no pass over the batches, so a waiting Fetch can at each append. */
export class PartitionRead {
  readonly divergingEpoch: PartitionData['divergingEpoch']
  readonly #log: Log
  readonly #wanted: FetchRequestFetchPartition
  readonly #isCommitted: boolean
  readonly #start: number = 0
  readonly #end: number = 0

  constructor(partition: Partition, wanted: FetchRequestFetchPartition, request: FetchRequest, call: MockCall) {
    const { fetchOffset } = wanted
    const currentLeaderEpoch = Math.max(-1, wanted.currentLeaderEpoch)
    const { log, replicas } = partition.checkLeader(call.nodeId, currentLeaderEpoch)
    const replicaId = request.replicaId === -1 ? request.replicaState.replicaId : request.replicaId
    const isFalseFollower = replicaId >= 0 && (replicaId === call.nodeId || !replicas.includes(replicaId))
    refuseIf(isFalseFollower, currentLeaderEpoch === -1 ? 'NOT_LEADER_OR_FOLLOWER' : 'UNKNOWN_LEADER_EPOCH')
    this.#log = log
    this.#wanted = wanted
    this.#isCommitted = request.isolationLevel === ISOLATION_LEVELS.read_committed
    refuseIf(fetchOffset < log.startOffset, 'OFFSET_OUT_OF_RANGE')
    if ((this.divergingEpoch = divergenceOf(log, wanted))) return
    refuseIf(fetchOffset > log.endOffset, 'OFFSET_OUT_OF_RANGE')
    this.#start = log.batches.positionOf(fetchOffset)
    const endOffset = this.#isCommitted ? log.lastStableOffset : log.highWatermark
    this.#end = Math.max(this.#start, log.batches.positionOf(endOffset))
  }

  /** What it adds towards the request's `minBytes`. */
  get availableBytes(): number {
    return Math.min(this.#end - this.#start, Math.max(1, this.#wanted.partitionMaxBytes))
  }

  /** The response's first batch comes whatever its size, so that a consumer can get past it. */
  take(roomBytes: number, isFirst: boolean): PartitionData {
    const { batches, highWatermark, lastStableOffset, startOffset, endOffset } = this.#log
    const { divergingEpoch } = this
    const start = this.#start
    const firstBytes = start < this.#end ? batches.batchAt(start)!.bytes.length : 0
    const maxBytes = Math.min(roomBytes, this.#wanted.partitionMaxBytes)
    refuseIf(maxBytes < 0 && firstBytes > 0, 'UNKNOWN_SERVER_ERROR')
    const recordBytes = maxBytes >= firstBytes ? Math.min(maxBytes, this.#end - start) : isFirst ? firstBytes : 0
    const end = recordBytes > 0 ? batches.floor(start + recordBytes) : start
    const isListed = this.#isCommitted && !divergingEpoch && (recordBytes > 0 || firstBytes === 0 || maxBytes === 0)
    const listedUpTo = isListed ? batches.batchAt(end + INDEX_INTERVAL_BYTES)?.header.nextOffset : undefined
    const aborted = (): AbortedTxn[] =>
      firstBytes > 0 ? this.#log.transactions.abortedBetween(this.#wanted.fetchOffset, listedUpTo ?? endOffset) : []
    return {
      highWatermark,
      lastStableOffset,
      logStartOffset: startOffset,
      divergingEpoch,
      abortedTransactions: isListed ? aborted() : null,
      records: end > start ? batches.viewsBetween(start, end) : NO_BYTES,
      recordBytes,
    }
  }
}
