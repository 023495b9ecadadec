// A queue of batches for each partition. Only one is in flight at a time, so that a retry cannot reorder them.

import { setImmediate as nextTurn } from 'node:timers/promises'
import { KafkaWireError } from '../codec/errors.js'
import { Fifo } from '../common/fifo.js'
import { messageOf } from '../common/message-of.js'
import { callerAborted, untilAborted, type Scope } from '../common/scope.js'
import { onAbort } from '../common/timers.js'
import type { Driver } from '../conn/driver.js'
import { metadata } from '../req/metadata.js'
import type { Batch } from './batch.js'
import { isWorthRetrying, type ClientCluster } from './cluster.js'
import { PublishError } from './errors.js'
import { MemoryBudget, type Reservation } from './memory-budget.js'
import type { Partition } from './offsets.js'
import { sendBatch } from './send-batch.js'

interface Entry {
  batch: Batch
  claim: Reservation
  signal: AbortSignal | undefined
  calledAt: number
  isWithdrawn: boolean
  stopListening(): void
  resolve(offset: bigint): void
  reject(error: PublishError): void
}

const MAX_UNSAFE_QUEUED = 10_000
/** A loop of awaited `publishUnsafe` calls would otherwise starve the event loop. */
const UNSAFE_QUEUED_BEFORE_YIELD = 100
/** A call's deadline must not cut short an ack timeout that the caller chose. */
const ACK_GRACE_MS = 1000

function keyOf({ topic, partition }: Batch): string {
  return `${partition} ${topic}`
}

function refusal({ topic, partition }: Batch, reason: string): PublishError {
  return new PublishError(topic, partition, false, new KafkaWireError('LIMIT_EXCEEDED', reason))
}

export class Publisher {
  readonly #cluster: ClientCluster
  readonly #budget: MemoryBudget
  readonly #queues = new Map<string, Fifo<Entry>>()
  readonly #draining = new Set<Promise<void>>()
  /** Partitions whose last `publishUnsafe` failed in a way that no retry can mend, such as an unknown topic. */
  readonly #refusing = new Set<string>()
  /** The open connections that have carried a batch with acks 0, each with its first partition. */
  readonly #unanswered = new Map<Driver, Partition>()
  #unsafeQueued = 0
  #isClosing = false
  /** What `close` has to report. */
  #loss: { first: PublishError; recordCount: number } | undefined

  constructor(cluster: ClientCluster) {
    this.#cluster = cluster
    this.#budget = new MemoryBudget(cluster.settings.memoryLimitBytes)
  }

  publish(batch: Batch, signal: AbortSignal | undefined): Promise<bigint> {
    return this.#enqueue(batch, this.#claim(batch), signal)
  }

  /** Resolves once the batch is queued, unless its partition is refusing. The signal has no effect after that. */
  async publishUnsafe(batch: Batch, signal: AbortSignal | undefined): Promise<void> {
    if (this.#unsafeQueued >= MAX_UNSAFE_QUEUED)
      throw refusal(batch, `${MAX_UNSAFE_QUEUED} publishes are queued already`)
    if (this.#refusing.size > 0 && this.#refusing.has(keyOf(batch))) {
      await this.publish(batch, signal)
      return void this.#refusing.delete(keyOf(batch))
    }
    const claim = this.#claim(batch)
    const untilQueued = new AbortController()
    const stopListening = onAbort(signal, (reason) => untilQueued.abort(reason))
    this.#unsafeQueued++
    const sent = this.#enqueue(batch, claim, untilQueued.signal).finally(() => this.#unsafeQueued--)
    if (claim.granted !== undefined || signal?.aborted)
      await Promise.race([claim.granted ?? sent, sent]).finally(stopListening)
    stopListening()
    sent.catch((error: PublishError) => this.#noteDrop(batch, error))
    if (this.#unsafeQueued > UNSAFE_QUEUED_BEFORE_YIELD) await nextTurn()
  }

  /** Resolves when every queue is empty, with an error if batches of `publishUnsafe` were lost. */
  async close(awaitsReceipts: boolean): Promise<PublishError | undefined> {
    this.#isClosing = true
    if (this.#draining.size > 0) {
      await Promise.all(this.#draining)
      // The last failures reach `#noteDrop` a few promises later.
      await nextTurn()
    }
    const receipts = awaitsReceipts ? [...this.#unanswered].map((sent) => this.#awaitReceipt(...sent)) : []
    const doubt = (await Promise.all(receipts)).find(Boolean)
    if (this.#loss === undefined) return doubt
    const { first, recordCount } = this.#loss
    const reason = `publishUnsafe dropped ${recordCount} of its records, starting with this batch: ${messageOf(first.cause)}`
    const cause = new KafkaWireError(first.code, reason, { cause: first.cause })
    return new PublishError(first.topic, first.partition, first.mayHaveBeenApplied, cause)
  }

  #noteSent(driver: Driver, { topic, partition }: Batch): void {
    if (this.#unanswered.has(driver)) return
    this.#unanswered.set(driver, { topic, partition })
    void driver.closed.then(() => this.#unanswered.delete(driver))
  }

  /** A broker answers in order, so its answer to any request shows that it has read the batches before it. */
  async #awaitReceipt(driver: Driver, { topic, partition }: Partition): Promise<PublishError | undefined> {
    try {
      await driver.request(metadata(driver.versions, []), { signal: this.#cluster.closed })
      return undefined
    } catch (error) {
      const reason = `the broker did not confirm that it has read what publishUnsafe sent: ${messageOf(error)}`
      return new PublishError(topic, partition, true, new KafkaWireError('CLIENT_CLOSED', reason, { cause: error }))
    }
  }

  #noteDrop(batch: Batch, error: PublishError): void {
    const { emit, hasListener } = this.#cluster.settings
    emit({ type: 'dropped', recordCount: batch.recordCount, error })
    if (!isWorthRetrying(error.cause)) this.#refusing.add(keyOf(batch))
    if (this.#isClosing || !hasListener)
      (this.#loss ??= { first: error, recordCount: 0 }).recordCount += batch.recordCount
  }

  #claim(batch: Batch): Reservation {
    const { maxMessageBytes, memoryLimitBytes, blocksForMemory } = this.#cluster.settings
    const size = batch.bytes.length
    if (size > maxMessageBytes) throw refusal(batch, `it has ${size} bytes, and maxMessageBytes is ${maxMessageBytes}`)
    if (size > memoryLimitBytes)
      throw refusal(batch, `it has ${size} bytes, and memoryLimitBytes is ${memoryLimitBytes}`)
    if (!blocksForMemory && !this.#budget.hasRoomFor(size))
      throw refusal(
        batch,
        `earlier publishes leave less than its ${size} bytes of memoryLimitBytes, which is ${memoryLimitBytes}`,
      )
    return this.#budget.claim(size)
  }

  #enqueue(batch: Batch, claim: Reservation, signal: AbortSignal | undefined): Promise<bigint> {
    const { topic, partition } = batch
    const result = new Promise<bigint>((resolve, reject) => {
      const entry: Entry = {
        batch,
        claim,
        signal,
        calledAt: performance.now(),
        isWithdrawn: false,
        stopListening() {},
        resolve,
        reject,
      }
      entry.stopListening = onAbort(signal, (reason) => {
        entry.isWithdrawn = true
        reject(new PublishError(topic, partition, false, callerAborted(reason)))
      })
      this.#push(keyOf(batch), entry)
    })
    return result.finally(claim.release)
  }

  #push(key: string, entry: Entry): void {
    if (this.#queues.has(key)) return this.#queues.get(key)!.push(entry)
    const queue = new Fifo<Entry>()
    queue.push(entry)
    this.#queues.set(key, queue)
    const draining: Promise<void> = this.#drain(key, queue).then(() => void this.#draining.delete(draining))
    this.#draining.add(draining)
  }

  async #drain(key: string, queue: Fifo<Entry>): Promise<void> {
    // A timeout counts from the queue's last success, so a long queue that makes progress never times out.
    let lastProgressAt = 0
    for (let entry; (entry = queue.shift()) !== undefined;) {
      entry.stopListening()
      if (entry.isWithdrawn) continue
      try {
        if (entry.claim.granted !== undefined) lastProgressAt = await this.#awaitMemory(entry)
        const { batch, calledAt } = entry
        const scope = this.#scopeOf(entry, lastProgressAt)
        entry.resolve(await sendBatch(this.#cluster, batch, scope, calledAt, (driver) => this.#noteSent(driver, batch)))
        lastProgressAt = performance.now()
      } catch (error) {
        entry.reject(error as PublishError)
      }
    }
    this.#queues.delete(key)
  }

  async #awaitMemory({ batch, claim, signal }: Entry): Promise<number> {
    try {
      await this.#cluster.scope(signal, Infinity).run((bounded) => untilAborted(claim.granted!, bounded))
      return performance.now()
    } catch (cause) {
      throw new PublishError(batch.topic, batch.partition, false, cause)
    }
  }

  #scopeOf({ batch, signal, calledAt }: Entry, lastProgressAt: number): Scope {
    const allowedMs = Math.max(
      this.#cluster.settings.operationTimeoutMs,
      batch.ackTimeoutMs === undefined ? 0 : batch.ackTimeoutMs + ACK_GRACE_MS,
    )
    return this.#cluster.scope(signal, allowedMs, Math.max(calledAt, lastProgressAt))
  }
}
