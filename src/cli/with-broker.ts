import { connectToAny } from '../client/connect-to-any.js'
import type { Driver } from '../conn/driver.js'
import { parseServers, type Address } from '../common/address.js'
import type { BrokerFlags } from './arguments.js'
import { budget } from './budget.js'
import { brokerOptionsOf } from './command-config.js'
import { note } from './output.js'
import { Warnings } from './warnings.js'

/** Connects to another broker with the same settings. The connection ends with the first. */
export type Dial = (address: Address) => Promise<Driver>

export async function withBroker(
  flags: BrokerFlags,
  use: (driver: Driver, dial: Dial) => Promise<void>,
): Promise<void> {
  const { servers, options } = brokerOptionsOf(flags)
  const warnings = new Warnings(note)
  const opened: { seed: Address; driver: Driver }[] = []
  const open = async (addresses: readonly Address[]): Promise<Driver> => {
    const connection = await connectToAny(addresses, {
      ...options,
      lenient: true,
      maxElements: budget.maxElements,
      onEvent: (event) => event.type === 'deviation' && warnings.add(`${event.request} response`, event),
    })
    opened.push(connection)
    return connection.driver
  }
  const dial: Dial = async ({ host, port }) =>
    opened.find(({ seed }) => seed.host === host && seed.port === port)?.driver ?? open([{ host, port }])
  try {
    await use(await open(parseServers('-b', servers)), dial)
  } finally {
    await Promise.all(opened.map(({ driver }) => driver.close())).finally(() => warnings.summarize())
  }
}
