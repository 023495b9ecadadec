// The `oauth.*` JAAS options of Strimzi's login handler, with its order of precedence.

import { nearest } from '../../codec/describe.js'
import { MAX_DELAY_MS } from '../../common/timers.js'
import type { Settings } from '../settings/settings.js'
import { JWT_ASSERTION_TYPE } from './assertion.js'
import { withPrefix, type JaasOptions } from './jaas.js'
import { basicAuthorization, type Endpoint, type Grant, type SecretSource } from './token-endpoint.js'
import { readTokenFile } from './token-file.js'

const EXTENSION = 'oauth.sasl.extension.'
const TLS_OPTIONS = [
  'ssl.truststore.location',
  'ssl.truststore.certificates',
  'ssl.truststore.password',
  'ssl.truststore.type',
  'ssl.endpoint.identification.algorithm',
] as const
const OPTIONS = [
  ...TLS_OPTIONS,
  'token.endpoint.uri',
  'access.token',
  'access.token.location',
  'refresh.token',
  'refresh.token.location',
  'password.grant.username',
  'password.grant.password',
  'client.id',
  'client.secret',
  'client.assertion',
  'client.assertion.location',
  'client.assertion.type',
  'client.credentials.grant.type',
  'scope',
  'audience',
  'max.token.expiry.seconds',
  'connect.timeout.seconds',
  'read.timeout.seconds',
  'http.retries',
  'http.retry.pause.millis',
  'include.accept.header',
  // The rest concern only Java's logs, metrics and random numbers.
  'access.token.is.jwt',
  'tokens.not.jwt',
  'username.claim',
  'username.prefix',
  'fallback.username.claim',
  'fallback.username.prefix',
  'force.jsonpath.username.extraction',
  'config.id',
  'enable.metrics',
  'ssl.secure.random.implementation',
] as const

type Option = (typeof OPTIONS)[number]

export class StrimziLogin {
  readonly #settings: Settings
  readonly #options: JaasOptions
  readonly #environment: NodeJS.ProcessEnv

  /** A variable of `environment`, such as `OAUTH_CLIENT_ID`, overrides the option of that name. */
  constructor(settings: Settings, options: JaasOptions, environment: NodeJS.ProcessEnv) {
    this.#settings = settings
    this.#options = options
    this.#environment = environment
    const known = OPTIONS.map((option) => `oauth.${option}`)
    for (const name of options.keys()) {
      // Strimzi's examples have a dummy claim, which keeps Kafka's own handler from failing.
      if (known.includes(name) || name.startsWith(EXTENSION) || name.startsWith('unsecuredLogin')) continue
      const meant = nearest(name, known) ?? nearest(`oauth.${name}`, known)
      // A name of another shape may be a piece of a secret whose quotes are wrong.
      const option = /^[a-z]+(\.[a-z]+)+$/.test(name) ? `the option ${name}` : 'one of its options'
      throw this.#invalid(`${option} is not one of Strimzi's for a client${meant ? `; did you mean ${meant}?` : ''}`)
    }
  }

  get extensions(): Record<string, string> {
    return Object.fromEntries(withPrefix(this.#options, EXTENSION))
  }

  /** Undefined if tokens come from an endpoint. */
  get accessToken(): SecretSource | undefined {
    return this.#secret('access.token')
  }

  get endpoint(): Endpoint {
    const uri = this.#need('token.endpoint.uri', 'unless oauth.access.token or its location is given')
    if (!/^https?:/i.test(uri) || !URL.canParse(uri))
      throw this.#invalid('oauth.token.endpoint.uri must be an https or http URL')
    const retries = this.#count('http.retries')
    return {
      url: new URL(uri),
      grant: this.#grant(),
      tlsOptions: TLS_OPTIONS.flatMap((name) => {
        const value = this.#get(name)
        return value === undefined ? [] : [[name, value] as [string, string]]
      }),
      omitsAccept: /^(false|no|n|0)$/i.test(this.#get('include.accept.header') ?? ''),
      connectTimeoutMs: this.#durationMs('connect.timeout.seconds'),
      readTimeoutMs: this.#durationMs('read.timeout.seconds'),
      longestLifetimeMs: this.#durationMs('max.token.expiry.seconds'),
      retries:
        retries === undefined
          ? undefined
          : { count: retries, pauseMs: Math.min(this.#count('http.retry.pause.millis') ?? 0, MAX_DELAY_MS) },
    }
  }

  #grant(): Grant {
    const id = this.#need('client.id', 'for an endpoint')
    const [secret, username] = [this.#get('client.secret'), this.#get('password.grant.username')]
    const [refreshToken, assertion] = [this.#secret('refresh.token'), this.#secret('client.assertion')]
    const authorization = basicAuthorization(id, secret ?? '', true)
    const wanted = { scope: this.#get('scope'), audience: this.#get('audience') }
    if (refreshToken !== undefined) {
      const form = { grant_type: 'refresh_token', refresh_token: refreshToken, client_id: id, ...wanted }
      return secret === undefined ? { form } : { authorization, form }
    }
    if (username !== undefined) {
      const password = this.#need('password.grant.password', 'with a username')
      return { authorization, form: { grant_type: 'password', username, password, ...wanted } }
    }
    const form = { grant_type: this.#get('client.credentials.grant.type') ?? 'client_credentials', ...wanted }
    if (secret !== undefined) return { authorization, form }
    if (assertion === undefined)
      throw this.#invalid('an endpoint needs oauth.client.secret, a client assertion, a refresh token or a username')
    const type = this.#get('client.assertion.type') ?? JWT_ASSERTION_TYPE
    return { form: { ...form, client_id: id, client_assertion: assertion, client_assertion_type: type } }
  }

  #secret(option: 'access.token' | 'refresh.token' | 'client.assertion'): SecretSource | undefined {
    const [path, value] = [this.#get(`${option}.location`), this.#get(option)]
    if (path !== undefined) return () => readTokenFile(`oauth.${option}.location`, path)
    return value === undefined ? undefined : () => value
  }

  #get(option: Option): string | undefined {
    const name = `oauth.${option}`
    return this.#environment[name.toUpperCase().replaceAll('.', '_')] ?? this.#options.get(name)
  }

  #need(option: Option, when: string): string {
    const value = this.#get(option)
    if (value) return value
    throw this.#invalid(`the option oauth.${option} is needed ${when}`)
  }

  /** Strimzi treats a negative number as unset. */
  #count(option: Option): number | undefined {
    const text = this.#get(option)
    if (text !== undefined && !/^-?\d+$/.test(text)) throw this.#invalid(`oauth.${option} must be a whole number`)
    return Number(text) >= 0 ? Number(text) : undefined
  }

  #durationMs(option: Option & `${string}.seconds`): number | undefined {
    return Math.min((this.#count(option) ?? 0) * 1000, MAX_DELAY_MS) || undefined
  }

  #invalid(rule: string): Error {
    return this.#settings.invalid('sasl.jaas.config', rule)
  }
}
