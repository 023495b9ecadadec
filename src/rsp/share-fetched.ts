import { DecodeSettings, type DecodeBatchesOptions } from '../codec/records/decode-options.js'
import type { KafkaRecord, RecordBatch } from '../codec/records/types.js'
import type { BrokerError } from '../frame/broker-error.js'
import type { KafkaRequest } from '../frame/request.js'
import type { ShareFetch, ShareFetchResponse, ShareFetchResponseAcquiredRecords } from '../schemas/codecs/ShareFetch.js'
import { ErrorCode } from '../schemas/errors.js'
import { errorOf, expectExchange, newLeaderOf, partitionError, partitionPlace, topicNamer } from './common.js'
import type { NewLeader, PartitionResult } from './common.js'
import { PartitionReader } from './partition-reader.js'

export interface ShareRecord extends KafkaRecord {
  /** 1 the first time. */
  deliveryCount: number
}

export interface ShareFetchedPartition extends PartitionResult {
  topicId: string
  /** The error of the acknowledgements that the request carried. */
  acknowledgeError: BrokerError | null
  /** Only those that this member acquired. A broker sends whole batches, which may hold others' records too. */
  records: ShareRecord[]
  /** The offsets to acknowledge. Some may have no record, as with a marker. */
  acquired: ShareFetchResponseAcquiredRecords[]
  /** Acquired too, but past the call's limits or a bad batch, and so in neither of those. Release them, and they come again. */
  unread?: ShareFetchResponseAcquiredRecords[]
  newLeader?: NewLeader
}

function acquiredRecords(
  batches: readonly RecordBatch[],
  acquired: readonly ShareFetchResponseAcquiredRecords[],
): ShareRecord[] {
  const ranges = acquired.toSorted((a, b) => Number(b.firstOffset - a.firstOffset))
  const records: ShareRecord[] = []
  for (const record of batches.flatMap((batch) => (batch.control ? [] : batch.records))) {
    while (ranges.length > 0 && ranges.at(-1)!.lastOffset < record.offset) ranges.pop()
    const range = ranges.at(-1)
    if (range !== undefined && range.firstOffset <= record.offset)
      records.push({ ...record, deliveryCount: range.deliveryCount })
  }
  return records
}

/** To accept an offset whose record was not read would lose it. */
function splitAt(
  offset: bigint,
  ranges: readonly ShareFetchResponseAcquiredRecords[],
): Pick<ShareFetchedPartition, 'acquired' | 'unread'> {
  return {
    acquired: ranges
      .filter(({ firstOffset }) => firstOffset < offset)
      .map((range) => (range.lastOffset < offset ? range : { ...range, lastOffset: offset - 1n })),
    unread: ranges
      .filter(({ lastOffset }) => lastOffset >= offset)
      .map((range) => (range.firstOffset >= offset ? range : { ...range, firstOffset: offset })),
  }
}

/** Each partition of a ShareFetch response. An error of the whole response, as for a lost session, is thrown. */
export function shareFetched(
  request: KafkaRequest<typeof ShareFetch>,
  body: ShareFetchResponse,
  options?: DecodeBatchesOptions,
): ShareFetchedPartition[] {
  expectExchange(request, body, 'ShareFetch')
  const failure = errorOf(body.errorCode, 'ShareFetch', body.errorMessage)
  if (failure) throw failure
  const settings = new DecodeSettings(options)
  const nameOf = topicNamer([], request.body)
  return body.responses.flatMap(({ topicId, partitions }) => {
    const topic = nameOf({ topicId })
    return partitions.map((answer) => {
      const { partitionIndex: partition, errorCode, acknowledgeErrorCode } = answer
      const first = answer.acquiredRecords.reduce(
        (least, { firstOffset }) => (firstOffset < least ? firstOffset : least),
        answer.acquiredRecords[0]?.firstOffset ?? 0n,
      )
      const place = (): string => partitionPlace('ShareFetch', topic, partition)
      const { batches, error, nextOffset, unreadBytes } = new PartitionReader(
        answer.records,
        first,
        settings,
        place,
      ).read()
      return {
        topic,
        topicId,
        partition,
        error: partitionError('ShareFetch', topic, partition, errorCode, answer.errorMessage) ?? error,
        acknowledgeError: partitionError(
          'ShareFetch',
          topic,
          partition,
          acknowledgeErrorCode,
          answer.acknowledgeErrorMessage,
        ),
        records: acquiredRecords(batches, answer.acquiredRecords),
        acquired: answer.acquiredRecords,
        ...((unreadBytes > 0 || error !== null) && splitAt(nextOffset, answer.acquiredRecords)),
        // Here the field is always on the wire, and holds zeros unless the broker has lost the partition.
        ...((hasMoved(errorCode) || hasMoved(acknowledgeErrorCode)) &&
          newLeaderOf(answer.currentLeader, body.nodeEndpoints)),
      }
    })
  })
}

function hasMoved(errorCode: number): boolean {
  return errorCode === ErrorCode.NOT_LEADER_OR_FOLLOWER || errorCode === ErrorCode.FENCED_LEADER_EPOCH
}
