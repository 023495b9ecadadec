import { waitAtMost } from '../../common/timers.js'
import { SHARE_ACQUIRE_MODES } from '../../facts/enums.js'
import { ShareFetch, type ShareFetchRequest, type ShareFetchResponseInit } from '../../schemas/codecs/ShareFetch.js'
import { ErrorCode } from '../../schemas/errors.js'
import { isOneOf } from '../collections.js'
import { serves, type MockCall } from '../handler.js'
import type { Log } from '../logs/log.js'
import { Refusal, attempt, refuseIf } from '../refusal.js'
import { acknowledgeAll, checkIds, shareResponse } from './share-acknowledge.js'
import { ShareRead, emptyAnswer, type PartitionAnswer } from './share-read.js'
import { CLOSING, OPENING, keyOf, type ShareSession } from './share-sessions.js'

const hasAcknowledgements = ({ topics }: ShareFetchRequest): boolean =>
  topics.some(({ partitions }) => partitions.some(({ acknowledgementBatches }) => acknowledgementBatches.length > 0))

/** Opens or finds the request's session, and changes its partitions as the request says. */
function sessionOf(request: ShareFetchRequest, call: MockCall): ShareSession {
  const { shareSessionEpoch: epoch, maxBytes, minBytes, maxRecords, maxWaitMs } = request
  const [groupId, memberId] = checkIds(request)
  const { shareSessions, topics } = call.state
  const hasLimits = maxBytes || minBytes || maxRecords || maxWaitMs
  refuseIf(request.isRenewAck && hasLimits, 'INVALID_REQUEST', 'a renewal fetches nothing, so its limits must be 0')
  refuseIf(epoch === OPENING && hasAcknowledgements(request), 'INVALID_REQUEST', 'a new session acknowledges nothing')
  const session =
    epoch === OPENING
      ? shareSessions.open(groupId, memberId, call)
      : shareSessions.resume(groupId, memberId, epoch, call)
  if (epoch === CLOSING) return session
  for (const { topicId, partitions } of request.topics) {
    for (const { partitionIndex } of partitions) {
      const place = { topicId, partitionIndex, mustAnswer: epoch !== OPENING, hadTopic: !!topics.find({ topicId }) }
      if (!session.partitions.has(keyOf(place))) session.partitions.set(keyOf(place), place)
    }
  }
  if (epoch === OPENING && session.partitions.size < request.topics.flatMap(({ partitions }) => partitions).length) {
    session.partitions.clear()
    shareSessions.close(session)
    throw new Refusal('UNKNOWN_SERVER_ERROR', 'a partition comes twice')
  }
  for (const { topicId, partitions } of epoch === OPENING ? [] : request.forgottenTopicsData)
    for (const partitionIndex of partitions) session.partitions.delete(keyOf({ topicId, partitionIndex }))
  return session
}

/** Kafka looks at the mode only if there is a partition to read. */
function hasUnknownMode(request: ShareFetchRequest, session: ShareSession, { state, isDenied }: MockCall): boolean {
  if (isOneOf(SHARE_ACQUIRE_MODES, request.shareAcquireMode)) return false
  return [...session.partitions.values()].some((place) => {
    const topic = state.topics.find(place)
    return topic?.partitions[place.partitionIndex] && !isDenied?.(topic.name)
  })
}

async function nextChange(logs: readonly Log[], withinMs: number, signal: AbortSignal): Promise<void> {
  let wake = (): void => {}
  const changed = new Promise<void>((resolve) => (wake = resolve))
  for (const log of logs) log.watchers.add(wake)
  await waitAtMost(withinMs, signal, changed)
  for (const log of logs) log.watchers.delete(wake)
}

async function poll(request: ShareFetchRequest, session: ShareSession, call: MockCall): Promise<PartitionAnswer[]> {
  // Each request starts at another partition, so that a full one cannot starve the rest.
  const places = [...session.partitions.values()]
  const turn = request.shareSessionEpoch % places.length
  const rotated = [...places.slice(turn), ...places.slice(0, turn)]
  const deadline = performance.now() + request.maxWaitMs
  // Records that went to a session that is over would stay locked for nobody.
  while (!call.signal.aborted && session.group.sessions.get(session.memberId) === session) {
    const read = new ShareRead(request, session, rotated, call)
    const leftMs = deadline - performance.now()
    if (leftMs <= 0 || read.isReady) return read.acquire()
    await nextChange(read.logs, leftMs, call.signal)
  }
  return []
}

/** After its first response, a session leaves out the partitions that have nothing new. */
function isNews({ partitions }: ShareSession, answer: PartitionAnswer): boolean {
  const key = keyOf(answer)
  const place = partitions.get(key)
  if (place === undefined) return true
  const { mustAnswer } = place
  place.mustAnswer = answer.errorCode !== ErrorCode.NONE
  if (answer.acquiredRecords.length === 0) return mustAnswer || place.mustAnswer
  partitions.delete(key)
  partitions.set(key, place)
  return true
}

export const shareFetch = serves(ShareFetch, [1, 2], async (request, call): Promise<ShareFetchResponseInit> => {
  const { session, acknowledged, ...outcome } = attempt(() => {
    const session = sessionOf(request, call)
    return { session, acknowledged: hasAcknowledgements(request) ? acknowledgeAll(request, session, call) : [] }
  })
  // The wait keeps a client that is turned away from spinning.
  if (outcome.errorCode === ErrorCode.SHARE_SESSION_LIMIT_REACHED) await waitAtMost(request.maxWaitMs, call.signal)
  if (session === undefined) return outcome

  const { shareSessionEpoch: epoch } = request
  if (epoch === CLOSING) call.state.shareSessions.close(session)
  const fetches = epoch !== CLOSING && !request.isRenewAck
  if (fetches && hasUnknownMode(request, session, call))
    return { errorCode: ErrorCode.UNKNOWN_SERVER_ERROR, errorMessage: 'the acquire mode is unknown' }
  const fetched = fetches ? await poll(request, session, call) : []
  const answers = new Map(
    fetched.filter((answer) => epoch === OPENING || isNews(session, answer)).map((answer) => [keyOf(answer), answer]),
  )
  for (const { errorCode, errorMessage, ...place } of acknowledged!) {
    const answer = answers.get(keyOf(place)) ?? emptyAnswer(place)
    answers.set(keyOf(place), { ...answer, acknowledgeErrorCode: errorCode, acknowledgeErrorMessage: errorMessage })
  }
  return shareResponse(answers.values(), session, call)
})
