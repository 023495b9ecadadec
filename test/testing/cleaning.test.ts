// Retention, compaction and truncation of the mock's logs.

import { ErrorCode, decodeBatches, encodeBatch, encodeControlBatch, make, req, rsp } from 'kafka-wire'
import { DescribeProducers } from 'kafka-wire/schemas'
import t from 'tap'
import { range, text } from '../support/bytes.js'
import { fetchOne, produceOne } from '../support/logs.js'
import { clientOf, driverOf, startMock } from '../support/mock.js'

const HOUR = 3_600_000
const COMPACT = { 'cleanup.policy': 'compact', 'delete.retention.ms': HOUR }

async function start(t, configs) {
  const mock = await startMock(t, { clock: 'manual', topics: { a: { configs } } })
  const driver = await driverOf(t, mock)
  return {
    mock,
    driver,
    /** Such as `k=1`, and `k` for a tombstone. */
    seed: (...pairs) =>
      mock.produce(
        'a',
        0,
        pairs.map((pair) => pair.split('=')).map(([key, value = null]) => ({ key, value })),
      ),
    left: (isolationLevel) =>
      mock
        .records('a', { isolationLevel })
        .map(({ offset, key, value }) => `${offset}:${text(key)}${value ? `=${text(value)}` : ''}`)
        .join(' '),
    batches: async () => decodeBatches((await fetchOne(driver, 'a', 0n)).records).batches,
    /** Gives the function that ends it. */
    async transaction(id, key, value) {
      const init = req.initProducerId(4, id, { transactionTimeoutMs: 60_000 })
      const txn = rsp.txn(init, await driver.request(init), { flow: 2 })
      await driver.request(req.produce(12, 'a', 0, [{ key, value }], { txn, firstSequence: 0 }))
      return (outcome) => driver.request(req.endTxn(5, txn, outcome))
    },
  }
}

t.test('retention by time counts from the timestamps, and the time that was skipped since', async (t) => {
  const { mock, driver, seed, left } = await start(t, { 'retention.ms': 2 * HOUR })
  mock.advanceTime(10 * HOUR)
  mock.produce('a', 0, [{ key: 'old', timestamp: Date.now() - 3 * HOUR }])
  seed('k=1')
  t.equal(left(), '0:old 1:k=1', 'nothing runs by itself')
  mock.advanceTime(HOUR)
  seed('k=2')
  t.equal(left(), '1:k=1 2:k=2')
  mock.advanceTime(1.5 * HOUR)
  t.equal(left(), '2:k=2')
  t.match(await fetchOne(driver, 'a', 1n), { errorCode: ErrorCode.OFFSET_OUT_OF_RANGE })
  mock.advanceTime(HOUR)
  t.match(await fetchOne(driver, 'a', 3n), { errorCode: 0, logStartOffset: 3n, highWatermark: 3n })
})

t.test('retention by size keeps at least retention.bytes', async (t) => {
  const { mock, seed, left } = await start(t, { 'retention.bytes': 100, 'retention.ms': -1 })
  for (const value of range(1, 4)) seed(`k=${value}`)
  mock.advanceTime(1000 * HOUR)
  t.equal(left(), '2:k=3 3:k=4')
})

t.test('compaction keeps offsets, and a tombstone for delete.retention.ms', async (t) => {
  const { mock, seed, left, batches } = await start(t, { ...COMPACT, 'compression.type': 'gzip' })
  seed('k=1', 'l=1', 'm=1')
  seed('k=2')
  seed('k=3', 'm')
  const [timestamp] = mock
    .records('a')
    .map((record) => record.timestamp)
    .slice(-1)
  mock.cleanLogs()
  mock.advanceTime(HOUR / 2)
  t.equal(left(), '1:l=1 4:k=3 5:m')
  t.match(await batches(), [
    { baseOffset: 0n, nextOffset: 3n, compression: 'gzip' },
    { hasDeleteHorizon: true, records: [{}, { timestamp }] },
  ])
  mock.advanceTime(HOUR)
  t.equal(left(), '1:l=1 4:k=3')
  seed('l')
  mock.advanceTime(2 * HOUR)
  t.equal(left(), '4:k=3')
  t.match(
    (await batches()).at(-1),
    { nextOffset: 7n, recordCount: 0 },
    'an empty last batch takes a consumer to the end',
  )
})

t.test('compaction leaves what is younger than min.compaction.lag.ms', async (t) => {
  const { mock, seed, left } = await start(t, { ...COMPACT, 'min.compaction.lag.ms': HOUR })
  seed('k=1', 'k=2')
  mock.advanceTime(0.6 * HOUR)
  seed('k=3')
  t.equal(left(), '0:k=1 1:k=2 2:k=3')
  mock.advanceTime(0.6 * HOUR)
  t.equal(left(), '1:k=2 2:k=3')
  mock.advanceTime(0.6 * HOUR)
  t.equal(left(), '2:k=3')
})

t.test('compaction stops at an open transaction, and removes aborted records and then their marker', async (t) => {
  const { mock, seed, left, batches, transaction } = await start(t, COMPACT)
  await (
    await transaction('x', 'k', 'committed')
  )('commit')
  const end = await transaction('x', 'k', 'aborted')
  seed('l=1', 'l=2')
  mock.cleanLogs()
  t.equal(left('read_uncommitted'), '0:k=committed 2:k=aborted 3:l=1 4:l=2')
  await end('abort')
  await (
    await transaction('x', 'm', 'later')
  )('commit')
  mock.cleanLogs()
  const markers = async () => (await batches()).filter(({ control }) => control).map(({ baseOffset }) => baseOffset)
  t.equal(left('read_uncommitted'), '0:k=committed 4:l=2 6:m=later')
  t.strictSame(await markers(), [1n, 5n, 7n])
  mock.advanceTime(2 * HOUR)
  t.strictSame(await markers(), [1n, 7n])
  t.equal(left(), '0:k=committed 4:l=2 6:m=later')
})

t.test('produce stores an encoded batch, also one that only a broker writes', async (t) => {
  const { mock, left, batches } = await start(t)
  const producer = { producerId: 7, producerEpoch: 0 }
  const offsets = [
    encodeBatch([], { lastOffsetDelta: 2 }),
    encodeBatch([{ key: 'k', offset: 1 }], { baseOffset: 0, lastOffsetDelta: 4, deleteHorizon: 9 }),
    encodeBatch([{ key: 'aborted' }], { ...producer, firstSequence: 0, transactional: true }),
    encodeControlBatch('abort', producer),
    encodeControlBatch('commit', { ...producer, empty: true }),
    [{ key: 'l' }],
  ].map((batch) => mock.produce('a', 0, batch))
  t.strictSame(offsets, [0n, 3n, 8n, 9n, 10n, 11n])
  t.equal(left(), '4:k 11:l')
  t.equal(left('read_uncommitted'), '4:k 8:aborted 11:l')
  const one = encodeBatch([{}])
  for (const bytes of [one.subarray(0, -1), Buffer.concat([one, one]), encodeBatch([{}], { magic: 1 })])
    t.throws(() => mock.produce('a', 0, bytes), /one whole batch of magic 2/)
  t.throws(() => mock.produce('a', 0, one.with(30, 1 ^ one[30])), /crc: the bytes give/)
  t.equal((await batches()).length, 6)
})

t.test('truncation and time cut back what is known of producers and transactions', async (t) => {
  const { mock, driver, left, transaction } = await start(t)
  const send = (firstSequence) =>
    produceOne(driver, 'a', encodeBatch([{ key: 'k' }], { producerId: 99, producerEpoch: 0, firstSequence }))
  const describe = make(DescribeProducers, 0, { topics: [{ name: 'a', partitionIndexes: [0] }] })
  const producers = async () => (await driver.request(describe)).topics[0].partitions[0].activeProducers
  for (const sequence of range(0, 1)) await send(sequence)
  await (
    await transaction('x', 'k', 'v')
  )('abort')
  mock.truncateLog('a', 0, 3)
  t.match(await producers(), [{ lastSequence: 1, currentTxnStartOffset: -1n }, { currentTxnStartOffset: 2n }])
  t.match(await fetchOne(driver, 'a', 0n), { highWatermark: 3n, lastStableOffset: 2n })
  mock.truncateLog('a', 0, 1n)
  t.match(await send(2), { errorCode: ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER })
  t.match(await send(1), { errorCode: 0, baseOffset: 1n })
  t.equal(left(), '0:k 1:k')
  t.throws(() => mock.truncateLog('a', 0, 3), { code: 'INVALID_VALUE', message: /from 0 to 2/ })
  mock.advanceTime(25 * HOUR)
  t.strictSame(await producers(), [])
})

for (const versions of [undefined, { Fetch: 11 }]) {
  t.test(`a subscription notices a truncation, with Fetch up to ${versions?.Fetch ?? 'the newest'}`, async (t) => {
    const mock = await startMock(t, { versions })
    mock.produce(
      'a',
      0,
      range(0, 4).map((index) => ({ value: `old${index}` })),
    )
    const subscription = (await clientOf(t, mock)).subscribe('a', 0, 0)
    const reading = async () => {
      for await (const { offset } of subscription) {
        if (offset !== 4n) continue
        mock.truncateLog('a', 0, 3)
        mock.produce(
          'a',
          0,
          range(3, 9).map((index) => ({ value: `new${index}` })),
        )
      }
    }
    await t.rejects(reading(), { code: 'LOG_TRUNCATED', divergingOffset: 3n })
    t.strictSame(
      mock
        .records('a')
        .slice(2, 4)
        .map(({ value }) => text(value)),
      ['old2', 'new3'],
    )
  })
}

t.test('the timers of the cleaner keep no process alive, and end with the mock', async (t) => {
  const [started, cleared] = [
    t.capture(globalThis, 'setTimeout', setTimeout),
    t.capture(globalThis, 'clearTimeout', clearTimeout),
  ]
  const intervalMs = 123_456
  const settings = [
    'log.retention.check.interval.ms',
    'log.cleaner.backoff.ms',
    'producer.id.expiration.check.interval.ms',
  ]
  const mock = await startMock(t, { configs: Object.fromEntries(settings.map((name) => [name, intervalMs])) })
  await mock.reset()
  await mock.close()
  await t.rejects(mock.reset(), /the mock is closed/)
  const timers = started().flatMap(({ args, returned }) => (args[1] === intervalMs ? [returned] : []))
  const ended = cleared().map(({ args }) => args[0])
  t.strictSame(
    timers.map((timer) => [timer.hasRef(), ended.includes(timer)]),
    Array(3).fill([false, true]),
  )
})
