import { quote } from '../codec/describe.js'
import { invalidValue } from '../codec/errors.js'
import type { BrokerError } from '../frame/broker-error.js'
import type { KafkaRequest } from '../frame/request.js'
import { named } from '../req/arguments.js'
import type { DescribeProducers, DescribeProducersResponse } from '../schemas/codecs/DescribeProducers.js'
import type { DescribeTransactions, DescribeTransactionsResponse } from '../schemas/codecs/DescribeTransactions.js'
import type { ListTransactions, ListTransactionsResponse } from '../schemas/codecs/ListTransactions.js'
import {
  errorOf,
  expectAnswers,
  expectExchange,
  partitionError,
  throwIfFailed,
  type PartitionResult,
} from './common.js'

export interface PartitionProducer extends PartitionResult {
  producerId: bigint
  producerEpoch: number
  lastSequence: number
  lastTimestamp: bigint
  /** That of the coordinator which wrote the producer's last marker, or -1 if none has. */
  coordinatorEpoch: number
  /** Where the producer's open transaction begins in this partition, or -1 if it has none. */
  currentTxnStartOffset: bigint
}

export interface ListedTransaction {
  transactionalId: string
  producerId: bigint
  /** Such as `'Ongoing'` or `'CompleteCommit'`, as the `states` of `listTransactions` are. Null with an error. */
  state: string | null
}

export interface DescribedTransaction extends ListedTransaction {
  error: BrokerError | null
  producerEpoch: number
  timeoutMs: number
  /** When the latest transaction began, or -1 if none has. */
  startTimestamp: bigint
  /** Those of the open transaction, as `describeProducers` takes them. While it ends, those that still lack its marker. */
  partitions: { topic: string; partition: number }[]
}

const NO_PRODUCER = {
  producerId: -1n,
  producerEpoch: -1,
  lastSequence: -1,
  lastTimestamp: -1n,
  coordinatorEpoch: -1,
  currentTxnStartOffset: -1n,
}

/**
 * Each producer of each partition of a DescribeProducers response. A partition with an error has one entry, whose
 * numbers are -1. A partition that knows no producer has none.
 */
export function producers(
  request: KafkaRequest<typeof DescribeProducers>,
  body: DescribeProducersResponse,
): PartitionProducer[] {
  expectExchange(request, body, 'DescribeProducers')
  expectAnswers(
    'DescribeProducers',
    request.body.topics.flatMap(({ name, partitionIndexes }) => partitionIndexes.map((index) => ({ name, index }))),
    body.topics.flatMap(({ name, partitions }) => partitions.map((one) => ({ name, index: one.partitionIndex }))),
    ({ name, index }) => `${quote(name, 249)} partition ${index}`,
  )
  return body.topics.flatMap(({ name: topic, partitions }) =>
    partitions.flatMap(({ partitionIndex: partition, errorCode, errorMessage, activeProducers }) => {
      const error = partitionError('DescribeProducers', topic, partition, errorCode, errorMessage)
      return (error ? [NO_PRODUCER] : activeProducers).map((producer) => ({
        topic,
        partition,
        error,
        producerId: producer.producerId,
        producerEpoch: producer.producerEpoch,
        lastSequence: producer.lastSequence,
        lastTimestamp: producer.lastTimestamp,
        coordinatorEpoch: producer.coordinatorEpoch,
        currentTxnStartOffset: producer.currentTxnStartOffset,
      }))
    }),
  )
}

function listedTransactions(body: ListTransactionsResponse): ListedTransaction[] {
  throwIfFailed('ListTransactions', body)
  // A misspelt state matches nothing, and would pass for a cluster with no such transaction.
  const [unknown] = body.unknownStateFilters
  if (unknown !== undefined)
    throw invalidValue('states', `the broker knows no state ${quote(unknown)}; states are spelt like 'Ongoing'`)
  return body.transactionStates.map(({ transactionalId, producerId, transactionState: state }) => ({
    transactionalId,
    producerId,
    state,
  }))
}

function describedTransactions(
  request: KafkaRequest<typeof DescribeTransactions>,
  { transactionStates }: DescribeTransactionsResponse,
): DescribedTransaction[] {
  const answered = transactionStates.map(({ transactionalId }) => transactionalId)
  expectAnswers('DescribeTransactions', request.body.transactionalIds, answered, named)
  return transactionStates.map((answer) => {
    const { transactionalId } = answer
    const error = errorOf(answer.errorCode, `DescribeTransactions: ${quote(transactionalId)}`)
    // With an error a broker sends zeros, and producer 0 is somebody else.
    return {
      transactionalId,
      error,
      state: error ? null : answer.transactionState,
      producerId: error ? -1n : answer.producerId,
      producerEpoch: error ? -1 : answer.producerEpoch,
      timeoutMs: error ? -1 : answer.transactionTimeoutMs,
      startTimestamp: error ? -1n : answer.transactionStartTimeMs,
      partitions: answer.topics.flatMap(({ topic, partitions }) =>
        partitions.map((partition) => ({ topic, partition })),
      ),
    }
  })
}

/** Each transactional id of a DescribeTransactions response. One with an error has -1 for its numbers. */
export function transactions(
  request: KafkaRequest<typeof DescribeTransactions>,
  body: DescribeTransactionsResponse,
): DescribedTransaction[]
/** Each transactional id of a ListTransactions response. It throws the response's error, and for a state that the broker does not know. */
export function transactions(
  request: KafkaRequest<typeof ListTransactions>,
  body: ListTransactionsResponse,
): ListedTransaction[]
export function transactions(
  request: KafkaRequest<typeof DescribeTransactions | typeof ListTransactions>,
  body: DescribeTransactionsResponse | ListTransactionsResponse,
): ListedTransaction[] {
  expectExchange(request, body, 'DescribeTransactions', 'ListTransactions')
  return 'unknownStateFilters' in body
    ? listedTransactions(body)
    : describedTransactions(request as KafkaRequest<typeof DescribeTransactions>, body)
}
