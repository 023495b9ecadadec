import { ZERO_UUID } from '../../../codec/uuid.js'
import { ErrorCode } from '../../../schemas/errors.js'
import { repeatedIn } from '../../collections.js'
import { joined } from '../../logs/by-topic.js'
import { namesToDescribe } from '../../logs/metadata.js'
import { deletionsIn, isWellFormed } from '../../logs/topic-admin.js'
import { isValidTopicName } from '../../logs/topic-names.js'
import type { TopicKey } from '../../logs/topics.js'
import { hasTransactionalBatch } from '../../transactions/check-transaction.js'
import { DENIED, type Layer } from '../guarded-request.js'

const errorCode = ErrorCode.TOPIC_AUTHORIZATION_FAILED

export const TOPIC_RULES: Layer = {
  Produce(guarded) {
    const { transactionalId } = guarded.body
    const isInTransaction = hasTransactionalBatch(guarded.body)
    if (isInTransaction && (transactionalId === null || !guarded.may('write', 'transactional_id', transactionalId)))
      return { responses: joined(guarded.refusal(DENIED.transactional_id).responses!, 'by partition') }
    return guarded.serveSome('topicData', 'responses', guarded.topicDenial('write'), 'by partition')
  },

  Fetch(guarded) {
    const { replicaId, replicaState } = guarded.body
    const isFollower = replicaId >= 0 || replicaState.replicaId >= 0
    guarded.call.isDenied = (topic) =>
      isFollower
        ? !guarded.may('cluster_action', 'cluster')
        : topic !== undefined && !guarded.may('read', 'topic', topic)
    return guarded.serve()
  },

  async Metadata(guarded) {
    const { topics, allowAutoTopicCreation } = guarded.body
    const { state, version } = guarded.call
    const isVisible = (topic: TopicKey): boolean => guarded.mayOnTopic('describe', topic)
    if (topics === null || (version === 0 && topics.length === 0)) {
      const response = await guarded.serve()
      return { ...response, topics: response.topics?.filter(isVisible) }
    }
    if (topics.some(({ name, topicId }) => name === null || topicId !== ZERO_UUID)) {
      const response = await guarded.serve({ allowAutoTopicCreation: false })
      const answers = response.topics?.map((topic) =>
        topic.errorCode || isVisible(topic) ? topic : { errorCode, name: null, topicId: topic.topicId },
      )
      return { ...response, topics: answers }
    }
    const creates = allowAutoTopicCreation && state.configs.broker.get('auto.create.topics.enable') === 'true'
    const mayCreate = (topic: TopicKey): boolean =>
      guarded.may('create', 'cluster') || guarded.mayOnTopic('create', topic)
    const allowed = topics.filter(
      (topic) => isVisible(topic) && (!creates || state.topics.find(topic) || mayCreate(topic)),
    )
    const denied = new Set(topics.map(({ name }) => name))
    for (const { name } of allowed) denied.delete(name)
    const response = await guarded.serve({ topics: allowed })
    // At v0 an empty list asks for every topic.
    const served = allowed.length > 0 ? (response.topics ?? []) : []
    return { ...response, topics: [...served, ...[...denied].map((name) => ({ errorCode, name }))] }
  },

  /** Hidden topics are left out before the pages are cut. */
  async DescribeTopicPartitions(guarded) {
    const { topics, cursor } = guarded.body
    const rest = namesToDescribe(guarded.body, guarded.call.state)
    if (rest === undefined) return guarded.refusal('INVALID_REQUEST')
    const allowed = rest.filter((name) => guarded.may('describe', 'topic', name))
    const denied = topics.length === 0 ? [] : rest.filter((name) => !guarded.may('describe', 'topic', name))
    const changes = {
      topics: allowed.map((name) => ({ name })),
      cursor: cursor?.topicName === allowed[0] ? cursor : null,
    }
    const response = allowed.length > 0 ? await guarded.serve(changes) : {}
    return { ...response, topics: [...(response.topics ?? []), ...denied.map((name) => ({ errorCode, name }))] }
  },

  async CreateTopics(guarded) {
    const repeated = repeatedIn(guarded.body.topics.map(({ name }) => name))
    const response = await guarded.serveSome('topics', 'topics', ({ name }) =>
      repeated.has(name) || guarded.may('create', 'cluster') ? undefined : guarded.denial('create', 'topic', name),
    )
    const topics = response.topics?.map((topic) =>
      topic.errorCode || guarded.mayOnTopic('describe_configs', topic)
        ? topic
        : { name: topic.name, topicId: topic.topicId, errorMessage: null, topicConfigErrorCode: errorCode },
    )
    return { ...response, topics }
  },

  async DeleteTopics(guarded) {
    if (guarded.may('delete', 'cluster')) return guarded.serve()
    const { state, version } = guarded.call
    const keys = deletionsIn(guarded.body)
    const repeated = repeatedIn(keys.filter(isWellFormed).map(({ name, topicId }) => name ?? topicId))
    const isAllowed = (key: (typeof keys)[number]): boolean =>
      !isWellFormed(key) ||
      repeated.has(key.name ?? key.topicId) ||
      (guarded.mayOnTopic('describe', key) && (!state.topics.find(key) || guarded.mayOnTopic('delete', key)))
    const refused = keys
      .filter((key) => !isAllowed(key))
      .map((key) => ({
        ...key,
        errorCode,
        ...(guarded.mayOnTopic('describe', key) && { name: state.topics.get(key).name }),
      }))
    const allowed = keys.filter(isAllowed)
    const response = await guarded.serve(
      version >= 6 ? { topics: allowed } : { topicNames: allowed.map(({ name }) => name!) },
    )
    return { ...response, responses: [...(response.responses ?? []), ...refused] }
  },

  CreatePartitions(guarded) {
    const repeated = repeatedIn(guarded.body.topics.map(({ name }) => name))
    return guarded.serveSome('topics', 'results', ({ name }) =>
      repeated.has(name) ? undefined : guarded.denial('alter', 'topic', name),
    )
  },
  ListOffsets: (guarded) => guarded.serveSome('topics', 'topics', guarded.topicDenial('describe')),
  DeleteRecords: (guarded) => guarded.serveSome('topics', 'topics', guarded.topicDenial('delete'), 'by partition'),
  DescribeProducers: (guarded) =>
    guarded.serveSome('topics', 'topics', ({ name }) =>
      isValidTopicName(name) ? guarded.denial('read', 'topic', name) : undefined,
    ),
  OffsetForLeaderEpoch: (guarded) =>
    guarded.may('cluster_action', 'cluster')
      ? guarded.serve()
      : guarded.serveSome('topics', 'topics', guarded.topicDenial('describe')),
}
