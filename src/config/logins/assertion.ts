// The JWT that authenticates a client to a token endpoint (RFC 7523).

import { randomUUID, sign, type KeyObject } from 'node:crypto'
import { ConfigError } from '../settings/errors.js'
import { outsidePool } from '../settings/outside-pool.js'
import type { Settings } from '../settings/settings.js'
import { fileOf, privateKeyIn } from '../tls/pem.js'
import type { SecretSource } from './token-endpoint.js'
import { readTokenFile } from './token-file.js'

const PREFIX = 'sasl.oauthbearer.assertion'
const KEY_FILE = `${PREFIX}.private.key.file`
const TEMPLATE_FILE = `${PREFIX}.template.file`
const PASSPHRASE = `${PREFIX}.private.key.passphrase`

export const JWT_ASSERTION_TYPE = 'urn:ietf:params:oauth:client-assertion-type:jwt-bearer'

export function jwtPart(json: object): string {
  return outsidePool(() => Buffer.from(JSON.stringify(json))).toString('base64url')
}

function privateKeyOf(settings: Settings, algorithm: string): KeyObject {
  const key = privateKeyIn(settings, KEY_FILE, PASSPHRASE)
  const isP256 = key.asymmetricKeyDetails?.namedCurve === 'prime256v1'
  const fitting = key.asymmetricKeyType === 'rsa' ? 'RS256' : isP256 ? 'ES256' : undefined
  if (fitting === algorithm) return key
  throw settings.invalid(
    KEY_FILE,
    fitting ? `this key needs ${PREFIX}.algorithm=${fitting}` : 'the key must be RSA, or EC on the curve P-256',
  )
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

function templateOf(settings: Settings): { header?: object; payload?: object } {
  if (!settings.read(TEMPLATE_FILE)) return {}
  const bytes = fileOf(settings, TEMPLATE_FILE)
  let template: unknown
  try {
    template = JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes))
  } catch {
    throw settings.invalid(TEMPLATE_FILE, 'it is not JSON in UTF-8, which has no comments and no trailing commas')
  }
  if (isObject(template)) {
    const parts = [template.header, template.payload].filter((part) => part != null)
    if (parts.every(isObject) && (parts.length > 0 || Object.keys(template).length === 0)) return template
  }
  throw settings.invalid(
    TEMPLATE_FILE,
    'it must be an object that holds the objects header and payload, or one of them',
  )
}

/** As in Java, the template overrides the claims in the settings, and the times and the algorithm override both. */
function signAssertion(settings: Settings): string {
  const alg = settings.read(`${PREFIX}.algorithm`).toUpperCase()
  const [key, { header, payload }] = [privateKeyOf(settings, alg), templateOf(settings)]
  const now = Math.floor(Date.now() / 1000)
  const claims = {
    iss: settings.read(`${PREFIX}.claim.iss`) || undefined,
    sub: settings.read(`${PREFIX}.claim.sub`) || undefined,
    aud: settings.read(`${PREFIX}.claim.aud`) || undefined,
    ...payload,
    iat: now,
    exp: now + settings.read(`${PREFIX}.claim.exp.seconds`),
    nbf: now - settings.read(`${PREFIX}.claim.nbf.seconds`),
    ...(settings.read(`${PREFIX}.claim.jti.include`) && { jti: randomUUID() }),
  }
  const content = `${jwtPart({ ...header, alg, typ: 'JWT' })}.${jwtPart(claims)}`
  return `${content}.${sign('sha256', Buffer.from(content), { key, dsaEncoding: 'ieee-p1363' }).toString('base64url')}`
}

/** The returned function reads the files again for each assertion, so they can be replaced. */
export function assertionsOf(settings: Settings): SecretSource {
  const file = settings.read(`${PREFIX}.file`)
  if (file) return () => readTokenFile(`${PREFIX}.file`, file)
  if (!settings.read(KEY_FILE))
    throw new ConfigError(`Missing configuration '${KEY_FILE}' or '${PREFIX}.file', which an assertion needs`, KEY_FILE)
  const next = (): string => outsidePool(() => signAssertion(settings))
  // A wrong key or template is refused before any connection.
  next()
  return next
}
