import { invalidValue } from '../codec/errors.js'
import { isCommit, type TxnOutcome } from '../codec/records/control.js'
import { checkArray, checkInt16, checkInt32, checkInt64, checkKeys, checkObject, type Int64 } from '../codec/values.js'
import { make, type KafkaRequest } from '../frame/request.js'
import { DescribeProducers } from '../schemas/codecs/DescribeProducers.js'
import { DescribeTransactions } from '../schemas/codecs/DescribeTransactions.js'
import { ListTransactions } from '../schemas/codecs/ListTransactions.js'
import { WriteTxnMarkers } from '../schemas/codecs/WriteTxnMarkers.js'
import { distinct, mapList, named } from './arguments.js'
import { nameAndId, partitionsByTopic, type TopicPartition } from './topics.js'
import { choose, type VersionChoice } from './version-choice.js'

/** A transaction must pass every filter that is given. */
export interface ListTransactionsOptions {
  /** Such as `'Ongoing'` or `'CompleteCommit'`. An empty list lets every state through. */
  states?: readonly string[]
  /** An empty list throws, since a broker would list every producer's transactions. */
  producerIds?: readonly Int64[]
  /** Only those that began longer ago. */
  minDurationMs?: Int64
  /** In RE2/J's syntax, matched against the whole id. */
  transactionalIdRegex?: string
}

/** A producer's open transaction in one partition. A result of `rsp.producers` is one. */
export interface OpenTransaction extends TopicPartition {
  producerId: Int64
  producerEpoch: number
  /** That of the producer's last marker in the partition, or -1 if there is none. */
  coordinatorEpoch: number
  /** It is not sent. A negative one throws, since that producer has no open transaction. */
  currentTxnStartOffset?: Int64
}

/** Lists the idempotent and transactional producers that partitions know. Goes to the partitions' leader, or to a replica. */
export function describeProducers(
  versions: VersionChoice,
  partitions: readonly TopicPartition[],
): KafkaRequest<typeof DescribeProducers> {
  const topics = partitionsByTopic('partitions', partitions).map(({ name, partitions }) => ({
    name,
    partitionIndexes: partitions,
  }))
  return make(DescribeProducers, choose(DescribeProducers, versions).pick(), { topics })
}

/** Goes to the transactions' coordinator. */
export function describeTransactions(
  versions: VersionChoice,
  transactionalIds: readonly string[],
): KafkaRequest<typeof DescribeTransactions> {
  const init = { transactionalIds: checkArray('transactionalIds', transactionalIds) }
  return make(DescribeTransactions, choose(DescribeTransactions, versions).pick(), init)
}

/** Lists the transactions that one broker coordinates. Goes to every broker. */
export function listTransactions(
  versions: VersionChoice,
  options: ListTransactionsOptions = {},
): KafkaRequest<typeof ListTransactions> {
  checkKeys('options', options, ['states', 'producerIds', 'minDurationMs', 'transactionalIdRegex'])
  const { states, producerIds, minDurationMs = -1n, transactionalIdRegex } = options
  if (producerIds?.length === 0)
    throw invalidValue('producerIds', 'a broker takes an empty list for every producer; leave it out if that is meant')
  const version = choose(ListTransactions, versions)
    .from(1, 'minDurationMs', checkInt64('minDurationMs', minDurationMs) !== -1n)
    .from(2, 'transactionalIdRegex', transactionalIdRegex !== undefined)
    .pick()
  return make(ListTransactions, version, {
    stateFilters: states,
    producerIdFilters: producerIds,
    durationFilter: minDurationMs,
    transactionalIdPattern: transactionalIdRegex,
  })
}

function checkOpen(entry: OpenTransaction): OpenTransaction & { topic: string } {
  const { topic, partition, currentTxnStartOffset = 0n } = checkObject('', entry)
  const producerId = checkInt64('producerId', entry.producerId)
  if (producerId < 0n) throw invalidValue('producerId', `${producerId} is no producer, as in a result with an error`)
  if (checkInt64('currentTxnStartOffset', currentTxnStartOffset) < 0n)
    throw invalidValue('currentTxnStartOffset', `producer ${producerId} has no open transaction; leave the entry out`)
  return {
    topic: nameAndId('topic', topic).name,
    partition: checkInt32('partition', partition),
    producerId,
    producerEpoch: checkInt16('producerEpoch', entry.producerEpoch),
    // No coordinator has an epoch below 0, so the marker fences none.
    coordinatorEpoch: Math.max(checkInt32('coordinatorEpoch', entry.coordinatorEpoch), 0),
  }
}

/**
 * Ends transactions in single partitions, without their coordinator. Goes to the partitions' leader.
 *
 * It is for aborting a hanging transaction, which is one that its coordinator will never end. A broker does not check
 * that, and a live transaction would then commit without these records. `examples/admin.ts` has the check.
 */
export function writeTxnMarkers(
  versions: VersionChoice,
  transactions: readonly OpenTransaction[],
  outcome: TxnOutcome,
): KafkaRequest<typeof WriteTxnMarkers> {
  const transactionResult = isCommit(outcome)
  const open = distinct(
    'transactions',
    mapList('transactions', transactions, checkOpen),
    ({ producerId, topic, partition }) => `producer ${producerId} in ${named(topic)} partition ${partition}`,
  )
  return make(WriteTxnMarkers, choose(WriteTxnMarkers, versions).pick(), {
    markers: open.map(({ topic, partition, ...producer }) => ({
      ...producer,
      transactionResult,
      topics: [{ name: topic, partitionIndexes: [partition] }],
    })),
  })
}
