// What writing in one pass must not change.

import { encode, encodeChunks, make, req } from 'kafka-wire'
import { Fetch, Metadata, apis } from 'kafka-wire/schemas'
import { sample } from 'kafka-wire/testing'
import t from 'tap'
import { hex, joined, range, versionsOf } from '../support/bytes.js'
import { refusesValue } from '../support/errors.js'
import { Random } from '../support/random.js'

const ODD_VALUES = [
  ...[undefined, null, -0, 1.5, -1, 2 ** 15, 2 ** 31, 7n, 2n ** 63n, true, 'x', 'é'.repeat(70), '\ud800'],
  ...['00000000-0000-4000-8000-000000000001', 'AAAAAAAAAAAAAAAAAAAAAB', 'AAAAAAAAAAAAAAAAAAAAéA'],
  ...[[], [undefined], [1, '2'], {}, { typo: 1 }, new Map(), new Uint8Array(2000)],
  [new Uint8Array(3), new Uint8Array(1500)],
  [{ tag: 0, data: new Uint8Array(1) }],
  [{ tag: 99, data: new Uint8Array(1200) }],
]

const holdersIn = (value) =>
  Array.isArray(value) || value?.constructor === Object ? [value, ...Object.values(value).flatMap(holdersIn)] : []

function outcomeOf(run) {
  try {
    return hex(run())
  } catch (error) {
    return `${error.code} at ${error.path}`
  }
}

t.test('a body gives the bytes or the error that its checked copy does', async (t) => {
  const random = new Random(1)
  const outcomes = apis.flatMap((api) =>
    versionsOf(api).flatMap((version) =>
      random.list(15, () => {
        const body = sample(api.request, version, random.below(1e6))
        const holder = random.pick(holdersIn(body))
        const key = Array.isArray(holder) ? 0 : random.pick([...Object.keys(holder), 'unknownTags'])
        holder[key] = random.pick(ODD_VALUES)
        const direct = outcomeOf(() => encode('c', 1, { api, version, body }))
        return { direct, copied: outcomeOf(() => joined(...encodeChunks('c', 1, make(api, version, body)))) }
      }),
    ),
  )
  t.strictSame(
    outcomes.filter(({ direct, copied }) => direct !== copied),
    [],
  )
  const errorCount = outcomes.filter(({ direct }) => direct.includes(' at ')).length
  t.ok(errorCount > 1000 && outcomes.length - errorCount > 500, `${errorCount} of ${outcomes.length} are errors`)
})

t.test('a body that changed after it was built is checked, and the next one is whole', async (t) => {
  const request = req.fetch(12, 'a', 0, 0n)
  const before = hex(encode('c', 1, request))
  request.body.topics[0].partitions[0].partition = 'one'
  refusesValue(t, () => encode('c', 1, request), 'topics[0].partitions[0].partition')
  t.equal(hex(encode('c', 1, req.fetch(12, 'a', 0, 0n))), before)
})

t.test('a getter of the body may encode too, even in vain', async (t) => {
  const meddle = (value) => {
    encode('other', 2, req.fetch(12, 'x'.repeat(200), 9, 9n))
    t.throws(() => Fetch.request.encode({ maxWaitMs: 1, rackId: 5 }, 12), { name: 'EncodeError', path: /rackId$/ })
    return value
  }
  const bodyWith = (partition) => ({ clusterId: 'c', topics: [{ name: 'a', partitions: [partition, partition] }] })
  const meddling = {
    get leaderId() {
      return meddle(3)
    },
    isrNodes: Object.defineProperty([1, 2, 3], 1, { get: () => meddle(2) }),
  }
  t.equal(
    hex(Metadata.response.encode(bodyWith(meddling), 12)),
    hex(Metadata.response.encode(bodyWith({ leaderId: 3, isrNodes: [1, 2, 3] }), 12)),
  )
})

t.test('a message of several megabytes, with tags and payloads throughout', async (t) => {
  const random = new Random(2)
  const partitions = range(0, 5000).map((partitionIndex) => ({
    partitionIndex,
    records: random.bytes(random.pick([0, 1023, 1023, 1024])),
    currentLeader: { leaderId: partitionIndex % 2000 === 0 ? 1 : -1, leaderEpoch: -1 },
  }))
  const bytes = Fetch.response.encode({ responses: [{ topic: 'a', partitions }] }, 12)
  const read = Fetch.response.decode(bytes, 12).responses[0].partitions
  const summary = ({ partitionIndex, records, currentLeader }) =>
    `${partitionIndex} ${currentLeader.leaderId} ${hex(records)}`
  t.ok(bytes.length > 3e6 && read.map(summary).join() === partitions.map(summary).join())
})
