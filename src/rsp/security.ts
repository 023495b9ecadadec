// Readers of ACLs, quotas and credentials. What they give can go back into the builders that change those.

import { quote } from '../codec/describe.js'
import {
  ACL_OPERATIONS,
  ACL_PATTERN_TYPES,
  ACL_PERMISSION_TYPES,
  ACL_RESOURCE_TYPES,
  SCRAM_MECHANISMS,
} from '../facts/enums.js'
import { wordOf, type EnumTable, type WordOrNumber } from '../facts/words.js'
import type { BrokerError } from '../frame/broker-error.js'
import type { KafkaRequest } from '../frame/request.js'
import { isOnlyForFilters, type Acl, type OfAcl } from '../req/acls.js'
import { named } from '../req/arguments.js'
import type { QuotaEntity } from '../req/quotas.js'
import type { CreateDelegationToken, CreateDelegationTokenResponse } from '../schemas/codecs/CreateDelegationToken.js'
import type {
  DeleteAcls,
  DeleteAclsResponse,
  DeleteAclsResponseDeleteAclsMatchingAcl,
} from '../schemas/codecs/DeleteAcls.js'
import type { DescribeAcls, DescribeAclsResponse } from '../schemas/codecs/DescribeAcls.js'
import type { DescribeClientQuotas, DescribeClientQuotasResponse } from '../schemas/codecs/DescribeClientQuotas.js'
import type {
  DescribeDelegationToken,
  DescribeDelegationTokenResponse,
  DescribeDelegationTokenResponseDescribedDelegationToken,
} from '../schemas/codecs/DescribeDelegationToken.js'
import type {
  DescribeUserScramCredentials,
  DescribeUserScramCredentialsResponse,
} from '../schemas/codecs/DescribeUserScramCredentials.js'
import { errorOf, expectAnswers, expectExchange, throwIfFailed, unexpectedResponse } from './common.js'
import { check } from './errors.js'

export interface EntityQuotas {
  /** A null name is the default of its type. */
  entity: QuotaEntity
  quotas: Record<string, number>
}

export interface UserCredential {
  user: string
  error: BrokerError | null
  /** -1 with an error, as is `iterations`. */
  mechanism: WordOrNumber<typeof SCRAM_MECHANISMS>
  iterations: number
}

export interface DelegationToken {
  tokenId: string
  /** The token's password. It is not enumerable, so that logging a token does not print it. A spread leaves it out too. */
  hmac: Uint8Array
  /** Such as `'User:alice'`. */
  owner: string
  /** Who created it for the owner. Null below v3. */
  requester: string | null
  renewers: string[]
  issueTimestamp: bigint
  expiryTimestamp: bigint
  /** No renewal goes past this time. */
  maxTimestamp: bigint
}

function aclOf(
  apiName: string,
  listed: Omit<DeleteAclsResponseDeleteAclsMatchingAcl, 'errorCode' | 'errorMessage'>,
): Required<Acl> {
  function wordIn<Table extends EnumTable>(table: Table, number: number): OfAcl<Table> {
    const word = wordOf(table, number)
    if (!isOnlyForFilters(word)) return word as OfAcl<Table>
    // As a filter of `deleteAcls`, it would match other ACLs.
    throw unexpectedResponse(
      `${apiName}: an ACL of ${quote(listed.resourceName)} has '${word}', which only a filter can`,
    )
  }
  return {
    resourceType: wordIn(ACL_RESOURCE_TYPES, listed.resourceType),
    resourceName: listed.resourceName,
    patternType: wordIn(ACL_PATTERN_TYPES, listed.patternType),
    principal: listed.principal,
    host: listed.host,
    operation: wordIn(ACL_OPERATIONS, listed.operation),
    permissionType: wordIn(ACL_PERMISSION_TYPES, listed.permissionType),
  }
}

/**
 * Each ACL that DescribeAcls found, or that DeleteAcls deleted. Every field is set, so as a filter of `deleteAcls` an
 * entry matches only itself. Any error in the response is thrown, though other filters of a DeleteAcls may have been applied.
 */
export function acls(
  request: KafkaRequest<typeof DescribeAcls | typeof DeleteAcls>,
  body: DescribeAclsResponse | DeleteAclsResponse,
): Required<Acl>[] {
  expectExchange(request, body, 'DescribeAcls', 'DeleteAcls')
  const { apiName } = request
  if ('resources' in body) {
    throwIfFailed(apiName, body)
    return body.resources.flatMap(({ acls, ...resource }) => acls.map((acl) => aclOf(apiName, { ...resource, ...acl })))
  }
  check(request, body)
  const answered = body.filterResults.length
  if ('filters' in request.body && answered < request.body.filters.length)
    throw unexpectedResponse(`${apiName}: filters[${answered}] is not in the response`)
  return body.filterResults.flatMap(({ matchingAcls }) => matchingAcls.map((acl) => aclOf(apiName, acl)))
}

/** Each entity of a DescribeClientQuotas response, as `alterClientQuotas` takes it. An error of the response is thrown. */
export function quotas(
  request: KafkaRequest<typeof DescribeClientQuotas>,
  body: DescribeClientQuotasResponse,
): EntityQuotas[] {
  expectExchange(request, body, 'DescribeClientQuotas')
  throwIfFailed('DescribeClientQuotas', body)
  return (body.entries ?? []).map(({ entity, values }) => ({
    // A type from a newer broker is kept, since the rest of the entity would mean other clients.
    entity: Object.fromEntries(entity.map(({ entityType, entityName }) => [entityType, entityName])),
    quotas: Object.fromEntries(values.map(({ key, value }) => [key, value])),
  }))
}

/**
 * Each credential of each user, as the `deletions` of `alterUserScramCredentials` take it. A user with an error has one
 * entry: `RESOURCE_NOT_FOUND` means no credentials. An error of the whole response is thrown.
 */
export function scramCredentials(
  request: KafkaRequest<typeof DescribeUserScramCredentials>,
  body: DescribeUserScramCredentialsResponse,
): UserCredential[] {
  expectExchange(request, body, 'DescribeUserScramCredentials')
  const { apiName } = request
  throwIfFailed(apiName, body)
  const asked = (request.body.users ?? []).map(({ name }) => name)
  const answered = body.results.map(({ user }) => user)
  expectAnswers(apiName, asked, answered, named)
  return body.results.flatMap(({ user, errorCode, errorMessage, credentialInfos }) => {
    const error = errorOf(errorCode, `${apiName}: ${quote(user)}`, errorMessage)
    return (error ? [{ mechanism: -1, iterations: -1 }] : credentialInfos).map(({ mechanism, iterations }) => ({
      user,
      error,
      mechanism: wordOf(SCRAM_MECHANISMS, mechanism),
      iterations,
    }))
  })
}

function principalOf({ principalType, principalName }: { principalType: string; principalName: string }): string {
  return `${principalType}:${principalName}`
}

function tokenOf(listed: DescribeDelegationTokenResponseDescribedDelegationToken): DelegationToken {
  const { tokenRequesterPrincipalType: principalType, tokenRequesterPrincipalName: principalName } = listed
  const token = {
    tokenId: listed.tokenId,
    owner: principalOf(listed),
    requester: principalType === '' ? null : principalOf({ principalType, principalName }),
    renewers: listed.renewers.map(principalOf),
    issueTimestamp: listed.issueTimestamp,
    expiryTimestamp: listed.expiryTimestamp,
    maxTimestamp: listed.maxTimestamp,
  }
  return Object.defineProperty(token, 'hmac', { value: listed.hmac }) as DelegationToken
}

/** Each token of a DescribeDelegationToken response, or the one that CreateDelegationToken made. An error of the response is thrown. */
export function delegationTokens(
  request: KafkaRequest<typeof DescribeDelegationToken | typeof CreateDelegationToken>,
  body: DescribeDelegationTokenResponse | CreateDelegationTokenResponse,
): DelegationToken[] {
  expectExchange(request, body, 'DescribeDelegationToken', 'CreateDelegationToken')
  throwIfFailed(request.apiName, body)
  if ('tokens' in body) return body.tokens.map(tokenOf)
  const { issueTimestampMs: issueTimestamp, expiryTimestampMs: expiryTimestamp, maxTimestampMs: maxTimestamp } = body
  const renewers = 'renewers' in request.body ? request.body.renewers : []
  return [tokenOf({ ...body, renewers, issueTimestamp, expiryTimestamp, maxTimestamp })]
}
