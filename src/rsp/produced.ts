import type { KafkaRequest } from '../frame/request.js'
import type { Produce, ProduceResponse, ProduceResponsePartitionProduceResponse } from '../schemas/codecs/Produce.js'
import {
  expectExchange,
  newLeaderOf,
  partitionError,
  topicNamer,
  type NewLeader,
  type PartitionResult,
} from './common.js'

export interface ProducedPartition extends PartitionResult {
  /** The offset of the batch's first record. After an error it is -1, unless the leader had already appended the batch. */
  baseOffset: bigint
  /** -1 unless the topic stamps records with the broker's time. */
  logAppendTime: bigint
  /** The partition's first offset, or -1 if the leader did not say. */
  logStartOffset: bigint
  /** The records for which the leader refused the batch, by their index in it. None of the batch was written. */
  recordErrors: { index: number; message: string | null }[]
  newLeader?: NewLeader
}

function messageOf({ errorMessage, recordErrors }: ProduceResponsePartitionProduceResponse): string | null {
  const [first] = recordErrors
  if (first === undefined) return errorMessage
  const more = recordErrors.length > 1 ? `, and ${recordErrors.length - 1} more` : ''
  return [errorMessage, `record ${first.batchIndex}${more}`, first.batchIndexErrorMessage].filter(Boolean).join(': ')
}

/** Each partition of a Produce response. */
export function produced(request: KafkaRequest<typeof Produce>, body: ProduceResponse): ProducedPartition[] {
  expectExchange(request, body, 'Produce')
  const nameOf = topicNamer(request.body.topicData)
  return body.responses.flatMap((response) => {
    const topic = nameOf(response)
    return response.partitionResponses.map((answer) => ({
      topic,
      partition: answer.index,
      error: partitionError('Produce', topic, answer.index, answer.errorCode, messageOf(answer)),
      baseOffset: answer.baseOffset,
      logAppendTime: answer.logAppendTimeMs,
      logStartOffset: answer.logStartOffset,
      recordErrors: answer.recordErrors.map((refused) => ({
        index: refused.batchIndex,
        message: refused.batchIndexErrorMessage,
      })),
      ...newLeaderOf(answer.currentLeader, body.nodeEndpoints),
    }))
  })
}
