import { Command } from 'commander'
import { MAX_PORT } from '../../codec/protocol.js'
import { MAX_DELAY_MS } from '../../common/timers.js'
import { OpenAccessError } from '../../proxy/open-access.js'
import { DEFAULT_DRAIN_MS } from '../../server/closing.js'
import { Proxy } from '../../testing/proxy.js'
import { brokerFlag, configFlag, integer, type BrokerFlags } from '../arguments.js'
import { brokerOptionsOf } from '../command-config.js'
import { addTargetFlags, runTarget, type TargetFlags } from '../target-flags.js'
import { UsageError } from '../usage-error.js'

interface Flags extends BrokerFlags, TargetFlags {
  port?: number
  brokerPort?: number
  drainMs: number
  allowUnauthenticatedRemoteClients?: boolean
}

/** The library's error names options, where the command has flags. */
function inTermsOfFlags(error: unknown): never {
  if (!(error instanceof OpenAccessError)) throw error
  throw new UsageError(
    '--host is not loopback, and anyone who reaches it would act as the user of the certificate in --command-config: ' +
      'give --tls-cert and --tls-client-ca, or --allow-unauthenticated-remote-clients',
  )
}

export const proxy = new Command('proxy')
  .addOption(brokerFlag())
  .addOption(configFlag())
  .option('--port <n>', 'for clients to bootstrap from; by default any free one', integer(0, MAX_PORT))
  .option(
    '--broker-port <n>',
    "each broker's port is this plus its node id; by default any free one",
    integer(1, MAX_PORT),
  )
  .option(
    '--drain-ms <n>',
    'at Ctrl-C or SIGTERM, how long to answer the requests in flight',
    integer(0, MAX_DELAY_MS),
    DEFAULT_DRAIN_MS,
  )
  .option('--allow-unauthenticated-remote-clients', "let anyone who reaches --host act as the config's certificate")

addTargetFlags(proxy)
  .addHelpText(
    'after',
    `
Of the config, only TLS counts, for reaching the brokers. Clients bring their own SASL.
With a client certificate there, a --host beyond loopback needs --tls-client-ca.

Example:
  kafka-wire proxy -b 127.0.0.1:9092 --port 19092 --inject produce,error=NOT_LEADER_OR_FOLLOWER,times=3`,
  )
  .action(async (flags: Flags) => {
    const { servers, options: connectOptions } = brokerOptionsOf(flags)
    const { port, brokerPort: firstPort, allowUnauthenticatedRemoteClients } = flags
    const brokerPort = firstPort === undefined ? undefined : (nodeId: number) => firstPort + nodeId
    await runTarget(
      'proxy',
      flags,
      (options, tls) =>
        Proxy.start(servers, {
          ...options,
          port,
          brokerPort,
          allowUnauthenticatedRemoteClients,
          listener: { tls },
          upstream: { tls: connectOptions.tls },
        }).catch(inTermsOfFlags),
      undefined,
      (started) => started.close({ drainMs: flags.drainMs }),
    )
  })
