// Which broker a request must go to, for `send --route` and `--node`.

import type { Api } from '../codec/api.js'
import { quote } from '../codec/describe.js'
import { ZERO_UUID } from '../codec/uuid.js'
import type { Driver } from '../conn/driver.js'
import { BrokerError } from '../frame/broker-error.js'
import type { Struct } from '../inspect/fields.js'
import { CONFIG_RESOURCE_TYPES } from '../req/configs.js'
import { findCoordinator, type CoordinatorType } from '../req/coordinator.js'
import { metadata } from '../req/metadata.js'
import { partitionPlace, type Broker } from '../rsp/common.js'
import { coordinator } from '../rsp/coordinator.js'
import { partitionIn } from '../facts/places.js'
import type { AnyApi } from '../schemas/codecs/api-table.js'
import { Metadata, type MetadataResponse } from '../schemas/codecs/Metadata.js'
import { ErrorCode } from '../schemas/errors.js'
import { pause } from '../common/timers.js'
import { valuesAt } from './body.js'
import { progress } from './output.js'

export interface Destination {
  broker: Broker
  /** Such as "the leader of 'orders' partition 0". */
  role?: string
}

type Finder = (driver: Driver, body: Struct) => Promise<Destination[]>

const LOOKUP_RETRY_MS = 250
const LOOKUP_TRIES = 60
const SHOWN_BROKERS = 10
const FIRST_METADATA_THAT_CREATES_NOTHING = 4
const FIRST_METADATA_BY_ID = 12

const brokersOf = (driver: Driver): Promise<MetadataResponse> =>
  driver.request(metadata(driver.versions, driver.versions.pick(Metadata) === 0 ? 'all' : []))

const idsOf = (brokers: readonly Broker[]): string =>
  brokers
    .map(({ nodeId }) => nodeId)
    .sort((a, b) => a - b)
    .join(', ')

function listed({ brokers }: MetadataResponse, nodeId: number): Broker {
  const broker = brokers.find((candidate) => candidate.nodeId === nodeId)
  if (broker !== undefined) return broker
  throw new Error(`the cluster lists no broker ${nodeId}, only ${idsOf(brokers)}`)
}

export async function findNode(driver: Driver, nodeId: number): Promise<Destination> {
  return { broker: listed(await brokersOf(driver), nodeId) }
}

function partitionsOf(topic: Struct): number[] {
  return ['partitions', 'partitionData', 'partitionIndexes']
    .flatMap((name) => valuesAt(topic, name) as (number | Struct)[])
    .map((item) => (typeof item === 'number' ? item : partitionIn(item)!))
}

function leadersOf(path: string): Finder {
  return async (driver, body) => {
    const topics = (valuesAt(body, path) as Struct[]).map((topic) => ({
      name: (topic.name ?? topic.topic ?? '') as string,
      id: (topic.topicId ?? ZERO_UUID) as string,
      partitions: partitionsOf(topic),
    }))
    if (topics.length === 0) return []
    const version = driver.versions.pick(Metadata)
    const asked =
      version >= FIRST_METADATA_BY_ID && topics.every(({ id }) => id !== ZERO_UUID)
        ? topics.map(({ id }) => ({ id }))
        : version >= FIRST_METADATA_THAT_CREATES_NOTHING && topics.every(({ name }) => name !== '')
          ? topics.map(({ name }) => name)
          : 'all'
    const answer = await driver.request(metadata(version, asked))
    const byName = new Map(answer.topics.map((topic) => [topic.name, topic]))
    const byId = new Map(answer.topics.filter(({ topicId }) => topicId !== ZERO_UUID).map((it) => [it.topicId, it]))
    return topics.flatMap(({ name, id, partitions }) => {
      const topic = byId.get(id) ?? byName.get(name)
      const leaderIds = new Map(topic?.partitions.map(({ partitionIndex, leaderId }) => [partitionIndex, leaderId]))
      const label = topic?.name || name || id
      return partitions.map((partition) => {
        const leaderId = leaderIds.get(partition)
        if (leaderId !== undefined && leaderId >= 0)
          return { broker: listed(answer, leaderId), role: `the leader of ${quote(label)} partition ${partition}` }
        const code = leaderId === undefined ? ErrorCode.UNKNOWN_TOPIC_OR_PARTITION : ErrorCode.LEADER_NOT_AVAILABLE
        throw new BrokerError(topic?.errorCode || code, { place: partitionPlace('Metadata', label, partition) })
      })
    })
  }
}

/** A cluster has no coordinator until the first question for one has made the internal topic. */
async function coordinatorOf(driver: Driver, type: CoordinatorType, key: string): Promise<Destination> {
  const request = findCoordinator(driver.versions, type, key)
  const role = `the coordinator of ${quote(key)}`
  for (let tries = 1; ; tries++) {
    const { error, ...broker } = coordinator(request, await driver.request(request))
    if (error === null) return { broker, role }
    if (error.errorCode !== ErrorCode.COORDINATOR_NOT_AVAILABLE || tries === LOOKUP_TRIES) throw error
    progress(`waiting for ${role}`)
    await pause(LOOKUP_RETRY_MS, new AbortController().signal)
  }
}

function coordinatorsOf(type: CoordinatorType, keysOf: (body: Struct) => unknown[]): Finder {
  return async (driver, body) => {
    const found: Destination[] = []
    for (const key of new Set(keysOf(body))) if (key) found.push(await coordinatorOf(driver, type, key as string))
    return found
  }
}

const keysAt =
  (...paths: string[]) =>
  (body: Struct): unknown[] =>
    paths.flatMap((path) => valuesAt(body, path))

const leaders = leadersOf('topics')
const group = coordinatorsOf('group', keysAt('groupId', 'groupIds', 'groupsNames', 'groups.groupId'))
const transaction = coordinatorsOf(
  'transaction',
  keysAt('transactionalId', 'transactionalIds', 'v3AndBelowTransactionalId', 'transactions.transactionalId'),
)
const shareState = coordinatorsOf('share', (body) =>
  (body.topics as Struct[]).flatMap((topic) =>
    partitionsOf(topic).map((partition) => [body.groupId, topic.topicId, partition].join(':')),
  ),
)

/** A KRaft broker names any broker as the controller, since each forwards to the real one. */
const controller: Finder = async (driver) => {
  const answer = await brokersOf(driver)
  return answer.controllerId < 0 ? [] : [{ broker: listed(answer, answer.controllerId), role: 'for the controller' }]
}

const configured: Finder = async (driver, body) => {
  const types: unknown[] = [CONFIG_RESOURCE_TYPES.broker, CONFIG_RESOURCE_TYPES.broker_logger]
  const ids = (body.resources as Struct[])
    .filter(({ resourceType, resourceName }) => types.includes(resourceType) && /^\d+$/.test(resourceName as string))
    .map(({ resourceName }) => Number(resourceName))
  if (ids.length === 0) return []
  const answer = await brokersOf(driver)
  return ids.map((id) => ({ broker: listed(answer, id), role: 'whose configs these are' }))
}

const FINDERS: Partial<Record<AnyApi['name'], Finder>> = {
  Produce: leadersOf('topicData'),
  Fetch: leaders,
  ListOffsets: leaders,
  OffsetForLeaderEpoch: leaders,
  DeleteRecords: leaders,
  DescribeProducers: leaders,
  ShareFetch: leaders,
  ShareAcknowledge: leaders,
  WriteTxnMarkers: leadersOf('markers.topics'),
  OffsetCommit: group,
  OffsetFetch: group,
  OffsetDelete: group,
  TxnOffsetCommit: group,
  JoinGroup: group,
  SyncGroup: group,
  Heartbeat: group,
  LeaveGroup: group,
  DescribeGroups: coordinatorsOf('group', keysAt('groups')),
  DeleteGroups: group,
  ConsumerGroupHeartbeat: group,
  ConsumerGroupDescribe: group,
  ShareGroupHeartbeat: group,
  ShareGroupDescribe: group,
  DescribeShareGroupOffsets: group,
  AlterShareGroupOffsets: group,
  DeleteShareGroupOffsets: group,
  StreamsGroupHeartbeat: group,
  StreamsGroupDescribe: group,
  StreamsGroupTopologyDescriptionUpdate: group,
  InitProducerId: transaction,
  AddPartitionsToTxn: transaction,
  AddOffsetsToTxn: transaction,
  EndTxn: transaction,
  DescribeTransactions: transaction,
  InitializeShareGroupState: shareState,
  ReadShareGroupState: shareState,
  WriteShareGroupState: shareState,
  DeleteShareGroupState: shareState,
  ReadShareGroupStateSummary: shareState,
  CreateTopics: controller,
  DeleteTopics: controller,
  CreatePartitions: controller,
  ElectLeaders: controller,
  AlterPartitionReassignments: controller,
  ListPartitionReassignments: controller,
  AlterUserScramCredentials: controller,
  UpdateFeatures: controller,
  DescribeConfigs: configured,
  AlterConfigs: configured,
  IncrementalAlterConfigs: configured,
}

/** Undefined if the request needs no certain broker. `body` is in its decoded form. */
export async function findRoute(driver: Driver, api: Api, body: object): Promise<Destination | undefined> {
  const found = (await FINDERS[api.name as AnyApi['name']]?.(driver, body as Struct)) ?? []
  const distinct = [...new Map(found.toReversed().map((one) => [one.broker.nodeId, one])).values()].reverse()
  if (distinct.length <= 1) return distinct[0]
  const shown = distinct.slice(0, SHOWN_BROKERS).map(({ broker, role }) => `node ${broker.nodeId}, ${role}`)
  throw new Error(`the request needs ${distinct.length} brokers, so send each its part: ${shown.join('; ')}`)
}

/** APIs in which a broker speaks only for itself, and gives no error for what the others have. */
const OWN_PARTS: Partial<Record<AnyApi['name'], string>> = {
  ListGroups: 'the groups that it coordinates',
  ListTransactions: 'the transactions that it coordinates',
  DescribeLogDirs: 'its own log folders',
  AlterReplicaLogDirs: 'its own log folders',
}

/** Says so if the answer of this broker is not that of the whole cluster. */
export async function describePartialAnswer(driver: Driver, api: Api): Promise<string | undefined> {
  const part = OWN_PARTS[api.name as AnyApi['name']]
  if (part === undefined || driver.versions.range(Metadata) === undefined) return undefined
  const { brokers } = await brokersOf(driver)
  if (brokers.length < 2) return undefined
  return `one broker answered, only for ${part}; ask each of the brokers ${idsOf(brokers)} with --node ID`
}

const WRONG_BROKER: readonly number[] = [
  ErrorCode.NOT_LEADER_OR_FOLLOWER,
  ErrorCode.NOT_COORDINATOR,
  ErrorCode.NOT_CONTROLLER,
]

/** Whether another broker might have answered without this error. */
export function mayBeMisrouted(api: Api, { errorCode, message }: BrokerError): boolean {
  const finder = FINDERS[api.name as AnyApi['name']]
  if (finder === configured) return errorCode === ErrorCode.INVALID_REQUEST && /broker id/i.test(message)
  return finder !== undefined && WRONG_BROKER.includes(errorCode)
}
