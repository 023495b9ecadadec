// Password-based encryption and MACs, as key stores use them.

import { createDecipheriv, createHmac, createPrivateKey, hash, pbkdf2Sync, type KeyObject } from 'node:crypto'
import packages from '#stores'
import { withCommonJsGlobals } from '../../codec/platform/commonjs-globals-node.js'
import { items, octets, oidAndValue, positiveInteger, readDer, Tag, type DerValue } from '../../node/der.js'
import { DIGESTS, PBES2_CIPHERS, PKCS12_CIPHERS, type Cipher, type Digest } from './algorithms.js'
import { damaged, StoreError, unsupported } from './store.js'

const PBKDF2 = '1.2.840.113549.1.5.12'
const PBES2 = '1.2.840.113549.1.5.13'
const PBMAC1 = '1.2.840.113549.1.5.14'
const JKS_PROTECTOR = '1.3.6.1.4.1.42.2.17.1.1'
const JCEKS_PROTECTOR = '1.3.6.1.4.1.42.2.19.1'

const SHA1: Digest = { name: 'sha1', blockLength: 64 }
const SHA1_LENGTH = 20
const RC2_PIECE_LENGTH = 1024
const MAX_MAC_KEY_LENGTH = 256
/** Java's limit too. */
const MAX_ITERATIONS = 5_000_000
const Purpose = { KEY: 1, IV: 2, MAC: 3 } as const

/** PKCS12 derives one key from an empty password and another from none, which is `null` here. */
type Password = string | null

export interface Encrypted {
  iterations: number
  /** With a wrong password it throws, or gives noise. */
  decrypt(password: Password): Buffer
}

interface Pbkdf2 {
  iterations: number
  keyLength: number | undefined
  derive: (password: Password, keyLength: number) => Buffer
}

let loadedForge: ReturnType<typeof packages.forge> | undefined
const forge = (): NonNullable<typeof loadedForge> => (loadedForge ??= withCommonJsGlobals(packages.forge))

export function checkIterations(count: number): number {
  if (count <= MAX_ITERATIONS) return count
  throw new StoreError('location', `it asks for more than ${MAX_ITERATIONS} iterations to derive its keys`)
}

const iterationsIn = (value: DerValue | undefined): number => checkIterations(positiveInteger(value))
const latin1 = (bytes: Buffer): string => bytes.toString('latin1')

/** Some tools treat an empty password as no password, so both are tried. */
const passwordsFor = (password: string): Password[] => (password === '' ? ['', null] : [password])

export const utf16be = (text: string): Buffer => Buffer.from(text, 'utf16le').swap16()

function digestOf(id: string): Digest {
  const digest = DIGESTS.get(id)
  if (digest === undefined) throw unsupported(id)
  return digest
}

/** RFC 7292, appendix B. node-forge gets Node's digests, since its own are fewer and slower. */
function pkcs12Kdf({ name, blockLength }: Digest, salt: Buffer, iterations: number) {
  const { pkcs12, util } = forge()
  let input = ''
  const digest = {
    blockLength,
    digestLength: hash(name, '', 'buffer').length,
    start: () => void (input = ''),
    update: (bytes: string) => void (input += bytes),
    digest: () => util.createBuffer(hash(name, Buffer.from(input, 'latin1'), 'binary')),
  }
  return (password: Password, purpose: number, length = digest.digestLength): Buffer => {
    const key = pkcs12.generateKey(password, util.createBuffer(latin1(salt)), purpose, iterations, length, digest)
    return Buffer.from(key.getBytes(), 'latin1')
  }
}

function pbkdf2Of(algorithm: DerValue): Pbkdf2 {
  const [id, parameters] = oidAndValue(algorithm)
  if (id !== PBKDF2) throw unsupported(id)
  const [salt, count, ...optional] = items(parameters)
  const [length, prf] = [Tag.INTEGER, Tag.SEQUENCE].map((tag) => optional.find((value) => value.tag === tag))
  const iterations = iterationsIn(count)
  const { name } = prf ? digestOf(oidAndValue(prf)[0]) : SHA1
  return {
    iterations,
    keyLength: length && positiveInteger(length),
    derive: (password, keyLength) => pbkdf2Sync(password ?? '', octets(salt), iterations, keyLength, name),
  }
}

/** Node has no RC2, with which Java 8 and OpenSSL 1 encrypt certificates. */
function decipherRc2(key: Buffer, iv: Buffer, data: Buffer): Buffer {
  const { rc2, util } = forge()
  const cipher = rc2.createDecryptionCipher(latin1(key), key.length * 8)
  let plain = ''
  // The time that node-forge takes grows with the square of its input, so it gets pieces.
  for (let start = 0; start < data.length; start += RC2_PIECE_LENGTH) {
    const end = start + RC2_PIECE_LENGTH
    cipher.start(latin1(start === 0 ? iv : data.subarray(start - iv.length, start)))
    cipher.update(util.createBuffer(latin1(data.subarray(start, end))))
    if (end >= data.length && !cipher.finish()) throw damaged()
    plain += cipher.output.getBytes()
  }
  return Buffer.from(plain, 'latin1')
}

function decipher(name: string, key: Buffer, iv: Buffer, data: Buffer): Buffer {
  if (name === 'rc2-cbc') return decipherRc2(key, iv, data)
  const cipher = createDecipheriv(name, key, iv)
  return Buffer.concat([cipher.update(data), cipher.final()])
}

function pbes2([derivation, encryption]: DerValue[], data: Buffer): Encrypted {
  const { iterations, derive } = pbkdf2Of(derivation)
  const [id, iv] = oidAndValue(encryption)
  const cipher = PBES2_CIPHERS.get(id)
  if (cipher === undefined) throw unsupported(id)
  return {
    iterations,
    decrypt: (password) => decipher(cipher.name, derive(password, cipher.keyLength), octets(iv), data),
  }
}

function pkcs12Pbe({ name, keyLength }: Cipher, [salt, count]: DerValue[], data: Buffer): Encrypted {
  const iterations = iterationsIn(count)
  const derive = pkcs12Kdf(SHA1, octets(salt), iterations)
  return {
    iterations,
    decrypt: (password) =>
      decipher(name, derive(password, Purpose.KEY, keyLength), derive(password, Purpose.IV, 8), data),
  }
}

/** A salt, the key under a stream of chained SHA-1 digests, and a checksum. */
function jksProtector(data: Buffer): Encrypted {
  const decrypt = (password: Password): Buffer => {
    const secret = utf16be(password ?? '')
    const sha1 = (bytes: Uint8Array): Buffer => hash('sha1', Buffer.concat([secret, bytes]), 'buffer')
    let stream = data.subarray(0, SHA1_LENGTH)
    const key = data.subarray(SHA1_LENGTH, -SHA1_LENGTH).map((byte, at) => {
      if (at % SHA1_LENGTH === 0) stream = sha1(stream)
      return byte ^ stream[at % SHA1_LENGTH]
    })
    if (!sha1(key).equals(data.subarray(-SHA1_LENGTH))) throw damaged()
    return Buffer.from(key)
  }
  return { iterations: 1, decrypt }
}

/** Java's PBEWithMD5AndTripleDES: each half of the salt gives half of the key and IV. */
function jceksProtector([saltValue, count]: DerValue[], data: Buffer): Encrypted {
  const [salt, iterations] = [Buffer.from(octets(saltValue)), iterationsIn(count)]
  const halves = [salt.subarray(0, 4), salt.subarray(4)]
  if (halves[0].equals(halves[1])) halves[0].reverse()
  const decrypt = (password: Password): Buffer => {
    const secret = Buffer.from(password ?? '')
    const stretch = (half: Buffer): Buffer => {
      const input = Buffer.concat([hash('md5', Buffer.concat([half, secret]), 'buffer'), secret])
      // A string is much quicker to get than a Buffer, and Java asks for 200,000 rounds.
      for (let round = 1; round < iterations; round++) input.write(hash('md5', input, 'binary'), 'latin1')
      return input.subarray(0, input.length - secret.length)
    }
    const derived = Buffer.concat(halves.map(stretch))
    return decipher('des-ede3-cbc', derived.subarray(0, 24), derived.subarray(24), data)
  }
  return { iterations, decrypt }
}

/** Checks the algorithm and its cost, and derives nothing yet. */
export function encrypted(algorithm: DerValue, content: DerValue): Encrypted {
  const [[id, parameters], data] = [oidAndValue(algorithm), octets(content)]
  if (id === PBES2) return pbes2(items(parameters), data)
  if (id === JKS_PROTECTOR) return jksProtector(data)
  if (id === JCEKS_PROTECTOR) return jceksProtector(items(parameters), data)
  const cipher = PKCS12_CIPHERS.get(id)
  if (cipher === undefined) throw unsupported(id)
  return pkcs12Pbe(cipher, items(parameters), data)
}

/** The OID of the cipher in an EncryptedPrivateKeyInfo. */
export function cipherOf(info: DerValue): string {
  const [id, parameters] = oidAndValue(items(info)[0])
  return id === PBES2 ? oidAndValue(items(parameters)[1])[0] : id
}

/** Undefined for a wrong password. Noise can have valid padding, so `read` must throw on it. */
export function decrypted<Value>(data: Encrypted, password: string, read: (plain: Buffer) => Value): Value | undefined {
  for (const candidate of passwordsFor(password)) {
    try {
      return read(data.decrypt(candidate))
    } catch {
      continue
    }
  }
  return undefined
}

export function privateKey(pkcs8: Buffer): KeyObject {
  try {
    return createPrivateKey({ key: pkcs8, format: 'der', type: 'pkcs8' })
  } catch {
    throw new StoreError('location', 'its private key is damaged, or of a kind that Node does not know')
  }
}

/** Opens an EncryptedPrivateKeyInfo. Undefined for a wrong password. */
export function decryptedKey(info: DerValue, password: string): KeyObject | undefined {
  const [algorithm, content] = items(info)
  const pkcs8 = decrypted(encrypted(algorithm, content), password, (plain) => {
    // This throws for noise, so that a wrong password is not reported as a damaged key.
    oidAndValue(items(readDer(plain))[1])
    return plain
  })
  return pkcs8 && privateKey(pkcs8)
}

function macKeyOf(
  algorithm: DerValue,
  salt: DerValue,
  count: DerValue | undefined,
): [Digest, (password: Password) => Buffer] {
  const [id, parameters] = oidAndValue(algorithm)
  if (id !== PBMAC1) {
    const derive = pkcs12Kdf(digestOf(id), octets(salt), count ? iterationsIn(count) : 1)
    return [digestOf(id), (password) => derive(password, Purpose.MAC)]
  }
  const [derivation, hmac] = items(parameters)
  const { derive, keyLength } = pbkdf2Of(derivation)
  // A key of a byte or two could be guessed without the password.
  if (keyLength === undefined || keyLength < SHA1_LENGTH || keyLength > MAX_MAC_KEY_LENGTH) throw damaged()
  return [digestOf(oidAndValue(hmac)[0]), (password) => derive(password, keyLength)]
}

export function macMatches(macData: DerValue, content: Buffer, password: string): boolean {
  const [digestInfo, salt, count] = items(macData)
  const [algorithm, expected] = items(digestInfo)
  const [{ name }, keyOf] = macKeyOf(algorithm, salt, count)
  const macWith = (candidate: Password): Buffer => createHmac(name, keyOf(candidate)).update(content).digest()
  return passwordsFor(password).some((candidate) => macWith(candidate).equals(octets(expected)))
}
