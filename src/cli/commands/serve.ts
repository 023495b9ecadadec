import { writeFileSync } from 'node:fs'
import { Command, InvalidArgumentError, Option } from 'commander'
import { MockCluster } from '../../mock/mock-cluster.js'
import type { MockClusterOptions } from '../../mock/options.js'
import { integer, repeatable } from '../arguments.js'
import { controlByStdin } from '../mock-control.js'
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

function mockOptionsOf(flags: Flags): MockClusterOptions {
  const { port, brokers, firstNodeId, clock, fetchSessions, clientAuth } = flags
  const { topic = [], config = [], user = [], token = [], superUser } = flags
  if (superUser && !flags.enforceAcls) throw new UsageError('--super-user needs --enforce-acls')
  if (flags.tls && !flags.tlsCaOut && !flags.control)
    throw new UsageError('clients need the authority of --tls: add --tls-ca-out or --control')
  const hasSasl = user.length + token.length > 0
  return {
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

export const serve = new Command('serve')
  .option('--port <n>', 'of the first broker, and the others follow it; 0 takes free ones', integer(0, 0xffff), 9092)
  .option('--brokers <n>', 'how many', integer(1, 100), 1)
  .option('--first-node-id <n>', 'of the first broker', integer(0, 2 ** 30), 1)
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
  .addOption(
    new Option('--clock <kind>', 'a manual one moves only by the call advanceTime').choices(['real', 'manual']),
  )

addTargetFlags(serve)
  .addHelpText('after', '\nExample:\n  kafka-wire serve --port 9092 --brokers 3 --topic orders:6')
  .action(async (flags: Flags) => {
    const own = mockOptionsOf(flags)
    await runTarget(
      'mock',
      flags,
      async (options, tls) => {
        const mock = await MockCluster.start({ ...options, ...own, tls: tls ?? flags.tls })
        try {
          if (flags.tlsCaOut !== undefined) writeFileSync(flags.tlsCaOut, mock.ca!)
          return mock
        } catch (error) {
          await mock.close()
          throw error
        }
      },
      flags.control ? controlByStdin : undefined,
    )
  })
