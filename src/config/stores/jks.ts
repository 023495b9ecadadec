// Java's own formats, JKS and JCEKS, which have one layout.

import { createHash, X509Certificate } from 'node:crypto'
import { readDer } from '../../node/der.js'
import { decryptedKey, utf16be } from './protection.js'
import { damaged, StoreError, wrongKeyPassword, wrongPassword, type Store } from './store.js'

const [JKS, JCEKS] = ['feedfeed', 'cececece']
const Entry = { PRIVATE_KEY: 1, TRUSTED_CERTIFICATE: 2, SECRET_KEY: 3 } as const
const DATE_LENGTH = 8
const CHECKSUM_LENGTH = 20
/** The format puts these words between the password and the content. */
const CHECKSUM_WORDS = 'Mighty Aphrodite'

interface StoredEntry {
  key: Buffer | undefined
  chain: Buffer[]
}

const magicOf = (bytes: Buffer): string => bytes.toString('hex', 0, 4)

export const isJks = (bytes: Buffer): boolean => [JKS, JCEKS].includes(magicOf(bytes))

function entriesOf(bytes: Buffer): { entries: StoredEntry[]; content: Buffer; checksum: Buffer } {
  let offset = 4
  const take = (length: number): Buffer => {
    if (length > bytes.length - offset) throw damaged()
    return bytes.subarray(offset, (offset += length))
  }
  const int = (): number => take(4).readUInt32BE()
  const skipText = (): void => void take(take(2).readUInt16BE())
  const version = int()
  if (version !== 1 && version !== 2) throw damaged()
  const certificate = (): Buffer => {
    if (version === 2) skipText()
    return take(int())
  }

  const entries: StoredEntry[] = []
  for (let left = int(); left > 0; left--) {
    const tag = int()
    if (tag === Entry.SECRET_KEY && magicOf(bytes) === JCEKS) {
      // It is a serialized Java object with no length, so the entries after it cannot be found.
      const remedy = 'convert it with keytool -importkeystore -srcstoretype JCEKS -deststoretype PKCS12'
      throw new StoreError('location', `it is a JCEKS store with a secret key, which only Java reads; ${remedy}`)
    }
    if (tag !== Entry.PRIVATE_KEY && tag !== Entry.TRUSTED_CERTIFICATE) throw damaged()
    skipText()
    take(DATE_LENGTH)
    const key = tag === Entry.PRIVATE_KEY ? take(int()) : undefined
    const chain: Buffer[] = []
    for (let links = key ? int() : 1; links > 0; links--) chain.push(certificate())
    entries.push({ key, chain })
  }
  return { entries, content: bytes.subarray(0, offset), checksum: take(CHECKSUM_LENGTH) }
}

/** Certificates are not encrypted, so with no password they are read unchecked, as in Java. */
export function openJks(bytes: Buffer, password: string | undefined): Store {
  const { entries, content, checksum } = entriesOf(bytes)
  if (password !== undefined) {
    const expected = createHash('sha1').update(utf16be(password)).update(CHECKSUM_WORDS).update(content).digest()
    if (!expected.equals(checksum)) throw wrongPassword()
  }
  return {
    trusted: () => entries.flatMap(({ chain }) => chain.slice(0, 1)).map((der) => new X509Certificate(der)),
    keys: entries
      .filter(({ key }) => key !== undefined)
      .map((entry) => (keyPassword) => {
        const key = decryptedKey(readDer(entry.key!), keyPassword ?? password ?? '')
        if (key === undefined) throw wrongKeyPassword(password, keyPassword)
        return { key, chain: entry.chain.map((der) => new X509Certificate(der)) }
      }),
  }
}
