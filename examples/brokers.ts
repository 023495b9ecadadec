// Takes each request to the broker that it belongs to, and tries again while Kafka says to.

import { setTimeout as sleep } from 'node:timers/promises'
import { BrokerError, ErrorCode, Versions, make, req, rsp } from 'kafka-wire'
import type { Api, EncodableRequest, ResponseOf } from 'kafka-wire'
import { ApiVersions } from 'kafka-wire/schemas'
import { BareSocket, type Address } from './bare-socket.js'

const PATIENCE_MS = 60_000

export async function retrying<Result>(attempt: () => Promise<Result>): Promise<Result> {
  const deadline = Date.now() + PATIENCE_MS
  for (let pauseMs = 20; ; pauseMs = Math.min(pauseMs * 2, 500)) {
    try {
      return await attempt()
    } catch (error) {
      const passes =
        error instanceof BrokerError && (error.retriable || error.errorCode === ErrorCode.CONCURRENT_TRANSACTIONS)
      if (!passes || Date.now() > deadline) throw error
    }
    await sleep(pauseMs)
  }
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
      const hello = make(ApiVersions, 3, { clientSoftwareName: 'kafka-wire-example', clientSoftwareVersion: '1' })
      brokers.versions = Versions.from(await brokers.sendToAny(hello))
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

  sendToLeader<A extends Api>(topic: string, partition: number, request: EncodableRequest<A>): Promise<ResponseOf<A>> {
    return retrying(async () => {
      const lookup = req.metadata(this.versions, [topic])
      const leader = rsp.leaders(lookup, await this.sendToAny(lookup))[partition]?.leader
      if (!leader) throw new BrokerError(ErrorCode.LEADER_NOT_AVAILABLE, { place: `${topic} partition ${partition}` })
      return this.send(leader, request)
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
