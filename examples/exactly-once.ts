// Consume, transform, produce: copies a topic to another in upper case, each record exactly once, whatever dies.
//
//   npx jiti examples/exactly-once.ts --broker host:port --from in --to out [--flow 1|2] [--start-over]
//
// The output and the input's offsets are committed in one transaction. A restart fences the run before it, which
// aborts what that left open, and goes on from the committed offsets. It stops when it has caught up.
// Kafka drops offsets that nobody commits for a week, so each run renews them all. If one is lost even so, the run
// fails, and --start-over copies that partition from its head.

import { setTimeout as sleep } from 'node:timers/promises'
import { parseArgs } from 'node:util'
import { ProducerSession, req, rsp } from 'kafka-wire'
import type { EncodableRequest, KafkaRecord, ProducerEvent, RecordInit, ResponseOf, Versions } from 'kafka-wire'
import { connectCluster, type Cluster } from 'kafka-wire/cluster'

type Partition = { topic: string; partition: number }
/** `leaderEpoch` is that of the last batch that was read, or -1. */
type Position = Partition & { offset: bigint; leaderEpoch: number }
type Batch = Partition & { records: RecordInit[] }
type Offsets = readonly rsp.PartitionOffset[]

interface Job {
  from: string
  to: string
  /** Names both the transaction and the group that keeps the offsets. */
  id: string
  flow: 1 | 2 | undefined
  partitionMaxBytes: number
  startsOver: boolean
}

const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true })

function transform({ key, value, headers }: KafkaRecord): RecordInit {
  return { key, headers, value: value && utf8.decode(value).toUpperCase() }
}

class Copier {
  private readonly cluster: Cluster
  private readonly versions: Versions
  private readonly job: Job
  private readonly session: ProducerSession<Batch>

  constructor(cluster: Cluster, versions: Versions, job: Job) {
    this.cluster = cluster
    this.versions = versions
    this.job = job
    this.session = new ProducerSession<Batch>({
      transactionalId: job.id,
      flow: job.flow,
      compression: 'gzip',
      // Only the broker knows how large a batch may be, so what it refuses is written in halves.
      split: (batch, records) => ({ ...batch, records }),
    })
  }

  async run(): Promise<void> {
    const { from, to } = this.job
    const [inputs, outputs] = [await this.partitionsOf(from), await this.partitionsOf(to)]
    if (outputs.length < inputs.length) throw new Error(`${to} needs the ${inputs.length} partitions of ${from}`)
    await this.runUntil(({ type }) => type === 'ready')
    const ends = await this.offsetsAt('latest', inputs, 'read_committed')
    const endOf = new Map(ends.map(({ partition, offset }) => [partition, offset]))
    const positions = await this.startPositions(ends, await this.offsetsAt('latest', outputs, 'read_uncommitted'))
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

  /** The cluster finds each part's broker, and retries where that is safe. What a broker then still refuses is thrown. */
  private async send<R extends EncodableRequest>(request: R): Promise<ResponseOf<R['api']>> {
    return rsp.check(request, (await this.cluster.send(request)).body as ResponseOf<R['api']>)
  }

  private async partitionsOf(topic: string): Promise<rsp.PartitionLeader[]> {
    const { request, body } = await this.cluster.send(req.metadata(this.versions, [topic]))
    const partitions = rsp.leaders(request, body)
    if (partitions[0].partition < 0) throw partitions[0].error!
    return partitions
  }

  private async offsetsAt(
    time: 'earliest' | 'latest',
    partitions: readonly Partition[],
    isolationLevel?: req.IsolationLevel,
  ): Promise<Offsets> {
    const wanted = partitions.map(({ topic, partition }) => ({ topic, partition, time }))
    const request = req.listOffsetsMany(this.versions, wanted, { isolationLevel })
    return rsp.offsets(request, await this.send(request))
  }

  private async startPositions(ends: Offsets, outputs: Offsets): Promise<Map<number, Position>> {
    const { versions, job } = this
    const heads = await this.offsetsAt('earliest', ends)
    // While a commit's markers are on their way, Kafka answers UNSTABLE_OFFSET_COMMIT, which is retried.
    const request = req.offsetFetch(versions, job.id, ends, { requireStable: true })
    const committed = rsp.committed(request, await this.send(request))
    const positions = committed.map(({ topic, partition, offset, leaderEpoch }): Position => {
      const offsetIn = (list: Offsets): bigint => list.find((entry) => entry.partition === partition)!.offset
      if (offset > offsetIn(ends)) throw new Error(`${topic} ${partition} was truncated below offset ${offset}`)
      if (offset >= 0n) return { topic, partition, offset, leaderEpoch }
      // A run commits every offset before it produces, so output with no offset means that one was lost.
      if (offsetIn(outputs) > 0n && !job.startsOver)
        throw new Error(`${job.to} ${partition} has records, but group ${job.id} has no offset; see --start-over`)
      return { topic, partition, offset: offsetIn(heads), leaderEpoch: -1 }
    })
    return new Map(positions.map((position) => [position.partition, position]))
  }

  private async fetch(positions: readonly Position[]): Promise<rsp.FetchedPartition[]> {
    const wanted = positions.map(({ leaderEpoch, ...position }) => ({ ...position, lastFetchedEpoch: leaderEpoch }))
    const request = req.fetchMany(this.versions, wanted, { minBytes: 1, partitionMaxBytes: this.job.partitionMaxBytes })
    const fetched = rsp.fetched(request, await this.send(request))
    for (const { topic, partition, error, divergingEpoch } of fetched) {
      if (divergingEpoch) throw new Error(`${topic} ${partition} was truncated to offset ${divergingEpoch.endOffset}`)
      if (error) throw error
    }
    return fetched
  }

  private async produce(fetched: readonly rsp.FetchedPartition[]): Promise<number> {
    const filled = fetched.filter(({ records }) => records.length > 0)
    for (const { partition, records } of filled)
      this.session.add({ topic: this.job.to, partition, records: records.map(transform) })
    const count = filled.reduce((sum, { records }) => sum + records.length, 0)
    let left = count
    if (count > 0)
      await this.runUntil((event) => event.type === 'written' && (left -= event.batch.records.length) === 0)
    return count
  }

  private async commit(offsets: readonly Position[]): Promise<void> {
    this.session.commit({ groupId: this.job.id, offsets })
    await this.runUntil(({ type }) => type === 'committed')
  }

  /** Sends what the session asks for, until an event passes `isLast`. Any failure ends the run, and the next aborts. */
  private async runUntil(isLast: (event: ProducerEvent<Batch>) => boolean): Promise<void> {
    const { cluster, session } = this
    for (;;) {
      const events = session.poll(this.versions, performance.now())
      for (const event of events) if ('error' in event && event.type !== 'retrying') throw event.error
      const requests = events.flatMap((event) => (event.type === 'send' ? [event.request] : []))
      const exchanges = requests.map((request) =>
        cluster.send(request, { resend: false }).then(
          ({ body }) => session.handleResponse(request, body!),
          (error) => session.handleFailure(request, error),
        ),
      )
      await Promise.all(exchanges)
      if (events.some(isLast)) return
      if (requests.length === 0) await sleep(Math.max(0, session.pollTimeout()! - performance.now()))
    }
  }
}

try {
  const text = { type: 'string' } as const
  const options = { broker: text, from: text, to: text, flow: text, 'partition-max-bytes': text }
  const { values } = parseArgs({ options: { ...options, 'start-over': { type: 'boolean' } } })
  const { broker, from, to, flow, 'start-over': startsOver = false } = values
  if (!broker || !from || !to || ![undefined, '1', '2'].includes(flow))
    throw new Error('Give --broker host:port --from TOPIC --to TOPIC [--flow 1|2] [--start-over]')

  const partitionMaxBytes = Number(values['partition-max-bytes'] ?? 65536)
  const job: Job = {
    from,
    to,
    id: `${from}-to-${to}`,
    flow: flow ? (Number(flow) as 1 | 2) : undefined,
    partitionMaxBytes,
    startsOver,
  }
  const cluster = await connectCluster({ bootstrapServers: broker })
  await new Copier(cluster, await cluster.versions(), job).run().finally(() => cluster.close())
} catch (error) {
  console.error((error as Error).message)
  process.exitCode = 1
}
