import { CONFIG_RESOURCE_TYPES, COORDINATOR_TYPES } from '../../../facts/enums.js'
import { FIRST_WITH_MANY_COORDINATORS } from '../../../req/coordinator.js'
import { ErrorCode, type ErrorName } from '../../../schemas/errors.js'
import { failsInController, flawFinder } from '../../configs/alter-configs.js'
import { FIRST_VERSION_WITH_SHARE_KEYS } from '../../logs/cluster.js'
import { checkReadable } from '../acl-admin.js'
import type { Operation, ResourceType } from '../authorizer.js'
import { needs, GuardedRequest, type Layer, type Step } from '../guarded-request.js'

const errorCode = ErrorCode.CLUSTER_AUTHORIZATION_FAILED

const CONFIG_OWNERS = new Map<number, ResourceType>([
  [CONFIG_RESOURCE_TYPES.topic, 'topic'],
  [CONFIG_RESOURCE_TYPES.group, 'group'],
  [CONFIG_RESOURCE_TYPES.broker, 'cluster'],
  [CONFIG_RESOURCE_TYPES.broker_logger, 'cluster'],
  [CONFIG_RESOURCE_TYPES.client_metrics, 'cluster'],
])

type Resource = { resourceType: number; resourceName: string }

function configDenial(
  asker: Pick<GuardedRequest, 'denial'>,
  operation: Operation,
  resource: Resource,
): ErrorName | undefined {
  const type = CONFIG_OWNERS.get(resource.resourceType)
  return type && asker.denial(operation, type, type === 'cluster' ? undefined : resource.resourceName)
}

const alterConfigs: Step<'AlterConfigs'> = (guarded) => {
  const { resources } = guarded.body
  const flawOf = flawFinder(resources)
  const errorOf = (resource: (typeof resources)[number]): ErrorName | undefined =>
    flawOf(resource) ? undefined : configDenial(guarded, 'alter_configs', resource)
  const fails = failsInController(resources.filter((resource) => !errorOf(resource)))
  return guarded.serveSome('resources', 'responses', (resource) =>
    fails && resource.resourceType !== CONFIG_RESOURCE_TYPES.broker ? undefined : errorOf(resource),
  )
}

function onAcls<Name extends 'DescribeAcls' | 'CreateAcls' | 'DeleteAcls'>(operation: Operation): Step<Name> {
  return (guarded) => {
    checkReadable(guarded.body as never)
    return needs<Name>(operation, 'cluster')(guarded)
  }
}

export const CLUSTER_RULES: Layer = {
  DescribeCluster: (guarded) => guarded.serve(),
  FindCoordinator(guarded) {
    const { keyType, key } = guarded.body
    if (
      keyType === COORDINATOR_TYPES.share &&
      guarded.call.version >= FIRST_VERSION_WITH_SHARE_KEYS &&
      guarded.body.coordinatorKeys.length > 0
    )
      return needs<'FindCoordinator'>('cluster_action', 'cluster')(guarded)
    if (keyType !== COORDINATOR_TYPES.group && keyType !== COORDINATOR_TYPES.transaction) return guarded.serve()
    const errorOf = (name: string): ErrorName | undefined =>
      guarded.denial('describe', keyType === COORDINATOR_TYPES.group ? 'group' : 'transactional_id', name)
    if (guarded.call.version >= FIRST_WITH_MANY_COORDINATORS)
      return guarded.serveSome('coordinatorKeys', 'coordinators', errorOf)
    const error = errorOf(key)
    return error ? guarded.refusal(error) : guarded.serve()
  },

  DescribeConfigs: (guarded) =>
    guarded.body.resources.every(({ resourceType }) => CONFIG_OWNERS.has(resourceType))
      ? guarded.serveSome('resources', 'results', (resource) => configDenial(guarded, 'describe_configs', resource))
      : guarded.serve(),
  AlterConfigs: alterConfigs,
  IncrementalAlterConfigs: alterConfigs as never,

  DescribeAcls: onAcls('describe'),
  CreateAcls: onAcls('alter'),
  DeleteAcls: onAcls('alter'),
  DescribeUserScramCredentials: (guarded) =>
    guarded.may('describe', 'cluster')
      ? guarded.serve()
      : { errorCode, results: guarded.body.users?.map(() => ({ errorCode })) },
  AlterUserScramCredentials(guarded) {
    if (guarded.may('alter', 'cluster')) return guarded.serve()
    const users = new Set([...guarded.body.deletions, ...guarded.body.upsertions].map(({ name }) => name))
    return { results: [...users].map((user) => ({ user, errorCode })) }
  },
  AlterPartitionReassignments: needs('alter', 'cluster'),
  AlterReplicaLogDirs: needs('alter', 'cluster'),
  UpdateFeatures: (guarded) => (guarded.may('alter', 'cluster') ? guarded.serve() : { errorCode }),
  DescribeQuorum: (guarded) => (guarded.may('describe', 'cluster') ? guarded.serve() : { errorCode }),
  ElectLeaders: needs('alter', 'cluster'),
  ListConfigResources: needs('describe_configs', 'cluster'),
  DescribeClientQuotas: (guarded) =>
    guarded.may('describe_configs', 'cluster') ? guarded.serve() : { errorCode, entries: null },
  DescribeLogDirs: (guarded) => (guarded.may('describe', 'cluster') ? guarded.serve() : { errorCode }),
  ListPartitionReassignments(guarded) {
    if (guarded.may('describe', 'cluster')) return guarded.serve()
    const topics = guarded.body.topics?.map(({ name, partitionIndexes }) => ({
      name,
      partitions: partitionIndexes.map((partitionIndex) => ({ partitionIndex })),
    }))
    return { errorCode, topics }
  },
  AlterClientQuotas: needs('alter_configs', 'cluster'),
}
