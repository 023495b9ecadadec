// Consume, transform, produce: copies a topic to another in upper case, each record exactly once, whatever dies.
//
//   npx jiti examples/exactly-once.ts --broker host:port --from in --to out [--flow 2]
//
// The output and the input's offsets are committed in one transaction. A restart fences the run before it, which
// aborts what that left open, and goes on from the committed offsets. It stops when it has caught up.

import { parseArgs } from 'node:util'
import { nextSequence, req, rsp, type KafkaRecord, type RecordInit } from 'kafka-wire'
import { parseAddress } from './bare-socket.js'
import { Brokers, runMain } from './brokers.js'

interface Position {
  topic: string
  partition: number
  offset: bigint
}

interface Job {
  from: string
  to: string
  /** Names both the transaction and the group that keeps the offsets. */
  id: string
  partitionMaxBytes: number
}

function transform({ key, value, headers }: KafkaRecord): RecordInit {
  return { key, headers, value: value && new TextDecoder().decode(value).toUpperCase() }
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
    for (;;) {
      const behind = [...positions.values()].filter(({ partition, offset }) => offset < endOf.get(partition)!)
      if (behind.length === 0) return
      const fetched = await this.fetch(behind)
      const next = fetched.map(({ topic, partition, nextOffset }) => ({ topic, partition, offset: nextOffset }))
      const count = await this.produce(fetched)
      console.log(`produced ${count}`)
      await this.commit(next)
      console.log(`committed ${count}`)
      for (const position of next) positions.set(position.partition, position)
    }
  }

  private async startPositions(partitions: readonly Position[]): Promise<Map<number, Position>> {
    const { brokers, job } = this
    const starts = await brokers.offsetsAt('earliest', partitions)
    const positions = new Map<number, Position>(starts.map((start) => [start.partition, start]))
    // Without requireStable, a commit whose markers are still on their way would be missed, and done twice.
    const request = req.offsetFetch(brokers.versions, job.id, partitions, { requireStable: true })
    for (const { topic, partition, offset } of rsp.committed(
      request,
      await brokers.sendToCoordinator('group', job.id, request),
    )) {
      if (offset >= 0n) positions.set(partition, { topic, partition, offset })
    }
    return positions
  }

  private fetch(positions: readonly Position[]): Promise<rsp.FetchedPartition[]> {
    const { brokers, job } = this
    return brokers.forEachLeader(positions, async (leader, share) => {
      const request = req.fetchMany(brokers.versions, share, { minBytes: 1, partitionMaxBytes: job.partitionMaxBytes })
      const fetched = rsp.fetched(request, await brokers.send(leader, request))
      for (const { error } of fetched) if (error) throw error
      return fetched
    })
  }

  private async produce(fetched: readonly rsp.FetchedPartition[]): Promise<number> {
    const { brokers, job, txn } = this
    const batches = fetched
      .filter(({ records }) => records.length > 0)
      .map(({ partition, records }) => ({
        topic: job.to,
        partition,
        records: records.map(transform),
        firstSequence: this.sequences.get(partition) ?? 0,
      }))
    if (batches.length === 0) return 0
    if (txn.flow === 1)
      await brokers.sendToCoordinator('transaction', job.id, req.addPartitionsToTxn(brokers.versions, txn, batches))
    // A batch that is sent again has the same sequence, so the broker keeps it once.
    await brokers.forEachLeader(batches, async (leader, share) => [
      await brokers.send(leader, req.produceMany(brokers.versions, share, { txn })),
    ])
    for (const { partition, firstSequence, records } of batches)
      this.sequences.set(partition, nextSequence(firstSequence, records.length))
    return batches.reduce((count, { records }) => count + records.length, 0)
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
  const { broker, from, to, flow = '1', 'partition-max-bytes': maxBytes = '65536' } = parseArgs({ options }).values
  if (!broker || !from || !to || (flow !== '1' && flow !== '2'))
    throw new Error('Give --broker host:port --from TOPIC --to TOPIC [--flow 2]')

  const brokers = await Brokers.connect(broker.split(',').map(parseAddress))
  try {
    const [inputs, outputs] = [await brokers.partitionsOf([from]), await brokers.partitionsOf([to])]
    if (outputs.length < inputs.length) throw new Error(`${to} needs the ${inputs.length} partitions of ${from}`)
    const job = { from, to, id: `${from}-to-${to}`, partitionMaxBytes: Number(maxBytes) }
    const init = req.initProducerId(brokers.versions, job.id)
    const txn = rsp.txn(init, await brokers.sendToCoordinator('transaction', job.id, init), {
      flow: flow === '2' ? 2 : 1,
    })
    await new Copier(brokers, job, txn).run()
  } finally {
    await brokers.close()
  }
})
