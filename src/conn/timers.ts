/** A longer delay would overflow, and fire at once. */
const MAX_DELAY_MS = 0x7fffffff

export type Timer = ReturnType<typeof setTimeout> | undefined

export function startTimer(ms: number, fire: () => void): Timer {
  return ms === Infinity ? undefined : setTimeout(fire, Math.min(Math.ceil(ms), MAX_DELAY_MS))
}

/** Calls `listener` when `signal` aborts, or now if it has. Gives the function that stops listening. */
export function onAbort(signal: AbortSignal | undefined, listener: (reason: unknown) => void): () => void {
  const call = (): void => listener(signal!.reason)
  if (signal?.aborted) call()
  else signal?.addEventListener('abort', call, { once: true })
  return () => signal?.removeEventListener('abort', call)
}

/** Waits for `work`, but no longer than `ms`, or than until `signal` aborts. It never rejects, and leaves no timer. */
export async function waitAtMost(ms: number, signal?: AbortSignal, work?: Promise<unknown>): Promise<void> {
  let timer: Timer
  let stopListening = (): void => {}
  await new Promise<unknown>((resolve) => {
    timer = startTimer(ms, () => resolve(undefined))
    stopListening = onAbort(signal, resolve)
    work?.then(resolve, resolve)
  })
  clearTimeout(timer)
  stopListening()
}
