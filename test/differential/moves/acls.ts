import { req } from 'kafka-wire'
import * as schemas from 'kafka-wire/schemas'
import { PASSWORD, afterMetadata } from '../side.js'

const { CreateAcls, DeleteAcls, DescribeAcls } = schemas
const [TOPIC, GROUP, CLUSTER, TRANSACTIONAL_ID] = [2, 3, 4, 5]
const [ANY, MATCH, LITERAL, PREFIXED] = [1, 2, 3, 4]
const [DENY, ALLOW] = [2, 3]
const OPERATIONS = {
  [TOPIC]: [2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 10, 11],
  [GROUP]: [2, 2, 3, 3, 6, 8, 10, 11],
  [CLUSTER]: [2, 5, 6, 7, 8, 9, 10, 11, 12],
  [TRANSACTIONAL_ID]: [2, 4, 4, 8, 15],
}
const HOSTS = [
  ...Array(12).fill('*'),
  '127.0.0.1',
  '127.0.0.1',
  '127.0.0.2',
  '127.0.0.0/8',
  '127.1.0.0/16',
  '::/0',
  '127.0.0.1/33',
]

function aclOf(random, world) {
  const resourceType = random.pick([TOPIC, TOPIC, TOPIC, GROUP, GROUP, CLUSTER, TRANSACTIONAL_ID])
  const short = random.pick({ [TOPIC]: ['a', 'a', 'b', 'c'], [GROUP]: ['g', 'h', 's'] }[resourceType] ?? ['t', 'x'])
  const [resourceName, patternType] =
    resourceType === CLUSTER
      ? ['kafka-cluster', LITERAL]
      : random.pick([
          [world.name(short), LITERAL],
          [world.name(short), LITERAL],
          [world.name(short), PREFIXED],
          [world.prefix, PREFIXED],
          ['*', LITERAL],
        ])
  return {
    resourceType,
    resourceName,
    patternType,
    principal: random.pick(['User:alice', 'User:alice', 'User:bob', 'User:*']),
    host: random.pick(HOSTS),
    operation: random.pick(OPERATIONS[resourceType]),
    permissionType: random.chance(0.15) ? DENY : ALLOW,
  }
}

function filterOf(random, world, looseness) {
  const acl = aclOf(random, world)
  const or = (any, value) => (random.chance(looseness) ? any : value)
  return {
    resourceTypeFilter: or(ANY, acl.resourceType),
    resourceNameFilter: random.chance(0.4) ? null : acl.resourceName,
    patternTypeFilter: or(random.pick([ANY, MATCH]), acl.patternType),
    principalFilter: or(null, acl.principal),
    hostFilter: or(null, acl.host),
    operation: or(ANY, acl.operation),
    permissionType: or(ANY, acl.permissionType),
  }
}

export const area = {
  users: ['admin', 'alice', 'alice', 'bob'],
  get mock() {
    return {
      acls: { superUsers: ['User:admin'] },
      sasl: { users: { admin: PASSWORD, alice: PASSWORD, bob: PASSWORD }, mechanisms: ['PLAIN'] },
    }
  },
  borrows: Object.values(schemas),
  moves: [
    {
      api: CreateAcls,
      weight: 20,
      body: (random, world) => ({
        creations: random
          .list(1 + random.below(8), () => aclOf(random, world))
          .map((acl) => ({ ...acl, resourcePatternType: acl.patternType })),
      }),
      settle: afterMetadata,
    },
    { api: DescribeAcls, weight: 5, body: (random, world) => filterOf(random, world, 0.8) },
    {
      api: DeleteAcls,
      weight: 3,
      body: (random, world) => ({ filters: random.list(1 + random.below(2), () => filterOf(random, world, 0.6)) }),
      settle: afterMetadata,
    },
  ],
  async cleanUp(side) {
    await side.ok(req.deleteAcls(3, [{ resourceType: 'any' }]))
    await afterMetadata(side)
  },
}
