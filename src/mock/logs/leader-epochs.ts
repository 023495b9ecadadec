export interface EpochEnd {
  leaderEpoch: number
  endOffset: bigint
}

/** The offset at which each leader epoch began. As in Kafka, an earlier epoch without records is forgotten. */
export class LeaderEpochs {
  #entries = [{ epoch: 0, startOffset: 0n }]

  /** The epoch of the log's first offset. */
  get earliest(): number {
    return this.#entries[0].epoch
  }

  begin(epoch: number, startOffset: bigint): void {
    while (this.#entries.length > 0 && this.#entries.at(-1)!.startOffset >= startOffset) this.#entries.pop()
    this.#entries.push({ epoch, startOffset })
  }

  deleteBefore(startOffset: bigint): void {
    const first = this.#entries.findLastIndex((entry) => entry.startOffset <= startOffset)
    this.#entries.splice(0, first + 1, { epoch: this.#entries[first].epoch, startOffset })
  }

  /** Where the latest epoch that is not above `epoch` ends. Undefined for one that is yet to come. */
  endOf(epoch: number, logEndOffset: bigint): EpochEnd | undefined {
    if (epoch === -1) return undefined
    if (epoch === this.#entries.at(-1)!.epoch) return { leaderEpoch: epoch, endOffset: logEndOffset }
    const next = this.#entries.findIndex((entry) => entry.epoch > epoch)
    if (next === -1) return undefined
    return { leaderEpoch: this.#entries[next - 1]?.epoch ?? epoch, endOffset: this.#entries[next].startOffset }
  }
}
