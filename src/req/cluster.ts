import { checkBoolean, checkKeys } from '../codec/values.js'
import { ENDPOINT_TYPES, FEATURE_UPGRADE_TYPES } from '../facts/enums.js'
import { make, type KafkaRequest } from '../frame/request.js'
import { DescribeCluster } from '../schemas/codecs/DescribeCluster.js'
import { DescribeLogDirs } from '../schemas/codecs/DescribeLogDirs.js'
import { DescribeQuorum } from '../schemas/codecs/DescribeQuorum.js'
import { UpdateFeatures } from '../schemas/codecs/UpdateFeatures.js'
import { timeoutAndValidation, type ChangeOptions } from './admin-options.js'
import { distinct, mapEntries, named, required, wireNumber, type Word } from './arguments.js'
import { partitionsOrAll, type TopicPartition } from './topics.js'
import { choose, type VersionChoice } from './version-choice.js'

export interface DescribeClusterOptions {
  includeAuthorizedOperations?: boolean
  /** The default is `'broker'`. */
  endpointType?: Word<typeof ENDPOINT_TYPES>
  includeFencedBrokers?: boolean
}

export interface FeatureUpdate {
  /** Such as `'transaction.version'`. */
  name: string
  /** 0 turns the feature off. */
  level: number
  /** The default is `'upgrade'`. An unsafe downgrade may lose metadata. */
  upgradeType?: Word<typeof FEATURE_UPGRADE_TYPES>
}

/** Asks for the cluster's id and its brokers. Goes to any broker, or with `endpointType: 'controller'` to a controller's own listener. */
export function describeCluster(
  versions: VersionChoice,
  options: DescribeClusterOptions = {},
): KafkaRequest<typeof DescribeCluster> {
  checkKeys('options', options, ['includeAuthorizedOperations', 'endpointType', 'includeFencedBrokers'])
  const { includeAuthorizedOperations, endpointType: endpoint = 'broker', includeFencedBrokers = false } = options
  const endpointType = wireNumber('endpointType', ENDPOINT_TYPES, endpoint)
  const version = choose(DescribeCluster, versions)
    .from(1, 'endpointType', endpointType === ENDPOINT_TYPES.controller, 'controller')
    .from(2, 'includeFencedBrokers', checkBoolean('includeFencedBrokers', includeFencedBrokers))
    .pick()
  return make(DescribeCluster, version, {
    includeClusterAuthorizedOperations: includeAuthorizedOperations,
    endpointType,
    includeFencedBrokers,
  })
}

/** Asks for the leader, voters and observers of the KRaft metadata log. Goes to any broker. */
export function describeQuorum(versions: VersionChoice): KafkaRequest<typeof DescribeQuorum> {
  const topics = [{ topicName: '__cluster_metadata', partitions: [{ partitionIndex: 0 }] }]
  return make(DescribeQuorum, choose(DescribeQuorum, versions).pick(), { topics })
}

/** Asks for a broker's log folders, and the sizes of partitions in them. Goes to that broker. */
export function describeLogDirs(
  versions: VersionChoice,
  partitions: readonly TopicPartition[] | 'all',
): KafkaRequest<typeof DescribeLogDirs> {
  const topics = partitionsOrAll(partitions, ({ name, partitions }) => ({ topic: name, partitions }))
  return make(DescribeLogDirs, choose(DescribeLogDirs, versions).pick(), { topics })
}

/** Sets the cluster's finalized feature levels. Goes to any broker of a KRaft cluster, and otherwise to the controller. */
export function updateFeatures(
  versions: VersionChoice,
  features: readonly FeatureUpdate[],
  options: ChangeOptions = {},
): KafkaRequest<typeof UpdateFeatures> {
  const { timeoutMs, validateOnly } = timeoutAndValidation(options)
  const updates = mapEntries(
    'features',
    features,
    ['name', 'level', 'upgradeType'],
    ({ name, level, upgradeType = 'upgrade' }) => ({
      feature: required('name', name),
      maxVersionLevel: required('level', level),
      upgradeType: wireNumber('upgradeType', FEATURE_UPGRADE_TYPES, upgradeType),
    }),
  )
  const isUnsafe = updates.some(({ upgradeType }) => upgradeType === FEATURE_UPGRADE_TYPES.unsafe_downgrade)
  const version = choose(UpdateFeatures, versions)
    .from(1, 'validateOnly', validateOnly)
    .from(1, 'upgradeType', isUnsafe, 'unsafe_downgrade')
    .pick()
  const featureUpdates = distinct('features', updates, ({ feature }) => named(feature)).map(
    ({ upgradeType, ...update }) =>
      version === 0
        ? { ...update, allowDowngrade: upgradeType !== FEATURE_UPGRADE_TYPES.upgrade }
        : { ...update, upgradeType },
  )
  return make(UpdateFeatures, version, { featureUpdates, timeoutMs, validateOnly })
}
