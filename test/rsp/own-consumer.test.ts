import { FetchSession, encodeBatch, req, rsp, stampBatch } from 'kafka-wire'
import t from 'tap'
import { joined, range } from '../support/bytes.js'
import { refusesValue, thrown } from '../support/errors.js'
import { answer, withCodes } from '../support/exchange.js'
import { offsetsOf } from '../support/scripted-cluster.js'
import { ORDERS, TOPIC_ID } from '../support/versions.js'

function batchAt(baseOffset, partitionLeaderEpoch = 0, value = 'v', compression = 'none') {
  const batch = encodeBatch([{ value }], { baseOffset, compression })
  stampBatch(batch, { partitionLeaderEpoch })
  return batch
}
const large = (baseOffset) => batchAt(baseOffset, 0, new Uint8Array(1000), 'gzip')

function fetched(partition, options, offset = 0) {
  const request = req.fetch(12, 'orders', 0, offset)
  return rsp.fetched(
    request,
    answer(request, { responses: [{ topic: 'orders', partitions: [partition] }] }),
    options,
  )[0]
}

t.test('the epochs of a Fetch', async (t) => {
  t.hasStrict(fetched({ records: joined(batchAt(0, 2), batchAt(1, 5)) }), { lastBatchEpoch: 5 })
  t.notOk('lastBatchEpoch' in fetched({ records: batchAt(0, 2) }, {}, 1), 'not of a batch before the fetch offset')
  t.strictSame(fetched({ divergingEpoch: { epoch: 1, endOffset: 3 } }).divergingEpoch, { epoch: 1, endOffset: 3n })
  t.notOk('divergingEpoch' in fetched({}))
  refusesValue(t, () => req.fetch(11, 'orders', 0, 0, { lastFetchedEpoch: 1 }), 'lastFetchedEpoch', /v12/)
  refusesValue(
    t,
    () => req.fetch(12, 'orders', 0, 0, { lastFetchedEpoch: '1' }),
    'topics[0].partitions[0].lastFetchedEpoch',
  )

  const session = new FetchSession()
  const sentBy = (lastFetchedEpoch) => {
    const request = session.request(12, [{ topic: 'orders', partition: 0, offset: 0, lastFetchedEpoch }])
    session.read(request, answer(request, { sessionId: 1 }))
    return request.body.topics[0]?.partitions[0].lastFetchedEpoch
  }
  t.strictSame([1, 1, 0].map(sentBy), [1, undefined, 0], 'a session sends a change')
})

t.test('the batches before a bad one are given', async (t) => {
  const good = [batchAt(0), batchAt(1)]
  const { records, nextOffset, error } = fetched({ records: joined(...good, batchAt(2).fill(1, -1), batchAt(20)) })
  t.strictSame([offsetsOf(records), nextOffset, error.errorName], [[0, 1], 2n, 'CORRUPT_MESSAGE'])

  const manyHeaders = encodeBatch([{ headers: Array(10).fill({ key: '', value: '' }) }], { baseOffset: 2 })
  for (const [bad, options, limit] of [
    [large(2), { maxDecompressedBytes: 500 }, /maxDecompressedBytes, which is 500/],
    [manyHeaders, { maxElements: 9 }, /maxElements, which is 9/],
  ]) {
    const first = fetched({ records: joined(...good, bad) }, options)
    t.strictSame([offsetsOf(first.records), first.nextOffset, first.error], [[0, 1], 2n, null])
    t.match(fetched({ records: bad }, options, 2).error, { errorName: 'RECORD_LIST_TOO_LARGE', message: limit })
  }
})

t.test('batches that pass a limit only together block no partition', async (t) => {
  for (const options of [{ maxDecompressedBytes: 2500 }, { maxElements: 5 }]) {
    const { records, nextOffset, error, unreadBytes } = fetched({ records: joined(...range(0, 2).map(large)) }, options)
    t.strictSame([offsetsOf(records), nextOffset, error, unreadBytes], [[0, 1], 2n, null, large(2).length])

    // Each always has more, and any one could spend the limit.
    let wanted = range(0, 7).map((partition) => ({ topic: 'orders', partition, offset: 0n }))
    for (const _ of range(1, 100)) {
      const request = req.fetchMany(12, wanted)
      const partitions = wanted.map(({ partition, offset }) => ({
        partitionIndex: partition,
        records: [0n, 1n, 2n].map((step) => large(offset + step)),
      }))
      const results = rsp.fetched(request, answer(request, { responses: [{ topic: 'orders', partitions }] }), options)
      if (results.some(({ error }) => error)) t.fail('a partition that must wait has an error')
      wanted = results.map((result) => ({ ...result, offset: result.nextOffset }))
    }
    t.ok(
      wanted.every(({ offset }) => offset > 0n),
      `${wanted.map(({ offset }) => offset)}`,
    )
  }
})

t.test('a share group acknowledges nothing that was not read', async (t) => {
  const request = req.shareFetch(1, 'g', { memberId: 'm', sessionEpoch: 0 }, [{ topic: ORDERS, partition: 0 }])
  const acquiredRecords = [{ firstOffset: 0, lastOffset: 2, deliveryCount: 1 }]
  const body = answer(request, {
    responses: [{ topicId: TOPIC_ID, partitions: [{ records: range(0, 2).map(large), acquiredRecords }] }],
  })
  const [{ error, records, acquired, unread }] = rsp.shareFetched(request, body, { maxDecompressedBytes: 2500 })
  t.strictSame([error, offsetsOf(records)], [null, [0, 1]])
  t.strictSame(
    [...acquired, ...unread].map(({ firstOffset, lastOffset }) => [firstOffset, lastOffset]),
    [
      [0n, 1n],
      [2n, 2n],
    ],
  )
})

t.test('a partition that OffsetFetch leaves out has no offset', async (t) => {
  const request = req.offsetFetch(
    5,
    'billing',
    [0, 1].map((partition) => ({ topic: 'orders', partition })),
  )
  const body = answer(request, { topics: [{ name: 'orders', partitions: [{ committedOffset: 4 }] }] })
  t.strictSame(
    withCodes(rsp.committed(request, body)).map(({ partition, offset, error }) => [partition, offset, error]),
    [
      [0, 4n, null],
      [1, -1n, null],
    ],
  )
})

t.test('the assignment of a heartbeat', async (t) => {
  const member = { memberId: 'm', memberEpoch: 0 }
  for (const build of [req.consumerGroupHeartbeat, req.shareGroupHeartbeat]) {
    const assigned = (init, topics, leaders) => {
      const request = build(1, 'g', member, { topics })
      return rsp.assigned(request, answer(request, init), leaders)
    }
    const assignment = { topicPartitions: [{ topicId: TOPIC_ID, partitions: [2, 0] }] }
    t.strictSame(assigned({ memberEpoch: 1, heartbeatIntervalMs: 5, assignment }, [ORDERS]), {
      memberId: 'm',
      memberEpoch: 1,
      heartbeatIntervalMs: 5,
      partitions: [2, 0].map((partition) => ({ topic: 'orders', topicId: TOPIC_ID, partition })),
    })
    t.equal(
      assigned({ assignment }, ['orders'], [{ topic: 'orders', topicId: TOPIC_ID }]).partitions[0].topic,
      'orders',
    )
    const [unnamed] = assigned({ assignment }).partitions
    t.equal(
      req.fetchMany(16, [{ ...unnamed, offset: 0 }]).body.topics[0].topicId,
      TOPIC_ID,
      'with no name it goes by id',
    )
    t.strictSame([assigned({}).partitions, assigned({ assignment: {} }).partitions], [null, []])
    t.equal(thrown(() => assigned({ errorCode: 110 })).errorName, 'FENCED_MEMBER_EPOCH')
  }
})
