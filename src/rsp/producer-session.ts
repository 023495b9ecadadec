// The state machine of an idempotent or transactional producer.
//
// Each partition has a queue of batches. A batch is stamped with the producer's id, epoch and next sequence when it is
// first sent, and leaves only from the front of the queue, so outcomes come in order. A broker recognizes a repeat of
// the last five batches, so only the first five of a queue are ever sent. Three rules keep the log exact:
//
// 1. A broker that knows nothing of a producer accepts any sequence. So a batch goes alone, unless the partition's last
//    answer was a recent success. That also puts retries in order.
// 2. A batch that fails leaves a gap in the sequences. Those behind it are stamped anew, from 0 in the next epoch.
// 3. A batch that may be in the log keeps its stamp, or a broker would not recognize it. So do those before it, or they
//    would land behind it. They are sent again until a broker accepts or refuses that stamp.
//
// An idempotent producer raises its epoch by itself. A transaction instead aborts at the first failed batch, and the
// coordinator gives the next epoch. Requests to coordinators go one at a time, and `#nextCoordinatorRequest` derives
// each from the state, so a retry needs no memory of its own. A transaction's phases are:
//
//   open ── commit() ──► committing ──► open          Any phase may lead to `stopped`, which is final.
//    │ └─── abort() ──┐      │ error
//    ▼ error          ▼      ▼
//   abortable ───────► aborting ──────► open

import { codecToWrite } from '../codec/compression/built-in.js'
import { KafkaWireError, invalidValue, within } from '../codec/errors.js'
import { BatchBuilder } from '../codec/records/batch-builder.js'
import { decodeBatches } from '../codec/records/decode.js'
import { encodeRecords } from '../codec/records/encode.js'
import { nextSequence } from '../codec/records/sequence.js'
import { stampBatch } from '../codec/records/stamp.js'
import { checkArray, checkInteger, checkKeys, checkObject, checkString } from '../codec/values.js'
import { optionalFunction, refuse } from '../codec/values.js'
import { mayBeApplied } from '../facts/retries.js'
import { BrokerError } from '../frame/broker-error.js'
import type { Versions } from '../frame/versions.js'
import { committerOf, offsetsByTopic } from '../req/committed-offsets.js'
import { produceMany } from '../req/produce.js'
import { addOffsetsToTxn, addPartitionsToTxn, endTxn, initProducerId, txnOffsetCommit } from '../req/transactions.js'
import type { EndTxnResponse } from '../schemas/codecs/EndTxn.js'
import { InitProducerId, type InitProducerIdResponse } from '../schemas/codecs/InitProducerId.js'
import type { ProduceResponse } from '../schemas/codecs/Produce.js'
import { expectExchange, partitionPlace, unexpectedResponse } from './common.js'
import { produced, type ProducedPartition } from './produced.js'
import { errorNameOf, needsLookUp, severityOf, worstErrorOf } from './producer-errors.js'
import type { CoordinatorRequest, ProducerBatch, ProducerEvent, ProducerRequest } from './producer-types.js'
import type { ProducerSessionOptions, TransactionOffsets } from './producer-types.js'
import { txn, type TxnIdentity } from './txn.js'

const MAX_IN_FLIGHT = 5
const MAX_REQUEST_BYTES = 1 << 20
const MAX_EPOCH = 0x7fff
const FIRST_INIT_WITH_EPOCH = 3
/** Brokers forget an idle producer, by default after a day. This is well below any sensible setting. */
const REMEMBERED_MS = 10_000

const OPTIONS = [
  'transactionalId',
  'transactionTimeoutMs',
  'flow',
  'compression',
  'compressionLevel',
  'deliveryTimeoutMs',
  'retryBackoffMs',
  'leaderOf',
  'split',
] as const

interface QueuedBatch<Batch> {
  batch: Batch
  bytes: Uint8Array
  count: number
  expiresAt: number
  /** Undefined until it is stamped. */
  firstSequence: number | undefined
  isInFlight: boolean
  /** Nothing else was in flight during its last attempt, so an error about its sequence is not another batch's fault. */
  wentAlone: boolean
  /** An earlier attempt may be in the log, or may still be on its way there. */
  isInDoubt: boolean
  written: ProducedPartition | undefined
}

/** The retries of a partition, or of the requests to coordinators. */
interface Retries {
  failures: number
  retryAt: number
  lastError: Error | undefined
}

const NO_RETRIES: Retries = { failures: 0, retryAt: -Infinity, lastError: undefined }

interface Partition<Batch> extends Retries {
  topic: string
  partition: number
  queue: QueuedBatch<Batch>[]
  inFlight: number
  /** That of its stamped batches. It takes the session's newer one once it has none. */
  identity: TxnIdentity | undefined
  nextSequence: number
  hasGap: boolean
  /** Until then, a batch may follow another that has no answer yet. */
  pipelinesUntil: number
  /** Of the last batch that was written. */
  lastOffset: bigint
}

type Attempt<Batch> = [Partition<Batch>, QueuedBatch<Batch>]

/** How a request ended. A `SendError` has both an error and the answers of some brokers. */
interface Ending {
  request: ProducerRequest
  body: object | undefined
  failure?: Error
  isInDoubt: boolean
}

class Transaction<Batch> {
  phase: 'open' | 'abortable' | 'committing' | 'aborting' = 'open'
  error: Error | null = null
  /** In flow 1, the coordinator must hear of each partition and group before it is written to. */
  readonly added = new Set<Partition<Batch> | string>()
  readonly toAdd = new Set<Partition<Batch>>()
  offsets: TransactionOffsets[] = []
  /** Whether the coordinator has a transaction to end. */
  hasBegun: 'no' | 'maybe' | 'yes' = 'no'
  mayHaveCommitted = false
  /** A broker's sequences or its idea of the producer may differ from ours. */
  needsEpoch = false
  /** A request that got no answer may still arrive. Only a new epoch keeps it out of the next transaction. */
  hasLostRequest = false
}

function keyOf({ topic, partition }: { topic: string; partition: number }): string {
  return `${partition} ${topic}`
}

function mayBeInLog({ isInFlight, isInDoubt, written }: QueuedBatch<unknown>): boolean {
  return isInFlight || isInDoubt || written !== undefined
}

function windowOf<Batch>({ queue }: Partition<Batch>): QueuedBatch<Batch>[] {
  const unstamped = queue.findIndex(({ firstSequence }) => firstSequence === undefined)
  return unstamped < 0 ? queue.slice() : queue.slice(0, unstamped)
}

function timedOut(what: string, cause: Error | undefined): KafkaWireError {
  const reason = cause === undefined ? '' : `; the last error was ${cause.message}`
  return new KafkaWireError('TIMEOUT', `${what} did not succeed within deliveryTimeoutMs${reason}`, { cause })
}

/**
 * Writes batches once and in order, with or without transactions. It has no I/O or clock: call `poll` after any other
 * method and at the time that `pollTimeout` returns, and act on its events. Each batch gets one `written` or `failed`.
 *
 * A batch is in doubt once an attempt may have been applied, as after a lost response or `REQUEST_TIMED_OUT`.
 *
 * For any request:
 * - With no response or a retriable code, it is sent again unchanged.
 * - `PRODUCER_FENCED`, `TRANSACTIONAL_ID_AUTHORIZATION_FAILED` and `INVALID_PRODUCER_ID_MAPPING` stop the session.
 *
 * For Produce:
 * - `CLUSTER_AUTHORIZATION_FAILED` and `UNSUPPORTED_VERSION` stop the session.
 * - `DUPLICATE_SEQUENCE_NUMBER` means that the batch was written, at an unknown offset.
 * - After `OUT_OF_ORDER_SEQUENCE_NUMBER` or `UNKNOWN_PRODUCER_ID`, a batch that was in flight with others is sent again
 *   alone. If it was already alone, a transaction aborts. Without transactions, the session bumps its epoch and sends
 *   the batch again, but fails it if it or a later batch may be in the log.
 * - `UNKNOWN_PRODUCER_ID` with no `logStartOffset` is retried. If the `logStartOffset` is past the producer's last
 *   record, retention made the broker forget the producer. A transaction then restarts its sequences at 0, or aborts if
 *   a batch is in doubt.
 * - After `MESSAGE_TOO_LARGE`, the batch is sent in halves if the option `split` is set.
 * - Any other code fails the batch, and so does the end of `deliveryTimeoutMs`. A transaction aborts. Without
 *   transactions, the session bumps its epoch, and gives new sequences to later batches that are not in doubt.
 *
 * For the requests to coordinators:
 * - Any other code for InitProducerId or for an abort stops the session.
 * - For AddPartitionsToTxn, `INVALID_PRODUCER_EPOCH` and `INVALID_TXN_STATE` stop the session, and any other code
 *   aborts.
 * - For AddOffsetsToTxn, TxnOffsetCommit and a commit, these abort: `TRANSACTION_ABORTABLE`, a group's refusal of the
 *   member or its rights, and `UNKNOWN_PRODUCER_ID` from the transaction coordinator. Any other code stops the session.
 */
export class ProducerSession<Batch extends ProducerBatch = ProducerBatch> {
  readonly #options: ProducerSessionOptions<Batch> & { deliveryTimeoutMs: number; retryBackoffMs: number }
  readonly #partitions = new Map<string, Partition<Batch>>()
  /** The partitions that have batches, and those that the next `poll` must look at. */
  readonly #busy = new Set<Partition<Batch>>()
  readonly #changed = new Set<Partition<Batch>>()
  readonly #inFlight = new Map<ProducerRequest, Attempt<Batch>[]>()
  readonly #coordinator: Retries = { ...NO_RETRIES }
  /** Only `poll` knows the time, so these wait for it. */
  readonly #newBatches: QueuedBatch<Batch>[] = []
  readonly #endings = new Map<ProducerRequest, Ending>()
  #events: ProducerEvent<Batch>[] = []
  #now = -Infinity
  #wakeAt = Infinity
  #identity: TxnIdentity | undefined
  /** Set when the epoch must change before the next transaction, or has run out. */
  #needsInit = true
  #flow: 1 | 2 = 1
  #canBump = false
  #awaitsCoordinator: { partitions: Partition<Batch>[] } | undefined
  #lastAsked = ''
  #coordinatorExpiresAt = Infinity
  #transaction: Transaction<Batch> | undefined
  #stoppedBy: Error | undefined

  constructor(options: ProducerSessionOptions<Batch> = {}) {
    const { transactionalId = null, flow, ...rest } = checkKeys('options', options, OPTIONS)
    const { transactionTimeoutMs = 60_000, deliveryTimeoutMs = 120_000, retryBackoffMs = 100 } = rest
    for (const [name, ms] of Object.entries({ transactionTimeoutMs, deliveryTimeoutMs, retryBackoffMs }))
      checkInteger(name, ms, 1, 0x7fffffff, 'a time of 1 ms or more')
    if (flow !== undefined) checkInteger('flow', flow, 1, 2, '1 or 2')
    if (transactionalId !== null && checkString('transactionalId', transactionalId) === '')
      throw invalidValue('transactionalId', 'is empty; leave it out for a producer without transactions')
    codecToWrite(rest.compression, rest.compressionLevel)
    optionalFunction('leaderOf', rest.leaderOf)
    optionalFunction('split', rest.split)
    this.#options = { ...options, transactionalId, transactionTimeoutMs, deliveryTimeoutMs, retryBackoffMs }
    if (transactionalId !== null) this.#transaction = new Transaction()
  }

  /** Encodes a batch and queues it. With a transactional id, it joins the open transaction or begins one. */
  add(batch: Batch): void {
    this.checkOpen()
    const { topic, partition: index, records } = checkObject('batch', batch)
    checkInteger('partition', index, 0, 0x7fffffff, 'a partition')
    const key = keyOf({ topic: checkString('topic', topic), partition: index })
    const queued = this.#encode(batch, records, Infinity)
    let partition = this.#partitions.get(key)
    if (partition === undefined) {
      partition = {
        topic,
        partition: index,
        queue: [],
        inFlight: 0,
        identity: undefined,
        nextSequence: 0,
        hasGap: false,
        pipelinesUntil: -Infinity,
        lastOffset: -1n,
        ...NO_RETRIES,
      }
      this.#partitions.set(key, partition)
    }
    partition.queue.push(queued)
    this.#newBatches.push(queued)
    this.#busy.add(partition)
    this.#changed.add(partition)
    if (this.#transaction?.added.has(partition) === false) this.#transaction.toAdd.add(partition)
  }

  /** Throws what `add` would throw now: the session has stopped, or its transaction has failed or is ending. */
  checkOpen(): void {
    if (this.#transaction?.phase === 'abortable' && this.#stoppedBy === undefined) throw this.#transaction.error!
    this.#checkNotEnding()
  }

  /**
   * Commits the transaction, with these offsets, once its batches are written. It ends in a `committed` event, or in
   * `aborted` if any part of it failed, or in `stopped`.
   */
  commit(...groups: TransactionOffsets[]): void {
    const transaction = this.#transactionToEnd()
    const checked = groups.map((group) => {
      const { groupId, offsets, member = {} } = checkKeys('offsets', group, ['groupId', 'offsets', 'member'])
      offsetsByTopic(offsets)
      committerOf(member)
      const copies = offsets.map((offset) => ({ ...offset }))
      return { groupId: checkString('groupId', groupId), offsets: copies, member: { ...member } }
    })
    if (transaction.phase === 'abortable') return this.abort()
    transaction.offsets = checked.filter(({ offsets }) => offsets.length > 0)
    transaction.phase = 'committing'
  }

  /** Aborts the transaction, and fails its batches that are not yet written. It ends in `aborted`, or in `stopped`. */
  abort(): void {
    this.#transactionToEnd().phase = 'aborting'
    this.#changeAll()
  }

  /** Takes the body of the response to a request of a `send` event. */
  handleResponse(request: ProducerRequest, body: object): void {
    expectExchange(request, body)
    this.#end({ request, body, isInDoubt: false })
  }

  /**
   * Takes the reason that a request of a `send` event got no response. The request counts as possibly applied, unless the
   * error's `mayHaveBeenApplied` is false. The answers in the `body` of a `SendError` are used.
   */
  handleFailure(request: ProducerRequest, error: unknown): void {
    const failure = error instanceof Error ? error : new Error(String(error))
    const { body, mayHaveBeenApplied } = failure as { body?: object; mayHaveBeenApplied?: boolean }
    const isOwn = (failure as { request?: unknown }).request === request
    this.#end({ request, body: isOwn ? body : undefined, failure, isInDoubt: mayHaveBeenApplied !== false })
  }

  /** Gives what has happened, and the requests to send. `now` is in milliseconds, as from `performance.now()`. */
  poll(versions: Versions, now: number): ProducerEvent<Batch>[] {
    if (typeof versions?.pick !== 'function') refuse('versions', versions, 'a Versions')
    if (!Number.isFinite(now)) refuse('now', now, 'a time in milliseconds')
    this.#now = now
    for (const queued of this.#newBatches.splice(0)) queued.expiresAt = now + this.#options.deliveryTimeoutMs
    if (now >= this.#wakeAt) {
      this.#wakeAt = Infinity
      this.#changeAll()
    }
    try {
      for (const ending of this.#endings.values()) this.#read(ending)
      this.#endings.clear()
      if (this.#stoppedBy === undefined) this.#advance(versions)
    } catch (error) {
      this.#stop(error as Error)
    }
    const events = this.#events
    this.#events = []
    return events
  }

  /** When to call `poll` again if nothing else happens. Undefined if nothing is waiting for a time. */
  pollTimeout(): number | undefined {
    const isWaiting = this.#busy.size > 0 || this.#coordinator.retryAt > this.#now
    return isWaiting && this.#wakeAt < Infinity && this.#stoppedBy === undefined ? this.#wakeAt : undefined
  }

  #checkNotEnding(): void {
    if (this.#stoppedBy !== undefined) throw this.#stoppedBy
    const phase = this.#transaction?.phase
    if (phase === 'committing' || phase === 'aborting')
      throw new KafkaWireError('ILLEGAL_ARGUMENT', `the transaction is ${phase}, so wait until it has ended`)
  }

  #transactionToEnd(): Transaction<Batch> {
    this.#checkNotEnding()
    if (this.#transaction !== undefined) return this.#transaction
    throw new KafkaWireError('ILLEGAL_ARGUMENT', 'a transaction needs the option transactionalId')
  }

  #encode(batch: Batch, records: ProducerBatch['records'], expiresAt: number): QueuedBatch<Batch> {
    const { compression, compressionLevel } = this.#options
    const isBuilder = records instanceof BatchBuilder
    const count = isBuilder ? records.count : checkArray('records', records).length
    const options = { compression, compressionLevel }
    try {
      // Records that were read from a log have offsets, whose gaps a broker refuses.
      const bytes = isBuilder ? records.finish(options) : encodeRecords(records, options, true)
      const unsent = { firstSequence: undefined, isInFlight: false, wentAlone: false, isInDoubt: false }
      return { batch, bytes, count, expiresAt, written: undefined, ...unsent }
    } catch (error) {
      throw within(error, 'batch')
    }
  }

  #end(ending: Ending): void {
    if (this.#stoppedBy !== undefined) return
    if (!this.#inFlight.has(ending.request) || this.#endings.has(ending.request))
      throw invalidValue('request', 'did not come from this session, or has had its response')
    this.#endings.set(ending.request, ending)
  }

  #changeAll(): void {
    for (const partition of this.#busy) this.#changed.add(partition)
  }

  #wakeBy(time: number): void {
    if (time > this.#now) this.#wakeAt = Math.min(this.#wakeAt, time)
  }

  // Sending

  #advance(versions: Versions): void {
    // A failure in one partition can change them all, so each leaves the set as it is settled.
    const settled = new Set<Partition<Batch>>()
    for (const partition of this.#changed) {
      this.#changed.delete(partition)
      this.#settle(partition)
      settled.add(partition)
    }
    if (this.#awaitsCoordinator === undefined) this.#askCoordinator(versions)
    if (this.#needsInit || this.#transaction?.error || this.#transaction?.phase === 'aborting') return
    // A request holds one batch of a partition, so each round takes the next of each.
    for (let partitions = [...settled]; partitions.length > 0;) {
      const attempts = partitions.flatMap((partition) => this.#nextAttempt(partition))
      this.#sendProduce(versions, attempts)
      partitions = attempts.map(([partition]) => partition)
    }
  }

  /** Takes the batches that have ended off the queue, and closes a gap where that is safe. */
  #settle(partition: Partition<Batch>): void {
    const { queue } = partition
    const transaction = this.#transaction
    while (queue.length > 0 && !queue[0].isInFlight) {
      if (queue[0].written) this.#dequeue(partition)
      else if (transaction?.error || transaction?.phase === 'aborting') {
        const cause = transaction.error ?? undefined
        this.#dequeue(partition, new KafkaWireError('ABORTED', 'the transaction was aborted', { cause }))
      } else if (this.#now >= queue[0].expiresAt) {
        const place = partitionPlace('Produce', partition.topic, partition.partition)
        this.#fail(partition, timedOut(place, partition.lastError ?? this.#coordinator.lastError))
      } else break
    }
    if (partition.hasGap && transaction === undefined && !windowOf(partition).some(mayBeInLog)) {
      this.#restartSequences(partition)
      if (partition.identity === this.#identity) this.#bumpEpoch()
    }
    if (queue.length === 0) return void this.#busy.delete(partition)
    this.#wakeBy(queue[0].expiresAt)
    this.#wakeBy(partition.retryAt)
  }

  #restartSequences(partition: Partition<Batch>): void {
    for (const queued of windowOf(partition)) queued.firstSequence = undefined
    partition.nextSequence = 0
    partition.hasGap = false
    partition.pipelinesUntil = -Infinity
  }

  #bumpEpoch(): void {
    const identity = this.#identity!
    if (identity.producerEpoch === MAX_EPOCH) this.#needsInit = true
    else this.#identity = { ...identity, producerEpoch: identity.producerEpoch + 1 }
  }

  #nextAttempt(partition: Partition<Batch>): Attempt<Batch>[] {
    const { queue } = partition
    if (this.#now < partition.retryAt) return []
    if (this.#flow === 1 && this.#transaction?.added.has(partition) === false) return []
    const goesAlone = this.#now >= partition.pipelinesUntil
    if (goesAlone && partition.inFlight > 0) return []
    const queued = queue.slice(0, MAX_IN_FLIGHT).find(({ isInFlight, written }) => !isInFlight && !written)
    if (queued === undefined || (queued.firstSequence === undefined && !this.#stamp(partition, queued))) return []
    queued.wentAlone = goesAlone
    return [[partition, queued]]
  }

  /** False if the batch must wait for those that have an older stamp. */
  #stamp(partition: Partition<Batch>, queued: QueuedBatch<Batch>): boolean {
    if (partition.identity !== this.#identity) {
      if (queued !== partition.queue[0]) return false
      this.#restartSequences(partition)
      partition.identity = this.#identity
    }
    if (partition.hasGap) return false
    this.#setSequence(partition, queued, partition.nextSequence)
    partition.nextSequence = nextSequence(partition.nextSequence, queued.count)
    return true
  }

  #setSequence({ identity }: Partition<Batch>, queued: QueuedBatch<Batch>, firstSequence: number): void {
    stampBatch(queued.bytes, { ...identity, firstSequence })
    queued.firstSequence = firstSequence
  }

  #sendProduce(versions: Versions, attempts: Attempt<Batch>[]): void {
    const requests: { attempts: Attempt<Batch>[]; bytes: number }[] = []
    const open = new Map<unknown, (typeof requests)[number]>()
    for (const attempt of attempts) {
      const [partition, { bytes }] = attempt
      // A partition that may have no leader goes by itself, so that it holds up no other.
      const isApart = partition.failures > 0 || partition.identity !== this.#identity
      const key = isApart ? partition : this.#options.leaderOf?.(partition.topic, partition.partition)
      let request = open.get(key)
      if (request === undefined || request.bytes + bytes.length > MAX_REQUEST_BYTES) {
        open.set(key, (request = { attempts: [], bytes: 0 }))
        requests.push(request)
      }
      request.attempts.push(attempt)
      request.bytes += bytes.length
    }
    for (const { attempts } of requests) {
      const entries = attempts.map(([{ topic, partition }, { bytes }]) => ({ topic, partition, records: bytes }))
      this.#send(produceMany(versions, entries, { txn: attempts[0][0].identity }), attempts)
    }
  }

  #send(request: ProducerRequest, attempts: Attempt<Batch>[]): void {
    for (const [partition, queued] of attempts) {
      queued.isInFlight = true
      partition.inFlight++
    }
    if (this.#transaction?.hasBegun === 'no' && request.apiName !== 'InitProducerId')
      this.#transaction.hasBegun = 'maybe'
    this.#inFlight.set(request, attempts)
    this.#events.push({ type: 'send', request })
  }

  #askCoordinator(versions: Versions): void {
    if (this.#now < this.#coordinator.retryAt) return this.#wakeBy(this.#coordinator.retryAt)
    const request = this.#nextCoordinatorRequest(versions)
    if (request === undefined) return
    if (this.#coordinator.failures === 0 || request.apiName !== this.#lastAsked)
      this.#coordinatorExpiresAt = this.#now + this.#options.deliveryTimeoutMs
    this.#lastAsked = request.apiName
    this.#awaitsCoordinator = { partitions: [...(this.#transaction?.toAdd ?? [])] }
    this.#send(request, [])
  }

  #nextCoordinatorRequest(versions: Versions): CoordinatorRequest | undefined {
    const transaction = this.#transaction
    const identity = this.#identity!
    if (this.#needsInit && (transaction !== undefined || this.#busy.size > 0)) {
      const { transactionalId = null, transactionTimeoutMs, flow } = this.#options
      this.#flow = flow ?? (versions.feature('transaction.version') >= 2 ? 2 : 1)
      this.#canBump = (versions.range(InitProducerId)?.max ?? 0) >= FIRST_INIT_WITH_EPOCH
      // With its present identity, a producer that was fenced in the meantime cannot come back.
      return initProducerId(versions, transactionalId, { transactionTimeoutMs, ...(transaction && identity) })
    }
    if (transaction === undefined || transaction.phase === 'abortable') return undefined
    const { phase, toAdd, added, offsets } = transaction
    if (phase !== 'aborting' && this.#flow === 1 && toAdd.size > 0) {
      const partitions = [...toAdd].map(({ topic, partition }) => ({ topic, partition }))
      return addPartitionsToTxn(versions, identity, partitions)
    }
    if (phase === 'open' || this.#busy.size > 0) return undefined
    if (phase === 'committing' && offsets.length > 0) {
      const [{ groupId, offsets: committed, member }] = offsets
      if (this.#flow === 1 && !added.has(groupId)) return addOffsetsToTxn(versions, identity, groupId)
      return txnOffsetCommit(versions, identity, groupId, committed, member)
    }
    if (transaction.hasBegun !== 'no') return endTxn(versions, identity, phase === 'committing' ? 'commit' : 'abort')
    this.#endTransaction(transaction)
    return this.#nextCoordinatorRequest(versions)
  }

  // Reading answers

  #read(ending: Ending): void {
    const { request, body, failure, isInDoubt } = ending
    const attempts = this.#inFlight.get(request)
    // An earlier answer has stopped the session.
    if (attempts === undefined) return
    this.#inFlight.delete(request)
    if (request.apiName !== 'Produce') return this.#readCoordinator(request, ending)
    const answers = body === undefined ? [] : produced(request, body as ProduceResponse)
    const answerOf = new Map(answers.map((answer) => [keyOf(answer), answer]))
    for (const [partition, queued] of attempts) {
      if (this.#stoppedBy !== undefined) return
      const answer = answerOf.get(keyOf(partition))
      const name = errorNameOf(answer?.error)
      queued.isInFlight = false
      partition.inFlight--
      this.#changed.add(partition)
      if (answer?.error === null || name === 'DUPLICATE_SEQUENCE_NUMBER') {
        queued.written = answer
      } else if (answer === undefined || (failure && name === 'OPERATION_NOT_ATTEMPTED')) {
        queued.isInDoubt ||= isInDoubt || failure === undefined
        const error = failure ?? unexpectedResponse('the Produce response leaves the partition out')
        this.#readBatchError(request, partition, queued, error)
      } else {
        queued.isInDoubt ||= isInDoubt || mayBeApplied(answer.error.errorCode, answer.baseOffset)
        this.#readBatchError(request, partition, queued, answer.error, answer.logStartOffset)
      }
      while (partition.queue[0]?.written) this.#dequeue(partition)
    }
  }

  #readBatchError(
    request: ProducerRequest,
    partition: Partition<Batch>,
    queued: QueuedBatch<Batch>,
    error: Error,
    logStartOffset = -1n,
  ): void {
    const severity = severityOf(request, error)
    const name = errorNameOf(error)
    const isFirst = queued === partition.queue[0]
    partition.pipelinesUntil = -Infinity
    if (severity === 'stop') return this.#stop(error)
    if (name === 'OUT_OF_ORDER_SEQUENCE_NUMBER' || name === 'UNKNOWN_PRODUCER_ID') {
      // A leader that has just lost the partition does not know its start, nor whether it knew the producer.
      const isCertain = queued.wentAlone && (name === 'OUT_OF_ORDER_SEQUENCE_NUMBER' || logStartOffset >= 0n)
      const wasDeleted = name === 'UNKNOWN_PRODUCER_ID' && partition.lastOffset < logStartOffset
      if (isCertain) {
        if (windowOf(partition).some(mayBeInLog)) return this.#fail(partition, error)
        if (this.#transaction === undefined) partition.hasGap = true
        // Retention took the producer's last batch, and its state with it. Nothing is lost, so the transaction goes on.
        else if (wasDeleted) this.#restartSequences(partition)
        else return this.#fail(partition, error)
      }
    } else if (severity === 'fail' && isFirst) {
      const maySplit = name === 'MESSAGE_TOO_LARGE' && queued.count > 1
      return maySplit && this.#options.split
        ? this.#split(partition, this.#options.split)
        : this.#fail(partition, error)
    }
    // Any other is sent again once it is first, and is judged then.
    if (isFirst) this.#backOff(partition, error)
    this.#events.push({ type: 'retrying', request, batch: queued.batch, error, lookUp: needsLookUp(request, error) })
  }

  /** The halves take the sequences of the whole, so the batches behind them keep their stamps. */
  #split(partition: Partition<Batch>, split: NonNullable<ProducerSessionOptions<Batch>['split']>): void {
    const [{ batch, bytes, count, expiresAt, firstSequence, isInDoubt }] = partition.queue
    const [{ records }] = decodeBatches(bytes).batches
    const middle = count >> 1
    const halves = [0, middle].map((start) => {
      const own = records.slice(start, start === 0 ? middle : count)
      const half = this.#encode(split(batch, own, start), own, expiresAt)
      this.#setSequence(partition, half, nextSequence(firstSequence!, start))
      return { ...half, isInDoubt }
    })
    partition.queue.splice(0, 1, ...halves)
  }

  #readCoordinator(request: CoordinatorRequest, { body, failure, isInDoubt }: Ending): void {
    const transaction = this.#transaction
    const { partitions } = this.#awaitsCoordinator!
    this.#awaitsCoordinator = undefined
    this.#changeAll()
    const error = failure ?? worstErrorOf(request, body!)
    if (error !== undefined) return this.#readCoordinatorError(request, error, isInDoubt)
    Object.assign(this.#coordinator, NO_RETRIES)
    if (request.apiName === 'InitProducerId') {
      if (transaction && this.#identity === undefined) this.#events.push({ type: 'ready' })
      this.#identity = txn(request, body as InitProducerIdResponse, { flow: this.#flow })
      this.#needsInit = false
      return
    }
    transaction!.hasBegun = 'yes'
    if (request.apiName === 'AddPartitionsToTxn') {
      for (const partition of partitions) {
        transaction!.toAdd.delete(partition)
        transaction!.added.add(partition)
      }
    } else if (request.apiName === 'AddOffsetsToTxn') transaction!.added.add(request.body.groupId)
    else if (request.apiName === 'TxnOffsetCommit') transaction!.offsets.shift()
    else {
      if (this.#flow === 2) this.#identity = txn(request, body as EndTxnResponse)
      this.#endTransaction(transaction!)
    }
  }

  #readCoordinatorError(request: CoordinatorRequest, error: Error, isInDoubt: boolean): void {
    const transaction = this.#transaction
    const { apiName } = request
    let severity = severityOf(request, error)
    if (transaction !== undefined && apiName !== 'InitProducerId') {
      transaction.hasLostRequest ||= isInDoubt
      transaction.needsEpoch ||= errorNameOf(error) === 'UNKNOWN_PRODUCER_ID'
    }
    if (apiName === 'EndTxn' && request.body.committed) {
      // A coordinator that is losing its role answers with a retriable code even after it has written the commit.
      const isUnclear = error instanceof BrokerError && (error.retriable || mayBeApplied(error.errorCode))
      transaction!.mayHaveCommitted ||= isInDoubt || isUnclear
    } else if (apiName === 'EndTxn') {
      const hadNotBegun = this.#flow === 1 && transaction!.hasBegun === 'maybe'
      if (hadNotBegun && errorNameOf(error) === 'INVALID_TXN_STATE') return this.#endTransaction(transaction!)
      if (severity === 'fail') severity = 'stop'
    }
    // Without transactions, the batches time out and the session goes on.
    if (severity === 'retry' && transaction !== undefined && this.#now >= this.#coordinatorExpiresAt) {
      severity = apiName === 'InitProducerId' || apiName === 'EndTxn' ? 'stop' : 'fail'
      error = timedOut(apiName, error)
    }
    if (severity === 'stop') return this.#stop(error)
    if (severity === 'fail') return this.#failTransaction(error)
    this.#backOff(this.#coordinator, error)
    this.#events.push({ type: 'retrying', request, error, lookUp: needsLookUp(request, error) })
  }

  #backOff(retries: Retries, error: Error): void {
    const { retryBackoffMs } = this.#options
    // The last transaction's markers are being written, which takes only moments.
    const firstMs = errorNameOf(error) === 'CONCURRENT_TRANSACTIONS' ? retryBackoffMs / 5 : retryBackoffMs
    retries.retryAt = this.#now + Math.min(firstMs * 2 ** retries.failures++, retryBackoffMs * 10)
    retries.lastError = error
  }

  // Outcomes

  /** Reports the first batch of the queue: as written if it was, and otherwise as failed with `error`. */
  #dequeue(partition: Partition<Batch>, error?: Error): void {
    const queued = partition.queue.shift()!
    const { batch, written } = queued
    if (written !== undefined) {
      const { baseOffset, logAppendTime } = written
      if (baseOffset >= 0n) partition.lastOffset = baseOffset + BigInt(queued.count - 1)
      Object.assign(partition, NO_RETRIES)
      partition.pipelinesUntil = this.#now + REMEMBERED_MS
      this.#events.push({ type: 'written', batch, baseOffset, logAppendTime })
      return
    }
    if (queued.firstSequence !== undefined) {
      partition.hasGap = true
      partition.pipelinesUntil = -Infinity
      if (this.#transaction !== undefined) this.#transaction.needsEpoch = true
    }
    this.#events.push({ type: 'failed', batch, error: error!, mayHaveBeenWritten: mayBeInLog(queued) })
  }

  #fail(partition: Partition<Batch>, error: Error): void {
    this.#dequeue(partition, error)
    this.#failTransaction(error)
  }

  #failTransaction(error: Error): void {
    const transaction = this.#transaction
    if (transaction?.phase !== 'open' && transaction?.phase !== 'committing') return
    if (transaction.phase === 'open') this.#events.push({ type: 'abortable', error })
    transaction.phase = transaction.phase === 'open' ? 'abortable' : 'aborting'
    transaction.error = error
    this.#changeAll()
  }

  #endTransaction({ phase, error, needsEpoch, hasLostRequest }: Transaction<Batch>): void {
    // Before Kafka 2.5 no new epoch can be had, so a session that needs one stops when its request cannot be built.
    if (this.#flow === 1 && (needsEpoch || (hasLostRequest && this.#canBump))) this.#needsInit = true
    this.#transaction = new Transaction()
    Object.assign(this.#coordinator, NO_RETRIES)
    this.#events.push(phase === 'committing' ? { type: 'committed' } : { type: 'aborted', error })
  }

  #stop(error: Error): void {
    this.#stoppedBy = error
    for (const partition of this.#busy) while (partition.queue.length > 0) this.#dequeue(partition, error)
    this.#busy.clear()
    this.#inFlight.clear()
    this.#events.push({ type: 'stopped', error, mayHaveCommitted: this.#transaction?.mayHaveCommitted ?? false })
  }
}
