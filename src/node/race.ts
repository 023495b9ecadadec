import { setMaxListeners } from 'node:events'
import { onAbort, waitAtMost } from '../common/timers.js'

/** The default reason has a stack, which would keep its functions' variables alive as long as the winner. */
const LOST = 'another attempt has succeeded'

/**
 * Tries the targets in order, and starts the next when one fails or has taken `staggerMs`. The first to succeed wins, and
 * the others' signal aborts. If all fail, it throws an `AggregateError` with their errors in order.
 */
export async function firstToOpen<Target, Opened>(
  targets: readonly Target[],
  staggerMs: number,
  signal: AbortSignal,
  open: (target: Target, signal: AbortSignal) => Promise<Opened>,
  discard: (late: Opened) => void,
): Promise<Opened> {
  const race = new AbortController()
  // Each attempt adds an abort listener, and Node warns of a leak past ten.
  setMaxListeners(0, race.signal)
  const stopListening = onAbort(signal, (reason) => race.abort(reason))
  const attempts: Promise<Opened>[] = []
  function win(opened: Opened): Opened {
    if (race.signal.aborted) discard(opened)
    race.signal.throwIfAborted()
    race.abort(LOST)
    return opened
  }
  try {
    for (const target of targets) {
      if (race.signal.aborted) break
      attempts.push(open(target, race.signal).then(win))
      await waitAtMost(staggerMs, race.signal, attempts.at(-1))
    }
    return await Promise.any(attempts)
  } catch (error) {
    throw signal.aborted ? signal.reason : error
  } finally {
    stopListening()
  }
}
