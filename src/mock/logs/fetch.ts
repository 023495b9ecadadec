import { NO_BYTES } from '../../codec/bytes.js'
import { waitAtMost } from '../../common/timers.js'
import { ISOLATION_LEVELS } from '../../facts/enums.js'
import { Fetch, type FetchRequest, type FetchResponseInit } from '../../schemas/codecs/Fetch.js'
import { ErrorCode } from '../../schemas/errors.js'
import { isOneOf } from '../collections.js'
import { serves, type MockCall } from '../handler.js'
import { attempt, found, refuseIf } from '../refusal.js'
import type { FetchContext, FetchedPartition } from './fetch-sessions.js'
import { withNewLeaders } from './new-leaders.js'
import { PartitionRead } from './partition-read.js'
import type { Partition } from './partition.js'

const FIRST_VERSION_WITH_DIVERGING_EPOCHS = 12
const FIRST_VERSION_WITH_TOPIC_IDS = 13
const FIRST_VERSION_WITH_NEW_LEADERS = 16
const NO_DATA = { highWatermark: -1n, logStartOffset: -1n, records: NO_BYTES, recordBytes: 0 }

/** One Fetch, from its arrival to its response. */
class PendingFetch {
  readonly #request: FetchRequest
  readonly #context: FetchContext
  readonly #call: MockCall

  constructor(request: FetchRequest, context: FetchContext, call: MockCall) {
    this.#request = request
    this.#context = context
    this.#call = call
  }

  get readsAny(): boolean {
    return [...this.#context.partitions.values()].some((each) => !attempt(() => void this.#partitionOf(each)).errorCode)
  }

  /** Resolves once there is enough to answer with. A change of a log costs a look at that log only. */
  wait(): Promise<void> | undefined {
    const { minBytes, maxWaitMs } = this.#request
    const partitions = [...this.#context.partitions.values()]
    if (maxWaitMs <= 0 || partitions.length === 0) return undefined
    const available = partitions.map((each) => this.#availableIn(each))
    let total = available.reduce((sum, bytes) => sum + bytes, 0)
    if (total >= minBytes) return undefined

    let wake = (): void => {}
    const isReady = new Promise<void>((resolve) => (wake = resolve))
    const unwatchers = partitions.map((each, index) => {
      const { watchers } = this.#partitionOf(each).log
      const watcher = (): void => {
        const bytes = this.#availableIn(each)
        total += bytes - available[index]
        available[index] = bytes
        if (total >= minBytes) wake()
      }
      watchers.add(watcher)
      return () => watchers.delete(watcher)
    })
    return waitAtMost(maxWaitMs, this.#call.signal, isReady).then(() => unwatchers.forEach((unwatch) => unwatch()))
  }

  response(): FetchResponseInit {
    const [context, call] = [this.#context, this.#call]
    // Kafka lists what it does not know last.
    const [known, unknownIds, unknown]: FetchedPartition[][] = [[], [], []]
    for (const each of context.partitions.values()) {
      const topic = call.state.topics.find(each) ?? call.state.topics.find({ name: each.resolvedName })
      if (topic?.partitions[each.wanted.partition] && !call.isDenied?.(topic.name)) known.push(each)
      else (context.usesTopicIds && !topic && !each.resolvedName ? unknownIds : unknown).push(each)
    }
    const maxBytes = Math.min(this.#request.maxBytes, call.state.configs.broker.number('fetch.max.bytes'))
    let takenBytes = 0
    let hasDiverged = false
    const body = withNewLeaders(call, (newLeaderOf) => {
      const responses: { topic: string; topicId: string; partitions: object[] }[] = []
      for (const [index, each] of [...known, ...unknownIds, ...unknown].entries()) {
        const { topic, topicId, wanted } = each
        const room = index === 0 ? maxBytes : Math.max(0, maxBytes - takenBytes)
        const outcome = attempt(() => this.#readOf(each).take(room, takenBytes === 0))
        const data = { ...NO_DATA, abortedTransactions: index < known.length ? null : [], ...outcome }
        takenBytes += data.recordBytes
        hasDiverged ||= data.divergingEpoch !== undefined
        if (!context.tell(each, data)) continue
        const currentLeader =
          call.version >= FIRST_VERSION_WITH_NEW_LEADERS ? newLeaderOf(each, wanted.partition, outcome) : undefined
        const last = responses.at(-1)
        if (last?.topic !== topic || last.topicId !== topicId) responses.push({ topic, topicId, partitions: [] })
        responses.at(-1)!.partitions.push({ partitionIndex: wanted.partition, ...data, currentLeader })
      }
      return { sessionId: context.sessionId, responses }
    })
    // A session can hold an epoch that came in a newer version.
    const cannotTell = hasDiverged && call.version < FIRST_VERSION_WITH_DIVERGING_EPOCHS
    return cannotTell ? failed(this.#request, false, ErrorCode.UNSUPPORTED_VERSION) : body
  }

  #partitionOf(fetched: FetchedPartition): Partition {
    const { topics } = this.#call.state
    const topic = topics.find(fetched)
    const { resolvedName } = fetched
    const name = topic?.name ?? (this.#context.usesTopicIds ? resolvedName : fetched.topic)
    refuseIf(this.#call.isDenied?.(name), 'TOPIC_AUTHORIZATION_FAILED')
    if (topic === undefined && this.#context.usesTopicIds) {
      refuseIf(resolvedName === undefined, 'UNKNOWN_TOPIC_ID')
      refuseIf(topics.byName.get(resolvedName!)?.partitions[fetched.wanted.partition], 'INCONSISTENT_TOPIC_ID')
    }
    if (this.#context.sessionId !== 0) fetched.resolvedName ??= topic?.name
    return found(topic?.partitions[fetched.wanted.partition], 'UNKNOWN_TOPIC_OR_PARTITION')
  }

  #readOf(fetched: FetchedPartition): PartitionRead {
    return new PartitionRead(this.#partitionOf(fetched), fetched.wanted, this.#request, this.#call)
  }

  /** An error and a diverging epoch are answered at once. */
  #availableIn(fetched: FetchedPartition): number {
    const { bytes = Infinity } = attempt(() => {
      const read = this.#readOf(fetched)
      return { bytes: read.divergingEpoch ? Infinity : read.availableBytes }
    })
    return bytes
  }
}

/** For a request that fails as a whole. */
function failed({ sessionId, topics }: FetchRequest, usesTopicIds: boolean, errorCode: number): FetchResponseInit {
  const responses = (usesTopicIds ? [] : topics).map(({ topic, partitions }) => ({
    topic,
    partitions: partitions.map(({ partition }) => ({ partitionIndex: partition, errorCode, ...NO_DATA })),
  }))
  return { errorCode, sessionId, responses }
}

export const fetch = serves(Fetch, [4, 18], (request, call) => {
  const usesTopicIds = call.version >= FIRST_VERSION_WITH_TOPIC_IDS
  const context = call.state.topics.fetchSessions.contextOf(request, call.nodeId, usesTopicIds)
  if (typeof context === 'string') return { errorCode: ErrorCode[context] }
  const pending = new PendingFetch(request, context, call)
  if (!isOneOf(ISOLATION_LEVELS, request.isolationLevel) && pending.readsAny)
    return failed(request, usesTopicIds, ErrorCode.UNKNOWN_SERVER_ERROR)
  return pending.wait()?.then(() => pending.response()) ?? pending.response()
})
