// OAUTHBEARER's three sources of tokens: an endpoint, a file, and unsigned ones for development.

import { readFile } from 'node:fs/promises'
import { KafkaWireError } from '../codec/errors.js'
import { messageOf } from '../conn/errors.js'
import type { SaslMechanism } from '../conn/sasl/mechanism.js'
import { oauthBearer } from '../conn/sasl/oauth-bearer.js'
import type { Settings } from './settings.js'

type JaasOptions = ReadonlyMap<string, string>

const URL_KEY = 'sasl.oauthbearer.token.endpoint.url'
const ENDPOINT_TIMEOUT_MS = 10_000

function withPrefix(options: JaasOptions, prefix: string): [string, string][] {
  return [...options]
    .filter(([name]) => name.startsWith(prefix))
    .map(([name, value]) => [name.slice(prefix.length), value])
}

function unsignedTokens(settings: Settings, options: JaasOptions): () => string {
  const claims = Object.fromEntries<unknown>([
    ...withPrefix(options, 'unsecuredLoginStringClaim_'),
    ...withPrefix(options, 'unsecuredLoginNumberClaim_').map(([name, value]) => [name, Number(value)] as const),
    // A list's first character is its separator.
    ...withPrefix(options, 'unsecuredLoginListClaim_').map(
      ([name, list]) => [name, list.split(list[0]).slice(1)] as const,
    ),
  ])
  const lifetime = Number(options.get('unsecuredLoginLifetimeSeconds') ?? 3600)
  if (Object.keys(claims).length === 0)
    throw settings.refuse(
      'sasl.jaas.config',
      `OAUTHBEARER needs ${URL_KEY}, or the option unsecuredLoginStringClaim_sub`,
    )
  if ([lifetime, ...Object.values(claims)].some(Number.isNaN))
    throw settings.refuse('sasl.jaas.config', 'a lifetime or a number claim is not a number')
  const part = (json: object): string => Buffer.from(JSON.stringify(json)).toString('base64url')
  return () => {
    const iat = Date.now() / 1000
    return `${part({ alg: 'none' })}.${part({ ...claims, iat, exp: iat + lifetime })}.`
  }
}

function endpointTokens(settings: Settings, options: JaasOptions, url: URL): () => Promise<string> {
  const id = settings.read('sasl.oauthbearer.client.credentials.client.id') ?? options.get('clientId')
  const secret = settings.read('sasl.oauthbearer.client.credentials.client.secret') ?? options.get('clientSecret')
  const scope = settings.read('sasl.oauthbearer.scope') ?? options.get('scope')
  if (!id || !secret) throw settings.refuse(URL_KEY, 'an endpoint needs a client id and a client secret')
  const failure = (reason: string): KafkaWireError =>
    new KafkaWireError('CREDENTIALS_FAILED', `the token endpoint at ${url.host} ${reason}`)
  return async () => {
    const response = await fetch(url, {
      method: 'POST',
      headers: {
        authorization: `Basic ${Buffer.from(`${id}:${secret}`).toString('base64')}`,
        accept: 'application/json',
      },
      body: new URLSearchParams({ grant_type: 'client_credentials', ...(scope && { scope }) }),
      redirect: 'manual',
      signal: AbortSignal.timeout(ENDPOINT_TIMEOUT_MS),
    }).catch((error: Error) =>
      Promise.reject(failure(`did not answer (${error.cause ? messageOf(error.cause) : error.name})`)),
    )
    const body = (await response.json().catch(() => null)) as { access_token?: unknown } | null
    if (response.ok && typeof body?.access_token === 'string') return body.access_token
    throw failure(`answered with status ${response.status} and no access_token`)
  }
}

function tokensOf(settings: Settings, options: JaasOptions): () => string | Promise<string> {
  const location = settings.read(URL_KEY)
  if (location === null) return unsignedTokens(settings, options)
  const url = new URL(location)
  return url.protocol === 'file:'
    ? async () => (await readFile(url, 'utf8')).trim()
    : endpointTokens(settings, options, url)
}

export function oauthBearerOf(settings: Settings, options: JaasOptions): SaslMechanism {
  const extensions = [...withPrefix(options, 'extension_'), ...withPrefix(options, 'unsecuredLoginExtension_')]
  return oauthBearer({ token: tokensOf(settings, options), extensions: Object.fromEntries(extensions) })
}
