import { AddOffsetsToTxn } from '../../../schemas/codecs/AddOffsetsToTxn.js'
import { AddPartitionsToTxn } from '../../../schemas/codecs/AddPartitionsToTxn.js'
import { DescribeTransactions } from '../../../schemas/codecs/DescribeTransactions.js'
import { EndTxn } from '../../../schemas/codecs/EndTxn.js'
import { InitProducerId } from '../../../schemas/codecs/InitProducerId.js'
import { ListTransactions } from '../../../schemas/codecs/ListTransactions.js'
import { TxnOffsetCommit } from '../../../schemas/codecs/TxnOffsetCommit.js'
import { WriteTxnMarkers } from '../../../schemas/codecs/WriteTxnMarkers.js'
import { ErrorCode } from '../../../schemas/errors.js'
import { refusedMarkers } from '../../transactions/markers.js'
import { around, type Layer } from '../exchange.js'
import { DENIED, needs, topicDenial } from './rule.js'

const initProducerId = around(InitProducerId, (exchange) => {
  const { transactionalId, enable2Pc } = exchange.body
  const { call } = exchange
  if (transactionalId === null) {
    const isAllowed =
      exchange.may('idempotent_write', 'cluster') || call.state.security.authorizer.allowsSomeWrite(call)
    return isAllowed ? exchange.serve() : exchange.refusal(DENIED.cluster)
  }
  const isAllowed =
    exchange.may('write', 'transactional_id', transactionalId) &&
    (!enable2Pc || exchange.may('two_phase_commit', 'transactional_id', transactionalId))
  return isAllowed ? exchange.serve() : exchange.refusal(DENIED.transactional_id)
})

/** Either all partitions are added, or none. From v4 on, only brokers send it. */
const addPartitionsToTxn = around(AddPartitionsToTxn, (exchange) => {
  const { v3AndBelowTransactionalId: transactionalId, v3AndBelowTopics: topics } = exchange.body
  const { state, version } = exchange.call
  if (version >= 4)
    return exchange.may('cluster_action', 'cluster') ? exchange.serve() : { errorCode: ErrorCode[DENIED.cluster] }
  if (!exchange.may('write', 'transactional_id', transactionalId)) return exchange.refusal(DENIED.transactional_id)
  if (topics.every((topic) => topic.partitions.length === 0 || exchange.mayOnTopic('write', topic)))
    return exchange.serve()
  const codeOf = (name: string, index: number): number => {
    if (!exchange.may('write', 'topic', name)) return ErrorCode[DENIED.topic]
    return state.topics.find({ name })?.partitions[index]
      ? ErrorCode.OPERATION_NOT_ATTEMPTED
      : ErrorCode.UNKNOWN_TOPIC_OR_PARTITION
  }
  const resultsByTopicV3AndBelow = topics.map(({ name, partitions }) => ({
    name,
    resultsByPartition: [...new Set(partitions)].map((index) => ({
      partitionIndex: index,
      partitionErrorCode: codeOf(name, index),
    })),
  }))
  return { resultsByTopicV3AndBelow }
})

export const TRANSACTION_RULES: readonly Layer[] = [
  initProducerId,
  addPartitionsToTxn,
  around(AddOffsetsToTxn, needs('write', 'transactional_id', needs('read', 'group'))),
  around(EndTxn, needs('write', 'transactional_id')),
  around(
    TxnOffsetCommit,
    needs(
      'write',
      'transactional_id',
      needs('read', 'group', (exchange) =>
        exchange.serveSome('topics', 'topics', topicDenial(exchange, 'read'), 'by topic'),
      ),
    ),
  ),
  around(WriteTxnMarkers, (exchange) =>
    exchange.may('alter', 'cluster') || exchange.may('cluster_action', 'cluster')
      ? exchange.serve()
      : refusedMarkers(exchange.body.markers, DENIED.cluster),
  ),
  around(DescribeTransactions, async (exchange) => {
    const response = await exchange.serve()
    const transactionStates = response.transactionStates?.map(({ transactionalId, ...rest }) =>
      exchange.may('describe', 'transactional_id', transactionalId)
        ? { transactionalId, ...rest, topics: rest.topics?.filter((topic) => exchange.mayOnTopic('describe', topic)) }
        : { transactionalId, errorCode: ErrorCode[DENIED.transactional_id] },
    )
    return { ...response, transactionStates }
  }),
  around(ListTransactions, async (exchange) => {
    const response = await exchange.serve()
    const transactionStates = response.transactionStates?.filter(({ transactionalId }) =>
      exchange.may('describe', 'transactional_id', transactionalId),
    )
    return { ...response, transactionStates }
  }),
]
