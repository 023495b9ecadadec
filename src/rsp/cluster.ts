import { operationsOf } from '../facts/words.js'
import type { KafkaRequest } from '../frame/request.js'
import type { DescribeCluster, DescribeClusterResponse } from '../schemas/codecs/DescribeCluster.js'
import type {
  DescribeQuorum,
  DescribeQuorumResponse,
  DescribeQuorumResponseReplicaState,
} from '../schemas/codecs/DescribeQuorum.js'
import { expectExchange, throwIfFailed, unexpectedResponse, type AuthorizedOperations, type Broker } from './common.js'

export interface DescribedBroker extends Broker {
  rack: string | null
  /** A fenced broker is listed only with `includeFencedBrokers`. */
  isFenced: boolean
}

export interface DescribedCluster {
  clusterId: string
  /** A broker of a KRaft cluster names any live broker here. `rsp.quorum` gives the active controller. */
  controllerId: number
  brokers: DescribedBroker[]
  authorizedOperations: AuthorizedOperations
}

export interface QuorumReplica {
  nodeId: number
  /** The zero uuid below v2, and for the voters of a static quorum. */
  directoryId: string
  /** Those of the voter with this node id, from v2. A controller whose disk was replaced has them as an observer too. */
  listeners: { name: string; host: string; port: number }[]
  /** -1 where the leader does not know it, as are the timestamps, which v0 lacks. */
  logEndOffset: bigint
  lastFetchTimestamp: bigint
  lastCaughtUpTimestamp: bigint
}

export interface Quorum {
  leaderId: number
  leaderEpoch: number
  highWatermark: bigint
  voters: QuorumReplica[]
  observers: QuorumReplica[]
}

/** The cluster's id and brokers, from a DescribeCluster response. It throws the response's error. */
export function cluster(
  request: KafkaRequest<typeof DescribeCluster>,
  body: DescribeClusterResponse,
): DescribedCluster {
  expectExchange(request, body, 'DescribeCluster')
  throwIfFailed('DescribeCluster', body)
  return {
    clusterId: body.clusterId,
    controllerId: body.controllerId,
    brokers: body.brokers.map(({ brokerId: nodeId, host, port, rack, isFenced }) => ({
      nodeId,
      host,
      port,
      rack,
      isFenced,
    })),
    authorizedOperations: operationsOf(body.clusterAuthorizedOperations),
  }
}

/** The leader, voters and observers of the metadata log, from a DescribeQuorum response. It throws any error in it. */
export function quorum(request: KafkaRequest<typeof DescribeQuorum>, body: DescribeQuorumResponse): Quorum {
  expectExchange(request, body, 'DescribeQuorum')
  throwIfFailed('DescribeQuorum', body)
  const answer = body.topics[0]?.partitions[0]
  if (answer === undefined) throw unexpectedResponse('DescribeQuorum: the metadata log is not in the response')
  throwIfFailed('DescribeQuorum', answer)
  const listenersById = new Map(
    body.nodes.map(({ nodeId, listeners }) => [
      nodeId,
      listeners.map(({ name, host, port }) => ({ name, host, port })),
    ]),
  )
  const replicaOf = (replica: DescribeQuorumResponseReplicaState): QuorumReplica => ({
    nodeId: replica.replicaId,
    directoryId: replica.replicaDirectoryId,
    listeners: listenersById.get(replica.replicaId) ?? [],
    logEndOffset: replica.logEndOffset,
    lastFetchTimestamp: replica.lastFetchTimestamp,
    lastCaughtUpTimestamp: replica.lastCaughtUpTimestamp,
  })
  return {
    leaderId: answer.leaderId,
    leaderEpoch: answer.leaderEpoch,
    highWatermark: answer.highWatermark,
    voters: answer.currentVoters.map(replicaOf),
    observers: answer.observers.map(replicaOf),
  }
}
