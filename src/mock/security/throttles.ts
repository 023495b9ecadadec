// As in Kafka, a throttled client gets its response at once, and its connection is then muted for the throttle time.

import { encodeResponse } from '../../frame/encode.js'
import { CreatePartitions } from '../../schemas/codecs/CreatePartitions.js'
import { CreateTopics } from '../../schemas/codecs/CreateTopics.js'
import { DeleteTopics } from '../../schemas/codecs/DeleteTopics.js'
import { Fetch } from '../../schemas/codecs/Fetch.js'
import { Produce } from '../../schemas/codecs/Produce.js'
import { ShareFetch } from '../../schemas/codecs/ShareFetch.js'
import type { ErrorName } from '../../schemas/errors.js'
import { around, repeatedIn, type GuardedRequest, type Layer } from './guarded-request.js'
import type { Rate, TokenBucket } from './meters.js'

type Seen = Pick<GuardedRequest, 'call' | 'request'>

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
  guarded: Seen & { serve(): Promise<Body> },
  firstStrictVersion: number,
  serve: (mutations: Mutations) => Promise<Body>,
): Promise<Body> {
  const { call } = guarded
  const bucket = call.state.security.quotas.mutationsOf(call)
  if (bucket === undefined) return guarded.serve()
  const mutations = new Mutations(bucket, call.version >= firstStrictVersion)
  const body = await serve(mutations)
  return throttled(guarded, body, mutations.throttleMs)
}

function validNames(results: readonly { name?: string; errorCode?: number }[] = []): Set<string | undefined> {
  return new Set(results.filter(({ errorCode }) => !errorCode).map(({ name }) => name))
}

export const THROTTLES: readonly Layer[] = [
  around(Produce, async (guarded) => {
    const { call } = guarded
    const body = await guarded.serve()
    const rate = call.state.security.quotas.byteRateOf('producer_byte_rate', call)
    return rate ? throttled(guarded, body, rate.record(call.requestBytes - SIZE_BYTES)) : body
  }),
  around(Fetch, async (guarded) => {
    const { call, body: asked } = guarded
    const rate = call.state.security.quotas.byteRateOf('consumer_byte_rate', call)
    if (rate === undefined || asked.replicaId >= 0 || asked.replicaState.replicaId >= 0) return guarded.serve()
    const body = await guarded.serve({ maxBytes: Math.min(asked.maxBytes, Math.floor(rate.burst)) })
    const throttleMs = fetchThrottleMs(guarded, rate, body, call.version >= 12)
    if (throttleMs === 0) return body
    return throttled(
      guarded,
      asked.sessionEpoch > 0 ? { errorCode: body.errorCode, sessionId: body.sessionId } : {},
      throttleMs,
    )
  }),
  around(ShareFetch, async (guarded) => {
    const { call } = guarded
    const body = await guarded.serve()
    const rate = call.state.security.quotas.byteRateOf('consumer_byte_rate', call)
    const throttleMs = rate && !body.errorCode ? fetchThrottleMs(guarded, rate, body, true) : 0
    return throttleMs === 0 ? body : throttled(guarded, { errorMessage: null }, throttleMs)
  }),

  // What would fail anyway costs nothing.
  around(CreateTopics, (guarded) =>
    mutating(guarded, 6, async (mutations) => {
      const valid = validNames((await guarded.serve({ validateOnly: true })).topics)
      const byDefault = guarded.call.state.configs.broker.number('num.partitions')
      return guarded.serveSome('topics', 'topics', ({ name, numPartitions, assignments }) =>
        mutations.charge(
          valid.has(name) ? assignments.length || (numPartitions === -1 ? byDefault : numPartitions) : 0,
        ),
      )
    }),
  ),
  around(CreatePartitions, (guarded) =>
    mutating(guarded, 3, async (mutations) => {
      const valid = validNames((await guarded.serve({ validateOnly: true })).results)
      return guarded.serveSome('topics', 'results', ({ name, count }) =>
        mutations.charge(valid.has(name) ? count - guarded.call.state.topics.get({ name }).partitions.length : 0),
      )
    }),
  ),
  around(DeleteTopics, (guarded) =>
    mutating(guarded, 5, (mutations) => {
      const { topics } = guarded.call.state
      const keys = [...guarded.body.topics, ...guarded.body.topicNames.map((name) => ({ name }))]
      const repeated = repeatedIn(keys.map((key) => topics.find(key)))
      const charge = (key: (typeof keys)[number]): ErrorName | undefined => {
        const topic = topics.find(key)
        return mutations.charge(topic && !repeated.has(topic) ? topic.partitions.length : 0)
      }
      return guarded.call.version >= 6
        ? guarded.serveSome('topics', 'responses', charge)
        : guarded.serveSome('topicNames', 'responses', (name) => charge({ name }))
    }),
  ),
]
