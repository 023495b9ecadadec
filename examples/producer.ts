// A whole producer for one topic: it lingers to fill batches, caps its memory, keeps five batches of each partition in
// flight, and runs transactions. `ProducerSession` makes every decision about sequences, retries and epochs.
//
//   const producer = await startProducer(cluster, 'orders')
//   for (const order of orders) if (!producer.send(order, onOutcome)) await producer.drain()
//   await producer.flush()
//
// With a `transactionalId`, what is sent belongs to a transaction, which ends at `commit` or `abort`.

import { BatchBuilder, ProducerSession, partitionFor, req, rsp } from 'kafka-wire'
import type { ProducerBatch, ProducerEvent, ProducerSessionOptions, RecordInit, TransactionOffsets } from 'kafka-wire'
import type { Cluster } from 'kafka-wire/cluster'

/** It is called once for each record, and must not throw. The offset is -1 where it is not known. */
export type Callback = (failure: { error: Error; mayHaveBeenWritten: boolean } | null, offset: bigint) => void
type Batch = ProducerBatch & { callbacks: Callback[]; bytes: number }
type Options = ProducerSessionOptions<Batch> & { lingerMs?: number; batchBytes?: number; maxBufferedBytes?: number }

export interface Producer {
  /** Gives false when the buffer has become full. Wait for `drain` then, since a further `send` throws. */
  send(record: RecordInit, callback: Callback): boolean
  drain(): Promise<void>
  /** Resolves when no record is left without its outcome. */
  flush(): Promise<void>
  /** Rejects if the transaction was aborted instead. The next one may then begin. */
  commit(...offsets: TransactionOffsets[]): Promise<void>
  abort(): Promise<void>
}

export async function startProducer(cluster: Cluster, topic: string, options: Options = {}): Promise<Producer> {
  const { lingerMs = 5, batchBytes = 16 << 10, maxBufferedBytes = 32 << 20, ...sessionOptions } = options
  const { request, body } = await cluster.send((versions) => req.metadata(versions, [topic]))
  const leaders = rsp.leaders(request, body)
  if (leaders[0].partition < 0) throw leaders[0].error!
  const versions = await cluster.versions()
  const session = new ProducerSession<Batch>({
    ...sessionOptions,
    // This only groups partitions into requests. The cluster follows a leader that has moved.
    leaderOf: (_, partition) => leaders[partition].leader?.nodeId,
    split(batch, records, start) {
      const callbacks = batch.callbacks.slice(start, start + records.length)
      if (start === 0) unanswered[batch.partition]++
      return { ...batch, callbacks, bytes: start === 0 ? 0 : batch.bytes }
    },
  })
  const filling = new Map<number, { records: BatchBuilder; callbacks: Callback[] }>()
  const unanswered = leaders.map(() => 0)
  const waiters = new Map<() => void, () => boolean>()
  let [bufferedBytes, keylessPartition] = [0, Math.floor(Math.random() * leaders.length)]
  let lingerTimer: NodeJS.Timeout | undefined, retryTimer: NodeJS.Timeout | undefined, nextPoll: unknown
  /** How the session started, and then how each transaction ended. */
  const milestones: ProducerEvent<Batch>[] = []

  function seal(partition: number): void {
    const { records, callbacks } = filling.get(partition)!
    const batch: Batch = { topic, partition, records, callbacks, bytes: records.size }
    session.add(batch)
    filling.delete(partition)
    // The session has its own copy now.
    batch.records = []
    unanswered[partition]++
    if (partition === keylessPartition) keylessPartition = (partition + 1) % leaders.length
    pollSoon()
  }

  /** A batch that could not leave yet goes on filling. */
  function endLinger(): void {
    for (const partition of filling.keys()) if (unanswered[partition] < 5) seal(partition)
    lingerTimer = filling.size > 0 ? setTimeout(endLinger, lingerMs) : undefined
  }

  function send(record: RecordInit, callback: Callback): boolean {
    session.checkOpen()
    if (bufferedBytes >= maxBufferedBytes) throw new Error('the buffer is full, so wait for drain()')
    const partition = record.key == null ? keylessPartition : partitionFor(record.key, leaders.length)
    const open = filling.get(partition)
    const batch = open ?? { records: new BatchBuilder({ maxBytes: batchBytes }), callbacks: [] }
    const sizeBefore = open?.records.size ?? 0
    if (!batch.records.append(record)) {
      seal(partition)
      return send(record, callback)
    }
    if (open === undefined) filling.set(partition, batch)
    batch.callbacks.push(callback)
    lingerTimer ??= setTimeout(endLinger, lingerMs)
    return (bufferedBytes += batch.records.size - sizeBefore) < maxBufferedBytes
  }

  function handle(event: ProducerEvent<Batch>): void {
    if (event.type === 'send') {
      const { request } = event
      const onFailure = (error: unknown): void => session.handleFailure(request, error)
      const answer = cluster.send(request, { resend: false })
      void answer.then(({ body }) => session.handleResponse(request, body!), onFailure).then(pollSoon)
    } else if (event.type === 'written' || event.type === 'failed') {
      bufferedBytes -= event.batch.bytes
      unanswered[event.batch.partition]--
      let offset = event.type === 'written' ? event.baseOffset : -1n
      const failure = event.type === 'failed' ? event : null
      for (const callback of event.batch.callbacks) callback(failure, offset < 0n ? offset : offset++)
    } else if (event.type !== 'retrying') {
      if (event.type !== 'abortable') milestones.push(event)
      if (event.type !== 'abortable' && event.type !== 'stopped') return
      for (const [partition, { records, callbacks }] of filling) {
        filling.delete(partition)
        bufferedBytes -= records.size
        for (const callback of callbacks) callback({ error: event.error, mayHaveBeenWritten: false }, -1n)
      }
    }
  }

  function poll(): void {
    nextPoll = undefined
    session.poll(versions, performance.now()).forEach(handle)
    if (filling.size === 0) lingerTimer = void clearTimeout(lingerTimer)
    clearTimeout(retryTimer)
    const wakeAt = session.pollTimeout()
    if (wakeAt !== undefined) retryTimer = setTimeout(poll, Math.max(0, wakeAt - performance.now()))
    // The requests leave first, so that the brokers work while a waiter fills the next batches.
    setImmediate(() => waiters.forEach((isDone, resolve) => isDone() && waiters.delete(resolve) && resolve()))
  }

  /** The batches of one turn of the event loop share their requests. */
  const pollSoon = (): unknown => (nextPoll ??= setImmediate(poll))
  const sealAll = (): void => [...filling.keys()].forEach(seal)

  function until(isDone: () => boolean): Promise<void> {
    pollSoon()
    return new Promise((resolve) => waiters.set(resolve, isDone))
  }

  async function expect(type: 'ready' | 'committed' | 'aborted'): Promise<void> {
    await until(() => milestones.length > 0)
    const event = milestones.shift()!
    if (event.type === 'stopped' && event.mayHaveCommitted)
      throw new Error('the transaction may have been committed', { cause: event.error })
    if (event.type !== type) throw (event as { error: Error }).error
  }

  if (options.transactionalId != null) await expect('ready')
  return {
    send,
    drain: () => until(() => bufferedBytes < maxBufferedBytes),
    async flush() {
      sealAll()
      await until(() => bufferedBytes === 0)
    },
    async commit(...offsets) {
      sealAll()
      session.commit(...offsets)
      await expect('committed')
    },
    async abort() {
      sealAll()
      session.abort()
      await expect('aborted')
    },
  }
}
