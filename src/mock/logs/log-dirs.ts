// Nothing is on a disk, so a log directory is only a name under which a broker lists some of its replicas.

import { AlterReplicaLogDirs } from '../../schemas/codecs/AlterReplicaLogDirs.js'
import { DescribeLogDirs } from '../../schemas/codecs/DescribeLogDirs.js'
import { serves, type MockCall } from '../handler.js'
import { attempt, refuseIf } from '../refusal.js'
import type { MockState } from '../state.js'
import { byTopic } from './by-topic.js'
import type { Partition } from './partition.js'

/** What a file's name leaves of 255 characters, after the suffix that Kafka gives a replica that is being moved. */
const MAX_DIRECTORY_NAME = 215

function logDirsOf({ configs: { broker } }: MockState): string[] {
  return (broker.get('log.dirs') || broker.get('log.dir')).split(',').map((path) => path.trim())
}

function describeReplica(partition: Partition, partitionIndex: number, nodeId: number): object {
  const { batches } = partition.log
  const partitionSize = BigInt(batches.positionOf(partition.endOffsetOn(nodeId)) - batches.startPosition)
  return { partitionIndex, partitionSize }
}

export const describeLogDirs = serves(DescribeLogDirs, [0, 5], ({ topics }, { state, nodeId }) => {
  const wanted = byTopic(
    topics ??
      [...state.topics.byName].map(([topic, { partitions }]) => ({ topic, partitions: [...partitions.keys()] })),
    ({ topic, partitions }) => [topic, partitions],
    (index) => index,
  )
  const { maxBytes, usedBytes } = state.topics.budget
  const volume = Number.isFinite(maxBytes)
    ? { totalBytes: BigInt(maxBytes), usableBytes: BigInt(Math.max(0, maxBytes - usedBytes)) }
    : {}
  return {
    results: logDirsOf(state).map((logDir, _, [firstDir]) => {
      const listed = wanted.map(([name, indexes]) => ({
        name,
        partitions: indexes.flatMap(([index]) => {
          const partition = state.topics.find({ name })?.partitions[index]
          const isHere = partition?.replicas.includes(nodeId) && (partition.logDirs?.get(nodeId) ?? firstDir) === logDir
          return isHere ? describeReplica(partition!, index, nodeId) : []
        }),
      }))
      return { logDir, ...volume, topics: listed.filter(({ partitions }) => partitions.length > 0) }
    }),
  }
})

function moveReplica(name: string, index: number, path: string, { state, nodeId }: MockCall): void {
  refuseIf(`${name}-${index}`.length > MAX_DIRECTORY_NAME, 'INVALID_TOPIC_EXCEPTION')
  refuseIf(!logDirsOf(state).includes(path), 'LOG_DIR_NOT_FOUND')
  const partition = state.topics.partition({ name }, index)
  refuseIf(!partition.replicas.includes(nodeId), 'REPLICA_NOT_AVAILABLE')
  partition.logDirs = new Map(partition.logDirs).set(nodeId, path)
}

export const alterReplicaLogDirs = serves(AlterReplicaLogDirs, [0, 2], ({ dirs }, call) => ({
  results: byTopic(
    dirs.flatMap(({ path, topics }) => topics.map((topic) => ({ path, ...topic }))),
    ({ path, name, partitions }) => [name, partitions.map((index) => ({ path, index }))],
    ({ index }) => index,
  ).map(([topicName, partitions]) => ({
    topicName,
    partitions: partitions.map(([partitionIndex, moves]) => ({
      partitionIndex,
      ...attempt(() => moveReplica(topicName, partitionIndex, moves.at(-1)!.path, call)),
    })),
  })),
}))
