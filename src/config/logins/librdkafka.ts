// librdkafka's credentials as the options of `sasl.jaas.config`, which is where the mechanisms look for them.

import type { ConfigValues } from '../settings/config-values.js'
import { disagreement, missingSetting } from '../settings/errors.js'
import { parseJaas } from './jaas.js'
import type { Key } from '../settings/known-keys.js'
import { JWT_BEARER_GRANT } from '../settings/librdkafka.js'
import { trustAmong } from '../tls/trust.js'

type Option = [name: string, value: string, from: Key]

const JAAS = 'sasl.jaas.config'
const URL_KEY = 'sasl.oauthbearer.token.endpoint.url'
const UNSIGNED = 'enable.sasl.oauthbearer.unsecure.jwt'
const CLAIMS = 'sasl.oauthbearer.config'
const CLAIM_SETTINGS = /^(principal|principalClaimName|scope|scopeClaimName|lifeSeconds|extension_.+)$/s

function optionFrom(settings: ConfigValues, name: string, key: Key): Option[] {
  const value = settings.read(key)
  return value ? [[name, String(value), key]] : []
}

function pairsIn(settings: ConfigValues, key: Key, separator: RegExp): [string, string][] {
  const items = String(settings.read(key) ?? '').split(separator)
  return items
    .map((item) => item.replaceAll('\\,', ',').trim())
    .filter((item) => item !== '')
    .map((item) => {
      const at = item.indexOf('=')
      if (at < 1) throw settings.refuse(key, 'each item must be name=value')
      return [item.slice(0, at), item.slice(at + 1)]
    })
}

function passwordOptions(settings: ConfigValues, mechanism: string): Option[] {
  const missing = (['sasl.username', 'sasl.password'] as const).find((key) => !settings.read(key))
  if (missing && !settings.has(JAAS)) throw missingSetting(missing, `${mechanism} needs a user name and a password`)
  return [...optionFrom(settings, 'username', 'sasl.username'), ...optionFrom(settings, 'password', 'sasl.password')]
}

function unsignedOptions(settings: ConfigValues): Option[] {
  const pairs = pairsIn(settings, CLAIMS, / /)
  if (!pairs.every(([name]) => CLAIM_SETTINGS.test(name)))
    throw settings.refuse(CLAIMS, 'it takes only principal, scope, their claim names, lifeSeconds and extension_NAME')
  const given = Object.fromEntries(pairs)
  const { principal, principalClaimName = 'sub', scope, scopeClaimName = 'scope', lifeSeconds } = given
  if (!principal) throw settings.refuse(CLAIMS, 'an unsigned token needs principal=NAME')
  const options = [
    [`unsecuredLoginStringClaim_${principalClaimName}`, principal],
    // In JAAS a list starts with its separator.
    [`unsecuredLoginListClaim_${scopeClaimName}`, scope && `,${scope}`],
    ['unsecuredLoginLifetimeSeconds', lifeSeconds],
    ...pairs.filter(([name]) => name.startsWith('extension_')),
  ]
  return options.filter(([, value]) => value).map(([name, value]) => [name, value, CLAIMS])
}

function endpointTrust(settings: ConfigValues): Option[] {
  if (!/^https:/i.test(settings.read(URL_KEY)!)) return []
  const keys = ['https.ca.location', 'https.ca.pem'] as const
  const ca = trustAmong(settings, keys)
  return ca ? [['ssl.ca.pem', ca.join(''), keys.find((key) => settings.has(key))!]] : []
}

function endpointOptions(settings: ConfigValues): Option[] {
  const [grantKey, retrieverKey] = ['sasl.oauthbearer.grant.type', 'sasl.oauthbearer.jwt.retriever.class'] as const
  const grant = settings.read(grantKey)
  if (grant !== null) {
    const isJwtBearer = grant.toLowerCase() === JWT_BEARER_GRANT
    if (settings.has(retrieverKey)) {
      if (settings.read(retrieverKey).endsWith('.JwtBearerJwtRetriever') !== isJwtBearer)
        throw disagreement(grantKey, retrieverKey)
    } else if (isJwtBearer) {
      settings.derive(retrieverKey, 'org.apache.kafka.common.security.oauthbearer.JwtBearerJwtRetriever', [grantKey])
    }
  }
  const extensions = 'sasl.oauthbearer.extensions'
  return [
    ...pairsIn(settings, extensions, /(?<!\\),/).map(([name, value]): Option => [
      `extension_${name}`,
      value,
      extensions,
    ]),
    ...endpointTrust(settings),
  ]
}

function oauthOptions(settings: ConfigValues): Option[] {
  const method = settings.read('sasl.oauthbearer.method')?.toLowerCase()
  const isUnsigned = settings.read(UNSIGNED)
  if (settings.has(URL_KEY)) {
    if (isUnsigned) throw settings.refuse(UNSIGNED, `tokens are either unsigned or from ${URL_KEY}`)
    if (method === 'default') throw settings.refuse('sasl.oauthbearer.method', `${URL_KEY} needs the method oidc`)
    return endpointOptions(settings)
  }
  if (method === 'oidc') throw missingSetting(URL_KEY, 'the method oidc gets its tokens there')
  if (isUnsigned) return unsignedOptions(settings)
  if (!settings.has(JAAS)) throw missingSetting(URL_KEY, `OAUTHBEARER needs it, or ${UNSIGNED}=true`)
  if (isUnsigned === false && settings.read(JAAS)!.includes('unsecuredLogin')) throw disagreement(UNSIGNED, JAAS)
  return []
}

/** Java also takes these two as JAAS options. */
function refuseOtherClient(settings: ConfigValues, jaasOptions: ReadonlyMap<string, string>): void {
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

const quoted = (text: string): string =>
  `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n').replaceAll('\r', '\\r')}"`

export function translateLogin(settings: ConfigValues): void {
  if (!settings.has('sasl.mechanism'))
    throw missingSetting('sasl.mechanism', 'SASL needs one, such as PLAIN, since Kerberos is not supported')
  const mechanism = settings.read('sasl.mechanism').toUpperCase()
  if (mechanism === 'GSSAPI') throw settings.refuse('sasl.mechanism', 'Kerberos is not supported')
  if (!settings.isLibrdkafka || !/^(PLAIN|SCRAM-SHA-(256|512)|OAUTHBEARER)$/.test(mechanism)) return
  const added = mechanism === 'OAUTHBEARER' ? oauthOptions(settings) : passwordOptions(settings, mechanism)
  const { module, options } = parseJaas(settings.read(JAAS) || 'librdkafka required;')
  refuseOtherClient(settings, options)
  for (const [name, value, from] of added) if ((options.get(name) ?? value) !== value) throw disagreement(from, JAAS)
  const all = [...options, ...added].map(([name, value]) => `${quoted(name)}=${quoted(value)}`)
  const sources = added.map(([, , from]) => from)
  settings.derive(JAAS, `${quoted(module)} required ${all.join(' ')};`, sources)
}
