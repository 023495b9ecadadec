import { X509Certificate, createPrivateKey } from 'node:crypto'
import {
  createSecureContext,
  type ConnectionOptions,
  type SecureContext,
  type SecureContextOptions,
  type TlsOptions,
} from 'node:tls'
import { EncodeError, invalidValue } from '../codec/errors.js'
import { checkKeys, checkObject } from '../codec/values.js'

const CERTIFICATE_OPTIONS = ['key', 'cert', 'pfx', 'passphrase', 'ca', 'crl'] as const

/** The options of `tls` that can be replaced while a listener runs. Those that are left out stay as they are. */
export type Certificates = Pick<TlsOptions, (typeof CERTIFICATE_OPTIONS)[number]>

/** As in Java, each certificate of `ca` is a trust anchor. OpenSSL by itself stops only at a self-signed one. */
function withTrustAnchors<Options extends SecureContextOptions>(tls: Options): Options {
  const options = { ...checkObject('tls', tls) }
  if (options.ca) options.allowPartialTrustChain ??= true
  return options
}

function describeRefusal(error: unknown): string {
  const { code, reason, message } = error as { code?: string; reason?: string; message: string }
  if (reason === 'ca md too weak')
    return 'a certificate of the chain is signed with SHA-1 or MD5, which OpenSSL refuses; have it issued again with SHA-256'
  if (reason?.endsWith('key too small'))
    return 'a key of the chain is too short for OpenSSL; have it issued again with EC, or RSA of 2048 bits or more'
  // Node's message quotes a value of the wrong type, which may be a key or a passphrase.
  return reason ?? (code?.startsWith('ERR_INVALID_ARG') ? message.replace(/\. Received.*/s, '') : (code ?? message))
}

/** Undefined if Node takes the options. */
export function whyTlsRefuses(options: SecureContextOptions): string | undefined {
  try {
    createSecureContext(options)
    return undefined
  } catch (error) {
    return describeRefusal(error)
  }
}

function secureContextOf(options: SecureContextOptions): SecureContext {
  try {
    return createSecureContext(options)
  } catch (error) {
    const message = `Node refuses a key, certificate or passphrase: ${describeRefusal(error)}`
    throw new EncodeError('INVALID_VALUE', message, { path: 'tls' })
  }
}

export function tlsOptionsOf(tls: boolean | ConnectionOptions): ConnectionOptions | undefined {
  if (tls === false) return undefined
  const options = withTrustAnchors(tls === true ? {} : tls)
  if (options.pfx && options.ca)
    throw invalidValue(
      'tls.pfx',
      'Node would trust the authorities in it beside ca: give key and cert, or a ConsumerConfig',
    )
  return { ...options, secureContext: options.secureContext ?? secureContextOf(options) }
}

export function listenerTlsOptionsOf(tls: TlsOptions): TlsOptions {
  const options = withTrustAnchors(tls)
  // Node would start, and then fail each handshake with "no shared cipher".
  if (!(options.key && options.cert) && !(options.pfx ?? options.SNICallback ?? options.pskCallback))
    throw invalidValue('tls', 'a listener needs a key and a cert, or a pfx')
  if (options.requestCert && !options.ca)
    throw invalidValue('tls.ca', 'is missing, so requestCert would accept a certificate from any public authority')
  if (options.requestCert && options.pfx)
    throw invalidValue(
      'tls.pfx',
      'with requestCert, Node would trust the authorities in it beside ca: give key and cert',
    )
  secureContextOf(options)
  if (!isKeyOfCertificate(options)) throw invalidValue('tls.key', 'is not the key of the first certificate in tls.cert')
  return options
}

/** OpenSSL compares them only if they are of one type, so it takes an RSA key beside an EC certificate. */
function isKeyOfCertificate({ key, cert, passphrase }: TlsOptions): boolean {
  if (!key || !cert || Array.isArray(key) || Array.isArray(cert)) return true
  return new X509Certificate(cert).checkPrivateKey(createPrivateKey({ key, passphrase: passphrase ?? undefined }))
}

/** The other options cannot change, so that a renewal cannot turn off the check of clients' certificates. */
export function withCertificates(tls: TlsOptions | undefined, certificates: Certificates): TlsOptions {
  const { key, cert, pfx } = checkKeys('certificates', certificates, CERTIFICATE_OPTIONS)
  if (tls === undefined) throw invalidValue('certificates', 'the listener was started without tls')
  const replaced = pfx ? { key: undefined, cert: undefined } : (key ?? cert) ? { pfx: undefined } : {}
  return listenerTlsOptionsOf({ ...tls, ...replaced, ...certificates })
}
