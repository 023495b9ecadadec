import type { KafkaWireError } from '../codec/errors.js'
import type { DeviationEvent, Traffic } from '../conn/events.js'
import type { Address } from '../node/address.js'
import type { LogChange, PublishError } from './errors.js'

interface AtOffset {
  topic: string
  partition: number
  /** The subscription's position. */
  offset: bigint
}

export interface ClientStats {
  type: 'stats'
  elapsedMs: number
  perSecond: Traffic
  /** By `host:port`, with the option `statsPerBroker`. */
  perBroker?: Map<string, Traffic>
}

/** New types may be added. */
export type ClientEvent =
  | ClientStats
  /** A queued `publishUnsafe` was dropped. */
  | { type: 'dropped'; recordCount: number; error: PublishError }
  /** What was sent on it with acks 0 may be lost. */
  | { type: 'connectionLost'; broker: Address; error: KafkaWireError }
  | { type: 'brokerRefused'; broker: Address }
  | { type: 'throttled'; broker: Address; throttleTimeMs: number }
  | (DeviationEvent & { broker: Address })
  /** Another cluster answers at the addresses of the first. Publishes go to it from now on. */
  | { type: 'clusterChanged'; clusterId: string; newClusterId: string }
  /** A subscription's offset was reset. */
  | ({ type: 'offsetReset'; newOffset: bigint; reason: LogChange } & AtOffset)
  /** An automatic commit failed. If no retry can mend that, the subscription ends with the error too. */
  | ({ type: 'commitFailed'; error: KafkaWireError } & AtOffset)
  | ({ type: 'stalled'; reason: 'behind' | 'overdue' } & AtOffset)
  | ({ type: 'stallRecovery'; attempt: number } & AtOffset)
  | ({ type: 'stallRecoverySpent' } & AtOffset)
