// librdkafka's credentials as the options of `sasl.jaas.config`, which is where the mechanisms look for them.

import { disagreement, missingSetting } from '../settings/errors.js'
import { JWT_BEARER_GRANT, type Key } from '../settings/keys.js'
import type { Settings } from '../settings/settings.js'
import { trustAmong } from '../tls/trust.js'
import type { JaasOptions } from './jaas.js'

type Option = [name: string, value: string, from: Key]

const JAAS = 'sasl.jaas.config'
const URL_KEY = 'sasl.oauthbearer.token.endpoint.url'
const UNSIGNED = 'enable.sasl.oauthbearer.unsecure.jwt'
const CLAIMS = 'sasl.oauthbearer.config'
const CLAIM_SETTINGS = /^(principal|principalClaimName|scope|scopeClaimName|lifeSeconds|extension_.+)$/s

function pairsIn(settings: Settings, key: Key, separator: RegExp): [string, string][] {
  const items = String(settings.read(key) ?? '').split(separator)
  return items
    .map((item) => item.replaceAll('\\,', ',').trim())
    .filter((item) => item !== '')
    .map((item) => {
      const at = item.indexOf('=')
      if (at < 1) throw settings.invalid(key, 'each item must be name=value')
      return [item.slice(0, at), item.slice(at + 1)]
    })
}

function passwordOptions(settings: Settings, mechanism: string): Option[] {
  return (['username', 'password'] as const).flatMap((name): Option[] => {
    const key = `sasl.${name}` as const
    const value = settings.read(key)
    if (!value && !settings.has(JAAS)) throw missingSetting(key, `${mechanism} needs a user name and a password`)
    return value ? [[name, value, key]] : []
  })
}

function unsignedOptions(settings: Settings): Option[] {
  const pairs = pairsIn(settings, CLAIMS, / /)
  if (!pairs.every(([name]) => CLAIM_SETTINGS.test(name)))
    throw settings.invalid(CLAIMS, 'it takes only principal, scope, their claim names, lifeSeconds and extension_NAME')
  const given = Object.fromEntries(pairs)
  const { principal, principalClaimName = 'sub', scope, scopeClaimName = 'scope', lifeSeconds } = given
  if (!principal) throw settings.invalid(CLAIMS, 'an unsigned token needs principal=NAME')
  const options = [
    [`unsecuredLoginStringClaim_${principalClaimName}`, principal],
    // In JAAS a list starts with its separator.
    [`unsecuredLoginListClaim_${scopeClaimName}`, scope && `,${scope}`],
    ['unsecuredLoginLifetimeSeconds', lifeSeconds],
    ...pairs.filter(([name]) => name.startsWith('extension_')),
  ]
  return options.filter(([, value]) => value).map(([name, value]) => [name, value, CLAIMS])
}

function endpointTrust(settings: Settings): Option[] {
  if (!/^https:/i.test(settings.read(URL_KEY)!)) return []
  const keys = ['https.ca.location', 'https.ca.pem'] as const
  const ca = trustAmong(settings, keys)
  return ca ? [['ssl.ca.pem', ca.join(''), keys.find((key) => settings.has(key))!]] : []
}

function endpointOptions(settings: Settings): Option[] {
  const [grantKey, retrieverKey] = ['sasl.oauthbearer.grant.type', 'sasl.oauthbearer.jwt.retriever.class'] as const
  const grant = settings.read(grantKey)?.toLowerCase()
  if (grant !== undefined && settings.has(retrieverKey)) {
    if (settings.read(retrieverKey).endsWith('.JwtBearerJwtRetriever') !== (grant === JWT_BEARER_GRANT))
      throw disagreement(grantKey, retrieverKey)
  }
  const key = 'sasl.oauthbearer.extensions'
  const extensions = pairsIn(settings, key, /(?<!\\),/).map(([name, value]): Option => [
    `extension_${name}`,
    value,
    key,
  ])
  return [...extensions, ...endpointTrust(settings)]
}

function oauthOptions(settings: Settings): Option[] {
  const method = settings.read('sasl.oauthbearer.method')?.toLowerCase()
  const isUnsigned = settings.read(UNSIGNED)
  if (settings.has(URL_KEY)) {
    if (isUnsigned) throw settings.invalid(UNSIGNED, `tokens are either unsigned or from ${URL_KEY}`)
    if (method === 'default') throw settings.invalid('sasl.oauthbearer.method', `${URL_KEY} needs the method oidc`)
    return endpointOptions(settings)
  }
  if (method === 'oidc') throw missingSetting(URL_KEY, 'the method oidc gets its tokens there')
  if (isUnsigned) return unsignedOptions(settings)
  if (!settings.has(JAAS)) throw missingSetting(URL_KEY, `OAUTHBEARER needs it, or ${UNSIGNED}=true`)
  if (isUnsigned === false && settings.read(JAAS)!.includes('unsecuredLogin')) throw disagreement(UNSIGNED, JAAS)
  return []
}

/** Java also takes these two as JAAS options. */
function refuseConflictingClient(settings: Settings, jaasOptions: JaasOptions): void {
  const keys = {
    clientId: 'sasl.oauthbearer.client.credentials.client.id',
    clientSecret: 'sasl.oauthbearer.client.credentials.client.secret',
  } as const
  for (const [option, key] of Object.entries(keys)) {
    const name = settings.nameOf(key)
    if (name !== key && jaasOptions.has(option) && jaasOptions.get(option) !== settings.read(key))
      throw disagreement(name, JAAS)
  }
}

/** Adds librdkafka's credentials to the options of `sasl.jaas.config`. Where both give one, they must agree. */
export function withLibrdkafkaOptions(settings: Settings, mechanism: string, options: JaasOptions): JaasOptions {
  const added = mechanism === 'OAUTHBEARER' ? oauthOptions(settings) : passwordOptions(settings, mechanism)
  refuseConflictingClient(settings, options)
  for (const [name, value, from] of added) if ((options.get(name) ?? value) !== value) throw disagreement(from, JAAS)
  const sources = added.map(([, , from]) => from)
  settings.addSources(JAAS, sources)
  return new Map([...options, ...added.map(([name, value]) => [name, value] as const)])
}
