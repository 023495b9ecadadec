// The connections of a command: to one address, or to the whole cluster behind it.

import { connectCluster, type Cluster } from '../cluster/cluster.js'
import type { ClusterEvent } from '../cluster/options.js'
import { EncodeError } from '../codec/errors.js'
import { parseServers } from '../common/address.js'
import { Scope } from '../common/scope.js'
import type { DriverEvent } from '../conn/driver-options.js'
import type { Driver } from '../conn/driver.js'
import { connectToFirst } from '../node/connect-to-first.js'
import type { ConnectOptions } from '../node/connect.js'
import type { BrokerFlags } from './arguments.js'
import { budget } from './budget.js'
import { brokerOptionsOf } from './command-config.js'
import { note } from './output.js'
import { Warnings } from './warnings.js'

type Flags = BrokerFlags & { timeout?: number }
type Options = Omit<ConnectOptions, 'onEvent'> & { onEvent(event: DriverEvent | ClusterEvent): void }
/** `timeLeftMs` gives what is left of `--timeout`, if there is one. */
type Use<Opened> = (opened: Opened, timeLeftMs: () => number | undefined) => Promise<void>

async function withOpened<Opened extends Driver | Cluster>(
  flags: Flags,
  open: (servers: string[], options: Options) => Promise<Opened>,
  use: Use<Opened>,
): Promise<void> {
  const { servers, options } = brokerOptionsOf(flags)
  const { timeout: timeoutMs } = flags
  const startedAt = performance.now()
  const warnings = new Warnings(note)
  let opened: Opened | undefined
  try {
    opened = await new Scope({ timeoutMs }).run((signal) =>
      open(servers, {
        ...options,
        // A shorter timeout from the settings would end the wait before `--timeout` does.
        ...(timeoutMs !== undefined && { responseTimeoutMs: Math.max(timeoutMs, options.responseTimeoutMs ?? 0) }),
        signal,
        lenient: true,
        maxElements: budget.maxElements,
        onEvent: (event) => event.type === 'deviation' && warnings.add(`${event.request} response`, event),
      }),
    )
    await use(opened, () => timeoutMs && Math.max(1, Math.round(startedAt + timeoutMs - performance.now())))
  } finally {
    await opened?.close()
    warnings.summarize()
  }
}

/** Uses the first address of `-b` that answers, and dials no other. */
export function withBroker(flags: Flags, use: Use<Driver>): Promise<void> {
  const open = async (servers: string[], options: Options): Promise<Driver> =>
    (await connectToFirst(parseServers('-b', servers), options)).driver
  return withOpened(flags, open, use)
}

export function withCluster(flags: Flags, use: Use<Cluster>): Promise<void> {
  const open = (bootstrapServers: string[], options: Options): Promise<Cluster> =>
    connectCluster({ ...options, bootstrapServers }).catch((cause: unknown) => {
      if (!(cause instanceof EncodeError && cause.code === 'UNSUPPORTED_VERSION')) throw cause
      throw new Error(`${cause.message}; for a server with no Metadata, such as a controller, add --direct`, { cause })
    })
  return withOpened(flags, open, use)
}
