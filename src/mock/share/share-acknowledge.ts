import { groupBy } from '../../codec/group-by.js'
import { ACKNOWLEDGE_TYPES } from '../../facts/enums.js'
import { ShareAcknowledge, type ShareAcknowledgeRequest } from '../../schemas/codecs/ShareAcknowledge.js'
import { ErrorCode } from '../../schemas/errors.js'
import { lastOfEach } from '../collections.js'
import { serves, type MockCall } from '../handler.js'
import { withNewLeaders } from '../logs/new-leaders.js'
import { attempt, found, refuseIf, checkRequest, type Outcome } from '../refusal.js'
import { checkMemberId } from './membership.js'
import type { AcknowledgementBatch } from './share-partition.js'
import { CLOSING, OPENING, keyOf, type Place, type ShareSession } from './share-sessions.js'

type Acknowledging = Pick<ShareAcknowledgeRequest, 'topics' | 'isRenewAck'>

export function checkIds(request: { groupId: string | null; memberId: string | null }): [string, string] {
  refuseIf(request.groupId === null, 'INVALID_REQUEST', 'a group id is needed')
  return [request.groupId!, checkMemberId(request.memberId)]
}

/** What the responses of ShareFetch and ShareAcknowledge have in common. */
export function shareResponse(answers: Iterable<Place & Outcome>, { group }: ShareSession, call: MockCall): object {
  return withNewLeaders(call, (newLeaderOf) => ({
    acquisitionLockTimeoutMs: call.state.configs.ofGroup(group.groupId).number('share.record.lock.duration.ms'),
    responses: [...groupBy(answers, ({ topicId }) => topicId)].map(([topicId, partitions]) => ({
      topicId,
      partitions: partitions.map((each) => ({ ...each, currentLeader: newLeaderOf(each, each.partitionIndex, each) })),
    })),
  }))
}

function checkBatches(batches: readonly AcknowledgementBatch[], isRenewAck: boolean): void {
  const highestType = isRenewAck ? ACKNOWLEDGE_TYPES.renew : ACKNOWLEDGE_TYPES.reject
  const isAllowed = (type: number): boolean => type >= 0 && type <= highestType
  let previous = -1n
  for (const { firstOffset, lastOffset, acknowledgeTypes: types } of batches) {
    refuseIf(firstOffset > lastOffset || firstOffset < previous, 'INVALID_REQUEST', 'the offsets are out of order')
    const count = lastOffset - firstOffset + 1n
    checkRequest(types.length === 1 || BigInt(types.length) === count, 'a batch has one type, or one for each offset')
    checkRequest(types.every(isAllowed), 'a type is unknown, or is a renewal without isRenewAck')
    previous = lastOffset
  }
}

/** The outcome in each partition. It may refuse the whole request. */
export function acknowledgeAll(
  { topics, isRenewAck }: Acknowledging,
  { group, memberId }: ShareSession,
  { state, isDenied }: MockCall,
): (Place & Outcome)[] {
  const listed = topics.flatMap(({ topicId, partitions }) => partitions.map((each) => ({ topicId, ...each })))
  const wanted = lastOfEach(listed, keyOf)
  for (const { topicId, partitionIndex, acknowledgementBatches: batches } of wanted) {
    const partition = state.topics.find({ topicId })?.partitions[partitionIndex]
    const isValid = attempt(() => checkBatches(batches, isRenewAck)).errorCode === ErrorCode.NONE
    const isOverrun = partition && isValid && group.loaded(partition)?.isOverrunBy(batches)
    refuseIf(isOverrun, 'UNKNOWN_SERVER_ERROR', 'only a part of the offsets was ever in flight')
  }
  let hasWork = false
  const outcomes = wanted.map(({ topicId, partitionIndex, acknowledgementBatches: batches }) => {
    const outcome = attempt(() => {
      const topic = found(state.topics.find({ topicId }), 'UNKNOWN_TOPIC_ID')
      checkBatches(batches, isRenewAck)
      refuseIf(isDenied?.(topic.name), 'TOPIC_AUTHORIZATION_FAILED')
      const partition = found(topic.partitions[partitionIndex], 'UNKNOWN_TOPIC_OR_PARTITION')
      if (batches.length === 0) return
      hasWork = true
      found(group.loaded(partition), 'UNKNOWN_TOPIC_OR_PARTITION').acknowledge(memberId, batches)
    })
    return { topicId, partitionIndex, ...outcome }
  })
  // Kafka lists a partition that acknowledges nothing only beside one that does.
  return outcomes.filter(({ errorCode }) => hasWork || errorCode !== ErrorCode.NONE)
}

export const shareAcknowledge = serves(ShareAcknowledge, [1, 2], (request, call) =>
  attempt(() => {
    const [groupId, memberId] = checkIds(request)
    const { shareSessions } = call.state
    refuseIf(request.shareSessionEpoch === OPENING, 'INVALID_SHARE_SESSION_EPOCH', 'only a fetch opens a session')
    const session = shareSessions.resume(groupId, memberId, request.shareSessionEpoch, call)
    const outcomes = acknowledgeAll(request, session, call)
    if (request.shareSessionEpoch === CLOSING) shareSessions.close(session)
    return shareResponse(outcomes, session, call)
  }),
)
