import { ISOLATION_LEVELS } from '../facts/enums.js'
import { wireNumber, type Word } from './arguments.js'

export type IsolationLevel = Word<typeof ISOLATION_LEVELS>

/** The default is `read_committed` too, but it yields to a version from before transactions. The caller's own does not. */
export function insistsOnCommitted(given: IsolationLevel | undefined): boolean {
  return (
    given !== undefined && wireNumber('isolationLevel', ISOLATION_LEVELS, given) === ISOLATION_LEVELS.read_committed
  )
}

/** The level that a version carries. */
export function isolationLevelOf(given: IsolationLevel | undefined, hasTransactions: boolean): number {
  if (given === undefined) return hasTransactions ? ISOLATION_LEVELS.read_committed : ISOLATION_LEVELS.read_uncommitted
  return wireNumber('isolationLevel', ISOLATION_LEVELS, given)
}
