import {
  WriteTxnMarkers,
  type WriteTxnMarkersRequest,
  type WriteTxnMarkersResponseInit,
} from '../../schemas/codecs/WriteTxnMarkers.js'
import { ErrorCode, type ErrorName } from '../../schemas/errors.js'
import { serves } from '../handler.js'
import { attempt, found } from '../refusal.js'
import { writeMarker } from './partition-writes.js'

/** By producer id, topic and partition. */
type Codes = Map<bigint, Map<string, Map<number, number>>>

function responseOf(codes: Codes): WriteTxnMarkersResponseInit {
  return {
    markers: [...codes].map(([producerId, byTopic]) => ({
      producerId,
      topics: [...byTopic].map(([name, byIndex]) => ({
        name,
        partitions: [...byIndex].map(([partitionIndex, errorCode]) => ({ partitionIndex, errorCode })),
      })),
    })),
  }
}

/** When Kafka refuses a whole request, it answers only for each producer's last marker, and once for a partition. */
export function refusedMarkers(
  markers: WriteTxnMarkersRequest['markers'],
  error: ErrorName,
): WriteTxnMarkersResponseInit {
  const codes: Codes = new Map()
  for (const { producerId, topics } of markers) {
    const byTopic = new Map<string, Map<number, number>>()
    for (const { name, partitionIndexes } of topics)
      for (const index of partitionIndexes)
        byTopic.set(name, (byTopic.get(name) ?? new Map<number, number>()).set(index, ErrorCode[error]))
    codes.set(producerId, byTopic)
  }
  return responseOf(codes)
}

/** This is how an operator ends a transaction that hangs in a partition. Its coordinator learns nothing of it. */
export const writeTxnMarkers = serves(WriteTxnMarkers, [0, 2], ({ markers }, { state, nodeId }) => {
  const codes: Codes = new Map()
  for (const marker of markers) {
    const hasPartition = marker.topics.some(({ name, partitionIndexes }) =>
      partitionIndexes.some((index) => state.topics.find({ name })?.partitions[index]),
    )
    if (hasPartition && marker.producerId === -1n) return refusedMarkers(markers, 'UNKNOWN_SERVER_ERROR')
    const write = (name: string, index: number): void => {
      const partition = state.topics.partition({ name }, index)
      found(
        partition.replicas.find((id) => id === nodeId),
        'UNKNOWN_TOPIC_OR_PARTITION',
      )
      writeMarker(partition.checkLeader(nodeId), { ...marker, outcome: marker.transactionResult ? 'commit' : 'abort' })
    }
    const byTopic = codes.get(marker.producerId) ?? new Map<string, Map<number, number>>()
    const written = new Set<string>()
    for (const { name, partitionIndexes } of marker.topics) {
      for (const index of partitionIndexes) {
        if (written.size === written.add(`${index} ${name}`).size) continue
        const { errorCode } = attempt(() => write(name, index))
        byTopic.set(name, (byTopic.get(name) ?? new Map<number, number>()).set(index, errorCode))
        codes.set(marker.producerId, byTopic)
      }
    }
  }
  return responseOf(codes)
})
