import type { KafkaRequest } from '../frame/request.js'
import type { ListOffsets, ListOffsetsResponse } from '../schemas/codecs/ListOffsets.js'
import { expectExchange, partitionError, type PartitionResult } from './common.js'

export interface PartitionOffset extends PartitionResult {
  /** -1 when no record is as new as the time that was asked, or under `read_committed` none before an open transaction. */
  offset: bigint
  /** The time of the record at `offset`, or -1 when a position was asked. */
  timestamp: bigint
}

/** Each partition of a ListOffsets response. */
export function offsets(request: KafkaRequest<typeof ListOffsets>, body: ListOffsetsResponse): PartitionOffset[] {
  expectExchange(request, body, 'ListOffsets')
  return body.topics.flatMap(({ name: topic, partitions }) =>
    partitions.map(({ partitionIndex: partition, errorCode, oldStyleOffsets, offset, timestamp }) => ({
      topic,
      partition,
      error: partitionError('ListOffsets', topic, partition, errorCode),
      offset: oldStyleOffsets[0] ?? offset,
      timestamp,
    })),
  )
}
