// Gets a token from an OAuth endpoint with Java's retries.

import { setTimeout as sleep } from 'node:timers/promises'
import type { ConnectionOptions as TlsOptions } from 'node:tls'
import { KafkaWireError } from '../../codec/errors.js'
import { messageOf } from '../../common/message-of.js'
import { retry, type RetryPolicy } from '../../common/retry.js'
import { MAX_DELAY_MS } from '../../common/timers.js'
import { ConfigError } from '../settings/errors.js'
import { refuseMisspeltSecurity } from '../settings/ignored-settings.js'
import { outsidePool } from '../settings/outside-pool.js'
import type { Settings } from '../settings/settings.js'
import { tlsOf } from '../tls/options.js'
import { post, type PostOptions } from './http-post.js'

export interface Token {
  value: string
  /** As `Date.now()`. A token whose lifetime is unknown counts as expired, so that it is not kept. */
  expiresAt: number
}

/** It is called for each attempt, since a file may be replaced, and an endpoint may take an assertion only once. */
export type SecretSource = () => string | Promise<string>

/** The credentials in a token request. An empty field is not sent. */
export interface Grant {
  authorization?: string
  form: Record<string, string | SecretSource | undefined>
}

/** What is left out comes from the `sasl.login.*` keys. */
export interface Endpoint {
  url: URL
  grant: Grant
  /** As in Java, the endpoint's `ssl.*` settings are JAAS options, and those outside are only for brokers. */
  tlsOptions: [string, string][]
  omitsAccept?: boolean
  connectTimeoutMs?: number
  readTimeoutMs?: number
  longestLifetimeMs?: number
  retries?: { count: number; pauseMs: number }
}

/** Its message continues the words "the token endpoint". */
class RequestFailure extends Error {
  readonly isRetriable: boolean

  constructor(message: string, isRetriable: boolean) {
    super(message)
    this.isRetriable = isRetriable
  }
}

/** The errors that Java does not retry. */
const NON_RETRIABLE_STATUSES = [400, 401, 402, 403, 404, 405, 406, 407, 409, 410, 411, 412, 413, 414, 415, 501, 505]
/** Those of RFC 6749. Any other text of the endpoint's might repeat a secret. */
const OAUTH_ERRORS = [
  'invalid_request',
  'invalid_client',
  'invalid_grant',
  'invalid_scope',
  'unauthorized_client',
  'unsupported_grant_type',
]
const TLS_ERROR_CODES = /CERT|SIGNATURE|ISSUER|^ERR_(SSL|TLS)_|^EPROTO$/

function fieldsOf(json: string): Record<string, unknown> {
  try {
    return Object(JSON.parse(json)) as Record<string, unknown>
  } catch {
    return {}
  }
}

/** Some endpoints give their numbers as strings. */
function millisecondsOf(seconds: unknown): number {
  return typeof seconds === 'number' || typeof seconds === 'string' ? Number(seconds) * 1000 : NaN
}

function expiryOf(token: string, expiresIn: unknown, askedAt: number): number {
  const { exp } = fieldsOf(outsidePool(() => Buffer.from(token.split('.')[1] ?? '', 'base64url')).toString())
  const times = [askedAt + millisecondsOf(expiresIn), millisecondsOf(exp)].filter(Number.isFinite)
  return times.length > 0 ? Math.min(...times) : 0
}

function throwNoResponse({ name, cause }: Error): never {
  // The error's own message may quote the URL, and a secret in it.
  if (!cause) throw new RequestFailure(`did not answer (${name})`, name === 'TimeoutError')
  const { code = '' } = cause as NodeJS.ErrnoException
  throw new RequestFailure(`did not answer (${messageOf(cause)})`, !TLS_ERROR_CODES.test(code))
}

async function requestOnce(url: URL, options: PostOptions): Promise<Token> {
  const askedAt = Date.now()
  const { status, body } = await post(url, options).catch(throwNoResponse)
  const { access_token: accessToken, id_token: idToken, expires_in: expiresIn, error } = fieldsOf(body)
  // Some endpoints give only an ID token, which Java takes too.
  const value = [accessToken, idToken].find((token): token is string => typeof token === 'string' && token !== '')
  if (status < 300 && value !== undefined) return { value, expiresAt: expiryOf(value, expiresIn, askedAt) }
  const code = OAUTH_ERRORS.find((known) => known === error)
  const isRetriable = status >= 400 && !NON_RETRIABLE_STATUSES.includes(status)
  throw new RequestFailure(`answered with status ${status} and no access_token${code ? ` (${code})` : ''}`, isRetriable)
}

function endpointTlsOf(settings: Settings, given: Endpoint['tlsOptions']): TlsOptions | undefined {
  if (given.length === 0) return undefined
  try {
    const nested = settings.nest(given)
    refuseMisspeltSecurity(nested)
    return tlsOf(nested)
  } catch (error) {
    throw error instanceof ConfigError ? settings.invalid('sasl.jaas.config', error.message) : error
  }
}

function timeoutOf(ms: number | null): number | undefined {
  if (ms === null) return undefined
  return ms > 0 ? ms : MAX_DELAY_MS
}

/** RFC 6749 wants both parts URL-encoded, and some endpoints do not decode them. */
export function basicAuthorization(id: string, secret: string, isUrlEncoded: boolean): string {
  const encode = (text: string): string => (isUrlEncoded ? new URLSearchParams({ '': text }).toString().slice(1) : text)
  return `Basic ${outsidePool(() => Buffer.from(`${encode(id)}:${encode(secret)}`)).toString('base64')}`
}

async function messageFor({ grant, omitsAccept }: Endpoint): Promise<Pick<PostOptions, 'headers' | 'body'>> {
  const { authorization, form } = grant
  const fields = new URLSearchParams()
  for (const [name, value] of Object.entries(form))
    if (value) fields.set(name, typeof value === 'string' ? value : await value())
  return {
    headers: {
      ...(authorization && { authorization }),
      ...(!omitsAccept && { accept: 'application/json' }),
      'content-type': 'application/x-www-form-urlencoded;charset=UTF-8',
    },
    body: fields.toString(),
  }
}

/** Strimzi retries a number of times at a fixed interval. Kafka's handler doubles its backoff until a time is up. */
function retryPolicyOf(settings: Settings, { retries }: Endpoint): () => RetryPolicy {
  const initialMs = retries?.pauseMs ?? settings.readMs('sasl.login.retry.backoff.ms')
  const maxMs = retries?.pauseMs ?? settings.readMs('sasl.login.retry.backoff.max.ms')
  return () => {
    const deadline = retries ? Infinity : performance.now() + maxMs
    return {
      // Neither has jitter.
      backoff: { initialMs, maxMs, random: () => 0.5 },
      adjustDelay: (delayMs) => Math.min(delayMs, deadline - performance.now()),
      isWorthRetrying: (error, failures, delayMs) =>
        error instanceof RequestFailure && error.isRetriable && (retries ? failures <= retries.count : delayMs > 0),
      // The timer is unref'd, since a connection that waits for the token keeps the process alive by itself.
      wait: (delayMs) => sleep(delayMs, undefined, { ref: false }),
    }
  }
}

export function tokenEndpoint(settings: Settings, endpoint: Endpoint): () => Promise<Token> {
  const { url, longestLifetimeMs = Infinity } = endpoint
  const transport = {
    tls: url.protocol === 'https:' ? endpointTlsOf(settings, endpoint.tlsOptions) : undefined,
    connectTimeoutMs: endpoint.connectTimeoutMs ?? timeoutOf(settings.read('sasl.login.connect.timeout.ms')),
    readTimeoutMs: endpoint.readTimeoutMs ?? timeoutOf(settings.read('sasl.login.read.timeout.ms')),
  }
  const newPolicy = retryPolicyOf(settings, endpoint)
  return async () => {
    let attempts = 0
    try {
      const { value, expiresAt } = await retry(newPolicy(), async () => {
        attempts++
        return requestOnce(url, { ...transport, ...(await messageFor(endpoint)) })
      })
      return { value, expiresAt: Math.min(expiresAt, Date.now() + longestLifetimeMs) }
    } catch (error) {
      if (!(error instanceof RequestFailure)) throw error
      const tries = attempts === 1 ? '' : `, in the last of ${attempts} attempts`
      throw new KafkaWireError('CREDENTIALS_FAILED', `the token endpoint at ${url.host} ${error.message}${tries}`)
    }
  }
}
