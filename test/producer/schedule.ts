// One seeded run of a session on the model. Requests are refused, lost, reordered, and delivered long after they were
// given up. It throws if the log disagrees with what the session reported.

import assert from 'node:assert/strict'
import { ErrorCode } from 'kafka-wire'
import { errorResponse } from 'kafka-wire/inspect'
import * as schemas from 'kafka-wire/schemas'
import { Random } from '../support/random.js'
import { ModelCluster, Refusal } from './model-broker.js'

const APIS = ['Produce', 'InitProducerId', 'AddPartitionsToTxn', 'AddOffsetsToTxn', 'TxnOffsetCommit', 'EndTxn']
const DELIVERY_TIMEOUT_MS = 5000
const BUSY_STEPS = 250

function decoded(api, version, init) {
  return api.response.decode(api.response.encode(init, version), version)
}

/** A broker's answer to ApiVersions. */
export function apiVersions(transactionVersion, highest = {}) {
  const apiKeys = APIS.map((name) => schemas[name]).map(({ name, key, maxStableVersion }) => ({
    apiKey: key,
    minVersion: 0,
    maxVersion: highest[name] ?? maxStableVersion,
  }))
  const level = { minVersionLevel: transactionVersion, maxVersionLevel: transactionVersion }
  const finalizedFeatures = [{ name: 'transaction.version', ...level }]
  return decoded(schemas.ApiVersions, 3, { apiKeys, finalizedFeatures, finalizedFeaturesEpoch: 1n })
}

/** A response with one code everywhere, and these fields at its top. */
export function answer(request, errorName = 'NONE', fields = {}) {
  const isEmpty = errorName === 'NONE'
  const body = isEmpty ? {} : errorResponse(request, ErrorCode[errorName])
  return decoded(request.api, request.version, { ...body, ...fields })
}

/** `answerOf` gives the fields for each partition. */
export function produceAnswer(request, answerOf) {
  const responses = request.body.topicData.map(({ name, partitionData }) => ({
    name,
    partitionResponses: partitionData.map((data) => ({ index: data.index, ...answerOf(data) })),
  }))
  return decoded(request.api, request.version, { responses })
}

class Schedule {
  now = 0
  /** Requests that the session waits for, and those that it has given up but that may still arrive. */
  wire = []
  strays = []
  batches = []
  /** Each has its `batches`, its `offset`, and once it has ended its `event`. */
  transactions = [{ batches: [] }]
  isEnding = false
  isCalm = false
  nextValue = 0
  seen = new Set()

  constructor({ ProducerSession, Versions }, seed) {
    const random = (this.random = new Random(seed))
    /** 0 is idempotence alone. */
    this.flow = seed % 3
    this.versions = Versions.from(apiVersions(this.flow))
    this.faultRate = random.pick([0.02, 0.1, 0.3])
    /** Only transient faults, after which every record must be written. */
    this.isGentle = random.chance(0.3)
    this.forgets = random.chance(0.3)
    this.cluster = new ModelCluster({
      partitions: 1 + random.below(3),
      firstEpoch: random.pick([0, 0, 0x7ffd]),
      isOld: this.flow < 2 && random.chance(0.2),
      maxRecords: random.pick([2, 100]),
    })
    this.splits = this.isGentle || random.chance(0.5)
    this.session = new ProducerSession({
      transactionalId: this.flow === 0 ? null : 'id',
      deliveryTimeoutMs: this.isGentle ? 1e9 : DELIVERY_TIMEOUT_MS,
      leaderOf: random.chance(0.5) ? (_, partition) => partition % 2 : undefined,
      split: this.splits ? (batch, records, start) => this.half(batch, records.length, start) : undefined,
    })
  }

  half(batch, count, start) {
    batch.isSplit = true
    this.seen.add('split')
    return this.track({ ...batch, isSplit: false, values: batch.values.slice(start, start + count) })
  }

  track(batch) {
    this.batches.push(batch)
    batch.transaction.batches.push(batch)
    return batch
  }

  fault() {
    return !this.isCalm && this.random.chance(this.faultRate)
  }

  harm(share) {
    return !this.isGentle && this.fault() && this.random.chance(share)
  }

  add() {
    const { random } = this
    const values = random.list(1 + random.below(4), () => String(this.nextValue++))
    // The model refuses a record that has a key.
    const records = values.map((value) => ({ value, key: this.harm(0.1) ? 'invalid' : null }))
    const partition = random.below(this.cluster.partitions.length)
    const batch = { topic: 'topic', partition, records, values, transaction: this.transactions.at(-1) }
    this.session.add(batch)
    this.track(batch)
  }

  end(commits) {
    const transaction = this.transactions.at(-1)
    transaction.commits = commits
    this.isEnding = true
    if (!commits) return this.session.abort()
    if (this.random.chance(0.5)) return this.session.commit()
    transaction.offset = BigInt(this.transactions.length)
    this.session.commit({ groupId: 'group', offsets: [{ topic: 'in', partition: 0, offset: transaction.offset }] })
  }

  poll() {
    for (const event of this.session.poll(this.versions, this.now)) {
      assert.equal(this.stopped, undefined, 'an event came after the stop')
      this.seen.add(event.type).add(event.error?.errorName ?? event.error?.code)
      if (event.type === 'send') this.sent(event.request)
      else if (event.type === 'written' || event.type === 'failed') {
        assert.equal(event.batch.event, undefined, 'a batch had two outcomes')
        event.batch.event = event
        if (event.mayHaveBeenWritten) this.seen.add('in doubt')
      } else if (event.type === 'abortable') this.abortableError = event.error
      else if (event.type === 'stopped') this.stopped = this.transactions.at(-1).event = event
      else if (event.type === 'committed' || event.type === 'aborted') {
        this.transactions.at(-1).event = event
        this.transactions.push({ batches: [] })
        this.isEnding = false
        this.abortableError = undefined
      }
    }
  }

  sent(request) {
    // The session may stamp its bytes anew, and a request on its way keeps the old stamp.
    const { version, apiName } = request
    const api = schemas[apiName]
    const body = api.request.decode(api.request.encode(request.body, version), version)
    this.wire.push({ request, copy: { api, apiName, version, body } })
    if (this.wire.length >= 5) this.seen.add('five in flight')
  }

  serve(request) {
    const { random, cluster } = this
    if (request.apiName === 'Produce') {
      return produceAnswer(request, (data) => {
        const refuse = (...names) => ({ errorCode: ErrorCode[random.pick(names)], baseOffset: -1n })
        if (this.fault()) return refuse('NOT_LEADER_OR_FOLLOWER', 'NOT_ENOUGH_REPLICAS', 'REQUEST_TIMED_OUT')
        if (this.harm(0.05)) return refuse('TOPIC_AUTHORIZATION_FAILED', 'TRANSACTION_ABORTABLE')
        const result = cluster.produce(request, data)
        if (result.errorCode) return result
        if (this.harm(0.1)) return refuse('UNKNOWN_SERVER_ERROR')
        if (!this.fault()) return result
        const deposed = { ...result, errorCode: ErrorCode.NOT_LEADER_OR_FOLLOWER }
        return random.pick([deposed, refuse('REQUEST_TIMED_OUT', 'DUPLICATE_SEQUENCE_NUMBER')])
      })
    }
    if (this.fault()) return answer(request, random.pick(['NOT_COORDINATOR', 'CONCURRENT_TRANSACTIONS']))
    if (request.apiName !== 'InitProducerId' && this.harm(0.1)) return answer(request, 'TRANSACTION_ABORTABLE')
    try {
      const fields = cluster[request.apiName](request)
      return this.fault() ? answer(request, 'COORDINATOR_NOT_AVAILABLE') : answer(request, 'NONE', fields)
    } catch (error) {
      if (error instanceof Refusal) return answer(request, error.message)
      throw error
    }
  }

  /** A request is served in one step, and its end is reported in a later one. */
  deliver() {
    const { random, wire, session } = this
    const index = this.fault() ? random.below(wire.length) : 0
    const exchange = wire[index]
    const { request, copy } = exchange
    if (exchange.report) return wire.splice(index, 1)[0].report()
    const lose = (mayHaveBeenApplied) => () =>
      session.handleFailure(request, Object.assign(new Error('lost'), { mayHaveBeenApplied }))
    if (!this.fault()) {
      const body = this.serve(copy)
      exchange.report = this.fault() ? lose(true) : () => session.handleResponse(request, body)
    } else if (random.chance(0.5)) exchange.report = lose(false)
    else {
      exchange.report = lose(true)
      // A first InitProducerId that comes late fences its own producer, which is harsh but safe.
      if (!this.isGentle || request.apiName !== 'InitProducerId') this.strays.push(copy)
    }
    wire.push(...wire.splice(index, this.fault() ? 1 : 0))
  }

  /** No producer can tell what became of an unanswered batch that the broker wrote and then forgot, so that is spared. */
  forget() {
    const index = this.random.below(this.cluster.partitions.length)
    const partition = this.cluster.partitions[index]
    const open = this.batches.filter(({ partition, event, isSplit }) => partition === index && !event && !isSplit)
    if (open.some(({ values }) => partition.log.some(({ value }) => value === values[0]))) return
    if (this.isGentle) {
      if (this.flow > 0 || this.cluster.isOld || open.length > 0) return
      // A producer's state expires when it has been idle, and that must cost no batch.
      this.now += 60_000
    }
    this.strays = this.strays.filter(({ apiName }) => apiName !== 'Produce')
    partition.forget()
    this.seen.add('forgotten')
  }

  step() {
    const { random, cluster } = this
    const choice = random.below(100)
    if (choice < 25) {
      if (this.abortableError && !this.isEnding) assert.throws(() => this.add(), this.abortableError)
      else if (!this.isEnding) this.add()
    } else if (choice < 28) {
      if (this.flow > 0 && !this.isEnding) this.end(random.chance(0.8))
    } else if (choice < 34) {
      if (this.strays.length > 0 && random.chance(0.3))
        this.serve(this.strays.splice(random.below(this.strays.length), 1)[0])
    } else if (choice < 36) {
      if (this.forgets) this.forget()
    } else if (choice < 37) {
      if (this.flow > 0 && this.harm(0.3)) cluster.timeOut()
      if (cluster.txn && this.harm(0.1)) this.takeOver()
    } else if (choice < 50) this.now += this.harm(0.2) ? DELIVERY_TIMEOUT_MS : random.below(300)
    else for (let count = random.below(4); count > 0 && this.wire.length > 0; count--) this.deliver()
    this.poll()
  }

  takeOver() {
    this.cluster.timeOut()
    this.cluster.InitProducerId({ body: { transactionalId: 'id', producerId: -1n } })
    if (this.seen.has('ready')) this.fencedAt ??= this.transactions.length
  }

  /** With no more faults, everything must end, and the session must ask for each poll that this takes. */
  finish() {
    this.isCalm = true
    const isOpen = () => this.isEnding || this.batches.some(({ event, isSplit }) => !event && !isSplit)
    if (this.flow > 0 && !this.isEnding) this.end(true)
    this.poll()
    for (let steps = 0; !this.stopped && isOpen(); steps++) {
      assert.ok(steps < 10_000, 'the session never finishes')
      if (this.wire.length > 0) this.deliver()
      else assert.ok((this.now = this.session.pollTimeout()) !== undefined, 'the session hangs')
      this.poll()
    }
  }

  run() {
    for (let step = 0; step < BUSY_STEPS && !this.stopped; step++) this.step()
    if (!this.stopped) this.finish()
    this.isCalm = true
    // A stopped session has given up what is on the wire too.
    for (const request of [...this.wire.map(({ copy }) => copy), ...this.strays]) this.serve(request)
    this.cluster.timeOut()
    this.checkBatches()
    if (this.flow > 0) this.checkTransactions()
    else assert.equal(this.stopped, undefined, 'an idempotent session stopped')
  }

  checkBatches() {
    const entries = (this.entries = new Map())
    for (const { log } of this.cluster.partitions) {
      for (const entry of log) {
        assert.ok(!entries.has(entry.value), 'a record was repeated')
        entries.set(entry.value, entry)
      }
    }
    const batches = this.batches.filter(({ isSplit }) => !isSplit)
    for (const { values, event, transaction } of batches) {
      assert.ok(event, 'a batch had no outcome')
      const offsets = values.map((value) => entries.get(value)?.offset)
      if (event.type === 'written') {
        assert.ok(!offsets.includes(undefined), 'a record was lost')
        assert.ok(event.baseOffset === -1n || event.baseOffset === offsets[0], 'an offset was wrong')
      } else {
        assert.ok(event.mayHaveBeenWritten || offsets[0] === undefined, 'a batch was written after all')
        assert.ok(!this.isGentle || transaction.commits === false, `a transient fault failed a batch: ${event.error}`)
      }
    }
    const failed = new Set(batches.flatMap(({ values, event }) => (event.type === 'failed' ? values : [])))
    for (const { log } of this.cluster.partitions) {
      // A new producer id does not fence the old one, so there a batch that failed in doubt may land late.
      const isLate = ({ producerId }, index) => log.slice(0, index).some((earlier) => earlier.producerId > producerId)
      const ordered = log.filter((entry, index) => !failed.has(entry.value) || !isLate(entry, index))
      assert.ok(
        ordered.every(({ value }, index) => index === 0 || Number(value) > Number(ordered[index - 1].value)),
        'records were reordered',
      )
      if (log.length > 0 && log[0].producerId !== log.at(-1).producerId) this.seen.add('new producer id')
    }
  }

  checkTransactions() {
    let allowedOffsets = [-1n]
    for (const [index, { batches, event, offset, commits }] of this.transactions.entries()) {
      const isVisible = batches.flatMap(({ values }) =>
        values.map((one) => this.entries.get(one)?.outcome === 'commit'),
      )
      if (event?.type === 'committed') {
        assert.ok(commits && !isVisible.includes(false), 'a committed record is not visible')
        assert.ok(!(index >= this.fencedAt && batches.length > 0), 'a fenced producer came back')
        if (offset !== undefined) allowedOffsets = [offset]
      } else if (event?.mayHaveCommitted) {
        this.seen.add('may have committed')
        assert.ok(new Set(isVisible).size <= 1, 'a part of a transaction is visible')
        allowedOffsets.push(offset)
      } else {
        assert.ok(!isVisible.includes(true), 'an aborted record is visible')
        assert.ok(!this.isGentle || !commits, `a transient fault failed a transaction: ${event?.error}`)
      }
    }
    assert.ok(allowedOffsets.includes(this.cluster.committedOffset), "the group's offset is wrong")
  }
}

/** Gives the names of what happened in the run. `library` is the package, or a mutant of it. */
export function runSchedule(library, seed) {
  const schedule = new Schedule(library, seed)
  try {
    schedule.run()
  } catch (error) {
    error.message = `seed ${seed}: ${error.message}`
    throw error
  }
  return schedule.seen
}
