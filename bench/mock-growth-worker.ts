// The mock's time at ten times the work, its heap beside its caps, and the real time of timeouts on the manual clock.

import assert from 'node:assert/strict'
import { encodeBatch, make, req, rsp } from 'kafka-wire'
import type { Driver } from 'kafka-wire/conn'
import { connect } from 'kafka-wire/node'
import { ConsumerGroupHeartbeat, Fetch, Produce } from 'kafka-wire/schemas'
import { MockCluster, type MockClusterOptions } from 'kafka-wire/testing'
import { figure, printHeading, printRow } from './table.js'
import { median } from './timing.js'

type Work = (mock: MockCluster, driver: Driver, size: number) => Promise<unknown>

const MIB = 1 << 20
const range = (length: number): number[] => [...Array(length).keys()]
const BATCH = encodeBatch([{ value: 'v' }])

async function withMock<Result>(
  options: MockClusterOptions,
  use: (mock: MockCluster, driver: Driver) => Promise<Result>,
): Promise<Result> {
  const mock = await MockCluster.start({ clock: 'manual', topics: { one: 1 }, ...options })
  const driver = await connect(mock.bootstrapServers)
  return use(mock, driver).finally(() => driver.close().then(() => mock.close()))
}

async function produceToAll(driver: Driver, name: string, partitions: number): Promise<void> {
  const partitionData = range(partitions).map((index) => ({ index, records: BATCH }))
  const request = make(Produce, 9, { acks: 1, topicData: [{ name, partitionData }] })
  rsp.check(request, (await driver.request(request))!)
}

function fetchAll(driver: Driver, topic: string, count: number): Promise<unknown> {
  const partitions = range(count).map((partition) => ({ partition, partitionMaxBytes: MIB }))
  return driver.request(make(Fetch, 12, { topics: [{ topic, partitions }] }))
}

async function appendMany(driver: Driver, batches: number): Promise<void> {
  for (let sent = 0; sent < batches; sent += 100)
    await Promise.all(range(100).map(() => produceToAll(driver, 'one', 1)))
}

const join = (memberId = ''): ReturnType<typeof req.joinGroup> =>
  req.joinGroup(3, 'group', [{ name: 'range', metadata: new Uint8Array() }], { memberId })

async function joinConsumerGroup(mock: MockCluster, driver: Driver, size: number): Promise<void> {
  mock.createTopic('hundred', 100)
  const member = {
    groupId: 'group',
    rebalanceTimeoutMs: 60_000,
    subscribedTopicNames: ['hundred'],
    topicPartitions: [],
  }
  for (const index of range(size))
    assert.equal(
      (await driver.request(make(ConsumerGroupHeartbeat, 1, { ...member, memberId: `${index}` }))).errorCode,
      0,
    )
}

const GROWTH: [title: string, size: number, work: Work][] = [
  [
    'Partitions: create, write and read each',
    1000,
    async (mock, driver, size) => {
      mock.createTopic('many', size)
      await driver.request(req.metadata(12, ['many']))
      await produceToAll(driver, 'many', size)
      await fetchAll(driver, 'many', size)
    },
  ],
  [
    'Batches: write them while a Fetch waits',
    2000,
    async (mock, driver, size) => {
      const consumer = await connect(mock.bootstrapServers)
      const bytes = size * BATCH.length
      const waiting = consumer.request(
        req.fetch(12, 'one', 0, 0, { minBytes: bytes, maxBytes: bytes, maxWaitMs: 60_000 }),
      )
      await appendMany(driver, size)
      await waiting.then(() => consumer.close())
    },
  ],
  [
    'Members of a classic group: connect, join and sync',
    100,
    async (mock, driver, size) => {
      const { memberId } = await driver.request(join())
      const others = await Promise.all(range(size).map(() => connect(mock.bootstrapServers)))
      const joins = others.map((other) => other.request(join()))
      while (mock.requests.length < 2 * size + 2) await new Promise(setImmediate)
      const members = await Promise.all([driver.request(join(memberId)), ...joins])
      assert.equal(members[0].members.length, size + 1)
      await Promise.all(
        [driver, ...others].map((each, index) => each.request(req.syncGroup(3, 'group', members[index]))),
      )
      await Promise.all(others.map((other) => other.close()))
    },
  ],
  ['Members of a consumer group: join, on 100 partitions', 100, joinConsumerGroup],
  [
    "The same with Kafka's interval between assignments",
    100,
    async (mock, driver, size) => {
      const configs = { 'consumer.assignment.interval.ms': '1000' }
      const request = req.incrementalAlterConfigs(1, [{ type: 'group', name: 'group', configs }])
      rsp.check(request, await driver.request(request))
      await joinConsumerGroup(mock, driver, size)
    },
  ],
]

async function medianMs(work: (mock: MockCluster, driver: Driver) => Promise<unknown>): Promise<number> {
  const times: number[] = []
  for (const _ of range(5)) {
    await withMock({}, async (mock, driver) => {
      const start = performance.now()
      await work(mock, driver)
      times.push(performance.now() - start)
    })
  }
  return median(times)
}

printHeading(["The mock's milliseconds", 'Size', 'At that size', 'At ten times', 'Times the time'])
for (const [title, size, work] of GROWTH) {
  const large = await medianMs((mock, driver) => work(mock, driver, 10 * size))
  const small = await medianMs((mock, driver) => work(mock, driver, size))
  printRow([title, ...[size, small, large, large / small].map(figure)])
}

const TIMEOUTS: Record<string, (mock: MockCluster, driver: Driver) => Promise<void>> = {
  async 'A rebalance that waits out a silent member'(mock, driver) {
    await driver.request(join())
    const second = driver.request(join())
    while (mock.group('group')!.members.length < 2) await new Promise(setImmediate)
    mock.advanceTime(300_000)
    const member = await second
    await driver.request(req.syncGroup(3, 'group', member))
    assert.equal(member.members.length, 1)
  },
  async 'A transaction that times out'(mock, driver) {
    const init = req.initProducerId(4, 'txn')
    const txn = rsp.txn(init, await driver.request(init), { flow: 2 })
    await driver.request(req.produce(12, 'one', 0, [{}], { txn, firstSequence: 0 }))
    mock.advanceTime(900_000)
    assert.notEqual((await driver.request(req.endTxn(5, txn, 'commit'))).errorCode, 0)
  },
}

printHeading(['On the manual clock', 'Real milliseconds'])
for (const [title, work] of Object.entries(TIMEOUTS)) printRow([title, figure(await medianMs(work))])

function usedBytes(): number {
  // The second collection frees the buffers that the first found.
  gc!()
  gc!()
  const { heapUsed, arrayBuffers } = process.memoryUsage()
  return heapUsed + arrayBuffers
}

const FILLS: [title: string, capMib: number, fill: (mock: MockCluster, driver: Driver) => Promise<void>][] = [
  [
    '`maxLogBytes`, with batches of 69 B',
    32,
    async (mock, driver) => {
      mock.createTopic('many', 1000)
      for (const _ of range(Math.floor((32 * MIB) / (1000 * BATCH.length)))) await produceToAll(driver, 'many', 1000)
      mock.requests.length = 0
    },
  ],
  [
    '`requests`, with Fetches of 1,000 partitions',
    64,
    async (_mock, driver) => {
      for (const _ of range(2000)) await fetchAll(driver, 'none', 1000)
    },
  ],
]

printHeading(['Filled past its cap', 'The cap, MiB', 'Heap and buffers, MiB', 'Times the cap'])
for (const [title, capMib, fill] of FILLS) {
  await withMock({ maxLogBytes: capMib * MIB }, async (mock, driver) => {
    const before = usedBytes()
    await fill(mock, driver)
    const usedMib = (usedBytes() - before) / MIB
    printRow([title, ...[capMib, usedMib, usedMib / capMib].map(figure)])
  })
}
