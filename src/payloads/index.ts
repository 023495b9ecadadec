/** @module kafka-wire/payloads */

export { decodeAssignment, decodeSubscription, encodeAssignment, encodeSubscription } from './consumer-protocol.js'
export type { Assignment, AssignmentInit, Subscription, SubscriptionInit } from './consumer-protocol.js'
export {
  decodeConsumerOffsetsRecord,
  decodeTransactionStateRecord,
  encodeConsumerOffsetsRecord,
  encodeTransactionStateRecord,
  type ConsumerOffsetsRecord,
  type ConsumerOffsetsRecordInit,
  type KeyAndValue,
  type TransactionStateRecord,
  type TransactionStateRecordInit,
  type UnknownRecord,
} from './internal-topics.js'
