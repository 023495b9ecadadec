import { invalidValue } from '../codec/errors.js'
import { groupBy } from '../codec/group-by.js'
import { checkBoolean, checkInt32, checkKeys, checkText } from '../codec/values.js'
import { ELECTION_TYPES } from '../facts/enums.js'
import { make, type KafkaRequest } from '../frame/request.js'
import { AlterPartitionReassignments } from '../schemas/codecs/AlterPartitionReassignments.js'
import { AlterReplicaLogDirs } from '../schemas/codecs/AlterReplicaLogDirs.js'
import { ElectLeaders } from '../schemas/codecs/ElectLeaders.js'
import { ListPartitionReassignments } from '../schemas/codecs/ListPartitionReassignments.js'
import { timeoutOf, type TimeoutOptions } from './admin-options.js'
import { required, wireNumber, type Word } from './arguments.js'
import { groupByTopic, partitionsOrAll, type TopicPartition } from './topics.js'
import { choose, type VersionChoice } from './version-choice.js'

/** An unclean election may pick a replica that lacks records. */
export type ElectionType = Word<typeof ELECTION_TYPES>

export interface Reassignment extends TopicPartition {
  /** Broker ids, the preferred leader first. Null cancels a reassignment that is under way. */
  replicas: readonly number[] | null
}

/** A partition of `rsp.logDirs` is one. */
export interface ReplicaLogDir extends TopicPartition {
  /** An absolute path among the broker's `log.dirs`. The replica's present folder cancels a move that is under way. */
  logDir: string
  /** The broker, to which `cluster.send` then sends the request. It must be the same in all entries. -1 is for unknown. */
  nodeId?: number
}

export interface ReassignmentOptions extends TimeoutOptions {
  /** The default is true. */
  allowReplicationFactorChange?: boolean
}

/**
 * Goes to any broker of a KRaft cluster, and otherwise to the controller. A listed partition that needs no election
 * gets `ELECTION_NOT_NEEDED`.
 */
export function electLeaders(
  versions: VersionChoice,
  type: ElectionType,
  partitions: readonly TopicPartition[] | 'all',
  options: TimeoutOptions = {},
): KafkaRequest<typeof ElectLeaders> {
  const electionType = wireNumber('type', ELECTION_TYPES, type)
  const version = choose(ElectLeaders, versions)
    .from(1, 'type', electionType === ELECTION_TYPES.unclean, 'unclean')
    .pick()
  const topicPartitions = partitionsOrAll(partitions, ({ name, partitions }) => ({ topic: name, partitions }))
  return make(ElectLeaders, version, { electionType, topicPartitions, timeoutMs: timeoutOf(options) })
}

/** Starts or cancels moves of partitions between brokers. Goes to any broker of a KRaft cluster, and otherwise to the controller. */
export function alterPartitionReassignments(
  versions: VersionChoice,
  partitions: readonly Reassignment[],
  options: ReassignmentOptions = {},
): KafkaRequest<typeof AlterPartitionReassignments> {
  const { timeoutMs, allowReplicationFactorChange = true } = checkKeys('options', options, [
    'timeoutMs',
    'allowReplicationFactorChange',
  ])
  const topics = groupByTopic('partitions', partitions, [], ({ partition, replicas }) => ({
    partitionIndex: partition,
    replicas: required('replicas', replicas),
  }))
  const keepsFactor = !checkBoolean('allowReplicationFactorChange', allowReplicationFactorChange)
  const version = choose(AlterPartitionReassignments, versions)
    .from(1, 'allowReplicationFactorChange', keepsFactor, 'false')
    .pick()
  return make(AlterPartitionReassignments, version, {
    timeoutMs: timeoutOf({ timeoutMs }),
    allowReplicationFactorChange,
    topics: topics.map(({ name, partitions }) => ({ name, partitions })),
  })
}

/** Lists the moves that are under way. Goes to any broker of a KRaft cluster, and otherwise to the controller. */
export function listPartitionReassignments(
  versions: VersionChoice,
  partitions: readonly TopicPartition[] | 'all',
  options: TimeoutOptions = {},
): KafkaRequest<typeof ListPartitionReassignments> {
  return make(ListPartitionReassignments, choose(ListPartitionReassignments, versions).pick(), {
    timeoutMs: timeoutOf(options),
    topics: partitionsOrAll(partitions, ({ name, partitions }) => ({ name, partitionIndexes: partitions })),
  })
}

/** The body has no field for it. */
const brokersByBody = /* @__PURE__ */ new WeakMap<object, number>()

/** The broker that the entries of `alterReplicaLogDirs` named. */
export function brokerNamedFor(body: object): number | undefined {
  return brokersByBody.get(body)
}

/**
 * Starts moves of replicas between the log folders of one broker. Goes to that broker. For a replica that it lacks, the
 * broker answers `REPLICA_NOT_AVAILABLE`, and uses the folder if the partition is assigned to it later.
 */
export function alterReplicaLogDirs(
  versions: VersionChoice,
  replicas: readonly ReplicaLogDir[],
): KafkaRequest<typeof AlterReplicaLogDirs> {
  let broker: number | undefined
  const topics = groupByTopic('replicas', replicas, ['nodeId'], ({ partition, logDir, nodeId = -1 }) => {
    broker ??= checkInt32('nodeId', nodeId)
    if (nodeId !== broker)
      throw invalidValue('nodeId', 'differs from that of the first entry; make one request for each broker')
    return { partition, logDir: checkText('logDir', logDir) }
  })
  const inDirs = topics.flatMap(({ name, partitions }) =>
    Array.from(
      groupBy(partitions, ({ logDir }) => logDir),
      ([path, moved]) => ({ path, topic: { name, partitions: moved.map(({ partition }) => partition) } }),
    ),
  )
  const request = make(AlterReplicaLogDirs, choose(AlterReplicaLogDirs, versions).pick(), {
    dirs: Array.from(
      groupBy(inDirs, ({ path }) => path),
      ([path, parts]) => ({ path, topics: parts.map(({ topic }) => topic) }),
    ),
  })
  if (broker !== undefined && broker >= 0) brokersByBody.set(request.body, broker)
  return request
}
