import { ACL_OPERATIONS, ACL_PATTERN_TYPES, ACL_PERMISSION_TYPES, ACL_RESOURCE_TYPES } from '../../facts/enums.js'
import type { DeleteAclsRequest } from '../../schemas/codecs/DeleteAcls.js'
import { isOneOf } from '../collections.js'
import { checkRequest, type CheckCap } from '../refusal.js'
import { isValidHost } from './acl-hosts.js'

export interface AclBinding {
  resourceType: number
  resourceName: string
  patternType: number
  principal: string
  host: string
  operation: number
  permissionType: number
}

export type AclBindingFilter = DeleteAclsRequest['filters'][number]

export const CLUSTER_NAME = 'kafka-cluster'
export const WILDCARD = '*'
const MAX_ACLS = 100_000

const patternKey = (resourceType: number, patternType: number, name: string): string =>
  `${resourceType} ${patternType} ${name}`
const entryKey = ({ operation, permissionType, host, principal }: AclBinding): string =>
  JSON.stringify([operation, permissionType, host, principal])

function checkBinding(acl: AclBinding): void {
  checkRequest(isOneOf(ACL_RESOURCE_TYPES, acl.resourceType), 'an ACL needs a resource type')
  checkRequest(isOneOf(ACL_PATTERN_TYPES, acl.patternType), 'an ACL is literal or prefixed')
  checkRequest(isOneOf(ACL_OPERATIONS, acl.operation), 'an ACL needs an operation')
  checkRequest(isOneOf(ACL_PERMISSION_TYPES, acl.permissionType), 'an ACL allows or denies')
  checkRequest(acl.resourceName !== '', 'an ACL needs a resource name')
  const isCluster = acl.resourceType === ACL_RESOURCE_TYPES.cluster
  checkRequest(!isCluster || acl.resourceName === CLUSTER_NAME, `the cluster's name is ${CLUSTER_NAME}`)
  checkRequest(acl.principal.includes(':'), 'a principal has a type, as in User:alice')
  checkRequest(isValidHost(acl.host), 'a host is *, an address or a CIDR range')
}

function matchesName(acl: AclBinding, { resourceNameFilter: name, patternTypeFilter }: AclBindingFilter): boolean {
  if (name === null || name === acl.resourceName) return true
  if (patternTypeFilter !== ACL_PATTERN_TYPES.match) return false
  return acl.patternType === ACL_PATTERN_TYPES.literal
    ? acl.resourceName === WILDCARD
    : name.startsWith(acl.resourceName)
}

function matches(acl: AclBinding, filter: AclBindingFilter): boolean {
  return (
    [ACL_RESOURCE_TYPES.any, acl.resourceType].includes(filter.resourceTypeFilter) &&
    [ACL_PATTERN_TYPES.any, ACL_PATTERN_TYPES.match, acl.patternType].includes(filter.patternTypeFilter) &&
    [ACL_OPERATIONS.any, acl.operation].includes(filter.operation) &&
    [ACL_PERMISSION_TYPES.any, acl.permissionType].includes(filter.permissionType) &&
    [null, acl.principal].includes(filter.principalFilter) &&
    [null, acl.host].includes(filter.hostFilter) &&
    matchesName(acl, filter)
  )
}

/** The cluster's ACLs, by their resource patterns. */
export class Acls {
  readonly #byPattern = new Map<string, Map<string, AclBinding>>()
  readonly #prefixLengths = new Set<number>()
  readonly #checkCap: CheckCap
  #count = 0

  constructor(checkCap: CheckCap) {
    this.#checkCap = checkCap
  }

  get all(): AclBinding[] {
    return [...this.#byPattern.values()].flatMap((entries) => [...entries.values()])
  }

  add(acl: AclBinding): void {
    checkBinding(acl)
    const key = patternKey(acl.resourceType, acl.patternType, acl.resourceName)
    const entries = this.#byPattern.get(key) ?? new Map<string, AclBinding>()
    if (entries.has(entryKey(acl))) return
    this.#checkCap(this.#count >= MAX_ACLS, `${MAX_ACLS} ACLs`)
    this.#count++
    this.#byPattern.set(key, entries.set(entryKey(acl), acl))
    if (acl.patternType === ACL_PATTERN_TYPES.prefixed) this.#prefixLengths.add(acl.resourceName.length)
  }

  delete(acl: AclBinding): void {
    const key = patternKey(acl.resourceType, acl.patternType, acl.resourceName)
    const entries = this.#byPattern.get(key)
    if (entries?.delete(entryKey(acl))) this.#count--
    if (entries?.size === 0) this.#byPattern.delete(key)
  }

  find(filter: AclBindingFilter, onCandidates?: (count: number) => void): AclBinding[] {
    const { resourceTypeFilter: type, resourceNameFilter: name } = filter
    const candidates = type === ACL_RESOURCE_TYPES.any || name === null ? this.all : this.covering(type, name)
    onCandidates?.(candidates.length)
    return candidates.filter((acl) => matches(acl, filter))
  }

  /** Those whose patterns cover a resource. */
  covering(resourceType: number, name: string): AclBinding[] {
    const keys = new Set(
      [name, WILDCARD].map((literal) => patternKey(resourceType, ACL_PATTERN_TYPES.literal, literal)),
    )
    for (const length of this.#prefixLengths)
      keys.add(patternKey(resourceType, ACL_PATTERN_TYPES.prefixed, name.slice(0, length)))
    return [...keys].flatMap((key) => [...(this.#byPattern.get(key)?.values() ?? [])])
  }
}
