import { invalidValue } from '../codec/errors.js'
import { checkArray, checkInt64, checkKeys, type Int64 } from '../codec/values.js'
import { make, type KafkaRequest } from '../frame/request.js'
import { DescribeProducers } from '../schemas/codecs/DescribeProducers.js'
import { DescribeTransactions } from '../schemas/codecs/DescribeTransactions.js'
import { ListTransactions } from '../schemas/codecs/ListTransactions.js'
import { partitionsByTopic, type TopicPartition } from './topics.js'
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
