// A router decides which requests a proxy looks into. The filters are one, and a test's interceptors are another.

import type { Api } from '../codec/api.js'
import type { DecodedRequest } from '../frame/decode-request.js'
import type { EncodableRequest } from '../frame/encode.js'
import type { Call } from '../server/call.js'
import type { RequestContext } from '../server/handler.js'
import type { Middleware } from '../server/middleware.js'

/** What a route builds its middleware with. */
export interface Link {
  /** Sends a further request of a filter's. Later requests go on waiting. */
  send: (request: EncodableRequest) => Promise<object | undefined>
  /** Wraps a user's middleware, so that the topics which it passes on have their names. */
  named: (middleware: Middleware) => Middleware
}

export interface Route {
  request: DecodedRequest<Api>
  omitsAbsentFields: boolean
  /** Whether topics that go by id must have their names. */
  needsNames: boolean
  middleware(link: Link): Middleware[]
}

/** Takes a Metadata request of the proxy's own through all that may rename its topics. */
export interface MetadataRoute extends Pick<Route, 'middleware'> {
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
