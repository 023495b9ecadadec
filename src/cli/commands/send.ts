import { Command, Option } from 'commander'
import type { Api } from '../../codec/api.js'
import { EncodeError } from '../../codec/errors.js'
import type { Cluster, SendResult } from '../../cluster/cluster.js'
import { SendError } from '../../cluster/errors.js'
import { effectOf, judgeResponse } from '../../cluster/verdicts.js'
import { messageOf } from '../../common/message-of.js'
import { Scope } from '../../common/scope.js'
import type { Driver } from '../../conn/driver.js'
import { ConnectionError } from '../../conn/errors.js'
import { factsOf } from '../../facts/apis.js'
import { BrokerError } from '../../frame/broker-error.js'
import type { EncodableRequest } from '../../frame/encode.js'
import { make } from '../../frame/request.js'
import type { Versions } from '../../frame/versions.js'
import { toWords } from '../../inspect/field-words.js'
import type { Struct } from '../../inspect/fields.js'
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
import { UsageError } from '../usage-error.js'
import { withBroker, withCluster } from '../with-broker.js'

interface Flags extends BrokerFlags, OutputFlags {
  apiVersion?: number
  direct?: boolean
  node?: number
  timeout?: number
}

const SHOWN_VALUES = 3
const WRONG_BROKER = /NOT_(LEADER_OR_FOLLOWER|COORDINATOR|CONTROLLER)|INVALID_REQUEST.*broker id/i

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

function noteFilled(api: Api, filled: Map<string, Set<unknown>>): void {
  const parts = [...filled].map(([path, values]) => {
    let text = ''
    for (const value of [...values].slice(0, SHOWN_VALUES)) {
      text += text && ' or '
      writeJson((part) => void (text += part), toWords(api.request.name, path.split('.').at(-1)!, value))
    }
    return `${path}: ${text}${values.size > SHOWN_VALUES ? ' and so on' : ''}`
  })
  if (parts.length > 0) note(`filled in ${parts.join(', ')}`)
}

function requestOf(api: Api, body: Struct, flags: Flags, versions: Versions): EncodableRequest {
  const version = flags.apiVersion ?? versionFor(api, body, versions)
  const fault = usageFaultOf(api, version, body)
  if (fault !== undefined) throw fault
  const filled = fillDefaults(api, version, body)
  const request = make(api, version, body as never)
  noteFilled(api, filled)
  warnOfDropped(api, body, version)
  return request
}

function printResponse(request: EncodableRequest, response: unknown, flags: Flags): void {
  if (response === undefined) return note('sent with acks 0, so no response comes')
  const { secrets, json: isForScripts } = flags
  printJson(bodyJson(request, 'response', response as object, { secrets, words: !isForScripts }), isForScripts)
  const found = errors(request, response as object)
  for (const { error } of found) complain(error.message)
  const chosenBy = flags.direct ? '--direct' : flags.node !== undefined && '--node'
  if (chosenBy && found.some(({ error }) => WRONG_BROKER.test(error.message)))
    note(`hint: without ${chosenBy}, the request goes to the broker that it needs`)
}

function noteBrokers({ request: { api }, parts }: SendResult<EncodableRequest>): void {
  // Its results do not say whose they are.
  if (api.name === 'DescribeLogDirs') {
    const owners = parts.flatMap(({ nodeId, body }) => valuesAt(body as object, 'results').map(() => nodeId))
    return note(`the results are from these nodes, in order: ${owners.join(', ')}`)
  }
  const nodeIds = new Set(parts.flatMap(({ nodeId, body }) => (nodeId < 0 || !body ? [] : nodeId)))
  if (nodeIds.size > 0 && factsOf(api).goesTo !== 'any')
    note(`answered by node ${[...nodeIds].sort((a, b) => a - b).join(', node ')}`)
}

async function sendRouted(
  cluster: Cluster,
  request: EncodableRequest,
  flags: Flags,
  timeoutMs?: number,
): Promise<void> {
  try {
    const result = await cluster.send(request, { nodeId: flags.node, timeoutMs })
    noteBrokers(result)
    printResponse(request, result.body, flags)
  } catch (error) {
    if (error instanceof EncodeError && error.path === 'nodeId')
      throw new UsageError(`nothing was sent: ${error.reason} with --node`)
    if (!(error instanceof SendError)) throw error
    if (error.body !== undefined) printResponse(request, error.body, flags)
    complain(error.message)
    if (error.mayHaveBeenApplied) return
    if (effectOf(request) !== 'reads') note('nothing was changed, so it is safe to send again')
    const { cause } = error
    if (cause instanceof ConnectionError && !cause.mayHaveBeenApplied && !(cause.cause instanceof BrokerError))
      note('hint: if the addresses that the brokers advertise cannot be reached from here, use --direct')
  }
}

async function sendDirect(driver: Driver, request: EncodableRequest, flags: Flags, timeoutMs?: number): Promise<void> {
  const { name } = request.api
  const isWrite = effectOf(request) !== 'reads'
  const scope = new Scope({ timeoutMs })
  const response = await scope
    .run((signal) => driver.request(request, { signal }))
    .catch((cause: unknown) => {
      // A connection's own errors say whether the request had left.
      if (!scope.signal.aborted) throw cause
      throw new Error(`${name} ${isWrite ? 'may have been applied' : 'failed'}: ${messageOf(cause)}`, { cause })
    })
  printResponse(request, response, flags)
  if (response && judgeResponse(request, response).some((verdict) => verdict.mayHaveBeenApplied))
    complain(`${name} may have been applied all the same`)
  if (factsOf(request.api).goesTo === 'all')
    note(`warning: a broker answers ${name} only for itself; without --direct, every broker is asked`)
  if (name === 'DescribeTopicPartitions' && (response as Struct).nextCursor)
    note('warning: this is one page of the answer; without --direct, every page is fetched')
}

export const send = new Command('send')
  .argument('<api>', 'a name in any case, or a key')
  .argument('[body]', 'JSON, a file, or - for stdin; it must say what to change or ask about', '{}')
  .addOption(brokerFlag())
  .addOption(versionFlag('by default, the highest that has all the fields given'))
  .addOption(new Option('--route', 'send it to the brokers that it needs, which is the default').conflicts('direct'))
  .addOption(new Option('--node <id>', 'send it to this broker').argParser(integer(0, 0x7fffffff)).conflicts('route'))
  .addOption(new Option('--direct', 'send it once to the address of -b, and dial no other').conflicts('node'))
  .addOption(new Option('--timeout <ms>', 'give up after this long in all').argParser(integer(1, 0x7fffffff)))
  .addOption(configFlag())
  .addOption(budgetFlag())
  .addOption(jsonFlag())
  .addOption(secretsFlag())
  .addHelpText('after', `\nExample:\n  kafka-wire send -b 127.0.0.1:9092 metadata '{"topics": [{"name": "orders"}]}'`)
  .action(async (name: string, json: string, flags: Flags) => {
    const api = findApi(name)
    const chosen = flags.apiVersion === undefined ? undefined : checkVersion(api, flags.apiVersion)
    const body = await readBody(api, json, chosen ?? api.maxVersion)
    checkUsage(api, chosen, body)
    if (flags.direct)
      return withBroker(flags, (driver, timeLeftMs) =>
        sendDirect(driver, requestOf(api, body, flags, driver.versions), flags, timeLeftMs()),
      )
    await withCluster(flags, async (cluster, timeLeftMs) => {
      const versions = await cluster.versions({ nodeId: flags.node, timeoutMs: timeLeftMs() })
      await sendRouted(cluster, requestOf(api, body, flags, versions), flags, timeLeftMs())
    })
  })
