// examples/producer.ts writes to real brokers while they fail, and the log is then compared with what it reported.

import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { req, rsp, stampBatch } from 'kafka-wire'
import { connectCluster } from 'kafka-wire/cluster'
import { startProducer } from '../../examples/producer.js'
import { text } from '../support/bytes.js'
import { eventually } from '../support/eventually.js'
import { closing } from '../support/mock.js'
import { Random } from '../support/random.js'

const KINDS = {
  idempotent: {},
  // Brokers refuse some of its batches, with others in flight behind them.
  refused: {},
  'flow-1': { transactionalId: 'flow-1', flow: 1 },
  'flow-2': { transactionalId: 'flow-2' },
  // The same producer, whose batches lose their stamps on the way.
  control: {},
}

/** A broker refuses a record from so far in the future. */
const FUTURE = 2 ** 50

function withoutStamps(request) {
  const topicData = structuredClone(request.body.topicData)
  for (const { records } of topicData.flatMap(({ partitionData }) => partitionData))
    stampBatch(records, { producerId: -1n, producerEpoch: -1, firstSequence: -1 })
  return { ...request, body: { ...request.body, topicData } }
}

/** A kill seldom falls between a write and its answer, so some answers are dropped too. */
function lossy(cluster, random, isControl) {
  async function send(request, options) {
    const result = await cluster.send(
      isControl && request.apiName === 'Produce' ? withoutStamps(request) : request,
      options,
    )
    if (options?.resend === false && random.chance(0.02)) throw new Error('the answer was dropped')
    return result
  }
  return { send, versions: () => cluster.versions() }
}

/** Gives the offset of each value that must be visible, and the number of the last committed transaction. */
async function write(kind, cluster, topic, random, isRunning) {
  const sizes = { batchBytes: 200, maxBufferedBytes: 10_000 }
  const options = { ...KINDS[kind], ...sizes, retryBackoffMs: 20, transactionTimeoutMs: 120_000 }
  const producer = await startProducer(lossy(cluster, random, kind === 'control'), topic, options)
  const [claims, failures] = [new Map(), []]
  let [serial, committedOffset, aborted] = [0, -1n, 0]
  // Even a short run must be long enough for each case to come up.
  for (let round = 0; isRunning() || round < 30; round++) {
    const own = new Map()
    for (let count = 0; count < 100; count++) {
      const value = `${kind} ${++serial}`
      const onOutcome = (failure, offset) => {
        if (failure === null) return (options.transactionalId ? own : claims).set(value, offset)
        failures.push(failure.error)
        if (failure.mayHaveBeenWritten && !options.transactionalId) claims.set(value, 'maybe')
      }
      const timestamp = kind === 'refused' && random.chance(0.01) ? FUTURE : undefined
      if (!producer.send({ key: String(serial), value, timestamp }, onOutcome)) await producer.drain()
    }
    if (options.transactionalId === undefined) await sleep(100)
    else if (random.chance(0.3)) {
      if (random.chance(0.5)) producer.send({ value: `${kind} 0`, timestamp: FUTURE }, () => {})
      await (random.chance(0.5) ? producer.flush() : sleep(random.below(30)))
      aborted += await producer.abort().then(() => own.size)
    } else {
      await producer.commit({ groupId: kind, offsets: [{ topic, partition: 0, offset: round }] })
      assert.equal(own.size, 100)
      for (const [value, offset] of own) claims.set(value, offset)
      committedOffset = BigInt(round)
    }
  }
  await producer.flush()
  const isExpected = ({ code, errorName }) =>
    kind === 'refused'
      ? ['INVALID_TIMESTAMP', 'OUT_OF_ORDER_SEQUENCE_NUMBER'].includes(errorName)
      : options.transactionalId && (code === 'ABORTED' || errorName === 'INVALID_TIMESTAMP')
  assert.ifError(failures.find((error) => !isExpected(error)))
  assert.ok(kind !== 'refused' || failures.length > 0, 'some batches were refused')
  return { claims, committedOffset, aborted }
}

function violationsIn(logs, kind, claims) {
  const [violations, found] = [new Set(), new Set()]
  for (const { records } of logs) {
    let last = 0
    for (const record of records) {
      const value = text(record.value)
      if (!value.startsWith(`${kind} `)) continue
      const serial = Number(value.slice(kind.length))
      if (found.has(value)) violations.add('repeated')
      else if (!claims.has(value)) violations.add('failed or aborted, but visible')
      else if (serial < last) violations.add('reordered')
      else if (![record.offset, 'maybe'].includes(claims.get(value))) violations.add('at another offset')
      found.add(value)
      last = serial
    }
  }
  if ([...claims].some(([value, claim]) => claim !== 'maybe' && !found.has(value))) violations.add('lost')
  return [...violations]
}

/** The producers write until `faults` has settled. */
export async function produceThroughFaults(t, bootstrapServers, topic, partitions, seed, faults) {
  const connect = () => closing(t, connectCluster({ bootstrapServers }))
  let isRunning = true
  const writers = Object.keys(KINDS).map(async (kind, index) =>
    write(kind, await connect(), topic, new Random(seed * 10 + index), () => isRunning),
  )
  const [results] = await Promise.all([Promise.all(writers), faults.finally(() => (isRunning = false))])

  const reader = await connect()
  const places = partitions.map((partition) => ({ topic, partition, offset: 0 }))
  const logs = await eventually(async () => {
    const options = { maxBytes: 1 << 28, partitionMaxBytes: 1 << 26, isolationLevel: 'read_committed' }
    const { request, body } = await reader.send((versions) => req.fetchMany(versions, places, options))
    const fetched = rsp.fetched(request, rsp.check(request, body))
    assert.ok(fetched.every(({ nextOffset, highWatermark }) => nextOffset === highWatermark))
    return fetched
  })
  for (const [index, kind] of Object.keys(KINDS).entries()) {
    const { claims, committedOffset, aborted } = results[index]
    const violations = violationsIn(logs, kind, claims)
    if (kind === 'control') t.ok(violations.includes('repeated'), `without idempotence: ${violations.join(', ')}`)
    else t.strictSame([violations, claims.size > 0], [[], true], `${kind}: ${claims.size} records`)
    if (KINDS[kind].transactionalId === undefined) continue
    t.ok(aborted > 0, `${kind}: ${aborted} more were written and aborted`)
    const lookup = (versions) => req.offsetFetch(versions, kind, [{ topic, partition: 0 }], { requireStable: true })
    const { request, body } = await reader.send(lookup)
    t.equal(rsp.committed(request, body)[0].offset, committedOffset, `${kind}: the group has the last commit's offset`)
  }
}
