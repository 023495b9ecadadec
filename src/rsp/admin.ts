// Readers of the admin responses whose layout moved between versions.

import { quote } from '../codec/describe.js'
import { CONFIG_SOURCES } from '../facts/enums.js'
import type { BrokerError } from '../frame/broker-error.js'
import type { KafkaRequest } from '../frame/request.js'
import type { DeleteTopics, DeleteTopicsResponse } from '../schemas/codecs/DeleteTopics.js'
import type {
  DescribeConfigs,
  DescribeConfigsResponse,
  DescribeConfigsResponseDescribeConfigsResourceResult,
} from '../schemas/codecs/DescribeConfigs.js'
import type { LeaveGroup, LeaveGroupResponse } from '../schemas/codecs/LeaveGroup.js'
import type { UpdateFeatures, UpdateFeaturesResponse } from '../schemas/codecs/UpdateFeatures.js'
import { ErrorCode } from '../schemas/errors.js'
import { errorOf, expectExchange, partitionError, topicNamer } from './common.js'

/** From v1 `isDefault` follows `configSource`. At v0 it is as the broker sent it, and Kafka 3.9 leaves it false. */
export type ConfigEntry = DescribeConfigsResponseDescribeConfigsResourceResult

export interface ResourceConfigs {
  /** The wire's number, which builders take too. */
  type: number
  name: string
  error: BrokerError | null
  configs: Map<string, ConfigEntry>
}

export interface DeletedTopic {
  topic: string
  error: BrokerError | null
}

export interface LeftMember {
  memberId: string
  groupInstanceId: string | null
  error: BrokerError | null
}

export interface UpdatedFeature {
  name: string
  error: BrokerError | null
}

/** Each resource of a DescribeConfigs response, with its configs by name. */
export function configs(
  request: KafkaRequest<typeof DescribeConfigs>,
  body: DescribeConfigsResponse,
): ResourceConfigs[] {
  expectExchange(request, body, 'DescribeConfigs')
  return body.results.map(({ resourceType, resourceName, errorCode, errorMessage, configs }) => ({
    type: resourceType,
    name: resourceName,
    error: errorOf(errorCode, `DescribeConfigs: ${quote(resourceName)}`, errorMessage),
    configs: new Map(
      configs.map((entry) => [
        entry.name,
        { ...entry, isDefault: entry.isDefault || entry.configSource === CONFIG_SOURCES.default },
      ]),
    ),
  }))
}

/** Each topic of a DeleteTopics response, by name even where the broker knew only its id. */
export function deleted(request: KafkaRequest<typeof DeleteTopics>, body: DeleteTopicsResponse): DeletedTopic[] {
  expectExchange(request, body, 'DeleteTopics')
  const nameOf = topicNamer([], request.body)
  return body.responses.map((answer) => {
    const topic = nameOf(answer)
    return { topic, error: partitionError('DeleteTopics', topic, -1, answer.errorCode, answer.errorMessage) }
  })
}

/** Each member of a LeaveGroup. An error of the whole response is given for every one. */
export function left(request: KafkaRequest<typeof LeaveGroup>, body: LeaveGroupResponse): LeftMember[] {
  expectExchange(request, body, 'LeaveGroup')
  const asked =
    request.version < 3 ? [{ memberId: request.body.memberId, groupInstanceId: null }] : request.body.members
  const answers =
    body.members.length > 0 ? body.members : asked.map((member) => ({ ...member, errorCode: ErrorCode.NONE }))
  return answers.map(({ memberId, groupInstanceId, errorCode }) => ({
    memberId,
    groupInstanceId,
    error: errorOf(errorCode || body.errorCode, `LeaveGroup: ${quote(groupInstanceId ?? memberId)}`),
  }))
}

/** Each feature of an UpdateFeatures. From v2 they fail together, and the error is given for every one. */
export function featureUpdates(
  request: KafkaRequest<typeof UpdateFeatures>,
  body: UpdateFeaturesResponse,
): UpdatedFeature[] {
  expectExchange(request, body, 'UpdateFeatures')
  return request.body.featureUpdates.map(({ feature: name }) => {
    const { errorCode, errorMessage } =
      body.results.find(({ feature, errorCode }) => feature === name && errorCode !== ErrorCode.NONE) ?? body
    return { name, error: errorOf(errorCode, `UpdateFeatures: ${quote(name)}`, errorMessage) }
  })
}
