// What Kafka's background tasks do to logs. On their timers they go by segments, as in Kafka. When a test asks for them
// they go batch by batch, so that it need not fill a segment.

import { onAbort, startTimer, type Timer } from '../../common/timers.js'
import type { MockClock } from '../clock.js'
import type { ResourceConfig } from '../configs/resource-config.js'
import { compact } from './compaction.js'
import type { Log } from './log.js'
import type { Topics, TopicSurroundings } from './topics.js'

interface Surroundings extends TopicSurroundings {
  topics: Topics
}

/** Records carry real timestamps, so the time that a test has skipped since their append is added. */
function ageOf(timestamp: bigint, advancedMs: number, clock: MockClock): number {
  return (timestamp < 0n ? 0 : Date.now() - Number(timestamp)) + clock.advancedMs - advancedMs
}

function retainedStartOf(log: Log, settings: ResourceConfig, clock: MockClock): bigint {
  const [maxAgeMs, maxBytes] = [settings.number('retention.ms'), settings.number('retention.bytes')]
  let [startOffset, leftBytes] = [log.startOffset, log.batches.sizeBytes]
  for (const { header, bytes, advancedMs } of log.read(startOffset, log.highWatermark)) {
    leftBytes -= bytes.length
    const isTooOld = maxAgeMs >= 0 && ageOf(header.maxTimestamp, advancedMs, clock) > maxAgeMs
    if (!isTooOld && (maxBytes < 0 || leftBytes < maxBytes)) break
    startOffset = header.nextOffset
  }
  return startOffset
}

/** Compaction stops at an open transaction, and at the first batch that is younger than the lag. */
function cleanableEndOf(log: Log, settings: ResourceConfig, clock: MockClock): bigint {
  const [lagMs, { lastStableOffset }] = [settings.number('min.compaction.lag.ms'), log]
  for (const { header, advancedMs } of lagMs > 0 ? log.read(log.compacted.offset, lastStableOffset) : [])
    if (ageOf(header.maxTimestamp, advancedMs, clock) < lagMs) return header.baseOffset
  return lastStableOffset
}

/** Kafka's cleaner leaves a log alone until enough of it is new, or what is new has waited too long. */
function isWorthCompacting(log: Log, end: bigint, settings: ResourceConfig, clock: MockClock): boolean {
  const { batches, compacted } = log
  const [dirtyStart, dirtyEnd] = [batches.positionOf(compacted.offset), batches.positionOf(end)]
  if (dirtyEnd <= dirtyStart) return false
  const { header, advancedMs } = batches.batchAt(dirtyStart)!
  return (
    (dirtyEnd - dirtyStart) / (dirtyEnd - batches.startPosition) > settings.number('min.cleanable.dirty.ratio') ||
    ageOf(header.maxTimestamp, advancedMs, clock) > settings.number('max.compaction.lag.ms')
  )
}

type Task = (log: Log, settings: ResourceConfig, state: Surroundings, bySegments: boolean) => void

const expireProducers: Task = (log, _, { clock, configs }) => {
  const maxAgeMs = configs.broker.number('producer.id.expiration.ms')
  for (const [producerId, { lastTimestamp, advancedMs }] of log.producers.byId)
    if (ageOf(lastTimestamp, advancedMs, clock) >= maxAgeMs && !log.isInTransaction(producerId))
      log.producers.byId.delete(producerId)
}

const applyRetention: Task = (log, settings, { clock }, bySegments) => {
  if (!settings.get('cleanup.policy').includes('delete')) return
  const start = retainedStartOf(log, settings, clock)
  // The active segment goes too, once all of it is past the retention.
  log.deleteBefore(bySegments && start < log.endOffset ? log.rolls.floor(log, settings, start) : start)
}

const applyCompaction: Task = (log, settings, { clock, configs }, bySegments) => {
  if (!settings.get('cleanup.policy').includes('compact') || configs.broker.get('log.cleaner.enable') === 'false')
    return
  const nowMs = Date.now() + clock.advancedMs
  const cleanableEnd = cleanableEndOf(log, settings, clock)
  const end = bySegments ? log.rolls.floor(log, settings, cleanableEnd) : cleanableEnd
  const isDue = end >= log.compacted.offset && nowMs >= log.compacted.dueMs
  if (!bySegments || isDue || isWorthCompacting(log, end, settings, clock))
    compact(log, end, nowMs, settings.number('delete.retention.ms'))
}

/** By the broker's setting for the time between two runs. */
const TASKS = {
  'producer.id.expiration.check.interval.ms': expireProducers,
  'log.retention.check.interval.ms': applyRetention,
  'log.cleaner.backoff.ms': applyCompaction,
}

function runOnEveryLog(task: Task, state: Surroundings, bySegments: boolean): void {
  for (const { partitions, settings } of state.topics.byName.values())
    for (const { log } of partitions) if (log.endOffset > 0n) task(log, settings, state, bySegments)
}

export function applyCleanupPolicies(state: Surroundings): void {
  for (const task of Object.values(TASKS)) runOnEveryLog(task, state, false)
}

/** Runs each task at its interval in real time, until `closed` aborts. It keeps no process alive. */
export function cleanInBackground(
  currentState: () => Surroundings,
  closed: AbortSignal,
  report: (error: Error) => void,
): void {
  for (const [interval, task] of Object.entries(TASKS)) {
    let timer: Timer
    const schedule = (): void => {
      timer = startTimer(currentState().configs.broker.number(interval), () => {
        schedule()
        try {
          runOnEveryLog(task, currentState(), true)
        } catch (error) {
          // Nothing above a timer could catch it, so it would end the process.
          report(error as Error)
        }
      })?.unref()
    }
    schedule()
    onAbort(closed, () => clearTimeout(timer))
  }
}
