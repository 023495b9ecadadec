// OAUTHBEARER's three sources of tokens: an endpoint, a file, and unsigned ones for development.

import type { SaslMechanism } from '../../conn/sasl/mechanism.js'
import { oauthBearer, watchedOauthBearer } from '../../conn/sasl/oauth-bearer.js'
import { JWT_BEARER_GRANT } from '../settings/keys.js'
import type { Settings } from '../settings/settings.js'
import { JWT_ASSERTION_TYPE, assertionsOf, jwtPart } from './assertion.js'
import { withPrefix, type JaasOptions } from './jaas.js'
import { namesClass, refuseUnknownClass } from './login-class.js'
import { StrimziLogin } from './strimzi.js'
import { TokenCache } from './token-cache.js'
import { basicAuthorization, tokenEndpoint, type Endpoint, type Grant } from './token-endpoint.js'
import { readTokenFile } from './token-file.js'

const URL_KEY = 'sasl.oauthbearer.token.endpoint.url'
const HANDLER_KEY = 'sasl.login.callback.handler.class'
const RETRIEVER_KEY = 'sasl.oauthbearer.jwt.retriever.class'
const KAFKA_HANDLERS = [
  'OAuthBearerLoginCallbackHandler',
  'secured.OAuthBearerLoginCallbackHandler',
  'internals.unsecured.OAuthBearerUnsecuredLoginCallbackHandler',
]
const KAFKA_RETRIEVERS = [
  'DefaultJwtRetriever',
  'ClientCredentialsJwtRetriever',
  'FileJwtRetriever',
  'JwtBearerJwtRetriever',
]
const STRIMZI_HANDLER = 'io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler'

const inKafka = (name: string): string => `org.apache.kafka.common.security.oauthbearer.${name}`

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
  if (Object.keys(claims).length === 0) {
    refuseUnknownClass(settings)
    throw settings.invalid(
      'sasl.jaas.config',
      `OAUTHBEARER needs ${URL_KEY}, or the option unsecuredLoginStringClaim_sub`,
    )
  }
  if ([lifetime, ...Object.values(claims)].some(Number.isNaN))
    throw settings.invalid('sasl.jaas.config', 'a lifetime or a number claim is not a number')
  return () => {
    const iat = Date.now() / 1000
    return `${jwtPart({ alg: 'none' })}.${jwtPart({ ...claims, iat, exp: iat + lifetime })}.`
  }
}

/** Each call of `connectOptions()` makes a mechanism, and those of one config share their tokens. */
const caches = /* @__PURE__ */ new WeakMap<Settings, TokenCache>()

function cacheOf(settings: Settings): TokenCache {
  if (!caches.has(settings)) caches.set(settings, new TokenCache(settings))
  return caches.get(settings)!
}

function fromEndpoint(settings: Settings, endpoint: Endpoint, extensions: Record<string, string>): SaslMechanism {
  const [requestToken, cache] = [tokenEndpoint(settings, endpoint), cacheOf(settings)]
  return watchedOauthBearer({ token: () => cache.get(requestToken), extensions }, (token, isAccepted) =>
    cache.noteReply(token, isAccepted),
  )
}

/** By default Java sends the scope without encoding it, so a file for Java may have it encoded already. */
function decodedScope(scope: string | undefined): string | undefined {
  return scope && new URLSearchParams(`scope=${scope.replaceAll('&', '%26')}`).get('scope')!
}

/** As in Java, an assertion takes precedence over a secret. */
function grantOf(settings: Settings, options: JaasOptions): Grant {
  const scope = settings.read('sasl.oauthbearer.scope') ?? options.get('scope')?.trim()
  const isJwtBearer =
    namesClass(settings, RETRIEVER_KEY, inKafka('JwtBearerJwtRetriever')) ||
    settings.read('sasl.oauthbearer.grant.type')?.toLowerCase() === JWT_BEARER_GRANT
  if (isJwtBearer) return { form: { grant_type: JWT_BEARER_GRANT, assertion: assertionsOf(settings), scope } }
  const form = { grant_type: 'client_credentials', scope }
  const id = settings.read('sasl.oauthbearer.client.credentials.client.id') ?? options.get('clientId')?.trim()
  if (!settings.read('sasl.oauthbearer.assertion.file') && !settings.read('sasl.oauthbearer.assertion.claim.iss')) {
    const secret =
      settings.read('sasl.oauthbearer.client.credentials.client.secret') ?? options.get('clientSecret')?.trim()
    if (id && secret) {
      const encodes = settings.read('sasl.oauthbearer.header.urlencode')
      const authorization = basicAuthorization(id, secret, encodes)
      return { authorization, form: { ...form, scope: encodes ? scope : decodedScope(scope) } }
    }
    if (!settings.read('sasl.oauthbearer.assertion.private.key.file')) {
      refuseUnknownClass(settings)
      throw settings.invalid(URL_KEY, 'an endpoint needs a client id and a client secret, or an assertion')
    }
  }
  return {
    form: {
      ...form,
      client_id: id,
      client_assertion_type: JWT_ASSERTION_TYPE,
      client_assertion: assertionsOf(settings),
    },
  }
}

/** Undefined unless the settings are written for Strimzi's handler. */
function strimziOf(settings: Settings, options: JaasOptions): SaslMechanism | undefined {
  const hasOptions = withPrefix(options, 'oauth.').length > 0
  const isNamed = namesClass(settings, HANDLER_KEY, STRIMZI_HANDLER)
  const suitsKafka = (): boolean => settings.read(URL_KEY) !== null || withPrefix(options, 'unsecuredLogin').length > 0
  // Strimzi's handler or its options alone are enough, unless Kafka's own settings say where tokens come from.
  const isStrimzi = (isNamed && hasOptions) || ((isNamed || hasOptions) && !suitsKafka())
  if (!isStrimzi) return undefined
  const login = new StrimziLogin(settings, options, isNamed ? process.env : {})
  const { accessToken: token, extensions } = login
  return token ? oauthBearer({ token, extensions }) : fromEndpoint(settings, login.endpoint, extensions)
}

export function oauthBearerOf(settings: Settings, options: JaasOptions): SaslMechanism {
  const strimzi = strimziOf(settings, options)
  if (strimzi !== undefined) return strimzi
  // Kafka's own classes count as used, since the code below does their work.
  namesClass(settings, HANDLER_KEY, ...KAFKA_HANDLERS.map(inKafka))
  namesClass(settings, RETRIEVER_KEY, ...KAFKA_RETRIEVERS.map(inKafka))
  const extensions = Object.fromEntries([
    ...withPrefix(options, 'extension_'),
    ...withPrefix(options, 'unsecuredLoginExtension_'),
  ])
  const location = settings.read(URL_KEY)
  if (location === null) return oauthBearer({ token: unsignedTokens(settings, options), extensions })
  const url = new URL(location)
  if (url.protocol === 'file:') return oauthBearer({ token: () => readTokenFile(URL_KEY, url), extensions })
  const tlsOptions = [...options].filter(([name]) => name.startsWith('ssl.'))
  return fromEndpoint(settings, { url, grant: grantOf(settings, options), tlsOptions }, extensions)
}
