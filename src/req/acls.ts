import { invalidValue } from '../codec/errors.js'
import { checkKeys } from '../codec/values.js'
import { make, type KafkaRequest } from '../frame/request.js'
import { CreateAcls } from '../schemas/codecs/CreateAcls.js'
import { DeleteAcls, type DeleteAclsRequestDeleteAclsFilter } from '../schemas/codecs/DeleteAcls.js'
import { DescribeAcls } from '../schemas/codecs/DescribeAcls.js'
import { mapEntries, required, wireNumber, type Word } from './arguments.js'
import { choose, type VersionChoice, type VersionChooser } from './version-choice.js'

/** In a filter, this matches every value of any of the enums below. */
export const ACL_ANY = 1
export const ACL_PATTERN_MATCH = 2
export const RESOURCE_TYPES = {
  topic: 2,
  group: 3,
  cluster: 4,
  transactional_id: 5,
  delegation_token: 6,
  user: 7,
} as const
export const PATTERN_TYPES = { literal: 3, prefixed: 4 } as const
export const PERMISSION_TYPES = { deny: 2, allow: 3 } as const
export const OPERATIONS = {
  all: 2,
  read: 3,
  write: 4,
  create: 5,
  delete: 6,
  alter: 7,
  describe: 8,
  cluster_action: 9,
  describe_configs: 10,
  alter_configs: 11,
  idempotent_write: 12,
  create_tokens: 13,
  describe_tokens: 14,
  two_phase_commit: 15,
} as const

export interface Acl {
  resourceType: Word<typeof RESOURCE_TYPES>
  /** `'*'` stands for all. The cluster's name is `'kafka-cluster'`. */
  resourceName: string
  /** The default is `'literal'`. */
  patternType?: Word<typeof PATTERN_TYPES>
  /** Such as `'User:alice'`. */
  principal: string
  /** The default is `'*'`. */
  host?: string
  operation: Word<typeof OPERATIONS>
  /** The default is `'allow'`. */
  permissionType?: Word<typeof PERMISSION_TYPES>
}

/** What is left out matches any. At v0 only literal patterns are seen. */
export interface AclFilter {
  resourceType?: Acl['resourceType'] | 'any' | 1
  resourceName?: string | null
  /** `'match'` finds every pattern that covers the name, wildcards and prefixes too. */
  patternType?: Acl['patternType'] | 'any' | 1 | 'match' | 2
  principal?: string | null
  host?: string | null
  operation?: Acl['operation'] | 'any' | 1
  permissionType?: Acl['permissionType'] | 'any' | 1
}

const KEYS = [
  'resourceType',
  'resourceName',
  'patternType',
  'principal',
  'host',
  'operation',
  'permissionType',
] as const

function narrow(chooser: VersionChooser, resourceType: number, patternType: number | undefined): void {
  const isLiteral = patternType === undefined || patternType === PATTERN_TYPES.literal
  chooser
    .from(1, 'patternType', !isLiteral, 'a pattern that is not literal')
    .from(3, 'resourceType', resourceType === RESOURCE_TYPES.user, 'user')
}

/** Narrows `chooser`, and gives the filter for the version that it then picks. */
function filterOf(chooser: VersionChooser, filter: AclFilter): (version: number) => DeleteAclsRequestDeleteAclsFilter {
  const {
    resourceType = ACL_ANY,
    resourceName = null,
    principal = null,
    host = null,
    operation = ACL_ANY,
    permissionType = ACL_ANY,
  } = filter
  const patternTypes = { any: ACL_ANY, match: ACL_PATTERN_MATCH, ...PATTERN_TYPES }
  const patternType =
    filter.patternType === undefined ? undefined : wireNumber('patternType', patternTypes, filter.patternType)
  const fields = {
    resourceTypeFilter: wireNumber('resourceType', { any: ACL_ANY, ...RESOURCE_TYPES }, resourceType),
    resourceNameFilter: resourceName,
    principalFilter: principal,
    hostFilter: host,
    operation: wireNumber('operation', { any: ACL_ANY, ...OPERATIONS }, operation),
    permissionType: wireNumber('permissionType', { any: ACL_ANY, ...PERMISSION_TYPES }, permissionType),
  }
  narrow(chooser, fields.resourceTypeFilter, patternType)
  return (version) => ({
    ...fields,
    patternTypeFilter: patternType ?? (version === 0 ? PATTERN_TYPES.literal : ACL_ANY),
  })
}

/** Lists the ACLs that match a filter. Goes to any broker. */
export function describeAcls(versions: VersionChoice, filter: AclFilter = {}): KafkaRequest<typeof DescribeAcls> {
  const chooser = choose(DescribeAcls, versions)
  const filterAt = filterOf(chooser, checkKeys('filter', filter, KEYS))
  const version = chooser.pick()
  return make(DescribeAcls, version, filterAt(version))
}

/** Goes to any broker. The results come in the order of `acls`. */
export function createAcls(versions: VersionChoice, acls: readonly Acl[]): KafkaRequest<typeof CreateAcls> {
  const chooser = choose(CreateAcls, versions)
  const creations = mapEntries('acls', acls, KEYS, (acl) => {
    const { patternType = 'literal', host = '*', permissionType = 'allow' } = acl
    return {
      resourceType: wireNumber('resourceType', RESOURCE_TYPES, acl.resourceType),
      resourceName: required('resourceName', acl.resourceName),
      resourcePatternType: wireNumber('patternType', PATTERN_TYPES, patternType),
      principal: required('principal', acl.principal),
      host,
      operation: wireNumber('operation', OPERATIONS, acl.operation),
      permissionType: wireNumber('permissionType', PERMISSION_TYPES, permissionType),
    }
  })
  for (const { resourceType, resourcePatternType } of creations) narrow(chooser, resourceType, resourcePatternType)
  return make(CreateAcls, chooser.pick(), { creations })
}

/**
 * Deletes the ACLs that match any of the filters. Goes to any broker. A filter throws if it is empty, or has a key that
 * is null or undefined, since a lookup that found nothing would then delete too much. `{ resourceType: 'any' }` deletes all.
 */
export function deleteAcls(versions: VersionChoice, filters: readonly AclFilter[]): KafkaRequest<typeof DeleteAcls> {
  const chooser = choose(DeleteAcls, versions)
  const filtersAt = mapEntries('filters', filters, KEYS, (filter) => {
    const given = KEYS.filter((key) => key in filter)
    if (given.length === 0)
      throw invalidValue('', "an empty filter would delete every ACL; pass { resourceType: 'any' } if that is meant")
    const lost = given.find((key) => filter[key] == null)
    if (lost) throw invalidValue(lost, `is ${filter[lost]}, which would match any; leave it out if that is meant`)
    return filterOf(chooser, filter)
  })
  const version = chooser.pick()
  return make(DeleteAcls, version, { filters: filtersAt.map((filterAt) => filterAt(version)) })
}
