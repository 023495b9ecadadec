/** Where to read with no offset, or one that is out of range. `none` makes that an error. */
export type OffsetReset = 'earliest' | 'latest' | 'none' | { byDurationMs: number }

const DURATION =
  /^([-+]?)P(?=.)(?:([-+]?\d+)D)?(?:T(?=.)(?:([-+]?\d+)H)?(?:([-+]?\d+)M)?(?:([-+]?)(\d+)(?:[.,](\d{0,9}))?S)?)?$/i
const NANOS_PER_SECOND = 1_000_000_000n
const BY_DURATION = 'by_duration:'

/** ISO 8601 from days to seconds, as Java's `Duration` reads it. Undefined for anything else, or a negative one. */
function durationMs(text: string): number | undefined {
  const match = DURATION.exec(text)
  if (match === null) return undefined
  const [, sign, days = '0', hours = '0', minutes = '0', secondsSign, seconds = '0', fraction = ''] = match
  const wholeMinutes = (BigInt(days) * 24n + BigInt(hours)) * 60n + BigInt(minutes)
  const rest = BigInt(seconds) * NANOS_PER_SECOND + BigInt(fraction.padEnd(9, '0'))
  const nanos =
    (wholeMinutes * 60n * NANOS_PER_SECOND + (secondsSign === '-' ? -rest : rest)) * (sign === '-' ? -1n : 1n)
  return nanos < 0n ? undefined : Math.min(Number(nanos / 1_000_000n), Number.MAX_SAFE_INTEGER)
}

/** The value of `auto.offset.reset`, or undefined if it is not one. */
export function parseOffsetReset(text: string): OffsetReset | undefined {
  if (text === 'earliest' || text === 'latest' || text === 'none') return text
  const byDurationMs = text.startsWith(BY_DURATION) ? durationMs(text.slice(BY_DURATION.length)) : undefined
  return byDurationMs === undefined ? undefined : { byDurationMs }
}
