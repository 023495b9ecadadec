import { operationsOf } from '../facts/words.js'
import type { KafkaRequest } from '../frame/request.js'
import type { Metadata, MetadataResponse, MetadataResponsePartition } from '../schemas/codecs/Metadata.js'
import { ErrorCode } from '../schemas/errors.js'
import {
  expectExchange,
  partitionError,
  throwIfFailed,
  topicNamer,
  type AuthorizedOperations,
  type Broker,
  type PartitionResult,
} from './common.js'

export interface PartitionLeader extends PartitionResult {
  /** The zero uuid below v10, which builders take for no id. */
  topicId: string
  leader: Broker | null
  /** -1 below v7. */
  leaderEpoch: number
  /**
   * Broker ids, the preferred leader first, as `alterPartitionReassignments` takes them. During a reassignment it has
   * both the old and the new ones.
   */
  replicas: number[]
  /** The replicas that are in sync. */
  isr: number[]
  /** Empty below v5. */
  offlineReplicas: number[]
  /** Those on the topic. */
  authorizedOperations: AuthorizedOperations
}

function noPartition(): MetadataResponsePartition {
  const lists = { replicaNodes: [], isrNodes: [], offlineReplicas: [] }
  return { partitionIndex: -1, errorCode: ErrorCode.NONE, leaderId: -1, leaderEpoch: -1, ...lists }
}

/**
 * Each partition of a Metadata response, in order within its topic. A topic that failed as a whole has one entry,
 * with partition -1. An error of the whole response is thrown, since there may be no topic to give it to.
 */
export function leaders(request: KafkaRequest<typeof Metadata>, body: MetadataResponse): PartitionLeader[] {
  expectExchange(request, body, 'Metadata')
  throwIfFailed('Metadata', body)
  const brokers = new Map(body.brokers.map(({ nodeId, host, port }) => [nodeId, { nodeId, host, port }]))
  const nameOf = topicNamer(request.body.topics ?? [])
  return body.topics.flatMap((answer) => {
    const topic = nameOf(answer)
    const topicError = partitionError('Metadata', topic, -1, answer.errorCode)
    const authorizedOperations = operationsOf(answer.topicAuthorizedOperations)
    const failedWhole = topicError !== null && answer.partitions.length === 0
    const partitions = failedWhole
      ? [noPartition()]
      : answer.partitions.toSorted((a, b) => a.partitionIndex - b.partitionIndex)
    return partitions.map((listed) => ({
      topic,
      topicId: answer.topicId,
      partition: listed.partitionIndex,
      error: partitionError('Metadata', topic, listed.partitionIndex, listed.errorCode) ?? topicError,
      leader: brokers.get(listed.leaderId) ?? null,
      leaderEpoch: listed.leaderEpoch,
      // At v0 an error comes with only the live replicas, and a reassignment to that list would drop the others.
      replicas: request.version === 0 && listed.errorCode !== ErrorCode.NONE ? [] : listed.replicaNodes,
      isr: listed.isrNodes,
      offlineReplicas: listed.offlineReplicas,
      authorizedOperations,
    }))
  })
}
