import type { KafkaRequest } from '../frame/request.js'
import type {
  ListPartitionReassignments,
  ListPartitionReassignmentsResponse,
} from '../schemas/codecs/ListPartitionReassignments.js'
import { expectExchange, throwIfFailed } from './common.js'

export interface OngoingReassignment {
  topic: string
  partition: number
  /** The replicas that the partition will have in the end, as `alterPartitionReassignments` takes them. */
  replicas: number[]
  /** Those of `replicas` that it did not have before. */
  addingReplicas: number[]
  /** Those that it keeps until the move ends. They are not in `replicas`. */
  removingReplicas: number[]
}

/** Each move that is under way. A broker lists no partition that is not moving. An error of the response is thrown. */
export function reassignments(
  request: KafkaRequest<typeof ListPartitionReassignments>,
  body: ListPartitionReassignmentsResponse,
): OngoingReassignment[] {
  expectExchange(request, body, 'ListPartitionReassignments')
  throwIfFailed('ListPartitionReassignments', body)
  return body.topics.flatMap(({ name: topic, partitions }) =>
    partitions.map(({ partitionIndex: partition, replicas, addingReplicas, removingReplicas }) => {
      // The broker lists the old replicas with the new. As a target, that list would keep them all.
      const leaving = new Set(removingReplicas)
      const target = replicas.filter((nodeId) => !leaving.has(nodeId))
      return { topic, partition, replicas: target, addingReplicas, removingReplicas }
    }),
  )
}
