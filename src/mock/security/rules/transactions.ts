import { ErrorCode } from '../../../schemas/errors.js'
import { refusedMarkers } from '../../transactions/markers.js'
import { DENIED, needs, type Layer } from '../guarded-request.js'

const stageOffsets = needs<'TxnOffsetCommit'>('read', 'group', (guarded) =>
  guarded.serveSome('topics', 'topics', guarded.topicDenial('read'), 'by topic'),
)

export const TRANSACTION_RULES: Layer = {
  InitProducerId(guarded) {
    const { transactionalId, enable2Pc } = guarded.body
    const { authorizer } = guarded.call.state.security
    if (transactionalId === null) {
      const isAllowed = guarded.may('idempotent_write', 'cluster') || authorizer.allowsSomeWrite(guarded.call)
      return isAllowed ? guarded.serve() : guarded.refusal(DENIED.cluster)
    }
    const isAllowed =
      guarded.may('write', 'transactional_id', transactionalId) &&
      (!enable2Pc || guarded.may('two_phase_commit', 'transactional_id', transactionalId))
    return isAllowed ? guarded.serve() : guarded.refusal(DENIED.transactional_id)
  },

  /** Either all partitions are added, or none. From v4 on, only brokers send it. */
  AddPartitionsToTxn(guarded) {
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
  },

  AddOffsetsToTxn: needs('write', 'transactional_id', needs('read', 'group')),
  EndTxn: needs('write', 'transactional_id'),
  TxnOffsetCommit: needs('write', 'transactional_id', stageOffsets),
  WriteTxnMarkers: (guarded) =>
    guarded.may('alter', 'cluster') || guarded.may('cluster_action', 'cluster')
      ? guarded.serve()
      : refusedMarkers(guarded.body.markers, DENIED.cluster),
  async DescribeTransactions(guarded) {
    const response = await guarded.serve()
    const transactionStates = response.transactionStates?.map(({ transactionalId, ...rest }) =>
      guarded.may('describe', 'transactional_id', transactionalId)
        ? { transactionalId, ...rest, topics: rest.topics?.filter((topic) => guarded.mayOnTopic('describe', topic)) }
        : { transactionalId, errorCode: ErrorCode[DENIED.transactional_id] },
    )
    return { ...response, transactionStates }
  },
  async ListTransactions(guarded) {
    const response = await guarded.serve()
    const transactionStates = response.transactionStates?.filter(({ transactionalId }) =>
      guarded.may('describe', 'transactional_id', transactionalId),
    )
    return { ...response, transactionStates }
  },
}
