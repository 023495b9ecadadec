import { encodeBatch, req, rsp } from 'kafka-wire'
import t from 'tap'
import { joined } from '../support/bytes.js'
import { thrown } from '../support/errors.js'
import { answer, withCodes } from '../support/exchange.js'
import { marker } from '../support/records.js'
import { ORDERS, TOPIC_ID } from '../support/versions.js'

const read = (reader, request, init) => withCodes(reader(request, answer(request, init)))
const PARTITION = { topic: ORDERS, partition: 3 }

t.test("a group's error reaches each partition that was asked for", async (t) => {
  for (const [version, init] of [
    [7, { errorCode: 16 }],
    [10, { groups: [{ groupId: 'g', errorCode: 16 }] }],
  ]) {
    t.hasStrict(read(rsp.committed, req.offsetFetch(version, 'g', [PARTITION]), init), [
      { topic: 'orders', partition: 3, error: 16, offset: -1n },
    ])
    t.equal(thrown(() => read(rsp.committed, req.offsetFetch(version, 'g', 'all'), init)).errorCode, 16)
  }
  t.equal(thrown(() => read(rsp.committed, req.offsetFetch(8, 'g', 'all'), {})).code, 'UNEXPECTED_RESPONSE')
  t.equal(thrown(() => read(rsp.partitions, req.offsetDelete(0, 'g', [PARTITION]), { errorCode: 69 })).errorCode, 69)
  const leaving = req.leaveGroup(3, 'g', [{ memberId: 'a' }, { memberId: 'b' }])
  t.hasStrict(read(rsp.left, leaving, { errorCode: 16 }), [
    { memberId: 'a', error: 16 },
    { memberId: 'b', error: 16 },
  ])
})

t.test('shareFetched shows only what was acquired', async (t) => {
  const request = req.shareFetch(1, 'g', { memberId: 'm', sessionEpoch: 0 }, [PARTITION])
  const acquiredRecords = [
    { firstOffset: 3, lastOffset: 4, deliveryCount: 1 },
    { firstOffset: 1, lastOffset: 1, deliveryCount: 2 },
  ]
  const partitions = [
    {
      partitionIndex: 3,
      records: joined(encodeBatch([{}, {}, {}, {}]), marker('commit', 4)),
      acquiredRecords,
      acknowledgeErrorCode: 121,
    },
    { partitionIndex: 4, records: new Uint8Array(0), errorCode: 6, currentLeader: { leaderId: 2, leaderEpoch: 5 } },
  ]
  const init = { responses: [{ topicId: TOPIC_ID, partitions }] }
  const [first, second] = read(rsp.shareFetched, request, init)
  t.strictSame(
    first.records.map(({ offset, deliveryCount }) => [offset, deliveryCount]),
    [
      [1n, 2],
      [3n, 1],
    ],
  )
  t.strictSame([first.topic, first.acknowledgeError.errorCode, first.newLeader], ['orders', 121, undefined])
  t.hasStrict(second, { error: 6, newLeader: { nodeId: 2, leaderEpoch: 5 } })
  t.equal(read(rsp.errors, request, init)[0].topic, 'orders')
  t.equal(thrown(() => read(rsp.shareFetched, request, { errorCode: 122 })).errorCode, 122)
})

t.test('byLeader', async (t) => {
  const [one, two] = [1, 2].map((nodeId) => ({ nodeId, host: 'h', port: nodeId }))
  const leaders = [one, two, one, null].map((leader, partition) => ({ topic: 'orders', partition, leader }))
  const groups = rsp.byLeader(
    leaders,
    [0, 1, 2, 3, 4].map((partition) => ({ topic: partition % 2 ? 'orders' : ORDERS, partition })),
  )
  t.strictSame(
    groups.map(({ leader, partitions }) => [leader, partitions.map(({ partition }) => partition)]),
    [
      [one, [0, 2]],
      [two, [1]],
      [null, [3, 4]],
    ],
  )
})
