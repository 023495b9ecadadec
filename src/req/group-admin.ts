import { checkArray, checkBoolean, checkKeys } from '../codec/values.js'
import { make, type KafkaRequest } from '../frame/request.js'
import { ConsumerGroupDescribe } from '../schemas/codecs/ConsumerGroupDescribe.js'
import { DeleteGroups } from '../schemas/codecs/DeleteGroups.js'
import { DescribeGroups } from '../schemas/codecs/DescribeGroups.js'
import { ListGroups } from '../schemas/codecs/ListGroups.js'
import { ShareGroupDescribe } from '../schemas/codecs/ShareGroupDescribe.js'
import { StreamsGroupDescribe } from '../schemas/codecs/StreamsGroupDescribe.js'
import { choose, type VersionChoice } from './version-choice.js'

export interface DescribeGroupsOptions {
  includeAuthorizedOperations?: boolean
}

export interface StreamsGroupDescribeOptions extends DescribeGroupsOptions {
  /** Asks for each processor and store too, which a broker knows only with a plug-in that keeps them. */
  includeTopologyDescription?: boolean
}

/** An empty filter lets every group through. */
export interface ListGroupsOptions {
  /** Such as `'Stable'` or `'Empty'`. */
  states?: readonly string[]
  /** Such as `'classic'`, `'consumer'` or `'share'`. */
  types?: readonly string[]
}

function described(
  groupIds: readonly string[],
  options: DescribeGroupsOptions,
): { groupIds: readonly string[]; includeAuthorizedOperations: boolean } {
  const { includeAuthorizedOperations = false } = checkKeys('options', options, ['includeAuthorizedOperations'])
  checkBoolean('includeAuthorizedOperations', includeAuthorizedOperations)
  return { groupIds: checkArray('groupIds', groupIds), includeAuthorizedOperations }
}

/**
 * Describes classic groups. Goes to their coordinator. An unknown group has the state `Dead`, and from v6 also
 * `GROUP_ID_NOT_FOUND`.
 */
export function describeGroups(
  versions: VersionChoice,
  groupIds: readonly string[],
  options: DescribeGroupsOptions = {},
): KafkaRequest<typeof DescribeGroups> {
  const { groupIds: groups, includeAuthorizedOperations } = described(groupIds, options)
  const version = choose(DescribeGroups, versions)
    .from(3, 'includeAuthorizedOperations', includeAuthorizedOperations)
    .pick()
  return make(DescribeGroups, version, { groups, includeAuthorizedOperations })
}

/**
 * Describes groups of the consumer protocol. Goes to their coordinator, which answers `GROUP_ID_NOT_FOUND` for a
 * classic group.
 */
export function consumerGroupDescribe(
  versions: VersionChoice,
  groupIds: readonly string[],
  options: DescribeGroupsOptions = {},
): KafkaRequest<typeof ConsumerGroupDescribe> {
  return make(ConsumerGroupDescribe, choose(ConsumerGroupDescribe, versions).pick(), described(groupIds, options))
}

/** Describes share groups. Goes to their coordinator, which is found with `'group'`. */
export function shareGroupDescribe(
  versions: VersionChoice,
  groupIds: readonly string[],
  options: DescribeGroupsOptions = {},
): KafkaRequest<typeof ShareGroupDescribe> {
  return make(ShareGroupDescribe, choose(ShareGroupDescribe, versions).pick(), described(groupIds, options))
}

/** Describes the groups of Kafka Streams applications that use the streams protocol. Goes to their coordinator. */
export function streamsGroupDescribe(
  versions: VersionChoice,
  groupIds: readonly string[],
  options: StreamsGroupDescribeOptions = {},
): KafkaRequest<typeof StreamsGroupDescribe> {
  checkKeys('options', options, ['includeAuthorizedOperations', 'includeTopologyDescription'])
  const { includeTopologyDescription = false, ...others } = options
  const version = choose(StreamsGroupDescribe, versions)
    .from(1, 'includeTopologyDescription', checkBoolean('includeTopologyDescription', includeTopologyDescription))
    .pick()
  return make(StreamsGroupDescribe, version, { ...described(groupIds, others), includeTopologyDescription })
}

/** Lists the groups that one broker coordinates. Goes to every broker. */
export function listGroups(versions: VersionChoice, options: ListGroupsOptions = {}): KafkaRequest<typeof ListGroups> {
  const { states = [], types = [] } = checkKeys('options', options, ['states', 'types'])
  const version = choose(ListGroups, versions)
    .from(4, 'states', checkArray('states', states).length > 0)
    .from(5, 'types', checkArray('types', types).length > 0)
    .pick()
  return make(ListGroups, version, { statesFilter: states, typesFilter: types })
}

/** Deletes groups that have no members, with their offsets. Goes to their coordinator. */
export function deleteGroups(versions: VersionChoice, groupIds: readonly string[]): KafkaRequest<typeof DeleteGroups> {
  return make(DeleteGroups, choose(DeleteGroups, versions).pick(), { groupsNames: checkArray('groupIds', groupIds) })
}
