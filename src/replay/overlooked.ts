// All that a comparison of two clusters' answers overlooks. The manual lists each text, and a test holds it to that.

import { ErrorCode } from '../schemas/errors.js'

/** For any two clusters. The scripts that compare the mock with Kafka have this list too. */
export const OVERLOOKED = [
  'Each cluster has its own ids for itself, topics, members, producers and sessions, and its own ports and times.',
  'Lists may come in another order.',
  'Error messages may have other words.',
  'The transient errors of a new topic, a loading coordinator or an ending transaction may come at other times, or not at all.',
] as const

/** A replay also meets clusters of another shape, and cannot repeat the timing of a recording. */
export const OVERLOOKED_IN_REPLAY = [
  'Each cluster has its own hosts, racks, number of brokers and internal topics, and its own choice of leaders and coordinators, with their epochs.',
  'Throttle times may differ, and so may the heartbeat that brings a member its epoch and its assignment.',
  'A request that got an error which clients retry, such as `NOT_LEADER_OR_FOLLOWER` or `UNKNOWN_TOPIC_OR_PARTITION` from a leader, is not sent again.',
  'The replay makes its own handshakes and logins, and a request that the recording has no answer to has nothing to be compared with.',
] as const

export type IdKind = 'topic' | 'member' | 'producer' | 'session' | 'telemetry'

/** Undefined also for the value that stands for no id. */
export function idKindOf(field: string, value: unknown): IdKind | undefined {
  if (typeof value === 'bigint') return /producerId(Filters)?$/i.test(field) && value >= 0n ? 'producer' : undefined
  if (!value) return undefined
  if (field === 'memberId' || field === 'leader') return 'member'
  if (field === 'sessionId') return 'session'
  if (/^A{22}$/.test(value as string)) return undefined
  if (field === 'clientInstanceId' || field === 'subscriptionId') return 'telemetry'
  return field === 'topicId' ? 'topic' : undefined
}

export const isOwnText = (field: string): boolean => /errorMessage$|^clusterId$/i.test(field)

export const isOwnPort = (field: string, value: unknown): boolean => field === 'port' && (value as number) > 0

const DAY_MS = 86_400_000

export function isOwnTime(field: string, value: unknown, now: number): boolean {
  return typeof value === 'bigint' && /time/i.test(field) && Math.abs(Number(value) - now) < DAY_MS
}

export const TRANSIENT_ERRORS: readonly number[] = [
  ErrorCode.LEADER_NOT_AVAILABLE,
  ErrorCode.NOT_LEADER_OR_FOLLOWER,
  ErrorCode.COORDINATOR_LOAD_IN_PROGRESS,
  ErrorCode.COORDINATOR_NOT_AVAILABLE,
  ErrorCode.NOT_COORDINATOR,
  ErrorCode.CONCURRENT_TRANSACTIONS,
]

// The rest is for a replay only.

/** A replay sends no leader epoch, so none can be out of date. */
export const isTransientInReplay = (code: unknown): boolean =>
  TRANSIENT_ERRORS.includes(code as number) || code === ErrorCode.FENCED_LEADER_EPOCH

export const isNodeId = (field: string): boolean =>
  /^(node|leader|controller|broker|replica)Id$|^brokerIds$|^(replica|isr)Nodes$|^(\w+R|r)eplicas$|^lastKnownElr$/.test(
    field,
  )

/** Lists with an item for each broker or replica. */
export const growsWithCluster = (field: string): boolean => field === 'brokers' || isNodeId(field)

/** Of these, only whether there is one counts. */
export const isOwnEpoch = (field: string): boolean =>
  /^((partitionL|l)eader|coordinator|member|group|assignment)Epoch$/.test(field)

export const isOwnPlaceOrPace = (field: string, holder: object): boolean =>
  /^(clientHost|rack|throttleTimeMs|nodeEndpoints|preferredReadReplica|logDir|(total|usable)Bytes)$/.test(field) ||
  // An ACL has a host too.
  (field === 'host' && 'port' in holder)
