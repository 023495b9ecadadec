import type { Broker } from '../../rsp/common.js'
import { ErrorCode } from '../../schemas/errors.js'
import type { MockCall } from '../handler.js'
import { advertisedOn } from '../listeners.js'
import type { Outcome } from '../refusal.js'
import type { TopicKey } from './topics.js'

type NewLeaderOf = (
  key: TopicKey,
  index: number,
  outcome: Outcome,
) => { leaderId: number; leaderEpoch: number } | undefined

/** A broker that does not lead a partition says which does, and lists that one's address (KIP-951). */
export function withNewLeaders<Body>(
  { state, listenerName }: MockCall,
  build: (newLeaderOf: NewLeaderOf) => Body,
): Body & { nodeEndpoints: Broker[] } {
  const named = new Set<number>()
  const body = build((key, index, { errorCode }) => {
    if (errorCode !== ErrorCode.NOT_LEADER_OR_FOLLOWER && errorCode !== ErrorCode.FENCED_LEADER_EPOCH) return undefined
    const { leaderId, leaderEpoch } = state.topics.partition(key, index)
    named.add(leaderId)
    return { leaderId, leaderEpoch }
  })
  return {
    ...body,
    nodeEndpoints: state.nodes.live
      .filter(({ nodeId }) => named.has(nodeId))
      .map((node) => advertisedOn(listenerName, node)),
  }
}
