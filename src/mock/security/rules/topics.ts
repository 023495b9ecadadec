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
import { around, joined, repeatedIn, type Layer, type NamedTopic } from '../exchange.js'
import { denial, DENIED, topicDenial } from './rule.js'

const errorCode = ErrorCode.TOPIC_AUTHORIZATION_FAILED
const MAGIC_AT = 16
const LOW_ATTRIBUTES_AT = 22
const TRANSACTIONAL_BIT = 0x10

function isTransactional({ records }: { records: Uint8Array | null }): boolean {
  return records !== null && records[MAGIC_AT] >= 2 && (records[LOW_ATTRIBUTES_AT] & TRANSACTIONAL_BIT) !== 0
}

const produce = around(Produce, (exchange) => {
  const { transactionalId, topicData } = exchange.body
  const isInTransaction = topicData.some(({ partitionData }) => partitionData.some(isTransactional))
  if (isInTransaction && (transactionalId === null || !exchange.may('write', 'transactional_id', transactionalId)))
    return { responses: joined(exchange.refusal(DENIED.transactional_id).responses!, 'by partition') }
  return exchange.serveSome('topicData', 'responses', topicDenial(exchange, 'write'), 'by partition')
})

const fetch = around(Fetch, (exchange) => {
  const { replicaId, replicaState } = exchange.body
  const isFollower = replicaId >= 0 || replicaState.replicaId >= 0
  exchange.call.isDenied = (topic) =>
    isFollower
      ? !exchange.may('cluster_action', 'cluster')
      : topic !== undefined && !exchange.may('read', 'topic', topic)
  return exchange.serve()
})

const metadata = around(Metadata, async (exchange) => {
  const { topics, allowAutoTopicCreation } = exchange.body
  const { state, version } = exchange.call
  const isVisible = (topic: NamedTopic): boolean => exchange.mayOnTopic('describe', topic)
  if (topics === null || (version === 0 && topics.length === 0)) {
    const response = await exchange.serve()
    return { ...response, topics: response.topics?.filter(isVisible) }
  }
  if (topics.some(({ name, topicId }) => name === null || topicId !== ZERO_UUID)) {
    const response = await exchange.serve({ allowAutoTopicCreation: false })
    const answers = response.topics?.map((topic) =>
      topic.errorCode || isVisible(topic) ? topic : { errorCode, name: null, topicId: topic.topicId },
    )
    return { ...response, topics: answers }
  }
  const creates = allowAutoTopicCreation && state.configs.broker.get('auto.create.topics.enable') === 'true'
  const mayCreate = (topic: NamedTopic): boolean =>
    exchange.may('create', 'cluster') || exchange.mayOnTopic('create', topic)
  const allowed = topics.filter(
    (topic) => isVisible(topic) && (!creates || state.topics.find(topic) || mayCreate(topic)),
  )
  const denied = new Set(topics.map(({ name }) => name))
  for (const { name } of allowed) denied.delete(name)
  const response = await exchange.serve({ topics: allowed })
  // At v0 an empty list asks for every topic.
  const served = allowed.length > 0 ? (response.topics ?? []) : []
  return { ...response, topics: [...served, ...[...denied].map((name) => ({ errorCode, name }))] }
})

/** Hidden topics are left out before the pages are cut. */
const describeTopicPartitions = around(DescribeTopicPartitions, async (exchange) => {
  const { topics, cursor } = exchange.body
  const isAll = topics.length === 0
  const names = new Set(isAll ? exchange.call.state.topics.byName.keys() : topics.map(({ name }) => name))
  if (cursor !== null && (cursor.partitionIndex < 0 || (!isAll && !names.has(cursor.topicName))))
    return exchange.refusal('INVALID_REQUEST')
  const rest = [...names].filter((name) => name >= (cursor?.topicName ?? '')).sort()
  const allowed = rest.filter((name) => exchange.may('describe', 'topic', name))
  const denied = isAll ? [] : rest.filter((name) => !exchange.may('describe', 'topic', name))
  const changes = {
    topics: allowed.map((name) => ({ name })),
    cursor: cursor?.topicName === allowed[0] ? cursor : null,
  }
  const response = allowed.length > 0 ? await exchange.serve(changes) : {}
  return { ...response, topics: [...(response.topics ?? []), ...denied.map((name) => ({ errorCode, name }))] }
})

const createTopics = around(CreateTopics, async (exchange) => {
  const repeated = repeatedIn(exchange.body.topics.map(({ name }) => name))
  const response = await exchange.serveSome('topics', 'topics', ({ name }) =>
    repeated.has(name) || exchange.may('create', 'cluster') ? undefined : denial(exchange, 'create', 'topic', name),
  )
  const topics = response.topics?.map((topic) =>
    topic.errorCode || exchange.mayOnTopic('describe_configs', topic)
      ? topic
      : { name: topic.name, topicId: topic.topicId, errorMessage: null, topicConfigErrorCode: errorCode },
  )
  return { ...response, topics }
})

const deleteTopics = around(DeleteTopics, async (exchange) => {
  if (exchange.may('delete', 'cluster')) return exchange.serve()
  const { topics, topicNames } = exchange.body
  const { state, version } = exchange.call
  const keys = [...topics, ...topicNames.map((name) => ({ name, topicId: ZERO_UUID }))]
  const isWellFormed = ({ name, topicId }: NamedTopic): boolean => (name === null) !== (topicId === ZERO_UUID)
  const repeated = repeatedIn(keys.filter(isWellFormed).map(({ name, topicId }) => name ?? topicId))
  const isAllowed = (key: (typeof keys)[number]): boolean =>
    !isWellFormed(key) ||
    repeated.has(key.name ?? key.topicId) ||
    (exchange.mayOnTopic('describe', key) && (!state.topics.find(key) || exchange.mayOnTopic('delete', key)))
  const refused = keys
    .filter((key) => !isAllowed(key))
    .map((key) => ({
      ...key,
      errorCode,
      ...(exchange.mayOnTopic('describe', key) && { name: state.topics.get(key).name }),
    }))
  const allowed = keys.filter(isAllowed)
  const response = await exchange.serve(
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
  around(CreatePartitions, (exchange) => {
    const repeated = repeatedIn(exchange.body.topics.map(({ name }) => name))
    return exchange.serveSome('topics', 'results', ({ name }) =>
      repeated.has(name) ? undefined : denial(exchange, 'alter', 'topic', name),
    )
  }),
  around(ListOffsets, (exchange) => exchange.serveSome('topics', 'topics', topicDenial(exchange, 'describe'))),
  around(DeleteRecords, (exchange) =>
    exchange.serveSome('topics', 'topics', topicDenial(exchange, 'delete'), 'by partition'),
  ),
  around(DescribeProducers, (exchange) =>
    exchange.serveSome('topics', 'topics', ({ name }) =>
      attempt(() => checkTopicName(name)).errorCode ? undefined : denial(exchange, 'read', 'topic', name),
    ),
  ),
  around(OffsetForLeaderEpoch, (exchange) =>
    exchange.may('cluster_action', 'cluster')
      ? exchange.serve()
      : exchange.serveSome('topics', 'topics', topicDenial(exchange, 'describe')),
  ),
]
