// What brokers pass on to Kafka's controller: the levels of features, and the state of its quorum.

import type { VersionsByApi } from '../conn/options.js'
import { FEATURE_UPGRADE_TYPES } from '../facts/enums.js'
import type { ApiName } from '../schemas/api-keys.js'
import type { ApiVersionsResponseInit } from '../schemas/codecs/ApiVersions.js'
import { DescribeQuorum } from '../schemas/codecs/DescribeQuorum.js'
import { UpdateFeatures, type UpdateFeaturesRequestFeatureUpdateKey } from '../schemas/codecs/UpdateFeatures.js'
import { ErrorCode } from '../schemas/errors.js'
import { isOneOf, lastOfEach } from './collections.js'
import { serves, type MockCall } from './handler.js'
import { advertisedOn } from './listeners.js'
import { METADATA_TOPIC } from './logs/topic-names.js'
import { attempt, refuseIf } from './refusal.js'
import type { MockState } from './state.js'

export interface Feature {
  name: string
  maxLevel: number
  /** The mock has the feature if it serves these versions. */
  needs: VersionsByApi
  /** At level 0 these are refused. */
  gates: readonly ApiName[]
}

export const FEATURES: readonly Feature[] = [
  { name: 'transaction.version', maxLevel: 2, needs: { EndTxn: 5, Produce: 12, TxnOffsetCommit: 5 }, gates: [] },
  {
    name: 'group.version',
    maxLevel: 1,
    needs: { ConsumerGroupHeartbeat: 1 },
    gates: ['ConsumerGroupHeartbeat', 'ConsumerGroupDescribe'],
  },
  {
    name: 'share.version',
    maxLevel: 1,
    needs: { ShareFetch: 1 },
    gates: ['ShareGroupHeartbeat', 'ShareGroupDescribe', 'ShareFetch', 'ShareAcknowledge'],
  },
]

/** Older clients cannot read a supported range that starts at 0, so Kafka does not tell them of one. */
const FIRST_API_VERSIONS_WITH_LEVEL_0 = 4

const levelOf = ({ name, maxLevel }: MockCall['features'][number], state: MockState): number =>
  state.features.levels.get(name) ?? maxLevel

export function isTurnedOff(apiName: string, state: MockState): boolean {
  return FEATURES.some((feature) => levelOf(feature, state) === 0 && feature.gates.includes(apiName as ApiName))
}

export function describeFeatures(
  features: readonly Feature[],
  state: MockState,
  version: number,
): ApiVersionsResponseInit {
  const supported = version >= FIRST_API_VERSIONS_WITH_LEVEL_0 ? features : []
  return {
    supportedFeatures: supported.map(({ name, maxLevel }) => ({ name, minVersion: 0, maxVersion: maxLevel })),
    finalizedFeaturesEpoch: state.features.epoch,
    finalizedFeatures: features.flatMap((feature) => {
      const level = levelOf(feature, state)
      return level === 0 ? [] : { name: feature.name, minVersionLevel: level, maxVersionLevel: level }
    }),
  }
}

function checkUpdate(update: UpdateFeaturesRequestFeatureUpdateKey, { state, version, features }: MockCall): void {
  const { feature: name, maxVersionLevel: level, allowDowngrade, upgradeType } = update
  const check = (isValid: unknown, message: string): void => refuseIf(!isValid, 'INVALID_UPDATE_VERSION', message)
  const feature = features.find((each) => each.name === name)
  check(isOneOf(FEATURE_UPGRADE_TYPES, upgradeType), 'the upgrade type is unknown')
  // Kafka 3 lets a feature that it does not know be turned off.
  if (state.isBeforeKafka4 && level === 0) return
  check(feature, `the mock has no feature ${name}`)
  check(level >= 0 && level <= feature!.maxLevel, `${name} has the levels 0 to ${feature!.maxLevel}`)
  const mayDowngrade = version === 0 ? allowDowngrade : upgradeType !== FEATURE_UPGRADE_TYPES.upgrade
  check(mayDowngrade || level >= levelOf(feature!, state), `a lower level of ${name} needs a downgrade`)
}

export const updateFeatures = serves(UpdateFeatures, [0, 2], ({ featureUpdates, validateOnly }, call) => {
  const { features, isBeforeKafka4 } = call.state
  const updates = lastOfEach(featureUpdates, ({ feature }) => feature)
  const results = updates.map((update) => ({ feature: update.feature, ...attempt(() => checkUpdate(update, call)) }))
  // Kafka 3 has none of the mock's features, and answers for each by itself.
  if (isBeforeKafka4) return { results }
  const failed = results.find(({ errorCode }) => errorCode !== ErrorCode.NONE)
  if (failed) return { errorCode: failed.errorCode, errorMessage: failed.errorMessage }
  for (const { feature, maxVersionLevel } of validateOnly ? [] : updates) {
    features.levels.set(feature, maxVersionLevel)
    features.epoch++
  }
  return { errorMessage: null, results: results.map((result) => ({ ...result, errorMessage: 'NONE' })) }
})

/** Every broker is a voter, and the one that Metadata calls the controller leads. */
export const describeQuorum = serves(DescribeQuorum, [0, 2], ({ topics }, { state, listenerName }) => {
  const [first] = topics
  const isMetadataLog =
    topics.length === 1 &&
    first.topicName === METADATA_TOPIC &&
    first.partitions.length === 1 &&
    first.partitions[0].partitionIndex === 0
  if (!isMetadataLog) {
    const unknown = {
      errorCode: ErrorCode.UNKNOWN_TOPIC_OR_PARTITION,
      errorMessage: `only ${METADATA_TOPIC}-0 has a quorum`,
    }
    return {
      topics: topics.map(({ topicName, partitions }) => ({
        topicName,
        partitions: partitions.map(({ partitionIndex }) => ({ partitionIndex, ...unknown })),
      })),
    }
  }
  const { nodes } = state
  const [highWatermark, now] = [BigInt(state.topics.version) + state.features.epoch, BigInt(Date.now())]
  const currentVoters = nodes.all.map(({ nodeId }) =>
    nodes.isUp(nodeId)
      ? { replicaId: nodeId, logEndOffset: highWatermark, lastFetchTimestamp: now, lastCaughtUpTimestamp: now }
      : { replicaId: nodeId, logEndOffset: -1n },
  )
  const quorum = { partitionIndex: 0, leaderId: nodes.live[0]?.nodeId, leaderEpoch: 1, highWatermark, currentVoters }
  return {
    topics: [{ topicName: METADATA_TOPIC, partitions: [quorum] }],
    nodes: nodes.all
      .map((node) => advertisedOn(listenerName, node))
      .map(({ nodeId, host, port }) => ({ nodeId, listeners: [{ name: 'CONTROLLER', host, port }] })),
  }
})
