import { waitAtMost } from './timers.js'

export interface Backoff {
  initialMs: number
  maxMs: number
  random(): number
}

/** Exponential, with 20% of jitter either way, as in Java. The jitter keeps clients from all coming back at once. */
export function backoffMs({ initialMs, maxMs, random }: Backoff, failuresBefore: number): number {
  return Math.min(initialMs * 2 ** Math.min(failuresBefore, 40) * (0.8 + 0.4 * random()), maxMs)
}

export interface RetryPolicy {
  backoff: Backoff
  /** Once it aborts, no attempt follows, and its reason is thrown. */
  signal?: AbortSignal
  /** An attempt that has already failed, so that a pause comes first. */
  firstFailure?: unknown
  /** `failures` includes this one. `delayMs` is the pause that would follow. */
  isWorthRetrying(error: unknown, failures: number, delayMs: number): boolean
  /** Changes a pause, for example to the time that a server asked for. */
  adjustDelay?(delayMs: number, error: unknown): number
  /** Replaces the timer of a pause, for example with one that lets the process exit. */
  wait?(delayMs: number, signal?: AbortSignal): Promise<void>
}

/** Calls `attempt` until it succeeds, with a backoff between the calls. An error that is not worth retrying is thrown. */
export async function retry<Result>(policy: RetryPolicy, attempt: () => Promise<Result>): Promise<Result> {
  const { backoff, signal, isWorthRetrying, adjustDelay, wait = waitAtMost } = policy
  for (let failures = 0; ; failures++) {
    signal?.throwIfAborted()
    try {
      if (failures === 0 && 'firstFailure' in policy) throw policy.firstFailure
      return await attempt()
    } catch (error) {
      signal?.throwIfAborted()
      const usualMs = backoffMs(backoff, failures)
      const delayMs = adjustDelay?.(usualMs, error) ?? usualMs
      if (!isWorthRetrying(error, failures + 1, delayMs)) throw error
      await wait(delayMs, signal)
    }
  }
}
