// Never run: it passes by compiling. It has each place where the package hands a request to its user.

import { decodeRequest, type Api, type DecodedRequest } from 'kafka-wire'
import { filter, refusePartitions } from 'kafka-wire/proxy'
import { mapRequestNames, splitRequest } from 'kafka-wire/rewrite'
import {
  Fetch,
  Produce,
  ShareFetch,
  ConsumerGroupHeartbeat,
  apis,
  type FetchRequest,
  type ProduceRequest,
} from 'kafka-wire/schemas'
import { handle, type ServerConnection, type ServerConnectionEvent } from 'kafka-wire/server'
import { MockCluster, Proxy, type TargetEvent } from 'kafka-wire/testing'
import { typeOf } from './type-of.js'

declare const frame: Uint8Array
declare const either: typeof Fetch | typeof Produce
declare const own: Api<'Own'>
declare function takesFetch(body: FetchRequest): void

export function decoded() {
  const request = decodeRequest(frame, { lenient: true })
  if (request.apiName === 'Fetch') typeOf(request.body).is<FetchRequest>(true)
  const withOwn = decodeRequest(frame, { apis: [own] })
  if (withOwn.apiName === 'Fetch') typeOf(withOwn.body).is<FetchRequest>(true)
  const withList = decodeRequest(frame, { apis })
  if (withList.apiName === 'Fetch') takesFetch(withList.body)
}

export function serverEvents(connection: ServerConnection, given: ServerConnectionEvent) {
  const event = connection.pollEvent()
  if (event?.type === 'request' && event.request.apiName === 'Fetch') typeOf(event.request.body).is<FetchRequest>(true)
  if (given.type !== 'request') return
  const { request } = given
  // @ts-expect-error not every request has acks
  void request.body.acks
  switch (request.apiName) {
    case 'Produce':
      return typeOf(request.body).is<ProduceRequest>(true)
    case 'Fetch':
      // @ts-expect-error this is a field of Produce
      return request.body.acks
  }
}

export function handlersAndFilters() {
  handle(Fetch, [4, 12], (request) => (typeOf(request).is<DecodedRequest<typeof Fetch>>(true), {}))
  filter(Fetch, [4, 12], (request, next) => (typeOf(request).is<DecodedRequest<typeof Fetch>>(true), next(request)))
  handle(either, [4, 9], (request) => {
    if (request.apiName === 'Fetch') typeOf(request.body).is<FetchRequest>(true)
    return {}
  })
  filter(either, [4, 9], (request, next) => {
    if (request.apiName === 'Fetch') typeOf(request.body).is<FetchRequest>(true)
    return next(request)
  })
  filter('all', (request, next) => {
    if (request.apiName === 'Fetch') typeOf(request.body).is<FetchRequest>(true)
    return next(request)
  })
  for (const api of apis) {
    handle(api, [api.minVersion, api.maxVersion], (request) => {
      if (request.apiName === 'Fetch') takesFetch(request.body)
      return {}
    })
    filter(api, [api.minVersion, api.maxVersion], (request, next) => {
      if (request.apiName === 'Fetch') takesFetch(request.body)
      return next(request)
    })
  }
}

export async function theMockAndTheRecordingProxy() {
  function onEvent(event: TargetEvent) {
    if (event.type === 'exchange' && event.request?.apiName === 'Fetch')
      typeOf(event.request.body).is<FetchRequest>(true)
  }
  for (const target of [await MockCluster.start({ onEvent }), await Proxy.start('host:1', { onEvent })]) {
    for (const request of target.requests) if (request.apiName === 'Fetch') typeOf(request.body).is<FetchRequest>(true)
    for (const { apiName, body } of target.requests) if (apiName === 'Fetch') typeOf(body).is<FetchRequest>(true)
    typeOf(target.requests.filter((request) => request.apiName === 'Fetch')[0].body).is<FetchRequest>(true)
    target.intercept(either, (request, next) => {
      if (request.apiName === 'Fetch') typeOf(request.body).is<FetchRequest>(true)
      return next(request)
    })
    for (const api of apis) {
      target.intercept(api, (request, next) => {
        if (request.apiName === 'Fetch') takesFetch(request.body)
        return next(request)
      })
    }
  }
}

export function namesBesideIds(proxy: Proxy) {
  filter(ShareFetch, [1, 2], async (request, next, context) => {
    typeOf(request.body.topics[0].topicName).is<string>(true)
    typeOf((await context.send(request)).responses[0].topicName).is<string>(true)
    const topics = request.body.topics.map((topic) => ({ ...topic, topicName: topic.topicName.trim() }))
    const { responses } = await next({ ...request, body: { ...request.body, topics } })
    typeOf(responses[0].topicName).is<string>(true)
    return { responses: [{ topicId: responses[0].topicId }, { topicName: 'other' }] }
  })
  filter('all', (request, next) => {
    if (request.apiName === 'ShareAcknowledge') typeOf(request.body.topics[0].topicName).is<string>(true)
    return refusePartitions(request, next, () => undefined)
  })
  filter(Produce, [3, 13], (request, next) => refusePartitions(request, next, ({ topic }) => (topic ? 29 : undefined)))
  proxy.intercept(Fetch, (request, next) => refusePartitions(request, next, () => 29))
  proxy.intercept(ConsumerGroupHeartbeat, async (_, next) => {
    const { assignment } = await next()
    if (assignment) typeOf(assignment.topicPartitions[0].topicName).is<string>(true)
  })
}

export function rewritten(request: DecodedRequest) {
  const renamed = mapRequestNames(request, { topic: (name) => name })
  if (renamed.apiName === 'Fetch') typeOf(renamed.body).is<FetchRequest>(true)
  for (const part of splitRequest(request, ({ topic }) => topic).values())
    if (part.apiName === 'Fetch') typeOf(part.body).is<FetchRequest>(true)
}
