// The algorithms that protect key stores, by OID: those that keytool and openssl choose, in their other sizes too.

const RSA_DIGEST = '1.2.840.113549.2'
const NIST_AES = '2.16.840.1.101.3.4.1'
const NIST_DIGEST = '2.16.840.1.101.3.4.2'
const PKCS12_PBE = '1.2.840.113549.1.12.1'
const PKCS5 = '1.2.840.113549.1.5'

export interface Digest {
  name: string
  blockLength: number
}

const digests: [name: string, blockLength: number, ...oids: string[]][] = [
  ['sha1', 64, '1.3.14.3.2.26', `${RSA_DIGEST}.7`],
  ['sha224', 64, `${NIST_DIGEST}.4`, `${RSA_DIGEST}.8`],
  ['sha256', 64, `${NIST_DIGEST}.1`, `${RSA_DIGEST}.9`],
  ['sha384', 128, `${NIST_DIGEST}.2`, `${RSA_DIGEST}.10`],
  ['sha512', 128, `${NIST_DIGEST}.3`, `${RSA_DIGEST}.11`],
]

/** By the OID of the digest, or of its HMAC. */
export const DIGESTS = new Map<string, Digest>(
  digests.flatMap(([name, blockLength, ...oids]) => oids.map((oid) => [oid, { name, blockLength }] as const)),
)

export interface Cipher {
  name: string
  keyLength: number
}

export const PBES2_CIPHERS = new Map<string, Cipher>([
  [`${NIST_AES}.2`, { name: 'aes-128-cbc', keyLength: 16 }],
  [`${NIST_AES}.22`, { name: 'aes-192-cbc', keyLength: 24 }],
  [`${NIST_AES}.42`, { name: 'aes-256-cbc', keyLength: 32 }],
])

/** What Java 8 and OpenSSL 1 write, from RFC 7292, appendix C. */
export const PKCS12_CIPHERS = new Map<string, Cipher>([
  [`${PKCS12_PBE}.3`, { name: 'des-ede3-cbc', keyLength: 24 }],
  [`${PKCS12_PBE}.6`, { name: 'rc2-cbc', keyLength: 5 }],
])

/** For errors only. Each has its OIDs, or the arcs that they lie under. */
const NAMES = Object.entries({
  'PBE-MD5-DES': [`${PKCS5}.3`],
  'PBE-SHA1-DES': [`${PKCS5}.10`],
  RC4: [`${PKCS12_PBE}.1`, `${PKCS12_PBE}.2`],
  RC2: [`${PKCS12_PBE}.5`, `${PKCS12_PBE}.6`, `${PKCS5}.6`, `${PKCS5}.11`, '1.2.840.113549.3.2'],
  DES: ['1.3.14.3.2.7'],
  'two-key Triple DES': [`${PKCS12_PBE}.4`, '1.3.14.3.2.17'],
  'Triple DES under PBES2': ['1.2.840.113549.3.7'],
  'AES in another mode than CBC': [NIST_AES],
  ARIA: ['1.2.410.200046.1.1'],
  Camellia: ['1.2.392.200011.61.1.1.1', '0.3.4401.5.3.1.9'],
  'SM3 or SM4': ['1.2.156.10197.1'],
  MD5: [`${RSA_DIGEST}.5`, `${RSA_DIGEST}.6`],
  'SHA-3 or a truncated SHA-512': [NIST_DIGEST, `${RSA_DIGEST}.12`, `${RSA_DIGEST}.13`],
  scrypt: ['1.3.6.1.4.1.11591.4.11'],
})

export function algorithmName(oid: string): string {
  const named = NAMES.find(([, arcs]) => arcs.some((arc) => `${oid}.`.startsWith(`${arc}.`)))
  return named?.[0] ?? `the algorithm with OID ${oid.slice(0, 60)}`
}
