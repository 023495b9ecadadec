// Frames that once ended or stalled a process, and honest ones that are as large.
// Usage: node --max-old-space-size=256 cases.js

import {
  BrokerError,
  ErrorCode,
  decodeBatches,
  decodeResponse,
  encode,
  encodeBatch,
  encodeResponse,
  make,
  req,
  rsp,
  stampBatch,
} from 'kafka-wire'
import { connect, listen } from 'kafka-wire/node'
import { DescribeConfigs, JoinGroup, Metadata, OffsetFetch, Produce } from 'kafka-wire/schemas'
import { encodeSubscription } from 'kafka-wire/payloads'
import { mapRecords } from 'kafka-wire/rewrite'
import { handle } from 'kafka-wire/server'
import { MockCluster } from 'kafka-wire/testing'
import { list, produceOf, withHeaders, withZeros } from './batches.js'
import { outcomeOf, report } from './largest.js'

function fetchOf(partitions) {
  const request = req.fetchMany(
    12,
    list(partitions.length, (partition) => ({ topic: 'a', partition, offset: 0 })),
  )
  const responses = [
    { topic: 'a', partitions: partitions.map((records, partitionIndex) => ({ partitionIndex, records })) },
  ]
  return [request, decodeResponse(request, encodeResponse({ ...request, correlationId: 1 }, { responses })).body]
}

const mock = await MockCluster.start({
  topics: { plain: 100, recompressed: { partitions: 100, configs: { 'compression.type': 'lz4' } } },
})
const errors = []
const server = await listen({
  port: 0,
  onEvent: ({ error }) => error && errors.push(error),
  handlers: [
    handle(OffsetFetch, [0, 9], () => {
      throw new BrokerError(ErrorCode.GROUP_AUTHORIZATION_FAILED)
    }),
    handle(Produce, [0, 12], ({ body }) => {
      for (const { records } of body.topicData[0].partitionData)
        mapRecords(records, () => ({ key: 'k' }), { renumber: true })
      return {}
    }),
  ],
})
const reach = async (port, errors) => ({ port, errors, driver: await connect({ host: '127.0.0.1', port }) })
const targets = {
  listen: await reach(server.port, errors),
  mock: await reach(Number(mock.bootstrapServers.split(':')[1]), mock.errors),
}

async function send(name, target, request) {
  const frame = encode('c', 1, request)
  await report(`${name}, to ${target}`, () => outcomeOf(targets[target], frame))
}

async function produceToMock(name, request) {
  await report(`${name}, to mock`, async () => {
    const results = rsp.produced(request, await targets.mock.driver.request(request))
    return results.findLast(({ error }) => error)?.error.message ?? 'answered'
  })
}

const numbers = make(OffsetFetch, 5, { groupId: 'g', topics: [{ name: 'a', partitionIndexes: list(3e6, Number) }] })
for (const target of ['listen', 'mock']) await send('3 million partition numbers', target, numbers)
const resources = list(10_000, () => ({ resourceType: 4, resourceName: '1', configurationKeys: null }))
await send('one broker 10,000 times', 'mock', make(DescribeConfigs, 4, { resources }))
const metadata = encodeSubscription({ topics: list(400_000, () => '') })
const protocols = list(100, (index) => ({ name: `p${index}`, metadata }))
await send(
  '100 large subscriptions',
  'mock',
  make(JoinGroup, 3, { groupId: 'g', sessionTimeoutMs: 9000, protocolType: 'consumer', protocols }),
)

for (const [name, count, records] of [
  ['1.9 million headers', 1, withHeaders(1_900_000)],
  ['100 times 200,000 headers', 100, withHeaders(200_000)],
  ['3 times 250 MiB of zeros', 3, withZeros(250 << 20)],
  ['100 times 60 MiB of zeros', 100, withZeros(60 << 20)],
]) {
  await send(name, 'listen', produceOf('a', count, records))
  await produceToMock(name, produceOf('recompressed', count, records))
  await report(`${name}, in a Fetch`, () => {
    const results = rsp.fetched(...fetchOf(list(count, () => records)))
    return (
      results.find(({ error }) => error)?.error.message ??
      `${results.filter(({ unreadBytes }) => unreadBytes).length} wait`
    )
  })
}
await produceToMock('100 times 30 million headers', produceOf('plain', 100, withHeaders(30e6)))
await report('3.9 million headers', () => decodeBatches(withHeaders(3_900_000)))
const corrupt = fetchOf(list(200_000, () => encodeBatch([{}]).fill(9, -1)))
await report('200,000 corrupt partitions', () => {
  const results = rsp.fetched(...corrupt)
  return `${results.filter(({ error, unreadBytes }) => error || unreadBytes).length} fail or wait`
})
corrupt.length = 0

const small = encodeBatch(list(1000, () => ({ key: 'k', value: '0123456789' })))
const log = Buffer.concat(
  list(Math.floor((50 << 20) / small.length), (index) => {
    const batch = Uint8Array.from(small)
    stampBatch(batch, { baseOffset: index * 1000 })
    return batch
  }),
)
await report('a Fetch of 50 MiB', () => {
  let next = 0n
  for (const { records, error } of rsp.fetchedParts(...fetchOf([log]))) {
    if (error) throw error
    for (const { offset } of records) if (offset === next) next++
  }
  return Number(next) === (log.length / small.length) * 1000 ? 'whole' : `${next} records`
})

for (const topicCount of [200, 200_000]) {
  const partitions = list(200_000 / topicCount, (partitionIndex) => ({
    partitionIndex,
    replicaNodes: [1, 2, 3],
    isrNodes: [1, 2, 3],
  }))
  const request = make(Metadata, 12, { topics: null })
  const frame = encodeResponse(
    { ...request, correlationId: 1 },
    {
      topics: list(topicCount, (index) => ({
        name: `com.example.billing.invoices.v1.${index}`,
        topicId: 'BAAAAAAAAAAAAAAAAAAAAA',
        partitions,
      })),
    },
  )
  await report(
    `Metadata of ${topicCount} topics`,
    () => `${rsp.leaders(request, decodeResponse(request, frame).body).length} partitions`,
  )
}

for (const { driver } of Object.values(targets)) await driver.close()
await Promise.all([mock.close(), server.close()])
