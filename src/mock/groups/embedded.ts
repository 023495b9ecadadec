// The consumers' protocol inside the bytes of JoinGroup and SyncGroup, as a coordinator reads it.

import { DecodeError } from '../../codec/errors.js'
import {
  decodeAssignment,
  decodeSubscription,
  type Assignment,
  type Subscription,
} from '../../payloads/consumer-protocol.js'

export const CONSUMER = 'consumer'

function unlessMalformed<Value>(read: () => Value): Value | undefined {
  try {
    return read()
  } catch (error) {
    if (error instanceof DecodeError) return undefined
    throw error
  }
}

export const subscriptionIn = (bytes: Uint8Array): Subscription | undefined =>
  unlessMalformed(() => decodeSubscription(bytes, { lenient: true }))

export const assignmentIn = (bytes: Uint8Array): Assignment | undefined =>
  unlessMalformed(() => decodeAssignment(bytes, { lenient: true }))
