import type { Api } from '../codec/api.js'
import { invalidValue } from '../codec/errors.js'
import { stepsOf } from '../codec/message.js'
import type { DecodedRequest } from '../frame/decode-request.js'
import { refuseMovedFields } from '../frame/moved-fields.js'
import { make } from '../frame/request.js'
import type { RequestContext } from '../server/handler.js'
import { bodyForThrown } from '../server/refusal.js'
import type { Filter, FilterContext } from './filter.js'
import type { Forward, Link } from './router.js'

type Request = DecodedRequest<Api>
type Body = object | undefined

/** What a filter gave to `next`, as the filters after it must see it. */
function passedOn(request: Request, changed: Request, later: readonly Filter[]): Request {
  const { api, correlationId } = request
  if (changed?.api !== api) throw invalidValue('next()', `give a request of ${api.name}, such as { ...request, body }`)
  const { version, body, clientId = request.clientId } = changed
  if (later.some(({ versions }) => versions && (version < versions.minVersion || version > versions.maxVersion)))
    throw invalidValue('next().version', `a later filter does not take ${api.name} v${version}`)
  return { ...changed, ...make(api, version, body as never), correlationId, clientId }
}

/** An outer filter reads the answer of an inner one as it would a broker's. */
function decodedForm({ api, version }: Request, init: object): object {
  const body = stepsOf(api.response).check(init, version, true, true)
  refuseMovedFields(api, version, init)
  return body
}

async function runFilter(filter: Filter, request: Request, passOn: Forward, context: FilterContext): Promise<Body> {
  let passed: Promise<Body> | undefined
  const next = (changed = request): Promise<Body> => {
    // A filter that does not wait for it must not leave an unhandled rejection.
    ;(passed = passOn(changed)).catch(() => {})
    return passed
  }
  try {
    const body = (await filter.run(request as never, next as never, context)) ?? (await passed)
    if (body !== undefined || !request.expectsResponse) return body
    throw invalidValue('body', `a filter of ${request.apiName} gave none: return a body, or what next() gives`)
  } catch (error) {
    return bodyForThrown(request, error)
  }
}

function runFirst(
  [filter, ...later]: readonly Filter[],
  request: Request,
  link: Link,
  context: FilterContext,
): Promise<Body> {
  const runLater: Forward = async (current) => {
    if (later.length === 0) return link.forward(current)
    const body = await runFirst(later, current, link, context)
    return body && decodedForm(current, body)
  }
  const run = (next: Forward): Promise<Body> =>
    runFilter(filter, request, async (changed) => next(passedOn(request, changed, later)), context)
  return link.naming ? link.naming.through(request, run, runLater) : run(runLater)
}

/** The first filter is outermost. */
export function runFilters(
  filters: readonly Filter[],
  request: Request,
  link: Link,
  client: RequestContext,
): Promise<Body> {
  return runFirst(filters, request, link, { ...client, send: link.send as FilterContext['send'] })
}
