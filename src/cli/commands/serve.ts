import { writeFileSync } from 'node:fs'
import { Command, InvalidArgumentError, Option } from 'commander'
import { groupBy } from '../../codec/group-by.js'
import { MockCluster } from '../../mock/mock-cluster.js'
import type { MockClusterOptions } from '../../mock/options.js'
import { openControlPort, type ControlPort } from '../control-port.js'
import { integer, repeatable } from '../arguments.js'
import { controlByStdin } from '../mock-control.js'
import { note } from '../output.js'
import { addTargetFlags, runTarget, type TargetFlags } from '../target-flags.js'
import { UsageError } from '../usage-error.js'

interface Flags
  extends
    TargetFlags,
    Pick<MockClusterOptions, 'port' | 'brokers' | 'firstNodeId' | 'clock' | 'fetchSessions' | 'clientAuth'> {
  topic?: [string, number][]
  release?: string
  config?: string[]
  user?: string[]
  token?: string[]
  tlsCaOut?: string
  tls?: boolean
  enforceAcls?: boolean
  superUser?: string[]
  control?: boolean
  controlPort?: number
  properties?: string[]
}

function parseTopic(text: string): [string, number] {
  const [, name, partitions = '1'] = /^([^:]+)(?::(\d+))?$/.exec(text) ?? []
  if (name === undefined) throw new InvalidArgumentError('It must be NAME or NAME:PARTITIONS.')
  return [name, Number(partitions)]
}

/** Commander's own error would show the argument, which may hold a password. */
function pairsOf(texts: readonly string[], separator: string, usage: string): Record<string, string> {
  if (texts.some((text) => text.indexOf(separator) < 1)) throw new UsageError(`give ${usage}`)
  return Object.fromEntries(
    texts.map((text) => [text.slice(0, text.indexOf(separator)), text.slice(text.indexOf(separator) + 1)]),
  )
}

const isControlled = ({ control = false, controlPort }: Flags): boolean => control || controlPort !== undefined

function mockOptionsOf(flags: Flags): MockClusterOptions {
  const {
    properties,
    port = properties ? undefined : 9092,
    brokers,
    firstNodeId,
    clock,
    fetchSessions,
    clientAuth,
  } = flags
  const { topic = [], config = [], user = [], token, superUser } = flags
  if (superUser && !flags.enforceAcls) throw new UsageError('--super-user needs --enforce-acls')
  if (flags.tls && !flags.tlsCaOut && !isControlled(flags))
    throw new UsageError('clients need the authority of --tls: add --tls-ca-out or --control')
  const hasSasl = user.length > 0 || token !== undefined
  return {
    properties,
    port,
    brokers,
    firstNodeId,
    clock,
    fetchSessions,
    clientAuth,
    topics: Object.fromEntries(topic),
    versions: flags.release,
    configs: pairsOf(config, '=', '--config NAME=VALUE'),
    sasl: hasSasl ? { users: pairsOf(user, ':', '--user NAME:PASSWORD'), tokens: token } : undefined,
    acls: flags.enforceAcls ? { superUsers: superUser } : undefined,
  }
}

/** Says what a file has made of the mock. */
function noteProperties({ ignoredProperties, listeners }: MockCluster): void {
  for (const [reason, entries] of groupBy(ignoredProperties, (each) => each.reason))
    note(`Not applied (${reason}): ${entries.map(({ key }) => key).join(', ')}`)
  for (const { nodeId, name, protocol, address, advertised } of listeners)
    note(`Broker ${nodeId} has ${name} (${protocol}) on ${address}, advertised as ${advertised}`)
}

export const serve = new Command('serve')
  .addOption(
    new Option('--properties <file>', "a broker's server.properties; may be repeated, once for each broker")
      .argParser(repeatable(String))
      .conflicts(['firstNodeId', 'tls', 'tlsCaOut', 'tlsCert', 'clientAuth']),
  )
  .option(
    '--port <n>',
    'of the first broker, by default 9092, and the others follow it; 0 takes free ones',
    integer(0, 0xffff),
  )
  .option('--brokers <n>', 'how many; by default 1', integer(1, 100))
  .option('--first-node-id <n>', 'of the first broker; by default 1', integer(0, 2 ** 30))
  .option('--topic <name:partitions>', 'a topic to start with; may be repeated', repeatable(parseTopic))
  .option('--release <x.y>', 'speak the versions of this release of Kafka')
  .option('--config <name=value>', 'a setting of the brokers; may be repeated', repeatable(String))
  .option('--no-fetch-sessions', 'decline fetch sessions')
  .option(
    '--user <name:password>',
    'require SASL, and know this user for PLAIN and SCRAM; may be repeated',
    repeatable(String),
  )
  .option('--token <token>', 'require SASL, and take this for OAUTHBEARER; may be repeated', repeatable(String))
  .option('--enforce-acls', 'deny what no ACL allows')
  .option('--super-user <principal>', 'who may do anything, such as User:admin; may be repeated', repeatable(String))
  .addOption(new Option('--tls', 'serve TLS from an authority of its own').conflicts('tlsCert'))
  .addOption(
    new Option('--tls-ca-out <file>', "as --tls, and write that authority's certificate here")
      .implies({ tls: true })
      .conflicts('tlsCert'),
  )
  .addOption(
    new Option('--client-auth <mode>', 'ask clients for a certificate from that authority').choices([
      'requested',
      'required',
    ]),
  )
  .addOption(
    new Option('--control', "take calls of the mock's methods on stdin, and stop when that ends").implies({
      quiet: true,
    }),
  )
  .option('--control-port <n>', 'take those calls over HTTP, on 127.0.0.1; 0 takes a free port', integer(0, 0xffff))
  .addOption(
    new Option('--clock <kind>', 'a manual one moves only by the call advanceTime').choices(['real', 'manual']),
  )

addTargetFlags(serve)
  .addHelpText(
    'after',
    '\nExample:\n  kafka-wire serve --port 9092 --brokers 3 --topic orders:6\n  kafka-wire serve --properties server.properties --control-port 9090',
  )
  .action(async (flags: Flags, command: Command) => {
    const own = mockOptionsOf(flags)
    // The mock says so if it keeps a file's listener on loopback unasked.
    const host = command.getOptionValueSource('host') === 'default' ? undefined : flags.host
    let controlPort: ControlPort | undefined
    await runTarget(
      'mock',
      { ...flags, keepsRequests: isControlled(flags) },
      async (options, tls) => {
        const mock = await MockCluster.start({ ...options, ...own, host, tls: tls ?? flags.tls })
        try {
          if (flags.tlsCaOut !== undefined) writeFileSync(flags.tlsCaOut, mock.ca!)
          if (flags.properties) noteProperties(mock)
          if (flags.controlPort !== undefined) {
            controlPort = await openControlPort(mock, flags.controlPort, flags)
            note(`The controls are at ${controlPort.url}`)
          }
          return mock
        } catch (error) {
          await mock.close()
          throw error
        }
      },
      flags.control ? (mock) => controlByStdin(mock, flags) : undefined,
    ).finally(() => controlPort?.close())
  })
