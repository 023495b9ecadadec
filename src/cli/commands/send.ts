import { Command, Option } from 'commander'
import type { Api } from '../../codec/api.js'
import { messageOf } from '../../common/message-of.js'
import type { Driver } from '../../conn/driver.js'
import { make } from '../../frame/request.js'
import type { Versions } from '../../frame/versions.js'
import type { Struct } from '../../inspect/fields.js'
import { addressText } from '../../common/address.js'
import { errors } from '../../rsp/errors.js'
import {
  brokerFlag,
  checkVersion,
  configFlag,
  findApi,
  integer,
  jsonFlag,
  secretsFlag,
  versionFlag,
  type BrokerFlags,
  type OutputFlags,
} from '../arguments.js'
import { bodyJson } from '../body-json.js'
import { lacking, readBody, valuesAt, warnOfDropped } from '../body.js'
import { budgetFlag } from '../budget.js'
import { fillDefaults, lastUsableVersion } from '../builder-defaults.js'
import { writeJson } from '../json-writer.js'
import { complain, note, printJson } from '../output.js'
import { droppedChanges, missingFields } from '../required-fields.js'
import { describePartialAnswer, findNode, findRoute, mayBeMisrouted } from '../route.js'
import { UsageError } from '../usage-error.js'
import { withBroker, type Dial } from '../with-broker.js'

interface Flags extends BrokerFlags, OutputFlags {
  apiVersion?: number
  route?: boolean
  node?: number
}

const SHOWN_VALUES = 3

/**
 * The highest version that has all the fields given, since the newest would drop a topic's name in an API that has moved
 * to ids. Without a broker's `versions`, it is the highest of ours.
 */
function versionFor(api: Api, body: Struct, versions?: Versions): number {
  const lowest = Math.max(api.minVersion, versions?.range(api)?.min ?? 0)
  const highest = Math.max(lowest, Math.min(versions?.pick(api) ?? api.maxStableVersion, lastUsableVersion(api, body)))
  for (let version = highest; version >= lowest; version--) if (lacking(api, body, version).length === 0) return version
  return highest
}

/** Why the body must not be sent at this version, if it must not. */
function usageFaultOf(api: Api, version: number, body: Struct): UsageError | undefined {
  const mayCreateTopics = api.name === 'Metadata' && version < 4 && valuesAt(body, 'topics').length > 0
  if (mayCreateTopics && body.allowAutoTopicCreation !== true)
    return new UsageError(
      'nothing was sent: below v4 a broker may create the topics that Metadata names; to allow that, add "allowAutoTopicCreation": true',
    )
  const missing = missingFields(api, version, body)
  const dropped = droppedChanges(api, version, body)
  if (missing.length + dropped.length === 0) return undefined
  const fault = missing.length > 0 ? `needs ${missing.join(', ')}` : `cannot carry ${dropped.join(', ')}`
  const remedy = `\`kafka-wire describe ${api.name} --api-version ${version}\` shows its fields`
  return new UsageError(`nothing was sent: ${api.name} v${version} ${fault}; ${remedy}`)
}

/** What is wrong for every broker is refused before any is dialled. */
function checkUsage(api: Api, chosen: number | undefined, body: Struct): void {
  const fault = usageFaultOf(api, chosen ?? versionFor(api, body), body)
  if (fault === undefined) return
  const others =
    chosen === undefined
      ? Array.from({ length: api.maxVersion + 1 }, (_, version) => version).slice(api.minVersion)
      : []
  if (others.every((version) => usageFaultOf(api, version, body))) throw fault
}

function noteFilled(filled: Map<string, Set<unknown>>): void {
  const parts = [...filled].map(([path, values]) => {
    let text = ''
    for (const value of [...values].slice(0, SHOWN_VALUES)) {
      text += text && ' or '
      writeJson((part) => void (text += part), value)
    }
    return `${path}: ${text}${values.size > SHOWN_VALUES ? ' and so on' : ''}`
  })
  if (parts.length > 0) note(`filled in ${parts.join(', ')}`)
}

function usableVersion(api: Api, body: Struct, flags: Flags, versions: Versions): number {
  const version = flags.apiVersion ?? versionFor(api, body, versions)
  const fault = usageFaultOf(api, version, body)
  if (fault !== undefined) throw fault
  return version
}

async function driverFor(api: Api, body: Struct, flags: Flags, first: Driver, dial: Dial): Promise<Driver> {
  if (flags.node === undefined && !flags.route) return first
  const { broker, role } =
    (flags.node === undefined
      ? await findRoute(first, api, make(api, usableVersion(api, body, flags, first.versions), body as never).body)
      : await findNode(first, flags.node)) ?? {}
  if (broker === undefined) {
    note(`--route finds no leader or coordinator in this ${api.name}, so it goes to the first broker; --node picks one`)
    return first
  }
  note(`sending to node ${broker.nodeId} at ${addressText(broker)}${role ? `, ${role}` : ''}`)
  return dial(broker).catch((cause: unknown) => {
    throw new Error(`cannot use the address that node ${broker.nodeId} advertises: ${messageOf(cause)}`, { cause })
  })
}

export const send = new Command('send')
  .description("send one request, and print its response's body as JSON")
  .argument('<api>', 'a name in any case, or a key')
  .argument('[body]', 'JSON, a file, or - for stdin; it must say what to change or ask about', '{}')
  .addOption(brokerFlag())
  .addOption(versionFlag('by default, the highest that has all the fields given'))
  .option('--route', 'send it to the leader or coordinator that it needs')
  .addOption(new Option('--node <id>', 'send it to this broker').argParser(integer(0, 0x7fffffff)).conflicts('route'))
  .addOption(configFlag())
  .addOption(budgetFlag())
  .addOption(jsonFlag())
  .addOption(secretsFlag())
  .addHelpText('after', `\nExample:\n  kafka-wire send -b 127.0.0.1:9092 metadata '{"topics": [{"name": "orders"}]}'`)
  .action(async (name: string, json: string, flags: Flags) => {
    const api = findApi(name)
    const chosen = flags.apiVersion === undefined ? undefined : checkVersion(api, flags.apiVersion)
    const body = await readBody(api, json)
    checkUsage(api, chosen, body)
    await withBroker(flags, async (first, dial) => {
      const driver = await driverFor(api, body, flags, first, dial)
      const version = usableVersion(api, body, flags, driver.versions)
      const filled = fillDefaults(api, version, body)
      const request = make(api, version, body)
      noteFilled(filled)
      warnOfDropped(api, body, version)
      const response = await driver.request(request)
      if (response === undefined) return note('sent with acks 0, so no response comes')
      const { secrets, json: isForScripts } = flags
      printJson(bodyJson(request, 'response', response, { secrets, errorNames: !isForScripts }), isForScripts)
      const found = errors(request, response)
      for (const { error } of found) complain(error.message)
      if (!flags.route && found.some(({ error }) => mayBeMisrouted(api, error)))
        note('hint: --route sends the request to the broker that it needs, and --node ID to one that you choose')
      const partial = flags.node === undefined && (await describePartialAnswer(driver, api))
      if (partial) note(`warning: ${partial}`)
      if (api.name === 'DescribeTopicPartitions' && (response as Struct).nextCursor)
        note('warning: this is one page of the answer; send its nextCursor as the cursor for the next')
    })
  })
