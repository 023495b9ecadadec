// Nothing is on a disk, so a log directory is only a name under which a broker lists some of its replicas.

import { AlterReplicaLogDirs } from '../../schemas/codecs/AlterReplicaLogDirs.js'
import { DescribeLogDirs } from '../../schemas/codecs/DescribeLogDirs.js'
import { serves, type MockCall } from '../handler.js'
import { attempt, refuseIf } from '../refusal.js'
import type { MockState } from '../state.js'
import { answerOnce } from './by-topic.js'
import type { Partition } from './partition.js'

/** What a file's name leaves of 255 characters, after the suffix that Kafka gives a replica that is being moved. */
const MAX_DIRECTORY_NAME = 215

function logDirsOf({ configs: { broker } }: MockState): string[] {
  return (broker.get('log.dirs') || broker.get('log.dir')).split(',').map((path) => path.trim())
}

function sizeOfReplica(partition: Partition, nodeId: number): bigint {
  const { batches } = partition.log
  return BigInt(batches.positionOf(partition.endOffsetOn(nodeId)) - batches.startPosition)
}

export const describeLogDirs = serves(DescribeLogDirs, [0, 5], ({ topics }, { state, nodeId }) => {
  const asked = topics?.map(({ topic, partitions }) => ({ name: topic, partitions })) ?? state.topics.everyPartition()
  const wanted = answerOnce(asked, (name, index) => ({ partition: state.topics.find({ name })?.partitions[index] }))
  const { maxBytes, usedBytes } = state.topics.budget
  const volume = Number.isFinite(maxBytes)
    ? { totalBytes: BigInt(maxBytes), usableBytes: BigInt(Math.max(0, maxBytes - usedBytes)) }
    : {}
  return {
    results: logDirsOf(state).map((logDir, _, [firstDir]) => {
      const listed = wanted.map(({ name, partitions }) => ({
        name,
        partitions: partitions.flatMap(({ partitionIndex, partition }) => {
          const isHere = partition?.replicas.includes(nodeId) && (partition.logDirs?.get(nodeId) ?? firstDir) === logDir
          return isHere ? { partitionIndex, partitionSize: sizeOfReplica(partition!, nodeId) } : []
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

export const alterReplicaLogDirs = serves(AlterReplicaLogDirs, [0, 2], ({ dirs }, call) => {
  const moves = dirs.flatMap(({ path, topics }) =>
    topics.map(({ name, partitions }) => ({
      name,
      partitions: partitions.map((partitionIndex) => ({ path, partitionIndex })),
    })),
  )
  const moved = answerOnce(moves, (name, index, all) => attempt(() => moveReplica(name, index, all.at(-1)!.path, call)))
  return { results: moved.map(({ name, partitions }) => ({ topicName: name, partitions })) }
})
