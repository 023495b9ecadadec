// Lets a test in any language call the mock's methods, with JSON each way.

import { createInterface } from 'node:readline'
import { show } from '../codec/describe.js'
import { messageOf } from '../common/message-of.js'
import type { MockCluster } from '../mock/mock-cluster.js'
import type { RecordedRequest } from '../target/request-log.js'
import { findApi, type OutputFlags } from './arguments.js'
import { bodyJson } from './body-json.js'
import { mapLazily } from './json-writer.js'
import { printJson } from './output.js'
import { injectionOf } from './target-flags.js'

type Control = (mock: MockCluster, args: unknown[], flags: OutputFlags) => unknown

const METHODS = [
  'addBroker',
  'advanceTime',
  'cleanLogs',
  'committed',
  'createTopic',
  'expireMember',
  'expireTransaction',
  'group',
  'issueCertificate',
  'moveCoordinator',
  'moveLeader',
  'produce',
  'records',
  'removeBroker',
  'reset',
  'startBroker',
  'stopBroker',
  'truncateLog',
  'waitForRecords',
] as const satisfies readonly (keyof MockCluster)[]

function requestJson(request: RecordedRequest, { secrets }: OutputFlags): object {
  const { apiName, version, correlationId, clientId, nodeId, connectionId, receivedAt, elapsedMs = null } = request
  const json = { apiName, version, correlationId, clientId, nodeId, connectionId, receivedAt, elapsedMs }
  const body = bodyJson(request, 'request', request.body, { secrets })
  try {
    const { response } = request
    return { ...json, body, response: response ? bodyJson(request, 'response', response, { secrets }) : null }
  } catch (error) {
    // A fault that spoiled one response must not hide the other requests.
    return { ...json, body, response: null, responseError: messageOf(error) }
  }
}

function describe({ bootstrapServers, brokers, listeners, ca }: MockCluster): object {
  return { bootstrapServers, brokers, listeners, ca: ca ?? null }
}

const CONTROLS = new Map<string, Control>([
  ...METHODS.map((name): [string, Control] => [name, (mock, args) => Reflect.apply(mock[name], mock, args)]),
  ['clearRequests', ({ requests }) => void (requests.length = 0)],
  ['describe', describe],
  ['errors', ({ errors }) => errors.map(messageOf)],
  ['inject', (mock, [fault]) => void mock.inject(injectionOf(String(fault)))],
  [
    'requests',
    ({ requests }, apiNames, flags) => {
      const apis = apiNames.map((name) => findApi(String(name)))
      const wanted = requests.filter(({ api }) => apis.length === 0 || apis.includes(api))
      return mapLazily(wanted, (request) => requestJson(request, flags))
    },
  ],
  [
    'sentRecords',
    (mock, [topic]) =>
      mock.sentRecords(topic as string | undefined).map(({ request: { connectionId, correlationId }, ...record }) => ({
        ...record,
        request: { connectionId, correlationId },
      })),
  ],
])

export const isControl = (name: string): boolean => CONTROLS.has(name)

/** `readCall` gives the control's name and then its arguments. The answer is for `writeJson`. */
export async function answerCall(
  mock: MockCluster,
  flags: OutputFlags,
  readCall: () => unknown[],
): Promise<{ result: unknown } | { error: string }> {
  try {
    const [name, ...args] = readCall()
    const control = CONTROLS.get(name as string)
    if (control === undefined) throw new Error(`${show(name)} is not one of ${[...CONTROLS.keys()].sort().join(', ')}`)
    return { result: (await control(mock, args, flags)) ?? null }
  } catch (error) {
    return { error: messageOf(error) }
  }
}

function parseLine(line: string): unknown[] {
  const call: unknown = JSON.parse(line)
  if (Array.isArray(call) && call.length > 0) return call
  throw new Error('a line is a list of a method and its arguments, such as ["stopBroker", 1]')
}

/** Settles when stdin ends, so the mock does not outlive a test that was killed. */
export async function controlByStdin(mock: MockCluster, flags: OutputFlags): Promise<void> {
  printJson(describe(mock), true)
  for await (const text of createInterface({ input: process.stdin })) {
    // That takes a byte-order mark too.
    const line = text.trim()
    if (line !== '') printJson(await answerCall(mock, flags, () => parseLine(line)), true)
  }
}
