import type { TlsOptions } from 'node:tls'
import { invalidValue } from '../../codec/errors.js'
import { checkText, refuse } from '../../codec/values.js'
import { Authority, type MockCertificate } from './authority.js'
import type { MockSecurityOptions } from './security.js'

const LOOPBACK = ['localhost', '127.0.0.1', '::1']

/** The listeners' TLS, and the authority behind it if the mock has made one. */
export class MockTls {
  readonly listener: TlsOptions | undefined
  readonly #authority: Authority | undefined

  /** `hosts` are the names that clients may dial. */
  constructor({ tls = false, clientAuth = 'none' }: MockSecurityOptions, hosts: readonly string[]) {
    if (!['none', 'requested', 'required'].includes(clientAuth))
      refuse('clientAuth', clientAuth, "'none', 'requested' or 'required'")
    if (tls !== true) {
      if (clientAuth !== 'none')
        throw invalidValue('clientAuth', "needs tls: true. With your own certificate, set Node's ca and requestCert")
      this.listener = tls === false ? undefined : tls
      return
    }
    this.#authority = new Authority()
    this.listener = {
      ...this.#authority.issueForServer([...new Set([...LOOPBACK, ...hosts])]),
      ca: this.#authority.cert,
      requestCert: clientAuth !== 'none',
      rejectUnauthorized: clientAuth === 'required',
    }
  }

  get ca(): string | undefined {
    return this.#authority?.cert
  }

  issueCertificate(name: string): MockCertificate {
    if (this.#authority === undefined) throw invalidValue('', 'only a mock with tls: true can issue certificates')
    if (checkText('name', name) === '') throw invalidValue('name', 'is empty')
    return this.#authority.issueForClient(name)
  }
}
