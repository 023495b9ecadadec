// A router decides which requests a proxy looks into. The filters are one, and a test's interceptors are another.

import type { Api } from '../codec/api.js'
import type { DecodedRequest } from '../frame/decode-request.js'
import type { EncodableRequest } from '../frame/encode.js'
import type { Call } from '../server/call.js'
import type { RequestContext } from '../server/handler.js'
import type { TopicNaming } from './topic-naming.js'

/** Gives the response's body with the proxy's addresses in it. */
export type Forward = (request: DecodedRequest<Api>) => Promise<object | undefined>

/** How one client's request reaches the broker. */
export interface Link {
  /** For the request itself. Later requests wait for the first call. */
  forward: Forward
  /** For a further request of a filter's. Later requests go on waiting. */
  send(request: EncodableRequest): Promise<object | undefined>
  /** Undefined where no topic goes by id. */
  naming: TopicNaming | undefined
}

export interface Route {
  request: DecodedRequest<Api>
  omitsAbsentFields: boolean
  /** Whether topics that go by id must have their names. */
  needsNames: boolean
  /** Gives the body for the client. `request` is the one above, with those names. */
  run(request: DecodedRequest<Api>, link: Link): Promise<object | undefined>
}

/** Takes a Metadata request of the proxy's own through all that may rename its topics. */
export interface MetadataRoute extends Pick<Route, 'run'> {
  version: number
}

export interface AllowedVersions {
  /** Undefined for a key that the proxy does not know. */
  api: Api | undefined
  minVersion: number
  maxVersion: number
}

export interface ProxyClient {
  /** The broker that it dialed, or -1 for the bootstrap port. */
  readonly nodeId: number
  readonly context: RequestContext
}

export interface Router {
  /** Whether it may hold on to a frame that it lets pass, or to its response. */
  readonly keepsFrames: boolean
  /** False while no request or response has ever been changed, apart from addresses and versions. */
  hasFilters(): boolean
  takesOneAtATime(): boolean
  /** Undefined hides and refuses the whole API. */
  versionsOf(apiKey: number): AllowedVersions | undefined
  /** For a frame within those versions. Undefined lets it pass as it is. */
  route(frame: Uint8Array, call: Call, client: ProxyClient): Route | undefined
  /** Undefined where clients see the brokers' own names. */
  metadataRoute(client: ProxyClient): MetadataRoute | undefined
}

export function everyVersionOf(api: Api | undefined): AllowedVersions {
  return { api, minVersion: -Infinity, maxVersion: Infinity }
}
