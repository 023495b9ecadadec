// Consume, transform, produce: copies a topic to another in upper case, each record exactly once, whatever dies.
//
//   npx jiti examples/exactly-once.ts --broker host:port --from in --to out [--flow 2] [--start-over]
//
// The output and the input's offsets are committed in one transaction. A restart fences the run before it, which
// aborts what that left open, and goes on from the committed offsets. It stops when it has caught up.
// Kafka drops offsets that nobody commits for a week, so each run renews them all. If one is lost even so, the run
// fails, and --start-over copies that partition from its head.

import { parseArgs } from 'node:util'
import { BrokerError, nextSequence, req, rsp, type KafkaRecord, type RecordInit } from 'kafka-wire'
import { parseAddress } from './bare-socket.js'
import { Brokers, runMain } from './brokers.js'

interface Position {
  topic: string
  partition: number
  offset: bigint
  /** That of the last batch that was read, or -1. */
  leaderEpoch: number
}

interface Batch {
  topic: string
  partition: number
  records: RecordInit[]
}

interface Job {
  from: string
  to: string
  /** Names both the transaction and the group that keeps the offsets. */
  id: string
  partitionMaxBytes: number
  startsOver: boolean
}

const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true })

function transform({ key, value, headers }: KafkaRecord): RecordInit {
  return { key, headers, value: value && utf8.decode(value).toUpperCase() }
}

function halves<Item>(items: readonly Item[]): Item[][] {
  return [items.slice(0, items.length >> 1), items.slice(items.length >> 1)]
}

class Copier {
  private readonly brokers: Brokers
  private readonly job: Job
  private txn: rsp.TxnIdentity
  private readonly sequences = new Map<number, number>()

  constructor(brokers: Brokers, job: Job, txn: rsp.TxnIdentity) {
    this.brokers = brokers
    this.job = job
    this.txn = txn
  }

  async run(): Promise<void> {
    const ends = await this.brokers.offsetsAt('latest', await this.brokers.partitionsOf([this.job.from]))
    const endOf = new Map(ends.map(({ partition, offset }) => [partition, offset]))
    const positions = await this.startPositions(ends)
    await this.commit([...positions.values()])
    for (;;) {
      const behind = [...positions.values()].filter(({ partition, offset }) => offset < endOf.get(partition)!)
      if (behind.length === 0) return
      const fetched = await this.fetch(behind)
      const count = await this.produce(fetched)
      console.log(`produced ${count}`)
      for (const { topic, partition, nextOffset: offset, lastBatchEpoch: leaderEpoch = -1 } of fetched)
        if (offset > positions.get(partition)!.offset)
          positions.set(partition, { topic, partition, offset, leaderEpoch })
      await this.commit([...positions.values()])
      console.log(`committed ${count}`)
    }
  }

  private async startPositions(ends: readonly rsp.PartitionOffset[]): Promise<Map<number, Position>> {
    const { brokers, job } = this
    const heads = await brokers.offsetsAt('earliest', ends)
    const outputs = await brokers.offsetsAt('latest', await brokers.partitionsOf([job.to]), 'read_uncommitted')
    // While a commit's markers are on their way, Kafka answers UNSTABLE_OFFSET_COMMIT, which is retried.
    const request = req.offsetFetch(brokers.versions, job.id, ends, { requireStable: true })
    const committed = rsp.committed(request, await brokers.sendToCoordinator('group', job.id, request))
    const positions = committed.map(({ topic, partition, offset, leaderEpoch }): Position => {
      const offsetIn = (list: readonly rsp.PartitionOffset[]): bigint =>
        list.find((entry) => entry.partition === partition)!.offset
      if (offset > offsetIn(ends)) throw new Error(`${topic} ${partition} was truncated below offset ${offset}`)
      if (offset >= 0n) return { topic, partition, offset, leaderEpoch }
      // A run commits every offset before it produces, so output with no offset means that one was lost.
      if (offsetIn(outputs) > 0n && !job.startsOver)
        throw new Error(`${job.to} ${partition} has records, but group ${job.id} has no offset; see --start-over`)
      return { topic, partition, offset: offsetIn(heads), leaderEpoch: -1 }
    })
    return new Map(positions.map((position) => [position.partition, position]))
  }

  private fetch(positions: readonly Position[]): Promise<rsp.FetchedPartition[]> {
    const { brokers, job } = this
    const wanted = positions.map(({ leaderEpoch, ...position }) => ({ ...position, lastFetchedEpoch: leaderEpoch }))
    return brokers.forEachLeader(wanted, async (leader, share) => {
      const request = req.fetchMany(brokers.versions, share, { minBytes: 1, partitionMaxBytes: job.partitionMaxBytes })
      const fetched = rsp.fetched(request, await brokers.send(leader, request))
      for (const { topic, partition, error, divergingEpoch } of fetched) {
        if (divergingEpoch) throw new Error(`${topic} ${partition} was truncated to offset ${divergingEpoch.endOffset}`)
        if (error) throw error
      }
      return fetched
    })
  }

  private async produce(fetched: readonly rsp.FetchedPartition[]): Promise<number> {
    const { brokers, job, txn } = this
    const batches = fetched
      .filter(({ records }) => records.length > 0)
      .map(({ partition, records }) => ({ topic: job.to, partition, records: records.map(transform) }))
    if (batches.length === 0) return 0
    if (txn.flow === 1)
      await brokers.sendToCoordinator('transaction', job.id, req.addPartitionsToTxn(brokers.versions, txn, batches))
    await this.write(batches)
    return batches.reduce((count, { records }) => count + records.length, 0)
  }

  /** Only the broker knows how large a batch may be, so what it refuses is written in halves. */
  private async write(batches: readonly Batch[]): Promise<void> {
    const { brokers, txn } = this
    // A batch that is sent again has the same sequence, so the broker keeps it once.
    const numbered = batches.map((batch) => ({ ...batch, firstSequence: this.sequences.get(batch.partition) ?? 0 }))
    try {
      await brokers.forEachLeader(numbered, async (leader, share) => [
        await brokers.send(leader, req.produceMany(brokers.versions, share, { txn, compression: 'gzip' })),
      ])
      for (const { partition, firstSequence, records } of numbered)
        this.sequences.set(partition, nextSequence(firstSequence, records.length))
    } catch (error) {
      if (!(error instanceof BrokerError && error.errorName === 'MESSAGE_TOO_LARGE')) throw error
      const [first] = batches
      if (batches.length > 1) for (const half of halves(batches)) await this.write(half)
      else if (first.records.length === 1) throw error
      else for (const records of halves(first.records)) await this.write([{ ...first, records }])
    }
  }

  private async commit(positions: readonly Position[]): Promise<void> {
    const { brokers, job, txn } = this
    const { versions } = brokers
    if (txn.flow === 1)
      await brokers.sendToCoordinator('transaction', job.id, req.addOffsetsToTxn(versions, txn, job.id))
    await brokers.sendToCoordinator('group', job.id, req.txnOffsetCommit(versions, txn, job.id, positions))
    const end = req.endTxn(versions, txn, 'commit')
    this.txn = rsp.txn(end, await brokers.sendToCoordinator('transaction', job.id, end))
    if (this.txn.producerId !== txn.producerId || this.txn.producerEpoch !== txn.producerEpoch) this.sequences.clear()
  }
}

runMain(async () => {
  const text = { type: 'string' } as const
  const options = { broker: text, from: text, to: text, flow: text, 'partition-max-bytes': text }
  const { values } = parseArgs({ options: { ...options, 'start-over': { type: 'boolean' } } })
  const {
    broker,
    from,
    to,
    flow = '1',
    'partition-max-bytes': maxBytes = '65536',
    'start-over': startsOver = false,
  } = values
  if (!broker || !from || !to || (flow !== '1' && flow !== '2'))
    throw new Error('Give --broker host:port --from TOPIC --to TOPIC [--flow 2] [--start-over]')

  const brokers = await Brokers.connect(broker.split(',').map(parseAddress))
  try {
    const [inputs, outputs] = [await brokers.partitionsOf([from]), await brokers.partitionsOf([to])]
    if (outputs.length < inputs.length) throw new Error(`${to} needs the ${inputs.length} partitions of ${from}`)
    const job = { from, to, id: `${from}-to-${to}`, partitionMaxBytes: Number(maxBytes), startsOver }
    const init = req.initProducerId(brokers.versions, job.id)
    const txn = rsp.txn(init, await brokers.sendToCoordinator('transaction', job.id, init), {
      flow: flow === '2' ? 2 : 1,
    })
    await new Copier(brokers, job, txn).run()
  } finally {
    await brokers.close()
  }
})
