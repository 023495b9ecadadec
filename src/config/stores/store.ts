// What the formats of key stores have in common.

import type { KeyObject, X509Certificate } from 'node:crypto'
import { algorithmName } from './algorithms.js'

/** Why a store cannot be used. The message holds no password, and no text from the file. */
export class StoreError extends Error {
  override name = 'StoreError'
  /** The setting to correct. */
  readonly setting: 'location' | 'password' | 'keyPassword'

  constructor(setting: StoreError['setting'], reason: string) {
    super(reason)
    this.setting = setting
  }
}

export interface KeyEntry {
  key: KeyObject
  /** The key's own certificate comes first. */
  chain: X509Certificate[]
}

export interface Store {
  /** What Java trusts: the trusted entries, and each key's own certificate. */
  trusted(): X509Certificate[]
  /** For each private key, a function that opens it. */
  keys: ((keyPassword: string | undefined) => KeyEntry)[]
}

export const damaged = (): StoreError => new StoreError('location', 'the file is cut short or damaged')

/** A checksum that is keyed with the password cannot tell the two causes apart. */
export const wrongPassword = (): StoreError =>
  new StoreError('password', 'it does not open the store: the password is wrong, or the file is damaged')

export const missingPassword = (): StoreError => new StoreError('password', 'it is needed to open the store')

export function wrongKeyPassword(storePassword: string | undefined, keyPassword: string | undefined): StoreError {
  if (keyPassword !== undefined) return new StoreError('keyPassword', 'it does not open the key: the password is wrong')
  if (storePassword === undefined) return missingPassword()
  return new StoreError('keyPassword', "it is needed, since the store's password does not open the key")
}

export function unsupported(oid: string): StoreError {
  const remedy = 'unpack it with openssl pkcs12 -legacy, and give that PEM file or export it again with the defaults'
  return new StoreError('location', `it is protected with ${algorithmName(oid)}, which is not supported; ${remedy}`)
}
