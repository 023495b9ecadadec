// What each field of a message names. The schemas' `entityType` says most of it, and the rest is listed here.

import type { Spent } from '../codec/budget.js'
import { kindOf } from '../codec/describe.js'
import { invalidValue } from '../codec/errors.js'
import type { FieldSchema } from '../codec/field-schema.js'
import { ZERO_UUID, checkUuid } from '../codec/uuid.js'
import { checkString } from '../codec/values.js'
import { ACL_PATTERN_TYPES, ACL_RESOURCE_TYPES, CONFIG_RESOURCE_TYPES, COORDINATOR_TYPES } from '../facts/enums.js'
import { has, type Struct } from '../inspect/fields.js'
import { isTopicId } from '../facts/places.js'

/**
 * Each gives the new name, and is synchronous. Undefined drops the entry from a response, and refuses a request. Names with
 * no mapper stay, and so do null, the empty topic name and the zero uuid. What a mapper throws reaches the caller.
 *
 * In registered schemas of your own, names are the strings whose `entityType` is `topicName`, `groupId` or
 * `transactionalId`. Ids are the uuids named `TopicId`, and error messages are the strings whose names end in `ErrorMessage`.
 */
export interface NameMappers {
  /**
   * Also gets topics as ACL and config resources, in cursors, in classic groups' subscriptions and assignments, and in a
   * share group's `errors.deadletterqueue.topic.name`.
   */
  topic?: (name: string) => string | undefined
  /**
   * Also gets the ids in share coordinator keys. In a response, `topic` is the unmapped name that stands beside the id, if
   * there is one. The `topic` mapper has kept it, so this can learn from responses which ids a client may use.
   */
  topicId?: (id: string, topic: string | undefined) => string | undefined
  /** Also gets groups as ACL and config resources, and in coordinator keys. The empty name is a group too. */
  group?: (name: string) => string | undefined
  /** Also gets them as ACL resources and coordinator keys. */
  transactionalId?: (name: string) => string | undefined
}

/** One call of `mapRequestNames` or `mapResponseNames`. */
export interface Mapping {
  /** What the payloads inside the message have held so far. */
  spent?: Spent
  mappers: NameMappers
  isResponse: boolean
  requestBody: Struct | undefined
}

/** Gives a field's new value, or undefined to drop its entry. In an array it gets each item. */
export type Rule = (value: string | null, struct: Struct, mapping: Mapping) => string | null | undefined

type NameKind = 'topic' | 'group' | 'transactionalId'

/** Null is for a resource whose name is none of ours, such as a broker. */
type KindsByType = Readonly<Record<number, NameKind | null>>

const ACL_WILDCARD = '*'
const FULL_FETCH_EPOCHS = [0, -1]
const DEAD_LETTER_TOPIC_CONFIG = 'errors.deadletterqueue.topic.name'
/** A group's id may have colons of its own. */
const SHARE_KEY = /^(.*):([\w-]{21}[AQgw]):(\d+)$/s

const CONFIG_KINDS: KindsByType = {
  [CONFIG_RESOURCE_TYPES.topic]: 'topic',
  [CONFIG_RESOURCE_TYPES.broker]: null,
  [CONFIG_RESOURCE_TYPES.broker_logger]: null,
  [CONFIG_RESOURCE_TYPES.client_metrics]: null,
  [CONFIG_RESOURCE_TYPES.group]: 'group',
}

const ACL_KINDS: KindsByType = {
  [ACL_RESOURCE_TYPES.topic]: 'topic',
  [ACL_RESOURCE_TYPES.group]: 'group',
  [ACL_RESOURCE_TYPES.cluster]: null,
  [ACL_RESOURCE_TYPES.transactional_id]: 'transactionalId',
  [ACL_RESOURCE_TYPES.delegation_token]: null,
  [ACL_RESOURCE_TYPES.user]: null,
}

// No error here quotes a name, since a proxy may pass the error on to a client.
export function unmappable(reason: string, path = ''): Error {
  return invalidValue(path, `cannot be mapped: ${reason}`)
}

function checkMapped(mapped: unknown, mapper: keyof NameMappers, { isResponse }: Mapping): string | undefined {
  if (typeof mapped === 'string') return mapper === 'topicId' ? checkUuid('', mapped) : checkString('', mapped)
  if (mapped === undefined && isResponse) return undefined
  throw unmappable(`the ${mapper} mapper gave ${kindOf(mapped)}`)
}

function mapName(kind: NameKind | null, name: string | null, mapping: Mapping): string | null | undefined {
  const mapper = kind && mapping.mappers[kind]
  return !mapper || name === null ? name : checkMapped(mapper(name), kind, mapping)
}

function mapTopicId(id: string, topic: string | undefined, mapping: Mapping): string | undefined {
  const { mappers } = mapping
  if (id === ZERO_UUID) return id
  if (mappers.topicId) return checkMapped(mappers.topicId(id, topic), 'topicId', mapping)
  if (mappers.topic) throw unmappable('a topic id needs a topicId mapper')
  return id
}

/** No topic has the empty name, which is what stands beside the id of a topic that goes by id. A group may have it. */
export function mapTopic(name: string, mapping: Mapping): string | undefined {
  return name === '' ? name : (mapName('topic', name, mapping) as string | undefined)
}

const topic: Rule = (name, _, mapping) => (name === null ? null : mapTopic(name, mapping))
const group: Rule = (name, _, mapping) => mapName('group', name, mapping)
const transactionalId: Rule = (name, _, mapping) => mapName('transactionalId', name, mapping)

function topicIdBeside(nameField: string | undefined): Rule {
  return (id, struct, mapping) => {
    // A client could put its own topic's name beside any id.
    const name = mapping.isResponse && nameField !== undefined ? (struct[nameField] as string | null) : undefined
    return mapTopicId(id!, name || undefined, mapping)
  }
}

/** The empty expression is how a member says that it has none. */
function regexOf(kind: NameKind): Rule {
  return (regex, _, { mappers }) => {
    if (regex && mappers[kind]) throw unmappable('it is a regular expression')
    return regex
  }
}

/** Only the consumer protocol says where its bytes have topics. */
const protocolType: Rule = (type, _, { mappers }) => {
  if (type && type !== 'consumer' && mappers.topic) throw unmappable("the group's protocol type is not 'consumer'")
  return type
}

const describedProtocolType: Rule = (type, group, mapping) =>
  (group.members as unknown[] | undefined)?.length ? protocolType(type, group, mapping) : type

/** With no cursor a client would take the listing for complete. */
const nextCursorTopic: Rule = (name, cursor, mapping) => {
  const mapped = topic(name, cursor, mapping)
  if (mapped === undefined) throw unmappable('the next page starts at a topic that the topic mapper drops')
  return mapped
}

function kindOfResource(kinds: KindsByType, type: unknown): NameKind | null {
  const kind = kinds[type as number]
  if (kind === undefined) throw unmappable(`the resource type ${type} is unknown`)
  return kind
}

const configResource: Rule = (name, { resourceType }, mapping) =>
  mapName(kindOfResource(CONFIG_KINDS, resourceType), name, mapping)

/** Version 0 has no type, and lists only these. */
const listedConfigResource: Rule = (name, { resourceType = CONFIG_RESOURCE_TYPES.client_metrics }, mapping) =>
  configResource(name, { resourceType }, mapping)

const configValue: Rule = (value, config, mapping) =>
  config.name === DEAD_LETTER_TOPIC_CONFIG ? topic(value, config, mapping) : value

const aclResource: Rule = (name, { resourceType }, mapping) =>
  mapName(kindOfResource(ACL_KINDS, resourceType), name, mapping)

/** Under another name the wildcard would cover nothing, so an ACL that denies would have no effect. */
const newAclResource: Rule = (name, acl, mapping) => {
  const mapped = aclResource(name, acl, mapping)
  if (name === ACL_WILDCARD && mapped !== name) throw unmappable('the wildcard stands for all names')
  return mapped
}

const aclFilter: Rule = (name, { resourceTypeFilter }, mapping) => {
  if (resourceTypeFilter !== ACL_RESOURCE_TYPES.any)
    return mapName(kindOfResource(ACL_KINDS, resourceTypeFilter), name, mapping)
  if (name !== null) throw unmappable('a filter for any resource type does not say what its name is of')
  return name
}

/** What a wide filter describes can be dropped from the response, but what it deletes is gone. */
const aclDeletionFilter: Rule = (name, filter, mapping) => {
  const mapped = aclFilter(name, filter, mapping)
  const kind = ACL_KINDS[filter.resourceTypeFilter as number]
  const isMappedKind = filter.resourceTypeFilter === ACL_RESOURCE_TYPES.any || (kind && mapping.mappers[kind])
  if (isMappedKind && (name === null || filter.patternTypeFilter === ACL_PATTERN_TYPES.match))
    throw unmappable('the filter would delete the ACLs of names that it does not list')
  return mapped
}

function mapShareKey(key: string, mapping: Mapping): string | undefined {
  const [, groupId, id, partition] = SHARE_KEY.exec(key) ?? []
  if (id === undefined) throw unmappable('the key of a share coordinator is groupId:topicId:partition')
  const mappedGroup = mapName('group', groupId, mapping)
  const mappedId = mappedGroup === undefined ? undefined : mapTopicId(id, undefined, mapping)
  return mappedId && `${mappedGroup}:${mappedId}:${partition}`
}

const coordinatorKey: Rule = (key, _, mapping) => {
  if (mapping.requestBody === undefined) throw unmappable("the request's body is needed for its keyType")
  const { keyType = COORDINATOR_TYPES.group } = mapping.requestBody
  if (keyType === COORDINATOR_TYPES.group) return mapName('group', key, mapping)
  if (keyType === COORDINATOR_TYPES.transaction) return mapName('transactionalId', key, mapping)
  if (keyType === COORDINATOR_TYPES.share) return mapShareKey(key!, mapping)
  throw unmappable(`the key type ${keyType} is unknown`)
}

/**
 * A broker's error message may quote any name, even one that is in neither message, so no search for names would be
 * safe.
 */
const toNull: Rule = () => null
const toEmpty: Rule = () => ''

const RULES_BY_ENTITY_TYPE: Readonly<Record<string, Rule>> = { topicName: topic, groupId: group, transactionalId }

const RULES_BY_PATH: Readonly<Record<string, Rule>> = {
  'FindCoordinatorRequest.key': coordinatorKey,
  'FindCoordinatorRequest.coordinatorKeys': coordinatorKey,
  'FindCoordinatorResponse.coordinators.key': coordinatorKey,

  'CreateAclsRequest.creations.resourceName': newAclResource,
  'DescribeAclsRequest.resourceNameFilter': aclFilter,
  'DescribeAclsResponse.resources.resourceName': aclResource,
  'DeleteAclsRequest.filters.resourceNameFilter': aclDeletionFilter,
  'DeleteAclsResponse.filterResults.matchingAcls.resourceName': aclResource,

  'DescribeConfigsRequest.resources.resourceName': configResource,
  'DescribeConfigsResponse.results.resourceName': configResource,
  'DescribeConfigsResponse.results.configs.value': configValue,
  'DescribeConfigsResponse.results.configs.synonyms.value': configValue,
  'AlterConfigsRequest.resources.resourceName': configResource,
  'AlterConfigsRequest.resources.configs.value': configValue,
  'AlterConfigsResponse.responses.resourceName': configResource,
  'IncrementalAlterConfigsRequest.resources.resourceName': configResource,
  'IncrementalAlterConfigsRequest.resources.configs.value': configValue,
  'IncrementalAlterConfigsResponse.responses.resourceName': configResource,
  'ListConfigResourcesResponse.configResources.resourceName': listedConfigResource,

  'JoinGroupRequest.protocolType': protocolType,
  'JoinGroupResponse.protocolType': protocolType,
  'SyncGroupRequest.protocolType': protocolType,
  'SyncGroupResponse.protocolType': protocolType,
  'DescribeGroupsResponse.groups.protocolType': describedProtocolType,

  'DescribeTopicPartitionsResponse.nextCursor.topicName': nextCursorTopic,

  'InitializeShareGroupStateRequest.groupId': group,
  'ReadShareGroupStateRequest.groupId': group,
  'ReadShareGroupStateSummaryRequest.groupId': group,
  'WriteShareGroupStateRequest.groupId': group,
  'DeleteShareGroupStateRequest.groupId': group,

  'ConsumerGroupHeartbeatRequest.subscribedTopicRegex': /* @__PURE__ */ regexOf('topic'),
  'ConsumerGroupDescribeResponse.groups.members.subscribedTopicRegex': /* @__PURE__ */ regexOf('topic'),
  'StreamsGroupHeartbeatRequest.topology.subtopologies.sourceTopicRegex': /* @__PURE__ */ regexOf('topic'),
  'ListTransactionsRequest.transactionalIdPattern': /* @__PURE__ */ regexOf('transactionalId'),

  'StreamsGroupHeartbeatResponse.status.statusDetail': toEmpty,
}

/** `path` starts with the message's name. `siblings` are the fields of the same struct. */
export function ruleOf(
  path: string,
  field: FieldSchema,
  siblings: readonly FieldSchema[],
  version: number,
): Rule | undefined {
  if (isTopicId(field))
    return topicIdBeside(siblings.find(({ entityType, array }) => entityType === 'topicName' && !array)?.name)
  if (field.type !== 'string') return undefined
  if (Object.hasOwn(RULES_BY_PATH, path)) return RULES_BY_PATH[path]
  if (Object.hasOwn(RULES_BY_ENTITY_TYPE, field.entityType ?? '')) return RULES_BY_ENTITY_TYPE[field.entityType!]
  if (/errorMessage$/i.test(field.name) && !field.array) return has(field.nullableVersions, version) ? toNull : toEmpty
  return undefined
}

/** Throws for a message that affects names which it does not list. */
export function checkNamesAreShown(messageName: string, body: Struct, mappers: NameMappers): void {
  const mapsTopics = (mappers.topic ?? mappers.topicId) !== undefined
  switch (messageName) {
    case 'EnvelopeRequest':
      throw unmappable('an Envelope holds a whole request', 'requestData')
    case 'EnvelopeResponse':
      throw unmappable('an Envelope holds a whole response', 'responseData')
    case 'FetchRequest':
      if (mapsTopics && !FULL_FETCH_EPOCHS.includes((body.sessionEpoch ?? -1) as number))
        throw unmappable(
          'an incremental Fetch reads topics that only its session lists; decline sessions with the epoch -1',
          'sessionEpoch',
        )
      break
    case 'ElectLeadersRequest':
      if (mapsTopics && body.topicPartitions === null)
        throw unmappable('null would elect leaders for every topic of the cluster', 'topicPartitions')
  }
}
