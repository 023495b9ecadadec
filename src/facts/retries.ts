// What an error code says about sending the same request again.

import { errorName, type ErrorName } from '../schemas/errors.js'

/** Find the leader, coordinator or controller again, or only wait. */
export type RetryAction = 'lookUp' | 'wait'

/** Java's other retriable codes need a changed request, as FENCED_LEADER_EPOCH does, or are answers, as ELECTION_NOT_NEEDED is. */
const ACTIONS: Partial<Record<ErrorName, RetryAction>> = {
  NOT_COORDINATOR: 'lookUp',
  COORDINATOR_NOT_AVAILABLE: 'lookUp',
  NOT_CONTROLLER: 'lookUp',
  REBOOTSTRAP_REQUIRED: 'lookUp',
  COORDINATOR_LOAD_IN_PROGRESS: 'wait',
  CONCURRENT_TRANSACTIONS: 'wait',
  UNSTABLE_OFFSET_COMMIT: 'wait',
  THROTTLING_QUOTA_EXCEEDED: 'wait',
  REQUEST_TIMED_OUT: 'wait',
  NETWORK_EXCEPTION: 'wait',
}

/** From any other than a partition's leader, as in Metadata, these codes are the answer. */
const LEADER_ACTIONS: Partial<Record<ErrorName, RetryAction>> = {
  NOT_LEADER_OR_FOLLOWER: 'lookUp',
  LEADER_NOT_AVAILABLE: 'lookUp',
  REPLICA_NOT_AVAILABLE: 'lookUp',
  KAFKA_STORAGE_ERROR: 'lookUp',
  UNKNOWN_TOPIC_OR_PARTITION: 'lookUp',
  UNKNOWN_TOPIC_ID: 'lookUp',
  INCONSISTENT_TOPIC_ID: 'lookUp',
  UNKNOWN_LEADER_EPOCH: 'wait',
  OFFSET_NOT_AVAILABLE: 'wait',
  NOT_ENOUGH_REPLICAS: 'wait',
  NOT_ENOUGH_REPLICAS_AFTER_APPEND: 'wait',
}

const MAYBE_APPLIED: readonly (ErrorName | undefined)[] = [
  'UNKNOWN_SERVER_ERROR',
  'REQUEST_TIMED_OUT',
  'NETWORK_EXCEPTION',
  'NOT_ENOUGH_REPLICAS_AFTER_APPEND',
  'KAFKA_STORAGE_ERROR',
]

/** Undefined if the same request would fail again. */
export function retryActionOf(errorCode: number, isForLeader: boolean): RetryAction | undefined {
  const name = errorName(errorCode)!
  return ACTIONS[name] ?? (isForLeader ? LEADER_ACTIONS[name] : undefined)
}

/** Whether a write that failed with this code may have been applied. `baseOffset` is that of a Produce's answer. */
export function mayBeApplied(errorCode: number, baseOffset = -1n): boolean {
  const name = errorName(errorCode)
  // A leader that loses its partition while it waits for the replicas answers NOT_LEADER_OR_FOLLOWER, though the new
  // leader may have the batch. Only the offset tells that from a plain refusal.
  return baseOffset >= 0n || name === undefined || MAYBE_APPLIED.includes(name)
}
