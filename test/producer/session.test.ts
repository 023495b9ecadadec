// The rules that the schedules cannot reach or cannot tell apart, and wrong uses.

import { BatchBuilder, ErrorCode, KafkaWireError, ProducerSession, Versions, decodeBatches, req } from 'kafka-wire'
import t from 'tap'
import { answer, apiVersions, produceAnswer } from './schedule.js'

const RECORDS = [{ value: 'a' }, { value: 'b' }]

class Bench {
  now = 0
  sent = []
  events = []

  constructor(options = {}, versions = apiVersions(1)) {
    this.session = new ProducerSession(options)
    this.versions = Versions.from(versions)
  }

  /** Has written one batch, so that the next may follow each other. */
  static started(options, versions) {
    const bench = new Bench(options, versions).add()
    bench.reply('NONE', { producerId: 7n, producerEpoch: 0 })
    if (bench.sent[0].apiName === 'AddPartitionsToTxn') bench.reply()
    bench.acknowledge({ baseOffset: 10n }).events.length = 0
    return bench
  }

  poll() {
    for (const event of this.session.poll(this.versions, this.now)) {
      if (event.type === 'send') this.sent.push(event.request)
      else this.events.push(event)
    }
    return this
  }

  add(records = RECORDS, partition = 0) {
    this.session.add({ topic: 'orders', partition, records })
    return this.poll()
  }

  wait() {
    this.now = this.session.pollTimeout()
    return this.poll()
  }

  reply(errorName, fields) {
    const request = this.sent.shift()
    this.session.handleResponse(request, answer(request, errorName, fields))
    return this.poll()
  }

  acknowledge(fields) {
    const request = this.sent.shift()
    this.session.handleResponse(
      request,
      produceAnswer(request, () => fields),
    )
    return this.poll()
  }

  lose(error = new Error('lost')) {
    this.session.handleFailure(this.sent.shift(), error)
    return this.poll()
  }

  /** Of the batches in flight, as `epoch:sequence`. */
  get stamps() {
    return this.sent
      .flatMap(({ body }) => body.topicData[0].partitionData)
      .map(({ records }) => decodeBatches(records).batches[0])
      .map(({ producerEpoch, firstSequence }) => `${producerEpoch}:${firstSequence}`)
  }
}

t.test('five batches are in flight, and a sixth follows the first answer', async (t) => {
  const bench = Bench.started()
  for (let count = 0; count < 7; count++) bench.add()
  t.strictSame(bench.stamps, ['0:2', '0:4', '0:6', '0:8', '0:10'])
  t.strictSame(bench.acknowledge({ baseOffset: 12n }).stamps, ['0:4', '0:6', '0:8', '0:10', '0:12'])
})

t.test('the batches behind a refused one are stamped anew in the next epoch', async (t) => {
  const bench = Bench.started().add().add().add()
  bench.reply('INVALID_RECORD').reply('OUT_OF_ORDER_SEQUENCE_NUMBER').reply('OUT_OF_ORDER_SEQUENCE_NUMBER').wait()
  t.match(bench.events[0], { type: 'failed', error: { errorName: 'INVALID_RECORD' }, mayHaveBeenWritten: false })
  t.strictSame(bench.stamps, ['1:0'])
  t.strictSame(bench.acknowledge({ baseOffset: 12n }).stamps, ['1:2'])
})

t.test('sequences wrap', async (t) => {
  class Huge extends BatchBuilder {
    get count() {
      return 2 ** 31 - 3
    }
  }
  const huge = new Huge()
  huge.append({ value: 'a' })
  t.strictSame(Bench.started().add(huge).add().add().stamps, ['0:2', `0:${2 ** 31 - 1}`, '0:1'])
})

t.test('UNKNOWN_PRODUCER_ID depends on logStartOffset', async (t) => {
  const after = (options, logStartOffset) => {
    const fields = { errorCode: ErrorCode.UNKNOWN_PRODUCER_ID, baseOffset: -1n, logStartOffset }
    const bench = Bench.started(options).add().acknowledge(fields).wait().acknowledge(fields)
    return bench.events.at(-1).type === 'retrying' ? bench.wait().stamps[0] : bench.events.at(-1).type
  }
  const starts = [-1n, 11n, 12n]
  t.strictSame(
    starts.map((start) => after({}, start)),
    ['0:2', '1:0', '1:0'],
  )
  t.strictSame(
    starts.map((start) => after({ transactionalId: 'id' }, start)),
    ['0:2', 'abortable', '0:0'],
  )
})

t.test('retries back off, say when to look up, and end at the timeout with their cause', async (t) => {
  const bench = Bench.started({ deliveryTimeoutMs: 3000 }).add()
  const times = [bench.reply('NOT_LEADER_OR_FOLLOWER').wait().now, bench.reply('NOT_ENOUGH_REPLICAS').wait().now]
  while (bench.sent.length > 0) times.push(bench.lose().wait().now)
  t.strictSame(times, [100, 300, 700, 1500, 2500, 3000])
  t.strictSame(
    bench.events.slice(0, 3).map(({ lookUp }) => lookUp),
    [true, false, true],
  )
  t.match(bench.events.at(-1), {
    mayHaveBeenWritten: true,
    error: { code: 'TIMEOUT', message: /'orders' partition 0.*lost/ },
  })
  t.equal(bench.session.pollTimeout(), undefined)
})

t.test('partitions share a request by their leader, up to a size', async (t) => {
  const requestsOf = (options, value) => {
    const bench = new Bench(options)
    for (const partition of [0, 1, 2]) bench.add([{ value }], partition)
    const { sent } = bench.reply('NONE', { producerId: 7n, producerEpoch: 0 })
    return sent.map(({ body }) => body.topicData[0].partitionData.map(({ index }) => index).join(''))
  }
  t.strictSame(requestsOf({}, 'a'), ['012'])
  t.strictSame(requestsOf({ leaderOf: (_, partition) => partition % 2 }, 'a'), ['02', '1'])
  t.strictSame(requestsOf({}, 'a'.repeat(500_000)), ['01', '2'])
})

t.test('a lost answer to a commit is asked for again, in both flows', async (t) => {
  for (const flow of [1, 2]) {
    const bench = Bench.started({ transactionalId: 'id' }, apiVersions(flow))
    bench.session.commit()
    const [first] = bench.poll().sent
    t.strictSame(bench.lose().wait().sent[0].body, first.body)
    bench.reply('NONE', flow === 2 ? { producerId: 7n, producerEpoch: 1 } : {})
    if (flow === 1) bench.reply('NONE', { producerId: 7n, producerEpoch: 1 }).add().reply()
    else bench.add()
    t.strictSame([bench.events.at(-1).type, bench.stamps], ['committed', ['1:0']])
  }
})

t.test('a commit that never gets an answer stops the session, in doubt', async (t) => {
  const bench = Bench.started({ transactionalId: 'id', deliveryTimeoutMs: 100 })
  bench.session.commit()
  bench.poll().lose().wait().lose()
  t.match(bench.events.at(-1), { type: 'stopped', error: { code: 'TIMEOUT' }, mayHaveCommitted: true })
  t.throws(() => bench.add(), { code: 'TIMEOUT' })
})

t.test('a broker that gives no new epoch stops a transaction with a gap, but not one with a lost answer', async (t) => {
  const old = () => Bench.started({ transactionalId: 'id' }, apiVersions(1, { InitProducerId: 2 }))
  const failed = old().add().reply('INVALID_RECORD')
  failed.session.abort()
  t.match(failed.poll().reply().events.at(-1), { type: 'stopped', error: { code: 'NOT_IN_VERSION' } })
  const lucky = old()
  lucky.session.commit()
  t.strictSame(lucky.poll().lose().wait().reply().add().reply().stamps, ['0:2'])
})

t.test('a closed client stops the session', async (t) => {
  const { events } = Bench.started().add().lose(new KafkaWireError('CLIENT_CLOSED', 'closed'))
  t.match(events, [{ type: 'failed', mayHaveBeenWritten: true }, { type: 'stopped' }])
})

t.test('a failed transaction takes no more batches, and cannot commit', async (t) => {
  const bench = Bench.started({ transactionalId: 'id' }).add().reply('TRANSACTION_ABORTABLE')
  t.throws(() => bench.add(), { errorName: 'TRANSACTION_ABORTABLE' })
  bench.session.commit()
  t.throws(() => bench.add(), /the transaction is aborting/)
  t.equal(bench.poll().sent[0].body.committed, false)
  t.match(bench.reply().events.at(-1), { type: 'aborted', error: { errorName: 'TRANSACTION_ABORTABLE' } })
})

t.test('wrong uses throw, and change nothing', async (t) => {
  for (const options of [
    { transactionalID: 'id' },
    { transactionalId: '' },
    { flow: 3 },
    { retryBackoffMs: 0 },
    { split: true },
  ])
    t.throws(() => new ProducerSession(options), { path: Object.keys(options)[0] })
  t.throws(() => new ProducerSession().commit(), /needs the option transactionalId/)
  const bench = Bench.started({ transactionalId: 'id' })
  const { session, versions } = bench
  t.throws(() => bench.add([]), /at least one record/)
  t.throws(() => bench.add([{ valeu: 'a' }]), { code: 'UNKNOWN_FIELD' })
  t.throws(() => bench.add(RECORDS, -1), { path: 'partition' })
  t.throws(() => session.commit({ groupId: 'group', offsets: [{ topic: 'in', partition: 0, offset: -1 }] }), /offset/)
  t.throws(() => session.poll(versions), { path: 'now' })
  t.throws(() => session.handleFailure(req.initProducerId(versions, 'id'), 'lost'), /did not come from this session/)
  const [request] = bench.add().sent
  bench.acknowledge({ baseOffset: 12n })
  t.throws(() => session.handleFailure(request, 'lost'), /has had its response/)
  t.match(bench.events, [{ type: 'written', baseOffset: 12n }])
})
