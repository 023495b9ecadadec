// A broker serves these only with `delegation.token.secret.key` set, and only to a client that logged in with SASL or
// a certificate, and not with a token.

import { quote } from '../codec/describe.js'
import { invalidValue } from '../codec/errors.js'
import { checkBytes, checkKeys, checkObject, checkText, type Int64 } from '../codec/values.js'
import { make, type KafkaRequest } from '../frame/request.js'
import { CreateDelegationToken } from '../schemas/codecs/CreateDelegationToken.js'
import { DescribeDelegationToken } from '../schemas/codecs/DescribeDelegationToken.js'
import { ExpireDelegationToken } from '../schemas/codecs/ExpireDelegationToken.js'
import { RenewDelegationToken } from '../schemas/codecs/RenewDelegationToken.js'
import { mapList } from './arguments.js'
import { choose, type VersionChoice } from './version-choice.js'

export interface CreateDelegationTokenOptions {
  /** A principal, such as `'User:alice'`. The default is the one that sends the request. */
  owner?: string
  /** The principals that may renew and expire the token, beside its owner. */
  renewers?: readonly string[]
  /** The default and the limit is the broker's `delegation.token.max.lifetime.ms`. */
  maxLifetimeMs?: Int64
}

export interface RenewDelegationTokenOptions {
  /** Counted from now. The default is the broker's `delegation.token.expiry.time.ms`. */
  renewPeriodMs?: Int64
}

export interface ExpireDelegationTokenOptions {
  /** How long the token stays valid, counted from now. By default it is removed at once. */
  expiryTimePeriodMs?: Int64
}

/** The body of a CreateDelegationToken response is one, and so is each result of `rsp.delegationTokens`. */
export interface TokenHmac {
  /** The token's password. */
  hmac: Uint8Array
}

const NO_PERIOD = -1n

function principalOf(path: string, principal: string): { principalType: string; principalName: string } {
  const colon = checkText(path, principal).indexOf(':')
  // A broker takes an owner with an empty name for the sender.
  if (colon < 1 || colon === principal.length - 1)
    throw invalidValue(path, `${quote(principal)} is not a type and a name, such as 'User:alice'`)
  return { principalType: principal.slice(0, colon), principalName: principal.slice(colon + 1) }
}

function hmacOf(token: TokenHmac): Uint8Array {
  const hmac = checkBytes('token.hmac', checkObject('token', token).hmac)
  if (hmac.length === 0) throw invalidValue('token.hmac', 'is empty, as in a response with an error')
  return hmac
}

/**
 * Makes a token with which its owner can log in by SCRAM. Goes to any broker, on a connection that logged in with SASL
 * or a certificate, and not with a token. So do the other requests about tokens.
 */
export function createDelegationToken(
  versions: VersionChoice,
  options: CreateDelegationTokenOptions = {},
): KafkaRequest<typeof CreateDelegationToken> {
  checkKeys('options', options, ['owner', 'renewers', 'maxLifetimeMs'])
  const { renewers = [], maxLifetimeMs = NO_PERIOD } = options
  const owner = options.owner === undefined ? undefined : principalOf('owner', options.owner)
  const version = choose(CreateDelegationToken, versions)
    .from(3, 'owner', owner !== undefined)
    .pick()
  return make(CreateDelegationToken, version, {
    ownerPrincipalType: owner?.principalType,
    ownerPrincipalName: owner?.principalName,
    renewers: mapList('renewers', renewers, (renewer) => principalOf('', renewer)),
    maxLifetimeMs,
  })
}

/** Moves a token's expiry, at most to the end of its lifetime. Goes to any broker. */
export function renewDelegationToken(
  versions: VersionChoice,
  token: TokenHmac,
  options: RenewDelegationTokenOptions = {},
): KafkaRequest<typeof RenewDelegationToken> {
  const { renewPeriodMs = NO_PERIOD } = checkKeys('options', options, ['renewPeriodMs'])
  const version = choose(RenewDelegationToken, versions).pick()
  return make(RenewDelegationToken, version, { hmac: hmacOf(token), renewPeriodMs })
}

/** Ends a token, now or after a while. Goes to any broker. */
export function expireDelegationToken(
  versions: VersionChoice,
  token: TokenHmac,
  options: ExpireDelegationTokenOptions = {},
): KafkaRequest<typeof ExpireDelegationToken> {
  const { expiryTimePeriodMs = NO_PERIOD } = checkKeys('options', options, ['expiryTimePeriodMs'])
  const version = choose(ExpireDelegationToken, versions).pick()
  return make(ExpireDelegationToken, version, { hmac: hmacOf(token), expiryTimePeriodMs })
}

/** Lists the tokens that the sender may see, of all principals or of those that own or may renew them. Goes to any broker. */
export function describeDelegationToken(
  versions: VersionChoice,
  owners: readonly string[] | 'all',
): KafkaRequest<typeof DescribeDelegationToken> {
  return make(DescribeDelegationToken, choose(DescribeDelegationToken, versions).pick(), {
    owners: owners === 'all' ? null : mapList('owners', owners, (owner) => principalOf('', owner)),
  })
}
