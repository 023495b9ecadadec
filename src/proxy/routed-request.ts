import type { Api } from '../codec/api.js'
import { SharedBudget } from '../codec/budget.js'
import { ZERO_UUID } from '../codec/uuid.js'
import { checkObject } from '../codec/values.js'
import { heapBytesOf } from '../common/objects-in.js'
import { readRequest, type DecodedRequest } from '../frame/decode-request.js'
import { decodeResponse, type DecodedResponse } from '../frame/decode-response.js'
import { encode, encodeResponse, type EncodableRequest } from '../frame/encode.js'
import { expectsResponse, make } from '../frame/request.js'
import type { ApiAndVersion } from '../rewrite/plans.js'
import { ApiVersions } from '../schemas/codecs/ApiVersions.js'
import { Fetch, type FetchResponse } from '../schemas/codecs/Fetch.js'
import {
  Metadata,
  type MetadataRequestInit,
  type MetadataRequestTopicInit,
  type MetadataResponseTopicInit,
  type MetadataResponseInit,
} from '../schemas/codecs/Metadata.js'
import { ShareFetch, type ShareFetchResponse } from '../schemas/codecs/ShareFetch.js'
import type { Next } from '../server/middleware.js'
import type { SendFrame } from './broker-socket.js'
import type { ProxySettings } from './options.js'
import type { ResponseRewriter } from './response-rewriter.js'
import type { MetadataRoute, Route } from './router.js'
import type { MetadataSource, MetadataTopics, TopicDirectory, TopicScope } from './topic-directory.js'
import { TopicNaming, chainWithNames, usesTopicIds } from './topic-naming.js'

/** What a request needs of its client's connection. */
export interface RouteHost {
  settings: ProxySettings
  rewriter: ResponseRewriter
  /** The topics as the broker names them, and as the filters of Metadata show them to the client. */
  topics: { broker: TopicScope; client: TopicScope }
  hasFilters(): boolean
  metadataRoute(): MetadataRoute | undefined
}

/** One request's place in the order in which requests go to the broker. */
export interface RouteTurn {
  wait(): Promise<void>
  /** Sends in this turn, and lets later requests follow. */
  forward: SendFrame
  /** Sends in this turn. */
  send: SendFrame
  /** Counts a response that the filters hold, until the client's request is answered. */
  holdResponse(bytes: number): void
}

/** The first version in which a broker finds a topic by its id. */
const METADATA_BY_ID = 12
/** A second copy of a larger response might not fit in the heap. */
const MAX_BYTES_DECODED_TWICE = 1 << 20

function isSame(left: Uint8Array, right: Uint8Array): boolean {
  return Buffer.compare(left, right) === 0
}

/** A frame that violates the protocol does not encode to its own bytes. Those pass all the same, if the message is unchanged. */
function unlessChanged(original: Uint8Array, encoded: Uint8Array, encodeUnchanged: () => Uint8Array): Uint8Array {
  return isSame(encoded, original) || isSame(encoded, encodeUnchanged()) ? original : encoded
}

/**
 * From v5, ApiVersions has the cluster and the node that a client expects, and a broker refuses any but its own. A filter
 * may have told the client of others.
 */
function withoutExpectedIds(request: DecodedRequest<Api>): DecodedRequest<Api> {
  return request.api === ApiVersions ? { ...request, body: { ...request.body, clusterId: null, nodeId: -1 } } : request
}

const topicsOf = (body: object | undefined): MetadataTopics => (body as MetadataResponseInit).topics ?? []

/** Takes a decoded request through its route. */
export class RoutedRequest {
  /** Whether the broker has answered the request, or a changed one. */
  isAnsweredByBroker = false
  readonly #frame: Uint8Array
  readonly #route: Route
  readonly #host: RouteHost
  readonly #turn: RouteTurn
  /** A filter may change the request in place. */
  readonly #asked: { api: Api; version: number; correlationId: number }
  #naming: TopicNaming | undefined
  #headerTags: DecodedResponse<Api>['headerTags']
  /** The broker's response, if it could go to the client as it is. */
  #original: Uint8Array | undefined

  constructor(frame: Uint8Array, route: Route, host: RouteHost, turn: RouteTurn) {
    const { api, version, correlationId } = route.request
    this.#frame = frame
    this.#route = route
    this.#host = host
    this.#turn = turn
    this.#asked = { api, version, correlationId }
  }

  /** Gives the body for the client. */
  run(): Promise<object | undefined> {
    const { request, needsNames } = this.#route
    if (needsNames && usesTopicIds(request.api)) this.#naming = this.#newNaming()
    return this.#chain(this.#route, this.#naming, this.#forward)(request)
  }

  #chain(route: Pick<Route, 'middleware'>, naming: TopicNaming | undefined, last: Next): Next {
    return chainWithNames(naming, (named) => route.middleware({ send: this.#send, named }), last)
  }

  /** A filter may have answered with no wait for its `next`, which is then still looking up a topic. */
  async allPassed(): Promise<void> {
    await this.#naming?.allPassed()
  }

  responseFrameOf(body: object): Uint8Array {
    const [asked, original] = [this.#asked, this.#original]
    const options = { headerTags: this.#headerTags, omitAbsentFields: this.#route.omitsAbsentFields }
    const encodeBody = (value: object): Uint8Array => encodeResponse(asked, value as never, options)
    const encoded = encodeBody(body)
    if (asked.api === Metadata) this.#host.topics.client.learn(topicsOf(body))
    if (original === undefined || original.length > MAX_BYTES_DECODED_TWICE) return encoded
    return unlessChanged(original, encoded, () => encodeBody(readResponse(asked, original, this.#host).body))
  }

  readonly #forward: Next = async (current) => {
    const { api, version, correlationId } = this.#asked
    const encodeRequest = (request: DecodedRequest<Api>): Uint8Array => encode(request.clientId, correlationId, request)
    const encodeUnchanged = (): Uint8Array => encodeRequest(readRequest(this.#frame, this.#host.settings.read, api))
    const sent = unlessChanged(this.#frame, encodeRequest(withoutExpectedIds(current)), encodeUnchanged)
    const sentAs = { api: current.api, version: current.version }
    const response = await this.#turn.forward(sent, awaitedFor(current))
    if (response === undefined) return undefined
    const { body, isRewritten, headerTags } = await rewriteResponse(sentAs, response, this.#host)
    shareRecordBudget(current.api, body)
    this.#turn.holdResponse(response.length + heapBytesOf(body))
    this.isAnsweredByBroker = true
    this.#headerTags = headerTags
    this.#original = !isRewritten && sentAs.api === api && sentAs.version === version ? response : undefined
    return body
  }

  readonly #send = async (given: EncodableRequest): Promise<object | undefined> => {
    const { api, version, body, headerTags } = checkObject('request', given)
    const request = { ...make(api, version, body as never), headerTags: headerTags?.slice() }
    if (!usesTopicIds(api)) return this.#ask(request)
    const directory = this.#brokerDirectory()
    const naming = new TopicNaming(directory, directory)
    return naming.fromFilter(request, (resolved) => this.#ask(resolved))
  }

  async #ask(request: EncodableRequest): Promise<object | undefined> {
    const frame = encode(this.#host.settings.upstream.connection.clientId, this.#asked.correlationId, request)
    const response = await this.#turn.send(frame, awaitedFor(request))
    if (response === undefined) return undefined
    const { body } = await rewriteResponse(request, response, this.#host)
    shareRecordBudget(request.api, body)
    return body
  }

  /** An entry that has an id goes by that. */
  readonly #askMetadata = ({ topics }: Pick<MetadataRequestInit, 'topics'>): Promise<object | undefined> =>
    this.#ask({
      api: Metadata,
      version: METADATA_BY_ID,
      body: {
        topics:
          topics &&
          topics.map((topic) => ((topic.topicId ?? ZERO_UUID) === ZERO_UUID ? topic : { ...topic, name: null })),
        allowAutoTopicCreation: false,
      },
    })

  #directory(scope: TopicScope, ask: MetadataSource['ask']): TopicDirectory {
    return scope.directory({ awaitTurn: () => this.#turn.wait(), ask })
  }

  #brokerDirectory(): TopicDirectory {
    return this.#directory(this.#host.topics.broker, async (topics) => topicsOf(await this.#askMetadata({ topics })))
  }

  #newNaming(): TopicNaming {
    const [broker, route] = [this.#brokerDirectory(), this.#host.metadataRoute()]
    if (route === undefined) return new TopicNaming(broker, broker)
    const client = this.#directory(this.#host.topics.client, (topics) => this.#askThroughFilters(route, broker, topics))
    return new TopicNaming(client, broker)
  }

  /** The filters too get a name beside each id. It can only be the broker's, since their answer is what gives the client's. */
  async #askThroughFilters(
    route: MetadataRoute,
    broker: TopicDirectory,
    wanted: MetadataRequestTopicInit[],
  ): Promise<MetadataTopics> {
    const names = await broker.namesOf(wanted.flatMap(({ topicId }) => topicId ?? []))
    const [topics, refused]: [MetadataRequestTopicInit[], MetadataResponseTopicInit[]] = [[], []]
    for (const { topicId, name } of wanted) {
      const found = name ?? names.get(topicId!)!
      if (typeof found === 'number') refused.push({ topicId, errorCode: found })
      else topics.push({ topicId, name: found })
    }
    if (topics.length === 0) return refused
    const { clientId } = this.#host.settings.upstream.connection
    const request = make(Metadata, route.version, { topics, allowAutoTopicCreation: false })
    const run = this.#chain(route, undefined, ({ body }) => this.#askMetadata(body))
    const own = { ...request, clientId, correlationId: this.#asked.correlationId }
    return [...refused, ...topicsOf(await run(own))]
  }
}

function awaitedFor({ api, body }: EncodableRequest): 'response' | 'nothing' {
  return expectsResponse(api.key, (body as { acks?: number }).acks) ? 'response' : 'nothing'
}

/** Otherwise a filter that reads each partition would get a new budget for each. */
function shareRecordBudget(api: Api, body: object): void {
  if (api !== Fetch && api !== ShareFetch) return
  const { responses } = body as FetchResponse | ShareFetchResponse
  const budget = new SharedBudget(api === Fetch)
  for (const { partitions } of responses)
    for (const { records } of partitions) if (records !== null) budget.add(records)
}

function readResponse(request: ApiAndVersion, frame: Uint8Array, { settings }: RouteHost): DecodedResponse<Api> {
  return decodeResponse(request, frame, settings.upstream.connection.decodeOptions)
}

async function rewriteResponse(
  request: ApiAndVersion,
  frame: Uint8Array,
  host: RouteHost,
): Promise<DecodedResponse<Api> & { isRewritten: boolean }> {
  const decoded = readResponse(request, frame, host)
  if (request.api === Metadata && host.hasFilters()) host.topics.broker.learn(topicsOf(decoded.body))
  const body = await host.rewriter.rewrite(request, decoded.body)
  return { ...decoded, body, isRewritten: body !== decoded.body }
}

/** For a response that no route looks at. */
export async function withOwnAddresses(
  request: ApiAndVersion,
  frame: Uint8Array,
  host: RouteHost,
): Promise<Uint8Array> {
  const { body, isRewritten, correlationId, headerTags } = await rewriteResponse(request, frame, host)
  return isRewritten ? encodeResponse({ ...request, correlationId }, body as never, { headerTags }) : frame
}
