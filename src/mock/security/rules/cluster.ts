import { CONFIG_RESOURCE_TYPES } from '../../../req/configs.js'
import { KEY_TYPES } from '../../../req/coordinator.js'
import { AlterClientQuotas } from '../../../schemas/codecs/AlterClientQuotas.js'
import { AlterConfigs } from '../../../schemas/codecs/AlterConfigs.js'
import { AlterPartitionReassignments } from '../../../schemas/codecs/AlterPartitionReassignments.js'
import { AlterReplicaLogDirs } from '../../../schemas/codecs/AlterReplicaLogDirs.js'
import { AlterUserScramCredentials } from '../../../schemas/codecs/AlterUserScramCredentials.js'
import { CreateAcls } from '../../../schemas/codecs/CreateAcls.js'
import { DeleteAcls } from '../../../schemas/codecs/DeleteAcls.js'
import { DescribeAcls } from '../../../schemas/codecs/DescribeAcls.js'
import { DescribeClientQuotas } from '../../../schemas/codecs/DescribeClientQuotas.js'
import { DescribeCluster } from '../../../schemas/codecs/DescribeCluster.js'
import { DescribeConfigs } from '../../../schemas/codecs/DescribeConfigs.js'
import { DescribeLogDirs } from '../../../schemas/codecs/DescribeLogDirs.js'
import { DescribeUserScramCredentials } from '../../../schemas/codecs/DescribeUserScramCredentials.js'
import { ElectLeaders } from '../../../schemas/codecs/ElectLeaders.js'
import { FindCoordinator } from '../../../schemas/codecs/FindCoordinator.js'
import { IncrementalAlterConfigs } from '../../../schemas/codecs/IncrementalAlterConfigs.js'
import { ListConfigResources } from '../../../schemas/codecs/ListConfigResources.js'
import { ListPartitionReassignments } from '../../../schemas/codecs/ListPartitionReassignments.js'
import { ErrorCode, type ErrorName } from '../../../schemas/errors.js'
import { failsInController, flawFinder } from '../../configs/alter-configs.js'
import { checkReadable } from '../acl-admin.js'
import type { Operation, ResourceType } from '../authorizer.js'
import { around, type Layer } from '../guarded-request.js'
import { denial, needs } from './rule.js'

const errorCode = ErrorCode.CLUSTER_AUTHORIZATION_FAILED

const CONFIG_OWNERS = new Map<number, ResourceType>([
  [CONFIG_RESOURCE_TYPES.topic, 'topic'],
  [CONFIG_RESOURCE_TYPES.group, 'group'],
  [CONFIG_RESOURCE_TYPES.broker, 'cluster'],
  [CONFIG_RESOURCE_TYPES.broker_logger, 'cluster'],
  [CONFIG_RESOURCE_TYPES.client_metrics, 'cluster'],
])

function configDenial(
  asker: Parameters<typeof denial>[0],
  operation: Operation,
  { resourceType, resourceName }: { resourceType: number; resourceName: string },
): ErrorName | undefined {
  const type = CONFIG_OWNERS.get(resourceType)
  return type && denial(asker, operation, type, type === 'cluster' ? undefined : resourceName)
}

export const CLUSTER_RULES: readonly Layer[] = [
  around(DescribeCluster, (guarded) => guarded.serve()),
  around(FindCoordinator, (guarded) => {
    const { keyType, key } = guarded.body
    if (keyType === KEY_TYPES.share && guarded.call.version >= 6 && guarded.body.coordinatorKeys.length > 0)
      return needs<typeof FindCoordinator>('cluster_action', 'cluster')(guarded)
    if (keyType !== KEY_TYPES.group && keyType !== KEY_TYPES.transaction) return guarded.serve()
    const errorOf = (name: string): ErrorName | undefined =>
      denial(guarded, 'describe', keyType === KEY_TYPES.group ? 'group' : 'transactional_id', name)
    if (guarded.call.version >= 4) return guarded.serveSome('coordinatorKeys', 'coordinators', errorOf)
    const error = errorOf(key)
    return error ? guarded.refusal(error) : guarded.serve()
  }),

  around(DescribeConfigs, (guarded) =>
    guarded.body.resources.every(({ resourceType }) => CONFIG_OWNERS.has(resourceType))
      ? guarded.serveSome('resources', 'results', (resource) => configDenial(guarded, 'describe_configs', resource))
      : guarded.serve(),
  ),
  ...[AlterConfigs, IncrementalAlterConfigs].map((api) =>
    around(api as typeof AlterConfigs, (guarded) => {
      const { resources } = guarded.body
      const flawOf = flawFinder(resources)
      const errorOf = (resource: (typeof resources)[number]): ErrorName | undefined =>
        flawOf(resource) ? undefined : configDenial(guarded, 'alter_configs', resource)
      const fails = failsInController(resources.filter((resource) => !errorOf(resource)))
      return guarded.serveSome('resources', 'responses', (resource) =>
        fails && resource.resourceType !== CONFIG_RESOURCE_TYPES.broker ? undefined : errorOf(resource),
      )
    }),
  ),

  ...[DescribeAcls, CreateAcls, DeleteAcls].map((api) =>
    around(api as typeof CreateAcls, (guarded) => {
      checkReadable(guarded.body)
      return needs<typeof CreateAcls>(api === DescribeAcls ? 'describe' : 'alter', 'cluster')(guarded)
    }),
  ),
  around(DescribeUserScramCredentials, (guarded) =>
    guarded.may('describe', 'cluster')
      ? guarded.serve()
      : { errorCode, results: guarded.body.users?.map(() => ({ errorCode })) },
  ),
  around(AlterUserScramCredentials, (guarded) => {
    if (guarded.may('alter', 'cluster')) return guarded.serve()
    const users = new Set([...guarded.body.deletions, ...guarded.body.upsertions].map(({ name }) => name))
    return { results: [...users].map((user) => ({ user, errorCode })) }
  }),
  ...[AlterPartitionReassignments, AlterReplicaLogDirs, ElectLeaders].map((api) =>
    around(api, needs('alter', 'cluster')),
  ),
  around(ListConfigResources, needs('describe_configs', 'cluster')),
  around(DescribeClientQuotas, (guarded) =>
    guarded.may('describe_configs', 'cluster') ? guarded.serve() : { errorCode, entries: null },
  ),
  around(DescribeLogDirs, (guarded) => (guarded.may('describe', 'cluster') ? guarded.serve() : { errorCode })),
  around(ListPartitionReassignments, (guarded) => {
    if (guarded.may('describe', 'cluster')) return guarded.serve()
    const topics = guarded.body.topics?.map(({ name, partitionIndexes }) => ({
      name,
      partitions: partitionIndexes.map((partitionIndex) => ({ partitionIndex })),
    }))
    return { errorCode, topics }
  }),
  around(AlterClientQuotas, needs('alter_configs', 'cluster')),
]
