// From a capture's events to the requests that a replay sends, and those that it leaves out. No I/O.

import type { CaptureEvent } from '../capture/events.js'
import type { Capture } from '../capture/read-capture.js'
import { isInSession } from '../cluster/destinations.js'
import { effectOf, judgeResponse } from '../cluster/verdicts.js'
import type { Api } from '../codec/api.js'
import { isBytes } from '../codec/bytes.js'
import { factsOf } from '../facts/apis.js'
import type { Struct } from '../inspect/fields.js'
import { HIDDEN, isSecret } from '../inspect/secrets.js'
import type { FetchRequest, FetchResponse } from '../schemas/codecs/Fetch.js'
import type { MetadataResponse } from '../schemas/codecs/Metadata.js'
import { ErrorCode } from '../schemas/errors.js'
import { FetchSessionView, NO_SESSION } from './fetch-session.js'
import type { LeftOut, ReplayedRequest } from './report.js'

export interface Request {
  api: Api
  version: number
  body: Struct
}

export interface Step {
  recorded: ReplayedRequest
  connectionId: number
  request: Request
  /** Missing if there is nothing to compare with. */
  answer?: Struct
  sentAt: number
  /** Where an earlier try had the effect, the time of that try's response. */
  appliedAt?: number
  /** Infinity if it never was. */
  answeredAt: number
  /** It changes nothing, so it can be asked again. */
  isRead: boolean
  /** The same for all requests of a fetch session or share session. A Fetch is given whole. */
  session?: object
}

type Exchange = Extract<CaptureEvent, { type: 'exchange' }>

const isHandshake = (api: Api): boolean => api.name === 'ApiVersions' || factsOf(api).goesTo === 'connection'

function hasHiddenSecret(value: unknown): boolean {
  if (typeof value !== 'object' || value === null || isBytes(value)) return false
  const isHidden = (inner: unknown): boolean => (isBytes(inner) ? String(Buffer.from(inner)) : inner) === HIDDEN
  return Object.entries(value).some(
    ([name, inner]) =>
      (name !== 'records' && isSecret(name, value as Struct) && isHidden(inner)) || hasHiddenSecret(inner),
  )
}

/** A leader takes such a Fetch as proof that the follower has the records. */
function isFromFollower({ api, body }: Request): boolean {
  const { replicaId, replicaState } = body as unknown as FetchRequest
  return api.name === 'Fetch' && (replicaId >= 0 || replicaState.replicaId >= 0)
}

export function createsTopics({ api, body }: Request): boolean {
  return api.name === 'Metadata' && body.allowAutoTopicCreation === true && !!(body.topics as unknown[] | null)?.length
}

export class Steps {
  readonly all: Step[] = []
  readonly leftOut: LeftOut[] = []
  readonly nodeIds = new Set<number>()
  /** Exchanges that `overlooked.ts` covers as a whole. */
  overlooked = 0
  readonly #allowsDestructive: boolean
  readonly #fetchSessions = new Map<string, FetchSessionView>()
  readonly #shareSessions = new Map<string, object>()
  /** By topic, the answers that did not know it yet, though they began to create it. */
  readonly #beingCreated = new Map<string | null, MetadataResponse['topics']>()
  /** By transactional id. */
  readonly #fencings = new Map<unknown, Pick<Step, 'sentAt' | 'appliedAt'>>()

  constructor(allowsDestructive: boolean) {
    this.#allowsDestructive = allowsDestructive
  }

  async read(capture: Capture): Promise<this> {
    for await (const event of capture) {
      const { client } = event.connection
      if (event.type === 'exchange') this.#addExchange(event)
      else if (event.type === 'tls') this.leftOut.push({ time: event.time, client, reason: 'TLS' })
      else if (event.type !== 'saslToken') this.leftOut.push({ time: event.time, client, reason: 'NOT_CAPTURED' })
    }
    return this
  }

  #addExchange({ request: captured, response, noResponse, correlationId, connection }: Exchange): void {
    const { time, apiKey, api, version, clientId = null, decoded } = captured
    const recorded = {
      time,
      client: connection.client,
      clientId,
      correlationId,
      api: api?.name ?? `API ${apiKey}`,
      version,
    }
    const leaveOut = (reason: LeftOut['reason']): void => void this.leftOut.push({ ...recorded, reason })
    const lackOf = ({ frame, size }: { frame: Uint8Array; size: number }): LeftOut['reason'] =>
      frame.length < size ? 'NOT_CAPTURED' : 'UNREADABLE'
    if (api && isHandshake(api)) return void this.overlooked++
    if (decoded === undefined) return leaveOut(lackOf(captured))

    const request: Request = { api: decoded.api, version, body: decoded.body as unknown as Struct }
    const isRead = effectOf(request) === 'reads' || request.api.name === 'Fetch' || request.api.name === 'Heartbeat'
    if (isFromFollower(request)) return leaveOut('FROM_BROKER')
    if (!isRead && !factsOf(request.api).isRoutine && !this.#allowsDestructive) return leaveOut('DESTRUCTIVE')
    if (hasHiddenSecret(request.body)) return leaveOut('SECRET_HIDDEN')

    const answer = response?.decoded?.body as Struct | undefined
    if (noResponse === 'ACKS_0' || noResponse === 'UNANSWERED') this.overlooked++
    else if (answer === undefined) leaveOut(response ? lackOf(response) : 'NOT_CAPTURED')
    if (answer === undefined && isRead) return
    const step: Step = {
      recorded,
      connectionId: connection.id,
      request,
      answer,
      sentAt: time,
      answeredAt: response?.time ?? Infinity,
      isRead,
    }
    if (request.api.name === 'Metadata') this.#noteMetadata(request, answer as unknown as MetadataResponse)
    if (request.api.name === 'InitProducerId') this.#noteFencing(step)
    // The broker dropped the session, and the client opens another.
    if (isRead && isInSession(request) && answer!.errorCode) return void this.overlooked++
    if (isInSession(request) && !this.#joinSession(step, connection.server)) return leaveOut('UNKNOWN_ID')
    this.#addFinalParts(step)
  }

  #noteMetadata(request: Request, { brokers, topics }: MetadataResponse): void {
    for (const { nodeId } of brokers) this.nodeIds.add(nodeId)
    for (const topic of topics) {
      const earlier = this.#beingCreated.get(topic.name) ?? []
      if (topic.errorCode === ErrorCode.UNKNOWN_TOPIC_OR_PARTITION) {
        if (createsTopics(request)) this.#beingCreated.set(topic.name, (earlier.push(topic), earlier))
        continue
      }
      // Only now is it clear that the error was transient.
      for (const unknown of earlier) unknown.errorCode = ErrorCode.LEADER_NOT_AVAILABLE
      this.#beingCreated.delete(topic.name)
    }
  }

  /** A new producer's first try aborts the open transaction, and is refused until that has ended. */
  #noteFencing(step: Step): void {
    const { transactionalId } = step.request.body
    const first = this.#fencings.get(transactionalId)
    if (step.answer?.errorCode === ErrorCode.CONCURRENT_TRANSACTIONS) {
      this.#fencings.set(transactionalId, first ?? { sentAt: step.sentAt, appliedAt: step.answeredAt })
    } else {
      this.#fencings.delete(transactionalId)
      Object.assign(step, first)
    }
  }

  /** False if the session began before the capture. */
  #joinSession(step: Step, server: string): boolean {
    const { api, body } = step.request
    if (api.name !== 'Fetch') {
      const key = `${server} ${body.groupId} ${body.memberId}`
      if (body.shareSessionEpoch === 0) this.#shareSessions.set(key, {})
      return (step.session = this.#shareSessions.get(key)) !== undefined
    }
    const [request, response] = [body as unknown as FetchRequest, step.answer as unknown as FetchResponse]
    if (request.sessionEpoch === NO_SESSION.sessionEpoch) {
      step.request = { ...step.request, body: { ...body, ...NO_SESSION } }
      return true
    }
    const key = `${server} ${response.sessionId || request.sessionId}`
    if (request.sessionEpoch === 0) this.#fetchSessions.set(key, new FetchSessionView())
    const view = this.#fetchSessions.get(key)
    if (view === undefined) return false
    const whole = view.add(request, response)
    Object.assign(step, { request: { ...step.request, body: whole.request }, answer: whole.response })
    step.session = view
    return true
  }

  /** What failed with a transient error had no effect, and the client sent it again. */
  #addFinalParts(step: Step): void {
    const verdicts = step.answer ? judgeResponse(step.request, step.answer) : []
    const final = verdicts.filter(({ action }) => action === 'done' || action === 'giveUp')
    if (final.length === verdicts.length) return void this.all.push(step)
    if (final.length === 0) this.overlooked++
    for (const { request, body } of final) this.all.push({ ...step, request, answer: body as Struct })
  }
}
