// Runs any consumer through what a broker may send. Its command must print each committed value of the topic `orders`
// on a line, from the start. `--match .` tries every malformed response, where the default is one of each kind.
//
//   npx jiti examples/test-a-client.ts -- node examples/print-values.js {broker}
//   npx jiti examples/test-a-client.ts -- kcat -C -b {broker} -t orders -o beginning -u

import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { parseArgs } from 'node:util'
import { encodeBatch, encodeControlBatch, encodeResponse } from 'kafka-wire'
import { malformed, type MalformedCase } from 'kafka-wire/inspect'
import { Fetch, ListOffsets, Metadata } from 'kafka-wire/schemas'
import { MockCluster } from 'kafka-wire/testing'

const options = { match: { type: 'string' }, 'timeout-ms': { type: 'string', default: '10000' } } as const
const { values: flags, positionals: command } = parseArgs({ options, allowPositionals: true })
if (command.length === 0) throw new Error("give the consumer's command after --, with {broker} for the address")
// After a wrong length, an odd first letter would read as the length of a null, and the record would be legal.
const VALUES = ['pear', 'plum', 'lime', 'date']
const TXN = { producerId: 7, producerEpoch: 0 }

/** `prepare` runs when the log has its first two records, so what it appends comes between those and the rest. */
async function verdictOf(prepare: (mock: MockCluster) => unknown): Promise<string> {
  await using mock = await MockCluster.start({ brokers: 2, topics: { orders: 1 } })
  mock.produce('orders', 0, [{ key: 'k', value: VALUES[0], headers: { h: 'v' } }, { value: VALUES[1] }])
  prepare(mock)
  for (const value of VALUES.slice(2)) mock.produce('orders', 0, [{ value }])
  const [program, ...args] = command.map((word) => word.replaceAll('{broker}', mock.bootstrapServers))
  // In a process group of its own, so that what a script has started ends with it. That takes Linux or macOS.
  const child = spawn(program, args, { stdio: ['ignore', 'pipe', 'ignore'], detached: true })
  const stop = (): unknown => child.exitCode ?? child.signalCode ?? process.kill(-child.pid!, 'SIGKILL')
  const timer = setTimeout(stop, Number(flags['timeout-ms']))
  process.once('exit', stop)
  const read: string[] = []
  createInterface(child.stdout).on('line', (line) => read.push(line) && line === VALUES.at(-1) && stop())
  await once(child, 'close').finally(() => (clearTimeout(timer), process.off('exit', stop)))
  if (read.some((value, index) => VALUES.indexOf(value) <= VALUES.indexOf(read[index - 1]))) return 'READ WRONG RECORDS'
  if (read.length === VALUES.length) return 'read right'
  if (read.some((value, index) => value !== VALUES[index]) || child.exitCode === 0) return 'SKIPPED RECORDS'
  return child.signalCode === 'SIGKILL' ? 'HUNG' : child.signalCode ? 'CRASHED' : 'failed cleanly'
}

/** Appends the batches, and answers each Fetch with only one, so that the client must get past each by itself. */
function oneByOne(mock: MockCluster, ...batches: Uint8Array[]): void {
  for (const batch of batches) mock.produce('orders', 0, batch)
  mock.intercept(Fetch, ({ body }) => void (body.maxBytes = 1))
}

/** Sends the first malformed form of a response that `isWanted`, once. After a wrong size any client may wait. */
function spoil(mock: MockCluster, isWanted: (name: string, bad: MalformedCase) => boolean): void {
  let isSent = false
  for (const api of [Metadata, ListOffsets, Fetch])
    mock.intercept(api, async (request, next) => {
      for (const bad of malformed(encodeResponse(request, await next()), { request }))
        if (!isSent && bad.path !== 'size' && (isSent = isWanted(`${api.name} ${bad.name}`, bad))) return bad.frame
    })
}

const scenarios: Record<string, (mock: MockCluster) => unknown> = {
  'a cut last batch': (mock) =>
    mock.intercept(Fetch, async (request, next) => {
      const body = await next()
      // A broker sends the first batch whole, so only the Fetch from the start is cut.
      const [data] = body.responses[0]?.partitions ?? []
      if (data?.records && request.body.topics[0]?.partitions[0].fetchOffset === 0n)
        data.records = data.records.subarray(0, -5)
      return body
    }),
  'empty batches': (mock) => oneByOne(mock, ...[0, 5].map((lastOffsetDelta) => encodeBatch([], { lastOffsetDelta }))),
  'an aborted transaction': (mock) =>
    oneByOne(
      mock,
      encodeBatch([{ value: 'aborted' }], { ...TXN, firstSequence: 0, transactional: true }),
      encodeControlBatch('abort', TXN),
    ),
  'a leader move': (mock) => {
    oneByOne(mock)
    mock.intercept(Fetch, (_, next) => next().finally(() => mock.moveLeader('orders', 0, 2)))
  },
}

process.on('SIGINT', () => process.exit(130))
// The cases depend on the versions that the client asks for, so a run with no fault finds them.
const cases = new Map<string, string>()
const plain = await verdictOf((mock) => spoil(mock, (name, { kind }) => !cases.set(flags.match ? name : kind, name)))
if (plain !== 'read right') throw new Error(`with no fault, the verdict is "${plain}": check the command`)
for (const name of cases.values()) scenarios[name] = (mock) => spoil(mock, (other) => other === name)
for (const [name, prepare] of Object.entries(scenarios)) {
  if (!new RegExp(flags.match ?? '').test(name)) continue
  const verdict = await verdictOf(prepare)
  console.log(`${verdict.padEnd(19)} ${name}`)
  if (verdict !== 'read right' && verdict !== 'failed cleanly') process.exitCode = 1
}
