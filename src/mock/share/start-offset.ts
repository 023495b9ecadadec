import type { Log } from '../logs/log.js'
import { cursorOver } from '../logs/rewrite.js'
import { Refusal } from '../refusal.js'
import type { ShareSurroundings } from './share-group.js'

const UNIT_MS: Readonly<Record<string, number>> = { D: 86_400_000, H: 3_600_000, M: 60_000, S: 1000 }

/** Of ISO 8601, such as `P1DT2H`. The setting has been validated. */
function durationMs(text: string): number {
  const parts = [...text.toUpperCase().matchAll(/([\d.,]+)([DHMS])/g)]
  return Math.floor(parts.reduce((sum, [, count, unit]) => sum + Number(count.replace(',', '.')) * UNIT_MS[unit], 0))
}

/** Where a group starts in a partition of which nothing is saved. */
export function resetOffset({ configs, clock }: ShareSurroundings, groupId: string, log: Log): bigint {
  const strategy = configs.ofGroup(groupId).get('share.auto.offset.reset')
  if (strategy === 'latest') return log.highWatermark
  if (strategy === 'earliest') return log.startOffset
  const since = Date.now() - durationMs(strategy.slice('by_duration:'.length))
  for (const { header, bytes, advancedMs } of log.read(log.startOffset, log.highWatermark)) {
    // A record has aged by as much as the clock was advanced after it came.
    const least = since + clock.advancedMs - advancedMs
    if (header.maxTimestamp < least) continue
    for (const cursor = cursorOver(bytes); cursor.next();)
      if (cursor.timestamp >= least && cursor.offset >= log.startOffset) return cursor.offset
  }
  throw new Refusal('OFFSET_NOT_AVAILABLE', `no record is recent enough for ${strategy}`)
}
