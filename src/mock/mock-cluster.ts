import type { Api } from '../codec/api.js'
import { quote } from '../codec/describe.js'
import { invalidValue } from '../codec/errors.js'
import { groupBy } from '../codec/group-by.js'
import type { RecordInit } from '../codec/records/types.js'
import { checkKeys, checkLimit, checkObject, checkText, refuse, type Int64 } from '../codec/values.js'
import { addressText } from '../common/address.js'
import { count } from '../common/options.js'
import type { TopicDirectory } from '../proxy/topic-directory.js'
import { TopicNaming, chainWithNames, usesTopicIds } from '../proxy/topic-naming.js'
import type { Broker } from '../rsp/common.js'
import { ErrorCode } from '../schemas/errors.js'
import { channelSettingsOf } from '../server/channel-options.js'
import { Target } from '../target/target.js'
import type { MockCommit, MockGroup } from './groups/group.js'
import { Layout, MAX_BROKERS } from './layout.js'
import { advertisedOn, protocolOf, type MockListener, type MockNode } from './listeners.js'
import * as logs from './logs/controls.js'
import { applyCleanupPolicies, cleanInBackground } from './logs/retention.js'
import { MOCK_OPTIONS, type MockClusterOptions, type MockTopicOptions } from './options.js'
import { MockPorts } from './ports.js'
import type { IgnoredProperty } from './properties/broker-file.js'
import type { MockCertificate } from './security/authority.js'
import { ServedApis } from './served-apis.js'
import { MockState } from './state.js'

/**
 * A Kafka cluster in memory, on real sockets, for unchanged clients. Close it with `close()` or `await using`. Like
 * Kafka, it takes one request at a time from a connection, and reads the frames that Java reads. In rarer cases:
 *
 * - **Internal topics.** `__consumer_offsets` and `__transaction_state` appear with the first FindCoordinator of their
 *   kind, and hold no records.
 * - **Retention.** On the real clock it removes whole segments. A batch's age is that of its timestamp, plus the time that
 *   `advanceTime` has skipped since the batch was appended.
 * - **Compression.** Levels have no effect. If Node cannot write zstd, `compression.type=zstd` gives valid frames that are
 *   not compressed. `max.decompressed.message.bytes` applies to Produce and ListOffsets, but not to compaction.
 * - **Replicas.** Below `min.insync.replicas`, a Produce with acks -1 is refused and the high watermark stands still. A
 *   partition with no eligible replica has no leader until one starts, or until an unclean election. A reassignment ends
 *   at once, unless it waits for a stopped broker.
 * - **Groups.** `group.initial.rebalance.delay.ms` and `group.consumer.assignment.interval.ms` default to 0. Each join of
 *   a consumer group therefore computes a new assignment, so set the interval if thousands of members join.
 * - **Regex subscriptions.** A pattern matches the topics that the member who first sent it may describe. It may have
 *   2,048 characters, and may compile to about 3,000 steps with its repeats written out.
 * - **Share groups.** `share.auto.offset.reset` sets where a new group starts. Records are released when their lock ends,
 *   or when their session or its connection closes. A new leader keeps the acknowledgements, but not the locks.
 * - **Settings.** Each has the type, default, range and synonyms that it has in Kafka 4.4, or in 3.9 if `versions` names
 *   a release before 4.0. A setting that is altered for one broker takes effect on all.
 */
export class MockCluster extends Target {
  /** With `tls: true`, the certificate of the authority that clients must trust, as PEM. */
  readonly ca: string | undefined
  /** The keys of the option `properties` that have no effect on the mock, or only a part of theirs. */
  readonly ignoredProperties: readonly IgnoredProperty[]

  readonly #layout: Layout
  readonly #firstTopicIds = new Map<string, string>()
  readonly #ports: MockPorts
  readonly #closed = new AbortController()
  #state: MockState
  #lastNodeId: number
  #lastProducerId = -1n

  private constructor(given: MockClusterOptions) {
    super(given)
    const { options, nodes, tls, ignored } = (this.#layout = new Layout(given))
    const { clock = 'real', maxFrameBytes, maxElements, maxDecompressedBytes } = options
    if (maxDecompressedBytes !== undefined) checkLimit('maxDecompressedBytes', maxDecompressedBytes)
    if (clock !== 'real' && clock !== 'manual') refuse('clock', clock, "'real' or 'manual'")
    this.#lastNodeId = nodes.at(-1)!.nodeId
    this.#state = this.#firstState()
    this.ca = tls.ca
    this.ignoredProperties = ignored
    this.#ports = new MockPorts({
      apis: new ServedApis(options.versions, { maxElements, maxDecompressedBytes }),
      channel: channelSettingsOf({ maxFrameBytes, maxElements, idleTimeoutMs: null, authenticationTimeoutMs: null }),
      tap: this.tap,
      currentState: () => this.#state,
      exchange: (frame, request, call, serve) => {
        this.record(frame, request, call)
        if (!this.hasSteps) return serve(request)
        return chainWithNames(
          this.#namingFor(request.api),
          (named) => this.middlewareOf<typeof request>(request.api, call).map(named),
          serve,
        )(request)
      },
      onEvent: (event) => event.type === 'error' && this.report(event.error),
    })
  }

  static async start(options: MockClusterOptions = {}): Promise<MockCluster> {
    const mock = new MockCluster(checkKeys('options', options, MOCK_OPTIONS))
    return mock.startWith(async () => {
      for (const node of mock.#layout.nodes) await mock.#ports.open(node)
      if (options.clock !== 'manual')
        cleanInBackground(
          () => mock.#state,
          mock.#closed.signal,
          (error) => mock.report(error),
        )
    })
  }

  /** As the first listener advertises them, with those that are stopped. */
  get brokers(): Broker[] {
    return this.#state.nodes.all.map((node) => advertisedOn(this.#firstListenerName, node))
  }

  /** Of the first listener. */
  get bootstrapServers(): string {
    return this.bootstrapServersOf(this.#firstListenerName)
  }

  /** Those of every broker. */
  get listeners(): MockListener[] {
    return this.#state.nodes.all.flatMap(({ nodeId, listeners }) =>
      listeners.map(({ name, security, address, advertised }) => ({
        nodeId,
        name,
        protocol: protocolOf(security),
        address: addressText(address),
        advertised: addressText(advertised),
      })),
    )
  }

  /** For the clients of one listener of the option `properties`, such as `'EXTERNAL'`. */
  bootstrapServersOf(listenerName: string): string {
    const { all } = this.#state.nodes
    const names = all[0].listeners.map(({ name }) => name)
    if (!names.includes(listenerName)) refuse('listenerName', listenerName, `one of ${names.join(', ')}`)
    return all.map((node) => addressText(advertisedOn(listenerName, node))).join()
  }

  /** A client's key and certificate, from the authority of `tls: true`. Its principal is `User:CN=` and the name. */
  issueCertificate(name: string): MockCertificate {
    return this.#layout.tls.issueCertificate(name)
  }

  /** `partitions` is their count, or has more options. */
  createTopic(name: string, partitions: number | MockTopicOptions = 1): void {
    this.#state.topics.add(logs.createTopic(this.#state, `topic ${quote(checkText('name', name))}`, name, partitions))
  }

  /**
   * Appends one batch, and gives its first offset. An encoded batch is stored as it is but for its base offset and leader
   * epoch, so it may be one that only a broker writes: a transaction's marker, or what compaction leaves.
   */
  produce(topic: string, partition: number, records: readonly RecordInit[] | Uint8Array): bigint {
    return logs.produce(this.#state, topic, partition, records)
  }

  /** What a consumer would read from the start. */
  records(topic: string, options?: logs.MockRecordsOptions): logs.MockRecord[]
  /** What a consumer would read from the start of one partition. */
  records(topic: string, partition: number | undefined, options?: logs.MockRecordsOptions): logs.MockRecord[]
  records(
    topic: string,
    which?: number | logs.MockRecordsOptions,
    options: logs.MockRecordsOptions = {},
  ): logs.MockRecord[] {
    return logs.recordsOf(this.#state, topic, typeof which === 'object' ? which : { partition: which, ...options })
  }

  /**
   * Gives `records` once there are `count` or more. A timeout says what did arrive. Each call copies the records that it
   * gives, so in a long loop pass `partition` and `fromOffset` to wait for only the new ones.
   */
  waitForRecords(topic: string, count: number, options: logs.WaitForRecordsOptions = {}): Promise<logs.MockRecord[]> {
    return logs.waitForRecords(() => this.#state, this.#closed.signal, topic, count, options)
  }

  /** The leader epoch goes up, and a Fetch that waits on the old leader is refused at once. */
  moveLeader(topic: string, partition: number, nodeId: number): void {
    logs.partitionOf(this.#state, topic, partition).moveTo(this.#liveBroker(nodeId).nodeId)
  }

  /** A group's offsets, without those of open transactions. */
  committed(groupId: string): MockCommit[] {
    const { groups, topics } = this.#state
    const offsets = groups.offsetsOf(checkText('groupId', groupId))
    const byTopic = groupBy(offsets?.all() ?? [], ({ topic }) => topic)
    return [...topics.byName.values()]
      .filter((topic) => byTopic.has(topic))
      .flatMap((topic) => byTopic.get(topic)!.sort((a, b) => a.index - b.index))
      .map(({ topic, index, offset: { committedOffset, committedLeaderEpoch, metadata } }) => ({
        topic: topic.name,
        partition: index,
        offset: committedOffset,
        leaderEpoch: committedLeaderEpoch,
        metadata,
      }))
  }

  group(groupId: string): MockGroup | undefined {
    const group = this.#state.groups.get(checkText('groupId', groupId))
    return group && { groupId, type: group.type, state: group.state, ...group.view() }
  }

  /** As when its session times out. */
  expireMember(groupId: string, memberId: string): void {
    const group = this.#state.groups.get(checkText('groupId', groupId))
    if (group === undefined) throw invalidValue('groupId', `the mock has no group ${quote(groupId)}`)
    if (!group.expireMember(checkText('memberId', memberId)))
      throw invalidValue('memberId', `${quote(groupId)} has no member ${quote(memberId)}`)
  }

  /** As when it times out: it is aborted, and its producer is fenced. */
  expireTransaction(transactionalId: string): void {
    const transaction = this.#state.transactions.get(checkText('transactionalId', transactionalId))
    if (!transaction?.isOpen) throw invalidValue('transactionalId', `${quote(transactionalId)} has no open transaction`)
    transaction.timeOut()
  }

  /** `key` is a group id or a transactional id. */
  moveCoordinator(type: 'group' | 'transaction', key: string, nodeId: number): void {
    if (type !== 'group' && type !== 'transaction') refuse('type', type, "'group' or 'transaction'")
    const [state, broker] = [this.#state, this.#liveBroker(nodeId)]
    state.changeNodes(() => state.nodes.moveCoordinator(type, checkText('key', key), broker.nodeId))
  }

  /** Closes the broker's ports and connections, and moves its leaders and coordinators to other brokers. */
  async stopBroker(nodeId: number): Promise<void> {
    this.#setUp(this.#broker(nodeId), false)
    await this.#ports.close((id) => id === nodeId)
  }

  /** Reopens the broker's ports. As in Kafka, until an election it leads only the partitions that had no leader. */
  async startBroker(nodeId: number): Promise<void> {
    const broker = this.#broker(nodeId)
    await this.#open(broker)
    this.#setUp(broker, true)
  }

  /** It has the next node id, and no replicas yet. */
  async addBroker(): Promise<Broker> {
    const { nodes } = this.#state
    if (nodes.all.length >= MAX_BROKERS) throw invalidValue('', `the mock has at most ${MAX_BROKERS} brokers`)
    const node = this.#layout.newNode(++this.#lastNodeId)
    await this.#open(node)
    nodes.add(node)
    this.#setUp(node, true)
    return advertisedOn(this.#firstListenerName, node)
  }

  /** Its replicas are first moved to the other brokers, so no record is lost. */
  async removeBroker(nodeId: number): Promise<void> {
    const [state, broker] = [this.#state, this.#broker(nodeId)]
    if (state.nodes.live.every((other) => other === broker))
      throw invalidValue('nodeId', 'no other broker is up to take its replicas')
    state.changeNodes(() => {
      state.nodes.setUp(nodeId, false)
      state.topics.evacuate(nodeId)
      state.nodes.remove(nodeId)
    })
    await this.#ports.close((id) => id === nodeId)
  }

  /** Fires the timeouts of groups, locks and transactions that fall in that time, and cleans the logs. It works on either clock. */
  advanceTime(ms: number): void {
    count('ms', ms, NaN)
    // Kafka's cleaner would run all through that time, so a tombstone's `delete.retention.ms` counts from its start.
    this.cleanLogs()
    this.#state.clock.advance(ms)
    this.cleanLogs()
  }

  /** Applies each topic's retention and compaction now, and to every batch, so that no segment has to fill. */
  cleanLogs(): void {
    applyCleanupPolicies(this.#state)
  }

  /** Removes the records from `offset` on, as an unclean election does. The leader stays, with a new epoch. */
  truncateLog(topic: string, partition: number, offset: Int64): void {
    logs.truncateLog(this.#state, topic, partition, offset)
  }

  /**
   * Restores the state at the start, empties `requests` and `errors`, and removes interceptors. Ports and connections stay.
   * All that is done at once. Await the promise if a broker was stopped or added.
   */
  reset(): Promise<void> {
    this.forget()
    this.#state.dispose()
    this.#state = this.#firstState()
    const lastNodeId = (this.#lastNodeId = this.#layout.nodes.at(-1)!.nodeId)
    const opened = this.#layout.nodes.map((node) => this.#open(node))
    const done = Promise.all([...opened, this.#ports.close((nodeId) => nodeId > lastNodeId)]).then(() => {})
    // A test need not wait for it.
    done.catch((error: unknown) => this.report(error as Error))
    return done
  }

  async close(): Promise<void> {
    this.#closed.abort()
    await this.#ports.close(() => true)
    this.#state.dispose()
    this.endRecording()
  }

  /** @internal */
  protected topicNameOf(topicId: string): string | undefined {
    return this.#state.topics.find({ topicId })?.name
  }

  #namingFor(api: Api): TopicNaming | undefined {
    if (!this.needsTopicNames(api) || !usesTopicIds(api)) return undefined
    const { topics } = this.#state
    const directory: TopicDirectory = {
      namesOf: (ids) =>
        new Map(ids.map((topicId) => [topicId, topics.find({ topicId })?.name ?? ErrorCode.UNKNOWN_TOPIC_ID])),
      idsOf: (names) =>
        new Map(names.map((name) => [name, topics.find({ name })?.id ?? ErrorCode.UNKNOWN_TOPIC_OR_PARTITION])),
    }
    return new TopicNaming(directory, directory, { passesUnknownIds: true })
  }

  #firstState(): MockState {
    const state = new MockState(
      this.#layout.nodes,
      this.#layout.options,
      () => ++this.#lastProducerId,
      (error) => this.report(error),
    )
    for (const [name, options] of Object.entries(checkObject('topics', this.#layout.options.topics ?? {}))) {
      const topic = logs.createTopic(state, `topics[${quote(name)}]`, name, options)
      topic.id = this.#firstTopicIds.get(name) ?? topic.id
      this.#firstTopicIds.set(name, state.topics.add(topic).id)
    }
    return state
  }

  get #firstListenerName(): string {
    return this.#layout.nodes[0].listeners[0].name
  }

  async #open(node: MockNode): Promise<void> {
    if (this.#closed.signal.aborted) throw invalidValue('', 'the mock is closed')
    return this.#ports.open(node)
  }

  #setUp({ nodeId }: MockNode, isUp: boolean): void {
    this.#state.changeNodes(() => this.#state.nodes.setUp(nodeId, isUp))
  }

  #broker(nodeId: number): MockNode {
    const { nodes } = this.#state
    const nodeIds = nodes.all.map((each) => each.nodeId)
    return nodes.find(nodeId) ?? refuse('nodeId', nodeId, `one of the brokers ${nodeIds.join(', ')}`)
  }

  #liveBroker(nodeId: number): MockNode {
    const broker = this.#broker(nodeId)
    if (!this.#state.nodes.isUp(nodeId)) throw invalidValue('nodeId', `broker ${nodeId} is stopped`)
    return broker
  }
}
