import { BatchBuilder, RecordCursor, decodeBatches, encodeBatch, req } from 'kafka-wire'
import t from 'tap'
import { hex, text, utf8 } from '../../support/bytes.js'
import { refusesValue, thrown } from '../../support/errors.js'
import { Random } from '../../support/random.js'
import { CODECS, sampleRecords, writable } from '../../support/records.js'

const PRODUCER = { producerId: 7n, producerEpoch: 1, firstSequence: 40, transactional: true }
const valuesIn = (batch) => decodeBatches(batch).batches[0].records.map(({ value }) => text(value))

function builderOf(records, options) {
  const builder = new BatchBuilder(options)
  for (const record of records) if (!builder.append(record)) break
  return builder
}

/** As the loops for usual records take them, with each length and time near where a varint grows. */
function usualRecords(random, count) {
  const length = () => random.pick([1, 50, 57, 63, 64, 100, random.chance(0.02) ? 8100 + random.below(200) : 9])
  return random.list(count, (index) => ({
    key: random.chance(0.2) ? null : random.bytes(length()),
    value: random.chance(0.02) ? null : random.bytes(length()),
    timestamp: 1_700_000_000_000 + (index && random.pick([0, 63, 64, random.chance(0.03) ? -1 : 5, 8191])),
    ...(random.chance(0.01) && random.pick([{ headers: { a: 'b' } }, { timestamp: 1_700_000_008_192 }])),
  }))
}

t.test('it gives the bytes of encodeBatch', async (t) => {
  const random = new Random(1)
  const lists = [1, 2, 70, 400].map((count) => sampleRecords(random, 2, count, 5n))
  for (const records of [...lists, ...[2, 3, 200, 9000].map((count) => usualRecords(random, count))]) {
    const builder = builderOf(records)
    t.strictSame([builder.count, builder.size], [records.length, encodeBatch(records).length])
    const optionsList = CODECS.map((name, index) => ({ compression: writable(name), ...(index % 2 && PRODUCER) }))
    t.ok(optionsList.every((options) => hex(builder.finish(options)) === hex(encodeBatch(records, options))))
  }
})

t.test('the first record gives the bytes or the error that it does in a builder', async (t) => {
  const outcomeOf = (run) => {
    try {
      return hex(run())
    } catch (error) {
      return error.reason
    }
  }
  for (const timestamp of [0, -0, -1, -2, 1.5, 5n, 2 ** 53 - 1, 2 ** 53, NaN, null, '5']) {
    const records = [timestamp, 7].map((time) => ({ value: utf8('v'), timestamp: time }))
    const [batch, built] = [() => encodeBatch(records), () => builderOf(records).finish()].map(outcomeOf)
    t.equal(batch, built, String(timestamp))
  }
})

t.test('decodeBatches finds in usual records what a cursor does', async (t) => {
  const random = new Random(2)
  const summary = ({ offset, timestamp, key, value, headers }) =>
    [offset, timestamp, key && hex(key), value && hex(value), headers.length].map(String).join()
  for (const count of [2, 3, 200, 9000]) {
    const batch = encodeBatch(usualRecords(random, count), { baseOffset: 2n ** 40n })
    const walked = []
    for (const cursor = new RecordCursor(batch); cursor.next();) walked.push(summary(cursor))
    t.ok(walked.length === count && decodeBatches(batch).batches[0].records.map(summary).join() === walked.join())
  }
})

t.test('it stops at maxBytes, to the byte', async (t) => {
  const records = new Random(3).list(300, (index) => ({ value: 'v'.repeat(index), timestamp: 0 }))
  for (const count of [2, 40, 299]) {
    const size = encodeBatch(records.slice(0, count)).length
    t.match(builderOf(records, { maxBytes: size }), { count, size })
    t.equal(builderOf(records, { maxBytes: size - 1 }).count, count - 1)
  }
  const builder = new BatchBuilder({ maxBytes: 0 })
  t.strictSame([builder.size, builder.append({ value: 'large' }), builder.append({})], [61, true, false])
})

t.test('a refusal or an error leaves it as it was, and a record is copied at once', async (t) => {
  const builder = new BatchBuilder({ maxBytes: 100 })
  refusesValue(t, () => builder.finish(), 'records', /at least one/)
  refusesValue(t, () => builder.append({ offset: 9, timestamp: 1, headers: { a: 1 } }), 'record.headers.a')
  const value = utf8('one')
  builder.append({ value, timestamp: 5 })
  value.fill(0)
  t.equal(builder.append({ value: 'x'.repeat(50), timestamp: 99 }), false)
  refusesValue(t, () => builder.finish({ producerId: 1 }), 'producerEpoch')
  refusesValue(t, () => builder.finish({ magic: 1 }), 'magic')
  builder.append({ value: 'two', timestamp: 6 })
  const expected = encodeBatch([
    { value: 'one', timestamp: 5 },
    { value: 'two', timestamp: 6 },
  ])
  t.equal(hex(builder.finish()), hex(expected))
  refusesValue(t, () => new BatchBuilder({ maxBytes: -1 }), 'maxBytes')
})

t.test('finish may be repeated, and ends appending', async (t) => {
  const builder = builderOf([{ value: 'a' }])
  const [first, second] = [40, 0].map((firstSequence) => builder.finish({ ...PRODUCER, firstSequence }))
  t.strictSame(
    [first, second].map((batch) => decodeBatches(batch).batches[0].firstSequence),
    [40, 0],
  )
  t.match(
    thrown(() => builder.append({})),
    { code: 'ILLEGAL_ARGUMENT', message: /finished/ },
  )
  t.strictSame(valuesIn(req.produce(9, 'a', 0, builder.finish()).body.topicData[0].partitionData[0].records), ['a'])
})

t.test('a record without a time gets that of its append', async (t) => {
  const times = [1000, 1700]
  t.capture(Date, 'now', () => times.shift() ?? 0)
  const batch = builderOf([{}, {}]).finish()
  t.match(decodeBatches(batch).batches[0].records, [{ timestamp: 1000n }, { timestamp: 1700n }])
})

t.test("a record's getter may write a batch too", async (t) => {
  for (const compression of ['none', 'lz4', 'lz4']) {
    const meddling = {
      get value() {
        encodeBatch([{ value: 'x'.repeat(500) }], { compression })
        return 'two'
      },
    }
    t.strictSame(valuesIn(encodeBatch([{ value: 'one' }, meddling], { compression })), ['one', 'two'])
  }
})
