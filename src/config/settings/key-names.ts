// The names of keys that were given, as messages show them.

import { nearest } from '../../codec/describe.js'
import { ALIASES, DEFINITIONS, isKey, javaKeyOf } from './keys.js'

export const HIDDEN = '[hidden]'
const KNOWN_NAMES = [...Object.keys(DEFINITIONS), ...ALIASES.keys()]
/** A token on a line of its own, or a password with no `=` before it. */
const SECRET_AS_NAME = /^eyJ|\.(password|passphrase|secret)[^.]/

/** A PEM key whose lines lack their backslashes turns into many unknown names, and those are the secret. */
export function printableName(name: string): string {
  return /^([\w-]+\.[\w.-]+|[a-z]{1,20}|[A-Z]+(_[A-Z]+)+)$/.test(name) && !SECRET_AS_NAME.test(name) ? name : HIDDEN
}

/** If `name` is a misspelling of a known key, returns that key. */
export function intendedKeyOf(name: string): string | undefined {
  return isKey(javaKeyOf(name)) ? undefined : nearest(name.replace(/[_-]/g, '.'), KNOWN_NAMES)
}

export function describeNames(names: string[], most = 20): string {
  const described = names.slice(0, most).map((name) => {
    const meant = intendedKeyOf(name)
    return printableName(name) + (meant === undefined ? '' : ` (did you mean ${meant}?)`)
  })
  return described.join(', ') + (names.length > most ? ` and ${names.length - most} more` : '')
}
