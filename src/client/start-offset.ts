// The offset that a reset policy gives. No function here retries.

import type { OffsetReset } from '../config/settings/offset-reset.js'
import { KafkaWireError } from '../codec/errors.js'
import type { OffsetTime } from '../req/list-offsets.js'
import { partitionPlace } from '../rsp/common.js'
import type { Partition } from './offsets.js'
import type { OffsetAndEpoch } from './position.js'

export type OffsetAt = (time: OffsetTime) => Promise<OffsetAndEpoch>

export const TAIL = -1n

export async function offsetByPolicy(
  policy: Exclude<OffsetReset, 'none'>,
  offsetAt: OffsetAt,
): Promise<OffsetAndEpoch> {
  if (typeof policy === 'string') return offsetAt(policy)
  // In the other order, a record that was written between the two lookups would be skipped.
  const tail = await offsetAt('latest')
  const found = await offsetAt(Math.max(0, Date.now() - policy.byDurationMs))
  return found.offset < 0n ? tail : found
}

export function offsetWithoutCommit(
  { topic, partition }: Partition,
  policy: OffsetReset = 'latest',
  offsetAt: OffsetAt,
): Promise<OffsetAndEpoch> {
  if (policy !== 'none') return offsetByPolicy(policy, offsetAt)
  throw new KafkaWireError(
    'NO_OFFSET',
    `${partitionPlace('Subscribe', topic, partition)} has no committed offset, and the reset policy is none`,
  )
}
