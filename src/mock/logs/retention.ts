// What Kafka's background tasks do to logs. It goes batch by batch, as if each were a segment of its own.

import type { MockClock } from '../clock.js'
import type { ResourceConfig } from '../configs/resource-config.js'
import type { MockState } from '../state.js'
import { compact } from './compaction.js'
import type { Log } from './log.js'

/** Records carry real timestamps, so the time that a test has skipped since their append is added. */
function ageOf(timestamp: bigint, advancedMs: number, clock: MockClock): number {
  return (timestamp < 0n ? 0 : Date.now() - Number(timestamp)) + clock.advancedMs - advancedMs
}

function applyRetention(log: Log, settings: ResourceConfig, clock: MockClock): void {
  const [maxAgeMs, maxBytes] = [settings.number('retention.ms'), settings.number('retention.bytes')]
  let [startOffset, leftBytes] = [log.startOffset, log.batches.sizeBytes]
  for (const { header, bytes, advancedMs } of log.read(startOffset, log.highWatermark)) {
    leftBytes -= bytes.length
    const isTooOld = maxAgeMs >= 0 && ageOf(header.maxTimestamp, advancedMs, clock) > maxAgeMs
    if (!isTooOld && (maxBytes < 0 || leftBytes < maxBytes)) break
    startOffset = header.nextOffset
  }
  log.deleteBefore(startOffset)
}

/** Compaction stops at an open transaction, and at the first batch that is younger than the lag. */
function cleanableEndOf(log: Log, settings: ResourceConfig, clock: MockClock): bigint {
  const [lagMs, { lastStableOffset }] = [settings.number('min.compaction.lag.ms'), log]
  for (const { header, advancedMs } of lagMs > 0 ? log.read(log.compacted.offset, lastStableOffset) : [])
    if (ageOf(header.maxTimestamp, advancedMs, clock) < lagMs) return header.baseOffset
  return lastStableOffset
}

function expireProducers(log: Log, maxAgeMs: number, clock: MockClock): void {
  for (const [producerId, { lastTimestamp, advancedMs }] of log.producers.byId)
    if (ageOf(lastTimestamp, advancedMs, clock) >= maxAgeMs && !log.isInTransaction(producerId))
      log.producers.byId.delete(producerId)
}

export function applyCleanupPolicies({ topics, clock, configs }: MockState): void {
  const producerAgeMs = configs.broker.number('producer.id.expiration.ms')
  for (const { partitions, settings } of topics.byName.values()) {
    const policy = settings.get('cleanup.policy')
    for (const { log } of partitions) {
      expireProducers(log, producerAgeMs, clock)
      if (policy.includes('delete')) applyRetention(log, settings, clock)
      if (!policy.includes('compact')) continue
      const nowMs = Date.now() + clock.advancedMs
      compact(log, cleanableEndOf(log, settings, clock), nowMs, settings.number('delete.retention.ms'))
    }
  }
}
