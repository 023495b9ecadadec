// What is wrong with a log's files.

import { KafkaWireError } from '../codec/errors.js'
import { optionalFunction } from '../codec/values.js'
import { DamageError, UnreadableError, nameOf } from './file.js'

const MAX_PER_FILE = 10

export interface LogFinding {
  /** `unreadable` says nothing of the file's bytes. A `warning` is for what a healthy broker can leave behind too. */
  type: 'damage' | 'unreadable' | 'warning'
  /** From the folder that was given. */
  file: string
  message: string
  /** Set by `readLog` for bytes of a segment that it passes over. `isCutOff` says that they end inside a batch. */
  skipped?: { position: number; size: number; isCutOff: boolean }
}

/** `isLoss` says that the reader's result is incomplete or wrong. Only warnings may lack it. */
export type Report = (finding: LogFinding, isLoss?: boolean) => void

/** Unless the caller takes findings, a loss throws. */
export function reporter(source: unknown, onFinding: ((finding: LogFinding) => void) | undefined): Report {
  optionalFunction('onFinding', onFinding)
  return (finding, isLoss = finding.type !== 'warning') => {
    if (onFinding) return onFinding(finding)
    if (!isLoss) return
    const { type, file, message, skipped } = finding
    const place = [nameOf(source), file, skipped && `at byte ${skipped.position}`].filter(Boolean).join(', ')
    throw new KafkaWireError(type === 'damage' ? 'MALFORMED' : 'FILE_UNREADABLE', `${place}: ${message}`)
  }
}

export class Findings {
  readonly list: LogFinding[] = []
  readonly #counts = new Map<string, number>()

  get hasFailed(): boolean {
    return this.list.some(({ type }) => type !== 'warning')
  }

  add(type: LogFinding['type'], file: string, message: string): void {
    const key = `${type} ${file}`
    const count = (this.#counts.get(key) ?? 0) + 1
    this.#counts.set(key, count)
    if (count <= MAX_PER_FILE) this.list.push({ type, file, message })
    else if (count === MAX_PER_FILE + 1) this.list.push({ type, file, message: 'there is more, which is not listed' })
  }

  damage(file: string, message: string): void {
    this.add('damage', file, message)
  }

  warn(file: string, message: string): void {
    this.add('warning', file, message)
  }

  /** Gives undefined if the step finds the file damaged, or cannot read it. */
  attempt<Result>(file: string, step: () => Result): Result | undefined {
    try {
      return step()
    } catch (error) {
      if (!(error instanceof DamageError || error instanceof UnreadableError)) throw error
      this.add(error instanceof DamageError ? 'damage' : 'unreadable', file, error.message)
    }
  }
}
