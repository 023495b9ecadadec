// What an exchange tells about the progress of partitions and groups. The findings and the timeline both read it here.

import { int32At } from '../codec/bytes.js'
import { LAST_OFFSET_DELTA_AT, MAGIC_AT, RECORDS_AT } from '../codec/records/layout.js'
import { ISOLATION_LEVELS } from '../facts/enums.js'
import type { Struct } from '../inspect/fields.js'
import type { CapturedConnection, CapturedExchange } from './events.js'
import { bodyOf } from './read-frames.js'

export interface OffsetReading {
  /**
   * - `logEnd`: the high watermark, or the end of a batch that a Produce appended.
   * - `lastStable`: the last stable offset.
   * - `fetched`: where a consumer asked to read. Followers are left out.
   * - `committed`: what a group committed.
   */
  kind: 'logEnd' | 'lastStable' | 'fetched' | 'committed'
  /** The name, or the id if the message has no name. */
  topic: string
  partition: number
  offset: number
  /** That of the request for `fetched`, and otherwise that of the response. */
  time: number
  /** Only for `committed`. */
  groupId?: string
}

/** One partition of a message. In a frame that was cut, any field may be missing. */
type Visit = (topic: string, partition: number, entry: Struct) => void

const FEW_PARTITIONS = 16
const LATEST = -1n

const listOf = (value: unknown): Struct[] => (value as Struct[] | null | undefined) ?? []

/** A client's connections share its host and its client id, and nothing else. */
export const hostOf = ({ client }: CapturedConnection): string => client.replace(/^\[|\]?:\d+$/g, '')

/** Visits the partitions in the list of topics of a Produce, a Fetch, a ListOffsets or a commit. */
export function forEachPartition(topics: unknown, visit: Visit): void {
  for (const each of listOf(topics)) {
    const topic = (each.name || each.topic || each.topicId) as string | undefined
    for (const entry of listOf(each.partitions ?? each.partitionData ?? each.partitionResponses)) {
      const partition = (entry.partitionIndex ?? entry.index ?? entry.partition) as number | undefined
      if (topic !== undefined && partition !== undefined) visit(topic, partition, entry)
    }
  }
}

/** Visits each partition of a request, with the response's entry for it if there is one. */
export function forEachAnswered(
  askedTopics: unknown,
  answeredTopics: unknown,
  visit: (topic: string, partition: number, asked: Struct, answered: Struct | undefined) => void,
): void {
  const answers: [topic: string, partition: number, entry: Struct][] = []
  forEachPartition(answeredTopics, (topic, partition, entry) => answers.push([topic, partition, entry]))
  // Most messages have few partitions, for which a search is quicker than an index.
  const index =
    answers.length > FEW_PARTITIONS
      ? new Map(answers.map(([topic, partition, entry]) => [`${partition} ${topic}`, entry]))
      : undefined
  forEachPartition(askedTopics, (topic, partition, asked) => {
    const answered = index
      ? index.get(`${partition} ${topic}`)
      : answers.find((each) => each[1] === partition && each[0] === topic)?.[2]
    visit(topic, partition, asked, answered)
  })
}

/** The batch of a partition in a Produce, if it has the current record format. */
export function batchIn({ records }: Struct): Uint8Array | undefined {
  const bytes = records as Uint8Array | null | undefined
  return bytes && bytes.length >= RECORDS_AT && bytes[MAGIC_AT] === 2 ? bytes : undefined
}

export function isFollowerFetch({ replicaId, replicaState }: Struct): boolean {
  return (replicaId as number) >= 0 || ((replicaState as Struct | undefined)?.replicaId as number) >= 0
}

/** The offsets that an exchange tells, with those of its request first. A partition with an error tells none. */
export function offsetsOf({ request, response }: CapturedExchange): OffsetReading[] {
  const readings: OffsetReading[] = []
  const asked = bodyOf(request)
  const answer = bodyOf(response)
  if (asked === undefined) return readings
  const add = (kind: OffsetReading['kind'], topic: string, partition: number, value: unknown, more = 0): void => {
    const offset = Number(value)
    if (!(offset >= 0)) return
    const time = kind === 'fetched' ? request.time : response!.time
    const groupId = kind === 'committed' ? (asked.groupId as string) : undefined
    readings.push({ kind, topic, partition, offset: offset + more, time, groupId })
  }
  switch (request.api?.name) {
    case 'Fetch':
      if (!isFollowerFetch(asked))
        forEachPartition(asked.topics, (topic, partition, entry) => add('fetched', topic, partition, entry.fetchOffset))
      forEachPartition(answer?.responses, (topic, partition, entry) => {
        if (entry.errorCode !== 0) return
        add('logEnd', topic, partition, entry.highWatermark)
        add('lastStable', topic, partition, entry.lastStableOffset)
      })
      break
    case 'Produce':
      forEachAnswered(asked.topicData, answer?.responses, (topic, partition, sent, result) => {
        const batch = batchIn(sent)
        // Of a batch that was cut off or has an old format, only the first record is certain.
        const count = batch ? int32At(batch, LAST_OFFSET_DELTA_AT) + 1 : 1
        if (result?.errorCode === 0) add('logEnd', topic, partition, result.baseOffset, count)
      })
      break
    case 'ListOffsets':
      forEachAnswered(asked.topics, answer?.topics, (topic, partition, { timestamp }, result) => {
        const kind = asked.isolationLevel === ISOLATION_LEVELS.read_committed ? 'lastStable' : 'logEnd'
        if (timestamp === LATEST && result?.errorCode === 0) add(kind, topic, partition, result.offset)
      })
      break
    case 'OffsetCommit':
    case 'TxnOffsetCommit':
      forEachAnswered(asked.topics, answer?.topics, (topic, partition, { committedOffset }, result) => {
        if (result?.errorCode === 0) add('committed', topic, partition, committedOffset)
      })
  }
  return readings
}

/** A member's exchange with its group's coordinator. */
export interface Membership {
  groupId: string
  protocol: 'classic' | 'consumer' | 'share' | 'streams'
  /** A `join` is one that succeeded. In the classic protocol, each member joins again in each rebalance. */
  action: 'join' | 'leave' | 'stay'
  /** Only a LeaveGroup can have several. */
  members: { memberId: string; reason: string | null }[]
  /** The generation or member epoch that a successful response gave. */
  epoch: number | undefined
  /** The member was moved to `epoch`. The first such move to an epoch above all earlier ones is a rebalance. */
  hasMoved: boolean
  errorCode: number
}

const GROUP_PROTOCOLS = new Map<string | undefined, Membership['protocol']>([
  ['JoinGroup', 'classic'],
  ['SyncGroup', 'classic'],
  ['Heartbeat', 'classic'],
  ['LeaveGroup', 'classic'],
  ['ConsumerGroupHeartbeat', 'consumer'],
  ['ShareGroupHeartbeat', 'share'],
  ['StreamsGroupHeartbeat', 'streams'],
])

/** Undefined unless the exchange is a join, a sync, a heartbeat or a leave. */
export function membershipOf({ request, response }: CapturedExchange): Membership | undefined {
  const api = request.api?.name
  const protocol = GROUP_PROTOCOLS.get(api)
  const asked = bodyOf(request)
  if (protocol === undefined || typeof asked?.groupId !== 'string') return undefined
  const answer = bodyOf(response)
  const errorCode = (answer?.errorCode as number | undefined) ?? 0
  const given = (answer?.generationId ?? answer?.memberEpoch) as number
  const epoch = errorCode === 0 && given > 0 ? given : undefined
  const isLeave = api === 'LeaveGroup' || (asked.memberEpoch as number) < 0
  const isJoin = epoch !== undefined && (protocol === 'classic' || asked.memberEpoch === 0)
  const listed = listOf(asked.members)
  return {
    groupId: asked.groupId,
    protocol,
    action: isLeave ? 'leave' : isJoin ? 'join' : 'stay',
    members: (listed.length > 0 ? listed : [asked]).map(({ memberId, reason }) => ({
      memberId: (memberId || answer?.memberId || '') as string,
      reason: (reason as string | null | undefined) || null,
    })),
    epoch,
    hasMoved: epoch !== undefined && epoch !== asked.memberEpoch,
    errorCode,
  }
}
