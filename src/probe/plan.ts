// Which checks run, at which versions, and under which names.

import { nearest, quote } from '../codec/describe.js'
import { invalidValue } from '../codec/errors.js'
import { checkArray, checkText } from '../codec/values.js'
import type { Versions } from '../frame/versions.js'
import type { Check } from './check.js'
import { CLASSIC_GROUP_CHECKS } from './checks/classic-groups.js'
import { COMMITTED_OFFSET_CHECKS } from './checks/committed-offsets.js'
import { CONFIG_CHECKS } from './checks/configs.js'
import { CONSUMER_GROUP_CHECKS } from './checks/consumer-groups.js'
import { FETCH_CHECKS } from './checks/fetch.js'
import { GROUP_ADMIN_CHECKS } from './checks/group-admin.js'
import { LOG_OFFSET_CHECKS } from './checks/log-offsets.js'
import { METADATA_CHECKS } from './checks/metadata.js'
import { PRODUCE_CHECKS } from './checks/produce.js'
import { SHARE_FETCH_CHECKS } from './checks/share-fetch.js'
import { SHARE_GROUP_CHECKS } from './checks/share-groups.js'
import { TOPIC_CHECKS } from './checks/topics.js'
import { TRANSACTION_ADMIN_CHECKS } from './checks/transaction-admin.js'
import { TRANSACTION_CHECKS } from './checks/transactions.js'

const CHECKS: readonly Check[] = [
  ...METADATA_CHECKS,
  ...TOPIC_CHECKS,
  ...CONFIG_CHECKS,
  ...PRODUCE_CHECKS,
  ...FETCH_CHECKS,
  ...LOG_OFFSET_CHECKS,
  ...CLASSIC_GROUP_CHECKS,
  ...GROUP_ADMIN_CHECKS,
  ...COMMITTED_OFFSET_CHECKS,
  ...CONSUMER_GROUP_CHECKS,
  ...SHARE_GROUP_CHECKS,
  ...SHARE_FETCH_CHECKS,
  ...TRANSACTION_CHECKS,
  ...TRANSACTION_ADMIN_CHECKS,
]

export interface PlannedCheck {
  check: Check
  /** Undefined if the broker has none at which the check could run. */
  version: number | undefined
  name: string
}

const runsAtEach = ({ name, everyVersion }: Check): boolean => name === undefined || everyVersion === true

function planned(check: Check, version: number | undefined): PlannedCheck {
  const subject = check.api.name + (version !== undefined && runsAtEach(check) ? ` v${version}` : '')
  return { check, version, name: check.name === undefined ? subject : `${subject}: ${check.name}` }
}

function atVersions(check: Check, range = { min: 0, max: -1 }): PlannedCheck[] {
  const { api, min = 0, max = Infinity } = check
  const [first, last] = [Math.max(range.min, api.minVersion, min), Math.min(range.max, api.maxStableVersion, max)]
  if (first > last) return [planned(check, undefined)]
  if (!runsAtEach(check)) return [planned(check, last)]
  return Array.from({ length: last - first + 1 }, (_, index) => planned(check, first + index))
}

export function plan(versions: Versions): PlannedCheck[] {
  return CHECKS.flatMap((check) => atVersions(check, versions.range(check.api)))
}

function fitsPattern(text: string, pattern: string): boolean {
  const [first, ...rest] = pattern.split('*')
  const last = rest.pop()
  if (last === undefined) return text === first
  if (!text.startsWith(first)) return false
  let at = first.length
  for (const part of rest) {
    at = text.indexOf(part, at)
    if (at < 0) return false
    at += part.length
  }
  return text.length - last.length >= at && text.endsWith(last)
}

/** A pattern is for a check's name, that name without its version, or its API. */
export function matches({ check, name }: PlannedCheck, pattern: string): boolean {
  return [name, planned(check, undefined).name, check.api.name].some((text) => fitsPattern(text, pattern))
}

/** A pattern that could match on no broker is a typo, and would change a run in silence. */
export function checkPatterns(path: string, patterns: readonly string[] | undefined): readonly string[] | undefined {
  if (patterns === undefined) return undefined
  const all = CHECKS.flatMap((check) => atVersions(check, { min: 0, max: Infinity }))
  for (const [index, pattern] of checkArray(path, patterns).entries()) {
    checkText(`${path}[${index}]`, pattern)
    if (all.some((check) => matches(check, pattern))) continue
    const meant = nearest(pattern, [...new Set(all.flatMap(({ name, check }) => [check.api.name, name]))])
    throw invalidValue(
      `${path}[${index}]`,
      `no check matches ${quote(pattern, 200)}${meant ? `; did you mean ${quote(meant, 200)}?` : ''}`,
    )
  }
  return patterns
}
