import type { TxnOutcome } from '../../codec/records/control.js'
import type { ErrorName } from '../../schemas/errors.js'
import type { MockTimer } from '../clock.js'
import type { GroupRegistry, GroupSurroundings } from '../groups/group-registry.js'
import { INTERNAL_TOPICS } from '../logs/topic-names.js'
import { attempt, refuseIf } from '../refusal.js'
import { writeMarker, type Producer } from './partition-writes.js'

export const OFFSETS_TOPIC = INTERNAL_TOPICS.group

/** What a partition of `OFFSETS_TOPIC` would know of a producer. */
export interface OffsetWriter {
  producerEpoch: number
  /** While it has offsets staged there. */
  transaction?: Transaction
}

export const offsetWriterKey = (index: number, producerId: bigint): string => `${index} ${producerId}`

interface Surroundings extends GroupSurroundings {
  groups: GroupRegistry
  transactions: Map<string, Transaction>
  offsetWriters: Map<string, OffsetWriter>
  newProducerId(): bigint
}

/** Markers are written at once, so a transaction is never seen in one of Kafka's Prepare states. */
export type TransactionState = 'Empty' | 'Ongoing' | 'CompleteCommit' | 'CompleteAbort'

export const NO_EPOCH = -1
/** The one after it is kept for the markers that fence it. */
const LAST_EPOCH = 0x7ffe
const COMPLETE = { commit: 'CompleteCommit', abort: 'CompleteAbort' } as const

/** The coordinator's state for one transactional id. */
export class Transaction implements Producer {
  producerId: bigint
  producerEpoch = NO_EPOCH
  state: TransactionState = 'Empty'
  timeoutMs = 0
  /** Of the open transaction, or else of the last: by the calendar, and by the mock's clock. */
  start: { timeMs: number; clockMs: number } | undefined
  /** By the name of the topic, as in Kafka: one that is made anew gets the markers of the old one. */
  readonly partitions = new Map<string, Set<number>>()
  /** The groups in which it has staged offsets. */
  readonly groups = new Set<string>()

  readonly #state: Surroundings
  readonly #transactionalId: string
  /** The identity before the last bump, with which a producer that missed the answer may ask again. */
  #previous: Producer | undefined
  /** The timeout of an open transaction, or else the expiry of the id. */
  #timer: MockTimer | undefined

  constructor(state: Surroundings, transactionalId: string) {
    this.#state = state
    this.#transactionalId = transactionalId
    this.producerId = state.newProducerId()
  }

  get isOpen(): boolean {
    return this.state === 'Ongoing'
  }

  check({ producerId, producerEpoch }: Producer, fenced: ErrorName): this {
    refuseIf(producerId !== this.producerId, 'INVALID_PRODUCER_ID_MAPPING')
    refuseIf(producerEpoch !== this.producerEpoch, fenced)
    return this
  }

  /** `expected` is the identity of a producer that wants to go on. Without it, a new producer takes over. */
  initialize(timeoutMs: number, expected: Producer | undefined, fenced: ErrorName): void {
    const claim = this.producerEpoch === NO_EPOCH ? undefined : expected
    refuseIf(claim && claim.producerId !== this.producerId && !this.#isPrevious(claim), fenced)
    // Kafka aborts before it looks at the epoch, so even a fenced producer ends the transaction.
    if (this.isOpen) this.#complete('abort', true)
    if (!claim || !this.#isPrevious(claim)) {
      refuseIf(claim && claim.producerEpoch !== this.producerEpoch, fenced)
      this.#bump()
      if (!claim) this.#previous = undefined
    }
    this.timeoutMs = timeoutMs
    this.start = undefined
    this.#rest('Empty')
  }

  /** Opens the transaction, if it is not open. */
  begin(): this {
    if (this.isOpen) return this
    this.state = 'Ongoing'
    this.#markStart()
    this.#setTimer(this.timeoutMs, () => this.timeOut())
    return this
  }

  add(topic: string, index: number): void {
    const { partitions } = this.begin()
    partitions.set(topic, (partitions.get(topic) ?? new Set<number>()).add(index))
  }

  /** In flow 1 the epoch stays, so a repeat looks like the first request. */
  endInFlow1(producer: Producer, outcome: TxnOutcome, fenced: ErrorName): void {
    if (this.check(producer, fenced).isOpen) this.#complete(outcome, false)
    else refuseIf(this.state !== COMPLETE[outcome], 'INVALID_TXN_STATE')
  }

  endInFlow2(producer: Producer, outcome: TxnOutcome): void {
    const isOneBehind =
      producer.producerId === this.producerId
        ? producer.producerEpoch === this.producerEpoch - 1
        : this.#isPrevious(producer)
    if (isOneBehind && this.state.startsWith('Complete'))
      return refuseIf(this.state !== COMPLETE[outcome], 'INVALID_TXN_STATE')
    if (!this.check(producer, 'PRODUCER_FENCED').isOpen) {
      // A producer cannot know whether its first write began the transaction, so it may always abort.
      refuseIf(outcome === 'commit', 'INVALID_TXN_STATE')
      this.#markStart()
    }
    this.#complete(outcome, true)
  }

  timeOut(): void {
    this.#complete('abort', true)
  }

  #isPrevious({ producerId, producerEpoch }: Producer): boolean {
    return this.#previous?.producerId === producerId && this.#previous.producerEpoch === producerEpoch
  }

  #markStart(): void {
    this.start = { timeMs: Date.now(), clockMs: this.#state.clock.now() }
  }

  /** With `bumps`, the markers carry the next epoch, which fences the old one in each partition. */
  #complete(outcome: TxnOutcome, bumps: boolean): void {
    const { topics, groups, offsetWriters } = this.#state
    const marker = { producerId: this.producerId, producerEpoch: this.producerEpoch + Number(bumps), outcome }
    for (const [name, indexes] of this.partitions)
      for (const index of name === OFFSETS_TOPIC ? [] : indexes)
        attempt(() => writeMarker(topics.partition({ name }, index), marker))
    for (const groupId of this.groups) groups.offsetsOf(groupId)?.endTransaction(this.producerId, outcome === 'commit')
    for (const index of this.partitions.get(OFFSETS_TOPIC) ?? [])
      offsetWriters.set(offsetWriterKey(index, this.producerId), { producerEpoch: marker.producerEpoch })
    this.partitions.clear()
    this.groups.clear()
    if (bumps) this.#bump()
    this.#rest(COMPLETE[outcome])
  }

  #bump(): void {
    this.#previous = { producerId: this.producerId, producerEpoch: this.producerEpoch }
    if (++this.producerEpoch > LAST_EPOCH) [this.producerId, this.producerEpoch] = [this.#state.newProducerId(), 0]
  }

  #rest(state: TransactionState): void {
    const { configs, transactions } = this.#state
    this.state = state
    this.#setTimer(configs.broker.number('transactional.id.expiration.ms'), () =>
      transactions.delete(this.#transactionalId),
    )
  }

  #setTimer(ms: number, fire: () => void): void {
    this.#timer?.cancel()
    this.#timer = this.#state.clock.after(ms, fire)
  }
}
