/** Kafka's states Acknowledged and Archived differ in nothing that a client sees, so both are `'done'`. */
export interface SavedRecord {
  offset: bigint
  state: 'available' | 'done'
  deliveryCount: number
}

/** What a share partition's leader writes. */
export interface StateUpdate {
  startOffset: bigint
  doneCount: number
  records: readonly SavedRecord[]
}

/** Until then, `share.auto.offset.reset` decides where the group starts. */
export const NO_START_OFFSET = -1n

/**
 * What the share coordinator holds of one group in one partition. Locks are never saved, so a new leader counts a
 * delivery only if it ended in a release or a timeout.
 */
export class SavedState {
  /** The group's epoch when this state was made. It fences a leader that still has an older one. */
  readonly stateEpoch: number
  startOffset: bigint
  /** Of the records from `startOffset` on. */
  doneCount = 0
  /** Of the last leader that loaded it. */
  leaderEpoch = 0
  readonly #records = new Map<bigint, SavedRecord>()

  constructor(stateEpoch: number, startOffset: bigint) {
    this.stateEpoch = stateEpoch
    this.startOffset = startOffset
  }

  /** In the order of their offsets. */
  get records(): SavedRecord[] {
    return [...this.#records.values()].sort((a, b) => Number(a.offset - b.offset))
  }

  write({ startOffset, doneCount, records }: StateUpdate): void {
    if (startOffset === this.startOffset) this.doneCount = Math.max(this.doneCount, doneCount)
    if (startOffset > this.startOffset) {
      this.startOffset = startOffset
      this.doneCount = doneCount
      for (const offset of this.#records.keys()) if (offset < startOffset) this.#records.delete(offset)
    }
    for (const record of records) if (record.offset >= this.startOffset) this.#records.set(record.offset, record)
  }
}
