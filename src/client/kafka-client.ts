import { Cluster, type RequestSource, type SendOptions, type SendResult } from '../cluster/cluster.js'
import { SendError, clientClosed } from '../cluster/errors.js'
import { isSecond } from '../cluster/options.js'
import { invalidValue } from '../codec/errors.js'
import type { KafkaRecord, RecordInit } from '../codec/records/types.js'
import {
  checkArray,
  checkInt64,
  checkInteger,
  checkKeys,
  checkObject,
  checkString,
  type Int64,
} from '../codec/values.js'
import { ConsumerConfig } from '../config/consumer-config.js'
import { checkSignal, count } from '../common/options.js'
import type { ResponseTo } from '../conn/driver.js'
import { waitAtMost } from '../common/timers.js'
import type { EncodableRequest } from '../frame/encode.js'
import { batchOf, type Batch, type PublishOptions, type UnsafePublishOptions } from './batch.js'
import { ClientCluster, NoSuchPartition, isWorthRetrying } from './cluster.js'
import { FetchBuffer } from './fetch-buffer.js'
import { pollLeaders, type LeaderMap } from './leaders.js'
import { offsetAt, type Partition } from './offsets.js'
import { settingsOf, type ClientOptions } from './options.js'
import { Publisher } from './publisher.js'
import { TAIL } from './start-offset.js'
import { subscribeSettingsOf, type SubscribeOptions } from './subscribe-options.js'
import { subscriptionOf, type Subscription } from './subscription.js'

export interface CallOptions {
  signal?: AbortSignal
}

export interface CloseOptions extends CallOptions {
  /** How long to wait for queued publishes. The default is 10,000. An abort ends the wait too. */
  timeoutMs?: number
}

type ThrowsIfUnknown = PublishOptions & { ifUnknown?: 'throw' }

function partitionOf(topic: string, partition: number): Partition {
  return {
    topic: checkString('topic', topic),
    partition: checkInteger('partition', partition, 0, 0x7fffffff, 'a partition'),
  }
}

function optionsOf(source: ClientOptions | ConsumerConfig, overrides: Partial<ClientOptions>): ClientOptions {
  const { dial, subscribe } = checkObject('overrides', overrides)
  const base: ClientOptions =
    source instanceof ConsumerConfig
      ? { ...source.clientOptions(), ...(dial && source.socketOptions()) }
      : checkObject('options', source)
  return { ...base, ...overrides, subscribe: { ...base.subscribe, ...subscribe } }
}

/** Publishes to single partitions and reads from them. An idle client does not keep the process alive. */
export class KafkaClient {
  readonly #cluster: ClientCluster
  readonly #sender: Cluster
  readonly #publisher: Publisher
  readonly #buffers = new Set<FetchBuffer>()
  #closing: Promise<Error | undefined> | undefined

  private constructor(options: ClientOptions) {
    this.#cluster = new ClientCluster(settingsOf(options))
    this.#sender = new Cluster(this.#cluster)
    this.#publisher = new Publisher(this.#cluster)
  }

  /**
   * Resolves once a bootstrap server has answered. `overrides` add what a `ConsumerConfig` cannot express, such as
   * `onEvent` or `dial`.
   */
  static async connect(
    options: ClientOptions | ConsumerConfig,
    overrides: Partial<ClientOptions> = {},
  ): Promise<KafkaClient> {
    const all = optionsOf(options, overrides)
    const client = new KafkaClient(all)
    await client.#cluster.start(all.signal)
    return client
  }

  /**
   * Yields the leaders of all topics at once, and again `delayMs` after you ask for the next map, until the client closes.
   * It asks only the bootstrap servers, and stays with one until that fails. If none answers, it throws `NoBrokerAvailable`.
   */
  leaders(delayMs: number, options: CallOptions = {}): AsyncIterableIterator<LeaderMap> {
    return this.#leaders('all', delayMs, options)
  }

  /** `leaders` for some topics. It never creates one. */
  leadersFor(topics: readonly string[], delayMs: number, options: CallOptions = {}): AsyncIterableIterator<LeaderMap> {
    return this.#leaders([...checkArray('topics', topics)], delayMs, options)
  }

  /** The log start offset, and the next offset to be written. They are equal when the partition is empty. */
  async offsetRange(
    topic: string,
    partition: number,
    options: CallOptions = {},
  ): Promise<{ head: bigint; tail: bigint }> {
    const [cluster, place] = [this.#cluster, partitionOf(topic, partition)]
    const patience = { newSince: performance.now() }
    return cluster
      .scope(this.#signalOf(options))
      .retry(cluster.settings.retryBackoff, isWorthRetrying, async (signal) => ({
        head: (await offsetAt(cluster, place, 'earliest', 'read_uncommitted', signal, patience)).offset,
        tail: (await offsetAt(cluster, place, 'latest', 'read_uncommitted', signal, patience)).offset,
      }))
  }

  /**
   * Resolves to the record's offset. A failure is a `PublishError`, and so is an unknown topic or partition. Retriable
   * errors are retried for `operationTimeoutMs`, counted from this call or from the partition's last success.
   */
  publish(topic: string, partition: number, record: RecordInit, options?: ThrowsIfUnknown): Promise<bigint>
  publish(topic: string, partition: number, record: RecordInit, options?: PublishOptions): Promise<bigint | null>
  publish(topic: string, partition: number, record: RecordInit, options?: PublishOptions): Promise<bigint | null> {
    return this.publishN(topic, partition, [record], options)
  }

  /** `publish` for one batch of records. Gives the first offset. */
  publishN(topic: string, partition: number, records: readonly RecordInit[], options?: ThrowsIfUnknown): Promise<bigint>
  publishN(
    topic: string,
    partition: number,
    records: readonly RecordInit[],
    options?: PublishOptions,
  ): Promise<bigint | null>
  async publishN(
    topic: string,
    partition: number,
    records: readonly RecordInit[],
    options: PublishOptions = {},
  ): Promise<bigint | null> {
    const batch = this.#batchOf(topic, partition, records, true, options)
    const allowsUnknown = isSecond('ifUnknown', options.ifUnknown, 'throw', 'null')
    try {
      return await this.#publisher.publish(batch, checkSignal(options.signal))
    } catch (error) {
      if (allowsUnknown && (error as Error).cause instanceof NoSuchPartition) return null
      throw error
    }
  }

  /**
   * Publishes with acks 0, and resolves once the record is queued. It rejects if 10,000 batches are already queued.
   *
   * If a queued record cannot be sent, you get a `dropped` event, or an error from `close()` if there is no `onEvent`.
   * After a non-retriable failure, such as an unknown topic, calls for that partition wait until their record is sent,
   * and reject if it is not.
   */
  publishUnsafe(topic: string, partition: number, record: RecordInit, options?: UnsafePublishOptions): Promise<void> {
    return this.publishUnsafeN(topic, partition, [record], options)
  }

  /** `publishUnsafe` for one batch of records. */
  async publishUnsafeN(
    topic: string,
    partition: number,
    records: readonly RecordInit[],
    options: UnsafePublishOptions = {},
  ): Promise<void> {
    return this.#publisher.publishUnsafe(
      this.#batchOf(topic, partition, records, false, options),
      checkSignal(options.signal),
    )
  }

  /** Sends any request to the brokers that it belongs to, as `send` of `kafka-wire/cluster` does. */
  async send<Request extends EncodableRequest>(
    request: RequestSource<Request>,
    options?: SendOptions,
  ): Promise<SendResult<Request>> {
    this.#refuseIfClosed()
    return this.#sender.send(request, options)
  }

  /** Sends a request to one broker, with no retry. `request` may be a function that builds it from the broker's versions. */
  async request<Request extends EncodableRequest>(
    nodeId: number | 'any',
    request: RequestSource<Request>,
    options: CallOptions = {},
  ): Promise<ResponseTo<Request['api']>> {
    if (nodeId === undefined) throw invalidValue('nodeId', "give a node id or 'any'")
    const signal = this.#signalOf(options)
    const built = typeof request === 'function' ? request(await this.#sender.versions({ nodeId, signal })) : request
    try {
      return (await this.#sender.send(built, { nodeId, signal, resend: false })).body
    } catch (error) {
      throw error instanceof SendError ? error.cause : error
    }
  }

  /**
   * Follows a partition, like `tail -f`. Offset -1 is the tail. With a `groupId` and no offset, it resumes from the
   * group's committed offset, and commits as it goes.
   *
   * After a transient error or a throttle it finds the leader and reads on. An authorization error ends it at once, and
   * corrupt data ends it after the records before the damage. A `break` ends it even during a long poll.
   *
   * It keeps the highest leader epoch that it has seen, and follows a broker's hint to a new leader. Metadata with an
   * older epoch is accepted only after it has persisted for 10 s.
   */
  subscribe(
    topic: string,
    partition: number,
    offset?: Int64 | null,
    options?: SubscribeOptions & CallOptions,
  ): Subscription<KafkaRecord> {
    const buffer = this.#fetchBuffer(partitionOf(topic, partition), offset, options)
    return subscriptionOf(buffer, () => buffer.takeOne())
  }

  /** `subscribe`, with the records of each Fetch as one array, or as several if the budget requires. None is empty. */
  subscribeBatches(
    topic: string,
    partition: number,
    offset?: Int64 | null,
    options?: SubscribeOptions & CallOptions,
  ): Subscription<KafkaRecord[]> {
    const buffer = this.#fetchBuffer(partitionOf(topic, partition), offset, options)
    return subscriptionOf(buffer, () => buffer.takeMany())
  }

  /**
   * Ends subscriptions, waits for queued publishes until a timeout, fails the rest, and leaves no socket or timer. It
   * then rejects if a broker has not read all records of `publishUnsafe`, or if a subscription's commit was refused. A
   * second call only waits.
   */
  async close(options: CloseOptions = {}): Promise<void> {
    const { signal, timeoutMs } = checkKeys('options', options, ['signal', 'timeoutMs'])
    if (this.#closing !== undefined) return void (await this.#closing)
    const failure = await (this.#closing = this.#close(count('timeoutMs', timeoutMs, 10_000), checkSignal(signal)))
    if (failure !== undefined) throw failure
  }

  async #close(timeoutMs: number, signal: AbortSignal | undefined): Promise<Error | undefined> {
    const buffers = [...this.#buffers]
    const ending = Promise.all(buffers.map((buffer) => buffer.end()))
    const draining = this.#publisher.close(timeoutMs > 0)
    await Promise.all([waitAtMost(timeoutMs, signal, draining), waitAtMost(Infinity, signal, ending)])
    const [loss] = await Promise.all([draining, ending, this.#cluster.close()])
    return loss ?? buffers.find(({ refusal }) => refusal)?.refusal
  }

  #refuseIfClosed(): void {
    if (this.#closing !== undefined) throw clientClosed()
  }

  #signalOf(options: CallOptions): AbortSignal | undefined {
    this.#refuseIfClosed()
    return checkSignal(checkKeys('options', options, ['signal']).signal)
  }

  #batchOf(
    topic: string,
    partition: number,
    records: readonly RecordInit[],
    isAcknowledged: boolean,
    options: PublishOptions,
  ): Batch {
    this.#refuseIfClosed()
    return batchOf(partitionOf(topic, partition), records, isAcknowledged, options, this.#cluster.settings)
  }

  async *#leaders(
    topics: readonly string[] | 'all',
    delayMs: number,
    options: CallOptions,
  ): AsyncGenerator<LeaderMap, void> {
    checkInteger('delayMs', delayMs, 0, Number.MAX_SAFE_INTEGER, 'a time in milliseconds')
    yield* pollLeaders(this.#cluster, topics, delayMs, this.#signalOf(options))
  }

  #fetchBuffer(
    place: Partition,
    given: Int64 | null | undefined,
    options: SubscribeOptions & CallOptions = {},
  ): FetchBuffer {
    const { signal, ...own } = checkObject('options', options)
    const offset = given == null ? undefined : checkInt64('offset', given)
    if (offset !== undefined && offset < TAIL)
      throw invalidValue('offset', `${offset} is neither an offset nor -1, for the tail`)
    const buffer = new FetchBuffer(
      this.#cluster,
      place,
      offset,
      subscribeSettingsOf(this.#cluster.settings.subscribe, own),
      checkSignal(signal),
    )
    buffer.onEnd = () => this.#buffers.delete(buffer)
    this.#buffers.add(buffer)
    if (this.#closing !== undefined) void buffer.end(clientClosed())
    return buffer
  }
}
