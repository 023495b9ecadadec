// The client of one check: its own connections, retries, and the last exchange for the report.

import { SendError } from '../cluster/errors.js'
import type { Api, RequestInitOf, ResponseOf } from '../codec/api.js'
import { messageOf } from '../common/message-of.js'
import { retry } from '../common/retry.js'
import type { Driver } from '../conn/driver.js'
import { BrokerError } from '../frame/broker-error.js'
import type { EncodableRequest } from '../frame/encode.js'
import { make } from '../frame/request.js'
import type { Versions } from '../frame/versions.js'
import { fitToVersion, knownFields, type Struct } from '../inspect/fields.js'
import { addressText, type Address } from '../common/address.js'
import * as rsp from '../rsp/index.js'
import { ErrorCode } from '../schemas/errors.js'
import { BACKOFF, type ProbedCluster } from './probed-cluster.js'
import { Blocked, Skip, isSkip } from './verdicts.js'

/** Errors that a broker returns briefly after a topic, a coordinator or a transaction has changed. */
export const TRANSIENT_ERRORS: readonly (number | undefined)[] = [
  ErrorCode.UNKNOWN_TOPIC_OR_PARTITION,
  ErrorCode.LEADER_NOT_AVAILABLE,
  ErrorCode.NOT_LEADER_OR_FOLLOWER,
  ErrorCode.COORDINATOR_LOAD_IN_PROGRESS,
  ErrorCode.COORDINATOR_NOT_AVAILABLE,
  ErrorCode.NOT_COORDINATOR,
  ErrorCode.CONCURRENT_TRANSACTIONS,
  ErrorCode.OFFSET_NOT_AVAILABLE,
  ErrorCode.UNSTABLE_OFFSET_COMMIT,
  ErrorCode.UNKNOWN_TOPIC_ID,
]
/** If a broker has died, the clean-up must not wait in full for each of hundreds of groups. */
const ROUTE_TIMEOUT_AFTER_FAILURE_MS = 1000

export interface Exchange {
  request: EncodableRequest
  /** Missing if none came. */
  response?: object
}

export function isTransient(error: unknown): boolean {
  return error instanceof BrokerError && TRANSIENT_ERRORS.includes(error.errorCode)
}

export class ProbeClient {
  readonly cluster: ProbedCluster
  readonly versions: Versions
  /** The one that ended last, which is the one that a failure is about. */
  lastExchange: Exchange | undefined
  readonly #checked: { api: Api; version: number } | undefined
  readonly #drivers = new Map<string, Promise<Driver>>()
  /** Ends retries. A request in flight still gets its answer, so that the clean-up knows all that was made. */
  readonly #signal: AbortSignal | undefined
  #isClosed = false
  #routeTimeoutMs: number | undefined

  constructor(cluster: ProbedCluster, checked?: { api: Api; version: number }, signal?: AbortSignal) {
    this.#signal = signal
    this.cluster = cluster
    this.versions = cluster.versions
    this.#checked = checked
  }

  /** The check's version of its own API, and the highest of any other. */
  versionOf(api: Api): number {
    return api === this.#checked?.api ? this.#checked.version : this.versions.pick(api)
  }

  has(api: Api, min = 0): boolean {
    return (this.versions.range(api)?.max ?? -1) >= min
  }

  request<A extends Api>(api: A, init: RequestInitOf<A>): EncodableRequest<A> {
    const version = this.versionOf(api)
    return make(api, version, fitToVersion(knownFields(api.request), version, init as Struct) as never) as never
  }

  /** One connection for each address and `socketName`. */
  driver(to: Address = this.cluster.seed, socketName = ''): Promise<Driver> {
    if (this.#isClosed) return Promise.reject(new Blocked('the check has ended'))
    const key = `${socketName} ${addressText(to)}`
    if (!this.#drivers.has(key))
      this.#drivers.set(
        key,
        this.setUp('a connection', () => this.cluster.connect(to)),
      )
    return this.#drivers.get(key)!
  }

  async send<A extends Api>(request: EncodableRequest<A>, to?: Address, socketName?: string): Promise<ResponseOf<A>> {
    const driver = await this.driver(to, socketName)
    let response: object | undefined
    try {
      response = (await driver.request(request)) as object | undefined
      return response as ResponseOf<A>
    } finally {
      this.lastExchange = { request, response }
    }
  }

  /** For set-up and clean-up only: the cluster finds the brokers and retries, which would hide a fault from a check. */
  async route<A extends Api>(request: EncodableRequest<A>): Promise<ResponseOf<A>> {
    const router = await this.cluster.router()
    try {
      return (await router.send(request, { signal: this.#signal, timeoutMs: this.#routeTimeoutMs }))
        .body as ResponseOf<A>
    } catch (error) {
      if (error instanceof SendError) this.#routeTimeoutMs = ROUTE_TIMEOUT_AFTER_FAILURE_MS
      throw error
    }
  }

  /** Sends the request, and retries transient errors. Any other error in the response is thrown. */
  ok<A extends Api>(request: EncodableRequest<A>, to?: Address): Promise<ResponseOf<A>> {
    return this.eventually(
      async () => rsp.check(request as never, (await this.send(request, to)) as never) as ResponseOf<A>,
      isTransient,
    )
  }

  async read<Request extends EncodableRequest, Result>(
    reader: (request: Request, body: ResponseOf<Request['api']>) => Result,
    request: Request,
    to?: Address,
  ): Promise<Result> {
    return reader(request, (await this.ok(request, to)) as ResponseOf<Request['api']>)
  }

  /**
   * Retries `look` until it stops throwing or the settle timeout passes, since a change takes a moment to propagate.
   * `extraMs` is for a change that one of the broker's timers makes.
   */
  async eventually<Result>(
    look: () => Promise<Result>,
    isRetriable = (error: unknown) => !(error instanceof Blocked || isSkip(error)),
    extraMs = 0,
  ): Promise<Result> {
    const deadline = performance.now() + this.cluster.settleMs + extraMs
    const isWorthRetrying = (error: unknown): boolean =>
      !this.#isClosed && !this.#signal?.aborted && isRetriable(error) && performance.now() <= deadline
    return retry({ backoff: BACKOFF, isWorthRetrying }, look)
  }

  async setUp<Result>(what: string, work: () => Promise<Result>): Promise<Result> {
    try {
      return await work()
    } catch (error) {
      if (error instanceof Blocked || error instanceof Skip) throw error
      throw new (isSkip(error) ? Skip : Blocked)(`it needs ${what}: ${messageOf(error)}`)
    }
  }

  /** Makes a fixture once for all checks, on a client of its own, so that no check's version or end affects it. */
  async shared<Result>(name: string, make: (client: ProbeClient) => Promise<Result>): Promise<Result> {
    const { shared } = this.cluster
    if (!shared.has(name)) {
      const maker = new ProbeClient(this.cluster, undefined, this.#signal)
      const failed = (error: unknown): never => {
        this.lastExchange = maker.lastExchange
        throw error
      }
      shared.set(
        name,
        make(maker)
          .catch(failed)
          .finally(() => maker.close()),
      )
    }
    return shared.get(name) as Promise<Result>
  }

  async close(): Promise<void> {
    this.#isClosed = true
    await Promise.allSettled([...this.#drivers.values()].map(async (driver) => (await driver).close()))
  }
}
