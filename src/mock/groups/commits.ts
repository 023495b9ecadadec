// The APIs of committed offsets.

import { LAST_VERSION_BY_NAME } from '../../codec/protocol.js'
import { OffsetCommit, type OffsetCommitRequest } from '../../schemas/codecs/OffsetCommit.js'
import { OffsetDelete } from '../../schemas/codecs/OffsetDelete.js'
import { OffsetFetch, type OffsetFetchRequest } from '../../schemas/codecs/OffsetFetch.js'
import type { TxnOffsetCommitRequest } from '../../schemas/codecs/TxnOffsetCommit.js'
import { ErrorCode } from '../../schemas/errors.js'
import { serves, type MockCall } from '../handler.js'
import { joined } from '../logs/by-topic.js'
import type { Topic, TopicKey } from '../logs/topics.js'
import { attempt, found, Refusal, refuseIf } from '../refusal.js'
import { ClassicGroup } from './classic-group.js'
import { ConsumerGroup } from './consumer-group.js'
import type { Committed, GroupOffsets } from './group-offsets.js'
import { commitsOffsets, type CommittingGroup } from './group.js'
import { findGroup } from './groups.js'
import { partitionsOf, byTopic } from './topic-partitions.js'

/** A partition of a request that exists. */
interface Known<Item> {
  topic: Topic
  item: Item
}

type Commit = OffsetCommitRequest | TxnOffsetCommitRequest
type CommitItem = Commit['topics'][number]['partitions'][number]

/**
 * A broker answers for unknown partitions by itself, and gives the others to the coordinator, which is `serve`. That
 * gives a code for each.
 */
function answerEach<Item extends { partitionIndex: number }>(
  listed: readonly (TopicKey & { partitions: Item[] })[],
  find: (key: TopicKey) => Topic,
  serve: (known: Known<Item>[]) => number[],
): { topics: object[] } {
  const known: (Known<Item> & { answer: { errorCode: number } })[] = []
  const topics = listed.map((key) => ({
    ...key,
    partitions: key.partitions.map((item) => {
      const { partitionIndex } = item
      const { errorCode, topic } = attempt(() => {
        const topic = find(key)
        found(topic.partitions[partitionIndex], 'UNKNOWN_TOPIC_OR_PARTITION')
        return { topic }
      })
      const answer = { partitionIndex, errorCode }
      if (topic) known.push({ topic, item, answer })
      return answer
    }),
  }))
  const isUnknown = (key: TopicKey): boolean => attempt(() => void find(key)).errorCode !== ErrorCode.NONE
  const hasUnknown =
    listed.some(isUnknown) || known.length < topics.reduce((sum, { partitions }) => sum + partitions.length, 0)
  for (const [index, errorCode] of serve(known).entries()) known[index].answer.errorCode = errorCode
  // Kafka leaves out a known topic with no partitions, and joins a topic's entries if it answered for some by itself.
  const entries = topics.filter((entry) => entry.partitions.length > 0 || isUnknown(entry))
  return { topics: hasUnknown ? joined(entries, 'by topic') : entries }
}

function committingGroup(groupId: string, call: MockCall): CommittingGroup {
  const group = findGroup(groupId, call)
  if (commitsOffsets(group)) return group
  throw new Refusal('GROUP_ID_NOT_FOUND')
}

function timesOf(commit: Commit, item: CommitItem, now: number): Pick<Committed, 'committedAt' | 'expiresAt'> {
  const retentionMs = 'retentionTimeMs' in commit ? commit.retentionTimeMs : -1n
  const timestamp = 'commitTimestamp' in item ? (item.commitTimestamp as bigint) : -1n
  return {
    committedAt: timestamp === -1n ? now : now + Number(timestamp) - Date.now(),
    expiresAt: retentionMs === -1n ? undefined : now + Number(retentionMs),
  }
}

function write(commit: Commit, known: readonly Known<CommitItem>[], call: MockCall): number[] {
  const { state, version } = call
  const { groupId } = commit
  const producerId = 'producerId' in commit ? commit.producerId : undefined
  const isTransactional = producerId !== undefined
  refuseIf(isTransactional && groupId === '', 'INVALID_GROUP_ID')
  if (findGroup(groupId, call) === undefined) {
    const knowsNotFound = version >= (isTransactional ? 6 : 9)
    refuseIf(commit.generationIdOrMemberEpoch >= 0, knowsNotFound ? 'GROUP_ID_NOT_FOUND' : 'ILLEGAL_GENERATION')
    state.groups.set(groupId, new ClassicGroup(state))
  }
  const group = committingGroup(groupId, call)
  const check = group.checkCommit(commit, { isTransactional, version })
  const mostChars = state.configs.broker.number('offset.metadata.max.bytes')
  const fits = ({ item }: Known<CommitItem>): boolean => (item.committedMetadata ?? '').length <= mostChars
  const accepted = known.filter(fits)
  for (const { topic, item } of accepted) check?.(topic, item.partitionIndex)

  const [offsets, now] = [state.groups.offsetsOf(groupId)!, state.clock.now()]
  for (const { topic, item } of accepted) {
    const { partitionIndex, committedOffset, committedLeaderEpoch } = item
    const offset = { committedOffset, committedLeaderEpoch, metadata: item.committedMetadata ?? '' }
    offsets.write(topic, partitionIndex, { ...offset, ...timesOf(commit, item, now) }, producerId)
  }
  return known.map((each) => (fits(each) ? ErrorCode.NONE : ErrorCode.OFFSET_METADATA_TOO_LARGE))
}

/**
 * The offsets of a TxnOffsetCommit are only staged until its transaction ends. If a partition of the request exists,
 * `checkFirst` runs, and may refuse those that do. What it returns is called if an offset was written.
 */
export function commitOffsets(commit: Commit, call: MockCall, checkFirst?: () => () => void): { topics: object[] } {
  const { topics } = call.state
  const hasIds = call.version > LAST_VERSION_BY_NAME['producerId' in commit ? 'TxnOffsetCommit' : 'OffsetCommit']
  const find = (key: TopicKey): Topic => (hasIds ? found(topics.find(key), 'UNKNOWN_TOPIC_ID') : topics.get(key))
  return answerEach<CommitItem>(commit.topics, find, (known) => {
    if (known.length === 0) return []
    const { errorCode, codes } = attempt(() => {
      const onWritten = checkFirst?.()
      const codes = write(commit, known, call)
      if (codes.includes(ErrorCode.NONE)) onWritten?.()
      return { codes }
    })
    return codes ?? known.map(() => errorCode)
  })
}

export const offsetCommit = serves(OffsetCommit, [0, 10], commitOffsets)

type Wanted = TopicKey & { partitionIndexes: number[] }

type Fetcher = Omit<OffsetFetchRequest['groups'][number], 'topics'> & { topics: readonly Wanted[] | null }

function allOf(offsets: GroupOffsets | undefined): Wanted[] {
  const committed = [...(offsets?.all() ?? [])].map(({ topic, index }) => partitionsOf(topic)[index])
  return byTopic(committed).map(({ topicName: name, topicId, partitions }) => ({
    name,
    topicId,
    partitionIndexes: partitions,
  }))
}

function fetchOffsets(fetcher: Fetcher, requireStable: boolean, call: MockCall): { topics: object[] } {
  const { groupId, memberId, memberEpoch } = fetcher
  const group = findGroup(groupId, call)
  if (group instanceof ConsumerGroup) group.checkFetch(memberId, memberEpoch)
  const offsets = commitsOffsets(group) ? call.state.groups.offsetsOf(groupId) : undefined
  const read = (key: TopicKey, index: number): Committed | undefined => {
    const topic = call.state.topics.find(key)
    refuseIf(!topic && call.version > LAST_VERSION_BY_NAME.OffsetFetch, 'UNKNOWN_TOPIC_ID')
    refuseIf(topic && requireStable && offsets?.isStaged(topic, index), 'UNSTABLE_OFFSET_COMMIT')
    return topic && offsets?.get(topic, index)
  }
  return {
    topics: (fetcher.topics ?? allOf(offsets)).map((key) => ({
      ...key,
      partitions: key.partitionIndexes.map((partitionIndex) => ({
        partitionIndex,
        committedOffset: -1n,
        ...attempt(() => read(key, partitionIndex)),
      })),
    })),
  }
}

export const offsetFetch = serves(OffsetFetch, [0, 10], ({ groupId, topics, groups, requireStable }, call) =>
  call.version < 8
    ? fetchOffsets({ groupId, topics, memberId: null, memberEpoch: -1 }, requireStable, call)
    : {
        groups: groups.map((group) => ({
          groupId: group.groupId,
          ...call.budget.attempt(() => fetchOffsets(group, requireStable, call)),
        })),
      },
)

export const offsetDelete = serves(OffsetDelete, [0, 0], ({ groupId, topics }, call) =>
  attempt(() => {
    refuseIf(groupId === '', 'INVALID_GROUP_ID')
    const group = committingGroup(groupId, call)
    refuseIf(!group.isEmpty && group.protocolType !== 'consumer', 'NON_EMPTY_GROUP')
    const offsets = call.state.groups.offsetsOf(groupId)!
    const remove = ({ topic, item }: Known<{ partitionIndex: number }>): number => {
      if (group.isSubscribedTo(topic.name)) return ErrorCode.GROUP_SUBSCRIBED_TO_TOPIC
      offsets.delete(topic, item.partitionIndex)
      return ErrorCode.NONE
    }
    const find = (key: TopicKey): Topic => call.state.topics.get(key)
    return answerEach(topics, find, (known) => known.map(remove))
  }),
)
