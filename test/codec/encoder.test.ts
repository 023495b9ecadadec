// A body is written in line, or is copied in line or filled, and then written. The three must agree.

import { encode, encodeChunks, encodeResponse, make, req } from 'kafka-wire'
import { ControlledShutdown, Fetch, Metadata, RequestHeader, apis } from 'kafka-wire/schemas'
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

/** A sample of any version, with some fields left out and one value that may be wrong. */
function oddBody(random, message, version) {
  const body = sample(message, random.below(4) > 0 ? version : random.pick(versionsOf(message)), random.below(1e6))
  for (const holder of holdersIn(body).filter((each) => !Array.isArray(each)))
    for (const key of Object.keys(holder)) if (random.below(8) === 0) delete holder[key]
  const holder = random.pick(holdersIn(body))
  holder[Array.isArray(holder) ? 0 : random.pick([...Object.keys(holder), 'unknownTags'])] = random.pick(ODD_VALUES)
  return body
}

t.test('a body gives the bytes or the error that its checked copy does', async (t) => {
  const random = new Random(1)
  // With a response in the place of its request, an API lets `make` check a response too.
  const outcomes = [...apis, ...apis.map((api) => ({ ...api, request: api.response }))].flatMap((api) =>
    versionsOf(api).flatMap((version) =>
      random.list(/^(Produce|Fetch|Metadata|ListOffsets|OffsetCommit|Heartbeat)$/.test(api.name) ? 100 : 25, () => {
        const body = oddBody(random, api.request, version)
        const direct = outcomeOf(() => encode('c', 1, { api, version, body }))
        // Inline code leaves a body with this key to the code that names each field.
        const [copied, filled] = [body, { unknownTags: undefined, ...body }].map((init) =>
          outcomeOf(() => joined(...encodeChunks('c', 1, make(api, version, init)))),
        )
        return { direct, copied, filled }
      }),
    ),
  )
  t.strictSame(
    outcomes.filter(({ direct, copied, filled }) => direct !== filled || copied !== filled),
    [],
  )
  const errorCount = outcomes.filter(({ direct }) => direct.includes(' at ')).length
  t.ok(errorCount > 1000 && outcomes.length - errorCount > 1000, `${errorCount} of ${outcomes.length} are errors`)
})

t.test('a stack trace shows the names of the source', async (t) => {
  t.throws(() => req.fetch(2, 'a', 0, 0n, { sessionId: 1 }), { stack: /VersionChooser.refuse/ })
})

t.test('a body that changed after it was built is checked, and the next one is whole', async (t) => {
  const request = req.fetch(12, 'a', 0, 0n)
  const before = hex(encode('c', 1, request))
  request.body.topics[0].partitions[0].partition = 'one'
  refusesValue(t, () => encode('c', 1, request), 'topics[0].partitions[0].partition')
  t.equal(hex(encode('c', 1, req.fetch(12, 'a', 0, 0n))), before)
})

t.test('a frame has its own client id, whatever was encoded before it', async (t) => {
  const random = new Random(3)
  const clientIds = [null, '', 'a', 'b', 'é', 'x'.repeat(3000)]
  const requests = [
    [req.fetch(12, 'a', 0, 0n), 2],
    [req.fetch(11, 'a'.repeat(2000), 0, 0n), 1],
    [make(Fetch, 12, { clusterId: 'a tagged field with a writer of its own' }), 2],
    [make(ControlledShutdown, 0, { brokerId: 7 }), 0],
  ]
  const others = [
    () => {},
    () => {},
    () => encodeResponse({ api: Fetch, version: 12, correlationId: -1 }, { sessionId: -1 }),
    () => outcomeOf(() => encode(random.pick(clientIds), 1, { api: Fetch, version: 12, body: { rackId: 5 } })),
    () => outcomeOf(() => encode(undefined, 1, requests[0][0])),
  ]
  const cases = clientIds.flatMap((clientId) =>
    requests.map(([request, headerVersion]) => {
      const { api, version, body } = request
      const header = { requestApiKey: api.key, requestApiVersion: version, correlationId: 1, clientId }
      const expected = hex(joined(RequestHeader.encode(header, headerVersion), api.request.encode(body, version)))
      return { clientId, request, expected }
    }),
  )
  const wrong = random
    .list(3000, () => random.pick(cases))
    .filter(({ clientId, request, expected }) => {
      random.pick(others)()
      return hex(encode(clientId, 1, request).subarray(4)) !== expected
    })
  t.equal(wrong.length, 0)
  refusesValue(t, () => encode(undefined, 1, requests[0][0]), 'clientId')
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
