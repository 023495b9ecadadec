import type { Driver } from '../conn/driver.js'
import { connectToAny } from '../client/connect-to-any.js'
import { parseServers } from '../node/address.js'
import { brokerOptionsOf, type BrokerFlags } from './arguments.js'

export async function withBroker(flags: BrokerFlags, use: (driver: Driver) => Promise<void>): Promise<void> {
  const { servers, options } = brokerOptionsOf(flags)
  const { driver } = await connectToAny(parseServers('-b', servers), options)
  await use(driver).finally(() => driver.close())
}
