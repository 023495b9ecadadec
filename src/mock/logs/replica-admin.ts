import { ELECTION_TYPES } from '../../facts/enums.js'
import { AlterPartitionReassignments } from '../../schemas/codecs/AlterPartitionReassignments.js'
import { ElectLeaders } from '../../schemas/codecs/ElectLeaders.js'
import { ListPartitionReassignments } from '../../schemas/codecs/ListPartitionReassignments.js'
import { ErrorCode } from '../../schemas/errors.js'
import { isOneOf } from '../collections.js'
import { serves } from '../handler.js'
import { attempt, refuseIf } from '../refusal.js'
import type { Partition } from './partition.js'

export const alterPartitionReassignments = serves(AlterPartitionReassignments, [0, 1], (request, { state }) => {
  const { topics, allowReplicationFactorChange: mayResize } = request
  const reassign = (partition: Partition, target: number[] | null): void => {
    if (target === null) return partition.cancelReassignment()
    state.topics.checkReplicas(target)
    const size = partition.replicas.length - partition.removing.length
    refuseIf(!mayResize && target.length !== size, 'INVALID_REPLICATION_FACTOR', `the partition has ${size} replicas`)
    partition.reassign(target)
  }
  const responses = topics.map(({ name, partitions }) => ({
    name,
    partitions: partitions.map(({ partitionIndex, replicas }) => ({
      partitionIndex,
      ...attempt(() => reassign(state.topics.partition({ name }, partitionIndex), replicas)),
    })),
  }))
  if (topics.length === 0) return {}
  return { allowReplicationFactorChange: mayResize, errorMessage: null, responses }
})

export const listPartitionReassignments = serves(ListPartitionReassignments, [0, 0], ({ topics }, { state }) => {
  const wanted = topics?.map(({ name, partitionIndexes }) => ({ name, partitions: partitionIndexes }))
  const listed = (wanted ?? state.topics.everyPartition()).map(({ name, partitions }) => ({
    name,
    partitions: partitions.flatMap((partitionIndex) => {
      const partition = state.topics.find({ name })?.partitions[partitionIndex]
      if (!partition?.isReassigning) return []
      const { replicas, adding, removing } = partition
      return { partitionIndex, replicas, addingReplicas: adding, removingReplicas: removing }
    }),
  }))
  return { errorMessage: null, topics: listed.filter(({ partitions }) => partitions.length > 0) }
})

export const electLeaders = serves(ElectLeaders, [0, 2], ({ electionType, topicPartitions }, { state }) => {
  refuseIf(!isOneOf(ELECTION_TYPES, electionType), 'INVALID_REQUEST')
  const elect = (partition: Partition): void =>
    electionType === ELECTION_TYPES.preferred ? partition.electPreferred() : partition.electUnclean()
  const wanted = topicPartitions?.map(({ topic, partitions }) => ({ name: topic, partitions }))
  return {
    replicaElectionResults: (wanted ?? state.topics.everyPartition()).map(({ name, partitions }) => ({
      topic: name,
      partitionResult: partitions
        .map((partitionId) => ({ partitionId, ...attempt(() => elect(state.topics.partition({ name }, partitionId))) }))
        .filter(({ errorCode }) => wanted !== undefined || errorCode !== ErrorCode.ELECTION_NOT_NEEDED),
    })),
  }
})
