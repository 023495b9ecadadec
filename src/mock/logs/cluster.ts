import { COORDINATOR_TYPES, ENDPOINT_TYPES } from '../../facts/enums.js'
import { FIRST_WITH_MANY_COORDINATORS } from '../../req/coordinator.js'
import type { Broker } from '../../rsp/common.js'
import { DescribeCluster } from '../../schemas/codecs/DescribeCluster.js'
import { FindCoordinator } from '../../schemas/codecs/FindCoordinator.js'
import { isOneOf } from '../collections.js'
import { serves, type MockCall } from '../handler.js'
import { advertisedOn, type MockNode } from '../listeners.js'
import { attempt, refuseIf } from '../refusal.js'
import { ensureInternalTopic } from './internal-topics.js'

export const FIRST_VERSION_WITH_SHARE_KEYS = 6
const NO_BROKER: Broker = { nodeId: -1, host: '', port: -1 }

export const describeCluster = serves(DescribeCluster, [0, 2], ({ endpointType, includeFencedBrokers }, call) => {
  const { nodes, clusterId } = call.state
  refuseIf(endpointType === ENDPOINT_TYPES.controller, 'MISMATCHED_ENDPOINT_TYPE')
  refuseIf(endpointType !== ENDPOINT_TYPES.broker, 'UNSUPPORTED_ENDPOINT_TYPE')
  const brokers = (includeFencedBrokers ? nodes.all : nodes.live).map((node) => {
    const { nodeId, ...endpoint } = advertisedOn(call.listenerName, node)
    return { brokerId: nodeId, ...endpoint, isFenced: !nodes.isUp(nodeId) }
  })
  return { errorMessage: null, clusterId, controllerId: nodes.live[0]?.nodeId, brokers }
})

/** A share partition's key is `group:topicId:partition`. Its state is kept by its group's coordinator. */
function groupOfShareKey(key: string, version: number): string {
  const [, groupId] = /^(.+):[\w-]{22}:[+-]?\d{1,10}$/s.exec(key) ?? []
  refuseIf(!groupId?.trim() || version < FIRST_VERSION_WITH_SHARE_KEYS, 'INVALID_REQUEST')
  return groupId
}

function coordinatorOf(keyType: number, key: string, { state, version }: MockCall): MockNode {
  if (keyType === COORDINATOR_TYPES.share) {
    refuseIf(state.isBeforeKafka4 && version >= FIRST_VERSION_WITH_SHARE_KEYS, 'COORDINATOR_NOT_AVAILABLE')
    const groupId = groupOfShareKey(key, version)
    ensureInternalTopic(state, 'share')
    return state.nodes.coordinatorOf('group', groupId)
  }
  const kind = keyType === COORDINATOR_TYPES.transaction ? 'transaction' : 'group'
  ensureInternalTopic(state, kind)
  return state.nodes.coordinatorOf(kind, key)
}

export const findCoordinator = serves(FindCoordinator, [0, 6], ({ key, keyType, coordinatorKeys }, call) => {
  const find = (each: string): object => ({
    ...NO_BROKER,
    ...attempt(() => {
      refuseIf(!isOneOf(COORDINATOR_TYPES, keyType), 'INVALID_REQUEST')
      const { nodeId, host, port } = advertisedOn(call.listenerName, coordinatorOf(keyType, each, call))
      // In the older versions, Kafka's message for a success is the name of its code.
      return { nodeId, host, port, errorMessage: call.version < FIRST_WITH_MANY_COORDINATORS ? 'NONE' : '' }
    }),
  })
  if (call.version < FIRST_WITH_MANY_COORDINATORS) return find(key)
  return { coordinators: coordinatorKeys.map((each) => ({ key: each, ...find(each) })) }
})
