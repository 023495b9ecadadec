import { groupBy } from '../../codec/group-by.js'
import {
  WriteTxnMarkers,
  type WriteTxnMarkersRequest,
  type WriteTxnMarkersResponseInit,
} from '../../schemas/codecs/WriteTxnMarkers.js'
import { ErrorCode, type ErrorName } from '../../schemas/errors.js'
import { lastOfEach } from '../collections.js'
import { serves } from '../handler.js'
import { answerOnce, joined } from '../logs/by-topic.js'
import type { Partition } from '../logs/partition.js'
import { attempt, refuseIf } from '../refusal.js'
import { writeMarker } from './partition-writes.js'

type Marker = WriteTxnMarkersRequest['markers'][number]

const topicsOf = ({ topics }: Marker): { name: string; partitions: number[] }[] =>
  topics.map(({ name, partitionIndexes }) => ({ name, partitions: partitionIndexes }))

/** When Kafka refuses a whole request, it answers only for each producer's last marker, and once for a partition. */
export function refusedMarkers(markers: readonly Marker[], error: ErrorName): WriteTxnMarkersResponseInit {
  return {
    markers: lastOfEach(markers, ({ producerId }) => producerId).map((marker) => ({
      producerId: marker.producerId,
      topics: answerOnce(topicsOf(marker), () => ({ errorCode: ErrorCode[error] })),
    })),
  }
}

/** This is how an operator ends a transaction that hangs in a partition. Its coordinator learns nothing of it. */
export const writeTxnMarkers = serves(WriteTxnMarkers, [0, 2], ({ markers }, { state, nodeId }) => {
  const results: { producerId: bigint; topics: { name: string }[] }[] = []
  for (const marker of markers) {
    const { producerId, transactionResult } = marker
    const hasPartition = marker.topics.some(({ name, partitionIndexes }) =>
      partitionIndexes.some((index) => state.topics.find({ name })?.partitions[index]),
    )
    if (hasPartition && producerId === -1n) return refusedMarkers(markers, 'UNKNOWN_SERVER_ERROR')
    const write = (partition: Partition): void => {
      refuseIf(!partition.replicas.includes(nodeId), 'UNKNOWN_TOPIC_OR_PARTITION')
      writeMarker(partition.checkLeader(nodeId), { ...marker, outcome: transactionResult ? 'commit' : 'abort' })
    }
    const topics = answerOnce(topicsOf(marker), (name, index) =>
      attempt(() => write(state.topics.partition({ name }, index))),
    )
    if (topics.length > 0) results.push({ producerId, topics })
  }
  return {
    markers: [...groupBy(results, ({ producerId }) => producerId)].map(([producerId, all]) => {
      const topics = all.flatMap((result) => result.topics)
      return { producerId, topics: joined(topics, 'by partition') }
    }),
  }
})
