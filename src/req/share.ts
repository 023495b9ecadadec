import { quote } from '../codec/describe.js'
import { invalidValue } from '../codec/errors.js'
import { ZERO_UUID } from '../codec/uuid.js'
import { checkKeys, checkObject, checkText, type Int64 } from '../codec/values.js'
import { ACKNOWLEDGE_TYPES, SHARE_ACQUIRE_MODES } from '../facts/enums.js'
import { make, type KafkaRequest } from '../frame/request.js'
import { ShareAcknowledge } from '../schemas/codecs/ShareAcknowledge.js'
import { ShareFetch } from '../schemas/codecs/ShareFetch.js'
import { mapEntries, required, wireNumber, type Word } from './arguments.js'
import { withTopicNames } from './topic-names.js'
import { groupByTopic, partitionsByTopic, somePartition, type TopicGroup, type TopicPartition } from './topics.js'
import { choose, type VersionChoice } from './version-choice.js'

/** A member's session with one broker. */
export interface ShareSession {
  memberId: string
  /** 0 opens it and -1 closes it. In between, each `shareFetch` and `shareAcknowledge` has one more than the last. */
  sessionEpoch: number
}

export interface Acknowledgement {
  firstOffset: Int64
  /** The default is `firstOffset`. */
  lastOffset?: Int64
  /** `'release'` has the records delivered again, `'reject'` never again, and `'renew'` keeps them locked for longer. */
  type: Word<typeof ACKNOWLEDGE_TYPES>
  /** So that `{ ...acquired, type }` is one. It is not sent. */
  deliveryCount?: number
}

/** Its topic is `{ name, id }`, or a name beside a reader's `topicId`, as share groups know only ids. */
export interface SharePartition extends TopicPartition {
  /** In the order of their offsets. */
  acknowledgements?: readonly Acknowledgement[]
}

export interface ShareFetchOptions {
  /** The default is 1000. */
  maxWaitMs?: number
  /** The default is 0. */
  minBytes?: number
  /** The default is 1 MiB. */
  maxBytes?: number
  /** The default is 500. The broker goes on to the end of a batch, unless `acquireMode` is `'record_limit'`. */
  maxRecords?: number
  /** The default is `maxRecords`. */
  batchSize?: number
  acquireMode?: Word<typeof SHARE_ACQUIRE_MODES>
  /** Partitions to take out of the session. */
  forget?: readonly TopicPartition[]
}

type WireBatch = { firstOffset: Int64; lastOffset: Int64; acknowledgeTypes: number[] }
type WirePartition = { partitionIndex: number; acknowledgementBatches: WireBatch[] }

function byId<Partition>(
  path: string,
  topics: readonly TopicGroup<Partition>[],
): { topicId: string; partitions: Partition[] }[] {
  return topics.map(({ name, id, partitions }) => {
    if (id === ZERO_UUID) throw invalidValue(path, `${quote(name)} has no id, and share groups need { name, id }`)
    return { topicId: id, partitions }
  })
}

function batchOf({ firstOffset, lastOffset = firstOffset, type }: Acknowledgement): WireBatch {
  required('firstOffset', firstOffset)
  return { firstOffset, lastOffset, acknowledgeTypes: [wireNumber('type', ACKNOWLEDGE_TYPES, type)] }
}

function partitionOf({ partition, acknowledgements = [] }: SharePartition): WirePartition {
  const keys = ['firstOffset', 'lastOffset', 'type', 'deliveryCount'] as const
  const acknowledgementBatches = mapEntries('acknowledgements', acknowledgements, keys, batchOf)
  return { partitionIndex: partition, acknowledgementBatches }
}

function acknowledgedByTopic(partitions: readonly SharePartition[]): TopicGroup<WirePartition>[] {
  return groupByTopic('partitions', partitions, ['acknowledgements'], partitionOf, true)
}

function renews(topics: readonly TopicGroup<WirePartition>[]): boolean {
  return somePartition(topics, ({ acknowledgementBatches }) =>
    acknowledgementBatches.some(({ acknowledgeTypes }) => acknowledgeTypes[0] === ACKNOWLEDGE_TYPES.renew),
  )
}

function sessionOf(
  groupId: string,
  session: ShareSession,
): { groupId: string; memberId: string; shareSessionEpoch: number } {
  return {
    groupId: checkText('groupId', groupId),
    memberId: checkText('session.memberId', checkObject('session', session).memberId),
    shareSessionEpoch: required('session.sessionEpoch', session.sessionEpoch),
  }
}

/**
 * Acquires records for a member of a share group, and acknowledges earlier ones. Goes to the partitions' leader.
 *
 * The session remembers its partitions, but list them each time, so that `rsp.shareFetched` knows their topics' names.
 * A request that renews a lock fetches nothing, so there the limits default to 0.
 */
export function shareFetch(
  versions: VersionChoice,
  groupId: string,
  session: ShareSession,
  partitions: readonly SharePartition[],
  options: ShareFetchOptions = {},
): KafkaRequest<typeof ShareFetch> {
  checkKeys('options', options, [
    'maxWaitMs',
    'minBytes',
    'maxBytes',
    'maxRecords',
    'batchSize',
    'acquireMode',
    'forget',
  ])
  const topics = acknowledgedByTopic(partitions)
  const isRenewAck = renews(topics)
  const [wait, bytes, count] = isRenewAck ? [0, 0, 0] : [1000, 1 << 20, 500]
  const { maxWaitMs = wait, minBytes = 0, maxBytes = bytes, maxRecords = count, batchSize = maxRecords } = options
  const { acquireMode = 'batch_optimized', forget = [] } = options
  const shareAcquireMode = wireNumber('acquireMode', SHARE_ACQUIRE_MODES, acquireMode)
  const version = choose(ShareFetch, versions)
    .from(2, 'acknowledgements', isRenewAck, 'renew')
    .from(2, 'acquireMode', shareAcquireMode === SHARE_ACQUIRE_MODES.record_limit, 'record_limit')
    .pick()
  const request = make(ShareFetch, version, {
    ...sessionOf(groupId, session),
    ...{ maxWaitMs, minBytes, maxBytes, maxRecords, batchSize, shareAcquireMode, isRenewAck },
    topics: byId('partitions', topics),
    forgottenTopicsData: byId('forget', partitionsByTopic('forget', forget, true)),
  })
  return withTopicNames(request, topics)
}

/** Acknowledges acquired records and fetches none. Goes to the partitions' leader, in the session of `shareFetch`. */
export function shareAcknowledge(
  versions: VersionChoice,
  groupId: string,
  session: ShareSession,
  partitions: readonly SharePartition[],
): KafkaRequest<typeof ShareAcknowledge> {
  const topics = acknowledgedByTopic(partitions)
  const isRenewAck = renews(topics)
  const version = choose(ShareAcknowledge, versions).from(2, 'acknowledgements', isRenewAck, 'renew').pick()
  const init = { ...sessionOf(groupId, session), isRenewAck, topics: byId('partitions', topics) }
  return withTopicNames(make(ShareAcknowledge, version, init), topics)
}
