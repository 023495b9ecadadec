import { encodeBatch, req, rsp } from 'kafka-wire'
import t from 'tap'
import { joined, range } from '../support/bytes.js'
import { refusesValue, thrown } from '../support/errors.js'
import { answer, withCodes } from '../support/exchange.js'
import { emptied, marker, txnData, writable } from '../support/records.js'
import { ORDERS, TOPIC_ID } from '../support/versions.js'

const batchOf = (first, last, options) =>
  encodeBatch(
    range(first, last).map((offset) => ({ offset, value: 'v'.repeat(50) })),
    options,
  )

function fetch(offset, batches, { aborted = [], version = 12, ...options } = {}) {
  const request = req.fetch(version, 'orders', 0, offset, options)
  const abortedTransactions = aborted.map(([producerId, firstOffset]) => ({ producerId, firstOffset }))
  const partitions = [{ records: joined(...batches), abortedTransactions }]
  const [result] = rsp.fetched(request, answer(request, { responses: [{ topic: 'orders', partitions }] }))
  return { seen: result.records.map((record) => Number(record.offset)), next: Number(result.nextOffset) }
}

t.test('the position', async (t) => {
  t.strictSame(fetch(3, [batchOf(0, 4)]), { seen: [3, 4], next: 5 }, 'records before the fetch offset are hidden')
  t.strictSame(fetch(3, [batchOf(0, 4, { magic: 1, compression: 'gzip' })], { version: 2 }), { seen: [3, 4], next: 5 })
  t.strictSame(
    fetch(0, [batchOf(0, 1), batchOf(2, 3).subarray(0, -1)]),
    { seen: [0, 1], next: 2 },
    'it stops at a cut-off batch',
  )
  t.strictSame(fetch(12, [emptied(batchOf(10, 14))]), { seen: [], next: 15 })
  t.strictSame(fetch(7, []), { seen: [], next: 7 })
  t.strictSame(fetch(7, [batchOf(0, 4)]), { seen: [], next: 7 }, 'it never goes back')
  t.strictSame(
    fetch(0, [batchOf(0, 0, { compression: writable('zstd') })], { version: 4 }).seen,
    [0],
    'zstd at any version',
  )
})

t.test('transactions', async (t) => {
  const log = [txnData(1), marker('commit', 2), txnData(3), marker('abort', 4), txnData(5), marker('commit', 6)]
  const aborted = [[7, 3]]
  t.strictSame(fetch(0, log, { aborted }), { seen: [1, 5], next: 7 })
  t.strictSame(fetch(0, log, { aborted, isolationLevel: 'read_uncommitted' }), { seen: [1, 3, 5], next: 7 })
  t.strictSame(fetch(0, log).seen, [1, 3, 5], 'an unlisted marker is ignored')
  t.strictSame(fetch(4, log.slice(3), { aborted }).seen, [5], 'an abort that began before the fetch')

  const untilAbort = [
    txnData(3),
    marker('commit', 4),
    txnData(5),
    emptied(marker('abort', 6)),
    txnData(7),
    marker('abort', 8),
    txnData(9),
  ]
  t.strictSame(fetch(0, untilAbort, { aborted }), { seen: [9], next: 10 }, 'only an abort marker ends an abort')
  const lookalike = encodeBatch([{ key: Uint8Array.of(0, 0, 0, 0), offset: 4 }], {
    producerId: 7,
    producerEpoch: 0,
    firstSequence: 0,
  })
  t.strictSame(
    fetch(0, [txnData(3), lookalike, txnData(5)], { aborted }).seen,
    [4],
    'a marker is known by the control bit',
  )

  const interleaved = [
    txnData(0, 7),
    txnData(1, 8),
    txnData(2, 9),
    marker('abort', 3, 8),
    txnData(4, 8),
    txnData(5, 7),
    marker('abort', 6, 7),
    txnData(7, 7),
  ]
  t.strictSame(
    fetch(0, interleaved, {
      aborted: [
        [7, 7],
        [8, 1],
        [7, 0],
      ],
    }).seen,
    [2, 4],
    'the list may be in any order',
  )
})

t.test('a partition fails alone', async (t) => {
  const request = req.fetchMany(
    16,
    range(0, 3).map((partition) => ({ topic: ORDERS, partition, offset: 5 })),
  )
  const corrupt = batchOf(5, 6)
  corrupt[70] ^= 1
  const body = answer(request, {
    responses: [
      {
        topicId: TOPIC_ID,
        partitions: [
          { partitionIndex: 0, records: corrupt },
          { partitionIndex: 1, records: batchOf(5, 6, { compression: 'gzip' }), highWatermark: 9 },
          { partitionIndex: 2, errorCode: 6, currentLeader: { leaderId: 2, leaderEpoch: 8 } },
          { partitionIndex: 3, records: batchOf(5, 6, { compression: 'gzip' }) },
        ],
      },
    ],
    nodeEndpoints: [{ nodeId: 2, host: 'b', port: 9092 }],
  })
  const results = rsp.fetched(request, body)
  t.hasStrict(withCodes(results), [
    { topic: 'orders', partition: 0, error: 2, nextOffset: 5n },
    { topic: 'orders', partition: 1, error: null, nextOffset: 7n, highWatermark: 9n },
    {
      topic: 'orders',
      partition: 2,
      error: 6,
      nextOffset: 5n,
      newLeader: { nodeId: 2, host: 'b', port: 9092, leaderEpoch: 8 },
    },
    { topic: 'orders', partition: 3, error: null, nextOffset: 7n },
  ])
  t.equal(results[0].error.cause.code, 'BAD_CRC')
  t.match(results[0].error.message, /'orders' partition 0: batches\[0\].crc.*at byte 17/)
  t.equal(rsp.fetched(request, body, { checkCrc: false })[0].records.length, 2)
  const last = rsp.fetched(request, body, { maxDecompressedBytes: 150 }).at(-1)
  t.strictSame([last.error, last.records, last.unreadBytes > 0], [null, [], true], 'the partitions share one budget')
})

t.test('an error of the whole response reaches each partition', async (t) => {
  const request = req.fetch(12, 'orders', 4, 5)
  t.hasStrict(withCodes(rsp.fetched(request, answer(request, { errorCode: 70 }))), [
    { topic: 'orders', partition: 4, error: 70, nextOffset: 5n },
  ])
})

t.test('a response that does not fit the request', async (t) => {
  const request = req.fetch(12, 'orders', 0, 5)
  const body = answer(request, { responses: [{ topic: 'other', partitions: [{}] }] })
  t.equal(thrown(() => rsp.fetched(request, body)).code, 'UNEXPECTED_RESPONSE')
  refusesValue(t, () => rsp.fetched(request, { correlationId: 1, body }), 'body', /`body`/)
  refusesValue(t, () => rsp.fetched(req.metadata(1, []), body), 'request', /reads Fetch, and got Metadata/)
})
