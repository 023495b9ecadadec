import type { ClusterEvent, ClusterStats } from '../cluster/options.js'
import type { KafkaWireError } from '../codec/errors.js'
import type { LogChange, PublishError } from './errors.js'

interface AtOffset {
  topic: string
  partition: number
  /** The subscription's position. */
  offset: bigint
}

export type ClientStats = ClusterStats

/** New types may be added. */
export type ClientEvent =
  | ClusterEvent
  /** A queued `publishUnsafe` was dropped. */
  | { type: 'dropped'; recordCount: number; error: PublishError }
  /** A subscription's offset was reset. */
  | ({ type: 'offsetReset'; newOffset: bigint; reason: LogChange } & AtOffset)
  /** An automatic commit failed. If the error is not retriable, the subscription ends with the error too. */
  | ({ type: 'commitFailed'; error: KafkaWireError } & AtOffset)
  /** A subscriber has waited for `stallTimeoutMs`, for records that exist or for an overdue Fetch. */
  | ({ type: 'stalled'; reason: 'behind' | 'overdue' } & AtOffset)
  /** A stalled subscription reconnects. */
  | ({ type: 'stallRecovery'; attempt: number } & AtOffset)
  /** It has used all its `stallRecoveryAttempts`. */
  | ({ type: 'stallRecoverySpent' } & AtOffset)
