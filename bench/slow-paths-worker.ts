// Work beside the main paths, each in turns with a yardstick, and with the same work in another checkout.

import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { createRequire } from 'node:module'
import { resolve } from 'node:path'
import { gunzipSync, gzipSync } from 'node:zlib'
import type * as Root from 'kafka-wire'
import type * as Inspect from 'kafka-wire/inspect'
import type * as Node from 'kafka-wire/node'
import type * as Rewrite from 'kafka-wire/rewrite'
import type * as Schemas from 'kafka-wire/schemas'
import type * as Testing from 'kafka-wire/testing'
import { loadZstd } from 'kafka-wire/zstd'
import { figure, printHeading, printRow } from './table.js'
import { inTurns, median, medianRatio } from './timing.js'

type Run = () => unknown
type Row = [title: string, run: Run, yardstickTitle: string, yardstick: Run]

const TURNS = 5
const TOPIC = 'orders'

const times = <Item>(count: number, make: (index: number) => Item): Item[] =>
  Array.from({ length: count }, (_, index) => make(index))

/** Code inside a checkout finds that checkout by the package's name. */
const loaderOf = (checkout: string): NodeJS.Require => createRequire(resolve(checkout, 'package.json'))

function growthRow(title: string, count: number, atSize: (count: number) => Run): Row {
  return [title, atSize(count), 'A tenth as many', atSize(count / 10)]
}

function jsonRows(load: NodeJS.Require): Row[] {
  const { toJson, fromJson } = load('kafka-wire/inspect') as typeof Inspect
  const { request } = (load('kafka-wire/schemas') as typeof Schemas).Produce
  const records = randomBytes(1 << 20)
  const body = { topicData: [{ name: TOPIC, partitionData: [{ records }] }] }
  const [json, text] = [toJson(request, body), records.toString('base64')]
  return [
    ['`toJson` of 1 MiB', () => toJson(request, body), '`Buffer`', () => records.toString('base64')],
    ['`fromJson` of 1 MiB', () => fromJson(request, json), '`Buffer`', () => Buffer.from(text, 'base64')],
  ]
}

function splitRow(load: NodeJS.Require): Row {
  const { req } = load('kafka-wire') as typeof Root
  const { splitRequest } = load('kafka-wire/rewrite') as typeof Rewrite
  return growthRow('`splitRequest` of a ShareFetch into 1,000 topics', 1000, (count) => {
    const topics = times(count, (index) => ({ name: TOPIC + index, id: randomBytes(16).toString('base64url') }))
    const partitions = topics.map((topic) => ({ topic, partition: 0 }))
    const request = req.shareFetch(1, 'group', { memberId: 'member', sessionEpoch: 0 }, partitions)
    return () => assert.equal(splitRequest(request, ({ topicId }) => topicId).size, count)
  })
}

function mockRows(load: NodeJS.Require): Row[] {
  const { req } = load('kafka-wire') as typeof Root
  const { connect } = load('kafka-wire/node') as typeof Node
  const { MockCluster } = load('kafka-wire/testing') as typeof Testing
  const onNewMock = (use: (mock: Testing.MockCluster) => Promise<void>) => async () => {
    const mock = await MockCluster.start({ topics: { [TOPIC]: 1 }, clock: 'manual' })
    await use(mock).finally(() => mock.close())
  }
  return [
    growthRow('The mock: 300 rounds of `produce` and `waitForRecords`', 300, (count) =>
      onNewMock(async (mock) => {
        for (let round = 1; round <= count; round++) {
          mock.produce(TOPIC, 0, [{ value: 'value' }])
          await mock.waitForRecords(TOPIC, round)
        }
      }),
    ),
    growthRow('The mock: 30,000 such rounds with `fromOffset`', 30_000, (count) =>
      onNewMock(async (mock) => {
        for (let round = 1; round <= count; round++) {
          const fromOffset = mock.produce(TOPIC, 0, [{ value: 'value' }])
          await mock.waitForRecords(TOPIC, 1, { partition: 0, fromOffset })
        }
      }),
    ),
    growthRow('The mock: ListOffsets by time for each of 2,000 batches', 2000, (count) =>
      onNewMock(async (mock) => {
        const timestamps = times(count, (index) => Date.now() + index)
        for (const timestamp of timestamps) mock.produce(TOPIC, 0, [{ timestamp }])
        const driver = await connect(mock.brokers[0])
        await Promise.all(timestamps.map((time) => driver.request(req.listOffsets(7, TOPIC, 0, time))))
        await driver.close()
      }),
    ),
  ]
}

function errorRows(load: NodeJS.Require): Row[] {
  const { ErrorCode, decodeResponse, encodeResponse, req, rsp } = load('kafka-wire') as typeof Root
  const { errorResponse } = load('kafka-wire/inspect') as typeof Inspect
  const entries = times(1000, (partition) => ({ topic: TOPIC, partition, offset: 0 }))
  const request = { ...req.fetchMany(12, entries), correlationId: 1 }
  const [failed, empty] = [ErrorCode.NOT_LEADER_OR_FOLLOWER, ErrorCode.NONE].map((errorCode) => {
    const partitions = entries.map(({ partition }) => ({ partitionIndex: partition, errorCode }))
    return decodeResponse(request, encodeResponse(request, { responses: [{ topic: TOPIC, partitions }] })).body
  })
  const yardstick = ['`rsp.fetched` of empty partitions', () => rsp.fetched(request, empty)] as const
  return [
    ['`rsp.fetched` of 1,000 partitions with errors', () => rsp.fetched(request, failed), ...yardstick],
    ['`rsp.errors` of the same', () => rsp.errors(request, failed), ...yardstick],
    ['`errorResponse` of the same', () => errorResponse(request, ErrorCode.NOT_LEADER_OR_FOLLOWER), ...yardstick],
  ]
}

function gzipRows(load: NodeJS.Require): Row[] {
  const { decodeBatches, encodeBatch } = load('kafka-wire') as typeof Root
  return [1, 100].flatMap((count): Row[] => {
    const records = times(count, (id) => ({ value: JSON.stringify({ id, text: randomBytes(40).toString('hex') }) }))
    const write = (): Uint8Array => encodeBatch(records, { compression: 'gzip' })
    const [batch, plain] = [write(), encodeBatch(records)]
    const zipped = gzipSync(plain)
    return [
      [`Write a gzip batch of ${count}`, write, "Node's zlib alone", () => gzipSync(plain)],
      [`Read a gzip batch of ${count}`, () => decodeBatches(batch), "Node's zlib alone", () => gunzipSync(zipped)],
    ]
  })
}

const zstd = await loadZstd()

function zstdRow(load: NodeJS.Require): Row {
  const { decodeBatches, encodeBatch } = load('kafka-wire') as typeof Root
  const records = times(1000, (id) => ({
    value: JSON.stringify({ id, user: (id * 7919) % 1e5, action: 'checkout', item: `sku-${(id * id) % 9973}` }),
  }))
  const [batch, plain] = [encodeBatch(records, { compression: zstd }), encodeBatch(records)]
  return ['Read a zstd batch of 1,000', () => decodeBatches(batch), 'The same uncompressed', () => decodeBatches(plain)]
}

function commandRows(checkout: string): Row[] {
  const node = (args: string[]) => () => execFileSync(process.execPath, args)
  return ['--version', '--help', 'describe Fetch'].map((args) => [
    `\`kafka-wire ${args}\``,
    node([resolve(checkout, 'dist/cli/main.js'), ...args.split(' ')]),
    'Node alone',
    node(['-e', '0']),
  ])
}

const isPortable = process.execArgv.includes('--conditions=kafka-wire-portable')

function rowsOf(checkout: string): Row[] {
  const load = loaderOf(checkout)
  return isPortable
    ? [...jsonRows(load), ...gzipRows(load), zstdRow(load)]
    : [...jsonRows(load), splitRow(load), ...mockRows(load), ...errorRows(load), ...commandRows(checkout)]
}

const baseline = process.argv[2] ? rowsOf(process.argv[2]) : undefined
printHeading([
  isPortable ? 'On the portable path' : 'On Node',
  'ms',
  'Yardstick',
  'Times its time',
  ...(baseline ? ['Times as fast as the baseline'] : []),
])
for (const [index, [title, run, yardstickTitle, yardstick]] of rowsOf('.').entries()) {
  // A baseline may lack that option.
  const earlier = baseline && !title.includes('fromOffset') ? [baseline[index][1]] : []
  const [ours, ...others] = await inTurns([run, yardstick, ...earlier], TURNS)
  const ratios = [medianRatio(ours, others[0]), ...others.slice(1).map((times) => medianRatio(times, ours))]
  printRow([title, figure(median(ours) / 1000), yardstickTitle, ...ratios.map(figure)])
}
