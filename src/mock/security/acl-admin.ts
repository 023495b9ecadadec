import { KafkaWireError } from '../../codec/errors.js'
import { groupBy } from '../../codec/group-by.js'
import { ACL_OPERATIONS, ACL_PATTERN_TYPES, ACL_PERMISSION_TYPES, ACL_RESOURCE_TYPES } from '../../facts/enums.js'
import { CreateAcls, type CreateAclsRequest } from '../../schemas/codecs/CreateAcls.js'
import { DeleteAcls, type DeleteAclsRequest } from '../../schemas/codecs/DeleteAcls.js'
import { DescribeAcls, type DescribeAclsRequest } from '../../schemas/codecs/DescribeAcls.js'
import { isOneOf } from '../collections.js'
import { serves } from '../handler.js'
import { EMPTY_MESSAGE, attempt, refuseIf } from '../refusal.js'
import type { MockState } from '../state.js'
import type { AclBindingFilter, Acls } from './acls.js'

/** A resource type, a pattern type, an operation and a permission type. */
type Codes = readonly [number, number, number, number]

const UNKNOWN = 0
/** Looking at an ACL takes less time than answering with one. */
const ACLS_PER_ELEMENT = 8
const TABLES = [ACL_RESOURCE_TYPES, ACL_PATTERN_TYPES, ACL_OPERATIONS, ACL_PERMISSION_TYPES]

const isKnown = (codes: Codes): boolean => codes.every((code, index) => isOneOf(TABLES[index], code))
const isForFilters = (codes: Codes): boolean =>
  codes.some((code, index) => code === TABLES[index].any) || codes[1] === ACL_PATTERN_TYPES.match

function codesOf({ resourceTypeFilter, patternTypeFilter, operation, permissionType }: AclBindingFilter): Codes {
  return [resourceTypeFilter, patternTypeFilter, operation, permissionType]
}

function allCodesOf(body: CreateAclsRequest | DescribeAclsRequest | DeleteAclsRequest): Codes[] {
  if (!('creations' in body)) return ('filters' in body ? body.filters : [body]).map(codesOf)
  return body.creations.map((acl) => [acl.resourceType, acl.resourcePatternType, acl.operation, acl.permissionType])
}

/** Kafka fails to read such a request, and closes the connection, whoever sent it. */
export function checkReadable(body: Parameters<typeof allCodesOf>[0]): void {
  if (allCodesOf(body).some((codes) => codes.includes(UNKNOWN)))
    throw new KafkaWireError('INVALID_VALUE', 'a type, an operation or a permission of an ACL is 0, for unknown')
}

function aclsOf({ security: { authorizer } }: MockState): Acls {
  refuseIf(!authorizer.isEnforcing, 'SECURITY_DISABLED', 'the mock has no authorizer: start it with the option acls')
  return authorizer.acls
}

export const createAcls = serves(CreateAcls, [0, 3], (body, { state }) => {
  checkReadable(body)
  const acls = body.creations.map(({ resourcePatternType, ...acl }) => ({ ...acl, patternType: resourcePatternType }))
  refuseIf(state.security.authorizer.isEnforcing && allCodesOf(body).some(isForFilters), 'UNKNOWN_SERVER_ERROR')
  return {
    results: acls.map((acl) =>
      attempt(() => {
        aclsOf(state).add(acl)
        return EMPTY_MESSAGE
      }),
    ),
  }
})

export const describeAcls = serves(DescribeAcls, [0, 3], (filter, { state }) => {
  checkReadable(filter)
  const { acls, ...outcome } = attempt(() => ({ acls: aclsOf(state).find(filter) }))
  if (acls === undefined) return outcome
  const byPattern = groupBy(acls, (acl) => `${acl.resourceType} ${acl.patternType} ${acl.resourceName}`)
  return { resources: [...byPattern.values()].map((acls) => ({ ...acls[0], acls })) }
})

export const deleteAcls = serves(DeleteAcls, [0, 3], ({ filters }, { state, budget }) => {
  checkReadable({ filters })
  // Each filter sees the ACLs as they were before the request.
  const filterResults = filters.map((filter) =>
    budget.attempt(() => {
      const acls = aclsOf(state)
      refuseIf(!isKnown(codesOf(filter)), 'INVALID_REQUEST', 'the filter has an unknown code')
      const matching = acls.find(filter, (count) => budget.spend(count / ACLS_PER_ELEMENT))
      return { matchingAcls: matching.map((acl) => ({ ...acl, errorMessage: null })) }
    }),
  )
  for (const acl of filterResults.flatMap(({ matchingAcls = [] }) => matchingAcls)) aclsOf(state).delete(acl)
  return { filterResults }
})
