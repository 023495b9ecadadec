// The `ssl.*` and `sasl.*` keys of one listener.

import type { SecureContextOptions, TlsOptions } from 'node:tls'
import { parseJaas, withPrefix, type JaasOptions } from '../../config/logins/jaas.js'
import { ConfigError, missingSetting } from '../../config/settings/errors.js'
import { Settings } from '../../config/settings/settings.js'
import { tlsOf } from '../../config/tls/options.js'
import type { ListenerSecurity } from '../listeners.js'
import { MECHANISM_NAMES, type MockSaslOptions } from '../security/sasl.js'
import type { BrokerFile } from './broker-file.js'
import { parsePrincipalRules } from './principal-rules.js'

/** A broker reads these as a client does. */
const TLS_KEYS = [
  'ssl.cipher.suites',
  'ssl.enabled.protocols',
  'ssl.key.password',
  ...['certificate.chain', 'key', 'location', 'password', 'type'].map((name) => `ssl.keystore.${name}`),
  ...['certificates', 'location', 'password', 'type'].map((name) => `ssl.truststore.${name}`),
]
const PLAIN_MODULE = 'org.apache.kafka.common.security.plain.PlainLoginModule'

export const prefixOf = (listenerName: string): string => `listener.name.${listenerName.toLowerCase()}.`

class ListenerKeys {
  readonly #file: BrokerFile
  readonly #name: string
  readonly #prefix: string

  constructor(file: BrokerFile, name: string) {
    this.#file = file
    this.#name = name
    this.#prefix = prefixOf(name)
  }

  tls(hasSasl: boolean): TlsOptions {
    const { key, cert, ca, ciphers, minVersion, maxVersion } = this.#stores()
    if (key === undefined) throw missingSetting('ssl.keystore.location', `the listener ${this.#name} has TLS`)
    // Beside SASL, only the listener's own key asks for certificates (KIP-684).
    const authKey = hasSasl ? `${this.#prefix}ssl.client.auth` : this.#keyOf('ssl.client.auth')
    const clientAuth = this.#file.get(authKey)?.toLowerCase() ?? 'none'
    if (!['none', 'requested', 'required'].includes(clientAuth))
      throw this.#file.invalid(authKey, 'it must be none, requested or required')
    const requestCert = clientAuth !== 'none'
    if (requestCert && ca === undefined) throw missingSetting('ssl.truststore.location', `${authKey} is ${clientAuth}`)
    return {
      key,
      cert,
      ca,
      ciphers,
      minVersion,
      maxVersion,
      requestCert,
      rejectUnauthorized: clientAuth === 'required',
    }
  }

  principalOf(): ListenerSecurity['principalOf'] {
    const key = this.#keyOf('ssl.principal.mapping.rules')
    return parsePrincipalRules(this.#file.get(key) ?? 'DEFAULT', (rule) => this.#file.invalid(key, rule))
  }

  /** `given` is the option `sasl`. Its users are the only way to have users of SCRAM at the start, as no file has them. */
  sasl(given: MockSaslOptions | undefined): Pick<ListenerSecurity, 'sasl' | 'plainUsers'> {
    const key = this.#keyOf('sasl.enabled.mechanisms')
    const listed = this.#file.list(key)
    const mechanisms = MECHANISM_NAMES.filter((name) => listed.includes(name))
    const served = MECHANISM_NAMES.join(', ')
    if (mechanisms.length === 0) throw this.#file.invalid(key, `the listener ${this.#name} needs one of ${served}`)
    if (mechanisms.length < new Set(listed).size)
      this.#file.ignored.push({ key, reason: `of its mechanisms, the mock offers only ${mechanisms.join(', ')}` })
    const logins = new Map(mechanisms.map((mechanism) => [mechanism, this.#jaasOf(mechanism)]))
    const plainLogin = logins.get('PLAIN')
    if (mechanisms.includes('PLAIN') && plainLogin === undefined && given?.users === undefined)
      throw missingSetting(this.#jaasKeyOf('PLAIN'), "it has PLAIN's users, and the mock reads no separate JAAS file")
    const plainUsers = plainLogin && new Map(withPrefix(plainLogin, 'user_'))
    return { sasl: { ...given, mechanisms, sessionLifetimeMs: this.#lifetimeMsOf(mechanisms) }, plainUsers }
  }

  /** The listener's own key if the file has it, and otherwise the one for all listeners. */
  #keyOf(key: string): string {
    return this.#file.written.has(this.#prefix + key) ? this.#prefix + key : key
  }

  #stores(): SecureContextOptions {
    const { written } = this.#file
    const keys = TLS_KEYS.filter((key) => written.has(this.#keyOf(key)))
    for (const key of keys) this.#file.markUsed(this.#keyOf(key))
    const entries = new Map([
      // A client's settings need this one, which plays no part in TLS.
      ['bootstrap.servers', 'localhost:9092'],
      ['client.id', 'mock'],
      ...[...written].filter(([key]) => key.startsWith('config.providers')),
      ...keys.map((key) => [key, written.get(this.#keyOf(key))!] as const),
    ])
    return this.#naming(
      (key) => this.#keyOf(key),
      () => tlsOf(new Settings(entries)),
    )
  }

  #jaasKeyOf(mechanism: string): string {
    return `${this.#prefix}${mechanism.toLowerCase()}.sasl.jaas.config`
  }

  #jaasOf(mechanism: string): JaasOptions | undefined {
    const key = this.#jaasKeyOf(mechanism)
    const text = this.#file.get(key)
    if (text === undefined) return undefined
    const options = this.#naming(
      () => key,
      () => parseJaas(text),
    )
    if (mechanism === 'PLAIN' && !text.includes(PLAIN_MODULE))
      throw this.#file.invalid(key, `Kafka takes PLAIN's users only from ${PLAIN_MODULE}`)
    if (withPrefix(options, 'unsecuredValidator').length > 0)
      throw this.#file.invalid(key, 'the mock lacks the unsecuredValidator options, so it would take other tokens')
    return options
  }

  /** A listener of the mock has one lifetime, which is the shortest of its mechanisms'. */
  #lifetimeMsOf(mechanisms: readonly string[]): number {
    const lifetimes = mechanisms.map((mechanism) => {
      const own = `${this.#prefix}${mechanism.toLowerCase()}.connections.max.reauth.ms`
      const key = this.#file.written.has(own) ? own : this.#keyOf('connections.max.reauth.ms')
      const text = this.#file.get(key) ?? '0'
      if (!/^\+?\d+$/.test(text)) throw this.#file.invalid(key, 'it must be a whole number, and not negative')
      return Number(text) || Infinity
    })
    const shortest = Math.min(...lifetimes)
    return Number.isSafeInteger(shortest) ? shortest : 0
  }

  /** Runs a reader of a client's settings, whose errors then name the key as this file has it. */
  #naming<Value>(fileKeyOf: (key: string) => string, read: () => Value): Value {
    try {
      return read()
    } catch (error) {
      if (!(error instanceof ConfigError) || error.key === undefined) throw error
      const key = fileKeyOf(error.key)
      throw new ConfigError(
        error.message.replace(error.key, () => key),
        key,
      )
    }
  }
}

export function securityOf(
  file: BrokerFile,
  listenerName: string,
  protocol: string,
  sasl: MockSaslOptions | undefined,
): ListenerSecurity {
  const [keys, hasSasl] = [new ListenerKeys(file, listenerName), protocol.startsWith('SASL_')]
  return {
    ...(protocol.endsWith('SSL') && { tls: keys.tls(hasSasl) }),
    ...(protocol === 'SSL' && { principalOf: keys.principalOf() }),
    ...(hasSasl && keys.sasl(sasl)),
  }
}
