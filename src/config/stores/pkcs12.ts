// PKCS12 (RFC 7292). node-forge's own reader takes one password for the store and its keys, and cannot skip a key.

import { X509Certificate, type KeyObject } from 'node:crypto'
import { items, octets, oid, oidAndValue, readDer, type DerValue } from '../../node/der.js'
import {
  checkIterations,
  decrypted,
  decryptedKey,
  encrypted,
  macMatches,
  privateKey,
  type Encrypted,
} from './protection.js'
import {
  damaged,
  missingPassword,
  StoreError,
  unsupported,
  wrongKeyPassword,
  wrongPassword,
  type Store,
} from './store.js'

const DATA = '1.2.840.113549.1.7.1'
const ENCRYPTED_DATA = '1.2.840.113549.1.7.6'
const KEY_BAG = '1.2.840.113549.1.12.10.1.1'
const SHROUDED_KEY_BAG = '1.2.840.113549.1.12.10.1.2'
const CERTIFICATE_BAG = '1.2.840.113549.1.12.10.1.3'
const NESTED_BAGS = '1.2.840.113549.1.12.10.1.6'
const X509_CERTIFICATE = '1.2.840.113549.1.9.22.1'
const FRIENDLY_NAME = '1.2.840.113549.1.9.20'
const LOCAL_KEY_ID = '1.2.840.113549.1.9.21'
const TRUSTED_BY_JAVA = '2.16.840.1.113894.746875.1.1'

/** The longest chain that OpenSSL verifies. */
const MAX_CHAIN_LENGTH = 100

interface Bag {
  type: string
  value: DerValue
  /** The attributes that link a key to its certificate, the most reliable first. */
  labels: string[]
  isTrusted: boolean
}

interface CertificateBag extends Bag {
  certificate: X509Certificate
}

/** A sequence of any length that starts with version 3. */
export function isPkcs12(bytes: Buffer): boolean {
  const start = 2 + (bytes[1] > 0x80 ? bytes[1] - 0x80 : 0)
  return bytes[0] === 0x30 && bytes.toString('hex', start, start + 3) === '020103'
}

function bagsIn(contents: DerValue): Bag[] {
  return items(contents).flatMap((bag) => {
    const [id, wrapped, attributeSet] = items(bag)
    const [type, [value]] = [oid(id), items(wrapped)]
    if (type === NESTED_BAGS) return bagsIn(value)
    const attributes = new Map(attributeSet ? items(attributeSet).map(oidAndValue) : [])
    const labels = [LOCAL_KEY_ID, FRIENDLY_NAME]
      .filter((name) => attributes.has(name))
      .map((name) => `${name} ${octets(attributes.get(name)).toString('hex')}`)
    return { type, value, labels, isTrusted: attributes.has(TRUSTED_BY_JAVA) }
  })
}

function sectionOf(contentInfo: DerValue): Buffer | Encrypted {
  const [type, content] = oidAndValue(contentInfo)
  if (type === DATA) return octets(content)
  if (type !== ENCRYPTED_DATA) throw unsupported(type)
  const [, encryptedContentInfo] = items(items(content)[0])
  const [, algorithm, data] = items(encryptedContentInfo)
  return encrypted(algorithm, data)
}

/** With no password the MAC goes unchecked, as in Java. */
function bagsOf(bytes: Buffer, password: string | undefined): Bag[] {
  const [, authenticatedSafe, macData] = items(readDer(bytes))
  const content = sectionOf(authenticatedSafe)
  if (!Buffer.isBuffer(content)) throw damaged()
  const sections = items(readDer(content)).map(sectionOf)
  checkIterations(sections.reduce((sum, section) => sum + (Buffer.isBuffer(section) ? 0 : section.iterations), 0))
  if (macData && password !== undefined && !macMatches(macData, content, password)) throw wrongPassword()

  const read = (plain: Buffer): Bag[] => bagsIn(readDer(plain))
  return sections.flatMap((section) => {
    const bags = Buffer.isBuffer(section) ? read(section) : decrypted(section, password ?? '', read)
    if (bags === undefined) throw password === undefined ? missingPassword() : wrongPassword()
    return bags
  })
}

function certificatesIn(bags: Bag[]): CertificateBag[] {
  return bags.flatMap((bag) => {
    if (bag.type !== CERTIFICATE_BAG) return []
    const [type, der] = oidAndValue(bag.value)
    return type === X509_CERTIFICATE ? { ...bag, certificate: new X509Certificate(octets(der)) } : []
  })
}

/** Finds each key's certificate by its labels, for which the key need not be opened. */
function labelledFor(keys: Bag[], certificates: CertificateBag[]): (CertificateBag | undefined)[] {
  const byLabel = new Map(certificates.flatMap((bag) => bag.labels.map((label) => [label, bag] as const)))
  return keys.map(({ labels }) => labels.map((label) => byLabel.get(label)).find(Boolean))
}

/** The file keeps certificates in no order, and may hold some that are no part of the chain. */
function chainFrom(leaf: X509Certificate, bags: CertificateBag[]): X509Certificate[] {
  const unused = new Map(bags.map(({ certificate }) => [certificate.fingerprint256, certificate]))
  const chain: X509Certificate[] = []
  for (let link: X509Certificate | undefined = leaf; link && chain.length < MAX_CHAIN_LENGTH;) {
    const issued: X509Certificate = link
    chain.push(issued)
    unused.delete(issued.fingerprint256)
    link = issued.checkIssued(issued) ? undefined : [...unused.values()].find((issuer) => issued.checkIssued(issuer))
  }
  return chain
}

function keyIn({ type, value }: Bag, password: string | undefined, keyPassword: string | undefined): KeyObject {
  if (type === KEY_BAG) return privateKey(value.encoded)
  // keytool ignores -keypass for PKCS12, so settings may name a key password that was never applied.
  for (const candidate of new Set([keyPassword ?? password ?? '', password ?? ''])) {
    const key = decryptedKey(value, candidate)
    if (key) return key
  }
  throw wrongKeyPassword(password, keyPassword)
}

export function openPkcs12(bytes: Buffer, password: string | undefined): Store {
  const bags = bagsOf(bytes, password)
  const keys = bags.filter(({ type }) => type === KEY_BAG || type === SHROUDED_KEY_BAG)
  const certificates = certificatesIn(bags)
  const labelled = labelledFor(keys, certificates)
  return {
    trusted() {
      const ofKeys = new Set(labelled)
      const trusted = certificates.filter((bag) => bag.isTrusted || ofKeys.has(bag))
      if (trusted.length === 0 && certificates.length > 0) {
        const remedy = 'import them with keytool -importcert, or give them as PEM'
        throw new StoreError(
          'location',
          `none of its certificates is marked as trusted, which Java needs too; ${remedy}`,
        )
      }
      return trusted.map(({ certificate }) => certificate)
    },
    keys: keys.map((keyBag, index) => (keyPassword) => {
      const key = keyIn(keyBag, password, keyPassword)
      const leaf = [labelled[index], ...certificates].find((bag) => bag?.certificate.checkPrivateKey(key))
      return { key, chain: leaf ? chainFrom(leaf.certificate, certificates) : [] }
    }),
  }
}
