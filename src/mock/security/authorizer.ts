import { checkArray, checkBoolean, checkKeys, checkText, refuse } from '../../codec/values.js'
import { ACL_OPERATIONS, ACL_PATTERN_TYPES, ACL_PERMISSION_TYPES, ACL_RESOURCE_TYPES } from '../../facts/enums.js'
import { createAcls, type Acl } from '../../req/acls.js'
import { CreateAcls } from '../../schemas/codecs/CreateAcls.js'
import { orInvalid, type CheckCap } from '../refusal.js'
import { coversHost } from './acl-hosts.js'
import { Acls, CLUSTER_NAME, type AclBinding } from './acls.js'

export interface MockAclOptions {
  /** Principals that may do anything, such as `'User:admin'`. A client that has not authenticated is `'User:ANONYMOUS'`. */
  superUsers?: readonly string[]
  /** Whether a resource that no ACL covers is open to all. The default is false. */
  allowEveryoneIfNoAclFound?: boolean
  /** The ACLs at the start, as `req.createAcls` takes them. */
  entries?: readonly Acl[]
}

export type Operation = Exclude<keyof typeof ACL_OPERATIONS, 'any' | 'all'>
export type ResourceType = 'topic' | 'group' | 'cluster' | 'transactional_id'

export interface Client {
  principal: string | undefined
  /** With a slash before it. */
  clientHost: string
}

export const userOf = ({ principal }: Pick<Client, 'principal'>): string => principal ?? 'ANONYMOUS'

/** To allow any of the others allows the key too. To deny one does not deny it. */
const IMPLIED_BY: Partial<Record<Operation, readonly number[]>> = {
  describe: [ACL_OPERATIONS.read, ACL_OPERATIONS.write, ACL_OPERATIONS.delete, ACL_OPERATIONS.alter],
  describe_configs: [ACL_OPERATIONS.alter_configs],
}

function appliesTo({ principal, host }: AclBinding, client: Client): boolean {
  return (
    (principal === `User:${userOf(client)}` || principal === 'User:*') && coversHost(host, client.clientHost.slice(1))
  )
}

/** Decides as Kafka's `StandardAuthorizer` does. */
export class Authorizer {
  readonly acls: Acls
  readonly isEnforcing: boolean
  readonly #superUsers: ReadonlySet<string>
  readonly #allowsIfNoAcl: boolean

  constructor(options: MockAclOptions | undefined, checkCap: CheckCap) {
    this.acls = new Acls(checkCap)
    this.isEnforcing = options !== undefined
    const known = ['superUsers', 'allowEveryoneIfNoAclFound', 'entries'] as const
    const given = checkKeys('acls', options === undefined ? {} : options, known)
    const { superUsers = [], allowEveryoneIfNoAclFound = false, entries = [] } = given
    for (const name of checkArray('acls.superUsers', superUsers)) {
      if (!checkText('acls.superUsers', name).startsWith('User:'))
        refuse('acls.superUsers', name, "a principal such as 'User:admin'")
    }
    this.#superUsers = new Set(superUsers)
    this.#allowsIfNoAcl = checkBoolean('acls.allowEveryoneIfNoAclFound', allowEveryoneIfNoAclFound)
    if (checkArray('acls.entries', entries).length === 0) return
    createAcls(CreateAcls.maxVersion, entries).body.creations.forEach(({ resourcePatternType, ...acl }, index) =>
      orInvalid(`acls.entries[${index}]`, () => this.acls.add({ ...acl, patternType: resourcePatternType })),
    )
  }

  allowsAll(client: Client): boolean {
    return !this.isEnforcing || this.#superUsers.has(`User:${userOf(client)}`)
  }

  allows(client: Client, operation: Operation, type: ResourceType, name = CLUSTER_NAME): boolean {
    if (this.allowsAll(client)) return true
    const covering = this.acls.covering(ACL_RESOURCE_TYPES[type], name)
    if (covering.length === 0) return this.#allowsIfNoAcl
    const own = covering.filter((acl) => appliesTo(acl, client))
    const has = (permissionType: number, implying: readonly number[] = []): boolean => {
      const operations = [ACL_OPERATIONS.all, ACL_OPERATIONS[operation], ...implying]
      return own.some((acl) => acl.permissionType === permissionType && operations.includes(acl.operation))
    }
    return !has(ACL_PERMISSION_TYPES.deny) && has(ACL_PERMISSION_TYPES.allow, IMPLIED_BY[operation])
  }

  /** Whether there could be a topic that the client may write to. */
  allowsSomeWrite(client: Client): boolean {
    // No topic has this character, so only wider patterns cover a name that ends in it.
    const unnamed = '\0'
    const names = this.acls.all
      .filter((acl) => acl.resourceType === ACL_RESOURCE_TYPES.topic && appliesTo(acl, client))
      .map(
        ({ resourceName, patternType }) => resourceName + (patternType === ACL_PATTERN_TYPES.prefixed ? unnamed : ''),
      )
    return [unnamed, ...names].some((name) => this.allows(client, 'write', 'topic', name))
  }
}
