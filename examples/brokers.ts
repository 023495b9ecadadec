// Takes each request to the broker that it belongs to, and tries again while Kafka says to.

import { setTimeout as sleep } from 'node:timers/promises'
import { BrokerError, ErrorCode, Versions, req, rsp } from 'kafka-wire'
import type { Api, EncodableRequest, ResponseOf } from 'kafka-wire'
import { BareSocket, type Address } from './bare-socket.js'

const PATIENCE_MS = 60_000

export async function retrying<Result>(attempt: () => Promise<Result>): Promise<Result> {
  const deadline = Date.now() + PATIENCE_MS
  for (let pauseMs = 20; ; pauseMs = Math.min(pauseMs * 2, 500)) {
    try {
      return await attempt()
    } catch (error) {
      if (!(error instanceof BrokerError && error.retriable) || Date.now() > deadline) throw error
    }
    await sleep(pauseMs)
  }
}

/** A failure is one line, and not a stack trace. */
export function runMain(main: () => Promise<void>): void {
  main().catch((error: Error) => {
    console.error(error.message)
    process.exitCode = 1
  })
}

export class Brokers {
  /** What the first broker speaks. In a cluster that is being upgraded, each connection needs its own. */
  versions!: Versions
  private readonly seeds: readonly Address[]
  private readonly sockets = new Map<string, Promise<BareSocket>>()

  private constructor(seeds: readonly Address[]) {
    this.seeds = seeds
  }

  static async connect(seeds: readonly Address[]): Promise<Brokers> {
    const brokers = new Brokers(seeds)
    try {
      brokers.versions = Versions.from(await brokers.sendToAny(req.apiVersions(3)))
      return brokers
    } catch (error) {
      await brokers.close()
      throw error
    }
  }

  /** Throws the response's errors. A lost connection counts as NETWORK_EXCEPTION, which is retriable. */
  async send<A extends Api>(address: Address, request: EncodableRequest<A>): Promise<ResponseOf<A>> {
    return rsp.check(request, await this.exchange(address, request))
  }

  async sendToAny<A extends Api>(request: EncodableRequest<A>): Promise<ResponseOf<A>> {
    for (const seed of this.seeds.slice(0, -1)) {
      const body = await this.exchange(seed, request).catch(() => undefined)
      if (body !== undefined) return rsp.check(request, body)
    }
    return this.send(this.seeds.at(-1)!, request)
  }

  /** Every partition of some topics. */
  partitionsOf(topics: readonly string[]): Promise<rsp.PartitionLeader[]> {
    const request = req.metadata(this.versions, topics)
    return retrying(async () => rsp.leaders(request, await this.sendToAny(request)))
  }

  /** Calls `exchange` for each leader with its share of `partitions`. After a retriable error it starts again with all. */
  forEachLeader<Entry extends { topic: string; partition: number }, Result>(
    partitions: readonly Entry[],
    exchange: (leader: Address, partitions: Entry[]) => Promise<Result[]>,
  ): Promise<Result[]> {
    return retrying(async () => {
      const leaders = await this.partitionsOf([...new Set(partitions.map(({ topic }) => topic))])
      const results = rsp.byLeader(leaders, partitions).map(async ({ leader, partitions }) => {
        if (leader === null) throw new BrokerError(ErrorCode.LEADER_NOT_AVAILABLE, { place: partitions[0].topic })
        return exchange(leader, partitions)
      })
      // A retry must not overtake a request that is still on its way.
      await Promise.allSettled(results)
      return (await Promise.all(results)).flat()
    })
  }

  async sendToLeader<A extends Api>(
    topic: string,
    partition: number,
    request: EncodableRequest<A>,
  ): Promise<ResponseOf<A>> {
    const [body] = await this.forEachLeader([{ topic, partition }], async (leader) => [
      await this.send(leader, request),
    ])
    return body
  }

  /** Under `'read_committed'`, the end is at the first open transaction. */
  offsetsAt(
    time: 'earliest' | 'latest',
    partitions: readonly { topic: string; partition: number }[],
    isolationLevel: req.IsolationLevel = 'read_committed',
  ): Promise<rsp.PartitionOffset[]> {
    return this.forEachLeader(partitions, async (leader, share) => {
      const request = req.listOffsetsMany(
        this.versions,
        share.map(({ topic, partition }) => ({ topic, partition, time })),
        { isolationLevel },
      )
      return rsp.offsets(request, await this.send(leader, request))
    })
  }

  sendToCoordinator<A extends Api>(
    type: req.CoordinatorType,
    key: string,
    request: EncodableRequest<A>,
  ): Promise<ResponseOf<A>> {
    return retrying(async () => {
      const lookup = req.findCoordinator(this.versions, type, key)
      return this.send(rsp.coordinator(lookup, await this.sendToAny(lookup)), request)
    })
  }

  async close(): Promise<void> {
    for (const opened of await Promise.allSettled(this.sockets.values())) {
      if (opened.status === 'fulfilled') opened.value.close()
    }
  }

  private async exchange<A extends Api>(address: Address, request: EncodableRequest<A>): Promise<ResponseOf<A>> {
    const name = `${address.host}:${address.port}`
    const opening = this.sockets.get(name) ?? BareSocket.open(address)
    this.sockets.set(name, opening)
    let socket: BareSocket | undefined
    try {
      socket = await opening
      return await socket.send(request)
    } catch (cause) {
      if (socket?.isOpen) throw cause
      if (this.sockets.get(name) === opening) this.sockets.delete(name)
      const errorMessage = (cause as Error).message || (cause as NodeJS.ErrnoException).code
      throw new BrokerError(ErrorCode.NETWORK_EXCEPTION, { place: name, errorMessage, cause })
    }
  }
}
