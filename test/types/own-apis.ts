// Never run: it passes by compiling. Programs with APIs of their own, or with none in particular, as the first release
// took them.

import { decodeRequest, encode, encodeResponse, rsp } from 'kafka-wire'
import type { Api, DecodedRequest, ResponseInitOf } from 'kafka-wire'
import { errorResponse } from 'kafka-wire/inspect'
import { filter, type FilterNext } from 'kafka-wire/proxy'
import { mapRequestNames } from 'kafka-wire/rewrite'
import { apis, type Fetch, type FetchRequest } from 'kafka-wire/schemas'
import { handle, type ServerConnectionEvent } from 'kafka-wire/server'
import type { Interceptor, MockCluster } from 'kafka-wire/testing'

interface OwnRequest {
  greeting: string
}

declare const own: Api<'Own'>
declare const frame: Uint8Array

export function events(event: ServerConnectionEvent) {
  if (event.type !== 'request') return
  const { request } = event
  const loose: DecodedRequest<Api> = request
  encode(request.clientId, request.correlationId, mapRequestNames(request, {}))
  encodeResponse(request, errorResponse(request, 1))
  encodeResponse(request, { greeting: 'hello' })
  rsp.errors(request, {})
  void [loose, request.body as OwnRequest, request.body as Record<string, unknown>, { ...request.body }]
  void [request as DecodedRequest<typeof Fetch>, request as DecodedRequest<typeof own>, request as DecodedRequest]
  if ('topics' in request.body) void request.body.topics
  if (request.api === own) void (request.body as OwnRequest).greeting
  if (request.apiName === 'Own') void [request.api.key, request.version, (request.body as OwnRequest).greeting]
  if (request.apiName === 'Fetch') void (request.body as FetchRequest).topics
  request.body = { greeting: 'hello' }
}

export function lists(mock: MockCluster, interceptor: Interceptor<Api>) {
  const request = decodeRequest(frame, { apis })
  if (request.apiName === 'Own') void (request.body as OwnRequest).greeting
  encodeResponse(request, { greeting: 'hello' })
  for (const api of apis) {
    handle(api, [0, 0], ({ apiName, body }) => (apiName === 'Own' ? (body as OwnRequest) : { ...body }))
    filter(api, [0, 0], (request, next) => next({ ...request, body: { ...request.body } }))
    mock.intercept(api, interceptor)
    mock.intercept(api, (request, next) => interceptor({ ...request, body: {} }, next))
  }
}

export function wrappers<A extends Api>(
  api: A,
  mock: MockCluster,
  interceptor: Interceptor<A>,
  answer: (request: DecodedRequest<A>, next?: FilterNext<A>) => ResponseInitOf<A>,
): DecodedRequest<A | Api> {
  handle(api, [0, 0], (request) => answer(request))
  filter(api, [0, 0], answer)
  mock.intercept(api, (request) => answer(request))
  mock.intercept(api, interceptor)
  mock.intercept(api, (request, next) => interceptor(request, next))
  return decodeRequest(frame, { apis: [api] })
}
