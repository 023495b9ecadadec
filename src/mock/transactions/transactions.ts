import { FIRST_VERSION_OF_FLOW_2 } from '../../codec/protocol.js'
import { AddOffsetsToTxn } from '../../schemas/codecs/AddOffsetsToTxn.js'
import { AddPartitionsToTxn } from '../../schemas/codecs/AddPartitionsToTxn.js'
import { EndTxn } from '../../schemas/codecs/EndTxn.js'
import { InitProducerId } from '../../schemas/codecs/InitProducerId.js'
import { TxnOffsetCommit } from '../../schemas/codecs/TxnOffsetCommit.js'
import { ErrorCode, type ErrorName } from '../../schemas/errors.js'
import { commitOffsets } from '../groups/commits.js'
import { javaHashCode } from '../groups/tally.js'
import { serves, type MockCall } from '../handler.js'
import { answerOnce } from '../logs/by-topic.js'
import { attempt, found, refuseIf } from '../refusal.js'
import type { MockState } from '../state.js'
import { verifyPartition } from './check-transaction.js'
import { NO_EPOCH, OFFSETS_TOPIC, Transaction, offsetWriterKey } from './transaction.js'

const FIRST_ABORTABLE_TXN_OFFSET_COMMIT = 4
const MAX_TRANSACTIONAL_IDS = 10_000

/** Older clients know INVALID_PRODUCER_EPOCH, and not PRODUCER_FENCED. */
const fencedFrom = (first: number, { version }: MockCall): ErrorName =>
  version >= first ? 'PRODUCER_FENCED' : 'INVALID_PRODUCER_EPOCH'

export function transactionOf(
  transactionalId: string,
  { state, nodeId }: MockCall,
  ifUnknown: ErrorName = 'INVALID_PRODUCER_ID_MAPPING',
): Transaction {
  refuseIf(transactionalId === '', 'INVALID_REQUEST')
  state.nodes.checkCoordinator('transaction', transactionalId, nodeId)
  return found(state.transactions.get(transactionalId), ifUnknown)
}

/** To its coordinator, a transaction's offsets are writes to the group's partition of Kafka's own topic. */
function offsetsPartitionOf({ configs }: MockState, groupId: string): [topic: string, index: number] {
  const count = configs.broker.number('offsets.topic.num.partitions')
  return [OFFSETS_TOPIC, (Math.abs(javaHashCode(groupId)) % 2 ** 31) % count]
}

export const initProducerId = serves(InitProducerId, [0, 5], (request, call) => {
  const { transactionalId, transactionTimeoutMs, producerId, producerEpoch } = request
  const { state } = call
  refuseIf(transactionalId === '' || (producerId === -1n) !== (producerEpoch === NO_EPOCH), 'INVALID_REQUEST')
  if (transactionalId === null) return { producerId: state.newProducerId(), producerEpoch: 0 }
  refuseIf(
    transactionTimeoutMs <= 0 || transactionTimeoutMs > state.configs.broker.number('transaction.max.timeout.ms'),
    'INVALID_TRANSACTION_TIMEOUT',
  )
  state.nodes.checkCoordinator('transaction', transactionalId, call.nodeId)
  const isFull = state.transactions.size >= MAX_TRANSACTIONAL_IDS && !state.transactions.has(transactionalId)
  state.checkCap(isFull, `${MAX_TRANSACTIONAL_IDS} transactional ids`)
  const transaction = state.transactions.get(transactionalId) ?? new Transaction(state, transactionalId)
  state.transactions.set(transactionalId, transaction)
  transaction.initialize(transactionTimeoutMs, producerId === -1n ? undefined : request, fencedFrom(4, call))
  return { producerId: transaction.producerId, producerEpoch: transaction.producerEpoch }
})

export const addPartitionsToTxn = serves(AddPartitionsToTxn, [0, 3], (request, call) => {
  const { v3AndBelowTopics: topics, v3AndBelowProducerId: producerId, v3AndBelowProducerEpoch: producerEpoch } = request
  const exists = (name: string, index: number): boolean => !!call.state.topics.find({ name })?.partitions[index]
  const allExist = topics.every(({ name, partitions }) => partitions.every((index) => exists(name, index)))
  const { errorCode } = attempt(() => {
    refuseIf(!allExist, 'OPERATION_NOT_ATTEMPTED')
    const transaction = transactionOf(request.v3AndBelowTransactionalId, call)
    transaction.check({ producerId, producerEpoch }, fencedFrom(2, call)).begin()
    for (const { name, partitions } of topics) for (const index of partitions) transaction.add(name, index)
  })
  const resultOf = (name: string, partitionIndex: number): { partitionIndex: number; partitionErrorCode: number } => ({
    partitionIndex,
    partitionErrorCode: exists(name, partitionIndex) ? errorCode : ErrorCode.UNKNOWN_TOPIC_OR_PARTITION,
  })
  // Kafka answers once for what comes twice, but only when it refuses a partition.
  const results = allExist
    ? topics.map(({ name, partitions }) => ({ name, partitions: partitions.map((index) => resultOf(name, index)) }))
    : answerOnce(topics, resultOf)
  return { resultsByTopicV3AndBelow: results.map(({ name, partitions }) => ({ name, resultsByPartition: partitions })) }
})

export const addOffsetsToTxn = serves(AddOffsetsToTxn, [0, 4], (request, call) => {
  const transaction = transactionOf(request.transactionalId, call).check(request, fencedFrom(2, call))
  transaction.add(...offsetsPartitionOf(call.state, request.groupId))
  return {}
})

export const txnOffsetCommit = serves(TxnOffsetCommit, [0, 6], (commit, call) => {
  const { transactionalId, groupId, producerId, producerEpoch } = commit
  const { state, version } = call
  const place = offsetsPartitionOf(state, groupId)
  const key = offsetWriterKey(place[1], producerId)
  return commitOffsets(commit, call, () => {
    refuseIf(groupId === '', 'INVALID_GROUP_ID')
    state.nodes.checkCoordinator('group', groupId, call.nodeId)
    const writer = state.offsetWriters.get(key)
    refuseIf(writer && producerEpoch < writer.producerEpoch, 'INVALID_PRODUCER_EPOCH')
    const refusal = version >= FIRST_ABORTABLE_TXN_OFFSET_COMMIT ? 'TRANSACTION_ABORTABLE' : 'INVALID_TXN_STATE'
    const ifNotAdded = version >= FIRST_VERSION_OF_FLOW_2.TxnOffsetCommit ? 'add' : refusal
    // Like a leader, the group's coordinator asks only until it has written something.
    const known = writer?.producerEpoch === producerEpoch ? writer.transaction : undefined
    const transaction = known ?? verifyPartition(state, transactionalId, commit, place, ifNotAdded)
    return () => {
      transaction.groups.add(groupId)
      state.offsetWriters.set(key, { producerEpoch, transaction })
    }
  })
})

export const endTxn = serves(EndTxn, [0, 5], (request, call) => {
  const transaction = transactionOf(request.transactionalId, call)
  const outcome = request.committed ? 'commit' : 'abort'
  if (call.version >= FIRST_VERSION_OF_FLOW_2.EndTxn) transaction.endInFlow2(request, outcome)
  else transaction.endInFlow1(request, outcome, fencedFrom(2, call))
  return { producerId: transaction.producerId, producerEpoch: transaction.producerEpoch }
})
