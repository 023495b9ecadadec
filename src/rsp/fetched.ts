import { DecodeSettings, type DecodeBatchesOptions } from '../codec/records/decode-options.js'
import type { KafkaRecord, RecordBatch } from '../codec/records/types.js'
import { ISOLATION_LEVELS } from '../facts/enums.js'
import type { KafkaRequest } from '../frame/request.js'
import type {
  Fetch,
  FetchRequestFetchTopic,
  FetchResponse,
  FetchResponsePartitionData,
} from '../schemas/codecs/Fetch.js'
import { ErrorCode } from '../schemas/errors.js'
import {
  expectExchange,
  newLeaderOf,
  partitionError,
  partitionPlace,
  topicNamer,
  unexpectedResponse,
} from './common.js'
import type { NewLeader, PartitionResult } from './common.js'
import { PartitionReader } from './partition-reader.js'
import { BatchFilter, visibleRecords } from './visible-records.js'

export interface FetchedPartition extends PartitionResult {
  highWatermark: bigint
  /** -1 below v4. */
  lastStableOffset: bigint
  /** -1 below v5. */
  logStartOffset: bigint
  /** The broker to fetch from next, or -1 to stay. */
  preferredReadReplica: number
  newLeader?: NewLeader
  /**
   * The leader's log lacks the batch of `lastFetchedEpoch`, so no records came. It has `epoch` up to `endOffset`, and
   * what was read from there on is gone.
   */
  divergingEpoch?: { epoch: number; endOffset: bigint }
  /** The leader epoch of the batch before `nextOffset`, if it has one: the next `lastFetchedEpoch`, and a commit's `leaderEpoch`. */
  lastBatchEpoch?: number
  /**
   * Set if the call's limits were reached before all of this partition's bytes were read. The next fetch returns them
   * again.
   */
  unreadBytes?: number
  /** What an application should see: none before the fetch offset, no markers, and under read_committed none aborted. */
  records: KafkaRecord[]
  /** The offset to fetch next. It passes markers and aborted records too, and stops before a batch that was not read. */
  nextOffset: bigint
  /**
   * Every batch that was read, unfiltered. With an `error`, those before the bad one. A batch with more elements than
   * `maxElements` has only the records that were read.
   */
  batches: RecordBatch[]
  /** What a cut-off last batch lacks. With no batches before it, the partition's cap is too small. */
  missingBytes: number
}

type PartitionData = Omit<FetchResponsePartitionData, 'snapshotId'>

function refusal(partitionIndex: number, errorCode: number): PartitionData {
  return {
    partitionIndex,
    errorCode,
    highWatermark: -1n,
    lastStableOffset: -1n,
    logStartOffset: -1n,
    currentLeader: { leaderId: -1, leaderEpoch: -1 },
    divergingEpoch: { epoch: -1, endOffset: -1n },
    abortedTransactions: null,
    preferredReadReplica: -1,
    records: null,
  }
}

function fetchOffsets(wanted: readonly FetchRequestFetchTopic[]): Map<string, Map<number, bigint>> {
  const byTopic = new Map<string, Map<number, bigint>>()
  for (const { topic, topicId, partitions } of wanted) {
    const offsets = byTopic.get(topic || topicId) ?? new Map<number, bigint>()
    for (const { partition, fetchOffset } of partitions) offsets.set(partition, fetchOffset)
    byTopic.set(topic || topicId, offsets)
  }
  return byTopic
}

/**
 * A number that changes as any partition advances. It picks the partition to read first, so that a busy one cannot
 * starve the rest.
 */
function turnOf(wanted: readonly FetchRequestFetchTopic[]): number {
  let sum = 0n
  for (const { partitions } of wanted) for (const { fetchOffset } of partitions) sum += fetchOffset
  return Math.imul(Number(BigInt.asIntN(32, sum)), 0x9e3779b1) >>> 12
}

/** Each call gives a partition's next part. */
type ReadPart = () => FetchedPartition

function partReaders(
  request: KafkaRequest<typeof Fetch>,
  wanted: readonly FetchRequestFetchTopic[],
  body: FetchResponse,
  settings: DecodeSettings,
): { count: number; open(index: number): ReadPart } {
  const hidesAborted = request.body.isolationLevel === ISOLATION_LEVELS.read_committed
  const offsets = fetchOffsets(wanted)
  const nameOf = topicNamer(wanted)
  const answers: { topic: string; answer: PartitionData }[] =
    body.errorCode === ErrorCode.NONE
      ? body.responses.flatMap((topic) => topic.partitions.map((answer) => ({ topic: nameOf(topic), answer })))
      : wanted.flatMap((topic) =>
          topic.partitions.map(({ partition }) => ({
            topic: nameOf(topic),
            answer: refusal(partition, body.errorCode),
          })),
        )

  const open = (index: number): ReadPart => {
    const { topic, answer } = answers[index]
    const { partitionIndex: partition, errorCode } = answer
    const place = (): string => partitionPlace('Fetch', topic, partition)
    const fetchOffset = offsets.get(topic)?.get(partition)
    if (fetchOffset === undefined) {
      const hint = request.body.sessionEpoch > 0 ? '; a FetchSession reads incremental responses' : ''
      throw unexpectedResponse(`${place()} is in the response, and not in the request${hint}`)
    }
    const reader = new PartitionReader(
      errorCode === ErrorCode.NONE ? answer.records : null,
      fetchOffset,
      settings,
      place,
    )
    const filter = new BatchFilter((hidesAborted && answer.abortedTransactions) || [])
    return () => {
      const { batches, missingBytes, error, nextOffset, unreadBytes } = reader.read()
      const { epoch, endOffset } = answer.divergingEpoch
      const last = batches.findLast(({ nextOffset }) => nextOffset > fetchOffset)
      const part: FetchedPartition = {
        topic,
        partition,
        error: error ?? partitionError('Fetch', topic, partition, errorCode),
        highWatermark: answer.highWatermark,
        lastStableOffset: answer.lastStableOffset,
        logStartOffset: answer.logStartOffset,
        preferredReadReplica: answer.preferredReadReplica,
        records: visibleRecords(batches, fetchOffset, filter),
        nextOffset,
        batches,
        missingBytes,
        ...newLeaderOf(answer.currentLeader, body.nodeEndpoints),
      }
      if (endOffset >= 0n) part.divergingEpoch = { epoch, endOffset }
      if (last !== undefined && last.partitionLeaderEpoch >= 0) part.lastBatchEpoch = last.partitionLeaderEpoch
      if (unreadBytes > 0) part.unreadBytes = unreadBytes
      return part
    }
  }
  return { count: answers.length, open }
}

/** `wanted` is all that the broker is fetching, which in a session is more than the request lists. */
export function readFetched(
  request: KafkaRequest<typeof Fetch>,
  wanted: readonly FetchRequestFetchTopic[],
  body: FetchResponse,
  options: DecodeBatchesOptions | undefined,
): FetchedPartition[] {
  const { count, open } = partReaders(request, wanted, body, new DecodeSettings(options))
  const results = new Array<FetchedPartition>(count)
  const first = count > 1 ? turnOf(wanted) : 0
  for (let step = 0; step < count; step++) results[(first + step) % count] = open((first + step) % count)()
  return results
}

/**
 * Each partition of a Fetch response, with its records decoded and filtered. An error of the whole response is given
 * for every partition that was asked for.
 *
 * A batch that cannot be read fails only its own partition, with `CORRUPT_MESSAGE`, `UNSUPPORTED_COMPRESSION_TYPE` or
 * `RECORD_LIST_TOO_LARGE`. The error's `cause` is the `DecodeError`. The records before that batch are still returned,
 * and `nextOffset` stops there.
 *
 * All partitions share `maxDecompressedBytes` and `maxElements`. Those that did not fit have `unreadBytes`, and come
 * again when you fetch from their `nextOffset`.
 */
export function fetched(
  request: KafkaRequest<typeof Fetch>,
  body: FetchResponse,
  options?: DecodeBatchesOptions,
): FetchedPartition[] {
  expectExchange(request, body, 'Fetch')
  return readFetched(request, request.body.topics, body, options)
}

/**
 * Like `fetched`, for a response of any size: it reads all of it, one part at a time. A part is within the limits, and
 * has records of one partition. A partition has at least one part, and its last has no `unreadBytes`.
 */
export function* fetchedParts(
  request: KafkaRequest<typeof Fetch>,
  body: FetchResponse,
  options?: DecodeBatchesOptions,
): Generator<FetchedPartition, void> {
  expectExchange(request, body, 'Fetch')
  const settings = new DecodeSettings(options)
  const { count, open } = partReaders(request, request.body.topics, body, settings)
  for (let index = 0; index < count; index++) {
    const read = open(index)
    for (let hasMore = true; hasMore;) {
      settings.spent.reset()
      const part = read()
      hasMore = part.unreadBytes !== undefined
      yield part
    }
  }
}
