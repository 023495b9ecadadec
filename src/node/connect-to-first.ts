import { NoBrokerAvailable, isTransient } from '../cluster/errors.js'
import type { Driver } from '../conn/driver.js'
import { addressText, type Address } from '../common/address.js'
import { connect, type ConnectOptions } from './connect.js'

/** Tries each seed once, for tools that want a single connection and no pool. */
export async function connectToFirst(
  seeds: readonly Address[],
  options: ConnectOptions,
): Promise<{ seed: Address; driver: Driver }> {
  const failures = new Map<string, Error>()
  for (const seed of seeds) {
    try {
      return { seed, driver: await connect(seed, { connectMaxRetries: 0, ...options }) }
    } catch (error) {
      if (!isTransient(error)) throw error
      failures.set(addressText(seed), error as Error)
    }
  }
  throw new NoBrokerAvailable(failures)
}
