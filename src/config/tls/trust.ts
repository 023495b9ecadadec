// The certificates to trust.

import { readFileSync, readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { disagreement, missingSetting } from '../settings/errors.js'
import type { Key } from '../settings/keys.js'
import type { Settings } from '../settings/settings.js'
import { readTrustStore } from '../stores/index.js'
import { certificatesIn, fileOf, fromStore, isPem, pemOf } from './pem.js'

const KEYS = ['ssl.truststore.location', 'ssl.truststore.certificates', 'ssl.ca.location', 'ssl.ca.pem'] as const

/** In a directory, OpenSSL trusts only the files that `openssl rehash` has named. */
function readFileOrHashed(path: string): Buffer {
  if (!statSync(path).isDirectory()) return readFileSync(path)
  const names = readdirSync(path).filter((name) => /^[\da-f]{8}\.\d+$/.test(name))
  // A system's directory may keep links to certificates that were removed.
  const files = names.map((name) => join(path, name)).filter((file) => statSync(file, { throwIfNoEntry: false }))
  return Buffer.concat(files.map((file) => readFileSync(file)))
}

/** Undefined means Node's public authorities. */
function trustedBy(settings: Settings, key: Key): string[] | undefined {
  if (key.endsWith('.ca.location')) {
    if (settings.read(key) === 'probe') return undefined
    const bytes = fileOf(settings, key, readFileOrHashed)
    if (bytes.length === 0) throw settings.invalid(key, 'it is empty, or a directory that needs `openssl rehash`')
    return certificatesIn(settings, key, bytes.toString('latin1'))
  }
  if (key !== 'ssl.truststore.location') return certificatesIn(settings, key, pemOf(settings, key))
  const bytes = fileOf(settings, key)
  if (isPem(bytes)) return certificatesIn(settings, key, bytes.toString('latin1'))
  const password = 'ssl.truststore.password'
  return fromStore(settings, { location: key, password, keyPassword: password }, () =>
    readTrustStore(bytes, settings.read(password) || undefined),
  )
}

/** A file for both Java and kcat gives its certificates under several keys, and those must agree. */
export function trustAmong(settings: Settings, keys: readonly Key[]): string[] | undefined {
  const given = keys.filter((key) => settings.read(key))
  const lists = given.map((key) => trustedBy(settings, key))
  const contents = lists.map((list) => [...new Set(list)].sort().join())
  const other = contents.findIndex((content) => content !== contents[0])
  if (other > 0) throw disagreement(given[0], given[other])
  return lists.at(0)
}

/** A truststore that is missing by mistake, such as through an empty variable, must not widen the trust. */
function refuseEmptyTruststore(settings: Settings): void {
  const given = settings.notIgnored()
  const effect = 'with no truststore every public authority is trusted'
  // For kcat an empty `ssl.ca.location` is the way to say none.
  const empty = KEYS.find((key) => key.startsWith('ssl.truststore.') && given.has(key))
  if (empty !== undefined) throw settings.invalid(empty, `it is empty, and ${effect}; remove it if that is meant`)
  if (given.get('ssl.truststore.password'))
    throw missingSetting(KEYS[0], `ssl.truststore.password is set, and ${effect}`)
}

export function trustOf(settings: Settings): string[] | undefined {
  if (KEYS.some((key) => settings.has(key))) settings.read('ssl.truststore.type')
  else refuseEmptyTruststore(settings)
  if (settings.has('ssl.truststore.location') && settings.has('ssl.truststore.certificates'))
    throw settings.invalid('ssl.truststore.location', 'ssl.truststore.certificates is set too')
  return trustAmong(settings, KEYS)
}
