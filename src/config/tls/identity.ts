// The client's own key and certificate. Every format becomes Node's options `key` and `cert`.

import { X509Certificate, type KeyObject } from 'node:crypto'
import type { ConnectionOptions as TlsOptions } from 'node:tls'
import { whyTlsRefuses } from '../../node/tls-options.js'
import { disagreement, missingSetting } from '../settings/errors.js'
import type { Key } from '../settings/keys.js'
import type { Settings } from '../settings/settings.js'
import { readKeyStore } from '../stores/index.js'
import { certificatesIn, fileOf, fromStore, isPem, pemBlocks, pemOf, privateKeyIn } from './pem.js'

const STORE = 'ssl.keystore.location'
const KEY_PASSWORD = 'ssl.key.password'
const PRIVATE_KEYS = ['ssl.keystore.key', 'ssl.key.location', 'ssl.key.pem'] as const
const CHAINS = ['ssl.keystore.certificate.chain', 'ssl.certificate.location', 'ssl.certificate.pem'] as const

interface Identity {
  key: KeyObject
  /** PEM, with the key's own certificate first. */
  cert: string
}

/** An item of Node's option `key`. Options get printed and logged, and neither reaches a private field. */
class PrivateKey {
  readonly #key: KeyObject

  constructor(key: KeyObject) {
    this.#key = key
  }

  get pem(): string {
    return this.#key.export({ type: 'pkcs8', format: 'pem' }).toString()
  }

  [Symbol.for('nodejs.util.inspect.custom')](): string {
    return '[hidden]'
  }
}

function pemIdentity(settings: Settings, keyKey: Key, chainKey: Key): Identity {
  const key = privateKeyIn(settings, keyKey, KEY_PASSWORD)
  const chain = certificatesIn(settings, chainKey, pemOf(settings, chainKey))
  if (!new X509Certificate(chain[0]).checkPrivateKey(key))
    throw settings.invalid(keyKey, "the key is not the certificate's")
  return { key, cert: chain.join('') }
}

function storeIdentity(settings: Settings): Identity {
  const bytes = fileOf(settings, STORE)
  if (isPem(bytes)) return pemIdentity(settings, STORE, STORE)
  const password = 'ssl.keystore.password'
  return fromStore(settings, { location: STORE, password, keyPassword: KEY_PASSWORD }, () =>
    readKeyStore(bytes, { store: settings.read(password) || undefined, key: settings.read(KEY_PASSWORD) || undefined }),
  )
}

/** A file for both Java and kcat has the same identity in two forms. */
function agreedIdentity(settings: Settings, keys: Key[], chains: Key[]): Identity {
  if (chains.length === 0)
    throw missingSetting(CHAINS[PRIVATE_KEYS.findIndex((key) => key === keys[0])], `${keys[0]} needs its certificate`)
  if (keys.length === 0)
    throw missingSetting(PRIVATE_KEYS[CHAINS.findIndex((key) => key === chains[0])], `${chains[0]} needs its key`)
  const leafIn = (text: string): string => pemBlocks(text, /CERTIFICATE$/)[0]
  const leaf = leafIn(pemOf(settings, chains[0]))
  const otherChain = chains.find((chain) => leafIn(pemOf(settings, chain)) !== leaf)
  if (otherChain !== undefined) throw disagreement(chains[0], otherChain)
  const identity = pemIdentity(settings, keys[0], chains[0])
  const certificate = new X509Certificate(leaf)
  const otherKey = keys.slice(1).find((key) => !certificate.checkPrivateKey(privateKeyIn(settings, key, KEY_PASSWORD)))
  if (otherKey !== undefined) throw disagreement(keys[0], otherKey)
  if (settings.has(STORE) && leafIn(storeIdentity(settings).cert) !== leaf) throw disagreement(STORE, chains[0])
  return identity
}

/** `ciphers` may set OpenSSL's security level, which decides what is too weak. */
export function identityOf(settings: Settings, ciphers: string | undefined): Pick<TlsOptions, 'key' | 'cert'> {
  const [keys, chains] = [PRIVATE_KEYS, CHAINS].map((names) => names.filter((name) => settings.read(name)))
  const [hasStore, hasPem] = [Boolean(settings.read(STORE)), keys.length + chains.length > 0]
  if (!hasStore && !hasPem) return {}
  settings.read('ssl.keystore.type')
  if (hasStore && (settings.has(PRIVATE_KEYS[0]) || settings.has(CHAINS[0])))
    throw settings.invalid(STORE, 'an inline key or chain is set too')
  const { key, cert } = hasPem ? agreedIdentity(settings, keys, chains) : storeIdentity(settings)
  const options = { key: [new PrivateKey(key)], cert }
  const reason = whyTlsRefuses({ ...options, ciphers })
  if (reason !== undefined) throw settings.invalid(hasPem ? chains[0] : STORE, reason)
  return options
}
