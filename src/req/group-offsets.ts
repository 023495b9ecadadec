import { invalidValue } from '../codec/errors.js'
import { LAST_VERSION_BY_NAME } from '../codec/protocol.js'
import { checkBoolean, checkKeys, checkObject, checkText, orDefault } from '../codec/values.js'
import { make, type KafkaRequest } from '../frame/request.js'
import { OffsetCommit } from '../schemas/codecs/OffsetCommit.js'
import { OffsetDelete } from '../schemas/codecs/OffsetDelete.js'
import { OffsetFetch } from '../schemas/codecs/OffsetFetch.js'
import { distinct, mapList, named, required } from './arguments.js'
import {
  committerOf,
  hasLeaderEpochs,
  offsetsByTopic,
  type CommitOptions,
  type OffsetToCommit,
} from './committed-offsets.js'
import { isGroupMember } from './results.js'
import { groupByTopic, partitionsOrAll, stopWithoutIds, type TopicGroup, type TopicPartition } from './topics.js'
import { choose, type VersionChoice } from './version-choice.js'

export interface OffsetFetchManyOptions {
  /**
   * While a transaction has offsets pending, the answer is `UNSTABLE_OFFSET_COMMIT`, which is retriable, and not the
   * older offsets. The default is true from v7, the first version that has it. A monitor that must not wait sets false.
   */
  requireStable?: boolean
}

/** What `rsp.assigned` gives is one. */
export interface OffsetFetchOptions extends OffsetFetchManyOptions {
  /** With `memberEpoch`, a member of a consumer-protocol group, which the coordinator checks. */
  memberId?: string
  memberEpoch?: number
}

export interface OffsetFetchEntry {
  groupId: string
  partitions: readonly TopicPartition[] | 'all'
}

const FIRST_WITH_REQUIRE_STABLE = 7
export const FIRST_WITH_MANY_GROUPS = 8

/**
 * Commits a group's offsets. Goes to the group's coordinator. At v0 they go to ZooKeeper, so a KRaft cluster answers
 * `UNSUPPORTED_VERSION`.
 */
export function offsetCommit(
  versions: VersionChoice,
  groupId: string,
  offsets: readonly OffsetToCommit[],
  options: CommitOptions = {},
): KafkaRequest<typeof OffsetCommit> {
  const committer = committerOf(options)
  const topics = offsetsByTopic(offsets)
  const version = stopWithoutIds(choose(OffsetCommit, versions), LAST_VERSION_BY_NAME.OffsetCommit, topics)
    .from(1, 'generationId', committer.generationIdOrMemberEpoch !== -1)
    .from(1, 'memberId', committer.memberId !== '')
    .from(6, 'leaderEpoch', hasLeaderEpochs(topics))
    .from(7, 'groupInstanceId', committer.groupInstanceId !== null)
    .pick()
  return make(OffsetCommit, version, {
    ...committer,
    groupId: required('groupId', groupId),
    topics: topics.map(({ name, id, partitions }) => ({ name, topicId: id, partitions })),
  })
}

/**
 * Asks for a group's committed offsets. Goes to the group's coordinator. At v0 they come from ZooKeeper, so a KRaft
 * cluster answers `UNSUPPORTED_VERSION`. From v10 the answer to `'all'` has ids and no names, so a `Versions` stops
 * before that.
 */
export function offsetFetch(
  versions: VersionChoice,
  groupId: string,
  partitions: readonly TopicPartition[] | 'all',
  options: OffsetFetchOptions = {},
): KafkaRequest<typeof OffsetFetch> {
  if (!('memberEpoch' in checkObject('options', options) && isGroupMember(options)))
    checkKeys('options', options, ['requireStable', 'memberId', 'memberEpoch'])
  return offsetFetchOf(versions, [askedGroup({ groupId, partitions })], options)
}

/** Like `offsetFetch`, for several groups from v8. Goes to the groups' coordinator. */
export function offsetFetchMany(
  versions: VersionChoice,
  groups: readonly OffsetFetchEntry[],
  options: OffsetFetchManyOptions = {},
): KafkaRequest<typeof OffsetFetch> {
  const asked = distinct('groups', mapList('groups', groups, askedGroup), ({ groupId }) => named(groupId))
  if (asked.length === 0) throw invalidValue('groups', 'is empty, and some brokers never answer such a request')
  return offsetFetchOf(versions, asked, checkKeys('options', options, ['requireStable']))
}

interface AskedGroup {
  groupId: string
  /** Null asks for all. */
  topics: TopicGroup<number>[] | null
}

function askedGroup(entry: OffsetFetchEntry): AskedGroup {
  const { groupId, partitions } = checkObject('', entry)
  return { groupId: checkText('groupId', groupId), topics: partitionsOrAll(partitions, (topic) => topic) }
}

function offsetFetchOf(
  versions: VersionChoice,
  groups: readonly AskedGroup[],
  options: OffsetFetchOptions,
): KafkaRequest<typeof OffsetFetch> {
  const { memberId, memberEpoch } = options
  const listedTopics = groups.flatMap(({ topics }) => topics ?? [])
  const asksForAll = groups.some(({ topics }) => topics === null)
  const needsStable = checkBoolean('requireStable', orDefault(options.requireStable, false))
  const needsNames = asksForAll && typeof versions !== 'number'
  const version = stopWithoutIds(choose(OffsetFetch, versions), LAST_VERSION_BY_NAME.OffsetFetch, listedTopics)
    .upTo(LAST_VERSION_BY_NAME.OffsetFetch, 'partitions', needsNames, "'all', with names,")
    .from(2, 'partitions', asksForAll, "'all'")
    .from(FIRST_WITH_REQUIRE_STABLE, 'requireStable', needsStable)
    .from(FIRST_WITH_MANY_GROUPS, 'groups', groups.length > 1, 'more than one group')
    .from(9, 'memberId', memberId !== undefined)
    .from(9, 'memberEpoch', memberEpoch !== undefined)
    .pick()
  const { requireStable = version >= FIRST_WITH_REQUIRE_STABLE } = options
  if (version < FIRST_WITH_MANY_GROUPS) {
    const [{ groupId, topics }] = groups
    const byName = topics && topics.map(({ name, partitions }) => ({ name, partitionIndexes: partitions }))
    return make(OffsetFetch, version, { groupId, topics: byName, requireStable })
  }
  return make(OffsetFetch, version, {
    groups: groups.map(({ groupId, topics }) => ({
      groupId,
      memberId,
      memberEpoch,
      topics: topics && topics.map(({ name, id, partitions }) => ({ name, topicId: id, partitionIndexes: partitions })),
    })),
    requireStable,
  })
}

/** Removes a group's offsets for topics that no member subscribes to. Goes to the group's coordinator. */
export function offsetDelete(
  versions: VersionChoice,
  groupId: string,
  partitions: readonly TopicPartition[],
): KafkaRequest<typeof OffsetDelete> {
  const topics = groupByTopic('partitions', partitions, [], ({ partition }) => ({ partitionIndex: partition }))
  return make(OffsetDelete, choose(OffsetDelete, versions).pick(), {
    groupId: required('groupId', groupId),
    topics: topics.map(({ name, partitions }) => ({ name, partitions })),
  })
}
