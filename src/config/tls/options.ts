// The `ssl.*` keys as Node's TLS options.

import { getCiphers, type ConnectionOptions as TlsOptions, type SecureVersion } from 'node:tls'
import { whyTlsRefuses } from '../../node/tls-options.js'
import type { Key } from '../settings/keys.js'
import type { Settings } from '../settings/settings.js'
import { identityOf } from './identity.js'
import { pemBlocks, pemOf } from './pem.js'
import { trustOf } from './trust.js'

const VERSIONS: SecureVersion[] = ['TLSv1', 'TLSv1.1', 'TLSv1.2', 'TLSv1.3']

function versionsOf(settings: Settings): SecureVersion[] {
  const listed = settings.read('ssl.enabled.protocols')
  const newest = settings.read('ssl.protocol') === 'TLSv1.2' ? 'TLSv1.2' : 'TLSv1.3'
  const allowed = VERSIONS.filter((version) => version <= newest)
  const enabled = allowed.filter((version) => (listed.length > 0 ? listed.includes(version) : version >= 'TLSv1.2'))
  if (enabled.length === 0) throw settings.invalid('ssl.enabled.protocols', `it must list one of ${allowed.join(', ')}`)
  return enabled
}

/** The suites of TLS 1.3 have the same names in both. */
function opensslNameOf(javaName: string): string {
  if (!javaName.includes('_WITH_')) return javaName
  return javaName
    .replace(/^TLS_(RSA_WITH_)?|WITH_|CBC_|(?<=POLY1305)_SHA256/g, '')
    .replace('AES_', 'AES')
    .replaceAll('_', '-')
}

function protocolsOf(settings: Settings): TlsOptions {
  let versions = versionsOf(settings)
  let suites = settings.read('ssl.cipher.suites')
  if (suites.length > 0 && suites.every((suite) => /^(TLS|SSL)_\w+$/.test(suite))) {
    // In Java the list is complete, so a version of TLS with no suite in it is off.
    const known = getCiphers()
    suites = suites.map(opensslNameOf).filter((suite) => known.includes(suite.toLowerCase()))
    versions = versions.filter((version) =>
      suites.some((suite) => suite.startsWith('TLS_') === (version === 'TLSv1.3')),
    )
    if (versions.length === 0)
      throw settings.invalid('ssl.cipher.suites', 'Node has none of them for the enabled versions of TLS')
  }
  return {
    minVersion: versions[0],
    maxVersion: versions.at(-1),
    ...(suites.length > 0 && { ciphers: suites.join(':') }),
  }
}

function revocationsOf(settings: Settings): string[] {
  const lists = pemBlocks(pemOf(settings, 'ssl.crl.location'), /^X509 CRL$/)
  if (lists.length === 0) throw settings.invalid('ssl.crl.location', 'it holds no whole PEM revocation list')
  return lists
}

/** It never gives `pfx`, whose authorities Node would trust, nor a `secureContext`, which would hide the identity. */
export function tlsOf(settings: Settings): TlsOptions {
  const ca = trustOf(settings)
  const options: TlsOptions = {
    // As in Java, each certificate of a truststore is a trust anchor. OpenSSL by itself stops only at a self-signed one.
    ...(ca && { ca, allowPartialTrustChain: true }),
    ...protocolsOf(settings),
  }
  const limits: [Key, () => TlsOptions][] = [
    ['ssl.cipher.suites', () => ({ ciphers: options.ciphers })],
    ['ssl.curves.list', () => ({ ecdhCurve: settings.read('ssl.curves.list')! })],
    ['ssl.sigalgs.list', () => ({ sigalgs: settings.read('ssl.sigalgs.list')! })],
    ['ssl.crl.location', () => ({ crl: revocationsOf(settings) })],
  ]
  for (const [key, read] of limits.filter(([key]) => settings.has(key))) {
    const limit = read()
    const reason = whyTlsRefuses(limit)
    if (reason !== undefined) throw settings.invalid(key, `Node cannot use it (${reason})`)
    Object.assign(options, limit)
  }
  if (settings.read('ssl.endpoint.identification.algorithm') === '') options.checkServerIdentity = () => undefined
  const verifies = settings.read('enable.ssl.certificate.verification')
  // Left unset, NODE_TLS_REJECT_UNAUTHORIZED could overrule the truststore.
  if (ca || !verifies) options.rejectUnauthorized = verifies
  return { ...options, ...identityOf(settings, options.ciphers) }
}
