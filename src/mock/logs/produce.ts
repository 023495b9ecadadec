import { ACKS } from '../../facts/enums.js'
import { Produce, type ProduceRequest } from '../../schemas/codecs/Produce.js'
import { ErrorCode } from '../../schemas/errors.js'
import { isOneOf } from '../collections.js'
import { serves, type MockCall } from '../handler.js'
import { attempt, refuseIf, type Outcome } from '../refusal.js'
import { checkTransaction, hasTransactionalBatch } from '../transactions/check-transaction.js'
import { checkTurn } from '../transactions/partition-writes.js'
import { withNewLeaders } from './new-leaders.js'
import type { Partition } from './partition.js'
import { isInternalTopic } from './topic-names.js'
import type { Topic, TopicKey } from './topics.js'
import { onlyBatchOf, validated, type ProducedBatch } from './validate-batch.js'

interface Appended {
  baseOffset: bigint
  logAppendTimeMs: bigint
}

type Produced = Outcome & Partial<Appended> & { logStartOffset?: bigint }

/** The records of each time that a request names one partition. */
type Entries = (Uint8Array | null)[]

const FIRST_VERSION_WITH_TOPIC_IDS = 13
/** The log's other refusals come with its start offset. */
const WITHOUT_LOG_START: readonly number[] = [
  ErrorCode.MESSAGE_TOO_LARGE,
  ErrorCode.RECORD_LIST_TOO_LARGE,
  ErrorCode.CORRUPT_MESSAGE,
]

function append(batch: ProducedBatch, { settings }: Topic, partition: Partition, { budget }: MockCall): Appended {
  const { log, leaderEpoch } = partition
  const { header } = batch
  const bytes = validated(batch, settings, budget.records())
  const earlier = log.producers.duplicateOf(header)
  // Kafka gives a duplicate's time under CreateTime too.
  if (earlier) return { baseOffset: earlier.baseOffset, logAppendTimeMs: earlier.maxTimestamp }
  checkTurn(header, partition)
  const { baseOffset, timestampType, maxTimestamp } = log.append(bytes, leaderEpoch)
  return { baseOffset, logAppendTimeMs: timestampType === 'log_append_time' ? maxTimestamp : -1n }
}

function produceTo(key: TopicKey, index: number, entries: Entries, request: ProduceRequest, call: MockCall): Produced {
  const { state, version } = call
  const topic = state.topics.find(key)
  refuseIf(!topic && version >= FIRST_VERSION_WITH_TOPIC_IDS, 'UNKNOWN_TOPIC_ID')
  refuseIf(!topic?.partitions[index], 'UNKNOWN_TOPIC_OR_PARTITION')
  // Of a partition that comes twice, Kafka writes the last well-formed batch, and reports the last malformed one.
  const checked = entries.map((records) => attempt(() => ({ batch: onlyBatchOf(records, version, call.budget) })))
  const batch = checked.findLast((each) => each.batch)?.batch
  const written = batch && attempt(() => write(batch, topic!, index, request, call))
  return checked.findLast((each) => !each.batch) ?? written!
}

function write(
  batch: ProducedBatch,
  topic: Topic,
  index: number,
  { acks, transactionalId }: ProduceRequest,
  call: MockCall,
): Produced {
  refuseIf(!isOneOf(ACKS, acks), 'INVALID_REQUIRED_ACKS')
  refuseIf(isInternalTopic(topic.name), 'INVALID_TOPIC_EXCEPTION', 'only a broker writes to an internal topic')
  const partition = topic.partitions[index].checkLeader(call.nodeId)
  checkTransaction(batch.header, partition, [topic.name, index], transactionalId, call)
  const outcome = attempt(() => {
    refuseIf(acks === ACKS.all && partition.isUnderMinIsr, 'NOT_ENOUGH_REPLICAS')
    return append(batch, topic, partition, call)
  })
  return { ...outcome, logStartOffset: WITHOUT_LOG_START.includes(outcome.errorCode) ? -1n : partition.log.startOffset }
}

function mergedTopics({ topicData }: ProduceRequest): { key: TopicKey; records: Map<number, Entries> }[] {
  const merged = new Map<string, { key: TopicKey; records: Map<number, Entries> }>()
  for (const { name, topicId, partitionData } of topicData) {
    for (const { index, records } of partitionData) {
      if (!merged.has(name + topicId)) merged.set(name + topicId, { key: { name, topicId }, records: new Map() })
      const byIndex = merged.get(name + topicId)!.records
      if (!byIndex.get(index)?.push(records)) byIndex.set(index, [records])
    }
  }
  return [...merged.values()]
}

export const produce = serves(Produce, [0, 13], (body, call) => {
  // One transactional batch without a transactional id fails the whole request.
  const isRefused = body.transactionalId === null && hasTransactionalBatch(body, { lastMagic: 2 })
  return withNewLeaders(call, (newLeaderOf) => ({
    responses: mergedTopics(body).map(({ key, records }) => ({
      name: key.name!,
      topicId: key.topicId,
      partitionResponses: [...records].map(([index, entries]) => {
        const outcome = attempt(() => {
          refuseIf(isRefused, 'TRANSACTIONAL_ID_AUTHORIZATION_FAILED')
          return produceTo(key, index, entries, body, call)
        })
        return { index, baseOffset: -1n, ...outcome, currentLeader: newLeaderOf(key, index, outcome) }
      }),
    })),
  }))
})
