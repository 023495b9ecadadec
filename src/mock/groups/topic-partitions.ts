// Partitions as the members of a consumer group hold them, which may be after their topic has gone.

import { groupBy } from '../../codec/group-by.js'
import type { Topic } from '../logs/topics.js'

/** There is one object for each partition, so it can be a key. */
export interface TopicPartition {
  readonly topicId: string
  readonly topicName: string
  readonly index: number
}

export interface TopicPartitions {
  topicId: string
  partitions: number[]
}

const known = new WeakMap<Topic, TopicPartition[]>()

export function partitionsOf(topic: Topic): readonly TopicPartition[] {
  const all = known.get(topic) ?? []
  while (all.length < topic.partitions.length) all.push({ topicId: topic.id, topicName: topic.name, index: all.length })
  known.set(topic, all)
  return all
}

export function byTopic(partitions: Iterable<TopicPartition>): (TopicPartitions & { topicName: string })[] {
  return [...groupBy(partitions, ({ topicId }) => topicId)].map(([topicId, some]) => ({
    topicId,
    topicName: some[0].topicName,
    partitions: some.map(({ index }) => index).sort((a, b) => a - b),
  }))
}

const indexesOf = (partitions: Iterable<TopicPartition>): Map<string, Set<number>> =>
  new Map(byTopic(partitions).map(({ topicId, partitions }) => [topicId, new Set(partitions)]))

export function hasAnyOf(listed: readonly TopicPartitions[], wanted: Iterable<TopicPartition>): boolean {
  const indexes = indexesOf(wanted)
  return listed.some(({ topicId, partitions }) => partitions.some((index) => indexes.get(topicId)?.has(index)))
}

export function hasOnly(listed: readonly TopicPartitions[], allowed: Iterable<TopicPartition>): boolean {
  const indexes = indexesOf(allowed)
  return listed.every(
    ({ topicId, partitions }) => indexes.has(topicId) && partitions.every((index) => indexes.get(topicId)!.has(index)),
  )
}
