import { Command } from 'commander'
import { encode as encodeRequest } from '../../frame/encode.js'
import { make } from '../../frame/request.js'
import { checkVersion, findApi, integer, versionFlag } from '../arguments.js'
import { readBody, warnOfDropped } from '../body.js'
import { budgetFlag } from '../budget.js'
import { print, writeHex } from '../output.js'
import { write, writeStdout } from '../stdio.js'
import { UsageError } from '../usage-error.js'

interface Flags {
  apiVersion?: number
  clientId: string
  correlationId: number
  binary?: boolean
}

export const encode = new Command('encode')
  .argument('<api>', 'a name in any case, or a key')
  .argument('[body]', 'JSON, a file, or - for stdin', '{}')
  .addOption(versionFlag('required'))
  .option('--client-id <id>', 'for the header', 'kafka-wire')
  .option('--correlation-id <n>', 'for the header', integer(-0x80000000, 0x7fffffff), 1)
  .option('--binary', 'raw bytes, and not hex')
  .addOption(budgetFlag())
  .addHelpText('after', `\nExample:\n  kafka-wire encode metadata --api-version 12 '{"topics": [{"name": "orders"}]}'`)
  .action(async (name: string, json: string, { apiVersion, clientId, correlationId, binary }: Flags) => {
    const api = findApi(name)
    const version = checkVersion(api, apiVersion)
    if (binary && process.stdout.isTTY)
      throw new UsageError('--binary needs a file or a pipe, and stdout is a terminal')
    const body = await readBody(api, json, version)
    const frame = encodeRequest(clientId, correlationId, make(api, version, body))
    warnOfDropped(api, body, version)
    if (binary) return writeStdout(frame)
    writeHex(write, frame)
    print('')
  })
