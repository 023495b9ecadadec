import type { Api, ResponseOf } from '../codec/api.js'
import { invalidValue } from '../codec/errors.js'
import { FOR_ANY_VERSION } from '../codec/filler.js'
import { stepsOf } from '../codec/message.js'
import { checkFunction } from '../common/options.js'
import type { DecodedRequest, Narrowable } from '../frame/decode-request.js'
import type { EncodableRequest } from '../frame/encode.js'
import { refuseMovedFields } from '../frame/moved-fields.js'
import { make } from '../frame/request.js'
import type { AnyApi } from '../schemas/codecs/api-table.js'
import { servedVersionsOf, type Answer, type RequestContext, type ServedVersions } from '../server/handler.js'
import { runCallback, type Middleware } from '../server/middleware.js'
import { bodyForThrown } from '../server/refusal.js'
import type { WithTopicNames } from './named-api.js'
import type { Link } from './router.js'

/**
 * Sends the request on, or a changed one of the same API, and gives the response's body. Under acks 0 that is undefined.
 * The first call lets the client's later requests follow, so a second call may come behind them, as a retry would.
 */
export type FilterNext<A extends Api> = (
  request?: EncodableRequest<A> & { clientId?: string | null },
) => Promise<ResponseOf<A>>

/** What a filter knows of its client, and how it reaches that client's broker. */
export interface FilterContext extends RequestContext {
  /**
   * Sends a request of any API to the client's broker, on the client's connection and so with its rights. It passes no
   * filter. Before `next`, it goes behind the client's earlier requests and ahead of its later ones.
   */
  send<A extends Api>(request: EncodableRequest<A>): Promise<ResponseOf<WithTopicNames<A>>>
}

/** What `filter` gives. */
export interface Filter {
  /** Undefined for a filter of every API. */
  readonly versions: ServedVersions | undefined
  /** @internal */
  run(request: never, next: never, context: FilterContext): object | void | Promise<object | void>
}

/**
 * Sees each request of an API, and gives its response's body. Only what it passes to `next` reaches the broker. Clients
 * can use no version outside `[min, max]`. A thrown `BrokerError` becomes the API's error response. A topic that goes
 * by id has its name too, and to change that name is to change the topic.
 *
 * - If it returns nothing, what its last `next` gives is sent. Fields that the client's version lacks are left out.
 * - Produce from v3 is still advertised from v0, as in Kafka 4, since librdkafka 2.0 would turn compression off.
 * - It may change the cluster's id or a node's id. Java sends both back in ApiVersions v5, where the proxy clears them.
 * - The proxy learns names from the Metadata on a connection, and asks for the others there, with the client's rights.
 *   It keeps up to 50,000 in all, and one client's never serve another. Its look-ups pass through the Metadata filters
 *   with the client id `kafka-wire-proxy`, so a topic that those hide or rename is hidden or renamed by id too.
 * - An id that cannot be named gets `UNKNOWN_TOPIC_ID` or `TOPIC_AUTHORIZATION_FAILED`, and a new name that no topic has
 *   gets `UNKNOWN_TOPIC_OR_PARTITION`. The other topics are served. In a response, either closes the connection.
 */
export function filter<A extends Api>(
  api: A,
  versions: readonly [min: number, max: number],
  run: (
    // Where `A` is a type parameter, TypeScript cannot see that the first of each pair is also the second.
    request: DecodedRequest<WithTopicNames<A>> & DecodedRequest<A> & Narrowable<A>,
    next: FilterNext<WithTopicNames<A>> & FilterNext<A>,
    context: FilterContext,
  ) => Answer<WithTopicNames<A>> | Answer<A> | Promise<Answer<WithTopicNames<A>> | Answer<A>>,
): Filter
/** Sees every request. Clients can then use no API or version that the proxy cannot read. */
export function filter(
  api: 'all',
  run: (
    request: DecodedRequest<WithTopicNames<AnyApi>>,
    next: FilterNext<WithTopicNames<AnyApi>>,
    context: FilterContext,
  ) => object | Promise<object>,
): Filter
export function filter(api: Api | 'all', second: unknown, third?: unknown): Filter {
  const versions = api === 'all' ? undefined : servedVersionsOf(api, second as [number, number])
  return { versions, run: checkFunction('run', versions ? third : second) as Filter['run'] }
}

/** What a filter gave to `next`, as the filters after it must see it. */
function passedOn(
  request: DecodedRequest<Api>,
  changed: DecodedRequest<Api>,
  later: readonly Filter[],
): DecodedRequest<Api> {
  const { api, correlationId } = request
  if (changed?.api !== api) throw invalidValue('next()', `give a request of ${api.name}, such as { ...request, body }`)
  const { version, body, clientId = request.clientId } = changed
  if (later.some(({ versions }) => versions && (version < versions.minVersion || version > versions.maxVersion)))
    throw invalidValue('next().version', `a later filter does not take ${api.name} v${version}`)
  return { ...changed, ...make(api, version, body as never), correlationId, clientId }
}

/** An outer filter reads the answer of an inner one as it would a broker's. */
const inDecodedForm: Middleware = async (request, next) => {
  const { api, version } = request
  const init = await next(request)
  if (init === undefined) return undefined
  const body = stepsOf(api.response).fill(init, version, FOR_ANY_VERSION)
  refuseMovedFields(api, version, init)
  return body
}

export function filterMiddleware(
  filters: readonly Filter[],
  client: RequestContext,
  { send, named }: Link,
): Middleware[] {
  const context = { ...client, send: send as FilterContext['send'] }
  return filters.flatMap((filter, index) => {
    const later = filters.slice(index + 1)
    const run = named(async (request, next) => {
      try {
        const body = await runCallback(
          (given, passOn) => filter.run(given as never, passOn as never, context),
          request,
          async (changed) => next(passedOn(request, changed, later)),
        )
        if (body !== undefined || !request.expectsResponse) return body
        throw invalidValue('body', `a filter of ${request.apiName} gave none: return a body, or what next() gives`)
      } catch (error) {
        return bodyForThrown(request, error)
      }
    })
    return later.length === 0 ? run : [run, inDecodedForm]
  })
}
