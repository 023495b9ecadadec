// What an answer means for each part of its request, and whether a request may be sent again. No I/O.

import type { ResponseOf } from '../codec/api.js'
import { int32At, isBytes } from '../codec/bytes.js'
import { MAGIC_AT, PRODUCER_ID_AT, RECORDS_AT } from '../codec/records/layout.js'
import { checkInt64, type Int64 } from '../codec/values.js'
import { factsOf, type ApiFacts } from '../facts/apis.js'
import { CODE_FIELDS } from '../facts/places.js'
import { mayBeApplied, retryActionOf } from '../facts/retries.js'
import type { BrokerError } from '../frame/broker-error.js'
import type { EncodableRequest } from '../frame/encode.js'
import type { Struct } from '../inspect/fields.js'
import { checkRequest } from '../rewrite/plans.js'
import { splitBody, withBodies } from '../rewrite/split-request.js'
import { expectExchange } from '../rsp/common.js'
import { firstError } from '../rsp/errors.js'
import { ErrorCode } from '../schemas/errors.js'
import { isInSession } from './destinations.js'
import { EntryMap, forEachEntry, layoutOf } from './entries.js'

export interface Verdict<Request extends EncodableRequest = EncodableRequest> {
  /**
   * - `done`: it succeeded.
   * - `lookUp`: find the leader, coordinator or controller again, and send this part there.
   * - `wait`: send this part again after a backoff.
   * - `giveUp`: a repeat would fail too, or is not safe.
   */
  action: 'done' | 'lookUp' | 'wait' | 'giveUp'
  /** The part of the request that this verdict is about, and its share of the answer. */
  request: Request
  body: ResponseOf<Request['api']>
  /** The first error in `body`. */
  error: BrokerError | null
  /** True for a write that failed, and may have been applied all the same. */
  mayHaveBeenApplied: boolean
}

type Action = Verdict['action']
type Effect = ApiFacts['effect']

function hasProducerId(records: unknown): boolean {
  return (
    isBytes(records) && records.length >= RECORDS_AT && records[MAGIC_AT] === 2 && int32At(records, PRODUCER_ID_AT) >= 0
  )
}

/** The `effect` of a request's API, corrected by what its body says. Only a request that `changes` is unsafe to repeat. */
export function effectOf(request: EncodableRequest): Effect {
  const { api, version, body } = checkRequest(request)
  const { validateOnly, sessionId } = body as Struct
  const isTrueOfAll = (test: (entry: Struct) => boolean): boolean => {
    let isTrue = true
    forEachEntry(layoutOf(api.request, version).list, body, (_, entry) => (isTrue &&= test(entry)))
    return isTrue
  }
  if (validateOnly === true) return 'reads'
  // A broker knows a repeated batch by its producer's id and its sequence.
  if (api.name === 'Produce' && isTrueOfAll(({ records }) => hasProducerId(records))) return 'idempotent'
  // Offset -1 is the high watermark, which may have moved on.
  if (api.name === 'DeleteRecords' && !isTrueOfAll(({ offset = 0 }) => checkInt64('offset', offset as Int64) >= 0n))
    return 'changes'
  // Each Fetch moves its session's epoch on.
  return api.name === 'Fetch' && sessionId ? 'changes' : factsOf(api).effect
}

/** The struct's own code if that is an error or the only one, and otherwise all the codes inside it. */
export function codesIn(struct: object): number[] {
  const own = CODE_FIELDS.flatMap((name) => ((struct as Struct)[name] ?? []) as number)
  if (own[0]) return own
  const lists = Object.values(struct).filter((value) => Array.isArray(value) && typeof value[0] === 'object')
  const inner = (lists as Struct[][]).flatMap((items) => items.flatMap(codesIn))
  return inner.length > 0 ? inner : own
}

/** Every response passes through this, so it is quicker than `codesIn`. */
export function hasErrors(struct: object): boolean {
  for (const name in struct) {
    const value = (struct as Struct)[name]
    if (typeof value === 'number') {
      if (value !== ErrorCode.NONE && (name === CODE_FIELDS[0] || name === CODE_FIELDS[1])) return true
    } else if (Array.isArray(value) && typeof value[0] === 'object' && value.some(hasErrors)) return true
  }
  return false
}

/** An action, with `?` after it if a write may have been applied. */
type Outcome = Action | `${Action}?`

function outcomeOf(request: EncodableRequest, effect: Effect, entry: Struct): Outcome {
  const codes = codesIn(entry)
  const failures = codes.filter((code) => code !== ErrorCode.NONE)
  if (failures.length === 0) return 'done'
  const isForLeader = factsOf(request.api).goesTo === 'leader'
  const actions = codes.map((code) => retryActionOf(code, isForLeader))
  const isInDoubt = effect !== 'reads' && failures.some((code) => mayBeApplied(code, entry.baseOffset as bigint))
  const isSafe = !isInSession(request) && (effect !== 'changes' || (!isInDoubt && actions.every(Boolean)))
  const action = (isSafe && (actions.includes('lookUp') ? 'lookUp' : actions.find(Boolean))) || 'giveUp'
  return isInDoubt ? `${action}?` : action
}

/**
 * Sorts a request's partitions, groups or other entries by what their answers mean. Only a part that is safe to send
 * again gets `lookUp` or `wait`. A request in a fetch session or share session is judged as a whole, and never sent again.
 */
export function judgeResponse<Request extends EncodableRequest>(
  request: Request,
  body: ResponseOf<Request['api']>,
): Verdict<Request>[] {
  expectExchange(request, body)
  const { api, version } = request
  const verdictOf = (outcome: Outcome, part: Request, share: unknown): Verdict<Request> => ({
    action: outcome.replace('?', '') as Action,
    request: part,
    body: share as typeof body,
    error: firstError(request, share as object) ?? null,
    mayHaveBeenApplied: outcome.endsWith('?'),
  })
  const effect = effectOf(request)
  const [asked, answered] = [layoutOf(api.request, version).list, layoutOf(api.response, version).list]
  if (asked && answered && !(body as Struct).errorCode && !isInSession(request)) {
    const outcomes = new EntryMap<Outcome>()
    let isAmbiguous = false
    const shares = splitBody(answered, body, (subject, entry) => {
      const outcome = outcomeOf(request, effect, entry as Struct)
      isAmbiguous ||= (outcomes.get(subject) ?? outcome) !== outcome
      outcomes.set(subject, outcome)
      return outcome
    })
    const parts = withBodies(
      request,
      splitBody(asked, request.body, (subject) => outcomes.get(subject) ?? 'done'),
    )
    if (!isAmbiguous && [...shares.keys()].every((outcome) => parts.has(outcome)))
      return [...shares].map(([outcome, share]) => verdictOf(outcome, parts.get(outcome)!, share))
    // Nothing says which batches were written.
    if (api.name === 'Produce') return [verdictOf('giveUp?', request, body)]
  }
  // The answer is one whole, or has entries that the request does not list, as when it asks about all partitions.
  return [verdictOf(outcomeOf(request, effect, body as Struct), request, body)]
}
