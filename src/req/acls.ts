import { invalidValue } from '../codec/errors.js'
import { checkKeys } from '../codec/values.js'
import { ACL_OPERATIONS, ACL_PATTERN_TYPES, ACL_PERMISSION_TYPES, ACL_RESOURCE_TYPES } from '../facts/enums.js'
import type { EnumTable, WordOrNumber } from '../facts/words.js'
import { make, type KafkaRequest } from '../frame/request.js'
import { CreateAcls } from '../schemas/codecs/CreateAcls.js'
import { DeleteAcls, type DeleteAclsRequestDeleteAclsFilter } from '../schemas/codecs/DeleteAcls.js'
import { DescribeAcls } from '../schemas/codecs/DescribeAcls.js'
import { mapEntries, required, wireNumberOrNewer } from './arguments.js'
import { choose, type VersionChoice, type VersionChooser } from './version-choice.js'

/** A word or number of `Table` that an ACL can have. The others are only for filters. */
export type OfAcl<Table extends EnumTable> = WordOrNumber<Omit<Table, 'any' | 'match'>>

export interface Acl {
  resourceType: OfAcl<typeof ACL_RESOURCE_TYPES>
  /** `'*'` stands for all. The cluster's name is `'kafka-cluster'`. */
  resourceName: string
  /** The default is `'literal'`. */
  patternType?: OfAcl<typeof ACL_PATTERN_TYPES>
  /** Such as `'User:alice'`. */
  principal: string
  /** The default is `'*'`. */
  host?: string
  operation: OfAcl<typeof ACL_OPERATIONS>
  /** The default is `'allow'`. */
  permissionType?: OfAcl<typeof ACL_PERMISSION_TYPES>
}

/** What is left out matches any. At v0 only literal patterns are seen. */
export interface AclFilter {
  resourceType?: WordOrNumber<typeof ACL_RESOURCE_TYPES>
  resourceName?: string | null
  /** `'match'` finds every pattern that covers the name, wildcards and prefixes too. */
  patternType?: WordOrNumber<typeof ACL_PATTERN_TYPES>
  principal?: string | null
  host?: string | null
  operation?: WordOrNumber<typeof ACL_OPERATIONS>
  permissionType?: WordOrNumber<typeof ACL_PERMISSION_TYPES>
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

export function isOnlyForFilters(word: string | number): boolean {
  return word === 'any' || word === 'match'
}

function aclNumber(path: string, table: EnumTable, word: string | number): number {
  const ofAcl = Object.entries(table).filter(([name]) => !isOnlyForFilters(name))
  return wireNumberOrNewer(path, Object.fromEntries(ofAcl), word)
}

function narrow(chooser: VersionChooser, resourceType: number, patternType: number | undefined): void {
  const isLiteral = patternType === undefined || patternType === ACL_PATTERN_TYPES.literal
  chooser
    .from(1, 'patternType', !isLiteral, 'a pattern that is not literal')
    .from(3, 'resourceType', resourceType === ACL_RESOURCE_TYPES.user, 'user')
}

/** Narrows `chooser`, and gives the filter for the version that it then picks. */
function filterOf(chooser: VersionChooser, filter: AclFilter): (version: number) => DeleteAclsRequestDeleteAclsFilter {
  const {
    resourceType = 'any',
    resourceName = null,
    principal = null,
    host = null,
    operation = 'any',
    permissionType = 'any',
  } = filter
  const patternType =
    filter.patternType === undefined
      ? undefined
      : wireNumberOrNewer('patternType', ACL_PATTERN_TYPES, filter.patternType)
  const fields = {
    resourceTypeFilter: wireNumberOrNewer('resourceType', ACL_RESOURCE_TYPES, resourceType),
    resourceNameFilter: resourceName,
    principalFilter: principal,
    hostFilter: host,
    operation: wireNumberOrNewer('operation', ACL_OPERATIONS, operation),
    permissionType: wireNumberOrNewer('permissionType', ACL_PERMISSION_TYPES, permissionType),
  }
  narrow(chooser, fields.resourceTypeFilter, patternType)
  return (version) => ({
    ...fields,
    patternTypeFilter: patternType ?? (version === 0 ? ACL_PATTERN_TYPES.literal : ACL_PATTERN_TYPES.any),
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
      resourceType: aclNumber('resourceType', ACL_RESOURCE_TYPES, acl.resourceType),
      resourceName: required('resourceName', acl.resourceName),
      resourcePatternType: aclNumber('patternType', ACL_PATTERN_TYPES, patternType),
      principal: required('principal', acl.principal),
      host,
      operation: aclNumber('operation', ACL_OPERATIONS, acl.operation),
      permissionType: aclNumber('permissionType', ACL_PERMISSION_TYPES, permissionType),
    }
  })
  for (const { resourceType, resourcePatternType } of creations) narrow(chooser, resourceType, resourcePatternType)
  return make(CreateAcls, chooser.pick(), { creations })
}

/**
 * Deletes the ACLs that match any of the filters. Goes to any broker. A filter throws if it is empty, or has a key that
 * is null or undefined, since a lookup that found nothing would then delete too much. `{ resourceType: 'any' }` deletes all.
 * What `rsp.acls` gave deletes just those ACLs, and an empty list deletes none.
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
