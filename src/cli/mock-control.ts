// Lets a test in any language call the mock's methods, with a line of JSON each way.

import { createInterface } from 'node:readline'
import { show } from '../codec/describe.js'
import { messageOf } from '../common/message-of.js'
import type { MockCluster } from '../mock/mock-cluster.js'
import { printJson } from './output.js'
import { injectionOf } from './target-flags.js'

const METHODS = [
  'addBroker',
  'advanceTime',
  'cleanLogs',
  'committed',
  'createTopic',
  'expireMember',
  'expireTransaction',
  'group',
  'inject',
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

function call(mock: MockCluster, line: string): unknown {
  const parsed: unknown = JSON.parse(line)
  const [given, ...args] = Array.isArray(parsed) ? (parsed as unknown[]) : []
  const name = METHODS.find((method) => method === given)
  if (given === undefined) throw new Error('a line is a list of a method and its arguments, such as ["stopBroker", 1]')
  if (name === undefined) throw new Error(`${show(given)} is not one of ${METHODS.join(', ')}`)
  return name === 'inject' ? void mock.inject(injectionOf(String(args[0]))) : Reflect.apply(mock[name], mock, args)
}

/** Settles when stdin ends, so the mock does not outlive a test that was killed. */
export async function controlByStdin(mock: MockCluster): Promise<void> {
  const { bootstrapServers, brokers, ca = null } = mock
  printJson({ bootstrapServers, brokers, ca }, true)
  for await (const text of createInterface({ input: process.stdin })) {
    // That takes a byte-order mark too.
    const line = text.trim()
    if (line === '') continue
    try {
      printJson({ result: (await call(mock, line)) ?? null }, true)
    } catch (error) {
      printJson({ error: messageOf(error) }, true)
    }
  }
}
