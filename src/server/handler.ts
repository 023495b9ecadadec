import type { Api, ResponseInitOf } from '../codec/api.js'
import { invalidValue } from '../codec/errors.js'
import { checkArray, checkInteger } from '../codec/values.js'
import { checkFunction } from '../common/options.js'
import type { DecodedRequest, Narrowable } from '../frame/decode-request.js'
import { checkApi } from '../frame/request.js'
import type { ClientSoftware } from '../req/handshake.js'

/** What is known of the client that sent a request. */
export interface RequestContext {
  /**
   * The acceptor's string, or else the RFC 2253 subject of a verified certificate, as Java's `X500Principal.getName()` writes
   * it. Older builds of Java, such as 17.0.15, misread a BMPString, and text beyond ASCII outside a UTF8String. It has no
   * `User:` before it.
   */
  principal: string | undefined
  /** What the client said of itself in ApiVersions, from v3. */
  clientSoftware: ClientSoftware | undefined
  remoteAddress: string | undefined
  /** Aborts when the connection closes. There is one for each connection, so it can be the key to a connection's state. */
  signal: AbortSignal
}

/** A Produce with acks 0 needs no body. */
export type Answer<A extends Api> = ResponseInitOf<A> | ('Produce' extends A['name'] ? void : never)

export interface ServedVersions {
  readonly api: Api
  readonly minVersion: number
  readonly maxVersion: number
}

/** What `handle` gives. */
export interface Handler extends ServedVersions {
  /** @internal */
  answer(request: never, context: RequestContext): object | void | Promise<object | void>
}

export function servedVersionsOf(api: Api, versions: readonly [number, number]): ServedVersions {
  const { name, minVersion: least, maxVersion: most } = checkApi('api', api)
  if (checkArray('versions', versions).length !== 2) throw invalidValue('versions', 'give [min, max]')
  const minVersion = checkInteger(
    'versions[0]',
    versions[0],
    least,
    most,
    `a version of ${name}, from ${least} to ${most}`,
  )
  const maxVersion = checkInteger(
    'versions[1]',
    versions[1],
    minVersion,
    most,
    `a version of ${name}, from ${minVersion} to ${most}`,
  )
  return { api, minVersion, maxVersion }
}

/**
 * Serves an API's versions from `min` to `max` with one body: fields that a version lacks are left out. A thrown
 * `BrokerError` becomes the API's error response. `max` is stated so that an upgrade advertises nothing new.
 *
 * - Produce from v3 is advertised from v0, as in Kafka 4, since librdkafka 2.0 turns compression off for a broker that lacks
 *   v0. So start no higher than v3 if that client matters to you.
 * - Where data moved between versions, as in FindCoordinator v4 and OffsetFetch v8, fill both shapes or the request's own.
 * - A `BrokerError` closes the connection if the response has no place for a code, as in Metadata for all topics below
 *   v13. For an API of your own, it needs `registerSchemas`.
 * - After a half-close, all that the client sent is answered. After a reset, the requests that were already read still
 *   run, with an aborted `signal`, since they may have acks 0.
 */
export function handle<A extends Api>(
  api: A,
  versions: readonly [min: number, max: number],
  answer: (request: DecodedRequest<A> & Narrowable<A>, context: RequestContext) => Answer<A> | Promise<Answer<A>>,
): Handler {
  return { ...servedVersionsOf(api, versions), answer: checkFunction('answer', answer) }
}
