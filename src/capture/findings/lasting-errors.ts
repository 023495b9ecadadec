// Errors that a client keeps getting.

import { partitionIn } from '../../facts/places.js'
import type { Struct } from '../../inspect/fields.js'
import { ErrorCode, errorName, isRetriable } from '../../schemas/errors.js'
import type { CapturedExchange } from '../events.js'
import { forEachError, forEachSuccess } from '../field-search.js'
import { bodyOf } from '../read-frames.js'
import { isRemoval } from './members.js'
import { LASTING_MS, MIN_REPEATS, extend, groupsOf, periodOf, short, sumOf, unique } from './rule.js'
import type { Client, Context, Draft, Place } from './rule.js'
import { capitalized, clientsText, errorText, groupsText, periodText, timesText, topicsText } from './wording.js'

/** One client's errors of one code, for one thing that it asked about. */
interface Run {
  start: number
  end: number
  count: number
  /** A success has come since the last. */
  hasEnded: boolean
}

interface Target {
  place: Place
  groupId: string | undefined
  /** By error code. */
  runs: Map<number, Run>
}

/** Steps of the protocol, and answers that an application asks for. */
const NORMAL = new Set<number>([
  ErrorCode.MEMBER_ID_REQUIRED,
  ErrorCode.REBALANCE_IN_PROGRESS,
  ErrorCode.ILLEGAL_GENERATION,
  ErrorCode.STALE_MEMBER_EPOCH,
  ErrorCode.TOPIC_ALREADY_EXISTS,
  ErrorCode.ELECTION_NOT_NEEDED,
])

const isLasting = ({ start, end, count }: Run): boolean => count >= MIN_REPEATS && end - start >= LASTING_MS
/** Java does not call the second retriable, and its producer retries it. */
const isTransient = (errorCode: number): boolean =>
  isRetriable(errorCode) || errorCode === ErrorCode.CONCURRENT_TRANSACTIONS

function targetOf(asked: Struct | undefined, topic: string | null, struct: Struct): Omit<Target, 'runs'> {
  const groupId = (asked?.groupId ?? struct.groupId) as string | undefined
  return { place: [topic && short(topic), partitionIn(struct)], groupId: groupId && short(groupId) }
}

const keyOf = ({ place, groupId }: Omit<Target, 'runs'>): string => `${place[1]} ${place[0]} ${groupId}`

export class LastingErrors {
  readonly #context: Context
  /** By client, API and `keyOf`. */
  readonly #targets = new Map<Client, Map<string, Map<string, Target>>>()

  constructor(context: Context) {
    this.#context = context
  }

  /** For a response that has an error. */
  addErrors(exchange: CapturedExchange, client: Client): void {
    const { request, response } = exchange
    const [{ api }, answer] = [request, bodyOf(response)]
    if (answer === undefined || api === undefined) return
    let failed: Set<string> | undefined
    forEachError(api.response, answer, (errorCode, topic, struct) => {
      const isNegotiation = api.name === 'ApiVersions' && errorCode === ErrorCode.UNSUPPORTED_VERSION
      if (NORMAL.has(errorCode) || isNegotiation || (isRemoval(errorCode) && api.name !== 'TxnOffsetCommit')) return
      const target = targetOf(bodyOf(request), topic, struct)
      ;(failed ??= new Set()).add(keyOf(target))
      this.#addError(client, api.name, target, errorCode, response!.time)
    })
    this.addSuccesses(exchange, client, failed)
  }

  addSuccesses({ request, response }: CapturedExchange, client: Client, failed?: ReadonlySet<string>): void {
    const targets = request.api && this.#targets.get(client)?.get(request.api.name)
    if (!targets?.size) return
    forEachSuccess(request.api!.response, bodyOf(response), (_, topic, struct) => {
      const key = keyOf(targetOf(bodyOf(request), topic, struct))
      if (!failed?.has(key)) this.#addSuccess(targets, key)
    })
  }

  drafts(): Draft[] {
    const lasting = []
    for (const [{ clientId }, apis] of this.#targets)
      for (const [api, targets] of apis)
        for (const { runs, ...target } of targets.values())
          for (const [errorCode, run] of runs)
            if (isLasting(run)) lasting.push({ clientId, api, errorCode, ...target, ...run })
    return groupsOf(lasting, ({ api, errorCode }) => `${api} ${errorCode}`).map((runs) => {
      const [{ api, errorCode }, { start, end }] = [runs[0], periodOf(runs)]
      const clientIds = unique(runs.map(({ clientId }) => clientId))
      const groupIds = unique(runs.flatMap(({ groupId }) => groupId ?? []))
      const topics = this.#context.topicsOf(runs.map(({ place }) => place))
      const count = sumOf(runs, (run) => run.count)
      const hasEnded = runs.every((run) => run.hasEnded)
      const subject = clientsText(clientIds)
      const about = [
        topics.length > 0 ? ` for ${topicsText(topics)}` : '',
        groupIds.length > 0 ? ` in ${groupsText(groupIds)}` : '',
      ].join('')
      return {
        kind: 'lastingError',
        severity: hasEnded || api === 'Metadata' ? 'warning' : 'critical',
        sentence:
          `${capitalized(subject)} got ${errorText(errorCode)} from ${api} ${timesText(count)} ` +
          `${periodText(start, end)}${about && `,${about}`}, and ${hasEnded ? 'then succeeded' : 'no success followed'}.`,
        start,
        end,
        clientIds,
        groupIds,
        topics,
        subject,
        cause: `${api} ${errorCode}`,
        weight: count,
        evidence: { api, errorCode, error: errorName(errorCode) ?? null, count, hasEnded },
      }
    })
  }

  #addError(client: Client, api: string, target: Omit<Target, 'runs'>, errorCode: number, time: number): void {
    const context = this.#context
    const apis = context.entry(this.#targets, client, () => new Map<string, Map<string, Target>>())
    const targets = apis && context.entry(apis, api, () => new Map<string, Target>())
    const runs = targets && context.entry(targets, keyOf(target), () => ({ ...target, runs: new Map() }))?.runs
    const run = runs && context.entry(runs, errorCode, () => ({ start: time, end: time, count: 0, hasEnded: false }))
    if (run === undefined) return
    extend(run, time)
    run.count++
    run.hasEnded = false
  }

  /** A transient error that was soon over is forgotten. Any other fails its request for good, so each one counts. */
  #addSuccess(targets: Map<string, Target>, key: string): void {
    const runs = targets.get(key)?.runs
    if (runs === undefined) return
    for (const [errorCode, run] of runs) {
      run.hasEnded = true
      if (isTransient(errorCode) && !isLasting(run)) this.#context.remove(runs, errorCode)
    }
    if (runs.size === 0) this.#context.remove(targets, key)
  }
}
