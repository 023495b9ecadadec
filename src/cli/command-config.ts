// The brokers and the options of a connection, from `-b` and `--command-config`.

import { messageOf } from '../common/message-of.js'
import { connectOptionsOf, type ConnectSettings } from '../config/connect-options.js'
import { javaKeyOf } from '../config/settings/keys.js'
import { withOverrides } from '../config/settings/librdkafka.js'
import { outsidePool } from '../config/settings/outside-pool.js'
import { parseSettings } from '../config/settings/properties.js'
import { Settings } from '../config/settings/settings.js'
import { parseServers } from '../common/address.js'
import type { BrokerFlags } from './arguments.js'
import { checkBudget } from './budget.js'
import { readFile } from './input.js'
import { note } from './output.js'
import { UsageError } from './usage-error.js'

function readSettings(path: string): Map<string, string> {
  const bytes = outsidePool(() => readFile(path))
  checkBudget('the file of --command-config', bytes.length * 100)
  return parseSettings(bytes)
}

function overridesOf(bootstrapServer: string | undefined): [string, string][] {
  if (bootstrapServer === undefined) return []
  try {
    parseServers('-b', bootstrapServer)
  } catch (error) {
    throw new UsageError(messageOf(error))
  }
  return [['bootstrap.servers', bootstrapServer]]
}

export function brokerOptionsOf({ bootstrapServer, commandConfig }: BrokerFlags): {
  servers: string[]
  options: ConnectSettings
} {
  const file = commandConfig === undefined ? new Map<string, string>() : readSettings(commandConfig)
  const properties = withOverrides(file, overridesOf(bootstrapServer))
  if (![...properties.keys()].map(javaKeyOf).includes('bootstrap.servers'))
    throw new UsageError('give a broker with -b HOST:PORT')
  // The file may be a producer's or a group member's, and no command here has a group whose settings could conflict.
  for (const key of properties.keys()) if (/^(group\.|share\.|enable\.auto\.commit$)/.test(key)) properties.delete(key)
  const settings = new Settings(
    new Map([['client.id', 'kafka-wire'], ['default.api.timeout.ms', '30000'], ...properties]),
  )
  return {
    servers: settings.read('bootstrap.servers')!,
    options: connectOptionsOf(settings, (message) => note(`warning: ${message}`)),
  }
}
