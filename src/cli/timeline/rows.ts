// What the list of a page says about an exchange, and which exchanges a finding is about.

import { forEachError } from '../../capture/field-search.js'
import { errorText } from '../../capture/findings/wording.js'
import type { CaptureEvent, CapturedExchange, Finding } from '../../capture/index.js'
import { membershipOf } from '../../capture/progress.js'
import { bodyOf } from '../../capture/read-frames.js'
import { printable } from '../../codec/describe.js'
import { MAX_TOPIC_NAME_LENGTH } from '../../codec/protocol.js'
import { contentsOf } from '../exchange-contents.js'
import { DOUBTS, NO_RESPONSE, aboutText } from '../exchange-output.js'
import { faultOf } from './fields.js'
import type { Row } from './model.js'

export type Exchange = Extract<CaptureEvent, { type: 'exchange' }>
export type Outcome = Pick<Row, 'errors' | 'throttleMs' | 'rebalance'>

/** What findings are matched by. The page has none of it. */
export interface Subjects {
  groupId: string | undefined
  /** The partitions of each topic. */
  topics: [string, number[]][]
}

const MAX_ERRORS = 10
const LATEST_TIME = Date.UTC(9999, 0)

export const nameText = (name: string): string =>
  printable(name.slice(0, MAX_TOPIC_NAME_LENGTH)).slice(0, MAX_TOPIC_NAME_LENGTH)
/** To the microsecond. A damaged file may hold any time. */
export const timeOf = (time: number): number => (time > 0 && time < LATEST_TIME ? Math.round(time * 1000) / 1000 : 0)

function rebalanceOf(exchange: CapturedExchange): string | undefined {
  const { action, epoch, hasMoved, protocol, errorCode = 0 } = membershipOf(exchange) ?? {}
  if (action === 'leave') return 'left the group'
  if (hasMoved)
    return `${action === 'join' ? 'joined at' : 'moved to'} ${protocol === 'classic' ? 'generation' : 'epoch'} ${epoch}`
  return errorCode !== 0 && errorText(errorCode) === 'REBALANCE_IN_PROGRESS' ? 'told to join again' : undefined
}

/** It runs for every exchange, whether or not that is kept. */
export function outcomeOf(exchange: CapturedExchange): Outcome {
  const { request, response } = exchange
  const answer = bodyOf(response)
  let errors: string[] | undefined
  const add = (error: string): void => {
    if (!(errors ??= []).includes(error) && errors.length < MAX_ERRORS) errors.push(error)
  }
  forEachError(request.api?.response, answer, (errorCode) => {
    const name = errorText(errorCode)
    // Every member of a group gets these.
    if (name !== 'MEMBER_ID_REQUIRED' && name !== 'REBALANCE_IN_PROGRESS') add(name)
  })
  if (request.error && request.frame.length === request.size) add('unreadable request')
  if (response?.error && response.frame.length === response.size) add('unreadable response')
  return {
    errors,
    throttleMs: Math.max(0, Number(answer?.throttleTimeMs)) || undefined,
    rebalance: rebalanceOf(exchange),
  }
}

export function rowOf(
  exchange: Exchange,
  lane: number,
  outcome: Outcome,
  topicNames: ReadonlyMap<string, string>,
): { row: Row; subjects: Subjects } {
  const { request, latencyMs, noResponse, correlationId, connection, doubts } = exchange
  const contents = contentsOf(exchange, topicNames)
  const faults = (['request', 'response'] as const).flatMap((kind) => {
    const { error, frame, size = 0 } = exchange[kind] ?? {}
    if (error === undefined) return []
    return frame!.length < size ? `${kind} cut at ${frame!.length} of ${size} bytes` : `${kind}: ${faultOf(error)}`
  })
  const row: Row = {
    time: timeOf(request.time),
    latencyMs: latencyMs === undefined ? undefined : timeOf(latencyMs),
    lane,
    api: request.api?.name ?? `key ${request.apiKey}`,
    version: request.version,
    correlationId,
    route: `${connection.client} → ${connection.server}`,
    about: aboutText(exchange, contents),
    noResponse: noResponse && NO_RESPONSE[noResponse],
    ...outcome,
    remarks: faults.length + doubts.length > 0 ? [...faults, ...doubts.map((doubt) => DOUBTS[doubt])] : undefined,
  }
  const topics = [...contents.request.topics, ...contents.response.topics]
  const groupId = [...contents.request.ids].find(([, kind]) => kind === 'group')?.[0]
  return { row, subjects: { groupId, topics: topics.map(([topic, partitions]) => [topic, [...partitions]]) } }
}

/** Gives a test for the exchanges in a finding's time. `isOfClient` says that the finding names the exchange's client. */
export function evidenceTest(finding: Finding): (row: Row, subjects: Subjects, isOfClient: boolean) => boolean {
  const places = new Map(finding.topics.map(({ topic, partitions }) => [topic, new Set(partitions)]))
  const isOfPlace = ({ topics }: Subjects): boolean =>
    topics.some(([topic, partitions]) => partitions.some((partition) => places.get(topic)?.has(partition)))
  const isOfGroup = ({ groupId }: Subjects): boolean => finding.groupIds.includes(groupId!)
  const isUnanswered = (row: Row): boolean => row.noResponse === NO_RESPONSE.UNANSWERED
  return (row, subjects, isOfClient) => {
    switch (finding.kind) {
      case 'throttled':
        return isOfClient && row.throttleMs !== undefined
      case 'leavingGroup':
        return isOfClient && isOfGroup(subjects) && (row.rebalance ?? row.errors) !== undefined
      case 'stuckTransaction':
        return isOfPlace(subjects) && (isOfClient || row.api === 'Fetch' || row.api === 'ListOffsets')
      case 'growingLag':
        return isOfPlace(subjects) && (isOfClient || isOfGroup(subjects))
      case 'retries':
        return isOfClient && (row.errors !== undefined || isUnanswered(row))
      case 'lastingError':
        return isOfClient && row.errors?.includes(errorText(finding.evidence.errorCode)) === true
      case 'unanswered':
        return isOfClient && isUnanswered(row)
      case 'refusedVersion':
        return (
          isOfClient && finding.evidence.requests.some(({ api, version }) => api === row.api && version === row.version)
        )
    }
  }
}
