// Compares `leader-epoch-checkpoint` with the batches, whose epochs and offsets are under no checksum.

import type { BatchHeader } from '../codec/records/types.js'
import { DamageError } from './file.js'
import type { Findings } from './findings.js'
import { parseLeaderEpochs, readText, type EpochEntry } from './text-files.js'

export const EPOCHS_FILE = 'leader-epoch-checkpoint'

export function readEpochs(path: string): EpochEntry[] {
  const entries = parseLeaderEpochs(readText(path))
  entries.forEach(({ leaderEpoch, startOffset }, index) => {
    const before = entries[index - 1]
    if (index > 0 && (leaderEpoch <= before.leaderEpoch || startOffset < before.startOffset))
      throw new DamageError(
        `epoch ${leaderEpoch} at offset ${startOffset} follows epoch ${before.leaderEpoch} at offset ${before.startOffset}`,
      )
  })
  return entries
}

export class EpochCheck {
  readonly #findings: Findings
  readonly #entries: EpochEntry[]
  readonly #isClosed: boolean
  #index = -1
  /** A run of batches that differ in the same way is one finding. */
  #reported: string | undefined

  /** The file is missing or empty, and that has not been reported. */
  #isBlank: boolean

  constructor(findings: Findings, path: string | undefined, isClosed: boolean) {
    const entries = path === undefined ? [] : findings.attempt(EPOCHS_FILE, () => readEpochs(path))
    this.#findings = findings
    this.#entries = entries ?? []
    this.#isBlank = entries?.length === 0
    this.#isClosed = isClosed
  }

  get startOffset(): bigint | undefined {
    return this.#entries.at(0)?.startOffset
  }

  /** The file is written a moment after the log start offset moves, so a difference proves nothing. */
  checkStart(logStartOffset: bigint): void {
    const { startOffset = logStartOffset } = this
    if (startOffset === logStartOffset) return
    const guess = startOffset < logStartOffset ? ', so segments may be missing' : ''
    this.#findings.warn(EPOCHS_FILE, `it starts at offset ${startOffset} and the log at ${logStartOffset}${guess}`)
  }

  take({ magic, nextOffset, baseOffset, partitionLeaderEpoch: epoch }: BatchHeader, segment: string): void {
    const entries = this.#entries
    if (this.#isBlank && epoch >= 0) {
      this.#isBlank = false
      this.#findings.warn(EPOCHS_FILE, 'it is missing or empty, so replicas cannot tell where their logs diverge')
    }
    while (this.#index + 1 < entries.length && entries[this.#index + 1].startOffset < nextOffset) this.#index++
    // The first entry moves up with the log start offset, and says nothing of the batches before it.
    const entry = entries[this.#index] as EpochEntry | undefined
    if (entry === undefined || magic < 2) return
    const isSplit = this.#index > 0 && entry.startOffset > baseOffset
    if (epoch === entry.leaderEpoch && !isSplit) return
    const difference = `${epoch} ${this.#index}`
    if (difference === this.#reported) return
    this.#reported = difference
    // A copy of a running broker's folder may have the older file and the newer batches.
    const mayLag = !this.#isClosed && this.#index === entries.length - 1 && epoch > entry.leaderEpoch
    this.#findings.add(
      mayLag ? 'warning' : 'damage',
      EPOCHS_FILE,
      `it has epoch ${entry.leaderEpoch} from offset ${entry.startOffset}, but batch ${baseOffset}-${nextOffset - 1n} of ${segment} has epoch ${epoch}`,
    )
  }

  end(logEndOffset: bigint): void {
    const last = this.#entries.at(-1)
    // After a truncation the file is written later.
    if (last !== undefined && last.startOffset > logEndOffset)
      this.#findings.warn(
        EPOCHS_FILE,
        `epoch ${last.leaderEpoch} starts at offset ${last.startOffset}, past the log end offset ${logEndOffset}`,
      )
  }
}
