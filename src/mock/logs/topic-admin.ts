import { ZERO_UUID } from '../../codec/uuid.js'
import { CreatePartitions } from '../../schemas/codecs/CreatePartitions.js'
import { CreateTopics, type CreateTopicsRequestCreatableTopic } from '../../schemas/codecs/CreateTopics.js'
import { DeleteTopics } from '../../schemas/codecs/DeleteTopics.js'
import { ErrorCode } from '../../schemas/errors.js'
import { configEntries } from '../configs/configs.js'
import { serves } from '../handler.js'
import { attempt, refuseIf } from '../refusal.js'
import type { MockState } from '../state.js'
import { MAX_NEW_PARTITIONS, TOO_MANY_PARTITIONS, type Topic } from './topics.js'

/** Null stands for a key that comes twice. */
function uniqueBy<Item>(items: readonly Item[], keyOf: (item: Item) => string): Map<string, Item | null> {
  const byKey = new Map<string, Item | null>()
  for (const item of items) byKey.set(keyOf(item), byKey.has(keyOf(item)) ? null : item)
  return byKey
}

/** A duplicate name is answered once, with an error. */
function eachName<Item extends { name: string }, Result extends object | void>(
  items: readonly Item[],
  step: (item: Item) => Result,
): { name: string }[] {
  return [...uniqueBy(items, ({ name }) => name)].map(([name, item]) => ({
    name,
    ...attempt(() => (refuseIf(item === null, 'INVALID_REQUEST', 'the name comes twice'), step(item!))),
  }))
}

function countOf({ numPartitions }: CreateTopicsRequestCreatableTopic, { configs }: MockState): number {
  return numPartitions === -1 ? configs.broker.number('num.partitions') : numPartitions
}

function assignmentsOf(wanted: CreateTopicsRequestCreatableTopic, state: MockState): number[][] {
  const { numPartitions, replicationFactor, assignments } = wanted
  if (assignments.length === 0) {
    const replicas =
      replicationFactor === -1 ? state.configs.broker.number('default.replication.factor') : replicationFactor
    const count = countOf(wanted, state)
    refuseIf(count < 1 && replicas > 0, 'INVALID_PARTITIONS', 'a topic needs a partition')
    return state.topics.spread(0, count, replicas)
  }
  refuseIf(
    numPartitions !== -1 || replicationFactor !== -1,
    'INVALID_REQUEST',
    'with assignments, both counts must be -1',
  )
  const sorted = assignments.toSorted((a, b) => a.partitionIndex - b.partitionIndex)
  refuseIf(
    sorted.some(({ partitionIndex }, index) => partitionIndex !== index),
    'INVALID_REPLICA_ASSIGNMENT',
    'partitions must count up from 0',
  )
  return sorted.map(({ brokerIds }) => brokerIds)
}

export const createTopics = serves(CreateTopics, [0, 7], ({ topics, validateOnly }, { state }) => {
  const total = [...uniqueBy(topics, ({ name }) => name).values()].reduce(
    (sum, topic) => sum + (topic ? topic.assignments.length || Math.max(0, countOf(topic, state)) : 0),
    0,
  )
  if (total > MAX_NEW_PARTITIONS) {
    return {
      topics: topics.map(({ name }) => ({
        name,
        errorCode: ErrorCode.POLICY_VIOLATION,
        errorMessage: TOO_MANY_PARTITIONS,
      })),
    }
  }
  const planned: Topic[] = []
  const results = eachName(topics, (wanted) => {
    const topic = state.topics.plan(
      wanted.name,
      () => assignmentsOf(wanted, state),
      wanted.configs.map(({ name, value }) => [name, value]),
    )
    planned.push(topic)
    const { id, partitions, settings } = topic
    return {
      topicId: id,
      numPartitions: partitions.length,
      replicationFactor: partitions[0].replicas.length,
      configs: configEntries(settings, null).map(({ name, value, readOnly, configSource, isSensitive }) => ({
        name,
        value,
        readOnly,
        configSource,
        isSensitive,
      })),
    }
  })
  for (const topic of validateOnly ? [] : planned) state.topics.add(topic)
  return { topics: results }
})

export const createPartitions = serves(CreatePartitions, [0, 3], ({ topics, validateOnly }, { state }) => {
  let total = 0
  const results = eachName(topics, ({ name, count, assignments }) => {
    const topic = state.topics.get({ name })
    const [had, replicationFactor] = [topic.partitions.length, topic.partitions[0].replicas.length]
    refuseIf(count <= had, 'INVALID_PARTITIONS', `the topic has ${had} partitions`)
    refuseIf(total + count - had > MAX_NEW_PARTITIONS, 'POLICY_VIOLATION', TOO_MANY_PARTITIONS)
    total += count - had
    const added =
      assignments?.map(({ brokerIds }) => brokerIds) ?? state.topics.spread(had, count - had, replicationFactor)
    refuseIf(added.length !== count - had, 'INVALID_REPLICA_ASSIGNMENT')
    state.topics.checkAssignments(added, replicationFactor)
    if (!validateOnly) state.topics.grow(topic, added)
  })
  return { results }
})

interface Deletion {
  name: string | null
  topicId: string
}

const isAmbiguous = ({ name, topicId }: Deletion): boolean => (name === null) === (topicId === ZERO_UUID)
const textOf = ({ name, topicId }: Deletion): string => `${topicId}${name}`

export const deleteTopics = serves(DeleteTopics, [0, 6], ({ topics, topicNames }, { state, version }) => {
  const isEnabled = state.configs.broker.get('delete.topic.enable').toLowerCase() === 'true'
  refuseIf(!isEnabled, version < 3 ? 'INVALID_REQUEST' : 'TOPIC_DELETION_DISABLED')
  const given: Deletion[] = [...topics, ...topicNames.map((name) => ({ name, topicId: ZERO_UUID }))]
  const keys = given.filter((key) => !isAmbiguous(key))
  const unique = uniqueBy(keys, textOf)
  const refused = (key: Deletion, errorMessage: string): object => ({
    ...key,
    errorCode: ErrorCode.INVALID_REQUEST,
    errorMessage,
  })
  const responses = given.filter(isAmbiguous).map((key) => refused(key, 'give a name or an id'))
  const doomed = new Map<Topic, number>()
  for (const [text, key] of new Map(keys.map((each) => [textOf(each), each]))) {
    const topic = state.topics.find(key)
    if (unique.get(text) === null) responses.push(refused(key, 'the topic comes twice'))
    else if (topic === undefined) responses.push({ ...key, ...attempt(() => void state.topics.get(key)) })
    else doomed.set(topic, (doomed.get(topic) ?? 0) + 1)
  }
  for (const [topic, times] of doomed) {
    const key = { name: topic.name, topicId: topic.id }
    if (times === 1) state.topics.delete(topic)
    responses.push(times === 1 ? key : refused(key, 'the topic comes by its name and by its id'))
  }
  return { responses }
})
