import type { BatchHeader } from '../../codec/records/types.js'
import { ACKNOWLEDGE_TYPES } from '../../facts/enums.js'
import { ErrorCode } from '../../schemas/errors.js'
import { firstPassing } from '../collections.js'
import type { ResourceConfig } from '../configs/resource-config.js'
import type { Partition } from '../logs/partition.js'
import { attempt, refuseIf } from '../refusal.js'
import { chooseAgain, cutNewBatches, rangesOf, type AcquiredRecords, type Demand, type Span } from './acquisition.js'
import { lastOffsetOf, restoreBatches, type InFlightBatch, type InFlightRecord, type Lock } from './in-flight.js'
import { savedStateOf, type ShareSurroundings } from './share-group.js'
import { NO_START_OFFSET, type SavedRecord } from './share-offsets.js'
import { resetOffset } from './start-offset.js'

export interface AcknowledgementBatch extends Span {
  /** One for all its offsets, or one for each. */
  acknowledgeTypes: number[]
}

/** What is to become of each record. */
type Verdicts = Map<InFlightRecord, SavedRecord['state']>

/** The delivery of one partition's records to one group, as the partition's leader keeps it. */
export class SharePartition {
  readonly #state: ShareSurroundings
  readonly #groupId: string
  readonly #settings: ResourceConfig
  readonly #partition: Partition
  readonly #leaderEpoch: number
  readonly #stateEpoch: number
  #startOffset: bigint
  #batches: InFlightBatch[]
  #isUnloaded = false

  /** It loads what the share coordinator has saved, and refuses if that is nothing. */
  constructor(state: ShareSurroundings, groupId: string, partition: Partition) {
    const saved = savedStateOf(state, groupId, partition)
    this.#state = state
    this.#groupId = groupId
    this.#settings = state.configs.ofGroup(groupId)
    this.#partition = partition
    this.#leaderEpoch = saved.leaderEpoch = partition.leaderEpoch
    this.#stateEpoch = saved.stateEpoch
    this.#startOffset =
      saved.startOffset === NO_START_OFFSET ? resetOffset(state, groupId, partition.log) : saved.startOffset
    this.#batches = restoreBatches(this.#startOffset, saved.records)
    this.#advance()
  }

  get isCurrent(): boolean {
    return !this.#isUnloaded && this.#leaderEpoch === this.#partition.leaderEpoch
  }

  /** Undefined while the limit of records in flight allows no more. */
  get fetchOffset(): bigint | undefined {
    for (const batch of this.#batches) for (const { offset, isAvailable } of batch) if (isAvailable) return offset
    return this.#room > 0 ? this.endOffset : undefined
  }

  /** The first offset that was never delivered. */
  get endOffset(): bigint {
    const last = this.#batches.at(-1)
    return last && lastOffsetOf(last) >= this.#startOffset ? lastOffsetOf(last) + 1n : this.#startOffset
  }

  get #room(): number {
    // Kafka counts one while all that was in flight lies before the start.
    const inFlight = Math.max(Number(this.endOffset - this.#startOffset), Math.min(1, this.#batches.length))
    return this.#settings.number('share.partition.max.record.locks') - inFlight
  }

  /** `read` is what the log has from `fetchOffset` on, and `aborted` the part of it that must not be delivered. */
  acquire(
    memberId: string,
    demand: Demand,
    read: readonly BatchHeader[],
    aborted: readonly BatchHeader[],
  ): AcquiredRecords[] {
    if (read.length === 0 || demand.maxRecords <= 0) return []
    const span = { firstOffset: read[0].baseOffset, lastOffset: read[read.length - 1].nextOffset - 1n }
    // Compaction has removed these.
    for (const record of this.#records()) if (record.offset < span.firstOffset && record.isAvailable) record.finish()
    const [last, freeCount] = [this.#batches.at(-1), this.#room]
    // After a deletion this may be before the start. Kafka too then delivers the whole batch that holds the start.
    const endOffset = last ? lastOffsetOf(last) + 1n : this.#startOffset
    const maxRecords = Math.min(demand.maxRecords, freeCount > 0 ? freeCount : Infinity)
    const limit = this.#settings.number('share.delivery.count.limit')
    const { chosen, room } = chooseAgain(this.#batches, span, { ...demand, maxRecords }, limit)
    if (room > 0 && freeCount > 0 && span.lastOffset >= endOffset) {
      const firstOffset = span.firstOffset > endOffset ? span.firstOffset : endOffset
      if (this.#batches.length === 0) this.#startOffset = firstOffset
      for (const batch of cutNewBatches(read, { ...span, firstOffset }, { ...demand, maxRecords: room })) {
        this.#batches.push(batch)
        chosen.push(batch.slice(0, demand.isStrict ? room : Infinity))
      }
    }
    const taken = chosen.flat()
    for (const record of taken) record.deliveryCount++
    this.#lock(memberId, taken)
    this.#skip(aborted)
    return chosen.flatMap((records) => rangesOf(records.filter(({ isDone }) => !isDone)))
  }

  /** Whether nothing is in flight, and yet these reach from before the start to beyond it. */
  isOverrunBy(batches: readonly Span[]): boolean {
    const first = batches.find(({ lastOffset }) => lastOffset >= this.#startOffset)
    return this.#batches.length === 0 && first !== undefined && first.firstOffset < this.#startOffset
  }

  /** All of them take effect or none, except that a renewal always stays. */
  acknowledge(memberId: string, batches: readonly AcknowledgementBatch[]): void {
    const verdicts: Verdicts = new Map()
    const renewed: InFlightRecord[] = []
    const records = this.#records()
    const allowsRenewals = this.#settings.get('share.renew.acknowledge.enable') === 'true'
    try {
      for (const { firstOffset, lastOffset, acknowledgeTypes: types } of batches) {
        for (const record of this.#recordsIn(records, { firstOffset, lastOffset })) {
          const isNotHeld = record.lock?.memberId !== memberId || verdicts.has(record)
          refuseIf(isNotHeld, 'INVALID_RECORD_STATE', 'the member does not hold the record')
          const type = types[types.length > 1 ? Number(record.offset - firstOffset) : 0]
          const isRenewal = type === ACKNOWLEDGE_TYPES.renew
          refuseIf(isRenewal && !allowsRenewals, 'INVALID_RECORD_STATE', 'the group does not allow renewals')
          if (isRenewal) renewed.push(record)
          else verdicts.set(record, type === ACKNOWLEDGE_TYPES.release ? this.#stateAfterRelease(record) : 'done')
        }
      }
    } finally {
      this.#lock(memberId, renewed)
    }
    this.#save(verdicts)
    this.#apply(verdicts)
  }

  releaseAllOf(memberId: string): void {
    const verdicts = this.#released(this.#records().filter(({ lock }) => lock?.memberId === memberId))
    if (attempt(() => this.#save(verdicts)).errorCode === ErrorCode.NONE) this.#apply(verdicts)
  }

  /** Gives up the records that the log has deleted. Those under a lock stay until it ends. */
  followLogStart(): void {
    const { startOffset } = this.#partition.log
    if (startOffset <= this.#startOffset) return
    this.#startOffset = startOffset
    for (const record of this.#records()) if (record.offset < startOffset && record.isAvailable) record.finish()
  }

  /** Drops its locks, and saves nothing. */
  unload(): void {
    this.#isUnloaded = true
    for (const record of this.#records()) record.lock = undefined
  }

  #records(): InFlightRecord[] {
    return this.#batches.flat()
  }

  /** The records that an acknowledgement is about. Those before the start need none any more. */
  #recordsIn(records: readonly InFlightRecord[], { firstOffset, lastOffset }: Span): InFlightRecord[] {
    if (lastOffset < this.#startOffset) return []
    refuseIf(records.length === 0, 'INVALID_RECORD_STATE', 'no record is in flight')
    refuseIf(lastOffset > lastOffsetOf(this.#batches.at(-1)!), 'INVALID_REQUEST', 'the last offset was never delivered')
    const from = firstOffset > this.#startOffset ? firstOffset : this.#startOffset
    return records.slice(indexOf(records, from), indexOf(records, lastOffset + 1n))
  }

  #lock(memberId: string, records: readonly InFlightRecord[]): void {
    if (records.length === 0) return
    const expire = (): void => this.#expire(records.filter((record) => record.lock === lock))
    const timer = this.#state.clock.after(this.#settings.number('share.record.lock.duration.ms'), expire)
    const lock: Lock = { memberId, timer, heldCount: 0 }
    // Two acknowledgements may share an offset, and so renew it twice.
    for (const record of records) if (record.lock !== lock) record.lock = lock
  }

  #skip(aborted: readonly BatchHeader[]): void {
    const records = aborted.length > 0 ? this.#records() : []
    for (const { baseOffset, nextOffset } of aborted)
      for (const record of records.slice(indexOf(records, baseOffset), indexOf(records, nextOffset)))
        if (record.lock) record.finish()
  }

  #stateAfterRelease({ offset, deliveryCount }: InFlightRecord): SavedRecord['state'] {
    const isSpent = deliveryCount >= this.#settings.number('share.delivery.count.limit')
    return isSpent || offset < this.#startOffset ? 'done' : 'available'
  }

  #released(records: readonly InFlightRecord[]): Verdicts {
    return new Map(records.map((record) => [record, this.#stateAfterRelease(record)]))
  }

  /** A lock ends whether or not that can be saved. */
  #expire(records: readonly InFlightRecord[]): void {
    if (!this.isCurrent) return
    const verdicts = this.#released(records)
    attempt(() => this.#save(verdicts))
    this.#apply(verdicts)
  }

  /** As in Kafka, the start offset is saved before it moves, so the saved one is a step behind. */
  #save(verdicts: Verdicts): void {
    if (verdicts.size === 0) return
    const saved = savedStateOf(this.#state, this.#groupId, this.#partition)
    if (this.#stateEpoch < saved.stateEpoch) this.unload()
    refuseIf(this.#isUnloaded, 'NOT_LEADER_OR_FOLLOWER', "the group's offsets have been altered")
    const isDone = (record: InFlightRecord): boolean => record.isDone || verdicts.get(record) === 'done'
    saved.write({
      startOffset: this.#startOffset,
      doneCount: this.#records().filter((record) => record.offset >= this.#startOffset && isDone(record)).length,
      records: [...verdicts].map(([{ offset, deliveryCount }, state]) => ({ offset, state, deliveryCount })),
    })
  }

  #apply(verdicts: Verdicts): void {
    if (verdicts.size === 0) return
    for (const [record, state] of verdicts) {
      if (state === 'done') record.finish()
      else record.lock = undefined
    }
    this.#advance()
    this.#partition.log.notify()
  }

  /** Moves the start past the records that are done. */
  #advance(): void {
    const open = this.#batches.findIndex((batch) => batch.some(({ isDone }) => !isDone))
    const next = open < 0 ? this.endOffset : this.#batches[open].find(({ isDone }) => !isDone)!.offset
    if (next > this.#startOffset) this.#startOffset = next
    this.#batches = open < 0 ? [] : this.#batches.slice(open)
  }
}

/** Of the first record that is not before `offset`. */
const indexOf = (records: readonly InFlightRecord[], offset: bigint): number =>
  firstPassing(records.length, (index) => records[index].offset >= offset)
