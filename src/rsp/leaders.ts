import type { KafkaRequest } from '../frame/request.js'
import type { Metadata, MetadataResponse } from '../schemas/codecs/Metadata.js'
import { ErrorCode } from '../schemas/errors.js'
import { errorOf, expectExchange, partitionError, topicNamer, type Broker, type PartitionResult } from './common.js'

export interface PartitionLeader extends PartitionResult {
  /** The zero uuid below v10, which builders take for no id. */
  topicId: string
  leader: Broker | null
  /** -1 below v7. */
  leaderEpoch: number
}

/**
 * Each partition of a Metadata response, in order within its topic. A topic that failed as a whole has one entry,
 * with partition -1. An error of the whole response is thrown, since there may be no topic to give it to.
 */
export function leaders(request: KafkaRequest<typeof Metadata>, body: MetadataResponse): PartitionLeader[] {
  expectExchange(request, body, 'Metadata')
  const failure = errorOf(body.errorCode, 'Metadata')
  if (failure) throw failure
  const brokers = new Map(body.brokers.map(({ nodeId, host, port }) => [nodeId, { nodeId, host, port }]))
  const nameOf = topicNamer(request.body.topics ?? [])
  return body.topics.flatMap((answer) => {
    const topic = nameOf(answer)
    const topicError = partitionError('Metadata', topic, -1, answer.errorCode)
    const failedWhole = topicError !== null && answer.partitions.length === 0
    const partitions = failedWhole
      ? [{ partitionIndex: -1, errorCode: ErrorCode.NONE, leaderId: -1, leaderEpoch: -1 }]
      : answer.partitions.toSorted((a, b) => a.partitionIndex - b.partitionIndex)
    return partitions.map(({ partitionIndex: partition, errorCode, leaderId, leaderEpoch }) => ({
      topic,
      topicId: answer.topicId,
      partition,
      error: partitionError('Metadata', topic, partition, errorCode) ?? topicError,
      leader: brokers.get(leaderId) ?? null,
      leaderEpoch,
    }))
  })
}
