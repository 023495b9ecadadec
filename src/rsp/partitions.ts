import type { ResponseOf } from '../codec/api.js'
import type { KafkaRequest } from '../frame/request.js'
import type { AddPartitionsToTxn, AddPartitionsToTxnResponse } from '../schemas/codecs/AddPartitionsToTxn.js'
import type { OffsetCommit } from '../schemas/codecs/OffsetCommit.js'
import type { OffsetDelete } from '../schemas/codecs/OffsetDelete.js'
import type { ShareAcknowledge } from '../schemas/codecs/ShareAcknowledge.js'
import type { TxnOffsetCommit } from '../schemas/codecs/TxnOffsetCommit.js'
import { ErrorCode } from '../schemas/errors.js'
import { errorOf, expectExchange, partitionError, topicNamer, type NamedTopic, type PartitionResult } from './common.js'

type Acknowledging =
  | typeof OffsetCommit
  | typeof TxnOffsetCommit
  | typeof OffsetDelete
  | typeof AddPartitionsToTxn
  | typeof ShareAcknowledge

interface TopicAnswer extends NamedTopic {
  partitions: { partitionIndex: number; errorCode: number; errorMessage?: string | null }[]
}

function addedTopics({ resultsByTopicV3AndBelow, resultsByTransaction }: AddPartitionsToTxnResponse): TopicAnswer[] {
  return [...resultsByTopicV3AndBelow, ...resultsByTransaction.flatMap(({ topicResults }) => topicResults)].map(
    ({ name, resultsByPartition }) => ({
      name,
      partitions: resultsByPartition.map(({ partitionIndex, partitionErrorCode }) => ({
        partitionIndex,
        errorCode: partitionErrorCode,
      })),
    }),
  )
}

/**
 * Each partition of a response that only says whether it went well: OffsetCommit, TxnOffsetCommit, OffsetDelete,
 * AddPartitionsToTxn or ShareAcknowledge. An error of the whole response is thrown.
 */
export function partitions<Request extends KafkaRequest<Acknowledging>>(
  request: Request,
  body: ResponseOf<Request['api']>,
): PartitionResult[] {
  expectExchange(
    request,
    body,
    'OffsetCommit',
    'TxnOffsetCommit',
    'OffsetDelete',
    'AddPartitionsToTxn',
    'ShareAcknowledge',
  )
  const response: ResponseOf<Acknowledging> = body
  const { errorCode = ErrorCode.NONE, errorMessage } = response as { errorCode?: number; errorMessage?: string | null }
  const failure = errorOf(errorCode, request.apiName, errorMessage)
  if (failure) throw failure

  const nameOf = topicNamer('topics' in request.body ? request.body.topics : [], request.body)
  const topics: TopicAnswer[] =
    'topics' in response ? response.topics : 'responses' in response ? response.responses : addedTopics(response)
  return topics.flatMap((answer) => {
    const topic = nameOf(answer)
    return answer.partitions.map(({ partitionIndex: partition, errorCode, errorMessage }) => ({
      topic,
      partition,
      error: partitionError(request.apiName, topic, partition, errorCode, errorMessage),
    }))
  })
}
