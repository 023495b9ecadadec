import { ZERO_UUID } from '../../../codec/uuid.js'
import { CreatePartitions } from '../../../schemas/codecs/CreatePartitions.js'
import { CreateTopics } from '../../../schemas/codecs/CreateTopics.js'
import { DeleteRecords } from '../../../schemas/codecs/DeleteRecords.js'
import { DeleteTopics } from '../../../schemas/codecs/DeleteTopics.js'
import { DescribeProducers } from '../../../schemas/codecs/DescribeProducers.js'
import { DescribeTopicPartitions } from '../../../schemas/codecs/DescribeTopicPartitions.js'
import { Fetch } from '../../../schemas/codecs/Fetch.js'
import { ListOffsets } from '../../../schemas/codecs/ListOffsets.js'
import { Metadata } from '../../../schemas/codecs/Metadata.js'
import { OffsetForLeaderEpoch } from '../../../schemas/codecs/OffsetForLeaderEpoch.js'
import { Produce } from '../../../schemas/codecs/Produce.js'
import { ErrorCode } from '../../../schemas/errors.js'
import { checkTopicName } from '../../logs/topics.js'
import { attempt } from '../../refusal.js'
import { around, joined, repeatedIn, type Layer, type NamedTopic } from '../guarded-request.js'
import { denial, DENIED, topicDenial } from './rule.js'

const errorCode = ErrorCode.TOPIC_AUTHORIZATION_FAILED
const MAGIC_AT = 16
const LOW_ATTRIBUTES_AT = 22
const TRANSACTIONAL_BIT = 0x10

function isTransactional({ records }: { records: Uint8Array | null }): boolean {
  return records !== null && records[MAGIC_AT] >= 2 && (records[LOW_ATTRIBUTES_AT] & TRANSACTIONAL_BIT) !== 0
}

const produce = around(Produce, (guarded) => {
  const { transactionalId, topicData } = guarded.body
  const isInTransaction = topicData.some(({ partitionData }) => partitionData.some(isTransactional))
  if (isInTransaction && (transactionalId === null || !guarded.may('write', 'transactional_id', transactionalId)))
    return { responses: joined(guarded.refusal(DENIED.transactional_id).responses!, 'by partition') }
  return guarded.serveSome('topicData', 'responses', topicDenial(guarded, 'write'), 'by partition')
})

const fetch = around(Fetch, (guarded) => {
  const { replicaId, replicaState } = guarded.body
  const isFollower = replicaId >= 0 || replicaState.replicaId >= 0
  guarded.call.isDenied = (topic) =>
    isFollower ? !guarded.may('cluster_action', 'cluster') : topic !== undefined && !guarded.may('read', 'topic', topic)
  return guarded.serve()
})

const metadata = around(Metadata, async (guarded) => {
  const { topics, allowAutoTopicCreation } = guarded.body
  const { state, version } = guarded.call
  const isVisible = (topic: NamedTopic): boolean => guarded.mayOnTopic('describe', topic)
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
  const mayCreate = (topic: NamedTopic): boolean =>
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
})

/** Hidden topics are left out before the pages are cut. */
const describeTopicPartitions = around(DescribeTopicPartitions, async (guarded) => {
  const { topics, cursor } = guarded.body
  const isAll = topics.length === 0
  const names = new Set(isAll ? guarded.call.state.topics.byName.keys() : topics.map(({ name }) => name))
  if (cursor !== null && (cursor.partitionIndex < 0 || (!isAll && !names.has(cursor.topicName))))
    return guarded.refusal('INVALID_REQUEST')
  const rest = [...names].filter((name) => name >= (cursor?.topicName ?? '')).sort()
  const allowed = rest.filter((name) => guarded.may('describe', 'topic', name))
  const denied = isAll ? [] : rest.filter((name) => !guarded.may('describe', 'topic', name))
  const changes = {
    topics: allowed.map((name) => ({ name })),
    cursor: cursor?.topicName === allowed[0] ? cursor : null,
  }
  const response = allowed.length > 0 ? await guarded.serve(changes) : {}
  return { ...response, topics: [...(response.topics ?? []), ...denied.map((name) => ({ errorCode, name }))] }
})

const createTopics = around(CreateTopics, async (guarded) => {
  const repeated = repeatedIn(guarded.body.topics.map(({ name }) => name))
  const response = await guarded.serveSome('topics', 'topics', ({ name }) =>
    repeated.has(name) || guarded.may('create', 'cluster') ? undefined : denial(guarded, 'create', 'topic', name),
  )
  const topics = response.topics?.map((topic) =>
    topic.errorCode || guarded.mayOnTopic('describe_configs', topic)
      ? topic
      : { name: topic.name, topicId: topic.topicId, errorMessage: null, topicConfigErrorCode: errorCode },
  )
  return { ...response, topics }
})

const deleteTopics = around(DeleteTopics, async (guarded) => {
  if (guarded.may('delete', 'cluster')) return guarded.serve()
  const { topics, topicNames } = guarded.body
  const { state, version } = guarded.call
  const keys = [...topics, ...topicNames.map((name) => ({ name, topicId: ZERO_UUID }))]
  const isWellFormed = ({ name, topicId }: NamedTopic): boolean => (name === null) !== (topicId === ZERO_UUID)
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
})

export const TOPIC_RULES: readonly Layer[] = [
  produce,
  fetch,
  metadata,
  describeTopicPartitions,
  createTopics,
  deleteTopics,
  around(CreatePartitions, (guarded) => {
    const repeated = repeatedIn(guarded.body.topics.map(({ name }) => name))
    return guarded.serveSome('topics', 'results', ({ name }) =>
      repeated.has(name) ? undefined : denial(guarded, 'alter', 'topic', name),
    )
  }),
  around(ListOffsets, (guarded) => guarded.serveSome('topics', 'topics', topicDenial(guarded, 'describe'))),
  around(DeleteRecords, (guarded) =>
    guarded.serveSome('topics', 'topics', topicDenial(guarded, 'delete'), 'by partition'),
  ),
  around(DescribeProducers, (guarded) =>
    guarded.serveSome('topics', 'topics', ({ name }) =>
      attempt(() => checkTopicName(name)).errorCode ? undefined : denial(guarded, 'read', 'topic', name),
    ),
  ),
  around(OffsetForLeaderEpoch, (guarded) =>
    guarded.may('cluster_action', 'cluster')
      ? guarded.serve()
      : guarded.serveSome('topics', 'topics', topicDenial(guarded, 'describe')),
  ),
]
