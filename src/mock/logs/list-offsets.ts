import { ISOLATION_LEVELS, OFFSET_POSITIONS } from '../../facts/enums.js'
import { ListOffsets, type ListOffsetsRequest } from '../../schemas/codecs/ListOffsets.js'
import { isOneOf } from '../collections.js'
import { serves, type MockCall } from '../handler.js'
import { attempt, refuseIf } from '../refusal.js'
import { answerOnce } from './by-topic.js'
import type { Log } from './log.js'
import type { Partition } from './partition.js'
import { cursorOver } from './rewrite.js'
import { checkInflatedSizes } from './validate-batch.js'

type Wanted = ListOffsetsRequest['topics'][number]['partitions'][number]

interface Listed {
  offset?: bigint
  timestamp?: bigint
  leaderEpoch?: number
  oldStyleOffsets?: bigint[]
}

const CONSUMER = -1
const DEBUGGING_REPLICA = -2
/** The first version that has each of the times that stand for a position. */
const FIRST_VERSIONS = new Map<number, number>([
  [OFFSET_POSITIONS.latest, 0],
  [OFFSET_POSITIONS.earliest, 0],
  [OFFSET_POSITIONS.max_timestamp, 7],
  [OFFSET_POSITIONS.earliest_local, 8],
  [OFFSET_POSITIONS.latest_tiered, 9],
  [OFFSET_POSITIONS.earliest_pending_upload, 11],
])

function firstAtOrAfter({ log, settings }: Partition, time: bigint, end: bigint): Listed {
  for (const { header, bytes } of log.batches.batchesFrom(log.batches.positionOfTime(time))) {
    if (header.baseOffset >= end) break
    if (header.maxTimestamp < time) continue
    const cursor = cursorOver(bytes)
    let [count, isFound] = [0, false]
    for (; !isFound && cursor.next(); count++) isFound = cursor.timestamp >= time && cursor.offset >= log.startOffset
    checkInflatedSizes(header, cursor, count, settings)
    if (isFound) return { offset: cursor.offset, timestamp: cursor.timestamp, leaderEpoch: header.partitionLeaderEpoch }
  }
  return {}
}

function withMaxTimestamp(partition: Partition): Listed {
  const { log } = partition
  const newest = firstAtOrAfter(partition, log.batches.newestTimestamp, log.endOffset)
  if (newest.offset !== undefined) return newest
  // The newest record has been removed.
  let best: bigint | undefined
  for (const batch of log.read(log.startOffset, log.endOffset)) {
    const { baseOffset, maxTimestamp, recordCount } = batch.header
    if (maxTimestamp <= (best ?? -2n) || recordCount === 0) continue
    if (baseOffset >= log.startOffset) best = maxTimestamp
    else
      for (const cursor = cursorOver(batch.bytes); cursor.next();) {
        const { offset, timestamp } = cursor
        if (offset >= log.startOffset && timestamp > (best ?? -2n)) best = timestamp
      }
  }
  return best === undefined ? {} : firstAtOrAfter(partition, best, log.endOffset)
}

function offsetAt(partition: Partition, time: bigint, end: bigint): Listed {
  const { log, leaderEpoch } = partition
  const position = time < 0n ? Number(time) : undefined
  if (position === OFFSET_POSITIONS.latest) return { offset: end, leaderEpoch }
  if (position === OFFSET_POSITIONS.earliest || position === OFFSET_POSITIONS.earliest_local)
    return { offset: log.startOffset, leaderEpoch: log.epochs.earliest }
  if (position !== undefined && position !== OFFSET_POSITIONS.max_timestamp) return {}
  const listed = time < 0n ? withMaxTimestamp(partition) : firstAtOrAfter(partition, time, end)
  return listed.offset !== undefined && listed.offset < end ? listed : {}
}

/** Version 0 lists the bounds of the segments that were last written before a time, newest first. The log counts as one. */
function segmentBounds({ startOffset }: Log, { timestamp, maxNumOffsets }: Wanted, end: bigint): bigint[] {
  if (timestamp === BigInt(OFFSET_POSITIONS.earliest)) return [startOffset].slice(0, Math.max(0, maxNumOffsets))
  if (timestamp !== BigInt(OFFSET_POSITIONS.latest) && timestamp < Date.now()) return []
  return (end > 0n ? [end, startOffset] : [startOffset]).slice(0, Math.max(0, maxNumOffsets))
}

function list(name: string, entries: Wanted[], request: ListOffsetsRequest, call: MockCall): Listed {
  const { replicaId, isolationLevel } = request
  const wanted = entries.at(-1)!
  const { timestamp, partitionIndex, currentLeaderEpoch } = wanted
  const { state, nodeId, version } = call
  refuseIf(entries.length > 1 && version > 0, 'INVALID_REQUEST')
  refuseIf(timestamp < 0n && version < (FIRST_VERSIONS.get(Number(timestamp)) ?? Infinity), 'UNSUPPORTED_VERSION')
  const partition = state.topics.partition({ name }, partitionIndex)

  const { log } =
    replicaId === DEBUGGING_REPLICA
      ? partition.checkReplica(nodeId, currentLeaderEpoch)
      : partition.checkLeader(nodeId, currentLeaderEpoch)
  const readable = isolationLevel === ISOLATION_LEVELS.read_committed ? log.lastStableOffset : log.highWatermark
  const end = replicaId === CONSUMER ? readable : partition.endOffsetOn(nodeId)
  return version === 0 ? { oldStyleOffsets: segmentBounds(log, wanted, end) } : offsetAt(partition, timestamp, end)
}

export const listOffsets = serves(ListOffsets, [0, 11], (request, call) => {
  refuseIf(!isOneOf(ISOLATION_LEVELS, request.isolationLevel), 'UNKNOWN_SERVER_ERROR')
  return { topics: answerOnce(request.topics, (name, _, entries) => attempt(() => list(name, entries, request, call))) }
})
