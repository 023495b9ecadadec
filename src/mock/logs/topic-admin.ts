import { groupBy } from '../../codec/group-by.js'
import { ZERO_UUID } from '../../codec/uuid.js'
import { CreatePartitions } from '../../schemas/codecs/CreatePartitions.js'
import { CreateTopics, type CreateTopicsRequestCreatableTopic } from '../../schemas/codecs/CreateTopics.js'
import { DeleteTopics, type DeleteTopicsRequest } from '../../schemas/codecs/DeleteTopics.js'
import { repeatedIn } from '../collections.js'
import { configEntries } from '../configs/configs.js'
import { serves } from '../handler.js'
import { attempt, refuseIf, checkRequest, Refusal } from '../refusal.js'
import type { MockState } from '../state.js'
import { MAX_NEW_PARTITIONS, TOO_MANY_PARTITIONS, type Topic } from './topics.js'

/** A duplicate name is answered once, with an error. */
function eachName<Item extends { name: string }>(
  items: readonly Item[],
  step: (item: Item) => object | void,
): { name: string }[] {
  return [...groupBy(items, ({ name }) => name)].map(([name, entries]) => ({
    name,
    ...attempt(() => {
      checkRequest(entries.length === 1, 'the name comes twice')
      return step(entries[0])
    }),
  }))
}

export function partitionCountOf(wanted: CreateTopicsRequestCreatableTopic, { configs }: MockState): number {
  const { assignments, numPartitions } = wanted
  return assignments.length || (numPartitions === -1 ? configs.broker.number('num.partitions') : numPartitions)
}

function assignmentsOf(wanted: CreateTopicsRequestCreatableTopic, state: MockState): number[][] {
  const { numPartitions, replicationFactor, assignments } = wanted
  if (assignments.length === 0) {
    const replicas =
      replicationFactor === -1 ? state.configs.broker.number('default.replication.factor') : replicationFactor
    const count = partitionCountOf(wanted, state)
    refuseIf(count < 1 && replicas > 0, 'INVALID_PARTITIONS', 'a topic needs a partition')
    return state.topics.spread(0, count, replicas)
  }
  checkRequest(numPartitions === -1 && replicationFactor === -1, 'with assignments, both counts must be -1')
  const sorted = assignments.toSorted((a, b) => a.partitionIndex - b.partitionIndex)
  const hasGap = sorted.some(({ partitionIndex }, index) => partitionIndex !== index)
  refuseIf(hasGap, 'INVALID_REPLICA_ASSIGNMENT', 'partitions must count up from 0')
  return sorted.map(({ brokerIds }) => brokerIds)
}

export const createTopics = serves(CreateTopics, [0, 7], ({ topics, validateOnly }, { state }) => {
  const repeated = repeatedIn(topics.map(({ name }) => name))
  const counts = topics.map((topic) => (repeated.has(topic.name) ? 0 : Math.max(0, partitionCountOf(topic, state))))
  if (counts.reduce((sum, count) => sum + count, 0) > MAX_NEW_PARTITIONS) {
    const refusal = new Refusal('POLICY_VIOLATION', TOO_MANY_PARTITIONS)
    return { topics: topics.map(({ name }) => ({ name, ...refusal })) }
  }
  const planned: Topic[] = []
  const results = eachName(topics, (wanted) => {
    const entries = wanted.configs.map(({ name, value }): [string, string | null] => [name, value])
    const topic = state.topics.plan(wanted.name, () => assignmentsOf(wanted, state), entries)
    planned.push(topic)
    return {
      topicId: topic.id,
      numPartitions: topic.partitions.length,
      replicationFactor: topic.partitions[0].replicas.length,
      configs: configEntries(topic.settings, null),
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

type Deletion = DeleteTopicsRequest['topics'][number]

/** Versions below 6 have only names. */
export function deletionsIn({ topics, topicNames }: DeleteTopicsRequest): Deletion[] {
  return [...topics, ...topicNames.map((name) => ({ name, topicId: ZERO_UUID }))]
}

/** It has a name or an id, and not both. */
export const isWellFormed = ({ name, topicId }: Deletion): boolean => (name === null) !== (topicId === ZERO_UUID)

export const deleteTopics = serves(DeleteTopics, [0, 6], (request, { state, version }) => {
  const isEnabled = state.configs.broker.get('delete.topic.enable') === 'true'
  refuseIf(!isEnabled, version < 3 ? 'INVALID_REQUEST' : 'TOPIC_DELETION_DISABLED')
  const given = deletionsIn(request)
  const refused = (key: Deletion, message: string): object => ({ ...key, ...new Refusal('INVALID_REQUEST', message) })
  const responses = given.filter((key) => !isWellFormed(key)).map((key) => refused(key, 'give a name or an id'))
  const doomed = new Map<Topic, number>()
  for (const [key, again] of groupBy(given.filter(isWellFormed), ({ name, topicId }) => topicId + name).values()) {
    const topic = state.topics.find(key)
    if (again) responses.push(refused(key, 'the topic comes twice'))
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
