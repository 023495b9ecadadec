import type { ResponseInitOf } from '../codec/api.js'
import { checkFunction } from '../common/options.js'
import type { EncodableRequest } from '../frame/encode.js'
import { errorResponse } from '../inspect/error-response.js'
import type { Struct } from '../inspect/fields.js'
import type { Place } from '../facts/places.js'
import { mergeResponses } from '../rewrite/merge-responses.js'
import { canSplit, splitRequest } from '../rewrite/split-request.js'
import { API_KEYS } from '../schemas/api-keys.js'
import { isRetriable } from '../schemas/errors.js'

const [NEW_SESSION_EPOCH, NO_SESSION_EPOCH] = [0, -1]

/** What to ask of the broker, given the part that is not refused. Undefined if there is nothing to ask. */
function restOf<Request extends EncodableRequest>(request: Request, rest: Request | undefined): Request | undefined {
  const { api, version } = request
  const changed = (given: Request, fields: Struct): Request => ({ ...given, body: { ...given.body, ...fields } })
  // The brokers and the cluster's id are still due. In v0 an empty list would mean all topics.
  if (api.key === API_KEYS.Metadata && version > 0) return rest ?? changed(request, { topics: [] })
  if (api.key === API_KEYS.Fetch && (rest?.body as Struct | undefined)?.sessionEpoch === NEW_SESSION_EPOCH)
    return changed(rest!, { sessionEpoch: NO_SESSION_EPOCH })
  return rest
}

/**
 * For a filter or an interceptor: refuses each topic or partition for which `codeOf` gives an error code, passes the rest
 * to `next`, and gives one response for both. A request that has one answer for all its topics is refused as a whole.
 * `codeOf` sees only what the request lists: for one that asks about all topics, it gets an empty place.
 *
 * A client lists a partition only once in a session. So a refusal ends a fetch session, and the client asks again, and a
 * retriable code refuses the whole of a ShareFetch. Under acks 0 the rest is written, and then the connection closes.
 */
export async function refusePartitions<Request extends EncodableRequest>(
  request: Request,
  next: (request: Request) => Promise<ResponseInitOf<Request['api']>>,
  codeOf: (place: Place) => number | undefined,
): Promise<ResponseInitOf<Request['api']>> {
  checkFunction('next', next)
  checkFunction('codeOf', codeOf)
  const [isFetch, isShareFetch] = [API_KEYS.Fetch, API_KEYS.ShareFetch].map((key) => key === request.api.key)
  // In a session, a request that lists nothing reads what earlier ones were allowed.
  const codeAt = (place: Place): number | undefined =>
    (isFetch || isShareFetch) && Object.keys(place).length === 0 ? undefined : codeOf(place) || undefined
  const isSplit = canSplit(request)
  const codes = new Set<number>()
  const parts = splitRequest(request, (place) => {
    const code = codeAt(place)
    if (code !== undefined) codes.add(code)
    return isSplit ? code : undefined
  })
  if (codes.size === 0) return next(request)

  // A client lists a partition only once in a session, so after a refusal the session must start again, or the client
  // would never ask for it again. A share session does so when the broker misses a request.
  const wholeCode = isSplit ? [...codes].find((code) => isShareFetch && isRetriable(code)) : [...codes][0]
  if (wholeCode !== undefined) return errorResponse(request, wholeCode)
  const refusals = [...codes].map((code) =>
    errorResponse(parts.get(code)!, code, { where: (place) => codeAt(place) === code }),
  )
  const rest = restOf(request, parts.get(undefined))
  const served = rest && (await next(rest))
  const body = mergeResponses(request, served ? [served, ...refusals] : refusals)
  return isFetch ? { ...body, sessionId: 0 } : body
}
