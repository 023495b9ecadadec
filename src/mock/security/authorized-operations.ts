import { ACL_OPERATIONS } from '../../facts/enums.js'
import { ErrorCode } from '../../schemas/errors.js'
import type { Operation } from './authorizer.js'
import type { GuardedRequest, Layer, Step } from './guarded-request.js'

const OF_CONFIGS = ['describe_configs', 'alter_configs'] as const
const SUPPORTED = {
  topic: ['read', 'write', 'create', 'delete', 'alter', 'describe', ...OF_CONFIGS],
  group: ['read', 'delete', 'describe', ...OF_CONFIGS],
  cluster: ['create', 'alter', 'describe', 'cluster_action', 'idempotent_write', ...OF_CONFIGS],
} satisfies Record<string, Operation[]>

type Asker = Pick<GuardedRequest, 'may'>

function bitsOf({ may }: Asker, type: keyof typeof SUPPORTED, name?: string): number {
  let bits = 0
  for (const operation of SUPPORTED[type]) if (may(operation, type, name)) bits |= 1 << ACL_OPERATIONS[operation]
  return bits
}

const clusterBitsOf = (asker: Asker): number => (asker.may('describe', 'cluster') ? bitsOf(asker, 'cluster') : 0)

function withTopicBits<Topic extends { name?: string | null; errorCode?: number }>(
  asker: Asker,
  topics: readonly Topic[] = [],
): Topic[] {
  return topics.map((topic) =>
    topic.name == null || topic.errorCode === ErrorCode.TOPIC_AUTHORIZATION_FAILED
      ? topic
      : { ...topic, topicAuthorizedOperations: bitsOf(asker, 'topic', topic.name) },
  )
}

const withGroupBits: Step<'DescribeGroups'> = async (guarded) => {
  const response = await guarded.serve()
  if (!guarded.body.includeAuthorizedOperations) return response
  const groups = response.groups?.map((group) =>
    group.errorCode ? group : { ...group, authorizedOperations: bitsOf(guarded, 'group', group.groupId) },
  )
  return { groups }
}

/** Fills in the authorized operations that a request asks for. */
export const AUTHORIZED_OPERATIONS: Layer = {
  async Metadata(guarded) {
    const { includeClusterAuthorizedOperations, includeTopicAuthorizedOperations } = guarded.body
    const response = await guarded.serve()
    // A request that is refused as a whole gets no brokers, and no operations.
    if (!response.brokers?.length) return response
    return {
      ...response,
      ...(includeClusterAuthorizedOperations && { clusterAuthorizedOperations: clusterBitsOf(guarded) }),
      ...(includeTopicAuthorizedOperations && { topics: withTopicBits(guarded, response.topics) }),
    }
  },
  async DescribeCluster(guarded) {
    const response = await guarded.serve()
    if (!guarded.body.includeClusterAuthorizedOperations || response.errorCode) return response
    return { ...response, clusterAuthorizedOperations: clusterBitsOf(guarded) }
  },
  async DescribeTopicPartitions(guarded) {
    const response = await guarded.serve()
    if (response.topics?.some(({ errorCode }) => errorCode === ErrorCode.INVALID_REQUEST)) return response
    return { ...response, topics: withTopicBits(guarded, response.topics) }
  },
  DescribeGroups: withGroupBits,
  ConsumerGroupDescribe: withGroupBits as never,
  ShareGroupDescribe: withGroupBits as never,
}
