// Who the token of an OAUTHBEARER login stands for.

import type { Identity } from '../../server/sasl/acceptor.js'

/** For a listed token that names nobody. */
const BEARER_PRINCIPAL = 'bearer'

function jsonIn(part = ''): Record<string, unknown> {
  try {
    return Object(JSON.parse(Buffer.from(part, 'base64url').toString())) as Record<string, unknown>
  } catch {
    return {}
  }
}

function subjectOf({ sub }: Record<string, unknown>): string | undefined {
  return typeof sub === 'string' && sub.trim() !== '' ? sub : undefined
}

/** The test vouches for a token that it lists, so neither its signature nor its times are checked. */
export function principalOfListed(token: string): string {
  return subjectOf(jsonIn(token.split('.')[1])) ?? BEARER_PRINCIPAL
}

/** Checks a token as a broker does that has no validator of its own. The session ends when the token does. */
export function identityOfUnsigned(token: string): Identity | undefined {
  const [, header, payload] = /^([\w-]+)\.([\w-]+)\.$/.exec(token) ?? []
  const claims = jsonIn(payload)
  const [principal, nowMs] = [subjectOf(claims), Date.now()]
  const [issuedMs, expiresMs] = [claims.iat ?? 0, claims.exp].map((seconds) =>
    typeof seconds === 'number' ? 1000 * seconds : NaN,
  )
  if (jsonIn(header).alg !== 'none' || principal === undefined) return undefined
  return issuedMs <= nowMs && nowMs < expiresMs ? { principal, lifetimeMs: expiresMs - nowMs } : undefined
}
