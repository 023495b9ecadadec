import { decodeBatches, decodeRequest, encode, encodeBatch, encodeControlBatch, make, req, rsp } from 'kafka-wire'
import { mapRecords } from 'kafka-wire/rewrite'
import { OffsetFetch, Produce } from 'kafka-wire/schemas'
import t from 'tap'
import { joined, range } from '../support/bytes.js'
import { refusesBytes } from '../support/errors.js'
import { answer } from '../support/exchange.js'
import { Random } from '../support/random.js'

/** Plain, committed and aborted batches of any size, with the offsets that an application should see. */
function logOf(random) {
  const [batches, aborted, visible] = [[], [], []]
  for (let offset = 0; offset < 200;) {
    const count = random.pick([1, 3, 40])
    const records = random.list(count, () => ({
      headers: random.list(random.below(4), () => ({ key: 'k', value: '' })),
    }))
    const outcome = random.pick([undefined, 'commit', 'abort'])
    const producer = { producerId: 7, producerEpoch: 0 }
    const inTransaction = outcome && { ...producer, firstSequence: 0, transactional: true }
    const compression = random.pick(['none', 'lz4'])
    batches.push({
      last: offset + count - 1,
      bytes: encodeBatch(records, { baseOffset: offset, compression, ...inTransaction }),
    })
    if (outcome === 'abort') aborted.push({ producerId: 7, firstOffset: offset, marker: offset + count })
    else visible.push(...range(offset, offset + count - 1))
    offset += count
    if (outcome)
      batches.push({ last: offset, bytes: encodeControlBatch(outcome, { ...producer, baseOffset: offset++ }) })
  }
  const fetch = (offset) => {
    const request = req.fetch(12, 'a', 0, offset)
    const partition = {
      records: joined(...batches.filter(({ last }) => last >= offset).map(({ bytes }) => bytes)),
      abortedTransactions: aborted.filter(({ marker }) => marker >= offset).map(({ marker: _, ...rest }) => rest),
    }
    return [request, answer(request, { responses: [{ topic: 'a', partitions: [partition] }] })]
  }
  return { fetch, visible }
}

const elementsOf = ({ records }) => records.reduce((sum, { headers }) => sum + 1 + headers.length, 0)

t.test('whatever the limit, the parts of a Fetch have each record once', async (t) => {
  for (const seed of range(1, 40)) {
    const random = new Random(seed)
    const { fetch, visible } = logOf(random)
    const options = { maxElements: 4 + random.below(60), maxDecompressedBytes: 1000 + random.below(1000) }
    const start = random.below(50)
    const fetchedAgain = []
    do fetchedAgain.push(rsp.fetched(...fetch(fetchedAgain.at(-1)?.nextOffset ?? start), options)[0])
    while (fetchedAgain.at(-1).unreadBytes)

    for (const parts of [fetchedAgain, [...rsp.fetchedParts(...fetch(start), options)]]) {
      t.strictSame(
        {
          offsets: parts.flatMap(({ records }) => records.map(({ offset }) => Number(offset))),
          faulty: parts.filter((part) => part.error || elementsOf(part) > options.maxElements),
          isSplit: parts.length > 1,
        },
        { offsets: visible.filter((offset) => offset >= start), faulty: [], isSplit: true },
        `seed ${seed}`,
      )
    }
  }
})

t.test('the partitions of a Produce share one budget, however often each is read', async (t) => {
  const records = encodeBatch(range(1, 9).map(() => ({ value: 'v' })))
  const partitionData = range(0, 2).map((index) => ({ index, records }))
  const frame = encode('c', 1, make(Produce, 9, { acks: 1, topicData: [{ name: 'a', partitionData }] }))
  const readers = [decodeBatches, (bytes, options) => mapRecords(bytes, (record) => record, options)]
  const partitions = decodeRequest(frame).body.topicData[0].partitionData
  for (const { records } of partitions.slice(0, 2)) for (const read of readers) t.ok(read(records, { maxElements: 29 }))
  for (const read of readers)
    refusesBytes(t, () => read(partitions[2].records, { maxElements: 29 }), 'batches[0]', /maxElements, which is 29/)
})

t.test("a partition's number is an element, and so is text", async (t) => {
  const frameOf = (name, count) =>
    encode('c', 1, make(OffsetFetch, 5, { groupId: 'g', topics: [{ name, partitionIndexes: range(1, count) }] }))
  t.ok(decodeRequest(frameOf('a', 999), { maxElements: 1000 }))
  refusesBytes(t, () => decodeRequest(frameOf('a', 1000), { maxElements: 1000 }), 'topics[0].partitionIndexes')
  refusesBytes(t, () => decodeRequest(frameOf('a', 100_000)), 'topics[0].partitionIndexes', /which is 100000/)
  refusesBytes(t, () => decodeRequest(frameOf('a'.repeat(3000), 1), { maxElements: 10 }), 'topics[0].name')
})
