import { ZERO_UUID } from '../../codec/uuid.js'
import {
  DescribeTopicPartitions,
  type DescribeTopicPartitionsRequest,
} from '../../schemas/codecs/DescribeTopicPartitions.js'
import { Metadata, type MetadataRequestTopic } from '../../schemas/codecs/Metadata.js'
import { ErrorCode } from '../../schemas/errors.js'
import { serves, type MockCall } from '../handler.js'
import { advertisedOn } from '../listeners.js'
import type { Nodes } from '../nodes.js'
import { attempt, found } from '../refusal.js'
import type { MockState } from '../state.js'
import { ensureInternalTopic } from './internal-topics.js'
import { NO_LEADER, type Partition } from './partition.js'
import { checkTopicName, isInternalTopic, ownerOfTopic } from './topic-names.js'
import { MAX_NEW_PARTITIONS, type Topic } from './topics.js'

const FIRST_VERSION_WITH_TOPIC_IDS = 12

function describePartition(partition: Partition, partitionIndex: number, nodes: Nodes): object {
  const { leaderId, leaderEpoch, replicas, isr } = partition
  const offlineReplicas = replicas.filter((nodeId) => !nodes.isUp(nodeId))
  return { partitionIndex, leaderId, leaderEpoch, replicaNodes: replicas, isrNodes: isr, offlineReplicas }
}

function metadataOf(partition: Partition, index: number, { state: { nodes }, version }: MockCall): object {
  // Clients of version 0 expect to find every replica among the brokers.
  const replicaNodes = partition.replicas.filter((nodeId) => version > 0 || nodes.isUp(nodeId))
  let errorCode: number = ErrorCode.NONE
  if (partition.leaderId === NO_LEADER) errorCode = ErrorCode.LEADER_NOT_AVAILABLE
  else if (replicaNodes.length < partition.replicas.length) errorCode = ErrorCode.REPLICA_NOT_AVAILABLE
  return { ...describePartition(partition, index, nodes), replicaNodes, errorCode }
}

function describeTopic(topic: Topic, call: MockCall): object {
  const partitions = topic.partitions.map((partition, index) => metadataOf(partition, index, call))
  return { name: topic.name, topicId: topic.id, isInternal: isInternalTopic(topic.name), partitions }
}

function autoCreate(state: MockState, name: string): void {
  const { topics, configs } = state
  const owner = ownerOfTopic(name)
  if (owner !== undefined) return ensureInternalTopic(state, owner)
  const assign = (): number[][] =>
    topics.spread(0, configs.broker.number('num.partitions'), configs.broker.number('default.replication.factor'))
  topics.add(topics.plan(name, assign))
}

/** Kafka creates a topic after it has answered, so that answer has neither the topic nor the reason for a failure. */
function lookUp(state: MockState, name: string, mayCreate: boolean): Topic {
  checkTopicName(name)
  const topic = state.topics.find({ name })
  const isEnabled = state.configs.broker.get('auto.create.topics.enable') === 'true'
  if (topic === undefined && mayCreate && isEnabled) attempt(() => autoCreate(state, name))
  return found(topic, 'UNKNOWN_TOPIC_OR_PARTITION')
}

/** If any topic is given by its id, the names are ignored. */
function describeTopics(keys: MetadataRequestTopic[], mayCreate: boolean, call: MockCall): object[] {
  const { state } = call
  const ids = new Set(keys.map(({ topicId }) => topicId).filter((topicId) => topicId !== ZERO_UUID))
  if (ids.size > 0)
    return [...ids].map((topicId) => ({
      topicId,
      name: null,
      ...attempt(() => describeTopic(state.topics.get({ topicId }), call)),
    }))
  const names = [...new Set(keys.map(({ name }) => name!))]
  // Kafka creates them with one CreateTopics, which is refused whole.
  const missing = names.filter((name) => !state.topics.byName.has(name)).length
  mayCreate &&= missing * state.configs.broker.number('num.partitions') <= MAX_NEW_PARTITIONS
  return names.map((name) => ({
    name,
    isInternal: isInternalTopic(name),
    ...attempt(() => describeTopic(lookUp(state, name, mayCreate), call)),
  }))
}

function faultOf(keys: MetadataRequestTopic[], version: number): number {
  const hasIds = keys.some(({ topicId }) => topicId !== ZERO_UUID)
  const lacksNames = keys.some(({ name }) => name === null)
  if (version < FIRST_VERSION_WITH_TOPIC_IDS) return hasIds || lacksNames ? ErrorCode.INVALID_REQUEST : ErrorCode.NONE
  return lacksNames && !hasIds ? ErrorCode.UNKNOWN_SERVER_ERROR : ErrorCode.NONE
}

export const metadata = serves(Metadata, [0, 13], ({ topics, allowAutoTopicCreation }, call) => {
  const { state, version } = call
  const errorCode = faultOf(topics ?? [], version)
  if (errorCode !== ErrorCode.NONE)
    return { errorCode, topics: topics!.map(({ name, topicId }) => ({ name: name ?? '', topicId, errorCode })) }
  return {
    brokers: state.nodes.live.map((node) => advertisedOn(call.listenerName, node)),
    clusterId: state.clusterId,
    controllerId: state.nodes.live[0]?.nodeId,
    topics:
      topics === null || (version === 0 && topics.length === 0)
        ? [...state.topics.byName.values()].map((topic) => describeTopic(topic, call))
        : describeTopics(topics, allowAutoTopicCreation, call),
  }
})

/** In order, from the cursor's topic on. Undefined if the cursor does not fit the request. */
export function namesToDescribe(request: DescribeTopicPartitionsRequest, state: MockState): string[] | undefined {
  const { topics, cursor } = request
  const all = new Set(topics.length === 0 ? state.topics.byName.keys() : topics.map(({ name }) => name))
  if (cursor !== null && (cursor.partitionIndex < 0 || (topics.length > 0 && !all.has(cursor.topicName))))
    return undefined
  return [...all].filter((name) => name >= (cursor?.topicName ?? '')).sort()
}

export const describeTopicPartitions = serves(DescribeTopicPartitions, [0, 0], (request, { state }) => {
  const { cursor } = request
  const names = namesToDescribe(request, state)
  if (!names) return { topics: request.topics.map(({ name }) => ({ name, errorCode: ErrorCode.INVALID_REQUEST })) }
  const most = state.configs.broker.number('max.request.partition.size.limit')
  let room = Math.max(1, Math.min(most, request.responsePartitionLimit))
  const topics: object[] = []
  for (const name of names) {
    if (room === 0) return { topics, nextCursor: { topicName: name, partitionIndex: 0 } }
    const first = name === cursor?.topicName ? cursor.partitionIndex : 0
    const topic = state.topics.find({ name })
    const page = topic?.partitions.slice(first, first + room) ?? []
    const partitions = page.map((partition, index) => ({
      ...describePartition(partition, first + index, state.nodes),
      eligibleLeaderReplicas: partition.eligible,
      lastKnownElr: partition.lastLeaderId === NO_LEADER ? [] : [partition.lastLeaderId],
    }))
    const outcome = attempt(() => ({ topicId: lookUp(state, name, false).id }))
    topics.push({ name, isInternal: topic !== undefined && isInternalTopic(name), partitions, ...outcome })
    if (first + room < (topic?.partitions.length ?? 0))
      return { topics, nextCursor: { topicName: name, partitionIndex: first + room } }
    room -= page.length
  }
  return { topics }
})
