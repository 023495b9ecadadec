import type { VersionSet } from './model.js'

export interface Range {
  min: number
  /** `Infinity` for `N+`, and below `min` for `none`. */
  max: number
}

const MAX_VERSION = 0x7fff

/** Reads `N`, `N-M`, `N+` or `none`. */
export function parseRange(text: unknown): Range | undefined {
  const trimmed = typeof text === 'string' || typeof text === 'number' ? String(text).trim() : undefined
  if (trimmed === 'none') return { min: Infinity, max: -1 }
  const [, first, open, last] = /^(\d+)(?:(\+)|-(\d+))?$/.exec(trimmed ?? '') ?? []
  if (first === undefined || Number(last ?? first) > MAX_VERSION) return undefined
  const range = { min: Number(first), max: open ? Infinity : Number(last ?? first) }
  return range.min <= range.max ? range : undefined
}

export function versionsOf({ min, max }: Range): VersionSet {
  return Array.from({ length: Math.max(0, max - min + 1) }, (_, index) => min + index)
}

export function cut(versions: VersionSet, { min, max }: Range): VersionSet {
  return versions.filter((version) => version >= min && version <= max)
}

export function without(versions: VersionSet, removed: VersionSet): VersionSet {
  const gone = new Set(removed)
  return versions.filter((version) => !gone.has(version))
}

export function union(a: VersionSet, b: VersionSet): VersionSet {
  return [...new Set([...a, ...b])].sort((x, y) => x - y)
}

function runsOf(versions: VersionSet): Range[] {
  const runs: Range[] = []
  for (const version of versions) {
    const last = runs.at(-1)
    if (last?.max === version - 1) last.max = version
    else runs.push({ min: version, max: version })
  }
  return runs
}

/** For people: `v3+`, `v0 to v12`. */
export function describeVersions(versions: VersionSet, all: VersionSet): string {
  const describe = ({ min, max }: Range): string =>
    max === all.at(-1) && all.length > 1 ? `v${min}+` : min === max ? `v${min}` : `v${min} to v${max}`
  return runsOf(versions).map(describe).join(', ')
}

/** Code that tests `version`, which is known to be one of `possible`. Plain true or false where it is decided. */
export function versionTest(versions: VersionSet, possible: VersionSet): string | boolean {
  const relevant = without(versions, without(versions, possible))
  if (relevant.length === 0 || relevant.length === possible.length) return relevant.length > 0
  const tests = runsOf(relevant).map(({ min, max }) => {
    if (max === possible.at(-1)) return `version >= ${min}`
    if (min === max) return `version === ${min}`
    return min === possible[0] ? `version <= ${max}` : `version >= ${min} && version <= ${max}`
  })
  return tests.length === 1 ? tests[0] : `(${tests.join(' || ')})`
}
