import { ACKNOWLEDGE_TYPES } from '../../req/share.js'
import { ShareAcknowledge, type ShareAcknowledgeRequest } from '../../schemas/codecs/ShareAcknowledge.js'
import { ErrorCode } from '../../schemas/errors.js'
import { serves, type MockCall } from '../handler.js'
import { withNewLeaders } from '../logs/new-leaders.js'
import { attempt, found, refuseIf, type Outcome } from '../refusal.js'
import { checkMemberId } from './membership.js'
import type { AcknowledgementBatch } from './share-partition.js'
import { CLOSING, OPENING, keyOf, type Place, type ShareSession } from './share-sessions.js'

type Acknowledging = Pick<ShareAcknowledgeRequest, 'topics' | 'isRenewAck'>

export function checkIds(request: { groupId: string | null; memberId: string | null }): [string, string] {
  refuseIf(request.groupId === null, 'INVALID_REQUEST', 'a group id is needed')
  return [request.groupId!, checkMemberId(request.memberId)]
}

export function byTopic<Answer extends Place>(answers: Iterable<Answer>): { topicId: string; partitions: Answer[] }[] {
  const topics = new Map<string, Answer[]>()
  for (const answer of answers)
    (topics.get(answer.topicId) ?? topics.set(answer.topicId, []).get(answer.topicId)!).push(answer)
  return [...topics].map(([topicId, partitions]) => ({ topicId, partitions }))
}

function checkBatches(batches: readonly AcknowledgementBatch[], isRenewAck: boolean): void {
  const highestType = isRenewAck ? ACKNOWLEDGE_TYPES.renew : ACKNOWLEDGE_TYPES.reject
  let previous = -1n
  for (const { firstOffset, lastOffset, acknowledgeTypes: types } of batches) {
    refuseIf(firstOffset > lastOffset || firstOffset < previous, 'INVALID_REQUEST', 'the offsets are out of order')
    refuseIf(
      types.length !== 1 && BigInt(types.length) !== lastOffset - firstOffset + 1n,
      'INVALID_REQUEST',
      'a batch has one type, or one for each offset',
    )
    refuseIf(
      types.some((type) => type < 0 || type > highestType),
      'INVALID_REQUEST',
      'a type is unknown, or is a renewal without isRenewAck',
    )
    previous = lastOffset
  }
}

/** The outcome in each partition, by `keyOf`. It may refuse the whole request. */
export function acknowledgeAll(
  { topics, isRenewAck }: Acknowledging,
  { group, memberId }: ShareSession,
  { state, isDenied }: MockCall,
): Map<string, Place & Outcome> {
  const wanted = new Map(
    topics.flatMap(({ topicId, partitions }) =>
      partitions.map(({ partitionIndex, acknowledgementBatches: batches }) => {
        const place = { topicId, partitionIndex }
        return [keyOf(place), { place, batches }] as const
      }),
    ),
  )
  for (const { place, batches } of wanted.values()) {
    const partition = state.topics.find(place)?.partitions[place.partitionIndex]
    const isValid = attempt(() => checkBatches(batches, isRenewAck)).errorCode === ErrorCode.NONE
    refuseIf(
      partition && isValid && group.loaded(partition)?.isOverrunBy(batches),
      'UNKNOWN_SERVER_ERROR',
      'only a part of the offsets was ever in flight',
    )
  }
  let hasWork = false
  const outcomes = [...wanted].map(([key, { place, batches }]) => {
    const outcome = attempt(() => {
      const topic = found(state.topics.find(place), 'UNKNOWN_TOPIC_ID')
      checkBatches(batches, isRenewAck)
      refuseIf(isDenied?.(topic.name), 'TOPIC_AUTHORIZATION_FAILED')
      const partition = found(topic.partitions[place.partitionIndex], 'UNKNOWN_TOPIC_OR_PARTITION')
      if (batches.length === 0) return
      hasWork = true
      found(group.loaded(partition), 'UNKNOWN_TOPIC_OR_PARTITION').acknowledge(memberId, batches)
    })
    return [key, { ...place, ...outcome }] as const
  })
  // Kafka lists a partition that acknowledges nothing only beside one that does.
  return new Map(outcomes.filter(([, { errorCode }]) => hasWork || errorCode !== ErrorCode.NONE))
}

export const shareAcknowledge = serves(ShareAcknowledge, [1, 2], (request, call) =>
  attempt(() => {
    const [groupId, memberId] = checkIds(request)
    const { shareSessions, configs } = call.state
    refuseIf(request.shareSessionEpoch === OPENING, 'INVALID_SHARE_SESSION_EPOCH', 'only a fetch opens a session')
    const session = shareSessions.resume(groupId, memberId, request.shareSessionEpoch, call)
    const outcomes = [...acknowledgeAll(request, session, call).values()]
    if (request.shareSessionEpoch === CLOSING) shareSessions.close(session)
    return withNewLeaders(call, (newLeaderOf) => ({
      acquisitionLockTimeoutMs: configs.ofGroup(groupId).number('share.record.lock.duration.ms'),
      responses: byTopic(
        outcomes.map((each) => ({ ...each, currentLeader: newLeaderOf(each, each.partitionIndex, each) })),
      ),
    }))
  }),
)
