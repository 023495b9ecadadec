// Requests that a broker never answered.

import { counted } from '../../common/counted.js'
import { API_FACTS } from '../../facts/apis.js'
import type { ApiName } from '../../schemas/api-keys.js'
import type { CapturedConnection, CapturedExchange, CapturedRequest } from '../events.js'
import { bodyOf } from '../read-frames.js'
import { LASTING_MS, MIN_REPEATS, extend, groupsOf, maxOf, periodOf, sumOf, unique } from './rule.js'
import type { Client, Context, Draft, Rule } from './rule.js'
import { clientsText, durationText, listText, periodText } from './wording.js'

/** One client's requests to one broker, which were overdue or were cut off by the broker. */
interface Lost {
  broker: string
  clientId: string | null
  isOverdue: boolean
  start: number
  end: number
  requests: number
  connections: number
  longestMs: number
  apis: Set<string>
}

/** The default of `max.poll.interval.ms`, for which a rebalance may wait. */
const DEFAULT_WAIT_MS = 300_000

/** How long a broker may rightly hold a request. */
function allowedWaitOf(request: CapturedRequest): number {
  if (!request.api || !API_FACTS[request.api.name as ApiName]?.waits) return 0
  const { maxWaitMs, rebalanceTimeoutMs } = (bodyOf(request) ?? {}) as Record<string, number>
  return [maxWaitMs, rebalanceTimeoutMs].find((ms) => ms >= 0) ?? DEFAULT_WAIT_MS
}

export class Unanswered implements Rule {
  readonly #context: Context
  readonly #lost = new Map<string, Lost>()
  /** A broker takes a connection's requests in turn, and none while it throttles it. */
  readonly #busyUntil = new WeakMap<CapturedConnection, number>()
  readonly #counted = new WeakSet<CapturedConnection>()

  constructor(context: Context) {
    this.#context = context
  }

  add({ request, response, unanswered }: CapturedExchange, { clientId }: Client, connection: CapturedConnection): void {
    const throttleMs = bodyOf(response)?.throttleTimeMs as number
    if (throttleMs > 0) this.#busyUntil.set(connection, response!.time + throttleMs)
    if (unanswered === undefined) return
    const { waitedMs, closedBy } = unanswered
    const dueAt = Math.max(request.time, this.#busyUntil.get(connection) ?? -Infinity) + allowedWaitOf(request)
    this.#busyUntil.set(connection, dueAt)
    const end = request.time + waitedMs
    const isOverdue = end - dueAt >= LASTING_MS
    if (!isOverdue && closedBy !== 'server') return
    const broker = connection.server
    const lost = this.#context.entry(this.#lost, JSON.stringify([broker, clientId, isOverdue]), () => ({
      broker,
      clientId,
      isOverdue,
      start: request.time,
      end,
      requests: 0,
      connections: 0,
      longestMs: 0,
      apis: new Set<string>(),
    }))
    if (lost === undefined) return
    extend(lost, request.time, end)
    lost.requests++
    if (!this.#counted.has(connection)) lost.connections++
    this.#counted.add(connection)
    lost.longestMs = Math.max(lost.longestMs, waitedMs)
    lost.apis.add(request.api?.name ?? 'unknown')
  }

  drafts(): Draft[] {
    // A broker that shuts down closes all its connections, but only once.
    const lasting = [...this.#lost.values()].filter(
      ({ isOverdue, connections, start, end }) =>
        isOverdue || (connections >= MIN_REPEATS && end - start >= LASTING_MS),
    )
    return groupsOf(lasting, ({ broker, isOverdue }) => `${isOverdue} ${broker}`).map((parts) => {
      const [{ broker, isOverdue }, { start, end }] = [parts[0], periodOf(parts)]
      const clientIds = parts.map(({ clientId }) => clientId)
      const apis = unique(parts.flatMap((part) => [...part.apis]))
      const requests = sumOf(parts, (part) => part.requests)
      const longestMs = Math.round(maxOf(parts, (part) => part.longestMs))
      const closedByBroker = isOverdue ? 0 : sumOf(parts, ({ connections }) => connections)
      const how = isOverdue
        ? `${requests > 1 ? 'the longest' : 'it'} waited ${durationText(longestMs)}`
        : `it closed ${counted(closedByBroker, 'connection')} instead`
      return {
        kind: 'unanswered',
        severity: 'critical',
        sentence:
          `Broker ${broker} never answered ${counted(requests, 'request')} (${listText(apis)}) of ` +
          `${clientsText(clientIds)} ${periodText(start, end)}: ${how}.`,
        start,
        end,
        clientIds,
        groupIds: [],
        topics: [],
        subject: `broker ${broker}`,
        cause: String(isOverdue),
        weight: requests,
        evidence: { broker, apis, requests, longestMs, closedByBroker },
      }
    })
  }
}
