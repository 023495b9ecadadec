// Truststores and keystores. A store's format is known by its content.

import type { KeyObject } from 'node:crypto'
import { readDer } from '../../node/der.js'
import { algorithmName } from './algorithms.js'
import { isJks, openJks } from './jks.js'
import { isPkcs12, openPkcs12 } from './pkcs12.js'
import { cipherOf } from './protection.js'
import { damaged, StoreError, type Store } from './store.js'

export { StoreError }

/** The JDK's cacerts takes a fiftieth of this. */
const MAX_MIB = 10

function open(bytes: Buffer, password: string | undefined): Store {
  if (bytes.length === 0) throw new StoreError('location', 'the file is empty')
  if (bytes.length > MAX_MIB * 2 ** 20) throw new StoreError('location', `the file is larger than ${MAX_MIB} MiB`)
  if (isJks(bytes)) return openJks(bytes, password)
  if (isPkcs12(bytes)) return openPkcs12(bytes, password)
  throw new StoreError('location', 'it is not PEM, JKS, JCEKS or PKCS12')
}

function withStoreErrors<Value>(read: () => Value): Value {
  try {
    return read()
  } catch (error) {
    // The DER reader and OpenSSL have errors of their own for damage. A broken install is not the file's fault.
    if (error instanceof StoreError || (error as NodeJS.ErrnoException).code === 'MODULE_NOT_FOUND') throw error
    throw damaged()
  }
}

/** The certificates that Java would trust, as PEM. */
export function readTrustStore(bytes: Buffer, password: string | undefined): string[] {
  return withStoreErrors(() => {
    const certificates = open(bytes, password).trusted()
    if (certificates.length === 0) throw new StoreError('location', 'it holds no certificate')
    return [...new Set(certificates.map(String))]
  })
}

/** The store's private key, and its chain as PEM with the leaf first. */
export function readKeyStore(
  bytes: Buffer,
  passwords: { store: string | undefined; key: string | undefined },
): { key: KeyObject; cert: string } {
  return withStoreErrors(() => {
    const { keys } = open(bytes, passwords.store)
    if (keys.length === 0) throw new StoreError('location', 'it holds no private key; it may be a truststore')
    if (keys.length > 1) {
      const cause = `it holds ${keys.length} private keys, and Node cannot pick the one that a broker asks for, as Java does`
      const remedy = 'copy the right one into a store of its own with keytool -importkeystore -srcalias'
      throw new StoreError('location', `${cause}; ${remedy}`)
    }
    const { key, chain } = keys[0](passwords.key)
    if (!chain.at(0)?.checkPrivateKey(key))
      throw new StoreError('location', 'it holds no certificate for its private key')
    return { key, cert: chain.join('') }
  })
}

/** The name of the cipher of an encrypted PKCS8 key. */
export const cipherNameOf = (der: Buffer): string => withStoreErrors(() => algorithmName(cipherOf(readDer(der))))
