// One attempt to fill a ShareFetch response from the logs.

import { NO_BYTES } from '../../codec/bytes.js'
import { groupBy } from '../../codec/group-by.js'
import type { BatchHeader } from '../../codec/records/types.js'
import { SHARE_ACQUIRE_MODES } from '../../facts/enums.js'
import type { ShareFetchRequest } from '../../schemas/codecs/ShareFetch.js'
import { ErrorCode } from '../../schemas/errors.js'
import type { MockCall } from '../handler.js'
import type { Log } from '../logs/log.js'
import type { StoredBatch } from '../logs/segment.js'
import { attempt, found, refuseIf, type Outcome } from '../refusal.js'
import type { AcquiredRecords } from './acquisition.js'
import type { SharePartition } from './share-partition.js'
import type { Place, SessionPartition, ShareSession } from './share-sessions.js'

export interface PartitionAnswer extends Place, Outcome {
  records: Uint8Array | Uint8Array[]
  acquiredRecords: AcquiredRecords[]
  acknowledgeErrorCode?: number
  acknowledgeErrorMessage?: string | null
}

interface Source {
  place: Place
  log: Log
  share: SharePartition
  fetchOffset: bigint
}

export const emptyAnswer = ({ topicId, partitionIndex }: Place): PartitionAnswer => ({
  topicId,
  partitionIndex,
  errorCode: ErrorCode.NONE,
  errorMessage: null,
  records: NO_BYTES,
  acquiredRecords: [],
})

const isOutOfRange = ({ log, fetchOffset }: Source): boolean =>
  fetchOffset < log.startOffset || fetchOffset > log.endOffset

function abortedAmong(read: readonly BatchHeader[], log: Log): BatchHeader[] {
  if (read.length === 0) return []
  const aborted = log.transactions.abortedBetween(read[0].baseOffset, read[read.length - 1].nextOffset)
  const byProducer = groupBy(aborted.reverse(), ({ producerId }) => producerId)
  return read.filter(({ producerId, baseOffset, transactional }) => {
    const transactions = byProducer.get(producerId) ?? []
    while (transactions.length > 0 && transactions.at(-1)!.markerOffset <= baseOffset) transactions.pop()
    return transactional && transactions.length > 0 && transactions.at(-1)!.firstOffset <= baseOffset
  })
}

export class ShareRead {
  /** Those of the partitions without an error. A change in any may give the request something. */
  readonly logs: Log[] = []
  readonly #request: ShareFetchRequest
  readonly #memberId: string
  readonly #isCommitted: boolean
  readonly #maxBytes: number
  readonly #refused: PartitionAnswer[] = []
  /** The partitions that are below their limit of records in flight. */
  readonly #sources: Source[] = []

  constructor(request: ShareFetchRequest, session: ShareSession, places: SessionPartition[], call: MockCall) {
    const { group, memberId } = session
    const { state, isDenied } = call
    this.#request = request
    this.#memberId = memberId
    this.#isCommitted = state.configs.ofGroup(group.groupId).get('share.isolation.level') === 'read_committed'
    this.#maxBytes = Math.min(request.maxBytes, state.configs.broker.number('fetch.max.bytes'))
    for (const place of places) {
      const outcome = attempt(() => {
        const ifMissing = place.hadTopic ? 'UNKNOWN_TOPIC_OR_PARTITION' : 'UNKNOWN_TOPIC_ID'
        const topic = found(state.topics.find(place), ifMissing)
        refuseIf(isDenied?.(topic.name), 'TOPIC_AUTHORIZATION_FAILED')
        const partition = found(topic.partitions[place.partitionIndex], 'UNKNOWN_TOPIC_OR_PARTITION')
        if (request.maxRecords === 0 || request.maxBytes === 0) return
        const share = group.load(partition)
        const { fetchOffset } = share
        this.logs.push(partition.log)
        if (fetchOffset !== undefined) this.#sources.push({ place, log: partition.log, share, fetchOffset })
      })
      if (outcome.errorCode !== ErrorCode.NONE) this.#refused.push({ ...emptyAnswer(place), ...outcome })
    }
  }

  /** Whether there is no reason to wait. */
  get isReady(): boolean {
    if (this.logs.length === 0 || this.#sources.some(isOutOfRange)) return true
    const minBytes = Math.min(this.#request.minBytes, this.#maxBytes)
    let bytes = 0
    for (const source of this.#sources) {
      let room = Math.ceil(this.#maxBytes / this.#sources.length)
      for (const batch of this.#batchesOf(source)) {
        bytes += Math.min(room, batch.bytes.length)
        if ((room -= batch.bytes.length) <= 0 || bytes >= minBytes) break
      }
    }
    return this.#sources.length > 0 && bytes >= minBytes
  }

  acquire(): PartitionAnswer[] {
    const { maxRecords, batchSize, shareAcquireMode } = this.#request
    const demand = { maxRecords, batchSize, isStrict: shareAcquireMode === SHARE_ACQUIRE_MODES.record_limit }
    let isFirst = true
    const answers = this.#sources.map((source) => {
      const { place, log, share } = source
      if (isOutOfRange(source)) {
        share.followLogStart()
        return emptyAnswer(place)
      }
      const batches = this.#read(source, isFirst, demand.maxRecords)
      isFirst &&= batches.length === 0
      const read = batches.map(({ header }) => header)
      const aborted = this.#isCommitted ? abortedAmong(read, log) : []
      const acquiredRecords = share.acquire(this.#memberId, demand, read, aborted)
      if (acquiredRecords.length === 0) return emptyAnswer(place)
      for (const { firstOffset, lastOffset } of acquiredRecords)
        demand.maxRecords -= Number(lastOffset - firstOffset) + 1
      const [first, last] = [acquiredRecords[0].firstOffset, acquiredRecords.at(-1)!.lastOffset]
      const from = read.findLastIndex(({ baseOffset }) => baseOffset <= first)
      const records = batches.slice(Math.max(0, from)).filter(({ header }) => header.baseOffset <= last)
      return { ...emptyAnswer(place), acquiredRecords, records: records.map(({ bytes }) => bytes) }
    })
    return [...answers, ...this.#refused]
  }

  #batchesOf({ log, fetchOffset }: Source): Iterable<StoredBatch> {
    const end = this.#isCommitted ? log.lastStableOffset : log.highWatermark
    return fetchOffset < end ? log.read(fetchOffset, end) : []
  }

  /** The partitions have equal parts of `maxBytes`. The first batch of all comes whatever its size. */
  #read(source: Source, isFirst: boolean, maxRecords: number): StoredBatch[] {
    const batches: StoredBatch[] = []
    const reach = source.share.endOffset + BigInt(maxRecords)
    let room = Math.floor(this.#maxBytes / this.#sources.length)
    for (const batch of this.#batchesOf(source)) {
      if ((room -= batch.bytes.length) < 0 && !(isFirst && batches.length === 0)) break
      batches.push(batch)
      if (batch.header.baseOffset >= reach) break
    }
    return batches
  }
}
