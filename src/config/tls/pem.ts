// The certificates and private keys that settings hold or name.

import { createPrivateKey, X509Certificate, type KeyObject } from 'node:crypto'
import { readFileSync } from 'node:fs'
import type { Key } from '../settings/keys.js'
import type { Settings } from '../settings/settings.js'
import { cipherNameOf, StoreError } from '../stores/index.js'

const UNKNOWN_CIPHER_CODES = /^ERR_OSSL_(EVP_UNSUPPORTED|UNKNOWN_ALGORITHM|UNSUPPORTED_CIPHER)$/

/** A `.properties` file turns the line breaks of inline PEM into spaces or nothing, and OpenSSL needs them. */
export function pemBlocks(text: string, label: RegExp): string[] {
  // Only OpenSSL's traditional encrypted keys have headers.
  const block =
    /-----BEGIN ([A-Z\d ]{1,40})-----(?:\s*Proc-Type: 4,ENCRYPTED\s*DEK-Info: ([\w-]+,[\dA-F]+))?([^-]*)-----END \1-----/g
  return [...text.matchAll(block)]
    .filter(([, name]) => label.test(name))
    .map(([, name, cipher, body]) => {
      const headers = cipher ? `Proc-Type: 4,ENCRYPTED\nDEK-Info: ${cipher}\n\n` : ''
      const lines = body.replace(/\s/g, '').replace(/.{1,64}/g, '$&\n')
      return `-----BEGIN ${name}-----\n${headers}${lines}-----END ${name}-----\n`
    })
}

export function certificatesIn(settings: Settings, key: Key, text: string): string[] {
  const certificates = pemBlocks(text, /CERTIFICATE$/)
  if (certificates.length === 0) throw settings.invalid(key, 'it holds no whole PEM certificate')
  try {
    // Node skips an authority that it cannot read, and the handshake would then blame the broker.
    for (const certificate of certificates) new X509Certificate(certificate)
  } catch {
    throw settings.invalid(key, 'a certificate in it is damaged')
  }
  return certificates
}

export function fileOf(settings: Settings, key: Key, read: (path: string) => Buffer = readFileSync): Buffer {
  const path = String(settings.read(key))
  try {
    return read(path)
  } catch (error) {
    if (path.includes('-----BEGIN')) throw settings.invalid(key, 'it must be a path, and holds PEM')
    throw settings.invalid(key, `the file cannot be read (${(error as NodeJS.ErrnoException).code})`)
  }
}

/** The text of an inline key, or of the file that a key names. */
export function pemOf(settings: Settings, key: Key): string {
  return /\.(location|file)$/.test(key) ? fileOf(settings, key).toString('latin1') : String(settings.read(key))
}

function cipherIn(encryptedKey: string): string {
  const traditional = /DEK-Info: ([\w-]{1,30})/.exec(encryptedKey)?.[1]
  return traditional ?? cipherNameOf(Buffer.from(encryptedKey.split('-----')[2], 'base64'))
}

export function privateKeyIn(settings: Settings, key: Key, passwordKey: Key): KeyObject {
  const [pem] = pemBlocks(pemOf(settings, key), /PRIVATE KEY$/)
  if (pem === undefined) throw settings.invalid(key, 'it holds no whole PEM private key')
  try {
    // With no passphrase at all, OpenSSL may ask for one on the terminal.
    return createPrivateKey({ key: pem, passphrase: String(settings.read(passwordKey) ?? '') })
  } catch (error) {
    if (!pem.includes('ENCRYPTED')) throw settings.invalid(key, 'the key is damaged, or of a kind that Node lacks')
    if (!UNKNOWN_CIPHER_CODES.test(String((error as NodeJS.ErrnoException).code)))
      throw settings.invalid(
        passwordKey,
        `${settings.nameOf(key)} is encrypted, and opens only with the right password`,
      )
    const cipher = fromStore(settings, { location: key, password: key, keyPassword: key }, () => cipherIn(pem))
    const remedy = 'encrypt it again with openssl pkcs8 -topk8 -provider legacy -provider default'
    throw settings.invalid(key, `the key is encrypted with ${cipher}, which Node lacks; ${remedy}`)
  }
}

export const isPem = (bytes: Buffer): boolean => bytes.includes('-----BEGIN')

/** Reads a JKS or PKCS12 store. A `StoreError` becomes an error of the matching setting in `keys`. */
export function fromStore<Value>(
  settings: Settings,
  keys: Record<StoreError['setting'], Key>,
  read: () => Value,
): Value {
  try {
    return read()
  } catch (error) {
    throw error instanceof StoreError ? settings.invalid(keys[error.setting], error.message) : error
  }
}
