import { ELECTION_TYPES } from '../../req/replicas.js'
import { AlterPartitionReassignments } from '../../schemas/codecs/AlterPartitionReassignments.js'
import { ElectLeaders } from '../../schemas/codecs/ElectLeaders.js'
import { ListPartitionReassignments } from '../../schemas/codecs/ListPartitionReassignments.js'
import { ErrorCode } from '../../schemas/errors.js'
import { serves } from '../handler.js'
import { attempt, refuseIf } from '../refusal.js'
import type { Partition } from './partition.js'
import type { Topics } from './topics.js'

function everyPartition(topics: Topics): { name: string; indexes: number[] }[] {
  return [...topics.byName.values()].map(({ name, partitions }) => ({ name, indexes: [...partitions.keys()] }))
}

function reassign(topics: Topics, partition: Partition, target: number[] | null, mayResize: boolean): void {
  if (target === null) return partition.cancelReassignment()
  topics.checkReplicas(target)
  const size = partition.replicas.length - partition.removing.length
  refuseIf(!mayResize && target.length !== size, 'INVALID_REPLICATION_FACTOR', `the partition has ${size} replicas`)
  partition.reassign(target)
}

export const alterPartitionReassignments = serves(
  AlterPartitionReassignments,
  [0, 1],
  ({ topics, allowReplicationFactorChange }, { state }) => ({
    allowReplicationFactorChange: allowReplicationFactorChange || topics.length === 0,
    errorMessage: null,
    responses: topics.map(({ name, partitions }) => ({
      name,
      partitions: partitions.map(({ partitionIndex, replicas }) => ({
        partitionIndex,
        ...attempt(() =>
          reassign(
            state.topics,
            state.topics.partition({ name }, partitionIndex),
            replicas,
            allowReplicationFactorChange,
          ),
        ),
      })),
    })),
  }),
)

export const listPartitionReassignments = serves(ListPartitionReassignments, [0, 0], ({ topics }, { state }) => {
  const wanted = topics?.map(({ name, partitionIndexes }) => ({ name, indexes: partitionIndexes }))
  const listed = (wanted ?? everyPartition(state.topics)).map(({ name, indexes }) => ({
    name,
    partitions: indexes.flatMap((partitionIndex) => {
      const partition = state.topics.find({ name })?.partitions[partitionIndex]
      if (!partition?.isReassigning) return []
      const { replicas, adding, removing } = partition
      return { partitionIndex, replicas, addingReplicas: adding, removingReplicas: removing }
    }),
  }))
  return { errorMessage: null, topics: listed.filter(({ partitions }) => partitions.length > 0) }
})

export const electLeaders = serves(ElectLeaders, [0, 2], ({ electionType, topicPartitions }, { state }) => {
  refuseIf(!Object.values<number>(ELECTION_TYPES).includes(electionType), 'INVALID_REQUEST')
  const elect = (partition: Partition): void =>
    electionType === ELECTION_TYPES.preferred ? partition.electPreferred() : partition.electUnclean()
  const wanted = topicPartitions?.map(({ topic, partitions }) => ({ name: topic, indexes: partitions }))
  return {
    replicaElectionResults: (wanted ?? everyPartition(state.topics)).map(({ name, indexes }) => ({
      topic: name,
      partitionResult: indexes
        .map((partitionId) => ({ partitionId, ...attempt(() => elect(state.topics.partition({ name }, partitionId))) }))
        .filter(({ errorCode }) => wanted !== undefined || errorCode !== ErrorCode.ELECTION_NOT_NEEDED),
    })),
  }
})
