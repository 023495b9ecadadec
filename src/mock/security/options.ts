import type { TlsOptions } from 'node:tls'
import type { MockAclOptions } from './authorizer.js'
import type { MockSaslOptions } from './sasl.js'

export interface MockSecurityOptions {
  /** With it, every client must authenticate. */
  sasl?: MockSaslOptions
  /** With `true` it makes its own authority, which is `mock.ca`. Or Node's options for a TLS server, such as `key` and `cert`. */
  tls?: boolean | TlsOptions
  /** Whether clients show a certificate from `issueCertificate`. It needs `tls: true`. The default is `'none'`. */
  clientAuth?: 'none' | 'requested' | 'required'
  /** With it, ACLs are enforced. Without it they are only kept. */
  acls?: MockAclOptions
}

export const SECURITY_OPTIONS = ['sasl', 'tls', 'clientAuth', 'acls'] as const
