// A client's subscriptions together may hold about what one call of a decoder may make (see codec/budget.ts).
//
// Each has an equal share, for which it never waits, so that an idle reader cannot block the others. What is larger than a
// share comes out of a common pool, for which it does wait: a decompressed batch, or a record with very many headers.

import { setImmediate as nextTurn } from 'node:timers/promises'
import { MAX_DECOMPRESSED_BYTES, MAX_RECORD_ELEMENTS } from '../codec/budget.js'
import { untilAborted } from '../common/scope.js'
import { waitAtMost } from '../common/timers.js'
import { MemoryBudget, type Reservation } from './memory-budget.js'

/**
 * An idle subscription keeps the share that it had when there were fewer. With a thousand that start one after another,
 * that adds up to 7.5 times the first one's.
 */
const FIRST_SHARE_ELEMENTS = MAX_RECORD_ELEMENTS / 5
const POOL_BYTES = 2 * MAX_DECOMPRESSED_BYTES
/** If no holder of the pool has read for this long, their readers are slow, gone, or waiting for one that waits. */
const IDLE_MS = 50

export class ReadBudget {
  readonly bytes = new MemoryBudget(POOL_BYTES)
  readonly elements = new MemoryBudget(MAX_RECORD_ELEMENTS)
  readonly shares = new Set<ReadShare>()
  #lastTurn: Promise<unknown> = Promise.resolve()
  #queuedHolders = 0
  #holderReadAt = -Infinity

  /** Whether a subscription that holds bytes of the pool is on its way to releasing them. */
  get isDraining(): boolean {
    return this.#queuedHolders > 0 || performance.now() - this.#holderReadAt < IDLE_MS
  }

  /** Runs one `read` in each turn of the event loop, however many responses have arrived together. */
  async inTurn<Result>(share: ReadShare, read: () => Result): Promise<Result> {
    const holders = Number(share.holdsBytes)
    this.#queuedHolders += holders
    await (this.#lastTurn = this.#lastTurn.then(() => nextTurn()))
    this.#queuedHolders -= holders
    const result = read()
    if (share.holdsBytes) this.#holderReadAt = performance.now()
    return result
  }
}

/** One subscription's side of the budget. */
export class ReadShare {
  readonly #budget: ReadBudget
  #bytes: Reservation | undefined
  #elements: Reservation | undefined

  constructor(budget: ReadBudget) {
    this.#budget = budget
    budget.shares.add(this)
  }

  /** The most for one part of a response. */
  get elements(): number {
    return Math.ceil(FIRST_SHARE_ELEMENTS / this.#budget.shares.size)
  }

  /** The most for a response, and for what it decompresses to at a time. */
  get bytes(): number {
    return Math.ceil(MAX_DECOMPRESSED_BYTES / this.#budget.shares.size)
  }

  get holdsBytes(): boolean {
    return this.#bytes !== undefined
  }

  inTurn<Result>(read: () => Result): Promise<Result> {
    return this.#budget.inTurn(this, read)
  }

  /** False if the pool has no room now. */
  holdBytes(size: number): boolean {
    const [pool, bytes] = [this.#budget.bytes, Math.min(size, POOL_BYTES)]
    if (pool.hasRoomFor(bytes)) this.#bytes ??= pool.claim(bytes)
    return this.holdsBytes
  }

  /** Waits for room, but only as long as some is to be expected. */
  async awaitBytes(size: number, signal: AbortSignal): Promise<void> {
    const claim = this.#budget.bytes.claim(Math.min(size, POOL_BYTES))
    let isGranted = claim.granted === undefined
    const granted = claim.granted?.then(() => (isGranted = true))
    while (!isGranted && this.#budget.isDraining && !signal.aborted) await waitAtMost(IDLE_MS, signal, granted)
    if (isGranted && !signal.aborted) this.#bytes = claim
    else claim.release()
  }

  async awaitElements(count: number, signal: AbortSignal): Promise<void> {
    const { granted } = (this.#elements = this.#budget.elements.claim(Math.min(count, MAX_RECORD_ELEMENTS)))
    if (granted !== undefined) await untilAborted(granted, signal)
  }

  /** The reader has finished the last part, whose batch may go on. */
  release(keepsBytes: boolean): void {
    this.#elements = void this.#elements?.release()
    if (!keepsBytes) this.#bytes = void this.#bytes?.release()
  }

  close(): void {
    this.release(false)
    this.#budget.shares.delete(this)
  }
}
