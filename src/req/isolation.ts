import { ISOLATION_LEVELS } from '../facts/enums.js'
import { wireNumber, type Word } from './arguments.js'
import type { VersionChooser } from './version-choice.js'

export type IsolationLevel = Word<typeof ISOLATION_LEVELS>

/**
 * Picks the version, and the level that it carries. The default is `read_committed`, which yields to a version from
 * before transactions. A caller's own `read_committed` does not.
 */
export function pickWithIsolation(
  chooser: VersionChooser,
  firstVersion: number,
  given: IsolationLevel | undefined,
): { version: number; isolationLevel: number } {
  const level =
    given === undefined ? ISOLATION_LEVELS.read_committed : wireNumber('isolationLevel', ISOLATION_LEVELS, given)
  const version = chooser
    .from(
      firstVersion,
      'isolationLevel',
      given !== undefined && level === ISOLATION_LEVELS.read_committed,
      'read_committed',
    )
    .pick()
  return { version, isolationLevel: version >= firstVersion ? level : ISOLATION_LEVELS.read_uncommitted }
}
