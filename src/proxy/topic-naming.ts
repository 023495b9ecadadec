// Lets filters treat a topic that goes by id as they treat one that goes by name. Names are added where a message enters
// the filters, and where it leaves them the ids follow the names.
//
// Filters may rename topics, so there are two directories. The client's has the names that Metadata shows through the
// filters, and the broker's has the real ones.

import type { Api } from '../codec/api.js'
import { quote } from '../codec/describe.js'
import { KafkaWireError } from '../codec/errors.js'
import { ZERO_UUID } from '../codec/uuid.js'
import { BrokerError } from '../frame/broker-error.js'
import type { KafkaRequest } from '../frame/request.js'
import { canSplit } from '../rewrite/split-request.js'
import { API_KEYS } from '../schemas/api-keys.js'
import { ErrorCode } from '../schemas/errors.js'
import { chain, type Middleware, type Next } from '../server/middleware.js'
import { refusePartitions } from './refuse-partitions.js'
import type { Found, TopicDirectory } from './topic-directory.js'
import { TopicList, layoutOf, mapTopics, type Layout, type Topic } from './topic-entries.js'

type Request = KafkaRequest<Api>
type Body = object | undefined

/** What each entry should say, in order. A number is the error code for one whose topic was not found. */
type Outcomes = (Topic | number)[]

const NO_TOPICS = /* @__PURE__ */ new TopicList()

const requestLayout = ({ api, version }: Request): Layout | undefined => layoutOf(api.request, version)
const responseLayout = ({ api, version }: Request): Layout | undefined => layoutOf(api.response, version)

const withoutSentName = (topic: Topic, isNameSent: boolean): Topic => (isNameSent ? { ...topic, name: '' } : topic)

function withBody<Given extends Request>(request: Given, body: Body): Given {
  return body === request.body ? request : { ...request, body }
}

/** Whether a topic goes by id in the API's latest version. No API has gone back to names. */
export function usesTopicIds({ request, response, maxVersion }: Api): boolean {
  return (layoutOf(request, maxVersion) ?? layoutOf(response, maxVersion)) !== undefined
}

/** `settle` gives the entries that need no look-up. */
async function complete(
  topics: readonly Topic[],
  lacking: keyof Topic,
  settle: (topic: Topic, index: number) => Topic | undefined,
  lookUp: (keys: string[]) => Found | Promise<Found>,
): Promise<Outcomes> {
  const key = lacking === 'name' ? 'id' : 'name'
  const settled = topics.map(settle)
  const open = topics.filter((_, index) => settled[index] === undefined)
  if (open.length === 0) return settled as Topic[]
  const found = await lookUp(open.map((topic) => topic[key]))
  return topics.map((topic, index) => {
    const value = settled[index] ?? found.get(topic[key])!
    return typeof value === 'string' ? { ...topic, [lacking]: value } : value
  })
}

/** Adds the names that a filter, which got `given`, left out or left stale. */
function withNames(topics: Topic[], given: TopicList, asked: TopicList, directory: TopicDirectory): Promise<Outcomes> {
  const settle = (topic: Topic, index: number): Topic | undefined => {
    if (!given.isNameStale(topics, index))
      return topic.id === ZERO_UUID ? { ...topic, id: asked.idOf(topic.name) ?? ZERO_UUID } : topic
    const name = asked.nameOf(topic.id) ?? given.nameOf(topic.id)
    return name === undefined ? undefined : { ...topic, name }
  }
  return complete(topics, 'name', settle, (ids) => directory.namesOf(ids))
}

/** Gives each entry the id of its name. An id that has that name stays, also if the topic has been created again. */
async function withIds(
  topics: Topic[],
  settle: (topic: Topic) => Topic | undefined,
  directory: TopicDirectory,
): Promise<Outcomes> {
  const known = (topic: Topic): Topic | undefined => (topic.name === '' ? topic : settle(topic))
  const names = await directory.namesOf(topics.flatMap((topic) => (known(topic) ? [] : topic.id)))
  const checked = (topic: Topic): Topic | undefined =>
    known(topic) ?? (names.get(topic.id) === topic.name ? topic : undefined)
  return complete(topics, 'id', checked, (wanted) => directory.idsOf(wanted))
}

/** Serves one client's request. */
export class TopicNaming {
  readonly #client: TopicDirectory
  readonly #broker: TopicDirectory
  readonly #passesUnknownIds: boolean
  readonly #passes: Promise<unknown>[] = []
  #fromClient = NO_TOPICS
  readonly #fromBroker: TopicList[] = []

  /** `passesUnknownIds` is for a broker's own directory: a topic that it lacks does not exist, so no rule can miss it. */
  constructor(client: TopicDirectory, broker: TopicDirectory, { passesUnknownIds = false } = {}) {
    this.#client = client
    this.#broker = broker
    this.#passesUnknownIds = passesUnknownIds
  }

  /** Where the client's request enters the filters, and its response leaves them. */
  async fromClient<Given extends Request>(request: Given, filters: Next<Given>): Promise<Body> {
    const [askedLayout, layout] = [requestLayout(request), responseLayout(request)]
    // A client could send any name beside an id. Metadata ignores that name, and DeleteTopics refuses it.
    const refusesBoth = request.api.key === API_KEYS.DeleteTopics
    const byId = refusesBoth ? request : withBody(request, mapTopics(askedLayout, request.body, withoutSentName))
    const { topics } = new TopicList(askedLayout, byId.body)
    const found = await withNames(topics, NO_TOPICS, NO_TOPICS, this.#client)
    const outcomes = found.map((outcome, index) => (topics[index].name === '' ? outcome : ErrorCode.INVALID_REQUEST))
    return this.#serve(byId, outcomes, async (named) => {
      const asked = (this.#fromClient = new TopicList(requestLayout(named), named.body))
      const body = await filters(named)
      const settle = (topic: Topic): Topic | undefined => {
        if (asked.has(topic) || this.#fromBroker.some((list) => list.has(topic))) return topic
        const id = asked.idOf(topic.name)
        return id === undefined ? undefined : { ...topic, id }
      }
      const answered = new TopicList(layout, body).topics
      return this.#respond(request, layout, body, await withIds(answered, settle, this.#client))
    })
  }

  /** For a request that a filter sends of its own, in the broker's names. */
  fromFilter<Given extends Request>(request: Given, send: Next<Given>): Promise<Body> {
    return this.through(
      request,
      (same, next) => next(same),
      (named) => this.toBroker(named, send),
    )
  }

  /** Runs one filter. Whatever it passes on, in either direction, has its names again. */
  async through<Given extends Request>(request: Given, filter: Middleware<Given>, later: Next<Given>): Promise<Body> {
    const [asked, layout] = [new TopicList(requestLayout(request), request.body), responseLayout(request)]
    let given = NO_TOPICS
    const next = async (changed: Given): Promise<Body> => {
      const { topics } = new TopicList(requestLayout(changed), changed.body)
      const body = await this.#serve(changed, await withNames(topics, asked, asked, this.#broker), later)
      given = new TopicList(responseLayout(changed), body)
      return body
    }
    const body = await filter(request, (changed) => {
      const passed = next(changed)
      // This must not keep the response alive.
      this.#passes.push(Promise.allSettled([passed]).then(() => {}))
      return passed
    })
    const { topics } = new TopicList(layout, body)
    return this.#respond(request, layout, body, await withNames(topics, given, asked, this.#broker))
  }

  /** Where a request leaves the filters, and the broker's response enters them. */
  async toBroker<Given extends Request>(request: Given, send: Next<Given>): Promise<Body> {
    const [layout, answerLayout] = [requestLayout(request), responseLayout(request)]
    const { topics } = new TopicList(layout, request.body)
    const settle = (topic: Topic): Topic | undefined => (this.#fromClient.has(topic) ? topic : undefined)
    const body = await this.#serve(request, await withIds(topics, settle, this.#broker), async (resolved) => {
      const asked = new TopicList(layout, resolved.body)
      const answer = await send(withBody(resolved, mapTopics(layout, resolved.body, withoutSentName)))
      const answered = new TopicList(answerLayout, answer).topics
      const outcomes = await withNames(answered, NO_TOPICS, asked, this.#broker)
      return this.#respond(request, answerLayout, answer, outcomes)
    })
    this.#fromBroker.push(new TopicList(answerLayout, body))
    return body
  }

  /** Resolves once every request that a filter passed on has ended, also one that it did not wait for. */
  async allPassed(): Promise<void> {
    for (const passed of this.#passes) await passed
  }

  /** Serves the request with its entries as `outcomes` has them, and refuses those that were not found. */
  async #serve<Given extends Request>(request: Given, outcomes: Outcomes, serve: Next<Given>): Promise<Body> {
    const layout = requestLayout(request)
    const refused = new Map<string, number>()
    const keyOf = (id = ZERO_UUID, name = ''): string => id + name
    let index = 0
    const changed = mapTopics(layout, request.body, (topic) => {
      const outcome = outcomes[index++]
      if (typeof outcome !== 'number') return outcome
      if (!this.#passesUnknownIds || topic.name !== '') refused.set(keyOf(topic.id, topic.name), outcome)
      return topic
    })
    const named = withBody(request, changed)
    if (refused.size === 0) return serve(named)

    // What is left only reports on topics, as the partitions that a member owns or a session forgets do.
    const isKept = (topic: Topic): Topic | undefined => (refused.has(keyOf(topic.id, topic.name)) ? undefined : topic)
    const serveRest = (rest: Given): Promise<Body> => serve(withBody(rest, mapTopics(layout, rest.body, isKept)))
    if (!canSplit(named)) return serveRest(named)
    const body = await refusePartitions(named, serveRest as never, ({ topicId, topic }) =>
      refused.get(keyOf(topicId, topic)),
    )
    const asked = new TopicList(layout, named.body)
    return mapTopics(responseLayout(named), body, (topic) => ({
      ...topic,
      name: topic.name || (asked.nameOf(topic.id) ?? ''),
    }))
  }

  /** The body with its entries as `outcomes` has them. It throws for one that was not found. */
  #respond(request: Request, layout: Layout | undefined, body: Body, outcomes: Outcomes): Body {
    let index = 0
    return mapTopics(layout, body, (topic) => {
      const outcome = outcomes[index++]
      if (typeof outcome !== 'number') return outcome
      if (this.#passesUnknownIds) return topic
      const cause = new BrokerError(outcome)
      const message = `a ${request.apiName} response has the topic ${quote(topic.name || topic.id)}, for which Metadata gives ${cause.message}`
      throw new KafkaWireError('UNEXPECTED_RESPONSE', message, { cause })
    })
  }
}

/** Chains the middleware that `build` gives. With a `naming`, each that it wraps in `named` sees the topics' names. */
export function chainWithNames<Given extends Request>(
  naming: TopicNaming | undefined,
  build: (named: (middleware: Middleware<Given>) => Middleware<Given>) => Middleware<Given>[],
  last: Next<Given>,
): Next<Given> {
  if (naming === undefined)
    return chain(
      build((middleware) => middleware),
      last,
    )
  const inner = build((middleware) => (request, next) => naming.through(request, middleware, next))
  const run = chain(inner, (request) => naming.toBroker(request, last))
  return (request) => naming.fromClient(request, run)
}
