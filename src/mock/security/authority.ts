// A certificate authority for one mock. Node makes keys and signatures but no certificates, so their DER is written here.

import { createHash, generateKeyPairSync, randomBytes, sign, type KeyObject } from 'node:crypto'
import { isIP } from 'node:net'
import { domainToASCII } from 'node:url'

/** As PEM, under the names that Node's TLS options have. */
export interface MockCertificate {
  key: string
  cert: string
}

const TAGS = {
  boolean: 0x01,
  integer: 0x02,
  bits: 0x03,
  octets: 0x04,
  oid: 0x06,
  utf8: 0x0c,
  utcTime: 0x17,
  generalizedTime: 0x18,
  sequence: 0x30,
  set: 0x31,
  keyIdentifier: 0x80,
  dnsName: 0x82,
  ipAddress: 0x87,
  version: 0xa0,
  extensions: 0xa3,
} as const

/** Already encoded. */
const OIDS = {
  ecdsaWithSha256: '2a8648ce3d040302',
  commonName: '550403',
  subjectKeyIdentifier: '551d0e',
  keyUsage: '551d0f',
  subjectAltName: '551d11',
  basicConstraints: '551d13',
  authorityKeyIdentifier: '551d23',
  extendedKeyUsage: '551d25',
  serverAuth: '2b06010505070301',
  clientAuth: '2b06010505070302',
} as const

/** Each is a count of unused bits, and then the bits. */
const KEY_USAGES = { digitalSignature: [7, 0x80], keyCertSign: [2, 0x04] } as const
const X509_V3 = 2

function der(tag: keyof typeof TAGS, ...parts: (Uint8Array | string | readonly number[])[]): Buffer {
  const content = Buffer.concat(parts.map((part) => Buffer.from(part)))
  const digits: number[] = []
  for (let rest = content.length; rest > 0; rest >>>= 8) digits.unshift(rest & 0xff)
  const length = content.length < 0x80 ? [content.length] : [0x80 | digits.length, ...digits]
  return Buffer.concat([Buffer.from([TAGS[tag], ...length]), content])
}

const sequence = (...parts: Buffer[]): Buffer => der('sequence', ...parts)
const oid = (name: keyof typeof OIDS): Buffer => der('oid', Buffer.from(OIDS[name], 'hex'))
const derTrue = (): Buffer => der('boolean', [0xff])

/** 4 bytes, or 16. */
function ipBytes(address: string): Buffer {
  if (isIP(address) === 4) return Buffer.from(address.split('.').map(Number))
  // A URL has every form of an address as hexadecimal groups, with at most one gap.
  const halves = new URL(`http://[${address.replace(/%.*/, '')}]`).hostname.slice(1, -1).split('::')
  const [head, tail = ''] = halves.map((half) => half.replace(/(\w+):?/g, (_, group: string) => group.padStart(4, '0')))
  return Buffer.from(head + tail.padStart(32 - head.length, '0'), 'hex')
}

function extension(name: keyof typeof OIDS, value: Buffer, isCritical = false): Buffer {
  return sequence(oid(name), ...(isCritical ? [derTrue()] : []), der('octets', value))
}

interface Subject {
  name: Buffer
  privateKey: KeyObject
  publicKey: Buffer
  keyId: Buffer
}

/** A key on this curve takes a millisecond to make, where an RSA key takes up to hundreds. */
function newSubject(commonName: string): Subject {
  const pair = generateKeyPairSync('ec', { namedCurve: 'P-256' })
  const publicKey = pair.publicKey.export({ type: 'spki', format: 'der' })
  return {
    name: sequence(der('set', sequence(oid('commonName'), der('utf8', commonName)))),
    privateKey: pair.privateKey,
    publicKey,
    keyId: createHash('sha256').update(publicKey).digest().subarray(0, 20),
  }
}

function certificateOf(subject: Subject, issuer: Subject, extensions: Buffer[]): string {
  const algorithm = sequence(oid('ecdsaWithSha256'))
  const identifiers = [
    extension('subjectKeyIdentifier', der('octets', subject.keyId)),
    extension('authorityKeyIdentifier', sequence(der('keyIdentifier', issuer.keyId))),
  ]
  const signed = sequence(
    der('version', der('integer', [X509_V3])),
    // The first byte keeps the serial number positive, and in its shortest form.
    der('integer', [1], randomBytes(15)),
    algorithm,
    issuer.name,
    // The dates are fixed, since a test may fake the time.
    sequence(der('utcTime', '000101000000Z'), der('generalizedTime', '99991231235959Z')),
    subject.name,
    subject.publicKey,
    der('extensions', sequence(...extensions, ...identifiers)),
  )
  const bytes = sequence(signed, algorithm, der('bits', [0], sign('sha256', signed, issuer.privateKey)))
  const lines = bytes.toString('base64').replace(/.{1,64}/g, '$&\n')
  return `-----BEGIN CERTIFICATE-----\n${lines}-----END CERTIFICATE-----\n`
}

export class Authority {
  /** Its name is its own, so that one trust store can hold the authorities of several mocks. */
  readonly #subject = newSubject(`kafka-wire mock ${randomBytes(6).toString('hex')}`)
  readonly cert = certificateOf(this.#subject, this.#subject, [
    extension('basicConstraints', sequence(derTrue()), true),
    extension('keyUsage', der('bits', KEY_USAGES.keyCertSign), true),
  ])

  issueForServer(hosts: readonly string[]): MockCertificate {
    const names = hosts.map((host) =>
      isIP(host) ? der('ipAddress', ipBytes(host)) : der('dnsName', domainToASCII(host) || host),
    )
    return this.#issue('localhost', 'serverAuth', [extension('subjectAltName', sequence(...names))])
  }

  issueForClient(commonName: string): MockCertificate {
    return this.#issue(commonName, 'clientAuth', [])
  }

  #issue(commonName: string, purpose: 'serverAuth' | 'clientAuth', extensions: Buffer[]): MockCertificate {
    const subject = newSubject(commonName)
    return {
      key: subject.privateKey.export({ type: 'pkcs8', format: 'pem' }) as string,
      cert: certificateOf(subject, this.#subject, [
        extension('keyUsage', der('bits', KEY_USAGES.digitalSignature), true),
        extension('extendedKeyUsage', sequence(oid(purpose))),
        ...extensions,
      ]),
    }
  }
}
