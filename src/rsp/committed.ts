import { quote, show } from '../codec/describe.js'
import { invalidValue } from '../codec/errors.js'
import type { KafkaRequest } from '../frame/request.js'
import { FIRST_WITH_MANY_GROUPS } from '../req/group-offsets.js'
import type { OffsetFetch, OffsetFetchRequest, OffsetFetchResponse } from '../schemas/codecs/OffsetFetch.js'
import {
  entryWith,
  errorOf,
  expectExchange,
  partitionError,
  topicNamer,
  unexpectedResponse,
  type PartitionResult,
} from './common.js'

export interface CommittedOffset extends PartitionResult {
  groupId: string
  /** -1 where the group has committed none. */
  offset: bigint
  metadata: string | null
  /** That of the last record that the group read, and not the present leader's. -1 if it was not committed. */
  leaderEpoch: number
}

type AskedGroup = OffsetFetchRequest | OffsetFetchRequest['groups'][number]

/**
 * Each partition of an OffsetFetch response, of all its groups or just of `groupId`. An error of a group is given for
 * every partition that was asked for. After a request for `'all'` it is thrown, since there is none to give it to. Read
 * the groups one by one to get past such an error.
 */
export function committed(
  request: KafkaRequest<typeof OffsetFetch>,
  body: OffsetFetchResponse,
  groupId?: string,
): CommittedOffset[] {
  expectExchange(request, body, 'OffsetFetch')
  const hasMany = request.version >= FIRST_WITH_MANY_GROUPS
  const groups: readonly AskedGroup[] = hasMany ? request.body.groups : [request.body]
  const read = (asked: AskedGroup): CommittedOffset[] =>
    offsetsOfGroup(asked, hasMany ? entryWith(body.groups, 'groupId', asked.groupId) : body)
  if (groupId === undefined) return groups.flatMap(read)
  const asked = entryWith(groups, 'groupId', groupId)
  if (asked === undefined) throw invalidValue('groupId', `${show(groupId)} is not in the request`)
  return read(asked)
}

function offsetsOfGroup(
  asked: AskedGroup,
  answer: OffsetFetchResponse | OffsetFetchResponse['groups'][number] | undefined,
): CommittedOffset[] {
  const { groupId } = asked
  const place = `OffsetFetch: ${quote(groupId)}`
  if (answer === undefined) throw unexpectedResponse(`${place} is not in the response`)
  const nameOf = topicNamer(asked.topics ?? [])

  const error = errorOf(answer.errorCode, place)
  const withoutOffsets = (asked.topics ?? []).flatMap((topic) =>
    topic.partitionIndexes.map((partition) => ({
      groupId,
      topic: nameOf(topic),
      partition,
      error,
      offset: -1n,
      metadata: null,
      leaderEpoch: -1,
    })),
  )
  if (error) {
    if (!asked.topics?.length) throw error
    return withoutOffsets
  }
  const answered = answer.topics.flatMap((listed) => {
    const topic = nameOf(listed)
    return listed.partitions.map(
      ({ partitionIndex: partition, errorCode, committedOffset, metadata, committedLeaderEpoch }) => ({
        groupId,
        topic,
        partition,
        error: partitionError('OffsetFetch', topic, partition, errorCode),
        offset: committedOffset,
        metadata,
        leaderEpoch: committedLeaderEpoch,
      }),
    )
  })
  // Some brokers leave out a partition that has no offset.
  const keyOf = ({ topic, partition }: PartitionResult): string => `${partition} ${topic}`
  const listed = new Set(answered.map(keyOf))
  return [...answered, ...withoutOffsets.filter((entry) => !listed.has(keyOf(entry)))]
}
