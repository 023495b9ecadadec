import { FetchSession, encodeBatch, req, rsp } from 'kafka-wire'
import t from 'tap'
import { refusesValue, thrown } from '../support/errors.js'
import { answer, withCodes } from '../support/exchange.js'
import { ORDERS, TOPIC_ID, brokerWith } from '../support/versions.js'

const at = (partition, offset, more) => ({ topic: 'orders', partition, offset, ...more })
const listed = (topics) => topics.flatMap(({ partitions }) => partitions.map((entry) => entry.partition ?? entry))

/** Each call makes one exchange, and gives the request's id, epoch, partitions and forgotten partitions. */
function exchanges(version = 12, session = new FetchSession()) {
  return (wanted, response = { sessionId: 9 }) => {
    const request = session.request(version, wanted)
    if (response !== 'lost') session.read(request, answer(request, response))
    const { sessionId, sessionEpoch, topics, forgottenTopicsData } = request.body
    return [sessionId, sessionEpoch, listed(topics), listed(forgottenTopicsData)]
  }
}

t.test('only the difference is sent', async (t) => {
  const exchange = exchanges()
  t.strictSame(exchange([at(0, 0), at(1, 0)]), [0, 0, [0, 1], []])
  t.strictSame(exchange([at(0, 0), at(1, 0)]), [9, 1, [], []])
  t.strictSame(exchange([at(0, 5n), at(1, 0n), at(2, 0)]), [9, 2, [0, 2], []])
  t.strictSame(exchange([at(0, 5, { maxBytes: 7 }), at(2, 0, { leaderEpoch: 1 })]), [9, 3, [0, 2], [1]])
  t.strictSame(exchange([], { sessionId: 9, throttleTimeMs: 500 }), [9, 4, [], [0, 2]])
  t.strictSame(exchange([at(1, 0)]), [9, 5, [1], []], 'an empty throttled response is normal')
})

t.test('it starts over', async (t) => {
  for (const response of [{ sessionId: 0 }, { errorCode: 70 }, { errorCode: 71 }, { errorCode: 106, sessionId: 9 }]) {
    const exchange = exchanges()
    exchange([at(0, 0)])
    exchange([at(0, 0)], response)
    t.strictSame(
      [exchange([at(0, 0)]), exchange([at(0, 0)])],
      [
        [0, 0, [0], []],
        [9, 1, [], []],
      ],
      JSON.stringify(response),
    )
  }
  const exchange = exchanges()
  exchange([at(0, 0)])
  exchange([at(0, 1)], 'lost')
  t.strictSame(
    exchange([at(0, 1)], { sessionId: 10 }),
    [9, 0, [0], []],
    'after a lost response, closing the old session',
  )
  t.strictSame(exchange([at(0, 1)]), [10, 1, [], []])
  t.strictSame(exchanges(6)([at(0, 0)], {}), [0, -1, [0], []], 'v6 has no sessions')
})

t.test('topic ids', async (t) => {
  const exchange = exchanges(brokerWith())
  exchange([at(0, 0, { topic: ORDERS })])
  const recreated = { name: 'orders', id: `B${TOPIC_ID.slice(1)}` }
  t.strictSame(exchange([at(0, 0, { topic: recreated })]), [9, 1, [0], [0]], 'a new id is another topic')
  t.strictSame(exchange([at(0, 0)]), [9, 0, [0], []], 'a session cannot go from ids to names')
})

t.test('a partition that the request left out is read from its old offset', async (t) => {
  const session = new FetchSession()
  const wanted = [at(0, 1, { topic: ORDERS })]
  const first = session.request(13, wanted)
  session.read(first, answer(first, { sessionId: 9 }))
  const second = session.request(13, wanted)
  const body = answer(second, {
    sessionId: 9,
    responses: [{ topicId: TOPIC_ID, partitions: [{ records: encodeBatch([{}, {}]) }] }],
  })
  t.hasStrict(withCodes(session.read(second, body)), [
    { topic: 'orders', error: null, records: [{ offset: 1n }], nextOffset: 2n },
  ])
  t.match(thrown(() => rsp.fetched(second, body)).message, /FetchSession/)

  session.read(first, answer(first, { errorCode: 70 }))
  refusesValue(t, () => session.request(13, [at(0, 1.5, { topic: ORDERS })]), 'topics[0].partitions[0].fetchOffset')
  t.equal(session.request(13, wanted).body.sessionEpoch, 2, 'neither an old response nor a refusal disturbs it')
  refusesValue(t, () => session.read(req.fetch(12, 'a', 0, 0), body), 'request')
  refusesValue(t, () => session.request(13, wanted, { sessionId: 1 }), 'sessionId')
  t.hasStrict(session.close(13).body, { sessionId: 9, sessionEpoch: -1 })
  t.equal(session.close(13), undefined)
})
