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
import { around, type Layer } from '../exchange.js'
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
  around(DescribeCluster, (exchange) => exchange.serve()),
  around(FindCoordinator, (exchange) => {
    const { keyType, key } = exchange.body
    if (keyType === KEY_TYPES.share && exchange.call.version >= 6 && exchange.body.coordinatorKeys.length > 0)
      return needs<typeof FindCoordinator>('cluster_action', 'cluster')(exchange)
    if (keyType !== KEY_TYPES.group && keyType !== KEY_TYPES.transaction) return exchange.serve()
    const errorOf = (name: string): ErrorName | undefined =>
      denial(exchange, 'describe', keyType === KEY_TYPES.group ? 'group' : 'transactional_id', name)
    if (exchange.call.version >= 4) return exchange.serveSome('coordinatorKeys', 'coordinators', errorOf)
    const error = errorOf(key)
    return error ? exchange.refusal(error) : exchange.serve()
  }),

  around(DescribeConfigs, (exchange) =>
    exchange.body.resources.every(({ resourceType }) => CONFIG_OWNERS.has(resourceType))
      ? exchange.serveSome('resources', 'results', (resource) => configDenial(exchange, 'describe_configs', resource))
      : exchange.serve(),
  ),
  ...[AlterConfigs, IncrementalAlterConfigs].map((api) =>
    around(api as typeof AlterConfigs, (exchange) => {
      const { resources } = exchange.body
      const flawOf = flawFinder(resources)
      const errorOf = (resource: (typeof resources)[number]): ErrorName | undefined =>
        flawOf(resource) ? undefined : configDenial(exchange, 'alter_configs', resource)
      const fails = failsInController(resources.filter((resource) => !errorOf(resource)))
      return exchange.serveSome('resources', 'responses', (resource) =>
        fails && resource.resourceType !== CONFIG_RESOURCE_TYPES.broker ? undefined : errorOf(resource),
      )
    }),
  ),

  ...[DescribeAcls, CreateAcls, DeleteAcls].map((api) =>
    around(api as typeof CreateAcls, (exchange) => {
      checkReadable(exchange.body)
      return needs<typeof CreateAcls>(api === DescribeAcls ? 'describe' : 'alter', 'cluster')(exchange)
    }),
  ),
  around(DescribeUserScramCredentials, (exchange) =>
    exchange.may('describe', 'cluster')
      ? exchange.serve()
      : { errorCode, results: exchange.body.users?.map(() => ({ errorCode })) },
  ),
  around(AlterUserScramCredentials, (exchange) => {
    if (exchange.may('alter', 'cluster')) return exchange.serve()
    const users = new Set([...exchange.body.deletions, ...exchange.body.upsertions].map(({ name }) => name))
    return { results: [...users].map((user) => ({ user, errorCode })) }
  }),
  ...[AlterPartitionReassignments, AlterReplicaLogDirs, ElectLeaders].map((api) =>
    around(api, needs('alter', 'cluster')),
  ),
  around(ListConfigResources, needs('describe_configs', 'cluster')),
  around(DescribeClientQuotas, (exchange) =>
    exchange.may('describe_configs', 'cluster') ? exchange.serve() : { errorCode, entries: null },
  ),
  around(DescribeLogDirs, (exchange) => (exchange.may('describe', 'cluster') ? exchange.serve() : { errorCode })),
  around(ListPartitionReassignments, (exchange) => {
    if (exchange.may('describe', 'cluster')) return exchange.serve()
    const topics = exchange.body.topics?.map(({ name, partitionIndexes }) => ({
      name,
      partitions: partitionIndexes.map((partitionIndex) => ({ partitionIndex })),
    }))
    return { errorCode, topics }
  }),
  around(AlterClientQuotas, needs('alter_configs', 'cluster')),
]
