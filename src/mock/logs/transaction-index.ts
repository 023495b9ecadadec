import type { BatchHeader } from '../../codec/records/types.js'
import { firstPassing } from '../collections.js'

export interface AbortedTxn {
  producerId: bigint
  firstOffset: bigint
  markerOffset: bigint
}

interface Entry extends AbortedTxn {
  /** No transaction that was aborted later began below this. */
  stableOffset: bigint
}

/** The open and the aborted transactions of one log. */
export class TransactionIndex {
  /** The first offset of each open transaction by its producer id, the oldest first. */
  readonly open = new Map<bigint, bigint>()
  /** In the order of their markers. */
  readonly #aborted: Entry[] = []

  get firstOpenOffset(): bigint | undefined {
    return this.open.size === 0 ? undefined : this.open.values().next().value
  }

  note({ transactional, control, producerId, baseOffset }: BatchHeader, isAbort: boolean): void {
    if (!transactional) return
    const firstOffset = this.open.get(producerId)
    if (!control) return void this.open.set(producerId, firstOffset ?? baseOffset)
    this.open.delete(producerId)
    if (!isAbort || firstOffset === undefined) return
    const stableOffset = this.firstOpenOffset ?? baseOffset
    this.#aborted.push({ producerId, firstOffset, markerOffset: baseOffset, stableOffset })
  }

  abortedBetween(from: bigint, end: bigint): AbortedTxn[] {
    const found: AbortedTxn[] = []
    for (let index = this.#indexOf(from); index < this.#aborted.length; index++) {
      const { stableOffset, ...aborted } = this.#aborted[index]
      if (aborted.firstOffset < end) found.push(aborted)
      if (stableOffset >= end) break
    }
    return found
  }

  deleteBefore(offset: bigint): void {
    this.#aborted.splice(0, this.#indexOf(offset))
  }

  #indexOf(markerOffset: bigint): number {
    return firstPassing(this.#aborted.length, (index) => this.#aborted[index].markerOffset >= markerOffset)
  }
}
