import { checkKeys } from '../codec/values.js'
import { timer } from '../common/options.js'
import { waitAtMost } from '../common/timers.js'

export interface CloseOptions {
  /**
   * How long to go on answering the requests that have arrived. A request that arrives later is not served, so a client
   * can safely send it again. The default is 5,000, and 0 closes at once.
   */
  drainMs?: number
}

export interface OpenConnection {
  readonly closed: Promise<unknown>
  closeWhenAnswered(): void
  /** Drops what is pending. */
  close(): Promise<void>
}

export const DEFAULT_DRAIN_MS = 5000

export function drainMsOf(options: CloseOptions = {}, fallback = DEFAULT_DRAIN_MS): number {
  const { drainMs } = checkKeys('options', options, ['drainMs'])
  return drainMs === 0 ? 0 : timer('drainMs', drainMs, fallback)
}

export async function drainAndClose(connections: readonly OpenConnection[], drainMs: number): Promise<void> {
  if (drainMs > 0) {
    for (const connection of connections) connection.closeWhenAnswered()
    await waitAtMost(drainMs, undefined, Promise.all(connections.map(({ closed }) => closed)))
  }
  await Promise.all(connections.map((connection) => connection.close()))
}
