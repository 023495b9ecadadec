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
import { around, type Layer } from '../guarded-request.js'
import { DENIED, needs, topicDenial } from './rule.js'

const initProducerId = around(InitProducerId, (guarded) => {
  const { transactionalId, enable2Pc } = guarded.body
  const { call } = guarded
  if (transactionalId === null) {
    const isAllowed = guarded.may('idempotent_write', 'cluster') || call.state.security.authorizer.allowsSomeWrite(call)
    return isAllowed ? guarded.serve() : guarded.refusal(DENIED.cluster)
  }
  const isAllowed =
    guarded.may('write', 'transactional_id', transactionalId) &&
    (!enable2Pc || guarded.may('two_phase_commit', 'transactional_id', transactionalId))
  return isAllowed ? guarded.serve() : guarded.refusal(DENIED.transactional_id)
})

/** Either all partitions are added, or none. From v4 on, only brokers send it. */
const addPartitionsToTxn = around(AddPartitionsToTxn, (guarded) => {
  const { v3AndBelowTransactionalId: transactionalId, v3AndBelowTopics: topics } = guarded.body
  const { state, version } = guarded.call
  if (version >= 4)
    return guarded.may('cluster_action', 'cluster') ? guarded.serve() : { errorCode: ErrorCode[DENIED.cluster] }
  if (!guarded.may('write', 'transactional_id', transactionalId)) return guarded.refusal(DENIED.transactional_id)
  if (topics.every((topic) => topic.partitions.length === 0 || guarded.mayOnTopic('write', topic)))
    return guarded.serve()
  const codeOf = (name: string, index: number): number => {
    if (!guarded.may('write', 'topic', name)) return ErrorCode[DENIED.topic]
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
      needs('read', 'group', (guarded) =>
        guarded.serveSome('topics', 'topics', topicDenial(guarded, 'read'), 'by topic'),
      ),
    ),
  ),
  around(WriteTxnMarkers, (guarded) =>
    guarded.may('alter', 'cluster') || guarded.may('cluster_action', 'cluster')
      ? guarded.serve()
      : refusedMarkers(guarded.body.markers, DENIED.cluster),
  ),
  around(DescribeTransactions, async (guarded) => {
    const response = await guarded.serve()
    const transactionStates = response.transactionStates?.map(({ transactionalId, ...rest }) =>
      guarded.may('describe', 'transactional_id', transactionalId)
        ? { transactionalId, ...rest, topics: rest.topics?.filter((topic) => guarded.mayOnTopic('describe', topic)) }
        : { transactionalId, errorCode: ErrorCode[DENIED.transactional_id] },
    )
    return { ...response, transactionStates }
  }),
  around(ListTransactions, async (guarded) => {
    const response = await guarded.serve()
    const transactionStates = response.transactionStates?.filter(({ transactionalId }) =>
      guarded.may('describe', 'transactional_id', transactionalId),
    )
    return { ...response, transactionStates }
  }),
]
