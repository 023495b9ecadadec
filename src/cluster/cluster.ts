import { checkBoolean, checkInteger, checkKeys, checkObject } from '../codec/values.js'
import { checkSignal, timer } from '../common/options.js'
import type { ResponseTo } from '../conn/driver.js'
import { factsOf } from '../facts/apis.js'
import type { EncodableRequest } from '../frame/encode.js'
import type { Versions } from '../frame/versions.js'
import { checkRequest } from '../rewrite/plans.js'
import type { Broker } from '../rsp/common.js'
import { Call, type CallSettings } from './call.js'
import { Directory } from './directory.js'
import { isTransient } from './errors.js'
import { CLUSTER_OPTIONS, clusterSettingsOf, type ClusterOptions } from './options.js'
import { SharedVersions } from './shared-versions.js'
import type { Turn } from './write-order.js'

/**
 * A request, or a function that builds one for the versions that all brokers share. If a call fails before those
 * versions are known, no request exists yet, so it rejects with the cause itself and not with a `SendError`.
 */
export type RequestSource<Request> = Request | ((versions: Versions) => Request)

export interface SendOptions {
  /** Sends the whole request to this broker, or to any that answers, wherever it belongs. */
  nodeId?: number | 'any'
  signal?: AbortSignal
  /**
   * Bounds the whole call. Without it, lookups and retries end after the cluster's `operationTimeoutMs`, and a request in
   * flight has its connection's `responseTimeoutMs` on top of its own wait. Null is no bound.
   */
  timeoutMs?: number | null
  /**
   * The default is true. With false, each part is sent at most once, responses are returned as they are, and cursors
   * are not followed. Writes to one partition still leave in the order of their calls, but do not wait for each other's
   * responses. The cluster still learns of moved leaders from the responses.
   */
  resend?: boolean
}

export interface SendResult<Request extends EncodableRequest> {
  request: Request
  /** All parts' answers as one response. A broker's final error codes are in it, so read it with `rsp`. */
  body: ResponseTo<Request['api']>
  /** Which broker answered what. The node id is -1 where a lookup's error is the answer, or a seed's id is not known. */
  parts: { nodeId: number; request: Request; body: ResponseTo<Request['api']> }[]
}

const SEND_OPTIONS = ['nodeId', 'signal', 'timeoutMs', 'resend'] as const

function callSettingsOf(options: SendOptions | undefined, allowed: readonly (keyof SendOptions)[]): CallSettings {
  const {
    nodeId,
    signal,
    timeoutMs,
    resend = true,
  } = options === undefined ? {} : checkKeys('options', options, allowed)
  if (nodeId !== undefined && nodeId !== 'any') checkInteger('nodeId', nodeId, 0, 0x7fffffff, "a node id or 'any'")
  return {
    nodeId,
    signal: checkSignal(signal),
    timeoutMs: timeoutMs === undefined ? undefined : timer('timeoutMs', timeoutMs, Infinity),
    resends: checkBoolean('resend', resend),
    calledAt: performance.now(),
  }
}

/** Sends any request to the brokers that it belongs to. `connectCluster` makes one. While idle it keeps no process alive. */
export class Cluster {
  readonly #directory: Directory
  readonly #shared: SharedVersions
  readonly #lastTurns = new Map<string, Turn>()

  /** @internal */
  constructor(directory: Directory) {
    this.#directory = directory
    this.#shared = new SharedVersions(directory)
  }

  /**
   * Splits a request among its leaders, coordinators or all brokers, and merges their responses. A part that fails is
   * sent again if that is safe. If some part gets no final response, the call rejects with a `SendError`. Do not change
   * the request until the call has settled.
   *
   * - If any broker can serve the request and the first is silent for a second, the next is tried too.
   * - A broker's throttle is waited out.
   * - DescribeTopicPartitions is followed to its last page.
   * - AlterReplicaLogDirs goes to the broker that its builder's entries name, or else to the option `nodeId`.
   * - ListGroups and ListTransactions ask every broker again if one fails or a coordinator moves meanwhile. Noticing a
   *   move needs the right to describe `__consumer_offsets` or `__transaction_state`.
   * - DescribeLogDirs rejects while a broker with replicas of its topics is down. Ask the other brokers with `nodeId`.
   */
  send<Request extends EncodableRequest>(
    source: RequestSource<Request>,
    options?: SendOptions,
  ): Promise<SendResult<Request>> {
    try {
      const settings = callSettingsOf(options, SEND_OPTIONS)
      if (typeof source === 'function') {
        const versions = this.#shared.current
        return versions ? this.#run(source(versions), settings) : this.#runLater(source, settings)
      }
      // A write must not overtake an earlier one that waits for the versions.
      const mustWait = this.#shared.isAsking && factsOf(checkRequest(source).api).isOrdered
      return mustWait ? this.#runLater(() => source, settings) : this.#run(source, settings)
    } catch (error) {
      return Promise.reject(error)
    }
  }

  /** The versions that all brokers share, or with `nodeId` those of one broker. */
  async versions(options?: Omit<SendOptions, 'resend'>): Promise<Versions> {
    const settings = callSettingsOf(options, ['nodeId', 'signal', 'timeoutMs'])
    const { nodeId, signal, timeoutMs } = settings
    const directory = this.#directory
    if (typeof nodeId !== 'number') return this.#shared.current ?? this.#withVersions(settings, (versions) => versions)
    const destination = { type: 'broker', nodeId } as const
    const scope = directory.scope(signal, timeoutMs)
    return scope.retry(directory.settings.retryBackoff, isTransient, async (bounded) => {
      if (scope.lastError !== undefined) directory.forget(destination)
      const [broker] = await directory.locate([destination], bounded)
      return (await directory.pool.open(broker as Broker, 'requests', bounded)).driver.versions
    })
  }

  /** Fails the calls that are pending. When it resolves, no socket or timer is left. */
  close(): Promise<void> {
    return this.#directory.close()
  }

  #run<Request extends EncodableRequest>(request: Request, settings: CallSettings): Promise<SendResult<Request>> {
    checkObject('request.body', checkRequest(request).body)
    return new Call(this.#directory, request, settings).run(this.#lastTurns) as Promise<SendResult<Request>>
  }

  #runLater<Request extends EncodableRequest>(
    build: (versions: Versions) => Request,
    settings: CallSettings,
  ): Promise<SendResult<Request>> {
    return this.#withVersions(settings, (versions) => this.#run(build(versions), settings))
  }

  async #withVersions<Result>(
    { signal, timeoutMs }: CallSettings,
    use: (versions: Versions) => Result | Promise<Result>,
  ): Promise<Result> {
    const directory = this.#directory
    // Connecting may have returned before any seed resolved.
    if (directory.pool.latestVersions === undefined) {
      const { retryBackoff } = directory.settings
      await directory
        .scope(signal, timeoutMs)
        .retry(retryBackoff, isTransient, (bounded) => directory.metadata([], {}, bounded))
    }
    const scope = directory.scope(signal, timeoutMs ?? Infinity)
    try {
      await this.#shared.learn(scope.signal)
    } finally {
      scope.release()
    }
    return use(this.#shared.known())
  }
}

/**
 * Resolves once a bootstrap server has answered. It tries each once, and rejects with `NoBrokerAvailable` if none
 * answers. Other brokers are dialed when a request needs them.
 */
export async function connectCluster(options: ClusterOptions): Promise<Cluster> {
  const directory = new Directory(clusterSettingsOf(options, CLUSTER_OPTIONS))
  await directory.start(options.signal)
  return new Cluster(directory)
}
