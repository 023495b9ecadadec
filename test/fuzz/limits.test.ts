import { execFileSync } from 'node:child_process'
import {
  RecordCursor,
  decodeBatches,
  decodeRequest,
  decodeResponse,
  encode,
  encodeBatch,
  encodeResponse,
  req,
  rsp,
  scanBatches,
} from 'kafka-wire'
import { open } from 'kafka-wire/conn'
import { explain } from 'kafka-wire/inspect'
import { Metadata } from 'kafka-wire/schemas'
import t from 'tap'
import { joined } from '../support/bytes.js'
import { refusesBytes } from '../support/errors.js'
import { plain } from '../support/plain.js'
import { memoryTransport, rejection } from '../support/servers.js'

const PATHS = {
  "Node's own parts": [],
  'the portable path': ['--conditions=kafka-wire-portable', '--import=./test/support/forbid-wasm.js'],
}
const NOT_BY_A_LIMIT = {
  'an array of 2^31 - 1': 'TRUNCATED',
  'a compact array of 2^31': 'TRUNCATED',
  '2^31 tags': 'TRUNCATED',
  '2^31 - 1 records': 'MALFORMED',
  'zstd of tiny blocks in a large window': 'MALFORMED',
}

// A second is the promise. It is counted in processor time, which other work on the machine does not lengthen.
for (const [path, flags] of Object.entries(PATHS)) {
  t.test(`under a heap of 256 MB, on ${path}`, async (t) => {
    const results = JSON.parse(
      execFileSync(...plain(process.execPath, '--max-old-space-size=256', ...flags, 'test/fuzz/refusals.js')),
    )
    for (const [name, { code, ms }] of Object.entries(results))
      t.strictSame(
        [code, ms < 1000],
        [NOT_BY_A_LIMIT[name] ?? 'LIMIT_EXCEEDED', true],
        `${name} is refused, in ${ms} ms`,
      )
  })
}

t.test('maxElements counts the items and tags of a whole message', async (t) => {
  const asked = { api: Metadata, version: 12, correlationId: 1 }
  const body = {
    topics: [{ partitions: [{ replicaNodes: [1, 2, 3] }, {}] }, { unknownTags: [{ tag: 9, data: new Uint8Array() }] }],
  }
  const frame = encodeResponse(asked, body)
  t.ok(decodeResponse(asked, frame, { maxElements: 5 }))
  refusesBytes(
    t,
    () => decodeResponse(asked, frame, { maxElements: 4 }),
    'topics[1].(tags)',
    /maxElements, which is 4/,
    { code: 'LIMIT_EXCEEDED' },
  )
  refusesBytes(
    t,
    () => Metadata.response.decode(Metadata.response.encode(body, 12), 12, { maxElements: 3 }),
    'topics[0].partitions',
  )
  const request = encode('c', 1, req.metadata(12, ['a', 'b']))
  refusesBytes(t, () => decodeRequest(request, { maxElements: 1 }), 'topics')
  t.equal([request, request].map(decodeRequest).length, 2, 'an index is not taken for options')
  t.throws(() => decodeRequest(request, { maxElement: 1 }), /did you mean/)
  t.match(explain(frame, asked, { maxElements: 4 }), { length: 5, 4: { error: { code: 'LIMIT_EXCEEDED' } } })

  const driver = await open(
    memoryTransport(({ body: { topics } }) => ({ topics: Array(topics.length * 200).fill({}) })),
    { maxElements: 300 },
  )
  t.match(await rejection(driver.request(req.metadata(12, ['a', 'b']))), { code: 'LIMIT_EXCEEDED' })
  t.ok(await driver.request(req.metadata(12, ['a'])), 'on a connection, each response has its own count')
  await driver.close()
})

t.test('and the batches, records and headers of a whole call', async (t) => {
  const batch = encodeBatch([{ headers: { a: '', b: '' } }, {}])
  const two = joined(batch, batch)
  t.equal(decodeBatches(two, { maxElements: 10 }).batches.length, 2)
  refusesBytes(t, () => decodeBatches(two, { maxElements: 9 }), 'batches[1]', /maxElements/)
  refusesBytes(t, () => scanBatches(two, { maxElements: 1 }), 'batches[1]', /maxElements/)
  t.equal([two, two].map(scanBatches).length, 2)

  const request = req.fetchMany(
    12,
    [0, 1].map((partition) => ({ topic: 'a', partition, offset: 0 })),
  )
  const frame = encodeResponse(
    { ...request, correlationId: 1 },
    { responses: [{ topic: 'a', partitions: [0, 1].map((partitionIndex) => ({ partitionIndex, records: batch })) }] },
  )
  t.strictSame(
    rsp
      .fetched(request, decodeResponse(request, frame).body, { maxElements: 9 })
      .map(({ error, unreadBytes }) => [error, unreadBytes]),
    [
      [null, undefined],
      [null, batch.length],
    ],
  )

  const headerCounts = (maxElements) => {
    const [cursor, counts] = [new RecordCursor(two, { maxElements }), []]
    while (cursor.next()) counts.push(cursor.headers.length)
    return counts
  }
  t.strictSame(headerCounts(2), [2, 0, 2, 0], "a cursor's limit is for one record")
  refusesBytes(t, () => headerCounts(1), 'batches[0]')
})
