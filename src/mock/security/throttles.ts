// As in Kafka, a throttled client gets its response at once, and its connection is then muted for the throttle time.

import { encodeResponse } from '../../frame/encode.js'
import { CreatePartitions } from '../../schemas/codecs/CreatePartitions.js'
import { CreateTopics } from '../../schemas/codecs/CreateTopics.js'
import { DeleteTopics } from '../../schemas/codecs/DeleteTopics.js'
import { Fetch } from '../../schemas/codecs/Fetch.js'
import { Produce } from '../../schemas/codecs/Produce.js'
import { ShareFetch } from '../../schemas/codecs/ShareFetch.js'
import type { ErrorName } from '../../schemas/errors.js'
import { around, repeatedIn, type Exchange, type Layer } from './exchange.js'
import type { Rate, TokenBucket } from './meters.js'

type Seen = Pick<Exchange, 'call' | 'request'>

const SIZE_BYTES = 4

function throttled<Body extends object>({ call }: Seen, body: Body, throttleTimeMs: number): Body {
  call.mute(throttleTimeMs)
  return { ...body, throttleTimeMs }
}

/** A response that would be over the quota is not sent, and so does not count. */
function fetchThrottleMs({ request }: Seen, rate: Rate, body: object, isFlexible: boolean): number {
  // Kafka counts the body and four bytes.
  const bytes = encodeResponse(request, body as never).length - SIZE_BYTES - (isFlexible ? 1 : 0)
  const throttleMs = rate.record(bytes)
  if (throttleMs > 0) rate.record(-bytes)
  return throttleMs
}

/** Charges one request for the partitions that it creates or deletes. Versions that know the error are refused while in debt. */
class Mutations {
  throttleMs = 0
  readonly #bucket: TokenBucket
  readonly #isStrict: boolean

  constructor(bucket: TokenBucket, isStrict: boolean) {
    this.#bucket = bucket
    this.#isStrict = isStrict
  }

  charge(partitions: number): ErrorName | undefined {
    if (partitions === 0) return undefined
    const debtMs = this.#bucket.take(this.#isStrict ? 0 : partitions)
    this.throttleMs = Math.max(this.throttleMs, debtMs)
    if (!this.#isStrict) return undefined
    if (debtMs > 0) return 'THROTTLING_QUOTA_EXCEEDED'
    this.#bucket.take(partitions)
    return undefined
  }
}

async function mutating<Body extends object>(
  exchange: Seen & { serve(): Promise<Body> },
  firstStrictVersion: number,
  serve: (mutations: Mutations) => Promise<Body>,
): Promise<Body> {
  const { call } = exchange
  const bucket = call.state.security.quotas.mutationsOf(call)
  if (bucket === undefined) return exchange.serve()
  const mutations = new Mutations(bucket, call.version >= firstStrictVersion)
  const body = await serve(mutations)
  return throttled(exchange, body, mutations.throttleMs)
}

function validNames(results: readonly { name?: string; errorCode?: number }[] = []): Set<string | undefined> {
  return new Set(results.filter(({ errorCode }) => !errorCode).map(({ name }) => name))
}

export const THROTTLES: readonly Layer[] = [
  around(Produce, async (exchange) => {
    const { call } = exchange
    const body = await exchange.serve()
    const rate = call.state.security.quotas.byteRateOf('producer_byte_rate', call)
    return rate ? throttled(exchange, body, rate.record(call.requestBytes - SIZE_BYTES)) : body
  }),
  around(Fetch, async (exchange) => {
    const { call, body: asked } = exchange
    const rate = call.state.security.quotas.byteRateOf('consumer_byte_rate', call)
    if (rate === undefined || asked.replicaId >= 0 || asked.replicaState.replicaId >= 0) return exchange.serve()
    const body = await exchange.serve({ maxBytes: Math.min(asked.maxBytes, Math.floor(rate.burst)) })
    const throttleMs = fetchThrottleMs(exchange, rate, body, call.version >= 12)
    if (throttleMs === 0) return body
    return throttled(
      exchange,
      asked.sessionEpoch > 0 ? { errorCode: body.errorCode, sessionId: body.sessionId } : {},
      throttleMs,
    )
  }),
  around(ShareFetch, async (exchange) => {
    const { call } = exchange
    const body = await exchange.serve()
    const rate = call.state.security.quotas.byteRateOf('consumer_byte_rate', call)
    const throttleMs = rate && !body.errorCode ? fetchThrottleMs(exchange, rate, body, true) : 0
    return throttleMs === 0 ? body : throttled(exchange, { errorMessage: null }, throttleMs)
  }),

  // What would fail anyway costs nothing.
  around(CreateTopics, (exchange) =>
    mutating(exchange, 6, async (mutations) => {
      const valid = validNames((await exchange.serve({ validateOnly: true })).topics)
      const byDefault = exchange.call.state.configs.broker.number('num.partitions')
      return exchange.serveSome('topics', 'topics', ({ name, numPartitions, assignments }) =>
        mutations.charge(
          valid.has(name) ? assignments.length || (numPartitions === -1 ? byDefault : numPartitions) : 0,
        ),
      )
    }),
  ),
  around(CreatePartitions, (exchange) =>
    mutating(exchange, 3, async (mutations) => {
      const valid = validNames((await exchange.serve({ validateOnly: true })).results)
      return exchange.serveSome('topics', 'results', ({ name, count }) =>
        mutations.charge(valid.has(name) ? count - exchange.call.state.topics.get({ name }).partitions.length : 0),
      )
    }),
  ),
  around(DeleteTopics, (exchange) =>
    mutating(exchange, 5, (mutations) => {
      const { topics } = exchange.call.state
      const keys = [...exchange.body.topics, ...exchange.body.topicNames.map((name) => ({ name }))]
      const repeated = repeatedIn(keys.map((key) => topics.find(key)))
      const charge = (key: (typeof keys)[number]): ErrorName | undefined => {
        const topic = topics.find(key)
        return mutations.charge(topic && !repeated.has(topic) ? topic.partitions.length : 0)
      }
      return exchange.call.version >= 6
        ? exchange.serveSome('topics', 'responses', charge)
        : exchange.serveSome('topicNames', 'responses', (name) => charge({ name }))
    }),
  ),
]
