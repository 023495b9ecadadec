// Hands a follower's records to one reader, keeps one Fetch ahead, and knows how far the reader has come.

import { setImmediate as nextTurn } from 'node:timers/promises'
import { KafkaWireError, invalidValue } from '../codec/errors.js'
import type { KafkaRecord } from '../codec/records/types.js'
import { onAbort } from '../conn/timers.js'
import type { Cluster } from './cluster.js'
import { Committer } from './committer.js'
import { Follower, type Chunk } from './follower.js'
import { GroupOffset } from './group-offset.js'
import type { Partition } from './offsets.js'
import type { SubscribeSettings } from './subscribe-options.js'
import { callerAborted } from './waiting.js'

/** A failure waits for the reader, and until then must not count as unhandled. */
function handledLater<Result>(work: Promise<Result>): Promise<Result> {
  work.catch(() => {})
  return work
}

export class Feed {
  readonly ready: Promise<bigint>
  onEnd = (): void => {}

  readonly #cluster: Cluster
  readonly #settings: SubscribeSettings
  readonly #follower: Follower
  readonly #committer: Committer | undefined
  readonly #autoCommits: boolean
  readonly #life = new AbortController()
  #stopListening = (): void => {}
  #ending: Promise<void> | undefined
  #failure: unknown
  #ahead: Promise<Chunk> | undefined
  #chunk: Chunk | undefined
  #handedOut = 0
  /** Records count as read only once the reader comes back for more, so that a crash repeats them. */
  #readUpTo: bigint | undefined

  constructor(
    cluster: Cluster,
    place: Partition,
    offset: bigint | undefined,
    settings: SubscribeSettings,
    signal: AbortSignal | undefined,
  ) {
    const groupOffset = settings.groupId === undefined ? undefined : new GroupOffset(cluster, settings.groupId, place)
    this.#cluster = cluster
    this.#settings = settings
    this.#follower = new Follower(cluster, place, settings, this.#life.signal)
    this.#committer = groupOffset && new Committer(cluster, place, groupOffset)
    this.#autoCommits = settings.autoCommit && offset === undefined
    if (this.#autoCommits) this.#committer!.startPeriodic(settings.autoCommitIntervalMs, () => this.#readUpTo)
    this.#stopListening = onAbort(signal, (reason) => void this.end(callerAborted(reason)))
    this.ready = handledLater(this.#start(offset, groupOffset))
  }

  get hasRecords(): boolean {
    return this.#chunk !== undefined && this.#handedOut < this.#chunk.records.length && this.#ending === undefined
  }

  takeOne(): KafkaRecord {
    const record = this.#chunk!.records[this.#handedOut++]
    this.#readUpTo = record.offset
    return record
  }

  takeMany(): KafkaRecord[] {
    const records = this.#chunk!.records.slice(this.#handedOut, this.#handedOut + this.#settings.maxRecords)
    this.#handedOut += records.length
    this.#readUpTo = records[0].offset
    return records
  }

  /** Waits until there are records, or gives false at the end. A failure is thrown once. */
  async refill(): Promise<boolean> {
    try {
      while (!this.hasRecords && this.#ending === undefined) await this.#receive()
    } catch (error) {
      void this.end(error)
    }
    if (this.#ending === undefined) return true
    await this.#ending
    const failure = this.#failure
    this.#failure = undefined
    if (failure !== undefined) throw failure
    return false
  }

  async commit(signal: AbortSignal | undefined): Promise<bigint> {
    if (this.#committer === undefined) throw invalidValue('groupId', 'commit() needs one')
    await this.ready
    const offset = this.#position()!
    await this.#committer.commit(offset, this.#cluster.scope(signal))
    return offset
  }

  end(failure?: unknown): Promise<void> {
    if (this.#ending !== undefined) return this.#ending
    this.#failure = failure
    this.#ending = this.#autoCommits ? this.#committer!.finish(this.#position()) : Promise.resolve()
    this.#life.abort(failure ?? new KafkaWireError('ABORTED', 'the subscription has ended'))
    this.#stopListening()
    this.#follower.stallWatch.setWanted(false)
    this.#follower.closeSockets()
    return (this.#ending = this.#ending.then(() => this.onEnd()))
  }

  /** The offset after all that was handed out. */
  #position(): bigint | undefined {
    return this.#chunk?.records[this.#handedOut]?.offset ?? this.#chunk?.nextOffset
  }

  async #start(offset: bigint | undefined, groupOffset: GroupOffset | undefined): Promise<bigint> {
    const nextOffset = await this.#follower.start(offset, groupOffset)
    this.#life.signal.throwIfAborted()
    this.#chunk = { records: [], nextOffset }
    if (this.#settings.prefetch) this.#ahead = handledLater(this.#follower.next())
    return nextOffset
  }

  async #receive(): Promise<void> {
    await this.ready
    this.#readUpTo = this.#position()
    this.#chunk = { records: [], nextOffset: this.#readUpTo! }
    this.#follower.stallWatch.setWanted(this.#ending === undefined)
    const chunk = await (this.#ahead ?? this.#follower.next())
    this.#follower.stallWatch.setWanted(false)
    this.#ahead = this.#settings.prefetch ? handledLater(this.#follower.next()) : undefined
    // The next Fetch must be on the wire before the reader takes the thread.
    if (this.#settings.prefetch) await nextTurn()
    this.#chunk = chunk
    this.#handedOut = 0
  }
}
